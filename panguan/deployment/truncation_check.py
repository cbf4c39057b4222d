"""Detects a policy file that is valid but looks truncated, as after a full disk, a failed export or a partial copy."""

import re

from panguan.matching.word_file_parser import parse_words
from panguan.policy.compiler import Policy
from panguan.policy.source_bundle import PolicySource


def detect_truncation(old: PolicySource, new: Policy) -> str | None:
    """Describe what `new` seems to have lost since the stored version `old`. Such a loss lets harmful texts pass."""
    source = PolicySource.loads(new.definition.source.dumps())
    word_files = {file.name for spec in new.word_lists.specs.values() for file in spec.files}
    for name, text in source.files.items():
        old_text = old.files.get(name, "")
        if text == old_text:
            continue
        if name in word_files and not parse_words(text) and parse_words(old_text):
            return f"{name}:1: the file has lost all of its words."
        if _is_truncated(old_text, text):
            return f"{name}:{len(text.splitlines())}: the file stops in the middle of this line, and the rest is gone."
    if not _has_checks(new) and _is_proper_prefix(old.files.get(source.entry, ""), source.files[source.entry]):
        return f"{source.entry}:1: the file has lost its end, and what is left would pass everything."
    return None


def _is_truncated(old_text: str, text: str) -> bool:
    """A deliberate deletion ends at the end of an entry, while an interrupted write ends at any byte."""
    if not text or not old_text.startswith(text):
        return False
    removed_text = old_text[len(text) :]
    is_inside_word = text[-1].isalnum() and removed_text[:1].isalnum()
    return is_inside_word and re.search("[\n,，、]", removed_text.rstrip()) is not None


def _is_proper_prefix(old_text: str, text: str) -> bool:
    # A file with nothing but settings is stored as "{}".
    return len(old_text.split()) > len(text.split()) and old_text.startswith(text.strip().removesuffix("{}"))


def _has_checks(policy: Policy) -> bool:
    has_lists = any(entries.words or entries.patterns for entries in policy.word_lists.entries.values())
    has_extensions = policy.extension_runtimes.keys() - {"prompts"}
    has_rules = policy.rules or policy.fallback_rule
    return bool(has_lists or has_extensions or has_rules or policy.scoring or policy.spec.pii)
