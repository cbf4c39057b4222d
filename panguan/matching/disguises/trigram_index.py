"""One NumPy pass that finds the candidate starts of long keys with substitutions or an edit.

Each position of the text has eight hashes: five of the phonetic ids and cores of the trigram that starts there, and
three order-independent hashes of three of the next four characters.
"""

from functools import cache

import numpy as np

from panguan.matching.chinese.character_tables import MAX_TABLE_CODE_POINT, get_character_tables
from panguan.matching.disguises.bloom_filter import SENTINEL_HASH, BloomIndex, hash_uint32
from panguan.matching.normalization import UInt32Array
from panguan.matching.scan_context import ScanContext

# The columns of `equivalence_classes` in each hash: the primary phonetic ids, the cores, or one secondary phonetic id.
_SUBSTITUTION_COLUMNS = ((0, 0, 0), (2, 2, 2), (1, 0, 0), (0, 1, 0), (0, 0, 1))
_EDIT_OFFSETS = ((0, 1, 2), (0, 1, 3), (0, 2, 3))
_HASHES_PER_POSITION = len(_SUBSTITUTION_COLUMNS) + len(_EDIT_OFFSETS)


class TrigramIndex(BloomIndex):
    """Shared by the finders, which add the hashes of their keys. Call `freeze_index` before the first scan."""

    def freeze_index(self) -> None:
        super().freeze_index()
        self._hash_tables = _get_positional_hash_tables() if self._keys_by_hash else []

    def lookup_trigrams(self, scan: ScanContext) -> tuple[list[tuple[int, str]], list[tuple[int, str]]]:
        """The (start, key) candidates for substitutions, and those for an edit."""
        if scan.trigram_candidates:
            return scan.trigram_candidates
        candidates = scan.trigram_candidates = ([], [])
        if self._hash_tables:
            codes = scan.code_points.astype(np.intp)
            first, second, third, fourth = self._hash_tables
            hashes = first.take(codes[:-2], 0, None, "clip")
            hashes ^= second.take(codes[1:-1], 0, None, "clip")
            hashes ^= third.take(codes[2:], 0, None, "clip")
            hashes[:-1] ^= fourth.take(codes[3:], 0, None, "clip")
            for flat_index, keys in self.find_candidates(hashes):
                start, hash_index = divmod(flat_index, _HASHES_PER_POSITION)
                for key in keys:
                    candidates[hash_index >= len(_SUBSTITUTION_COLUMNS)].append((start, key))
        return candidates


@cache
def get_character_hashes() -> UInt32Array:
    """By code point, the position-independent hash of a character, for edit candidates."""
    return hash_uint32(np.arange(MAX_TABLE_CODE_POINT + 1, dtype=np.uint64), 0).astype(np.uint32)


@cache
def _get_positional_hash_tables() -> list[UInt32Array]:
    """For each of four positions, by code point, the value that a character there contributes to each hash."""
    tables = [np.zeros((MAX_TABLE_CODE_POINT + 1, _HASHES_PER_POSITION), np.uint32) for _ in range(4)]
    for hash_index, columns in enumerate(_SUBSTITUTION_COLUMNS):
        for position, column in enumerate(columns):
            class_ids = get_character_tables().equivalence_classes[: MAX_TABLE_CODE_POINT + 1, column].astype(np.uint64)
            tables[position][:, hash_index] = np.where(class_ids, hash_uint32(class_ids, position), SENTINEL_HASH)
    for hash_index, positions in enumerate(_EDIT_OFFSETS, len(_SUBSTITUTION_COLUMNS)):
        for position in positions:
            tables[position][:, hash_index] = get_character_hashes()
    return tables
