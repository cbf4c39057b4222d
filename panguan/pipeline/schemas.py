"""The request and response types of POST /api/judge and POST /api/judge/batch."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from panguan.encoding import to_json
from panguan.errors import InvalidInput
from panguan.models import Stage, Verdict
from panguan.settings import RequestLimits
from panguan.validation import check_length

Name = Annotated[str, Meta(min_length=1, max_length=200)]


class JudgeRequest(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Give `topic` to generate a text and judge it, or `content` and/or `facts` to judge what is given."""

    content: str | None = None
    facts: dict[str, Any] | None = None
    topic: str | None = None
    style: str | None = None
    extra: dict[str, str | int | float] | None = None
    policy: Name | None = None
    stage: Stage | None = None
    external_id: Name | None = None
    trace_id: Name | None = None
    user_id: Name | None = None
    session_id: Name | None = None
    confirm_token: Name | None = None


class BatchRequest(Struct, forbid_unknown_fields=True):
    items: Annotated[list[JudgeRequest], Meta(min_length=1)]


class BatchReply(Struct):
    """`results` holds a decision for each item, or an error for one whose model call failed.

    `decision` is the strictest verdict, and at least review if any item failed.
    """

    decision: Verdict
    failed: int
    results: list[Any]


def validate_judge_request(request: JudgeRequest, limits: RequestLimits) -> None:
    if request.facts:
        check_length("facts, as JSON,", to_json(request.facts), limits.content_chars)
    if request.topic is None:
        if request.content is None and request.facts is None:
            raise InvalidInput("Give `topic` to generate a text, or `content` and/or `facts` to judge.")
        if request.style or request.extra:
            raise InvalidInput("`style` and `extra` shape a generation, so they go with `topic`.")
        check_length("content", request.content, limits.content_chars)
    elif request.content is not None:
        raise InvalidInput("Give `topic` or `content`, not both.")
    elif not request.topic.strip():
        raise InvalidInput("`topic` is empty.")
    elif request.stage not in (None, "output"):
        raise InvalidInput(f'`stage` is "{request.stage}", but a generated text is judged at "output". Omit `stage`.')
    else:
        extra = request.extra or {}
        for name in extra:
            if not name.isidentifier() or len(name) > 20 or name in ("topic", "style"):
                raise InvalidInput(f'extra: "{name[:40]}" is not a valid name. Use up to 20 letters, digits or _.')
        limit = limits.topic_chars
        check_length("topic", request.topic, limit)
        check_length("style", request.style, limit)
        check_length("extra", "".join(f"{name}{value}" for name, value in extra.items()), limit)
