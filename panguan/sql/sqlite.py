"""The SQLite file, its connections, its write lock and its bulk inserts."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from itertools import batched, chain
from operator import itemgetter
from pathlib import Path

import sqlalchemy as sa

from panguan.concurrency import run_in_threadpool
from panguan.errors import PolicyError
from panguan.sql import ROWS_PER_INSERT, Row


def create_file(path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            # The file contains users' texts and the ledger's secret. The WAL and SHM files inherit its mode.
            with suppress(FileExistsError):
                path.touch(0o640, exist_ok=False)
    except OSError as error:
        raise PolicyError(f"database.url: cannot create {path}: {error.strerror}.") from None


def create_engine(url: sa.URL, busy_seconds: float, **pool_options: int) -> sa.Engine:
    options = {"timeout": busy_seconds, "isolation_level": None, "check_same_thread": False}
    engine = sa.create_engine(url, hide_parameters=True, connect_args=options, **pool_options)
    sa.event.listen(engine, "connect", lambda connection, _: run_in_threadpool(_set_pragmas, connection, busy_seconds))
    return engine


def _set_pragmas(connection: sqlite3.Connection, busy_seconds: float) -> None:
    from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random

    # With WAL, a reader in the sqlite3 shell does not block decisions. The switch to WAL ignores the busy timeout.
    is_locked = retry_if_exception(lambda error: "locked" in str(error))
    retrying = Retrying(retry=is_locked, stop=stop_after_delay(busy_seconds), wait=wait_random(0, 0.05), reraise=True)
    retrying(connection.execute, "PRAGMA journal_mode=WAL")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA journal_size_limit=67108864")
    # This is always on, because an erasure cannot remove the copies that earlier writes left in free pages.
    connection.execute("PRAGMA secure_delete=ON")


def acquire_write_lock(connection: sa.Connection, should_retry: Callable[[sa.Connection], bool]) -> None:
    """Lock before the first read: SQLite waits for the lock at BEGIN, but upgrading a read lock fails immediately."""
    while True:
        try:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            return
        except sa.exc.OperationalError as error:
            if "locked" not in str(error.orig) or not should_retry(connection):
                raise
        time.sleep(0.01)


def insert_rows(connection: sa.Connection, table: str, columns: tuple[str, ...], rows: list[Row]) -> None:
    for batch in batched(rows, ROWS_PER_INSERT, strict=False):
        values = tuple([row.get(column) for row in batch for column in columns])
        connection.exec_driver_sql(_build_insert_sql(table, columns, len(batch)), values)


def insert_returning_ids(connection: sa.Connection, table: str, columns: tuple[str, ...], rows: list[Row]) -> range:
    # One statement inserts all rows, because each call into SQLite must reacquire the GIL from the event loop.
    values = tuple(chain.from_iterable(map(itemgetter(*columns), rows)))
    last_id = connection.exec_driver_sql(_build_insert_sql(table, columns, len(rows)), values).lastrowid
    return range(last_id - len(rows) + 1, last_id + 1)


@lru_cache(maxsize=512)
def _build_insert_sql(table: str, columns: tuple[str, ...], row_count: int) -> str:
    names = ", ".join(f'"{column}"' for column in columns)
    return f"INSERT INTO {table} ({names}) VALUES " + ", ".join([f"({', '.join('?' * len(columns))})"] * row_count)
