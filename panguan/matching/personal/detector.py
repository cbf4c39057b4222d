"""Find and mask personal data, in whole texts and in streams."""

import re
from collections.abc import Iterable

import msgspec

from panguan.matching.personal import normalization
from panguan.matching.personal.labeled_values import find_incomplete_address_start, find_labeled_values
from panguan.matching.personal.normalization import DIGIT, SEPARATOR, build_variant_class, normalize_with_offsets
from panguan.matching.personal.numbers import find_numbers

PERSONAL_DATA_TYPES = ("mobile", "landline", "id_card", "bank_card", "email", "address", "wechat", "qq", "api_key")

# U+3006 looks like a handwritten cross-out, and is in GBK, so Chinese fonts have it. Unicode classifies it as a letter,
# but it has no Chinese reading and no numeric value. A symbol (*, ×, █) would be skipped as a separator, joining its
# neighbors into a word that the text does not contain. 〇 is a digit, and 口 and 某 have readings.
MASK_CHARACTER = "〆"


class Item(msgspec.Struct, gc=False):
    """One occurrence of personal data. Offsets count code points, and `end` is exclusive."""

    type: str
    start: int
    end: int


def _build_prefilter() -> re.Pattern[str]:
    """A regex that matches somewhere in every unnormalized text that may contain an item.

    `re` is fast only while it skips to a class of first characters, so each label is detected by a substring that
    begins with a rare character: "ken" for "token".
    """
    digits = build_variant_class("0123456789" + normalization.FULLWIDTH_DIGITS)
    digit, separator = f"[{digits}]", f"[{build_variant_class(normalization.SEPARATOR_CHARACTERS)}]"
    next_digit = f"(?:{separator}{{0,3}}+{digit})"
    number_follows = f".{{0,40}}?{digit}{next_digit}{{4}}"
    latin_follows = ".{0,20}?[A-Za-z]"
    hyphen = f"[{build_variant_class('-')}]"
    key_follows = f".{{0,24}}?[A-Za-z_{digits}{build_variant_class('-')}]{{20}}"
    continuations = {
        "@": "",
        "话話座扣鹅群": number_follows,
        "微薇威": latin_follows,
        "址寄": "",
        "钥鑰": "(?<=[密秘].)",
        "住": "(?:在|(?<=[家现]住))",
        "货": "到",
        "qQ": f"(?:{separator}?[qQ]|[号{build_variant_class(':')}]|(?<=加.))",
        "vV": "(?:[xX信]|(?<=加.))",
        "wW": "(?i:x|ech|eix)",
        "kK": f"(?:{hyphen}|_|I[AD]|(?i:e[yn]){key_follows})",
        "cC": f"(?i:ret){key_follows}",
        "bB": "(?i:earer)",
        "dD": "(?i:dress)",
        "g": "(?:h[pousr]_|ithub_|lpat)",
        "_": "(?<=hf_)",
        "x": "ox",
        "A": "Iza",
        "L": "TAI",
        "J": "(?<=eyJ)",
    }
    branches = "|".join(f"[{initials}]{continuation}" for initials, continuation in continuations.items())
    # Only the first digit of a run can begin a number, and not in the middle of a hexadecimal hash.
    number = f"{digit}(?<![0-9].)(?<![0-9][a-f].){next_digit}{{9}}"
    first_character = f"[{digits}{''.join(continuations)}{normalization.OBFUSCATING_CHARACTERS}]"
    label = f"(?!{digit})(?:{branches}|[{normalization.OBFUSCATING_CHARACTERS}])"
    return re.compile(f"{first_character}(?<=(?={number}|{label}).)", re.DOTALL)


_search_prefilter = _build_prefilter().search

# Applied to the reversed text: the suffix that more text could turn into a number, e-mail address, handle or API key.
_TOKEN_CHARACTER = "[A-Za-z0-9０-９_.%+@(-]"
_REVERSED_INCOMPLETE_TOKEN = re.compile(
    f"(?: (?!@)(?={_TOKEN_CHARACTER}))?(?:{SEPARATOR}{{1,3}}(?={DIGIT})| @ |@ | \\+|{_TOKEN_CHARACTER})*+"
)

_MAX_MASKING_PASSES = 4


def find_personal(text: str) -> list[Item]:
    """The personal data in `text`, in order and without overlaps."""
    if _search_prefilter(text) is None:
        return []
    normalized, offsets = normalize_with_offsets(text)
    spans = [*find_numbers(normalized), *find_labeled_values(normalized)]
    items, covered_end = [], 0
    # In an overlap, the earlier item has priority, then the longer, then a number. The other's remainder is reported.
    for start, end, data_type in sorted(spans, key=lambda span: (span[0], -span[1])):
        if end > covered_end:
            items.append(Item(data_type, offsets[max(start, covered_end)], offsets[end - 1] + 1))
            covered_end = end
    return items


def apply_mask(text: str, spans: Iterable[tuple[int, int]], char: str = MASK_CHARACTER) -> str:
    """`text` with each character in `spans` replaced by `char`. Spans may overlap and be in any order."""
    parts: list[str] = []
    masked_end = 0
    for start, end in sorted(spans):
        start, end = max(start, masked_end), min(end, len(text))
        if start < end:
            parts += (text[masked_end:start], char * (end - start))
            masked_end = end
    return "".join((*parts, text[masked_end:])) if parts else text


def hide(text: str) -> str:
    """`text` with its personal data masked; the same object when it has none."""
    pass_count = 0
    while items := find_personal(text):
        # Masking an item can expose an adjacent number. Only a crafted text does so in every pass, so the last pass
        # masks up to the end of the text, which keeps the time linear.
        pass_count += 1
        spans = [(item.start, item.end) for item in items]
        text = apply_mask(text, spans if pass_count < _MAX_MASKING_PASSES else [(spans[0][0], len(text))])
    return text


def _find_incomplete_item_start(normalized: str) -> int:
    """The start of the earliest item that more text could create or change."""
    token = _REVERSED_INCOMPLETE_TOKEN.match(normalized[::-1])
    assert token is not None
    return min(len(normalized) - token.end(), find_incomplete_address_start(normalized))


def find_stable_offset(text: str) -> int:
    """The offset in a streamed `text` before which no appended text changes the items.

    No item crosses the offset. It precedes the last Latin word or number, and the clause after an address label.
    """
    normalized, offsets = normalize_with_offsets(text)
    stable_index = _find_incomplete_item_start(normalized)
    if stable_index == len(normalized):
        return len(text)
    if stable_index and _search_prefilter(text):
        # No number crosses `stable_index`, but an address can end in the incomplete run of digits.
        for start, end, _ in sorted(find_labeled_values(normalized), reverse=True):
            if start < stable_index < end:
                stable_index = start
    return offsets[stable_index]


def find_restart_offset(text: str, emitted_end: int) -> int:
    """An offset from which a scan finds the same items at or after `emitted_end` as a scan from 0."""
    normalized, offsets = normalize_with_offsets(text[:emitted_end])
    restart_index = _find_incomplete_item_start(normalized) - normalization.MAX_LOOKBEHIND_CHARS
    return offsets[restart_index] if restart_index > 0 else 0
