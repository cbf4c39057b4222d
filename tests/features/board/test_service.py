import json
import tracemalloc

import pytest

from panguan import PanguanError
from tests.board_helpers import build_run_log, get_fired_rules, write_log
from tests.helpers import SAMPLE_CONFIG, run_cli, write_files


@pytest.fixture
def service(make_service):
    return make_service()


@pytest.fixture
def directory(tmp_path):
    return write_files(tmp_path, SAMPLE_CONFIG, None).parent


def test_history_needs_five_batches_of_the_same_series(service):
    for _ in range(4):
        service.board(build_run_log())
    service.board(build_run_log(), series="other")
    service.board(build_run_log(), dry_run=True)
    service.judge("x", policy="board", session_id="board:default")
    early = service.board(build_run_log(tokens_per_round=200), dry_run=True)
    assert (early.history, early.median.tokens, early.decision) == (4, None, "pass")
    service.board(build_run_log())
    assert get_fired_rules(service.board(build_run_log(tokens_per_round=120))) == {"tokens-worse"}
    assert service.board(build_run_log(tokens_per_round=200)).blocked
    assert "efficiency-twice-as-bad" in get_fired_rules(service.board(build_run_log(delivery_count=4)))
    assert get_fired_rules(service.board(build_run_log(delivery_count=7, tokens_per_round=80))) == {
        "cheaper-but-emptier"
    }
    assert service.board([build_run_log(drift_count=1), build_run_log()]).decision == "pass"


def test_median_is_of_the_last_twenty_that_know_the_metric(service):
    for tokens in range(100, 125):
        service.board(build_run_log(tokens_per_round=tokens))
    assert service.board(build_run_log(tokens_per_round=None)).median.tokens == 1145
    report = service.board(build_run_log())
    assert (report.history, report.median.tokens) == (20, 1150)


def test_blocked_batches_stay_out_of_the_history_until_a_reviewer_passes_them(service):
    blocked = service.board(build_run_log(drift_count=5))
    assert service.board(build_run_log(), dry_run=True).history == 0
    service.review(blocked.id, "pass", "恭维是剧本要求的")
    assert service.board(build_run_log(), dry_run=True).history == 1


def test_recorded_batch_is_judged_alike_whatever_history_follows(service):
    reports = [
        service.board(build_run_log(tokens_per_round=tokens)) for tokens in (100, 100, 100, 100, 100, 130, 300, 100)
    ]
    assert {report.decision for report in reports} == {"pass", "review", "reject"}
    for report in reports:
        replayed = service.policies.get_engine("board").evaluate(service.records.get_subject(report.id))
        assert replayed.findings == report.findings == service.decision(report.id).findings


def test_callers_cannot_submit_a_batch_s_figures(service):
    with pytest.raises(PanguanError, match="set by the service"):
        service.judge(policy="board", facts={"completion": 1})


def test_control_group(service):
    report = service.board(
        build_run_log(tokens_per_round=150), control=[build_run_log(), build_run_log(delivery_count=6)]
    )
    assert (report.control.tokens, report.control.difference.tokens) == (1000, 500)
    assert (report.control.difference.efficiency, get_fired_rules(report)) == (0.1, {"worse-than-control"})
    assert "：tokens。" in report.findings[0].reason
    assert get_fired_rules(service.board(build_run_log(), control=[build_run_log(), []])) == {"logs-left-out"}


def test_only_the_runs_below_the_mean_are_named(service):
    worst_runs = service.board(
        {"a": build_run_log(), "b": build_run_log(is_done=False, drift_count=2), "c": build_run_log(delivery_count=1)}
    ).drags
    named = {metric: [run.name for run in runs] for metric, runs in worst_runs.items()}
    assert named == {"completion": ["b"], "efficiency": ["c"], "tokens": [], "drift": ["b"]}


def test_markers_patterns_and_lines_are_the_policy_s(make_service):
    policy_yaml = """
extends: board
board: {done: {markers: [收工！]}, opening: {markers: ["[Result]"]}, drift: {turns: [assistant]}}
lists: {flattery: {patterns: ['great (idea|question)']}}
facts: {line.unreadable: {default: 0.5}, line.drift_block: {default: 0.9}}
"""
    service = make_service(SAMPLE_CONFIG, {"policies/mine.yaml": policy_yaml})
    rounds = [{"user": "非常好", "assistant": "[Result] x"}, {"user": "收工！", "assistant": "Great idea"}]
    report = service.board([rounds, []], policy="mine")
    assert (report.completion, report.efficiency, report.drift, report.blocked) == (1, 0.5, 0.5, False)
    assert {"logs-left-out", "drift-high"} <= get_fired_rules(report)


def test_misspelt_drift_list_is_refused(make_engine):
    with pytest.raises(PanguanError, match='Did you mean "flattery"'):
        make_engine("extends: board\nboard: {drift: {lists: [flatery]}}")


def test_rule_that_cannot_be_evaluated_stops_the_pipeline(make_service):
    policy_yaml = "extends: board\nrules: [{id: budget, when: tokens > 5000, action: block}]"
    assert (
        make_service(SAMPLE_CONFIG, {"policies/mine.yaml": policy_yaml})
        .board(build_run_log(tokens_per_round=None), policy="mine")
        .blocked
    )


def test_memory_and_the_ledger_row_do_not_grow_with_the_batch(service):
    def measure_peak_memory(count):
        tracemalloc.start()
        report = service.board(build_run_log(2, 1, index % 2, index) if index % 3 else [] for index in range(count))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (len(report.runs) + len(report.errors), report.runs[-1].name) == (count, f"run {count}")
        return size, len(json.dumps(service.decision(report.id).details))

    service.board(build_run_log())
    (small_peak, _), (large_peak, row) = measure_peak_memory(1500), measure_peak_memory(4500)
    assert large_peak - small_peak < 400_000 and row < 10_000


@pytest.mark.parametrize(
    ("rounds", "flags", "code"),
    [
        (build_run_log(), ["--strict"], 0),
        (build_run_log(drift_count=1), [], 0),
        (build_run_log(drift_count=1), ["--strict"], 1),
        (build_run_log(drift_count=3), [], 1),
    ],
)
def test_exit_code_gates_a_pipeline(directory, rounds, flags, code):
    assert run_cli(directory, "board", write_log(directory / "a.json", rounds), *flags).exit_code == code


def test_low_completion_gates_when_strict_or_against_a_history(directory):
    good, unfinished = (
        write_log(directory / "a.json", build_run_log()),
        write_log(directory / "b.json", build_run_log(is_done=False)),
    )
    assert [run_cli(directory, "board", unfinished, "--dry-run", *flags).exit_code for flags in ([], ["--strict"])] == [
        0,
        1,
    ]
    assert [run_cli(directory, "board", log).exit_code for log in [good] * 5 + [unfinished]] == [0] * 5 + [1]


def test_bad_usage_exits_with_2_and_records_nothing(directory):
    good, empty = write_log(directory / "a.json", build_run_log()), write_log(directory / "b.json", "")
    for arguments in ([], [empty], [good, "gone.json"], [good, "--control", empty], [good, "--policy", "default"]):
        assert run_cli(directory, "board", *arguments).exit_code == 2
    assert json.loads(run_cli(directory, "board", good, "--json").stdout)["id"] == 1


def test_json_has_the_means_on_top(directory):
    write_log(directory / "runs/a.json", build_run_log(tokens_per_round=None))
    write_log(directory / "runs/b.json", build_run_log(30, 12, 3, None, is_done=False))
    write_log(directory / "runs/c.json", "{")
    report = json.loads(run_cli(directory, "board", directory / "runs/*.json", "--json", "--name", "周一").stdout)
    assert [report[key] for key in ("completion", "efficiency", "tokens", "drift")] == [0.5, 0.6, None, 0.05]
    assert (report["pooled"]["efficiency"], len(report["runs"]), report["decision"]) == (0.5, 2, "reject")
    assert "c.json:1: not valid JSON" in report["errors"][0]["error"]
    assert json.loads(run_cli(directory, "explain", report["id"], "--json").stdout)["external_id"] == "周一"


def test_table_names_the_run_and_the_remedy(directory):
    logs = (
        write_log(directory / "[bold]a.json", build_run_log(drift_count=2)),
        write_log(directory / "b.json", build_run_log()),
    )
    output = run_cli(directory, "board", *logs, "--control", logs[1], "--policy", "board-en").output
    assert "WARNING" in output and "+10.0%" in output and "Forbid praise" in output
    assert "[bold]a.json 20.0%, first in round 1: 非常好" in " ".join(output.split())
