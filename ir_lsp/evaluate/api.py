"""Library names as values. They are resolved in the API table, and calls dispatch to the dialects' built-ins."""

from functools import cache

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic
from ir_lsp.diagnostics.errors import DiagnosticError, UnknownResultError
from ir_lsp.evaluate.binding import bind_arguments
from ir_lsp.evaluate.fingerprint import GetFingerprint
from ir_lsp.evaluate.parameters import REQUIRED, Parameters
from ir_lsp.evaluate.protocols import UNKNOWN, AbstractValue, CallContext, Evaluator, Value
from ir_lsp.libraries.api import AMBIGUOUS, OPAQUE_DEFAULT, Symbol
from ir_lsp.libraries.release import VersionRange
from ir_lsp.source.span import Span
from ir_lsp.syntax.walk import find_name_spans
lazy from ir_lsp.evaluate.api_diagnostics import find_outdated_keyword, has_fork_keyword, make_missing_member_diagnostic

NAMES_KEPT_BY_FORKS = ("InjectCopyIntrin",)  # a file that uses one on a later release is meant for such a fork


class ApiValue(AbstractValue):
    """A module, class or function of a library, or a method with its receiver. `path` is its canonical name."""

    __slots__ = ("_members", "parameters", "path", "receiver", "symbol")

    noun = "a name from TVM"

    def __init__(self, symbol: Symbol, receiver: Value = None) -> None:
        self.symbol, self.path, self.receiver = symbol, symbol.path, receiver
        self.parameters = _get_parameters(symbol)
        self._members: dict[str, ApiValue] = {}

    def get_attribute(self, ev: Evaluator, name: str, span: Span) -> Value:
        if name not in self._members:
            self._members[name] = get_api_value(resolve_member(ev, self.symbol, name, get_name_span(span, name)))
        return self._members[name]

    def get_item(self, ev: Evaluator, index: Value, span: Span) -> Value:
        builtin = ev.find_builtin(self.path + "[]")
        if builtin is None:
            return UNKNOWN
        call = CallContext(ev, span, [index], {})
        call.path = self.path
        return builtin(call)

    def handle_call(self, call: CallContext) -> Value:
        call.path, call.receiver = self.path, self.receiver
        if call.is_exact and self.parameters is not None:
            try:
                bind_arguments(self.parameters, call)
            except DiagnosticError as error:
                call.escape_arguments(invalidate_containers=False)
                api = self.symbol.api
                library, release = api.library, _get_release(call.ev, self.symbol)
                diagnostic = find_outdated_keyword(library, call, release) or error.diagnostic
                may_exist = diagnostic.rule == rules.NAME_UNKNOWN_KEYWORD and not api.is_exact
                if may_exist and release.oldest > library.table.newest and has_fork_keyword(library, call):
                    raise UnknownResultError from None  # the signatures of this release are not known
                raise _make_api_error(call.ev, diagnostic, may_exist and has_fork_keyword(library, call)) from None
        builtin = call.ev.find_builtin(self.path)
        if builtin is None or not call.is_exact or call.arguments.get(AMBIGUOUS):
            return call.escape_arguments(invalidate_containers=False)
        return builtin(call)

    def get_truthiness(self) -> bool | None:
        return True if self.parameters is not None or self.path.startswith(("T.", "R.", "I.")) else None

    def mark_escaped(self, ev: Evaluator) -> None:
        ev.heap.escape_values(self.receiver)

    def get_fingerprint(self, fingerprint_part: GetFingerprint) -> object:
        return self.symbol if self.receiver is None else (self.symbol, fingerprint_part(self.receiver))


@cache
def get_api_value(symbol: Symbol) -> ApiValue:
    return ApiValue(symbol)


@cache
def _get_parameters(symbol: Symbol) -> Parameters | None:
    if symbol.signature is None:
        return None
    return Parameters(
        [
            (
                parameter.name,
                parameter.kind,
                REQUIRED
                if parameter.is_required
                else UNKNOWN
                if parameter.default is OPAQUE_DEFAULT
                else parameter.default,
            )
            for parameter in symbol.signature
        ]
    )


def get_bound_method(ev: Evaluator, receiver: Value, owner: str, name: str, span: Span) -> ApiValue:
    """Return `receiver.name`, where `receiver` represents an instance of the library class with the path `owner`.

    Calling the result runs the built-in `owner.name` with `call.receiver` set.
    """
    symbol = ev.api.find_symbol(owner)
    try:
        if symbol is None:
            raise UnknownResultError
        return ApiValue(resolve_member(ev, symbol, name, get_name_span(span, name)), receiver)
    except DiagnosticError, UnknownResultError:
        ev.heap.escape_values(receiver)
        raise


def get_name_span(attribute: Span, name: str) -> Span:
    """Return the span of `name` at the end of the expression at `attribute`."""
    if attribute.line.text.endswith(name, attribute.start, attribute.end):
        return Span(attribute.line, attribute.end - len(name), attribute.end)
    return find_name_spans(attribute)[-1]


def resolve_member(ev: Evaluator, owner: Symbol, name: str, span: Span) -> Symbol:
    symbol = owner.get_member(name)
    if symbol is not None:
        return symbol
    if not owner.has_known_members or span.line.has_syntax_error or name in NAMES_KEPT_BY_FORKS:
        raise UnknownResultError
    raise _make_api_error(ev, make_missing_member_diagnostic(owner, name, span, _get_release(ev, owner)))


def _get_release(ev: Evaluator, symbol: Symbol) -> VersionRange:
    """Return the candidate releases of the library of `symbol`. During a migration, `ev.api` covers more."""
    return ev.release if symbol.api is ev.api else symbol.api.release


def _make_api_error(
    ev: Evaluator, diagnostic: Diagnostic, may_exist_in_fork: bool = False
) -> DiagnosticError | UnknownResultError:
    """Return the exception for `diagnostic`. Conditional host code may target another release or a fork."""
    return (
        UnknownResultError()
        if (ev.heap.is_conditional or may_exist_in_fork) and ev.script is None
        else DiagnosticError(diagnostic)
    )
