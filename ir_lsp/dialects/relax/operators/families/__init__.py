"""The type rules, one module for each family of operators."""
