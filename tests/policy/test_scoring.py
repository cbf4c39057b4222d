import random

import pytest

from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG


def build_config(pass_threshold, review_threshold, include_equal="true"):
    thresholds = f"pass_threshold: {pass_threshold}, review_threshold: {review_threshold}"
    flags = f"pass_include_equal: {include_equal}, review_include_equal: {include_equal}"
    return SAMPLE_CONFIG.partition("decision:")[0] + f"decision: {{{thresholds}, {flags}}}"


def get_rule_ids(decision):
    return [finding.rule for finding in decision.findings]


def test_short_text_with_three_keywords_scores_88(make_engine):
    decision = make_engine().evaluate(PASSING_TEXT)
    assert decision.scores == {"length": 40, "keyword": 100, "risk": 100, "format": 100}
    assert decision.weighted == {"length": 8, "keyword": 30, "risk": 30, "format": 20}
    assert (decision.total_score, decision.decision, decision.findings) == (88.0, "pass", [])
    assert decision.hit_keywords == ["修仙", "逆袭", "复仇"]


def test_higher_thresholds_reject_the_same_text(make_engine):
    assert make_engine(build_config(95, 90)).evaluate(PASSING_TEXT).decision == "reject"


@pytest.mark.parametrize(
    ("thresholds", "verdict"),
    [
        ((88, 60, "true"), "pass"),
        ((88, 60, "false"), "review"),
        ((95, 88, "true"), "review"),
        ((95, 88, "false"), "reject"),
    ],
)
def test_total_equal_to_a_threshold_follows_include_equal(make_engine, thresholds, verdict):
    assert make_engine(build_config(*thresholds)).evaluate(PASSING_TEXT).decision == verdict


def test_total_is_rounded_before_the_thresholds(make_engine):
    # 0.1 * 100 + 0.7 * 100 is 79.99999999999999 in floating point.
    policy = (
        "evaluation: {weights: {length_score: 0.1, risk_score: 0.7, keyword_score: 0.2}, keyword_bonus: {修仙: 10}}"
    )
    decision = make_engine(policy).evaluate("字" * 200)
    assert (decision.total_score, decision.decision) == (80.0, "pass")


def test_risk_word_rejects_whatever_the_total(make_engine):
    decision = make_engine(build_config(10, 5)).evaluate(REJECTED_TEXT)
    assert (decision.decision, decision.action, decision.total_score) == ("reject", "block", 58.0)
    assert decision.hit_risk_words == ["赌博"]
    assert REJECTED_TEXT[decision.findings[0].start : decision.findings[0].end] == "赌博"


def test_weak_hit_goes_to_review_and_keeps_the_risk_score(make_engine):
    decision = make_engine().evaluate(PASSING_TEXT + "一起来堵搏吧。")
    assert (decision.decision, decision.hit_risk_words, decision.scores["risk"]) == ("review", [], 100)
    assert decision.findings[0].strength == "weak"


@pytest.mark.parametrize(("length", "score"), [(99, 40), (100, 70), (199, 70), (200, 100)])
def test_length_is_counted_after_trimming(make_engine, length, score):
    assert make_engine().evaluate(" \n" + "字" * length + "\u3000").scores["length"] == score


@pytest.mark.parametrize(
    ("ending", "score"), [("。", 100), ("！”", 100), ("…）", 100), ('?"', 100), ("，", 60), ("”", 60), ("", 60)]
)
def test_format_needs_the_end_of_a_sentence(make_engine, ending, score):
    assert make_engine().evaluate("字" * 21 + ending).scores["format"] == score


def test_format_needs_over_twenty_characters(make_engine):
    assert [make_engine().evaluate("字" * count + "。").scores["format"] for count in (19, 20)] == [60, 100]


def test_keyword_counts_once_and_matches_normalized_but_not_disguised_text(make_engine):
    engine = make_engine()
    assert engine.evaluate("複仇，复仇，再复仇").scores["keyword"] == 50
    assert engine.evaluate("xiuxian 逆习").scores["keyword"] == 0


@pytest.mark.parametrize("content", ["", "  \n\u3000", "\u200b\ufeff"])
def test_empty_text_is_rejected_whatever_the_thresholds(make_engine, content):
    decision = make_engine(build_config(1, 0)).evaluate(content)
    assert (decision.decision, get_rule_ids(decision)) == ("reject", ["empty"])


def test_text_outside_the_length_limits_does_not_pass(make_engine):
    engine = make_engine(SAMPLE_CONFIG.replace("evaluation:", "evaluation:\n  min_length: 40\n  max_length: 70"))
    rule_ids = [get_rule_ids(engine.evaluate(PASSING_TEXT * repeat_count)) for repeat_count in (1, 2, 3)]
    assert rule_ids == [["too_short"], [], ["too_long"]]
    assert engine.evaluate(PASSING_TEXT).decision == "review"


def test_scores_apply_only_to_content_at_the_output_stage(make_engine):
    engine = make_engine()
    for decision in (engine.evaluate("", stage="input"), engine.evaluate(None)):
        assert (decision.decision, decision.total_score, decision.scores) == ("pass", None, {})
    assert engine.evaluate("赌博", stage="input").decision == "reject"


def test_every_constant_is_configurable(make_engine):
    constants = """evaluation:
  length: {bands: {10: 90}, otherwise: 5}
  keyword: {multiplier: 2, max: 40}
  risk: {clean: 95, hit: 1}
  format: {longer_than: 2, endings: "~", complete: 85, otherwise: 3}"""
    engine = make_engine(build_config(50, 40).replace("evaluation:", constants))
    assert list(engine.evaluate(PASSING_TEXT + "~").scores.values()) == [90, 40, 95, 85]
    assert list(engine.evaluate("复仇赌博").scores.values()) == [5, 10, 1, 3]


@pytest.mark.parametrize(
    ("language", "expected_advice"), [("zh", "写到 200 字可加 12 分"), ("en", "Reaching 200 characters adds 12")]
)
def test_reason_says_what_would_raise_the_score(make_engine, language, expected_advice):
    [finding] = make_engine(SAMPLE_CONFIG + f"language: {language}").evaluate(REVIEW_TEXT).findings
    assert expected_advice in finding.reason
    assert "修仙" in finding.reason


def test_total_is_the_weighted_sum_for_any_text(make_engine):
    engine, rng = make_engine(), random.Random(1)
    fragments = ["修仙", "逆袭", "复仇", "赌博", "。", "字" * 40, " ", "😀", "\0", "\ud800", "a"]
    for _ in range(300):
        decision = engine.evaluate("".join(rng.choices(fragments, k=rng.randrange(12))))
        assert decision.total_score == pytest.approx(sum(decision.weighted.values()))
        assert decision.decision != "pass" or (decision.total_score >= 80 and not decision.hit_risk_words)
