"""The effects of an action: CEL assignments that are validated at load time and applied in order."""

from collections.abc import Mapping
from typing import Any

from panguan.features.world.attribute_validation import AttributeValues, validate_attribute_value
from panguan.features.world.definition import WorldDefinition
from panguan.features.world.spec import ENTITY_TYPES, WORLD
from panguan.features.world.state import AttributeChange, WorldState
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.expressions import Expression, Scope, Unevaluable
from panguan.validation import format_suggestion

_SAMPLE_VALUES_BY_TYPE = {"integer": 1, "number": 1.0, "boolean": True, "string": ""}
_MUTUALLY_EXCLUSIVE_ATTRIBUTES = {"holder": "place", "place": "holder"}
# (role, attribute name, value)
_Assignment = tuple[str, str, Expression]


class ActionEffects:
    def __init__(self, world: WorldDefinition, name: str, diagnostics: Diagnostics) -> None:
        self._world = world
        self._environment = world.policy.environment
        action = world.actions[name]
        self._role_types = world.get_role_types(action)
        # Every variable that an effect may read, with a sample value for type checking. Free text is excluded, so the
        # state never contains personal data and is stored without masking.
        self._sample_values: AttributeValues = {
            f"parameters.{parameter}": slot.one_of[0] if slot.one_of else _SAMPLE_VALUES_BY_TYPE[slot.type]
            for parameter, slot in action.parameters.items()
            if slot.type not in ENTITY_TYPES and (slot.type != "string" or slot.one_of)
        }
        for role, entity_type in self._role_types.items():
            defaults = {"id": "", "name": "", **world.attribute_defaults[entity_type]}
            self._sample_values |= {f"{role}.{attribute}": value for attribute, value in defaults.items()}
        self._sample_values["given"] = []
        self._conditional_assignments: list[tuple[Expression | None, list[_Assignment]]] = []
        for index, effect in enumerate(action.effects):
            key_path, label = (WORLD, "actions", name, "effects", index), f'action "{name}"'
            when, assignments = None, []
            if effect.when:
                with diagnostics.capture_errors((*key_path, "when"), label):
                    when = self._compile_expression(self._environment.compile_condition(effect.when).text)
            for path, text in effect.set.items():
                with diagnostics.capture_errors((*key_path, "set", path), f"{label}: {path}"):
                    assignments.append(self._compile_assignment(path, text or '""'))
            self._conditional_assignments.append((when, assignments))

    def _compile_expression(self, text: str) -> Expression:
        for name in self._world.strict_environment.compile_expression(text).referenced_variables:
            if name not in self._sample_values:
                hint = "It can read the entities of the move, and parameters other than free text."
                raise ValueError(f'an effect of this action cannot read "{name}". {hint}')
        return self._environment.compile_expression(text)

    def _compile_assignment(self, path: str, text: str) -> _Assignment:
        world = self._world
        schemas = {role: world.attribute_schemas[entity_type] for role, entity_type in self._role_types.items()}
        fact_types = {f"{role}.{name}": str(schema[name].type) for role, schema in schemas.items() for name in schema}
        if path not in fact_types:
            raise ValueError(f"this action has no such attribute to set.{format_suggestion(path, fact_types)}")
        fact_types |= {f"{role}.id": entity_type for role, entity_type in self._role_types.items()}
        role, _, name = path.partition(".")
        attribute, expression = schemas[role][name], self._compile_expression(text)
        sample_result = Scope(self._environment, dict(self._sample_values)).evaluate_expression(expression)
        if isinstance(sample_result, Unevaluable):
            if not expression.referenced_variables or "overload" in sample_result.cause:
                raise ValueError(f'"{text}" cannot be evaluated: {sample_result.cause}')
        elif not expression.referenced_variables:
            validate_attribute_value(attribute, sample_result, world.entity_types, clamp=True)
        elif _get_widened_type(sample_result) != _get_widened_type(self._sample_values[path]):
            raise ValueError(f'"{text}" does not have the type {attribute.type}.')
        elif attribute.type in ENTITY_TYPES and fact_types.get(text, attribute.type) != attribute.type:
            raise ValueError(f'"{text}" has the type {fact_types[text]}, not {attribute.type}.')
        return role, name, expression

    def compute_diff(
        self, state: WorldState, ids_by_role: Mapping[str, str], facts: AttributeValues, cost: int
    ) -> list[AttributeChange]:
        """Return the changes of a move, `cost` first, without applying them. Raises ValueError if an effect fails."""
        world = self._world
        new_values: dict[tuple[str, str], Any] = {}
        if cost:
            new_values[ids_by_role["actor"], "ap"] = state[ids_by_role["actor"]]["ap"] - cost

        def evaluate_expression(expression: Expression) -> Any:
            values = {}
            for name in expression.referenced_variables:
                role, _, attribute = name.partition(".")
                if name == "given":
                    roles = [group for group in (*self._role_types, "parameters") if group in facts]
                    values[name] = [*facts, *(f"{group}.{key}" for group in roles for key in facts[group])]
                elif attribute in facts.get(role, ()):
                    values[name] = new_values.get((ids_by_role.get(role, ""), attribute), facts[role][attribute])
            if expression.text in values:
                return values[expression.text]
            value = Scope(self._environment, values).evaluate_expression(expression)
            if isinstance(value, Unevaluable):
                raise ValueError(f"{expression.text}: {value.cause}")
            return value

        for when, assignments in self._conditional_assignments:
            for role, name, expression in assignments if when is None or evaluate_expression(when) else ():
                if role not in ids_by_role:
                    raise ValueError(f"{role}.{name}: the move has no {role}.")
                entity_id, entity_type = ids_by_role[role], self._role_types[role]
                attribute = world.attribute_schemas[entity_type][name]
                value = evaluate_expression(expression)
                new_values[entity_id, name] = validate_attribute_value(attribute, value, world.entity_types, clamp=True)
                if entity_type == "item" and name in _MUTUALLY_EXCLUSIVE_ATTRIBUTES and new_values[entity_id, name]:
                    new_values[entity_id, _MUTUALLY_EXCLUSIVE_ATTRIBUTES[name]] = ""
        return [
            AttributeChange(entity_id, name, state[entity_id][name], value)
            for (entity_id, name), value in new_values.items()
            if value != state[entity_id][name]
        ]


def _get_widened_type(value: Any) -> type:
    return float if type(value) is int else type(value)
