"""Temporary PostgreSQL, PgBouncer and Redis servers, from the system's binaries, on free loopback ports."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from secrets import token_hex

import psutil


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self):
        initdb_paths = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
        assert initdb_paths[-1], "PostgreSQL is not installed"
        self._bin_directory, self.port = Path(initdb_paths[-1]).parent, find_free_port()
        self._data_directory = tempfile.mkdtemp(prefix="panguan-postgres-")
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self._data_directory, self.user)
        # Most servers have a linguistic collation, which sorts differently from SQLite.
        locale = "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"
        self._run_program("initdb", "--no-sync", "--auth=trust", "--username=panguan", "--encoding=UTF8", *locale)
        self.start()

    def _run_program(self, program, *arguments):
        command = [self._bin_directory / program, "-D", self._data_directory, *arguments]
        subprocess.run(command, user=self.user, cwd="/", check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c max_connections=200"
        self._run_program("pg_ctl", "start", "-o", options, "-l", f"{self._data_directory}/log")

    def simulate_crash(self):
        self._run_program("pg_ctl", "stop", "-m", "immediate")

    @contextlib.contextmanager
    def pause_processes(self):
        postmaster = psutil.Process(int(Path(self._data_directory, "postmaster.pid").read_bytes().split()[0]))
        postmaster.suspend()
        processes = [postmaster, *postmaster.children()]
        try:
            _send_signal(processes, signal.SIGSTOP)
            yield
        finally:
            _send_signal(processes, signal.SIGCONT)

    def create_schema(self):
        """Return the URL of a new, empty schema, which is much faster to create than a database."""
        schema, url = f"s{token_hex(6)}", f"postgresql://panguan@127.0.0.1:{self.port}/postgres"
        query_postgres(url, f"CREATE SCHEMA {schema}")
        return f"{url}?options=-csearch_path%3D{schema}"

    def create_database(self, dump_path=None):
        """Return the URL of a new database, which is empty or restored from the SQL file `dump_path`."""
        name, server_url = f"d{token_hex(6)}", f"postgresql://panguan@127.0.0.1:{self.port}"
        query_postgres(f"{server_url}/postgres", f"CREATE DATABASE {name}")
        if dump_path:
            options = "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={dump_path}"
            subprocess.run(
                [self._bin_directory / "psql", *options, f"{server_url}/{name}"], check=True, stdout=subprocess.DEVNULL
            )
        return f"{server_url}/{name}"

    def dump_database(self, url, dump_path):
        subprocess.run([self._bin_directory / "pg_dump", "--no-owner", f"--file={dump_path}", url], check=True)

    def close(self):
        with contextlib.suppress(subprocess.CalledProcessError):
            self.simulate_crash()
        shutil.rmtree(self._data_directory)


def _send_signal(processes, signal_number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(signal_number)


def query_postgres(url, statement, *parameters):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement.replace("?", "%s") if parameters else statement, parameters or None)
        return cursor.fetchall() if cursor.description else []


@contextlib.contextmanager
def run_pgbouncer(postgres):
    """Yield the port of a pooler in transaction mode, which rotates its clients among three server sessions."""
    port = find_free_port()
    with tempfile.NamedTemporaryFile("w", suffix=".ini", encoding="utf-8") as config_file:
        config_file.write(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=panguan\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
            "log_connections = 0\nlog_disconnections = 0\n"
        )
        config_file.flush()
        Path(config_file.name).chmod(0o644)
        command = [shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", config_file.name]
        with subprocess.Popen(command, user=postgres.user, cwd="/", stderr=subprocess.PIPE) as process:
            try:
                assert any(b"process up" in line for line in process.stderr), "PgBouncer did not start"
                yield port
            finally:
                process.kill()


class Redis:
    def __init__(self):
        self.port = find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert any(b"Ready to accept" in line for line in self._process.stdout), "Redis did not start"

    def close(self):
        self._process.kill()
        self._process.communicate()
