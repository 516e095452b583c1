"""Built-ins that are statements: attributes, thread launches, bindings, assertions and jumps."""

from functools import partial

from ir_lsp.arith.analyzer import can_prove_equal
from ir_lsp.arith.expr import Expr, IntImm, Var, is_known
from ir_lsp.arith.ops import make_range_from_extent
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation, quote_string
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.dialects.tir import feature_gates
from ir_lsp.dialects.tir.builder import FunctionFrame, PrimFuncBuilder, StatelessFrame, make_prefix_frame, with_builder
from ir_lsp.dialects.tir.formatting import get_declaration_locations
from ir_lsp.dialects.tir.operands import (
    convert_to_any_expr,
    convert_to_condition,
    convert_to_numeric_expr,
    get_annotations_argument,
    get_dtype_argument,
    get_scalar_argument,
    get_string_argument,
    is_tvm_value,
    make_argument_error,
    make_not_scalar_error,
    require_integer,
)
from ir_lsp.dialects.tir.scope_ids import DEVICE_ENTRY
from ir_lsp.dialects.tir.variables import UNNAMED, Pointer, ThreadIndex
from ir_lsp.evaluate.protocols import Builtin, CallContext, Value
from ir_lsp.ir.formatting import format_expr_short
from ir_lsp.ir.tir import Assert, Attr, Bind, Body, Buffer, Evaluate, Jump
from ir_lsp.source.span import Span


def _add_function_attributes(call: CallContext, builder: PrimFuncBuilder) -> None:
    annotations = builder.require_direct_frame(FunctionFrame, call, "the function's body").annotations
    new_annotations = get_annotations_argument(call, "attrs")
    if new_annotations is None:
        raise UnknownResultError
    for key, value in new_annotations.items():
        span = new_annotations.origins[key]
        if key in annotations:
            first_location = RelatedLocation(annotations.origins[key], "Attribute", quote_string(key), "first set here")
            raise DiagnosticError(
                Diagnostic(
                    rules.TIR_DUPLICATE,
                    span,
                    f"the function already has the attribute {quote_string(key)}",
                    locations=[first_location],
                )
            )
        if key == "global_symbol" and builder.options.get("private"):
            summary = 'a private function cannot have a "global_symbol"'
            raise DiagnosticError(
                Diagnostic(rules.TIR_ARGUMENT, span, summary, help="remove the attribute, or remove private=True")
            )
        annotations.add_entry(key, value, span)


def _create_attribute_frame(call: CallContext, builder: PrimFuncBuilder) -> Value:
    node = call.arguments.get("node", call.arguments.get("node_or_dict"))
    if call["attr_key"] is None and call["value"] is None and (isinstance(node, dict) or not is_tvm_value(node)):
        return _create_dict_attribute_frame(call, builder)
    if call["attr_key"] is None or call["value"] is None:
        raise DiagnosticError(
            Diagnostic(rules.NAME_ARGUMENTS, call.span, f"{call.callee_span.text} takes a node, a key and a value")
        )
    key, value = get_string_argument(call, "attr_key"), get_scalar_argument(call, "value", convert_to_any_expr)
    if key is None:
        raise UnknownResultError
    builder.kernel_count += key == DEVICE_ENTRY
    builder.may_define_anything |= key in ("thread_extent", "virtual_thread") and not is_tvm_value(node)
    if not isinstance(node, Expr | Buffer | int | str):
        call.ev.heap.escape_values(node, invalidate_containers=False)
    return StatelessFrame(call.span, "attribute", lambda body: (Attr(call.span, node, key, value, body),))


def _create_dict_attribute_frame(call: CallContext, builder: PrimFuncBuilder) -> Value:
    """Evaluate `T.attr({key: value})`."""
    new_annotations = get_annotations_argument(call, "node_or_dict")
    if new_annotations is None:
        raise UnknownResultError
    builder.kernel_count += DEVICE_ENTRY in new_annotations
    values = {
        key: convert_to_any_expr(call.ev, value, new_annotations.origins[key], "an attribute")
        for key, value in new_annotations.items()
    }

    def wrap_body(body: Body) -> Body:
        for key in reversed(values):
            body = (Attr(call.span, 0, key, values[key], body),)
        return body

    return StatelessFrame(call.span, "attribute", wrap_body)


def _create_env_thread(call: CallContext, builder: PrimFuncBuilder) -> Value:
    return ThreadIndex(get_dtype_argument(call), call.span, get_string_argument(call, "thread_tag"))


def _launch_thread(call: CallContext, builder: PrimFuncBuilder) -> Value:
    thread, extent = call["thread"], get_scalar_argument(call, "extent", convert_to_numeric_expr)
    require_integer(call.ev, extent, call.get_argument_span("extent"), "the number of threads", rules.TIR_THREAD)
    if isinstance(thread, str):
        thread = ThreadIndex(extent.dtype, call.span, thread)
    if not isinstance(thread, ThreadIndex):
        if is_tvm_value(thread):
            raise make_argument_error(call, "thread", "the name of a thread, or a variable from T.env_thread")
        raise UnknownResultError
    if thread.domain is None:
        thread.domain, thread.launch = make_range_from_extent(extent), call.span
    elif is_known(first_extent := thread.domain.extent, extent) and not can_prove_equal(first_extent, extent):
        expected, actual = format_expr_short(first_extent), format_expr_short(extent)
        summary = f"{thread.display_name} was launched with extent {expected}, but here has {actual}"
        launch_location = RelatedLocation(thread.launch, "Launch", "", f"extent {expected}")
        raise DiagnosticError(
            Diagnostic(rules.TIR_THREAD, call.get_argument_span("extent"), summary, locations=[launch_location])
        )
    key, index = "virtual_thread" if thread.tag == "vthread" else "thread_extent", thread
    return StatelessFrame(
        call.span, "thread", lambda body: (Attr(call.span, index, key, extent, body, index.tag),), index
    )


def create_variable_for(value: Expr, span: Span) -> Var:
    return Pointer(span, None) if value.dtype == "handle" else Var(UNNAMED, value.dtype, span)


def make_binding(var: Var, value: Expr, span: Span) -> Bind:
    """Bind `var` to `value`, which is at `span`. TVM requires equal dtypes, and inserts no cast."""
    if var.dtype and value.dtype and var.dtype != value.dtype:
        summary = f"{var.name or 'the variable'} is declared {var.dtype}, but its value is {value.dtype}"
        help_text = "" if "handle" in (var.dtype, value.dtype) else f'write T.Cast("{var.dtype}", ...)'
        raise DiagnosticError(
            Diagnostic(
                rules.TIR_BINDING, span, summary, locations=get_declaration_locations(var, value), help=help_text
            )
        )
    return Bind(span, var, value)


def _bind_variable(call: CallContext, builder: PrimFuncBuilder) -> Value:
    """Evaluate `T.LetStmt` or its successor `T.bind`."""
    value, var = get_scalar_argument(call, "value", convert_to_any_expr), call["var"]
    if var is None and call["type_annotation"] is None:
        var = create_variable_for(value, call.span)
    if not isinstance(var, Var):
        raise UnknownResultError
    statement = make_binding(var, value, call.get_argument_span("value"))
    if call.ev.release.supports(feature_gates.BINDING_OPENS_SCOPE):
        return make_prefix_frame(statement, call.span, "assignment", var)
    builder.emit_statement(statement)
    return var


def _emit_evaluate(call: CallContext, builder: PrimFuncBuilder) -> None:
    if isinstance(call["value"], Buffer):
        raise make_not_scalar_error(
            call.ev, call["value"], call.get_argument_span("value"), "the argument of T.evaluate"
        )
    builder.emit_statement(Evaluate(call.span, get_scalar_argument(call, "value", convert_to_any_expr)))


def _create_assert_frame(call: CallContext, builder: PrimFuncBuilder) -> Value:
    return make_prefix_frame(
        Assert(call.span, get_scalar_argument(call, "condition", convert_to_condition)), call.span, "assertion"
    )


def _emit_jump(keyword: str, call: CallContext, builder: PrimFuncBuilder) -> Value:
    """Emit the jump immediately, and return a no-op. In TVM, these built-ins return the jump as an expression."""
    builder.emit_statement(
        Jump(
            call.span,
            keyword,
            convert_to_any_expr(call.ev, call.args[0], call.span, "the result") if call.args else None,
        )
    )
    return IntImm(0)


BUILTINS: dict[str, Builtin] = {
    "T.func_attr": with_builder(_add_function_attributes),
    "T.attr": with_builder(_create_attribute_frame),
    "T.env_thread": with_builder(_create_env_thread),
    "T.launch_thread": with_builder(_launch_thread),
    **dict.fromkeys(("T.LetStmt", "T.bind", "T.Bind"), with_builder(_bind_variable)),
    "T.evaluate": with_builder(_emit_evaluate),
    "T.Assert": with_builder(_create_assert_frame),
    **dict.fromkeys(("T.ret", "T.Return"), with_builder(partial(_emit_jump, "return"))),
    **dict.fromkeys(("T.break_loop", "T.Break"), with_builder(partial(_emit_jump, "break"))),
    **dict.fromkeys(("T.continue_loop", "T.Continue"), with_builder(partial(_emit_jump, "continue"))),
}
