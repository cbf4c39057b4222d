"""Finds long words with one character inserted, deleted, replaced or transposed with its neighbor."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from rapidfuzz.distance import OSA

from panguan.matching.chinese.character_tables import MAX_TABLE_CODE_POINT
from panguan.matching.chinese.language_model import CONTEXT_CHARS, compute_surprisal, get_segmenter
from panguan.matching.disguises.trigram_index import TrigramIndex, get_character_hashes
from panguan.matching.scan_context import LETTER_RUN, AhoCorasickIndex, Match, ScanContext

_EDIT = frozenset({"edit"})
# By change in length, the surprisal below which the edited form is ordinary language (这是什么 for 你是什么).
_MIN_SURPRISAL_BY_LENGTH_CHANGE = {-1: 19.0, 0: 23.0, 1: 23.0}
_MIN_TRANSPOSITION_SURPRISAL = 17.0
_NEW_WORD_PENALTY = 4.0
_MAX_ANCHOR_LENGTH = 5
# The number of leading characters of a Chinese key that are indexed.
INDEXED_PREFIX_LENGTH = 4


class ChineseEditFinder:
    """After any one edit, three of a key's first four characters are still within four positions, in some order."""

    def __init__(self, keys: Iterable[str], trigram_index: TrigramIndex) -> None:
        self._trigram_index = trigram_index
        hashes = get_character_hashes().data
        for key in keys:
            a, b, c, d = (hashes[min(ord(char), MAX_TABLE_CODE_POINT)] for char in key[:INDEXED_PREFIX_LENGTH])
            trigram_index.add_key({a ^ b ^ c, a ^ b ^ d, a ^ c ^ d, b ^ c ^ d}, key)

    def find_matches(self, scan: ScanContext) -> Iterator[Match]:
        chars, candidates = scan.chars, set[tuple[int, str]]()
        # Three of the four characters from `index` may be among the key's first four.
        for index, key in self._trigram_index.lookup_trigrams(scan)[1]:
            if chars[index] in key:
                candidates.update((start, key) for start in range(max(index - 2, 0), index + 1))
        for start, key in candidates:
            scan.require_context(start, start + len(key) + 1 + CONTEXT_CHARS)
            if chars.startswith(key, start):
                continue
            for end in _find_single_edit_ends(scan, start, key):
                if key in (edited := chars[start:end]):
                    continue
                if sorted(edited) == sorted(key):
                    threshold = _MIN_TRANSPOSITION_SURPRISAL
                else:
                    threshold = _MIN_SURPRISAL_BY_LENGTH_CHANGE[len(edited) - len(key)]
                threshold += _NEW_WORD_PENALTY * _contains_new_word(edited, key)
                if (margin := compute_surprisal(chars, start, end) - threshold) >= 0:
                    shared_count = sum(char in key for char in edited)
                    yield Match(key, *scan.get_source_span(start, end), False, _EDIT, shared_count - 1 / (1 + margin))

    def mark_partial_matches(self, scan: ScanContext) -> None:
        scan.mark_unstable(len(scan.chars) - INDEXED_PREFIX_LENGTH)


class LatinEditFinder:
    """One edit leaves one of two anchors intact: the first n letters of a key, or the n letters after letter n + 1."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys_by_anchor: defaultdict[str, dict[int, list[str]]] = defaultdict(dict)
        for key in keys:
            length = min((len(key) - 1) // 2, _MAX_ANCHOR_LENGTH)
            self._keys_by_anchor[key[:length]].setdefault(0, []).append(key)
            for anchor_offset in (length, length + 1, length + 2):
                self._keys_by_anchor[key[length + 1 : 2 * length + 1]].setdefault(anchor_offset, []).append(key)
        self._anchor_index = AhoCorasickIndex(self._keys_by_anchor)

    def find_matches(self, scan: ScanContext) -> Iterator[Match]:
        for index, anchor_start, _ in self._anchor_index.find_occurrences(scan.chars):
            for anchor_offset, keys in self._keys_by_anchor[self._anchor_index.patterns[index]].items():
                start = anchor_start - anchor_offset
                if start >= 0 and scan.chars[start] < "\u2e80" and not scan.is_inside_word(start):
                    for key in keys:
                        scan.require_context(start, start + len(key) + 2)
                        for end in _find_single_edit_ends(scan, start, key):
                            if scan.chars[end - 1] < "\u2e80":
                                yield Match(key, *scan.get_source_span(start, end), False, _EDIT, end - start)

    def mark_partial_matches(self, scan: ScanContext) -> None:
        if letter := LETTER_RUN.search(scan.chars, max(len(scan.chars) - 2 * _MAX_ANCHOR_LENGTH - 2, 0)):
            scan.mark_unstable(letter.start() - 1)


def _contains_new_word(edited: str, key: str) -> bool:
    """Whether the new character forms a different word with a neighbor, as in 暴力抗法 for 暴力执法."""
    return any(len(word) > 1 and not set(word) <= set(key) for word in get_segmenter().cut(edited, False))


def _find_single_edit_ends(scan: ScanContext, start: int, key: str) -> Iterator[int]:
    """The ends of the spans from `start` whose edit distance from `key` is 1."""
    for end in range(start + len(key) - 1, min(start + len(key) + 1, len(scan.chars)) + 1):
        is_single_edit = OSA.distance(scan.chars[start:end], key, score_cutoff=1) == 1
        if is_single_edit and not scan.is_inside_word(start) and not scan.is_inside_word(end):
            yield end
