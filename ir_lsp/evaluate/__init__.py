"""An abstract interpreter of Python, and the protocol through which dialects plug into it."""
