import sys
from typing import TYPE_CHECKING, Any

import click

from panguan.cli.context import open_service
from panguan.cli.printing import create_console, echo_text, json_option, print_line, print_table

if TYPE_CHECKING:
    from panguan.features.board.metrics import RunMetrics
    from panguan.features.board.report import BoardReport

_MAX_LISTED = 20
_ENDINGS = {"done": "done", "cut_off": "cut off", "unfinished": "unfinished"}


@click.command("board")
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option("--control", metavar="LOG", multiple=True, help="The control group. Repeat it, or quote a pattern.")
@click.option("--name", help="The batch's name in the ledger.")
@click.option("--series", default="default", show_default=True, help="Batches of one series share a history.")
@click.option("--policy", default="board", show_default=True, help="board-en gives the reasons in English.")
@click.option("--strict", is_flag=True, help="Exit with 1 on a warning too.")
@click.option("--dry-run", is_flag=True, help="Record nothing, so that the batch stays out of the history.")
@json_option
def score_runs(logs: tuple[str, ...], control: tuple[str, ...], strict: bool, as_json: bool, **options: Any) -> None:
    """Score two-agent runs, and record the batch's verdict. A LOG is a file, a directory or a glob pattern.

    Exits with 1 when the batch is blocked, and with 2 when no log is readable.
    """
    report = open_service().board(logs, control=control or None, **options)
    if as_json:
        sys.stdout.writelines(report.iter_json_chunks())
    else:
        _print_report(report)
    for errors, label in ((report.errors, "Unreadable"), (report.control_errors, "Unreadable, in the control group")):
        for entry in errors:
            echo_text(f"{label}: {entry.error}", err=as_json)
    if report.blocked or (strict and report.decision != "pass"):
        click.get_current_context().exit(1)


def _print_report(report: BoardReport) -> None:
    from rich.text import Text

    from panguan.features.board.config import METRICS

    console = create_console()
    if len(report.runs) <= _MAX_LISTED:
        print_table(["Run", "Ending", "Rounds", "Efficiency", "Tokens", "Drift"], map(_format_run_row, report.runs))
        console.print()
    columns = {"Mean": report, "Pooled": report.pooled}
    if any(getattr(report.median, metric) is not None for metric in METRICS):
        columns[f"Median of {report.history}"] = report.median
    if report.control:
        columns |= {"Control": report.control, "Difference": report.control.difference}
    rows = [
        [metric, *(_format_cell(title, metric, getattr(values, metric)) for title, values in columns.items())]
        for metric in METRICS
    ]
    print_table(["Metric", *columns], rows)
    counts = f"{len(report.runs):,} runs, {report.cut_off:,} cut off, {report.without_tokens:,} with unknown usage"
    console.print(f"\n{counts}; {report.unreadable:,} unreadable; {report.history} earlier batches in the history")
    if skipped := report.skipped:
        suffix = f", and {len(skipped) - _MAX_LISTED:,} more" if len(skipped) > _MAX_LISTED else ""
        print_line(f"Not logs, so skipped: {', '.join(skipped[:_MAX_LISTED])}{suffix}")

    verdict_label, colour = ("BLOCKED", "red") if report.blocked else ("WARNING", "yellow")
    verdict_label, colour = ("PASS", "green") if report.decision == "pass" else (verdict_label, colour)
    record_label = "not recorded" if report.id is None else f"#{report.id}"
    heading = f"  {record_label}  {report.name + '  ' if report.name else ''}series {report.series}"
    policy = f"  {report.policy.name}@{report.policy.version}"
    console.print(Text.assemble("\n", (verdict_label, f"bold {colour}"), heading, policy))
    for finding in report.findings:
        print_line(f"- {finding.rule}{' (shadow)' if finding.shadow else ''}: {finding.reason}")
    worst_runs = [[name, run.name, _describe_metric(name, run)] for name, runs in report.drags.items() for run in runs]
    if worst_runs:
        console.print()
        print_table(["Dragged down", "By", "With"], worst_runs)


def _format_run_row(run: RunMetrics) -> list[object]:
    is_partial = run.tokens is None and run.known_tokens is not None
    tokens = f"unknown (≥ {run.known_tokens:,})" if is_partial else _format_metric("tokens", run.tokens)
    efficiency, drift = _format_metric("efficiency", run.efficiency), _format_metric("drift", run.drift)
    return [run.name, _ENDINGS[run.ending], run.rounds, efficiency, tokens, drift]


def _describe_metric(metric: str, run: RunMetrics) -> str:
    if metric == "completion":
        return f"{_ENDINGS[run.ending]} at round {run.rounds}"
    first = f", first in round {run.first_drift_round}: {run.first_drift_word}" if metric == "drift" else ""
    return _format_metric(metric, getattr(run, metric)) + first


def _format_cell(column: str, metric: str, value: float | None) -> str:
    per_round = " a round" if (column, metric) == ("Pooled", "tokens") and value is not None else ""
    return _format_metric(metric, value, "+" if column == "Difference" else "") + per_round


def _format_metric(metric: str, value: float | None, sign: str = "") -> str:
    return "unknown" if value is None else format(value, sign + (",.0f" if metric == "tokens" else ".1%"))
