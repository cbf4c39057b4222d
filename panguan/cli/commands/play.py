import re
import sys
from typing import TYPE_CHECKING, Any

import click

from panguan.cli.context import open_settings
from panguan.cli.printing import create_console, echo_text, json_option, sanitize_text
from panguan.errors import InvalidInput, PanguanError

if TYPE_CHECKING:
    from rich.text import Text

    from panguan.features.world.schemas import MoveDecision, SessionView

_HELP = "Type a move.  ?MOVE tries it  !MOVE confirms it  /as NAME changes actor  /state shows all  /quit"
_COLOURS = {"pass": "green", "review": "yellow", "reject": "red"}
_MAX_SCENE_LINES = 15


@click.command("play")
@click.argument("world")
@click.option("--as", "actor", help="The character to play. By default the first.")
@click.option("--session", "session_id", help="Continue this session.")
@json_option
def play_world(world: str, actor: str | None, session_id: str | None, as_json: bool) -> None:
    """Try WORLD: type moves, one a line, and see each decision beside the state."""
    import msgspec

    from panguan.auth import RequestContext
    from panguan.encoding import decode_bytes
    from panguan.features.world.config import WorldConfig
    from panguan.features.world.entity_resolver import normalize_name
    from panguan.features.world.schemas import MoveRequest
    from panguan.service import Panguan
    from panguan.validation import parse_json_body

    # Started with its background jobs, so that an edit to the world's file takes effect between two moves.
    service = click.get_current_context().with_resource(Panguan.start(open_settings()))
    view = service.session(session_id) if session_id else service.start_session(world)
    if view.world != world:
        raise InvalidInput(f'That session is of the world "{view.world}".')
    definition = service.policies.get_engine(world).policy.require_extension(WorldConfig).world

    def resolve_character(name: str) -> str:
        binding = definition.entity_resolver.bindings_by_name.get(normalize_name(name))
        if binding is None or binding.id not in view.state["characters"]:
            names = ", ".join(entity["name"] for entity in list(view.state["characters"].values())[:30])
            raise InvalidInput(f'No character is called "{name}". Known: {names}.')
        return str(binding.id)

    actor = resolve_character(actor or next(iter(view.state["characters"])))
    verbs = " ".join(next(iter(action.verbs), name) for name, action in definition.actions.items())
    echo_text(f"{definition.policy.spec.description}\nSession {view.id}\n{_HELP}\nActions: {verbs}", err=as_json)
    if not as_json:
        _print_turn(None, view, actor)
    is_interactive, has_failed = sys.stdin.isatty(), False
    piped_lines = iter([] if is_interactive else decode_bytes(sys.stdin.buffer.read(), "standard input").splitlines())
    while True:
        prompt = sanitize_text(f"{_format_value(view, actor)}> ")
        try:
            line = (input(prompt) if is_interactive else next(piped_lines)).strip()
        except EOFError, StopIteration, KeyboardInterrupt:
            break
        if not (is_interactive or as_json):
            click.echo(prompt + sanitize_text(line))
        if line == "/quit":
            break
        try:
            decision = None
            if line.startswith("/as "):
                actor = resolve_character(line[4:].strip())
            elif line.startswith("/") and line != "/state":
                raise InvalidInput(_HELP)
            elif line.startswith("{"):
                fields = parse_json_body(line.encode(), dict, service.limits.json_depth)
                move = service.parse_request(MoveRequest, {"actor": actor, **fields})
                decision = service.world_service.submit_move(RequestContext(), view.id, move)
            elif line and line != "/state":
                text = re.sub("^[?？!！]", "", line)
                is_dry_run, is_confirmed = line[0] in "?？", line[0] in "!！"
                decision = service.act(view.id, actor, raw_text=text, dry_run=is_dry_run, confirmed=is_confirmed)
            view = service.session(view.id)
        except PanguanError as error:
            click.echo(f"Error: {sanitize_text(error.message)}", err=True)
            has_failed = True
            continue
        if as_json and (decision or line == "/state"):
            click.echo(msgspec.json.encode(decision or view).decode())
        elif line and not as_json:
            _print_turn(decision, view, None if line == "/state" else actor)
        if load_error := service.policies.load_errors.get(world):
            click.echo(f"The world's file is not in force:\n{sanitize_text(load_error)}", err=True)
    if has_failed and not is_interactive:
        sys.exit(2)


def _format_value(view: SessionView, value: Any) -> str:
    """An entity id is shown as the name of the entity."""
    if isinstance(value, list):
        return "/".join(_format_value(view, item) for item in value) or "-"
    for group in ("characters", "items", "places", "skills"):
        if isinstance(value, str) and value in view.state[group]:
            return str(view.state[group][value]["name"])
    return str(value).lower() if isinstance(value, bool) else str(value) or "-"


def _describe_entity(view: SessionView, name: str, values: dict[str, Any], hidden_attribute: str = "") -> str:
    parts = [
        attribute if value is True else f"{attribute} {_format_value(view, value)}"
        for attribute, value in values.items()
        if attribute not in ("name", "alive", hidden_attribute) and value is not False and value not in ("", [])
    ]
    return f"{name}{' (dead)' if values.get('alive') is False else ''}: {', '.join(parts)}".removesuffix(": ")


def _describe_scene(view: SessionView, actor: str | None) -> list[str]:
    """Describe the entities at the location of `actor`, or all entities if `actor` is None."""
    state = view.state
    world_lines = [_describe_entity(view, "world", state["world"])] if state["world"] else []
    if actor not in state["characters"]:
        groups = ("places", "characters", "items", "skills")
        entities = (entity for group in groups for entity in state[group].values())
        return world_lines + [_describe_entity(view, entity["name"], entity) for entity in entities]
    location = state["characters"][actor]["place"]
    characters = {name: entity for name, entity in state["characters"].items() if entity["place"] == location}
    all_items = state["items"].values()
    items = [item for item in all_items if item["holder"] in characters or item["place"] == (location or None)]
    nearby = [*filter(None, [state["places"].get(location)]), characters.pop(actor), *characters.values(), *items]
    lines = world_lines + [_describe_entity(view, item["name"], item, "place") for item in nearby[:_MAX_SCENE_LINES]]
    return lines + [f"... and {len(nearby) - _MAX_SCENE_LINES} more"] * (len(nearby) > _MAX_SCENE_LINES)


def _format_decision(decision: MoveDecision, view: SessionView) -> Text:
    from rich.text import Text

    heading = decision.action + (f" at {decision.step}" if decision.step else "") + " (dry run)" * decision.dry_run
    lines = [decision.reason]
    for role, binding in decision.bindings.items():
        if binding.via == "fuzzy":
            lines.append(f"{role} = {binding.name} ({binding.confidence:.0%})")
    lines += [f"overruled: {finding.rule}" for finding in decision.findings if finding.overruled]
    for change in decision.diff:
        entity, before, after = (_format_value(view, value) for value in (change.entity, change.before, change.after))
        lines.append(f"{entity}.{change.attribute}: {before} → {after}")
    return Text.assemble((heading, f"bold {_COLOURS[decision.decision]}"), "\n", sanitize_text("\n".join(lines)))


def _print_turn(decision: MoveDecision | None, view: SessionView, actor: str | None) -> None:
    from rich import box
    from rich.table import Column, Table

    columns = Column("Move", ratio=2, overflow="fold"), Column(f"State {view.revision}", ratio=3, overflow="fold")
    table = Table(*columns[decision is None :], box=box.ROUNDED, expand=True)
    scene = sanitize_text("\n".join(_describe_scene(view, actor)))
    table.add_row(*([_format_decision(decision, view)] if decision else []), scene)
    create_console().print(table, soft_wrap=False)
