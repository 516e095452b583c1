"""Models the `sch.*` schedule primitives as checked rewrites of TensorIR."""
