import json
import random
import sqlite3
import threading
import time
from contextlib import closing

import pytest
import sqlalchemy as sa

from panguan.database import metadata
from panguan.errors import Unavailable
from panguan.evaluation.replay import replay_decisions
from panguan.store.ledger_rows import is_erased
from panguan.web.app import create_app
from tests.helpers import PASSING_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, query_ledger, run_cli, wait_until
from tests.store.review_helpers import OTHER_POLICY

SECRET = "麒麟玉佩"


@pytest.fixture
def service(make_service):
    return make_service(SAMPLE_CONFIG, {"policies/other.yaml": OTHER_POLICY})


def find_tables_containing(directory, text):
    """Search the raw column values: erased text must not remain in any column, in any format."""
    return {
        name
        for name in metadata.tables
        for row in query_ledger(directory, f"SELECT * FROM {name}")
        if any(isinstance(value, str) and text in value for value in row)
    }


def read_database_files(directory):
    return b"".join(path.read_bytes() for path in directory.glob("decisions.db*"))


def test_user_erasure_removes_the_text_and_keeps_the_record(either_database, service, tmp_path):
    user_id, client = "13812345678", create_app(service).test_client()
    body = {"policy": "other", "content": SECRET, "facts": {"amount": 9999, "memo": SECRET}, "user_id": user_id}
    decision = service.judge(**body, idempotency_key="once")
    service.review(decision.id, "reject", SECRET)
    service.store.review_queue.submit_appeal("local", decision.id, SECRET)
    other_decision = service.judge(PASSING_TEXT, user_id="another")
    assert find_tables_containing(tmp_path, SECRET)
    assert client.post("/api/ledger/erase", json={"user_id": user_id}).json["decisions"] == 1
    assert not find_tables_containing(tmp_path, SECRET)
    assert SECRET.encode() not in read_database_files(tmp_path)
    record = service.decision(decision.id)
    assert (record.erased, record.content, record.decision, record.findings[0].rule) == (True, None, "reject", "huge")
    assert service.decision(other_decision.id).content == PASSING_TEXT
    assert replay_decisions(service.records, service.policies.get_engine("other")).unknown == 1
    assert client.post("/api/judge", json=body, headers={"Idempotency-Key": "once"}).status_code == 409
    assert client.get(f"/api/decisions/{decision.id}").json["erased"]
    assert run_cli(tmp_path, "ledger", "erase", "--decision", other_decision.id).exit_code == 0
    assert run_cli(tmp_path, "ledger", "erase", "--decision", 999).exit_code == 2
    assert not find_tables_containing(tmp_path, PASSING_TEXT)


@pytest.mark.sqlite
def test_erasure_removes_text_from_a_file_with_rearranged_pages(service, tmp_path):
    rng = random.Random(1)
    users = [rng.randrange(4) for _ in range(600)]
    service.judge_batch({"content": f"{SECRET}{n}号" * rng.choice((2, 20, 400)), "user_id": f"u{n}"} for n in users)
    query_ledger(tmp_path, "UPDATE decisions SET created_at = '2020-01-01T00:00:00Z' WHERE id % 3 = 0")
    query_ledger(tmp_path, "DELETE FROM queue")
    assert run_cli(tmp_path, "ledger", "prune", "--older-than=90d").exit_code == 0
    for number in range(4):
        assert f"{SECRET}{number}号".encode() in read_database_files(tmp_path)
        service.erase(user_id=f"u{number}")
        assert not read_database_files(tmp_path).count(f"{SECRET}{number}号".encode())


@pytest.mark.parametrize("target", ["user", "decision"])
def test_erasure_clears_only_the_targeted_chat_session(either_database, service, tmp_path, target):
    order = {"id": "SF90817", "category": "服装", "status": "signed"}
    reply = service.chat("我要退货", "one", user_id="ann", order=order)
    service.chat("我要退货", "one", user_id="bob", order=order | {"id": "SF11223"})
    assert "sessions" in find_tables_containing(tmp_path, "SF90817")
    erased = service.erase(user_id="ann") if target == "user" else service.erase(decision_id=reply.id)
    assert (erased.decisions, erased.sessions) == (1, 1)
    assert not find_tables_containing(tmp_path, "SF90817") and b"SF90817" not in read_database_files(tmp_path)
    assert "sessions" in find_tables_containing(tmp_path, "SF11223")


@pytest.mark.parametrize("target", ["user", "decision", "http"])
def test_erasure_does_not_let_an_order_be_refunded_again(either_database, service, tmp_path, target):
    order = {"id": "SF90817", "category": "服装", "status": "pending", "amount": 199}
    reply = service.chat("我要退款", "one", user_id="ann", order=order)
    assert reply.decision.next_action == "fulfill"
    fields = {"decision_id": reply.id} if target == "decision" else {"user_id": "ann"}
    if target == "http":
        assert create_app(service).test_client().post("/api/ledger/erase", json=fields).json["sessions"] == 1
    else:
        assert service.erase(**fields).sessions == 1
    assert not find_tables_containing(tmp_path, "SF90817")
    assert service.chat("我要退款", "one", user_id="ann", order=order).decision.next_action == "human"


def test_erasure_clears_attempts_with_and_without_a_decision(either_database, make_service, mock_llm, tmp_path):
    service = make_service(SAMPLE_CONFIG, model=mock_llm)
    client = create_app(service).test_client()
    mock_llm.queue_error(400, "bad_request")
    for user, topic in (("ann", SECRET), ("bob", "青铜古镜")):
        assert client.post("/api/judge", json={"topic": topic, "user_id": user}).status_code >= 500
    assert "attempts" in find_tables_containing(tmp_path, SECRET)
    erased = service.erase(user_id="ann")
    assert (erased.decisions, erased.attempts) == (0, 1)
    assert not find_tables_containing(tmp_path, SECRET) and SECRET.encode() not in read_database_files(tmp_path)
    assert find_tables_containing(tmp_path, "青铜古镜")


def test_erasure_clears_undelivered_webhooks(either_database, make_service, mock_llm, tmp_path):
    mock_llm.queue_raw_response("", status=500)
    endpoint = f"{{url: '{mock_llm.base_url}', secret: a key of twenty-four b.., events: [reviewed]}}"
    service = make_service(f"{SAMPLE_CONFIG}review: {{webhooks: {{ops: {endpoint}}}}}\n")
    for reason in (SECRET, "无妨"):
        service.review(service.judge(REVIEW_TEXT).id, "pass", reason)
    wait_until(lambda: len(query_ledger(tmp_path, "SELECT id FROM deliveries WHERE last_error IS NOT NULL")) == 2)
    assert "deliveries" in find_tables_containing(tmp_path, SECRET)
    service.erase(decision_id=1)
    rows = query_ledger(tmp_path, "SELECT payload FROM deliveries ORDER BY id")
    assert [json.loads(payload)["data"]["review"]["reason"] for (payload,) in rows] == ["已删除 (erased)", "无妨"]
    assert not find_tables_containing(tmp_path, SECRET) and SECRET.encode() not in read_database_files(tmp_path)


@pytest.mark.sqlite
def test_lock_timeout_is_extended_only_during_an_erasure(make_service, tmp_path):
    service, other_service = make_service(SAMPLE_CONFIG + "database: {busy_seconds: 0.1}\n"), make_service()
    decision, decision_ids = service.judge(SECRET), []
    judge_thread = threading.Thread(target=lambda: decision_ids.append(other_service.judge(PASSING_TEXT).id))

    with closing(sqlite3.connect(tmp_path / "decisions.db", isolation_level=None)) as lock_connection:

        def simulate_slow_vacuum(connection, cursor, statement, *_):
            if statement == "VACUUM":
                lock_connection.execute("BEGIN IMMEDIATE")
                judge_thread.start()
                time.sleep(0.6)
                lock_connection.execute("ROLLBACK")
                judge_thread.join()

        sa.event.listen(service.database._engine, "before_cursor_execute", simulate_slow_vacuum)
        service.erase(decision_id=decision.id)
        assert decision_ids == [2]
        lock_connection.execute("BEGIN IMMEDIATE")
        with pytest.raises(Unavailable, match="locked"):
            other_service.judge(PASSING_TEXT)


def test_erased_flag_is_read_from_the_top_level_of_the_context():
    assert is_erased('{"now": 1, "erased": true}')
    assert not is_erased('{"signals": {"erased":true}}')


def test_user_erasure_covers_the_later_steps_of_a_trace_until_it_names_another_user(either_database, service, tmp_path):
    steps = [("t", None), ("t", "u1"), ("t", None), ("other", None), ("t", "u2"), ("t", None), ("t", "u1"), ("t", None)]
    for trace_id, user_id in [*steps, ("t", None)]:
        service.judge(SECRET, trace_id=trace_id, user_id=user_id)
    query_ledger(tmp_path, "UPDATE decisions SET caller = 'another key' WHERE id = 9")
    assert run_cli(tmp_path, "ledger", "erase", "--user", "u1").exit_code == 0
    assert query_ledger(tmp_path, "SELECT id FROM decisions WHERE content IS NULL ORDER BY id") == [
        (2,),
        (3,),
        (7,),
        (8,),
    ]


def test_user_erasure_covers_the_attempts_of_a_later_step(either_database, service, tmp_path):
    service.judge(PASSING_TEXT, trace_id="t", user_id="u1")
    for trace_id in ("t", "other"):
        columns = "request_id, created_at, policy, policy_version, caller, outcome, trace_id, content"
        values = f"'r', '2999-01-01T00:00:00Z', 'default', 'v', 'local', 'partial', '{trace_id}', '{SECRET}'"
        query_ledger(tmp_path, f"INSERT INTO attempts ({columns}) VALUES ({values})")
    assert run_cli(tmp_path, "ledger", "erase", "--user", "u1").exit_code == 0
    assert query_ledger(tmp_path, "SELECT content FROM attempts ORDER BY id") == [(None,), (SECRET,)]


@pytest.mark.parametrize("heading", ["User ID", "userId", "UID", "用户ＩＤ", "用户编号"])
def test_user_erasure_finds_the_rows_of_a_spreadsheet(service, tmp_path, heading):
    (tmp_path / "in.csv").write_text(f"{heading},内容\nu1,{SECRET}\nu2,你好\n", encoding="utf-8")
    run_cli(tmp_path, "batch", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    run_cli(tmp_path, "ledger", "erase", "--user", "u1")
    assert query_ledger(tmp_path, "SELECT content FROM decisions ORDER BY id") == [(None,), ("你好",)]


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        (
            "/v1/chat/completions",
            {"messages": [{"role": "user", "content": f"{SECRET}赌博"}], "safety_identifier": "u1"},
        ),
        (
            "/beta/litellm_basic_guardrail_api",
            {"input_type": "request", "texts": [SECRET], "request_data": {"user_api_key_end_user_id": "u1"}},
        ),
    ],
)
def test_user_erasure_finds_the_end_user_of_a_gateway_request(service, tmp_path, path, fields):
    create_app(service).test_client().post(path, json={"model": "m", **fields})
    assert find_tables_containing(tmp_path, SECRET)
    run_cli(tmp_path, "ledger", "erase", "--user", "u1")
    assert not find_tables_containing(tmp_path, SECRET)
