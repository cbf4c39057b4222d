"""A Bloom filter and a hash index that NumPy queries for all positions of a text at once."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_HASH_BITS = 31
# No filter contains this hash or a higher one.
SENTINEL_HASH = 1 << _HASH_BITS
_MULTIPLIERS = (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35)
_BIT_PATTERNS = np.array([1 << bit_a | 1 << bit_b for bit_a in range(32) for bit_b in range(32)], np.uint32)
_BIT_PATTERN_INDEX_MASK = np.array(len(_BIT_PATTERNS) - 1, np.uint32)


def hash_uint32[Number: (int, NDArray[np.uint64])](number: Number, variant: int) -> Number:
    """One of three independent hashes (`variant` 0 to 2) of a 32-bit number, or of an array of them."""
    mixed: Any = (number * _MULTIPLIERS[variant]) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 15)) * 0x2C1B3C6D) & 0xFFFFFFFF
    hashed: Number = mixed >> (32 - _HASH_BITS)
    return hashed


class BloomFilter:
    """Sets two bits of one 32-bit word for each hash. It is small enough to stay in the CPU cache."""

    def __init__(self, hashes: NDArray[np.uint32], bits: int) -> None:
        """Hashes of more than `bits` bits are never present."""
        index_bits = min(len(hashes).bit_length(), bits - 5)
        self._shift = np.array(bits - index_bits, np.uint32)
        self._inverted_bits = np.full((1 << index_bits) + 1, 0xFFFFFFFF, np.uint32)
        bit_patterns = _BIT_PATTERNS.take(hashes & _BIT_PATTERN_INDEX_MASK)
        np.bitwise_and.at(self._inverted_bits, hashes >> self._shift, ~bit_patterns)

    def find_candidate_indexes(self, hashes: NDArray[np.uint32]) -> NDArray[np.intp]:
        """The indexes in the flat array `hashes` whose hash may be present."""
        bit_patterns = _BIT_PATTERNS.take(hashes & _BIT_PATTERN_INDEX_MASK)
        missing_bits = self._inverted_bits.take(hashes >> self._shift, mode="clip") & bit_patterns
        present: NDArray[np.bool_] = np.logical_not(missing_bits)
        return present.nonzero()[0]


class BloomIndex:
    """Maps a hash to the keys that have it, with a Bloom filter as a prefilter."""

    def __init__(self) -> None:
        self._keys_by_hash: dict[int, Sequence[str]] = {}
        self._pending_keys_by_hash: dict[int, list[str]] = {}

    def add_key(self, hashes: Iterable[int], key: str) -> None:
        for hashed in hashes:
            self._pending_keys_by_hash.setdefault(hashed, []).append(key)

    def freeze_index(self) -> None:
        """Call once, after the last `add_key` and before any lookup."""
        # The garbage collector untracks tuples of strings, but would traverse lists in every collection.
        self._keys_by_hash = {hashed: tuple(keys) for hashed, keys in self._pending_keys_by_hash.items()}
        self._pending_keys_by_hash.clear()
        self._bloom_filter = BloomFilter(np.array(list(self._keys_by_hash), np.uint32), _HASH_BITS)

    def find_candidates(self, hashes: NDArray[np.uint32]) -> list[tuple[int, Sequence[str]]]:
        """(index in the flattened `hashes`, keys) for each hash that has keys."""
        indexes, keys = self._bloom_filter.find_candidate_indexes(hashes.ravel()), self._keys_by_hash
        if not len(indexes):
            return []
        candidates = zip(indexes.tolist(), hashes.take(indexes).tolist(), strict=True)
        return [(index, keys[hashed]) for index, hashed in candidates if hashed in keys]

    def __getitem__(self, hashed: int) -> Sequence[str]:
        return self._keys_by_hash.get(hashed, ())
