"""Finds the decisions that match a filter, at a cost that does not grow with the ledger.

Policy, version, stage, action and caller each have few values, so an index on one of them does not help when two common
values rarely occur together. Each row therefore stores all five as its *filter key* (the column `shelf`). A search
selects the matching filter keys and merges their index ranges, which costs the same for many matches as for none.
"""

import threading
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Annotated, Any

import sqlalchemy as sa
from msgspec import Meta, Struct
from msgspec.structs import replace

from panguan.database import Database, Row, Text, decision_rules, decisions
from panguan.encoding import to_json
from panguan.errors import InvalidInput
from panguan.models import VERDICT_BY_ACTION, Action, Stage, Verdict
from panguan.store.redaction import Redactor
from panguan.timestamps import parse_time

MAX_ID = 2**63 - 1
_FILTER_KEY_SEPARATOR = "\x1f"
# Each column has an index. They are ordered from the most to the least selective.
_INDEXED_ID_COLUMNS = ("request_id", "external_id", "trace_id", "session_id", "user_id")
_ROWS_PER_READ = 10_000
_scan_lock = threading.Lock()


class Filter(Struct, forbid_unknown_fields=True, kw_only=True):
    """`q` is a substring of the content or the input. `since` and `until` are ISO 8601 times, or ages such as 7d."""

    decision: Verdict | None = None
    action: Action | None = None
    policy: str | None = None
    version: str | None = None
    stage: Stage | None = None
    rule: str | None = None
    caller: str | None = None
    request_id: str | None = None
    external_id: str | None = None
    trace_id: str | None = None
    user_id: str | None = None
    session_id: str | None = None
    q: Annotated[str, Meta(max_length=200)] | None = None
    since: str | None = None
    until: str | None = None


def build_filter_key(policy: str, version: str, stage: str, action: str, caller: str) -> str:
    return _FILTER_KEY_SEPARATOR.join((policy, version, stage, action, caller))


def run_scan_query(database: Database, query: Any, parameters: Row | None = None) -> Sequence[Any]:
    """Run a query that reads many rows. Only one runs at a time, which leaves threads and cores for judging."""
    with _scan_lock:
        return database.fetch_rows(query, parameters)


class TimeWindow:
    """The interval [`since`, `until`), with its first and last decision id, so that any index can be used for it."""

    def __init__(self, database: Database, since: str | None, until: str | None) -> None:
        self.since, self.until = since and parse_time(since), until and parse_time(until)
        if self.since and self.until and self.since > self.until:
            raise InvalidInput(f"`since` ({self.since}) is later than `until` ({self.until}).")
        [(first_id, last_id)] = database.fetch_rows(_build_id_range_query(bool(since), bool(until)), vars(self))
        self.first_id: int = first_id or MAX_ID
        self.last_id: int = last_id or 0

    def build_time_conditions(self) -> list[sa.ColumnElement[bool]]:
        created_at = _suppress_index(decisions.c.created_at)
        conditions = [created_at >= self.since] if self.since else []
        return [*conditions, created_at < self.until] if self.until else conditions


@cache
def _build_id_range_query(has_since: bool, has_until: bool) -> Any:
    # Ids increase with time, except among concurrent commits, so the 1,000 rows nearest to each bound are enough.
    created_at, ids = decisions.c.created_at, decisions.c.id
    nearest = sa.select(ids).limit(1000)
    earliest = nearest.where(created_at >= sa.bindparam("since")).order_by(created_at, ids)
    latest = nearest.where(created_at < sa.bindparam("until")).order_by(created_at.desc(), ids.desc())
    first_id = sa.func.min(earliest.subquery().c.id if has_since else ids)
    last_id = sa.func.max(latest.subquery().c.id if has_until else ids)
    return sa.select(sa.select(first_id).scalar_subquery(), sa.select(last_id).scalar_subquery())


class LedgerSearch:
    """A search among the decisions that exist when it is created."""

    def __init__(self, database: Database, redactor: Redactor, filters: Filter, only_caller: str | None) -> None:
        is_other_caller = only_caller is not None and filters.caller not in (None, only_caller)
        filters = replace(filters, caller=only_caller or filters.caller)
        self._database = database
        self._filter = filters
        self.caller_filter = only_caller
        self._id_filters = {
            name: value if name == "request_id" else redactor.pseudonymize_id(value)
            for name in _INDEXED_ID_COLUMNS
            if (value := getattr(filters, name)) is not None
        }
        self._actions = {
            action.value
            for action, verdict in VERDICT_BY_ACTION.items()
            if not is_other_caller and filters.action in (None, action) and filters.decision in (None, verdict)
        }
        indexed_fields = ("decision", "action", "policy", "version", "stage", "caller", "rule")
        has_indexed_field = any(getattr(filters, name) is not None for name in indexed_fields)
        filters_by_user = self._id_filters.keys() == {"user_id"}
        self._uses_filter_keys = not filters.q and (filters_by_user or (not self._id_filters and has_indexed_field))
        self._window = TimeWindow(database, filters.since, filters.until)
        self._index_prefix_values = {"user_id": self._id_filters["user_id"]} if filters_by_user else {}
        if filters.rule is not None:
            self._index_prefix_values["rule"] = filters.rule
        key_sets = (
            {key for (key,) in database.fetch_rows(_build_filter_keys_query(prefix_column), self._index_prefix_values)}
            for prefix_column in self._index_prefix_values or [None]
        )
        used_keys = set.intersection(*key_sets) if self._uses_filter_keys else ()
        self._filter_keys = [key for key in used_keys if self._matches_filter_key(key)]

    def _matches_filter_key(self, filter_key: str) -> bool:
        policy, version, stage, action, caller = filter_key.split(_FILTER_KEY_SEPARATOR, 4)
        filters = self._filter
        return (
            action in self._actions
            and filters.policy in (None, policy)
            and filters.version in (None, version)
            and filters.stage in (None, stage)
            and filters.caller in (None, caller)
        )

    def iter_pages(
        self, columns: Sequence[Any], page_size: int, *, newest_first: bool, before_id: int | None = None
    ) -> Iterator[Sequence[Any]]:
        """Yield up to `page_size` rows at a time. The first of `columns` must be `id`."""
        first_id, last_id = self._window.first_id, min(self._window.last_id, before_id - 1 if before_id else MAX_ID)
        query = sa.select(*columns).where(*self._window.build_time_conditions())
        query = query.order_by(decisions.c.id.desc() if newest_first else decisions.c.id)
        fetch_page = self._fetch_page_by_filter_keys if self._uses_filter_keys else self._fetch_page_by_scan
        while first_id <= last_id:
            rows, scanned_id = fetch_page(query, first_id, last_id, page_size, newest_first)
            if rows:
                yield rows
            first_id, last_id = (first_id, scanned_id - 1) if newest_first else (scanned_id + 1, last_id)

    def has_more_rows_than(self, limit: int) -> bool:
        if self._window.last_id - self._window.first_id < limit:
            return False
        counts = accumulate(map(len, self.iter_pages([decisions.c.id], 2000, newest_first=True)))
        return any(count > limit for count in counts)

    def _fetch_page_by_filter_keys(
        self, query: Any, first_id: int, last_id: int, page_size: int, newest_first: bool
    ) -> tuple[Sequence[Any], int]:
        """Return the next rows from `first_id` to `last_id`, and the id at which the scan stopped."""
        merge_query = _build_merge_query(self._database.is_sqlite, tuple(self._index_prefix_values), newest_first)
        values = {"filter_keys": to_json(self._filter_keys), "first": first_id, "last": last_id, "size": page_size}

        def load_page(connection: sa.Connection) -> tuple[Sequence[Any], int]:
            ids = connection.scalars(merge_query, values | self._index_prefix_values).all() if self._filter_keys else []
            rows = connection.execute(query.where(decisions.c.id.in_(ids))).all() if ids else []
            return rows, ids[-1] if len(ids) == page_size else first_id if newest_first else last_id

        return self._database.read(load_page)

    def _fetch_page_by_scan(
        self, query: Any, first_id: int, last_id: int, page_size: int, newest_first: bool
    ) -> tuple[Sequence[Any], int]:
        """Like `_fetch_page_by_filter_keys`, but scan the index of an id filter, or the table if there is none."""
        reads_text = bool(self._filter.q) and not self._id_filters
        if reads_text and newest_first:
            first_id = max(first_id, last_id - _ROWS_PER_READ)
        elif reads_text:
            last_id = min(last_id, first_id + _ROWS_PER_READ)
        query = query.where(decisions.c.id.between(first_id, last_id), *self._iter_conditions()).limit(page_size)
        rows = run_scan_query(self._database, query) if reads_text else self._database.fetch_rows(query)
        return rows, rows[-1][0] if len(rows) == page_size else first_id if newest_first else last_id

    def _iter_conditions(self) -> Iterator[sa.ColumnElement[bool]]:
        filters, columns = self._filter, decisions.c
        for index, (name, value) in enumerate(self._id_filters.items()):
            yield (_suppress_index(columns[name]) if index else columns[name]) == value
        values = {"policy": filters.policy, "policy_version": filters.version, "stage": filters.stage}
        values["caller"] = filters.caller
        yield from (columns[name] == value for name, value in values.items() if value is not None)
        if len(self._actions) < len(Action):
            yield columns.action.in_(self._actions)
        if filters.rule is not None:
            is_same_decision = (decision_rules.c.shelf == columns.shelf) & (decision_rules.c.decision_id == columns.id)
            yield sa.exists().where(decision_rules.c.rule == filters.rule, is_same_decision)
        if filters.q:
            in_content = self._build_contains_condition(columns.content, filters.q)
            yield in_content | self._build_contains_condition(columns.input, to_json(filters.q)[1:-1])

    def _build_contains_condition(self, column: sa.ColumnElement[str], text: str) -> sa.ColumnElement[bool]:
        # SQLite's LIKE stops at a NUL. Case folding is skipped if `text` has no cased letter.
        find_position = sa.func.instr if self._database.is_sqlite else sa.func.strpos
        substring = sa.literal(text, Text)
        if text.lower() == text.upper():
            return find_position(column, substring) > 0
        return find_position(sa.func.lower(column), sa.func.lower(substring)) > 0


def _suppress_index(column: sa.ColumnElement[str]) -> sa.ColumnElement[str]:
    """Prevent the use of the index on `column`, so that the planner uses the index that provides the order."""
    return column.concat(sa.literal_column("''"))


def _get_index_layout(prefix_column: str | None) -> tuple[str, str, str]:
    """Return the table that maps filter keys to ids, its id column, and the condition on its index's prefix."""
    condition = f"{prefix_column} = :{prefix_column}" if prefix_column else "TRUE"
    return ("decision_rules", "decision_id", condition) if prefix_column == "rule" else ("decisions", "id", condition)


def _build_text_statement(sql: str, prefix_columns: Sequence[str]) -> sa.TextClause:
    return sa.text(sql).bindparams(*(sa.bindparam(prefix_column, type_=Text) for prefix_column in prefix_columns))


@cache
def _build_filter_keys_query(prefix_column: str | None) -> sa.TextClause:
    """Select the distinct filter keys, of all rows or of one rule or user, with one index lookup per key."""
    table, _, condition = _get_index_layout(prefix_column)
    sql = f"""
        WITH RECURSIVE used(name) AS (
            SELECT min(shelf) FROM {table} WHERE {condition}
            UNION ALL
            SELECT (SELECT min(shelf) FROM {table} WHERE {condition} AND shelf > name) FROM used WHERE name IS NOT NULL
        )
        SELECT name FROM used WHERE name IS NOT NULL"""
    return _build_text_statement(sql, [prefix_column] if prefix_column else [])


@cache
def _build_merge_query(is_sqlite: bool, prefix_columns: tuple[str, ...], newest_first: bool) -> sa.TextClause:
    """Select the next ids of :filter_keys in order. Only the :size keys with the nearest next id can contribute."""
    table, id_column, condition = _get_index_layout(prefix_columns[0] if prefix_columns else None)
    if prefix_columns == ("user_id", "rule"):
        condition += " AND EXISTS (SELECT 1 FROM decision_rules r WHERE rule = :rule "
        condition += "AND r.shelf = name AND decision_id = decisions.id)"
    order = "DESC" if newest_first else "ASC"
    # Given `shelf = name`, PostgreSQL drops `shelf` from the order and may scan the primary key until it finds a match.
    # ANY prevents that, but preserves an index's order only on the index's first column.
    key_condition = "shelf = name" if is_sqlite or prefix_columns else "shelf = ANY(ARRAY[name])"
    # With `shelf` in ORDER BY, SQLite 3.54 ignores the index's order and sorts every matching row.
    order_by = f"{id_column} {order}" if is_sqlite else f"shelf {order}, {id_column} {order}"
    ids = f"""SELECT {id_column} FROM {table} WHERE {condition} AND {key_condition}
        AND {id_column} BETWEEN :first AND :last ORDER BY {order_by}"""
    keys = "json_each(:filter_keys)" if is_sqlite else "json_array_elements_text(CAST(:filter_keys AS json))"
    sqlite_join = f"CROSS JOIN json_each((SELECT json_group_array({id_column}) FROM ({ids} LIMIT :size)))"
    sql = f"""
        WITH heads AS MATERIALIZED (SELECT name, ({ids} LIMIT 1) AS head FROM (SELECT value AS name FROM {keys} j) n)
        SELECT value
        FROM (SELECT name FROM heads WHERE head IS NOT NULL ORDER BY head {order} LIMIT :size) nearest
        {sqlite_join if is_sqlite else f"CROSS JOIN LATERAL ({ids} LIMIT :size) next_ids(value)"}
        ORDER BY value {order} LIMIT :size"""
    return _build_text_statement(sql, prefix_columns)
