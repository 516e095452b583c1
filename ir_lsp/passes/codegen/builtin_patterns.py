"""Builds the patterns of TVM's backends. Names of helpers and parameters follow `tvm.relax.backend.patterns`."""

from ir_lsp.diagnostics.errors import UnknownResultError
from ir_lsp.ir import dataflow_pattern as p
from ir_lsp.ir.dataflow_pattern import Pattern, Wildcard, make_call_pattern

type AnnotatedPattern = tuple[Pattern, dict[str, Pattern]]  # a pattern and its roles

_VAR_LEN_ROLES = ("seqstart_q", "seqstart_k", "max_seqlen_q", "max_seqlen_k")


def _make_wildcards(*roles: str) -> dict[str, Pattern]:
    return {role: Wildcard() for role in roles}


def _append_epilogue(
    out: Pattern, roles: dict[str, Pattern], with_bias: bool, activation: str | None, allow_reshape: bool = False
) -> AnnotatedPattern:
    roles["root"] = out
    if with_bias:
        bias = roles["bias"] = Wildcard()
        operand = (
            make_call_pattern("relax.reshape", bias, Wildcard(), allows_extra_args=True) if allow_reshape else bias
        )
        out = make_call_pattern("relax.add", out, operand, allows_extra_args=allow_reshape)
    return make_call_pattern(activation, out) if activation else out, roles


def make_fused_bias_activation_pattern(
    op_name: str, with_bias: bool = False, activation: str | None = None, allow_reshape: bool = False
) -> AnnotatedPattern:
    roles = _make_wildcards("lhs", "rhs")
    return _append_epilogue(make_call_pattern(op_name, *roles.values()), roles, with_bias, activation, allow_reshape)


def make_conv2d_pattern(with_bias: bool = False, activation: str | None = None) -> AnnotatedPattern:
    roles = _make_wildcards("input", "weight")
    return _append_epilogue(make_call_pattern("relax.nn.conv2d", *roles.values()), roles, with_bias, activation)


def make_matmul_pattern(
    with_bias: bool = False, activation: str | None = None, transposed_rhs: bool = False
) -> AnnotatedPattern:
    roles = _make_wildcards("lhs", "rhs")
    rhs = make_call_pattern("relax.permute_dims", roles["rhs"]) if transposed_rhs else roles["rhs"]
    return _append_epilogue(make_call_pattern("relax.matmul", roles["lhs"], rhs), roles, with_bias, activation)


def make_matmul_dequantize_pattern(transposed_rhs: bool = False) -> AnnotatedPattern:
    product, roles = make_matmul_pattern(transposed_rhs=transposed_rhs)
    roles |= {"scale": p.Constant(), "zp": p.Constant()}
    return make_call_pattern("relax.dequantize", product, roles["scale"], roles["zp"]), roles


def make_matmul_multiply_pattern(transposed_rhs: bool = False) -> AnnotatedPattern:
    product, roles = make_matmul_pattern(transposed_rhs=transposed_rhs)
    scales = _make_wildcards("scaleA", "scaleB")
    scale = make_call_pattern("relax.multiply", *(p.HasShape(role_pattern, (1,)) for role_pattern in scales.values()))
    return make_call_pattern("relax.astype", make_call_pattern("relax.multiply", product, scale)), roles | scales


def make_decode_matmul_pattern(
    with_cast: bool, with_bias: bool = False, activation: str | None = None
) -> AnnotatedPattern:
    roles = _make_wildcards("lhs", "w_encoded", "scales")
    weight = roles["w_decoded"] = _make_call_tir_pattern(
        p.GlobalFunction(""), p.Tuple((roles["w_encoded"], roles["scales"]))
    )
    product = make_call_pattern("relax.matmul", roles["lhs"], weight)
    return _append_epilogue(
        make_call_pattern("relax.astype", product) if with_cast else product, roles, with_bias, activation
    )


def _make_call_tir_pattern(function: Pattern, inputs: Pattern) -> Pattern:
    return make_call_pattern("relax.call_tir", function, inputs)


def make_residual_block_pattern(
    node_output: Pattern | AnnotatedPattern, binary_op: str = "relax.add", activation: str | None = None
) -> AnnotatedPattern:
    block, roles = node_output if isinstance(node_output, tuple) else (node_output, {})
    residual, operator = Wildcard(), p.Operator(binary_op)
    out = p.Or(p.Call(operator, (block, residual)), p.Call(operator, (residual, block)))
    return make_call_pattern(activation, out) if activation else out, {**roles, "residual": residual}


def make_attention_pattern(with_bias: bool = False, var_len: bool = False) -> AnnotatedPattern:
    suffix, extra_roles = ("_bias", ("bias",)) if with_bias else ("_var_len", _VAR_LEN_ROLES) if var_len else ("", ())
    roles = _make_wildcards("query", "key", "value", *extra_roles)
    return make_call_pattern("relax.nn.attention" + suffix, *roles.values()), roles


def make_stacked_attention_pattern(start_op: str, with_bias: bool = False, layout: str = "BS3NH") -> AnnotatedPattern:
    if start_op not in ("split", "strided_slice") or layout not in ("BS3NH", "SBN3H"):
        raise UnknownResultError
    shapes = _make_wildcards("query_reshape_list", "key_reshape_list", "value_reshape_list")
    roles = _make_wildcards("stacked_qkv") | shapes
    qkv_parts: list[Pattern]
    if start_op == "split":
        split = roles["split"] = make_call_pattern("relax.split", roles["stacked_qkv"])
        qkv_parts = [p.TupleItem(split, index) for index in range(3)]
    else:
        qkv_parts = [
            make_call_pattern("relax.strided_slice", roles["stacked_qkv"], allows_extra_args=True) for _ in range(3)
        ]
        roles |= zip(("strided_slice_query", "strided_slice_key", "strided_slice_value"), qkv_parts, strict=True)
    if layout == "BS3NH":
        args = [
            make_call_pattern("relax.reshape", qkv_part, shape)
            for qkv_part, shape in zip(qkv_parts, shapes.values(), strict=True)
        ]
    else:
        args = [make_call_pattern("relax.permute_dims", qkv_part) for qkv_part in qkv_parts]
        roles |= zip(("q_transpose", "k_transpose", "v_transpose"), args, strict=True)
    bias = _make_wildcards("bias") if with_bias else {}
    out = roles["attention"] = make_call_pattern("relax.nn.attention" + "_bias" * len(bias), *args, *bias.values())
    return out if layout == "BS3NH" else make_call_pattern("relax.permute_dims", out), roles | bias


def make_layer_norm_pattern() -> AnnotatedPattern:
    return make_call_pattern("relax.nn.layer_norm", Wildcard(), Wildcard(), Wildcard()), {}


def make_rms_norm_pattern() -> AnnotatedPattern:
    function, data = p.GlobalFunction(""), Wildcard()
    out = _make_call_tir_pattern(function, p.Tuple((data, Wildcard())))
    return out, {"gv": function, "inp": data, "rms_norm": out}
