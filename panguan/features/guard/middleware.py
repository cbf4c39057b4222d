"""What the `guard` extension adds to each evaluation: trace state, preferences, confirmation and the ticket."""

from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from panguan.features.guard.confirmation_tokens import ConfirmationTokens, derive_idempotent_token
from panguan.features.guard.preferences import get_preference_overrides
from panguan.features.guard.ticket_summary import build_ticket_summary
from panguan.models import Action, Decision, Finding, Subject, Verdict
from panguan.pipeline.pipeline import DecisionPipeline, EvaluationMiddleware, Evaluator
from panguan.store.ledger_writer import PendingDecision

_INVALID_TOKEN_MESSAGE = (
    "确认令牌无效：已用过、已过期，或属于别的用户或参数 "
    "(the confirm token is used, expired, or for another user or other parameters)"
)
_REGENERATION_COUNT_KEY = "#regenerations"


@dataclass(frozen=True)
class GuardMiddleware(EvaluationMiddleware):
    confirm_seconds: float
    trace_seconds: float
    # Name of a `trace.NAME` fact -> id of the rule that sets it.
    remembered_rules: dict[str, str]
    max_regenerations: int

    def process_subject(
        self, pipeline: DecisionPipeline, subject: Subject, evaluate_next: Evaluator
    ) -> PendingDecision:
        request, sessions = pipeline.request, pipeline.store.sessions
        if subject.stage == "output" and subject.facts.get("tool_name") and not (subject.content or "").strip():
            # A tool call that is sent without `stage` must not bypass the rules of the `action` stage.
            subject = replace(subject, stage="action")
        tokens = ConfirmationTokens(pipeline, subject, self.confirm_seconds)
        confirmation = tokens.find_unused_token(request.confirm_token) if request.confirm_token else None
        trace_id = request.trace_id
        trace = sessions.open_session("trace", request.caller.name, trace_id, request.user_id) if trace_id else None
        state = trace.state if trace else {}

        enriched = self._enrich_subject(pipeline, subject, state)
        pending = evaluate_next(replace(enriched, confirmed=True) if confirmation else enriched)

        decision = pending.decision
        if trace and (next_state := self._compute_next_trace_state(state, decision)) != state:
            pending.writes.append(sessions.build_session_update(trace, next_state, self.trace_seconds))
        if confirmation and decision.decision is Verdict.PASS:
            tokens.consume_token(confirmation, pending)
        if decision.action is Action.CONFIRM:
            tokens.issue_token(pending)
            if request.confirm_token:
                decision.findings.append(Finding("confirm_token", None, _INVALID_TOKEN_MESSAGE))
        if decision.ticket or decision.action is Action.ESCALATE:
            pending.details["ticket"] = build_ticket_summary(pending, pipeline.store.redactor)
        return pending

    def restore_response(self, pipeline: DecisionPipeline, decision: Decision) -> None:
        if decision.action is Action.CONFIRM and decision.request_id:
            decision.confirm_token = derive_idempotent_token(pipeline, decision.request_id)

    def _enrich_subject(self, pipeline: DecisionPipeline, subject: Subject, state: dict[str, Any]) -> Subject:
        request, facts = pipeline.request, dict(subject.facts)
        if trace_facts := {name: True for name in self.remembered_rules if name in state}:
            facts["trace"] = trace_facts
        if request.user_id:
            if facts.get("user_id") is None:
                facts["user_id"] = request.user_id
            if overrides := get_preference_overrides(pipeline.store.sessions, request.caller, request.user_id):
                facts["preferences"] = overrides
        is_exhausted = subject.exhausted or 0 < self.max_regenerations <= state.get(_REGENERATION_COUNT_KEY, 0)
        return replace(subject, facts=facts, exhausted=is_exhausted)

    def _compute_next_trace_state(self, state: dict[str, Any], decision: Decision) -> dict[str, Any]:
        """The state changes a bounded number of times, so concurrent requests all succeed within their retries."""
        fired_rules = {finding.rule for finding in decision.findings if not (finding.shadow or finding.unevaluable)}
        next_state = state | {name: True for name, rule in self.remembered_rules.items() if rule in fired_rules}
        if decision.action is Action.REGENERATE and self.max_regenerations:
            next_state[_REGENERATION_COUNT_KEY] = state.get(_REGENERATION_COUNT_KEY, 0) + 1
        return next_state
