import pytest

from tests.helpers import PASSING_TEXT, SAMPLE_CONFIG, query_ledger

BODY = {"content": PASSING_TEXT}
FRONT_END = "http://localhost:5173"


def build_auth_header(key):
    return {"Authorization": f"Bearer {key}"}


@pytest.mark.parametrize(
    "request_options",
    [
        {"headers": {"X-Forwarded-For": "127.0.0.1"}},
        {"headers": {"Forwarded": "for=127.0.0.1"}},
        {"headers": {"Host": "rebound.example"}},
        {"headers": {"Host": "127.0.0.1.rebound.example"}},
        {"headers": {"Origin": "https://other.example"}},
        {"headers": {"Origin": "null"}},
        {"environ_base": {"REMOTE_ADDR": "192.0.2.1"}},
    ],
)
def test_keyless_server_serves_only_the_local_user(make_client, tmp_path, request_options):
    client = make_client()
    assert client.post("/api/judge", json=BODY, **request_options).status_code == 403
    assert client.get("/api/decisions", **request_options).status_code == 403
    assert query_ledger(tmp_path, "SELECT * FROM decisions") == []


@pytest.mark.parametrize("host", ["localhost:5000", "127.0.0.1:5000", "[::1]:5000"])
def test_local_names_are_served(make_client, host):
    assert make_client().post("/api/judge", json=BODY, headers={"Host": host}).status_code == 200


def test_listed_front_end_gets_cors(make_client):
    client = make_client(SAMPLE_CONFIG + f"server: {{cors_origins: ['{FRONT_END}/']}}")
    preflight_headers = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}
    preflight = client.options("/api/judge", headers={"Origin": FRONT_END, **preflight_headers})
    assert preflight.headers["Access-Control-Allow-Headers"] == "authorization"
    reply = client.post("/api/judge", json=BODY, headers={"Origin": FRONT_END})
    assert (reply.status_code, reply.headers["Access-Control-Allow-Origin"]) == (200, FRONT_END)
    other = client.options("/api/judge", headers={"Origin": FRONT_END + "1", **preflight_headers})
    assert "Access-Control-Allow-Origin" not in other.headers


def test_once_a_key_exists_everything_but_health_needs_one(make_client, tmp_path):
    client = make_client()
    assert client.post("/api/judge", json=BODY).status_code == 200
    key = client.service.keys.create_key("shop", "judge")
    for headers in ({}, build_auth_header("wrong"), {"Authorization": key}):
        assert client.post("/api/judge", json=BODY, headers=headers).status_code == 401
    assert [client.get(path).status_code for path in ("/healthz", "/openapi.json")] == [200, 401]
    assert (
        client.post("/api/judge", json=BODY, headers=build_auth_header(key) | {"Host": "panguan.example"}).status_code
        == 200
    )
    assert key not in str(query_ledger(tmp_path, "SELECT * FROM keys"))


def test_revoking_the_last_key_does_not_open_the_server(make_client):
    client = make_client()
    key = client.service.keys.create_key("shop", "judge")
    assert client.post("/api/judge", json=BODY, headers=build_auth_header(key)).status_code == 200
    client.service.keys.revoke_key("shop")
    assert [
        client.post("/api/judge", json=BODY, headers=headers).status_code for headers in (build_auth_header(key), {})
    ] == [401, 401]


def test_judge_key_has_its_own_decisions_and_idempotency_keys(make_client):
    client = make_client()
    a, b, reviewer = (
        build_auth_header(client.service.keys.create_key(*key_fields))
        for key_fields in (("a", "judge"), ("b", "judge"), ("r", "reviewer"))
    )
    ids = [
        client.post("/api/judge", json=BODY, headers=headers | {"Idempotency-Key": "k"}).json["id"]
        for headers in (a, b, a)
    ]
    assert ids == [1, 2, 1]
    assert [client.get("/api/decisions/1", headers=headers).status_code for headers in (a, b, reviewer)] == [
        200,
        404,
        200,
    ]
    assert [
        len(client.get("/api/decisions?caller=a", headers=headers).json["items"]) for headers in (a, b, reviewer)
    ] == [1, 0, 1]


def test_key_can_be_limited_to_policies(make_client):
    client = make_client()
    key = build_auth_header(client.service.keys.create_key("a", "judge", policies=["moderation"]))
    bodies = (BODY, BODY | {"policy": "moderation"})
    assert [client.post("/api/judge", json=body, headers=key).status_code for body in bodies] == [403, 200]


def test_server_with_keys_never_answers_from_the_demo_text(make_client):
    client = make_client()
    reply = client.post(
        "/api/judge", json={"topic": "修仙"}, headers=build_auth_header(client.service.keys.create_key("a", "judge"))
    )
    assert (reply.status_code, reply.json["error"]["code"]) == (503, "model_not_configured")
