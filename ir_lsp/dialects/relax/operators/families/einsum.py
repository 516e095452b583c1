"""Einstein summation."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NoReturn

from ir_lsp.arith.expr import is_known
from ir_lsp.arith.ops import get_const_int, maximum
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import quote_string
from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.diagnostics.formatting import format_count
from ir_lsp.dialects.relax.operators.call import OperatorCall, TypeRule
from ir_lsp.dialects.relax.operators.checks import describe_rank, infer_common_device, require_same_dtype
from ir_lsp.dialects.relax.operators.operands import Extent, Operand, Tensor
from ir_lsp.ir.relax_dimensions import is_one, make_unknown_dimension
from ir_lsp.ir.relax_types import Shape, TensorType, Type

_ELLIPSIS = "."  # represents `...`


def infer_einsum_type(call: OperatorCall) -> Type:
    tensors = call.read_tensors("operands")
    subscripts = call.attributes.read_string("subscripts")
    first, vdevice = tensors[0], infer_common_device(*tensors)
    for tensor in tensors:
        require_same_dtype(call, first, tensor, strict=True)
        if tensor.shape is None:
            # TVM infers the rank of this operand for the result, regardless of the subscripts.
            return TensorType(None, tensor.ndim, first.dtype, vdevice)
    shape = _infer_output_shape(call, tensors, *_parse_subscripts(call, subscripts))
    return TensorType(shape, len(shape), first.dtype, vdevice)


def _raise_subscripts_error(call: OperatorCall, problem: str, *operands: Operand) -> NoReturn:
    summary = f"{call.name} cannot use {quote_string(call.attributes.read_string('subscripts'))}: {problem}"
    call.reporter.raise_error(rules.RELAX_EINSUM, summary, *operands, at=call.origin.get_argument_span("subscripts"))


def _parse_subscripts(call: OperatorCall, subscripts: str) -> tuple[list[str], str]:
    before, arrow, after = subscripts.partition("->")
    if "," in after:
        raise UnknownResultError  # TVM parses every output term but the last as an input term
    terms = [*before.split(","), after]
    for term in terms:
        if not re.fullmatch(r"[A-Za-z ]*(\.\.\.)?[A-Za-z ]*", term):
            _raise_subscripts_error(
                call, f"a term is made of letters and at most one ..., but found {quote_string(term)}"
            )
    *inputs, output = [term.replace(" ", "").replace("...", _ELLIPSIS) for term in terms]
    if not arrow:
        counts = Counter("".join(inputs))
        output = "".join(sorted(label for label, count in counts.items() if count == 1 or label == _ELLIPSIS))
    return inputs, output


def _infer_output_shape(call: OperatorCall, tensors: Sequence[Tensor], inputs: list[str], output: str) -> Shape:
    if len(inputs) != len(tensors):
        _raise_subscripts_error(
            call,
            f"it has {format_count(len(inputs), 'input term')} for {format_count(len(tensors), 'operand')}",
            *tensors,
        )
    # The key is the letter of an axis, or the negative index of an axis within the ellipsis.
    extents: dict[str | int, Extent] = {}
    for tensor, term in zip(tensors, inputs, strict=True):
        before, ellipsis, after = term.partition(_ELLIPSIS)
        ellipsis_rank = tensor.ndim - len(before) - len(after)
        if ellipsis_rank < 0 or (ellipsis_rank and not ellipsis):
            names = format_count(len(before + after), "axis", "axes")
            _raise_subscripts_error(
                call,
                f"{quote_string(term.replace(_ELLIPSIS, '...'))} names {names}, but {describe_rank(tensor)}",
                tensor,
            )
        labels: list[str | int] = [*before, *range(-ellipsis_rank, 0), *after]
        for axis, label in enumerate(labels):
            extent = tensor.get_extent(axis)
            extents[label] = _merge_extents(call, label, extents[label], extent) if label in extents else extent
    shape: Shape = ()
    for letter in output:
        if letter == _ELLIPSIS:
            shape += tuple(extents[index].size for index in sorted(key for key in extents if isinstance(key, int)))
        elif letter in extents:
            shape += (extents[letter].size,)
        else:
            _raise_subscripts_error(call, f"the output has {letter}, which is in no input term")
    return shape


def _merge_extents(call: OperatorCall, label: str | int, a: Extent, b: Extent) -> Extent:
    if a.size == b.size or is_one(b.size):
        return a
    if is_one(a.size):
        return b
    if not is_known(a.size, b.size):
        return a._replace(size=make_unknown_dimension())
    numbers = [extent for extent in (a, b) if get_const_int(extent.size) is not None]
    if len(numbers) == 2:
        subscript = label if isinstance(label, str) else "the axes under ..."
        summary = f"{call.name} needs one size for {subscript}, but {a.description} and {b.description}"
        call.reporter.raise_error(rules.RELAX_SHAPE_MISMATCH, summary, a.related, b.related)
    if not numbers:
        return a._replace(size=maximum(a.size, b.size))
    # Within the ellipsis TVM keeps the constant size; for a letter, it keeps the symbolic size.
    return a if (numbers[0] is a) == isinstance(label, int) else b


TYPE_RULES: dict[str, TypeRule] = {"einsum": infer_einsum_type}
