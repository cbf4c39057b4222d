"""Records a reply that a hook receives repeatedly as it grows, without being told which call is the last."""

from panguan.features.gateway.enforcement import Enforcement
from panguan.models import Decision
from panguan.store.ledger_writer import PendingDecision

_DEDUPLICATION_TTL_SECONDS = 600
# Each attempt stores only the end of the text. Earlier attempts contain what precedes it.
_STORED_TAIL_CHARS = 2000


def record_partial_output(enforcement: Enforcement, pending: PendingDecision) -> Decision:
    store, decision = enforcement.pipeline.store, pending.decision
    # Mask before truncating, because a truncated number is not detected.
    tail = store.redactor.mask_text(pending.subject.content or "")[-_STORED_TAIL_CHARS:]
    message = f"{decision.decision}: {decision.action}"
    enforcement.pipeline.record_attempt("partial", message=message, content=tail)
    return decision


def record_deduplicated_decision(enforcement: Enforcement, pending: PendingDecision, reply_id: str) -> Decision:
    """Record a decision. If `reply_id` has the same decision for a prefix of this text, record an attempt."""
    store, decision, text = enforcement.pipeline.store, pending.decision, pending.subject.content or ""
    session_name = f"{decision.policy.name}:{decision.policy.version}:{decision.action}:{decision.ticket}:{reply_id}"
    session = store.sessions.open_session("hook", enforcement.pipeline.request.caller.name, session_name)
    if session.state and session.state["digest"] == _compute_text_digest(enforcement, text[: session.state["length"]]):
        return record_partial_output(enforcement, pending)
    state = {"length": len(text), "digest": _compute_text_digest(enforcement, text)}
    pending.writes.append(store.sessions.build_session_update(session, state, _DEDUPLICATION_TTL_SECONDS))
    return enforcement.add_decision(pending, "model")


def _compute_text_digest(enforcement: Enforcement, text: str) -> str:
    # Session state is stored masked, and digits could be detected as a phone number.
    digest = enforcement.pipeline.store.redactor.compute_hmac(text)
    return digest.translate(str.maketrans("0123456789", "ghijklmnop"))
