import csv
import io
import json
import os
import subprocess
import sys
import threading
import time

import openpyxl
import pytest

from panguan.auth import LOCAL_CALLER, Caller
from panguan.errors import Conflict, Forbidden, InvalidInput, Unavailable
from panguan.lab.batch import Options, judge_file, judge_table
from panguan.lab.tables import open_table
from tests.helpers import (
    PASSING_TEXT,
    PROJECT_ROOT,
    REJECTED_TEXT,
    REVIEW_TEXT,
    SAMPLE_CONFIG,
    query_ledger,
    run_cli,
    wait_until,
    write_files,
)
from tests.mock_llm import MockCompletion, RawResponse

PHONE = "13812345678"
AMOUNT_POLICY = """\
facts: {amount: {type: number}, order.id: {type: string}, order.paid: {type: boolean, default: true}}
pii: {mobile: mask}
rules:
  - {id: large, when: amount > 5000 || !order.paid, action: block, reason: "{order.id} {amount}", set: {to: human}}
"""


def to_jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def read_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return [json.loads(line) for line in file] if path.suffix == ".jsonl" else list(csv.DictReader(file))


def run_batch(directory, source, output="out.jsonl", *options, code=0):
    result = run_cli(directory, "batch", directory / source, "-o", directory / output, *options)
    assert result.exit_code == code, result.output
    return read_rows(directory / output)


def count_decisions(directory):
    return query_ledger(directory, "SELECT count(*) FROM decisions")[0][0]


def start_batch_process(directory, source):
    command = [sys.executable, "-m", "panguan", "batch", source, "-o", "out.jsonl"]
    return subprocess.Popen(command, cwd=directory, env={**os.environ, "PYTHONPATH": str(PROJECT_ROOT)})


class Interrupted(Exception):
    pass


def run_interrupted_batch(service, directory):
    def interrupt_batch(*_):
        raise Interrupted

    with pytest.raises(Interrupted):
        judge_file(
            service.judge_service,
            open_table(directory / "in.jsonl"),
            directory / "out.jsonl",
            Options(),
            interrupt_batch,
        )


def test_a_line_gains_a_whole_unmasked_decision_and_keeps_its_own_fields(tmp_path, make_service):
    text = f"{PASSING_TEXT}电话{PHONE}。"
    service = make_service(files={"in.jsonl": to_jsonl([{"id": "a", "text": text, "stage": "draft"}])})
    [line] = run_batch(tmp_path, "in.jsonl")
    direct = service.judge(text)
    assert (line["id"], line["panguan_id"], line["stage"], line["content"]) == ("a", 1, "draft", text)
    assert (line["decision"], line["scores"], line["hit_keywords"]) == ("pass", direct.scores, direct.hit_keywords)
    assert {"request_id", "created_at", "source", "action", "weighted", "findings", "outputs", "policy"} < line.keys()
    assert PHONE not in query_ledger(tmp_path, "SELECT content FROM decisions")[0][0]


def test_a_gbk_sheet_with_a_title_becomes_a_workbook_with_no_formula(tmp_path):
    table = f'剧本清单\r\n\r\n编号;正文\r\n007;"{PASSING_TEXT}\n完。"\r\n\r\n008;=1+1{REJECTED_TEXT}\r\n'
    write_files(tmp_path, SAMPLE_CONFIG, {"in.csv": table.encode("gbk")})
    assert run_cli(tmp_path, "batch", tmp_path / "in.csv", "--column", "正文", "-o", tmp_path / "o.xlsx").exit_code == 0
    header, first, second = openpyxl.load_workbook(tmp_path / "o.xlsx").active.iter_rows()
    assert [cell.value for cell in header[:4]] == ["编号", "正文", "decision", "action"]
    assert (first[0].value, first[2].value, second[2].value, second[1].data_type) == ("007", "pass", "reject", "s")


def test_an_invalid_row_gets_its_error_and_the_others_are_judged(tmp_path):
    write_files(
        tmp_path,
        SAMPLE_CONFIG,
        {"in.jsonl": to_jsonl([{"content": PASSING_TEXT}, {"content": "长" * 200_001}]) + "{oops\n"},
    )
    rows = run_batch(tmp_path, "in.jsonl", "out.csv")
    assert [row["decision"] for row in rows] == ["pass", "", ""]
    assert "limit" in rows[1]["error"] and "in.jsonl:3" in rows[2]["error"]
    assert count_decisions(tmp_path) == 1


def test_columns_named_as_facts_are_facts_and_an_unreadable_one_never_passes(tmp_path):
    table = f"content,amount,order.id,order.paid\n{PHONE},10,1,是\nb,6000,007,\nc,10,2,no\nd,很多,3,\n"
    write_files(tmp_path, AMOUNT_POLICY, {"in.csv": table})
    rows = run_batch(tmp_path, "in.csv", "out.csv")
    assert [row["action"] for row in rows] == ["mask", "block", "block", "escalate"]
    assert (rows[0]["masked_content"], rows[1]["reasons"], rows[1]["outputs"]) == (
        "*" * 11,
        "007 6000",
        '{"to":"human"}',
    )


@pytest.mark.parametrize(
    ("table", "action"),
    [
        ('content, Amount\na,"6,000.50"', "block"),
        ("content,amount\na,６０００", "block"),
        ("content,amount\na,6.000", "allow"),
        ("content;amount\na;6.000", "escalate"),
        ("amount,order.id\n10,a", "allow"),
    ],
)
def test_a_number_is_read_as_people_write_it_or_not_at_all(tmp_path, table, action):
    write_files(tmp_path, AMOUNT_POLICY, {"in.csv": table})
    assert run_batch(tmp_path, "in.csv")[0]["action"] == action


def test_a_text_under_an_unusual_heading_is_not_left_unjudged(tmp_path):
    write_files(tmp_path, AMOUNT_POLICY, {"in.csv": "故事,amount\n赌博,1\n"})
    assert "--facts-only" in run_cli(tmp_path, "batch", tmp_path / "in.csv", "-o", tmp_path / "out.csv").stderr
    assert run_batch(tmp_path, "in.csv", "out.jsonl", "--facts-only")[0]["content"] is None


def test_topics_are_written_with_bounded_concurrency_and_a_failure_stays_in_its_row(tmp_path, mock_llm):
    running, lock, peak = set(), threading.Lock(), []

    def build_completion(body):
        with lock:
            running.add(id(body))
            peak.append(len(running))
        time.sleep(0.05)
        running.discard(id(body))
        return (
            RawResponse({"error": {"message": "no"}}, status=400)
            if "坏题" in str(body)
            else MockCompletion(PASSING_TEXT)
        )

    mock_llm.queue_reply(build_completion)
    write_files(tmp_path, SAMPLE_CONFIG, {"in.csv": "主题,风格\n" + "修仙,诙谐\n" * 8 + "坏题,\n"}, mock_llm)
    rows = run_batch(tmp_path, "in.csv", "out.csv", "--concurrency", "3")
    assert [row["generated"] for row in rows] == [PASSING_TEXT] * 8 + [""]
    assert rows[8]["error"] and 1 < max(peak) <= 3
    assert sum("诙谐" in str(body) for body in mock_llm.requests) == 8


def test_a_file_of_which_no_row_can_be_judged_fails(tmp_path, mock_llm):
    write_files(tmp_path, SAMPLE_CONFIG, {"in.txt": "修仙\n"}, mock_llm.queue_error(401))
    assert run_batch(tmp_path, "in.txt", "out.jsonl", "--topics", code=1)[0]["error"]["code"]


def test_a_killed_run_records_no_row_twice(tmp_path, make_service):
    make_service(files={"in.jsonl": to_jsonl({"n": n, "text": f"{PASSING_TEXT}{n}。"} for n in range(12_000))})
    process = start_batch_process(tmp_path, "in.jsonl")
    wait_until(lambda: count_decisions(tmp_path), 60)
    process.kill()
    process.wait()
    assert count_decisions(tmp_path) < 12_000 and not (tmp_path / "out.jsonl").exists()
    lines = run_batch(tmp_path, "in.jsonl")
    assert [line["n"] for line in lines] == list(range(12_000))
    assert {line["id"]: line["text"] for line in lines} == dict(
        query_ledger(tmp_path, "SELECT id, content FROM decisions")
    )
    assert [path.name for path in tmp_path.glob("out*")] == ["out.jsonl"]


@pytest.mark.full
def test_a_killed_run_repeats_only_the_model_calls_in_flight(tmp_path, mock_llm, make_service):
    make_service(
        SAMPLE_CONFIG,
        {"in.jsonl": to_jsonl({"topic": f"修仙{n}"} for n in range(64))},
        mock_llm.queue_completion(PASSING_TEXT, delay=0.1),
    )
    process = start_batch_process(tmp_path, "in.jsonl")
    wait_until(lambda: count_decisions(tmp_path) > 16, 60)
    process.kill()
    process.wait()
    assert [line["content"] for line in run_batch(tmp_path, "in.jsonl")] == [PASSING_TEXT] * 64
    assert count_decisions(tmp_path) == 64 and len(mock_llm.requests) <= 64 + 8


def test_a_resumed_row_reads_as_it_would_have(tmp_path, make_service):
    rows = [{"text": f"电话{PHONE}", "facts": {"amount": 9000, "order": {"id": PHONE}}}]
    run_interrupted_batch(
        make_service(AMOUNT_POLICY.replace("mobile: mask", ""), {"in.jsonl": to_jsonl(rows)}), tmp_path
    )
    [resumed], [fresh] = run_batch(tmp_path, "in.jsonl"), run_batch(tmp_path, "in.jsonl")
    assert (resumed["id"], fresh["id"], resumed["content"]) == (1, 2, f"电话{PHONE}")
    generated_fields = dict.fromkeys(("id", "request_id", "created_at"))
    assert resumed | generated_fields == fresh | generated_fields


@pytest.mark.parametrize(
    "change", [{"config.yaml": SAMPLE_CONFIG.replace("赌博", "修仙")}, {"in.jsonl": f'"{REJECTED_TEXT}"'}]
)
def test_another_policy_or_file_is_judged_afresh(tmp_path, make_service, change):
    run_interrupted_batch(make_service(files={"in.jsonl": to_jsonl([PASSING_TEXT])}), tmp_path)
    write_files(tmp_path, SAMPLE_CONFIG, change)
    assert [(line["id"], line["decision"]) for line in run_batch(tmp_path, "in.jsonl")] == [(2, "reject")]


def test_another_sheet_is_judged_afresh(tmp_path, make_service):
    book, judge_service = openpyxl.Workbook(), make_service().judge_service
    for name, text in (("a", PASSING_TEXT), ("b", REJECTED_TEXT)):
        sheet = book.create_sheet(name)
        sheet.append(["正文"])
        sheet.append([text])
    book.save(tmp_path / "in.xlsx")
    with pytest.raises(ZeroDivisionError):
        judge_file(
            judge_service,
            open_table(tmp_path / "in.xlsx", sheet="a"),
            tmp_path / "out.jsonl",
            Options(),
            lambda *_: 1 / 0,
        )
    assert run_batch(tmp_path, "in.xlsx", "out.jsonl", "--sheet", "b")[0]["decision"] == "reject"


def test_a_truncated_file_records_nothing(tmp_path):
    write_files(tmp_path, SAMPLE_CONFIG, {"in.csv": "id,content\n" + "1,a\n" * 2500 + '2,"open\n3,b\n'})
    result = run_cli(tmp_path, "batch", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert (result.exit_code, "in.csv:2502" in result.stderr, count_decisions(tmp_path)) == (2, True, 0)
    assert not list(tmp_path.glob("out*"))


def test_two_runs_cannot_share_an_output(tmp_path, make_service):
    service = make_service(files={"in.txt": PASSING_TEXT})
    arguments = service.judge_service, open_table(tmp_path / "in.txt"), tmp_path / "out.csv", Options()
    with pytest.raises(Conflict, match="Another batch"):
        judge_file(*arguments, lambda *_: judge_file(*arguments))


def test_a_failing_ledger_writes_no_verdict(tmp_path, make_service):
    service = make_service(files={"in.txt": PASSING_TEXT})
    query_ledger(tmp_path, "ALTER TABLE decisions RENAME TO gone")
    with pytest.raises(Unavailable):
        judge_file(service.judge_service, open_table(tmp_path / "in.txt"), tmp_path / "out.csv", Options())
    assert not (tmp_path / "out.csv").exists()


def test_an_upload_is_limited_and_recorded_under_its_caller(tmp_path, make_service):
    judge_service = make_service(files={"in.txt": f"{PASSING_TEXT}\n{REVIEW_TEXT}\n"}).judge_service
    table, target = open_table(tmp_path / "in.txt"), io.BytesIO()
    with pytest.raises(InvalidInput, match="more than 1 rows"):
        judge_table(judge_service, LOCAL_CALLER, table, target, suffix=".csv", max_rows=1)
    with pytest.raises(Forbidden):
        judge_table(judge_service, Caller("ann", "judge", policies=("other",)), table, target, suffix=".csv")
    summary = judge_table(judge_service, Caller("ann", "judge"), table, target, suffix=".csv", max_rows=2)
    assert summary.verdicts == {"pass": 1, "review": 1, "reject": 0}
    assert query_ledger(tmp_path, "SELECT caller FROM decisions") == [("ann",)] * 2


def test_messages_of_a_session_are_answered_in_order_and_each_run_has_its_own(tmp_path):
    turns = [
        ("a", "我要退款"),
        ("b", "你好"),
        ("", "我要退款"),
        ("a", "订单号是 A12345678"),
        ("b", ""),
        ("a", "转人工"),
    ]
    write_files(
        tmp_path, SAMPLE_CONFIG, {"in.csv": "session_id,user_message\n" + "".join(f"{s},{m}\n" for s, m in turns)}
    )
    first, second = (run_batch(tmp_path, "in.csv", "out.csv", "--policy", "support") for _ in range(2))
    assert [bool(row["reply"]) for row in first] == [True] * 4 + [False, True] and first[4]["error"]
    ids = [int(row["decision_id"]) for row in first if row["session_id"] == "a"]
    assert ids == sorted(ids) and first[5]["next_action"] == "human"
    assert [row["reply"] for row in first] == [row["reply"] for row in second]
    assert query_ledger(tmp_path, "SELECT count(DISTINCT session_id) FROM decisions") == [(6,)]
