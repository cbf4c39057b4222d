import json
import time

from panguan.timestamps import format_timestamp
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, query_ledger, run_cli


def test_pruning_keeps_open_reviews_and_recent_decisions(open_ledger, tmp_path):
    service = open_ledger()
    rejected, queued = service.judge(REJECTED_TEXT), service.judge(REVIEW_TEXT)
    service.review(rejected.id, "reject", "确认")
    service.judge_batch([{"content": REJECTED_TEXT}] * 250)
    query_ledger(tmp_path, "UPDATE decisions SET created_at = '2020-01-01T00:00:00Z'")
    recent = service.judge(PASSING_TEXT)
    for options in (["--dry-run"], []):
        report = json.loads(run_cli(tmp_path, "ledger", "prune", "--older-than=90d", "--json", *options).stdout)
        assert (report["decisions"], report["kept_for_review"]) == (251, 1)
    assert query_ledger(tmp_path, "SELECT id FROM decisions ORDER BY id") == [(queued.id,), (recent.id,)]
    for table in ("reviews", "decision_rules"):
        assert not query_ledger(tmp_path, f"SELECT * FROM {table} WHERE decision_id NOT IN (SELECT id FROM decisions)")


def test_pruning_refuses_the_unit_that_means_minutes_or_months(open_ledger, tmp_path):
    open_ledger().judge_batch([{"content": REJECTED_TEXT}] * 3)
    for decision_id, age_days in enumerate([187, 184, 1], 1):
        created_at = format_timestamp(time.time() - age_days * 86_400)
        query_ledger(tmp_path, f"UPDATE decisions SET created_at = '{created_at}' WHERE id = {decision_id}")
    result = run_cli(tmp_path, "ledger", "prune", "--older-than=6m")
    assert result.exit_code != 0 and "6mo for months or 6min for minutes" in result.stderr
    for age, expected_ids in [("6M", [1, 2, 3]), ("6mo", [2, 3]), ("6min", [])]:
        run_cli(tmp_path, "ledger", "prune", "--older-than", age)
        assert [row[0] for row in query_ledger(tmp_path, "SELECT id FROM decisions ORDER BY id")] == expected_ids
