"""Normalizes a text for the detection of personal data.

Unlike `fold_text`, it keeps case and punctuation. They distinguish keys from words, and decimals from phone numbers.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import chain

# Numerals that are also words and bullets (张三, 一起, ①) become full-width digits, and true digits of any width become
# ASCII. A pattern can then read both as digits and still find that 张三13800138000 contains eleven digits, not twelve.
FULLWIDTH_DIGITS = "０１２３４５６７８９"
DIGIT = "[0-9０-９]"
SEPARATOR_CHARACTERS = " -.·()"
SEPARATOR = f"[{re.escape(SEPARATOR_CHARACTERS)}]"

# No pattern reads further back than this many visible characters from the start of an item.
MAX_LOOKBEHIND_CHARS = 48

_NUMERALS = ("零〇", "一幺壹", "二两兩贰貳", "三叁參仨", "四肆", "五伍", "六陆陸", "七柒", "八捌", "九玖")
_INVISIBLE_RANGES = (
    "\x00-\x08\x7f\xad\u0300-\u036f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u20d0-\u20ff\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef"
)
_INVISIBLE = re.compile(f"[{_INVISIBLE_RANGES}]")
_VISIBLE = re.compile(f"[^{_INVISIBLE_RANGES}]+")


def _build_translation_table() -> dict[int, str]:
    table = {}
    for code in chain(range(0xFF01, 0xFF5F), range(0xFE50, 0xFE6C), range(0x24B6, 0x24EA), range(0x1D400, 0x1D800)):
        canonical = unicodedata.normalize("NFKC", chr(code))
        if len(canonical) == 1 and canonical.isascii():
            table[code] = canonical
    for code in chain(b"\xb2\xb3\xb9", range(0x2070, 0x208A), range(0x2460, 0x2500), range(0x2776, 0x2794)):
        if (value := unicodedata.digit(chr(code), None)) is not None:
            table[code] = FULLWIDTH_DIGITS[value]
    spaces = "\t\xa0\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
    variant_groups = (*zip(FULLWIDTH_DIGITS, _NUMERALS, strict=True), (" ", spaces), ("-", "‐‑‒–—―−"), ("·", "•・‧"))
    table.update({ord(char): canonical for canonical, chars in variant_groups for char in chars})
    return table


_TRANSLATION_TABLE = _build_translation_table()


def _build_character_class(codes: Iterable[int]) -> str:
    # `re` tests the astral members of a class one by one, so they are omitted here and added as one range.
    return re.escape("".join(chr(code) for code in codes if code <= 0xFFFF))


def build_variant_class(canonical_chars: str) -> str:
    """The body of a character class: every BMP character that normalizes to one of `canonical_chars`."""
    variant_codes = (code for code, char in _TRANSLATION_TABLE.items() if char in canonical_chars)
    return _build_character_class(chain(map(ord, canonical_chars), variant_codes))


# The body of a character class: the characters that can hide a label or a key prefix in the unnormalized text.
OBFUSCATING_CHARACTERS = (
    _build_character_class(code for code, char in _TRANSLATION_TABLE.items() if char.isalpha() or char in "_@")
    + "\U0001d400-\U0001d7ff"
    + _INVISIBLE_RANGES
)


def normalize_with_offsets(text: str) -> tuple[str, Sequence[int]]:
    """The normalized text, and the offset in `text` of each of its characters."""
    if _INVISIBLE.search(text) is None:
        return text.translate(_TRANSLATION_TABLE), range(len(text))
    offsets = list(chain.from_iterable(range(*run.span()) for run in _VISIBLE.finditer(text)))
    return _INVISIBLE.sub("", text).translate(_TRANSLATION_TABLE), offsets
