"""The input and output types of a decision, shared by every feature."""

import time
from collections.abc import Iterable
from enum import StrEnum
from itertools import chain
from typing import Any, Literal

from msgspec import Struct, field

from panguan.errors import PanguanError

Stage = Literal["input", "action", "tool_result", "output"]
Origin = Literal["submitted", "model", "demo"]
Defect = Literal["cut_off", "looping", "echo", "refusal"]
Span = tuple[int, int]
_NON_STRING_SIZE = 8


class Verdict(StrEnum):
    PASS = "pass"
    REVIEW = "review"
    REJECT = "reject"


class Action(StrEnum):
    """Ordered from the least strict to the strictest."""

    ALLOW = "allow"
    ADJUST = "adjust"
    MASK = "mask"
    CONFIRM = "confirm"
    ESCALATE = "escalate"
    REGENERATE = "regenerate"
    BLOCK = "block"


STRICTNESS = {action: rank for rank, action in enumerate(Action)}
VERDICT_BY_ACTION = {
    Action.ALLOW: Verdict.PASS,
    Action.ADJUST: Verdict.PASS,
    Action.MASK: Verdict.PASS,
    Action.CONFIRM: Verdict.REVIEW,
    Action.ESCALATE: Verdict.REVIEW,
    Action.REGENERATE: Verdict.REJECT,
    Action.BLOCK: Verdict.REJECT,
}


def get_strictest_verdict(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=list(Verdict).index)


class Signal(Struct, omit_defaults=True):
    """A measurement that rules can read. If it failed, `value` is null and a rule that reads it is unevaluable."""

    value: float | None
    spans: list[Span] = []
    detail: dict[str, Any] = {}
    error: str | None = None


class SecondOpinion(Struct):
    """A model's opinion on a subject that the rules sent to review. `verdict` is null if the model call failed."""

    verdict: Verdict | None
    reason: str


class ReplaySnapshot(Struct, omit_defaults=True):
    """The results computed before personal data was masked. A replay uses them instead of the masked text."""

    masked: list[str]
    lists: dict[str, str] = {}
    # list name, hash of the word, field, start, end, via, is_sure
    hits: list[tuple[str, str, str | None, int, int, str, bool]] = []
    # type, field, start, end
    personal: list[tuple[str, str | None, int, int]] = []
    outcomes: dict[str, Any] = {}


class Subject(Struct, omit_defaults=True):
    """The input of a decision: text, facts or both, and every other value that the verdict may depend on."""

    content: str | None = None
    facts: dict[str, Any] = {}
    stage: Stage = "output"
    now: float = field(default_factory=time.time)
    # For a topic or a partial stream: check only word lists and personal data. Scores and rules need the whole text.
    lists_only: bool = False
    defects: list[Defect] = []
    signals: dict[str, Signal] = {}
    opinion: SecondOpinion | None = None
    # The end user has confirmed this exact subject, so `confirm` findings are overruled.
    confirmed: bool = False
    # No more regenerations are allowed, so `regenerate` becomes `escalate`.
    exhausted: bool = False
    recall: ReplaySnapshot | None = None

    def estimate_size(self) -> int:
        """Return the approximate number of characters in the content and the facts."""
        size = len(self.content or "")
        values: list[Any] = [self.facts] if self.facts else []
        while values:
            value = values.pop()
            size += len(value) if isinstance(value, str) else _NON_STRING_SIZE
            if isinstance(value, dict):
                values += chain(value, value.values())
            elif isinstance(value, list):
                values += value
        return size


class Finding(Struct, frozen=True, omit_defaults=True, gc=False):
    """One reason for a decision. `start` and `end` are code point offsets in the content, or in the fact `field`."""

    rule: str
    action: Action | None
    reason: str
    word: str | None = None
    start: int | None = None
    end: int | None = None
    via: str | None = None
    strength: Literal["sure", "weak"] | None = None
    field: str | None = None
    points: float | None = None
    owner: str | None = None
    # Recorded, with no effect on the decision.
    shadow: bool = False
    # Overruled by another soft rule, a confirmation, the regeneration limit or a second opinion.
    overruled: bool = False
    unevaluable: bool = False

    @property
    def is_effective(self) -> bool:
        return not (self.shadow or self.overruled)


class PolicyRef(Struct, frozen=True, gc=False):
    name: str
    version: str


class Decision(Struct, omit_defaults=True):
    """A policy's result for a subject. `id`, `request_id` and `created_at` are null until it is recorded."""

    id: int | None
    request_id: str | None
    created_at: str | None
    content: str | None
    source: Origin
    decision: Verdict
    action: Action
    total_score: float | None
    scores: dict[str, float]
    weighted: dict[str, float]
    hit_risk_words: list[str]
    hit_keywords: list[str]
    findings: list[Finding]
    outputs: dict[str, Any]
    policy: PolicyRef
    stage: Stage
    signals: dict[str, Signal] = {}
    # The spans of `content` that a `mask` action masked. `facts` is set only if the action changed a fact.
    mask_spans: list[Span] = []
    facts: dict[str, Any] | None = None
    ticket: bool = False
    # A rule could not be replayed because the text that it reads was stored masked.
    unknown: bool = False
    # Rebuilt from a ledger row in which personal data is masked.
    masked: bool = False
    external_id: str | None = None
    trace_id: str | None = None
    confirm_token: str | None = None

    @property
    def effective_findings(self) -> list[Finding]:
        """The findings that have an action and count towards the action of the decision."""
        return [finding for finding in self.findings if finding.action and finding.is_effective]


class ErrorDetail(Struct):
    code: str
    message: str
    request_id: str


class ErrorResponse(Struct):
    """The body of an HTTP error, and the result of a failed batch item."""

    error: ErrorDetail

    @classmethod
    def from_error(cls, error: PanguanError, request_id: str) -> ErrorResponse:
        return cls(ErrorDetail(error.code, error.message, request_id))
