"""Queries that read the ledger: one decision, a filtered page, or a scan of all matches."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Annotated, Any

import sqlalchemy as sa
from msgspec import Meta, Struct

from panguan.database import Database, attempts, decisions, objections, reviews
from panguan.errors import NotFound
from panguan.models import Subject
from panguan.store import ledger_rows
from panguan.store.ledger_rows import DecisionRecord, load_records_with_history, redact_for_caller
from panguan.store.ledger_search import MAX_ID, LedgerSearch, run_scan_query
from panguan.store.ledger_search import Filter as Filter
from panguan.store.redaction import Redactor
from panguan.timestamps import parse_time

SAMPLE_COLUMNS = [decisions.c[name] for name in ("id", "action", "stage", "content", "input", "context", "signals")]
_PAGE_SIZE = 500
_SELECT_LAST_REVIEW_VERDICT = (
    sa.select(reviews.c.decision).where(reviews.c.decision_id == decisions.c.id).order_by(reviews.c.id.desc()).limit(1)
)


class PageQuery(Filter, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=500)] = 50
    cursor: Annotated[int, Meta(ge=1, le=MAX_ID)] | None = None


class DecisionPage(Struct):
    """Newest first. Pass `next_cursor` as `cursor` for the next page; it is null on the last page."""

    items: list[DecisionRecord]
    next_cursor: int | None


class LedgerReader:
    def __init__(self, database: Database, redactor: Redactor) -> None:
        self._database = database
        self._redactor = redactor

    def get_record(self, decision_id: int, only_caller: str | None = None) -> DecisionRecord:
        def load_record(connection: sa.Connection) -> DecisionRecord:
            row = fetch_decision_row(connection, decision_id, only_caller)
            [record] = load_records_with_history(connection, [row])
            query = attempts.select().where(attempts.c.request_id == row.request_id).order_by(attempts.c.id)
            record.attempts = [ledger_rows.build_attempt(attempt_row) for attempt_row in connection.execute(query)]
            return redact_for_caller(only_caller, record)

        return self._database.read(load_record)

    def get_subject(self, decision_id: int) -> Subject:
        row = self._database.read(lambda connection: fetch_decision_row(connection, decision_id))
        if ledger_rows.is_erased(row.context):
            raise NotFound(f"The text of decision {decision_id} has been erased.", code="erased")
        return ledger_rows.subject_from_row(row.stage, row.content, row.input, row.context)

    def create_search(self, filters: Filter, only_caller: str | None = None) -> LedgerSearch:
        return LedgerSearch(self._database, self._redactor, filters, only_caller)

    def get_page(self, query: PageQuery, only_caller: str | None = None) -> DecisionPage:
        search = self.create_search(query, only_caller)
        pages = search.iter_pages(list(decisions.c), query.limit + 1, newest_first=True, before_id=query.cursor)
        rows = list(islice(chain.from_iterable(pages), query.limit + 1))
        next_cursor = rows[query.limit - 1].id if len(rows) > query.limit else None
        return DecisionPage(self._load_redacted_records(rows[: query.limit], only_caller), next_cursor)

    def iter_records(self, search: LedgerSearch) -> Iterator[DecisionRecord]:
        """Oldest first."""
        for rows in search.iter_pages(list(decisions.c), 100, newest_first=False):
            yield from self._load_redacted_records(rows, search.caller_filter)

    def _load_redacted_records(self, rows: Sequence[Any], only_caller: str | None) -> list[DecisionRecord]:
        records = self._database.read(lambda connection: load_records_with_history(connection, rows)) if rows else []
        return [redact_for_caller(only_caller, record) for record in records]


def fetch_decision_row(
    connection: sa.Connection, decision_id: int, only_caller: str | None = None, *, lock: bool = False
) -> Any:
    """`lock` serializes the transactions that write to this decision. SQLite serializes all writers."""
    query = decisions.select().where(decisions.c.id == decision_id)
    row = connection.execute(query.with_for_update() if lock else query).first() if 0 < decision_id <= MAX_ID else None
    # Another caller's decision is indistinguishable from a missing one.
    if row is None or only_caller not in (None, row.caller):
        raise NotFound(f"No decision has the id {decision_id}.")
    return row


def iter_rows_newest_first(records: LedgerReader, filters: Filter, columns: Sequence[str]) -> Iterator[Any]:
    """Yield rows of `id`, the last review's verdict and `columns`. No transaction stays open between pages."""
    selected = [decisions.c.id, _SELECT_LAST_REVIEW_VERDICT.scalar_subquery(), *(decisions.c[name] for name in columns)]
    return chain.from_iterable(records.create_search(filters).iter_pages(selected, _PAGE_SIZE, newest_first=True))


def load_records_by_request_id(database: Database, request_ids: Sequence[str]) -> dict[str, DecisionRecord]:
    """Return the last decision of each request in `request_ids` that has one."""
    query = decisions.select().where(decisions.c.request_id.in_(request_ids)).order_by(decisions.c.id)
    records = database.read(lambda connection: load_records_with_history(connection, connection.execute(query).all()))
    return {str(record.request_id): record for record in records}


def _build_scope_conditions(policy: str, since: str | None) -> list[sa.ColumnElement[bool]]:
    return [decisions.c.policy == policy, *([decisions.c.created_at >= parse_time(since)] if since else [])]


def iter_reviewed_decisions(database: Database, policy: str, since: str | None = None) -> Iterator[Any]:
    """Yield `SAMPLE_COLUMNS`, the last review's verdict as `ruling`, and `objected`, most recently reviewed first."""
    later = reviews.alias()
    objected = sa.exists().where(objections.c.decision_id == decisions.c.id).label("objected")
    query = (
        sa.select(*SAMPLE_COLUMNS, reviews.c.id.label("review"), reviews.c.decision.label("ruling"), objected)
        .join_from(reviews, decisions, reviews.c.decision_id == decisions.c.id)
        .where(*_build_scope_conditions(policy, since), reviews.c.id < sa.bindparam("before"))
        .where(~sa.exists().where(later.c.decision_id == reviews.c.decision_id, later.c.id > reviews.c.id))
        .order_by(reviews.c.id.desc())
        .limit(_PAGE_SIZE)
    )
    before = MAX_ID
    while rows := run_scan_query(database, query, {"before": before}):
        yield from rows
        before = rows[-1].review


def count_actions(database: Database, policy: str, since: str | None = None) -> dict[str, int]:
    query = sa.select(decisions.c.action, sa.func.count()).where(*_build_scope_conditions(policy, since))
    return dict(run_scan_query(database, query.group_by(decisions.c.action)))
