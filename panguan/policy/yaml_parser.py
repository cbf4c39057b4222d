"""Parses YAML to a tree that records the position of each node, and keeps each scalar as its source text."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import yaml

from panguan.errors import PolicyError

# Every policy reader must use this loader: PyYAML's C and Python parsers differ on tabs and on a "?" inside [ ].
YAML_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
MAX_DEPTH = 64
MAX_NODES = 2_000_000
# With its aliases expanded, a file may have this many characters plus a multiple of its length.
_ALIAS_BASE_CHARACTERS = 500_000
_ALIAS_EXPANSION_FACTOR = 10
_CHARACTERS_PER_NODE = 10

_NULL_LITERALS = ("", "~", "null", "Null", "NULL")
_BOOLEAN_LITERALS = {"true": True, "True": True, "TRUE": True, "false": False, "False": False, "FALSE": False}
_NUMBER_PATTERN = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(\.[0-9]+)?")
_SURROGATE_PAIR_PATTERN = re.compile(r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}")
_VARIABLE_PATTERN = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")

KeyPath = Sequence[str | int]


class YamlNode:
    file: str
    line: int

    def set_position(self, file: str, line: int) -> Any:
        self.file, self.line = file, line
        return self

    @property
    def source_position(self) -> str:
        return f"{self.file}:{self.line}"


class YamlScalar(YamlNode, str):
    """The schema determines a scalar's type, so `no`, `110` and `0123` can remain strings."""

    is_quoted = False
    is_multiline = False
    # For a key: its value is `null` or `~`, not blank. Only an explicit null removes an inherited value.
    has_explicit_null = False


class YamlMapping(YamlNode, dict[Any, Any]):
    pass


class YamlSequence(YamlNode, list[Any]):
    pass


def parse_yaml(text: str, file: str, list_key: str | None = None) -> YamlMapping:
    """If the document is a bare list and `list_key` is set, return `{list_key: document}`."""
    if text.lstrip().startswith("```"):
        raise PolicyError(f"{file}:1: the file starts with a Markdown code fence. Remove the ``` lines at both ends.")
    if file.lower().endswith(".json"):
        # A surrogate pair escape is the only JSON syntax that YAML lacks.
        text = _SURROGATE_PAIR_PATTERN.sub(lambda pair: json.loads(f'"{pair[0]}"'), text)
    try:
        root = _TreeBuilder(yaml.parse(text, YAML_LOADER), file, len(text)).build_document()
    except yaml.MarkedYAMLError as error:
        line = (error.problem_mark.line if error.problem_mark else 0) + 1
        context = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
        raise PolicyError(
            f"{file}:{line}: not valid YAML: {error.problem}{context}. Indent with spaces, not tabs, follow a key with "
            'an ASCII ": ", and quote text that contains ": " or starts with a symbol.'
        ) from None
    except yaml.YAMLError as error:
        raise PolicyError(f"{file}: not valid YAML: {' '.join(str(error).split())}") from None
    if list_key and isinstance(root, YamlSequence):
        root = YamlMapping({YamlScalar(list_key).set_position(file, root.line): root}).set_position(file, root.line)
    if not isinstance(root, YamlMapping):
        raise PolicyError(f'{file}:1: expected "key: value" lines, such as "evaluation:" or "rules:".')
    return root


class _TreeBuilder:
    def __init__(self, events: Iterator[yaml.Event], file: str, text_length: int) -> None:
        self._events = events
        self._file = file
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._node_count = 0
        # Includes the expansion of aliases, and a fixed cost for each node.
        self._character_count = 0
        self._max_characters = _ALIAS_BASE_CHARACTERS + _ALIAS_EXPANSION_FACTOR * text_length

    def build_document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        roots = [root for _ in starts if (root := self._build_node(next(self._events), 0)) != ""]
        if len(roots) > 1:
            raise _build_error(roots[1], 'a second YAML document starts here. Remove the "---" above it.')
        return roots[0] if roots else None

    def _build_node(self, event: Any, depth: int) -> Any:
        line, initial_count, initial_length = event.start_mark.line + 1, self._node_count, self._character_count
        self._node_count += 1
        self._character_count += _CHARACTERS_PER_NODE
        if depth > MAX_DEPTH or self._node_count > MAX_NODES:
            raise PolicyError(f"{self._file}:{line}: over {MAX_DEPTH} levels deep or {MAX_NODES:,} values in all.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                message = f'no anchor "&{event.anchor}" above. Quote text that starts with *.'
                raise PolicyError(f"{self._file}:{line}: {message}")
            node, node_count, character_count = self._anchors[event.anchor]
            self._node_count += node_count
            self._character_count += character_count
            if self._character_count > self._max_characters:
                message = f"aliases expand this file to over {self._max_characters:,} characters. Repeat fewer values."
                raise PolicyError(f"{self._file}:{line}: {message}")
            return node
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise PolicyError(f'{self._file}:{line}: YAML reads a leading "!" as a tag. Put this value in quotes.')
        if isinstance(event, yaml.ScalarEvent):
            node = YamlScalar(event.value).set_position(self._file, line)
            self._character_count += len(node)
            if event.style or event.tag:
                node.is_quoted = True
            elif event.end_mark and event.end_mark.line >= line:
                node.is_multiline = True
        elif isinstance(event, yaml.SequenceStartEvent):
            node = YamlSequence(self._iter_children(depth)).set_position(self._file, line)
        else:
            node = self._build_mapping(self._iter_children(depth), line)
        if event.anchor:
            self._anchors[event.anchor] = node, self._node_count - initial_count, self._character_count - initial_length
        return node

    def _iter_children(self, depth: int) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield self._build_node(event, depth + 1)

    def _build_mapping(self, children: Iterator[Any], line: int) -> YamlMapping:
        mapping: YamlMapping = YamlMapping().set_position(self._file, line)
        inherited: dict[Any, Any] = {}
        for key in children:
            value = next(children)
            if not isinstance(key, YamlScalar):
                raise _build_error(key, "a key must be text. Quote text that starts with { or [.")
            if key[:1].isspace() and not key.is_quoted:
                raise _build_error(key, "this line is indented with full-width or no-break spaces. Retype them.")
            if key in mapping:
                first_key = next(other_key for other_key in mapping if other_key == key)
                raise _build_error(key, f'duplicate key "{key}", first given on line {first_key.line}. Keep one.')
            if key == "<<" and isinstance(value, YamlMapping):
                inherited = value
            elif isinstance(value, YamlScalar) and not value.is_quoted and value in _NULL_LITERALS:
                key.has_explicit_null, mapping[key] = bool(value), None
            else:
                mapping[key] = value
        mapping.update({key: value for key, value in inherited.items() if key not in mapping})
        return mapping


def _build_error(node: YamlNode, message: str) -> PolicyError:
    return PolicyError(f"{node.source_position}: {message}")


def to_python_value(node: Any) -> Any:
    """Convert `node` for a field of any type: unquoted true, false, null and decimal numbers become Python values."""
    if isinstance(node, dict):
        return {str(key): to_python_value(value) for key, value in node.items()}
    if isinstance(node, list):
        return [to_python_value(item) for item in node]
    if not isinstance(node, YamlScalar):
        return node
    if not node.is_quoted:
        if node in _NULL_LITERALS:
            return None
        if node in _BOOLEAN_LITERALS:
            return _BOOLEAN_LITERALS[node]
        if number := _NUMBER_PATTERN.fullmatch(node):
            return float(node) if number[1] else int(node)
    return str(node)


def substitute_variables(
    node: Any, lookup: Callable[[str], str | None], on_unset: Callable[[str], str] | None = None
) -> Any:
    """Replace `${NAME}` and `${NAME:-default}`; `$${NAME}` is literal. Without `on_unset`, an unset NAME raises."""
    if isinstance(node, YamlMapping):
        mapping = YamlMapping({key: substitute_variables(value, lookup, on_unset) for key, value in node.items()})
        return mapping.set_position(node.file, node.line)
    if isinstance(node, YamlSequence):
        sequence = YamlSequence(substitute_variables(item, lookup, on_unset) for item in node)
        return sequence.set_position(node.file, node.line)
    if node is None or "${" not in node:
        return node

    def replace_variable(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        value = lookup(match[2])
        if match[3] is not None:
            return value or match[3]
        if value is None and on_unset:
            return on_unset(match[2])
        if value is None:
            fix = f"Set it, or give a default: ${{{match[2]}:-value}}."
            raise _build_error(node, f"the environment variable {match[2]} is not set. {fix}")
        return value

    scalar = YamlScalar(_VARIABLE_PATTERN.sub(replace_variable, node)).set_position(node.file, node.line)
    scalar.is_quoted = node.is_quoted
    return scalar


def find_source_position(root: YamlMapping, location: KeyPath) -> str:
    """Return the `file:line` of the deepest node along `location` that exists in `root`."""
    node: Any = root
    deepest: YamlNode = root
    for part in location:
        if isinstance(node, YamlMapping) and part in node:
            deepest = node[part] if isinstance(node[part], YamlScalar) else next(key for key in node if key == part)
            node = node[part]
        elif isinstance(node, YamlSequence) and isinstance(part, int) and part < len(node):
            deepest = node = node[part]
    return deepest.source_position
