"""A policy change across two workers: on SQLite, and with `-m full` on PostgreSQL."""

from panguan.deployment.remote_edits import build_edited_source, preview_publish
from panguan.deployment.status import build_canary_report, get_policy_status
from panguan.lab.batch import Options, judge_file
from panguan.lab.tables import open_table
from tests.helpers import PASSING_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, wait_until
from tests.lab.batch.test_runner import run_interrupted_batch

EDIT = {"config.yaml": SAMPLE_CONFIG.replace("赌博", "小镇")}


def test_every_worker_follows_a_canary_its_promotion_and_a_rollback(open_ledger):
    worker, other_worker = open_ledger(), open_ledger()

    def sample_verdicts():
        return {other_worker.judge(REVIEW_TEXT, user_id=f"u{index}").decision for index in range(12)}

    worker.review(worker.judge(REVIEW_TEXT).id, "reject", "不宜")
    preview = preview_publish(worker.records, worker.policies, "default", EDIT, since="1h")
    assert (preview.replay.changed, preview.replay.reviewers.after) == (1, 1)
    source = build_edited_source(worker.policies, "default", EDIT)
    worker.publisher.publish_version("default", source, "ann", "", canary_share=0.5)
    wait_until(lambda: sample_verdicts() == {"review", "reject"})
    report = build_canary_report(worker.records, worker.policies, "default")
    assert report.canary.total == report.canary.verdicts["reject"] > 0
    worker.publisher.end_canary("default", True, "ann", "")
    wait_until(lambda: sample_verdicts() == {"reject"})
    worker.publisher.roll_back("default", "ann", "")
    wait_until(lambda: sample_verdicts() == {"review"})


def test_a_changed_file_is_published_only_on_sqlite(open_ledger):
    first_version = open_ledger().policies.get_loaded_versions()["default"]
    service = open_ledger("language: en\n")
    file_state = get_policy_status(service.policies, "default").file_state
    is_unchanged = service.policies.get_loaded_versions()["default"] == first_version
    assert (file_state, is_unchanged) == (("active", False) if service.database.is_sqlite else ("held", True))


def test_an_interrupted_batch_finds_its_rows_in_the_ledger(open_ledger, tmp_path):
    service = open_ledger()
    (tmp_path / "in.jsonl").write_text(f'"{PASSING_TEXT}"\n' * 2500, encoding="utf-8")
    run_interrupted_batch(service, tmp_path)
    summary = judge_file(service.judge_service, open_table(tmp_path / "in.jsonl"), tmp_path / "out.jsonl", Options())
    assert (summary.total, summary.resumed, service.judge(PASSING_TEXT).id) == (2500, 1000, 2501)
