"""Decides whether two characters are a disguise, by sound or shape, of a two-character key.

Most bigrams sound like some key of a long list, so the checks run from the cheapest to the most expensive, and each can
only lower the margin. benchmarks/disguises.py measures the recall and false positives of these constants.
"""

from collections.abc import Callable, Iterable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from panguan.matching.chinese import language_model
from panguan.matching.chinese.character_tables import MAX_TABLE_CODE_POINT, get_character_tables
from panguan.matching.chinese.language_model import CONTEXT_CHARS, STYLE_CONTEXT_CHARS, compute_pmi, compute_word_cost
from panguan.matching.disguises.alignment import DIFFERENT_TONE_PENALTY, score_substitution
from panguan.matching.scan_context import NO_DISGUISES, Match, ScanContext

# The minimum surprisal, minus all penalties, for a hit.
SURPRISAL_THRESHOLD = 10.75
# Surprisal is capped, because names and technical terms are rare too.
_MAX_SURPRISAL = 22.0
# The fraction of a character's PMI with its neighbor that is subtracted before the context is segmented.
_NEIGHBOR_PMI_WEIGHT = 0.5
# The penalty for each substituted character, and the weight of a difference beyond the tone, such as fuzzy pinyin.
SUBSTITUTION_PENALTY = 1.9
_DIFFERENCE_WEIGHT = 1.3
# A syllable that many characters share matches by chance more often.
_HOMOPHONE_COUNT_WEIGHT = 0.5
_BASELINE_HOMOPHONE_COUNT = 20
# The segmenter's dictionary greatly underestimates the frequency of its rarest words.
_DICTIONARY_WORD_PENALTY = 2.4
_PREDICATE_PHRASE_PENALTY = 1.8
_TRANSLITERATION_PENALTY = 3.8
# Two common characters, neither of which is in the key: 句话 for 菊花.
_COMMON_CHARACTERS_PENALTY, _COMMON_CHARACTER_MAX_COST = 1.3, 9.5
_ISOLATED_NEIGHBOR_WEIGHT = 0.45
# A character that occurs nearby in another word is probably not a substitute.
_REPEATED_CHARACTER_PENALTY = 2.3


def match_bigrams(
    scan: ScanContext, candidates: Iterable[tuple[int, float, float]], find_similar_keys: Callable[[str], Iterable[str]]
) -> list[Match]:
    """The matches among `candidates`, the result of `BigramPrefilter.find_candidates`."""
    chars, is_word = scan.chars, language_model.get_segmenter().has_word
    matches, checked_start = [], -1
    for start, max_margin, formality in candidates:
        if max_margin < 0 or start == checked_start:
            continue
        bigram = chars[start : start + 2]
        if is_word(bigram):
            if max_margin < _DICTIONARY_WORD_PENALTY:
                continue
            word_penalty = compute_pmi(bigram) + _DICTIONARY_WORD_PENALTY
        else:
            left, right = chars[start - 1 : start + 1], chars[start + 1 : start + 3]
            word_penalty = _NEIGHBOR_PMI_WEIGHT * compute_pmi(left) if start and is_word(left) else 0.0
            if max_margin >= word_penalty and is_word(right) and len(right) == 2:
                word_penalty += _NEIGHBOR_PMI_WEIGHT * compute_pmi(right)
        if max_margin < word_penalty:
            continue
        checked_start = start
        max_surprisal = min(language_model.sum_character_costs(bigram) - word_penalty, _MAX_SURPRISAL)
        for key in find_similar_keys(bigram):
            first_penalty, first_disguise = _score_bigram_substitution(key[0], bigram[0])
            second_penalty, second_disguise = _score_bigram_substitution(key[1], bigram[1])
            threshold = SURPRISAL_THRESHOLD + formality + first_penalty + second_penalty
            if threshold <= max_surprisal and key != bigram and _has_required_surprisal(scan, start, key, threshold):
                disguises = first_disguise | second_disguise
                matches.append(Match(key, *scan.get_source_span(start, start + 2), False, disguises, 2))
    return matches


def compute_difference_penalty(alignment_penalty: float) -> float:
    """Convert a penalty from `score_substitution` to the amount that it adds to `SUBSTITUTION_PENALTY`."""
    return _DIFFERENCE_WEIGHT * max(alignment_penalty - DIFFERENT_TONE_PENALTY, 0)


@cache
def get_substitution_penalties() -> NDArray[np.float32]:
    """By code point, the penalty for treating the character as a substitute."""
    phonetic_ids = get_character_tables().equivalence_classes[: MAX_TABLE_CODE_POINT + 1, 0]
    sorted_ids = np.sort(phonetic_ids)
    homophone_counts = sorted_ids.searchsorted(phonetic_ids, "right") - sorted_ids.searchsorted(phonetic_ids)
    log_ratios = np.log(np.maximum(homophone_counts / _BASELINE_HOMOPHONE_COUNT, 1))
    return np.asarray(SUBSTITUTION_PENALTY + _HOMOPHONE_COUNT_WEIGHT * log_ratios, np.float32)


def _has_required_surprisal(scan: ScanContext, start: int, key: str, threshold: float) -> bool:
    chars, end = scan.chars, start + 2
    bigram = chars[start:end]
    threshold += _DICTIONARY_WORD_PENALTY * bool(language_model.get_segmenter().has_word(bigram))
    surprisal = min(language_model.compute_surprisal(chars, start, end), _MAX_SURPRISAL)
    if surprisal < threshold or scan.is_inside_word(start) or scan.is_inside_word(end):
        return False
    if language_model.is_likely_transliteration(bigram) and not language_model.is_likely_transliteration(key):
        threshold += _TRANSLITERATION_PENALTY
    if all(char not in key and compute_word_cost(char) < _COMMON_CHARACTER_MAX_COST for char in bigram):
        threshold += _COMMON_CHARACTERS_PENALTY
    threshold += _PREDICATE_PHRASE_PENALTY * language_model.is_predicate_phrase(bigram)
    # Repetitions of the bigram are removed, so that repeating a disguise does not hide it.
    context = chars[max(start - STYLE_CONTEXT_CHARS, 0) : end + CONTEXT_CHARS].replace(bigram, "")
    repeated_count = (bigram[0] != key[0] and bigram[0] in context) + (bigram[1] != key[1] and bigram[1] in context)
    threshold += _REPEATED_CHARACTER_PENALTY * repeated_count
    if surprisal < threshold:
        return False
    threshold += _ISOLATED_NEIGHBOR_WEIGHT * language_model.compute_isolated_neighbor_cost(scan, start, end)
    return surprisal >= threshold


@lru_cache(maxsize=1 << 14)
def _score_bigram_substitution(key_char: str, text_char: str) -> tuple[float, frozenset[str]]:
    """The penalty and the disguise of `text_char` as a substitute for `key_char`."""
    if key_char == text_char:
        return 0.0, NO_DISGUISES
    alignment_penalty, disguise = score_substitution(key_char, text_char) or (np.inf, NO_DISGUISES)
    base_penalty = get_substitution_penalties().item(min(ord(text_char), MAX_TABLE_CODE_POINT))
    return compute_difference_penalty(alignment_penalty) + base_penalty, disguise
