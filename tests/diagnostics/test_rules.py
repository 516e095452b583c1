from ir_lsp.diagnostics import registry, rules
from ir_lsp.diagnostics.rule import Rule


def test_each_rule_is_named_after_a_documented_code():
    codes_by_name = {name: rule.code for name, rule in vars(rules).items() if isinstance(rule, Rule)}
    assert codes_by_name == {code.upper().replace("-", "_"): code for code in registry.load_rule_docs()}
