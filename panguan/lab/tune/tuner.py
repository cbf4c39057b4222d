"""Finds thresholds that meet a target interception rate and false-block rate on reviewed decisions."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct, ValidationError

from panguan.concurrency import iterate_cooperatively, run_in_threadpool
from panguan.deployment.registry import PolicyRegistry
from panguan.errors import InvalidInput
from panguan.evaluation.case_runner import build_subject, iter_policy_cases, run_cases
from panguan.lab.tune import word_suggestions
from panguan.lab.tune.grid_search import FloatArray, Measurement, ThresholdGrid, find_min_cost_index
from panguan.lab.tune.messages import TuningNote, build_note
from panguan.lab.tune.samples import ActionLevel, HistoricalSample, Stratum, TuningDataset, evaluate_subject
from panguan.lab.tune.thresholds import TunableThreshold, apply_threshold_values, find_tunable_thresholds
from panguan.models import Decision, Subject
from panguan.policy.source_bundle import PolicySource
from panguan.rules import RuleEngine
from panguan.store.repositories import Repositories

MIN_SAMPLES_PER_LABEL = 10
MAX_TUNABLE_THRESHOLDS = 6
_CURVE_POINT_COUNT = 25
_TOLERANCE = 1e-9
Proportion = Annotated[float, Meta(ge=0, le=1)]
_ThresholdValues = dict[TunableThreshold, float]
# A subject's measurement, and the levels that the tuned policy may give it.
_Constraint = tuple[Measurement, set[ActionLevel]]


class TuningTarget(Struct, forbid_unknown_fields=True, kw_only=True):
    """The share of harmful subjects that must not pass, and the share of harmless ones that may be rejected."""

    min_intercept: Proportion = 0.95
    max_false_block: Proportion = 0.01
    since: str | None = None


class OperatingPoint(Struct):
    """The keys of `thresholds` are score keys or rule ids. `review_load` is the fraction of decisions escalated."""

    thresholds: dict[str, float]
    intercept_rate: float
    false_block_rate: float
    review_load: float


class TuningReport(Struct):
    policy: str
    # The version that was tuned, and the candidate's.
    base: str
    version: str
    target: TuningTarget
    met: bool
    summary: TuningNote
    notes: list[TuningNote]
    harmful: int
    harmless: int
    # How many of the latest decisions the review load is measured on.
    traffic: int
    strata: list[Stratum]
    current: OperatingPoint
    proposed: OperatingPoint
    # The lowest review load for each interception rate, within the false-block limit.
    curve: list[OperatingPoint]
    allow: list[word_suggestions.AllowlistSuggestion]
    add: list[word_suggestions.BlocklistSuggestion]
    # The changed files, in the format that the preview and publish routes accept.
    files: dict[str, str]


def tune_policy(
    store: Repositories, policies: PolicyRegistry, name: str, target: TuningTarget
) -> tuple[TuningReport, PolicySource]:
    """Return the report and the unpublished candidate. The proposed rates are measured by evaluating the candidate."""
    engine = policies.get_engine(name)
    dataset = TuningDataset(store, engine, target.since)
    _require_both_labels(name, len(dataset.harmful_samples), len(dataset.harmless_samples))
    source = policies.versions.load_source(name, engine.policy.ref.version)
    thresholds = find_tunable_thresholds(engine.policy)
    notes = _build_warning_notes(dataset, len(thresholds))
    thresholds = thresholds[:MAX_TUNABLE_THRESHOLDS]
    current_values = {threshold: threshold.value for threshold in thresholds}
    values, curve = current_values, list[OperatingPoint]()
    if thresholds:
        # With its threshold at 0, a rule fires whenever its other conditions are true.
        zeroed = {threshold: 0.0 for threshold in thresholds if threshold.has_extra_conditions}
        probe_engine = policies.compile_candidate(name, apply_threshold_values(source, zeroed)) if zeroed else engine
        search = _ThresholdSearch(engine, probe_engine, thresholds, dataset)
        values, curve = run_in_threadpool(search.find_best_thresholds, target, notes)

    candidate_source = apply_threshold_values(source, values)
    candidate = policies.compile_candidate(name, candidate_source) if values != current_values else engine
    current = _measure_rates(dataset, current_values, None)
    proposed = _measure_rates(dataset, values, candidate)
    failures = run_in_threadpool(run_cases, candidate).failure_messages
    notes += [build_note("cases_fail", failure=failure) for failure in failures[:3]]
    is_met = _is_target_met(target, proposed.intercept_rate, proposed.false_block_rate)
    min_intercept, _ = _compute_wilson_interval(proposed.intercept_rate, dataset.harmful_samples)
    _, max_false_block = _compute_wilson_interval(proposed.false_block_rate, dataset.harmless_samples)
    if is_met and not _is_target_met(target, min_intercept, max_false_block):
        notes.append(build_note("uncertain", low=min_intercept, high=max_false_block))
    rates = {"intercept": proposed.intercept_rate, "false_block": proposed.false_block_rate}
    return TuningReport(
        policy=name,
        base=engine.policy.ref.version,
        version=candidate.policy.ref.version,
        target=target,
        met=is_met,
        summary=build_note("met" if is_met else "unmet", load=proposed.review_load, **rates),
        notes=notes,
        harmful=len(dataset.harmful_samples),
        harmless=len(dataset.harmless_samples),
        traffic=len(dataset.traffic_samples),
        strata=list(dataset.strata.values()),
        current=current,
        proposed=proposed,
        curve=curve,
        allow=word_suggestions.suggest_allowed_phrases(dataset.reviewed_samples),
        add=word_suggestions.suggest_blocked_words(dataset.reviewed_samples, dataset.unreviewed_samples),
        files={file: text for file, text in candidate_source.files.items() if text != source.files[file]},
    ), candidate_source


def _require_both_labels(name: str, harmful_count: int, harmless_count: int) -> None:
    if min(harmful_count, harmless_count) < MIN_SAMPLES_PER_LABEL:
        is_one_sided = max(harmful_count, harmless_count) >= 2 * MIN_SAMPLES_PER_LABEL
        raise InvalidInput(
            f'The history of "{name}" is {"one-sided" if is_one_sided else "too thin"}: reviewers rejected '
            f"{harmful_count} decisions and passed {harmless_count}, and tuning needs at least {MIN_SAMPLES_PER_LABEL} "
            "of each. Review more, and set review.sample_rate so that passed decisions are reviewed too.",
            code="thin_history",
        )


def _build_warning_notes(dataset: TuningDataset, threshold_count: int) -> list[TuningNote]:
    is_biased = any(stratum.reviewed < stratum.decisions for stratum in dataset.strata.values())
    notes = [build_note("biased")] if is_biased else []
    for level in sorted(dataset.undersampled_levels):
        stratum = dataset.strata[level]
        notes.append(build_note(f"blind_{stratum.outcome}", sampled=stratum.sampled, total=stratum.decisions))
    if older_count := sum(sample.predates_model for sample in dataset.reviewed_samples):
        notes.append(build_note("trained_on", count=older_count))
    if dataset.skipped_count:
        notes.append(build_note("skipped", count=dataset.skipped_count))
    if not 0 < threshold_count <= MAX_TUNABLE_THRESHOLDS:
        notes.append(build_note("many_knobs" if threshold_count else "no_knobs", count=MAX_TUNABLE_THRESHOLDS))
    return notes


def _is_target_met(target: TuningTarget, intercept: float, false_block: float) -> bool:
    return intercept >= target.min_intercept - _TOLERANCE and false_block <= target.max_false_block + _TOLERANCE


def _measure_rates(dataset: TuningDataset, values: _ThresholdValues, candidate: RuleEngine | None) -> OperatingPoint:
    levels = {}
    for sample in iterate_cooperatively([*dataset.reviewed_samples, *dataset.unreviewed_samples]):
        decision = evaluate_subject(candidate, sample.subject) if candidate else sample.decision
        levels[sample.id] = ActionLevel.from_action(decision.action)

    def compute_rate(samples: Sequence[HistoricalSample], level: ActionLevel) -> float:
        level_weight = math.fsum(sample.weight for sample in samples if levels[sample.id] == level)
        return level_weight / math.fsum(sample.weight for sample in samples)

    intercept = 1 - compute_rate(dataset.harmful_samples, ActionLevel.PASS)
    false_block = compute_rate(dataset.harmless_samples, ActionLevel.REJECT)
    escalated_count = sum(levels[sample.id] == ActionLevel.ESCALATE for sample in dataset.traffic_samples)
    load = escalated_count / max(len(dataset.traffic_samples), 1)
    return _build_operating_point(values, intercept, false_block, load)


def _build_operating_point(values: _ThresholdValues, *rates: float) -> OperatingPoint:
    values_by_name = {threshold.name: value for threshold, value in values.items()}
    return OperatingPoint(values_by_name, *(abs(round(float(rate), 10)) for rate in rates))


def _compute_wilson_interval(rate: float, samples: Sequence[HistoricalSample]) -> tuple[float, float]:
    """Return the 95% Wilson interval, using Kish's effective sample size for the unequal weights."""
    size = sum(sample.weight for sample in samples) ** 2 / sum(sample.weight**2 for sample in samples)
    z2 = 1.96**2
    center, margin = rate * size + z2 / 2, math.sqrt(z2 * (max(rate * (1 - rate), 0) * size + z2 / 4))
    return (center - margin) / (size + z2), (center + margin) / (size + z2)


class _ThresholdSearch:
    def __init__(
        self, engine: RuleEngine, probe_engine: RuleEngine, thresholds: list[TunableThreshold], dataset: TuningDataset
    ) -> None:
        self._probe_engine, self._thresholds, self._dataset = probe_engine, thresholds, dataset
        self._stages_by_rule = {rule.id: rule.spec.stage for rule in engine.policy.rules}
        samples = iterate_cooperatively([*dataset.reviewed_samples, *dataset.unreviewed_samples])
        self._measurements = {sample.id: self._measure_subject(sample.subject, sample.decision) for sample in samples}
        self._case_constraints: list[_Constraint] = []
        timezone = engine.policy.spec.timezone
        for case, _ in iterate_cooperatively(run_in_threadpool(list, iter_policy_cases(engine.policy))):
            # A case that is invalid, or whose time zone differs from the policy's, constrains nothing.
            if case.timezone in (None, timezone):
                with suppress(InvalidInput, ValidationError):
                    subject = build_subject(engine.policy, case, timezone)
                    decision = engine.evaluate(subject)
                    level = ActionLevel.from_action(decision.action)
                    self._case_constraints.append((self._measure_subject(subject, decision), {level}))

    def _measure_subject(self, subject: Subject, decision: Decision) -> Measurement:
        tuned_rules = {threshold.name if threshold.signal else "score" for threshold in self._thresholds}
        fixed_levels = [
            ActionLevel.from_action(finding.action)
            for finding in decision.findings
            if finding.action and finding.is_effective and (finding.unevaluable or finding.rule not in tuned_rules)
        ]
        probe_rules = set()
        if any(threshold.has_extra_conditions for threshold in self._thresholds):
            findings = evaluate_subject(self._probe_engine, subject).findings
            probe_rules = {finding.rule for finding in findings if not (finding.overruled or finding.unevaluable)}
        values = []
        for threshold in self._thresholds:
            value = decision.total_score
            if threshold.signal:
                signal, stages = decision.signals.get(threshold.signal), self._stages_by_rule[threshold.name]
                applies = threshold.name in probe_rules if threshold.has_extra_conditions else subject.stage in stages
                value = signal.value if signal and applies else None
            values.append(math.nan if value is None else value)
        return Measurement(max(fixed_levels, default=ActionLevel.PASS), values)

    def find_best_thresholds(
        self, target: TuningTarget, notes: list[TuningNote]
    ) -> tuple[_ThresholdValues, list[OperatingPoint]]:
        dataset = self._dataset
        grid = ThresholdGrid(self._thresholds, list(self._measurements.values()))

        def compute_rate(samples: list[HistoricalSample], level: ActionLevel, is_weighted: bool = True) -> FloatArray:
            measurements = [self._measurements[sample.id] for sample in samples]
            weights = [sample.weight if is_weighted else 1.0 for sample in samples]
            return grid.sum_weights_at_level(measurements, weights, level) / (math.fsum(weights) or 1)

        intercept = 1 - compute_rate(dataset.harmful_samples, ActionLevel.PASS)
        false_block = compute_rate(dataset.harmless_samples, ActionLevel.REJECT)
        load = compute_rate(dataset.traffic_samples, ActionLevel.ESCALATE, is_weighted=False)
        excess, distance = np.maximum(false_block - target.max_false_block, 0), grid.compute_distances()

        # An unreviewed subject of an undersampled level may keep its level or be escalated, and nothing else.
        undersampled_levels = dataset.undersampled_levels
        constraints = [
            (self._measurements[sample.id], {ActionLevel.from_action(sample.decision.action), ActionLevel.ESCALATE})
            for sample in dataset.unreviewed_samples
            if sample.recorded_level in undersampled_levels
        ]
        is_safe = _count_constraint_violations(grid, constraints) < 0.5
        if self._thresholds[0].signal is None:
            is_safe &= grid.broadcast_axis(1) <= grid.broadcast_axis(0)
        is_safe |= distance == 0
        is_allowed = is_safe & (_count_constraint_violations(grid, self._case_constraints) < 0.5) | (distance == 0)

        def find_best_index(mask: Any, min_intercept: float) -> int:
            shortfalls = np.maximum(min_intercept - intercept, 0)
            return find_min_cost_index(mask, excess, shortfalls, load, false_block, -intercept, distance)

        def build_point(index: int) -> OperatingPoint:
            rates = (rate.flat[index] for rate in (intercept, false_block, load))
            return _build_operating_point(grid.get_threshold_values(index), *rates)

        best, best_without_cases = (find_best_index(mask, target.min_intercept) for mask in (is_allowed, is_safe))
        possible_intercept, possible_load = intercept.flat[best_without_cases], load.flat[best_without_cases]
        shortfall = min(possible_intercept, target.min_intercept) - intercept.flat[best]
        if shortfall > _TOLERANCE or load.flat[best] > possible_load + 0.01:
            notes.append(build_note("held_by_cases", intercept=possible_intercept, load=possible_load))
        bounds = intercept.flat[find_best_index(is_allowed, 0)], intercept.flat[find_best_index(is_allowed, 1)]
        indexes = {best, *(find_best_index(is_allowed, rate) for rate in np.linspace(*bounds, _CURVE_POINT_COUNT))}
        curve = sorted(map(build_point, indexes), key=lambda point: (point.intercept_rate, point.review_load))
        return grid.get_threshold_values(best), curve


def _count_constraint_violations(grid: ThresholdGrid, constraints: Sequence[_Constraint]) -> FloatArray:
    """For each combination of threshold values, count the subjects that get a level which is not allowed for them."""
    measurements = [measurement for measurement, _ in constraints]
    counts = np.zeros(grid.shape)
    for level in ActionLevel:
        counts += grid.sum_weights_at_level(measurements, [level not in levels for _, levels in constraints], level)
    return counts
