"""Prints click's description of the console script `panguan`, with its subcommands, as JSON."""

import json
from importlib.metadata import entry_points

import click

(entry_point,) = entry_points(group="console_scripts", name="panguan")
command = entry_point.load()
print(json.dumps(command.to_info_dict(click.Context(command)), default=str))
