"""Measures a batch of logs, judges its metrics as a subject, and records the decision."""

from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from panguan.errors import InvalidInput
from panguan.features.board import metrics
from panguan.features.board.config import METRICS, BoardConfig, Metric
from panguan.features.board.history import build_request_context, compute_history_medians
from panguan.features.board.log_reader import LogSources, TableOpener
from panguan.features.board.metrics import MAX_LISTED_RUNS, BatchSummary, MetricValues, RunAggregator, UnreadableLog
from panguan.features.board.report import BoardReport, ControlComparison
from panguan.models import Subject, Verdict
from panguan.pipeline.factory import PipelineFactory

_MAX_NAME_LENGTH = 100


def score_batch(
    pipelines: PipelineFactory,
    open_table: TableOpener,
    logs: LogSources,
    *,
    control: LogSources | None = None,
    name: str | None = None,
    series: str = "default",
    policy: str = "board",
    dry_run: bool = False,
) -> BoardReport:
    """Raises InvalidInput, and records nothing, when a path does not exist or no log is readable."""
    _check_name("series", series)
    if name is not None:
        _check_name("name", name)
    pipeline = pipelines.create_pipeline(build_request_context(name, series), policy)
    if (classifier := pipeline.policy.get_extension(BoardConfig)) is None:
        raise InvalidInput(f'The policy "{policy}" has no `board` section. Give it `extends: board`.')

    batch = RunAggregator(classifier, logs, open_table, "batch")
    baseline = None if control is None else RunAggregator(classifier, control, open_table, "control group")
    summary, worst_runs = batch.build_summary(), batch.get_worst_runs()
    history, median = compute_history_medians(pipeline.store.records, policy, series, classifier.config.history)
    control_summary = baseline.build_summary() if baseline else None
    facts = msgspec.to_builtins({**asdict(summary), "history": history, "median": median, "control": control_summary})
    if control_summary:
        del facts["control"]["pooled"]

    pending = pipeline.evaluate_subject(Subject(facts=facts))
    pending.input = pending.input | ({"name": name} if name else {}) | {"series": series}
    control_errors = baseline.errors if baseline else []
    errors = [*batch.errors[:MAX_LISTED_RUNS], *control_errors[:MAX_LISTED_RUNS]]
    pending.details = pending.details | {"board": _build_ledger_details(worst_runs, errors)}
    if not dry_run:
        pipeline.commit_decisions(pending)
    decision = pending.decision
    is_undecided = any(finding.unevaluable and not finding.shadow for finding in decision.findings)
    return BoardReport(
        **asdict(summary),
        id=decision.id,
        decision=decision.decision,
        action=decision.action,
        blocked=decision.decision is Verdict.REJECT or is_undecided,
        findings=decision.findings,
        outputs=decision.outputs,
        policy=decision.policy,
        name=name,
        series=series,
        history=history,
        median=median,
        control=_compare_with_control(summary, control_summary) if control_summary else None,
        drags=worst_runs,
        errors=batch.errors,
        control_errors=control_errors,
        skipped=batch.skipped_paths,
        runs=batch.runs,
    )


def _check_name(label: str, name: object) -> None:
    if not (isinstance(name, str) and name.strip() and name.isprintable() and len(name) <= _MAX_NAME_LENGTH):
        raise InvalidInput(f"`{label}` is {name!r:.40}; it must be one line of 1 to {_MAX_NAME_LENGTH} characters.")


def _compare_with_control(batch: BatchSummary, control: BatchSummary) -> ControlComparison:
    pairs = {str(metric): (getattr(batch, metric), getattr(control, metric)) for metric in METRICS}
    difference = {metric: round(pair[0] - pair[1], 12) for metric, pair in pairs.items() if None not in pair}
    return ControlComparison(**asdict(control), difference=MetricValues(**difference))


def _build_ledger_details(worst_runs: dict[Metric, list[metrics.RunMetrics]], logs: list[UnreadableLog]) -> Any:
    """Return `details.board`. Names and errors are shortened, so that the ledger row stays small."""

    def shorten_name(name: str) -> str:
        return name if len(name) <= _MAX_NAME_LENGTH else "…" + name[-_MAX_NAME_LENGTH:]

    drags = {metric: [replace(run, name=shorten_name(run.name)) for run in runs] for metric, runs in worst_runs.items()}
    errors = [UnreadableLog(name := shorten_name(log.name), log.error.replace(log.name, name)[:300]) for log in logs]
    return msgspec.to_builtins({"drags": drags, "errors": errors})
