from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

import click

from panguan.cli.context import open_service, open_settings
from panguan.cli.printing import json_option, print_result, print_table

if TYPE_CHECKING:
    from panguan.database import Database
    from panguan.store.backup import CopyResult


@click.group("ledger")
def manage_ledger() -> None:
    """Back up, prune, erase from and move the ledger."""


def _open_database() -> Database:
    from panguan.database import Database

    settings = open_settings()
    storage = settings.database
    # A mistyped path must not give a verified backup of a new, empty ledger.
    database = Database(storage.url.get_secret_value(), settings.base_directory, storage.busy_seconds, create=False)
    return click.get_current_context().with_resource(closing(database))


@manage_ledger.command("backup")
@click.argument("file", type=click.Path(path_type=Path))
@json_option
def back_up_ledger(file: Path, as_json: bool) -> None:
    """Write a verified copy to a new SQLite FILE, also from PostgreSQL. Servers can keep running."""
    from panguan.store.backup import create_backup

    _print_copy_result(create_backup(_open_database(), file), as_json, f"Backed up to {file}, and verified.")


@manage_ledger.command("move")
@click.argument("url")
@json_option
def move_ledger(url: str, as_json: bool) -> None:
    """Copy this SQLite ledger into an empty PostgreSQL database, and verify it. Stop the servers first."""
    from panguan.store.backup import copy_ledger_to_postgres

    copy = copy_ledger_to_postgres(_open_database(), url)
    message = f"Copied to {copy.target}, and verified." if copy.copied else f"{copy.target} has this ledger already."
    _print_copy_result(copy, as_json, f"{message} Set database.url to it before a server starts.")


def _print_copy_result(copy: CopyResult, as_json: bool, message: str) -> None:
    if not as_json:
        rows = [(name, table.rows, table.checksum) for name, table in copy.tables.items()]
        print_table(["table", "rows", "checksum"], rows)
    print_result(copy, as_json, message)


@manage_ledger.command("prune")
@click.option("--older-than", required=True, metavar="AGE", help="An age (90d, 6mo), or an ISO 8601 date or time.")
@click.option("--dry-run", is_flag=True, help="Only count.")
@json_option
def prune_ledger(older_than: str, dry_run: bool, as_json: bool) -> None:
    """Delete old decisions with all that belongs to them, except those that wait for review."""
    from panguan.store import retention

    pruned = retention.prune_ledger(_open_database(), older_than, dry_run=dry_run)
    counts = f"{pruned.decisions:,} decision(s) and {pruned.attempts:,} attempt(s) from before {pruned.before}"
    kept = f"{pruned.kept_for_review:,} stay for their open reviews"
    print_result(pruned, as_json, f"{'Would delete' if dry_run else 'Deleted'} {counts}. {kept}.")


@manage_ledger.command("erase")
@click.option("--user", "user_id", metavar="ID", help="The user_id that the requests gave.")
@click.option("--decision", "decision_id", type=int, metavar="ID")
@json_option
def erase_text(user_id: str | None, decision_id: int | None, as_json: bool) -> None:
    """Permanently remove the text of one user or one decision. The verdicts stay."""
    if (user_id is None) == (decision_id is None):
        raise click.UsageError("Give either --user or --decision.")
    erased = open_service().erase(user_id=user_id, decision_id=decision_id)
    summary = "The ledger has nothing under that user id."
    if erased.decisions or erased.attempts or erased.sessions:
        summary = f"Erased the text of {erased.decisions:,} decision(s) and {erased.attempts:,} attempt(s), "
        summary += f"and cleared {erased.sessions:,} session(s). Earlier backups still hold it."
    print_result(erased, as_json, summary)
