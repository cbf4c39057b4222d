"""Idempotency keys: a retried request receives the decision of the first request."""

import time
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from panguan.auth import RequestContext
from panguan.database import Database, WriteOperation, idempotency
from panguan.errors import Conflict, InvalidInput, Unavailable
from panguan.store.redaction import Redactor

KEY_TTL_SECONDS = 86_400
MAX_KEY_LENGTH = 255
# Replaces the fingerprint on erasure. The key is kept, so that a retry cannot repeat the request.
ERASED_FINGERPRINT = "erased"

_SELECT_UNEXPIRED_KEY = idempotency.select().where(
    idempotency.c.key == sa.bindparam("key"), idempotency.c.expires_at > sa.bindparam("now")
)


def _build_in_progress_error() -> Conflict:
    message = "A request with this Idempotency-Key is in progress."
    return Conflict(message, code="idempotency_in_progress", retry_after=1)


class IdempotencyStore:
    def __init__(self, database: Database, redactor: Redactor) -> None:
        self._database = database
        self._redactor = redactor
        insert, columns = database.build_upsert(idempotency), idempotency.c
        is_reserved_by_request = sa.and_(columns.holder == insert.excluded.holder, columns.decision_id.is_(None))
        self._claim_statement = insert.on_conflict_do_update(
            index_elements=["key"],
            set_={name: insert.excluded[name] for name in ("fingerprint", "holder", "decision_id", "expires_at")},
            where=sa.or_(is_reserved_by_request, columns.expires_at <= sa.bindparam("now")),
        ).returning(columns.key)

    def find_decision_id(self, request_context: RequestContext, bodies: Sequence[bytes]) -> int | None:
        """Return the decision id stored for the request's key. The key must have been used with one of `bodies`."""
        if not 0 < (key_length := len(request_context.idempotency_key or "")) <= MAX_KEY_LENGTH:
            raise InvalidInput(f"Idempotency-Key has {key_length:,} characters; it must have 1 to {MAX_KEY_LENGTH}.")
        parameters = {"key": self._hash_key(request_context), "now": time.time()}
        if not (rows := self._database.fetch_rows(_SELECT_UNEXPIRED_KEY, parameters, is_key_lookup=True)):
            return None
        [row] = rows
        if row.fingerprint == ERASED_FINGERPRINT:
            raise Conflict(f"The decision {row.decision_id} of this Idempotency-Key has been erased.", code="erased")
        if row.fingerprint not in map(self._redactor.compute_hmac, bodies):
            raise InvalidInput("This Idempotency-Key was used with another body.", code="idempotency_mismatch")
        if row.decision_id is None:
            raise _build_in_progress_error()
        return int(row.decision_id)

    def reserve_key(self, request_context: RequestContext, body: bytes, timeout_seconds: float) -> None:
        """Reject retries while this request calls a model. If the process dies, `timeout_seconds` frees the key."""
        write = self.build_key_write(request_context, body, timeout_seconds)
        self._database.write(lambda connection: write(connection, None))

    def release_key(self, request_context: RequestContext) -> None:
        """Delete the reservation after a failure. If the database is unavailable, the reservation expires."""
        is_reserved = (idempotency.c.holder == request_context.request_id) & idempotency.c.decision_id.is_(None)
        delete = idempotency.delete().where(idempotency.c.key == self._hash_key(request_context), is_reserved)
        with suppress(Unavailable):
            self._database.execute_write(delete)

    def delete_expired_keys(self) -> None:
        self._database.execute_write(idempotency.delete().where(idempotency.c.expires_at <= time.time()))

    def _hash_key(self, request_context: RequestContext) -> str:
        return self._redactor.compute_hmac(request_context.caller.name, request_context.idempotency_key or "")

    def build_key_write(
        self, request_context: RequestContext, body: bytes, ttl_seconds: float = KEY_TTL_SECONDS
    ) -> WriteOperation:
        """Return a write for a WriteUnit. It binds the request's key to the unit's decision."""
        key, fingerprint = self._hash_key(request_context), self._redactor.compute_hmac(body)
        row = {"key": key, "fingerprint": fingerprint, "holder": request_context.request_id}

        def write_key(connection: sa.Connection, decision_id: int | None) -> None:
            now = time.time()
            values = row | {"decision_id": decision_id, "expires_at": now + ttl_seconds, "now": now}
            if connection.scalar(self._claim_statement, values) is None:
                raise _build_in_progress_error()

        return write_key
