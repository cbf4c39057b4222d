"""Writes a policy version as files that load from any directory."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from panguan.deployment.policy_files import PolicyFiles
from panguan.deployment.remote_edits import trace_loading
from panguan.errors import InvalidInput
from panguan.lab.tables import write_atomically
from panguan.policy.source_bundle import PolicySource, resolve_relative_path
from panguan.policy.yaml_editor import YamlEditor, quote_scalar

_POLICY_HEADER_PATTERN = re.compile(r"\A(?:# policy: .*\n)+")
# The values of these keys are never paths, even if one equals the name of a file or directory.
_NON_PATH_KEYS = ("words", "allow", "risk_words", "allow_words", "id", "default", "one_of", "examples")


def validate_candidate_path(path: Path, policy_files: PolicyFiles, base_directory: Path) -> None:
    """Reject a `path` from which a server would publish the candidate, or that would overwrite another file."""
    if path.suffix.lower() not in (".yaml", ".yml"):
        raise InvalidInput(f"{path}: a candidate is a YAML file. End its name with .yaml.")
    if policy_files.find_policy_by_path(path) or path.resolve().parent == (base_directory / "policies").resolve():
        raise InvalidInput(f"{path}: a file there is published when it is saved. Choose another output path.")
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(b"# policy: ")):
        raise InvalidInput(f"{path} exists and is not a candidate file, so it is not replaced. Choose another name.")


def write_candidate(path: Path, name: str, source: PolicySource) -> None:
    """Write `source`, without settings, to `path`, and the files that it references to STEM.files next to it."""
    names = (*source.files, *trace_loading(source).used_directories)
    output_paths = {file: f"{path.stem}.files/{_sanitize_relative_path(file)}" for file in names}
    output_paths[source.entry] = path.name
    documents = {source.entry, *source.bases.values()}
    # The entry file is written last, so that it never references a file that does not exist yet.
    for file in sorted(source.files, key=lambda file: file == source.entry):
        text = _rewrite_file_references(source, file, output_paths) if file in documents else source.files[file]
        if file == source.entry:
            text = f"# policy: {name}\n{_POLICY_HEADER_PATTERN.sub('', text)}"
        target = path.parent / output_paths[file]
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InvalidInput(f"{target}: cannot be written: {error.strerror}") from error
        with write_atomically(target) as stream:
            stream.write(text.encode())


def _sanitize_relative_path(file: str) -> str:
    """Return a path that stays inside its directory, and that does not grow when a candidate is tuned again."""
    parts = re.sub(r"^[^/]+\.files/", "", file).split("/")
    return "/".join("_" if part == ".." else part.replace(":", "") for part in parts if part)


def _rewrite_file_references(source: PolicySource, file: str, output_paths: dict[str, str]) -> str:
    editor, directory = YamlEditor(source.files[file]), posixpath.dirname(output_paths[file]) or "."
    for key, node in _iter_scalar_nodes(editor.root, ""):
        is_base = key == "extends"
        base = source.bases.get(f"{file} extends {node.value}")
        target = base if is_base else resolve_relative_path(file, node.value)
        if target in output_paths and (is_base or target != source.entry) and key not in _NON_PATH_KEYS:
            new_path = posixpath.relpath(output_paths[target], directory)
            editor.replace_node(node, editor.get_anchor(node) + quote_scalar(new_path))
    return editor.apply_edits()


def _iter_scalar_nodes(node: yaml.Node | None, key: str) -> Iterator[tuple[str, yaml.ScalarNode]]:
    if isinstance(node, yaml.MappingNode):
        for key_node, value in node.value:
            yield from _iter_scalar_nodes(value, key_node.value) if key or key_node.value != "cases" else ()
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _iter_scalar_nodes(item, key)
    elif isinstance(node, yaml.ScalarNode) and node.value:
        yield key, node
