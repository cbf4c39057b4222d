from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from panguan.cli import printing
from panguan.cli.context import get_author, open_service
from panguan.cli.printing import echo_text, json_option, print_json, print_result, print_table, sanitize_text
from panguan.errors import InvalidInput

if TYPE_CHECKING:
    from panguan.deployment.registry import PolicyRegistry
    from panguan.deployment.status import PolicyStatus
    from panguan.store.policy_versions import Deployment

_FILE_STATES = {
    "active": "is the active version",
    "canary": "is the canary",
    "pending": "{version} goes live at the next use",
    "held": "{version} waits for `policy publish`",
    "broken": "is broken",
    "none": "none",
}
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}

reason_option = click.option("-m", "--reason", default="", help="Why, for the history.")


class TrafficShare(click.ParamType):  # type: ignore[type-arg]
    name = "share"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            share = float(value.removesuffix("%")) / (100 if value.endswith("%") else 1)
        except ValueError:
            share = 0
        if not 0 < share < 1:
            self.fail(f"{value!r} is not a share of the traffic, such as 0.1 or 10%.", param, ctx)
        return share


@click.group("policy")
def manage_policies() -> None:
    """Policy versions: show, publish, run on a share of the traffic, and roll back."""


def _add_command(name: str, metavar: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    """Add a subcommand with the parameter `policy`, and `arguments` if `metavar` describes them, else `name`."""
    name_argument = click.Argument(["name"], required=False)
    argument = click.Argument(["arguments"], nargs=-1, metavar=metavar) if metavar else name_argument
    policy_option = click.Option(["--policy"], help="The same as NAME, which is `default` if left out.")
    return manage_policies.command(name, params=[argument, policy_option])


@_add_command("list")
@json_option
def list_policies(name: str | None, policy: str | None, as_json: bool) -> None:
    """Show every policy and the state of its file, or the history of NAME."""
    from msgspec.structs import asdict

    from panguan.deployment.status import get_policy_status, list_policy_statuses

    policies, name = open_service().policies, name or policy
    statuses = [get_policy_status(policies, name)] if name else list_policy_statuses(policies)
    if as_json:
        entries = [asdict(status) | {"versions": policies.versions.list_changes(status.name)} for status in statuses]
        print_json(entries[0] if name else entries)
        return
    print_table(["policy", "active", "canary", "changed", "by", "file"], map(_format_status_row, statuses))
    if name:
        history = policies.versions.list_changes(name)
        rows = [(change.created_at, change.change, change.version, change.author, change.reason) for change in history]
        print_table(["when", "change", "version", "by", "why"], rows, "\nHistory")
    for error in filter(None, (status.error for status in statuses)):
        echo_text(error, err=True)


def _format_status_row(status: PolicyStatus) -> tuple[str | None, ...]:
    canary = status.canary and f"{status.canary} on {(status.canary_share or 0) * 100:g}%"
    file = _FILE_STATES[status.file_state].format(version=status.file_version)
    return status.name, status.active, canary, status.changed_at, status.author, file


def _split_arguments(
    policies: PolicyRegistry, policy: str | None, arguments: tuple[str, ...], max_count: int
) -> tuple[str, list[str]]:
    """Return the policy name in `arguments`, and up to `max_count` versions or files."""
    remaining = list(arguments)
    if policy is None and remaining and not _is_yaml_path(remaining[0]):
        is_hash_prefix = not remaining[0].strip("0123456789abcdef")
        is_version = is_hash_prefix or remaining[0] in ("active", "canary", "previous", "file")
        if remaining[0] in policies.list_names() or not is_version:
            policy = remaining.pop(0)
    if len(remaining) > max_count:
        raise click.UsageError(f"Unexpected argument {remaining[max_count]!r}.")
    if policy is None and remaining and _is_yaml_path(remaining[-1]):
        path = Path(remaining[-1])
        policy = policies.find_policy_by_path(path) or policies.infer_original_policy(path)
        if policy is None:
            raise InvalidInput(f"Cannot tell which policy {remaining[-1]} is meant for. Put its name before the file.")
    return policy or "default", remaining


def _is_yaml_path(argument: str) -> bool:
    return argument.lower().endswith((".yaml", ".yml"))


@_add_command("show", "[NAME] [VERSION]")
@json_option
def show_version(arguments: tuple[str, ...], policy: str | None, as_json: bool) -> None:
    """Print the files of a version, by default the active one."""
    from panguan.deployment.status import resolve_version

    policies = open_service().policies
    name, remaining = _split_arguments(policies, policy, arguments, 1)
    version, source = resolve_version(policies, name, *remaining)
    listing = "\n".join(f"# {name}@{version}: {file}\n{text}" for file, text in source.files.items())
    print_result({"policy": name, "version": version, "entry": source.entry, "files": source.files}, as_json, listing)


@_add_command("diff", "[NAME] [OLD] [NEW]")
@json_option
def show_diff(arguments: tuple[str, ...], policy: str | None, as_json: bool) -> None:
    """Show how two versions differ; with none named, the latest change, published or not.

    A version is a prefix of its hash, or active, canary, previous or file. NEW defaults to the active version, and may
    be a YAML file.
    """
    from panguan.deployment.status import diff_versions

    policies = open_service().policies
    name, remaining = _split_arguments(policies, policy, arguments, 2)
    source = policies.open_source(Path(remaining.pop()), name) if remaining and _is_yaml_path(remaining[-1]) else None
    old, new = (*remaining, None, None)[:2]
    difference = diff_versions(policies, name, old, source or new)
    versions = f"{difference.old or 'nothing'} → {difference.new}"
    print_result(difference, as_json, f"{name}: {versions}{'' if difference.files else ', no difference'}")
    if as_json:
        return
    for file in difference.files:
        click.secho(sanitize_text(f"\n{file.name} ({file.status}, +{file.added} -{file.removed})"), bold=True)
        for line in file.lines + ["… and more"] * file.truncated:
            click.secho(sanitize_text(line), fg=_COLOURS.get(line[0]))


@_add_command("publish", "[NAME] [FILE]")
@click.option("--canary", type=TrafficShare(), help="Only for this share of the traffic, such as 10%.")
@reason_option
@json_option
def publish_version(
    arguments: tuple[str, ...], policy: str | None, canary: float | None, reason: str, as_json: bool
) -> None:
    """Put FILE in force, by default the policy's own, if its cases pass."""
    service = open_service()
    policies = service.policies
    name, remaining = _split_arguments(policies, policy, arguments, 1)
    source = policies.open_source(Path(remaining[0]), name) if remaining else policies.get_file_source(name)
    service.publisher.publish_version(name, source, get_author(), reason, canary)
    _print_deployment(policies.versions.load_deployments()[name], as_json)


@_add_command("canary", "[NAME] [FILE]")
@click.option("--share", "canary", type=TrafficShare(), default="10%", show_default=True)
@reason_option
@json_option
@click.pass_context
def start_canary(ctx: click.Context, /, **options: object) -> None:
    """The same as `publish --canary`."""
    ctx.invoke(publish_version, **options)


@_add_command("rollback", "[NAME] [VERSION]")
@click.option("--to", help="The same as VERSION.")
@reason_option
@json_option
def roll_back(arguments: tuple[str, ...], policy: str | None, to: str | None, reason: str, as_json: bool) -> None:
    """Go back one step, or to VERSION. The file stays as it is, and is not published until it changes again."""
    service = open_service()
    name, remaining = _split_arguments(service.policies, policy, arguments, 0 if to else 1)
    deployment = service.publisher.roll_back(name, get_author(), reason, remaining[0] if remaining else to)
    _print_deployment(deployment, as_json)


@_add_command("compare")
@json_option
def compare_canary(name: str | None, policy: str | None, as_json: bool) -> None:
    """Compare the canary with the active version."""
    from panguan.cli.format_reports import print_replay
    from panguan.deployment.status import build_canary_report

    service = open_service()
    report = build_canary_report(service.records, service.policies, name or policy or "default")
    if as_json:
        print_json(report)
        return
    rows = []
    for role, arm in (("active", report.active), ("canary", report.canary)):
        percentages = [printing.format_percentage(count, arm.total) for count in arm.verdicts.values()]
        rows.append((role, arm.version, arm.total, *percentages, arm.reviewed, arm.overturned))
    header = ["", "version", "decisions", *report.active.verdicts, "reviewed", "overturned"]
    print_table(header, rows, f"{report.policy} since {report.since}")
    printing.print_line("\nThe canary on the active version's decisions:")
    print_replay(report.replay)


@_add_command("promote")
@reason_option
@json_option
def promote_canary(name: str | None, policy: str | None, reason: str, as_json: bool) -> None:
    """Make the canary the active version."""
    deployment = open_service().publisher.end_canary(name or policy or "default", True, get_author(), reason)
    _print_deployment(deployment, as_json)


@_add_command("drop")
@reason_option
@json_option
def drop_canary(name: str | None, policy: str | None, reason: str, as_json: bool) -> None:
    """End the canary, and keep the active version."""
    deployment = open_service().publisher.end_canary(name or policy or "default", False, get_author(), reason)
    _print_deployment(deployment, as_json)


def _print_deployment(deployment: Deployment, as_json: bool) -> None:
    percent = (deployment.canary_share or 0) * 100
    canary = f", with the canary {deployment.canary} on {percent:g}%" if deployment.canary else ""
    print_result(deployment, as_json, f"{deployment.name}: {deployment.active} is active{canary}.")
