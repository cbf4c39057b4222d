"""The state that the finders share while they scan one text, and the matches that they report."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Protocol

import msgspec
import numpy as np
from ahocorasick_rs import AhoCorasick

from panguan.matching.normalization import FoldedText, UInt32Array

NO_DISGUISES: frozenset[str] = frozenset()
LETTER_RUN = re.compile("[a-z]+")


class Match(msgspec.Struct, gc=False):
    """An occurrence of a key (a folded word), before any list's options apply. Offsets are into the source text."""

    key: str
    start: int
    end: int
    is_sure: bool
    disguises: frozenset[str] = NO_DISGUISES
    # Of two overlapping matches of one key, the one with the higher score is kept.
    score: float = 0.0


class ScanContext(FoldedText):
    """A folded text. Finders lower `stable_offset` to the first result that more streamed text could change."""

    __slots__ = ("_boundaries", "_letter_runs", "stable_offset", "trigram_candidates")

    def __init__(self, text: str, table: UInt32Array | None = None) -> None:
        super().__init__(text, table)
        self.stable_offset = len(text)
        # The result of the `TrigramIndex` lookup, cached for the next finder.
        self.trigram_candidates: tuple[list[tuple[int, str]], list[tuple[int, str]]] | None = None
        self._boundaries: list[int] | None = None
        self._letter_runs: list[tuple[int, int]] | None = None

    def require_context(self, start: int, end: int) -> None:
        """Record that the result for chars[start] depends on all of chars[:end]."""
        if end > len(self.chars):
            self.mark_unstable(start)

    def mark_unstable(self, start: int) -> None:
        """Record that more text may change the matches that start at chars[start] or later."""
        if self.chars and start < len(self.chars):
            self.stable_offset = min(self.stable_offset, self.offsets[max(start, 0)])

    def get_folded_index(self, offset: int) -> int:
        """The index in `chars` of the first character at or after `offset` in the source text."""
        return bisect_left(self.offsets, offset)

    def get_letter_runs(self) -> list[tuple[int, int]]:
        """The spans in `chars` of the runs of ASCII letters."""
        if self._letter_runs is None:
            self._letter_runs = [run.span() for run in LETTER_RUN.finditer(self.chars)]
        return self._letter_runs

    def is_contiguous(self, start: int, end: int) -> bool:
        """Whether the letters chars[start:end] equal their source text except for case, so have no separators."""
        return self.text[self.offsets[start] : self.offsets[end - 1] + 1].lower() == self.chars[start:end]

    def get_boundaries(self, start: int, end: int) -> list[int]:
        """The indexes in `chars`, after `start` and before `end`, that follow a separator."""
        if self._boundaries is None:
            offsets = np.asarray(self.offsets)
            self._boundaries = ((offsets[1:] - offsets[:-1] > 1).nonzero()[0] + 1).tolist()
        return self._boundaries[bisect_right(self._boundaries, start) : bisect_left(self._boundaries, end)]


class Finder(Protocol):
    def find_matches(self, scan: ScanContext) -> Iterable[Match]: ...

    def mark_partial_matches(self, scan: ScanContext) -> None:
        """Mark as unstable the earliest start of a match that is still too incomplete for `find_matches`."""


class AhoCorasickIndex:
    """Finds all occurrences of a set of fixed strings in one pass."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self.patterns = sorted(patterns)
        self._automaton = AhoCorasick(self.patterns, store_patterns=False)
        self._max_pattern_length = max(map(len, self.patterns), default=0)

    def find_occurrences(self, chars: str) -> list[tuple[int, int, int]]:
        """(index in `patterns`, start, end) of every occurrence."""
        return self._automaton.find_matches_as_indexes(chars, overlapping=True)

    def find_partial_match_start(self, chars: str) -> int:
        """The start of the longest suffix of `chars` that is a proper prefix of a pattern."""
        for start in range(max(len(chars) - self._max_pattern_length, 0), len(chars)):
            suffix = chars[start:]
            next_index = bisect_right(self.patterns, suffix)
            if next_index < len(self.patterns) and self.patterns[next_index].startswith(suffix):
                return start
        return len(chars)
