"""Starts from an empty directory with no key and no model, and observes `init`, app.py and the refusals."""

import sqlite3
from contextlib import closing
from dataclasses import replace

from tests.contract.comparison import describe_response
from tests.contract.installation import ApiClient
from tests.contract.upstream import RISKY_PLOT

_CONFIG = """\
server: {cors_origins: ["http://localhost:5173"], limits: {body_bytes: 500, json_depth: 4}}
database: {busy_seconds: 0.5}
evaluation: {risk_words: [赌博]}
"""
_WSGI_PROGRAM = "from app import app; print(app.test_client().get('/healthz').json['status'], end='')"


def serve_new_workspace(installation, upstream, state):
    installation = replace(installation, directory=installation.directory / "new", postgres_url=None, variables={})
    installation.directory.mkdir()
    installation.run_command("init")
    paths = [*installation.directory.glob("*.yaml"), *installation.directory.glob("policies/*.yaml")]
    yield "init", {path.name: True for path in paths}

    installation.write_file("config.yaml", _CONFIG)
    yield "WSGI object", installation.run_python("-c", _WSGI_PROGRAM)
    with installation.run_server([installation.source_directory / "app.py"]) as base_url:
        for name, response in _send_requests(ApiClient(base_url), installation.directory / "decisions.db"):
            yield name, describe_response(response)


def _send_requests(client, ledger_path):
    body = {"content": RISKY_PLOT}
    headers_by_name = {
        "allowed origin": {"Origin": "http://localhost:5173"},
        "origin_not_allowed": {"Origin": "http://localhost:5174"},
        "local_only": {"X-Forwarded-For": "127.0.0.2"},
    }
    for name, headers in headers_by_name.items():
        yield name, client.send_request("POST", "/api/judge", body, headers=headers)
    yield "too_large", client.send_request("POST", "/api/judge", {"content": "长" * 200})
    yield "too_deep", client.send_request("POST", "/api/judge", {"facts": {"a": [[[[[1]]]]]}})
    yield "model_not_configured", client.send_request("GET", "/v1/models")
    with closing(sqlite3.connect(ledger_path)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield "ledger_unavailable", client.send_request("POST", "/api/judge", body)
