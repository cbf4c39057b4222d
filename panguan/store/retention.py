"""Deletes old rows, in small transactions that do not block judging."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from panguan import database as db
from panguan.errors import InvalidInput
from panguan.store.duplicate_index import remove_from_duplicate_index
from panguan.timestamps import parse_time

_KEYS_PER_READ = 20_000
_KEYS_PER_TRANSACTION = 200
_RULE_COLUMNS = db.decision_rules.c
_DELETE_RULE_ROW = db.decision_rules.delete().where(*(column == sa.bindparam(column.name) for column in _RULE_COLUMNS))


class PruneResult(Struct):
    """`kept_for_review` counts the decisions older than `before` that are still in the review queue."""

    before: str
    decisions: int
    attempts: int
    kept_for_review: int


class _FindingRule(Struct):
    rule: str


_decode_finding_rules = msgspec.json.Decoder(list[_FindingRule]).decode


def update_in_batches(
    database: db.Database, key_query: sa.Select[Any], update: Callable[[sa.Connection, Sequence[Any]], int | None]
) -> int:
    """Call `update` with batches of the keys that `key_query` selects, and return the sum of its results.

    `key_query` selects one unique column and takes no lock. Other writers can take SQLite's lock between batches.
    """
    [key_column] = key_query.selected_columns
    total, first_page = 0, key_query.order_by(key_column).limit(_KEYS_PER_READ)
    query = first_page
    while keys := database.read(lambda connection: connection.scalars(query).all()):  # noqa: B023
        for start in range(0, len(keys), _KEYS_PER_TRANSACTION):
            batch, started_at = keys[start : start + _KEYS_PER_TRANSACTION], time.monotonic()
            total += database.write(lambda connection: update(connection, batch)) or 0  # noqa: B023
            if database.is_sqlite and len(batch) == _KEYS_PER_TRANSACTION:
                time.sleep(min(max(time.monotonic() - started_at, 0.01), 0.2))
        query = first_page.where(key_column > keys[-1])
    return total


def execute_in_batches(database: db.Database, key_query: sa.Select[Any], statement: sa.Update | sa.Delete) -> int:
    """Apply `statement` to the rows whose keys `key_query` selects, and return their number."""

    def execute_batch(connection: sa.Connection, keys: Sequence[Any]) -> int:
        return connection.execute(statement.where(key_query.selected_columns[0].in_(keys))).rowcount

    return update_in_batches(database, key_query, execute_batch)


def prune_ledger(database: db.Database, older_than: str, *, dry_run: bool = False) -> PruneResult:
    """`older_than` is an age such as 90d, or a time."""
    if older_than.endswith("m") and older_than[:-1].isdecimal():
        age = older_than[:40]
        raise InvalidInput(f'The age "{age}" is ambiguous. Write {age}o for months or {age}in for minutes.')
    before = parse_time(older_than)
    is_queued = sa.exists().where(db.queue.c.decision_id == db.decisions.c.id)
    old_ids = sa.select(db.decisions.c.id).where(db.decisions.c.created_at < before)
    prunable_ids, queued_ids = old_ids.where(~is_queued), old_ids.where(is_queued)
    is_retained = (db.decisions.c.created_at >= before) | is_queued
    has_retained_decision = sa.exists().where(db.decisions.c.request_id == db.attempts.c.request_id, is_retained)
    attempt_ids = sa.select(db.attempts.c.id).where(db.attempts.c.created_at < before, ~has_retained_decision)

    def count_rows(key_query: sa.Select[Any]) -> int:
        return int(database.fetch_rows(sa.select(sa.func.count()).select_from(key_query.subquery()))[0][0])

    def delete_rows(key_query: sa.Select[Any]) -> int:
        return execute_in_batches(database, key_query, sa.delete(key_query.selected_columns[0].table))

    def is_orphan(table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.decision_id.is_not(None) & ~sa.exists().where(db.decisions.c.id == table.c.decision_id)

    if dry_run:
        return PruneResult(before, count_rows(prunable_ids), count_rows(attempt_ids), count_rows(queued_ids))
    deleted_count = update_in_batches(database, prunable_ids, _delete_decisions)
    delete_rows(sa.select(db.idempotency.c.key).where(is_orphan(db.idempotency)))
    # The event of a recent review must still be delivered, even if its decision is pruned.
    is_expired = db.deliveries.c.due_at.is_(None) | (db.deliveries.c.created_at < before)
    delete_rows(sa.select(db.deliveries.c.id).where(is_orphan(db.deliveries), is_expired))
    database.execute_write(db.token_use.delete().where(db.token_use.c.day < min(before, parse_time("0s"))[:10]))
    return PruneResult(before, deleted_count, delete_rows(attempt_ids), count_rows(queued_ids))


def _delete_decisions(connection: sa.Connection, ids: Sequence[int]) -> int:
    # An appeal locks its decision, so after this lock the queue contains every concurrent appeal.
    connection.execute(sa.select(db.decisions.c.id).where(db.decisions.c.id.in_(ids)).with_for_update()).all()
    queued_ids = connection.scalars(sa.select(db.queue.c.decision_id).where(db.queue.c.decision_id.in_(ids)))
    ids = list(set(ids).difference(queued_ids))
    columns = db.decisions.c
    delete = db.decisions.delete().where(columns.id.in_(ids)).returning(columns.id, columns.shelf, columns.findings)
    rows = connection.execute(delete).all()
    rule_keys = {(finding.rule, row.shelf, row.id) for row in rows for finding in _decode_finding_rules(row.findings)}
    if rule_rows := [dict(zip(_RULE_COLUMNS.keys(), key, strict=True)) for key in rule_keys]:
        connection.execute(_DELETE_RULE_ROW, rule_rows)
    for table in (db.reviews, db.objections):
        connection.execute(table.delete().where(table.c.decision_id.in_(ids)))
    remove_from_duplicate_index(connection, ids)
    return len(rows)
