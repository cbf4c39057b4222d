"""Near-duplicates: MinHash keys that find candidates in an index, and the edit distance that confirms them."""

import hashlib

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from panguan.matching.normalization import fold_text, to_code_points

# Band keys are stored, so a change to these numbers, to the shingles or to the hashing invalidates every index.
# A copy with 10% of its characters changed shares at least 54% of the two texts' shingles, and then differs in all
# 24 bands of 3 hashes less than 2% of the time. Texts that share 2% of their shingles collide once in 5,000.
BAND_COUNT = 24
_ROWS_PER_BAND = 3
_HASH_COUNT = BAND_COUNT * _ROWS_PER_BAND
_MULTIPLIERS = np.frombuffer(hashlib.shake_128(b"panguan sketch").digest(4 * _HASH_COUNT), "<u4")[:, None] | 1
_MIX_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_BAND_SALTS = np.arange(1, BAND_COUNT + 1, dtype=np.uint64) * _MIX_MULTIPLIER

_BLOCK_SIZE = 4096
_MAX_EXACT_LENGTH = 3000
_ANCHOR_LENGTH = 12
_MAX_ANCHOR_ATTEMPTS = 64


def compute_band_keys(text: str) -> list[int]:
    """`BAND_COUNT` signed 64-bit keys, of which near-duplicates very likely share one. A blank text has none."""
    codes = to_code_points(_normalize_for_comparison(text))
    if not len(codes):
        return []
    shingles = _hash_shingles(codes)
    block_starts = range(0, len(shingles), _BLOCK_SIZE)
    block_minima = [(_MULTIPLIERS * shingles[start : start + _BLOCK_SIZE]).min(axis=1) for start in block_starts]
    keys = _BAND_SALTS
    for row in np.minimum.reduce(block_minima).reshape(_ROWS_PER_BAND, BAND_COUNT):
        keys = (keys ^ row) * _MIX_MULTIPLIER
    return list(keys.view(np.int64).tolist())


def compute_similarity(a: str, b: str) -> float:
    """1 minus the normalized edit distance of the folded texts. Exact up to 3,000 characters, else a lower bound."""
    # Sorted, so that the order of the arguments cannot change where long texts are split.
    a, b = sorted((_normalize_for_comparison(a), _normalize_for_comparison(b)))
    return 1 - _estimate_edit_distance(a, b) / max(len(a), len(b), 1)


def _normalize_for_comparison(text: str) -> str:
    # All texts of only emoji or punctuation fold to "", but they are not duplicates of each other.
    return fold_text(text) or "".join(text.split())


def _hash_shingles(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    """A hash of every 3-gram, or 5-gram where the text is ASCII: any two English texts share most 3-grams."""
    shingle_count = max(len(codes) - 2, 1)
    padded = np.zeros(shingle_count + 4, np.uint64)
    padded[: len(codes)] = codes
    first, second, third, fourth, fifth = (padded[shift : shift + shingle_count] for shift in range(5))
    hashes = (first << 42 | second << 21 | third) * _MIX_MULTIPLIER
    hashes ^= (fourth << 21 | fifth) * ((first | second | third) < 128)
    hashes ^= hashes >> 32
    return (hashes * _MIX_MULTIPLIER >> 32).astype(np.uint32)


def _estimate_edit_distance(a: str, b: str) -> int:
    """Edit distance takes quadratic time, so long texts are split recursively at a substring that both contain."""
    if len(a) < len(b):
        a, b = b, a
    if len(a) * len(b) <= _MAX_EXACT_LENGTH**2 or a == b:
        return Levenshtein.distance(a, b)
    mid_a, mid_b = _find_split_offsets(a, b)
    return min(len(a), _estimate_edit_distance(a[:mid_a], b[:mid_b]) + _estimate_edit_distance(a[mid_a:], b[mid_b:]))


def _find_split_offsets(a: str, b: str) -> tuple[int, int]:
    middle = len(a) // 2
    for offset_a in range(middle, middle + _MAX_ANCHOR_ATTEMPTS * _ANCHOR_LENGTH, _ANCHOR_LENGTH):
        anchor = a[offset_a : offset_a + _ANCHOR_LENGTH]
        offset_b = b.find(anchor)
        if offset_b >= 0 and b.find(anchor, offset_b + 1) < 0 and a.count(anchor) == 1:
            return offset_a, offset_b
    return middle, len(b) // 2
