"""A vectorized prefilter for `match_bigrams`: the indexes at which two characters could be a disguise of some key.

A third of all bigrams sound like some key of a long list. Each match mode is therefore looked up separately, with its
minimum penalty, and a bigram whose cost is too low for that penalty is rejected in NumPy.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from panguan.matching.chinese.character_tables import MAX_TABLE_CODE_POINT, get_character_tables, strip_tone_marks
from panguan.matching.chinese.language_model import MIN_FORMALITY, compute_formality, get_character_costs
from panguan.matching.disguises import alignment, bigram_scoring
from panguan.matching.disguises.bloom_filter import BloomFilter, hash_uint32
from panguan.matching.normalization import UInt32Array

# The feature columns of a character. The first three are the columns of `CharacterTables.equivalence_classes`.
_PHONETIC_ID, _SECONDARY_PHONETIC_ID, _CORE, _SYLLABLE_ID, _CODE_POINT = range(5)
# The feature that the first character shares with the key's, that of the second, and the resulting minimum penalty.
_MATCH_MODES = (
    (_SYLLABLE_ID, _SYLLABLE_ID, 0),
    (_CODE_POINT, _SYLLABLE_ID, 0),
    (_SYLLABLE_ID, _CODE_POINT, 0),
    (_PHONETIC_ID, _PHONETIC_ID, alignment.MIN_FUZZY_PINYIN_PENALTY),
    (_CODE_POINT, _PHONETIC_ID, alignment.MIN_FUZZY_PINYIN_PENALTY),
    (_PHONETIC_ID, _CODE_POINT, alignment.MIN_FUZZY_PINYIN_PENALTY),
    (_SECONDARY_PHONETIC_ID, _PHONETIC_ID, alignment.MIN_SECONDARY_READING_PENALTY),
    (_PHONETIC_ID, _SECONDARY_PHONETIC_ID, alignment.MIN_SECONDARY_READING_PENALTY),
    (_CORE, _CORE, alignment.SAME_CORE_PENALTY),
)
# A table element has a hash in its high bits and the cost minus the penalty in its low bits, so one addition sums both.
_COST_BITS = 10
_COST_STEP = 1 / 16
_COST_SHIFT = np.uint32(_COST_BITS)
_COST_MASK = np.uint32((1 << _COST_BITS) - 1)
_MIN_QUANTIZED_COST = np.uint32((bigram_scoring.SURPRISAL_THRESHOLD + MIN_FORMALITY) / _COST_STEP)


class BigramPrefilter:
    def __init__(self, keys: Sequence[str]) -> None:
        rows = {char: _build_feature_rows(char) for char in set("".join(keys))}
        features = np.array([a + b for key in keys for a in rows[key[0]] for b in rows[key[1]]], np.uint32)
        hashes = _hash_features(features[:, :5], 0) + _hash_features(features[:, 5:], 1)
        self._bloom_filter = BloomFilter(hashes.ravel() >> _COST_SHIFT, 32 - _COST_BITS)

    def find_candidates(self, codes: UInt32Array) -> Iterable[tuple[int, float, float]]:
        """(start, maximum margin, formality), once for each match mode in which a bigram may match a key."""
        first_table, second_table = _get_lookup_tables()
        sums = first_table.take(codes[:-1], 0, mode="clip") + second_table.take(codes[1:], 0, mode="clip")
        costs = sums & _COST_MASK
        indexes = (costs >= _MIN_QUANTIZED_COST).ravel().nonzero()[0]
        indexes = indexes.take(self._bloom_filter.find_candidate_indexes(sums.take(indexes) >> _COST_SHIFT))
        if not len(indexes):
            return ()
        starts = indexes // len(_MATCH_MODES)
        formality = compute_formality(codes, starts)
        margins = costs.take(indexes) * _COST_STEP - (formality + bigram_scoring.SURPRISAL_THRESHOLD)
        return zip(starts.tolist(), margins.tolist(), formality.tolist(), strict=True)


def _build_feature_rows(char: str) -> Sequence[tuple[int, ...]]:
    """The feature columns of the key character `char`, one row for each of its syllables."""
    tables, code = get_character_tables(), min(ord(char), MAX_TABLE_CODE_POINT)
    core, phonetic_ids = int(tables.equivalence_classes[code, _CORE]), tables.phonetic_id_by_syllable
    syllables = dict.fromkeys(map(strip_tone_marks, tables.get_readings(char)))
    rows = [(phonetic_ids[name], phonetic_ids[name], core, tables.syllable_ids[name], code) for name in syllables]
    return rows or [(code, code, core, 0, code)]


def _hash_features(features: NDArray[Any], position: int) -> UInt32Array:
    """A column of hashes for each match mode, for `position` 0 or 1 of a bigram. The low `_COST_BITS` are zero."""
    hashes = np.empty((len(features), len(_MATCH_MODES)), np.uint32)
    for column, mode in enumerate(_MATCH_MODES):
        values = features[:, int(mode[position])].astype(np.uint64) * len(_MATCH_MODES) + column
        hashes[:, column] = hash_uint32(values, position) << _COST_BITS
    return hashes


@cache
def _get_lookup_tables() -> list[UInt32Array]:
    """For each of the two positions, a table with a row for each code point and a column for each match mode."""
    tables, size = get_character_tables(), MAX_TABLE_CODE_POINT + 1
    code_points = np.arange(size, dtype=np.uint32)
    features = np.column_stack((tables.equivalence_classes[:size], tables.primary_syllable_ids[:size], code_points))
    lookup_tables = [_hash_features(features, position) for position in range(2)]
    for (column, (first, second, min_penalty)), position in product(enumerate(_MATCH_MODES), range(2)):
        feature, other_feature = (second, first) if position else (first, second)
        # A character that is matched by its core, or is next to a secondary reading, may be the key's character itself.
        is_substituted = feature not in (_CODE_POINT, _CORE) and other_feature != _SECONDARY_PHONETIC_ID
        costs = get_character_costs() - bigram_scoring.get_substitution_penalties() * is_substituted
        difference_penalty = bigram_scoring.compute_difference_penalty(min_penalty)
        costs -= (difference_penalty + bigram_scoring.SUBSTITUTION_PENALTY * (feature == _CORE)) / 2
        costs[features[:, feature] == 0] = 0
        lookup_tables[position][:, column] |= np.ceil(np.maximum(costs, 0) / _COST_STEP).astype(np.uint32)
    return lookup_tables
