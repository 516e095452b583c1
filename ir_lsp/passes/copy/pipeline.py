"""The configuration of the copy pass: which pragmas mark a copy, and which TVM passes run before it."""

from typing import NamedTuple

COPY_PASS = "InjectCopyIntrin"
ADD_LOWER_PASS = "add_lower_pass"  # the `PassContext` option that inserts passes into TVM's lowering pipeline


class Pipeline(NamedTuple):
    pragmas: frozenset[str]  # each with `PRAGMA_PREFIX`
    is_explicit: bool  # the file runs `InjectCopyIntrin` itself, so a pass that it does not create does not run
    lowers_blocks: bool  # `LowerOpaqueBlock` runs first
    flattens: bool  # `FlattenBuffer` runs first
    simplifies: bool  # `Simplify` runs first


def is_add_lower_pass_key(key: object) -> bool:
    return key in (f"tir.{ADD_LOWER_PASS}", f"tirx.{ADD_LOWER_PASS}")
