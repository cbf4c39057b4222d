"""Finds Chinese words abbreviated to their pinyin initials, fully (sdfl) or partly (刷d返l)."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product

from panguan.matching.chinese.character_tables import get_character_tables
from panguan.matching.chinese.language_model import CONTEXT_CHARS, count_chars_in_adjacent_words
from panguan.matching.chinese.pinyin import extract_latin_words, is_in_english_context
from panguan.matching.chinese.pinyin_stopwords import ENGLISH_STOPWORDS
from panguan.matching.scan_context import AhoCorasickIndex, Match, ScanContext

_INITIALS = frozenset({"initials"})
_MAX_PREFIX_LENGTH = 5


class InitialsFinder:
    """For keys of three or more characters, indexed by the ways to write the first three."""

    def __init__(self, keys: Sequence[str]) -> None:
        keys_by_prefix: defaultdict[str, list[str]] = defaultdict(list)
        for key in keys:
            first, second, third = key[0], key[1], key[2]
            for a, b, c in islice(product(_get_initials(first), _get_initials(second), _get_initials(third)), 4):
                initials = a + b + c + "".join(_get_initials(char)[0] for char in key[3:_MAX_PREFIX_LENGTH])
                for prefix in (initials, first + b, a + second, first + second + c, a + b + third):
                    keys_by_prefix[prefix].append(key)
        self._max_key_length = max(map(len, keys))
        self._prefix_index = index = AhoCorasickIndex(keys_by_prefix)
        self._keys_by_prefix_id = [tuple(dict.fromkeys(keys_by_prefix[prefix])) for prefix in index.patterns]

    def find_matches(self, scan: ScanContext) -> Iterator[Match]:
        chars = scan.chars
        for prefix_id, start in self._find_prefixes(scan):
            if scan.is_inside_word(start):
                continue
            third = chars[start + 2 : start + 3]
            for key in self._keys_by_prefix_id[prefix_id]:
                end = start + len(key)
                if not _is_char_or_initial(third, key[2]):
                    continue
                if all(map(_is_char_or_initial, chars[start:end], key, strict=False)) and not scan.is_inside_word(end):
                    scan.require_context(start, end + CONTEXT_CHARS)
                    if end <= len(chars) and chars[start:end] != key and _is_likely_initialism(scan, start, end):
                        yield Match(key, *scan.get_source_span(start, end), False, _INITIALS)

    def _find_prefixes(self, scan: ScanContext) -> set[tuple[int, int]]:
        """(prefix id, start) of the indexed prefixes in and around the runs of letters."""
        occurrences = set()
        for run_start, run_end in scan.get_letter_runs():
            # An initialism is a whole word, and most words are longer than every key.
            if run_end - run_start > self._max_key_length and scan.is_contiguous(run_start, run_end):
                continue
            window_start = max(run_start - 2, 0)
            window = scan.chars[window_start : run_end + _MAX_PREFIX_LENGTH]
            for prefix_id, start, _ in self._prefix_index.find_occurrences(window):
                occurrences.add((prefix_id, window_start + start))
        return occurrences

    def mark_partial_matches(self, scan: ScanContext) -> None:
        scan.mark_unstable(self._prefix_index.find_partial_match_start(scan.chars))


def _is_char_or_initial(text_char: str, key_char: str) -> bool:
    return text_char == key_char or text_char in _get_initials(key_char)


def _is_likely_initialism(scan: ScanContext, start: int, end: int) -> bool:
    if is_in_english_context(scan, start, end):
        return False
    if any(len(word) > 1 and word in ENGLISH_STOPWORDS for word in extract_latin_words(scan, start, end)):
        return False
    # In 维生素C and B超声波, the character next to the letter is part of an ordinary word.
    edges = ((start, start + 1), (end - 1, end - 2))
    return not any(
        scan.chars[edge] > "z" >= scan.chars[inner] and count_chars_in_adjacent_words(scan, edge, edge + 1)
        for edge, inner in edges
    )


@lru_cache(maxsize=1 << 15)
def _get_initials(char: str) -> str:
    return "".join(dict.fromkeys(reading[0] for reading in get_character_tables().get_readings(char))) or char
