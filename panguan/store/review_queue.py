"""The review queue, the claims on its items, and reviews, appeals and complaints."""

import time
from collections.abc import Sequence
from functools import partial
from itertools import batched
from random import random
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from msgspec import Meta, Struct
from msgspec.structs import replace

from panguan.database import Database, decisions, deliveries, objections, queue, reviews
from panguan.errors import Conflict, InvalidInput, NotFound
from panguan.models import Action, Verdict
from panguan.settings import ReviewSettings
from panguan.store.duplicate_index import update_index_after_review
from panguan.store.ledger_rows import DecisionRecord, load_records_with_history, redact_for_caller
from panguan.store.ledger_search import MAX_ID
from panguan.store.ledger_writer import PendingDecision
from panguan.store.records import fetch_decision_row
from panguan.store.redaction import Redactor
from panguan.store.webhook_outbox import WebhookOutbox
from panguan.timestamps import format_timestamp

QueueItemType = Literal["escalation", "ticket", "appeal", "sample"]
ReviewReason = Annotated[str, Meta(max_length=2000)]
# When an item entered the queue, and its decision's id.
QueueCursor = Annotated[str, Meta(pattern=r"^[0-9T:Z-]{20}_[0-9]{1,18}$")]
MAX_BULK_REVIEWS = 500
_REVIEWS_PER_TRANSACTION = 10


class QueueItem(Struct):
    """`note` is an appeal's reason. `claimed_by` is null once a claim has expired."""

    decision_id: int
    created_at: str
    kind: QueueItemType
    policy: str
    note: str | None
    claimed_by: str | None
    claimed_until: str | None
    cursor: str
    record: DecisionRecord


class QueueFilter(Struct, forbid_unknown_fields=True, kw_only=True):
    """`cursor` selects only the items after the item that has this cursor."""

    policy: str | None = None
    kind: QueueItemType | None = None
    cursor: QueueCursor | None = None


class QueueQuery(QueueFilter, kw_only=True):
    claimed_by: str | None = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 50


class QueuePage(Struct):
    """Oldest first. Pass `next_cursor` as `cursor` for the next page; it is null on the last page."""

    items: list[QueueItem]
    next_cursor: str | None


class ReviewRequest(Struct, forbid_unknown_fields=True):
    """To change a decision's review, give that review's id as `replaces`."""

    decision: Literal["pass", "reject"]
    reason: ReviewReason
    replaces: int | None = None


class ReviewFailure(Struct):
    decision_id: int
    code: str
    message: str


class BulkReviewResult(Struct):
    reviewed: list[int]
    refused: list[ReviewFailure]


class ReviewQueue:
    """`reviewer` is the name of an API key. `only_caller` limits a method to that caller's decisions.

    A claim belongs to a `holder`: the reviewer, or an id for one of several people who share a key.
    """

    def __init__(self, database: Database, redactor: Redactor, settings: ReviewSettings) -> None:
        self._database = database
        self._redactor = redactor
        self._settings = settings
        self.webhooks = WebhookOutbox(database, redactor, settings)

    def enqueue_if_required(self, pending: PendingDecision) -> None:
        """Add a queue item and its webhook events to `pending`, if the decision needs a review."""
        decision = pending.decision
        if decision.ticket:
            item_type = "ticket"
        elif decision.action is Action.ESCALATE:
            item_type = "escalation"
        elif decision.decision is Verdict.PASS and random() < self._settings.sample_rate:
            item_type = "sample"
        else:
            return
        item = {"created_at": decision.created_at, "kind": item_type, "policy": decision.policy.name}
        pending.related_rows.append((queue, {"decision_id": None, **item}))
        for row in self.webhooks.build_outbox_rows("queued", decision, pending.request.caller.name, kind=item_type):
            pending.related_rows.append((deliveries, row))

    def get_page(self, query: QueueQuery) -> QueuePage:
        items: sa.FromClause = queue
        if query.claimed_by is not None:
            # There are few claims, so they are selected first.
            claimed_items = queue.select().where(queue.c.claimed_by == query.claimed_by, ~_build_unclaimed_condition())
            items = claimed_items.cte().prefix_with("MATERIALIZED")
        select = _build_queue_query(query, items).limit(query.limit + 1)

        def load_page(connection: sa.Connection) -> QueuePage:
            rows = connection.execute(select).all()
            next_cursor = _format_cursor(rows[query.limit - 1]) if len(rows) > query.limit else None
            return QueuePage(_load_items(connection, rows[: query.limit]), next_cursor)

        return self._database.read(load_page)

    def find_item(self, decision_id: int) -> QueueItem | None:
        query = _build_item_query(decision_id)
        items = self._database.read(lambda connection: _load_items(connection, connection.execute(query).all()))
        return items[0] if items else None

    def claim_next_item(self, holder: str, filters: QueueFilter | None = None) -> QueueItem | None:
        """Claim the oldest unclaimed item. Two calls with the same `holder` return different items."""

        def claim_oldest_item(connection: sa.Connection) -> QueueItem | None:
            query = _build_queue_query(filters or QueueFilter()).where(_build_unclaimed_condition())
            row = connection.execute(query.limit(1).with_for_update(skip_locked=True)).first()
            return None if row is None else self._write_claim(connection, holder, row.decision_id)

        return self._database.write(claim_oldest_item)

    def claim_item(self, holder: str, decision_id: int) -> QueueItem:
        """Claiming an item again renews the claim."""

        def lock_and_claim_item(connection: sa.Connection) -> QueueItem:
            if _lock_item(connection, holder, decision_id) is None:
                raise NotFound(f"Decision {decision_id} is not in the queue.", code="not_queued")
            return self._write_claim(connection, holder, decision_id)

        return self._database.write(lock_and_claim_item)

    def _write_claim(self, connection: sa.Connection, holder: str, decision_id: int) -> QueueItem:
        claim = {"claimed_by": holder, "claimed_until": time.time() + self._settings.claim_seconds}
        update = queue.update().where(queue.c.decision_id == decision_id).values(claim).returning(queue)
        return _load_items(connection, connection.execute(update).all())[0]

    def release_claim(self, holder: str, decision_id: int) -> None:
        """Do nothing if the item is unclaimed or not queued. Raise Conflict if another holder has claimed it."""

        def clear_claim(connection: sa.Connection) -> None:
            if _lock_item(connection, holder, decision_id):
                update = queue.update().where(queue.c.decision_id == decision_id)
                connection.execute(update.values(claimed_by=None, claimed_until=None))

        self._database.write(clear_claim)

    def review_decision(
        self, reviewer: str, decision_id: int, request: ReviewRequest, claim_holder: str | None = None
    ) -> DecisionRecord:
        """The decision need not be claimed or queued."""
        request = replace(request, reason=self._validate_and_mask_reason(request.reason))

        def write_review(connection: sa.Connection) -> DecisionRecord:
            row = self._insert_review(connection, reviewer, claim_holder or reviewer, decision_id, request)
            return _load_record(connection, row)

        return self._database.write(write_review)

    def review_decisions(
        self, reviewer: str, decision_ids: Sequence[int], request: ReviewRequest, claim_holder: str | None = None
    ) -> BulkReviewResult:
        """A review that is refused does not affect the others."""
        if len(decision_ids) > MAX_BULK_REVIEWS:
            raise InvalidInput(f"The request has {len(decision_ids):,} decision ids; the limit is {MAX_BULK_REVIEWS}.")
        request = replace(request, reason=self._validate_and_mask_reason(request.reason))
        result = BulkReviewResult([], [])

        def write_reviews(connection: sa.Connection, batch_ids: Sequence[int]) -> None:
            for decision_id in batch_ids:
                try:
                    self._insert_review(connection, reviewer, claim_holder or reviewer, decision_id, request)
                    result.reviewed.append(decision_id)
                except (NotFound, Conflict) as error:
                    result.refused.append(ReviewFailure(decision_id, error.code, error.message))

        # Sorting prevents a deadlock between two calls. Transactions are small, because SQLite's lock blocks judging.
        for batch_ids in batched(sorted(set(decision_ids)), _REVIEWS_PER_TRANSACTION, strict=False):
            self._database.write(partial(write_reviews, batch_ids=batch_ids))
        return result

    def _insert_review(
        self, connection: sa.Connection, reviewer: str, holder: str, decision_id: int, request: ReviewRequest
    ) -> Any:
        """Return the decision's row. `request.reason` must be masked. NotFound and Conflict precede any write."""
        row = fetch_decision_row(connection, decision_id, lock=True)
        item = _lock_item(connection, holder, decision_id)
        record = _load_record(connection, row)
        last_review = record.reviews[-1] if record.reviews else None
        if last_review and request.replaces != last_review.id and (item is None or request.replaces is not None):
            raise Conflict(
                f"{last_review.reviewer} has already reviewed decision {decision_id} ({last_review.decision}). "
                f'To change that, send "replaces": {last_review.id}.',
                code="already_reviewed",
            )
        if last_review is None and request.replaces is not None:
            raise Conflict(f"Decision {decision_id} has no review to replace.", code="not_reviewed")
        verdict = str(request.decision)
        review = {"created_at": format_timestamp(), "reviewer": reviewer, "decision": verdict, "reason": request.reason}
        review_id = connection.scalar(reviews.insert().returning(reviews.c.id), {"decision_id": decision_id, **review})
        update_index_after_review(connection, decision_id, accepted=request.decision == "pass")
        if item:
            connection.execute(queue.delete().where(queue.c.decision_id == decision_id))
        event_fields = {"kind": item and item.kind, "final_decision": verdict, "review": {"id": review_id, **review}}
        if rows := self.webhooks.build_outbox_rows("reviewed", record, record.caller, **event_fields):
            connection.execute(deliveries.insert(), rows)
        return row

    def submit_appeal(
        self, caller: str, decision_id: int, reason: str, only_caller: str | None = None
    ) -> DecisionRecord:
        """Queue a rejected decision for review, at most once. The rejection applies until it is reviewed."""
        reason = self._validate_and_mask_reason(reason)

        def write_appeal(connection: sa.Connection) -> DecisionRecord:
            row = fetch_decision_row(connection, decision_id, only_caller, lock=True)
            record = _load_record(connection, row)
            _insert_objection(connection, record, "appeal", caller, reason)
            if record.final_decision is not Verdict.REJECT:
                message = f"Only a rejection can be appealed; decision {decision_id} is {record.final_decision}."
                raise Conflict(message, code="not_rejected")
            if record.queued:
                connection.execute(queue.update().where(queue.c.decision_id == decision_id).values(note=reason))
            else:
                item = {"created_at": format_timestamp(), "kind": "appeal", "policy": row.policy, "note": reason}
                connection.execute(queue.insert(), {"decision_id": decision_id, **item})
                if rows := self.webhooks.build_outbox_rows("queued", record, record.caller, kind="appeal"):
                    connection.execute(deliveries.insert(), rows)
            return redact_for_caller(only_caller, _load_record(connection, row))

        return self._database.write(write_appeal)

    def submit_complaint(
        self, caller: str, decision_id: int, reason: str, only_caller: str | None = None
    ) -> DecisionRecord:
        """Record an end user's complaint, at most once per decision. It is counted, but not queued."""
        reason = self._validate_and_mask_reason(reason)

        def write_complaint(connection: sa.Connection) -> DecisionRecord:
            row = fetch_decision_row(connection, decision_id, only_caller, lock=True)
            _insert_objection(connection, _load_record(connection, row), "complaint", caller, reason)
            return redact_for_caller(only_caller, _load_record(connection, row))

        return self._database.write(write_complaint)

    def _validate_and_mask_reason(self, reason: str) -> str:
        if not reason.strip():
            raise InvalidInput("`reason` is empty. Give a reason to record in the ledger.", code="no_reason")
        return self._redactor.mask_text(reason.strip())


def summarize_queue_by_policy(database: Database) -> Sequence[Any]:
    """Return rows of the policy, its number of items, and `created_at` of its oldest item."""
    query = sa.select(queue.c.policy, sa.func.count(), sa.func.min(queue.c.created_at)).group_by(queue.c.policy)
    return database.fetch_rows(query)


def _build_queue_query(filters: QueueFilter, items: sa.FromClause = queue) -> sa.Select[Any]:
    select = items.select().order_by(items.c.created_at, items.c.decision_id)
    if filters.policy is not None:
        select = select.where(items.c.policy == filters.policy)
    if filters.kind is not None:
        select = select.where(items.c.kind == filters.kind)
    if filters.cursor:
        created_at, _, decision_id = filters.cursor.partition("_")
        select = select.where(sa.tuple_(items.c.created_at, items.c.decision_id) > (created_at, int(decision_id)))
    return select


def _build_item_query(decision_id: int) -> sa.Select[Any]:
    return queue.select().where(queue.c.decision_id == (decision_id if 0 < decision_id <= MAX_ID else 0))


def _build_unclaimed_condition() -> sa.ColumnElement[bool]:
    return sa.func.coalesce(queue.c.claimed_until, 0.0) <= time.time()


def _get_claim_holder(row: Any) -> str | None:
    return str(row.claimed_by) if (row.claimed_until or 0) > time.time() else None


def _lock_item(connection: sa.Connection, holder: str, decision_id: int) -> Any:
    """Lock and return the decision's queue row, or None. Raise Conflict if another holder has claimed it."""
    row = connection.execute(_build_item_query(decision_id).with_for_update()).first()
    if row and _get_claim_holder(row) not in (None, holder):
        expires_at = format_timestamp(row.claimed_until)
        raise Conflict(f"{row.claimed_by} has claimed decision {decision_id} until {expires_at}.", code="claimed")
    return row


def _insert_objection(connection: sa.Connection, record: DecisionRecord, kind: str, caller: str, reason: str) -> None:
    if any(objection.kind == kind for objection in record.objections):
        raise Conflict(f"The {kind} for decision {record.id} already exists.", code=f"duplicate_{kind}")
    row = {"decision_id": record.id, "kind": kind, "created_at": format_timestamp(), "caller": caller, "reason": reason}
    connection.execute(objections.insert(), row)


def _load_record(connection: sa.Connection, row: Any) -> DecisionRecord:
    return load_records_with_history(connection, [row])[0]


def _format_cursor(row: Any) -> str:
    return f"{row.created_at}_{row.decision_id}"


def _load_items(connection: sa.Connection, rows: Sequence[Any]) -> list[QueueItem]:
    query = decisions.select().where(decisions.c.id.in_([row.decision_id for row in rows]))
    records = {record.id: record for record in load_records_with_history(connection, connection.execute(query).all())}
    return [_build_item(row, records[row.decision_id]) for row in rows if row.decision_id in records]


def _build_item(row: Any, record: DecisionRecord) -> QueueItem:
    holder = _get_claim_holder(row)
    until = format_timestamp(row.claimed_until) if holder else None
    return QueueItem(
        row.decision_id, row.created_at, row.kind, row.policy, row.note, holder, until, _format_cursor(row), record
    )
