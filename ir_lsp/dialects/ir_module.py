"""`@I.ir_module`: declares every function of a class, then defines each against the others' signatures."""

from typing import NamedTuple

from ir_lsp.arith.expr import Var
from ir_lsp.arith.printer import format_expr
from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, RelatedLocation
from ir_lsp.dialects.relax import devices, module_namespace
from ir_lsp.dialects.relax.module_namespace import ModuleNamespace
from ir_lsp.dialects.relax.prim_func_types import infer_prim_func_type
from ir_lsp.evaluate.classes import Class
from ir_lsp.evaluate.dialect import Dialect
from ir_lsp.evaluate.functions import Function
from ir_lsp.evaluate.ir_module_value import IRModuleValue
from ir_lsp.evaluate.protocols import (
    UNKNOWN,
    AbstractValue,
    CallContext,
    Evaluator,
    ScriptOptions,
    Value,
    is_invalidated,
)
from ir_lsp.evaluate.query_cache import QueryBatch
from ir_lsp.evaluate.scope import Entry, Scope
from ir_lsp.evaluate.script import BuiltFunction, Declaration, ModuleMember, ScriptDecorator, apply_decorator, get_flags
from ir_lsp.evaluate.semantic_index import EntryKind
from ir_lsp.ir import relax, tir
from ir_lsp.ir.module import Module
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import get_last_name
lazy from ir_lsp.dialects.relax.captures import check_module_captures  # a module of kernels does not load Relax

_DEVICES_KEY = "<devices>"  # the name in the class scope under which `I.module_global_infos` stores the device kinds
_PLAIN_TYPES = (int, float, str, tuple, list, dict)


class ModuleDecorator(AbstractValue):
    noun = "a decorator"

    def __init__(self, options: ScriptOptions) -> None:
        self.options = options

    def handle_call(self, call: CallContext) -> Value:
        defined = call.args[0] if len(call.args) == 1 else None
        if not isinstance(defined, Class) or defined.members:
            return UNKNOWN
        defined.is_script = True
        module = _build_module(call.ev, defined.node, defined.scope, self.options)
        return UNKNOWN if defined.node.bases else IRModuleValue(module, call.ev.heap.create_timestamp())

    def get_truthiness(self) -> bool:
        return True


def _build_module(ev: Evaluator, node: tree.ClassDef, outer: Scope, options: ScriptOptions) -> Module:
    name, origin = node.name.id, node.get_span(node.name)
    class_namespace = ev.cache.intern_value(origin, name, lambda: ModuleNamespace(name, origin))
    class_namespace.members.clear()
    class_namespace.is_exact = False
    scope = Scope(outer, {name: (class_namespace, origin)})
    entries = _run_class_body(ev, node, scope)
    class_namespace.is_exact = not node.line.has_syntax_error and not any(
        statement.line.has_syntax_error for statement in node.body
    )
    device_kinds = _get_device_kinds(node, entries.pop(_DEVICES_KEY, None), class_namespace.is_exact)
    _check_members(ev, node, entries)
    class_namespace.members.update(
        {
            statement_node.name.id: UNKNOWN
            for statement_node in node.body
            if isinstance(statement_node, tree.FunctionDef)
        }
    )

    # In a module, it is the module's `check_well_formed` that counts.
    shared_options = {
        **options,
        "in_module": True,
        module_namespace.OPTION: class_namespace,
        devices.OPTION: device_kinds,
    }
    functions = {key: value if isinstance(value, BuiltFunction) else None for key, (value, _) in entries.items()}
    members = {key: value for key, (value, _) in entries.items() if isinstance(value, ModuleMember)}
    with ev.enter_frame(ev.interpreter, scope, node.line):
        functions |= _build_members(ev, class_namespace, members, shared_options)
        if relax_names := {key for key, function in functions.items() if isinstance(function, relax.Function)}:
            check_module_captures(ev, node, relax_names)
    return Module(name, origin, functions, class_namespace.is_exact)


class _DeclaredFunction(NamedTuple):
    decorator: ScriptDecorator
    function: Function
    declaration: Declaration
    caller_view: Value  # the value through which callers refer to it


def _build_members(
    ev: Evaluator, module: ModuleNamespace, members: dict[str, ModuleMember], options: ScriptOptions
) -> dict[str, BuiltFunction | None]:
    batch, declared = ev.cache.begin_batch(options), dict[str, _DeclaredFunction]()
    for name, member in members.items():
        member.function.scope = ev.scope
        if declared_function := batch.run_query(
            (module, name, _declare_member), member, _declare_member, ev, member, options
        ):
            declared[name] = declared_function
    module.members.update({name: declared_function.caller_view for name, declared_function in declared.items()})
    batch.clear()

    # A Relax function sees the inferred result only of those above it. TVM checks its use of prim_funcs at the end.
    functions: dict[str, BuiltFunction | None] = {}
    for name in sorted(declared, key=lambda name: isinstance(declared[name].declaration.signature, relax.Function)):
        declared_function = declared[name]
        functions[name], module.members[name] = batch.run_query(
            (module, name, _define_member), declared_function, _define_member, ev, declared_function
        )
        batch.invalidate_table_read(module.members, name)
    return functions


def _declare_member(ev: Evaluator, member: ModuleMember, options: ScriptOptions) -> _DeclaredFunction | None:
    decorator, function = (
        ScriptDecorator(member.decorator.script, {**member.decorator.options, **options}),
        member.function,
    )
    declaration = decorator.declare_function(ev, function)
    return declaration and _DeclaredFunction(
        decorator, function, declaration, _get_caller_view(ev, function, declaration.signature)
    )


def _define_member(ev: Evaluator, declared: _DeclaredFunction) -> tuple[BuiltFunction | None, Value]:
    built = declared.decorator.define_function(ev, declared.function, declared.declaration)
    caller_view = declared.caller_view if built is None else _get_caller_view(ev, declared.function, built)
    ev.sink.record_entry(declared.function.span, EntryKind.DEFINITION, caller_view)
    return built, caller_view


def _run_class_body(ev: Evaluator, node: tree.ClassDef, scope: Scope) -> dict[str, Entry]:
    """Execute the class body and return its bindings, which are not in scope inside its functions."""
    body = Scope(scope)
    body.is_class = body.is_module_class = True
    with ev.enter_frame(ev.interpreter, body, node.line):
        batch = ev.cache.begin_batch(None)
        for statement in node.body:
            if isinstance(statement, tree.FunctionDef):
                name = statement.name.id
                body.entries.update(batch.run_query(statement, None, _execute_definition, ev, statement, batch))
                batch.pop(name, None)
            else:
                ev.interpreter.execute_statement(statement)
                batch.clear()
    return body.entries


def _execute_definition(ev: Evaluator, statement: tree.FunctionDef, batch: QueryBatch) -> dict[str, Entry]:
    """Execute a `def` of the class body, and return its bindings."""
    definition_scope = Scope(ev.scope)
    definition_scope.is_class = definition_scope.is_module_class = True
    with ev.enter_frame(ev.interpreter, definition_scope, statement.line):
        ev.interpreter.execute_statement(statement)
    batch.is_volatile = not all(isinstance(value, ModuleMember) for value, _ in definition_scope.entries.values())
    return definition_scope.entries


def _get_device_kinds(node: tree.ClassDef, devices_entry: Entry | None, is_exact: bool) -> tuple[str, ...] | None:
    if devices_entry is not None:
        return devices_entry[0] if isinstance(devices_entry[0], tuple) else None
    expressions = [statement.value for statement in node.body if isinstance(statement, tree.ExprStmt)]
    callees = {get_last_name(value.function) if isinstance(value, tree.Call) else "" for value in expressions}
    return () if is_exact and callees <= {"module_attrs"} else None


def _check_members(ev: Evaluator, node: tree.ClassDef, entries: dict[str, Entry]) -> None:
    first_definitions: dict[str, tree.FunctionDef] = {}
    for statement in node.body:
        if not isinstance(statement, tree.FunctionDef):
            continue
        name = statement.name.id
        if first_definitions.setdefault(name, statement) is not statement:
            location = RelatedLocation(
                first_definitions[name].get_span(first_definitions[name].name), "Function", name, "first defined here"
            )
            summary = f"module {node.name.id} already has a function {name}"
            ev.sink.report_diagnostic(
                Diagnostic(rules.NAME_MODULE_MEMBER, statement.get_span(statement.name), summary, locations=[location])
            )
        elif not statement.decorators:
            summary = f"{name} has no decorator, but a function in a module needs @R.function or @T.prim_func"
            ev.sink.report_diagnostic(Diagnostic(rules.NAME_MODULE_MEMBER, statement.get_span(statement.name), summary))
    for name, (value, origin) in entries.items():
        if origin is not None and isinstance(value, _PLAIN_TYPES):
            summary = f"a module holds only functions, but {name} is {ev.get_view(value).noun}"
            ev.sink.report_diagnostic(
                Diagnostic(rules.NAME_MODULE_MEMBER, origin, summary, help="define it above the class")
            )


def _get_caller_view(ev: Evaluator, definition: Function, function: BuiltFunction) -> Value:
    """Return the value through which callers refer to `function`. Its identity changes only with the signature."""
    if definition.line.has_syntax_error:
        return UNKNOWN
    span = definition.span
    key: object
    if isinstance(function, relax.Function):
        type_, key = function.type, (function.parameters, function.type)
    else:
        type_ = kernel = infer_prim_func_type(function)
        key = ev.cache.is_enabled and (kernel.is_pure, [*map(_get_parameter_key, function.parameters)])
    return ev.cache.intern_value(
        span, key, lambda: relax.GlobalVariable(type_, span, function.name, function.parameters)
    )


def _get_parameter_key(parameter: tir.Buffer | Var) -> object:
    shape = None if isinstance(parameter, Var) else parameter.shape
    shape_key = shape and [(type(dimension), dimension.dtype, format_expr(dimension)) for dimension in shape]
    return type(parameter), parameter.name, parameter.origin, parameter.dtype, shape_key


def _create_device(call: CallContext) -> Value:
    target = call["target"]
    kind = target.get("kind") if isinstance(target, dict) else target
    name = kind.partition(" ")[0] if isinstance(kind, str) else ""
    return devices.Device(name) if name.isidentifier() else UNKNOWN  # a tag such as "nvidia/nvidia-a100" is no kind


def _set_global_infos(call: CallContext) -> None:
    scope, infos = call.ev.scope, call["global_infos"]
    vdevices = infos.get("vdevice") if isinstance(infos, dict) and not is_invalidated(infos) else None
    kinds = None
    if isinstance(vdevices, tuple | list) and all(isinstance(device, devices.Device) for device in vdevices):
        kinds = tuple(device.kind for device in vdevices)
    if scope.is_module_class:
        scope.entries[_DEVICES_KEY] = (kinds, None)


def _apply_rewriter(call: CallContext) -> Value:
    """Check the class under `@R.rewriter` as a module. The decorated value is unknown."""
    ModuleDecorator({"check_well_formed": True}).handle_call(call)
    return UNKNOWN


def _apply_ir_module(call: CallContext) -> Value:
    return apply_decorator(call, ModuleDecorator(get_flags(call, "check_well_formed")))


def _create_module_from_functions(call: CallContext) -> Value:
    """Evaluate `IRModule({"main": function})`."""
    functions = call["functions"]
    if not isinstance(functions, dict) or not all(isinstance(name, str) for name in functions):
        return UNKNOWN
    known_functions = {
        name: function if isinstance(function, BuiltFunction) else None for name, function in functions.items()
    }
    return IRModuleValue(
        Module("Module", call.span, known_functions, is_complete=True), call.ev.heap.create_timestamp()
    )


DIALECT = Dialect(
    {
        "I.ir_module": _apply_ir_module,
        "I.module_global_infos": _set_global_infos,
        "I.vdevice": _create_device,
        "R.rewriter": _apply_rewriter,
        "tvm.IRModule": _create_module_from_functions,
    }
)
