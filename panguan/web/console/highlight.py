"""Splits a text into highlighted segments, on the server because offsets count code points and JavaScript does not."""

from collections.abc import Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from panguan.models import Action, Decision, Finding
from panguan.store.ledger_rows import DecisionRecord
from panguan.web.console.template_filters import format_json_value, iter_leaves

# Where marks overlap, the earlier style is displayed.
_STYLES_BY_PRIORITY = ("sure", "weak", "masked", "muted", "signal", "keyword")
_MAX_EXCERPT_FACTS = 20
_MAX_FIELDS = 500


class Mark(NamedTuple):
    start: int
    end: int
    style: str
    tooltip: str


class Segment(NamedTuple):
    text: str
    style: str | None = None
    tooltip: str = ""


# The name and the value.
type FieldRow = tuple[list[Segment], list[Segment]]


def highlight_content(decision: Decision) -> list[Segment]:
    text = decision.content or ""
    marks = build_marks(decision.findings)
    marks += [Mark(*span, "signal", name) for name, signal in decision.signals.items() for span in signal.spans]
    for word in decision.hit_keywords:
        marks += _mark_first_occurrence(text, word)
    return split_text(text, marks)


def build_marks(findings: Iterable[Finding], field: str | None = None) -> list[Mark]:
    return [
        Mark(finding.start, finding.end, _get_style(finding), finding.reason)
        for finding in findings
        if finding.start is not None and finding.end is not None and finding.field == field
    ]


def _highlight_field_name(path: str, findings: Iterable[Finding]) -> list[Segment]:
    """Highlight all of `path` if a finding matched a map key in it."""
    marks = [
        Mark(0, len(path), _get_style(finding), finding.reason)
        for finding in findings
        if finding.field and finding.field.endswith("#key") and path.startswith(finding.field.removesuffix("#key"))
    ]
    return split_text(path, marks)


def _get_style(finding: Finding) -> str:
    if not finding.is_effective:
        return "muted"
    return "masked" if finding.action is Action.MASK else finding.strength or "sure"


def _mark_first_occurrence(text: str, word: str) -> list[Mark]:
    start = text.find(word)
    return [] if start < 0 else [Mark(start, start + len(word), "keyword", "")]


def split_text(text: str, marks: list[Mark]) -> list[Segment]:
    """Split `text` at the boundaries of `marks`. The segments always concatenate to `text`."""
    marks = sorted(marks, key=lambda mark: _STYLES_BY_PRIORITY.index(mark.style))
    edges = sorted({0, len(text), *(edge for mark in marks for edge in mark[:2] if 0 < edge < len(text))})
    segments = []
    for start, end in pairwise(edges):
        mark = next((mark for mark in marks if mark.start <= start < mark.end), None)
        segments.append(Segment(text[start:end], mark.style, mark.tooltip) if mark else Segment(text[start:end]))
    return segments


def build_excerpt(record: DecisionRecord, query: str = "", width: int = 90) -> list[Segment]:
    """Return `width` characters around `query`, or else around the first match. A record without text uses facts."""
    text, marks = (record.content, build_marks(record.findings)) if record.content else _join_facts(record)
    query_marks = _mark_first_occurrence(text, query) if query else []
    focus = min((mark.start for mark in query_marks or marks), default=0)
    start = max(0, focus - width // 6) if focus > width // 3 else 0
    segments = split_text(text[start : start + width], _shift_marks(marks + query_marks, -start))
    return [Segment("…")] * (start > 0) + segments + [Segment("…")] * (start + width < len(text))


def _join_facts(record: DecisionRecord) -> tuple[str, list[Mark]]:
    text, marks = "", []
    for path, value in islice(iter_leaves(record.input) if record.input else (), _MAX_EXCERPT_FACTS):
        name = path.removeprefix("facts.")
        text += f"{' · ' if text else ''}{name}: "
        marks += _shift_marks(build_marks(record.findings, name), len(text))
        text += format_json_value(value)
    return text, marks


def _shift_marks(marks: list[Mark], offset: int) -> list[Mark]:
    return [mark._replace(start=mark.start + offset, end=mark.end + offset) for mark in marks]


def highlight_fields(values: object, findings: Sequence[Finding]) -> tuple[list[FieldRow], int]:
    """Return a row for each leaf, and the number of omitted leaves. A leaf with a finding is never omitted."""
    rows: list[FieldRow] = []
    omitted_count, matched_fields = 0, {finding.field for finding in findings}
    for name, value in iter_leaves(values):
        if len(rows) < _MAX_FIELDS or name in matched_fields or f"{name}#key" in matched_fields:
            segments = split_text(format_json_value(value), build_marks(findings, name))
            rows.append((_highlight_field_name(name, findings), segments))
        else:
            omitted_count += 1
    return rows, omitted_count
