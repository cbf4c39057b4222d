"""A prefilter that skips the disguise finders for most texts when the word list is short.

In every disguise of a Chinese key, the end of its first character is adjacent to the start of its second. Each key has
a bit, and a table maps a code point to the keys for which it can be that end (high half) or that start (low half).
"""

from collections.abc import Iterable, Sequence

import numpy as np

from panguan.matching.chinese import pinyin
from panguan.matching.chinese.character_tables import get_character_tables, strip_tone_marks
from panguan.matching.disguises.edit_distance import INDEXED_PREFIX_LENGTH
from panguan.matching.scan_context import Finder, Match, ScanContext

# With more keys than this, nearly every text passes the prefilter.
MAX_PREFILTER_KEYS = 32
_HIGH_HALF_SHIFT = np.uint64(MAX_PREFILTER_KEYS)


class ShortListPrefilter:
    """Wraps the `finders` of `keys`, and runs them only on texts in which they could find a match."""

    def __init__(self, keys: Sequence[str], finders: Sequence[Finder]) -> None:
        self._finders = finders
        self._key_bitmasks = np.zeros(0x10000, np.uint64)
        for bit, key in enumerate(keys):
            for shift, codes in zip((MAX_PREFILTER_KEYS, 0), _list_adjacent_code_points(key), strict=True):
                self._key_bitmasks[np.minimum(np.array(codes, np.intp), 0xFFFF)] |= np.uint64(1 << (bit + shift))

    def find_matches(self, scan: ScanContext) -> list[Match]:
        bits = self._key_bitmasks.take(scan.code_points, mode="clip")
        if not np.count_nonzero(bits[:-1] >> _HIGH_HALF_SHIFT & bits[1:]):
            return []
        return [match for finder in self._finders for match in finder.find_matches(scan)]

    def mark_partial_matches(self, scan: ScanContext) -> None:
        for finder in self._finders:
            finder.mark_partial_matches(scan)


def _list_adjacent_code_points(key: str) -> tuple[list[int], list[int]]:
    """Two lists of code points: every disguise of `key` contains one of the first followed by one of the second."""
    if len(key) == 1:
        spellings = [spelling for spelling in _list_spellings(key) if len(spelling) > 1]
        return [ord(spelling[0]) for spelling in spellings], [ord(spelling[1]) for spelling in spellings]
    edit_prefix = key[:INDEXED_PREFIX_LENGTH] if len(key) >= INDEXED_PREFIX_LENGTH else ""
    initials = [reading[0] for reading in get_character_tables().get_readings(key[0])] if len(key) > 2 else []
    ends = map(ord, [*edit_prefix, *initials, *"1234", *(spelling[-1] for spelling in _list_spellings(key[0]))])
    starts = map(ord, [*edit_prefix, *(spelling[0] for spelling in _list_spellings(key[1]))])
    return [*ends, *_find_substitute_code_points(key[0])], [*starts, *_find_substitute_code_points(key[1])]


def _get_phonetic_ids(char: str) -> set[int]:
    tables = get_character_tables()
    return {tables.phonetic_id_by_syllable[strip_tone_marks(reading)] for reading in tables.get_readings(char)}


def _list_spellings(char: str) -> Iterable[str]:
    """`char` itself, its splits, and the pinyin spellings that sound like it."""
    tables, phonetic_ids = get_character_tables(), _get_phonetic_ids(char)
    pinyin_spellings = (
        spelling
        for spelling, syllables in pinyin.get_syllables_by_spelling().items()
        if any(tables.phonetic_id_by_syllable[syllable] in phonetic_ids for syllable in syllables)
    )
    return char, *tables.get_splits(char), *pinyin_spellings


def _find_substitute_code_points(char: str) -> list[int]:
    """The code points that sound or look like `char`."""
    classes = get_character_tables().equivalence_classes.ravel()
    is_similar = classes == ord(get_character_tables().get_core_component(char))
    for phonetic_id in _get_phonetic_ids(char):
        is_similar |= classes == phonetic_id
    return [index // 3 for index in is_similar.nonzero()[0].tolist()]
