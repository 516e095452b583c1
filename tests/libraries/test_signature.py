import inspect
import itertools
import random

import pytest

from ir_lsp.libraries.signature import VARIADIC, decode_parameter, encode_parameter, merge_signatures
from ir_lsp.libraries.tvm.extract.probe.signatures import get_call_signature
from ir_lsp.libraries.tvm.extract.probe_client import convert_signature


def get_signature(function):
    return convert_signature(get_call_signature(function))


def encode_signature(signature):
    return signature and " ".join(map(encode_parameter, signature))


def test_parameter_encoding_round_trips():
    def function(a, /, b: "Optional[List[tvm.ir.Expr]]" = [1, (2, "x=:\t")], *c, d, e=print, f=0.5, **g): ...  # noqa: B006, F821, UP037

    signature = tuple(decode_parameter(encode_parameter(parameter)) for parameter in get_signature(function))
    assert encode_signature(signature) == '/a b:list[Expr] | None=[1, [2, "x=:\\t"]] *c @d @e=... @f=0.5 **g'
    assert signature[1].default == (1, (2, "x=:\t"))
    assert [parameter.name for parameter in signature if parameter.is_required] == ["a", "d"]


@pytest.mark.parametrize(
    ("new", "old", "expected"),
    [
        (lambda a, b=1: 0, lambda a: 0, "a b=1"),
        (lambda a: 0, lambda a, b: 0, "a b=..."),
        (lambda a=1: 0, lambda a=2: 0, "a=..."),
        (lambda a, *, b=1: 0, lambda a, b=1, **rest: 0, "a b=1 **rest"),
        (lambda *args, k=1: 0, lambda *extents: 0, "*args @k=1"),
        (lambda a, b: 0, lambda a, c: 0, "a b=... @c=..."),
        (lambda a, b=1, c=2: 0, lambda a, c=2: 0, "a *disputed @b=1 @c=2"),
        (lambda a, b: 0, lambda a, *args: 0, "a *disputed @b=..."),
    ],
)
def test_merged_signature_has_expected_parameters(new, old, expected):
    assert encode_signature(merge_signatures([get_signature(new), get_signature(old)])) == expected


def test_merging_does_not_depend_on_the_order():
    signatures = [get_signature(f) for f in (lambda a, b=1: 0, lambda a: 0, lambda a=0, *, b=1, c=2: 0)]
    assert {encode_signature(merge_signatures(order)) for order in itertools.permutations(signatures)} == {
        "a=... b=1 @c=2"
    }


def generate_signature(rng):
    names = rng.sample("abcd", rng.randint(0, 4))
    positional = rng.randint(0, len(names))
    required = rng.randint(0, positional)
    parts = [name if index < required else f"{name}=0" for index, name in enumerate(names[:positional])]
    parts += ["*args"] * (rng.random() < 0.2)
    parts += [f"@{name}{rng.choice(['', '=0'])}" for name in names[positional:]]
    return tuple(map(decode_parameter, parts))


def accepts_call(signature, count, keywords):
    empty = inspect.Parameter.empty
    parameters = [
        inspect.Parameter(p.name, p.kind, default=empty if p.is_required or p.kind in VARIADIC else 0)
        for p in signature
    ]
    try:
        inspect.Signature(parameters, __validate_parameters__=False).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError:
        return False
    return True


def test_a_merge_accepts_what_any_release_accepts():
    rng = random.Random(0)
    calls = [(count, names) for count in range(5) for n in range(3) for names in itertools.combinations("abcd", n)]
    for _ in range(200):
        signatures = [generate_signature(rng) for _ in range(rng.randint(2, 3))]
        merged = merge_signatures(signatures)
        rejected = [c for c in calls if not accepts_call(merged, *c) and any(accepts_call(s, *c) for s in signatures)]
        assert rejected == [], [encode_signature(signature) for signature in (merged, *signatures)]
