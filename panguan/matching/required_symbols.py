"""The symbols that are part of an entry (c++, 18+, 🖕). Folding drops them as separators, so they are checked here."""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from panguan.matching.normalization import fold_text, to_halfwidth
from panguan.matching.scan_context import ScanContext

# The maximum number of other separators between two symbols of a symbol-only entry.
_MAX_SEPARATOR_COUNT = 8
_ASCII_BY_TYPOGRAPHIC_SYMBOL = dict(zip("‘’“”‐‑–—", "''\"\"----", strict=True))


class RequiredSymbols(NamedTuple):
    """An entry's symbols before, between and after its other characters."""

    prefix: str
    infix: str
    suffix: str

    @classmethod
    def from_word(cls, word: str) -> RequiredSymbols | None:
        if word.replace(" ", "").isalnum():
            return None
        template = "".join("\0" if fold_text(char) else _extract_symbol(char) for char in word)
        prefix, _, remainder = template.partition("\0")
        infix, _, suffix = remainder.rpartition("\0")
        symbols = cls(prefix, infix.replace("\0", ""), suffix)
        return symbols if any(symbols) else None

    def extend_span(self, scan: ScanContext, start: int, end: int) -> tuple[int, int] | None:
        """The span `start`..`end` of `scan.text` extended over the symbols, or None if the text lacks them."""
        text = scan.text
        if self.infix and _find_subsequence_end(self.infix, text[start:end]) is None:
            return None
        min_start = scan.get_separator_span(scan.get_folded_index(start))[0]
        max_end = scan.get_separator_span(scan.get_folded_index(end))[1]
        prefix_length = _find_subsequence_end(self.prefix[::-1], text[min_start:start][::-1])
        suffix_length = _find_subsequence_end(self.suffix, text[end:max_end])
        return None if prefix_length is None or suffix_length is None else (start - prefix_length, end + suffix_length)


def find_symbol_only_spans(symbols: str, normalized_text: str) -> Iterator[tuple[int, int]]:
    """The spans of a symbol-only entry in `normalized_text`, which is a result of `normalize_symbols`."""
    start = normalized_text.find(symbols[0])
    while start >= 0:
        end = start + 1
        for symbol in symbols[1:]:
            offset = normalized_text.find(symbol, end, end + _MAX_SEPARATOR_COUNT + 1)
            if offset < 0 or (offset > end and fold_text(normalized_text[end:offset])):
                break
            end = offset + 1
        else:
            yield start, end
        start = normalized_text.find(symbols[0], start + 1)


def normalize_symbols(text: str) -> str:
    """`text` with each symbol in its canonical form. The length is unchanged."""
    text = to_halfwidth(text)
    for typographic, ascii_symbol in _ASCII_BY_TYPOGRAPHIC_SYMBOL.items():
        text = text.replace(typographic, ascii_symbol)
    return text


@lru_cache(maxsize=1 << 12)
def _extract_symbol(char: str) -> str:
    # Skin tone modifiers are ignored. Emoji newer than Python's Unicode tables have the category Cn (unassigned).
    category = unicodedata.category(char)
    is_symbol = category[0] in "PS" or category in ("Cn", "Co", "Lm", "No")
    return normalize_symbols(char) if is_symbol and not "\U0001f3fb" <= char <= "\U0001f3ff" else ""


def _find_subsequence_end(symbols: str, text: str) -> int | None:
    """The length of the shortest prefix of `text` that contains `symbols` as a subsequence."""
    text, end = normalize_symbols(text) if symbols else "", 0
    for symbol in symbols:
        end = text.find(symbol, end) + 1
        if not end:
            return None
    return end
