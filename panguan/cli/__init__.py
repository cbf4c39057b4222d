"""The command line."""

import io
import sys
from pathlib import Path
from typing import Any

import click

from panguan import __version__
from panguan.cli.commands import (
    batch,
    board,
    case,
    check,
    explain,
    init,
    judge,
    keys,
    ledger,
    play,
    policy,
    replay,
    serve,
    test,
    train,
    tune,
)
from panguan.cli.printing import sanitize_text
from panguan.errors import PanguanError

_COMMANDS = [
    batch.judge_rows,
    board.score_runs,
    case.export_case,
    check.check_policies,
    explain.explain_decision,
    init.init_directory,
    judge.judge_text,
    keys.manage_keys,
    ledger.manage_ledger,
    play.play_world,
    policy.manage_policies,
    replay.replay_candidate,
    serve.start_server,
    test.run_tests,
    train.train_scorer,
    tune.tune_thresholds,
]


class _CommandGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except PanguanError as error:
            click.echo(f"Error: {sanitize_text(error.message)}", err=True)
            ctx.exit(1 if error.status >= 500 or error.code == "cases_failed" else 2)


@click.group(cls=_CommandGroup, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    envvar="PANGUAN_CONFIG",
    help="The config file. By default ./config.yaml, else the shipped one with data in this directory.",
)
@click.version_option(__version__, prog_name="panguan")
@click.pass_context
def main(ctx: click.Context, config: Path | None) -> None:
    """Panguan judges texts, requests and tool calls by rules in YAML, and records every decision."""
    ctx.obj = config
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows, a redirected stream would use a code page that cannot encode most Chinese text.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
