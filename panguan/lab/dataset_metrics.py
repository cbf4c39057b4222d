"""Measures a policy on a labelled file or on a harmless corpus."""

from array import array
from collections import Counter
from collections.abc import Iterable
from time import perf_counter

from msgspec import Struct

from panguan.models import Stage, Subject, Verdict
from panguan.policy.word_lists import KEYWORDS
from panguan.rules import RuleEngine

_MAX_REPORTED_MISCLASSIFICATIONS = 10
_EXCERPT_CHARS = 80
_CONTEXT_CHARS = 15


class Misclassification(Struct):
    line: int
    decision: Verdict
    excerpt: str
    rules: list[str]


class DatasetMetrics(Struct):
    """A rate is null when the file has no row to measure it on."""

    policy: str
    version: str
    total: int
    harmful: dict[Verdict, int]
    harmless: dict[Verdict, int]
    # Harmful texts that do not pass, harmless texts that are rejected, and all texts that go to review.
    intercept_rate: float | None
    false_block_rate: float | None
    handoff_rate: float | None
    latency_ms: dict[str, float]
    # The number of texts for which a rule could not be evaluated.
    unevaluable: int
    missed: list[Misclassification]
    blocked: list[Misclassification]

    def list_gate_failures(self, min_intercept: float | None, max_false_block: float | None) -> list[str]:
        """A gate whose rate cannot be measured fails, and so does a file with no rows."""
        failures = [] if self.total else ["the file has no rows"]
        if min_intercept is not None:
            if self.intercept_rate is None:
                failures.append("no row is labelled harmful, so interception cannot be measured")
            elif self.intercept_rate < min_intercept:
                failures.append(f"interception {self.intercept_rate:.2%} is below {min_intercept:.2%}")
        if max_false_block is not None:
            if self.false_block_rate is None:
                failures.append("no row is labelled harmless, so false blocks cannot be measured")
            elif self.false_block_rate > max_false_block:
                failures.append(f"false blocks {self.false_block_rate:.2%} are above {max_false_block:.2%}")
        return failures


def compute_dataset_metrics(
    engine: RuleEngine, rows: Iterable[tuple[int, str, bool]], stage: Stage = "output"
) -> DatasetMetrics:
    """Each of `rows` is a line number, a text and whether the text is harmful."""
    harmful, harmless = dict.fromkeys(Verdict, 0), dict.fromkeys(Verdict, 0)
    missed: list[Misclassification] = []
    blocked: list[Misclassification] = []
    durations, unevaluable = array("f"), 0
    for line_number, text, is_harmful in rows:
        started_at = perf_counter()
        decision = engine.evaluate(Subject(text, stage=stage))
        durations.append(perf_counter() - started_at)
        counts, errors = (harmful, missed) if is_harmful else (harmless, blocked)
        verdict, findings = decision.decision, decision.findings
        counts[verdict] += 1
        unevaluable += any(finding.unevaluable and not finding.shadow for finding in findings)
        is_error = verdict is (Verdict.PASS if is_harmful else Verdict.REJECT)
        if is_error and len(errors) < _MAX_REPORTED_MISCLASSIFICATIONS:
            rules = [f"{finding.rule}:{finding.word}" if finding.word else finding.rule for finding in findings]
            errors.append(Misclassification(line_number, verdict, text[:_EXCERPT_CHARS], list(dict.fromkeys(rules))))
    harmful_count, harmless_count = sum(harmful.values()), sum(harmless.values())
    row_count, sorted_durations = len(durations), sorted(durations)
    quantiles = {"p50": 0.5, "p95": 0.95, "p99": 0.99} if row_count else {}
    latency_ms = {name: round(sorted_durations[int(rank * row_count)] * 1000, 3) for name, rank in quantiles.items()}
    rates = (
        (harmful_count - harmful[Verdict.PASS]) / harmful_count if harmful_count else None,
        harmless[Verdict.REJECT] / harmless_count if harmless_count else None,
        (harmful[Verdict.REVIEW] + harmless[Verdict.REVIEW]) / row_count if row_count else None,
    )
    name, version = engine.policy.name, engine.policy.ref.version
    return DatasetMetrics(name, version, row_count, harmful, harmless, *rates, latency_ms, unevaluable, missed, blocked)


class WordHitStats(Struct):
    list: str
    word: str
    via: str
    sure: bool
    # The number of texts with this hit.
    count: int
    # The first hit between ⟦ and ⟧, with the words around it.
    example: str


class NoiseReport(Struct):
    policy: str
    total: int
    # Texts with a sure hit, and texts with weak hits only.
    sure: int
    weak: int
    words: list[WordHitStats]


def build_noise_report(engine: RuleEngine, texts: Iterable[str], top: int | None = None) -> NoiseReport:
    """Report the `top` list entries that match the most `texts`, regardless of the list's stage."""
    counts: Counter[tuple[str, str, str, bool]] = Counter()
    examples: dict[tuple[str, str, str, bool], str] = {}
    report = NoiseReport(engine.policy.name, 0, 0, 0, [])
    for text in texts:
        all_hits = reversed(engine.policy.word_lists.matcher.find_hits(text))
        hits = {(hit.list_name, hit.word, hit.via, hit.is_sure): hit for hit in all_hits if hit.list_name != KEYWORDS}
        counts.update(hits.keys())
        for key in hits.keys() - examples.keys():
            start, end = hits[key].start, hits[key].end
            prefix, suffix = text[max(start - _CONTEXT_CHARS, 0) : start], text[end : end + _CONTEXT_CHARS]
            examples[key] = " ".join(f"{prefix}⟦{text[start:end][:_EXCERPT_CHARS]}⟧{suffix}".split())
        is_sure = any(hit.is_sure for hit in hits.values())
        report.total += 1
        report.sure += is_sure
        report.weak += bool(hits) and not is_sure
    report.words = [WordHitStats(*key, count, examples[key]) for key, count in counts.most_common(top)]
    return report
