"""The thresholds of a policy that tuning may change, and how to write new values into its YAML."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from panguan.errors import InvalidInput
from panguan.lab.tune.samples import ActionLevel
from panguan.policy.compiler import Policy
from panguan.policy.source_bundle import PolicySource
from panguan.policy.yaml_editor import YamlEditor, get_entries, get_items

_SIGNAL_THRESHOLD_PATTERN = re.compile(
    r"((?:models|signals)\.(\w+)\s*(>=?)\s*)(\d*\.?\d+)(?=\s*(?:$|&&|\)|[\"'#]))", re.M
)
_NON_CONJUNCTION_PATTERN = re.compile(r"\|\||\?|!\s*\(|\)\s*[=!]=")


@dataclass(frozen=True)
class TunableThreshold:
    """A score threshold, which fires for a lower total, or a rule's threshold, which fires for a higher `signal`."""

    name: str
    value: float
    level: ActionLevel
    is_inclusive: bool
    signal: str | None = None
    # The rule's `when` has other conditions besides the threshold.
    has_extra_conditions: bool = False


def find_tunable_thresholds(policy: Policy) -> list[TunableThreshold]:
    thresholds, config = [], policy.spec.decision
    if policy.scoring:
        for name, value, level, includes_equal in (
            ("pass_threshold", config.pass_threshold, ActionLevel.ESCALATE, config.pass_include_equal),
            ("review_threshold", config.review_threshold, ActionLevel.REJECT, config.review_include_equal),
        ):
            thresholds.append(TunableThreshold(name, value, level, not includes_equal))
    for rule in policy.rules:
        when, level = rule.spec.when.strip(), ActionLevel.from_action(rule.action or "allow")
        matches = list(_SIGNAL_THRESHOLD_PATTERN.finditer(when))
        if len(matches) == 1 and level and not (rule.spec.shadow or _NON_CONJUNCTION_PATTERN.search(when)):
            comparison, signal, operator, number = matches[0].group(0, 2, 3, 4)
            is_inclusive = operator == ">="
            thresholds.append(TunableThreshold(rule.id, float(number), level, is_inclusive, signal, comparison != when))
    return thresholds


def apply_threshold_values(source: PolicySource, values: Mapping[TunableThreshold, float]) -> PolicySource:
    for threshold, value in values.items():
        if value != threshold.value:
            rewrite = _rewrite_signal_threshold if threshold.signal else _rewrite_score_threshold
            source = source.copy_with_files(rewrite(source, threshold.name, f"{value:g}"))
    return source


def _rewrite_score_threshold(source: PolicySource, key: str, value: str) -> dict[str, str]:
    editor = YamlEditor(source.files[source.entry])
    editor.set_value(("decision", key), value)
    return {source.entry: editor.apply_edits()}


def _rewrite_signal_threshold(source: PolicySource, rule_id: str, value: str) -> dict[str, str]:
    """Rewrite the first `when` of `rule_id`, searching the policy's own file and then its bases."""
    file: str | None = source.entry
    while file:
        editor = YamlEditor(source.files[file])
        rules = map(get_entries, get_items(editor.find_node("rules")))
        if when := next((rule.get("when") for rule in rules if "id" in rule and rule["id"].value == rule_id), None):
            new_text, match_count = _SIGNAL_THRESHOLD_PATTERN.subn(rf"\g<1>{value}", editor.get_text(when), 1)
            if not match_count:
                break
            editor.replace_node(when, new_text)
            return {file: editor.apply_edits()}
        file = next((base for key, base in source.bases.items() if key.startswith(f"{file} extends ")), None)
    raise InvalidInput(f'The threshold of the rule "{rule_id}" cannot be rewritten. Write it in `when` as a number.')
