import click

from panguan.cli.context import open_service
from panguan.cli.printing import json_option, print_json


@click.command("explain")
@click.argument("decision_id", metavar="ID", type=int)
@json_option
def explain_decision(decision_id: int, as_json: bool) -> None:
    """Show a recorded decision and why it was made."""
    from panguan.cli.format_decision import print_decision

    (print_json if as_json else print_decision)(open_service().decision(decision_id))
