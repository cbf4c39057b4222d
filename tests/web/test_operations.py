"""Limits, metrics, stopping and faults."""

import os
import socket
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.common import run_load_test
from tests import servers
from tests.console_helpers import ConsoleClient
from tests.helpers import PASSING_TEXT, REJECTED_TEXT, SAMPLE_CONFIG, LedgerDatabases, query_ledger, run_cli, wait_until
from tests.mock_llm import SAMPLE_PLOT
from tests.web.test_server import REQUEST_BODIES, get_acknowledged_decisions, read_stored_decisions

SHORT_TIMEOUT_CONFIG = SAMPLE_CONFIG + "database: {busy_seconds: 1}\n"
CHAT = {"model": "mock", "messages": [{"role": "user", "content": "讲个故事"}], "stream": True}


def build_auth_header(key):
    return {"Authorization": f"Bearer {key}"}


def post_judge(server, text=PASSING_TEXT, **options):
    return requests.post(server.url + "/api/judge", json={"content": text}, timeout=30, **options)


def get_statuses(server):
    return post_judge(server).status_code, requests.get(server.url + "/healthz", timeout=30).status_code


def read_metric(server, name, **labels):
    families = text_string_to_metric_families(requests.get(server.url + "/metrics", timeout=30).text)
    samples = (sample for family in families for sample in family.samples if sample.name == f"panguan_{name}")
    return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())


@pytest.fixture
def own_postgres(monkeypatch):
    with closing(servers.Postgres()) as server:
        monkeypatch.setattr(LedgerDatabases, "postgres", server)
        yield server


def test_limits_refuse_only_the_key_or_the_guess_that_is_over(make_client):
    client = make_client(SAMPLE_CONFIG + "server: {rate: {failed_sign_ins_per_minute: 2}}")
    slow, free = (
        client.service.keys.create_key("slow", "judge", requests_per_minute=2),
        client.service.keys.create_key("b", "judge"),
    )
    keys = [slow] * 3 + ["wrong"] * 3 + [free] * 3
    replies = [
        client.post("/api/judge", json={"content": PASSING_TEXT}, headers=build_auth_header(key)) for key in keys
    ]
    assert [reply.status_code for reply in replies] == [200, 200, 429, 401, 401, 429, 200, 200, 200]
    assert 0 < int(replies[2].headers["Retry-After"]) <= 60
    assert ConsoleClient(client).post("/sign-in", key="wrong").status_code == 429
    assert ConsoleClient(client).post("/sign-in", key=free).request.path == "/"


@pytest.mark.parametrize("usage", [(10, 20), None])
def test_streams_spend_a_budget_that_nodes_share(either_database, make_client, mock_llm, usage):
    first = make_client(
        SAMPLE_CONFIG + "gateway: {policy: default}", model=mock_llm.queue_completion(SAMPLE_PLOT, usage=usage)
    )
    headers = build_auth_header(first.service.keys.create_key("shop", "judge", daily_tokens=30))
    assert "[DONE]" in first.post("/v1/chat/completions", json=CHAT, headers=headers).text
    second = make_client()
    for path, body in (("/api/judge", {"topic": "修仙"}), ("/v1/chat/completions", CHAT)):
        reply = second.post(path, json=body, headers=headers)
        assert (reply.status_code, reply.json["error"]["code"]) == (429, "budget_exhausted")
        assert int(reply.headers["Retry-After"]) > 0
    assert second.post("/api/judge", json={"content": PASSING_TEXT}, headers=headers).status_code == 200
    assert len(mock_llm.requests) == 1


@pytest.mark.full
def test_redis_shares_a_limit_and_is_not_needed_to_judge(make_client):
    with closing(servers.Redis()) as redis:
        nodes = [make_client(f"{SAMPLE_CONFIG}server: {{rate: {{redis_url: '{redis.url}'}}}}"), make_client()]

        def send_requests(name, order):
            headers = build_auth_header(nodes[0].service.keys.create_key(name, "judge", requests_per_minute=2))
            return [
                nodes[n].post("/api/judge", json={"content": PASSING_TEXT}, headers=headers).status_code for n in order
            ]

        assert send_requests("shared", (0, 1, 0)) == [200, 200, 429]
        redis.close()
        assert send_requests("alone", (0, 1, 0, 0)) == [200, 200, 200, 429]
        redis.start()
        wait_until(lambda: send_requests(os.urandom(4).hex(), (0, 1, 0)) == [200, 200, 429])


@pytest.mark.full
@pytest.mark.sqlite
def test_metrics_cover_every_worker_and_outlive_them(make_server, tmp_path):
    server = make_server(workers=2)
    run_load_test(server.port, "/api/judge", [{"content": REJECTED_TEXT}], 200, 16)
    for worker in server.list_processes()[1:]:
        worker.kill()
    wait_until(lambda: server.output.count("Serving:") == 4, 60)
    post_judge(server, REJECTED_TEXT)
    assert read_metric(server, "decisions_total", policy="default", verdict="reject") == 201
    assert read_metric(server, "rule_hits_total", rule="risk_words") == read_metric(server, "rule_seconds_count") == 201
    (tmp_path / "config.yaml").write_text("evaluation: 5", encoding="utf-8")
    wait_until(lambda: read_metric(server, "policy_reload_failures_total"))
    workers = server.list_processes()[1:]
    server.process.kill()
    wait_until(lambda: not any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers))


def test_clean_stop_finishes_a_stream_and_waits_for_no_idle_connection(make_server, mock_llm):
    release = threading.Event()
    server = make_server(
        SAMPLE_CONFIG + "gateway: {policy: default}",
        model=mock_llm.queue_reply(lambda _: release.wait(60) and SAMPLE_PLOT),
    )
    with ThreadPoolExecutor(1) as pool, closing(socket.create_connection(("127.0.0.1", server.port), 20)) as idle:
        stream = pool.submit(requests.post, server.url + "/v1/chat/completions", json=CHAT, timeout=60)
        try:
            wait_until(lambda: mock_llm.requests)
            server.process.terminate()
            assert idle.recv(1) == b""
        finally:
            release.set()
        assert "[DONE]" in stream.result().text
    assert server.process.wait(20) == 0
    assert "Traceback" not in server.output


@pytest.mark.full
@pytest.mark.sqlite
def test_full_disk_and_a_lock_refuse_and_recover(make_server, tmp_path):
    server = make_server(SHORT_TIMEOUT_CONFIG)
    worker, unlimited = server.list_processes()[1], psutil.RLIM_INFINITY
    worker.rlimit(psutil.RLIMIT_FSIZE, (1 << 20, unlimited))
    result = run_load_test(server.port, "/api/judge", REQUEST_BODIES, 1000, 4)
    assert {status for status, _ in result.responses} == {200, 503}
    wait_until(lambda: get_statuses(server) == (503, 503))
    worker.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    wait_until(lambda: get_statuses(server) == (200, 200))
    assert get_acknowledged_decisions(result) <= read_stored_decisions(tmp_path)
    with closing(sqlite3.connect(tmp_path / "decisions.db")) as lock:
        lock.execute("BEGIN IMMEDIATE")
        wait_until(lambda: requests.get(server.url + "/healthz", timeout=30).status_code == 503)
        assert get_statuses(server) == (503, 503)
    assert get_statuses(server) == (200, 200)


@pytest.mark.full
@pytest.mark.sqlite
def test_read_only_file_refuses_and_recovers(make_server, tmp_path):
    def set_write_version(version):
        # Permissions do not bind root, but SQLite writes to no file whose header has a later format.
        with (tmp_path / "decisions.db").open("rb+") as file:
            file.seek(18)
            file.write(bytes([version]))

    make_server().stop()
    set_write_version(3)
    server = make_server()
    assert get_statuses(server) == (503, 503)
    set_write_version(2)
    wait_until(lambda: get_statuses(server) == (200, 200))


@pytest.mark.full
def test_postgres_that_crashes_freezes_or_is_read_only_loses_nothing(own_postgres, make_server, tmp_path):
    server = make_server(SHORT_TIMEOUT_CONFIG)
    crash = lambda progress: len(progress.responses) == 200 and own_postgres.simulate_crash()  # noqa: E731
    result = run_load_test(server.port, "/api/judge", REQUEST_BODIES, 400, 16, on_response=crash)
    assert {status for status, _ in result.responses} == {200, 503}
    assert get_statuses(server) == (503, 503)
    own_postgres.start()
    wait_until(lambda: get_statuses(server) == (200, 200))
    assert get_acknowledged_decisions(result) <= read_stored_decisions(tmp_path)
    with own_postgres.pause_processes():
        assert [
            status
            for status, _ in run_load_test(
                server.port, "/api/judge", REQUEST_BODIES, 100, 50, timeout_seconds=25
            ).responses
        ] == [503] * 100
    wait_until(lambda: get_statuses(server) == (200, 200))
    for setting, status in (("on", 503), ("off", 200)):
        query_ledger(tmp_path, f"ALTER SYSTEM SET default_transaction_read_only = {setting}")
        query_ledger(tmp_path, "SELECT pg_reload_conf()")
        wait_until(lambda status=status: get_statuses(server) == (status, status))


@pytest.mark.full
def test_nodes_share_a_publish_and_survive_each_other(own_postgres, make_server, tmp_path):
    killed_node, survivor = make_server(SAMPLE_CONFIG), make_server()
    config = tmp_path / "config.yaml"
    config.write_text(config.read_text(encoding="utf-8").replace("代开发票", "山门"), encoding="utf-8")
    published = run_cli(tmp_path, "policy", "publish", "--reason", "test")
    assert published.exit_code == 0, published.output
    wait_until(lambda: all(post_judge(node).json()["decision"] == "reject" for node in (killed_node, survivor)))
    with ThreadPoolExecutor(1) as pool:
        survivor_load = pool.submit(run_load_test, survivor.port, "/api/judge", REQUEST_BODIES, 600, 16)
        interrupted_load = run_load_test(
            killed_node.port,
            "/api/judge",
            REQUEST_BODIES,
            600,
            16,
            on_response=lambda r: len(r.responses) == 200 and killed_node.kill(),
        )
    assert len(get_acknowledged_decisions(survivor_load.result())) == 600
    assert get_acknowledged_decisions(interrupted_load) | get_acknowledged_decisions(
        survivor_load.result()
    ) <= read_stored_decisions(tmp_path)
