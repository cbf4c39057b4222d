"""Ranks rules and words by hits and by overturned decisions. The database unpacks the findings."""

from collections.abc import Sequence
from typing import Any, Literal

import sqlalchemy as sa
from msgspec import Struct

from panguan.database import Database, decisions, reviews
from panguan.store.json_sql import extract_json_field, extract_json_flag, parse_json_column
from panguan.store.ledger_search import run_scan_query

_RANKING_SIZE = 20


class RankingEntry(Struct):
    """Counts of decisions. `overturn_rate` is `overturned` / `reviewed`, or null if `reviewed` is 0."""

    policy: str
    name: str
    hits: int
    reviewed: int
    overturned: int
    overturn_rate: float | None


class Ranking(Struct):
    by_hits: list[RankingEntry]
    by_overturns: list[RankingEntry]


class HandOffReason(Struct):
    """`example` is the reason of one of these decisions."""

    policy: str
    rule: str
    count: int
    example: str


def build_last_review_conditions() -> list[sa.ColumnElement[bool]]:
    """Join each reviewed decision to its last review."""
    later = reviews.alias("later")
    replaced = sa.exists().where(later.c.decision_id == reviews.c.decision_id, later.c.id > reviews.c.id)
    # Adding zero makes the planner start from the reviews, which are few.
    return [decisions.c.id == reviews.c.decision_id + 0, ~replaced]


def build_overturn_condition() -> sa.ColumnElement[bool]:
    """The reviewer passed a decision that the rules did not pass, or the reverse."""
    return (decisions.c.decision == "pass") != (reviews.c.decision == "pass")


def build_hand_off_condition(database: Database) -> sa.ColumnElement[bool]:
    """The decision is an escalation or has a ticket."""
    return (decisions.c.action == "escalate") | extract_json_flag(database, decisions.c.context, "ticket")


class RankingQueries:
    """Covers the decisions that meet `conditions`. Shadow and overruled findings have no effect and are not counted."""

    def __init__(self, database: Database, conditions: Sequence[Any]) -> None:
        self._database = database
        unpack_array = sa.func.json_each if database.is_sqlite else sa.func.json_array_elements
        findings = unpack_array(parse_json_column(database, decisions.c.findings))
        self._finding = findings.table_valued("value", joins_implicitly=True).c.value
        is_effective = [self._extract_finding_field(flag).is_(None) for flag in ("shadow", "overruled")]
        self._conditions = [*conditions, *is_effective]

    def _extract_finding_field(self, field: str) -> sa.ColumnElement[str]:
        return extract_json_field(self._database, self._finding, field)

    def _query_top_groups(
        self, field: str, aggregates: Sequence[Any], *conditions: Any, limit: int | None = None
    ) -> Sequence[Any]:
        """Return rows of (policy, value of `field`, *aggregates), in descending order of the first aggregate."""
        policy, key = decisions.c.policy, self._extract_finding_field(field)
        query = sa.select(policy, key, *aggregates).where(key.is_not(None), *self._conditions, *conditions)
        query = query.group_by(policy, key).order_by(aggregates[0].desc(), policy, key).limit(limit)
        return run_scan_query(self._database, query)

    def rank_by_field(self, field: Literal["rule", "word"]) -> Ranking:
        count = sa.func.count(decisions.c.id.distinct())
        # There is one row per rule or word, not per decision, so the result needs no limit.
        hit_counts = {(row[0], row[1]): row[2] for row in self._query_top_groups(field, [count])}
        aggregates = [count.filter(build_overturn_condition()), count]
        reviewed_rows = self._query_top_groups(field, aggregates, *build_last_review_conditions())
        review_counts = {(row[0], row[1]): (row[2], row[3]) for row in reviewed_rows}

        def build_entry(key: tuple[str, str]) -> RankingEntry:
            overturned, reviewed = review_counts.get(key, (0, 0))
            overturn_rate = overturned / reviewed if reviewed else None
            return RankingEntry(*key, hit_counts.get(key, 0), reviewed, overturned, overturn_rate)

        by_hits = [build_entry(key) for key in list(hit_counts)[:_RANKING_SIZE]]
        by_overturns = [build_entry(key) for key, (overturned, _) in review_counts.items() if overturned]
        return Ranking(by_hits, by_overturns[:_RANKING_SIZE])

    def list_hand_off_reasons(self) -> list[HandOffReason]:
        aggregates = [sa.func.count(decisions.c.id.distinct()), sa.func.max(self._extract_finding_field("reason"))]
        is_decisive = self._extract_finding_field("action") == decisions.c.action
        is_hand_off = build_hand_off_condition(self._database)
        rows = self._query_top_groups("rule", aggregates, is_hand_off, is_decisive, limit=_RANKING_SIZE)
        return [HandOffReason(*row) for row in rows]
