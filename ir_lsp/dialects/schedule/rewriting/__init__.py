"""The rewrites that several primitives share."""
