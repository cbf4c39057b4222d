"""The `guard` extension: its YAML fields, and the facts that it declares."""

from typing import TYPE_CHECKING

from pydantic import Field

from panguan.policy.compiler import Policy, PolicyExtension
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import FactSpec
from panguan.validation import format_suggestion

if TYPE_CHECKING:
    from panguan.features.guard.middleware import GuardMiddleware


class GuardConfig(PolicyExtension["GuardMiddleware"]):
    key = "guard"

    confirm_seconds: float = Field(300, gt=0)
    # Counted from the last change to the trace.
    trace_seconds: float = Field(30 * 86_400, gt=0)
    # NAME -> the id of a rule. Once that rule has fired, the fact trace.NAME is true for the rest of the trace.
    remember: dict[str, str] = Field({}, max_length=8)

    def get_declared_facts(self) -> dict[str, FactSpec]:
        from panguan.features.guard.preferences import FACT_SPECS

        return {
            "user_id": FactSpec(type="id"),
            "tool_name": FactSpec(type="string", match=True),
            "params": FactSpec(type="map"),
            "result": FactSpec(type="map"),
            **{f"trace.{name}": FactSpec(type="boolean", default=False, internal=True) for name in self.remember},
            **FACT_SPECS,
        }

    def build_runtime(self, policy: Policy, diagnostics: Diagnostics) -> GuardMiddleware:
        from panguan.features.guard.middleware import GuardMiddleware
        from panguan.features.guard.preferences import FACT_SPECS

        rule_ids = [rule.id for rule in policy.spec.rules]
        for name, rule_id in self.remember.items():
            if rule_id not in rule_ids:
                message = f'guard: unknown rule "{rule_id}".{format_suggestion(rule_id, rule_ids)}'
                diagnostics.add_error(("guard", "remember", name), message)
        for index, rule in enumerate(policy.spec.rules):
            variables = policy.environment.compile_expression(rule.when).referenced_variables
            if rule.level == "hard" and not FACT_SPECS.keys().isdisjoint(variables):
                message = f'rule "{rule.id}" reads a preference, so it needs `level: soft`.'
                diagnostics.add_error(("rules", index), message)
        return GuardMiddleware(self.confirm_seconds, self.trace_seconds, self.remember, policy.spec.decision.regenerate)
