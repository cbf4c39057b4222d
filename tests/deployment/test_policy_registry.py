import json
import os
import threading
import time

import pytest
import requests

from panguan import Panguan
from panguan.deployment.publisher import PolicyPublisher
from panguan.deployment.registry import PolicyRegistry
from panguan.deployment.status import get_policy_status
from panguan.errors import Conflict, NotFound, PolicyError
from panguan.evaluation.replay import replay_decisions
from panguan.settings import load_settings
from panguan.store.ledger_search import Filter
from tests.helpers import PROJECT_ROOT, query_ledger, run_cli, wait_until, write_files

CONFIG = "evaluation: {risk_word_files: [words.txt]}\ncases: [{content: 你好, expect: pass}]\n"


def write_policy(directory, words, config=CONFIG):
    write_files(directory, config, {"words.txt": words})


def is_rejected(service, text):
    return service.judge(text).decision == "reject"


def test_a_word_file_is_reloaded_and_a_broken_one_keeps_the_last_good_version(tmp_path, make_client, caplog):
    client = make_client(CONFIG, {"words.txt": "赌博"})
    write_policy(tmp_path, "洗钱")
    wait_until(lambda: is_rejected(client.service, "洗钱"))
    write_policy(tmp_path, "你好")
    assert "config.yaml:2: case" in wait_until(lambda: client.get("/healthz").json["policy_errors"])["default"]
    assert is_rejected(client.service, "洗钱") and not is_rejected(client.service, "你好")
    wait_until(lambda: "keeps its last good version" in caplog.text)
    write_policy(tmp_path, "洗钱")
    wait_until(lambda: client.get("/healthz").json["status"] == "ok")
    assert len(client.service.policies.versions.list_changes("default")) == 2


def test_a_file_that_is_still_being_written_is_not_published(tmp_path, make_service):
    service = make_service(CONFIG, {"words.txt": "赌博"})
    write_files(tmp_path, CONFIG.replace("words.txt", "new.txt"))
    with (tmp_path / "new.txt").open("w", encoding="utf-8") as file:
        for index in range(50):
            print(f"词语{index}号", file=file, flush=True)
            time.sleep(0.03)
    wait_until(lambda: is_rejected(service, "词语49号"))
    assert len(service.policies.versions.list_changes("default")) == 2


def test_a_rollback_survives_a_restart_until_the_file_changes(tmp_path, make_service):
    make_service(CONFIG, {"words.txt": "赌博"}).close()
    write_policy(tmp_path, "洗钱")
    with make_service() as service:
        assert is_rejected(service, "洗钱")
        assert run_cli(tmp_path, "policy", "rollback").exit_code == 0
        wait_until(lambda: is_rejected(service, "赌博"))
    write_policy(tmp_path, "洗钱", CONFIG + "# a comment\n")
    with make_service() as service:
        assert is_rejected(service, "赌博") and not is_rejected(service, "洗钱")
    write_policy(tmp_path, "贩毒")
    assert is_rejected(make_service(), "贩毒")


def test_a_broken_file_at_start_serves_the_stored_version(tmp_path, make_service):
    make_service(CONFIG, {"words.txt": "赌博"}).close()
    (tmp_path / "words.txt").unlink()
    service = make_service()
    assert is_rejected(service, "赌博") and "words.txt" in service.policies.load_errors["default"]


def test_a_version_whose_cases_failed_cannot_be_rolled_back_to(tmp_path, make_service):
    policies = make_service(CONFIG, {"words.txt": "赌博"}).policies
    write_policy(tmp_path, "你好")
    wait_until(lambda: policies.load_errors)
    failed = policies.compile_candidate("default", policies.get_file_source("default")).policy.ref.version
    with pytest.raises(NotFound):
        PolicyPublisher(policies).roll_back("default", "ann", "", failed)


def test_with_several_nodes_only_publish_changes_a_policy(tmp_path, make_service):
    make_service(CONFIG, {"words.txt": "赌博"}).close()
    write_policy(tmp_path, "洗钱")
    with Panguan(load_settings(tmp_path / "config.yaml")) as service:
        node = PolicyRegistry(service.settings, service.policies.versions, publishes_file_changes=False)
        assert node.get_engine("default").evaluate("洗钱").decision == "pass"
        with pytest.raises(Conflict):
            PolicyPublisher(node).publish_version(
                "default", node.get_file_source("default"), "ann", "", base_version="another"
            )
        PolicyPublisher(node).publish_version("default", node.get_file_source("default"), "ann", "")
        assert node.get_engine("default").evaluate("洗钱").decision == "reject"


def test_a_version_that_fails_to_load_on_one_node_is_reported_and_can_be_rolled_back(
    tmp_path, make_service, monkeypatch
):
    service = make_service(CONFIG, {"words.txt": "赌博", "next.yaml": "evaluation: {risk_words: ['${A_TOKEN}']}"})
    service.close()
    with Panguan(load_settings(tmp_path / "config.yaml")) as node:
        node.policies.get_engine("default")
        with monkeypatch.context() as patch:
            patch.setenv("A_TOKEN", "sesame")
            assert run_cli(tmp_path, "policy", "publish", "default", tmp_path / "next.yaml").exit_code == 0
        node.policies.reloader.poll_changes()
        assert is_rejected(node, "赌博") and "A_TOKEN" in node.policies.load_errors["default"]
        with pytest.raises(PolicyError, match="A_TOKEN"):
            make_service()
        assert run_cli(tmp_path, "policy", "rollback").exit_code == 0
        node.policies.reloader.poll_changes()
        assert not node.policies.load_errors


def test_a_canary_of_a_just_published_file_reactivates_the_previous_version(tmp_path, make_service):
    service = make_service(CONFIG, {"words.txt": "赌博"})
    first_version = service.policies.get_loaded_versions()["default"]
    write_policy(tmp_path, "洗钱")
    wait_until(lambda: is_rejected(service, "洗钱"))
    status = json.loads(run_cli(tmp_path, "policy", "publish", "--canary", "10%", "--json").stdout)
    assert status["active"] == first_version and status["canary"]
    write_policy(tmp_path, "洗钱\n贩毒")
    wait_until(lambda: service.policies.get_deployment("default").canary != status["canary"])
    assert service.policies.get_deployment("default").active == first_version
    write_policy(tmp_path, "赌博")
    wait_until(lambda: service.policies.get_deployment("default").canary is None)


@pytest.mark.full
def test_reloads_under_load_fail_no_request_and_every_row_is_reproduced(tmp_path, make_server, reloads=100):
    server = make_server(CONFIG, {"words.txt": "第0个词"}, workers=2)
    stop_event, statuses, current_index = threading.Event(), [], [0]

    def send_requests(offset):
        for index in range(200_000):
            if stop_event.wait(0.005):
                return
            body = {"content": f"第{current_index[0] - (index + offset) % 2}个词，电话13812345678"}
            try:
                statuses.append(requests.post(f"{server.url}/api/judge", json=body, timeout=30).status_code)
            except requests.RequestException as error:
                statuses.append(error)

    def get_health():
        return requests.get(f"{server.url}/healthz", timeout=30).json()

    invalid_policies = [
        ("你好", CONFIG),
        ("甲乙", CONFIG + "rules: [\n"),
        ("甲乙", CONFIG.replace("words.txt", "none.txt")),
    ]
    clients = [threading.Thread(target=send_requests, args=(offset,)) for offset in range(4)]
    for client in clients:
        client.start()
    try:
        for index in range(1, reloads + 1):
            if index % 4 == 2:
                write_policy(tmp_path, *invalid_policies[index % 3])
                wait_until(lambda: get_health()["status"] == "degraded")
                continue
            current_index[0] = index
            write_policy(tmp_path, f"第{index}个词")
            query = "SELECT 1 FROM decisions WHERE id > (SELECT max(id) - 50 FROM decisions) AND hit_risk_words = ?"
            wait_until(lambda word=f"第{index}个词", query=query: query_ledger(tmp_path, query, word))
    finally:
        stop_event.set()
        for client in clients:
            client.join()
    server.stop()
    assert set(statuses) == {200}
    published = [version for (version,) in query_ledger(tmp_path, "SELECT version FROM policy_changes")]
    assert len(published) == len(set(published)) == 1 + reloads - (reloads + 2) // 4
    with Panguan(load_settings(tmp_path / "config.yaml")) as service:
        engines = {version: service.policies.get_engine_for_version("default", version) for version in published}
        reports = [replay_decisions(service.records, engines[version], Filter(version=version)) for version in engines]
    [(decision_count,)] = query_ledger(tmp_path, "SELECT count(*) FROM decisions")
    assert sum(report.total for report in reports) == len(statuses) == decision_count
    assert not any(report.changed or report.unknown or report.actions_changed for report in reports)


def write_backdated_policy(directory, words, config=CONFIG):
    """Write the files with an old modification time, so that loading them does not wait for the debounce."""
    write_policy(directory, words, config)
    for name in ("config.yaml", "words.txt"):
        os.utime(directory / name, (time.time() - 5,) * 2)


def judge_with_cli(directory, text):
    return json.loads(run_cli(directory, "judge", text, "--json").stdout)["decision"]


WORDS = "赌博\n洗钱\n代开发票\n贩毒\n"


@pytest.mark.parametrize(
    ("words", "config"),
    [
        ("", CONFIG),
        ("# export failed\n", CONFIG),
        ("赌博\n洗钱\n代开", CONFIG),
        (WORDS, "evaluation:"),
        (WORDS, "llm: {model: m}\n"),
    ],
)
def test_an_emptied_or_truncated_file_requires_an_explicit_publish(tmp_path, words, config):
    write_backdated_policy(tmp_path, WORDS)
    assert judge_with_cli(tmp_path, "贩毒") == "reject"
    write_backdated_policy(tmp_path, words, config)
    assert judge_with_cli(tmp_path, "贩毒") == "reject"
    status = json.loads(run_cli(tmp_path, "policy", "list", "default", "--json").stdout)
    assert status["file_state"] == "held" and "panguan policy publish default" in status["error"]
    assert run_cli(tmp_path, "policy", "publish").exit_code == 0
    assert judge_with_cli(tmp_path, "贩毒") == "pass"


def test_a_file_that_ends_inside_a_character_is_an_error(tmp_path):
    write_backdated_policy(tmp_path, WORDS)
    assert judge_with_cli(tmp_path, "贩毒") == "reject"
    write_backdated_policy(tmp_path, WORDS.encode()[:18])
    status = json.loads(run_cli(tmp_path, "policy", "list", "default", "--json").stdout)
    assert status["file_state"] == "broken" and "words.txt:3" in status["error"]
    assert judge_with_cli(tmp_path, "贩毒") == "reject"


@pytest.mark.parametrize("words", ["赌博\n", "赌博\n洗钱", "赌博\n洗钱\n代开发票\n贩", "洗钱\n"])
def test_deleting_words_is_not_reported_as_truncation(tmp_path, words):
    write_backdated_policy(tmp_path, WORDS)
    assert judge_with_cli(tmp_path, "贩毒集团") == "reject"
    write_backdated_policy(tmp_path, words)
    run_cli(tmp_path, "judge", "你好")
    assert len(query_ledger(tmp_path, "SELECT * FROM policy_changes")) == 2


def test_health_recovers_when_an_emptied_file_is_published_explicitly(tmp_path, make_client):
    client = make_client(CONFIG, {"words.txt": WORDS})
    write_policy(tmp_path, "")
    wait_until(lambda: client.get("/healthz").json["status"] == "degraded")
    assert run_cli(tmp_path, "policy", "publish").exit_code == 0
    wait_until(lambda: client.get("/healthz").json["status"] == "ok")
    assert not is_rejected(client.service, "贩毒")


@pytest.mark.parametrize("syntax_error", ["rules: [\n", "rules:\n\t- id: a\n", "evaluation: {}\n", "}{ 乱码\n"])
def test_a_policy_syntax_error_keeps_the_settings_and_the_last_version(tmp_path, make_service, syntax_error):
    settings = "database:\n  url: sqlite:///other.db\n"
    make_service(CONFIG + settings, {"words.txt": WORDS}).close()
    service = make_service(CONFIG + syntax_error + settings)
    assert is_rejected(service, "贩毒") and "config.yaml:" in service.policies.load_errors["default"]
    assert run_cli(tmp_path, "check", "--policy", "default").exit_code == 2
    assert not (tmp_path / "decisions.db").exists()


@pytest.mark.parametrize(
    "config", [CONFIG + "database: {url: [\n", CONFIG + "  database: x: y\n", CONFIG + "databse: [\n", "}{ 乱码"]
)
def test_invalid_settings_prevent_startup(tmp_path, config):
    write_policy(tmp_path, WORDS, config)
    with pytest.raises(PolicyError, match=r"config\.yaml:"):
        load_settings(tmp_path / "config.yaml")


def test_a_syntax_error_without_a_stored_version_prevents_startup(make_service):
    with pytest.raises(PolicyError, match="not valid YAML"):
        make_service(CONFIG + "rules: [\n", {"words.txt": WORDS})


def test_an_unedited_copy_of_a_shipped_policy_is_loaded_on_first_use(tmp_path, monkeypatch):
    monkeypatch.setattr("panguan.deployment.file_watcher.DEBOUNCE_SECONDS", 0)
    shipped = (PROJECT_ROOT / "policies/world-base.yaml").read_bytes()
    files = {"words.txt": WORDS, "policies/world-base.yaml": shipped, "policies/own.yaml": "rules: []"}
    with Panguan(load_settings(write_files(tmp_path, CONFIG, files))) as service:
        service.policies.reloader.poll_changes()
        assert service.policies.get_loaded_versions().keys() == {"default", "own"}
        (tmp_path / "policies/world-base.yaml").write_bytes(shipped + b"\nrulez: []")
        service.policies.reloader.poll_changes()
        assert "rulez" in service.policies.load_errors["world-base"]
        (tmp_path / "policies/world-base.yaml").write_bytes(shipped)
        service.policies.reloader.poll_changes()
        assert not service.policies.load_errors


def test_the_history_records_that_a_file_overwrote_an_explicit_publish(tmp_path):
    write_backdated_policy(tmp_path, WORDS)
    (tmp_path / "next.yaml").write_text(CONFIG + "language: en", encoding="utf-8")
    assert run_cli(tmp_path, "policy", "publish", "default", tmp_path / "next.yaml").exit_code == 0
    write_backdated_policy(tmp_path, WORDS + "诈骗")
    assert judge_with_cli(tmp_path, "诈骗") == "reject"
    reasons = [reason for (reason,) in query_ledger(tmp_path, "SELECT reason FROM policy_changes ORDER BY id")]
    assert ["published from elsewhere" in reason for reason in reasons] == [False, False, True]


def test_status_reads_the_file_again_only_after_it_changes(tmp_path, monkeypatch):
    write_backdated_policy(tmp_path, WORDS)
    with Panguan(load_settings(tmp_path / "config.yaml")) as service:
        first_status = get_policy_status(service.policies, "default")
        with monkeypatch.context() as patch:
            patch.setattr("panguan.policy.source_bundle.read_text", None)
            assert get_policy_status(service.policies, "default") == first_status
        write_backdated_policy(tmp_path, "你好")
        assert (first_status.file_state, get_policy_status(service.policies, "default").file_state) == (
            "pending",
            "broken",
        )
