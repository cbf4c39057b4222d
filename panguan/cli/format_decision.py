"""Terminal output for a decision."""

import json

from rich.text import Text

from panguan.cli.printing import create_console, sanitize_text
from panguan.models import Decision, Finding, Verdict
from panguan.store.ledger_rows import DecisionRecord

_COLOURS = {Verdict.PASS: "green", Verdict.REVIEW: "yellow", Verdict.REJECT: "red"}


def print_decision(decision: Decision) -> None:
    console = create_console()
    total = "" if decision.total_score is None else f"  score {decision.total_score:g}"
    policy = f"{decision.policy.name}@{decision.policy.version}"
    heading = f"  {decision.action}{total}  #{decision.id}  {policy}  {decision.source}"
    console.print(Text.assemble((decision.decision.upper(), f"bold {_COLOURS[decision.decision]}"), heading))
    if decision.content is not None:
        console.print("", _highlight_findings(decision, brackets=not console.is_terminal), "", sep="\n")
    if decision.scores:
        parts = [f"{name} {score:g} → {decision.weighted[name]:g}" for name, score in decision.scores.items()]
        console.print("scores    " + "  ".join(parts))
    lines = {
        "keywords": ", ".join(decision.hit_keywords),
        "signals": "  ".join(f"{name} {signal.error or signal.value}" for name, signal in decision.signals.items()),
        "outputs": _format_json(decision.outputs),
        "token": decision.confirm_token,
    }
    for label, text in (lines | (_describe_record(decision) if isinstance(decision, DecisionRecord) else {})).items():
        if text:
            console.print(sanitize_text(f"{label:<10}{text}"))
    for finding in decision.findings:
        console.print(sanitize_text(_format_finding(finding)), style="" if finding.is_effective else "dim")


def _highlight_findings(decision: Decision, brackets: bool) -> Text:
    """With `brackets`, for output that has no colours, each span is enclosed in ⟦ and ⟧."""
    content = sanitize_text(decision.content or "")
    findings = (finding for finding in decision.findings if not finding.field)
    spans = sorted((finding.start, finding.end) for finding in findings if finding.start is not None and finding.end)
    text, position = Text(), 0
    for start, end in spans:
        if end > position:
            hit = content[max(start, position) : end]
            text.append(content[position:start])
            text.append(f"⟦{hit}⟧" if brackets else hit, style="bold reverse red")
            position = end
    return text.append(content[position:])


def _format_finding(finding: Finding) -> str:
    notes = [finding.action, finding.via, finding.field, finding.points and f"{finding.points:+g}", finding.owner]
    notes += [name for name in ("shadow", "overruled") if getattr(finding, name)]
    return f"- {finding.rule} [{', '.join(str(note) for note in notes if note)}] {finding.reason}"


def _describe_record(record: DecisionRecord) -> dict[str, str | None]:
    usage = record.usage
    cost = "" if usage.cost is None else f", cost {usage.cost:g}"
    tokens = f"{usage.prompt_tokens}+{usage.completion_tokens} tokens"
    model = f"{record.model}, prompt {record.prompt_version}, {tokens}{cost}"
    reviews = [f"{item.decision} by {item.reviewer} at {item.created_at}: {item.reason}" for item in record.reviews]
    return {
        "recorded": f"{record.created_at} for {record.caller}, stage {record.stage}, request {record.request_id}",
        "input": _format_json(record.input),
        "details": _format_json(record.details),
        "model": record.model and model,
        "time": f"rules {record.rules_ms:g} ms" + (f", model {record.model_ms:.0f} ms" if record.model_ms else ""),
        "attempts": ", ".join(attempt.outcome for attempt in record.attempts),
        "reviews": "; ".join([*reviews, *(["waiting in the queue"] if record.queued else [])]),
    }


def _format_json(value: dict[str, object]) -> str:
    return json.dumps(value, ensure_ascii=False) if value else ""
