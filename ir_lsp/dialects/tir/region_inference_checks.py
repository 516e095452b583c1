"""Reports blocks that omit `T.reads` or `T.writes`, and for which TVM cannot infer them."""

from collections.abc import Iterator
from itertools import islice

from ir_lsp.arith.expr import Call, Expr, Var, walk_expr
from ir_lsp.arith.ops import get_const_int
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, quote_string
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.uses import find_name_uses
from ir_lsp.ir.tir import Block, Body, Buffer, Declare, Load, Stmt, Store
from ir_lsp.ir.walk import collect_blocks, get_children, get_direct_expressions, walk_statements

READ_WRITE_MASK = 3


def _collect_direct_statements(block: Block) -> list[Stmt]:
    """Return the statements in `block`. Nested blocks are included, but not their contents."""
    return list(walk_statements(get_children(block), lambda member: not isinstance(member, Block)))


def _get_omitted_access_kinds(block: Block) -> list[str]:
    return [access_kind for access_kind in ("reads", "writes") if getattr(block, access_kind) is None]


def _describe_omitted_regions(block: Block) -> tuple[RelatedLocation, str]:
    missing = " and ".join(f"T.{access_kind}" for access_kind in _get_omitted_access_kinds(block))
    return RelatedLocation(block.origin, "Block", quote_string(block.name), f"omits {missing}"), missing


def check_pointer_uses(body: Body, outer_buffers: dict[Var, Buffer]) -> Iterator[Diagnostic]:
    """Report blocks whose regions TVM cannot infer because they use the raw pointer of a buffer from outside.

    `outer_buffers` maps the data pointer of each buffer that is declared outside `body` to that buffer.
    """
    outer_buffers = dict(outer_buffers)
    for statement in body:
        inner = outer_buffers
        if isinstance(statement, Declare):
            outer_buffers.setdefault(statement.buffer.data, statement.buffer)
        elif isinstance(statement, Block):
            matched = [match.buffer for match in statement.matches if match.source.buffer.data in outer_buffers]
            inner = outer_buffers | {buffer.data: buffer for buffer in matched}
            if _get_omitted_access_kinds(statement):
                yield from _check_block_pointer_uses(statement, inner)
            inner |= {buffer.data: buffer for buffer in statement.allocations}
        if get_children(statement):
            yield from check_pointer_uses(get_children(statement), inner)


def _check_block_pointer_uses(block: Block, buffers: dict[Var, Buffer]) -> Iterator[Diagnostic]:
    direct_statements = [member for member in _collect_direct_statements(block) if not isinstance(member, Block)]
    aliased_pointers = {member.buffer.data for member in direct_statements if isinstance(member, Declare)}
    uses = (
        (statement, root, buffers[var])
        for statement in direct_statements
        for root in get_direct_expressions(statement)
        for var in _iterate_pointer_candidates(root)
        if var in buffers and var not in aliased_pointers
    )
    for statement, root, buffer in islice(uses, 1):
        location, missing = _describe_omitted_regions(block)
        yield Diagnostic(
            rules.TIR_INFERRED_REGION,
            find_name_uses(buffer.name, root, statement.origin)[0],
            t"{location} uses the pointer of {buffer.display_name}, so TVM cannot infer what it reads and writes",
            locations=[location, *get_declaration_locations(buffer)],
            help=f"declare {missing}",
        )


def _iterate_pointer_candidates(root: Expr) -> Iterator[Var]:
    pending = [root]
    for node in pending:
        if isinstance(node, Var):
            yield node
        elif not (isinstance(node, Call) and node.op == "tvm_access_ptr" and len(node.operands) == 5):
            pending += node.operands
        elif get_const_int(node.operands[4]) == READ_WRITE_MASK:
            pending.append(node.operands[1])


def check_local_buffer_uses(body: Body) -> Iterator[Diagnostic]:
    """Report buffers that a block's body declares and its inferred regions use: the regions precede the body."""
    for block in filter(_get_omitted_access_kinds, collect_blocks(body)[1:]):  # nothing is inferred for the root
        local_buffers = [member.buffer for member in _collect_direct_statements(block) if isinstance(member, Declare)]
        access_kinds = _get_omitted_access_kinds(block) if local_buffers else []
        inferred = {buffer for kind in access_kinds for buffer in _collect_accessed_buffers(block, kind)}
        buffer = next((buffer for buffer in local_buffers if buffer in inferred), None)
        if buffer is not None and buffer.origin is not None:
            name, (location, missing) = buffer.display_name, _describe_omitted_regions(block)
            yield Diagnostic(
                rules.TIR_INFERRED_REGION,
                buffer.origin,
                t"{name} is memory declared inside {location}, so TVM cannot infer the block's {missing}",
                help=f"declare {missing}, or write {name}: T.let = ... or T.sblock_alloc_buffer instead",
            )


def _collect_accessed_buffers(block: Block, access_kind: str) -> set[Buffer]:
    """Return the buffers in the declared or inferred regions of `block`. `access_kind` is "reads" or "writes"."""
    if (regions := getattr(block, access_kind)) is not None:
        return {region.buffer for region in regions}
    direct_statements = _collect_direct_statements(block)
    stored_buffers = {member.buffer for member in direct_statements if isinstance(member, Store)}
    nested_buffers = set().union(
        *(_collect_accessed_buffers(member, access_kind) for member in direct_statements if isinstance(member, Block))
    )
    if access_kind == "writes":
        return stored_buffers | nested_buffers
    nodes = walk_expr(
        *(
            root
            for member in direct_statements
            if not isinstance(member, Block)
            for root in get_direct_expressions(member)
        )
    )
    loaded_buffers = {node.buffer for node in nodes if isinstance(node, Load)} | nested_buffers
    return loaded_buffers if block.init is None else loaded_buffers - stored_buffers
