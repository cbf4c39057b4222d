"""Parses runs of Latin letters as pinyin."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from string import ascii_lowercase

from panguan.matching.chinese.character_tables import get_character_tables
from panguan.matching.chinese.pinyin_stopwords import ENGLISH_STOPWORDS
from panguan.matching.normalization import is_han
from panguan.matching.scan_context import LETTER_RUN, ScanContext

# The number of letters on each side of a span that can change its classification.
LETTER_CONTEXT_CHARS = 24
# "zhuang", and a digit for its tone.
MAX_SYLLABLE_LENGTH = 7

# Only n, ng and er end a syllable in a consonant, and only zh, ch and sh put two consonants at its start.
_INVALID_PINYIN_SEQUENCE = re.compile("[bdfhjklmpqtwxy][^aeiouv]|[zcs][^aeiouvh]|[^e]r[^aeiouv]|[^n]g[^aeiouv]")
_TONE_MARK = re.compile("[\u00e0-\u01dc\u0300-\u030c]")
_PUNCTUATION = re.compile(r"[^\w ]")
_QUOTES = frozenset("\"'`“”‘’<>{}[]_")


class SpanFeatures:
    """Features of how a pinyin span is written, including the letters that continue it."""

    def __init__(self, scan: ScanContext, start: int, end: int) -> None:
        run_start, run_end = expand_to_letter_run(scan, start, end)
        source_start, source_end = scan.get_source_span(run_start, run_end)
        text, source = scan.text, scan.text[source_start:source_end]
        self.words = words = extract_latin_words(scan, run_start, run_end)
        self.is_whole_run = (run_start, run_end) == (start, end)  # No letters continue it.
        self.is_mixed_script = any(map(is_han, scan.chars[start:end]))  # Chinese characters are among its syllables.
        self.is_adjacent_to_chinese = any(map(is_han, scan.chars[max(run_start - 1, 0) : run_end + 1]))
        self.has_tone_marks = bool(_TONE_MARK.search(source))
        self.has_punctuation = bool(_PUNCTUATION.search(source))
        # Like an identifier in code.
        self.is_quoted = _QUOTES.issuperset((text[source_start - 1 : source_start], text[source_end : source_end + 1]))
        is_spelled_out = len(words) > 2 and len(words[0]) == 1
        self.is_english = not self.has_tone_marks and not is_spelled_out and ENGLISH_STOPWORDS.issuperset(words)
        self.is_abbreviation = source.isupper() and len(words) == 1 and len(words[0]) <= 3  # AI, GAN
        self.is_part_of_name = run_start < start and len(words) == 1 and source.istitle()  # daya in Zendaya


@cache
def get_syllables_by_spelling() -> dict[str, tuple[str, ...]]:
    """The syllables that each spelling may represent. Folding turns ü into u, and people type it as u or v."""
    syllables_by_spelling: dict[str, tuple[str, ...]] = {}
    for syllable in get_character_tables().syllables:
        for spelling in {syllable, syllable.replace("v", "u")}:
            syllables_by_spelling[spelling] = (*syllables_by_spelling.get(spelling, ()), syllable)
    return syllables_by_spelling


@cache
def get_spelling_prefixes() -> frozenset[str]:
    """Every prefix of a spelling, including the empty string and the whole spelling."""
    spellings = get_syllables_by_spelling()
    return frozenset(spelling[:length] for spelling in spellings for length in range(len(spelling) + 1))


@lru_cache(maxsize=1 << 13)
def parse_leading_syllables(lookahead: str) -> tuple[tuple[int, str], ...]:
    """(length, syllable) for each syllable that `lookahead` starts with, shortest first."""
    parses = []
    for length in range(1, len(lookahead) + 1):
        if lookahead[:length] not in get_spelling_prefixes():
            break
        for syllable in get_syllables_by_spelling().get(lookahead[:length], ()):
            parses.append((length, syllable))
            if lookahead[length : length + 1] in ("1", "2", "3", "4"):
                parses.append((length + 1, syllable))
    return tuple(parses)


def find_syllable_starts(scan: ScanContext) -> set[int]:
    """Every index at which `is_in_pinyin_run` could accept the start of a span."""
    chars, starts = scan.chars, set[int]()
    find_invalid_sequence = _INVALID_PINYIN_SEQUENCE.search
    for run_start, run_end in scan.get_letter_runs():
        # At the end of the text any letter may follow. Elsewhere the next character is part of no syllable.
        terminator = "" if run_end == len(chars) else "."
        boundaries = [] if scan.is_contiguous(run_start, run_end) else scan.get_boundaries(run_start, run_end)
        # Separators must not hide a word, so the run is also parsed without them.
        is_joinable = boundaries and run_end - run_start <= 4 * LETTER_CONTEXT_CHARS
        if is_joinable and not find_invalid_sequence(chars, run_start, run_end):
            starts.update([run_start + index for index in _find_starts_in_word(chars[run_start:run_end], terminator)])
        start = run_start
        for end in (*boundaries, run_end):
            if end - start >= LETTER_CONTEXT_CHARS:
                # In a word this long, only the nearby letters are checked.
                for index in range(start, end):
                    if not find_invalid_sequence(chars, max(index - MAX_SYLLABLE_LENGTH, start), min(index + 3, end)):
                        starts.add(index)
            elif not find_invalid_sequence(chars, start, end):
                for index in _find_starts_in_word(chars[start:end], chars[end] if end < run_end else terminator):
                    starts.add(start + index)
            start = end
    return starts


@lru_cache(maxsize=1 << 14)
def _find_starts_in_word(letters: str, next_char: str) -> tuple[int, ...]:
    """The syllable starts in `letters`, if they are pinyin whose last syllable may continue with `next_char`."""
    spellings, prefixes = get_syllables_by_spelling(), get_spelling_prefixes()
    # Most English words are rejected by their last letters.
    if letters[-1] not in "aeiouvngr" and not any(letters[-length:] + next_char in prefixes for length in (1, 2)):
        return ()
    starts: list[int] = []
    for start in reversed(_find_syllable_boundaries(letters)):
        reaches_end = start == len(letters) or letters[start:] + next_char in prefixes
        if reaches_end or (starts and any(letters[start:end] in spellings for end in starts[-MAX_SYLLABLE_LENGTH:])):
            starts.append(start)
    return tuple(starts[1:] if starts and starts[0] == len(letters) else starts)


@lru_cache(maxsize=1 << 13)
def is_pinyin(letters: str) -> bool:
    return _find_syllable_boundaries(letters)[-1] == len(letters)


def _find_syllable_boundaries(letters: str) -> list[int]:
    """The lengths of the prefixes of `letters` that split into whole syllables."""
    boundaries, spellings, prefixes = [0], get_syllables_by_spelling(), get_spelling_prefixes()
    for start in boundaries:
        for end in range(start + 1, len(letters) + 1):
            substring = letters[start:end]
            if substring not in prefixes:
                break
            if substring in spellings and end not in boundaries:
                boundaries.append(end)
    return sorted(boundaries)


def expand_to_letter_run(scan: ScanContext, start: int, end: int, *, skip_separators: bool = False) -> tuple[int, int]:
    """The span extended by the letters that continue it, up to `LETTER_CONTEXT_CHARS` on each side."""
    before = scan.chars[max(start - LETTER_CONTEXT_CHARS, 0) : start + 1]
    after = scan.chars[end - 1 : end + LETTER_CONTEXT_CHARS]
    run_start = start - max(len(before) - len(before.rstrip(ascii_lowercase)) - 1, 0)
    run_end = end + max(len(after) - len(after.lstrip(ascii_lowercase)) - 1, 0)
    if not skip_separators:
        run_start = max([run_start, *scan.get_boundaries(run_start, start + 1)])
        run_end = min([run_end, *scan.get_boundaries(end - 1, run_end)])
    return run_start, run_end


def is_in_pinyin_run(scan: ScanContext, start: int, end: int) -> bool:
    """Whether the remainder of the span's letter run is also pinyin: true for dubo in dubozhapian, false in Dubois."""
    chars = scan.chars
    run_start, run_end = expand_to_letter_run(scan, start, end)
    # A run that is longer than the context may be truncated inside a syllable.
    run_starts = range(run_start, run_start + (MAX_SYLLABLE_LENGTH if start - run_start == LETTER_CONTEXT_CHARS else 1))
    run_ends = range(run_end, run_end - (MAX_SYLLABLE_LENGTH if run_end - end == LETTER_CONTEXT_CHARS else 1), -1)
    if any(is_pinyin(chars[i:start]) for i in run_starts) and any(is_pinyin(chars[end:i]) for i in run_ends):
        return True
    run_start, run_end = expand_to_letter_run(scan, start, end, skip_separators=True)
    is_complete = max(start - run_start, run_end - end) < LETTER_CONTEXT_CHARS
    return is_complete and is_pinyin(chars[run_start:start]) and is_pinyin(chars[end:run_end])


def extract_latin_words(scan: ScanContext, start: int, end: int) -> list[str]:
    """The runs of letters in chars[start:end], split where the source text has separators."""
    spans = pairwise([start, *scan.get_boundaries(start, end), end])
    return LETTER_RUN.findall(" ".join(scan.chars[left:right] for left, right in spans))


def is_in_english_context(scan: ScanContext, start: int, end: int) -> bool:
    """Whether the letters next to the span, ignoring separators, are words of another language."""
    run_start, run_end = expand_to_letter_run(scan, start, end, skip_separators=True)
    scan.require_context(start, min(run_end + 1, end + LETTER_CONTEXT_CHARS))
    words_before, words_after = extract_latin_words(scan, run_start, start), extract_latin_words(scan, end, run_end)
    if is_pinyin(scan.chars[run_start:start]) and is_pinyin(scan.chars[end:run_end]):
        # "women made" is English although it splits into syllables. Pinyin with random separators is not.
        is_all_pinyin = all(map(is_pinyin, extract_latin_words(scan, run_start, run_end)))
        return is_all_pinyin and any(len(word) > 3 and word in ENGLISH_STOPWORDS for word in words_before + words_after)
    return any(word in ENGLISH_STOPWORDS or not is_pinyin(word) for word in words_before[-1:] + words_after[:1])
