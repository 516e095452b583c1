"""Inputs whose analysis must grow in proportion to their size. Work is counted in function calls, not timed."""

import cProfile
import pstats

import pytest

from tests.documents import analyze_text

IMPORTS = "import tvm\nfrom tvm.script import relax as R\n"


def generate_undefined_names(size):
    body = "".join(f"    result{index} = R.add(x, missing{index})\n" for index in range(size))
    return f'@R.function\ndef main(x: R.Tensor((4,), "float32")):\n{body}    return x\n'


def generate_unknown_branches(size):
    return "from config import flag\n" + "".join(f"if flag:\n    value{index} = {index}\n" for index in range(size))


def generate_doubling_helpers(size, order=list):
    helpers = [f"def f{index + 1}(x):\n    return f{index}(x) + f{index}(x)\n" for index in range(size)]
    return "".join(order(["def f0(x):\n    return tvm.te.var(x)\n", *helpers]))


def count_calls(text):
    analyze_text(IMPORTS + text[:200])  # imports and tables are loaded once
    with cProfile.Profile() as profile:
        analyze_text(IMPORTS + text)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    ("generate", "size"),
    [
        (generate_undefined_names, 100),
        (generate_unknown_branches, 100),
        (generate_doubling_helpers, 10),
        (lambda size: generate_doubling_helpers(size, reversed), 10),
    ],
    ids=["undefined names", "unknown branches", "doubling helpers", "callers first"],
)
def test_ten_times_the_input_takes_at_most_twelve_times_the_work(generate, size):
    assert count_calls(generate(10 * size)) <= 12 * count_calls(generate(size))
