"""Evaluates recorded subjects with another version of a policy. It calls no model and writes nothing."""

from collections import Counter
from itertools import islice

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from panguan.concurrency import iterate_cooperatively, run_in_threadpool_if_large
from panguan.errors import InvalidInput
from panguan.matching.personal.detector import MASK_CHARACTER
from panguan.models import Decision, Finding, Subject, Verdict
from panguan.policy.facts import get_nested_value, iter_strings
from panguan.rules import RuleEngine
from panguan.store.ledger_rows import is_erased, subject_from_row
from panguan.store.ledger_search import Filter
from panguan.store.records import LedgerReader, iter_rows_newest_first

_MAX_EXAMPLES_PER_TRANSITION = 5
_MAX_EXCERPT_LENGTH = 120
_COLUMNS = ("decision", "action", "stage", "content", "input", "context", "findings")
_decode_findings = msgspec.json.Decoder(list[Finding]).decode


class VerdictTransition(Struct):
    before: Verdict
    after: Verdict
    count: int


class RuleImpact(Struct):
    """Among the changed verdicts, how often a rule or list newly requests an action, or no longer does."""

    rule: str
    gained: int = 0
    lost: int = 0


class ReplayExample(Struct):
    id: int
    before: Verdict
    after: Verdict
    reviewed: Verdict | None
    # The start of the stored content, or of the facts if there is no content.
    excerpt: str
    rules: list[str]
    reasons: list[str]


class ReviewerAgreement(Struct):
    """Of the `reviewed` decisions, how many agree with the reviewer as recorded (`before`) and replayed (`after`)."""

    reviewed: int = 0
    before: int = 0
    after: int = 0


class ReplayReport(Struct):
    policy: str
    version: str
    total: int = 0
    # Verdicts that differ.
    changed: int = 0
    # Subjects that cannot be judged again: erased, `refused`, or a changed rule reads masked or unmeasured data.
    unknown: int = 0
    # The verdict is the same but the action differs, such as mask instead of allow.
    actions_changed: int = 0
    # How often the candidate raised each input error, such as a fact that it no longer declares.
    refused: dict[str, int] = {}
    moves: list[VerdictTransition] = []
    rules: list[RuleImpact] = []
    examples: list[ReplayExample] = []
    reviewers: ReviewerAgreement = msgspec.field(default_factory=ReviewerAgreement)
    # Older decisions were omitted because of the limit.
    truncated: bool = False


def replay_decisions(
    records: LedgerReader, candidate: RuleEngine, query: Filter | None = None, limit: int | None = None
) -> ReplayReport:
    """Replay the newest `limit` decisions that match `query`, by default all decisions of the candidate's policy."""
    query = query or Filter()
    query = replace(query, policy=query.policy or candidate.policy.name)
    report = ReplayReport(str(query.policy), candidate.policy.ref.version)
    agreement, evaluate, has_signals = report.reviewers, candidate.evaluate, bool(candidate.policy.signal_names)
    transition_counts: Counter[tuple[Verdict, Verdict]] = Counter()
    impacts: dict[str, RuleImpact] = {}
    rows = iter_rows_newest_first(records, query, _COLUMNS)
    for row in iterate_cooperatively(islice(rows, limit)):
        decision_id, reviewed, verdict, action, stage, content, input_json, context_json, findings_json = row
        report.total += 1
        if is_erased(context_json):
            report.unknown += 1
            continue
        subject = subject_from_row(stage, content, input_json, context_json)
        if subject.recall and subject.facts:
            masked_names = [*subject.recall.masked, *_find_masked_facts(candidate, subject)]
            subject.recall = replace(subject.recall, masked=masked_names)
        try:
            decision = run_in_threadpool_if_large(subject.estimate_size(), evaluate, subject)
        except InvalidInput as error:
            report.unknown += 1
            report.refused[error.message] = report.refused.get(error.message, 0) + 1
            continue
        if decision.unknown or (has_signals and _has_missing_signal(candidate, subject, decision, findings_json)):
            report.unknown += 1
            continue
        if reviewed:
            agreement.reviewed += 1
            agreement.before += matches_review(verdict, reviewed)
            agreement.after += matches_review(decision.decision, reviewed)
        if decision.decision != verdict:
            report.changed += 1
            transition = Verdict(verdict), decision.decision
            transition_counts[transition] += 1
            rules, reasons = _add_rule_impacts(impacts, _decode_findings(findings_json), decision.findings)
            if transition_counts[transition] <= _MAX_EXAMPLES_PER_TRANSITION:
                text, review_verdict = content or input_json or "", Verdict(reviewed) if reviewed else None
                excerpt = text if len(text) <= _MAX_EXCERPT_LENGTH else text[:_MAX_EXCERPT_LENGTH] + "…"
                report.examples.append(ReplayExample(decision_id, *transition, review_verdict, excerpt, rules, reasons))
        elif decision.action != action:
            report.actions_changed += 1
    report.truncated = next(rows, None) is not None
    report.moves = [VerdictTransition(*verdicts, count) for verdicts, count in transition_counts.most_common()]
    report.rules = sorted(impacts.values(), key=lambda impact: (-impact.gained - impact.lost, impact.rule))
    return report


def matches_review(verdict: str, review_verdict: str) -> bool:
    """A `review` verdict counts as correct if the reviewer then rejected the subject."""
    return (verdict == Verdict.PASS) == (review_verdict == Verdict.PASS)


def _find_masked_facts(candidate: RuleEngine, subject: Subject) -> list[str]:
    """The candidate may declare a path inside a map that was stored masked because no rule read it."""
    specs = candidate.policy.facts.specs
    values = {name: get_nested_value(subject.facts, name) for name, spec in specs.items() if spec.type != "map"}
    return [name for name in values if any(MASK_CHARACTER in text for _, text in iter_strings(values[name], name))]


def _has_missing_signal(candidate: RuleEngine, subject: Subject, decision: Decision, findings_json: str) -> bool:
    """Return whether a rule is newly unevaluable because it reads a signal that was not recorded."""
    if not (rule_ids := _get_unevaluable_rules(decision.findings)):
        return False
    rule_ids -= _get_unevaluable_rules(_decode_findings(findings_json))
    missing_signals = {f"signals.{name}" for name in candidate.policy.signal_names if name not in subject.signals}
    rules = candidate.policy.rules
    return any(rule.id in rule_ids and not missing_signals.isdisjoint(rule.when.referenced_variables) for rule in rules)


def _get_unevaluable_rules(findings: list[Finding]) -> set[str]:
    return {finding.rule for finding in findings if finding.unevaluable and not finding.shadow}


def _add_rule_impacts(
    impacts: dict[str, RuleImpact], before: list[Finding], after: list[Finding]
) -> tuple[list[str], list[str]]:
    """Count in `impacts` the rules whose findings differ, and return those rules and the reasons for the change."""
    old_findings, new_findings = _index_effective_findings(before), _index_effective_findings(after)
    gained = {finding.rule: finding for key, finding in new_findings.items() if key not in old_findings}
    lost = {finding.rule: finding for key, finding in old_findings.items() if key not in new_findings}
    for rule in gained | lost:
        impact = impacts.setdefault(rule, RuleImpact(rule))
        impact.gained += rule in gained
        impact.lost += rule not in gained
    return list(gained | lost), [finding.reason for finding in (gained or lost).values()]


def _index_effective_findings(findings: list[Finding]) -> dict[tuple[object, ...], Finding]:
    effective = [finding for finding in findings if (finding.action or finding.points) and finding.is_effective]
    return {(finding.rule, finding.action, finding.points): finding for finding in effective}
