"""The dialects: what the names of each library build. `analysis/dialects.py` registers them."""
