"""Finds listed words that differ from the text only in folding and separators."""

import re
from collections.abc import Iterable

from panguan.matching.chinese.language_model import CONTEXT_CHARS, count_chars_in_adjacent_words
from panguan.matching.normalization import is_han
from panguan.matching.scan_context import AhoCorasickIndex, Match, ScanContext

_SCRIPT_CONTEXT_CHARS = 16
# Without their apostrophes these would be other words.
_CONTRACTION = re.compile(r"(?i)(?:s?he|we|i)['’]ll|(?:who|we)['’]re|(?:she|we)['’]d")


class ExactFinder:
    def __init__(self, keys: Iterable[str]) -> None:
        self._key_index = AhoCorasickIndex(keys)

    def find_matches(self, scan: ScanContext) -> list[Match]:
        matches = []
        keys, offsets = self._key_index.patterns, scan.offsets
        for index, start, end in self._key_index.find_occurrences(scan.chars):
            key, is_sure = keys[index], True
            scan.require_context(start, end + 1)
            if key[0] < "\u2e80" or key[-1] < "\u2e80":
                if scan.is_inside_word(start) or scan.is_inside_word(end):
                    continue
                if _CONTRACTION.fullmatch(scan.text, *scan.get_source_span(start, end)):
                    continue
            elif len(key) <= 2 and is_han(key[0]):
                scan.require_context(start, end + CONTEXT_CHARS)
                shared_count = count_chars_in_adjacent_words(scan, start, end)
                if shared_count == len(key) and not _is_traditional_in_simplified_text(scan, start, end):
                    continue
                is_sure = not shared_count
            matches.append(Match(key, offsets[start], offsets[end - 1] + 1, is_sure))
        return matches

    def mark_partial_matches(self, scan: ScanContext) -> None:
        scan.mark_unstable(self._key_index.find_partial_match_start(scan.chars))


def _is_traditional_in_simplified_text(scan: ScanContext, start: int, end: int) -> bool:
    """Whether the span is in traditional characters within simplified text, which marks it as a deliberate word."""
    if all(scan.text[scan.offsets[index]] == scan.chars[index] for index in range(start, end)):
        return False
    scan.require_context(start, end + _SCRIPT_CONTEXT_CHARS)
    offsets_before = scan.offsets[max(start - _SCRIPT_CONTEXT_CHARS, 0) : start]
    offsets_after = scan.offsets[end : end + _SCRIPT_CONTEXT_CHARS]
    return any(_is_only_simplified(scan.text[offset]) for offset in (*offsets_before, *offsets_after))


def _is_only_simplified(char: str) -> bool:
    return is_han(char) and bool(char.encode("gb2312", "ignore")) and not char.encode("big5hkscs", "ignore")
