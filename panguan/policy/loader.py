"""Loads a PolicySource: parses it, resolves `extends`, substitutes variables, validates, and computes the version."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from panguan.errors import InvalidInput, PolicyError
from panguan.policy import yaml_parser
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import ExtensionSchema, PolicySpec
from panguan.policy.scoring import SCORING_KEYS, THRESHOLD_KEYS
from panguan.policy.source_bundle import SETTINGS_KEYS, PolicySource
from panguan.policy.yaml_parser import YamlMapping, YamlScalar, YamlSequence

# A policy appends to these lists of its base. Any other list replaces the base's list.
_ADDITIVE_KEYS = {
    *("risk_words", "risk_word_files", "risk_patterns", "allow_words"),
    *("words", "files", "patterns", "allow", "together"),
}
_NON_INHERITED_KEYS = ("cases", "case_files", "description")


@dataclass(frozen=True)
class PolicyDefinition:
    source: PolicySource
    version: str
    tree: YamlMapping
    spec: PolicySpec
    extensions: list[ExtensionSchema]


def load_definition(source: PolicySource, extension_types: Sequence[type[ExtensionSchema]]) -> PolicyDefinition:
    try:
        tree = _load_document(source, source.entry, ())
    except InvalidInput as error:
        raise PolicyError(error.message) from None
    diagnostics = Diagnostics(tree)
    types_by_key = {extension_type.key: extension_type for extension_type in extension_types}
    core_fields = {key: value for key, value in tree.items() if key not in types_by_key}
    other_keys = [*types_by_key, *SETTINGS_KEYS]
    spec = diagnostics.validate_model(PolicySpec, core_fields, context=source, extra_known_keys=other_keys)
    present_keys = [key for key in types_by_key if tree.get(key) is not None]
    extensions = [diagnostics.validate_model(types_by_key[key], tree[key], (key,), source) for key in present_keys]
    return PolicyDefinition(source, _compute_version(source, tree), tree, spec, extensions)


def _load_document(source: PolicySource, name: str, children: tuple[str, ...]) -> YamlMapping:
    root = yaml_parser.parse_yaml(source.read_file(name), name)
    for key in SETTINGS_KEYS:
        root.pop(key, None)
    tree: YamlMapping = yaml_parser.substitute_variables(root, source.get_variable)
    extends = tree.get("extends")
    if not isinstance(extends, YamlScalar):
        return tree
    try:
        base_name = source.resolve_base(str(extends), name)
        source.read_file(base_name)
    except InvalidInput as error:
        raise PolicyError(f"{extends.source_position}: {error}") from None
    if base_name in (name, *children):
        raise PolicyError(f"{extends.source_position}: extends is circular: {' > '.join([*children, name, base_name])}")
    base = _load_document(source, base_name, (*children, name))
    for key in _NON_INHERITED_KEYS:
        base.pop(key, None)
    evaluation = tree.get("evaluation")
    if isinstance(evaluation, YamlMapping) and any(key == "weights" and key.has_explicit_null for key in evaluation):
        # Without weights, the inherited scoring keys would be errors.
        for section, keys in (("evaluation", SCORING_KEYS), ("decision", THRESHOLD_KEYS)):
            for key in keys if isinstance(base.get(section), YamlMapping) else ():
                base[section].pop(key, None)
    merged: YamlMapping = _merge_nodes(base, tree)
    return merged


def _merge_nodes(base: Any, child: Any, key: str = "") -> Any:
    if isinstance(base, YamlMapping) and isinstance(child, YamlMapping) and key not in ("bands", "concerns"):
        # The child's keys come first, so that errors point at them and its outputs keep their order.
        # In `set`, null is a value. Anywhere else, it removes the inherited value.
        removed = {name for name in child if name.has_explicit_null and name in base}
        kept = [name for name in child if name not in removed]
        merged = YamlMapping({name: _merge_nodes(base.get(name), child[name], name) for name in kept})
        merged.update(dict.fromkeys([name for name in child if name in removed and key == "set"]))
        merged.update({name: value for name, value in base.items() if name not in child})
        return merged.set_position(child.file, child.line)
    if isinstance(base, YamlSequence) and isinstance(child, YamlSequence):
        if key in _ADDITIVE_KEYS:
            return YamlSequence([*base, *child]).set_position(child.file, child.line)
        if key == "rules":
            return _merge_rules(base, child)
    return base if child is None else child


def _merge_rules(base: YamlSequence, child: YamlSequence) -> Any:
    rules = YamlSequence(base).set_position(child.file, child.line)
    base_indexes = {str(rule.get("id")): index for index, rule in enumerate(base) if isinstance(rule, YamlMapping)}
    for rule in child:
        index = base_indexes.pop(str(rule.get("id")), None) if isinstance(rule, YamlMapping) else None
        if index is None:
            rules.append(rule)
        else:
            rules[index] = _merge_nodes(base[index], rule)
    return rules


def _compute_version(source: PolicySource, tree: YamlMapping) -> str:
    """Hash the policy's content. Comments, layout and line endings do not affect the hash."""
    documents = {source.entry, *source.bases.values()}
    # `tree` distinguishes the words 1.0 and 1.00. Its Python value distinguishes 1 and "1".
    digest = hashlib.sha256(json.dumps([tree, yaml_parser.to_python_value(tree)]).encode())
    for name in sorted(source.files.keys() - documents):
        digest.update(hashlib.sha256(source.files[name].encode()).digest())
    return digest.hexdigest()[:12]
