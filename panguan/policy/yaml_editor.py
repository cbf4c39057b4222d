"""Edits of YAML text that keep the comments and the layout of everything that they do not change."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import yaml

from panguan.policy.yaml_parser import YAML_LOADER, YamlMapping

_ANCHOR_PATTERN = re.compile(r"&[\w-]+\s*")
_PLAIN_SCALAR_PATTERN = re.compile(r"-?[\w.]+|~")
# JSON does not escape these. YAML rejects them, or reads them as a line break and removes the adjacent spaces.
_UNSAFE_CHARACTER_PATTERN = re.compile(r"[\x7f-\x9f\ufffe\uffff]|(?<= )[\u2028\u2029]|[\u2028\u2029](?= )")


class YamlEditor:
    """Collects edits to `text`, which must not overlap. Nodes and key paths always refer to the original text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._replacements: dict[tuple[int, int], str] = {}
        # The first document that has a key. None if there is none, or if the YAML is invalid.
        self.root: yaml.Node | None = None
        with suppress(yaml.YAMLError):
            self.root = next(filter(get_entries, yaml.compose_all(text, YAML_LOADER)), None)

    def find_node(self, *key_path: str) -> yaml.Node | None:
        node = self.root
        for key in key_path:
            node = get_entries(node).get(key)
        return node

    def get_text(self, node: yaml.Node) -> str:
        """Return `node` as it is written, without the line breaks that end a block scalar."""
        return self._text[node.start_mark.index : node.end_mark.index].rstrip(" \n")

    def get_anchor(self, node: yaml.Node) -> str:
        """Return the `&name ` that `node` starts with, or an empty string."""
        match = _ANCHOR_PATTERN.match(self._text, node.start_mark.index)
        return match[0] if match else ""

    def replace_node(self, node: yaml.Node, new_text: str) -> None:
        start, length = node.start_mark.index, len(self.get_text(node))
        # An empty value starts directly after the colon of its key.
        self._replacements[start, start + length] = new_text if length else f" {new_text}"

    def set_value(self, key_path: Sequence[str], value_text: str) -> None:
        """Write the YAML `value_text` at `key_path`. A missing key becomes the first key of its mapping."""
        *parent_path, key = key_path
        parent = self.find_node(*parent_path)
        if node := get_entries(parent).get(key):
            self.replace_node(node, value_text)
        elif isinstance(parent, yaml.MappingNode) and parent.value:
            mark = parent.value[0][0].start_mark
            separator = ", " if parent.flow_style else "\n" + " " * mark.column
            self._insert_text(mark.index, f"{key}: {value_text}{separator}")
        else:
            self.set_value(parent_path, f"{{{key}: {value_text}}}")

    def set_list(self, key_path: Sequence[str], values: Sequence[str]) -> None:
        """Make the list at `key_path`, which must have no anchor, contain the strings `values`.

        In a block list, an item that remains keeps its position and its comment, and new items are appended.
        """
        node = self.find_node(*key_path)
        if not isinstance(node, yaml.SequenceNode) or node.flow_style:
            self.set_value(key_path, f"[{', '.join(map(_format_string, values))}]")
            return
        line_prefix = "\n" + " " * node.start_mark.column
        new_values, old_values = set(values), {item.value for item in node.value}
        for item in node.value:
            if item.value not in new_values:
                start = self._text.rfind(f"{line_prefix}-", 0, item.start_mark.index)
                self._replacements[start, self._find_line_end(item)] = ""
        added = "".join(f"{line_prefix}- {_format_string(value)}" for value in values if value not in old_values)
        self._insert_text(self._find_line_end(node.value[-1]), added if values else f"{line_prefix}  []")

    def apply_edits(self) -> str:
        parts: list[str] = []
        offset = 0
        for (start, end), replacement in sorted(self._replacements.items()):
            parts += self._text[offset:start], replacement
            offset = end
        return "".join(parts) + self._text[offset:]

    def _insert_text(self, offset: int, new_text: str) -> None:
        self._replacements[offset, offset] = new_text + self._replacements.get((offset, offset), "")

    def _find_line_end(self, node: yaml.Node) -> int:
        offset = self._text.find("\n", node.start_mark.index + len(self.get_text(node)))
        return len(self._text) if offset < 0 else offset


def get_entries(node: yaml.Node | None) -> dict[str, yaml.Node]:
    return {key.value: value for key, value in node.value} if isinstance(node, yaml.MappingNode) else {}


def get_items(node: yaml.Node | None) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def quote_scalar(value: str) -> str:
    return _UNSAFE_CHARACTER_PATTERN.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(value, ensure_ascii=False))


def _format_string(value: str) -> str:
    """Format `value` for a field that the schema declares as a string, where `110` and `no` need no quotes."""
    return value if re.fullmatch(r"\w+", value) and value.lower() != "null" else quote_scalar(value)


def append_block_items(text: str, items_text: str) -> str:
    """Append the unindented block list `items_text` to the list that ends `text`, at the indent of its first item."""
    first_item = re.search(r"^( *)- ", text, re.MULTILINE)
    line_prefix = "\n" + (first_item[1] if first_item else "  ")
    return line_prefix.join([text.rstrip(), *items_text.rstrip("\n").split("\n")]) + "\n"


def remove_root_keys(text: str, root: YamlMapping, keys: Collection[str]) -> str:
    """Remove the top-level `keys` and the comments directly above them. `root` is the parsed `text`."""
    lines = text.split("\n")
    if any(key not in lines[key.line - 1][: len(key) + 1] for key in root):
        # In flow style or in an indented document, the keys do not start their lines, so serialize the other keys.
        return _dump_flow_yaml({key: value for key, value in root.items() if key not in keys}, "")
    starts = []
    for key in root:
        start = key.line - 1
        while start and lines[start - 1].startswith("#"):
            start -= 1
        starts.append(start)
    sections = zip(root, starts, [*starts[1:], len(lines)], strict=True)
    return "\n".join(line for key, start, end in sections if key not in keys for line in lines[start:end])


def _dump_flow_yaml(node: Any, indent: str) -> str:
    """Serialize a parsed tree so that it parses the same: `1.00` keeps its digits, and an empty value stays empty."""
    child_indent = indent + "  "
    if isinstance(node, dict):
        body = ""
        for key, value in node.items():
            value_text = "null" if key.has_explicit_null else _dump_flow_yaml(value, child_indent)
            body += f"{child_indent}{_dump_flow_yaml(key, child_indent)}: {value_text},\n"
        return f"{{\n{body}{indent}}}" if body else "{}"
    if isinstance(node, list):
        return f"[{', '.join(_dump_flow_yaml(item, indent) or 'null' for item in node)}]"
    if node is None:
        return ""
    return str(node) if not node.is_quoted and _PLAIN_SCALAR_PATTERN.fullmatch(node) else quote_scalar(node)
