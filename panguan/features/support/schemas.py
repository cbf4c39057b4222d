"""The request and response of a chat turn."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from panguan.models import PolicyRef

Identifier = Annotated[str, Meta(min_length=1, max_length=200)]
ReplyStatus = Literal["sent", "held", "approved", "rejected"]

# The two values of `next_action` that the service interprets. A policy defines the others.
NEXT_ACTION_ASK = "ask"
NEXT_ACTION_HUMAN = "human"


class ChatRequest(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """`order` has the fields that the policy declares as `order.*` facts. It is verified only for a trusted caller."""

    user_message: str
    session_id: Identifier
    user_id: Identifier | None = None
    order: dict[str, Any] | None = None
    policy: Identifier | None = None


class ChatDecision(Struct):
    eligible: bool | None
    reason: str
    refund_type: str | None
    next_action: str


class Citation(Struct, frozen=True):
    file: str
    title: str


class ChatReply(Struct):
    """While `status` is `held`, `reply` is a notice. GET /api/chat/<id> returns the reply once it is `approved`."""

    id: int
    reply: str
    extracted: dict[str, Any]
    decision: ChatDecision
    sources: list[Citation]
    status: ReplyStatus
    worded_by: Literal["model", "template", "source"]
    policy: PolicyRef
    # Whether the reply is restored from a ledger row in which personal data is masked.
    masked: bool = False
