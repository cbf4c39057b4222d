"""Earlier batches, read from the ledger."""

from collections.abc import Iterator
from itertools import islice
from statistics import median
from typing import Any

import msgspec

from panguan.auth import RequestContext
from panguan.features.board.config import METRICS, HistoryConfig
from panguan.features.board.metrics import MetricValues
from panguan.models import Verdict
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.records import Filter, LedgerReader, PageQuery, iter_rows_newest_first

# The ledger indexes both ids: the trace id finds all batches, and the session id those of one series.
_BOARD_TRACE_ID = "board"


def build_request_context(name: str | None, series: str) -> RequestContext:
    return RequestContext(external_id=name, trace_id=_BOARD_TRACE_ID, session_id=f"{_BOARD_TRACE_ID}:{series}")


def compute_history_medians(
    records: LedgerReader, policy: str, series: str, config: HistoryConfig
) -> tuple[int, MetricValues]:
    """Return the number of counted batches, and the median of each metric that `config.at_least` of them have."""
    where = Filter(policy=policy, session_id=build_request_context(None, series).session_id)
    batches = list(islice(_iter_batch_facts(records, where, config.count_blocked), config.batches))
    medians = {}
    for metric in METRICS:
        samples = [facts[metric] for facts in batches if isinstance(facts.get(metric), int | float)]
        if len(samples) >= config.at_least:
            medians[str(metric)] = round(median(samples), 12)
    return len(batches), MetricValues(**medians)


def _iter_batch_facts(records: LedgerReader, where: Filter, count_blocked: bool) -> Iterator[dict[str, Any]]:
    rows = iter_rows_newest_first(records, where, ("decision", "input", "details"))
    for _, reviewed, verdict, input_json, details in rows:
        # Any caller may use these ids, but only the board writes its details.
        is_batch = "board" in msgspec.json.decode(details or "{}")
        if is_batch and (count_blocked or (reviewed or verdict) != Verdict.REJECT):
            yield msgspec.json.decode(input_json)["facts"]


def list_recent_batches(
    records: LedgerReader, limit: int, same_series_as: DecisionRecord | None = None
) -> list[DecisionRecord]:
    """Return the newest batches: all, or those with the series and the policy of `same_series_as`."""
    query = PageQuery(trace_id=_BOARD_TRACE_ID, limit=limit)
    if same_series_as:
        query = PageQuery(policy=same_series_as.policy.name, session_id=same_series_as.session_id, limit=limit)
    return [record for record in records.get_page(query).items if "board" in record.details]
