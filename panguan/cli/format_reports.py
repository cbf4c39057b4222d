"""Terminal output for replay reports and case reports."""

from panguan.cli.printing import format_percentage, print_line, print_table
from panguan.evaluation.case_runner import CaseReport
from panguan.evaluation.replay import ReplayReport


def print_cases(report: CaseReport) -> None:
    for failure in report.failure_messages:
        print_line(f"FAILED {failure}", "red")
    print_line(f"{report.policy}@{report.version}: {report.passed} passed, {report.failed} failed")
    if report.unreached:
        print_line(f"  No case reaches: {', '.join(report.unreached)}", "yellow")


def print_replay(report: ReplayReport) -> None:
    qualifier = "the newest " * report.truncated
    changed = f"{report.changed:,} changed ({format_percentage(report.changed, report.total)})"
    scope = f"{report.policy}@{report.version} on {qualifier}{report.total:,} decisions"
    print_line(f"{scope}: {changed}, {report.unknown:,} unknown", "bold")
    if report.actions_changed:
        print_line(f"{report.actions_changed:,} more keep their verdict by another action.")
    if masked_count := report.unknown - sum(report.refused.values()):
        print_line(f"{masked_count:,} are unknown: erased, or a changed rule reads masked data or a missing signal.")
    for message, count in report.refused.items():
        print_line(f"{count:,} would be refused: {message}")
    if (agreement := report.reviewers).reviewed:
        before, after = (format_percentage(count, agreement.reviewed) for count in (agreement.before, agreement.after))
        print_line(f"Agreement with reviewers on {agreement.reviewed:,} decisions: {before} → {after}")
    if not report.changed:
        return
    transitions = [(transition.before, transition.after, transition.count) for transition in report.moves]
    print_table(["was", "would be", "count"], transitions, "\nMoves")
    causes = [(cause.rule, cause.gained, cause.lost) for cause in report.rules]
    print_table(["rule", "newly fires", "no longer fires"], causes, "\nRules behind them")
    examples = []
    for case in report.examples:
        excerpt = " ".join(case.excerpt[:40].split())
        examples.append((case.id, f"{case.before} → {case.after}", case.reviewed, ", ".join(case.rules), excerpt))
    print_table(["id", "move", "reviewer", "rules", "subject"], examples, "\nExamples (panguan explain ID)")
