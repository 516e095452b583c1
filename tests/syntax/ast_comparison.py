"""Converts Python's `ast` and ir-lsp's syntax tree to one tuple form, and compares them.

`python -m tests.syntax.ast_comparison` checks the whole standard library of the running Python, and needs no package.
"""

import ast
import re
import sys
import sysconfig
import tokenize
import warnings
from dataclasses import fields
from itertools import accumulate
from pathlib import Path

from ir_lsp.syntax import tree
from tests.documents import parse_text

OPERATORS = {
    "Add": "+", "Sub": "-", "Mult": "*", "MatMult": "@", "Div": "/", "Mod": "%", "Pow": "**", "LShift": "<<",
    "RShift": ">>", "BitOr": "|", "BitXor": "^", "BitAnd": "&", "FloorDiv": "//", "And": "and", "Or": "or",
    "Invert": "~", "Not": "not", "UAdd": "+", "USub": "-", "Eq": "==", "NotEq": "!=", "Lt": "<", "LtE": "<=",
    "Gt": ">", "GtE": ">=", "Is": "is", "IsNot": "is not", "In": "in", "NotIn": "not in",
}  # fmt: skip
# Maps an `ast` class to the ir-lsp class and the `ast` fields that match its fields. A list holds a literal value.
NODE_MAPPINGS = {
    "Expr": ("ExprStmt", "value"),
    "Name": ("Name", "id"),
    "Attribute": ("Attribute", "value", "attr"),
    "Subscript": ("Subscript", "value", "slice"),
    "Starred": ("Starred", "value"),
    "keyword": ("Keyword", "arg", "value"),
    "alias": ("Alias", "name", "asname"),
    "BinOp": ("BinOp", "op", "left", "right"),
    "Tuple": ("Tuple", "elts"),
    "List": ("List", "elts"),
    "comprehension": ("Generator", "target", "iter", "ifs", "is_async"),
    "ListComp": ("Comprehension", ["list"], "elt", [None], "generators"),
    "SetComp": ("Comprehension", ["set"], "elt", [None], "generators"),
    "GeneratorExp": ("Comprehension", ["generator"], "elt", [None], "generators"),
    "DictComp": ("Comprehension", ["dict"], "key", "value", "generators"),
    "Await": ("AwaitOrYield", ["await"], "value"),
    "Yield": ("AwaitOrYield", ["yield"], "value"),
    "YieldFrom": ("AwaitOrYield", ["yield from"], "value"),
    "JoinedStr": ("JoinedStr", "values", [False]),
    "TemplateStr": ("JoinedStr", "values", [True]),
    "Assign": ("Assign", "targets", "value"),
    "AnnAssign": ("AnnAssign", "target", "annotation", "value"),
    "Global": ("Declaration", ["global"], "names"),
    "Nonlocal": ("Declaration", ["nonlocal"], "names"),
    "For": ("For", "target", "iter", "body", "orelse", [False]),
    "AsyncFor": ("For", "target", "iter", "body", "orelse", [True]),
    "With": ("With", "items", "body", [False]),
    "AsyncWith": ("With", "items", "body", [True]),
    "withitem": ("WithItem", "context_expr", "optional_vars"),
    "ExceptHandler": ("Handler", "type", "name", "body", "is_group"),
    "TryStar": ("Try", "body", "handlers", "orelse", "finalbody"),
    "match_case": ("Case", "captures", "guard", "body"),
    "FunctionDef": ("FunctionDef", "name", "decorator_list", "type_params", "args", "returns", "body", [False]),
    "AsyncFunctionDef": ("FunctionDef", "name", "decorator_list", "type_params", "args", "returns", "body", [True]),
    "ClassDef": ("ClassDef", "name", "decorator_list", "type_params", "bases", "keywords", "body"),
}
SPANLESS = {"Generator", "WithItem", "Case"}  # these have no position in `ast`
START_ONLY = {"If", "While", "For", "With", "Handler", "Try", "Match", "FunctionDef", "ClassDef", "Parameter"}
PARAMETER_KINDS = ("positional-only", "ordinary", "*", "keyword-only", "**")
TYPE_PARAMETER_KINDS = {"TypeVar": "ordinary", "TypeVarTuple": "*", "ParamSpec": "**"}


def get_comparable_span(kind, start, end, in_string):
    """Return the part of a span that is compared. Positions inside f-strings vary between Python releases."""
    if in_string or kind in SPANLESS:
        return None
    return start if kind in START_ONLY else (start, end)


class AstConverter:
    def __init__(self, text):
        self.lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text)
        self.starts = [0, *accumulate(map(len, self.lines))]

    def get_offset(self, line, column):
        return self.starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode(errors="ignore"))

    def get_span(self, kind, node, in_string):
        if in_string or kind in SPANLESS:
            return None
        start, end = (
            self.get_offset(node.lineno, node.col_offset),
            self.get_offset(node.end_lineno, node.end_col_offset),
        )
        return get_comparable_span(kind, start, end, in_string)

    def convert_parameters(self, node, in_string):
        positional = [(parameter, "positional-only") for parameter in node.posonlyargs] + [
            (a, "ordinary") for a in node.args
        ]
        defaults = [None] * (len(positional) - len(node.defaults)) + node.defaults
        parameters = [(*parameter, default) for parameter, default in zip(positional, defaults, strict=True)]
        parameters.append((node.vararg, "*", None))
        parameters += [
            (a, "keyword-only", default) for a, default in zip(node.kwonlyargs, node.kw_defaults, strict=True)
        ]
        parameters.append((node.kwarg, "**", None))
        return [
            (
                "Parameter",
                self.get_span("Parameter", a, in_string),
                a.arg,
                kind,
                *self([a.annotation, default], in_string),
            )
            for a, kind, default in parameters
            if a
        ]

    def __call__(self, node, in_string=False):
        if isinstance(node, list):
            return [self(item, in_string) for item in node]
        if not isinstance(node, ast.AST):
            return node
        kind = type(node).__name__
        if kind in OPERATORS:
            return OPERATORS[kind]
        if kind == "arguments":
            return self.convert_parameters(node, in_string)
        if kind == "Constant":
            return kind, self.get_span(kind, node, in_string), attach_type(node.value)
        if kind in TYPE_PARAMETER_KINDS:
            stars = TYPE_PARAMETER_KINDS[kind]
            start = self.get_span("Parameter", node, in_string) + stars.count("*")
            optional = self([getattr(node, "bound", None), getattr(node, "default_value", None)])
            return "Parameter", start, node.name, stars, *optional
        if kind in ("FormattedValue", "Interpolation"):
            conversion = chr(node.conversion) if node.conversion > 0 else ""
            spec = node.format_spec
            spec = ast.JoinedStr([spec]) if isinstance(spec, ast.Constant) else spec
            return "FormattedValue", None, self(node.value, True), conversion, self(spec, True)
        self.normalize_node(kind, node)
        node_kind, *names = NODE_MAPPINGS.get(kind) or (kind, *node._fields)
        inside = in_string or node_kind == "JoinedStr"
        values = [name[0] if isinstance(name, list) else self(getattr(node, name, []), inside) for name in names]
        return node_kind, self.get_span(node_kind, node, in_string), *values

    @staticmethod
    def normalize_node(kind, node):
        if kind in ("Try", "TryStar"):
            for handler in node.handlers:
                handler.is_group = kind == "TryStar"
        elif kind == "match_case":
            names = (getattr(item, "name", None) or getattr(item, "rest", None) for item in ast.walk(node.pattern))
            node.captures = sorted(filter(None, names))
        elif kind == "ImportFrom":
            node.module = node.module or ""
        elif kind == "JoinedStr":
            node.values = [item for item in node.values if getattr(item, "value", None) != ""]


def attach_type(value):
    return type(value), value


def convert_syntax_node(node, offset=0, in_string=False):
    if isinstance(node, list | tuple):
        return [convert_syntax_node(item, offset, in_string) for item in node]
    if isinstance(node, tree.ParameterKind):
        return PARAMETER_KINDS[node]
    if not isinstance(node, tree.Node):
        return node
    kind = type(node).__name__
    offset = node.line.offset if isinstance(node, tree.Stmt) else offset
    if kind == "Decorator":
        return convert_syntax_node(node.value, offset)
    span = get_comparable_span(kind, offset + node.start, offset + node.end, in_string)
    if kind == "Constant":
        return kind, span, attach_type(node.value)
    values = {field.name: getattr(node, field.name) for field in fields(node)[2:] if field.name != "line"}
    if kind in ("FunctionDef", "ClassDef"):
        values["name"] = node.name.id
    elif kind == "Declaration":
        values["names"] = [name.id for name in node.names]
    elif kind == "Case":
        values["captures"] = sorted(name.id for name in node.captures)
    return (
        kind,
        span,
        *(convert_syntax_node(value, offset, in_string or kind == "JoinedStr") for value in values.values()),
    )


def find_first_difference(actual, expected):
    if isinstance(actual, list | tuple) and type(actual) is type(expected) and len(actual) == len(expected):
        inner = next(find_first_difference(a, b) for a, b in zip(actual, expected, strict=True) if a != b)
        return inner if len(inner) > 80 else f"{inner} in {str(actual)[:200]}"
    return f"{str(actual)[:300]} != {str(expected)[:300]}"


def parse_with_ast(text):
    """Return the `ast` module of `text`, or None if Python rejects it."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(text)
        except SyntaxError, ValueError:
            return None


def find_mismatch(text):
    """Return a description of how ir-lsp's parse of `text` differs from Python's, or None if they agree."""
    ast_module, parsed = parse_with_ast(text), parse_text(text)
    if ast_module is None:
        return None if parsed.diagnostics else "accepted, but Python rejects it"
    if parsed.diagnostics:
        return f"rejected: {parsed.diagnostics[0].summary} in {parsed.diagnostics[0].span.line.text[:200]!r}"
    actual, expected = convert_syntax_node(parsed.body), AstConverter(text)(ast_module.body)
    return None if actual == expected else find_first_difference(actual, expected)


def list_standard_library():
    paths = Path(sysconfig.get_path("stdlib")).rglob("*.py")
    return sorted(path for path in paths if "site-packages" not in path.parts)


def find_file_mismatch(path):
    try:
        with tokenize.open(path) as file:
            text = file.read()
    except SyntaxError, UnicodeError:
        return None  # some of Python's own tests are badly encoded on purpose
    return find_mismatch(text)


if __name__ == "__main__":
    sys.setrecursionlimit(10_000)
    paths = list_standard_library()
    mismatches = [f"{path}: {mismatch}" for path in paths if (mismatch := find_file_mismatch(path))]
    print(*mismatches, f"{len(paths) - len(mismatches)} of {len(paths)} files agree", sep="\n")
    sys.exit(bool(mismatches))
