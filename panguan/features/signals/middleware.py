"""What the `signals` extension adds to each evaluation. Each measurement goes into the subject, so replay has it."""

from collections.abc import Hashable, Iterable

from msgspec.structs import asdict, replace

from panguan.concurrency import run_in_threadpool_if_large
from panguan.errors import PanguanError
from panguan.features.signals.duplicates import DuplicateDetector
from panguan.features.signals.embedding_similarity import ChunkedText, EmbeddingSimilarity
from panguan.features.signals.llm_review import request_opinion
from panguan.features.signals.spec import DUPLICATE_SIGNAL, OPINION_SIGNAL, DuplicateSpec, EmbeddingSpec, OpinionSpec
from panguan.matching.personal.detector import apply_mask, hide
from panguan.models import Action, SecondOpinion, Signal, Stage, Subject, Verdict
from panguan.pipeline.pipeline import DecisionPipeline, EvaluationMiddleware, Evaluator
from panguan.policy.compiler import Policy
from panguan.policy.facts import rewrite_strings
from panguan.policy.schema import ALL_STAGES
from panguan.policy.word_lists import compute_short_hash
from panguan.rules import REPLY_MASK
from panguan.store.ledger_writer import PendingDecision
from panguan.store.redaction import mask_field_text

_SIGNAL_VALUE_BY_VERDICT = {Verdict.PASS: 0.0, Verdict.REVIEW: 0.5, Verdict.REJECT: 1.0}


class SignalsMiddleware(EvaluationMiddleware):
    def __init__(
        self,
        policy: Policy,
        duplicate_spec: DuplicateSpec | None,
        embedding_specs: dict[str, EmbeddingSpec],
        opinion_spec: OpinionSpec | None,
    ) -> None:
        self._duplicate_detector = DuplicateDetector(duplicate_spec) if duplicate_spec else None
        self._embedding_signals = {name: EmbeddingSimilarity(spec) for name, spec in embedding_specs.items()}
        self._opinion_spec = opinion_spec
        self._stages_by_signal = {name: _find_reading_stages(policy, f"signals.{name}") for name in policy.signal_names}
        self.calls_models = bool(embedding_specs or opinion_spec)

    def get_conflict_keys(self, pipeline: DecisionPipeline, subject: Subject) -> Iterable[Hashable]:
        """Two texts can match only if they share a band key."""
        detector, content = self._duplicate_detector, subject.content
        if detector and subject.stage in self._stages_by_signal[DUPLICATE_SIGNAL] and content is not None:
            return detector.compute_sketch(pipeline, subject.stage, content)[1].bands
        return ()

    def process_subject(
        self, pipeline: DecisionPipeline, subject: Subject, evaluate_next: Evaluator
    ) -> PendingDecision:
        if subject.lists_only:
            return evaluate_next(subject)
        signal_names = [name for name, stages in self._stages_by_signal.items() if subject.stage in stages]
        sketch = None
        if self._duplicate_detector and DUPLICATE_SIGNAL in signal_names and subject.content is not None:
            signal, sketch = self._duplicate_detector.measure_similarity(pipeline, subject.stage, subject.content)
            subject = replace(subject, signals=subject.signals | {DUPLICATE_SIGNAL: signal})
        embedding_names = [name for name in self._embedding_signals if name in signal_names]
        if embedding_names and subject.content is not None:
            # A first evaluation finds the spans that the policy masks.
            text = ChunkedText(_get_masked_text(evaluate_next(subject)) or "")
            measured = {name: self._measure_embedding_signal(pipeline, name, text) for name in embedding_names}
            subject = replace(subject, signals=subject.signals | measured)

        pending = evaluate_next(subject)

        # After the last regeneration a hard rule becomes an escalation, which only a reviewer may decide.
        if self._opinion_spec and pending.decision.action is Action.ESCALATE and not pending.subject.exhausted:
            opinion, signal = _request_second_opinion(pipeline, self._opinion_spec, pending)
            signals = subject.signals | {OPINION_SIGNAL: signal}
            pending = evaluate_next(replace(subject, opinion=opinion, signals=signals))
        if self._duplicate_detector and sketch:
            self._duplicate_detector.store_sketch(sketch, pending)
        return pending

    def _measure_embedding_signal(self, pipeline: DecisionPipeline, name: str, text: ChunkedText) -> Signal:
        try:
            return self._embedding_signals[name].measure_similarity(pipeline, text)
        except PanguanError as error:
            return _build_failed_signal(error)


def _find_reading_stages(policy: Policy, variable: str) -> set[Stage]:
    """A signal that no rule reads is measured on output, so that there is a history to choose a threshold from."""
    conditions = policy.spec.risk.conditions if policy.spec.risk else []
    expressions = [policy.environment.compile_expression(condition.when) for condition in conditions]
    expressions += (policy.early_derivations | policy.late_derivations).values()
    if any(variable in expression.referenced_variables for expression in expressions):
        return set(ALL_STAGES)
    stages: set[Stage] = set()
    for rule in policy.rules:
        if variable in (*rule.when.referenced_variables, *rule.when.get_tested_members("given")):
            stages.update(rule.spec.stage)
    return stages or {"output"}


def _get_masked_text(pending: PendingDecision) -> str | None:
    """Return the content with personal data of every type masked, and the spans that the policy masks."""
    content, spans = pending.subject.content, pending.decision.mask_spans
    return content and apply_mask(run_in_threadpool_if_large(len(content), hide, content), spans, REPLY_MASK)


def _request_second_opinion(
    pipeline: DecisionPipeline, spec: OpinionSpec, pending: PendingDecision
) -> tuple[SecondOpinion, Signal]:
    """The call is recorded as an attempt, because the model columns of the decision belong to the text's generator."""
    facts = rewrite_strings(pending.decision.facts or pending.subject.facts, mask_field_text)
    text = _get_masked_text(pending)
    messages, version = [spec.rubric, text, facts], compute_short_hash(spec.format, spec.rubric)
    try:
        with pipeline.call_model(messages, profile=spec.profile, prompt_version=version) as model_call:
            opinion = request_opinion(model_call, spec, pipeline.policy.spec.language, text, facts)
    except PanguanError as error:
        return SecondOpinion(None, error.message), _build_failed_signal(error)
    call_info = model_call.take_info()
    pipeline.record_attempt(OPINION_SIGNAL, call_info, message=f"{opinion.verdict}: {opinion.reason}")
    verdict = opinion.verdict or Verdict.REVIEW
    signal = Signal(_SIGNAL_VALUE_BY_VERDICT[verdict], detail={"verdict": verdict.value, "model": call_info.model})
    signal.detail.update(asdict(call_info.usage))
    return opinion if verdict.value in spec.may else SecondOpinion(Verdict.REVIEW, opinion.reason), signal


def _build_failed_signal(error: PanguanError) -> Signal:
    """A ledger failure is raised, because the call was neither recorded nor charged."""
    if error.code == "ledger_unavailable":
        raise error
    return Signal(None, error=error.message)
