"""Builds the reply to the customer from a decision, or restores it from a ledger record."""

from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from panguan.errors import NotFound
from panguan.features.support.reply_validator import ReplyConstraints, split_sentences
from panguan.features.support.schemas import NEXT_ACTION_HUMAN, ChatDecision, ChatReply, Citation, ReplyStatus
from panguan.features.support.spec import SupportSpec
from panguan.models import Decision
from panguan.store.ledger_rows import DecisionRecord

if TYPE_CHECKING:
    from panguan.features.support.faq_index import FaqMatch


class ReplyContent(Struct):
    reply: str
    decision: ChatDecision
    sources: list[Citation] = []
    worded_by: Literal["model", "template", "source"] = "template"

    def to_chat_reply(self, decision: Decision, extracted: dict[str, Any], status: ReplyStatus) -> ChatReply:
        assert decision.id is not None
        fields = (self.reply, extracted, self.decision, self.sources)
        return ChatReply(decision.id, *fields, status, self.worded_by, decision.policy, decision.masked)


def build_approved_reply(
    config: SupportSpec, decision: Decision, faq_match: FaqMatch | None
) -> tuple[ReplyContent, ReplyConstraints]:
    """Return the reply that needs no model, and the constraints on a paraphrase. With no outcome, use `fallback`."""
    outputs = decision.outputs
    findings = [finding for finding in decision.findings if finding.is_effective]
    reasons = (finding.reason for finding in findings if finding.action is decision.action and finding.word is None)
    reason = next(reasons, "")
    outcome = ChatDecision(outputs.get("eligible"), reason, outputs.get("refund_type"), outputs.get("next_action", ""))
    text = outputs.get("reply") or reason
    has_outcome = outcome.next_action and (outputs.get("hold") or not any(finding.unevaluable for finding in findings))
    if has_outcome and outputs.get("cite") and faq_match:
        constraints = faq_match.constraints
        return ReplyContent(constraints.approved_text, outcome, [faq_match.citation], "source"), constraints
    if not has_outcome or outputs.get("cite"):
        text = config.fallback
        outcome = ChatDecision(None, text, None, NEXT_ACTION_HUMAN)
    if len(text) > config.wording.max_length:
        text = text[: config.wording.max_length - 1] + "…"
    sentences = split_sentences(text) or [text]
    optional_sentences = sentences[1:] + split_sentences(outcome.reason)
    return ReplyContent(text, outcome), ReplyConstraints(text, sentences[:1], optional_sentences, sentences)


def restore_original_reply(record: DecisionRecord) -> ChatReply:
    """Return the reply that the caller received when the turn was recorded."""
    if not {"answer", "extracted"} <= record.details.keys():
        raise NotFound(f"The decision {record.id} is not a chat turn, or was erased.")
    content = msgspec.convert(record.details["answer"], ReplyContent)
    return content.to_chat_reply(record, record.details["extracted"], "held" if record.outputs.get("hold") else "sent")
