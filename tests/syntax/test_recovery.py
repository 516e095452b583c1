"""Incomplete and invalid code gets one error and a usable repair, and the other statements are unaffected."""

import random

import pytest

from ir_lsp.source.file import File
from ir_lsp.syntax import tree
from ir_lsp.syntax.parser import Parser
from tests.documents import parse_text
from tests.syntax.samples import CONTINUED, KERNEL
from tests.syntax.tree_formatting import assert_spans_in_bounds, format_node, iter_statement_depths

BEFORE, AFTER = "def f():\n    a = 1\n    ", "\n    b = g(2)\n    c = 3\n    return b\nd = 4\n"

# The line, a prefix of its repaired statement, the summary, and the underlined text.
INCOMPLETE_LINES = [
    ("x = R.matmul(a, ", "Assign([x], Call(Attribute(R, 'matmul'), [a], []))", "expected `)` to close this `(`", "("),
    ("for i in T.", "For(i, Attribute(T, ''), [], [], False)", "expected a name after `.`", "."),
    ('s.get("', "ExprStmt(Call(Attribute(s, 'get'), [Constant('')]", 'expected a closing `"` for this string', '"'),
    ("x = ", "Assign([x], Missing())", "expected an expression after `=`", "="),
    ("x = T.in", "Assign([x], Attribute(T, 'in'))", "expected a name, found the keyword `in`", "in"),
    ("f(R., b)", "ExprStmt(Call(f, [Attribute(R, ''), b], []))", "expected a name, found `,`", ","),
    ("f(a, k=)", "ExprStmt(Call(f, [a], [Keyword('k', Missing())]))", "expected an expression, found `)`", ")"),
    ("f(a b)", "ExprStmt(Call(f, [a, b], []))", "expected `,` or `)`, found `b`", "b"),
    ("f(a[1)", "ExprStmt(Call(f, [Subscript(a, Constant(1))], []))", "expected `,` or `]`, found `)`", ")"),
    ("f(a))", "ExprStmt(Call(f, [a], []))", "expected the end of the line, found `)`", ")"),
    (
        "f(k=1, o)",
        "ExprStmt(Call(f, [o], [Keyword(",
        "a positional argument cannot follow the keyword argument `k`",
        "o",
    ),
    (
        "x = f'{a.",
        "Assign([x], JoinedStr([FormattedValue(Attribute(a, '')",
        "expected a closing `'` for this string",
        "f'",
    ),
    (
        "x = f'{a'",
        "Assign([x], JoinedStr([FormattedValue(a,",
        "expected `,` or `}`, found the end of the f-string",
        "'",
    ),
    ("x = a if b", "Assign([x], IfExp(b, a, Missing()))", "expected `else` after `b`", "b"),
    ("x = 1 + \\", "Assign([x], BinOp('+', Constant(1), Missing()))", "expected an expression, found `\\`", "\\"),
    ("x =\u00a01", "Assign([x], Missing())", "expected an expression, found the character U+00A0", "\u00a01"),
    ("x = (*a", "Assign([x], Comprehension('generator', Starred(a)", "expected `,` or `for` after `a`", "a"),
    ("f(a async", "ExprStmt(Call(f, [Comprehension(", "expected `for` after `async`", "async"),
    ("for i", "For(i, Missing(),", "expected `in` after `i`", "i"),
    ("def g", "FunctionDef(g, [], [], [], None,", "expected `(` after `g`", "g"),
    ("from tvm import ", "ImportFrom('tvm', [Alias('', None)], 0, False)", "expected a name after `import`", "import"),
    ("@T.", "ExprStmt(Attribute(T, ''))", "expected a name after `.`", "."),
    (
        '"""Half a docstring',
        "ExprStmt(Constant('Half a docstring'))",
        'expected a closing `"""` for this string',
        '"""',
    ),
    (")", "Invalid([])", "expected a statement, found `)`", ")"),
]


@pytest.mark.parametrize(
    ("line", "repaired", "summary", "marked"), INCOMPLETE_LINES, ids=[case[0] for case in INCOMPLETE_LINES]
)
def test_incomplete_line_gets_one_error_and_is_repaired(line, repaired, summary, marked):
    parsed = parse_text(BEFORE + line + AFTER)
    assert [(item.summary, item.span.text) for item in parsed.diagnostics] == [(summary, marked)]
    assert [item.text for item in parsed.lines if item.has_syntax_error] == [line]
    function, _ = parsed.body
    assert [item.line.text for item in function.body] == ["a = 1", line, "b = g(2)", "c = 3", "return b"]
    assert format_node(function.body[1]).startswith(repaired)


def test_repaired_node_extends_to_the_cursor():
    (call,) = parse_text("R.matmul(a,  \nb = 1").body[:1]
    assert call.value.end == len("R.matmul(a,  ")
    (attribute,) = parse_text("T.  ").body
    assert attribute.value.end == len("T.")


@pytest.mark.parametrize(
    ("header", "node"),
    [
        ("for i in T.grid(a, ", tree.For),
        ("for i in T.grid(a, b:", tree.For),
        ('with T.sblock("', tree.With),
        ("if a = 1:", tree.If),
        ("while a", tree.While),
        ("def g(a: T.Buffer((1, 2), ", tree.FunctionDef),
        ("def g(\n        a: T.Buffer((1, 2),\n        b: int,\n    ):", tree.FunctionDef),
        ("def g(\n        a: int,\n        b: T.", tree.FunctionDef),
        ("def g\n        a: int,\n        b: int,\n    ):", tree.FunctionDef),
        ("class", tree.ClassDef),
        ("wi", tree.Invalid),
    ],
)
def test_invalid_header_keeps_its_body(header, node):
    parsed = parse_text(f"{BEFORE}{header}\n        p = q(1)\n        if r:\n            s(){AFTER}")
    assert len(parsed.diagnostics) == 1
    _, statement, *rest = parsed.body[0].body
    assert type(statement) is node
    assert list(iter_statement_depths(statement.body)) == [(0, "p = q(1)"), (0, "if r:"), (1, "s()")]
    assert len(rest) == 3


@pytest.mark.parametrize(
    "lines",
    [
        "x = f(\n        g(a,\n        b,\n    )",
        "x = f(\n        'a,\n        b,\n    )",
        "x = f(\n        a,\n        pass\n    )",
        "x = f(\n        a\n        b\n        c\n        d\n        e\n    )",
        "x = [\n1,\n2 +,\n]",
        "x = [\n1,\n2,",
        '"""Summary.\n\n    Parameters\n    ----------\n    x : int\n        it\'s (a number',
    ],
)
def test_invalid_statement_keeps_its_continuation_lines(lines):
    parsed = parse_text(BEFORE + lines + AFTER)
    assert len(parsed.diagnostics) == 1
    assert [statement.line.text for statement in parsed.body[0].body] == [
        "a = 1",
        lines,
        "b = g(2)",
        "c = 3",
        "return b",
    ]


@pytest.mark.parametrize("docstring", ['"""One row."""', '"""\n    Rows.\n    """', '"""Two\n    rows."""'])
def test_open_triple_quotes_do_not_pair_with_a_later_docstring(docstring):
    text = f'def f():\n    """Half\n    return 1\ndef g():\n    {docstring}\n    return 2\ndef h():\n    {docstring}\n'
    parsed = parse_text(text)
    assert [diagnostic.span.range.start for diagnostic in parsed.diagnostics] == [text.index('"""')]
    assert [len(function.body) for function in parsed.body] == [2, 2, 1]


@pytest.mark.parametrize(
    ("text", "code", "line", "depths"),
    [
        ("if a:\n    b\n      c\n      d\n    e", "syntax-indentation", "c", [0, 1, 1, 1, 1]),
        ("if a:\n    b\n  x\n    d\ne", "syntax-indentation", "x", [0, 1, 1, 1, 0]),
        ("if a:\n      b\n    c\n    d", "syntax-indentation", "c", [0, 1, 1, 1]),
        ("if a:\n    b\n  else:\n    c", "syntax-indentation", "else:", [0, 1, 1, 2]),
        ("if a:\n    b\n\tc\n    d", "syntax-inconsistent-tabs", "c", [0, 1, 1, 1]),
        ("if a:\n    if b:\n\tc", "syntax-inconsistent-tabs", "c", [0, 1, 2]),
        ("for a in b:\nc", "syntax-missing-body", "for a in b:", [0, 0]),
        ("for a in b:\nx\n    d", "syntax-missing-body", "for a in b:", [0, 0, 0]),
        ("try:\n    a\nb", "syntax-missing-body", "try:", [0, 1, 0]),
        ("a\nelif b:\n    c\nelse:\n    d", "syntax-misplaced-clause", "elif b:", [0, 0, 1, 0, 1]),
        ("if a:\n    b\nelse\n    c", "syntax-missing-colon", "else", [0, 1, 1]),
    ],
)
def test_block_structure_error_keeps_the_nesting(text, code, line, depths):
    parsed = parse_text(text)
    assert [(diagnostic.code, diagnostic.span.line.text) for diagnostic in parsed.diagnostics] == [(code, line)]
    assert [depth for depth, _ in iter_statement_depths(parsed.body)] == depths


def test_truncated_line_gets_one_error_and_keeps_other_statements():
    parser = Parser(File("a.py"))
    whole = parse_text(KERNEL)
    expected = list(iter_statement_depths(whole.body))
    for line in whole.lines:
        if "\n" in line.text:
            continue
        others = [item for item in expected if item[1] != line.text]
        for size in range(
            len(line.text.split()[0].rstrip(":")) + line.text.startswith(("match", "case")), len(line.text)
        ):
            cut = line.text[:size]
            parsed = parser.parse_text(KERNEL[: line.offset] + cut + KERNEL[line.offset + len(line.text) :])
            assert len(parsed.diagnostics) <= 1, cut
            assert set(others) <= set(iter_statement_depths(parsed.body)), cut


@pytest.mark.parametrize("text", [KERNEL, CONTINUED], ids=["kernel", "continued"])
def test_every_prefix_gets_at_most_one_error(text):
    parser = Parser(File("a.py"))
    for size in range(len(text)):
        parsed = parser.parse_text(text[:size])
        assert_spans_in_bounds(parsed, text[:size])
        # Besides the last line, only a `try` that still lacks its `except` may have an error.
        errors = [diagnostic for diagnostic in parsed.diagnostics if diagnostic.span.line.text != "try:"]
        assert len(errors) <= 1, text[:size]


def test_random_characters_give_valid_spans():
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("()[]{}\"'\\#:,.=!*@ \t\f\r\n\n\0ftrb1é\ud800", k=rng.randrange(40)))
        assert_spans_in_bounds(parse_text(text), text)


def test_a_missing_opening_bracket_inside_a_call_gives_one_error():
    parsed = parse_text(f"{BEFORE}f(\n        g\n            k=1,\n        )\n    ){AFTER}")
    assert [diagnostic.span.text for diagnostic in parsed.diagnostics] == ["k"]
    assert len(parsed.body[0].body) == 5


def test_an_open_docstring_ends_before_a_field():
    (node,) = parse_text('class A:\n    """Half\n    size: the size\n    size: list[int]\n').body
    assert [type(statement) for statement in node.body] == [tree.ExprStmt, tree.AnnAssign]
