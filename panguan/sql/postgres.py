"""PostgreSQL connections with a deadline for each statement, and bulk inserts."""

import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import msgspec
import sqlalchemy as sa

from panguan.errors import PolicyError
from panguan.sql import Row


def replace_nul_characters(text: str) -> str:
    """PostgreSQL text cannot contain NUL. The replacement is also one character, so offsets stay valid."""
    return text.replace("\0", "\u2400")


class TextWithoutNul(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and replace_nul_characters(value)


def create_engine(url: sa.URL, busy_seconds: float, **options: int) -> sa.Engine:
    try:
        engine = sa.create_engine(url, pool_pre_ping=True, pool_timeout=busy_seconds, hide_parameters=True, **options)
    except ImportError:
        raise PolicyError('PostgreSQL needs its driver: pip install "psycopg[binary]"') from None
    sa.event.listen(engine, "do_connect", lambda _, __, args, kwargs: _open_connection(args, kwargs, busy_seconds))
    sa.event.listen(engine, "begin", _apply_transaction_settings)
    return engine


def _open_connection(args: Sequence[Any], options: dict[str, Any], busy_seconds: float) -> Any:
    defaults = {"connect_timeout": 3, "application_name": "panguan", "client_encoding": "utf8"}
    connection = _get_connection_class().connect(*args, **defaults | options)
    connection.timeout_seconds = busy_seconds + 1
    # A frozen node must not keep its locks, and a decision must be on disk before its response is sent.
    settings = [f"lock_timeout = {max(int(busy_seconds * 1000), 1)}", "idle_in_transaction_session_timeout = '30s'"]
    backend_pid, synchronous_commit = connection.execute(
        "SELECT pg_backend_pid(), current_setting('synchronous_commit')"
    ).fetchone()
    if synchronous_commit == "off":
        settings.append("synchronous_commit = on")
    if backend_pid == connection.info.backend_pid:
        connection.execute(";".join(f"SET {setting}" for setting in settings))
    else:
        # A pooler such as PgBouncer reports a process id of its own. It may run each transaction in another server
        # session, which has neither this connection's settings nor its prepared statements.
        connection.prepare_threshold = None
        connection.transaction_settings = ";".join(f"SET LOCAL {setting}" for setting in settings)
    connection.commit()
    return connection


def _apply_transaction_settings(connection: sa.Connection) -> None:
    driver_connection: Any = connection.connection.dbapi_connection
    if driver_connection.transaction_settings and not driver_connection.autocommit:
        connection.exec_driver_sql(driver_connection.transaction_settings)


@contextmanager
def override_timeout(connection: sa.Connection, timeout_seconds: float | None) -> Iterator[None]:
    """Within the block, wait up to `timeout_seconds` for each statement's result. None keeps the default."""
    if timeout_seconds is None:
        yield
        return
    driver_connection: Any = connection.connection.dbapi_connection
    previous_seconds, driver_connection.timeout_seconds = driver_connection.timeout_seconds, timeout_seconds
    try:
        yield
    finally:
        driver_connection.timeout_seconds = previous_seconds


@cache
def _get_connection_class() -> Any:
    import psycopg

    class DeadlineConnection(psycopg.Connection[Any]):
        """No libpq setting detects a frozen server, because its kernel still acknowledges every packet."""

        timeout_seconds = 0.0
        transaction_settings = ""

        def wait[T](self, gen: Generator[Any, Any, T], *args: Any, **kwargs: Any) -> T:
            return super().wait(self._enforce_deadline(gen), *args, **kwargs)

        def _enforce_deadline[T](self, steps: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
            deadline = time.monotonic() + self.timeout_seconds
            try:
                wait_state = next(steps)
                # psycopg resumes this generator ten times a second, even if the socket is not ready.
                while (ready := (yield wait_state)) or time.monotonic() < deadline:
                    wait_state = steps.send(ready)
            except StopIteration as stop:
                return stop.value  # type: ignore[no-any-return]
            self.pgconn.finish()
            raise psycopg.errors.ConnectionTimeout(f"no response within {self.timeout_seconds:g} s")

    return DeadlineConnection


def insert_rows(connection: sa.Connection, table: str, columns: tuple[str, ...], rows: list[Row]) -> None:
    connection.exec_driver_sql(_build_insert_sql(table, columns), (_encode_rows(rows),))


def insert_returning_ids(connection: sa.Connection, table: str, columns: tuple[str, ...], rows: list[Row]) -> list[int]:
    statement = _build_insert_sql(table, columns) + " RETURNING id"
    # The sequence assigns ascending ids in the order of `rows`.
    return sorted(connection.exec_driver_sql(statement, (_encode_rows(rows),)).scalars())


@lru_cache(maxsize=64)
def _build_insert_sql(table: str, columns: tuple[str, ...]) -> str:
    """All rows are one JSON parameter: binding each value in Python takes several times as long as the insert."""
    names = ", ".join(f'"{column}"' for column in columns)
    return f"INSERT INTO {table} ({names}) SELECT {names} FROM json_populate_recordset(NULL::{table}, %s::json)"


def _encode_rows(rows: list[Row]) -> str:
    values = chain.from_iterable(map(dict.values, rows))
    # Few rows need a conversion, and checking the values is faster than copying every row.
    if any("\0" in value if isinstance(value, str) else type(value) is bytes for value in values):
        rows = [{name: _encode_value(value) for name, value in row.items()} for row in rows]
    return msgspec.json.encode(rows).decode()


def _encode_value(value: Any) -> Any:
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    return replace_nul_characters(value) if isinstance(value, str) else value
