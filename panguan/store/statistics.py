"""Dashboard statistics for a time window. The database aggregates them, because a Python loop would delay judging."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from msgspec import Meta, Struct

from panguan.database import Database, attempts, decisions, objections, queue
from panguan.errors import InvalidInput
from panguan.policy import schema
from panguan.store import rule_rankings
from panguan.store.ledger_search import TimeWindow, run_scan_query
from panguan.store.rule_rankings import HandOffReason, Ranking, RankingQueries
from panguan.timestamps import format_timestamp

_SECONDS_PER_DAY = 86_400
_BUCKET_WIDTHS_SECONDS = (60, 300, 900, 3600, 3 * 3600, 6 * 3600, _SECONDS_PER_DAY, 7 * _SECONDS_PER_DAY)
_MAX_BUCKETS = 100
_SCORE_BIN_WIDTH = 5
_AGE_BOUNDS_SECONDS = (3600, 6 * 3600, _SECONDS_PER_DAY, 7 * _SECONDS_PER_DAY)
_USAGE_COLUMNS = ("prompt_tokens", "completion_tokens", "cost")
_VERDICTS = ("pass", "review", "reject")


class StatsQuery(Struct, forbid_unknown_fields=True, kw_only=True):
    """`since` and `until` are ISO 8601 times, or ages such as 7d. Days start at midnight of `utc_offset` (minutes)."""

    since: str = "24h"
    until: str | None = None
    policy: str | None = None
    utc_offset: Annotated[int, Meta(ge=-720, le=840)] = 0


class TimelineBucket(Struct):
    start: str
    verdicts: dict[str, int]


class BacklogAgeGroup(Struct):
    """Items younger than `under_seconds` and in no earlier group. The last group has no bound."""

    under_seconds: int | None
    count: int


class Backlog(Struct):
    """The current state of the queue, regardless of the time window."""

    count: int
    claimed: int
    oldest_seconds: int | None
    kinds: dict[str, int]
    ages: list[BacklogAgeGroup]


class CountWithRate(Struct):
    """`rate` is null if its denominator is 0."""

    count: int
    rate: float | None


class Latency(Struct):
    """95th percentiles. `model_ms` is over the calls to a model that led to a decision."""

    rules_ms: float | None
    model_ms: float | None


class ModelUsageTotals(Struct):
    """Sums of the known values, or null if none is known. `without_tokens` and `without_cost` count omitted calls."""

    calls: int
    attempts: int
    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None
    without_tokens: int
    without_cost: int


class ScoreBin(Struct):
    """Scores from `low` up to but excluding `high`; the last includes 100."""

    low: int
    high: int
    count: int


class Thresholds(Struct):
    policy: str
    pass_threshold: float
    review_threshold: float


class Stats(Struct):
    """Rates are relative to the window's decisions, except `overturned`, which is relative to the reviewed ones."""

    since: str
    until: str
    policy: str | None
    total: int
    verdicts: dict[str, int]
    bucket_seconds: int
    timeline: list[TimelineBucket]
    backlog: Backlog
    hand_offs: CountWithRate
    hand_off_reasons: list[HandOffReason]
    latency_p95: Latency
    spending: ModelUsageTotals
    scores: list[ScoreBin]
    thresholds: list[Thresholds]
    rules: Ranking
    words: Ranking
    reviewed: CountWithRate
    overturned: CountWithRate
    appeals: CountWithRate
    complaints: CountWithRate


def compute_stats(database: Database, get_thresholds: Callable[[str], schema.Thresholds], query: StatsQuery) -> Stats:
    """`get_thresholds` returns the `decision` section of a policy's active version."""
    queries = _StatsQueries(database, query)
    buckets = queries.compute_bucket_starts(query.utc_offset * 60)
    groups = queries.fetch_grouped_counts(buckets)
    timeline = [TimelineBucket(format_timestamp(start), dict.fromkeys(_VERDICTS, 0)) for start in buckets]
    scores = [ScoreBin(low, low + _SCORE_BIN_WIDTH, 0) for low in range(0, 100, _SCORE_BIN_WIDTH)]
    for group in groups:
        timeline[group.bucket].verdicts[group.decision] += group.total
        if group.bin is not None:
            scores[min(group.bin, len(scores) - 1)].count += group.total
    verdicts = {name: sum(bucket.verdicts[name] for bucket in timeline) for name in _VERDICTS}
    total = sum(verdicts.values())
    rankings = RankingQueries(database, queries.conditions)
    hand_offs, model_calls = sum(group.hand_offs for group in groups), sum(group.timed_calls for group in groups)
    reviewed, overturned = queries.count_reviewed_and_overturned()
    objection_counts = queries.count_objections()
    rules_p95 = queries.compute_p95(decisions.c.rules_ms, total)
    model_p95 = queries.compute_p95(decisions.c.model_ms, model_calls)
    scored_policies = sorted({group.policy for group in groups if group.bin is not None})
    return Stats(
        since=queries.since,
        until=queries.until,
        policy=query.policy,
        total=total,
        verdicts=verdicts,
        bucket_seconds=buckets.step,
        timeline=timeline,
        backlog=compute_backlog(database, query.policy),
        hand_offs=_build_count_with_rate(hand_offs, total),
        hand_off_reasons=rankings.list_hand_off_reasons(),
        latency_p95=Latency(rules_p95, model_p95),
        spending=queries.sum_model_usage(groups),
        scores=scores,
        thresholds=_collect_thresholds(get_thresholds, scored_policies),
        rules=rankings.rank_by_field("rule"),
        words=rankings.rank_by_field("word"),
        reviewed=_build_count_with_rate(reviewed, total),
        overturned=_build_count_with_rate(overturned, reviewed),
        appeals=_build_count_with_rate(objection_counts.get("appeal", 0), total),
        complaints=_build_count_with_rate(objection_counts.get("complaint", 0), total),
    )


def compute_backlog(database: Database, policy: str | None = None) -> Backlog:
    now, columns = time.time(), queue.c
    age_counts = [_count_where(columns.created_at > format_timestamp(now - age)) for age in _AGE_BOUNDS_SECONDS]
    claimed_count = _count_where(columns.claimed_until > now)
    aggregates = (sa.func.min(columns.created_at), sa.func.count(), claimed_count, *age_counts)
    query = sa.select(columns.kind, *aggregates).group_by(columns.kind)
    if policy is not None:
        query = query.where(columns.policy == policy)
    rows = database.fetch_rows(query)
    count, claimed, *cumulative = (sum(row[index] for row in rows) for index in range(2, len(aggregates) + 1))
    sizes = [upper - lower for lower, upper in zip([0, *cumulative], [*cumulative, count], strict=True)]
    ages = [BacklogAgeGroup(bound, size) for bound, size in zip((*_AGE_BOUNDS_SECONDS, None), sizes, strict=True)]
    oldest_seconds = max(0, int(now) - _to_epoch_seconds(min(row[1] for row in rows))) if rows else None
    return Backlog(count, claimed, oldest_seconds, {row[0]: row[2] for row in rows}, ages)


class _StatsQueries:
    """Queries over the decisions in the time window and policy of a StatsQuery."""

    def __init__(self, database: Database, query: StatsQuery) -> None:
        self._database = database
        self._policy = query.policy
        until = query.until or format_timestamp(time.time() + 1)
        window = TimeWindow(database, query.since or "24h", until)
        self.since, self.until = (max(str(bound), format_timestamp(0)) for bound in (window.since, window.until))
        self.conditions = [decisions.c.id.between(window.first_id, window.last_id), *window.build_time_conditions()]
        if query.policy is not None:
            self.conditions.append(decisions.c.policy == query.policy)

    def count_reviewed_and_overturned(self) -> Any:
        query = sa.select(sa.func.count(), _count_where(rule_rankings.build_overturn_condition()))
        conditions = [*self.conditions, *rule_rankings.build_last_review_conditions()]
        return run_scan_query(self._database, query.where(*conditions))[0]

    def compute_bucket_starts(self, utc_offset_seconds: int) -> range:
        """Return the start of each timeline bucket, in epoch seconds."""
        start, end = _to_epoch_seconds(self.since), _to_epoch_seconds(self.until)
        min_width, week_seconds = (end - start) / _MAX_BUCKETS, 7 * _SECONDS_PER_DAY
        whole_weeks_width = math.ceil(min_width / week_seconds) * week_seconds
        step = next((width for width in _BUCKET_WIDTHS_SECONDS if width >= min_width), whole_weeks_width)
        start -= (start + utc_offset_seconds) % min(step, _SECONDS_PER_DAY) if start else 0
        return range(start, end, step)

    def fetch_grouped_counts(self, buckets: range) -> Sequence[Any]:
        """Compute all additive counts in one scan, with one row per bucket, score bin, verdict and policy."""
        columns = decisions.c
        bin_index: Any = columns.total_score / _SCORE_BIN_WIDTH
        if self._database.is_sqlite:
            seconds = sa.func.strftime("%s", columns.created_at)
        else:
            seconds = sa.func.date_part("epoch", sa.cast(columns.created_at, sa.DateTime(timezone=True)))
            # SQLite's cast truncates and PostgreSQL's rounds.
            bin_index = sa.func.floor(bin_index)
        query = sa.select(
            ((sa.cast(seconds, sa.BigInteger) - buckets.start) // buckets.step).label("bucket"),
            sa.cast(bin_index, sa.Integer).label("bin"),
            columns.decision,
            columns.policy,
            sa.func.count().label("total"),
            _count_where(rule_rankings.build_hand_off_condition(self._database)).label("hand_offs"),
            sa.func.count(columns.model_ms).label("timed_calls"),
            *_build_usage_aggregates(decisions),
        ).where(*self.conditions)
        return run_scan_query(self._database, query.group_by("bucket", "bin", columns.decision, columns.policy))

    def compute_p95(self, column: sa.ColumnElement[float], row_count: int) -> float | None:
        """Use the nearest-rank method. `row_count` is the number of rows in which `column` is not null."""
        query = sa.select(column).where(*self.conditions, column.is_not(None)).order_by(column.desc())
        rows = run_scan_query(self._database, query.offset(row_count // 20).limit(1)) if row_count else ()
        return rows[0][0] if rows else None

    def sum_model_usage(self, groups: Sequence[Any]) -> ModelUsageTotals:
        query = sa.select(*_build_usage_aggregates(attempts))
        query = query.where(attempts.c.created_at >= self.since, attempts.c.created_at < self.until)
        if self._policy is not None:
            query = query.where(attempts.c.policy == self._policy)
        [attempt_totals] = run_scan_query(self._database, query)

        def sum_column(name: str) -> Any:
            values = [value for row in (*groups, attempt_totals) if (value := getattr(row, name)) is not None]
            return sum(values) if values else None

        prompt, completion, cost = map(sum_column, _USAGE_COLUMNS)
        prompt, completion = (None if tokens is None else int(tokens) for tokens in (prompt, completion))
        calls = sum_column("calls")
        without_tokens, without_cost = calls - sum_column("with_tokens"), calls - sum_column("with_cost")
        return ModelUsageTotals(calls, attempt_totals.calls, prompt, completion, cost, without_tokens, without_cost)

    def count_objections(self) -> dict[str, int]:
        in_window = sa.exists().where(decisions.c.id == objections.c.decision_id, *self.conditions)
        query = sa.select(objections.c.kind, sa.func.count()).where(objections.c.created_at >= self.since, in_window)
        return dict(run_scan_query(self._database, query.group_by(objections.c.kind)))


def _build_usage_aggregates(table: sa.Table) -> list[Any]:
    has_model_call = sa.or_(*(table.c[name].is_not(None) for name in ("model", "model_ms", *_USAGE_COLUMNS)))
    return [
        _count_where(has_model_call).label("calls"),
        sa.func.count(table.c.prompt_tokens + table.c.completion_tokens).label("with_tokens"),
        sa.func.count(table.c.cost).label("with_cost"),
        *(sa.func.sum(table.c[name]).label(name) for name in _USAGE_COLUMNS),
    ]


def _collect_thresholds(get_thresholds: Callable[[str], schema.Thresholds], policies: list[str]) -> list[Thresholds]:
    results = []
    for name in policies:
        # A policy that no longer loads still has its scores in the ledger.
        with suppress(InvalidInput):
            thresholds = get_thresholds(name)
            results.append(Thresholds(name, thresholds.pass_threshold, thresholds.review_threshold))
    return results


def _count_where(condition: Any) -> Any:
    return sa.func.count().filter(condition)


def _build_count_with_rate(count: int, total: int) -> CountWithRate:
    return CountWithRate(count, count / total if total else None)


def _to_epoch_seconds(timestamp: str) -> int:
    return int(datetime.fromisoformat(timestamp).timestamp())
