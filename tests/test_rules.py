import json
import random

import msgspec
import pytest

from panguan.errors import InvalidInput
from panguan.models import STRICTNESS, Action, SecondOpinion, Verdict
from panguan.policy.facts import iter_strings
from panguan.rules import MAX_HITS
from tests.helpers import PASSING_TEXT, REVIEW_TEXT, SAMPLE_CONFIG

FACTS = """
lists:
  ads: {words: [刷单返利]}
facts:
  amount: {type: number}
  limit: {type: number, default: 5000}
  note: {type: string}
  order.status: {type: string, one_of: [pending, signed]}
  order.signed_at: {type: date}
  params: {type: map}
  params.admin: {type: boolean, default: false}
"""


@pytest.fixture
def build_engine(make_engine):
    """Return a factory for an engine with FACTS and `rules`, each a YAML flow mapping without its braces."""

    def build_engine(*rules, extra_yaml=""):
        return make_engine(FACTS + "rules:\n" + "".join(f"  - {{{rule}}}\n" for rule in rules) + extra_yaml)

    return build_engine


def get_effective_ids(decision):
    return [finding.rule for finding in decision.findings if not (finding.overruled or finding.shadow)]


def test_rule_gives_its_action_reason_outputs_and_owner(build_engine):
    engine = build_engine(
        """id: big, stage: action, when: 'amount > limit && !("ads" in hits)', action: confirm, owner: 财务组,
        reason: '转账 {amount} 元，超出 {amount - limit}', set: {next: human, code: 0123, n: 2, to: '{amount}'}"""
    )
    decision = engine.evaluate(facts={"amount": 6000}, stage="action")
    assert (decision.decision, decision.action) == ("review", "confirm")
    assert (decision.findings[0].reason, decision.findings[0].owner) == ("转账 6000 元，超出 1000", "财务组")
    assert decision.outputs == {"next": "human", "code": "0123", "n": 2, "to": "6000"}
    assert engine.evaluate(facts={"amount": 6000}).findings == []
    assert engine.evaluate("刷单返利", facts={"amount": 6000}, stage="action").decision == "pass"


@pytest.mark.parametrize("amount", [None, "6000", True, [1], {"a": 1}, float("nan"), 10**400])
def test_missing_or_mistyped_fact_is_never_read_as_false(build_engine, amount):
    decision = build_engine("id: big, when: amount > 5000, action: block").evaluate(facts={"amount": amount})
    assert decision.action == "escalate"
    assert decision.findings[0].unevaluable
    assert "amount" in decision.findings[0].reason


@pytest.mark.parametrize("facts", [{"limit": "9"}, {"params": "admin"}, {"params": {"admin": "no"}}])
def test_mistyped_fact_does_not_take_its_default(build_engine, facts):
    engine = build_engine("id: r, when: limit < 0 || params.admin, action: block")
    assert (engine.evaluate(facts={}).action, engine.evaluate(facts=facts).action) == ("allow", "escalate")


def test_value_outside_one_of_is_unevaluable(build_engine):
    decision = build_engine("id: r, when: order.status == 'signed', action: block").evaluate(
        facts={"order": {"status": "x"}}
    )
    assert decision.action == "escalate"
    assert "pending | signed" in decision.findings[0].reason


def test_one_of_limits_each_item_of_a_list(make_engine):
    policy = "facts: {tags: {type: list, one_of: [a, b]}}\nrules: [{id: r, when: '\"a\" in tags', action: block}]"
    actions = [make_engine(policy).evaluate(facts={"tags": tags}).action for tags in (["b"], ["b", "a"], ["c"])]
    assert actions == ["allow", "block", "escalate"]


def test_given_guards_an_optional_fact(build_engine):
    engine = build_engine("""id: r, when: '"amount" in given && amount > 1', action: block""")
    assert [engine.evaluate(facts={"amount": amount}).action for amount in (None, 2, "2")] == [
        "allow",
        "block",
        "escalate",
    ]


def test_absent_content_is_not_empty_text(build_engine):
    engine = build_engine("id: r, when: length == 0, action: block")
    assert (engine.evaluate("").action, engine.evaluate(None).action) == ("block", "escalate")


@pytest.mark.parametrize("facts", [{"amout": 1}, {"order": {"id": 1}}, {"order.status": "signed"}])
def test_undeclared_fact_is_rejected(build_engine, facts):
    with pytest.raises(InvalidInput, match="declares no fact"):
        build_engine().evaluate(facts=facts)


def test_nul_does_not_hide_the_rest_of_a_text(build_engine):
    engine = build_engine("""id: r, when: 'note.contains("rm") && content.endsWith("x")', action: block""")
    assert engine.evaluate("\0x", facts={"note": "ls\0rm"}).action == "block"


@pytest.mark.parametrize("amount", [5, 5.0])
def test_arithmetic_mixes_integers_and_floats(build_engine, amount):
    engine = build_engine(
        "id: r, when: amount / 2 == 2.5 && amount * 0.5 > 2 && amount % 2 == 1 && amount == 5, action: block"
    )
    assert engine.evaluate(facts={"amount": amount}).action == "block"


def test_days_are_counted_in_the_policys_time_zone(build_engine):
    rule = "id: late, when: today - order.signed_at > 7, action: block"
    subject = {"facts": {"order": {"signed_at": "2027-01-01"}}, "now": 1799438400}  # 2027-01-08 20:00 UTC
    assert build_engine(rule).evaluate(**subject).action == "block"
    assert build_engine(rule, extra_yaml="timezone: UTC").evaluate(**subject).action == "allow"


def test_strings_inside_a_map_are_matched_separately(make_engine):
    engine = make_engine(FACTS + "evaluation: {risk_words: [赌博]}")
    [finding] = engine.evaluate(facts={"params": {"a": "无", "to": [{"text": "来赌博"}]}}).findings
    assert (finding.field, finding.start, finding.end) == ("params.to[0].text", 1, 3)
    assert engine.evaluate(facts={"params": {"赌博": 1}}).decision == "reject"
    assert engine.evaluate(facts={"params": {"a": "赌", "b": "博"}}).decision == "pass"


def test_highest_soft_priority_wins_but_never_over_a_hard_rule(build_engine):
    rules = [
        "id: low, when: 'true', action: block, level: soft, set: {low: 1}",
        "id: high, when: 'true', action: adjust, level: soft, priority: 1, set: {go: 1}",
        "id: hard, when: amount > 1, action: confirm, set: {ask: 1}",
    ]
    passed, stopped = (build_engine(*rules).evaluate(facts={"amount": amount}) for amount in (0, 2))
    assert (passed.action, passed.outputs, get_effective_ids(passed)) == ("adjust", {"go": 1}, ["high"])
    assert (stopped.action, stopped.outputs) == ("confirm", {"ask": 1})


def test_soft_tie_takes_the_stricter_action(build_engine):
    actions = ("allow", "escalate", "adjust")
    engine = build_engine(*(f"id: {action}, when: 'true', action: {action}, level: soft" for action in actions))
    assert get_effective_ids(engine.evaluate()) == ["escalate"]


@pytest.mark.parametrize(
    ("unevaluable", "action"),
    [("level: soft, priority: 0", "allow"), ("level: soft, priority: 1", "escalate"), ("priority: 0", "escalate")],
)
def test_unevaluable_rule_is_ignored_only_below_a_higher_priority_soft_rule(build_engine, unevaluable, action):
    winner = "id: win, when: 'true', action: allow, level: soft, priority: 1, set: {go: 1}"
    decision = build_engine(winner, f"id: u, when: amount > 1, action: block, {unevaluable}").evaluate()
    assert (decision.action, decision.outputs) == (action, {"go": 1} if action == "allow" else {})


def test_otherwise_applies_when_no_rule_fires(build_engine):
    engine = build_engine(
        "id: ok, when: limit > 1, action: allow", extra_yaml="otherwise: {action: block, reason: 不行, set: {a: 1}}"
    )
    assert engine.evaluate().action == "allow"
    decision = engine.evaluate(facts={"limit": 0})
    assert (decision.action, decision.findings[0].reason, decision.outputs) == ("block", "不行", {"a": 1})


def test_points_change_the_total_that_other_rules_read(make_engine):
    rules = """rules:
      - {id: bonus, when: 'content.contains("真相")', points: 50}
      - {id: top, when: score == 100, action: adjust}"""
    decision = make_engine(SAMPLE_CONFIG + rules).evaluate(REVIEW_TEXT)
    assert (decision.total_score, decision.action, decision.findings[0].points) == (100, "adjust", 50)


def test_shadow_rules_and_lists_are_recorded_with_no_effect(make_engine):
    policy = """
        lists: {new: {words: [山门], action: block, shadow: true}}
        facts: {amount: {type: number}}
        rules:
          - {id: live, when: '"new" in hits', action: block}
          - {id: trial, when: '"new" in hits', action: block, shadow: true, ticket: true, set: {a: 1}}
          - {id: broken, when: amount > 1, action: block, shadow: true}
    """
    decision = make_engine(policy).evaluate(PASSING_TEXT)
    assert (decision.action, decision.outputs, decision.ticket) == ("allow", {}, False)
    assert [(finding.rule, finding.shadow) for finding in decision.findings] == [
        ("new", True),
        ("trial", True),
        ("broken", True),
    ]


def test_list_applies_only_at_its_stage(make_engine):
    engine = make_engine("lists: {a: {words: [山门], action: block, stage: input}}")
    assert [engine.evaluate(PASSING_TEXT, stage=stage).action for stage in ("input", "output")] == ["block", "allow"]


def test_masking_applies_whatever_the_final_action(make_engine):
    policy = "evaluation: {risk_words: [赌博]}\nlists: {rude: {words: [笨蛋], action: mask}}\npii: {mobile: mask}"
    engine = make_engine(policy)
    decision = engine.evaluate("😀笨蛋打13800138000")
    assert (decision.decision, decision.action, decision.content) == ("pass", "mask", "😀**打***********")
    assert engine.evaluate("笨蛋去赌博").content == "**去赌博"


def test_mask_rule_masks_only_the_lists_and_types_that_it_tests(build_engine):
    engine = build_engine("""id: r, when: '"ads" in hits && "email" in pii', action: mask""")
    assert engine.evaluate("刷单返利 a@b.cn 13800138000").content == "**** ****** 13800138000"


def test_hits_over_max_hits_affect_the_action_and_are_masked(make_engine):
    engine = make_engine("evaluation: {risk_words: [赌博]}\nlists: {rude: {words: [笨蛋], action: mask}}")
    decision = engine.evaluate("笨蛋，" * 500 + "赌博")
    assert (decision.action, decision.content) == ("block", "**，" * 500 + "赌博")
    assert len(decision.findings) == MAX_HITS + 2
    assert "400" in decision.findings[-1].reason


def test_fact_is_derived_only_if_absent(make_engine):
    policy = """
        lists: {pay: {words: [转账]}}
        facts: {intent: {type: string, derive: '"pay" in hits ? "pay" : "other"'}}
        rules: [{id: r, when: intent == "pay", action: confirm}]
    """
    engine = make_engine(policy)
    assert [engine.evaluate(text).action for text in ("请转账", "你好")] == ["confirm", "allow"]
    assert engine.evaluate("你好", facts={"intent": "pay"}).action == "confirm"


@pytest.mark.parametrize(("level", "verdict"), [("soft", "pass"), ("hard", "review")])
def test_second_opinion_cannot_overrule_a_hard_rule(build_engine, level, verdict):
    engine = build_engine(f"id: r, when: 'true', action: escalate, level: {level}")
    assert engine.evaluate(opinion=SecondOpinion(Verdict.PASS, "fine")).decision == verdict
    assert engine.evaluate(opinion=SecondOpinion(None, "failed")).decision == "review"


def test_second_opinion_cannot_pass_an_exhausted_subject(build_engine):
    engine = build_engine("id: r, when: 'true', action: regenerate")
    assert engine.evaluate(exhausted=True, opinion=SecondOpinion(Verdict.PASS, "fine")).action == "escalate"


def test_editing_a_decision_does_not_edit_the_policy(make_engine):
    engine = make_engine(SAMPLE_CONFIG + "rules: [{id: r, when: 'true', action: allow, set: {tags: [a]}}]")
    first = engine.evaluate(PASSING_TEXT)
    first.outputs["tags"].append("b")
    first.scores.clear()
    second = engine.evaluate(PASSING_TEXT)
    assert (second.outputs, len(second.scores)) == ({"tags": ["a"]}, 4)


def test_action_follows_the_rules_of_arbitration_for_any_policy(build_engine):
    rng = random.Random(7)
    conditions = {"'true'": True, "'false'": False, "amount > 1": None}
    for _ in range(150):
        rules = [
            (rng.choice(list(conditions)), rng.choice(list(Action)), rng.choice(["hard", "soft"]), rng.randrange(3))
            for _ in range(rng.randrange(1, 6))
        ]
        fired = [rule for rule in rules if conditions[rule[0]]]
        max_priority = max((rule[3] for rule in fired if rule[2] == "soft"), default=-1)
        actions = [action for _, action, level, priority in fired if level == "hard" or priority == max_priority]
        if any(
            conditions[when] is None and (level == "hard" or rank >= max_priority) for when, _, level, rank in rules
        ):
            actions.append(Action.ESCALATE)
        rule_texts = (
            "id: r{}, when: {}, action: {}, level: {}, priority: {}".format(i, *rule) for i, rule in enumerate(rules)
        )
        assert build_engine(*rule_texts).evaluate().action == max([Action.ALLOW, *actions], key=STRICTNESS.get)


DERIVED_FACT_POLICY = """
facts:
  note: {type: string}
  tail: {type: string, derive: note.substring(2)}
risk:
  tables: {note: {电话13800138000: {legal: 1}}}
  conditions: [{when: 'note.contains("138")', levels: {privacy: 1}}]
  weights: {default: {privacy: 0.5, legal: 0.5}}
rules:
  - {id: tail, when: 'tail.startsWith("138")', action: confirm, reason: '尾号 {tail.substring(3)}'}
  - {id: risky, when: risk.score > 0.5, action: adjust}
"""


def test_expression_over_masked_text_replays_unless_it_changed(make_service, make_engine):
    service = make_service(DERIVED_FACT_POLICY)
    decision = service.judge(facts={"note": "电话13800138000"})
    subject = service.records.get_subject(decision.id)
    assert "00138000" in decision.findings[0].reason
    stored = json.loads(msgspec.json.encode([subject, service.decision(decision.id)]))
    assert not any("00138000" in text for _, text in iter_strings(stored, ""))
    replayed = make_engine(DERIVED_FACT_POLICY).evaluate(subject)
    assert (replayed.unknown, get_effective_ids(replayed)) == (False, ["tail", "risky"])
    for old, new in (("substring(2)", "substring(3)"), ('contains("138")', 'contains("139")')):
        assert make_engine(DERIVED_FACT_POLICY.replace(old, new)).evaluate(subject).unknown
