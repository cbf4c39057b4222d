"""Exports the ledger as a table file."""

import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

from panguan.concurrency import run_in_threadpool
from panguan.encoding import to_json
from panguan.errors import InvalidInput
from panguan.lab.tables import write_table
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.records import Filter, LedgerReader

# The limit for one HTTP export. The server builds the whole file first, so that a failure never truncates it.
MAX_EXPORT_ROWS = 100_000
EXPORT_COLUMNS = (
    *("id", "created_at", "content", "decision", "final_decision", "action", "total_score", "rules", "reasons"),
    *("hit_risk_words", "hit_keywords", "reviewer", "reviewed_at", "review_reason", "appeal", "complaint", "queued"),
    *("policy", "policy_version", "stage", "source", "caller", "request_id", "external_id", "trace_id", "user_id"),
    *("session_id", "input", "outputs", "details", "masked"),
    *("model", "prompt_tokens", "completion_tokens", "cost", "model_ms", "rules_ms"),
)
_JSON_COLUMNS = ("input", "outputs", "details")
# Writing rows holds the GIL, so exports run one at a time and sleep after each time slice.
_TIME_SLICE_SECONDS = 0.001
_export_lock = threading.Lock()


def export_ledger(
    records: LedgerReader,
    where: Filter,
    target: Path | str | IO[bytes],
    *,
    suffix: str | None = None,
    only_caller: str | None = None,
    limit: int | None = MAX_EXPORT_ROWS,
) -> int:
    """Write the decisions that match `where`, oldest first, and return their count. Over `limit`, write nothing."""
    search = records.create_search(where, only_caller)
    if limit is not None and search.has_more_rows_than(limit):
        raise InvalidInput(
            f"More than {limit:,} decisions match, which is the limit for one export. Choose a shorter time window.",
            code="too_many_rows",
        )
    row_count, slice_start = 0, time.monotonic()
    with _export_lock, ExitStack() as exit_stack:
        writer = exit_stack.enter_context(write_table(target, EXPORT_COLUMNS, suffix=suffix))
        for record in records.iter_records(search):
            writer.write(_build_export_row(record))
            row_count += 1
            if time.monotonic() - slice_start > _TIME_SLICE_SECONDS:
                time.sleep(0.001)
                slice_start = time.monotonic()
        # Closing a workbook compresses all of it.
        run_in_threadpool(exit_stack.close)
    return row_count


def _build_export_row(record: DecisionRecord) -> dict[str, Any]:
    findings = [finding for finding in record.findings if finding.is_effective]
    review = record.reviews[-1] if record.reviews else None
    derived: dict[str, Any] = {
        **{name: getattr(record, name).value for name in ("decision", "final_decision", "action")},
        "rules": ",".join(dict.fromkeys(finding.rule for finding in findings)),
        "reasons": "\n".join(dict.fromkeys(finding.reason for finding in findings)),
        "hit_risk_words": ",".join(record.hit_risk_words),
        "hit_keywords": ",".join(record.hit_keywords),
        "reviewer": review and review.reviewer,
        "reviewed_at": review and review.created_at,
        "review_reason": review and review.reason,
        "policy": record.policy.name,
        "policy_version": record.policy.version,
        **{name: getattr(record.usage, name) for name in ("prompt_tokens", "completion_tokens", "cost")},
        **{name: to_json(data) if (data := getattr(record, name)) else None for name in _JSON_COLUMNS},
        **{str(objection.kind): objection.reason for objection in record.objections},
    }
    return {name: derived[name] if name in derived else getattr(record, name, None) for name in EXPORT_COLUMNS}
