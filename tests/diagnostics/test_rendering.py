import re
from textwrap import dedent

import pytest

from ir_lsp.diagnostics import terminal
from ir_lsp.diagnostics.diagnostic import Diagnostic, Excerpt, ExcerptLabel, RelatedLocation
from ir_lsp.diagnostics.markdown import escape_markdown, format_code_block, render_standalone, render_supplement
from ir_lsp.diagnostics.message import RenderLevel, render_diagnostic
from ir_lsp.diagnostics.rule import Rule, Severity
from tests.documents import find_span, make_file

TEXT = 'with T.sblock("C"):\n    pass\nsch.bind(k_0,\n         "x")\n'
FILE = make_file(TEXT)
BLOCK = RelatedLocation(find_span(FILE, 'T.sblock("C")'), "Block", '"C"', "reduces over vk")
LOOP = RelatedLocation(None, "Loop", "k_0", "bound")
DIAGNOSTIC = Diagnostic(
    Rule("schedule-bind", Severity.ERROR),
    find_span(FILE, 'sch.bind(k_0,\n         "x")'),
    t"cannot bind {LOOP}: {BLOCK} reduces over it",
    t"{BLOCK} would race.\nIts writes overlap.",
    [BLOCK, LOOP],
    help=t"bind another loop of {BLOCK}",
    excerpts=[
        Excerpt("the loops now", "for i in range(4):\n    for k_0 in range(8):\n", [ExcerptLabel(27, 30, t"{LOOP}")])
    ],
)


def render_underline(text, substring):
    output = terminal.render_full(
        render_diagnostic(Diagnostic(Rule("c", Severity.ERROR), find_span(make_file(text), substring), "s")),
    )
    return [line[4:] for line in output.splitlines()[2:]]


def test_terminal_output_includes_every_field():
    assert terminal.render_full(render_diagnostic(DIAGNOSTIC)) == dedent("""\
        error[schedule-bind]: cannot bind loop k_0: block "C" reduces over it
         --> a.py:3:1
        1 | with T.sblock("C"):
          |      ------------- Block#0 "C": reduces over vk
        3 | sch.bind(k_0,
          | ^^^^^^^^^^^^^
          = note: Loop#1 k_0: bound
          = note: Block "C" would race.
          |       Its writes overlap.
          = note: the loops now
          | for i in range(4):
          |     for k_0 in range(8):
          |         ^^^ Loop#1 k_0
          = help: bind another loop of block "C"
        """)


def test_standalone_hover_includes_every_field():
    hover = render_standalone(render_diagnostic(DIAGNOSTIC))
    assert hover.split("\n\n")[:3] == [
        '**schedule-bind**: cannot bind loop k_0: block "C" reduces over it',
        '**Help:** bind another loop of block "C"',
        'Block "C" would race.  \nIts writes overlap.',
    ]
    assert '------------- Block#0 "C": reduces over vk' in hover
    assert "```text\nfor i in range(4):\n    for k_0 in range(8):\n        ^^^ Loop#1 k_0\n```" in hover


def test_supplement_omits_summary_and_related_information():
    text = 'for k_0 in range(8):\n    with T.sblock("<b>"):\n\n        pass\n'
    labels = [ExcerptLabel(4, 7, t"{LOOP} bound"), ExcerptLabel(30, 45, t"{BLOCK} reduces over vk")]
    prose, listing = render_supplement(
        render_diagnostic(DIAGNOSTIC._replace(excerpts=[Excerpt("the nest", text, labels)]))
    ).split("\n\n")
    assert prose.split("  \n") == [
        '**Help:** bind another loop of block "C"',
        'Block "C" would race.',
        "Its writes overlap.",
        "Loop#1 k_0: bound",
        "The nest:",
    ]
    assert re.sub("</?(span|div|samp).*?>", "", listing).replace("&nbsp;", " ").split("<br>") == [
        "for k_0 in range(8):  # Loop#1",
        '    with T.sblock("&lt;b&gt;"): ...  # Block#0',
    ]
    assert re.findall('background-color.*?">(.*?)</span>', listing) == ["k_0", 'T.sblock("&lt;b&gt;")']


@pytest.mark.parametrize("level", [RenderLevel.FAST, RenderLevel.NONE])
def test_the_supplement_is_empty_at_lower_render_levels(level):
    assert render_supplement(render_diagnostic(DIAGNOSTIC, level)) == ""


@pytest.mark.parametrize(
    ("level", "headline"),
    [
        (RenderLevel.FAST, 'error[schedule-bind]: cannot bind loop k_0: block "C" reduces over it'),
        (RenderLevel.NONE, "error[schedule-bind]"),
    ],
)
def test_lower_render_levels_omit_details(level, headline):
    expected = f"{headline}\n --> a.py:3:1\n3 | sch.bind(k_0,\n  | ^^^^^^^^^^^^^\n"
    assert terminal.render_full(render_diagnostic(DIAGNOSTIC, level)) == expected


def test_underlines_align_with_tabs_and_wide_characters():
    assert render_underline('\tf("😀e\u0301", 名)', "名") == ['    f("😀e\u0301", 名)', " " * 13 + "^^"]


def test_long_line_is_truncated_around_the_span():
    code, underline = render_underline("a + " * 500 + "error" + " + b" * 500, "error")
    assert code.startswith("...") and code.endswith("...") and len(code) < 150
    assert underline == " " * code.index("error") + "^^^^^"


def test_control_characters_are_escaped():
    name = "\x1b[2J\x9b\u202e"
    diagnostic = Diagnostic(
        Rule("c", Severity.ERROR),
        find_span(make_file(name, name), name),
        name,
        name,
        [RelatedLocation(None, "Block", name, name)],
        name,
    )
    message = render_diagnostic(diagnostic)
    for output in (
        terminal.render_full(message),
        render_standalone(message),
        render_supplement(message),
    ):
        assert output.replace("\n", "").isprintable()
        assert "x9b" in output


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("k_0 * 2 < n[0], (a, b)", "k_0 * 2 < n[0], (a, b)"),
        ("![a](b) <img> &amp; `c`", r"![a]\(b) \<img> \&amp; \`c\`"),
        ("**a** __b__ $(zap) http://c", r"\*\*a\*\* \_\_b\_\_ \$(zap) http\://c"),
        ("# a\n    > b", "\\# a  \n\\> b"),
    ],
)
def test_markdown_is_escaped_only_where_it_must_be(text, markdown):
    assert escape_markdown(text) == markdown


def test_code_cannot_close_its_fence():
    assert format_code_block("````\n# a") == "`````text\n````\n# a\n`````"
