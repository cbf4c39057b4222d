"""The `world` policy extension: the facts that it declares, and its requirements on the rules."""

import json
import re

from panguan.features.world.definition import COMMON_RULE_STEPS, WorldDefinition
from panguan.features.world.move_evaluator import MoveEvaluator
from panguan.features.world.spec import ENTITY_TYPES, WorldSpec, to_fact_type
from panguan.models import VERDICT_BY_ACTION, Verdict
from panguan.policy.compiler import Policy, PolicyExtension, StagePlan
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import ALL_STAGES, FactSpec

_MOVE_ERROR_FACTS = ("move.failed", "move.problem", "move.absent", "move.unheld", "move.taken")
_FACT_NAME_PATTERN = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)


class WorldConfig(WorldSpec, PolicyExtension[MoveEvaluator]):
    key = "world"

    def get_declared_facts(self) -> dict[str, FactSpec]:
        types = dict.fromkeys(("action_type", *_MOVE_ERROR_FACTS, "move.skill_cost", "actor.id"), "string")
        roles = list(self.fixed_roles.items())
        for action in self.actions.values():
            roles += [(role, slot.type) for role, slot in action.slots.items() if slot.type in ENTITY_TYPES]
            for name, slot in action.parameters.items():
                if slot.type not in ENTITY_TYPES:
                    types[f"parameters.{name}"] = slot.type
        for role, entity_type in roles:
            types |= {f"{role}.id": "string", f"{role}.name": "string"}
            for name, attribute in self.attribute_schemas[entity_type].items():
                types[f"{role}.{name}"] = to_fact_type(attribute.type)
                if attribute.type == "item":
                    types |= {f"{role}.{name}_held": "boolean", f"{role}.{name}_name": "string"}
        facts = {
            name: FactSpec(type=to_fact_type(type_name), internal=True, match=name.startswith("parameters."))
            # `build_runtime` reports an invalid name, with its line in the YAML file.
            for name, type_name in types.items()
            if _FACT_NAME_PATTERN.fullmatch(name)
        }
        facts |= {name: FactSpec(type="string", default="", internal=True) for name in _MOVE_ERROR_FACTS}
        facts["move.skill_cost"] = FactSpec(type="integer", default=0, internal=True)
        # Derived rather than recorded, so that a replay shows the effect of a changed cost.
        costs = json.dumps({name: action.cost for name, action in self.actions.items()}, ensure_ascii=False)
        derive = f"{costs}[action_type] + move.skill_cost" if self.actions else "0"
        return facts | {"move.cost": FactSpec(type="integer", derive=derive, internal=True)}

    def build_runtime(self, policy: Policy, diagnostics: Diagnostics) -> MoveEvaluator:
        _require_common_rules(policy, diagnostics)
        # A move that cannot be parsed or bound is evaluated at the stage `input`, without the facts that rules read.
        for rule in policy.rules:
            if "stage" not in rule.spec.model_fields_set:
                rule.spec = rule.spec.model_copy(update={"stage": ["action"]})
        policy.stage_plans = {stage: StagePlan(policy, stage) for stage in ALL_STAGES}
        return MoveEvaluator(WorldDefinition(self, policy, diagnostics), diagnostics)


def _require_common_rules(policy: Policy, diagnostics: Diagnostics) -> None:
    rule_indexes = {rule.id: index for index, rule in enumerate(policy.spec.rules)}
    if not rule_indexes.keys() >= COMMON_RULE_STEPS.keys():
        fix = "Add `extends: world-base` (or `world-base-en`) at the top."
        diagnostics.add_error(("world",), f"a world needs the rules that are common to all games. {fix}")
        return
    for rule_id in COMMON_RULE_STEPS:
        rule = policy.spec.rules[rule_indexes[rule_id]]
        stops_move = rule.action is not None and VERDICT_BY_ACTION[rule.action] is not Verdict.PASS
        if not stops_move or rule.shadow or not rule.enabled or rule.level != "hard":
            message = f'rule "{rule_id}": a common rule must be hard, enabled and not shadow, and must stop the move.'
            diagnostics.add_error(("rules", rule_indexes[rule_id]), message)
