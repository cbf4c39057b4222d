"""The schema of a policy's `world` section."""

from functools import cached_property
from typing import Annotated, Any, Literal, cast

from pydantic import BeforeValidator, ConfigDict, Field

from panguan.config_model import ConfigModel
from panguan.policy.schema import Word
from panguan.policy.yaml_parser import to_python_value

EntityType = Literal["character", "item", "place", "skill"]
ENTITY_TYPES: tuple[EntityType, ...] = ("character", "item", "place", "skill")
ScalarType = Literal["string", "number", "integer", "boolean"]
# The id and the type of the single entity that has the global attributes of the world.
WORLD = "world"
_TYPE_NAMES = {bool: "boolean", int: "integer", float: "number", list: "list"}


def _expand_attribute_shorthand(node: Any) -> Any:
    if isinstance(node, dict):
        return node
    return {"type": _TYPE_NAMES.get(type(to_python_value(node)), "string"), "default": node}


def _expand_slot_shorthand(node: Any) -> Any:
    return {"type": node} if isinstance(node, str) else node


def _expand_effect_shorthand(node: Any) -> Any:
    return {"set": node} if isinstance(node, dict) and not node.keys() & {"set", "when"} else node


class ValueConstraints(ConfigModel):
    min: float | None = None
    max: float | None = None
    one_of: list[str] | None = None


class AttributeSpec(ValueConstraints):
    type: Literal[ScalarType, EntityType, "list"]
    default: Any = None


class SlotSpec(ValueConstraints):
    """A move's target, or one of its parameters."""

    type: Literal[ScalarType, EntityType]
    where: Literal["here", "held", "loose", "anywhere"] | None = None
    optional: bool = False

    def get_required_location(self, role: str) -> str:
        """By default, an item must be loose as a target (to pick it up) and held as a parameter (to use it)."""
        return self.where or ("here" if self.type != "item" else "loose" if role == "target" else "held")


class EffectSpec(ConfigModel):
    when: str | None = None
    set: dict[str, str] = Field(min_length=1)


class ActionSpec(ConfigModel):
    verbs: list[Word] = []
    description: str = ""
    target: Annotated[SlotSpec, BeforeValidator(_expand_slot_shorthand)] | None = None
    parameters: dict[str, Annotated[SlotSpec, BeforeValidator(_expand_slot_shorthand)]] = {}
    # Whether the move needs text, in `content` or `raw_text`.
    speech: bool = False
    cost: int = Field(0, ge=0, le=10**9)
    effects: list[Annotated[EffectSpec, BeforeValidator(_expand_effect_shorthand)]] = []

    @cached_property
    def slots(self) -> dict[str, SlotSpec]:
        return ({"target": self.target} if self.target else {}) | self.parameters


class EntitySpec(ConfigModel):
    """Every other key is an attribute."""

    model_config = ConfigDict(extra="allow")

    name: Word | None = None
    aliases: list[Word] = []


_AttributeDeclaration = Annotated[AttributeSpec, BeforeValidator(_expand_attribute_shorthand)]
BUILT_IN_ATTRIBUTES: dict[str, dict[str, dict[str, Any]]] = {
    "character": {"place": {"type": "place"}, "alive": {"type": "boolean", "default": True}, "ap": {"type": "integer"}},
    "item": {"holder": {"type": "character"}, "place": {"type": "place"}},
    "place": {"exits": {"type": "list"}},
    "skill": {"cost": {"type": "integer", "min": 0}},
    WORLD: {},
}


class WorldSpec(ConfigModel):
    attributes: dict[Literal[EntityType, "world"], dict[str, _AttributeDeclaration]] = {}
    locations: dict[str, EntitySpec] = Field({}, alias="places")
    characters: dict[str, EntitySpec] = {}
    items: dict[str, EntitySpec] = {}
    skills: dict[str, EntitySpec] = {}
    actions: dict[str, ActionSpec] = {}
    # Entities that rules and effects may refer to by id in every move.
    watch: list[str] = []
    # The entry of `llm.profiles` that parses raw text.
    model: str | None = None

    @cached_property
    def attribute_schemas(self) -> dict[str, dict[str, AttributeSpec]]:
        """Map each entity type to its attributes, the built-in attributes first."""
        schemas = {}
        for entity_type, attributes in BUILT_IN_ATTRIBUTES.items():
            built_in = {name: AttributeSpec.model_validate(fields) for name, fields in attributes.items()}
            schemas[entity_type] = built_in | self.attributes.get(cast(EntityType, entity_type), {})
        return schemas

    @cached_property
    def entities_by_type(self) -> dict[str, dict[str, EntitySpec]]:
        return dict(zip(ENTITY_TYPES, (self.characters, self.items, self.locations, self.skills), strict=True))

    @cached_property
    def fixed_roles(self) -> dict[str, str]:
        """Map each role that every move has to its entity type."""
        groups = self.entities_by_type.items()
        watched = {key: entity_type for key in self.watch for entity_type, entities in groups if key in entities}
        return watched | {"actor": "character", "place": "place", WORLD: WORLD}


def to_fact_type(type_name: str) -> Any:
    """A rule reads an entity as its id."""
    return "string" if type_name in ENTITY_TYPES else type_name
