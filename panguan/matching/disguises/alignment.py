"""Aligns a key with the text at one index by sound or shape, and classifies the result as sure, weak or no match.

Substituted characters are a disguise if their surprisal (`compute_surprisal`) exceeds a threshold plus the penalty for
their differences from the key. benchmarks/disguises.py measures the recall and false positives of these constants.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import msgspec

from panguan.matching.chinese import language_model, pinyin
from panguan.matching.chinese.character_tables import get_character_tables, strip_tone_marks
from panguan.matching.chinese.language_model import compute_surprisal, compute_text_cost
from panguan.matching.scan_context import NO_DISGUISES, Match, ScanContext

HOMOPHONE, LOOKALIKE, PINYIN, SPLIT = (frozenset({name}) for name in ("homophone", "lookalike", "pinyin", "split"))

# The penalty for one substituted character.
_SAME_TONE_PENALTY = 3.0
DIFFERENT_TONE_PENALTY = 3.6
_FUZZY_PINYIN_PENALTY = 7.0
SAME_CORE_PENALTY = 6.5
_ENTRY_SECONDARY_READING_PENALTY = 1.5
_TEXT_SECONDARY_READING_PENALTY = 3.5
_SHARED_CORE_DISCOUNT = 0.7
MIN_FUZZY_PINYIN_PENALTY = _FUZZY_PINYIN_PENALTY - _SHARED_CORE_DISCOUNT
MIN_SECONDARY_READING_PENALTY = _SAME_TONE_PENALTY + _TEXT_SECONDARY_READING_PENALTY - _SHARED_CORE_DISCOUNT
# A split whose components are also a common bigram (了一 for 子, 女子 for 好) has a penalty too.
_COMMON_SPLIT_PENALTY = 4.0
_COMMON_SPLIT_MAX_COST = 12.5

# The minimum surprisal minus penalty. A tuple has the thresholds for a weak hit and for a sure hit.
_BIGRAM_WITH_SPLIT_THRESHOLD = 12.5
_LONG_KEY_THRESHOLDS = (15.5, 18.5)
_SPLIT_THRESHOLDS = (11.0, 16.0)
_SINGLE_CHARACTER_SPLIT_THRESHOLDS = (14.0, 19.0)
_BOUNDARY_CROSSING_WEIGHT = 0.4
_LONG_KEY_FORMALITY_WEIGHT = 0.6
_COMMON_WORD_MAX_COST = 10.0


class Alignment(NamedTuple):
    end: int
    disguises: frozenset[str]
    penalty: float


class CharacterProfile(msgspec.Struct, gc=False):
    readings: tuple[str, ...]
    syllables: tuple[str, ...]
    phonetic_ids: tuple[int, ...]
    core_component: str
    splits: tuple[str, ...]


def align_key(scan: ScanContext, start: int, key: str) -> Match | None:
    best_match = None
    for alignment in _iter_alignments(scan, start, key):
        end, disguises, _ = alignment
        if not disguises:
            continue
        scan.require_context(start, end + language_model.CONTEXT_CHARS)
        classify = _classify_pinyin_alignment if "pinyin" in disguises else _classify_character_alignment
        if (is_sure := classify(scan, start, key, alignment)) is not None:
            match = Match(key, *scan.get_source_span(start, end), is_sure, disguises, end - start)
            if best_match is None or (match.is_sure, match.score) > (best_match.is_sure, best_match.score):
                best_match = match
    return best_match


def can_extend_alignment(chars: str, index: int, char: str) -> bool:
    """False if chars[index:] cannot represent `char`, the key's next character ("" at the end of the key)."""
    lookahead = chars[index : index + pinyin.MAX_SYLLABLE_LENGTH]
    return not char or len(lookahead) < pinyin.MAX_SYLLABLE_LENGTH or bool(_list_transitions(char, lookahead))


def _iter_alignments(scan: ScanContext, start: int, key: str) -> Iterator[Alignment]:
    """For each index at which `key` can end, the alignment with the lowest penalty."""
    chars = scan.chars
    states = {start: (0.0, NO_DISGUISES)}
    for char in key:
        next_states: dict[int, tuple[float, frozenset[str]]] = {}
        for index, (penalty, disguises) in states.items():
            lookahead = chars[index : index + pinyin.MAX_SYLLABLE_LENGTH]
            if len(lookahead) < pinyin.MAX_SYLLABLE_LENGTH and _is_partial_spelling(char, lookahead):
                scan.mark_unstable(start)
            for length, step_penalty, disguise in _list_transitions(char, lookahead):
                if index + length not in next_states or penalty + step_penalty < next_states[index + length][0]:
                    next_states[index + length] = (penalty + step_penalty, disguises | disguise)
        if not next_states:
            return
        states = next_states
    yield from (Alignment(end, disguises, penalty) for end, (penalty, disguises) in states.items())


def _is_partial_spelling(char: str, suffix: str) -> bool:
    splits = get_character_profile(char).splits
    return suffix in pinyin.get_spelling_prefixes() or any(parts.startswith(suffix) for parts in splits)


def _list_transitions(char: str, lookahead: str) -> list[tuple[int, float, frozenset[str]]]:
    """(length, penalty, disguises) for each prefix of `lookahead` that can represent `char`."""
    if not lookahead:
        return []
    if lookahead[0] == char:
        return [(1, 0.0, NO_DISGUISES)]
    profile = get_character_profile(char)
    if "a" <= lookahead[0] <= "z":
        return [
            (length, 0.0, PINYIN)
            if syllable in profile.syllables
            else (length, _FUZZY_PINYIN_PENALTY, PINYIN | HOMOPHONE)
            for length, syllable in pinyin.parse_leading_syllables(lookahead)
            if get_character_tables().phonetic_id_by_syllable[syllable] in profile.phonetic_ids
        ]
    splits = filter(lookahead.startswith, profile.splits) if lookahead.startswith(profile.splits) else ()
    transitions = [
        (len(parts), _COMMON_SPLIT_PENALTY * (compute_text_cost(parts) < _COMMON_SPLIT_MAX_COST), SPLIT)
        for parts in splits
    ]
    substitution = score_substitution(char, lookahead[0])
    return [*transitions, (1, *substitution)] if substitution else transitions


@lru_cache(maxsize=1 << 14)
def get_character_profile(char: str) -> CharacterProfile:
    tables = get_character_tables()
    readings = tuple(tables.get_readings(char))
    syllables = tuple(map(strip_tone_marks, readings))
    phonetic_ids = tuple(map(tables.phonetic_id_by_syllable.__getitem__, syllables))
    splits = tuple(tables.get_splits(char))
    return CharacterProfile(readings, syllables, phonetic_ids, tables.get_core_component(char), splits)


def score_substitution(key_char: str, text_char: str) -> tuple[float, frozenset[str]] | None:
    """The penalty and the disguise of `text_char` as a substitute for `key_char`, or None if it cannot be one."""
    expected, actual, min_penalty = get_character_profile(key_char), get_character_profile(text_char), math.inf
    for key_rank, phonetic_id in enumerate(expected.phonetic_ids):
        if phonetic_id not in actual.phonetic_ids:
            continue
        for text_rank, reading in enumerate(actual.readings):
            if actual.phonetic_ids[text_rank] == phonetic_id:
                is_same_syllable = expected.syllables[key_rank] == actual.syllables[text_rank]
                penalty = DIFFERENT_TONE_PENALTY if is_same_syllable else _FUZZY_PINYIN_PENALTY
                penalty = _SAME_TONE_PENALTY if expected.readings[key_rank] == reading else penalty
                penalty += _ENTRY_SECONDARY_READING_PENALTY * (key_rank > 0)
                penalty += _TEXT_SECONDARY_READING_PENALTY * (text_rank > 0)
                min_penalty = min(min_penalty, penalty)
    if expected.core_component != actual.core_component:
        return (min_penalty, HOMOPHONE) if min_penalty < math.inf else None
    if min_penalty < math.inf:
        return min(min_penalty - _SHARED_CORE_DISCOUNT, SAME_CORE_PENALTY), HOMOPHONE
    return SAME_CORE_PENALTY, LOOKALIKE


def _classify_character_alignment(scan: ScanContext, start: int, key: str, alignment: Alignment) -> bool | None:
    """True for a sure hit, False for a weak hit, None for ordinary language."""
    end, disguises, penalty = alignment
    if scan.is_inside_word(start) or scan.is_inside_word(end):
        return None
    surprisal = compute_surprisal(scan.chars, start, end)
    if disguises == SPLIT:
        weak_threshold, sure_threshold = _SPLIT_THRESHOLDS if len(key) > 1 else _SINGLE_CHARACTER_SPLIT_THRESHOLDS
        return None if surprisal - penalty < weak_threshold else surprisal - penalty >= sure_threshold
    if len(key) == 1:
        return None
    if len(key) == 2:
        # `match_bigrams` classifies the bigrams that have no split.
        return False if "split" in disguises and surprisal - penalty >= _BIGRAM_WITH_SPLIT_THRESHOLD else None
    # Three consecutive syllables rarely match by chance, so the penalty is halved.
    score = surprisal - penalty / 2
    weak_threshold, sure_threshold = _LONG_KEY_THRESHOLDS
    if score < weak_threshold:
        return None
    span_chars = scan.chars[start:end]
    # The cost that results from splitting the neighboring words, as 志上第 does in 杂志上第一.
    crossing_cost = compute_text_cost(span_chars) - penalty / 2 - score
    formality = max(language_model.compute_formality_at(scan, start), 0)
    score -= _BOUNDARY_CROSSING_WEIGHT * crossing_cost + _LONG_KEY_FORMALITY_WEIGHT * formality
    if score < weak_threshold:
        return None
    # 其实黑人 sounds like 歧视黑人, but the characters that differ are a common word.
    changed = "".join(char for char in span_chars if char not in key)
    is_common_word = len(changed) == 2 and changed in span_chars and compute_text_cost(changed) < _COMMON_WORD_MAX_COST
    splits_word = crossing_cost > 1 and score < sure_threshold + 3
    return score >= sure_threshold and not is_common_word and not splits_word and _is_sure_hit_allowed(key, disguises)


def _classify_pinyin_alignment(scan: ScanContext, start: int, key: str, alignment: Alignment) -> bool | None:
    """True for a sure hit, False for a weak hit, None for ordinary language."""
    end, disguises, penalty = alignment
    in_english = pinyin.is_in_english_context(scan, start, end)
    if not pinyin.is_in_pinyin_run(scan, start, end):
        return None
    span = pinyin.SpanFeatures(scan, start, end)
    if len(key) == 1:
        # One syllable is weak evidence: it must be isolated in Chinese text, and not be a letter or an abbreviation.
        is_isolated = span.is_whole_run and span.is_adjacent_to_chinese and not in_english
        is_ambiguous = span.is_abbreviation or span.words[0] in ("a", "e", "o", "ai")
        return False if is_isolated and not is_ambiguous else None
    if penalty and len(key) == 2:
        if span.has_punctuation or span.is_english or span.is_abbreviation or in_english:
            return None
        return False if span.is_mixed_script and span.is_whole_run and penalty <= _FUZZY_PINYIN_PENALTY else None
    if span.is_mixed_script:
        if span.is_english and len(key) == 2 and (span.is_abbreviation or in_english or not span.is_whole_run):
            return False if span.is_whole_run and not in_english and "ai" not in span.words else None
    elif span.is_english:
        return False if span.is_adjacent_to_chinese and not (in_english or span.is_quoted) else None
    elif in_english and not span.has_tone_marks:
        # In English text, pinyin must be whole words: "but I" is not bu ti, while "b u t i" is.
        has_valid_boundaries = all(map(pinyin.is_pinyin, span.words)) or len(span.words) > len(key)
        return len(key) > 2 if span.is_whole_run and has_valid_boundaries and not penalty else None
    return _is_sure_hit_allowed(key, disguises) and not (span.is_part_of_name and len(key) == 2)


def _is_sure_hit_allowed(key: str, disguises: frozenset[str]) -> bool:
    return "lookalike" not in disguises and (len(key) > 2 or "homophone" not in disguises)
