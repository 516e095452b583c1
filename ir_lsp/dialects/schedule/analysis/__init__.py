"""Checks the preconditions that primitives require of a function before they rewrite it."""
