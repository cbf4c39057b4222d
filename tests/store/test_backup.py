import json

import pytest

from tests import servers
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, query_ledger, run_cli


def test_backup_is_a_usable_ledger_and_overwrites_no_file(open_ledger, tmp_path):
    open_ledger().judge(PASSING_TEXT)
    (backup_directory := tmp_path / "backup").mkdir()
    results = [run_cli(tmp_path, "ledger", "backup", backup_directory / "decisions.db") for _ in range(2)]
    assert [result.exit_code for result in results] == [0, 2]
    (backup_directory / "config.yaml").write_text(SAMPLE_CONFIG, encoding="utf-8")
    assert json.loads(run_cli(backup_directory, "judge", REJECTED_TEXT, "--json").stdout)["id"] == 2
    rows = query_ledger(backup_directory, "SELECT content FROM decisions ORDER BY id")
    assert rows == [(PASSING_TEXT,), (REJECTED_TEXT,)]


@pytest.mark.full
@pytest.mark.sqlite
def test_move_copies_all_rows_once_and_rejects_a_target_with_other_rows(make_service, postgres, tmp_path):
    service, url = make_service(), postgres.create_schema()
    service.judge_batch({"content": text} for text in (REVIEW_TEXT, "a\0b\\u0000", PASSING_TEXT))
    query_ledger(tmp_path, "INSERT INTO sketched VALUES (1, 's', 1, x'00ff')")
    query_ledger(tmp_path, "DELETE FROM decisions WHERE id = 3")
    results = [run_cli(tmp_path, "ledger", "move", url, "--json") for _ in range(2)]
    assert [json.loads(result.stdout)["copied"] for result in results] == [True, False]
    assert servers.query_postgres(url, "SELECT bands FROM sketched") == [(b"\0\xff",)]
    expected_record = service.decision(1)
    service.judge(REJECTED_TEXT)
    assert "not empty" in run_cli(tmp_path, "ledger", "move", url).output
    postgres_service = make_service(f"{SAMPLE_CONFIG}database: {{url: '{url}'}}")
    assert (postgres_service.decision(1), postgres_service.judge("a\0").id) == (expected_record, 4)
