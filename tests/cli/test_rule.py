from tests.samples import MATMUL_CODE, NAME_CODE


def test_a_rule_is_printed_with_its_example(cli):
    status, out, _ = cli("rule", MATMUL_CODE)
    assert status == 0 and out.startswith(f"# {MATMUL_CODE}\n") and "```diff" in out and "\n## " not in out


def test_codes_are_listed_by_family(cli):
    assert {MATMUL_CODE, NAME_CODE} <= set(cli("rule").out.split())
    codes = cli("rule", "relax").out.split()
    assert MATMUL_CODE in codes and NAME_CODE not in codes


def test_reference_contains_every_code(cli):
    reference = cli("rule", "--all").out
    assert all(f"\n## {code}\n" in reference and f"(#{code})" in reference for code in cli("rule").out.split())


def test_an_unknown_code_gets_a_suggestion(cli):
    status, _, err = cli("rule", "relax-matmul-reducton")
    assert status == 2 and f'did you mean "{MATMUL_CODE}"?' in err
