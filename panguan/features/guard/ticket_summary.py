"""The summary that a reviewer sees of an agent's step that has a ticket or was escalated."""

from typing import Any

from panguan.encoding import to_json
from panguan.models import Action
from panguan.store.ledger_writer import PendingDecision
from panguan.store.redaction import Redactor

_MAX_SUMMARY_CHARS = 200


def build_ticket_summary(pending: PendingDecision, redactor: Redactor) -> dict[str, Any]:
    decision = pending.decision
    facts = decision.facts or pending.subject.facts
    findings = [finding for finding in decision.effective_findings if finding.action is not Action.ALLOW]
    risk = decision.signals.get("risk")
    top_dimensions = {name: risk.detail["levels"][name] for name in risk.detail.get("top", ())} if risk else {}
    # Mask before truncating, because a truncated phone number is not detected.
    text = redactor.mask_text((decision.content or "")[: _MAX_SUMMARY_CHARS * 5])
    data = facts.get("params") or facts.get("result")
    parts = [facts.get("tool_name"), data and to_json(redactor.mask_json(data)), text]
    summary = " ".join(str(part) for part in parts if part)
    return {
        "action": facts.get("action") or facts.get("tool_name") or decision.stage,
        "rules": list(dict.fromkeys(finding.rule for finding in findings)),
        "risk_score": risk.value if risk else None,
        "top_dimensions": top_dimensions,
        "summary": summary if len(summary) <= _MAX_SUMMARY_CHARS else summary[:_MAX_SUMMARY_CHARS] + "…",
        "trace_id": redactor.pseudonymize_id(pending.request.trace_id),
    }
