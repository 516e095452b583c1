"""Diagnostics, their rules, and their rendering for terminals and hovers."""
