from typing import Any

import click

from panguan.cli.context import open_service
from panguan.cli.printing import json_option, print_json, print_result, print_table


@click.group("keys")
def manage_keys() -> None:
    """Create, list and revoke API keys. Once one exists, every request needs one."""


@manage_keys.command("add")
@click.argument("name")
@click.option("--role", type=click.Choice(["judge", "reviewer", "admin"]), default="judge", show_default=True)
@click.option("--trusted", is_flag=True, help="It may vouch for facts, such as an order. Never for a front end.")
@click.option("--policy", "policies", multiple=True, help="Limit it to this policy. Repeat for more.")
@click.option("--requests-per-minute", type=click.IntRange(1, 10**9))
@click.option("--daily-tokens", type=click.IntRange(1, 10**15), help="Model tokens for each UTC day.")
@json_option
def add_key(name: str, as_json: bool, **options: Any) -> None:
    """Create a key. It is shown only now."""
    _print_key(name, open_service().keys.create_key(name, **options), as_json, role=options["role"])


@manage_keys.command("rotate")
@click.argument("name")
@json_option
def rotate_key(name: str, as_json: bool) -> None:
    """Replace a key with a new one that has the same name, role and decisions."""
    _print_key(name, open_service().keys.rotate_key(name), as_json)


@manage_keys.command("limit")
@click.argument("name")
@click.option("--requests-per-minute", type=click.IntRange(0, 10**9))
@click.option("--daily-tokens", type=click.IntRange(0, 10**15), help="Model tokens for each UTC day.")
def set_limits(name: str, **limits: int | None) -> None:
    """Change a key's limits. 0 returns one to the default in server.rate."""
    new_limits = {option: value for option, value in limits.items() if value is not None}
    if not new_limits:
        raise click.UsageError("Give --requests-per-minute, --daily-tokens or both.")
    open_service().keys.set_limits(name, **new_limits)
    click.echo(f"Changed the limits of {name}.")


def _print_key(name: str, key: str, as_json: bool, **extra_fields: str) -> None:
    print_result({"name": name, **extra_fields, "key": key}, as_json, key)
    if not as_json:
        click.echo("Keep it: only its hash is stored. Send it as `Authorization: Bearer KEY`.", err=True)


@manage_keys.command("list")
@json_option
def list_keys(as_json: bool) -> None:
    """Show every key's name, role and limits."""
    service = open_service()
    tokens_used = service.store.token_budgets.get_tokens_used_today()
    keys = [key | {"tokens_today": tokens_used.get(key["name"])} for key in service.keys.list_keys()]
    if as_json:
        print_json(keys)
    elif keys:
        print_table(list(keys[0]), [list(key.values()) for key in keys])
    else:
        click.echo("No keys: the server serves only the local user. `panguan keys add NAME --role ROLE` makes one.")


@manage_keys.command("revoke")
@click.argument("name")
def revoke_key(name: str) -> None:
    """Stop a key from working, at once and on every node."""
    open_service().keys.revoke_key(name)
    click.echo(f"Revoked {name}.")
