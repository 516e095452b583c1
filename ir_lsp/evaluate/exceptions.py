"""Which of TVM's errors an `except` clause catches."""

import builtins
from enum import Flag, auto

from ir_lsp.evaluate.scope import Scope
from ir_lsp.syntax import tree


class ErrorKind(Flag):
    """Diagnostics, grouped by the exception that Python or TVM raises for them."""

    IMPORT = auto()  # an import statement names a missing module or member
    MEMBER = auto()  # host code or an annotation reads a missing member
    CALL = auto()  # TVM rejects a call in host code or in an annotation; the class depends on the release
    SCRIPT = auto()  # TVM's parser rejects a function body, always with a subclass of RuntimeError
    WARNING = auto()  # nothing is raised


NO_ERRORS = ErrorKind(0)
ALL_DIAGNOSTICS = ~NO_ERRORS

_RAISED_CLASSES: dict[ErrorKind, tuple[type[Exception], ...]] = {
    ErrorKind.IMPORT: (ImportError, ModuleNotFoundError),
    ErrorKind.MEMBER: (AttributeError,),
    ErrorKind.CALL: (AssertionError, IndexError, KeyError, NameError, NotImplementedError, TypeError, ValueError),
    ErrorKind.SCRIPT: (RuntimeError,),
}


def get_caught_kinds(exception_type: tree.Expr | None, scope: Scope) -> ErrorKind:
    """Return the errors that `except exception_type` may catch. A class that is not a built-in may catch any."""
    if isinstance(exception_type, tree.Tuple):
        kinds = NO_ERRORS
        for item in exception_type.items:
            kinds |= get_caught_kinds(item, scope)
        return kinds
    name = exception_type.id if isinstance(exception_type, tree.Name) else ""
    caught_class = vars(builtins).get(name)
    if not isinstance(caught_class, type) or scope.find_entry(name) is not None:
        return ~ErrorKind.WARNING
    return ErrorKind(
        sum(
            kind.value
            for kind, classes in _RAISED_CLASSES.items()
            if any(issubclass(raised_class, caught_class) for raised_class in classes)
        )
    )


def get_handled_kinds(statement: tree.Try, scope: Scope) -> ErrorKind:
    """Return the errors that the handlers of `statement` may catch without raising them again."""
    kinds = NO_ERRORS
    for handler in statement.handlers:
        match handler.body:
            case [*preceding, tree.Raise(exception=None)] if all(
                isinstance(inner, tree.ExprStmt) for inner in preceding
            ):
                continue
        kinds |= get_caught_kinds(handler.type, scope)
    return kinds
