"""The Relax dialect: the `R.*` built-ins, the type rules of the operators, and the checks on functions."""
