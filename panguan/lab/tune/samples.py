"""The recorded decisions that tuning uses, and the sampling weight of each reviewed decision."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import chain, islice
from typing import Any

import msgspec

from panguan.concurrency import iterate_cooperatively, run_in_threadpool_if_large
from panguan.errors import InvalidInput
from panguan.models import VERDICT_BY_ACTION, Action, Decision, Signal, Subject, Verdict
from panguan.rules import RuleEngine
from panguan.store.ledger_rows import subject_from_row
from panguan.store.records import SAMPLE_COLUMNS, Filter, count_actions, iter_reviewed_decisions
from panguan.store.repositories import Repositories

MAX_REVIEWED_SAMPLES = 10_000
MAX_TRAFFIC_SAMPLES = 5_000
_MAX_CHARACTERS = 5_000_000
# A stratum with fewer reviews than this is not representative of its unreviewed decisions.
MIN_STRATUM_SAMPLE_SIZE = 10
_decode_signals = msgspec.json.Decoder(dict[str, Signal]).decode


class ActionLevel(IntEnum):
    """Actions, grouped by their effect on the rates and on the review queue."""

    PASS = 0
    CONFIRM = 1
    ESCALATE = 2
    REJECT = 3

    @classmethod
    def from_action(cls, action: str) -> ActionLevel:
        verdict = VERDICT_BY_ACTION[Action(action)]
        return cls[(action if verdict is Verdict.REVIEW else verdict).upper()]


@dataclass
class HistoricalSample:
    """A recorded subject, and the active version's decision on it."""

    id: int
    subject: Subject
    decision: Decision
    recorded_level: ActionLevel
    # The decision is older than one of the policy's models, which may have been trained on it.
    predates_model: bool
    is_harmful: bool = False
    # It was reviewed because of an objection or a ticket, so it does not represent other decisions.
    has_selection_bias: bool = False
    weight: float = 1.0


class Stratum(msgspec.Struct):
    """The decisions that were recorded with one outcome. Each `sampled` decision represents `weight` of them."""

    outcome: str
    decisions: int
    reviewed: int
    sampled: int
    # Null if too few were reviewed to represent the others.
    weight: float | None


class TuningDataset:
    def __init__(self, store: Repositories, engine: RuleEngine, since: str | None) -> None:
        name = engine.policy.name
        self.skipped_count = 0
        self.reviewed_samples: list[HistoricalSample] = []
        for row in _limit_rows(iter_reviewed_decisions(store.database, name, since), MAX_REVIEWED_SAMPLES):
            if sample := _build_sample(engine, row):
                sample.is_harmful = row.ruling == Verdict.REJECT
                is_escalated = sample.recorded_level == ActionLevel.ESCALATE
                has_ticket = not is_escalated and msgspec.json.decode(row.context).get("ticket")
                sample.has_selection_bias = bool(row.objected or has_ticket)
                self.reviewed_samples.append(sample)
            else:
                self.skipped_count += 1
        self.harmful_samples = [sample for sample in self.reviewed_samples if sample.is_harmful]
        self.harmless_samples = [sample for sample in self.reviewed_samples if not sample.is_harmful]
        reviewed_by_id = {sample.id: sample for sample in self.reviewed_samples}
        search = store.records.create_search(Filter(policy=name, since=since))
        pages = search.iter_pages(SAMPLE_COLUMNS, 500, newest_first=True)
        rows = _limit_rows(chain.from_iterable(pages), MAX_TRAFFIC_SAMPLES)
        samples = (reviewed_by_id.get(row.id) or _build_sample(engine, row) for row in rows)
        self.traffic_samples = [sample for sample in samples if sample]
        self.unreviewed_samples = [sample for sample in self.traffic_samples if sample.id not in reviewed_by_id]
        totals: Counter[ActionLevel] = Counter()
        for action, count in count_actions(store.database, name, since).items():
            totals[ActionLevel.from_action(action)] += count
        self.strata = {level: self._assign_stratum_weights(level, totals[level]) for level in sorted(totals)}

    def _assign_stratum_weights(self, level: ActionLevel, decision_count: int) -> Stratum:
        reviewed = [sample for sample in self.reviewed_samples if sample.recorded_level == level]
        sampled = [sample for sample in reviewed if not sample.has_selection_bias]
        unreviewed_count = max(decision_count - len(reviewed), 0)
        weight = None
        if len(sampled) >= min(MIN_STRATUM_SAMPLE_SIZE, unreviewed_count):
            weight = 1 + unreviewed_count / max(len(sampled), 1)
            for sample in sampled:
                sample.weight = weight
        return Stratum(level.name.lower(), decision_count, len(reviewed), len(sampled), weight and round(weight, 2))

    @property
    def undersampled_levels(self) -> set[ActionLevel]:
        return {level for level, stratum in self.strata.items() if stratum.weight is None}


def _limit_rows(rows: Iterable[Any], limit: int) -> Iterator[Any]:
    character_count = 0
    for row in iterate_cooperatively(islice(rows, limit)):
        yield row
        character_count += len(row.content or "") + len(row.input or "")
        if character_count > _MAX_CHARACTERS:
            return


def evaluate_subject(engine: RuleEngine, subject: Subject) -> Decision:
    return run_in_threadpool_if_large(subject.estimate_size(), engine.evaluate, subject)


def _build_sample(engine: RuleEngine, row: Any) -> HistoricalSample | None:
    """Return None if the subject was erased or cannot be evaluated again."""
    subject = subject_from_row(row.stage, row.content, row.input, row.context)
    # Other thresholds would have requested other second opinions, so the rates measure the rules alone.
    subject.opinion = None
    try:
        decision = evaluate_subject(engine, subject)
    except InvalidInput:
        return None
    if decision.unknown or (subject.content is None and not subject.facts):
        return None
    signals = decision.signals
    if subject.content is not None and any(finding.unevaluable for finding in decision.findings):
        rules = engine.policy.stage_plans[subject.stage].rules
        variables = {name for rule in rules for name in rule.when.referenced_variables}
        if any(f"signals.{name}" in variables and name not in signals for name in engine.policy.signal_names):
            return None
    recorded_signals = _decode_signals(row.signals or "{}")
    predates_model = any(recorded_signals.get(name) != signals.get(name) for name in engine.policy.models)
    return HistoricalSample(row.id, subject, decision, ActionLevel.from_action(row.action), predates_model)
