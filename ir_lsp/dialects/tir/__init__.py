"""The TensorIR dialect: the `T.*` built-ins, the PrimFunc builder, and the `@T.prim_func` interpreter."""
