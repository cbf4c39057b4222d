"""Compiled rules, and the selection of the winners among the soft rules that fired."""

from collections.abc import Iterable
from typing import Any

from panguan.models import STRICTNESS, Action, Finding
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.expressions import Environment, Scope, Template
from panguan.policy.schema import PolicySpec, RuleSpec, Weighting
from panguan.validation import format_suggestion


class Rule:
    """A rule, or the policy's `otherwise`, with its expressions compiled."""

    def __init__(self, environment: Environment, spec: RuleSpec, default_reason: str) -> None:
        self.spec, self.id, self.action = spec, spec.id, spec.action
        self.when = environment.compile_condition(spec.when)
        self.tested_lists = self.when.get_tested_members("hits") + self.when.get_tested_members("weak_hits")
        self.reason = Template(environment, spec.reason or default_reason.replace("{", "{{").replace("}", "}}"))
        self._output_templates = {
            key: Template(environment, value) if isinstance(value, str) and "{" in value else value
            for key, value in spec.set.items()
        }

    def render_outputs(self, scope: Scope) -> dict[str, Any]:
        return {key: _render_output_value(value, scope) for key, value in self._output_templates.items()}

    def is_compatible_with(self, other: Rule) -> bool:
        outputs = self.spec.set.items()
        return self.action == other.action and all(other.spec.set.get(key, value) == value for key, value in outputs)


def _render_output_value(value: Any, scope: Scope) -> Any:
    if isinstance(value, Template):
        return value.render_text(scope)
    # Copied, so that a caller who edits a decision's outputs does not edit the policy.
    if isinstance(value, list):
        return [_render_output_value(item, scope) for item in value]
    return {key: _render_output_value(item, scope) for key, item in value.items()} if isinstance(value, dict) else value


class WeightingSelector:
    """Named sets of weights, and the `by` expression that selects one for a subject."""

    def __init__(self, environment: Environment, weights: dict[str, dict[str, float]], selector: str | None) -> None:
        if "default" not in weights:
            raise ValueError('one set of weights must be named "default".')
        self.weights = weights
        self.weight_keys = list(dict.fromkeys(key for weighting in weights.values() for key in weighting))
        self._selector_expression = environment.compile_expression(selector) if selector else None

    def select_weights(self, scope: Scope) -> tuple[str, dict[str, float]]:
        selector, values = self._selector_expression, scope.values
        # A bare variable needs no call into CEL.
        name = selector and (values[selector.text] if selector.text in values else scope.evaluate_expression(selector))
        if not isinstance(name, str) or name not in self.weights:
            name = "default"
        return name, self.weights[name]

    def validate_keys(self, keys: Iterable[str], key_type: str) -> None:
        for key in keys:
            if key not in self.weight_keys:
                raise ValueError(f'the {key_type} "{key}" has no weight.{format_suggestion(key, self.weight_keys)}')


class Arbiter:
    def __init__(
        self, environment: Environment, policy_spec: PolicySpec, messages: dict[str, str], diagnostics: Diagnostics
    ) -> None:
        spec = policy_spec.arbitration
        self._messages = messages
        self._margin = spec.margin if spec else 0.0
        self._weighting_selector: WeightingSelector | None = None
        if spec:
            with diagnostics.capture_errors(("arbitration",), "arbitration"):
                self._weighting_selector = WeightingSelector(environment, spec.weightings, spec.by)
        for index, rule in enumerate(policy_spec.rules):
            with diagnostics.capture_errors(("rules", index, "concerns"), f'rule "{rule.id}"'):
                if rule.concerns and not spec:
                    raise ValueError("concerns have no effect without arbitration.weightings.")
                if self._weighting_selector:
                    self._weighting_selector.validate_keys(rule.concerns, "concern")

    def select_winners(self, fired_rules: list[Rule], scope: Scope) -> tuple[list[Rule], Finding | None]:
        """The finding explains how a conflict was resolved. It has an action only if there is no winner."""
        max_priority = max(rule.spec.priority for rule in fired_rules)
        tied_rules = [rule for rule in fired_rules if rule.spec.priority == max_priority]
        if self._weighting_selector is None or all(a.is_compatible_with(b) for a in tied_rules for b in tied_rules):
            action = max((rule.action for rule in tied_rules if rule.action), key=STRICTNESS.__getitem__)
            return [rule for rule in tied_rules if rule.action == action], None
        return self._select_by_weight(tied_rules, *self._weighting_selector.select_weights(scope))

    def _select_by_weight(self, rules: list[Rule], weighting: str, weights: Weighting) -> tuple[list[Rule], Finding]:
        scores = {
            rule.id: round(sum(weights.get(concern, 0) * level for concern, level in rule.spec.concerns.items()), 4)
            for rule in rules
        }
        ranked_rules = sorted(rules, key=lambda rule: -scores[rule.id])
        best = ranked_rules[0]
        runner_up = next((rule for rule in ranked_rules if not rule.is_compatible_with(best)), None)
        score_gap = round(scores[best.id] - (scores[runner_up.id] if runner_up else 0), 4)
        winners: list[Rule] = []
        if not scores[best.id]:
            action, message_key = Action.BLOCK, "no_answer"
        elif score_gap < self._margin or not score_gap:
            action, message_key = Action.ESCALATE, "too_close"
        else:
            action, message_key = None, "weighed"
            for rule in ranked_rules:
                if all(map(rule.is_compatible_with, winners)):
                    winners.append(rule)
        summary = self._messages["comma"].join(f"{rule.id} {scores[rule.id]:g}" for rule in ranked_rules)
        template = self._messages[message_key]
        reason = template.format(weighting=weighting, scores=summary, rule=best.id, margin=self._margin)
        return winners, Finding("arbitration", action, reason)
