"""DecisionPipeline: the path of every decision, from a subject to its ledger row."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any

import msgspec
from msgspec.structs import replace

from panguan.auth import RequestContext
from panguan.concurrency import MAX_INLINE_CHARS, run_in_threadpool, run_in_threadpool_if_large
from panguan.database import WriteOperation
from panguan.errors import ClientDisconnectedError, PanguanError
from panguan.models import Decision, Finding, Origin, Subject
from panguan.pipeline.model_calls import LLMClients, ModelCall
from panguan.policy.compiler import Policy
from panguan.rules import RuleEngine
from panguan.settings import Settings
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.ledger_writer import PendingDecision, PreparedDecision, RedactedSubject
from panguan.store.repositories import Repositories
from panguan.store.sessions import retry_on_stale_session
from panguan.store.token_budgets import ModelCallInfo
from panguan.timestamps import format_timestamp

# Added to the model timeouts when an idempotency key is reserved.
_RESERVATION_MARGIN_SECONDS = 10

type Evaluator = Callable[[Subject], PendingDecision]


class EvaluationMiddleware:
    """The runtime of a policy extension that wraps each evaluation under that policy."""

    # Whether it may wait for a model, so that a batch gains by evaluating items concurrently.
    calls_models = False

    def process_subject(
        self, pipeline: DecisionPipeline, subject: Subject, evaluate_next: Evaluator
    ) -> PendingDecision:
        """Add to `subject`, call `evaluate_next` once or more, and add to the pending decision that it returns."""
        return evaluate_next(subject)

    def get_conflict_keys(self, pipeline: DecisionPipeline, subject: Subject) -> Iterable[Hashable] | None:
        """Return keys for the stored state that evaluating `subject` reads or writes, or None if it may be any."""
        return None

    def restore_response(self, pipeline: DecisionPipeline, decision: Decision) -> None:
        """Add the fields that the ledger does not store to a `decision` that is rebuilt for a retry."""


@dataclass(slots=True)
class DecisionPipeline:
    """Evaluates and records the decisions of one request under one policy version."""

    request: RequestContext
    engine: RuleEngine
    settings: Settings
    store: Repositories
    llm_clients: LLMClients
    middleware: list[EvaluationMiddleware] = field(init=False)
    _deferred: list[PendingDecision] = field(default_factory=list)
    _idempotency_write: WriteOperation | None = None

    def __post_init__(self) -> None:
        self.middleware = get_middleware(self.engine.policy)

    @property
    def policy(self) -> Policy:
        return self.engine.policy

    def evaluate_subject(
        self, subject: Subject, middleware: Sequence[EvaluationMiddleware] | None = None
    ) -> PendingDecision:
        """Run the rule engine inside `middleware`, by default that of the policy. Nothing is recorded."""
        if middleware is None:
            middleware = self.middleware
        if middleware:
            evaluate_next = partial(self.evaluate_subject, middleware=middleware[1:])
            pending = middleware[0].process_subject(self, subject, evaluate_next)
            pending.submitted_subject = subject
            return pending
        start_time = perf_counter()
        is_large = subject.estimate_size() > MAX_INLINE_CHARS
        decision = run_in_threadpool(self.engine.evaluate, subject) if is_large else self.engine.evaluate(subject)
        return PendingDecision(self.request, subject, decision, int((perf_counter() - start_time) * 1e6) / 1000)

    def commit_decisions(self, *pending_decisions: PendingDecision) -> None:
        """Record the deferred decisions and `pending_decisions` in one synced commit, and set their ids."""
        batch, self._deferred = [*self._deferred, *pending_decisions], []
        for result in self.store.ledger.commit_prepared([self.prepare_decision(pending) for pending in batch]):
            if isinstance(result, Exception):
                raise result

    def add_decision(self, pending: PendingDecision, source: Origin = "submitted") -> PendingDecision:
        """Defer `pending` until `commit_decisions`, unless it writes state that the next evaluation must read.

        Then it is committed now. If that state is stale, the subject is evaluated again and that result is returned.
        """
        unused = [pending]

        def commit_or_defer() -> PendingDecision:
            current = unused.pop() if unused else self.evaluate_subject(pending.submitted_subject or pending.subject)
            current.decision.source, current.model_call = source, pending.model_call
            if current.writes:
                self.commit_decisions(current)
            else:
                self._deferred.append(current)
            return current

        return retry_on_stale_session(commit_or_defer)

    def prepare_decision(self, pending: PendingDecision) -> PreparedDecision:
        """Build the rows of `pending`, for a commit that the decisions of other requests may share."""
        request, decision, subject = self.request, pending.decision, pending.subject
        decision.request_id, decision.created_at = request.request_id, format_timestamp()
        decision.external_id, decision.trace_id = request.external_id, request.trace_id
        self.store.review_queue.enqueue_if_required(pending)
        if self._idempotency_write:
            pending.writes.insert(0, self._idempotency_write)
        redacted = run_in_threadpool_if_large(subject.estimate_size(), self._redact_subject, subject)
        return self.store.ledger.prepare_decision(pending, redacted)

    def _redact_subject(self, subject: Subject) -> RedactedSubject:
        """Mask personal data, and attach what replay needs in place of the masked text."""
        redactor = self.store.redactor
        content = subject.content and redactor.mask_text(subject.content)
        facts = subject.facts and redactor.mask_json(subject.facts)
        if content == subject.content and facts == subject.facts:
            return RedactedSubject(subject)
        masked_subject = replace(subject, content=content, facts=facts)
        masked_subject.recall, quoted_values = self.engine.build_replay_snapshot(subject, masked_subject)
        return RedactedSubject(masked_subject, sorted(filter(None, quoted_values), key=len, reverse=True))

    def record_attempt(
        self,
        outcome: str,
        model_call: ModelCallInfo | None = None,
        *,
        message: str | None = None,
        request_fields: dict[str, Any] | None = None,
        content: str | None = None,
        findings: Sequence[Finding] = (),
    ) -> None:
        """Record work that led to no decision, and charge the tokens of `model_call` to the caller's budget."""
        self.store.ledger.record_attempt(
            self.request,
            self.policy.ref,
            outcome,
            model_call=model_call or ModelCallInfo(),
            message=message,
            request_fields=request_fields,
            content=content,
            findings=findings,
        )

    @contextmanager
    def call_model(
        self,
        messages: Any = None,
        *,
        profile: str | None = None,
        prompt_version: str | None = None,
        request_fields: dict[str, Any] | None = None,
    ) -> Iterator[ModelCall]:
        """Check the caller's token budget, and time the block that calls the model with `messages`.

        An exception in the block is recorded as an attempt, with the tokens used. After a success, put
        `ModelCall.take_info()` in a decision or an attempt.
        """
        model_call = ModelCall(messages, prompt_version)
        try:
            model_call.client = self.llm_clients.get_client(profile)
            self.store.token_budgets.check_remaining_tokens(self.request)
            model_call.model = model_call.client.settings.model
            yield model_call
        except (Exception, GeneratorExit) as exception:
            # The server closes the generator of a streamed response when its client disconnects.
            is_closed = isinstance(exception, GeneratorExit)
            fallback = ClientDisconnectedError() if is_closed else PanguanError("Panguan failed.")
            error = exception if isinstance(exception, PanguanError) else fallback
            model_call.track_error(error)
            info, content = model_call.take_info(), model_call.response_text
            self.record_attempt(error.code, info, message=error.message, request_fields=request_fields, content=content)
            raise

    def run_idempotently[T](
        self,
        payloads: Sequence[object],
        execute: Callable[[], T],
        rebuild_response: Callable[[DecisionRecord], T],
        *,
        max_model_calls: int = 0,
    ) -> T:
        """Call `execute` at most once per Idempotency-Key.

        If the key has a stored decision, return `rebuild_response(record)`.
        See `find_previous_decision` for `payloads`.
        """
        if self.request.idempotency_key is None:
            return execute()
        if record := self.find_previous_decision(payloads, max_model_calls):
            return rebuild_response(record)
        try:
            return execute()
        except Exception:
            if max_model_calls:
                self.store.idempotency_keys.release_key(self.request)
            raise

    def find_previous_decision(self, payloads: Sequence[object], max_model_calls: int = 0) -> DecisionRecord | None:
        """Return the decision of the request's Idempotency-Key. With none, the next commit binds the key.

        `payloads` are equivalent forms of the request body: the stored key must match one, and a new key stores the
        first. A request that may call a model reserves its key until then.
        """
        keys = self.store.idempotency_keys
        # Stored keys hash the class name of the payload, so renaming a request class would refuse retries.
        bodies = [type(form).__name__.encode() + msgspec.json.encode(form, order="sorted") for form in payloads]
        if (decision_id := keys.find_decision_id(self.request, bodies)) is not None:
            return self.store.records.get_record(decision_id)
        if max_model_calls:
            timeout_seconds = max_model_calls * self.settings.llm.timeout + _RESERVATION_MARGIN_SECONDS
            keys.reserve_key(self.request, bodies[0], timeout_seconds)
        self._idempotency_write = keys.build_key_write(self.request, bodies[0])
        return None


def get_middleware(policy: Policy) -> list[EvaluationMiddleware]:
    return [runtime for runtime in policy.extension_runtimes.values() if isinstance(runtime, EvaluationMiddleware)]
