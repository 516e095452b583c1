"""The patterns that TVM's own backends register. They are the same in every release from 0.19 to 0.27."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial

from ir_lsp.ir.dataflow_pattern import FusionPattern
from ir_lsp.passes.codegen.builtin_patterns import (
    AnnotatedPattern,
    make_attention_pattern,
    make_conv2d_pattern,
    make_decode_matmul_pattern,
    make_fused_bias_activation_pattern,
    make_layer_norm_pattern,
    make_matmul_dequantize_pattern,
    make_matmul_multiply_pattern,
    make_matmul_pattern,
    make_residual_block_pattern,
    make_rms_norm_pattern,
    make_stacked_attention_pattern,
)

type PatternRows = Iterator[tuple[str, AnnotatedPattern]]  # each name lacks the backend prefix

# TVM registers patterns for these backends too, but they are not modeled.
UNMODELED_BACKENDS = frozenset(
    {"coreml", "dnnl", "example_npu", "msc", "msc_tensorrt", "nnapi", "openclml", "tensorrt"}
)
# Each backend in `BACKENDS` requires the operands in these roles to be parameters of the composite function.
PARAMETER_ROLES = ("lhs", "rhs", "input", "weight")


def _generate_epilogue_variants(
    name: str, make_pattern: Callable[..., AnnotatedPattern], *activations: str
) -> PatternRows:
    yield name, make_pattern()
    yield f"{name}_bias", make_pattern(with_bias=True)
    for activation in activations:
        yield f"{name}_bias_{activation}", make_pattern(with_bias=True, activation=f"relax.nn.{activation}")


def _generate_matmul_patterns() -> PatternRows:
    yield from _generate_epilogue_variants("matmul", make_matmul_pattern, "relu", "gelu")
    yield from _generate_epilogue_variants(
        "matmul_transposed", partial(make_matmul_pattern, transposed_rhs=True), "relu", "gelu"
    )


def _generate_cublas_patterns() -> PatternRows:
    yield from _generate_matmul_patterns()
    yield "matmul_transposed_dequantize", make_matmul_dequantize_pattern(transposed_rhs=True)
    yield "matmul_transposed_multiply", make_matmul_multiply_pattern(transposed_rhs=True)


def _generate_cudnn_patterns() -> PatternRows:
    yield from _generate_epilogue_variants("conv2d.nhwc_ohwi", make_conv2d_pattern, "relu")
    for layout in ("BS3NH", "SBN3H"):
        yield f"attention.{layout}", make_stacked_attention_pattern("split", layout=layout)


def _generate_cutlass_patterns() -> PatternRows:
    blocks = [
        *_generate_epilogue_variants(
            "conv2d", partial(make_fused_bias_activation_pattern, "relax.nn.conv2d"), "relu", "silu"
        ),
        *_generate_matmul_patterns(),
        *_generate_epilogue_variants("decode_matmul", partial(make_decode_matmul_pattern, with_cast=False), "gelu"),
        *_generate_epilogue_variants("decode_matmul_cast", partial(make_decode_matmul_pattern, with_cast=True), "gelu"),
    ]
    yield from blocks
    for name, block in blocks:
        for operator in ("add", "multiply") if "_bias" in name else ():
            yield f"{name}_residual_{operator}", make_residual_block_pattern(block, f"relax.{operator}")
            yield (
                f"{name}_residual_{operator}_relu",
                make_residual_block_pattern(block, f"relax.{operator}", "relax.nn.relu"),
            )
    yield "attention", make_attention_pattern()
    yield "attention_bias", make_attention_pattern(with_bias=True)
    yield "attention_var_len", make_attention_pattern(var_len=True)
    for start in ("split", "strided_slice"):
        for with_bias in (False, True):
            yield "stacked_attention", make_stacked_attention_pattern(start, with_bias)
    yield "layer_norm", make_layer_norm_pattern()
    yield "rms_norm", make_rms_norm_pattern()


BACKENDS: dict[str, Callable[[], PatternRows]] = {
    "cublas": _generate_cublas_patterns,
    "hipblas": _generate_matmul_patterns,
    "cudnn": _generate_cudnn_patterns,
    "cutlass": _generate_cutlass_patterns,
}


def get_builtin_patterns(backend: str) -> Mapping[str, tuple[FusionPattern, ...]]:
    """Return the patterns of `backend` by full name. If a name has several, the backend accepts any of them."""
    return _build_pattern_table(backend) if backend in BACKENDS else {}


@cache
def _build_pattern_table(backend: str) -> Mapping[str, tuple[FusionPattern, ...]]:
    table: dict[str, tuple[FusionPattern, ...]] = {}
    for suffix, (pattern, roles) in BACKENDS[backend]():
        name = f"{backend}.{suffix}"
        table[name] = (*table.get(name, ()), FusionPattern(name, pattern, roles))
    return table
