"""Host evaluation returns the exact value where it is certain, and an unknown value elsewhere."""

import math
import textwrap

import pytest

from ir_lsp.analysis.file_analyzer import FileAnalyzer
from ir_lsp.analysis.options import AnalysisOptions
from ir_lsp.evaluate.operations import read_container
from ir_lsp.evaluate.protocols import Unknown
from ir_lsp.evaluate.semantic_index import EntryKind


def evaluate_result(source):
    """Return the value of `result`, which `source` must read last. `outside` is an unresolved module."""
    text = f"import tvm.script, math, outside\n{textwrap.dedent(source)}\nresult\n"
    analysis = FileAnalyzer(AnalysisOptions(), builds_index=True).analyze_text(text)
    assert not analysis.diagnostics
    (entry,) = (
        entry for entry in analysis.semantic_index.get_entries(analysis.tree.lines[-1]) if entry.kind is EntryKind.USE
    )
    return read_container(entry.value)


KNOWN = [
    "result = (2 + 3) * 4 // 3 - 2**3 % 5",
    "a, *b, c = range(5)\nresult = (a, b, c)",
    "result = [i * j for i in range(3) for j in (1, 2) if i]",
    "result = {name: len(name) for name in 'ab cde'.split()}",
    "result = [*range(i) for i in (2, 0, 3)], sum(*(i, 1) for i in range(3)), tuple(*a for a in ('ab', 'c'))",
    "result = {**d for d in ({'a': 1, 'b': 2}, {'a': 3})}",
    "lazy from math import prod\nlazy = prod((2, 3))\nresult = lazy",
    "bits = 16\nresult = f'float{bits:d}', 'int%d' % bits, 'x{}'.format(bits)",
    "def f(a, b=2, *rest, c, **more):\n    return a, b, rest, c, more\nresult = f(1, c=3), f(*[1, 5, 6], c=7, d=8)",
    "def scale(n):\n    return lambda x: x * n\nresult = scale(3)(4)",
    "def fib(n):\n    return n if n < 2 else fib(n - 1) + fib(n - 2)\nresult = fib(10)",
    "result = []\nfor i in range(9):\n  if i % 2:\n    continue\n  if i > 5:\n    break\n  result.append(i)",
    "result = 1\nwhile result < 100:\n    result *= 2",
    "result = [1]\nalias = result\nalias += [2]",
    "result = 1 < 2 < 3, 0 or 'x', None is None, 2 in (1, 2), not ()",
    "result = math.prod((2, 3, 4)), sum([1, 2]), max(2, 5), list(zip('ab', (1, 2))), math.ceil(7 / 2)",
    "class Config:\n    width = 8\nresult = Config.width",
    "d = dict(a=1)\nd['b'] = 2\nresult = d.get('c', 3), list(d.items())",
    "result = isinstance(3, int), isinstance('a', (int, tuple))",
    "class A:\n  k = 2\n  def __init__(s, n):\n    s.n = n\n  def f(s):\n    return s.n * s.k\nresult = A(3).f()",
    "class A:\n  @property\n  def n(s):\n    return 2\n  @classmethod\n  def of(c):\n    return c()\nresult = A.of().n",
    "class A:\n  @staticmethod\n  def f(n):\n    return n\nresult = A.f(1), A().f(2), A() is None",
    "import dataclasses as d\n@d.dataclass(eq=True)\nclass A:\n  x: int\n  y: list = d.field(default_factory=list)\n"
    "result = A(1).y, d.replace(A(1, [2]), x=3).x",
    "from dataclasses import dataclass\n@dataclass\nclass A:\n  x: int = 2\n  def __post_init__(s):\n    s.x += 1\n"
    "result = A().x, getattr(A(x=5), 'x')",
    "import typing\nclass A(typing.NamedTuple):\n  x: int\n  y: int = 2\nresult = A(1).y, A(3)[0], [*A(4, 5)]",
    "import collections, types\nA = collections.namedtuple('A', 'x, y')\n"
    "result = A(1, y=2).y, types.SimpleNamespace(n=3).n",
    "import functools as f, operator\nresult = f.partial(divmod, 7)(2), f.reduce(operator.mul, [2, 3], 4)",
    "import functools\n@functools.lru_cache(maxsize=None)\ndef f(n):\n  return n + 1\nresult = f(1)",
    "import itertools as i\nresult = list(i.chain(i.product((1, 2), 'a'), i.chain.from_iterable([[3], [4]])))",
    "import enum\nclass A(str, enum.Enum):\n  X = 'x'\nresult = A.X.value, dict(zip('ab', (1, 2)), c=3)",
    "class A:\n  n = 1\n  def f(s):\n    return s.g()\nclass B(A):\n  def g(s):\n    return 2\nresult = B.n, B().f()",
    "from dataclasses import dataclass as d\n@d\nclass A:\n  x: int = 1\n@d\nclass B(A):\n  y: int = 2\n"
    "class C(B):\n  z: int = 3\nresult = B(5).x, C(6, 7).y",
    "import functools\ndef twice(f):\n  @functools.wraps(f)\n  def g(*a, **k):\n    return 2 * f(*a, **k)\n  return g\n"
    "@twice\ndef f(n):\n  return n\nresult = f(3)",
    "import copy\na = {'n': 1}\nb = copy.deepcopy(a)\nb['n'] = 2\nresult = a, b, 2 in {1, 2}, pow(2, 5)",
    "result = list(map(lambda a, b: a + b, (1, 2), (3, 4)))",
]


@pytest.mark.parametrize("source", KNOWN)
def test_agrees_with_python(source):
    names = {"math": math}
    exec(source, names)
    assert evaluate_result(source) == names["result"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("result = 4\nif outside.flag:\n    other = 1", 4),
        ("if outside.flag:\n    result = 4\nelse:\n    result = 4", 4),
        ("result = 4\nif outside.flag:\n    result = 5\n    raise ValueError", 4),
        ("def f(x):\n    if x:\n        raise ValueError\n    return 4\nresult = f(outside.flag)", 4),
        ("result = 4\ndef f():\n    return table\ntable = (f,)\noutside.use(f)", 4),
        ("result = (1, 2)\noutside.use(result)", (1, 2)),
        ("result = [1, 2]\ntvm.te.placeholder(result)\nprint(result)", [1, 2]),
    ],
)
def test_immutable_value_survives_unknown_code(source, expected):
    assert evaluate_result(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        "result = 4\nif outside.flag:\n    result = 5",
        "result = 4\nfor _ in outside.items:\n    result += 1",
        "result = 4\nwhile outside.more():\n    result += 1",
        "result = [1]\noutside.use(result)",
        "result = [1]\noutside.use({'key': (result,)})",
        "result = [1]\nif outside.flag:\n    result.append(2)",
        "result = [1]\noutside.later(lambda: result.append(2))",
        "result = [1]\nother = result if outside.flag else []\nother.append(2)",
        "result = [1]\nresult.sort()",
        "result = [1]\ndef f():\n    if outside.flag:\n        return\n    result.append(2)\nf()",
        "result = []\nfor i in range(3):\n    if outside.flag:\n        break\n    result.append(i)",
        "for result in range(3):\n    if outside.flag:\n        break",
        "result = 4\ndef bump():\n    global result\n    result += 1\noutside.later(bump)",
        "result = 4\ntry:\n    outside.run()\n    result = 5\nexcept ValueError:\n    pass",
        "def f():\n    if outside.flag:\n        return 1\n    return 2\nresult = f()",
        "def f():\n    yield 1\nresult = f()",
        "@outside.wrap\ndef f():\n    return 1\nresult = f()",
        "result = 4\nmatch outside.kind:\n    case [result]:\n        pass",
        "result = [*outside.items, 1]",
        "result = [*a for a in ((1,), outside.items)]",
        "result = {**a for a in ({'k': 1}, outside.mapping)}",
        "result = [*range(1000) for _ in range(1000)]",
        "result = [1]\noutside.use(*a for a in [[result]])",
        "result = [i for i in range(3) if outside.keep(i)]",
        "class A:\n  n = 1\na = A()\noutside.use(a)\nresult = a.n",
        "class A:\n  n = 1\na = A()\nif outside.flag:\n  a.n = 2\nresult = a.n",
        "class A:\n  def set(s):\n    s.n = 2\na = A()\noutside.later(a.set)\na.n = 1\nresult = a.n",
        "class A:\n  def __setattr__(s, k, v):\n    pass\na = A()\na.n = 1\nresult = a.n",
        "class A:\n  def f(s):\n    s.n = 2\nclass B(A):\n  n = 1\n  def f(s):\n    super().f()\n"
        "b = B()\nb.f()\nresult = b.n",
        "class A(outside.Base):\n  n = 1\nresult = A.n",
        "class A(outside.Base):\n  n = 1\nresult = A().n",
        "result = [1]\nclass A:\n  def __init__(s, x):\n    s.x = x\noutside.use(A(result))",
        "import functools\n@functools.cache\ndef f():\n  return []\nf().append(1)\nresult = f()",
    ],
)
def test_unanalyzable_value_is_unknown(source):
    assert isinstance(evaluate_result(source), Unknown)


@pytest.mark.parametrize(
    "source",
    [
        "result = 9**9**9",
        "result = 1 << 10**12",
        "result = 'a' * 10**12",
        "result = [0] * 10**12",
        "result = list(range(10**12))",
        "result = len(range(10**40))",
        "result = sum(range(10**12))",
        "result = sum([[0] * 9999] * 9999, [])",
        "result = max(range(10**12))",
        "result = [i for i in range(10**12)]",
        "result = [i for i in range(9999) for j in range(9999) for k in range(9999)]",
        "result = 0\nfor i in range(10**12):\n    result += i",
        "result = 0\nwhile True:\n    result += 1",
        "result = 'a'\nfor i in range(400):\n    result += result",
        "result = [1]\nfor i in range(400):\n    result.extend(result)",
        "x = (1,)\nfor i in range(400):\n    x = (x, x)\nresult = str(x)",
        "import itertools\nresult = itertools.product(range(9999), range(9999), range(9999))",
        "result = list(map(lambda i: list(map(lambda j: list(map(abs, range(9999))), range(9999))), range(9999)))",
        "result = '%999999999999d' % 1",
        "result = f'{1:999999999999}'",
        "result = '{0.real}'.format(1)",
        "def f(n):\n    return f(n + 1) + f(n + 2)\nresult = f(0)",
    ],
)
def test_oversized_value_is_unknown(source):
    assert isinstance(evaluate_result(source), Unknown)
