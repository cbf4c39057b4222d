import json
import random

import pytest

from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, query_ledger

NESTED = '{"facts":' + '{"a":' * 64 + "1" + "}" * 65


def test_reply_has_the_documented_shape_and_readable_chinese(make_client):
    reply = make_client().post(
        "/api/judge", data=json.dumps({"content": "少年修仙时沉迷赌 博，一夜之间就输光了整座山门。"})
    )
    assert reply.status_code == 200
    assert "修仙" in reply.text
    decision = reply.json
    assert list(decision) == [
        *("id", "request_id", "created_at", "content", "source", "decision", "action", "total_score", "scores"),
        *("weighted", "hit_risk_words", "hit_keywords", "findings", "outputs", "policy", "stage"),
    ]
    expected = {"rule": "risk_words", "action": "block", "word": "赌博", "start": 7, "end": 10, "via": "separated"}
    assert decision["findings"][0].items() >= expected.items()
    assert decision["request_id"] == reply.headers["X-Request-Id"]


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "empty"),
        (b"{", 400, "not valid JSON"),
        ('{"content":"赌博"}'.encode("gbk"), 400, "UTF-8"),
        (rb'{"content":"\ud800"}', 400, "surrogate"),
        (rb'{"facts":{"\udc00":1}}', 400, "surrogate"),
        (b'{"facts":{"a":NaN}}', 400, "not valid JSON"),
        (b"[]", 422, "object"),
        (b"{}", 422, "topic"),
        (b'{"content":1}', 422, "content"),
        (b'{"contnet":"a"}', 422, 'Did you mean "content"?'),
        (b'{"content":"a","topic":"b"}', 422, "not both"),
        (b'{"topic":" "}', 422, "empty"),
        (b'{"content":"a","stage":"later"}', 422, "stage"),
        (b'{"content":"a","policy":"../config"}', 422, "No policy"),
        (b'{"facts":{"a":1}}', 422, "declares no fact"),
        (NESTED, 422, "64 levels"),
        (b"[" * 200_000, 422, "64 levels"),
        (json.dumps({"content": "a" * 200_001}), 422, "200,000"),
        (json.dumps({"topic": "a" * 2001}), 422, "2,000"),
        (b" " * (4 * 2**20 + 1), 413, "4,194,304"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_request_gets_a_clear_error_and_no_row(make_client, tmp_path, body, status, cause):
    reply = make_client().post("/api/judge", data=body)
    assert reply.status_code == status
    assert list(reply.json["error"]) == ["code", "message", "request_id"]
    assert cause in reply.json["error"]["message"]
    assert query_ledger(tmp_path, "SELECT * FROM decisions") == []


def test_no_body_is_a_server_error(make_client):
    client, rng = (
        make_client(SAMPLE_CONFIG + "facts: {a: {type: map}, b: {type: date}, c: {type: list}}"),
        random.Random(5),
    )
    atoms = [None, True, 0, -1, 1e308, 10**30, "", "\0", "赌博", "default", "output", "9" * 30]

    def generate_value(depth):
        shape = rng.randrange(4) if depth else 0
        if shape == 3:
            return {rng.choice("abc."): generate_value(depth - 1) for _ in range(2)}
        return [generate_value(depth - 1)] if shape == 2 else rng.choice(atoms)

    fields = ["content", "facts", "facts", "topic", "style", "extra", "policy", "stage", "external_id", "user_id"]
    bodies = [{rng.choice(fields): generate_value(3) for _ in range(rng.randrange(1, 3))} for _ in range(600)]
    assert {client.post("/api/judge", json=body).status_code for body in bodies} == {200, 422}


@pytest.mark.parametrize(
    ("path", "status"),
    [("/api/none", 404), ("/api/judge", 405), ("/api/decisions/9", 404), ("/api/decisions/" + "9" * 30, 404)],
)
def test_errors_under_api_are_json(make_client, path, status):
    reply = make_client().get(path)
    assert (reply.status_code, list(reply.json)) == (status, ["error"])


def test_batch_answers_in_order_with_the_strictest_verdict(make_client):
    items = [{"content": content} for content in (PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT)]
    reply = make_client().post("/api/judge/batch", json={"items": items}).json
    assert [(decision["id"], decision["decision"]) for decision in reply["results"]] == [
        (1, "pass"),
        (2, "reject"),
        (3, "review"),
    ]
    assert reply["decision"] == "reject"


@pytest.mark.parametrize(
    ("items", "cause"), [([{"content": "a"}, {}], "items[1]"), ([], "items"), ([{"content": "a"}] * 1001, "1,000")]
)
def test_bad_batch_is_refused_whole(make_client, tmp_path, items, cause):
    reply = make_client().post("/api/judge/batch", json={"items": items})
    assert (reply.status_code, query_ledger(tmp_path, "SELECT * FROM decisions")) == (422, [])
    assert cause in reply.json["error"]["message"]


def test_batch_with_a_failed_generation_is_no_pass(make_client, mock_llm):
    client = make_client(SAMPLE_CONFIG, model=mock_llm.queue_error(401))
    reply = client.post("/api/judge/batch", json={"items": [{"content": PASSING_TEXT}, {"topic": "修仙"}]}).json
    assert (reply["decision"], reply["failed"], reply["results"][1]["error"]["code"]) == ("review", 1, "model_auth")


@pytest.mark.parametrize(
    ("queue_failure", "status", "code"),
    [
        (lambda model: model.queue_error(401), 502, "model_auth"),
        (lambda model: model.queue_error(429), 503, "model_rate_limited"),
        (lambda model: model.queue_error(500), 502, "model_error"),
        (lambda model: model.queue_raw_response(b"<html>hello</html>"), 502, "model_bad_reply"),
        (lambda model: model.queue_completion(None), 502, "model_empty"),
        (lambda model: model.queue_raw_response(b" " * 1000, body_byte_interval=0.05), 504, "model_timeout"),
    ],
)
def test_failing_model_is_an_error_that_names_the_cause(make_client, mock_llm, queue_failure, status, code):
    llm = (
        f"llm: {{base_url: '{queue_failure(mock_llm).base_url}', timeout: {0.3 if status == 504 else 20}, backoff: 0}}"
    )
    reply = make_client(SAMPLE_CONFIG + llm).post("/api/judge", json={"topic": "修仙"})
    assert (reply.status_code, reply.json["error"]["code"]) == (status, code)


def test_ledger_is_read_back_by_filter_and_cursor(make_client):
    client = make_client()
    for content in (REJECTED_TEXT, PASSING_TEXT, REJECTED_TEXT, REJECTED_TEXT):
        client.post("/api/judge", json={"content": content})
    first = client.get("/api/decisions?decision=reject&limit=2").json
    second = client.get(f"/api/decisions?decision=reject&limit=2&cursor={first['next_cursor']}").json
    assert ([decision["id"] for decision in first["items"] + second["items"]], second["next_cursor"]) == (
        [4, 3, 1],
        None,
    )
    assert client.get("/api/decisions/2").json["final_decision"] == "pass"


def test_openapi_describes_every_route_and_resolves(make_client):
    client = make_client()
    reply = client.get("/openapi.json")
    schemas = reply.json["components"]["schemas"]
    assert {"/api/judge", "/api/decisions/{decision_id}", "/healthz"} <= reply.json["paths"].keys()
    assert {"topic", "content", "facts"} <= schemas["JudgeRequest"]["properties"].keys()
    assert {part.partition('"')[0] for part in reply.text.split("#/components/schemas/")[1:]} <= schemas.keys()
