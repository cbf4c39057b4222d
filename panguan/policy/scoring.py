"""The four weighted scores, the thresholds, and the checks of a text's length and defects."""

from collections.abc import Collection, Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import NamedTuple

from panguan.models import Action, Defect, Finding
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import PolicySpec, Thresholds
from panguan.policy.yaml_parser import KeyPath

DIMENSIONS = ("length", "keyword", "risk", "format")
# The keys under `evaluation` and `decision` that have no effect without weights.
SCORING_KEYS = {"keyword_bonus", "min_length", "max_length", *DIMENSIONS}
THRESHOLD_KEYS = Thresholds.model_fields.keys() - {"regenerate"}
DimensionScores = tuple[float, float, float, float]


class ScoreResult(NamedTuple):
    total: float
    scores: dict[str, float]
    weighted: dict[str, float]
    # Set if the total is below the pass threshold.
    threshold_finding: Finding | None


def _round_half_up(value: float) -> float:
    """Round to two decimals, half up: 79.995 becomes 80."""
    return float(Decimal(f"{value:.9f}").quantize(Decimal("0.01"), ROUND_HALF_UP))


def check_unused_scoring_keys(spec: PolicySpec, diagnostics: Diagnostics) -> None:
    """Report the keys that configure a score. Without weights there is no score, so they would be silently ignored."""
    locations: list[KeyPath] = [("evaluation", key) for key in spec.evaluation.model_fields_set & SCORING_KEYS]
    locations += [("decision", key) for key in spec.decision.model_fields_set & THRESHOLD_KEYS]
    locations += [("rules", index, "points") for index, rule in enumerate(spec.rules) if rule.points is not None]
    for location in sorted(locations, key=str):
        message = f"{location[-1]} has no effect without evaluation.weights. Add weights, or remove it."
        diagnostics.add_error(location, message)


class ScoreCalculator:
    def __init__(self, spec: PolicySpec, messages: dict[str, str], diagnostics: Diagnostics) -> None:
        self._spec = evaluation = spec.evaluation
        assert evaluation.weights is not None
        self._thresholds = spec.decision
        self._messages = messages
        self._weights = [weight for _, weight in evaluation.weights]
        self._length_bands = sorted(evaluation.length.bands.items(), reverse=True)
        self._sentence_endings = tuple(evaluation.format.endings)
        self._closing_characters = evaluation.format.closers + " \u3000"
        bonuses = evaluation.keyword_bonus
        self._ranked_keywords = sorted((word for word in bonuses if bonuses[word] > 0), key=lambda word: -bonuses[word])
        all_bands = [(0, evaluation.length.otherwise), *self._length_bands]
        self._best_length_band = max(all_bands, key=lambda band: (band[1], -band[0]))
        max_length_score = self._best_length_band[1]
        max_keyword_score = self._compute_keyword_score(self._ranked_keywords)
        self._max_scores = max_length_score, max_keyword_score, evaluation.risk.clean, evaluation.format.complete
        # There are few distinct combinations of scores, so each total and its reason are computed once.
        self.compute_total = lru_cache(maxsize=4096)(self._compute_total)
        self._validate_thresholds(spec, diagnostics)

    def _validate_thresholds(self, spec: PolicySpec, diagnostics: Diagnostics) -> None:
        pass_threshold, review_threshold = self._thresholds.pass_threshold, self._thresholds.review_threshold
        if review_threshold > pass_threshold:
            message = f"review_threshold {review_threshold:g} is above pass_threshold {pass_threshold:g}."
            diagnostics.add_error(("decision", "review_threshold"), f"{message} Lower it, or swap them.")
        max_points = sum(max(rule.points or 0, 0) for rule in spec.rules if rule.enabled)
        best = self.compute_total(self._max_scores, max_points)
        if best.threshold_finding:
            diagnostics.add_error(
                ("decision", "pass_threshold"),
                f"pass_threshold {pass_threshold:g} cannot be reached: the best possible total is {best.total:g}. "
                "Lower it, add to keyword_bonus, or move weight away from keyword_score.",
            )
        min_length, max_length = self._spec.min_length, self._spec.max_length
        if min_length is not None and max_length is not None and min_length > max_length:
            message = f"min_length {min_length} is above max_length {max_length}. Swap them."
            diagnostics.add_error(("evaluation", "min_length"), message)

    def compute_dimension_scores(self, text: str, keywords: Collection[str], has_risk_words: bool) -> DimensionScores:
        spec, length, endings = self._spec, len(text), self._sentence_endings
        length_score = spec.length.otherwise
        for min_length, score in self._length_bands:
            if length >= min_length:
                length_score = score
                break
        is_complete = length > spec.format.longer_than and text.rstrip(self._closing_characters).endswith(endings)
        return (
            length_score,
            self._compute_keyword_score(keywords) if keywords else 0.0,
            spec.risk.hit if has_risk_words else spec.risk.clean,
            spec.format.complete if is_complete else spec.format.otherwise,
        )

    def _compute_keyword_score(self, keywords: Collection[str]) -> float:
        bonus = sum([self._spec.keyword_bonus[word] for word in keywords])
        return max(0.0, min(self._spec.keyword.max, round(bonus * self._spec.keyword.multiplier, 6)))

    def _compute_total(self, scores: DimensionScores, points: float) -> ScoreResult:
        weighted = [score * weight for score, weight in zip(scores, self._weights, strict=True)]
        total = _round_half_up(max(0.0, min(100.0, sum(weighted) + points)))
        raw_scores = dict(zip(DIMENSIONS, scores, strict=True))
        weighted_scores = dict(zip(DIMENSIONS, map(_round_half_up, weighted), strict=True))
        return ScoreResult(total, raw_scores, weighted_scores, self._build_threshold_finding(total, scores))

    def _build_threshold_finding(self, total: float, scores: DimensionScores) -> Finding | None:
        spec, messages = self._thresholds, self._messages
        if total > spec.pass_threshold or (spec.pass_include_equal and total == spec.pass_threshold):
            return None
        if total > spec.review_threshold or (spec.review_include_equal and total == spec.review_threshold):
            action, reason = Action.ESCALATE, messages["below_pass"].format(total=total, line=spec.pass_threshold)
        else:
            action, reason = Action.REGENERATE, messages["below_review"].format(total=total, line=spec.review_threshold)
        for dimension, score, best, weight in zip(DIMENSIONS, scores, self._max_scores, self._weights, strict=True):
            if (gain := _round_half_up((best - score) * weight)) > 0:
                length = self._best_length_band[0] if dimension == "length" else self._spec.format.longer_than
                words = messages["comma"].join(self._ranked_keywords[:5])
                reason += messages[f"gain_{dimension}"].format(gain=gain, length=length, words=words)
        return Finding("score", action, reason)

    def build_defect_findings(self, text: str, defects: Sequence[Defect]) -> list[Finding]:
        spec, messages, length = self._spec, self._messages, len(text)
        if not (text[:1].isalnum() or any(character.isprintable() and not character.isspace() for character in text)):
            return [Finding("empty", Action.REGENERATE, messages["empty"])]
        findings = [Finding(defect, Action.ESCALATE, messages[defect]) for defect in defects]
        if spec.min_length is not None and length < spec.min_length:
            rule_id, limit = "too_short", spec.min_length
        elif spec.max_length is not None and length > spec.max_length:
            rule_id, limit = "too_long", spec.max_length
        else:
            return findings
        return [*findings, Finding(rule_id, Action.ESCALATE, messages[rule_id].format(length=length, limit=limit))]
