"""Validation of the value of an entity attribute or a move parameter."""

import math
from collections.abc import Mapping
from typing import Any

from panguan.features.world.spec import ENTITY_TYPES, AttributeSpec, SlotSpec
from panguan.policy.facts import COERCERS_BY_TYPE
from panguan.policy.yaml_parser import to_python_value

AttributeValues = dict[str, Any]
_ZERO_VALUES: AttributeValues = {"integer": 0, "number": 0.0, "boolean": False, "list": []}
# Every move reads and writes the whole value, and an effect can append to it without end.
MAX_VALUE_LENGTH = 1000


def validate_attribute_value(
    spec: AttributeSpec | SlotSpec, value: Any, entity_types: Mapping[str, str], clamp: bool = False
) -> Any:
    """Return `value` coerced to `spec.type`, or raise ValueError. `entity_types` maps each entity id to its type."""
    if spec.type in ENTITY_TYPES:
        if value != "" and not (isinstance(value, str) and entity_types.get(value) == spec.type):
            raise ValueError(f'no {spec.type} has the id "{value}".')
        return value
    coerced = COERCERS_BY_TYPE[spec.type](value)
    if coerced is None:
        raise ValueError(f'"{value}" is not a valid {spec.type}.')
    if spec.type in ("integer", "number"):
        low, high = -math.inf if spec.min is None else spec.min, math.inf if spec.max is None else spec.max
        if not low <= coerced <= high:
            if not clamp:
                raise ValueError(f"{value} is not between {low:g} and {high:g}.")
            return validate_attribute_value(spec, low if coerced < low else high, entity_types)
    elif spec.type != "boolean" and len(coerced) > MAX_VALUE_LENGTH:
        raise ValueError(f"the {spec.type} has length {len(coerced):,}; the limit is {MAX_VALUE_LENGTH:,}.")
    elif spec.type == "string" and spec.one_of is not None and coerced not in spec.one_of:
        raise ValueError(f'"{value}" is not one of {", ".join(spec.one_of)}.')
    return coerced


def parse_yaml_attribute(spec: AttributeSpec, node: Any, entity_types: Mapping[str, str]) -> Any:
    """If `node` is None, return the zero value of `spec.type`."""
    if node is None:
        return _ZERO_VALUES.get(spec.type, "")
    is_text = isinstance(node, str) and spec.type not in _ZERO_VALUES
    return validate_attribute_value(spec, str(node) if is_text else to_python_value(node), entity_types)
