from pathlib import Path
from typing import Any

import click

from panguan.cli.context import open_service
from panguan.cli.printing import create_console, echo_text, json_option, print_result


@click.command("batch")
@click.argument("source", metavar="IN", type=click.Path(path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path), help=".csv, .tsv, .xlsx or .jsonl")
@click.option("--policy", default="default", show_default=True, help="The policy that judges the rows.")
@click.option("--column", help="The column of texts or topics.")
@click.option("--sheet", help="The sheet of a workbook.")
@click.option("--topics/--contents", default=None, help="What the column holds. By default its heading says.")
@click.option("--facts-only", is_flag=True, help="The rows have facts and no text.")
@click.option("--style", help="The style to ask for, where a topic has none.")
@click.option("--stage", type=click.Choice(["input", "action", "tool_result", "output"]), help="By default output.")
@click.option("--concurrency", type=click.IntRange(1, 256), help="Model calls at once. By default llm.concurrency.")
@json_option
def judge_rows(source: Path, output: Path, sheet: str | None, as_json: bool, **options: Any) -> None:
    """Judge and record every row of IN, and write the rows out with their decisions.

    After an interruption, the same command resumes where it stopped.
    """
    from rich.progress import Progress

    from panguan.lab.batch import BatchSummary, Options, judge_file
    from panguan.lab.tables import open_table

    table, console = open_table(source, [options["column"]], sheet), create_console(stderr=True)
    judge_service = open_service().judge_service
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task, reported_tenths = bar.add_task("Judging", total=1), 0

        def report_progress(summary_so_far: BatchSummary, fraction: float) -> None:
            nonlocal reported_tenths
            bar.update(task, completed=fraction, description=f"{summary_so_far.total:,} rows")
            if not console.is_terminal and reported_tenths < (reported_tenths := int(fraction * 10)) < 10:
                click.echo(f"{fraction:.0%}, {summary_so_far.total:,} rows", err=True)

        summary = judge_file(judge_service, table, output, Options(**options), report_progress)
    counts = ", ".join(f"{count:,} {verdict}" for verdict, count in summary.verdicts.items())
    resumed = f" ({summary.resumed:,} from the interrupted run)" if summary.resumed else ""
    print_result(summary, as_json, f"{output}: {summary.total:,} rows{resumed}: {counts}, {summary.failed:,} failed")
    for error in summary.errors:
        location = "" if error.message.startswith(f"{table.name}:") else f"{table.name}:{error.line}: "
        echo_text(location + error.message, err=True)
    if summary.failed and summary.failed == summary.total:
        click.get_current_context().exit(1 if summary.errors[0].status >= 500 else 2)
