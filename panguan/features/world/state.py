"""The state of a session: the initial attributes of the world, overridden by those that moves have changed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from msgspec import Struct

from panguan.features.world.attribute_validation import AttributeValues, validate_attribute_value
from panguan.features.world.definition import WorldDefinition


class AttributeChange(Struct, frozen=True):
    """One attribute that a move changed."""

    entity: str
    attribute: str
    before: Any
    after: Any


class WorldState(Struct):
    """Loads each entity on first access. `apply_diff` does not modify `stored_changes`."""

    world: WorldDefinition
    stored_changes: Mapping[str, AttributeValues]
    # That of the world version under which the session started.
    initial_state: Mapping[str, AttributeValues]
    _applied_changes: dict[str, AttributeValues] = {}
    _entity_cache: dict[str, AttributeValues] = {}

    def __getitem__(self, entity_id: str) -> AttributeValues:
        if entity_id not in self._entity_cache:
            self._entity_cache[entity_id] = self._load_entity(entity_id)
        return self._entity_cache[entity_id]

    def _load_entity(self, entity_id: str) -> AttributeValues:
        world, stored = self.world, self.stored_changes.get(entity_id, {})
        initial, entity_type = world.initial_state[entity_id], world.entity_types[entity_id]
        if self.initial_state is not world.initial_state:
            original, mutable = self.initial_state.get(entity_id, {}), world.mutable_attributes
            stored = {name: value for name, value in original.items() if (entity_type, name) in mutable} | stored
        values, schema = dict(initial), world.attribute_schemas[entity_type]
        # A value that another version of the world stored may be invalid in this version.
        for name in stored.keys() & schema.keys():
            with suppress(ValueError):
                values[name] = validate_attribute_value(schema[name], stored[name], world.entity_types, clamp=True)
        if entity_type == "item" and any(values[key] != stored.get(key, values[key]) for key in ("holder", "place")):
            values.update(holder=initial["holder"], place=initial["place"])
        return values

    def apply_diff(self, diff: Iterable[AttributeChange]) -> dict[str, AttributeValues]:
        """Return what to store: for each entity in `diff`, every attribute that has ever changed."""
        changes_by_entity: dict[str, AttributeValues] = {}
        for change in diff:
            entity_id, new_values = change.entity, {change.attribute: change.after}
            if self.world.entity_types[entity_id] == "item" and change.attribute in ("holder", "place"):
                new_values = {name: self[entity_id][name] for name in ("holder", "place")} | new_values
            self._entity_cache[entity_id] = self[entity_id] | new_values
            previous_changes = self._applied_changes.get(entity_id) or self.stored_changes.get(entity_id, {})
            changes_by_entity[entity_id] = self._applied_changes[entity_id] = previous_changes | new_values
        return changes_by_entity

    def is_in_scene(self, actor: str, entity_id: str) -> bool:
        """Whether the entity is at the location of `actor`, or is a location that an exit leads to."""
        entity_type, location = self.world.entity_types[entity_id], self[actor]["place"]
        if entity_type == "place":
            is_adjacent = not location or entity_id == location or entity_id in self[location]["exits"]
            return is_adjacent or not self.world.has_exits
        if entity_type == "item" and (holder := self[entity_id]["holder"]):
            entity_id = holder
        return entity_type == "skill" or bool(self[entity_id]["place"] == location)

    def to_dict(self) -> dict[str, Any]:
        names = self.world.display_names
        return {
            f"{entity_type}s": {str(entity_id): {"name": names[entity_id], **self[entity_id]} for entity_id in entities}
            for entity_type, entities in self.world.spec.entities_by_type.items()
        } | {"world": self["world"]}
