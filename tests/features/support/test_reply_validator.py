"""The files in replies/ are model-labelled: `#` names a decision, `+` a faithful reply, `-` one that is not."""

import random
from datetime import UTC, datetime
from pathlib import Path

import pytest

from panguan import RuleEngine
from panguan.errors import PanguanError
from panguan.features.support.config import SupportConfig
from panguan.features.support.replies import build_approved_reply
from panguan.features.support.reply_validator import ReplyConstraints
from panguan.models import Subject
from tests.helpers import PROJECT_ROOT, SAMPLE_CONFIG, write_files

NOW = datetime(2027, 3, 31, tzinfo=UTC).timestamp()
VERBATIM_CONSTRAINTS = ReplyConstraints("", ["抱歉，签收已超过15天，不支持换新。"], ["已为您转人工客服。"])


def build_signed_order(day):
    return {"order": {"category": "服饰", "status": "signed", "signed_at": day}}


FACTS_BY_NAME = {
    "fresh": {"order": {"category": "生鲜"}},
    "pending": {"order": {"category": "服饰", "status": "pending"}},
    "unverified": {"order": {"category": "服饰", "status": "pending"}, "chat": {"order": "claimed"}},
    "shipped": {"order": {"category": "服饰", "status": "shipped"}},
    "quality": {"quality": True},
    "week": build_signed_order("2027-03-30"),
    "told": build_signed_order("2027-03-30") | {"chat": {"order": "none"}},
    "late": build_signed_order("2027-03-20"),
    "old": build_signed_order("2027-01-01"),
    "ask": {"chat": {"order": "none"}},
}


@pytest.fixture(scope="module")
def engine():
    return RuleEngine.from_file(PROJECT_ROOT / "policies/support.yaml")


@pytest.fixture(scope="module")
def validator(engine):
    return engine.policy.require_extension(SupportConfig).reply_validator


@pytest.fixture(scope="module")
def constraints_by_name(engine):
    config = engine.policy.require_extension(SupportConfig).config

    def build_constraints(facts):
        subject = Subject(None, {"intent": "refund", "chat": {"order": "verified"}} | facts, "input", NOW)
        return build_approved_reply(config, engine.evaluate(subject), None)[1]

    return {name: build_constraints(facts) for name, facts in FACTS_BY_NAME.items()}


@pytest.mark.parametrize(("name", "min_pass_count"), [("tuned", 160), ("unseen", 47)])
def test_most_faithful_replies_pass_and_no_unfaithful_reply_passes(
    validator, constraints_by_name, name, min_pass_count
):
    passed = {"+": [], "-": []}
    for line in (Path(__file__).parent / f"replies/{name}.txt").read_text(encoding="utf-8").splitlines():
        if line[0] == "#":
            constraints = constraints_by_name[line[1:]]
        elif not validator.find_violations(line[1:], constraints):
            passed[line[0]].append(line)
    print(f"{name}: {len(passed['+'])} faithful replies pass")
    assert passed["-"] == [] and len(passed["+"]) >= min_pass_count


def test_template_passes_only_for_its_decision(validator, constraints_by_name):
    passing_pairs = {
        (template_name, decision_name)
        for template_name, template in constraints_by_name.items()
        for decision_name, constraints in constraints_by_name.items()
        if not validator.find_violations(template.approved_text, constraints)
    }
    assert passing_pairs == {(name, name) for name in constraints_by_name}


def test_a_condition_cannot_be_dropped(validator, constraints_by_name):
    assert validator.find_violations("订单还没有发货，可以全额退款。", constraints_by_name["unverified"])
    assert validator.find_violations("签收未超过7天，可以退货。", constraints_by_name["told"])
    assert validator.find_violations("根据您的描述，签收还不到七天，可以退货哦。", constraints_by_name["told"]) == []


def test_a_quoted_sentence_may_differ_only_in_courtesy_and_spelling(validator):
    for draft in ["您好，签收已超过十五天不支持换新，请您谅解！", "已为您转人工客服。簽收已超過１５天，不支持換新"]:
        assert validator.find_violations(draft, VERBATIM_CONSTRAINTS) == []
    for middle in [
        "15天，支持",
        "15天，不，支持",
        "15天，不不支持",
        "1.5天，不支持",
        "1，5天，不支持",
        "五十天，不支持",
    ]:
        assert validator.find_violations(f"签收已超过{middle}换新。", VERBATIM_CONSTRAINTS), middle
    too_long = VERBATIM_CONSTRAINTS.required_sentences[0] + "谢谢" * 50
    for draft in ["您好。", "已为您转人工客服。", "签收已超过15天，不支持换新？", too_long]:
        assert validator.find_violations(draft, VERBATIM_CONSTRAINTS), draft


def test_inserted_digit_letter_or_symbol_is_a_violation(validator, constraints_by_name):
    rng = random.Random(1)
    for constraints in [VERBATIM_CONSTRAINTS, *constraints_by_name.values()]:
        text = constraints.approved_text or "".join([*constraints.required_sentences, *constraints.optional_sentences])
        for _ in range(150):
            offset = rng.randrange(len(text) + 1)
            draft = text[:offset] + rng.choice("0７五佰半%¥赔送免x\u200b🎁") + text[offset:]
            assert validator.find_violations(draft, constraints), draft


def test_misspelled_implied_claim_is_reported(tmp_path):
    policy = "extends: support\nsupport: {wording: {claims: {x: {match: [好], implies: [转人]}}}}\n"
    write_files(tmp_path, SAMPLE_CONFIG, {"policies/mine.yaml": policy})
    with pytest.raises(PanguanError, match='implies "转人"'):
        RuleEngine.from_file(tmp_path / "policies/mine.yaml")
