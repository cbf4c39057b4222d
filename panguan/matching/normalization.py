"""Folds the variants of a character to one form: width, case, accents, traditional forms, look-alike letters."""

import unicodedata
from functools import cache, lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from panguan.matching.table_cache import NamedArrays, load_or_build_arrays

UInt32Array = NDArray[np.uint32]

# In the folding table, 0 marks a separator, and this noncharacter marks an expansion to several letters (ligature ﬁ).
_EXPANSION_MARKER = "\uffff"
_CODE_POINT_LIMIT = 0x323B0
_BLANK_LETTERS = "\u115f\u1160\u3164\uffa0"
_LOOKALIKES = {
    "a": "аαɑᴀ", "b": "вьβʙƅ", "c": "сϲᴄ", "d": "ԁᴅđ", "e": "еєεᴇ", "f": "ꜰƒ", "g": "ɡɢԍ", "h": "нһʜħΗ",
    "i": "іιıɪɩ", "j": "јϳᴊ", "k": "кκᴋ", "l": "ӏʟł", "m": "мᴍΜ", "n": "пηɴոΝ", "o": "оοᴏøօ", "p": "рρᴘ",
    "q": "ԛ", "r": "гʀ", "s": "ѕꜱ", "t": "тτᴛ", "u": "υμᴜս", "v": "νѵᴠ", "w": "ԝωᴡ", "x": "хχ", "y": "уүγʏΥ",
    "z": "ᴢΖ",
}  # fmt: skip
_LATIN_BY_LOOKALIKE = {ord(variant): letter for letter, variants in _LOOKALIKES.items() for variant in variants}
# Squared, circled and flag letters that Unicode gives no decomposition.
_LATIN_BY_LOOKALIKE |= {start + i: chr(ord("a") + i) for start in (0x1F150, 0x1F170, 0x1F1E6) for i in range(26)}
# Variants that OpenCC converts only inside phrases, or not at all.
_SIMPLIFIED_BY_VARIANT = dict(zip("妳牠祂瞭藉麽儍", "你它他了借么傻", strict=True))


class FoldedText:
    """A text's folded characters without its separators, and the offset of each in the source text."""

    __slots__ = ("chars", "code_points", "offsets", "text")

    def __init__(self, text: str, table: UInt32Array | None = None) -> None:
        codes = (get_folding_table() if table is None else table).take(to_code_points(text), None, None, "clip")
        offsets = codes.nonzero()[0]
        codes = codes.take(offsets)
        chars = to_text(codes)
        if _EXPANSION_MARKER in chars:
            pieces = [
                _fold_character(text[offset]) if char == _EXPANSION_MARKER else char
                for char, offset in zip(chars, offsets.tolist(), strict=True)
            ]
            offsets = offsets.repeat([len(piece) for piece in pieces])
            chars = "".join(pieces)
            codes = to_code_points(chars)
        self.text = text
        self.chars = chars
        self.code_points = codes
        # Indexing a memoryview returns Python integers, and is much faster than indexing the array.
        self.offsets = offsets.data

    def get_source_span(self, start: int, end: int) -> tuple[int, int]:
        """The span in `text` of chars[start:end]."""
        return self.offsets[start], self.offsets[end - 1] + 1

    def is_adjacent_to_previous(self, index: int) -> bool:
        """Whether chars[index] follows the previous character with no separator between them."""
        return 0 < index < len(self.chars) and self.offsets[index] - self.offsets[index - 1] <= 1

    def get_separator_span(self, index: int) -> tuple[int, int]:
        """The span in `text` of the separators before chars[index]."""
        start = self.offsets[index - 1] + 1 if index else 0
        return start, self.offsets[index] if index < len(self.chars) else len(self.text)

    def is_inside_word(self, index: int) -> bool:
        """Whether the boundary before chars[index] is inside an alphabetic word or a number."""
        if not 0 < index < len(self.chars):
            return False
        previous, current = self.chars[index - 1], self.chars[index]
        is_same_class = previous < "\u2e80" and current < "\u2e80" and previous.isdigit() == current.isdigit()
        return is_same_class and self.is_adjacent_to_previous(index)


def fold_text(text: str) -> str:
    """`text` folded, without its separators."""
    return FoldedText(text).chars


def fold_texts(texts: list[str]) -> list[str]:
    """`fold_text` of each text, in one pass."""
    folded = FoldedText("".join(texts))
    ends = np.searchsorted(folded.offsets, np.cumsum([len(text) for text in texts])).tolist()
    return [folded.chars[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def to_halfwidth(text: str) -> str:
    """`text` in half-width forms and simplified characters. Its separators and its length are unchanged."""
    return to_text(_get_halfwidth_table().take(to_code_points(text)))


def is_han(char: str) -> bool:
    return "\u3400" <= char <= "\u9fff" or char >= "\U00020000"


def to_code_points(text: str) -> UInt32Array:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def to_text(codes: UInt32Array) -> str:
    return str(codes.data, "utf-32-le")


@cache
def get_folding_table() -> UInt32Array:
    return load_or_build_arrays("folding", _build_folding_table)["table"]


@cache
def _get_halfwidth_table() -> UInt32Array:
    table = np.arange(0x110000, dtype=np.uint32)
    table[0x3400:0xA000] = get_folding_table()[0x3400:0xA000]
    table[0xFF01:0xFF5F] -= 0xFEE0
    table[0x3000] = ord(" ")
    table[0xD800:0xE000] = 0xFFFD
    return table


def _build_folding_table() -> NamedArrays:
    # The last element applies to all higher code points, which are separators.
    table = np.zeros(_CODE_POINT_LIMIT + 1, np.uint32)
    for start, end in ((0x3400, 0xA000), (0xAC00, 0xD7A4), (0x20000, _CODE_POINT_LIMIT)):
        table[start:end] = np.arange(start, end)
    table[0x4DC0:0x4E00] = 0
    other_ranges = (range(0x3400), range(0xA000, 0xAC00), range(0xF900, 0x14700), range(0x1D000, 0x1FC00))
    for code in chain(*other_ranges, range(0x2F800, 0x2FA1E)):
        if folded := _fold_character.__wrapped__(chr(code)):
            table[code] = ord(folded if len(folded) == 1 else _EXPANSION_MARKER)
    simplified = np.arange(_CODE_POINT_LIMIT, dtype=np.uint32)
    for variant, standard in _build_simplification_map().items():
        simplified[ord(variant)] = ord(standard)
    # Applied repeatedly, because a variant may map to a traditional character, and that to a simplified one.
    return {"table": simplified[simplified[simplified[table]]]}


@lru_cache(maxsize=2048)
def _fold_character(char: str) -> str:
    category = unicodedata.category(char)
    if category[0] in "CZMP" or char in _BLANK_LETTERS:
        return ""
    # Unicode classifies radicals and strokes as symbols, but here they are the components of split characters.
    if "\u2e80" <= char <= "\u2ef3" or "\u31c0" <= char <= "\u31e3":
        return unicodedata.normalize("NFKC", char)
    if category == "Nd":
        return str(unicodedata.digit(char))
    decomposed = unicodedata.normalize("NFKD", char.translate(_LATIN_BY_LOOKALIKE))
    decomposed = decomposed.translate(_LATIN_BY_LOOKALIKE).casefold().translate(_LATIN_BY_LOOKALIKE)
    letters = "".join(part for part in decomposed if part.isalnum() and unicodedata.category(part) != "Lm")
    # ™, ℃ and ½ decompose into letters and digits, but are read as symbols.
    if category[0] != "L" and category != "Nl" and (len(letters) > 1 or "°" in decomposed):
        return ""
    return letters


def _build_simplification_map() -> dict[str, str]:
    from opencc import OpenCC

    def convert_chars(config: str, chars: list[str]) -> dict[str, str]:
        results = OpenCC(config).convert("\n".join(chars)).split("\n")
        return {old: new for old, new in zip(chars, results, strict=True) if old != new and len(new) == 1}

    chars = [chr(code) for code in chain(range(0x3400, 0xA000), range(0x20000, 0x2A6E0))]
    # Japanese forms that are also common Chinese characters (欠, 芸) keep their Chinese meaning.
    uncommon_chars = [char for char in chars if not char.encode("gb2312", "ignore")]
    mapping = convert_chars("t2s", chars) | _SIMPLIFIED_BY_VARIANT
    targets = set(mapping.values())
    for config, sources in (("tw2s", chars), ("hk2s", chars), ("jp2t", uncommon_chars)):
        mapping = {old: new for old, new in convert_chars(config, sources).items() if old not in targets} | mapping
    return mapping
