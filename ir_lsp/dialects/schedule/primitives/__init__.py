"""The methods of `Schedule`, by family. `primitive_registry.py` registers each of them."""
