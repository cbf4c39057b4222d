"""Records the results that depend on personal data, so that a subject stored masked can be replayed."""

from collections.abc import Mapping
from typing import Any

from panguan.models import ReplaySnapshot, Signal, Subject
from panguan.policy.compiler import Policy
from panguan.policy.cooccurrence import LocatedHit
from panguan.policy.expressions import Expression, Scope, Unevaluable, format_value
from panguan.policy.facts import get_nested_value
from panguan.policy.word_lists import compute_short_hash, find_personal_data_spans


def build_snapshot(
    policy: Policy,
    subject: Subject,
    masked_subject: Subject,
    fact_texts: list[tuple[str, str]],
    hits: list[LocatedHit],
    scope: Scope | None,
    signals: Mapping[str, Signal],
) -> tuple[ReplaySnapshot, list[str]]:
    """Implement `RuleEngine.build_replay_snapshot`. `hits`, `scope` and `signals` come from evaluating `subject`."""
    masked_names = _find_masked_variables(policy, subject, masked_subject)
    outcomes: dict[str, Any] = {}
    quoted_values = []
    for expression in policy.environment.compiled_expressions.values():
        if scope and not set(masked_names).isdisjoint(expression.referenced_variables):
            outcome = scope.evaluate_expression(expression)
            is_safe = _is_safe_to_store(outcome, expression)
            outcomes[expression.key] = outcome if is_safe else None
            if not (is_safe or isinstance(outcome, Unevaluable) or expression.text == "content"):
                quoted_values.append(format_value(scope.display_values.get(expression.text, outcome)))
    if scope and (risk_evaluator := policy.stage_plans[subject.stage].risk_evaluator):
        outcomes |= risk_evaluator.find_matched_rows(scope, masked_names)
    for name, key in policy.model_keys.items():
        if name in signals and "content" in masked_names:
            outcomes[key] = [signals[name].value, signals[name].spans]
    hashed_hits = [
        (hit.list_name, compute_short_hash(hit.word), field, hit.start, hit.end, hit.via, hit.is_sure)
        for hit, field in hits
    ]
    spans = find_personal_data_spans(subject.content, fact_texts)
    return ReplaySnapshot(masked_names, policy.word_lists.fingerprints, hashed_hits, spans, outcomes), quoted_values


def _find_masked_variables(policy: Policy, subject: Subject, masked_subject: Subject) -> list[str]:
    """Return the variables that masking changed, and the facts that are derived from them."""
    facts, masked_facts = subject.facts, masked_subject.facts
    variables = [name for name, fact in policy.facts.specs.items() if fact.type != "map"]
    names = [name for name in variables if get_nested_value(facts, name) != get_nested_value(masked_facts, name)]
    if subject.content != masked_subject.content:
        names.append("content")
    for name, expression in (policy.early_derivations | policy.late_derivations).items():
        if not set(names).isdisjoint(expression.referenced_variables):
            names.append(name)
    return names


def _is_safe_to_store(outcome: Any, expression: Expression) -> bool:
    """Accept only a string literal of `expression` or a small number. Any other value could be personal data."""
    if isinstance(outcome, str):
        return f'"{outcome}"' in expression.text.replace("'", '"')
    return isinstance(outcome, int | float) and abs(outcome) < 10_000
