"""User-defined regex patterns. They run in RE2, whose time is linear in the text length for every pattern."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import re2

from panguan.matching.normalization import to_halfwidth

_REGEX_TOKEN = re.compile(
    r"""(?P<quoted>\\Q.*?(?:\\E|\Z))
      | (?P<syntax>\(\?P?<\w+>|\(\?[a-zA-Z-]*[:)]|[()|*+?]|\{\d+(?:,\d*)?\})
      | \[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\] | \\[pPx]\{[^}]*\} | \\[pP]. | \\x.. | \\[0-7]{1,3} | \\. | .""",
    re.VERBOSE | re.DOTALL,
)
_SYNTAX_HINTS = (
    (r"\(\?<?[=!]", "RE2 has no lookahead or lookbehind. Match the context too, or list the exceptions under `allow`"),
    (r"\\[1-9]|\(\?P=|\\k<", "RE2 has no backreferences. Write the repeated part out"),
    (r"\\[uU][0-9a-fA-F]{4}", r"Write \x{4e00} for \u4e00, or \p{Han} for any Chinese character"),
    (r"\(\?>|[*+?}]\+", "RE2 has no atomic groups or possessive repeats, and needs none. Use the plain form"),
    (r"\\Z", r"Write \z for the end of the text"),
    (r"\{\d*,?\d{4,}", "RE2 repeats at most 1000 times"),
)
_COMBINED_MAX_MEMORY_BYTES = 128 << 20
_SURROGATE = re.compile("[\ud800-\udfff]")


def check_pattern(pattern: str) -> None:
    """Raise ValueError with a suggested fix if `pattern` is unusable."""
    compiled = _compile_pattern(pattern)
    if any(match.start() == match.end() for probe in ("", "a 字") for match in compiled.finditer(probe)):
        raise ValueError(f"pattern '{pattern}' matches the empty string. Require a character: use + instead of *")
    if any(token[0] == r"\C" for token in _REGEX_TOKEN.finditer(pattern)):
        raise ValueError(rf"pattern '{pattern}': \C matches part of a character. Use . instead")


class RegexSet:
    """Matches case-insensitively, in the source text and in its half-width form."""

    def __init__(self, patterns: Sequence[str]) -> None:
        for pattern in patterns:
            check_pattern(pattern)
        self._regexes = [_compile_pattern(pattern) for pattern in patterns]
        options = _build_options(_COMBINED_MAX_MEMORY_BYTES)
        self._partial_match_regex = re2.compile("|".join(map(_build_partial_match_pattern, patterns)), options)
        self._search_set = re2.Set.SearchSet(options)
        for pattern in patterns:
            self._search_set.Add(pattern)
        # A set that runs out of memory reports no match. A sentinel that always matches makes that detectable.
        self._sentinel_index = self._search_set.Add("")
        self._search_set.Compile()

    def find_matches(self, text: str) -> list[tuple[int, int, int]]:
        """(index of the pattern, start, end) of every match."""
        return sorted({match for variant in _get_text_variants(text) for match in self._iter_matches(variant)})

    def find_stable_offset(self, text: str) -> int:
        """The start of the earliest match that more text could complete, extend or invalidate."""
        return min(map(self._find_partial_match_start, _get_text_variants(text)))

    def find_restart_offset(self, text: str, emitted_end: int, max_offset: int) -> int:
        """An offset <= `max_offset` from which a search finds the same matches at or after `emitted_end`."""
        variants = _get_text_variants(text[:emitted_end])
        offset, step = min(max_offset, self.find_stable_offset(text[:emitted_end])) - 1, 1
        while offset > 0 and not all(self._can_restart_at(variant, offset) for variant in variants):
            offset, step = offset - step, step * 2
        return max(offset, 0)

    def _iter_matches(self, text: str) -> Iterator[tuple[int, int, int]]:
        for index in self._search_set.Match(text) or range(self._sentinel_index):
            if index != self._sentinel_index:
                spans = (match.span() for match in self._regexes[index].finditer(text))
                yield from ((index, start, end) for start, end in spans if end > start)

    def _find_partial_match_start(self, text: str) -> int:
        return int(self._partial_match_regex.search(text).start())

    def _can_restart_at(self, text: str, offset: int) -> bool:
        # Matches do not overlap, so a search that begins inside one, or matches ^ or \b at `offset`, may differ.
        partial_start, suffix = self._find_partial_match_start(text), text[offset:]
        expected = {(index, end) for index, _, end in self._iter_matches(text) if end > partial_start}
        actual = {(index, offset + end) for index, _, end in self._iter_matches(suffix) if offset + end > partial_start}
        return actual == expected and offset + self._find_partial_match_start(suffix) == partial_start


def _get_text_variants(text: str) -> set[str]:
    return {_SURROGATE.sub("\ufffd", text), to_halfwidth(text)}


def _build_partial_match_pattern(pattern: str) -> str:
    """A pattern for any prefix of a match that reaches the end of the text: each atom may match the end instead."""

    def rewrite_token(token: re.Match[str]) -> str:
        if token["syntax"]:
            # The patterns are joined into one regex, in which two groups cannot have the same name.
            return "(?:" if token[0].endswith(">") else token[0]
        if token["quoted"]:
            return "".join(rf"(?:\x{{{ord(char):x}}}|\z)" for char in token[0][2:].removesuffix(r"\E"))
        return rf"(?:{token[0]}|\z)"

    return rf"(?:{_REGEX_TOKEN.sub(rewrite_token, pattern)})\z"


def _build_options(max_memory_bytes: int = 8 << 20) -> Any:
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = False
    options.never_capture = True
    options.max_mem = max_memory_bytes
    return options


def _compile_pattern(pattern: str) -> Any:
    try:
        return re2.compile(pattern, _build_options())
    except re2.error as error:
        cause = error.args[0].decode("utf-8", "replace") if isinstance(error.args[0], bytes) else error.args[0]
        hints = (hint for syntax, hint in _SYNTAX_HINTS if re.search(syntax, pattern))
        hint = next(hints, "Put \\ before a literal symbol")
        raise ValueError(f"pattern '{pattern}': {cause}. {hint}") from None
