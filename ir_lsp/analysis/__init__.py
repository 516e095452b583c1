"""Analyzes one file: registers the dialects and passes, runs them, and returns the results."""
