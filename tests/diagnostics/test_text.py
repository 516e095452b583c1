"""t-strings as the text of a diagnostic."""

import pickle

from ir_lsp.diagnostics import rules
from ir_lsp.diagnostics.diagnostic import Diagnostic, Excerpt, ExcerptLabel, RelatedLocation, add_suggestion
from ir_lsp.diagnostics.message import render_diagnostic

BLOCK = RelatedLocation(None, "Block", '"C"', "reduces over vk")
LOOP = RelatedLocation(None, "Loop", "k", "bound")


def make_diagnostic(summary, label="", **fields):
    excerpts = [Excerpt("the loops", "for k", [ExcerptLabel(4, 5, label)])]
    return Diagnostic(rules.ANALYSIS_LIMIT, None, summary, excerpts=excerpts, **fields)


def render_label(diagnostic):
    return render_diagnostic(diagnostic).excerpts[0].labels[0].label


def test_values_are_formatted_as_in_an_fstring():
    reason = t"{BLOCK} has {0.5:.2f}"
    assert make_diagnostic(t"{'a'!r} and {[1]}: {reason}").summary == """'a' and [1]: block "C" has 0.50"""


def test_strings_are_never_substituted():
    name = "{0} {BLOCK}"
    message = render_diagnostic(make_diagnostic(t"{name} in {LOOP}", name, detail=name, help=name, locations=[BLOCK]))
    assert message.summary == "{0} {BLOCK} in loop k"
    assert message.detail == message.help == message.excerpts[0].labels[0].label == name


def test_detail_capitalizes_a_location_that_starts_a_sentence():
    diagnostic = make_diagnostic(t"{LOOP} races", detail=t"{LOOP} writes {BLOCK}. {BLOCK} reads.\n{LOOP} ends.")
    assert diagnostic.summary == "loop k races"
    assert diagnostic.detail == 'Loop k writes block "C". Block "C" reads.\nLoop k ends.'


def test_unlisted_location_is_appended_once():
    diagnostic = make_diagnostic(t"{BLOCK} in {LOOP}", t"{BLOCK}", help=t"split {BLOCK}", locations=[LOOP])
    assert diagnostic.locations == (LOOP, BLOCK)
    assert render_label(diagnostic) == 'Block#1 "C"'


def test_equal_locations_keep_their_own_indices():
    duplicate = LOOP._replace()
    assert render_label(make_diagnostic("", t"{duplicate}", locations=[LOOP, duplicate])) == "Loop#1 k"


def test_replacing_locations_keeps_the_text_and_renumbers_labels():
    diagnostic = make_diagnostic(t"{LOOP} races", t"{LOOP} here")._replace(locations=[BLOCK])
    assert (diagnostic.summary, render_label(diagnostic)) == ("loop k races", "Loop#1 k here")
    assert diagnostic.locations == (BLOCK, LOOP)


def test_text_can_be_replaced_and_extended():
    diagnostic = add_suggestion(make_diagnostic("a")._replace(summary=t"no axis in {BLOCK}"), "vi", None)
    assert (diagnostic.summary, diagnostic.locations) == ('no axis in block "C"; did you mean vi?', (BLOCK,))


def test_diagnostics_compare_by_value_and_are_independent_of_mutable_values():
    extents = [4]
    first, second = (make_diagnostic(t"{LOOP} has {extents}", t"{LOOP} {extents}") for _ in range(2))
    extents.append(8)
    assert first == second == pickle.loads(pickle.dumps(first))
    assert (first.summary, render_label(first)) == ("loop k has [4]", "Loop#0 k [4]")
