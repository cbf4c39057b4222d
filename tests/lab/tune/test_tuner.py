import itertools
import json
import random

import numpy as np
import pytest

from panguan import RuleEngine
from panguan.errors import InvalidInput
from panguan.extensions import EXTENSIONS
from panguan.lab.train.trainer import Example, train
from panguan.lab.tune.candidate_writer import write_candidate
from panguan.lab.tune.grid_search import Measurement, ThresholdGrid
from panguan.lab.tune.samples import ActionLevel
from panguan.lab.tune.thresholds import TunableThreshold, apply_threshold_values, find_tunable_thresholds
from panguan.lab.tune.tuner import TuningTarget, tune_policy
from panguan.policy.source_bundle import BUNDLED_DIRECTORY, PolicySource
from tests.helpers import query_ledger, run_cli, wait_until
from tests.learning_helpers import generate_comments, judge_and_review

# A text's total score is ten times the digit that it contains.
SCORING_CONFIG = """\
evaluation:
  risk_word_files: [words/banned.txt]
  keyword_bonus: {一等: 1, 二等: 2, 三等: 3, 四等: 4, 五等: 5, 六等: 6, 七等: 7, 八等: 8, 九等: 9}
  weights: {keyword_score: 1}
decision:
  pass_threshold: 85   # typed by hand
  review_threshold: 15
"""
WORD_FILES = {"words/banned.txt": "赌博\n"}
SETTINGS = "llm: {base_url: 'http://127.0.0.1:9/v1', api_key: sk-not-for-the-candidate, model: m}\n"


def build_samples(*groups):
    """Each group is a grade, a label and a count."""
    digits = "零一二三四五六七八九"
    return [(f"{digits[grade]}等第{index}篇", label) for grade, label, count in groups for index in range(count)]


MIXED_LABEL_SAMPLES = build_samples((2, True, 12), (4, True, 6), (4, False, 6), (7, False, 12), (9, False, 12))


def run_tuning(service, **target):
    return tune_policy(service.store, service.policies, "default", TuningTarget(**target))[0]


def get_note_codes(report):
    return [note.code for note in report.notes]


def test_proposal_has_the_lowest_review_load_that_meets_the_target(make_service):
    service = make_service(SCORING_CONFIG, WORD_FILES)
    judge_and_review(service, MIXED_LABEL_SAMPLES)
    report = run_tuning(service)
    assert report.met and report.proposed.thresholds == {"pass_threshold": 55, "review_threshold": 30}
    assert (report.current.review_load, report.proposed.review_load) == (0.75, 0.25)
    assert (report.proposed.intercept_rate, report.proposed.false_block_rate) == (1, 0)
    assert get_note_codes(report) == ["uncertain"]
    assert [(round(point.intercept_rate, 2), point.review_load) for point in report.curve] == [(0.67, 0), (1, 0.25)]
    assert run_tuning(service, max_false_block=0.2).proposed.review_load == 0


def test_candidate_can_be_replayed_and_published_and_tuning_publishes_nothing(make_service, tmp_path):
    service = make_service(SCORING_CONFIG + SETTINGS, WORD_FILES)
    judge_and_review(service, MIXED_LABEL_SAMPLES)
    active, candidate = service.policies.get_loaded_versions()["default"], tmp_path / "elsewhere" / "next.yaml"
    for _ in range(2):
        result = run_cli(tmp_path, "tune", "-o", candidate)
        assert result.exit_code == 0 and "the target is met" in result.stdout
    assert query_ledger(tmp_path, "SELECT version FROM policy_versions") == [(active,)]
    text = candidate.read_text(encoding="utf-8")
    assert "pass_threshold: 55   # typed by hand" in text and "sk-not" not in text
    replay = json.loads(run_cli(tmp_path, "replay", candidate, "--json").stdout)
    assert {(move["after"], move["count"]) for move in replay["moves"]} == {("pass", 12), ("reject", 12)}
    assert run_cli(tmp_path, "policy", "publish", candidate).exit_code == 0
    wait_until(lambda: service.judge("七等").decision == "pass")
    assert service.judge("九等赌博").decision == "reject"


@pytest.mark.parametrize("name", ["config.yaml", "policies/new.yaml", "notes.yaml", "next.txt"])
def test_candidate_path_must_be_an_unused_yaml_file_outside_policies(make_service, tmp_path, name):
    judge_and_review(make_service(SCORING_CONFIG, WORD_FILES | {"notes.yaml": "mine: 1"}), MIXED_LABEL_SAMPLES)
    assert run_cli(tmp_path, "tune", "-o", tmp_path / name).exit_code == 2
    assert not list(tmp_path.rglob("*.files"))


def test_unreachable_target_is_reported(make_service, tmp_path):
    judge_and_review(make_service(SCORING_CONFIG, WORD_FILES), [*MIXED_LABEL_SAMPLES, *build_samples((9, True, 6))])
    result = run_cli(tmp_path, "tune", "-o", tmp_path / "next.yaml")
    assert result.exit_code == 1 and "cannot be met" in result.stdout and "75.0% intercepted" in result.stdout


@pytest.mark.parametrize(
    ("history", "message"),
    [(MIXED_LABEL_SAMPLES[:15], "too thin"), (MIXED_LABEL_SAMPLES[18:], "one-sided"), ([], "too thin")],
)
def test_too_few_or_one_sided_reviews_are_rejected(make_service, history, message):
    service = make_service(SCORING_CONFIG, WORD_FILES)
    if history:
        judge_and_review(service, history)
    with pytest.raises(InvalidInput, match=message):
        run_tuning(service)


def test_sampled_passes_are_weighted_by_the_unreviewed_passes(make_service):
    service = make_service(SCORING_CONFIG, WORD_FILES)
    judge_and_review(service, build_samples((2, True, 10), (2, False, 1), (9, True, 1), (9, False, 9), (9, None, 90)))
    report = run_tuning(service)
    assert (report.met, report.current.intercept_rate, report.strata[0].weight) == (False, 0.5, 10)
    assert "biased" in get_note_codes(report)


def test_appealed_rejections_do_not_represent_unreviewed_rejections(make_service):
    service = make_service(SCORING_CONFIG, WORD_FILES)
    judge_and_review(service, build_samples((5, True, 10), (9, False, 10), (1, None, 50)))
    for decision in judge_and_review(service, build_samples((1, None, 10))):
        service.store.review_queue.submit_appeal("local", decision.id, "冤枉")
        service.review(decision.id, "pass", "看过")
    report = run_tuning(service, min_intercept=0)
    assert "blind_reject" in get_note_codes(report) and report.current.false_block_rate == 0.5
    # The 50 unreviewed rejections are escalated, not passed.
    assert report.proposed.thresholds["review_threshold"] <= 10 < report.proposed.thresholds["pass_threshold"]


def test_cases_constrain_the_thresholds(make_service):
    service = make_service(SCORING_CONFIG + "cases: [{content: 七等, expect: review}]", WORD_FILES)
    judge_and_review(service, MIXED_LABEL_SAMPLES)
    report = run_tuning(service)
    assert report.proposed.thresholds["pass_threshold"] > 70
    assert "held_by_cases" in get_note_codes(report) and "cases_fail" not in get_note_codes(report)


def test_model_thresholds_are_tuned_in_a_base_policy(make_service, tmp_path):
    scorer, _ = train([Example(*comment) for comment in generate_comments(40)])
    base = """\
models: {abuse: models/abuse.json}
rules:
  - {id: sure, when: 'models.abuse > 0.99999 && length > 5', action: block}
  - id: unsure
    when: models.abuse >= 0.00001
    action: escalate
"""
    service = make_service("extends: base.yaml", {"base.yaml": base, "models/abuse.json": scorer.dumps()})
    judge_and_review(service, [*generate_comments(60, seed=3), *[("真是废物", True)] * 5])
    report, source = tune_policy(
        service.store, service.policies, "default", TuningTarget(min_intercept=1, max_false_block=0)
    )
    assert report.met and report.current.review_load > 0.5
    assert 5 / 65 <= report.proposed.review_load < 0.2 and report.proposed in report.curve
    write_candidate(tmp_path / "out" / "next.yaml", "default", source)
    written = RuleEngine.from_file(tmp_path / "out" / "next.yaml").policy
    assert {
        threshold.name: threshold.value for threshold in find_tunable_thresholds(written)
    } == report.proposed.thresholds


def test_words_come_from_overturned_decisions(make_service):
    service = make_service("lists: {drugs: {words: [枪手], action: block}}")
    harmless_samples = [(f"{prefix}是枪手球迷，看了比赛", False) for prefix in ("我", "他", "老王", "小李")]
    harmful_samples = [
        ("招枪手替考", True),
        *((f"{prefix}，出售内部渠道，{index}", True) for index, prefix in enumerate(["你好", "注意", "急"])),
    ]
    judge_and_review(service, [*harmless_samples, *harmful_samples, *generate_comments(20)])
    report = run_tuning(service)
    [suggestion] = report.allow
    assert (suggestion.word, suggestion.overturned, suggestion.upheld) == ("枪手", 4, 1)
    assert len(suggestion.phrases) == 1 and suggestion.phrases[0] in "是枪手球迷"
    assert "出售内部渠道" in [entry.word for entry in report.add]
    assert not any(entry.word in text for entry in report.add for text, harmful in generate_comments(20) if not harmful)
    assert "no_knobs" in get_note_codes(report) and report.files == {}


def test_route_returns_files_that_can_be_published(make_client):
    client = make_client(SCORING_CONFIG, WORD_FILES)
    assert client.get("/api/policies/default/tuning").json["error"]["code"] == "thin_history"
    judge_and_review(client.service, MIXED_LABEL_SAMPLES)
    assert client.get("/api/policies/default/tuning?min_intercept=2").status_code == 422
    report = client.get("/api/policies/default/tuning?min_intercept=0.9").json
    published = client.post("/api/policies/default/publish", json={"files": report["files"], "base": report["base"]})
    assert published.json["active"] == report["version"] != report["base"]


@pytest.mark.parametrize("decision", ["", "decision:\n", "decision: {}\n", "decision: {regenerate: 1}\n"])
def test_missing_score_thresholds_are_inserted(make_engine, decision):
    policy = make_engine(decision + "evaluation: {weights: {risk_score: 1}}").policy
    values = dict(zip(find_tunable_thresholds(policy), (70.5, 33), strict=True))
    source = apply_threshold_values(policy.definition.source, values)
    config = RuleEngine.from_source("default", source, EXTENSIONS).policy.spec.decision
    assert (config.pass_threshold, config.review_threshold) == (70.5, 33)


@pytest.mark.parametrize(
    "path",
    [BUNDLED_DIRECTORY / "config.yaml", *sorted(BUNDLED_DIRECTORY.glob("policies/*.yaml"))],
    ids=lambda path: path.stem,
)
def test_every_shipped_policy_loads_as_a_candidate(tmp_path, path):
    source = PolicySource.from_path(path, BUNDLED_DIRECTORY / "config.yaml")
    original = RuleEngine.from_source("any", source, EXTENSIONS).policy
    write_candidate(tmp_path / "next.yaml", "any", PolicySource.loads(original.definition.source.dumps()))
    copy = RuleEngine.from_file(tmp_path / "next.yaml").policy
    assert (copy.word_lists.fingerprints, copy.spec.rules) == (original.word_lists.fingerprints, original.spec.rules)


def test_candidate_keeps_the_anchor_of_a_rewritten_path(make_engine, tmp_path):
    config = "lists: {a: {action: block, files: [&file words/banned.txt]}, b: {action: mask, files: [*file]}}\n---\n"
    original = make_engine(config, WORD_FILES).policy
    write_candidate(tmp_path / "out" / "next.yaml", "default", original.definition.source)
    candidate = RuleEngine.from_file(tmp_path / "out" / "next.yaml").policy
    assert candidate.word_lists.fingerprints == original.word_lists.fingerprints


def test_grid_matches_brute_force():
    rng = random.Random(0)
    thresholds = [
        TunableThreshold("score", 50, ActionLevel.ESCALATE, False),
        TunableThreshold("soft", 0.5, ActionLevel.CONFIRM, True, "a"),
        TunableThreshold("hard", 0.5, ActionLevel.REJECT, False, "a"),
    ]
    value_choices = ([20, 50, 70, np.nan], [0.1, 0.5, 1, np.nan], [0.1, 0.5, 1, np.nan])
    measurements = [Measurement(rng.choice(list(ActionLevel)), list(map(rng.choice, value_choices))) for _ in range(80)]
    weights, grid = [rng.random() for _ in measurements], ThresholdGrid(thresholds, measurements)
    for level, index in itertools.product(ActionLevel, range(np.prod(grid.shape))):
        score, soft, hard = grid.get_threshold_values(index).values()
        levels = [max(base, 2 * (x < score), 1 * (y >= soft), 3 * (z > hard)) for base, (x, y, z) in measurements]
        expected = sum(weight for weight, actual in zip(weights, levels, strict=True) if actual == level)
        assert grid.sum_weights_at_level(measurements, weights, level).flat[index] == pytest.approx(expected)
