"""A row's result, as the fields of a JSON line or the cells of a table."""

from typing import Any

import msgspec

from panguan.errors import PanguanError
from panguan.features.support.schemas import ChatReply
from panguan.models import Decision


class ChatResult(msgspec.Struct):
    """A customer's message under a support policy."""

    decision: Decision
    reply: ChatReply


RowResult = Decision | ChatResult | PanguanError
CHAT_COLUMNS = [
    *("reply", "next_action", "eligible", "refund_type", "reason", "status", "extracted"),
    *("decision", "decision_id", "policy", "error"),
]


def build_result_columns(is_generated: bool, has_masking: bool, has_outputs: bool) -> list[str]:
    return [
        *["generated", "source"] * is_generated,
        *["decision", "action", "total_score", "hit_risk_words", "hit_keywords", "reasons"],
        *["masked_content"] * (has_masking and not is_generated),
        *["outputs"] * has_outputs,
        *["decision_id", "policy", "error"],
    ]


def to_json_fields(result: RowResult) -> dict[str, Any]:
    if isinstance(result, PanguanError):
        return {"error": {"code": result.code, "message": result.message}}
    fields: dict[str, Any] = msgspec.to_builtins(result.reply if isinstance(result, ChatResult) else result)
    if isinstance(result, ChatResult):
        decision = result.decision
        fields |= {"verdict": decision.decision, "action": decision.action, "findings": decision.findings}
    return fields


def to_table_cells(result: RowResult) -> dict[str, Any]:
    if isinstance(result, PanguanError):
        return {"error": result.message}
    if isinstance(result, ChatResult):
        reply = result.reply
        extracted = {name: value for name, value in reply.extracted.items() if value is not None}
        reply_cells = {"reply": reply.reply, "status": reply.status, "extracted": extracted or None}
        return to_table_cells(result.decision) | msgspec.structs.asdict(reply.decision) | reply_cells
    reasons = [finding.reason for finding in result.effective_findings]
    return {
        "generated": None if result.source == "submitted" else result.content,
        "source": result.source,
        "decision": result.decision.value,
        "action": result.action.value,
        "total_score": result.total_score,
        "hit_risk_words": ",".join(result.hit_risk_words),
        "hit_keywords": ",".join(result.hit_keywords),
        "reasons": "\n".join(dict.fromkeys(reasons)),
        "masked_content": result.content if result.mask_spans else None,
        "outputs": result.outputs or None,
        "decision_id": result.id,
        "policy": f"{result.policy.name}@{result.policy.version}",
    }
