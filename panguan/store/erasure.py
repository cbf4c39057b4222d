"""Erases the text of one user or one decision. Verdicts, scores, rule names, times and ids are kept."""

import time
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import msgspec
import sqlalchemy as sa
from msgspec import Meta, Struct
from msgspec.structs import replace

from panguan import database as db
from panguan.encoding import to_json
from panguan.errors import InvalidInput, Unavailable
from panguan.models import Signal
from panguan.store.duplicate_index import remove_from_duplicate_index
from panguan.store.idempotency_keys import ERASED_FINGERPRINT
from panguan.store.ledger_rows import decode_findings, decode_signals
from panguan.store.records import fetch_decision_row
from panguan.store.redaction import Redactor
from panguan.store.retention import execute_in_batches, update_in_batches

ERASED_REASON = "已删除 (erased)"
_MAX_USER_ID_LENGTH = 200


class ErasureRequest(Struct, forbid_unknown_fields=True):
    """Give exactly one field. `user_id` matches the decisions of every API key."""

    user_id: Annotated[str, Meta(min_length=1)] | None = None
    decision_id: int | None = None


class ErasureResult(Struct):
    decisions: int
    attempts: int
    sessions: int


def erase_ledger_text(
    database: db.Database, redactor: Redactor, request: ErasureRequest, retained_fields: Mapping[str, Sequence[str]]
) -> ErasureResult:
    """Idempotent. An interrupted erasure must be run again.

    `retained_fields` maps each session type that stores a decision's text to the state fields that erasure keeps.
    """
    if (request.user_id is None) == (request.decision_id is None):
        raise InvalidInput("Give either `user_id` or `decision_id`.")
    if request.user_id is None:
        conditions = _build_decision_conditions(database, request.decision_id or 0, list(retained_fields))
    else:
        # Match the plain and the hashed id, because `mask_personal_data` may have changed since a row was stored.
        user_id = request.user_id[:_MAX_USER_ID_LENGTH]
        stored_ids = [user_id, f"hash:{redactor.compute_hmac('id', user_id)}"]
        conditions = [
            _build_user_condition(db.decisions, "id", stored_ids),
            _build_user_condition(db.attempts, "created_at", stored_ids),
            db.sessions.c.user_id.in_(stored_ids),
        ]
    decision_condition, attempt_condition, session_condition = conditions
    decision_ids = sa.select(db.decisions.c.id).where(decision_condition)
    request_ids = sa.select(db.decisions.c.request_id).where(decision_condition)
    attempt_ids = sa.select(db.attempts.c.id).where(attempt_condition | db.attempts.c.request_id.in_(request_ids))
    idempotency_keys = sa.select(db.idempotency.c.key).where(db.idempotency.c.decision_id.in_(decision_ids))
    delivery_ids = sa.select(db.deliveries.c.id).where(db.deliveries.c.decision_id.in_(decision_ids))

    def clear_sessions(connection: sa.Connection, keys: Sequence[str]) -> int:
        query = db.sessions.select().where(db.sessions.c.key.in_(keys), session_condition).with_for_update()
        rows = connection.execute(query).all()
        for row in rows:
            _clear_session(connection, row, retained_fields.get(row.kind, ()))
        return len(rows)

    execute_in_batches(database, idempotency_keys, db.idempotency.update().values(fingerprint=ERASED_FINGERPRINT))
    update_in_batches(database, delivery_ids, _clear_deliveries)
    clear_attempts = db.attempts.update().values(message=None, findings=None, input=None, content=None)
    erased = ErasureResult(
        update_in_batches(database, decision_ids, _clear_decisions),
        execute_in_batches(database, attempt_ids, clear_attempts),
        update_in_batches(database, sa.select(db.sessions.c.key).where(session_condition), clear_sessions),
    )
    if database.is_sqlite:
        with database.extend_lock_timeout_during_vacuum():
            if erased.decisions or erased.attempts or erased.sessions:
                # SQLite leaves copies of the rows that it moves between pages, and secure_delete does not clear them.
                database.read(lambda connection: connection.exec_driver_sql("VACUUM").close())
            _truncate_write_ahead_log(database)
    return erased


def _build_user_condition(table: sa.Table, order_column: str, stored_ids: Sequence[str]) -> sa.ColumnElement[bool]:
    """A row without a `user_id` belongs to the last user that its trace named before it, by `order_column`."""
    earlier, named = db.decisions.alias("earlier").c, db.decisions.alias("named").c
    is_same_trace = (earlier.trace_id == table.c.trace_id) & (earlier.caller == table.c.caller)
    last_user_id = (
        sa.select(earlier.user_id)
        .where(is_same_trace, earlier.user_id.is_not(None), earlier[order_column] <= table.c[order_column])
        .order_by(earlier.id.desc())
        .limit(1)
        .correlate(table)
        .scalar_subquery()
    )
    is_in_user_trace = table.c.trace_id.in_(sa.select(named.trace_id).where(named.user_id.in_(stored_ids)))
    is_later_step = is_in_user_trace & table.c.user_id.is_(None) & last_user_id.in_(stored_ids)
    return table.c.user_id.in_(stored_ids) | is_later_step


def _build_decision_conditions(database: db.Database, decision_id: int, session_types: Sequence[str]) -> list[Any]:
    """Return conditions for the decision, the partial texts of its trace, and its session of `session_types`.

    Sessions of other types, such as a world or the risk state of a trace, contain no text and must be kept.
    """
    row = database.read(lambda connection: fetch_decision_row(connection, decision_id))
    attempt_condition: Any = sa.false()
    session_condition: Any = sa.false()
    if row.trace_id:
        is_same_trace = (db.attempts.c.trace_id == row.trace_id) & (db.attempts.c.caller == row.caller)
        attempt_condition = (db.attempts.c.outcome == "partial") & is_same_trace
    if row.session_id:
        same_session = (db.decisions.c[name] == getattr(row, name) for name in ("session_id", "caller", "user_id"))
        turn_ids = sa.select(db.decisions.c.id).where(*same_session)
        session_condition = db.sessions.c.kind.in_(session_types) & db.sessions.c.decision_id.in_(turn_ids)
    return [db.decisions.c.id == decision_id, attempt_condition, session_condition]


def _clear_decisions(connection: sa.Connection, ids: Sequence[int]) -> int:
    columns = db.decisions.c
    query = sa.select(columns.id, columns.findings, columns.signals, columns.context).where(columns.id.in_(ids))
    rows = [_build_erased_row(row) for row in connection.execute(query.order_by(columns.id).with_for_update())]
    if rows:
        connection.execute(db.decisions.update().where(columns.id == sa.bindparam("row_id")), rows)
    for table in (db.reviews, db.objections):
        connection.execute(table.update().where(table.c.decision_id.in_(ids)).values(reason=ERASED_REASON))
    connection.execute(db.queue.update().where(db.queue.c.decision_id.in_(ids)).values(note=None))
    remove_from_duplicate_index(connection, ids)
    return len(rows)


def _build_erased_row(row: Any) -> dict[str, Any]:
    findings = (
        replace(finding, reason=ERASED_REASON, word=None, start=None, end=None, field=None)
        for finding in decode_findings(row.findings)
    )
    signals = {name: Signal(signal.value) for name, signal in decode_signals(row.signals or "{}").items()}
    context = msgspec.json.decode(row.context)
    return {
        "row_id": row.id,
        **dict.fromkeys(("content", "input", "details")),
        **dict.fromkeys(("hit_risk_words", "hit_keywords"), ""),
        "outputs": "{}",
        "findings": to_json(list(dict.fromkeys(findings))),
        "signals": to_json(signals) if signals else None,
        "context": to_json({"erased": True} | {name: context[name] for name in ("now", "ticket") if name in context}),
    }


def _clear_session(connection: sa.Connection, row: Any, retained_fields: Sequence[str]) -> None:
    condition = (db.sessions.c.kind == row.kind) & (db.sessions.c.key == row.key)
    state = msgspec.json.decode(row.state)
    if retained_state := {name: state[name] for name in retained_fields if state.get(name)}:
        values = {"state": to_json(retained_state), "revision": row.revision + 1, "user_id": None, "decision_id": None}
        connection.execute(db.sessions.update().where(condition).values(values))
    else:
        connection.execute(db.sessions.delete().where(condition))


def _clear_deliveries(connection: sa.Connection, ids: Sequence[int]) -> None:
    """The reason of a review is the only text in an event."""
    id_column = db.deliveries.c.id
    for row in connection.execute(db.deliveries.select().where(id_column.in_(ids))).all():
        event = msgspec.json.decode(row.payload)
        if review := event["data"].get("review"):
            review["reason"] = ERASED_REASON
            connection.execute(db.deliveries.update().where(id_column == row.id).values(payload=to_json(event)))


def _truncate_write_ahead_log(database: db.Database) -> None:
    """The write-ahead log contains the old pages until it is checkpointed and truncated."""

    def try_checkpoint(connection: sa.Connection) -> bool:
        # A checkpoint blocks writers while it waits for readers, so its timeout is short.
        connection.exec_driver_sql("PRAGMA busy_timeout=200")
        try:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        finally:
            connection.exec_driver_sql(f"PRAGMA busy_timeout={int(database.busy_seconds * 1000)}")

    deadline = time.monotonic() + 2 * database.busy_seconds
    while not database.read(try_checkpoint):
        if time.monotonic() > deadline:
            raise Unavailable(
                "The text is erased from the tables, but an open transaction keeps it in the ledger's files. "
                "End that transaction (a sqlite3 shell or a backup, for example), and erase again.",
                code="erasure_incomplete",
                retry_after=5,
            )
        time.sleep(0.1)
