"""Finds the hits of all of a policy's word lists in one scan of a text."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from operator import attrgetter

import msgspec

from panguan.matching.chinese.language_model import STYLE_CONTEXT_CHARS
from panguan.matching.chinese.pinyin import LETTER_CONTEXT_CHARS, MAX_SYLLABLE_LENGTH
from panguan.matching.disguises.edit_distance import INDEXED_PREFIX_LENGTH, ChineseEditFinder, LatinEditFinder
from panguan.matching.disguises.leetspeak import LeetFinder
from panguan.matching.disguises.pinyin_initials import InitialsFinder
from panguan.matching.disguises.short_list_prefilter import MAX_PREFILTER_KEYS, ShortListPrefilter
from panguan.matching.disguises.substitutions import SubstitutionFinder
from panguan.matching.disguises.trigram_index import TrigramIndex
from panguan.matching.exact import ExactFinder
from panguan.matching.normalization import fold_texts
from panguan.matching.regex_set import RegexSet
from panguan.matching.required_symbols import RequiredSymbols, find_symbol_only_spans, normalize_symbols
from panguan.matching.scan_context import NO_DISGUISES, AhoCorasickIndex, Finder, Match, ScanContext

DISGUISES: tuple[str, ...] = ("homophone", "pinyin", "split", "initials", "edit", "lookalike", "leet")

# A hit that mixes disguises is reported under the first of these that it uses.
_DISGUISE_PRIORITY = ("lookalike", "homophone", "split", "pinyin", "leet", "initials", "edit")
_HAN = re.compile("[\u3400-\u9fff\U00020000-\U000323af]")
_LETTER = re.compile("[a-z]")
_CLAUSE_BREAK = re.compile("[，。！？；,.!?;\n]")
_HIT_SORT_KEY = attrgetter("start", "end", "list_name", "word")


@dataclass(frozen=True)
class WordList:
    name: str
    words: Sequence[str]
    allow: Sequence[str] = ()
    patterns: Sequence[str] = ()
    disguises: frozenset[str] = frozenset(DISGUISES)


class Hit(msgspec.Struct, gc=False):
    """`word` is the entry or pattern as the operator wrote it; `start` and `end` count code points of the text."""

    list_name: str
    word: str
    start: int
    end: int
    via: str
    is_sure: bool


class _ListEntry(msgspec.Struct, gc=False):
    word_list: WordList
    word: str
    symbols: RequiredSymbols | None

    def build_hit(self, text: str, span: _Span, disguises: frozenset[str], is_sure: bool) -> Hit:
        start, end = span
        if disguises:
            via = next(name for name in _DISGUISE_PRIORITY if name in disguises)
        elif end - start > len(self.word):
            via = "separated"
        else:
            via = "exact" if text[start:end] == self.word else "folded"
        return Hit(self.word_list.name, self.word, start, end, via, is_sure)


_EntriesByKey = dict[str, list[_ListEntry]]
_SymbolOnlyEntries = list[tuple[_ListEntry, str]]
_Span = tuple[int, int]


class Matcher:
    """Immutable after construction, and therefore thread-safe."""

    def __init__(self, lists: Sequence[WordList]) -> None:
        self._entries_by_key, self._symbol_only_entries = _group_entries_by_key(lists, "words")
        self._allow_entries_by_key, self._symbol_only_allow_entries = _group_entries_by_key(lists, "allow")
        self._allow_index = AhoCorasickIndex(self._allow_entries_by_key)
        self._exact_finder = ExactFinder(self._entries_by_key)
        has_disguises = any(word_list.disguises for word_list in lists)
        self._disguise_finders = list(_build_disguise_finders(self._entries_by_key)) if has_disguises else []
        self._pattern_entries = [
            (word_list.name, pattern) for word_list in lists for pattern in dict.fromkeys(word_list.patterns)
        ]
        self._regex_set = RegexSet([pattern for _, pattern in self._pattern_entries]) if self._pattern_entries else None
        entries = chain(*self._entries_by_key.values(), *self._allow_entries_by_key.values())
        has_symbol_only_entries = bool(self._symbol_only_entries or self._symbol_only_allow_entries)
        self._has_symbols = has_symbol_only_entries or any(entry.symbols for entry in entries)
        # A hit depends on its context, on an allowed phrase that covers it, and on other matches that overlap it.
        expansion = MAX_SYLLABLE_LENGTH if self._disguise_finders else 1
        max_hit_chars = max((len(key) * (1 if key.isascii() else expansion) for key in self._entries_by_key), default=0)
        max_allow_chars = max(map(len, self._allow_entries_by_key), default=0)
        self._max_context_chars = max_hit_chars + max_allow_chars + max(LETTER_CONTEXT_CHARS, STYLE_CONTEXT_CHARS) + 1

    def find_hits(self, text: str) -> list[Hit]:
        """Every hit, ordered by start."""
        scan = ScanContext(text)
        matches = self._run_finders(scan)
        hits = self._build_word_hits(scan, matches) if matches else []
        if self._symbol_only_entries:
            for entry, span in _find_symbol_only_entries(self._symbol_only_entries, text):
                hits.append(entry.build_hit(text, span, NO_DISGUISES, is_sure=True))
        if self._regex_set:
            for index, start, end in self._regex_set.find_matches(text):
                hits.append(Hit(*self._pattern_entries[index], start, end, "pattern", True))
        if hits and (self._allow_entries_by_key or self._symbol_only_allow_entries):
            hits = list(self._filter_out_allowed_hits(scan, hits))
        hits.sort(key=_HIT_SORT_KEY)
        return hits

    def find_stable_offset(self, text: str) -> int:
        """An offset before which the hits of `text` are those of any text that starts with it."""
        scan = ScanContext(text)
        matches = self._run_finders(scan)
        for finder in (self._exact_finder, *self._disguise_finders):
            finder.mark_partial_matches(scan)
        if self._allow_entries_by_key:
            scan.mark_unstable(self._allow_index.find_partial_match_start(scan.chars))
            for _, start, end in self._allow_index.find_occurrences(scan.chars):
                scan.require_context(start, end + 1)
        # A weak or disguised match is dropped for a better one that overlaps it, which may not be stable yet.
        uncertain = (match for match in matches if match.disguises or not match.is_sure)
        offset = min((match.start for match in uncertain if match.end > scan.stable_offset), default=len(text))
        offset = min(offset, scan.stable_offset)
        if self._has_symbols:
            offset = min(offset, scan.get_separator_span(scan.get_folded_index(offset))[0])
        return min(offset, self._regex_set.find_stable_offset(text)) if self._regex_set else offset

    def find_restart_offset(self, text: str, emitted_end: int) -> int:
        """An offset <= `emitted_end` from which a scan finds the same hits at or after `emitted_end`."""
        scan = ScanContext(text[:emitted_end])
        index = len(scan.chars) - self._max_context_chars
        offset = scan.offsets[index] if index > 0 else 0
        return self._regex_set.find_restart_offset(text, emitted_end, offset) if self._regex_set and offset else offset

    def _run_finders(self, scan: ScanContext) -> list[Match]:
        matches = self._exact_finder.find_matches(scan)
        for finder in self._disguise_finders:
            matches += finder.find_matches(scan)
        return matches

    def _build_word_hits(self, scan: ScanContext, matches: list[Match]) -> list[Hit]:
        hits = []
        candidates_by_entry: defaultdict[int, list[tuple[Match, Hit]]] = defaultdict(list)
        uncertain_keys = {match.key for match in matches if match.disguises or not match.is_sure}
        for match in matches:
            for entry in self._entries_by_key[match.key]:
                span: _Span | None = match.start, match.end
                if entry.symbols:
                    span = entry.symbols.extend_span(scan, match.start, match.end)
                if span and match.disguises <= entry.word_list.disguises:
                    hit = entry.build_hit(scan.text, span, match.disguises, match.is_sure)
                    if match.key in uncertain_keys:
                        candidates_by_entry[id(entry)].append((match, hit))
                    else:
                        hits.append(hit)
        for candidates in candidates_by_entry.values():
            hits += _select_best_hits(candidates)
        return hits

    def _filter_out_allowed_hits(self, scan: ScanContext, hits: list[Hit]) -> Iterator[Hit]:
        spans_by_list: defaultdict[str, list[_Span]] = defaultdict(list)
        symbol_only_spans = _find_symbol_only_entries(self._symbol_only_allow_entries, scan.text)
        for entry, span in (*self._find_allowed_spans(scan), *symbol_only_spans):
            spans_by_list[entry.word_list.name].append(span)
        # By list: the sorted starts of the allowed spans, and the maximum end of the first 0, 1, 2, ... of them.
        coverage = {}
        for list_name, spans in spans_by_list.items():
            starts, ends = zip(*sorted(spans), strict=True)
            coverage[list_name] = (starts, [0, *accumulate(ends, max)])
        for hit in hits:
            starts, max_ends = coverage.get(hit.list_name, ((), [0]))
            if max_ends[bisect_right(starts, hit.start)] < hit.end:
                yield hit

    def _find_allowed_spans(self, scan: ScanContext) -> Iterator[tuple[_ListEntry, _Span]]:
        for index, start, end in self._allow_index.find_occurrences(scan.chars):
            if scan.is_inside_word(start) or scan.is_inside_word(end):
                continue
            source_span = scan.get_source_span(start, end)
            for entry in self._allow_entries_by_key[self._allow_index.patterns[index]]:
                span = entry.symbols.extend_span(scan, *source_span) if entry.symbols else source_span
                # An allowed phrase does not match across clauses: 大麻花 does not cover 卖大麻，花了一千元.
                if span and (_CLAUSE_BREAK.search(entry.word) or not _CLAUSE_BREAK.search(scan.text, *span)):
                    yield entry, span


def _group_entries_by_key(lists: Sequence[WordList], field: str) -> tuple[_EntriesByKey, _SymbolOnlyEntries]:
    """The entries of each list's `field` by key (the folded word), and those that fold to "", with their symbols."""
    words = [(word_list, word) for word_list in lists for word in dict.fromkeys(getattr(word_list, field))]
    entries_by_key: _EntriesByKey = {}
    for (word_list, word), key in zip(words, fold_texts([word for _, word in words]), strict=True):
        entries_by_key.setdefault(key, []).append(_ListEntry(word_list, word, RequiredSymbols.from_word(word)))
    symbol_only_entries = [(entry, entry.symbols.prefix) for entry in entries_by_key.pop("", ()) if entry.symbols]
    return entries_by_key, symbol_only_entries


def _build_disguise_finders(entries_by_key: _EntriesByKey) -> Iterator[Finder]:
    han_counts = {key: len(_HAN.findall(key)) for key in entries_by_key}

    def select_keys(disguises: set[str], predicate: Callable[[str], bool]) -> list[str]:
        return [
            key
            for key, entries in entries_by_key.items()
            if predicate(key) and any(not disguises.isdisjoint(entry.word_list.disguises) for entry in entries)
        ]

    def is_long_latin_word(key: str) -> bool:
        # A domain name that differs in one letter is a different domain.
        is_domain = all("." in entry.word for entry in entries_by_key[key])
        return not han_counts[key] and not is_domain and len(_LETTER.findall(key)) >= 7

    finders: list[Finder] = []
    trigram_index = TrigramIndex()
    if substitution_keys := select_keys({"homophone", "pinyin", "split", "lookalike"}, lambda key: han_counts[key] > 0):
        split_keys = select_keys({"split"}, lambda key: han_counts[key] > 0)
        finders.append(SubstitutionFinder(substitution_keys, split_keys, trigram_index))
    if initials_keys := select_keys({"initials"}, lambda key: han_counts[key] >= 3):
        finders.append(InitialsFinder(initials_keys))
    if edit_keys := select_keys({"edit"}, lambda key: han_counts[key] >= INDEXED_PREFIX_LENGTH):
        finders.append(ChineseEditFinder(edit_keys, trigram_index))
    trigram_index.freeze_index()
    chinese_keys = list({*substitution_keys, *initials_keys, *edit_keys})
    yield from [ShortListPrefilter(chinese_keys, finders)] if 0 < len(chinese_keys) <= MAX_PREFILTER_KEYS else finders
    if latin_keys := select_keys({"edit"}, is_long_latin_word):
        yield LatinEditFinder(latin_keys)
    if leet_keys := select_keys({"leet"}, lambda key: len(key) >= 3 and key.isascii() and key.isalpha()):
        yield LeetFinder(leet_keys)


def _find_symbol_only_entries(entries: _SymbolOnlyEntries, text: str) -> list[tuple[_ListEntry, _Span]]:
    normalized_text = normalize_symbols(text) if entries else ""
    return [(entry, span) for entry, symbols in entries for span in find_symbol_only_spans(symbols, normalized_text)]


def _select_best_hits(candidates: list[tuple[Match, Hit]]) -> Iterator[Hit]:
    """Of one entry's hits, those that no higher-ranked hit overlaps. Sure, undisguised hits rank highest."""

    def get_rank(match: Match) -> tuple[bool, bool, bool, float]:
        return match.is_sure, not match.disguises, "edit" not in match.disguises, match.score

    candidates.sort(key=lambda candidate: (candidate[0].start, candidate[0].end, candidate[1].via))
    dropped_indexes = set()
    for index, (match, _) in enumerate(candidates):
        for other_index in range(index + 1, len(candidates)):
            other_match = candidates[other_index][0]
            if other_match.start >= match.end:
                break
            if get_rank(match) != get_rank(other_match):
                dropped_indexes.add(index if get_rank(match) < get_rank(other_match) else other_index)
            elif (match.start, match.end) == (other_match.start, other_match.end):
                dropped_indexes.add(other_index)
    return (hit for index, (_, hit) in enumerate(candidates) if index not in dropped_indexes)
