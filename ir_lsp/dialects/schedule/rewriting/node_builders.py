"""Constructors for the variables, axes, buffers, blocks and loops that primitives create."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ir_lsp.arith.expr import Expr, Range, Var
from ir_lsp.arith.ops import split_conjunction
from ir_lsp.dialects.schedule.step import Step
from ir_lsp.ir.regions import make_point_region
from ir_lsp.ir.rewrite import substitute_body
from ir_lsp.ir.tir import Axis, AxisKind, Block, Buffer, For, Load, Stmt, Store


def derive_buffer(step: Step, buffer: Buffer, suffix: str, shape: Iterable[Expr], scope: str | None) -> Buffer:
    name = buffer.name + suffix
    data = Var(name, buffer.data.dtype, step.span)
    return replace(buffer, name=name, shape=tuple(shape), scope=scope, data=data, origin=step.span)


def make_numbered_vars(step: Step, prefix: str, prototypes: Iterable[Expr]) -> list[Var]:
    """Return variables named `{prefix}0`, `{prefix}1`, ... with the dtypes of `prototypes`."""
    return [Var(f"{prefix}{position}", prototype.dtype, step.span) for position, prototype in enumerate(prototypes)]


def copy_var(step: Step, var: Var, suffix: str = "") -> Var:
    return Var(var.name + suffix, var.dtype, step.span)


def substitute_block(block: Block, values: Mapping[Var, Expr]) -> Block:
    (result,) = substitute_body((block,), values)
    assert isinstance(result, Block)
    return result


def make_spatial_axes(
    step: Step, variables: Iterable[Var], domains: Iterable[Range], bindings: Iterable[Expr]
) -> list[Axis]:
    rows = zip(variables, domains, bindings, strict=True)
    return [Axis(var, AxisKind.SPATIAL, domain, binding, step.span) for var, domain, binding in rows]


def make_copy_block(step: Step, name: str, axes: Iterable[Axis], source: Load, target: Load) -> Block:
    reads, writes = ((make_point_region(load.buffer, load.operands),) for load in (source, target))
    return Block(
        step.span, name, tuple(axes), (Store(step.span, target.buffer, target.operands, source),), reads, writes
    )


def make_load(buffer: Buffer, indices: Iterable[Expr]) -> Load:
    return Load(buffer, tuple(indices), buffer.dtype, None)


def wrap_in_serial_loops(step: Step, domains: Mapping[Var, Range], *body: Stmt) -> Stmt:
    for var, domain in reversed(list(domains.items())):
        body = (For(step.span, var, domain, body),)
    return body[0]


def wrap_in_loop_copies(step: Step, loops: Iterable[For], inner: Stmt, suffix: str = "") -> Stmt:
    """Wrap `inner` in copies of `loops`, and substitute the new loop variables for the original ones."""
    var_map: dict[Var, Var] = {}
    for loop in reversed(list(loops)):
        var_map[loop.var] = copy_var(step, loop.var, suffix)
        inner = replace(loop, origin=step.span, var=var_map[loop.var], body=(inner,))
    return substitute_body((inner,), var_map)[0]


def normalize_predicate(condition: Expr | None) -> Expr | None:
    """Return `condition`, or None if it is trivially true."""
    return condition if split_conjunction(condition) else None


def copy_loop_var(step: Step, loop: For) -> For:
    """Return `loop` with a new variable of the same name, substituted in its body."""
    var = copy_var(step, loop.var)
    return replace(loop, var=var, body=substitute_body(loop.body, {loop.var: var}))


def copy_axis_vars(step: Step, block: Block, suffix: str = "") -> Block:
    """Return `block` with a new variable for each axis, substituted in its body and regions."""
    var_map = {axis.var: copy_var(step, axis.var, suffix) for axis in block.axes}
    axes = tuple(axis._replace(var=var_map[axis.var]) for axis in block.axes)
    return substitute_block(replace(block, axes=axes), var_map)
