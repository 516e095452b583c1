"""Differential tests against Python's `ast`: the same trees, values and spans, and the same rejected inputs."""

import ast
import os
import random
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ir_lsp.syntax import generate
from ir_lsp.syntax.lalr_parser import LalrParser
from ir_lsp.syntax.lexer import tokenize
from tests.documents import parse_text
from tests.syntax.ast_comparison import find_file_mismatch, find_mismatch, list_standard_library, parse_with_ast
from tests.syntax.samples import CONTINUED, KERNEL
from tests.syntax.tree_formatting import format_node

VALID = [
    KERNEL,
    CONTINUED,
    "",
    "# only a comment",
    "a = b = c, *d = 1, 2,",
    "x: int; (y): int = yield; z.a[0] //= 2;",
    "(a) + (b).c; (a < b) < c; (a and b) and c or not d; -2 ** -x ** y; await a ** b",
    "a if b else c if d else lambda x, /, y=1, *z, k, **w: (q := x)",
    "a[1:2, ::3, *b, c:]; a[*b]; a[:]; a[x := 1]; a[(1, 2)]; a[1,]",
    "f(a, *b, k=1, *c, **d, j=2,); f(x for x in y if a if b async for z, in w); f(a := 1)",
    "{}; {1}; {*a, 2}; {1: 2, **b}; {a: b for a in c}; {a for a in b}; []; [*a]; (); (1,)",
    "0; 00; 0_0; 1_000; 0x_fF; 0o17; 0b1; 1.; .5; 1e-3; 1_0.0_1E+1_0; 09.5; 1j; 0_9j; 1..real; 1if x else 2",
    r'''"a" 'b' r"\n" u"\x41\101\u00e9\U0001F600\N{EM DASH}\q"; b"\x00\777\u1234" Rb"\""; ""; """"a"b"""''',
    r'''f"a{b!r:>{w}.{p}}c{{d}}{e = }{g=:3}" "h" rf"\N{x}\{y}" f"\N{EM DASH}{a != b}{(lambda: 1)}{x:=3}"; f""''',
    "from . import a; from ...b.c import (d as e, f,); from .... import *; import g.h as i, j",
    "with (a as b, c): pass\nwith (a, b): pass\nwith (a, b) as c: pass\nwith (a).b, (yield): pass\nwith (): pass",
    "async def f():\n  async with (a as b): pass\n  async for c in *d, e: pass\n  else: pass",
    "def f(*a: *Ts, b: int = 1) -> None: global c, d; nonlocal e; del f, (g, [h]),; raise",
    "class A: pass\nclass B(): pass\nclass C(a, *b, m=1, **k): pass",
    "try: pass\nexcept* A as e: pass\nelse: pass\nfinally: pass",
    "match = case = type = 1; match(a); match[a]: int; type(a); print(match, case)\ncase[0]: int = 1",
    "match (a), *b:\n case (c): pass\n case -1 + 2j | 'a' 'b' | A.b as d: pass\n case {A.k: _, **r}: pass\n"
    " case [] | () | (*_, e) | P(f, g=h,): pass\n case i, : pass",
    "@a := b\n@c[0].d\nclass E: pass",
    "ﬁ = µ.ª; 变量 = 'é' + x·y; \uff49\uff46 = 1",
    "if a:\n\tb\n\tif c:\n\t\td\n\f\n\fe\nif f:\n \f  g\n  h",
    "if a:\n  \\\n    b\n  c = 1 + \\\n2\n\\\n\nd",
    "x = [\na\nif b\nelse c\nfor d\nin e\n]\ny = ('a'\nf'b'\nrb'' if 0 else\nnot\nz)".replace("rb''", "r''"),
    "if a:\n    x = f(\nk = 1,\nj = 2,\n# )\nm = 3,\nn = 4\n)\n    y = 'a\\\nb'",
    'a = """\ndef f():\n"""\nb = \'"""\'',
    "def f[n, T: int = int, *Ts = *a, **P = b](): pass\nclass A[T](B): pass\ntype A[T] = list[T]; type type = 1",
    'f"{a["k"]}{f"{"\\n"}"}"; f"{a # }"\n + b}"; t"a{b}{c = }" Rt"\\n"',
    "try: pass\nexcept A, B: pass\ntry: pass\nexcept* A, B,: pass",
    "lazy import a.b as c, d; lazy from . import (e, f)\nif g: lazy \\\n from .__future__ import h",
    "lazy = lazy(lazy=lazy.lazy); lazy import lazy as lazy; from . lazy import lazy; raise lazy from lazy\nlazy",
    "[*a for a in b]; {*a | b for a in c}; (*a or b for a in c); f(*a for a in b); {**a if b else c for a in d}",
    "match a:\n case +1 | +1.5j | +1 - 2j | {+1: b}: pass",
]
INVALID = [
    *["f() = 1", "a + b = 1", "1 = a", "a, f() = 1", "[a, 1] = b", "None = 1", "a, b += 1", "a, b: int", "[a]: int"],
    *["del f()", "del *a", "del (a, *b)", "for f() in a: pass", "with a as 1: pass", "[a for 1 in b]", "(a.b := 1)"],
    *["f(a=1, b)", "f(**a, b)", "f(**a, *b)", "f(a.b=1)", "f(a for a in b, c)", "class A(a=1, b): pass", "a := 1"],
    *["def f(a=1, b): pass", "def f(*): pass", "def f(*, **k): pass", "def f(**k, a): pass", "def f(*a, *b): pass"],
    *["def f(/): pass", "def f(a, /, /): pass", "def f(*a, /): pass", "def f(*a=1): pass", "lambda a=1, b: 0"],
    *["012", "1__0", "1_", "0x", "0b2", "0o8", "1e", "1._0", "1a", "1" * 5000, "b'é'", "'a' b'b'", "ur''", "a € b"],
    *[r"'\x4'", r"'\u12'", r"'\U00110000'", r"'\N{NO SUCH NAME}'", r"'\N'", r"b'\xg0'", "a\0", "a $ b", "a \\ b"],
    *["f'{}'", "f'{a'", "f'}'", "f'{a!x}'", "f'{a b}'", "f'{a:{b}'", "f'{a! r}'", "(*a)"],
    *["a < not b", "a + lambda: 1", "a if b", "await -a", "{a: b, c}", "a[]", "f(,)", "a;;", ";"],
    *["from a import b,", "from a import (*)", "import a.b as c.d", "import .a", "if a: if b: pass", "a; if b: pass"],
    *["try: pass", "try: pass\nelse: pass", "try: pass\nexcept A: pass\nexcept* B: pass", "try: pass\nexcept*: pass"],
    *["@a", "@a\nb = 1", "else: pass", "if a:\npass", " a", "if a:\n  b\n c", "if a:\n\tb\n        c", "a = 1 \\"],
    *["match a:\n  b", "match a: case b: pass", "case a:\n  pass", "match *a:\n case b: pass", "a = 1 \\\n"],
    *(f"match a:\n case {pattern}: pass" for pattern in ["1 + 1", "b + 1", "(*b)", "*b", "b as _", "P(k=b, c)"]),
    *(
        f"match a:\n case {pattern}: pass"
        for pattern in ["{b: 1}", "{**b, 1: c}", "{**_}", "-b", "b[0]", "+-1", "1 + +2j"]
    ),
    *["[*a or b for a in c]", "{*a or b for a in c}", "[**a for a in b]", "f(**a for a in b)", "a[*b for b in c]"],
    *["(*a or b,)", "{**a or b}", "lazy a", "lazy lazy import a", "lazy from __future__ import annotations"],
    *["t'a' 'b'", "try: pass\nexcept A, B as e: pass", "def f[](): pass", "type A", "a: lazy import b"],
]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", VALID, ids=range(len(VALID)))
def test_valid_code_matches_ast(text, newline):
    text = text.replace("\n", newline)
    assert parse_with_ast(text)
    assert find_mismatch(text) is None


@pytest.mark.parametrize("text", INVALID, ids=lambda text: ascii(text[:40]))
def test_invalid_code_gets_one_error(text):
    assert parse_with_ast(text) is None
    assert len(parse_text(text).diagnostics) == 1


def test_a_byte_order_mark_only_moves_the_lines():
    plain, marked = parse_text(KERNEL), parse_text("\ufeff" + KERNEL)
    assert format_node(marked.body) == format_node(plain.body)
    assert [line.offset for line in marked.lines] == [line.offset + 1 for line in plain.lines]


WORDS = "a b 1 'c' ( ) [ ] { } , : = * ** - . ; := if else for in not is lambda and await yield del as lazy".split()  # noqa: SIM905


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=7))
def test_random_tokens_match_ast(words):
    assert find_mismatch(" ".join(words)) is None


def test_standard_library_matches_ast():
    """Checks a sample of small files, or every file with IR_LSP_WHOLE_STDLIB=1."""
    paths = list_standard_library()
    if not os.environ.get("IR_LSP_WHOLE_STDLIB"):
        paths = random.Random(0).sample([path for path in paths if path.stat().st_size < 30_000], 30)
    assert {str(path): mismatch for path in paths if (mismatch := find_file_mismatch(path))} == {}


def test_comparison_detects_a_span_difference(monkeypatch):
    monkeypatch.setattr(sys.modules[find_mismatch.__module__], "parse_with_ast", lambda text: ast.parse("a + b"))
    assert "!=" in find_mismatch("a +  b")


def test_shipped_table_matches_the_grammar():
    shipped = (generate.GRAMMAR_DIRECTORY / "table.json").read_text("utf-8")
    is_current = shipped == generate.generate_table((generate.GRAMMAR_DIRECTORY / "grammar.lark").read_text("utf-8"))
    assert is_current, "run `python -m ir_lsp.syntax.generate`"


def test_an_edited_grammar_takes_effect_without_regenerating_the_table(tmp_path):
    shutil.copy(generate.GRAMMAR_DIRECTORY / "table.json", tmp_path)
    grammar = (generate.GRAMMAR_DIRECTORY / "grammar.lark").read_text("utf-8")
    (tmp_path / "grammar.lark").write_text(grammar.replace('| "pass" ->', '| "pass" "pass" ->'), "utf-8")
    assert LalrParser(tmp_path).parse_tokens("line", tokenize("pass pass")).value
    assert not LalrParser().parse_tokens("line", tokenize("pass pass")).value


def test_the_shipped_table_loads_without_importing_lark():
    program = "import sys, ir_lsp.syntax.parser as p; "
    program += "p.Parser(p.File('a.py')).parse_text('a'); sys.exit('lark' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
