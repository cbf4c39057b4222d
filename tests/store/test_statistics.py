import time

from panguan.database import decisions, queue
from panguan.encoding import to_json
from panguan.llm_client import Usage
from panguan.models import Finding
from panguan.store.review_queue import ReviewRequest
from panguan.store.statistics import CountWithRate, Latency, ModelUsageTotals, StatsQuery, Thresholds
from panguan.store.token_budgets import ModelCallInfo
from panguan.timestamps import format_timestamp
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, create_pipeline
from tests.store.review_helpers import execute_statement


def compute_stats(service, **query):
    return service.compute_stats(StatsQuery(**query))


def get_ranking_counts(entries):
    return [(entry.name, entry.hits, entry.reviewed, entry.overturned) for entry in entries]


def test_an_empty_window_has_no_rates_and_no_cost(open_ledger):
    stats = compute_stats(open_ledger())
    assert (stats.total, stats.complaints, stats.latency_p95) == (0, CountWithRate(0, None), Latency(None, None))
    assert stats.spending == ModelUsageTotals(0, 0, None, None, None, 0, 0)


def test_verdicts_hand_offs_and_overturns_are_counted_by_decision(open_ledger):
    service = open_ledger()
    for text in (PASSING_TEXT, REVIEW_TEXT, REJECTED_TEXT + "赌博", REJECTED_TEXT):
        service.judge(text)
    for text in ("刷单返利，刷单返利", "刷单返利"):
        service.judge(text, policy="other")
    for amount in (9999, 1):
        service.judge(policy="other", facts={"amount": amount, "memo": "\0"})
    service.store.review_queue.review_decision("ann", 3, ReviewRequest("pass", "反面教材"))
    service.store.review_queue.review_decision("ann", 5, ReviewRequest("pass", "看错了"))
    service.store.review_queue.review_decision("ann", 5, ReviewRequest("reject", "是广告", replaces=2))
    service.store.review_queue.submit_complaint("local", 4, "不该拦")
    service.store.review_queue.claim_item("ann", 6)
    two_hours_ago = format_timestamp(time.time() - 7200)
    execute_statement(service, queue.update().where(queue.c.decision_id == 2).values(created_at=two_hours_ago))
    stats = compute_stats(service)
    assert stats.verdicts == {"pass": 2, "review": 3, "reject": 3}
    assert (stats.hand_offs, stats.complaints) == (CountWithRate(4, 0.5), CountWithRate(1, 0.125))
    assert [(entry.rule, entry.count) for entry in stats.hand_off_reasons] == [("ads", 2), ("score", 1), ("huge", 1)]
    assert (stats.reviewed, stats.overturned) == (CountWithRate(2, 0.25), CountWithRate(1, 0.5))
    assert get_ranking_counts(stats.words.by_hits) == [("赌博", 2, 1, 1), ("刷单返利", 2, 1, 0)]
    assert get_ranking_counts(stats.words.by_overturns) == [("赌博", 2, 1, 1)]
    assert [age.count for age in stats.backlog.ages] == [2, 1, 0, 0, 0]
    assert stats.backlog.claimed == 1 and 7200 <= stats.backlog.oldest_seconds < 7300
    assert stats.thresholds == [Thresholds("default", 80, 60)]
    other_stats = compute_stats(service, policy="other")
    assert (other_stats.total, other_stats.backlog.count, other_stats.complaints.count, other_stats.thresholds) == (
        4,
        2,
        0,
        [],
    )
    assert get_ranking_counts(other_stats.rules.by_hits) == [("ads", 2, 1, 0), ("huge", 1, 0, 0)]


def test_ranking_distinguishes_a_nul_from_its_escape_sequence(open_ledger):
    service = open_ledger()
    service.judge(PASSING_TEXT)
    findings = to_json([Finding("ads", None, "", word="\\u0000 \\\0")])
    execute_statement(service, decisions.update().values(findings=findings))
    nul = "\0" if service.database.is_sqlite else "\u2400"
    assert [entry.name for entry in compute_stats(service).words.by_hits] == [f"\\u0000 \\{nul}"]


def test_stored_json_is_read_regardless_of_its_formatting(open_ledger):
    service = open_ledger()
    service.judge_batch([{"content": PASSING_TEXT}] * 2)
    findings = '[{"rule" : "r", "action" : "block", "reason" : "", "word" : "w"}]'
    for decision_id, context in enumerate(['{"x": "\\u0000", "ticket": true}', '{"x": {"ticket":true}}'], 1):
        update = decisions.update().where(decisions.c.id == decision_id)
        execute_statement(service, update.values(context=context, findings=findings))
    stats = compute_stats(service)
    assert (stats.hand_offs.count, get_ranking_counts(stats.words.by_hits)) == (1, [("w", 2, 0, 0)])


def test_buckets_bins_and_percentiles_are_correct_at_their_boundaries(open_ledger):
    service = open_ledger()
    service.judge_batch([{"content": PASSING_TEXT}] * 40)
    execute_statement(service, decisions.update().values(rules_ms=decisions.c.id, total_score=79.99))
    execute_statement(service, decisions.update().values(created_at="2026-03-01T15:59:59Z"))
    later_values = {"created_at": "2026-03-01T16:00:00Z", "total_score": 100, "model_ms": decisions.c.id * 10}
    execute_statement(service, decisions.update().where(decisions.c.id > 30).values(later_values))
    stats = compute_stats(service, since="2026-02-01", until="2026-04-01", utc_offset=480)
    days = {bucket.start: bucket.verdicts["pass"] for bucket in stats.timeline if bucket.verdicts["pass"]}
    assert days == {"2026-02-28T16:00:00Z": 30, "2026-03-01T16:00:00Z": 10}
    assert {score_bin.low: score_bin.count for score_bin in stats.scores if score_bin.count} == {75: 30, 95: 10}
    assert stats.latency_p95 == Latency(38, 400)
    assert compute_stats(service, since="2026-02-01", until="2026-03-01T16:00:00Z").total == 30


def test_spending_includes_attempts_and_counts_unknown_usage(open_ledger):
    service = open_ledger()
    service.judge_batch([{"content": PASSING_TEXT}] * 2)
    usage_values = {"model": "m", "prompt_tokens": 10, "completion_tokens": 5}
    execute_statement(service, decisions.update().where(decisions.c.id == 1).values(usage_values))
    assert compute_stats(service).spending == ModelUsageTotals(1, 0, 10, 5, None, 0, 1)
    for model_call in (ModelCallInfo("m", Usage(7, 3, 0.25)), ModelCallInfo("m")):
        create_pipeline(service).record_attempt("discarded", model_call)
    assert compute_stats(service).spending == ModelUsageTotals(3, 2, 17, 8, 0.25, 1, 2)
