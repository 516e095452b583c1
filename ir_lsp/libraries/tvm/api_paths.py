"""Canonical API paths that several packages refer to."""

BLOCK_BUILDERS = ("T.block", "T.sblock")
