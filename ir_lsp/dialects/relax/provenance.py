"""Traces a dtype or a dimension that contradicts an annotation back to the value that introduces it."""

from collections.abc import Iterable, Mapping

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.dialects.relax.builder import AnnotationMismatch, Builder, Item
from ir_lsp.dialects.relax.operators.operands import Operand
from ir_lsp.dialects.relax.wellformed import get_children
from ir_lsp.ir import relax
from ir_lsp.ir.relax_printer import format_dimension
from ir_lsp.ir.relax_type_compatibility import TypeMatch
from ir_lsp.ir.relax_types import ShapeType, TensorType

_ANNOTATION_RULES = (rules.RELAX_ANNOTATION, rules.RELAX_RETURN_ANNOTATION, rules.RELAX_UNCHECKED_ANNOTATION)
_DTYPE_ATTRIBUTES = ("dtype", "out_dtype")


def relate_mismatch_sources(builder: Builder) -> None:
    """Add the source of each mismatch to its diagnostic.

    This runs when the function is complete: a statement is cached, and must not depend on earlier bindings' values.
    """
    mismatches = {item.span: item for item in builder.items if type(item) is AnnotationMismatch}
    if not mismatches:
        return
    values = _collect_values(builder.items)

    def add_source(diagnostic: Diagnostic) -> Diagnostic:
        mismatch = mismatches.get(diagnostic.span)
        if mismatch is not None and diagnostic.rule in _ANNOTATION_RULES:
            source = _locate_source(mismatch.value, mismatch.match, values)
            if source is not None and all(source.span != location.span for location in diagnostic.locations):
                return diagnostic._replace(locations=[*diagnostic.locations, source])
        return diagnostic

    builder.ev.sink.rewrite_diagnostics(0, add_source)


def _collect_values(items: Iterable[Item]) -> dict[relax.Node, relax.Node]:
    """Return the value of each variable in `items`, including the variables of branches."""
    values: dict[relax.Node, relax.Node] = {}
    for item in items:
        if isinstance(item, relax.Binding) and not item.is_match_cast:
            values[item.variable] = item.value
            if isinstance(item.value, relax.If):
                values |= _collect_values((*item.value.then.bindings, *item.value.orelse.bindings))
    return values


def _locate_source(
    node: relax.Node, match: TypeMatch, values: Mapping[relax.Node, relax.Node]
) -> RelatedLocation | None:
    axis, source = match.axis, node
    if not isinstance(node.type, TensorType) or (axis is None and not match.is_dtype_conflict):
        return None
    while step := _find_predecessor(node, axis, values):
        node, axis = step
        if not isinstance(source, relax.Variable) or isinstance(node, relax.Variable):
            source = node
    return Operand(source, None, "the value").get_location(_describe_role(node, axis))


def _describe_role(node: relax.Node, axis: int | None) -> str:
    assert isinstance(node.type, TensorType)
    if axis is None or node.type.shape is None:
        return f"which gives the dtype {node.type.dtype}"
    return f"which gives the dimension {format_dimension(node.type.shape[axis])}"


def _find_predecessor(
    node: relax.Node, axis: int | None, values: Mapping[relax.Node, relax.Node]
) -> tuple[relax.Node, int | None] | None:
    """Return the value and axis from which `node` gets its dimension at `axis`, or its dtype if `axis` is None."""
    result = node.type
    assert isinstance(result, TensorType)
    if node in values:
        return (values[node], axis) if values[node].type == result else None
    # The type of a function call comes from a signature or an annotation, not from the arguments.
    if not isinstance(node, relax.Call) or not isinstance(node.callee, str) or ".call_" in node.callee:
        return None
    if axis is None and any(node.attributes.get(name) for name in _DTYPE_ATTRIBUTES):
        return None
    operands = [
        field for part in get_children(node) for field in (part.fields if isinstance(part, relax.Tuple) else (part,))
    ]
    tensors = [(operand, operand.type) for operand in operands if isinstance(operand.type, TensorType)]
    if axis is None:
        return next(((operand, None) for operand, type_ in tensors if type_.dtype == result.dtype), None)
    if result.shape is None or any(isinstance(operand.type, ShapeType) for operand in operands):
        return None
    # A type rule preserves the identity of a dimension. Literals are shared, so one may occur several times.
    candidates = [
        (operand, operand_axis, type_.ndim - operand_axis == result.ndim - axis)
        for operand, type_ in tensors
        for operand_axis, dimension in enumerate(type_.shape or ())
        if dimension is result.shape[axis]
    ]
    if len(candidates) > 1:
        candidates = [(operand, index, is_aligned) for operand, index, is_aligned in candidates if is_aligned]
    return candidates[0][:2] if candidates else None
