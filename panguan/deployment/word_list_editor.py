"""A policy's word lists as editable text with one word per line, from word files and from the YAML."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import yaml

from panguan.matching.word_file_parser import parse_words
from panguan.policy.source_bundle import PolicySource, resolve_relative_path
from panguan.policy.yaml_editor import YamlEditor, get_entries, get_items

_EVALUATION_KEYS = ("risk_words", "allow_words", "risk_word_files")
_LIST_KEYS = ("words", "allow", "files")


@dataclass(frozen=True)
class EditableWordList:
    # A word file's name, or FILE#LIST.KEY for words inside the YAML.
    key: str
    list_name: str
    is_allowlist: bool
    file_name: str
    text: str
    # The key path of words inside the YAML. Its last key may not exist yet. Empty for a word file.
    key_path: tuple[str, ...] = ()


def find_word_lists(source: PolicySource) -> list[EditableWordList]:
    documents = dict.fromkeys([source.entry, *source.bases.values()])
    word_lists = (word_list for file in reversed(documents) for word_list in _iter_document_word_lists(source, file))
    return list({word_list.key: word_list for word_list in word_lists}.values())


def apply_word_edits(source: PolicySource, edits: Mapping[str, str]) -> dict[str, str]:
    """Return the new text of each changed file. `edits` maps an `EditableWordList.key` to its new text."""
    files: dict[str, str] = {}
    editors: dict[str, YamlEditor] = {}
    for word_list in find_word_lists(source):
        file, text = word_list.file_name, edits.get(word_list.key, word_list.text)
        if not word_list.key_path and text != word_list.text:
            files[file] = text
        elif word_list.key_path and (words := parse_words(text)) != parse_words(word_list.text):
            if file not in editors:
                editors[file] = YamlEditor(source.files[file])
            editors[file].set_list(word_list.key_path, words)
    return files | {file: editor.apply_edits() for file, editor in editors.items()}


def _iter_document_word_lists(source: PolicySource, file: str) -> Iterator[EditableWordList]:
    editor = YamlEditor(source.files[file])
    sections = [("risk_words", ["evaluation"], _EVALUATION_KEYS)]
    sections += [(name, ["lists", name], _LIST_KEYS) for name in get_entries(editor.find_node("lists"))]
    for name, key_path, (words_key, allow_key, files_key) in sections:
        mapping = editor.find_node(*key_path)
        entries = get_entries(mapping)
        paths = [resolve_relative_path(file, item.value) for item in get_items(entries.get(files_key))]
        for path in paths:
            if path in source.files:
                yield EditableWordList(path, name, False, path, source.files[path])
        # Words that an anchor or a merge key shares with another key can only be edited as YAML.
        if not mapping or not entries or "<<" in entries or editor.get_anchor(mapping):
            continue
        for key in (words_key, allow_key):
            node, is_allowlist = entries.get(key), key == allow_key
            is_unshared = isinstance(node, yaml.SequenceNode) and not any(map(editor.get_anchor, (node, *node.value)))
            if is_unshared or (node is None and (is_allowlist or not (paths or "patterns" in entries))):
                text = "".join(f"{_format_word_line(item.value)}\n" for item in get_items(node))
                yield EditableWordList(f"{file}#{name}.{key}", name, is_allowlist, file, text, (*key_path, key))


def _format_word_line(word: str) -> str:
    return word if parse_words(word) == [word] else '"' + word.replace('"', '""') + '"'
