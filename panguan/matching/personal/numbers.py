"""Phone, ID card and bank card numbers in normalized text.

A valid check digit is evidence but is never required: a mistyped ID card number still identifies its holder.
"""

import re
from collections.abc import Callable, Iterator
from itertools import starmap
from typing import NamedTuple

from panguan.matching.personal.normalization import DIGIT, FULLWIDTH_DIGITS, MAX_LOOKBEHIND_CHARS, SEPARATOR

_TO_ASCII = str.maketrans(FULLWIDTH_DIGITS, "0123456789")
_TO_FULLWIDTH = str.maketrans("0123456789", FULLWIDTH_DIGITS)
_DIGIT_GROUP = re.compile(f"{DIGIT}+[Xx]?|[Xx]")
_OPTIONAL_SEPARATORS = f"{SEPARATOR}{{0,3}}+"
_NEXT_DIGIT = f"(?:{_OPTIONAL_SEPARATORS}{DIGIT})"


def _build_digit_pattern(*digit_ranges: str) -> str:
    """A pattern with one digit for each of `digit_ranges`, which are ASCII character class bodies such as "3-9"."""
    return _OPTIONAL_SEPARATORS.join(f"[{digits}{digits.translate(_TO_FULLWIDTH)}]" for digits in digit_ranges)


# A number in Chinese numerals may be adjacent to one more numeral, which belongs to a word: 张三一三八…, …八零零零一起.
_NUMBER_START = "(?<![0-9])(?!(?<=[０-９]{2})[０-９])"
_NUMBER_END = "(?![0-9])(?!(?<=[０-９])[０-９]{2})"
_COUNTRY_CODE = rf"(?:\((?=\+?0{{0,2}}86\)))?(?:\+ ?|00)?{_build_digit_pattern('8', '6')}{_OPTIONAL_SEPARATORS}"
_MOBILE = f"{_build_digit_pattern('1', '3-9')}{_NEXT_DIGIT}{{9}}"
_AREA_CODE = f"(?:{'|'.join(starmap(_build_digit_pattern, [('1', '0'), ('2', '0-9'), ('3-9', '1-9', '0-9')]))})"
_LANDLINE = (
    rf"(?:{_COUNTRY_CODE}[0０]?|(?:\((?={DIGIT}{{3,4}}\)))?[0０]){_OPTIONAL_SEPARATORS}{_AREA_CODE}{_NEXT_DIGIT}{{7,8}}"
)
_BIRTH_MONTH_DAY = r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_REGION_CODE = r"(?:1[1-5]|2[1-3]|3[1-7]|4[1-6]|5[0-4]|6[1-5]|71|8[1-3])\d{4}"

_ID_CARD = re.compile(rf"{_REGION_CODE}(?:18|19|20)\d\d{_BIRTH_MONTH_DAY}\d{{3}}[\dXx]")
_LEGACY_ID_CARD = re.compile(rf"{_REGION_CODE}\d\d{_BIRTH_MONTH_DAY}\d{{3}}")
_UNIONPAY = re.compile(r"62\d{14}(?:\d{3})?")
_KNOWN_ISSUER_CARD = re.compile(r"(?:6[0-25]|9558|4)\d+|(?:5[1-5]|35|2[2-7])\d{14}|3[47]\d{13}")
_DATE = re.compile(r"(?:19|20)\d\d([-.])[01]?\d\1[0-3]?\d(?!\d)|1\d{3} ?- ?[12]\d{3} ")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_LETTERS_BEFORE = re.compile(r"(?<![A-Za-z0-9])[A-Za-z]{1,16}\Z")
_LETTERS_AFTER = re.compile(r"(?!vx|wx|qq|wechat|ext|x\d{1,5}\b)[a-z]", re.IGNORECASE | re.ASCII)
_BULLET_OR_AREA_CODE = re.compile(r"(?:(?:\A|\n) ?[1-9][0-9]?[.-]|(?<![0-9A-Za-z.-])0[0-9]{2,3}-)\Z")
_INSIDE_DIGIT_SEQUENCE = re.compile(f"(?<={DIGIT}({SEPARATOR}))(?!86){DIGIT}{{1,2}}\\1")
_DIGIT_SEQUENCE_CONTINUATION = re.compile(f"(?<=({SEPARATOR}){DIGIT})\\1(?!{_MOBILE}){DIGIT}(?!{DIGIT})")
_DECIMALS = re.compile(r"\.[0-9]{1,6}(?![0-9])")


def _compile_label_pattern(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?:{words})(?:[号號码碼是为為:=#\s\"'*_.(]|number|no|id|is|me|at){{0,6}}\Z", re.IGNORECASE)


_PHONE_LABEL = _compile_label_pattern(
    "电话|電話|手机|手機|联系|联系方式|致电|拨打|号码|微信|tel|phone|mobile|call|vx|wx|qq"
)
_LANDLINE_LABEL = _compile_label_pattern("电话|電話|座机")
_ID_LABEL = _compile_label_pattern("身份证|身份證|身分證|证件|id.?card|sfz")
_CARD_LABEL = _compile_label_pattern("卡|银行账[号户]|收款账[号户]|card")
_SERIAL_LABEL = _compile_label_pattern(
    "订单|訂單|单号|單號|流水|编号|序列|批次|交易号|快递|时间戳|order|tracking|invoice|serial|transaction|trace|timestamp"
)


class _NumberCandidate(NamedTuple):
    """A run of digits that matches a number format, with the evidence needed to accept or reject it."""

    matched_text: str
    digits: str
    group_lengths: list[int]
    preceding_text: str

    def has_label(self, label: re.Pattern[str]) -> bool:
        return label.search(self.preceding_text) is not None

    @property
    def is_spelled_out(self) -> bool:
        return max(self.group_lengths) == 1 or not self.matched_text.replace("·", "").isascii()


def _is_id_card(number: _NumberCandidate) -> bool:
    if number.has_label(_ID_LABEL):
        return len(number.digits) == 18 or _LEGACY_ID_CARD.fullmatch(number.digits) is not None
    if not _ID_CARD.fullmatch(number.digits):
        return False
    if not number.has_label(_SERIAL_LABEL):
        return True
    from stdnum.iso7064 import mod_11_2

    return bool(mod_11_2.is_valid(number.digits.upper()))


def _is_bank_card(number: _NumberCandidate) -> bool:
    if number.has_label(_CARD_LABEL):
        return len(number.digits) > 15 or number.digits[0] == "3"
    lengths = number.group_lengths
    is_in_fours = set(lengths[:-1]) == {4} and lengths[-1] <= 7
    is_card_layout = is_in_fours or lengths in ([len(number.digits)], [4, 6, 5], [6, 13]) or number.is_spelled_out
    if not is_card_layout or not _KNOWN_ISSUER_CARD.fullmatch(number.digits) or number.has_label(_SERIAL_LABEL):
        return False
    if _UNIONPAY.fullmatch(number.digits):
        return True
    from stdnum import luhn

    # One in ten of all numbers passes the Luhn check, so it is not sufficient for a sequence of single digits.
    return max(lengths) > 1 and bool(luhn.is_valid(number.digits))


def _is_mobile(number: _NumberCandidate) -> bool:
    if len(number.group_lengths) == 1 or number.matched_text[0] in "+(" or number.has_label(_PHONE_LABEL):
        return True
    if _DATE.match(number.matched_text) or number.has_label(_SERIAL_LABEL):
        return False
    lengths = number.group_lengths[1:] if len(number.digits) > 11 else number.group_lengths
    if "." in number.matched_text:
        return number.is_spelled_out or (lengths == [3, 4, 4] and " " not in number.matched_text)
    return number.is_spelled_out or min(lengths) >= 3 or " " not in number.matched_text


def _is_landline(number: _NumberCandidate) -> bool:
    if number.matched_text[0] in "+(" or number.has_label(_PHONE_LABEL) or number.has_label(_LANDLINE_LABEL):
        return True
    if number.digits[0] != "0" or number.has_label(_SERIAL_LABEL) or set(number.digits) <= {"0", "1"}:
        return False
    if len(number.group_lengths) == 1:
        return len(number.digits) > 10
    area_length = 3 if number.digits[1] in "12" else 4
    local_lengths = number.group_lengths[1:]
    return number.group_lengths[0] == area_length and min(local_lengths) >= 3 and sum(local_lengths) >= 11 - area_length


def _is_local_landline(number: _NumberCandidate) -> bool:
    return number.group_lengths in ([7], [8], [3, 4], [4, 4]) and number.has_label(_LANDLINE_LABEL)


def _build_card_pattern(length: int) -> str:
    return f"[1-9１-９]{_NEXT_DIGIT}{{{length - 1}}}{_NUMBER_END}"


_MORE_MOBILES_LOOKAHEAD = f"(?=(?:[1１][3-9３-９]{DIGIT}{{9}}){{1,4}}{_NUMBER_END})"
_NUMBER_FORMATS: tuple[tuple[str, str, Callable[[_NumberCandidate], bool]], ...] = (
    ("id_card", f"[1-8１-８]{_NEXT_DIGIT}{{16}}{_OPTIONAL_SEPARATORS}(?:[Xx]|{DIGIT}){_NUMBER_END}", _is_id_card),
    ("id_card", _build_card_pattern(15), _is_id_card),
    *(("bank_card", _build_card_pattern(length), _is_bank_card) for length in (19, 16, 18, 17, 15)),
    ("mobile", f"(?:{_COUNTRY_CODE})?{_MOBILE}(?:{_NUMBER_END}|{_MORE_MOBILES_LOOKAHEAD})", _is_mobile),
    ("landline", _LANDLINE + _NUMBER_END, _is_landline),
    ("landline", f"[1-9１-９]{_NEXT_DIGIT}{{6,7}}(?!{_NEXT_DIGIT})", _is_local_landline),
)
_COMPILED_FORMATS = [(data_type, re.compile(pattern), is_valid) for data_type, pattern, is_valid in _NUMBER_FORMATS]
_CANDIDATE_START = re.compile(rf"[0-9０-９+(](?<={_NUMBER_START}(?=\(?\+? ?{DIGIT}{_NEXT_DIGIT}{{6}}).)")
_NEXT_MOBILE = re.compile(f"[1１][3-9３-９]{DIGIT}{{9}}")


def _is_identifier_suffix(text: str, start: int, preceding_text: str) -> bool:
    """Whether the digits at `start` continue a decimal, an order number or a hash."""
    if text[start] in "+(" or not preceding_text:
        return False
    if preceding_text[-1] in ".-" and "0" <= preceding_text[-2:-1] <= "9":
        return not (_BULLET_OR_AREA_CODE.search(preceding_text) and _NEXT_MOBILE.match(text, start))
    if not (preceding_text[-1].isascii() and preceding_text[-1].isalpha()):
        return False
    word = _LETTERS_BEFORE.search(preceding_text)
    if word is None:
        return True
    if any(label.search(word[0]) for label in (_PHONE_LABEL, _ID_LABEL, _CARD_LABEL)) or word[0] == "V":
        return False
    return word[0].isupper() or not word[0].strip("abcdef")


def _is_identifier_fragment(text: str, start: int, end: int) -> bool:
    """Whether text[start:end] is only part of a hash, an amount, a sequence of single digits or a UUID."""
    if _LETTERS_AFTER.match(text, end) or _DECIMALS.match(text, end) or _DIGIT_SEQUENCE_CONTINUATION.match(text, end):
        return True
    nearby_uuids = _UUID.finditer(text, max(0, start - 35), start + 36)
    return any(uuid.start() <= start < uuid.end() for uuid in nearby_uuids)


def _classify_number(text: str, start: int, preceding_text: str) -> tuple[str, int] | None:
    """The type and the end of the number that begins at `start`."""
    for data_type, pattern, is_valid in _COMPILED_FORMATS:
        if match := pattern.match(text, start):
            groups = _DIGIT_GROUP.findall(match[0])
            digits = "".join(groups).translate(_TO_ASCII)
            number = _NumberCandidate(match[0], digits, list(map(len, groups)), preceding_text)
            if is_valid(number) and not _is_identifier_fragment(text, start, match.end()):
                return data_type, match.end()
    return None


def find_numbers(text: str) -> Iterator[tuple[int, int, str]]:
    """The start, end and type of each number, in order."""
    position, last_end = 0, -2
    while candidate := _CANDIDATE_START.search(text, position):
        start = candidate.start()
        position = start + 1
        if start - last_end > 1 and _INSIDE_DIGIT_SEQUENCE.match(text, start):
            continue
        preceding_text = text[max(0, start - MAX_LOOKBEHIND_CHARS // 2) : start]
        if start - last_end > 1 and _is_identifier_suffix(text, start, preceding_text):
            continue
        if classification := _classify_number(text, start, preceding_text):
            data_type, last_end = classification
            yield start, last_end, data_type
            while data_type == "mobile" and (next_mobile := _NEXT_MOBILE.match(text, last_end)):
                yield last_end, next_mobile.end(), data_type
                last_end = next_mobile.end()
            position = last_end
