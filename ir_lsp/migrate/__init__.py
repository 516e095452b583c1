"""Converts a file from the API of one TVM release to that of a later one."""
