"""TensorIR and Relax nodes and types, each with its origin."""
