"""Binds nested input to the declared facts, as flat, typed values."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from panguan.errors import InvalidInput
from panguan.policy.dates import parse_date
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import FactSpec
from panguan.policy.yaml_parser import YamlScalar, to_python_value
from panguan.validation import format_suggestion

BUILT_IN_VARIABLE_TYPES = {"content": "string", "length": "integer", "now": "time", "today": "date", "stage": "string"}
BUILT_IN_VARIABLE_TYPES |= dict.fromkeys(("hits", "weak_hits", "pii", "given"), "names")
_RESERVED_NAMES = {*BUILT_IN_VARIABLE_TYPES, "score", "models", "signals", "in", "true", "false", "null"}
_FACT_NAME_PATTERN = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)
_SWITCH_VALUES = ("on", "off", "true", "false", "enabled", "disabled")
_MAX_INTEGER = 2**63


def _coerce_string(value: Any) -> str | None:
    # CEL ends a string at NUL, which would hide the rest of it from a rule.
    return value.replace("\0", "\ufffd") if isinstance(value, str) else None


def _coerce_number(value: Any) -> float | None:
    # Always a float, so that 5 and 5.0 give the same result in a division.
    return float(value) if type(value) in (int, float) and abs(value) < 1e300 else None


def _coerce_integer(value: Any) -> int | None:
    return int(value) if type(value) in (int, float) and abs(value) < _MAX_INTEGER and value.is_integer() else None


def _coerce_list(value: Any) -> list[Any] | None:
    if not isinstance(value, list):
        return None
    items = [
        item if isinstance(item, bool) else _coerce_string(item) if isinstance(item, str) else _coerce_number(item)
        for item in value
    ]
    return None if None in items else items


COERCERS_BY_TYPE: dict[str, Callable[[Any], Any]] = {
    "string": _coerce_string,
    "id": lambda value: str(value) if type(value) is int else _coerce_string(value),
    "number": _coerce_number,
    "integer": _coerce_integer,
    "boolean": lambda value: value if isinstance(value, bool) else None,
    "list": _coerce_list,
}


class BoundFacts(Struct):
    """One subject's facts. A name in `provided_names` but not in `values` has the wrong type."""

    values: dict[str, Any]
    provided_names: list[str] = []
    display_values: dict[str, Any] = {}
    # (field, text) for every string that the word lists scan.
    texts: list[tuple[str, str]] = []


class FactSchema:
    def __init__(self, specs: Mapping[str, FactSpec], timezone: ZoneInfo, diagnostics: Diagnostics) -> None:
        self.specs = specs
        self._timezone = timezone
        self.group_names = {name[: dot.start()] for name in specs for dot in re.finditer(r"\.", name)}
        self._matched_names = {
            name for name, spec in specs.items() if (spec.type == "map" if spec.match is None else spec.match)
        }
        self._internal_names = [name for name, spec in specs.items() if spec.internal]
        self.allowed_values: dict[str, list[Any]] = {}
        self.defaults: dict[str, Any] = {}
        for name, spec in specs.items():
            with diagnostics.capture_errors(("facts", name), f'fact "{name}"'):
                self._declare_fact(name, spec)

    def _declare_fact(self, name: str, spec: FactSpec) -> None:
        if not _FACT_NAME_PATTERN.fullmatch(name):
            raise ValueError("a name is ASCII letters, digits and _, with dots between its levels.")
        if name.partition(".")[0] in _RESERVED_NAMES:
            raise ValueError("conditions already use this name. Choose another.")
        if name in self.group_names and spec.type != "map":
            raise ValueError("other facts are declared below it, so its type must be map.")
        if spec.one_of is not None and spec.type == "list":
            self.allowed_values[name] = self._parse_literal(name, spec.one_of)
        elif spec.one_of is not None:
            self.allowed_values[name] = [self._parse_literal(name, node) for node in spec.one_of]
        if spec.default is not None:
            self.defaults[name] = self._parse_literal(name, spec.default)

    def _parse_literal(self, name: str, node: Any) -> Any:
        value = self.coerce_value(name, self.convert_yaml_node(node, name))
        if value is None:
            raise ValueError(f'"{node}" is not a valid {self.describe_expected_type(name)}.')
        return value

    def describe_expected_type(self, name: str) -> str:
        allowed_values = self.allowed_values.get(name)
        return self.specs[name].type + (f" ({' | '.join(map(str, allowed_values))})" if allowed_values else "")

    def convert_yaml_node(self, node: Any, path: str = "") -> Any:
        """Convert facts written in YAML to plain data. An unquoted 110 stays text if the fact is a string."""
        if isinstance(node, dict):
            prefix = f"{path}." if path else ""
            return {str(key): self.convert_yaml_node(value, f"{prefix}{key}") for key, value in node.items()}
        if isinstance(node, YamlScalar) and path in self.specs and self.specs[path].type in ("string", "id", "date"):
            return str(node)
        return to_python_value(node)

    def coerce_value(self, name: str, value: Any) -> Any:
        """Return `value` as conditions see it, or None if it does not have the declared type of the fact `name`."""
        fact_type = self.specs[name].type
        if fact_type == "date":
            day = parse_date(value, self._timezone)
            return day.toordinal() if day else None
        coerced = COERCERS_BY_TYPE[fact_type](value) if fact_type != "map" else None
        if name in self.allowed_values and coerced is not None:
            items = coerced if fact_type == "list" else [coerced]
            return coerced if all(item in self.allowed_values[name] for item in items) else None
        return coerced

    def bind_values(self, facts: Mapping[str, Any]) -> BoundFacts:
        """Raise InvalidInput if `facts` contains an undeclared fact."""
        bound = BoundFacts(self.defaults.copy())
        self._bind_mapping(facts, "", False, False, bound)
        return bound

    def _bind_mapping(
        self, facts: Mapping[str, Any], prefix: str, in_map: bool, collected: bool, bound: BoundFacts
    ) -> None:
        """`in_map` allows undeclared keys. `collected` means that a parent already added these strings to `texts`."""
        for key, value in facts.items():
            name = f"{prefix}{key}"
            spec = self.specs.get(name)
            if (spec is None and name not in self.group_names) or "." in key:
                if in_map:
                    continue
                fix = ' Nest it: {"a": {"b": 1}}, not {"a.b": 1}.' if spec else format_suggestion(name, self.specs)
                raise InvalidInput(f'The policy declares no fact "{name[:100]}".{fix}', code="unknown_fact")
            if value is None:
                continue
            bound.provided_names.append(name)
            if name in self._matched_names and not collected:
                bound.texts += iter_strings(value, name)
            if spec is not None and spec.type != "map":
                coerced = self.coerce_value(name, value)
                if coerced is None:
                    bound.values.pop(name, None)
                else:
                    bound.values[name] = coerced
                if spec.type == "date":
                    bound.display_values[name] = value
            elif isinstance(value, dict):
                is_collected = collected or name in self._matched_names
                self._bind_mapping(value, name + ".", in_map or spec is not None, is_collected, bound)
            else:
                # Mark the nested facts as mistyped too. If they were absent, they would take their defaults.
                for child_name in self.specs:
                    if child_name.startswith(name + "."):
                        bound.provided_names.append(child_name)
                        bound.values.pop(child_name, None)

    def reject_internal_facts(self, facts: Mapping[str, Any]) -> None:
        for name in self._internal_names:
            if get_nested_value(facts, name) is not None:
                raise InvalidInput(f'The fact "{name}" is set by the service, not by a caller.', code="unknown_fact")


def get_nested_value(facts: Any, name: str) -> Any:
    for key in name.split("."):
        facts = facts.get(key) if isinstance(facts, dict) else None
    return facts


def iter_strings(value: Any, field: str) -> Iterator[tuple[str, str]]:
    """Yield (path, text) for each string in `value`, including keys and integers that could be phone numbers."""
    if isinstance(value, dict):
        for key, item in value.items():
            if not (key.isascii() and key.isidentifier()):
                yield f"{field}.{key}#key", key
            elif isinstance(item, bool) or item in _SWITCH_VALUES:
                # An on/off value is meaningful only together with its key.
                yield f"{field}.{key}#switch", f"{key}={str(item).lower()}"
            yield from iter_strings(item, f"{field}.{key}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from iter_strings(item, f"{field}[{index}]")
    elif isinstance(value, str) or (type(value) is int and value > 99_999):
        yield field, str(value)


def rewrite_strings(value: Any, rewrite: Callable[[str, str], str], field: str = "") -> Any:
    """Return a copy of `value` with each string replaced by `rewrite(path, text)`. Paths are as in `iter_strings`."""
    if isinstance(value, dict):
        rewritten = {}
        last_suffixes: dict[str, int] = {}
        for key, item in value.items():
            path = f"{field}.{key}" if field else key
            new_key = base_key = rewrite(f"{path}#key", key)
            while new_key in rewritten:
                # Different keys can be masked to the same text. A counter keeps them distinct, in linear time.
                last_suffixes[base_key] = last_suffixes.get(base_key, 1) + 1
                new_key = f"{base_key} ({last_suffixes[base_key]})"
            rewritten[new_key] = rewrite_strings(item, rewrite, path)
        return rewritten
    if isinstance(value, list):
        return [rewrite_strings(item, rewrite, f"{field}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, str):
        return rewrite(field, value)
    if type(value) in (int, float) and 99_999 < value < 1e30 and value == int(value):
        digits = str(int(value))
        return value if (text := rewrite(field, digits)) == digits else text
    return value
