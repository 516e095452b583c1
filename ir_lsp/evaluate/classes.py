"""User-defined classes and their instances, such as configurations and objects that hold a schedule.

To the dialects an instance is `Unknown`, since TVM may convert it. Only its attributes are tracked.
"""

from collections.abc import Mapping, Sequence

from ir_lsp.diagnostics.errors import DiagnosticError
from ir_lsp.evaluate.binding import bind_arguments
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.functions import Function, Partial
from ir_lsp.evaluate.operations import call_value, read_item
from ir_lsp.evaluate.parameters import REQUIRED, Parameters
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, Builtin, CallContext, Evaluator, Unknown, Value
from ir_lsp.evaluate.scope import Entry, Scope
from ir_lsp.source.span import Span
from ir_lsp.syntax import tree
from ir_lsp.syntax.walk import collect_lines, find_identifiers, walk_nodes

type Members = Mapping[str, Entry]

# Any other special method changes what Python's operators do with an instance.
FOLLOWED_SPECIAL_METHODS = frozenset({"__init__", "__post_init__", "__call__", "__repr__", "__str__"})
PSEUDO_FIELD_TYPES = frozenset({"ClassVar", "InitVar", "KW_ONLY"})


class Class(AbstractValue):
    """A class statement. Its body is executed after its decorators, unless one of them marks it as script."""

    noun = "a class"

    def __init__(self, node: tree.ClassDef, scope: Scope, bases: Sequence[Value]) -> None:
        """`bases` holds a `Class` for a user-defined base, and the dotted name for a known external one."""
        self.node, self.scope = node, scope
        self.is_script = self.is_dataclass = False
        self.is_tuple = list(bases) == ["typing.NamedTuple"]
        self._is_enum = "enum.Enum" in bases and all(base in ("enum.Enum", "int", "str") for base in bases)
        self.base = next((b for b in bases if isinstance(b, Class) and b.is_followed and not b.is_tuple), None)
        self.is_followed: bool = len(bases) == (self.is_tuple or self.base is not None) and not node.keywords
        self.members: dict[str, Entry] = {}

    @property
    def all_members(self) -> Members:
        return self.members if self.base is None else {**self.base.all_members, **self.members}

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        member = (self.all_members if self.is_followed else self.members).get(name, (UNKNOWN,))[0]
        if isinstance(member, Descriptor):
            return member.bind_to(ev, self, None, span)
        if self.is_followed or isinstance(member, Function | Class):
            return member
        if self._is_enum and isinstance(member, int | str):
            return _EnumMember(member)
        return UNKNOWN  # a metaclass may have replaced it

    def set_attribute(self, ev: Evaluator, name: str, value: Value, span: Span) -> None:
        ev.heap.record_side_effect()
        ev.heap.escape_values(value)
        self.members[name] = (UNKNOWN, None)

    def handle_call(self, call: CallContext) -> Value:
        ev, members = call.ev, self.all_members
        if not (self._has_plain_instances() and call.is_exact and ev.script is None):
            return call.escape_arguments()
        instance = Instance(ev, {}, self, self.is_tuple)
        initializer_class = self._find_initializer_class()
        if initializer_class is not None and "__init__" not in initializer_class.members:
            fields = initializer_class._collect_fields()
            if fields is None or not instance.bind_fields(call, fields):
                return call.escape_arguments()
            if "__post_init__" in members:
                call_value(ev, instance.get_attribute(ev, "__post_init__", call.span), [], call.span)
        elif initializer_class is not None:
            ev.get_view(instance.get_attribute(ev, "__init__", call.span)).handle_call(call)
        return instance

    def _has_plain_instances(self) -> bool:
        specials = {name for name in self.members if name.startswith("__") and name.endswith("__")}
        if not self.is_followed or not specials <= FOLLOWED_SPECIAL_METHODS:
            return False
        uses_super = any("super" in line.text for line in collect_lines(self.node)) and any(
            isinstance(node, tree.Name) and node.id == "super" for node in walk_nodes(self.node)
        )
        return not uses_super and (self.base is None or self.base._has_plain_instances())

    def _find_initializer_class(self) -> Class | None:
        """Return the nearest class that defines or generates `__init__`."""
        if self.is_tuple or self.is_dataclass or "__init__" in self.members:
            return self
        return self.base and self.base._find_initializer_class()

    def _collect_fields(self) -> dict[str, Value | REQUIRED] | None:
        """Return the default of each field, inherited fields first, or None if the fields are unknown."""
        inherited = {} if self.base is None else self.base._collect_fields()
        if inherited is None or not (self.is_dataclass or self.is_tuple):
            return inherited
        declarations = [statement for statement in self.node.body if isinstance(statement, tree.AnnAssign)]
        if any(statement.line.has_syntax_error for statement in self.node.body):
            return None
        if not all(PSEUDO_FIELD_TYPES.isdisjoint(find_identifiers(statement.line)) for statement in declarations):
            return None
        names = [statement.target.id for statement in declarations if isinstance(statement.target, tree.Name)]
        fields = inherited | {name: self.all_members.get(name, (REQUIRED,))[0] for name in names}
        return (
            None
            if any(isinstance(default, Field) and not default.is_ordinary for default in fields.values())
            else fields
        )

    def get_truthiness(self) -> bool | None:
        return self.is_followed or None

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return (
            self.node,
            self.is_dataclass,
            self.is_tuple,
            self.is_followed,
            self._is_enum,
            fingerprint_part(self.base),
            fingerprint_part(self.members),
        )


class Instance(Unknown):
    __slots__ = ("_created_at", "_has_escaped", "_is_tuple", "attributes", "owner")

    def __init__(
        self, ev: Evaluator, attributes: dict[str, Value], owner: Class | None = None, is_tuple: bool = False
    ) -> None:
        super().__init__()
        self.attributes, self.owner, self._is_tuple, self._created_at = (
            attributes,
            owner,
            is_tuple,
            ev.heap.create_timestamp(),
        )
        self._has_escaped = False  # unknown code may set any attribute at any time

    @property
    def _members(self) -> Members:
        return {} if self.owner is None else self.owner.all_members

    def bind_fields(self, call: CallContext, fields: Mapping[str, Value | REQUIRED]) -> bool:
        """Set `fields` from the arguments of `call`, like a generated `__init__`. Return False if binding fails."""
        try:
            bind_arguments(Parameters.create_ordinary(fields), call)
        except DiagnosticError:
            return False
        for name in fields:
            value = call[name]
            self.attributes[name] = value.get_default(call.ev, call.span) if isinstance(value, Field) else value
        return True

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        if name in self.attributes:
            return self.attributes[name]
        member: Value = self._members.get(name, (UNKNOWN,))[0]
        if isinstance(member, Function):
            return Partial(member, [self], {})
        if isinstance(member, Descriptor):
            return member.bind_to(ev, self.owner, self, span)
        if isinstance(member, AbstractValue) or self._has_escaped:
            return super().get_attribute(ev, name, span)
        return member

    def set_attribute(self, ev: Evaluator, name: str, value: Value, span: Span) -> None:
        if isinstance(self._members.get(name, (None,))[0], Unknown):  # the attribute may be a property with a setter
            ev.heap.escape_values(self, value)
        elif ev.heap.record_mutation(self._created_at) and not self._has_escaped:
            self.attributes[name] = value
        else:
            ev.heap.escape_values(self.attributes.get(name), value)
            self.attributes[name] = UNKNOWN

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        return read_item(ev, tuple(self.attributes.values()), index, span) if self._is_tuple else UNKNOWN

    def get_elements(self, ev: Evaluator) -> Sequence[Value] | None:
        return list(self.attributes.values()) if self._is_tuple else None

    def handle_call(self, call: CallContext) -> Value:
        return call.ev.get_view(self.get_attribute(call.ev, "__call__", call.span)).handle_call(call)

    def get_truthiness(self) -> bool:
        return bool(self.attributes) or not self._is_tuple

    def mark_escaped(self, ev: Evaluator) -> None:
        if self._has_escaped:
            return
        referenced_values = [*self.attributes.values(), *(member for member, _ in self._members.values())]
        self._has_escaped = True
        if not self._is_tuple:
            ev.heap.record_mutation(self._created_at)
            self.attributes = dict.fromkeys(self.attributes, UNKNOWN)
        ev.heap.escape_values(*referenced_values)

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return fingerprint_part(self.owner), fingerprint_part(self.attributes), self._is_tuple, self._has_escaped


class Descriptor(Unknown):
    """A function under `staticmethod`, `classmethod` or `property`."""

    __slots__ = ("function", "kind")

    def __init__(self, kind: str, function: Value) -> None:
        super().__init__()
        self.kind, self.function = kind, function

    def bind_to(self, ev: Evaluator, owner: Class | None, instance: Instance | None, span: Span) -> Value:
        if self.kind == "property":
            return UNKNOWN if instance is None else call_value(ev, self.function, [instance], span)
        return Partial(self.function, [owner], {}) if self.kind == "classmethod" else self.function

    def mark_escaped(self, ev: Evaluator) -> None:
        ev.heap.escape_values(self.function)

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self.kind, fingerprint_part(self.function)


class _EnumMember(Unknown):
    __slots__ = ("value",)

    def __init__(self, value: int | str) -> None:
        super().__init__()
        self.value = value

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        return self.value if name == "value" else UNKNOWN

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return _EnumMember, fingerprint_part(self.value)


class Field(Unknown):
    """`dataclasses.field(...)`."""

    __slots__ = ("options",)

    def __init__(self, options: dict[str, Value]) -> None:
        super().__init__()
        self.options = options

    @property
    def is_ordinary(self) -> bool:
        return self.options.keys().isdisjoint(("init", "kw_only"))

    def get_default(self, ev: Evaluator, span: Span) -> Value:
        factory = self.options.get("default_factory")
        return self.options.get("default", UNKNOWN) if factory is None else call_value(ev, factory, [], span)

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return Field, fingerprint_part(self.options)


class TupleClass(Unknown):
    """The class that `collections.namedtuple` returns."""

    __slots__ = ("names",)

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.names = tuple(names)

    def handle_call(self, call: CallContext) -> Value:
        instance = Instance(call.ev, {}, is_tuple=True)
        is_bound = call.is_exact and instance.bind_fields(call, dict.fromkeys(self.names, REQUIRED))
        return instance if is_bound else call.escape_arguments()

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return TupleClass, self.names


class _DataclassDecorator(Unknown):
    __slots__ = ()

    def handle_call(self, call: CallContext) -> Value:
        match call.args:
            case []:
                return self
            case [Class() as defined]:
                if defined.members:  # it was defined earlier, and is modified now
                    call.ev.heap.record_side_effect()
                defined.is_dataclass = True
                return defined
        return UNKNOWN

    def get_truthiness(self) -> bool:
        return True

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return _DataclassDecorator


def _create_named_tuple(call: CallContext) -> Value:
    names = call.args[1] if len(call.args) == 2 and not call.keywords else None
    if isinstance(names, str):
        names = names.replace(",", " ").split()
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        return TupleClass(names)
    return UNKNOWN


def _replace_fields(call: CallContext) -> Value:
    match call.args:
        case [Instance(owner=Class(is_dataclass=True) as owner) as old]:
            return owner.handle_call(CallContext(call.ev, call.span, [], old.attributes | call.keywords))
    return call.escape_arguments()


def _make_descriptor_constructor(kind: str) -> Builtin:
    return lambda call: Descriptor(kind, call.args[0]) if len(call.args) == 1 and not call.keywords else UNKNOWN


FUNCTIONS: dict[str, Builtin] = {
    **{kind: _make_descriptor_constructor(kind) for kind in ("classmethod", "property", "staticmethod")},
    "collections.namedtuple": _create_named_tuple,
    "dataclasses.dataclass": _DataclassDecorator().handle_call,
    "dataclasses.field": lambda call: Field(call.keywords),
    "dataclasses.replace": _replace_fields,
    "enum.Enum": CallContext.escape_arguments,
    "types.SimpleNamespace": lambda call: UNKNOWN if call.args else Instance(call.ev, dict(call.keywords)),
    "typing.NamedTuple": CallContext.escape_arguments,
}
