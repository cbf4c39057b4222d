import json

import pytest

from panguan.errors import PolicyError

WEIGHTINGS = {"default": {"honesty": 0.7, "experience": 0.3}, "companion": {"honesty": 0.2, "experience": 0.8}}


@pytest.fixture
def evaluate_rules(make_engine):
    def evaluate_rules(*rules, mode=None):
        defaults = {"when": "true", "level": "soft", "action": "adjust"}
        policy = {
            "facts": {"mode": {"type": "string"}},
            "arbitration": {"weightings": WEIGHTINGS, "by": "mode", "margin": 0.05},
            "rules": [{"id": f"r{index}", **defaults, **rule} for index, rule in enumerate(rules)],
        }
        return make_engine(json.dumps(policy, indent=1)).evaluate(facts={"mode": mode})

    return evaluate_rules


HONESTY_RULE = {"concerns": {"honesty": 1}, "set": {"tell": True}}
EXPERIENCE_RULE = {"concerns": {"experience": 1}, "set": {"tell": False}}


def test_selected_weighting_resolves_a_conflict_and_the_reason_lists_the_scores(evaluate_rules):
    decision = evaluate_rules(EXPERIENCE_RULE, HONESTY_RULE)
    assert decision.outputs == {"tell": True}
    assert [finding.rule for finding in decision.findings if finding.overruled] == ["r0"]
    assert all(part in decision.findings[-1].reason for part in ("default", "r1 0.7", "r0 0.3"))
    assert evaluate_rules(EXPERIENCE_RULE, HONESTY_RULE, mode="companion").outputs == {"tell": False}


def test_score_gap_below_the_margin_escalates(evaluate_rules):
    decision = evaluate_rules(EXPERIENCE_RULE, HONESTY_RULE | {"concerns": {"honesty": 0.45}})
    assert (decision.action, decision.outputs) == ("escalate", {})


def test_conflict_with_all_scores_zero_blocks(evaluate_rules):
    assert evaluate_rules({"set": {"tell": True}}, {"set": {"tell": False}}).action == "block"


def test_compatible_rules_all_apply(evaluate_rules):
    assert evaluate_rules(HONESTY_RULE, {"set": {"brief": True}}).outputs == {"tell": True, "brief": True}


def test_winners_never_contradict_each_other(evaluate_rules):
    weak = {"concerns": {"experience": 0.1}, "set": {"tone": "flat"}}
    strong = {"concerns": {"experience": 0.9}, "set": {"tone": "gentle"}}
    assert evaluate_rules(weak, strong, HONESTY_RULE).outputs == {"tell": True, "tone": "gentle"}


def test_priority_and_hard_rules_take_precedence_over_weights(evaluate_rules):
    assert evaluate_rules(HONESTY_RULE, EXPERIENCE_RULE | {"priority": 1}).outputs == {"tell": False}
    assert evaluate_rules(HONESTY_RULE, EXPERIENCE_RULE, {"level": "hard", "action": "block"}).action == "block"


def test_unknown_concern_is_rejected(evaluate_rules):
    with pytest.raises(PolicyError, match='Did you mean "honesty"'):
        evaluate_rules({"concerns": {"honesti": 1}})
