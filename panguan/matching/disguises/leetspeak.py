"""Finds English words in which digits and symbols replace letters: c4s1n0, a$$."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from panguan.matching.normalization import UInt32Array, fold_text, get_folding_table
from panguan.matching.scan_context import AhoCorasickIndex, Match, ScanContext

_LEET = frozenset({"leet"})
# 1 replaces both i and l, so the two are one letter until a candidate is verified.
_LEET_SUBSTITUTIONS = dict(zip("4@8369!1|l05$7", "aabeggiiiiosst", strict=True))
_SKELETON_TRANSLATION = str.maketrans(_LEET_SUBSTITUTIONS)
_ASCII_ALPHANUMERIC = re.compile("[a-z0-9]")


class LeetFinder:
    def __init__(self, keys: Iterable[str]) -> None:
        self._keys_by_skeleton: defaultdict[str, list[str]] = defaultdict(list)
        for key in keys:
            self._keys_by_skeleton[key.translate(_SKELETON_TRANSLATION)].append(key)
        self._skeleton_index = AhoCorasickIndex(self._keys_by_skeleton)
        self._folding_table = _get_leet_folding_table()

    def find_matches(self, scan: ScanContext) -> Iterator[Match]:
        if not scan.get_letter_runs():
            return
        skeleton = ScanContext(scan.text, self._folding_table)
        for index, start, end in self._skeleton_index.find_occurrences(skeleton.chars):
            skeleton.require_context(start, end + 1)
            source_start, source_end = skeleton.get_source_span(start, end)
            if (source := scan.text[source_start:source_end]).isascii() and source.isalpha():
                continue
            chars = [fold_text(scan.text[offset]) or "$" for offset in skeleton.offsets[start:end]]
            before, after = scan.text[source_start - 1 : source_start], scan.text[source_end : source_end + 1]
            if _is_token_continuation(chars[0], before) or _is_token_continuation(chars[-1], after):
                continue
            letter_count = sum(map(str.isalpha, chars))
            # Short words with separators occur by chance in any text with numbers: "a 55-inch screen".
            if not 0 < letter_count < len(chars) or (len(chars) < 5 and len(source) > len(chars)):
                continue
            for key in self._keys_by_skeleton[self._skeleton_index.patterns[index]]:
                if all(char == key_char or not char.isalpha() for char, key_char in zip(chars, key, strict=True)):
                    yield Match(key, source_start, source_end, letter_count > 1 or "$" in chars, _LEET)
        scan.stable_offset = min(scan.stable_offset, skeleton.stable_offset)

    def mark_partial_matches(self, scan: ScanContext) -> None:
        skeleton = ScanContext(scan.text, self._folding_table)
        skeleton.mark_unstable(self._skeleton_index.find_partial_match_start(skeleton.chars))
        scan.stable_offset = min(scan.stable_offset, skeleton.stable_offset)


def _is_token_continuation(edge_char: str, neighbor: str) -> bool:
    """Whether `neighbor`, which is next to the span's `edge_char`, makes the span part of a longer word or number."""
    neighbor = fold_text(neighbor)
    return bool(_ASCII_ALPHANUMERIC.match(neighbor)) and (neighbor.isalpha() or not edge_char.isalpha())


@cache
def _get_leet_folding_table() -> UInt32Array:
    """A table for `FoldedText` that also applies `_LEET_SUBSTITUTIONS`, to ASCII and full-width forms."""
    table = get_folding_table().copy()
    for source, target in _LEET_SUBSTITUTIONS.items():
        code = ord(source)
        table[table == code] = table[[code, code + 0xFEE0]] = ord(target)
    return table
