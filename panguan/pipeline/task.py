"""One validated judge request, from its subject to its recorded decision."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from panguan.models import Decision, Subject
from panguan.pipeline.pipeline import DecisionPipeline
from panguan.pipeline.schemas import JudgeRequest
from panguan.store.ledger_rows import DecisionRecord, decision_from_record
from panguan.store.ledger_writer import PendingDecision
from panguan.store.sessions import retry_on_stale_session

# Generates the content for a request that has a `topic`, and evaluates it.
type Generator = Callable[[DecisionPipeline, JudgeRequest], PendingDecision]


class JudgeTask:
    __slots__ = ("_generate_decision", "pipeline", "request")

    def __init__(self, pipeline: DecisionPipeline, request: JudgeRequest, generate_decision: Generator) -> None:
        self.pipeline = pipeline
        self.request = request
        self._generate_decision = generate_decision

    @property
    def max_model_calls(self) -> int:
        return 0 if self.request.topic is None else self.pipeline.policy.spec.decision.regenerate + 1

    def evaluate(self) -> PendingDecision:
        if self.request.topic is not None:
            return self._generate_decision(self.pipeline, self.request)
        return self.pipeline.evaluate_subject(build_subject(self.request))

    def commit_decision(self) -> Decision:
        pending = self.evaluate()
        self.pipeline.commit_decisions(pending)
        return pending.decision

    def execute(self, payloads: Sequence[object]) -> Decision:
        """Evaluate and record, once per Idempotency-Key. `payloads` identify the request body."""
        commit, max_calls = partial(retry_on_stale_session, self.commit_decision), self.max_model_calls
        return self.pipeline.run_idempotently(payloads, commit, self.rebuild_response, max_model_calls=max_calls)

    def rebuild_response(self, record: DecisionRecord) -> Decision:
        decision = decision_from_record(record)
        for middleware in self.pipeline.middleware:
            middleware.restore_response(self.pipeline, decision)
        return decision

    def get_conflict_keys(self) -> set[Hashable] | None:
        """Return keys for the stored state that this task reads or writes, or None if it may be any."""
        conflict_keys: set[Hashable] = set()
        for middleware in self.pipeline.middleware:
            if (keys := middleware.get_conflict_keys(self.pipeline, build_subject(self.request))) is None:
                return None
            conflict_keys.update(keys)
        return conflict_keys


def build_subject(request: JudgeRequest) -> Subject:
    return Subject(request.content, request.facts or {}, request.stage or "output")
