"""Group commit: concurrent callers share one transaction, and therefore one disk sync."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from itertools import batched, chain
from typing import Any

import msgspec
from sqlalchemy import Connection, Table

from panguan.errors import PanguanError, Unavailable
from panguan.sql import ROWS_PER_INSERT, Row, postgres, sqlite
from panguan.sql.errors import build_unavailable_error, is_deadlock, is_outage

# Runs in the transaction of its WriteUnit, with the new decision's id. An exception rolls back the whole unit.
WriteOperation = Callable[[Connection, int | None], None]


class OrderedWrite(msgspec.Struct, frozen=True):
    """A write to a row that all nodes update. These run last, ordered by `sort_key`, which prevents deadlocks."""

    sort_key: tuple[str, ...]
    write: WriteOperation

    def __call__(self, connection: Connection, decision_id: int | None) -> None:
        self.write(connection, decision_id)


class WriteUnit(msgspec.Struct, eq=False):
    """A decision row and the rows and writes that are committed atomically with it.

    A `decision_id` key in `related_rows` is set to the new id. If the unit is rolled back, `error` is the cause.
    """

    decision_row: Row | None
    related_rows: Sequence[tuple[Table, Row]] = ()
    writes: Sequence[WriteOperation] = ()
    decision_id: int | None = None
    error: Exception | None = None


class _CommitGroup(msgspec.Struct):
    units: list[WriteUnit] = []
    done: threading.Event = msgspec.field(default_factory=threading.Event)


class GroupCommitter:
    """The first caller of a group is its leader, and calls `commit_group` with the units of all the group's callers."""

    def __init__(self, commit_group: Callable[[list[WriteUnit]], None]) -> None:
        self._commit_group = commit_group
        self._group_lock = threading.Lock()
        self._commit_lock = threading.Lock()
        self._open_group = _CommitGroup()
        # The monotonic time at which the last commit ended, and its error if the database was unavailable.
        self.last_commit: tuple[float, Unavailable | None] = (-math.inf, None)

    def commit_units(self, units: Sequence[WriteUnit]) -> None:
        if not units:
            return
        with self._group_lock:
            group = self._open_group
            is_leader = not group.units
            group.units += units
        if not is_leader:
            group.done.wait()
            return
        failure: Exception | None = build_unavailable_error("The commit was interrupted.")
        try:
            with self._commit_lock:
                self._close_group(group)
                self._commit_group(group.units)
            failure = None
        except Exception as error:
            failure = error
        finally:
            self._close_group(group)
            for unit in group.units if failure else ():
                unit.decision_id, unit.error = None, failure
            self.last_commit = time.monotonic(), failure if isinstance(failure, Unavailable) else None
            group.done.set()

    def _close_group(self, group: _CommitGroup) -> None:
        with self._group_lock:
            if self._open_group is group:
                self._open_group = _CommitGroup()


def store_units(
    connection: Connection,
    decision_table: Table,
    units: list[WriteUnit],
    begin: Callable[[Connection], AbstractContextManager[None]],
) -> None:
    """Commit `units` in a transaction from `begin`. A unit that fails gets its `error`, but an outage is raised."""
    try:
        with begin(connection):
            _insert_units(connection, decision_table, units)
    except Exception as error:
        if is_outage(error) and not is_deadlock(error):
            raise
        if len(units) == 1 and isinstance(error, PanguanError):
            units[0].decision_id, units[0].error = None, error
        else:
            with begin(connection):
                _insert_with_savepoints(connection, decision_table, units)


def _insert_with_savepoints(connection: Connection, decision_table: Table, units: list[WriteUnit]) -> None:
    """The slow path: each unit has a savepoint, so that its failure does not roll back the other units."""
    for unit in units:
        try:
            with connection.begin_nested():
                _insert_units(connection, decision_table, [unit])
        except Exception as error:
            if is_outage(error):
                raise
            unit.decision_id, unit.error = None, error


def _insert_units(connection: Connection, decision_table: Table, units: list[WriteUnit]) -> None:
    insert = sqlite.insert_returning_ids if connection.dialect.name == "sqlite" else postgres.insert_returning_ids
    for batch in batched([unit for unit in units if unit.decision_row is not None], ROWS_PER_INSERT, strict=False):
        decision_rows: list[Any] = [unit.decision_row for unit in batch]
        new_ids = insert(connection, decision_table.name, _get_non_id_columns(decision_table), decision_rows)
        for unit, new_id in zip(batch, new_ids, strict=True):
            unit.decision_id = new_id
    rows_by_table: dict[Table, list[Row]] = {}
    ordered_writes: list[tuple[OrderedWrite, int | None]] = []
    for unit in units:
        for write in unit.writes:
            if isinstance(write, OrderedWrite):
                ordered_writes.append((write, unit.decision_id))
            else:
                write(connection, unit.decision_id)
        for table, row in unit.related_rows:
            if "decision_id" in row:
                row["decision_id"] = unit.decision_id
            rows_by_table.setdefault(table, []).append(row)
    for table, rows in rows_by_table.items():
        insert_rows(connection, table, rows)
    for write, decision_id in sorted(ordered_writes, key=lambda pair: pair[0].sort_key):
        write(connection, decision_id)


@cache
def _get_non_id_columns(table: Table) -> tuple[str, ...]:
    return tuple(column.name for column in table.columns if column.name != "id")


def insert_rows(connection: Connection, table: Table, rows: list[Row]) -> None:
    insert = sqlite.insert_rows if connection.dialect.name == "sqlite" else postgres.insert_rows
    insert(connection, table.name, tuple(dict.fromkeys(chain.from_iterable(rows))), rows)
