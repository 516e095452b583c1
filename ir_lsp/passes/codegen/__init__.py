"""Checks composite functions against the dataflow patterns that their names refer to."""
