"""Writes the ledger: converts a decision to a masked row with the data needed to explain and replay it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from sqlalchemy import Table

from panguan.auth import RequestContext
from panguan.database import Database, Row, WriteOperation, WriteUnit, attempts, decision_rules
from panguan.encoding import to_json
from panguan.matching.personal.detector import MASK_CHARACTER
from panguan.models import Decision, Finding, PolicyRef, Subject
from panguan.policy.facts import rewrite_strings
from panguan.store.ledger_search import build_filter_key
from panguan.store.redaction import Redactor
from panguan.store.token_budgets import ModelCallInfo, TokenBudget
from panguan.timestamps import format_timestamp

_encode_json = msgspec.json.Encoder().encode
_NO_MODEL_CALL = ModelCallInfo()


class PendingDecision(Struct):
    """A decision that is not yet recorded."""

    request: RequestContext
    subject: Subject
    decision: Decision
    rules_ms: float
    # Request fields other than the subject (a topic), and a feature's results (a reply). Both are stored masked.
    input: dict[str, Any] = {}
    details: dict[str, Any] = {}
    model_call: ModelCallInfo = _NO_MODEL_CALL
    # These are committed atomically with the decision.
    related_rows: list[tuple[Table, Row]] = []
    writes: list[WriteOperation] = []
    # `subject` before middleware added to it. It is evaluated again if a session write is stale.
    submitted_subject: Subject | None = None


class RedactedSubject(Struct):
    """A subject as the ledger stores it."""

    subject: Subject
    # Masked values that a reason or an output may quote, longest first.
    quoted_values: Sequence[str] = ()


class PreparedDecision(Struct):
    """A decision and the rows that store it."""

    decision: Decision
    unit: WriteUnit


class LedgerWriter:
    def __init__(self, database: Database, redactor: Redactor, budgets: TokenBudget) -> None:
        self._database = database
        self._redactor = redactor
        self._budgets = budgets

    def commit_prepared(self, prepared_decisions: Sequence[PreparedDecision]) -> list[Decision | Exception]:
        """Store the decisions in one synced commit. The result of one whose conditional write fails is that error."""
        self._database.commit_units([prepared.unit for prepared in prepared_decisions])
        for prepared in prepared_decisions:
            prepared.decision.id = prepared.unit.decision_id
        return [prepared.unit.error or prepared.decision for prepared in prepared_decisions]

    def prepare_decision(self, pending: PendingDecision, redacted: RedactedSubject) -> PreparedDecision:
        request_context, decision, redactor = pending.request, pending.decision, self._redactor
        stored_subject = redacted.subject
        input_fields = redactor.mask_json(pending.input) if pending.input else {}
        details = redactor.mask_json(pending.details) if pending.details else {}
        masked = stored_subject is not pending.subject or input_fields != pending.input or details != pending.details
        findings, outputs, signals = decision.findings, decision.outputs, decision.signals
        risk_words, keywords = decision.hit_risk_words, decision.hit_keywords
        if masked:
            mask = partial(self._mask_quoted_values, redacted.quoted_values)
            findings = [_mask_finding(finding, mask) for finding in findings]
            signals = {name: replace(item, error=item.error and mask(item.error)) for name, item in signals.items()}
            outputs, risk_words, keywords = rewrite_strings([outputs, risk_words, keywords], lambda _, text: mask(text))
        if stored_subject.facts:
            input_fields = input_fields | {"facts": stored_subject.facts}
        policy, action = decision.policy, decision.action.value
        filter_key = build_filter_key(policy.name, policy.version, decision.stage, action, request_context.caller.name)
        row = self._build_base_row(request_context, policy, pending.model_call)
        row.update(
            shelf=filter_key,
            created_at=decision.created_at,
            stage=decision.stage,
            source=decision.source,
            decision=decision.decision.value,
            action=action,
            hit_risk_words=",".join(risk_words),
            hit_keywords=",".join(keywords),
            total_score=decision.total_score,
            masked=masked,
            external_id=request_context.external_id and redactor.pseudonymize_id(request_context.external_id),
            rules_ms=pending.rules_ms,
            scores=_encode_json(decision.scores).decode(),
            weighted=_encode_json(decision.weighted).decode(),
            findings=_encode_json(findings).decode(),
            outputs=_encode_json(outputs).decode() if outputs else "{}",
            context=_serialize_context(stored_subject, decision, risk_words, keywords, redactor),
            signals=to_json(signals) if signals else None,
            input=to_json(input_fields) if input_fields else None,
            details=to_json(details) if details else None,
            content=stored_subject.content,
        )
        rule_names = {finding.rule for finding in findings}
        rows = [(decision_rules, {"rule": rule, "shelf": filter_key, "decision_id": None}) for rule in rule_names]
        writes = pending.writes
        if pending.model_call is not _NO_MODEL_CALL:
            response_text = pending.subject.content
            writes = writes + self._budgets.build_charge_writes(request_context, pending.model_call, response_text)
        return PreparedDecision(decision, WriteUnit(row, rows + pending.related_rows, writes))

    def record_attempt(
        self,
        request_context: RequestContext,
        policy: PolicyRef,
        outcome: str,
        *,
        model_call: ModelCallInfo = _NO_MODEL_CALL,
        message: str | None = None,
        request_fields: dict[str, Any] | None = None,
        content: str | None = None,
        findings: Sequence[Finding] = (),
    ) -> None:
        """Record a model failure (`outcome` is its error code), a discarded generation or a partial text."""
        redactor = self._redactor
        row = self._build_base_row(request_context, policy, model_call)
        row.update(
            created_at=format_timestamp(),
            outcome=outcome,
            message=message and redactor.mask_text(message),
            findings=to_json(redactor.mask_json(msgspec.to_builtins(list(findings)))) if findings else None,
            input=to_json(redactor.mask_json(request_fields)) if request_fields else None,
            content=content and redactor.mask_text(content),
        )
        charge_writes = self._budgets.build_charge_writes(request_context, model_call, content)
        unit = WriteUnit(None, [(attempts, row)], charge_writes)
        self._database.commit_units((unit,))
        if unit.error:
            raise unit.error

    def _build_base_row(self, request_context: RequestContext, policy: PolicyRef, model_call: ModelCallInfo) -> Row:
        pseudonymize, usage = self._redactor.pseudonymize_id, model_call.usage
        return {
            "request_id": request_context.request_id,
            "policy": policy.name,
            "policy_version": policy.version,
            "caller": request_context.caller.name,
            "trace_id": request_context.trace_id and pseudonymize(request_context.trace_id),
            "user_id": request_context.user_id and pseudonymize(request_context.user_id),
            "session_id": request_context.session_id and pseudonymize(request_context.session_id),
            "model": model_call.model,
            "prompt_version": model_call.prompt_version,
            "prompt_tokens": usage.prompt_tokens,
            "completion_tokens": usage.completion_tokens,
            "cost": usage.cost,
            "model_ms": model_call.elapsed_ms,
        }

    def _mask_quoted_values(self, quoted_values: Sequence[str], text: str) -> str:
        """A reason can quote part of a fact, or a fact without the label that identifies it as personal data."""
        for value in quoted_values:
            text = text.replace(value, MASK_CHARACTER * len(value))
        return self._redactor.mask_text(text)


def _mask_finding(finding: Finding, mask: Callable[[str], str]) -> Finding:
    word, field = finding.word, finding.field
    return replace(finding, reason=mask(finding.reason), word=word and mask(word), field=field and mask(field))


def _serialize_context(
    subject: Subject, decision: Decision, risk_words: list[str], keywords: list[str], redactor: Redactor
) -> str:
    """Serialize the fields of `subject` and `decision` that have no column."""
    context: dict[str, Any] = {"now": subject.now}
    for name in ("lists_only", "defects", "signals", "confirmed", "exhausted"):
        if value := getattr(subject, name):
            context[name] = value
    if subject.opinion:
        context["opinion"] = replace(subject.opinion, reason=redactor.mask_text(subject.opinion.reason))
    if recall := subject.recall:
        # A field name can contain a key of a map fact, which can be personal data.
        hits = [(*hit[:2], hit[2] and redactor.mask_text(hit[2]), *hit[3:]) for hit in recall.hits]
        personal = [(hit[0], hit[1] and redactor.mask_text(hit[1]), *hit[2:]) for hit in recall.personal]
        context["recall"] = replace(recall, hits=hits, personal=personal)
    if decision.mask_spans:
        context["mask_spans"] = decision.mask_spans
    if decision.facts:
        context["masked_facts"] = redactor.mask_json(decision.facts)
    if decision.ticket:
        context["ticket"] = True
    if (risk_words or keywords) and "," in "".join(risk_words + keywords):
        context["hits"] = [risk_words, keywords]
    return to_json(context)
