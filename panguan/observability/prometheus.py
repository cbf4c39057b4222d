"""Prometheus metrics. They are updated once per commit, before its callers receive their responses.

Processes that share the directory PROMETHEUS_MULTIPROC_DIR, such as the workers of `panguan serve`, report totals.
"""

import os
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any

from panguan.database import Database, Row, WriteUnit, attempts, decision_rules
from panguan.errors import Unavailable
from panguan.store.review_queue import summarize_queue_by_policy
from panguan.store.webhook_outbox import count_undelivered_events

MULTIPROCESS_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
_RULE_LATENCY_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1)
_MODEL_LATENCY_BUCKETS = (0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80)


class _Collectors:
    def __init__(self) -> None:
        from prometheus_client import CollectorRegistry, Counter, Histogram

        self.registry = registry = CollectorRegistry()

        def add_counter(name: str, help_text: str, *labels: str) -> Any:
            return cache(Counter(f"panguan_{name}", help_text, labels, registry=registry).labels)

        def add_histogram(name: str, help_text: str, buckets: tuple[float, ...]) -> Any:
            return cache(Histogram(f"panguan_{name}", help_text, ["policy"], registry=registry, buckets=buckets).labels)

        self.decisions = add_counter("decisions", "Decisions recorded.", "policy", "verdict")
        self.rule_hits = add_counter("rule_hits", "Decisions with a finding of this rule or list.", "policy", "rule")
        self.attempts = add_counter("attempts", "Model calls and texts that led to no decision.", "policy", "outcome")
        self.tokens = add_counter("tokens", "Model tokens, as the provider reported them.", "policy", "kind")
        self.errors = add_counter("errors", "API requests that were answered with an error.", "code")
        self.rule_seconds = add_histogram("rule_seconds", "Rule evaluation time per decision.", _RULE_LATENCY_BUCKETS)
        self.model_seconds = add_histogram("model_seconds", "Time spent waiting for the model.", _MODEL_LATENCY_BUCKETS)
        self.reload_failures = Counter(
            "panguan_policy_reload_failures", "Times that a worker failed to load a changed policy.", registry=registry
        )


class Metrics:
    def __init__(self) -> None:
        self._is_enabled = False
        self._reload_failure_count = 0

    def start_collecting(self) -> None:
        """Only the server calls this, so commands and Python callers have no metrics overhead."""
        self._is_enabled = True

    @cached_property
    def _collectors(self) -> _Collectors:
        return _Collectors()

    def count_commit(self, units: list[WriteUnit]) -> None:
        if not self._is_enabled:
            return
        collectors = self._collectors
        increments: defaultdict[Any, int] = defaultdict(int)
        for unit in units:
            if decision := unit.decision_row:
                increments[collectors.decisions(decision["policy"], decision["decision"])] += 1
                collectors.rule_seconds(decision["policy"]).observe(decision["rules_ms"] / 1000)
                if decision["model"] or decision["model_ms"]:
                    self._count_model_usage(decision)
            for table, row in unit.related_rows:
                if table is decision_rules and decision:
                    increments[collectors.rule_hits(decision["policy"], row["rule"])] += 1
                elif table is attempts:
                    collectors.attempts(row["policy"], row["outcome"]).inc()
                    self._count_model_usage(row)
        for counter, count in increments.items():
            counter.inc(count)

    def _count_model_usage(self, row: Row) -> None:
        if row["model_ms"] is not None:
            self._collectors.model_seconds(row["policy"]).observe(row["model_ms"] / 1000)
        for token_type in ("prompt", "completion"):
            if (tokens := row[f"{token_type}_tokens"] or 0) > 0:
                self._collectors.tokens(row["policy"], token_type).inc(tokens)

    def count_error(self, code: str) -> None:
        self._collectors.errors(code).inc()

    def update_reload_failures(self, failure_count: int) -> None:
        """`failure_count` is the total of this process."""
        if self._is_enabled and (increment := failure_count - self._reload_failure_count) > 0:
            self._reload_failure_count = failure_count
            self._collectors.reload_failures.inc(increment)

    def render_exposition(self, database: Database, load_failed: Mapping[str, bool]) -> bytes:
        """Return Prometheus's text format. `load_failed` maps each policy to whether its latest version failed."""
        from prometheus_client import generate_latest
        from prometheus_client.multiprocess import MultiProcessCollector

        collector: Any = self._collectors.registry
        if MULTIPROCESS_DIRECTORY_VARIABLE in os.environ:
            collector = MultiProcessCollector(None)  # type: ignore[no-untyped-call]
        families = [*collector.collect(), *self._collect_gauges(database, load_failed)]
        registry: Any = SimpleNamespace(collect=lambda: families)
        return generate_latest(registry)

    def _collect_gauges(self, database: Database, load_failed: Mapping[str, bool]) -> Iterator[Any]:
        from prometheus_client.core import GaugeMetricFamily

        def build_gauge(name: str, help_text: str, label: str, values: Mapping[str, float]) -> Any:
            family = GaugeMetricFamily(f"panguan_{name}", help_text, labels=[label])
            for key, value in values.items():
                family.add_metric([key], value)
            return family

        yield build_gauge("policy_broken", "1 while the policy's latest version fails to load.", "policy", load_failed)
        try:
            backlog, undelivered_counts = summarize_queue_by_policy(database), count_undelivered_events(database)
        except Unavailable:
            return
        zeros = dict.fromkeys(load_failed, 0.0)
        counts = {policy: count for policy, count, _ in backlog}
        ages = {policy: time.time() - datetime.fromisoformat(oldest).timestamp() for policy, _, oldest in backlog}
        yield build_gauge("review_backlog", "Open items in the whole ledger's review queue.", "policy", zeros | counts)
        yield build_gauge("review_oldest_seconds", "Age of the oldest open item.", "policy", zeros | ages)
        yield build_gauge("webhook_backlog", "Undelivered events.", "webhook", undelivered_counts)
