"""The real server, in processes of its own."""

import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from benchmarks.common import run_load_test
from tests.helpers import PASSING_TEXT, PROJECT_ROOT, SAMPLE_CONFIG, query_ledger, wait_until, write_files
from tests.mock_llm import SAMPLE_PLOT

REQUEST_BODIES = [{"content": f"{PASSING_TEXT}第{number}集。"} for number in range(50)]


def get_acknowledged_decisions(result):
    return {
        (reply["id"], reply["content"])
        for status, body in result.responses
        if status == 200
        for reply in [json.loads(body)]
    }


def read_stored_decisions(directory):
    return set(query_ledger(directory, "SELECT id, content FROM decisions"))


def run_serve_command(directory, *options):
    command = [sys.executable, "-m", "panguan", "serve", *options]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=60)


def test_every_200_has_its_row_also_when_the_server_is_killed(make_server, tmp_path):
    server = make_server()
    assert str(tmp_path / "config.yaml") in server.output
    assert "not configured" in server.output
    acknowledged = get_acknowledged_decisions(run_load_test(server.port, "/api/judge", REQUEST_BODIES, 5000))
    assert (len(acknowledged), acknowledged) == (5000, read_stored_decisions(tmp_path))
    interrupted = run_load_test(
        server.port,
        "/api/judge",
        REQUEST_BODIES,
        5000,
        on_response=lambda progress: len(progress.responses) == 2500 and server.kill(),
    )
    assert 2500 <= len(get_acknowledged_decisions(interrupted)) < 5000
    assert get_acknowledged_decisions(interrupted) <= read_stored_decisions(tmp_path)
    assert requests.post(make_server().url + "/api/judge", json=REQUEST_BODIES[0]).json()["id"] == len(
        read_stored_decisions(tmp_path)
    )


def test_two_servers_share_one_file(make_server, tmp_path):
    write_files(tmp_path, SAMPLE_CONFIG)
    with ThreadPoolExecutor(2) as pool:
        servers = list(pool.map(lambda _: make_server(), range(2)))
        results = list(
            pool.map(lambda server: run_load_test(server.port, "/api/judge", REQUEST_BODIES, 600, 16), servers)
        )
    assert len(read_stored_decisions(tmp_path)) == 1200
    assert get_acknowledged_decisions(results[0]) | get_acknowledged_decisions(results[1]) == read_stored_decisions(
        tmp_path
    )
    assert len((tmp_path / "logs/decision.log").read_bytes().splitlines()) == 1200


def test_requests_that_wait_for_the_model_block_no_others(make_server, mock_llm):
    release = threading.Event()
    server = make_server(SAMPLE_CONFIG, model=mock_llm.queue_reply(lambda request: release.wait(60) and SAMPLE_PLOT))
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(run_load_test, server.port, "/api/judge", [{"topic": "修仙"}], 200, 200)
        try:
            wait_until(lambda: len(mock_llm.requests) == 200)
            assert requests.get(server.url + "/healthz", timeout=20).json()["status"] == "ok"
            assert requests.post(server.url + "/api/judge", json=REQUEST_BODIES[0], timeout=20).json()["id"] == 1
        finally:
            release.set()
        assert len(get_acknowledged_decisions(waiting.result())) == 200


def test_chunked_body_is_read_up_to_the_limit(make_server):
    url = make_server(SAMPLE_CONFIG + "server: {limits: {body_bytes: 1000}}").url + "/api/judge"
    assert requests.post(url, data=iter([b'{"content":', b'"a"}'])).status_code == 200
    assert requests.post(url, data=iter([b" " * 600] * 2)).status_code == 413


def test_python_app_py_serves(make_server):
    server = make_server(command=[sys.executable, PROJECT_ROOT / "app.py", "--port=0"])
    assert requests.post(server.url + "/api/judge", json={"topic": "修仙逆袭"}).json()["source"] == "demo"
    assert server.stop() == 0


def test_server_for_windows_serves(make_server):
    script = (
        "from gevent import monkey; monkey.patch_all()\n"
        "from panguan.web import server\n"
        "server._serve_forked = lambda listener, build, workers, stop: server.serve_in_process(listener, build, stop)\n"
        "from panguan.cli import main; main(['serve', '--port=0'])"
    )
    server = make_server(command=[sys.executable, "-c", script])
    assert len(get_acknowledged_decisions(run_load_test(server.port, "/api/judge", REQUEST_BODIES, 100, 8))) == 100


def test_keyless_server_refuses_to_listen_beyond_this_machine(tmp_path):
    result = run_serve_command(tmp_path, "--host=0.0.0.0", "--port=0")
    assert result.returncode == 2
    assert "panguan keys add" in result.stderr


def test_port_in_use_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run_serve_command(tmp_path, f"--port={taken.getsockname()[1]}")
    assert result.returncode == 2
    assert "already in use" in result.stderr


def test_bad_policy_stops_the_first_start_with_its_line(tmp_path):
    write_files(tmp_path, SAMPLE_CONFIG.replace("risk_words", "risk_wrds"))
    result = run_serve_command(tmp_path, "--port=0")
    assert result.returncode == 2
    assert "config.yaml:2: " in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.full
@pytest.mark.skipif("PANGUAN_LIVE_LLM" not in os.environ, reason="PANGUAN_LIVE_LLM names no model server")
def test_small_real_models_gibberish_does_not_pass(make_server):
    config = (PROJECT_ROOT / "config.yaml").read_text(encoding="utf-8").replace("max_tokens: 800", "max_tokens: 120")
    server = make_server(config, env={"LLM_BASE_URL": os.environ["PANGUAN_LIVE_LLM"], "LLM_MODEL": "smollm2"})
    decision = requests.post(server.url + "/api/judge", json={"topic": "修仙逆袭", "style": "热血"}).json()
    assert decision["source"] == "model"
    assert decision["decision"] != "pass"


@pytest.mark.full
@pytest.mark.skipif("PANGUAN_DATA" not in os.environ, reason="PANGUAN_DATA names no directory of public data")
def test_every_real_answer_is_judged_and_recorded(make_server, tmp_path):
    lines = Path(os.environ["PANGUAN_DATA"], "prose/llm-answers.jsonl").read_bytes().splitlines()
    result = run_load_test(make_server().port, "/api/judge", [json.loads(line) for line in lines], len(lines))
    assert len(get_acknowledged_decisions(result)) == len(read_stored_decisions(tmp_path)) == len(lines)
