"""Terminal and JSON output. Users' text is printed as text, never as markup or control sequences."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.console import Console

_CONTROL_CHARACTERS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def echo_text(text: str, err: bool = False) -> None:
    click.echo(sanitize_text(text), err=err)


def print_line(text: str, style: str = "") -> None:
    create_console().print(sanitize_text(text), style=style)


def format_percentage(count: float, total: float) -> str:
    return f"{count / total:.1%}" if total else "-"


def sanitize_text(text: str) -> str:
    """Replace each control character, which could redraw the terminal, by U+FFFD. Offsets are kept."""
    return _CONTROL_CHARACTERS.sub("\ufffd", text)


def print_json(value: Any) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_result(value: Any, as_json: bool, summary: str) -> None:
    """Print `value` if `as_json` is set, else `summary`."""
    if as_json:
        print_json(value)
    else:
        echo_text(summary)


def create_console(stderr: bool = False) -> Console:
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=stderr)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    from rich import box
    from rich.table import Column, Table

    columns = (Column(name, overflow="fold") for name in header)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        table.add_row(*("" if cell is None else sanitize_text(str(cell)) for cell in row))
    console = create_console()
    if not console.is_terminal:
        console.width = 200
    if title:
        console.print(sanitize_text(title), style="bold")
    console.print(table, soft_wrap=False)
