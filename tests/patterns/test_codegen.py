"""The behavior of the codegen pass that the Markdown cases do not cover: hovers, completion, caching and limits."""

import subprocess
import sys

import pytest

from ir_lsp.analysis.file_analyzer import DIALECTS
from ir_lsp.passes.codegen.registry import list_composite_names
from tests.documents import analyze_text, make_analyzer
from tests.patterns import bodies
from tests.patterns.support import IMPORTS, get_codes, get_hover_text

FUNCTION = """
@R.function
def f(x: R.Tensor((8, 8), "float32")):
    R.func_attr({"Composite": "npu.op"})
    return R.exp(x)
"""


def build_program(pattern):
    return f'{IMPORTS}{FUNCTION}register_patterns([("npu.op", {pattern})])\n'


def test_builtin_pattern_matches_reference_body():
    analysis = analyze_text(bodies.build_module()[0])
    assert not analysis.diagnostics
    assert all(function.is_complete for function in analysis.globals["Module"][0].module.functions.values())


def test_unknown_name_fix_suggests_matching_pattern():
    text, names = bodies.build_module()
    for name in set(names.values()):
        text = text.replace(f'"{name}"', f'"{name.partition(".")[0]}.?"')
    fixes = [diagnostic.fix.edits[0].text for diagnostic in analyze_text(text).diagnostics]
    assert fixes == list(names.values())


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ('is_op("relax.add")(a, a)', "add(_1, _1)"),
        ('(is_op("relax.exp") | is_op("relax.log"))(~is_const())', "(exp | log)(~const)"),
        ('is_call_tir("decode", [a])', 'call_tir(global<"decode">, (_,))'),
        ('is_call_packed("f")', 'extern<"f">(...)'),
        ('is_tuple([a, is_var("x")])[-1].has_dtype("int8")', '(_, var<"x">)[1]<dtype "int8">'),
        ('a.has_attr({"axes": [1, 0]}) & is_shape([2])', "_<axes=[1, 0]> & shape(2,)"),
        ('tvm.relax.transform.FusionPattern("n", is_op("relax.exp")(a), {"data": a})', "exp(data)"),
        ("is_op(unknown)(a)", None),
    ],
)
def test_hover_formats_pattern(source, text):
    analysis = analyze_text(f"{IMPORTS}a = wildcard()\nshown = {source}\n")
    assert DIALECTS.get_view(analysis.globals["shown"][0]).describe_for_hover() == text


def test_registered_name_has_hover_and_completion():
    analysis = analyze_text(build_program('is_op("relax.exp")(wildcard())'))
    names = list_composite_names(analysis.observations)
    assert get_hover_text(analysis, '"npu.op"') == names["npu.op"] == "exp(_)"
    assert list(names) == ["npu.op", *bodies.NAMES]
    assert names["cublas.matmul_transposed"] == "matmul(lhs, permute_dims(rhs))"


def test_result_is_cached_until_function_or_pattern_changes():
    text, analyzer = build_program('is_op("relax.log")(wildcard())'), make_analyzer()
    (first,) = analyzer.analyze_text(text).diagnostics
    assert analyzer.analyze_text(text + "x = 1\n").diagnostics[0] is first
    assert not analyzer.analyze_text(text.replace("relax.log", "relax.exp")).diagnostics
    assert get_codes(analyzer.analyze_text(text.replace("relax.log", "relax.exp").replace("R.exp", "R.log"))) == [
        first.code
    ]


def test_exponential_pattern_reports_analysis_limit():
    doubling = 'p = is_op("relax.log")(wildcard())\nfor _ in range(60):\n    p = p | p\n'
    fused = 'tvm.relax.transform.FuseOpsByPattern([("cublas.matmul", p)])\n'
    analysis = analyze_text(build_program("p").replace(FUNCTION, FUNCTION + doubling + fused))
    assert get_codes(analysis) == ["analysis-limit", "analysis-limit"]
    assert len(get_hover_text(analysis, '"npu.op"')) < 1000


def test_file_without_patterns_imports_no_pattern_module():
    text = IMPORTS + FUNCTION.replace("Composite", "pragma_unroll")
    script = (
        "import sys\nfrom tests.documents import analyze_text\n"
        f"assert analyze_text({text!r}).observations\n"
        "assert not {'ir_lsp.dialects.patterns', 'ir_lsp.passes.codegen', 'ir_lsp.passes.copy.check'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=__file__.rpartition("tests")[0])
