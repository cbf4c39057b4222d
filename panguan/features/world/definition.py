"""A validated world: its entities, their names and initial attributes, and its actions."""

from collections.abc import Iterable
from typing import Any

from panguan.features.world.attribute_validation import AttributeValues, parse_yaml_attribute, validate_attribute_value
from panguan.features.world.entity_resolver import EntityResolver, normalize_name
from panguan.features.world.messages import MESSAGES
from panguan.features.world.spec import BUILT_IN_ATTRIBUTES, ENTITY_TYPES, WORLD, ActionSpec, EntitySpec, WorldSpec
from panguan.policy.compiler import Policy
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.expressions import Environment
from panguan.validation import format_suggestion

# The rules of world-base.yaml, and the step that each belongs to.
COMMON_RULE_STEPS = {
    "move-schema": "schema",
    **dict.fromkeys(("move-unknown", "move-unsure"), "binding"),
    **dict.fromkeys(("actor-dead", "action-points", "target-absent", "item-not-held", "item-taken"), "common"),
    "effect-failed": "effects",
}
_RESERVED_ROLES = ("actor", "target", "place", WORLD, "move", "parameters", "action_type")


class WorldDefinition:
    def __init__(self, spec: WorldSpec, policy: Policy, diagnostics: Diagnostics) -> None:
        self.spec = spec
        self.policy = policy
        self.attribute_schemas = spec.attribute_schemas
        self.actions = {str(name): action for name, action in spec.actions.items()}
        self.messages = {key: texts[policy.spec.language == "en"] for key, texts in MESSAGES.items()}
        self.entity_types = {WORLD: WORLD}
        self.display_names = {WORLD: policy.name}
        self.entity_resolver = EntityResolver()
        self.actions_by_verb: dict[str, str] = {}
        for entity_type, entities in spec.entities_by_type.items():
            for entity_id, entity in entities.items():
                with diagnostics.capture_errors((WORLD, f"{entity_type}s", entity_id), f'{entity_type} "{entity_id}"'):
                    self._register_entity(entity_type, str(entity_id), entity)
        self.attribute_defaults = {name: self._build_defaults(name, diagnostics) for name in self.attribute_schemas}
        self.initial_state = {WORLD: self.attribute_defaults[WORLD]}
        for entity_type, entities in spec.entities_by_type.items():
            for entity_id, entity in entities.items():
                self.initial_state[str(entity_id)] = self._parse_attributes(entity_type, entity_id, entity, diagnostics)
        self.has_exits = any(self.initial_state[location].get("exits") for location in spec.locations or ())
        self._check_watched_entities(diagnostics)
        # Any other attribute, such as `exits` or the cost of a skill, is part of the definition and not of the state.
        self.mutable_attributes = {("character", "ap"), ("item", "holder"), ("item", "place")}
        for name, action in self.actions.items():
            self._check_action(name, action, diagnostics)
            role_types = self.get_role_types(action)
            paths = (path.partition(".") for effect in action.effects for path in effect.set)
            self.mutable_attributes.update((role_types[role], key) for role, _, key in paths if role in role_types)
        # This environment knows the entity ids, so it rejects a misspelled one. The facts omit them for fast binding.
        allowed_values = {**policy.environment.allowed_values, **self._build_fact_choices()}
        self.strict_environment = Environment(policy.environment.variable_types, allowed_values)
        for index, rule in enumerate(policy.spec.rules):
            with diagnostics.capture_errors(("rules", index, "when"), f'rule "{rule.id}"'):
                self.strict_environment.compile_expression(rule.when)

    def _register_entity(self, entity_type: str, entity_id: str, entity: EntitySpec) -> None:
        if entity_id in self.entity_types:
            raise ValueError(f"a {self.entity_types[entity_id]} already has this id. Rename one of them.")
        self.entity_types[entity_id], self.display_names[entity_id] = entity_type, entity.name or entity_id
        self.entity_resolver.add_entity(entity_type, entity_id, self.display_names[entity_id], entity.aliases)

    def _build_defaults(self, entity_type: str, diagnostics: Diagnostics) -> AttributeValues:
        defaults, built_in = {}, BUILT_IN_ATTRIBUTES[entity_type]
        for name, attribute in self.attribute_schemas[entity_type].items():
            defaults[str(name)] = parse_yaml_attribute(attribute, None, self.entity_types)
            with diagnostics.capture_errors((WORLD, "attributes", entity_type, name), f'attribute "{name}"'):
                _check_identifier(name, ("id", "name", "aliases", "kind"))
                if name in built_in and attribute.type != built_in[name]["type"]:
                    raise ValueError(f"it is built in, with the type {built_in[name]['type']}.")
                for other_type, schema in self.attribute_schemas.items():
                    if name in schema and schema[name].type != attribute.type:
                        raise ValueError(f"a {other_type} has it with the type {schema[name].type}. Rename one.")
                defaults[str(name)] = parse_yaml_attribute(attribute, attribute.default, self.entity_types)
        return defaults

    def _parse_attributes(
        self, entity_type: str, entity_id: str, entity: EntitySpec, diagnostics: Diagnostics
    ) -> AttributeValues:
        schema, values = self.attribute_schemas[entity_type], dict(self.attribute_defaults[entity_type])
        key_path, label = (WORLD, f"{entity_type}s", entity_id), f'{entity_type} "{entity_id}"'
        nodes = entity.model_extra or {}
        for name in values | nodes:
            with diagnostics.capture_errors((*key_path, name), f"{label}: {name}"):
                if name not in schema:
                    suggestion = format_suggestion(name, [*values, "name", "aliases"])
                    raise ValueError(f"world.attributes.{entity_type} does not declare it.{suggestion}")
                if nodes.get(name) is not None:
                    values[name] = self.parse_attribute_value(entity_type, name, nodes[name])
                elif name in values:
                    validate_attribute_value(schema[name], values[name], self.entity_types)
        if entity_type == "character" and self.spec.locations and not (nodes.get("place") or values.get("place")):
            diagnostics.add_error(key_path, f"{label}: `place` is required.")
        if entity_type == "item" and values.get("holder") and values.get("place"):
            diagnostics.add_error(key_path, f"{label}: set `holder` or `place`, not both.")
        return values

    def parse_attribute_value(self, entity_type: str, name: str, node: Any) -> Any:
        """Convert the YAML `node` to a value of the attribute `name`. Raises ValueError."""
        attribute = self.attribute_schemas[entity_type][name]
        if attribute.type in ENTITY_TYPES and node and isinstance(node, str):
            self._require_entity(attribute.type, node)
        if (entity_type, name) == ("place", "exits") and isinstance(node, list):
            return [self._require_entity("place", str(exit_id)) for exit_id in node]
        return parse_yaml_attribute(attribute, node, self.entity_types)

    def _require_entity(self, entity_type: str, entity_id: str) -> str:
        if self.entity_types.get(entity_id) != entity_type:
            suggestion = format_suggestion(entity_id, self.spec.entities_by_type[entity_type])
            raise ValueError(f'unknown {entity_type} "{entity_id}".{suggestion}')
        return entity_id

    def _check_watched_entities(self, diagnostics: Diagnostics) -> None:
        for index, entity_id in enumerate(self.spec.watch):
            with diagnostics.capture_errors((WORLD, "watch", index), f'watch "{entity_id}"'):
                if entity_id not in self.entity_types:
                    raise ValueError(f"no entity has this id.{format_suggestion(entity_id, self.entity_types)}")
                _check_identifier(entity_id, _RESERVED_ROLES)

    def _check_action(self, name: str, action: ActionSpec, diagnostics: Diagnostics) -> None:
        key_path = (WORLD, "actions", name)
        for verb in (name, *action.verbs):
            if (other_name := self.actions_by_verb.setdefault(normalize_name(verb), name)) != name:
                diagnostics.add_error((*key_path, "verbs"), f'action "{name}": "{verb}" already means {other_name}.')
        with diagnostics.capture_errors((*key_path, "target"), f'action "{name}"'):
            if action.target and action.target.type not in ENTITY_TYPES:
                raise ValueError(f"the type of a target must be one of {', '.join(ENTITY_TYPES)}. Use a parameter.")
        for role, slot in action.slots.items():
            with diagnostics.capture_errors((*key_path, "parameters", role), f'action "{name}": {role}'):
                if slot.where in ("held", "loose") and slot.type != "item":
                    raise ValueError(f"`where: {slot.where}` needs the type item, not {slot.type}.")
                if role in action.parameters:
                    _check_identifier(role, (*_RESERVED_ROLES, *self.spec.watch))
                    if any(other.parameters.get(role, slot).type != slot.type for other in self.actions.values()):
                        raise ValueError("another action has this parameter with another type. Rename one.")

    def get_role_types(self, action: ActionSpec) -> dict[str, str]:
        """Map each role of a move of `action` to its entity type."""
        slot_types = {str(role): slot.type for role, slot in action.slots.items() if slot.type in ENTITY_TYPES}
        return self.spec.fixed_roles | slot_types

    def _build_fact_choices(self) -> dict[str, set[str]]:
        choices, entities = {"action_type": set(self.actions)}, self.spec.entities_by_type
        roles = {pair for action in self.actions.values() for pair in self.get_role_types(action).items()}
        for role, entity_type in roles:
            choices.setdefault(f"{role}.id", set()).update(entities.get(entity_type, [WORLD]))
            for name, attribute in self.attribute_schemas[entity_type].items():
                if values := ["", *entities[attribute.type]] if attribute.type in ENTITY_TYPES else attribute.one_of:
                    choices.setdefault(f"{role}.{name}", set()).update(values)
        return choices


def _check_identifier(name: str, reserved_names: Iterable[str]) -> None:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("rules read it by this name, so use ASCII letters, digits and _.")
    if name in reserved_names:
        raise ValueError(f'the name "{name}" is reserved. Choose another.')
