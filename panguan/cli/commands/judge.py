import sys
from typing import Any

import click

from panguan.cli.context import open_service
from panguan.cli.printing import json_option, print_json


@click.command("judge")
@click.argument("text", required=False)
@click.option("--topic", help="Generate a text on this topic, and judge that.")
@click.option("--style", help="The style to ask for, with --topic.")
@click.option("--facts", help="Facts, as a JSON object.")
@click.option("--policy", help="A policy other than `default`.")
@click.option("--stage", type=click.Choice(["input", "action", "tool_result", "output"]), help="By default output.")
@json_option
def judge_text(text: str | None, facts: str | None, as_json: bool, **fields: Any) -> None:
    """Judge TEXT (- reads standard input), and record the decision."""
    from panguan.cli.format_decision import print_decision
    from panguan.encoding import decode_bytes
    from panguan.validation import parse_json_body

    if text is None and facts is None and fields["topic"] is None:
        raise click.UsageError("Give a TEXT, --topic or --facts.")
    service = open_service()
    if text == "-":
        text = decode_bytes(sys.stdin.buffer.read(), "standard input")
    if facts is not None:
        fields["facts"] = parse_json_body(facts.encode("utf-8", "surrogateescape"), dict, service.limits.json_depth)
    decision = service.judge(text, **fields)
    (print_json if as_json else print_decision)(decision)
