"""Message fragments and related locations shared by the function passes."""

from collections.abc import Iterable, Sequence

from ir_lsp.arith.expr import Call, Expr, Var, rewrite_expr
from ir_lsp.arith.polynomial import Polynomial
from ir_lsp.arith.printer import format_expr, format_subscript
from ir_lsp.arith.solver import Point, evaluate_polynomial
from ir_lsp.diagnostics.diagnostic import RelatedLocation, quote_string
from ir_lsp.diagnostics.formatting import format_tuple
from ir_lsp.ir.tir import Block, Buffer, Load
from ir_lsp.passes.access_collector import Access
from ir_lsp.passes.iteration_query import collect_size_variables
from ir_lsp.passes.path_condition import PathCondition
from ir_lsp.passes.range_check import RangeViolation


def format_source_expr(expr: Expr) -> str:
    """Format `expr`, with each load of a scalar variable (a one-element buffer in the IR) as its source name."""

    def unwrap_scalar(node: Expr) -> Expr:
        is_scalar = isinstance(node, Load) and node.origin is not None and node.origin.text.isidentifier()
        return Var(node.origin.text) if is_scalar and node.origin else node

    return format_expr(rewrite_expr(expr, unwrap_scalar))


def format_access(access: Access) -> str:
    return format_subscript(access.buffer.display_name, map(format_source_expr, access.indices))


def make_buffer_location(buffer: Buffer, role: str = "") -> RelatedLocation:
    shape = format_tuple(map(format_source_expr, buffer.shape or ()))
    return RelatedLocation(buffer.origin, "Buffer", buffer.display_name, role or f"has shape {shape}")


def make_block_location(block: Block, role: str) -> RelatedLocation:
    return RelatedLocation(block.origin, "Block", quote_string(block.name), role)


def make_loop_locations(path: PathCondition, polynomials: Iterable[Polynomial]) -> list[RelatedLocation]:
    """Return the locations of the three innermost loops of `path` whose variables occur in `polynomials`."""
    used = {var for polynomial in polynomials for var in polynomial.get_variables()}
    loops = [loop for loop in path.get_loops() if loop.var in used][-3:]
    return [
        RelatedLocation(
            loop.origin, "Loop", loop.var.display_name, f"has extent {format_source_expr(loop.domain.extent)}"
        )
        for loop in loops
    ]


def format_assignments(variables: Iterable[Var], point: Point) -> str:
    """Return text such as `i = 3, n = 4` for the `variables` that `point` assigns."""
    return ", ".join(f"{var.display_name} = {point[var]}" for var in dict.fromkeys(variables) if var in point)


def format_iteration(
    polynomials: Iterable[Polynomial], path: PathCondition, point: Point, subject: Expr | None = None
) -> str:
    """Return text such as ` (i = 3, n = 4)`: the loop variables of `polynomials` except `subject`, then the sizes."""
    used = {var for polynomial in polynomials for var in polynomial.get_variables()}
    loops = path.get_loop_variables()
    sizes = sorted(collect_size_variables(used, path.get_constraints(), loops), key=lambda size: size.name)
    text = format_assignments([*(var for var in loops if var in used and var is not subject), *sizes], point)
    return f" ({text})" if text else ""


def format_range_violation(value: Expr, extent: Expr, violation: RangeViolation, path: PathCondition) -> str:
    """Return text such as `vr reaches 7 (r = 7)`."""
    polynomials = [violation.polynomial] if violation.is_below else [violation.polynomial, path.to_polynomial(extent)]
    is_ramp = isinstance(value, Call) and value.op == "Ramp"
    subject = "a lane of the index" if is_ramp else format_source_expr(value)
    verb = "falls to" if violation.is_below else "reaches"
    return f"{subject} {verb} {violation.value}{format_iteration(polynomials, path, violation.point, value)}"


def format_element(buffer: Buffer, indices: Sequence[Polynomial], point: Point) -> str:
    return format_subscript(buffer.display_name, (str(evaluate_polynomial(index, point)) for index in indices))
