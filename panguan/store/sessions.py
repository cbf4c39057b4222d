"""State that a feature keeps between decisions. An update is conditional on the revision that was read."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from panguan.database import Database, WriteOperation, sessions
from panguan.encoding import to_json
from panguan.errors import Conflict
from panguan.store.redaction import Redactor
from panguan.timestamps import format_timestamp

SESSION_KEY_CONDITION = sa.and_(sessions.c.kind == sa.bindparam("of_kind"), sessions.c.key == sa.bindparam("of_key"))
_SELECT_SESSION = sessions.select().where(SESSION_KEY_CONDITION)
UPDATE_SESSION = sessions.update().where(SESSION_KEY_CONDITION)
_UPDATE_IF_UNCHANGED = UPDATE_SESSION.where(sessions.c.revision == sa.bindparam("of_revision"))
_MAX_ATTEMPTS = 20


class StaleSessionError(Conflict):
    """The session changed after it was read. Read it and judge again."""

    code = "stale_session"


def retry_on_stale_session[T](operation: Callable[[], T]) -> T:
    """Call `operation`, which reads a session and writes it, until no other request has written in between."""
    for _ in range(_MAX_ATTEMPTS):
        with suppress(StaleSessionError):
            return operation()
    raise StaleSessionError(
        f"Other requests changed this session during each of {_MAX_ATTEMPTS} attempts. Try again.", retry_after=1
    )


class Session(Struct):
    kind: str
    key: str
    caller: str
    state: dict[str, Any] = {}
    # 0 until it is first stored.
    revision: int = 0
    # Pseudonymized. An erasure of the user finds the session by this id.
    user_id: str | None = None


class SessionStore:
    def __init__(self, database: Database, redactor: Redactor) -> None:
        self._database = database
        self._redactor = redactor
        self._insert_statement = database.build_upsert(sessions).on_conflict_do_nothing().returning(sessions.c.key)

    def load_session(self, session_type: str, key: str) -> Session | None:
        """An expired session is returned with an empty `state`."""
        rows = self._database.fetch_rows(_SELECT_SESSION, {"of_kind": session_type, "of_key": key}, is_key_lookup=True)
        if not rows:
            return None
        [row] = rows
        state = {} if row.expires_at is not None and row.expires_at <= time.time() else msgspec.json.decode(row.state)
        return Session(session_type, key, row.caller, state, row.revision, row.user_id)

    def open_session(self, session_type: str, caller: str, name: str, user_id: str | None = None) -> Session:
        """Load the session `name` of `caller`, or return a new one. Each caller has its own namespace."""
        key = self._redactor.compute_hmac(caller, name)
        session = self.load_session(session_type, key) or Session(session_type, key, caller)
        session.user_id = self._redactor.pseudonymize_id(user_id) or session.user_id
        return session

    def build_session_update(
        self, session: Session, state: dict[str, Any], keep_seconds: float | None = None
    ) -> WriteOperation:
        """Return a write for a WriteUnit. It stores `state` masked, or raises StaleSessionError."""
        values = {
            "updated_at": format_timestamp(),
            "revision": session.revision + 1,
            "expires_at": keep_seconds and time.time() + keep_seconds,
            "user_id": session.user_id,
            "state": to_json(self._redactor.mask_json(state)),
        }

        def write_session(connection: sa.Connection, decision_id: int | None) -> None:
            row = values | {"decision_id": decision_id}
            if session.revision:
                row |= {"of_kind": session.kind, "of_key": session.key, "of_revision": session.revision}
                is_written = connection.execute(_UPDATE_IF_UNCHANGED, row).rowcount > 0
            else:
                row |= {"kind": session.kind, "key": session.key, "caller": session.caller}
                is_written = connection.scalar(self._insert_statement, row) is not None
            if not is_written:
                raise StaleSessionError("Another request changed the session. Try again.", retry_after=1)

        return write_session

    def save_session(self, session: Session, state: dict[str, Any], keep_seconds: float | None = None) -> None:
        """Store `state` in its own transaction, without a decision."""
        write = self.build_session_update(session, state, keep_seconds)
        self._database.write(lambda connection: write(connection, None))

    def delete_expired_sessions(self) -> None:
        self._database.execute_write(sessions.delete().where(sessions.c.expires_at <= time.time()))
