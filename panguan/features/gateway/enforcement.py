"""How the gateway acts on the decisions of one request."""

from msgspec import Struct
from msgspec.structs import replace

from panguan.auth import RequestContext
from panguan.models import STRICTNESS, VERDICT_BY_ACTION, Action, Decision, Origin, Subject, Verdict
from panguan.pipeline.factory import PipelineFactory
from panguan.store.ledger_writer import PendingDecision

DEFAULT_WITHHELD_MESSAGES = {"zh": "抱歉，这条内容无法显示。", "en": "Sorry, this content cannot be shown."}
_WHOLE_TEXT_VARIABLES = frozenset(("length", "score"))


class DecisionSummary(Struct):
    """A decision as a response reports it. The findings stay in the ledger, because they quote the text."""

    decision_id: int | None
    decision: Verdict
    action: Action
    trace_id: str | None

    @classmethod
    def from_decision(cls, decision: Decision) -> DecisionSummary:
        return cls(decision.id, decision.decision, decision.action, decision.trace_id)


class Enforcement:
    """Which texts of one gateway request are withheld, and what its response says about the decisions."""

    def __init__(self, pipelines: PipelineFactory, request_context: RequestContext, policy_name: str | None) -> None:
        request_context = replace(request_context, trace_id=request_context.trace_id or request_context.request_id)
        self.pipeline = pipelines.create_pipeline(request_context, policy_name or pipelines.settings.gateway.policy)
        self.policy = self.pipeline.policy
        self.limits = pipelines.settings.server.limits
        self._decisions: list[Decision] = []

    @property
    def withheld_message(self) -> str:
        """What the end user sees instead of a withheld text."""
        return self.policy.spec.message or DEFAULT_WITHHELD_MESSAGES[self.policy.spec.language]

    @property
    def strictest_decision(self) -> DecisionSummary:
        """The strictest decision. Of equally strict ones, the last."""
        strictest = max(reversed(self._decisions), key=lambda decision: STRICTNESS[decision.action])
        return DecisionSummary.from_decision(strictest)

    def should_withhold(self, action: Action) -> bool:
        verdict = VERDICT_BY_ACTION[action]
        if verdict is Verdict.REVIEW:
            return self.pipeline.settings.gateway.on_review == "withhold"
        return verdict is Verdict.REJECT

    def evaluate_partial_output(self, text: str) -> PendingDecision:
        """Evaluate output that is not the complete answer, so that its length and its score must not count."""
        plan = self.policy.stage_plans["output"]
        rule_ids = {rule.id for rule in plan.rules if _WHOLE_TEXT_VARIABLES.isdisjoint(rule.when.referenced_variables)}
        if not plan.scoring and len(rule_ids) == len(plan.rules):
            return self.pipeline.evaluate_subject(Subject(text))
        if rule_ids:
            pending = self.pipeline.evaluate_subject(Subject(text))
            actions = [finding.action for finding in pending.decision.effective_findings if finding.rule in rule_ids]
            if any(action and STRICTNESS[action] >= STRICTNESS[Action.MASK] for action in actions):
                return pending
        return self.pipeline.evaluate_subject(Subject(text, lists_only=True))

    def judge_subject(self, subject: Subject, source: Origin = "submitted") -> Decision:
        return self.add_decision(self.pipeline.evaluate_subject(subject), source)

    def add_decision(self, pending: PendingDecision, source: Origin = "submitted") -> Decision:
        """Add `pending` to the commit of the pipeline, and to the decisions that the response summarizes."""
        self._decisions.append(self.pipeline.add_decision(pending, source).decision)
        return self._decisions[-1]
