"""The type rule and the diagnostics of every Relax operator, by family."""
