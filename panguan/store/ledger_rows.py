"""Converts ledger rows to records: a decision with its reviews, objections and attempts."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from panguan.database import Id
from panguan.llm_client import Usage
from panguan.matching.personal.detector import apply_mask
from panguan.models import Action, Decision, Finding, PolicyRef, Signal, Span, Stage, Subject, Verdict
from panguan.rules import REPLY_MASK


class Review(Struct):
    id: int
    created_at: str
    reviewer: str
    decision: Verdict
    reason: str


class Objection(Struct):
    kind: Literal["appeal", "complaint"]
    created_at: str
    caller: str
    reason: str


class Attempt(Struct):
    created_at: str
    outcome: str
    message: str | None
    content: str | None
    findings: list[Finding]
    model: str | None
    usage: Usage
    model_ms: float | None


class DecisionRecord(Decision, kw_only=True):
    """A stored decision. `final_decision` is the verdict of the last review, or `decision` if there is none."""

    final_decision: Verdict
    queued: bool
    reviews: list[Review]
    caller: str
    user_id: str | None
    session_id: str | None
    input: dict[str, Any]
    details: dict[str, Any]
    model: str | None
    prompt_version: str | None
    usage: Usage
    model_ms: float | None
    rules_ms: float
    objections: list[Objection]
    attempts: list[Attempt] = []
    erased: bool = False


class _ContextFields(Struct):
    mask_spans: list[Span] = []
    masked_facts: dict[str, Any] | None = None
    ticket: bool = False
    erased: bool = False
    hits: tuple[list[str], list[str]] | None = None


_decode_json = msgspec.json.Decoder().decode
decode_findings = msgspec.json.Decoder(list[Finding]).decode
decode_signals = msgspec.json.Decoder(dict[str, Signal]).decode
_decode_context_fields = msgspec.json.Decoder(_ContextFields).decode
_decode_subject = msgspec.json.Decoder(Subject).decode
# One statement, so that a concurrent review cannot make a decision appear neither queued nor reviewed.
_SELECT_HISTORY = sa.text("""
    SELECT decision_id, 'review', id, created_at, reviewer, decision, reason FROM reviews WHERE decision_id IN :ids
    UNION ALL SELECT decision_id, kind, 0, created_at, caller, '', reason FROM objections WHERE decision_id IN :ids
    UNION ALL SELECT decision_id, 'queued', 0, created_at, '', '', '' FROM queue WHERE decision_id IN :ids
    ORDER BY 3, 4""").bindparams(sa.bindparam("ids", expanding=True, type_=Id))


def is_erased(context: str) -> bool:
    return _decode_context_fields(context).erased


def subject_from_row(stage: Stage, content: str | None, input_json: str | None, context: str) -> Subject:
    """Rebuild the subject from the columns `stage`, `content`, `input` and `context`."""
    subject = _decode_subject(context)
    subject.stage, subject.content = stage, content
    if input_json:
        subject.facts = _decode_json(input_json).get("facts", {})
    return subject


def decision_from_record(record: DecisionRecord) -> Decision:
    """Rebuild the decision that the caller first received, with personal data masked."""
    return Decision(**{name: getattr(record, name) for name in Decision.__struct_fields__})


def redact_for_caller(only_caller: str | None, record: DecisionRecord) -> DecisionRecord:
    """Remove a draft that no reviewer has passed if `only_caller` is set: a judge key may be in a front end."""
    if only_caller is not None and "held" in record.details and record.final_decision is not Verdict.PASS:
        del record.details["held"]
        record.attempts = []
    return record


def load_records_with_history(connection: sa.Connection, rows: Sequence[Any]) -> list[DecisionRecord]:
    """Convert complete rows of `decisions`, and add their reviews, objections and queue status."""
    records = {row.id: _build_record(row) for row in rows}
    history = connection.execute(_SELECT_HISTORY, {"ids": list(records)}).all()
    for decision_id, event_type, review_id, created_at, author, verdict, reason in history:
        record = records[decision_id]
        if event_type == "review":
            record.final_decision = Verdict(verdict)
            record.reviews.append(Review(review_id, created_at, author, record.final_decision, reason))
        elif event_type == "queued":
            record.queued = True
        else:
            record.objections.append(Objection(event_type, created_at, author, reason))
    return list(records.values())


def _build_record(row: Any) -> DecisionRecord:
    context = _decode_context_fields(row.context)
    joined_hits = (row.hit_risk_words, row.hit_keywords)
    risk_words, keywords = context.hits or [words.split(",") if words else [] for words in joined_hits]
    return DecisionRecord(
        row.id,
        row.request_id,
        row.created_at,
        apply_mask(row.content, context.mask_spans, REPLY_MASK) if context.mask_spans and row.content else row.content,
        row.source,
        Verdict(row.decision),
        Action(row.action),
        row.total_score,
        _decode_json(row.scores),
        _decode_json(row.weighted),
        risk_words,
        keywords,
        decode_findings(row.findings),
        _decode_json(row.outputs),
        PolicyRef(row.policy, row.policy_version),
        row.stage,
        decode_signals(row.signals or "{}"),
        context.mask_spans,
        context.masked_facts,
        ticket=context.ticket,
        erased=context.erased,
        masked=bool(row.masked),
        external_id=row.external_id,
        trace_id=row.trace_id,
        final_decision=Verdict(row.decision),
        queued=False,
        reviews=[],
        objections=[],
        caller=row.caller,
        user_id=row.user_id,
        session_id=row.session_id,
        input=_decode_json(row.input or "{}"),
        details=_decode_json(row.details or "{}"),
        model=row.model,
        prompt_version=row.prompt_version,
        usage=Usage(row.prompt_tokens, row.completion_tokens, row.cost),
        model_ms=row.model_ms,
        rules_ms=row.rules_ms,
    )


def build_attempt(row: Any) -> Attempt:
    usage = Usage(row.prompt_tokens, row.completion_tokens, row.cost)
    findings = decode_findings(row.findings or "[]")
    return Attempt(row.created_at, row.outcome, row.message, row.content, findings, row.model, usage, row.model_ms)
