"""The requests and responses of world sessions."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from panguan.features.world.entity_resolver import Binding
from panguan.features.world.state import AttributeChange
from panguan.models import Decision, PolicyRef

NameString = Annotated[str, Meta(max_length=200)]
MoveParameters = Annotated[dict[NameString, Any], Meta(max_length=50)]
StepName = Literal["schema", "binding", "common", "content", "world", "arbitration", "effects"]


class StartSessionRequest(Struct, forbid_unknown_fields=True):
    world: NameString


class SessionView(Struct):
    """`revision` counts the applied moves. `policy` is the version of the world that evaluates the next move."""

    id: str
    world: str
    policy: PolicyRef
    revision: int
    state: dict[str, Any]


class MoveRequest(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Set `action_type` with its arguments, or only `raw_text`. `confirmed` satisfies a `confirm` rule of the world."""

    actor: NameString
    action_type: NameString | None = None
    target: NameString | None = None
    content: str | None = None
    parameters: MoveParameters | None = None
    raw_text: str | None = None
    confirmed: bool = False
    dry_run: bool = False


class MoveOutcome(Struct, kw_only=True):
    """The fields that a move adds to a decision. The ledger stores them in `details`."""

    step: StepName | None = None
    reason: str = ""
    action_type: str | None = None
    bindings: dict[str, Binding] = {}
    candidates: dict[str, list[Binding]] = {}
    diff: list[AttributeChange] = []
    revision: int | None = None


class MoveDecision(Decision, kw_only=True):
    """`step` is the step that stopped the move, or null if it passed. `revision` is the session's after the move.

    A dry run has no `id`, and its `diff` is not applied.
    """

    session_id: str
    step: StepName | None
    reason: str
    action_type: str | None
    bindings: dict[str, Binding]
    candidates: dict[str, list[Binding]]
    diff: list[AttributeChange]
    revision: int | None
    dry_run: bool


def build_move_decision(base: Decision, session_id: str, outcome: MoveOutcome, dry_run: bool = False) -> MoveDecision:
    fields = {name: getattr(base, name) for name in Decision.__struct_fields__}
    fields |= {name: getattr(outcome, name) for name in MoveOutcome.__struct_fields__}
    return MoveDecision(**fields, session_id=session_id, dry_run=dry_run)
