"""The hashed n-gram features of a text. Training and serving share this module, so their features are identical."""

from functools import cache, partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from panguan.matching.chinese.character_tables import get_character_tables
from panguan.matching.normalization import FoldedText, UInt32Array, to_code_points

_BUCKET_BITS = 21
BUCKET_COUNT = 1 << _BUCKET_BITS
# A short text is one window. A longer text is split, or the remainder would dilute one offending sentence.
_MAX_SINGLE_WINDOW_LENGTH = 200
_WINDOW_SIZE = 64

# Added to a window's length, so that a single word does not score like a long text of such words.
_LENGTH_PRIOR = 8
# Each n-gram that crosses a window boundary is complete in the preceding window.
_WINDOW_OVERLAP = 2
_WINDOW_PADDING = np.array([2, 2], np.uint32)
_PUNCTUATION_CLASSES = (",，、;；", ".。．", "?？", "!！", "\"“”「」'‘’", "…~～", "(（[【", ")）]】", ":：", "《》#@")
_EMOJI_RANGE = slice(0x1F300, 0x1FB00)
# Zero-dimensional arrays, because NumPy operates on them faster than on Python integers.
_to_scalar = partial(np.array, dtype=np.uint32)
_FIRST_MULTIPLIER, _SECOND_MULTIPLIER, _THIRD_MULTIPLIER = map(_to_scalar, (0x9E3779B1, 0x85EBCA6B, 0xC2B2AE35))
_FIRST_PHONETIC_MULTIPLIER, _SECOND_PHONETIC_MULTIPLIER = map(_to_scalar, (0x27D4EB2F, 0x165667B1))
_PUNCTUATED_MULTIPLIER, _CODE_POINT_MASK, _PUNCTUATION_MASK = map(_to_scalar, (0x7FEB352D, 0x1FFFFF, 0xFFE00000))
_BUCKET_SHIFT = _to_scalar(32 - _BUCKET_BITS)
_SENTINEL_BUCKET = np.array([BUCKET_COUNT], np.uint32)


def encode_tokens(folded: FoldedText) -> UInt32Array:
    """Each folded code point, with the class of the punctuation that follows it in the higher bits.

    Punctuation indicates tone, but is not a separate token: inside a word, a token would break that word's n-grams.
    """
    next_codes = to_code_points(folded.text + " ")[1:].take(np.asarray(folded.offsets))
    marks: UInt32Array = _get_punctuation_table().take(next_codes, mode="clip")
    return folded.code_points | marks


def get_scoring_windows(length: int) -> list[slice]:
    """The windows in which a folded text of `length` characters is scored."""
    return [slice(0, length)] if length <= _MAX_SINGLE_WINDOW_LENGTH else split_into_windows(length, _WINDOW_SIZE)


def split_into_windows(length: int, size: int) -> list[slice]:
    """Windows of nearly equal length, about `size`, that cover `length` characters."""
    window_count = -(-length // size)
    boundaries = (length * index // window_count for index in range(window_count + 1))
    return [slice(start, end + _WINDOW_OVERLAP) for start, end in pairwise(boundaries)]


def hash_ngrams(window: UInt32Array) -> UInt32Array:
    """The buckets of the n-grams that begin at each token of `window`.

    The rows are: unigram, bigram, trigram, phonetic bigram, punctuation mark, and unigram with its mark.
    Column 0 is the start padding, so token `i` is in column `i + 1`.
    """
    padded = np.concatenate((_WINDOW_PADDING[:1], window, _WINDOW_PADDING))
    codes, marks = padded & _CODE_POINT_MASK, padded[:-2] & _PUNCTUATION_MASK
    phonetic_ids = _get_phonetic_table().take(codes, mode="clip")
    hashes = np.empty((6, len(window) + 1), np.uint32)
    unigrams = np.multiply(codes[:-2], _FIRST_MULTIPLIER, hashes[0])
    bigrams = np.add(unigrams, codes[1:-1] * _SECOND_MULTIPLIER, hashes[1])
    np.add(bigrams, codes[2:] * _THIRD_MULTIPLIER, hashes[2])
    np.add(phonetic_ids[:-2] * _FIRST_PHONETIC_MULTIPLIER, phonetic_ids[1:-1] * _SECOND_PHONETIC_MULTIPLIER, hashes[3])
    np.multiply(marks, _THIRD_MULTIPLIER, hashes[4])
    np.multiply(padded[:-2] * _PUNCTUATED_MULTIPLIER, marks.astype(bool), hashes[5])
    hashes >>= _BUCKET_SHIFT
    return hashes


def compute_feature_values(buckets: UInt32Array) -> tuple[UInt32Array, NDArray[np.float64]]:
    """A window's distinct buckets, and for each the square root of its count relative to the window's length."""
    # np.unique is several times slower on arrays this small.
    sorted_buckets = np.concatenate((_SENTINEL_BUCKET, buckets.ravel(), _SENTINEL_BUCKET))
    sorted_buckets[1:-1].sort()
    ends = (sorted_buckets[1:] != sorted_buckets[:-1]).nonzero()[0]
    counts = ends[1:] - ends[:-1]
    return sorted_buckets.take(ends[1:]), np.sqrt(counts * (1 / (buckets.shape[1] + _LENGTH_PRIOR)))


@cache
def _get_phonetic_table() -> UInt32Array:
    return np.ascontiguousarray(get_character_tables().equivalence_classes[:, 0])


@cache
def _get_punctuation_table() -> UInt32Array:
    table = np.zeros(_EMOJI_RANGE.stop + 1, np.uint32)
    table[_EMOJI_RANGE] = 1 << 21
    for class_id, marks in enumerate(_PUNCTUATION_CLASSES, 2):
        table[to_code_points(marks)] = class_id << 21
    return table
