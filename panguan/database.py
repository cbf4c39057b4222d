"""The tables of the ledger, and Database, which reads and writes them in SQLite or PostgreSQL."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from secrets import token_hex
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column, Connection, Index, Table

from panguan.concurrency import run_in_threadpool
from panguan.errors import PolicyError, Unavailable
from panguan.sql import Row as Row
from panguan.sql import postgres, sqlite
from panguan.sql.errors import build_unavailable_error, is_outage
from panguan.sql.group_commit import GroupCommitter, store_units
from panguan.sql.group_commit import OrderedWrite as OrderedWrite
from panguan.sql.group_commit import WriteOperation as WriteOperation
from panguan.sql.group_commit import WriteUnit as WriteUnit
from panguan.sql.group_commit import insert_rows as insert_rows
from panguan.sql.postgres import replace_nul_characters as replace_nul_characters

SCHEMA_REVISION = "0001"
_MIGRATION_LOCK_ID = 0x70616E67
# The PostgreSQL timeout of a search or a report.
_SLOW_QUERY_TIMEOUT_SECONDS = 120
_WRITE_PROBE_INTERVAL_SECONDS = 1
# During a SQLite VACUUM, a row in `secrets` with the marker prefix tells writers to wait this long for the lock.
_VACUUM_LOCK_TIMEOUT_SECONDS = 120
_VACUUM_MARKER_PREFIX = "rewrite "
_log = logging.getLogger(__name__)

metadata = sa.MetaData()
# JSON is stored as text, so that it looks the same in the sqlite3 shell and in psql.
Text = sa.Text().with_variant(postgres.TextWithoutNul(), "postgresql")
Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _build_text_columns(*names: str, required: bool = False) -> list[Column[Any]]:
    return [Column(name, Text, nullable=not required) for name in names]


def _build_usage_columns() -> list[Column[Any]]:
    return [
        *_build_text_columns("model", "prompt_version"),
        Column("prompt_tokens", sa.BigInteger),
        Column("completion_tokens", sa.BigInteger),
        Column("cost", sa.Double),
        Column("model_ms", sa.Double),
    ]


def _build_partial_index(table: str, column: str, *other_columns: str) -> Index:
    """The index omits the many rows in which `column` is NULL."""
    is_not_null = sa.text(f"{column} IS NOT NULL")
    return Index(f"ix_{table}_{column}", column, *other_columns, sqlite_where=is_not_null, postgresql_where=is_not_null)


decisions = Table(
    "decisions",
    metadata,
    Column("id", Id, primary_key=True),
    *_build_text_columns("request_id", "created_at", "policy", "policy_version", "stage", "source", required=True),
    *_build_text_columns("caller", "decision", "action", "hit_risk_words", "hit_keywords", required=True),
    # Policy, version, stage, action and caller in one string, so that one index serves any combination of them.
    *_build_text_columns("shelf", required=True),
    Column("total_score", sa.Double),
    Column("masked", sa.Boolean, nullable=False),
    *_build_text_columns("external_id", "trace_id", "user_id", "session_id"),
    *_build_usage_columns(),
    Column("rules_ms", sa.Double, nullable=False),
    # `input` is the request (facts, topic), `context` the remainder of the subject, and `details` is feature-specific.
    *_build_text_columns("scores", "weighted", "findings", "outputs", "context", required=True),
    *_build_text_columns("signals", "input", "details", "content"),
    Index("ix_decisions_created_at", "created_at", "id"),
    Index("ix_decisions_request_id", "request_id"),
    Index("ix_decisions_shelf", "shelf", "id"),
    *(_build_partial_index("decisions", column, "id") for column in ("external_id", "trace_id", "session_id")),
    _build_partial_index("decisions", "user_id", "shelf", "id"),
    sqlite_autoincrement=True,
)

# The rules and lists in each decision's findings, so that the ledger can be filtered by rule.
decision_rules = Table(
    "decision_rules",
    metadata,
    Column("rule", Text, primary_key=True),
    Column("shelf", Text, primary_key=True),
    Column("decision_id", Id, primary_key=True),
    sqlite_with_rowid=False,
)

attempts = Table(
    "attempts",
    metadata,
    Column("id", Id, primary_key=True),
    *_build_text_columns("request_id", "created_at", "policy", "policy_version", "caller", "outcome", required=True),
    *_build_text_columns("trace_id", "user_id", "session_id"),
    *_build_usage_columns(),
    *_build_text_columns("message", "findings", "input", "content"),
    Index("ix_attempts_request_id", "request_id"),
    Index("ix_attempts_created_at", "created_at"),
    _build_partial_index("attempts", "user_id"),
)

reviews = Table(
    "reviews",
    metadata,
    Column("id", Id, primary_key=True),
    Column("decision_id", Id, nullable=False, index=True),
    *_build_text_columns("created_at", "reviewer", "decision", "reason", required=True),
    Index("ix_reviews_created_at", "created_at"),
)

# Only unreviewed decisions: a review deletes its row.
queue = Table(
    "queue",
    metadata,
    Column("decision_id", Id, primary_key=True, autoincrement=False),
    *_build_text_columns("created_at", "kind", "policy", required=True),
    *_build_text_columns("note", "claimed_by"),
    Column("claimed_until", sa.Double),
    Index("ix_queue_created_at", "created_at", "decision_id"),
    Index("ix_queue_policy", "policy", "created_at", "decision_id"),
    Index("ix_queue_kind", "kind", "created_at", "decision_id"),
    Index("ix_queue_both", "policy", "kind", "created_at", "decision_id"),
    _build_partial_index("queue", "claimed_by"),
)

# Appeals and complaints: at most one of each `kind` per decision.
objections = Table(
    "objections",
    metadata,
    Column("decision_id", Id, primary_key=True),
    Column("kind", Text, primary_key=True),
    *_build_text_columns("created_at", "caller", "reason", required=True),
    Index("ix_objections_created_at", "created_at"),
)

# Undelivered webhook events.
deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Id, primary_key=True),
    Column("decision_id", Id, nullable=False),
    *_build_text_columns("created_at", "webhook", "event", "payload", required=True),
    Column("tries", sa.Integer, nullable=False),
    Column("due_at", sa.Double),
    *_build_text_columns("last_error"),
    Index("ix_deliveries_due", "webhook", "due_at"),
    sqlite_autoincrement=True,
)

keys = Table(
    "keys",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    *_build_text_columns("role", "created_at", required=True),
    Column("trusted", sa.Boolean, nullable=False),
    *_build_text_columns("policies", "revoked_at"),
    Column("requests_per_minute", sa.Integer),
    Column("daily_tokens", sa.BigInteger),
)

token_use = Table(
    "token_use",
    metadata,
    Column("caller", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("tokens", sa.BigInteger, nullable=False),
)

secrets = Table("secrets", metadata, Column("name", Text, primary_key=True), Column("value", Text, nullable=False))

policies = Table(
    "policies",
    metadata,
    Column("name", Text, primary_key=True),
    *_build_text_columns("active", required=True),
    *_build_text_columns("file_version", "canary"),
    Column("canary_share", sa.Double),
)

policy_versions = Table(
    "policy_versions",
    metadata,
    Column("name", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    *_build_text_columns("source", required=True),
)

policy_changes = Table(
    "policy_changes",
    metadata,
    Column("id", Id, primary_key=True),
    *_build_text_columns("created_at", "name", "version", "change", "author", "reason", required=True),
    Index("ix_policy_changes_name", "name", "id"),
)

idempotency = Table(
    "idempotency",
    metadata,
    Column("key", Text, primary_key=True),
    *_build_text_columns("fingerprint", "holder", required=True),
    Column("decision_id", Id),
    Column("expires_at", sa.Double, nullable=False, index=True),
)

# State that a feature stores between decisions: a world, a conversation, a trace, a user's preferences or a token.
sessions = Table(
    "sessions",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    *_build_text_columns("caller", "updated_at", required=True),
    Column("revision", sa.BigInteger, nullable=False),
    Column("expires_at", sa.Double),
    *_build_text_columns("user_id"),
    # The decision that last changed the session. An erasure finds the session by this id.
    Column("decision_id", Id),
    *_build_text_columns("state", required=True),
    _build_partial_index("sessions", "expires_at"),
)

# The changed parts of a large session, such as a world's entities, each with the revision that last wrote it.
session_parts = Table(
    "session_parts",
    metadata,
    Column("session", Text, primary_key=True),
    Column("part", Text, primary_key=True),
    Column("revision", sa.BigInteger, nullable=False),
    *_build_text_columns("state", required=True),
    Index("ix_session_parts_revision", "session", "revision"),
)

# The lookup keys of accepted texts, for near-duplicate detection.
sketches = Table(
    "sketches",
    metadata,
    Column("band", sa.BigInteger, primary_key=True),
    Column("decision_id", Id, primary_key=True),
    sqlite_with_rowid=False,
)

# The same keys by decision, so that a review can add or remove a text's keys and the oldest text can be found.
sketched = Table(
    "sketched",
    metadata,
    Column("decision_id", Id, primary_key=True, autoincrement=False),
    # Identifies the duplicate index that contains the text.
    *_build_text_columns("scope", required=True),
    Column("accepted", sa.Boolean, nullable=False),
    Column("bands", sa.LargeBinary, nullable=False),
    Index("ix_sketched_scope", "scope", "accepted", "decision_id"),
)

_alembic_version = Table("alembic_version", sa.MetaData(), Column("version_num", sa.String(32), primary_key=True))

_IS_VACUUM_MARKER = secrets.c.name.startswith(_VACUUM_MARKER_PREFIX)


class Database:
    def __init__(
        self,
        url: str,
        base_directory: Path,
        busy_seconds: float = 5,
        *,
        create: bool = True,
        on_commit: Callable[[list[WriteUnit]], None] | None = None,
    ) -> None:
        self.url = _parse_url(url, base_directory)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.is_sqlite and not create and not Path(str(self)).exists():
            raise self._build_missing_ledger_error()
        self.busy_seconds = busy_seconds
        create_engine = sqlite.create_engine if self.is_sqlite else postgres.create_engine
        self._engine = create_engine(self.url, busy_seconds, pool_size=8, max_overflow=16 if self.is_sqlite else 4)
        # The group commit has a dedicated connection, so that slow readers never block it.
        self._writer_engine = create_engine(self.url, busy_seconds, pool_size=1, max_overflow=0)
        self._committer = GroupCommitter(self._commit_group)
        # Circuit breaker: after a timeout, only one caller at a time probes PostgreSQL. The others fail immediately.
        self._circuit_open = False
        self._probe_lock = threading.Lock()
        self._last_logged_error = ("", 0.0)
        # Receives the committed units of each group, before their callers return.
        self.on_commit = on_commit
        try:
            revision = self.read(_read_schema_revision)
            if revision is None and not create:
                raise self._build_missing_ledger_error()
            if revision != SCHEMA_REVISION:
                self.write(self._migrate_schema, disable_timeout=True)
        except BaseException:
            self.close()
            raise

    def __str__(self) -> str:
        return str(self.url.database if self.is_sqlite else self.url.set(drivername="postgresql", query={}))

    def close(self) -> None:
        self._engine.dispose()
        self._writer_engine.dispose()

    def build_upsert(self, table: Table) -> Any:
        """Return an INSERT that supports `on_conflict_do_update` and `on_conflict_do_nothing`."""
        return import_module(f"sqlalchemy.dialects.{self._engine.name}").insert(table)

    def fetch_rows(self, query: Any, parameters: Row | None = None, *, is_key_lookup: bool = False) -> Sequence[Any]:
        return self.read(lambda connection: connection.execute(query, parameters).all(), is_key_lookup=is_key_lookup)

    def execute_write(self, statement: Any, parameters: Row | None = None) -> int:
        """Run `statement` in a separate transaction. For an UPDATE or a DELETE, return the number of matched rows."""
        return self.write(lambda connection: connection.execute(statement, parameters).rowcount)

    def read[T](self, query: Callable[[Connection], T], *, is_key_lookup: bool = False) -> T:
        """With `is_key_lookup`, run `query` on this thread: a lookup by key costs less than a switch of threads."""
        timeout_seconds = None if is_key_lookup else _SLOW_QUERY_TIMEOUT_SECONDS
        with self._acquire_connection(self._engine, timeout_seconds) as connection:
            if is_key_lookup and not self.is_sqlite:
                # One round trip, with no BEGIN and ROLLBACK around it.
                connection.execution_options(isolation_level="AUTOCOMMIT")
            return query(connection) if is_key_lookup else self._run_without_blocking(query, connection)

    def write[T](self, change: Callable[[Connection], T], *, disable_timeout: bool = False) -> T:
        """Run `change` in a separate transaction, outside the group commit. `disable_timeout` lets it take hours."""

        def run_transaction(connection: Connection) -> T:
            with self._begin_transaction(connection):
                return change(connection)

        with self._acquire_connection(self._engine, math.inf if disable_timeout else None) as connection:
            return self._run_without_blocking(run_transaction, connection)

    def commit_units(self, units: Sequence[WriteUnit]) -> None:
        """Store and sync `units`, in one transaction with the units of all concurrent callers."""
        self._committer.commit_units(units)

    @contextmanager
    def extend_lock_timeout_during_vacuum(self) -> Iterator[None]:
        """Within the block, writers in all processes keep waiting for SQLite's lock after `busy_seconds`."""
        name = _VACUUM_MARKER_PREFIX + token_hex(8)

        def write_marker(connection: Connection, lifetime_seconds: float) -> None:
            is_obsolete = (secrets.c.name == name) | ~_build_unexpired_marker_condition()
            connection.execute(secrets.delete().where(_IS_VACUUM_MARKER, is_obsolete))
            connection.execute(secrets.insert().values(name=name, value=str(time.time() + lifetime_seconds)))

        self.write(lambda connection: write_marker(connection, _VACUUM_LOCK_TIMEOUT_SECONDS))
        try:
            yield
        finally:
            # The writers that are still waiting need time to acquire the lock, one after another.
            self.write(lambda connection: write_marker(connection, self.busy_seconds))

    def check_writable(self) -> None:
        """Raise Unavailable if a decision cannot be recorded now. If no commit is recent, commit a probe row."""
        last_commit_time, failure = self._committer.last_commit
        if time.monotonic() - last_commit_time >= _WRITE_PROBE_INTERVAL_SECONDS:
            # After a failure the probe is as large as a decision, because a nearly full disk may accept a small row.
            probe = self.build_upsert(secrets).values(name="write probe", value=token_hex(32_000 if failure else 8))

            def write_probe(connection: Connection, _: int | None) -> None:
                connection.execute(decisions.delete().where(decisions.c.id < 0))
                connection.execute(probe.on_conflict_do_update(["name"], set_={"value": probe.excluded.value}))

            self.commit_units([WriteUnit(None, writes=[OrderedWrite(("probe",), write_probe)])])
            failure = self._committer.last_commit[1]
        if failure:
            raise build_unavailable_error(failure.message)

    def _commit_group(self, units: list[WriteUnit]) -> None:
        def commit_and_notify(connection: Connection) -> None:
            store_units(connection, decisions, units, self._begin_transaction)
            try:
                if self.on_commit:
                    self.on_commit([unit for unit in units if unit.error is None])
            except Exception:
                _log.exception("The on_commit callback failed")

        with self._acquire_connection(self._writer_engine) as connection:
            self._run_without_blocking(commit_and_notify, connection)

    @contextmanager
    def _begin_transaction(self, connection: Connection) -> Iterator[None]:
        with connection.begin():
            if self.is_sqlite:
                sqlite.acquire_write_lock(connection, should_retry=_is_vacuum_running)
            yield

    def _run_without_blocking[T](self, function: Callable[[Connection], T], connection: Connection) -> T:
        # psycopg yields to gevent while it waits; sqlite3 does not.
        return run_in_threadpool(function, connection) if self.is_sqlite else function(connection)

    @contextmanager
    def _acquire_connection(self, engine: sa.Engine, timeout_seconds: float | None = None) -> Iterator[Connection]:
        is_probe = self._circuit_open
        if is_probe and not self._probe_lock.acquire(blocking=False):
            raise build_unavailable_error("The ledger is unavailable: the last PostgreSQL connection timed out.")
        try:
            try:
                connection = engine.connect()
                self._circuit_open = False
            finally:
                if is_probe:
                    self._probe_lock.release()
            with connection, postgres.override_timeout(connection, None if self.is_sqlite else timeout_seconds):
                try:
                    yield connection
                except Exception as error:
                    if is_outage(error):
                        # A connection that opened a read-only file stays read-only after the file becomes writable.
                        connection.invalidate()
                    raise
        except Exception as error:
            if not is_outage(error):
                raise
            raise self._report_outage(getattr(error, "orig", error)) from error

    def _report_outage(self, error: Exception) -> Unavailable:
        cause = reason = str(error).partition("\n")[0]
        if cause != self._last_logged_error[0] or time.monotonic() > self._last_logged_error[1]:
            self._last_logged_error = cause, time.monotonic() + 10
            _log.error("The database %s failed: %s", self, cause)
        if isinstance(error, sa.exc.TimeoutError):
            reason = "every connection is busy"
        elif type(error).__name__ == "ConnectionTimeout":
            self._circuit_open, reason = True, "the PostgreSQL connection timed out"
        elif not self.is_sqlite and not getattr(error, "sqlstate", None):
            # libpq's message contains host and user names.
            reason = "no connection"
        return build_unavailable_error(f"The ledger is unavailable: {reason}.")

    def _build_missing_ledger_error(self) -> PolicyError:
        return PolicyError(f"There is no ledger at {self}. Check --config and database.url.")

    def _migrate_schema(self, connection: Connection) -> None:
        if not self.is_sqlite:
            if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
                raise PolicyError(f"{self} has the encoding {encoding}. Panguan requires a database encoded in UTF8.")
            connection.exec_driver_sql("SET LOCAL lock_timeout = 0")
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK_ID)))
        if revision := _read_schema_revision(connection):
            if revision != SCHEMA_REVISION:
                run_migrations(connection)
        elif conflicts := {_alembic_version.name, *metadata.tables} & set(sa.inspect(connection).get_table_names()):
            raise PolicyError(f"{self} has a table {min(conflicts)} that is not Panguan's. Change database.url.")
        else:
            # The migrations produce the same schema, but importing Alembic would slow down the first start.
            metadata.create_all(connection, checkfirst=False)
            _alembic_version.create(connection)
            connection.execute(_alembic_version.insert().values(version_num=SCHEMA_REVISION))


def _build_unexpired_marker_condition() -> sa.ColumnElement[bool]:
    return sa.cast(secrets.c.value, sa.Double) > time.time()


def _is_vacuum_running(connection: Connection) -> bool:
    marker_query = sa.select(sa.exists().where(_IS_VACUUM_MARKER, _build_unexpired_marker_condition()))
    return sa.inspect(connection).has_table(secrets.name) and bool(connection.scalar(marker_query))


def _read_schema_revision(connection: Connection) -> str | None:
    has_table = sa.inspect(connection).has_table(_alembic_version.name)
    return connection.scalar(_alembic_version.select()) if has_table else None


def _parse_url(text: str, base_directory: Path) -> sa.URL:
    try:
        url = sa.make_url(text)
    except sa.exc.ArgumentError, ValueError:
        url = sa.URL.create("unknown")
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return url.set(drivername="postgresql+psycopg")
    if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
        raise PolicyError("database.url must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME.")
    path = base_directory / str(url.database)
    sqlite.create_file(path)
    return url.set(database=str(path))


def run_migrations(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "panguan.store:migrations")
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise PolicyError(f"This ledger was written by a later Panguan ({error}). Upgrade Panguan.") from None
