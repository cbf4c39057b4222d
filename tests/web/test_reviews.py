import csv
import io
import json

import openpyxl
import pytest

from panguan.errors import InvalidInput
from panguan.lab.export import export_ledger
from panguan.store.records import Filter
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, run_cli

PASS_REVIEW = {"decision": "pass", "reason": "没问题"}


def test_a_review_needs_no_claim_and_sets_the_final_decision(make_client):
    client = make_client()
    client.post("/api/judge", json={"content": REVIEW_TEXT})
    for invalid_body in (
        {"decision": "review", "reason": "x"},
        {"decision": "pass"},
        PASS_REVIEW | {"reason": "长" * 2001},
    ):
        assert client.post("/api/decisions/1/review", json=invalid_body).status_code == 422
    assert client.post("/api/decisions/9/review", json=PASS_REVIEW).status_code == 404
    assert [client.post("/api/decisions/1/review", json=PASS_REVIEW).status_code for _ in range(2)] == [200, 409]
    record = client.get("/api/decisions/1").json
    assert (record["decision"], record["final_decision"]) == ("review", "pass")


def test_the_queue_is_worked_through_the_api(make_client):
    client = make_client()
    client.service.judge_batch([{"content": REVIEW_TEXT}] * 2)
    assert client.post("/api/queue/claim").json["item"]["decision_id"] == 1
    assert client.post("/api/queue/1/release").status_code == 200
    assert client.get("/api/queue/1").json["claimed_by"] is None
    assert client.post("/api/queue/2/claim").json["item"]["claimed_by"] == "local"
    assert client.post("/api/queue/review", json=PASS_REVIEW | {"ids": [1, 2]}).json["reviewed"] == [1, 2]
    assert client.post("/api/queue/claim").json == {"item": None}
    assert client.get("/api/stats").json["overturned"] == {"count": 2, "rate": 1}
    for path in ("queue?cursor=x", "stats?since=soon", "stats?since=1h&until=2h", "decisions/export?format=exe"):
        assert client.get(f"/api/{path}").status_code == 422, path
    for path in ("stats?since=0001-01-01&until=9999-12-31", "stats?since=0001-01-01&utc_offset=480"):
        assert client.get(f"/api/{path}").status_code == 200, path
    assert "/api/stats" in client.get("/openapi.json").json["paths"]


def test_a_judge_key_reaches_only_its_own_decisions(make_client, tmp_path):
    make_client()
    keys = (run_cli(tmp_path, "keys", "add", name, "--role", "judge", "--json").stdout for name in ("shop", "rival"))
    shop, rival = ({"Authorization": f"Bearer {json.loads(key)['key']}"} for key in list(keys))
    client = make_client()
    client.post("/api/judge", json={"content": REJECTED_TEXT}, headers=shop)
    for path in ("appeal", "complaint"):
        replies = [
            client.post(f"/api/decisions/1/{path}", json={"reason": "不服"}, headers=key) for key in (rival, shop, shop)
        ]
        assert [reply.status_code for reply in replies] == [404, 200, 409]
    assert client.post("/api/decisions/1/review", json=PASS_REVIEW, headers=shop).status_code == 403
    assert {client.get(f"/api/{path}", headers=shop).status_code for path in ("queue", "stats", "webhooks")} == {403}
    for key, is_visible in ((shop, True), (rival, False)):
        with client.get("/api/decisions/export?caller=shop", headers=key) as reply:
            assert (REJECTED_TEXT in reply.text) is is_visible


def test_an_export_keeps_text_as_text_and_refuses_too_many_rows(make_client):
    client = make_client()
    client.service.judge_batch([{"content": text} for text in ("=1+1", PASSING_TEXT, REJECTED_TEXT)])
    client.post("/api/decisions/3/review", json=PASS_REVIEW)
    with client.get("/api/decisions/export?decision=reject") as reply:
        rows = list(csv.DictReader(io.StringIO(reply.data.decode("utf-8-sig"))))
    assert [(row["content"], row["final_decision"]) for row in rows] == [("'=1+1", "reject"), (REJECTED_TEXT, "pass")]
    with client.get("/api/decisions/export?format=xlsx") as reply:
        sheet = openpyxl.load_workbook(io.BytesIO(reply.data)).active
    assert (sheet.max_row, sheet["C2"].value, sheet["C2"].data_type) == (4, "=1+1", "s")
    records = client.service.records
    assert export_ledger(records, Filter(decision="reject"), io.BytesIO(), suffix="csv", limit=2) == 2
    with pytest.raises(InvalidInput, match="More than 2"):
        export_ledger(records, Filter(), io.BytesIO(), suffix="csv", limit=2)
