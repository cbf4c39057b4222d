"""The report of a batch for the caller."""

from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from panguan.encoding import to_json
from panguan.features.board.config import Metric
from panguan.features.board.metrics import BatchSummary, MetricValues, RunMetrics, SpooledList, UnreadableLog
from panguan.models import Action, Finding, PolicyRef, Verdict


class ControlComparison(BatchSummary, kw_only=True):
    # The means of the batch minus those of the control group.
    difference: MetricValues


class BoardReport(BatchSummary, kw_only=True):
    """A batch's means, with its decision. `id` is the ledger's, and null after a dry run."""

    id: int | None
    decision: Verdict
    action: Action
    # Rejected, or a rule could not be evaluated: either way a pipeline must stop.
    blocked: bool
    findings: list[Finding]
    outputs: dict[str, object]
    policy: PolicyRef
    name: str | None
    series: str
    # The number of earlier batches that count, and their medians.
    history: int
    median: MetricValues
    control: ControlComparison | None
    drags: dict[Metric, list[RunMetrics]]
    errors: Sequence[UnreadableLog]
    control_errors: Sequence[UnreadableLog]
    skipped: Sequence[str]
    runs: Sequence[RunMetrics]

    def iter_json_chunks(self) -> Iterator[str]:
        """Yield one JSON object in chunks, so that the runs are never all in memory."""
        for index, (key, value) in enumerate(asdict(self).items()):
            yield f'{"," if index else "{"}\n  "{key}": '
            if isinstance(value, SpooledList | list) and value:
                for position, item in enumerate(value):
                    yield f"{',' if position else '['}\n    {to_json(item)}"
                yield "\n  ]"
            else:
                yield "[]" if isinstance(value, SpooledList) else to_json(value)
        yield "\n}\n"
