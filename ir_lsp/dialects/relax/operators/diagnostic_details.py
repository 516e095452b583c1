"""The explanation of each diagnostic rule, for the hover. Its arguments are the locations of the related operands."""

from collections.abc import Callable
from string.templatelib import Template

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.rule import Rule

UNCHECKED_DETAIL = "TVM does not check this during parsing, so the error occurs when the function is compiled or run."

DETAILS: dict[Rule, Callable[..., Template]] = {
    rules.RELAX_MATMUL_REDUCTION: lambda a, b: (
        t"The product pairs each element along one axis of {a} with one along an axis of {b}, "
        t"so the two axes must be equally long. A size of 1 does not broadcast here."
    ),
    rules.RELAX_MATMUL_BATCH: lambda a, b: (
        t"The last two axes of {a} and {b} hold the matrices, and the axes before them are "
        t"broadcast against each other."
    ),
    rules.RELAX_MATMUL_SCALAR: lambda a, b: t"Both {a} and {b} must be a vector, a matrix or a batch of matrices.",
    rules.RELAX_BROADCAST: lambda a, b: (
        t"The shapes of {a} and {b} are aligned at their last axes, and the shorter is padded with 1s."
    ),
    rules.RELAX_DTYPE_MISMATCH: lambda a, b: t"Relax promotes no dtype, so one of {a} and {b} must be converted first.",
    rules.RELAX_DEVICE_MISMATCH: lambda a, b: (
        t"Relax does not copy tensors implicitly, so one of {a} and {b} must be moved first."
    ),
    rules.RELAX_RESHAPE: lambda data, *_: (
        t"A reshape keeps every element of {data}. In the new shape, 0 keeps the size of that axis and -1 "
        t"is inferred from the element count."
    ),
    rules.RELAX_AXIS: lambda data: t"The axes of {data} are counted from 0, or backward from -1.",
    rules.RELAX_OPEN_TYPE: lambda data: (
        t"TVM infers the type of the result during parsing, from the type of {data} alone."
    ),
    rules.RELAX_VIEW_SIZE: lambda data: t"A view shares the memory of {data}, and must lie inside it.",
}
