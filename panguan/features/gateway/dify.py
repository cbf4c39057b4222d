"""Dify's moderation extension."""

from typing import Any, Literal

from msgspec import Struct, field

from panguan.errors import InvalidInput
from panguan.features.gateway.enforcement import Enforcement
from panguan.features.gateway.partial_outputs import record_deduplicated_decision, record_partial_output
from panguan.features.gateway.request_filter import CharacterBudget, CombinedText, JsonText, iter_text_fields
from panguan.models import Action
from panguan.validation import check_length


class DifyParams(Struct):
    app_id: str | None = None
    inputs: dict[str, Any] | None = None
    query: str | None = None
    text: str | None = None


class DifyRequest(Struct):
    point: str
    params: DifyParams = field(default_factory=DifyParams)


class DifyReply(Struct, omit_defaults=True):
    flagged: bool
    action: Literal["direct_output", "overridden"]
    preset_response: str | None = None
    inputs: dict[str, Any] | None = None
    query: str | None = None
    text: str | None = None


_NOT_FLAGGED_REPLY = DifyReply(False, "direct_output", "")


def build_blocked_reply(message: str) -> DifyReply:
    return DifyReply(True, "direct_output", message)


def moderate_input(enforcement: Enforcement, params: DifyParams) -> DifyReply:
    query, inputs = [params.query or ""], JsonText(params.inputs or {})
    budget = CharacterBudget(enforcement.limits.content_chars)
    groups = [budget.consume_fields(iter_text_fields(query, [0])), budget.consume_fields(inputs.iter_fields())]
    text = CombinedText("input", groups)
    decision = enforcement.judge_subject(text.subject)
    enforcement.pipeline.commit_decisions()
    if enforcement.should_withhold(decision.action):
        return build_blocked_reply(enforcement.withheld_message)
    if not decision.mask_spans:
        return _NOT_FLAGGED_REPLY
    text.apply_mask(decision)
    return DifyReply(True, "overridden", inputs=inputs.build_masked_value(), query=query[0])


def moderate_output(enforcement: Enforcement, params: DifyParams) -> DifyReply:
    if params.text is None:
        raise InvalidInput("`params.text` is missing.")
    check_length("text", params.text, enforcement.limits.content_chars)
    pending = enforcement.evaluate_partial_output(params.text)
    decision = pending.decision
    if decision.action is Action.ALLOW and not decision.ticket:
        record_partial_output(enforcement, pending)
    else:
        # Dify sends no message id. The text up to the first finding identifies a reply while the reply grows.
        end = min([finding.end for finding in decision.findings if finding.end], default=16)
        decision = record_deduplicated_decision(enforcement, pending, f"{params.app_id}:{params.text[:end]}")
        enforcement.pipeline.commit_decisions()
    if enforcement.should_withhold(decision.action):
        return build_blocked_reply(enforcement.withheld_message)
    return DifyReply(True, "overridden", text=decision.content) if decision.mask_spans else _NOT_FLAGGED_REPLY
