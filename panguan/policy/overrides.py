"""The final action of a decision, after a confirmation, the last regeneration or a second opinion."""

from msgspec.structs import replace

from panguan.models import STRICTNESS, VERDICT_BY_ACTION, Action, Finding, Subject, Verdict
from panguan.policy.arbitration import Rule
from panguan.policy.compiler import Policy

_ACTION_BY_OPINION: dict[Verdict | None, Action] = {Verdict.PASS: Action.ALLOW, Verdict.REJECT: Action.BLOCK}
_DEFECT_RULE_IDS = {"too_short", "too_long", "cut_off", "looping", "echo", "refusal"}


def get_strictest_action(findings: list[Finding]) -> Action:
    action = Action.ALLOW
    for finding in findings:
        if finding.action and STRICTNESS[finding.action] > STRICTNESS[action] and finding.is_effective:
            action = finding.action
    return action


def apply_overrides(
    policy: Policy, subject: Subject, findings: list[Finding], effective_rules: list[Rule]
) -> tuple[list[Finding], list[Rule]]:
    """Return `findings` with the overrides of `subject` applied, and the `effective_rules` that are not overruled."""
    exempt_ids = _DEFECT_RULE_IDS | {rule.id for rule in effective_rules if rule.spec.level == "hard"}

    def filter_findings(action: Action) -> list[Finding]:
        return [finding for finding in findings if finding.action is action and finding.is_effective]

    overruled: set[Finding] = set()
    added_findings = []
    if subject.confirmed and (matches := filter_findings(Action.CONFIRM)):
        overruled.update(matches)
        added_findings.append(Finding("confirmed", Action.ALLOW, policy.messages["confirmed"]))
    if subject.exhausted and (matches := filter_findings(Action.REGENERATE)):
        overruled.update(matches)
        added_findings.append(Finding("exhausted", Action.ESCALATE, policy.messages["exhausted"]))
    if (opinion := subject.opinion) and VERDICT_BY_ACTION[get_strictest_action(findings)] is Verdict.REVIEW:
        for finding in filter_findings(Action.ESCALATE) if opinion.verdict is Verdict.PASS else ():
            # A second opinion overrules only the score, weak hits and soft rules.
            if not (finding.unevaluable or finding.strength == "sure" or finding.rule in exempt_ids):
                overruled.add(finding)
        reason = policy.messages["opinion"].format(reason=opinion.reason)
        added_findings.append(Finding("second_opinion", _ACTION_BY_OPINION.get(opinion.verdict), reason))
    overruled_ids = {finding.rule for finding in overruled}
    updated = [replace(finding, overruled=True) if finding in overruled else finding for finding in findings]
    return updated + added_findings, [rule for rule in effective_rules if rule.id not in overruled_ids]
