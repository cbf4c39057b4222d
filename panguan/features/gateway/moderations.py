"""OpenAI's moderations endpoint, answered by a policy."""

from typing import Literal

from msgspec import Struct

from panguan.errors import InvalidInput
from panguan.features.gateway.enforcement import DecisionSummary, Enforcement
from panguan.models import VERDICT_BY_ACTION, Action, Decision, Stage, Subject, Verdict
from panguan.validation import check_length

CATEGORIES = (
    "harassment harassment/threatening hate hate/threatening illicit illicit/violent self-harm self-harm/instructions "
    "self-harm/intent sexual sexual/minors violence violence/graphic"
).split()
# Some clients read the categories and not `flagged`, so every flagged result sets a category.
_FALLBACK_CATEGORY = "illicit"
_SCORE_BY_VERDICT = {Verdict.PASS: 0.0, Verdict.REVIEW: 0.5, Verdict.REJECT: 1.0}


class TextPart(Struct):
    type: Literal["text"]
    text: str


class ModerationRequest(Struct):
    """A list of strings has a result for each. A list of text parts is one text."""

    input: str | list[str | TextPart]
    stage: Stage = "input"


class ModerationResult(Struct):
    flagged: bool
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[str]]
    panguan: DecisionSummary


class ModerationReply(Struct):
    id: str
    model: str
    results: list[ModerationResult]


def moderate_texts(enforcement: Enforcement, request: ModerationRequest) -> ModerationReply:
    items = [request.input] if isinstance(request.input, str) else request.input
    limits = enforcement.limits
    if not 0 < len(items) <= limits.batch_items:
        raise InvalidInput(f"`input` has {len(items):,} items; expected 1 to {limits.batch_items:,}.")
    texts = [item if isinstance(item, str) else item.text for item in items]
    if all(isinstance(item, TextPart) for item in items):
        texts = [" ".join(texts)]
    for text in texts:
        check_length("input", text, limits.content_chars)
    decisions = [enforcement.judge_subject(Subject(text, stage=request.stage)) for text in texts]
    enforcement.pipeline.commit_decisions()
    results = [_build_moderation_result(enforcement, decision) for decision in decisions]
    response_id = f"modr-{enforcement.pipeline.request.request_id}"
    return ModerationReply(response_id, f"panguan-{enforcement.policy.name}", results)


def _build_moderation_result(enforcement: Enforcement, decision: Decision) -> ModerationResult:
    flags, scores = dict.fromkeys(CATEGORIES, False), dict.fromkeys(CATEGORIES, 0.0)
    for finding in decision.effective_findings:
        action = finding.action or Action.ALLOW
        spec = enforcement.policy.word_lists.specs.get(finding.rule)
        category = spec.category if spec and spec.category in CATEGORIES else _FALLBACK_CATEGORY
        flags[category] |= enforcement.should_withhold(action)
        scores[category] = max(scores[category], _SCORE_BY_VERDICT[VERDICT_BY_ACTION[action]])
    input_types = {category: ["text"] for category in CATEGORIES}
    is_flagged = enforcement.should_withhold(decision.action)
    return ModerationResult(is_flagged, flags, scores, input_types, DecisionSummary.from_decision(decision))
