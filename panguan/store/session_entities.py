"""Sessions too large to rewrite on each change: a header row that orders the changes, and one row per changed entity.

Entities are stored unmasked, and erasure does not cover them, so they must not contain user text.
"""

from random import getrandbits
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec import Struct
from msgspec.structs import replace

from panguan.database import Database, WriteOperation, session_parts, sessions
from panguan.encoding import to_json
from panguan.errors import NotFound
from panguan.store.json_sql import extract_json_flag
from panguan.store.sessions import SESSION_KEY_CONDITION, UPDATE_SESSION, StaleSessionError
from panguan.timestamps import format_timestamp

EntityState = dict[str, Any]

_IS_CHANGED_PART = (session_parts.c.session == sessions.c.key) & (session_parts.c.revision > sa.bindparam("since"))
# One statement, so that the header and the entities come from the same snapshot.
_SELECT_CHANGES_SINCE_REVISION = (
    sa.select(sessions.c.caller, sessions.c.revision, sessions.c.state, session_parts.c.part, session_parts.c.state)
    .outerjoin(session_parts, _IS_CHANGED_PART)
    .where(SESSION_KEY_CONDITION)
)
_UPDATE_HEADER_IF_UNCHANGED = UPDATE_SESSION.where(sessions.c.state == sa.bindparam("of_state"))


class SessionHeader(Struct, frozen=True):
    """`mark` is random and new on each change. `revision` is not unique: two processes can both prepare revision 7."""

    key: str
    caller: str
    revision: int
    about: dict[str, str]
    mark: str = ""
    claimed: bool = False

    @property
    def state_json(self) -> str:
        return to_json({"about": self.about, "mark": self.mark, "claimed": self.claimed})

    def build_next_header(self, steps: int = 0, claimed: bool = False) -> SessionHeader:
        return replace(self, revision=self.revision + steps, mark=f"{getrandbits(64):x}", claimed=claimed)


class SessionEntityStore:
    def __init__(self, database: Database, session_type: str) -> None:
        self._database = database
        self._session_type = session_type
        self._update_if_unclaimed = UPDATE_SESSION.where(~extract_json_flag(database, sessions.c.state, "claimed"))
        insert = database.build_upsert(session_parts)
        self._upsert_statement = insert.on_conflict_do_update(
            index_elements=["session", "part"], set_={name: insert.excluded[name] for name in ("revision", "state")}
        )

    def create_session(self, key: str, caller: str, about: dict[str, str]) -> None:
        """Do nothing if the session exists."""
        row = {"kind": self._session_type, "key": key, "caller": caller, "updated_at": format_timestamp()}
        state = SessionHeader(key, caller, 0, about).state_json
        insert = self._database.build_upsert(sessions).values(revision=0, state=state).on_conflict_do_nothing()
        self._database.execute_write(insert, row)

    def load_session(self, key: str, since: int = 0) -> tuple[SessionHeader, dict[str, EntityState]] | None:
        """Return the header, and the entities that were written after the revision `since`."""
        parameters = {"of_kind": self._session_type, "of_key": key, "since": since}
        if not (rows := self._database.fetch_rows(_SELECT_CHANGES_SINCE_REVISION, parameters, is_key_lookup=True)):
            return None
        caller, revision, state, *_ = rows[0]
        entities = {name: msgspec.json.decode(entity) for *_, name, entity in rows if name is not None}
        return SessionHeader(key, caller, revision, **msgspec.json.decode(state)), entities

    def load_changes_since(self, header: SessionHeader) -> tuple[SessionHeader, dict[str, EntityState]]:
        if (stored := self.load_session(header.key, header.revision)) is None:
            raise NotFound("The session has been deleted.")
        return stored

    def claim_session(self, header: SessionHeader, force: bool) -> bool:
        """Make every prepared change stale, and signal other processes to wait for the next change.

        Return False if the session is already claimed, unless `force` is set.
        """
        state = header.build_next_header(claimed=True).state_json
        values = {"of_kind": self._session_type, "of_key": header.key, "state": state}
        return self._database.execute_write(UPDATE_SESSION if force else self._update_if_unclaimed, values) > 0

    def build_session_update(
        self, old_header: SessionHeader, new_header: SessionHeader, entities: dict[str, EntityState]
    ) -> WriteOperation:
        """Return a write for a WriteUnit. It raises StaleSessionError unless the stored header is `old_header`."""
        condition = {"of_kind": self._session_type, "of_key": old_header.key, "of_state": old_header.state_json}
        values = {"state": new_header.state_json, "revision": new_header.revision, "updated_at": format_timestamp()}
        rows = [
            {"session": new_header.key, "part": name, "revision": new_header.revision, "state": to_json(entity)}
            for name, entity in entities.items()
        ]

        def update_session(connection: sa.Connection, decision_id: int | None) -> None:
            if not connection.execute(_UPDATE_HEADER_IF_UNCHANGED, condition | values).rowcount:
                raise StaleSessionError("Another request changed the session. Try again.", retry_after=1)
            if rows:
                connection.execute(self._upsert_statement, rows)

        return update_session
