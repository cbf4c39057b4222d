"""The webhook outbox. An event is stored in the transaction that causes it, and deleted once it is delivered."""

import time
from collections.abc import Mapping
from datetime import datetime
from random import uniform
from secrets import token_hex
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct

from panguan.database import Database, Row, deliveries
from panguan.encoding import to_json
from panguan.errors import NotFound
from panguan.models import Decision
from panguan.settings import ReviewSettings
from panguan.store.redaction import Redactor
from panguan.timestamps import format_timestamp

_BATCH_SIZE = 50
# A sender starts requests for this long. Its lease lasts this time, plus the endpoint's timeout, plus the margin.
_BATCH_TIME_LIMIT_SECONDS = 2
_LEASE_MARGIN_SECONDS = 10
_MAX_BACKOFF_SECONDS = 600


class FailedDelivery(Struct):
    """`next_try` is null if the delivery is no longer retried."""

    id: int
    decision_id: int
    event: str
    created_at: str
    tries: int
    next_try: str | None
    last_error: str


class WebhookEndpointStatus(Struct):
    """`waiting` counts all undelivered events, `failing` those with a failed attempt; `failures` lists the oldest.

    If `configured` is false, the endpoint is no longer in the settings. Its events are kept until it is added again.
    """

    name: str
    configured: bool
    waiting: int
    failing: int
    given_up: int
    failures: list[FailedDelivery]


class DeliveryLease(Struct):
    """Rows of `deliveries` that only one sender may send. It must start no request after `send_deadline`."""

    rows: list[Any]
    send_deadline: float
    expires_at: float


class WebhookOutbox:
    def __init__(self, database: Database, redactor: Redactor, settings: ReviewSettings) -> None:
        self._database = database
        self._redactor = redactor
        self._settings = settings

    def build_outbox_rows(
        self, event: Literal["queued", "reviewed"], decision: Decision, caller: str, **fields: Any
    ) -> list[Row]:
        """Return rows of `deliveries`, to insert in the event's transaction. They contain no text of the subject."""
        names = [
            name
            for name, endpoint in self._settings.webhooks.items()
            if event in endpoint.events and (endpoint.callers is None or caller in endpoint.callers)
        ]
        if not names:
            return []
        # The ids of a decision that was read from the ledger are already pseudonymized.
        to_stored_id = self._redactor.pseudonymize_id if decision.id is None else lambda value: value
        data = {
            "request_id": decision.request_id,
            "external_id": to_stored_id(decision.external_id),
            "trace_id": to_stored_id(decision.trace_id),
            "caller": caller,
            "policy": decision.policy,
            "decision": decision.decision,
            "action": decision.action,
            "rules": list(dict.fromkeys(finding.rule for finding in decision.findings if finding.is_effective)),
            "final_decision": getattr(decision, "final_decision", decision.decision),
        }
        now = format_timestamp()
        payload = {"id": f"msg_{token_hex(16)}", "type": f"decision.{event}", "timestamp": now, "data": data | fields}
        row = {"decision_id": decision.id, "created_at": now, "event": event, "payload": to_json(payload)}
        return [row | {"webhook": name, "tries": 0, "due_at": time.time()} for name in names]

    def has_due_deliveries(self, name: str) -> bool:
        return bool(self._database.fetch_rows(_build_due_query(name).limit(1), is_key_lookup=True))

    def acquire_lease(self, name: str) -> DeliveryLease:
        """Advance `due_at` of some due rows. Other workers skip them, and they are due again if this worker dies."""

        def claim_rows(connection: sa.Connection) -> DeliveryLease:
            send_deadline = time.time() + _BATCH_TIME_LIMIT_SECONDS
            expires_at = send_deadline + self._settings.webhooks[name].timeout + _LEASE_MARGIN_SECONDS
            ids = connection.scalars(_build_due_query(name).limit(_BATCH_SIZE).with_for_update(skip_locked=True)).all()
            update = deliveries.update().where(deliveries.c.id.in_(ids)).values(due_at=expires_at).returning(deliveries)
            return DeliveryLease(sorted(connection.execute(update), key=lambda row: row.id), send_deadline, expires_at)

        return self._database.write(claim_rows)

    def release_lease(self, lease: DeliveryLease, errors: Mapping[int, str | None]) -> None:
        """`errors` maps the id of each row that was sent to its error, or to None if it was delivered."""
        delivered_ids = [row_id for row_id, error in errors.items() if error is None]
        retry_updates = [self._build_retry_update(row, error) for row in lease.rows if (error := errors.get(row.id))]
        unsent_ids = [row.id for row in lease.rows if row.id not in errors]

        def store_outcomes(connection: sa.Connection) -> None:
            update_leased = deliveries.update().where(deliveries.c.due_at == lease.expires_at)
            connection.execute(deliveries.delete().where(deliveries.c.id.in_(delivered_ids)))
            if retry_updates:
                connection.execute(update_leased.where(deliveries.c.id == sa.bindparam("row_id")), retry_updates)
            if unsent_ids:
                connection.execute(update_leased.where(deliveries.c.id.in_(unsent_ids)).values(due_at=time.time()))

        self._database.write(store_outcomes)

    def _build_retry_update(self, row: Any, error: str) -> Row:
        now = time.time()
        expired = now - datetime.fromisoformat(row.created_at).timestamp() > self._settings.retry_hours * 3600
        backoff_seconds = min(2 ** min(row.tries, 20), _MAX_BACKOFF_SECONDS) * uniform(0.8, 1)
        due_at = None if expired else now + backoff_seconds
        return {"row_id": row.id, "tries": row.tries + 1, "last_error": error, "due_at": due_at}

    def list_endpoint_statuses(self) -> list[WebhookEndpointStatus]:
        columns, count, configured = deliveries.c, sa.func.count, self._settings.webhooks
        query = sa.select(columns.webhook, count(), count(columns.last_error), count() - count(columns.due_at))
        counts = dict.fromkeys(configured, (0, 0, 0))
        counts |= {row[0]: row[1:] for row in self._database.fetch_rows(query.group_by(columns.webhook))}
        return [
            WebhookEndpointStatus(name, name in configured, *counts[name], self._list_failures(name)) for name in counts
        ]

    def _list_failures(self, name: str) -> list[FailedDelivery]:
        query = deliveries.select().where(deliveries.c.webhook == name, deliveries.c.last_error.is_not(None))
        return [_build_failure(row) for row in self._database.fetch_rows(query.order_by(deliveries.c.id).limit(20))]

    def retry_deliveries(self, name: str) -> int:
        """Make the endpoint's abandoned events, and those in a long backoff, due now. Return their number."""
        if (endpoint := self._settings.webhooks.get(name)) is None:
            raise NotFound(f'review.webhooks has no endpoint named "{name[:100]}".')
        now, due_at = time.time(), deliveries.c.due_at
        # An earlier `due_at` may be the lease of an event that is being sent.
        max_lease_expiry = now + _BATCH_TIME_LIMIT_SECONDS + endpoint.timeout + 2 * _LEASE_MARGIN_SECONDS
        update = deliveries.update().where(deliveries.c.webhook == name, due_at.is_(None) | (due_at > max_lease_expiry))
        return self._database.execute_write(update.values(due_at=now))


def count_undelivered_events(database: Database) -> dict[str, int]:
    return dict(database.fetch_rows(sa.select(deliveries.c.webhook, sa.func.count()).group_by(deliveries.c.webhook)))


def _build_due_query(name: str) -> sa.Select[Any]:
    columns = deliveries.c
    return sa.select(columns.id).where(columns.webhook == name, columns.due_at <= time.time()).order_by(columns.due_at)


def _build_failure(row: Any) -> FailedDelivery:
    next_try = row.due_at and format_timestamp(row.due_at)
    return FailedDelivery(row.id, row.decision_id, row.event, row.created_at, row.tries, next_try, row.last_error)
