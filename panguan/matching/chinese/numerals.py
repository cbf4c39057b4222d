"""Parses numbers written in digits or in Chinese numerals."""

import re

_DIGIT_VALUES = dict(zip("零一二三四五六七八九〇壹贰叁肆伍陆柒捌玖两", [*range(10), *range(10), 2], strict=True))
_UNIT_VALUES = {"十": 10, "拾": 10, "百": 100, "佰": 100, "千": 1000, "仟": 1000}
NUMBER_PATTERN = rf"(?:[0-9]+(?:\.[0-9]+)?|[{''.join(_DIGIT_VALUES)}{''.join(_UNIT_VALUES)}]+)"
_NONZERO_DIGIT = f"[{''.join(name for name, value in _DIGIT_VALUES.items() if value)}]"
_WELL_FORMED_NUMERAL = re.compile(
    rf"[零〇]|(?:{_NONZERO_DIGIT}[千仟]零?)?(?:{_NONZERO_DIGIT}[百佰]零?)?(?:{_NONZERO_DIGIT}?[十拾])?(?:(?<![百佰千仟]){_NONZERO_DIGIT})?"
)


def parse_numeral(text: str) -> float | None:
    """Parse a match of NUMBER_PATTERN. Return None if it is ambiguous, such as 两三 or 一百五 (105 or 150)."""
    if text.isascii():
        return float(text) if len(text) <= 15 else None
    if not _WELL_FORMED_NUMERAL.fullmatch(text):
        return None
    total = digit = 0
    for char in text:
        if char in _UNIT_VALUES:
            total, digit = total + (digit or 1) * _UNIT_VALUES[char], 0
        else:
            digit = _DIGIT_VALUES[char]
    return float(total + digit)
