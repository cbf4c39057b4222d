import pytest

from panguan.errors import PolicyError

POLICY = """
facts:
  tool: {type: string}
  business: {type: string}
  amount: {type: number, default: 0}
risk:
  weights:
    default: {privacy: 0.2, property: 0.2, health: 0.2, legal: 0.2, irreversibility: 0.2}
    bank: {property: 0.8, legal: 0.2}
  by: business
  ceilings: {legal: 0.8}
  tables:
    tool:
      forge: {privacy: 0.3, legal: 0.9, irreversibility: 0.6}
      pay: {property: 0.5}
  conditions:
    - {when: amount > 100, levels: {property: 0.7}}
    - {when: amount > 10, levels: {property: 0.1}}
rules:
  - {id: high, when: risk.over_ceiling || risk.score >= 0.5, action: escalate}
"""


def test_one_dimension_at_its_ceiling_is_high_risk_though_the_mean_is_low(make_engine):
    decision = make_engine(POLICY).evaluate(facts={"tool": "forge"})
    risk = decision.signals["risk"]
    assert (decision.action, risk.value) == ("escalate", 0.36)
    assert (risk.detail["top"], risk.detail["over_ceiling"]) == (["legal", "irreversibility"], ["legal"])


@pytest.mark.parametrize(
    ("facts", "score"),
    [
        ({}, 0),
        ({"tool": "unlisted"}, 0),
        ({"tool": "pay", "amount": 50}, 0.1),
        ({"tool": "pay", "amount": 500}, 0.14),
        ({"tool": "pay", "business": "bank"}, 0.4),
        ({"tool": "pay", "business": "unlisted"}, 0.1),
    ],
)
def test_dimension_takes_its_highest_level_and_by_selects_the_weights(make_engine, facts, score):
    assert make_engine(POLICY).evaluate(facts=facts).signals["risk"].value == score


@pytest.mark.parametrize("facts", [{"tool": 7}, {"amount": "lots"}])
def test_a_risk_that_cannot_be_measured_is_escalated_and_names_the_fact(make_engine, facts):
    decision = make_engine(POLICY).evaluate(facts=facts)
    assert decision.action == "escalate"
    assert next(iter(facts)) in decision.findings[0].reason


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ceilings: {legal", "ceilings: {legl", 'Did you mean "legal"'),
        ("pay: {property", "pay: {money", 'dimension "money"'),
        ("    default:", "    usual:", '"default"'),
        ("    tool:\n", "    amount:\n", "looks up text"),
        ("property: 0.8,", "property: 0.7,", "sum to 0.9"),
    ],
)
def test_invalid_risk_profile_is_rejected(make_engine, old, new, message):
    with pytest.raises(PolicyError, match=message):
        make_engine(POLICY.replace(old, new))
