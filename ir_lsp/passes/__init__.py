"""Checks over IR, independent of the evaluator and of the dialect that built it."""
