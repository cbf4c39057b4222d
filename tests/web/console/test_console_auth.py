import re

import pytest

from panguan.store.api_keys import hash_api_key
from panguan.web import console
from tests.console_helpers import ConsoleClient, extract_decision_ids, extract_page_text
from tests.helpers import PASSING_TEXT, REVIEW_TEXT, SAMPLE_CONFIG

PATHS_BY_ROLE = {
    "judge": ["/", "/upload", "/ledger"],
    "reviewer": ["/queue", "/dashboard"],
    "admin": ["/policies", "/policies/default", "/policies/default/edit/yaml"],
}


@pytest.fixture
def client(make_client):
    return make_client(SAMPLE_CONFIG)


def list_console_paths(client, method):
    """Return a path for every console route that accepts `method`."""
    path_args = {
        "decision_id": 1,
        "name": "default",
        "version": "active",
        "mode": "yaml",
        "kind": "appeal",
        "code": "en",
    }
    adapter = client.application.url_map.bind("localhost")
    return [
        adapter.build(rule.endpoint, {name: path_args.get(name, "1") for name in rule.arguments}, method)
        for rule in client.application.url_map.iter_rules()
        if rule.endpoint.startswith("console.") and rule.endpoint != "console.static" and method in rule.methods
    ]


@pytest.mark.parametrize("headers", [{"Host": "evil.example"}, {"X-Forwarded-For": "203.0.113.9"}])
def test_without_keys_every_page_serves_only_the_local_user(client, headers):
    assert client.get("/").status_code == 200
    assert {client.get(path, headers=headers).status_code for path in list_console_paths(client, "GET")} == {403}


def test_with_keys_every_page_redirects_to_sign_in(client):
    client.service.keys.create_key("ops", "admin")
    for method in ("GET", "POST"):
        for path in list_console_paths(client, method):
            if not path.startswith(("/sign-", "/language")):
                assert client.open(path, method=method).location.startswith("/sign-in"), path


@pytest.mark.parametrize(
    ("role", "forbidden_pattern"),
    [("judge", r"/(queue|dashboard|board|policies|tuning|decisions/1/review)"), ("reviewer", r"/(policies|tuning)")],
)
@pytest.mark.parametrize("method", ["GET", "POST"])
def test_every_route_above_the_role_of_the_key_is_forbidden(client, role, forbidden_pattern, method):
    console_client = ConsoleClient(client, client.service.keys.create_key("someone", role))
    for path in list_console_paths(client, method):
        if not path.startswith(("/sign-", "/language")):
            response = console_client.get(path) if method == "GET" else console_client.post(path)
            assert ("needs a key with the role" in response.text) == bool(re.match(forbidden_pattern, path)), path


def test_route_without_a_page_entry_is_not_served(client, monkeypatch):
    monkeypatch.delitem(console._PAGES_BY_BLUEPRINT, "console.queue")
    assert client.get("/queue").status_code == 500


@pytest.mark.parametrize("role", PATHS_BY_ROLE)
def test_role_can_open_and_sees_links_to_only_its_pages(client, role):
    console_client = ConsoleClient(client, client.service.keys.create_key("someone", role))
    home = console_client.get("/").text
    for required_role, paths in PATHS_BY_ROLE.items():
        allowed = list(PATHS_BY_ROLE).index(required_role) <= list(PATHS_BY_ROLE).index(role)
        assert {console_client.get(path).status_code for path in paths} == {200 if allowed else 403}
        assert (f'href="{paths[0]}"' in home) == allowed


def test_a_judge_key_sees_only_its_own_decisions_and_cannot_review(client):
    other_id = client.service.judge("别人的秘密。").id
    console_client = ConsoleClient(client, client.service.keys.create_key("app", "judge"))
    console_client.post("/", content=REVIEW_TEXT)
    assert extract_decision_ids(console_client.get("/ledger")) == [other_id + 1]
    assert extract_decision_ids(console_client.get("/ledger", caller="local")) == []
    assert (
        console_client.get(f"/decisions/{other_id}").status_code
        == console_client.get("/", id=other_id).status_code
        == 404
    )
    assert console_client.post(f"/decisions/{other_id}/complaint", reason="x").status_code == 404
    exported = console_client.get("/ledger/export", format="csv").text
    assert REVIEW_TEXT in exported and "秘密" not in exported
    assert console_client.post(f"/decisions/{other_id + 1}/review", decision="pass").status_code == 403


def test_policy_restriction_of_a_key_applies_to_the_console(client):
    console_client = ConsoleClient(client, client.service.keys.create_key("ops", "admin", policies=["moderation"]))
    assert console_client.post("/", content=PASSING_TEXT, policy="default").status_code == 403
    assert {
        console_client.get(path).status_code for path in list_console_paths(client, "GET") if "/default" in path
    } == {403}
    assert {
        console_client.post(path).status_code for path in list_console_paths(client, "POST") if "/default" in path
    } == {403}


@pytest.mark.parametrize("change", ["revoke", "rotate"])
def test_changing_the_key_ends_the_session_at_once(client, change):
    console_client = ConsoleClient(client, client.service.keys.create_key("ops", "reviewer"))
    assert console_client.get("/queue").request.path == "/queue"
    getattr(client.service.keys, f"{change}_key")("ops")
    assert console_client.get("/queue").request.path == "/sign-in"


def test_a_wrong_key_is_refused_and_signing_out_ends_the_session(client):
    key = client.service.keys.create_key("ops", "reviewer")
    response = ConsoleClient(client).post("/sign-in", key=key + "x")
    assert response.status_code == 401 and key not in response.text
    console_client = ConsoleClient(client, key)
    console_client.post("/sign-out")
    assert console_client.get("/queue").request.path == "/sign-in"


def test_cookie_contains_no_key_works_on_another_node_and_does_not_authorize_the_api(client, make_client):
    key = client.service.keys.create_key("ops", "admin")
    console_client, app = ConsoleClient(client, key), client.application
    cookie = console_client.client.get_cookie(app.config["SESSION_COOKIE_NAME"])
    session = app.session_interface.get_signing_serializer(app).loads(cookie.value)
    assert session["name"] == "ops" and session.keys() <= {"name", "proof", "visit", "csrf_token"}
    assert not any(secret in value for value in session.values() for secret in (key, hash_api_key(key)))
    assert cookie.http_only and cookie.same_site == "Lax"
    assert console_client.get("/api/decisions").status_code == 401
    node = make_client()
    node.set_cookie(cookie.key, cookie.value)
    assert node.get("/queue").status_code == 200


def test_behind_tls_the_cookie_is_secure(client):
    client.service.keys.create_key("ops", "admin")
    assert "Secure" in client.get("/sign-in", headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]


def test_every_post_requires_the_csrf_token_of_its_session(client):
    console_client, foreign_token = ConsoleClient(client), ConsoleClient(client).get_csrf_token()
    console_client.get_csrf_token()
    for path in list_console_paths(client, "POST"):
        for token in ("", foreign_token):
            response = console_client.client.post(path, data={"csrf_token": token, "content": PASSING_TEXT})
            assert response.status_code == 403 and "form has expired" in response.text, path
    assert client.post("/api/judge", json={"content": PASSING_TEXT}).json["id"] == 1


@pytest.mark.parametrize(
    "target", ["//evil.example", "https://evil.example", "/\\evil.example", "/\t/evil.example", "javascript:1", "/a\n"]
)
def test_redirects_stay_on_this_server(client, target):
    for path in ("/sign-in", "/language/en"):
        assert client.get(path, query_string={"next": target}).location == "/"


def test_sign_in_redirects_to_the_requested_page(client):
    key, console_client = client.service.keys.create_key("ops", "reviewer"), ConsoleClient(client)
    form = console_client.get("/ledger", q="赌博 & 1").request
    assert console_client.post(form.full_path, key=key).request.args["q"] == "赌博 & 1"


def test_pages_forbid_and_contain_no_inline_script_or_style(client):
    client.service.judge(REVIEW_TEXT)
    for path in list_console_paths(client, "GET"):
        response = client.get(path, follow_redirects=True)
        policy = response.headers["Content-Security-Policy"]
        # Decision 1 is not a board batch.
        assert response.status_code == (404 if path == "/board/1" else 200), path
        assert "default-src 'none'" in policy and "unsafe" not in policy, path
        if response.mimetype == "text/html":
            assert not re.search(r"<style|<script(?! src=\"/)|<[^>]* (style|on\w+)=", response.text), path
            assert response.headers["Cache-Control"] == "no-store"


def test_errors_are_pages_in_the_console_and_json_in_the_api(client, monkeypatch):
    headers = {"Accept": "text/html"}
    for path in ("/decisions/9", "/nowhere", "/policies/nothing", "/static/nothing.css", f"/decisions/{10**30}"):
        response = client.get(path, headers=headers)
        assert (response.status_code, response.mimetype) == (404, "text/html"), path
    for path in ("/api/decisions/9", "/api/nowhere", "/v1/nowhere"):
        assert client.get(path, headers=headers).mimetype == "application/json"
    monkeypatch.setattr(client.service.store.review_queue, "get_page", lambda query: 1 / 0)
    failure_response = client.get("/queue")
    assert (failure_response.status_code, failure_response.mimetype) == (
        500,
        "text/html",
    ) and "Division" not in failure_response.text


@pytest.mark.parametrize(
    ("accepted", "title"), [("", "试判"), ("fr", "试判"), ("en-GB,zh;q=0.5", "Try it"), ("en;q=0.3,zh-TW", "试判")]
)
def test_language_follows_accept_language(client, accepted, title):
    assert extract_page_text(client.get("/", headers={"Accept-Language": accepted})).startswith(title)


def test_language_cookie_overrides_accept_language(client):
    console_client = ConsoleClient(client)
    assert extract_page_text(console_client.get("/language/zh", next="/queue")).startswith("待复核")


def test_sign_out_invalidates_copies_of_the_cookie_on_every_node_but_no_other_sign_in(client, make_client):
    key = client.service.keys.create_key("ops", "reviewer")
    signed_out, colleague, node = ConsoleClient(client, key), ConsoleClient(client, key), make_client()
    cookie = signed_out.client.get_cookie(client.application.config["SESSION_COOKIE_NAME"])
    node.set_cookie(cookie.key, cookie.value)
    assert node.get("/queue").status_code == 200
    signed_out.post("/sign-out")
    assert node.get("/queue").location.startswith("/sign-in")
    assert colleague.get("/queue").request.path == "/queue"
