"""Drives Panguan from outside, by its command line, HTTP and SQL, so the same code runs a release and this checkout.

The contract tests share no helper with the other tests: a refactoring must be able to leave them unchanged.
"""

import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import requests

CONTRACT_DIRECTORY = Path(__file__).resolve().parent
REPOSITORY_ROOT = CONTRACT_DIRECTORY.parents[1]
# The timeout only ends a test that would hang.
TIMEOUT_SECONDS = 120


def wait_until(get_result):
    """Returns the first true result of `get_result()`."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := get_result()):
        assert time.monotonic() < deadline, f"The condition was still false after {TIMEOUT_SECONDS} s."
        time.sleep(0.05)
    return result


@dataclass
class Installation:
    """A working directory, with the interpreter and the source tree that run in it."""

    directory: Path
    python: Path = Path(sys.executable)
    source_directory: Path = REPOSITORY_ROOT
    postgres_url: str | None = None
    variables: dict[str, str] = field(default_factory=dict)

    def build_environment(self):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("LLM_", "PANGUAN_"))}
        return {
            **inherited,
            "PYTHONPATH": str(self.source_directory),
            "PYTHONWARNINGS": "error::DeprecationWarning,error::FutureWarning",
            # The author of a publish from the command line.
            "LOGNAME": "operator",
            **({"PANGUAN_DATABASE_URL": self.postgres_url} if self.postgres_url else {}),
            **self.variables,
        }

    def run_python(self, *arguments, stdin="", exit_code=0):
        """Returns standard output, after asserting the exit code."""
        process = subprocess.run(
            [self.python, *map(str, arguments)],
            cwd=self.directory,
            env=self.build_environment(),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT_SECONDS,
        )
        assert process.returncode == exit_code, f"{arguments}: {process.returncode}\n{process.stdout}{process.stderr}"
        return process.stdout

    def run_command(self, *arguments, **options):
        return self.run_python("-m", "panguan", *arguments, **options)

    def run_json_command(self, *arguments, **options):
        return json.loads(self.run_command(*arguments, "--json", **options))

    def run_probe(self, name, *arguments):
        return json.loads(self.run_python(CONTRACT_DIRECTORY / "probes" / f"{name}.py", *arguments))

    def read_file(self, name):
        return (self.directory / name).read_text(encoding="utf-8-sig")

    def write_file(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    @contextmanager
    def run_server(self, arguments=("-m", "panguan", "serve")):
        """Yields the server's base URL."""
        log_path = self.directory.with_name("server.log")
        command = [self.python, *arguments, "--port=0"]
        with log_path.open("wb") as log:
            process = subprocess.Popen(
                command, cwd=self.directory, env=self.build_environment(), stdout=log, stderr=log, process_group=0
            )

        def find_url():
            output = log_path.read_text(encoding="utf-8", errors="replace")
            assert process.poll() is None, output
            return re.search(r"http://127\.0\.0\.1:[1-9]\d*(?=\D)", output)

        try:
            yield wait_until(find_url)[0]
            process.terminate()
            assert process.wait(TIMEOUT_SECONDS) == 0, log_path.read_text(encoding="utf-8")
        finally:
            if process.poll() is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()

    def execute_sql(self, statement):
        """Returns the result's rows as dicts."""
        if self.postgres_url:
            import psycopg

            connection = psycopg.connect(self.postgres_url, autocommit=True)
        else:
            connection = sqlite3.connect(self.directory / "decisions.db", timeout=TIMEOUT_SECONDS, autocommit=True)
        with closing(connection):
            cursor = connection.execute(statement)
            columns = [column[0] for column in cursor.description or ()]
            return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()] if columns else []

    def list_tables(self):
        if self.postgres_url:
            query = "SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()"
        else:
            query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        return sorted({row["name"] for row in self.execute_sql(query)} - {"alembic_version"})

    def read_tables(self):
        return {table: self.execute_sql(f'SELECT * FROM "{table}"') for table in self.list_tables()}


def _open_session():
    session = requests.Session()
    # The server is on loopback, so proxy variables must not apply.
    session.trust_env = False
    return session


@dataclass
class ApiClient:
    base_url: str
    api_key: str | None = None

    def send_request(self, method, path, body=None, *, idempotency_key=None, headers=None):
        headers = {
            "Authorization": self.api_key and f"Bearer {self.api_key}",
            "Idempotency-Key": idempotency_key,
            **(headers or {}),
        }
        with _open_session() as session:
            return session.request(method, self.base_url + path, json=body, headers=headers, timeout=TIMEOUT_SECONDS)

    def request_json(self, method, path, body=None, **options):
        response = self.send_request(method, path, body, **options)
        assert response.status_code == 200, f"{method} {path}: {response.status_code} {response.text}"
        return response.json()

    def get(self, path):
        return self.request_json("GET", path)

    def post(self, path, body=None, **options):
        return self.request_json("POST", path, body, **options)

    def judge(self, *, idempotency_key=None, **fields):
        return self.post("/api/judge", fields, idempotency_key=idempotency_key)

    def get_console_statuses(self, paths):
        """Signs in to the console with this key, and returns the HTTP status of each path."""
        with _open_session() as session:
            url = f"{self.base_url}/sign-in"
            token = re.search(r'name="csrf_token" value="([^"]+)"', session.get(url, timeout=TIMEOUT_SECONDS).text)[1]
            session.post(url, {"key": self.api_key, "csrf_token": token}, timeout=TIMEOUT_SECONDS).raise_for_status()
            return {
                path: session.get(self.base_url + path, allow_redirects=False, timeout=TIMEOUT_SECONDS).status_code
                for path in paths
            }
