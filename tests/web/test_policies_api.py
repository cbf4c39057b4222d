import pytest

from tests.helpers import query_ledger, run_cli, wait_until

CONFIG = """\
llm: {api_key: sk-secret}
description: ${TEAM:-none}
evaluation: {risk_word_files: [words.txt]}
cases: [{content: 你好, expect: pass}]
"""
URL = "/api/policies/default"


@pytest.fixture
def client(make_client):
    return make_client(CONFIG, {"words.txt": "赌博", "private.txt": "机密", "policies/own.yaml": "language: en"})


def get_verdict(client, text, **fields):
    return client.post("/api/judge", json={"content": text, **fields}).json["decision"]


def test_an_edit_is_previewed_published_and_rolled_back(client):
    assert get_verdict(client, "洗钱") == "pass"
    source = client.get(f"{URL}/source").json
    assert "sk-secret" not in str(source)
    edit = {"files": {"words.txt": "赌博\n洗钱"}, "base": source["version"]}
    preview = client.post(f"{URL}/check", json=edit).json
    assert (preview["replay"]["changed"], preview["cases"]["passed"], preview["diff"][0]["lines"][-1]) == (
        1,
        1,
        "+洗钱",
    )
    assert get_verdict(client, "洗钱") == "pass"
    assert client.post(f"{URL}/publish", json=edit | {"reason": "新规"}).json["active"] == preview["version"]
    assert get_verdict(client, "洗钱") == "reject"
    assert client.post(f"{URL}/publish", json=edit).status_code == 409
    assert client.get(f"{URL}/diff").json["files"] == preview["diff"]
    assert client.get(f"{URL}/versions").json["items"][0]["reason"] == "新规"
    assert client.post(f"{URL}/rollback", json={}).json["active"] == source["version"]
    assert get_verdict(client, "洗钱") == "pass"


@pytest.mark.parametrize("name", ["own", "moderation"])
def test_a_policy_is_editable_by_its_version_before_its_first_use(client, name):
    url = f"/api/policies/{name}"
    source = client.get(f"{url}/source").json
    files = {source["entry"]: source["files"][source["entry"]] + "\n# edited\n"}
    assert client.post(f"{url}/check", json={"files": files, "base": "f" * 12}).status_code == 404
    edit = {"files": files, "base": source["version"]}
    preview = client.post(f"{url}/check", json=edit).json
    assert preview["base"] == source["version"]
    assert client.get(f"{url}/versions").json["items"] == []
    assert client.post(f"{url}/publish", json=edit).json["active"] == preview["version"]


@pytest.mark.parametrize(("end", "after"), [("promote", "reject"), ("drop", "pass")])
def test_a_canary_is_compared_and_ended(client, end, after):
    client.post(f"{URL}/publish", json={"files": {"words.txt": "洗钱"}, "canary": 0.5})
    assert {get_verdict(client, "洗钱", user_id=f"u{n}") for n in range(20)} == {"pass", "reject"}
    report = client.get(f"{URL}/canary").json
    assert report["active"]["total"] + report["canary"]["total"] == 20
    assert client.post(f"{URL}/canary/{end}", json={}).status_code == 200
    assert {get_verdict(client, "洗钱", user_id=f"u{n}") for n in range(20)} == {after}


@pytest.mark.parametrize(
    "text",
    [
        "evaluation: {risk_word_files: [private.txt]}",
        "evaluation: {risk_word_files: ['{home}/private.txt']}",
        "extends: own",
        "extends: policies/own.yaml",
        "description: ${PRIVATE}",
        "description: ${PRIVATE:-none}",
        "evaluation: {risk_words: [你好]}\ncases: [{content: 你好, expect: pass}]",
    ],
)
def test_an_edit_that_reads_the_server_or_fails_its_cases_is_refused(tmp_path, client, monkeypatch, text):
    monkeypatch.setenv("PRIVATE", "机密")
    reply = client.post(f"{URL}/publish", json={"files": {"config.yaml": text.replace("{home}", tmp_path.as_posix())}})
    assert reply.status_code == 422 and "机密" not in reply.text
    assert query_ledger(tmp_path, "SELECT count(*) FROM policy_versions WHERE name = 'default'") == [(1,)]


def test_a_version_contains_only_the_files_that_it_names(client):
    assert client.post(f"{URL}/check", json={"files": {"word.txt": "洗钱"}}).status_code == 422
    assert client.post(f"{URL}/check", json={"files": {"words.txt": None}}).status_code == 422
    client.post(f"{URL}/publish", json={"files": {"config.yaml": "description: ${TEAM:-other}"}})
    assert list(client.get(f"{URL}/source").json["files"]) == ["config.yaml"]


def test_a_new_policy_needs_no_file_on_the_server(client):
    edit = {"files": {"policies/ads.yaml": "evaluation: {risk_words: [刷单]}"}}
    assert client.post("/api/policies/ads/publish", json=edit).status_code == 200
    assert get_verdict(client, "刷单", policy="ads") == "reject"
    listed = {entry["name"]: entry["file_state"] for entry in client.get("/api/policies").json["items"]}
    assert (listed["ads"], listed["default"]) == ("none", "active")


def test_only_an_admin_of_that_policy_is_authorized(tmp_path, client):
    def create_key_header(*options):
        header = {"Authorization": f"Bearer {run_cli(tmp_path, 'keys', 'add', *options).stdout.strip()}"}
        wait_until(lambda: client.get("/api/decisions", headers=header).status_code == 200)
        return header

    reviewer, admin = (
        create_key_header("ann", "--role", "reviewer"),
        create_key_header("bo", "--role", "admin", "--policy", "own"),
    )
    wait_until(
        lambda: [entry["name"] for entry in client.get("/api/policies", headers=admin).json.get("items", ())] == ["own"]
    )
    for header in (reviewer, admin):
        assert client.get(f"{URL}/source", headers=header).status_code == 403
        assert client.post(f"{URL}/publish", json={}, headers=header).status_code == 403
