"""Samples and helpers for the tests and benchmarks."""

import contextlib
import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
import time
from pathlib import Path

import psutil
from click.testing import CliRunner

from panguan.auth import RequestContext
from panguan.cli import main
from tests import servers

PROJECT_ROOT = Path(__file__).resolve().parent.parent

SAMPLE_CONFIG = """\
evaluation:
  risk_words: [赌博, 代开发票]
  keyword_bonus: {修仙: 10, 逆袭: 8, 复仇: 5}
  weights: {length_score: 0.2, keyword_score: 0.3, risk_score: 0.3, format_score: 0.2}
decision: {pass_threshold: 80, review_threshold: 60, pass_include_equal: true, review_include_equal: true}
"""
PASSING_TEXT = "少年被逐出山门后独自修仙，十年后逆袭归来，终于完成了复仇。"
REVIEW_TEXT = "她回到阔别十年的小镇，只为替含冤的父亲复仇，却发现真相另有隐情。"
REJECTED_TEXT = "少年修仙逆袭之后沉迷赌博，一夜之间输光了整座山门。"


class LedgerDatabases:
    """While `postgres` is set, each directory that gets a config has its ledger there."""

    postgres = None
    urls_by_directory = {}


def _add_postgres_url(directory, config):
    if (key := Path(directory).resolve()) not in LedgerDatabases.urls_by_directory:
        LedgerDatabases.urls_by_directory[key] = LedgerDatabases.postgres.create_schema()
    url = LedgerDatabases.urls_by_directory[key]
    if "PANGUAN_DATABASE_URL" in config:
        return re.sub(r"\$\{PANGUAN_DATABASE_URL.*\}", f"'{url}'", config)
    if "database:" in config:
        return re.sub(r"database: \{(?!.*url)", f"database: {{url: '{url}', ", config)
    return f"{config}\ndatabase: {{url: '{url}'}}\n"


def write_files(directory, config, files=None, model=None):
    """Write config.yaml and `files` (text or bytes, by relative path). `model` adds an `llm` section."""
    config = textwrap.dedent(config)
    if model:
        config += f"\nllm: {{base_url: '{model.base_url}', model: mock, backoff: 0.01}}\n"
    if LedgerDatabases.postgres:
        config = _add_postgres_url(directory, config)
    for name, content in {"config.yaml": config, **(files or {})}.items():
        path = Path(directory, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
    return Path(directory, "config.yaml")


def query_ledger(directory, query, *parameters):
    """Query the ledger of `directory` directly, as an operator would."""
    path = Path(directory, "decisions.db")
    if (url := LedgerDatabases.urls_by_directory.get(Path(directory).resolve())) and not path.exists():
        return servers.query_postgres(url, query, *parameters)
    with contextlib.closing(sqlite3.connect(path, timeout=10)) as connection, connection:
        return connection.execute(query, parameters).fetchall()


def run_cli(directory, *arguments, stdin=None):
    """Run `panguan` in this process, with the config in `directory`."""
    arguments = ["--config", str(Path(directory, "config.yaml")), *map(str, arguments)]
    return CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)


def wait_until(condition, timeout_seconds=20):
    """Return the first true result of `condition`. The timeout only ends a test that would hang."""
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition stayed false for {timeout_seconds} s"
        time.sleep(0.02)
    return result


class ServerProcess:
    """`panguan serve` on a loopback port."""

    def __init__(self, config, port=0, workers=1, env=None, command=None):
        self._log_file = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            command
            or [sys.executable, "-m", "panguan", "--config", config, "serve", f"--port={port}", f"--workers={workers}"],
            stdout=self._log_file,
            stderr=subprocess.STDOUT,
            cwd=Path(config).parent,
            env={**os.environ, "PYTHONPATH": str(PROJECT_ROOT), **(env or {})},
        )
        try:
            wait_until(lambda: self.output.count("Serving:") >= workers or self.process.poll() is not None, 60)
            assert self.process.poll() is None, self.output
        except BaseException:
            self.kill()
            raise
        self.url = re.search(r"Serving: (\S+)", self.output)[1]
        self.port = int(self.url.rpartition(":")[2])

    @property
    def output(self):
        return Path(self._log_file.name).read_text(encoding="utf-8")

    def list_processes(self):
        master = psutil.Process(self.process.pid)
        return [master, *master.children(recursive=True)]

    def stop(self):
        """A clean stop. Returns the exit code."""
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(90)

    def kill(self):
        """Signal 9 to the server and its workers."""
        if self.process.poll() is None:
            for process in self.list_processes():
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()


def create_pipeline(service, policy_name="default"):
    return service.pipelines.create_pipeline(RequestContext(), policy_name)


def evaluate_subjects(service, subjects):
    """A pending decision for each of `subjects`, each under its own request id."""
    return [create_pipeline(service).evaluate_subject(subject) for subject in subjects]


def commit_together(service, pending_decisions):
    """Record `pending_decisions` in one commit. The result of one that fails is its exception."""
    prepared_decisions = [
        service.pipelines.create_pipeline(pending.request, "default").prepare_decision(pending)
        for pending in pending_decisions
    ]
    return service.store.ledger.commit_prepared(prepared_decisions)
