"""Parses dates such as 前天, 上周五, 三天前 and 12月25日. A vague expression (上个月, 两三天前) is not a date."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from panguan.matching.chinese.numerals import NUMBER_PATTERN, parse_numeral

_NAMED_DAY_OFFSETS = {
    "大前天": -3, "前天": -2, "前日": -2, "昨天": -1, "昨日": -1, "昨晚": -1, "今天": 0, "今日": 0, "今早": 0,
    "今晚": 0, "明天": 1, "明日": 1, "明晚": 1, "大后天": 3, "后天": 2,
    "day before yesterday": -2, "yesterday": -1, "today": 0, "tomorrow": 1,
}  # fmt: skip
_DAYS_PER_UNIT = {"天": 1, "day": 1, "周": 7, "星期": 7, "礼拜": 7, "week": 7, "月": 30, "month": 30, "年": 365}
_WEEKDAY_INDEXES = {name: min(index, 6) for index, name in enumerate("一二三四五六日天")}
_PERIOD_OFFSETS = {"上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "前": -2, "去": -1, "今": 0, "明": 1}
# A date without a year is in the future if it is at most this far ahead. Otherwise it is in the past.
_MAX_FUTURE_OFFSET = timedelta(31)
_MONTH_OR_DAY_REGEX = "(?:[0-9]{1,2}(?![0-9])|[一二三四五六七八九十]{1,3})"
_DATE_PATTERN = re.compile(
    rf"(?P<named>{'|'.join(_NAMED_DAY_OFFSETS)})"
    rf"|(?P<weeks>上上|[上这本下])?个?(?:周|星期|礼拜)(?P<weekday>[{''.join(_WEEKDAY_INDEXES)}])(?![天周个十])"
    rf"|(?<![0-9])(?:(?:(?P<year>[0-9]{{4}}) ?[年/.-] ?|(?P<years>[前去今明])年)?"
    rf"(?P<month>{_MONTH_OR_DAY_REGEX}) ?[月/.-] ?(?P<day>{_MONTH_OR_DAY_REGEX})(?:[日号]|(?![天周个元块]))"
    rf"|(?:(?P<months>上上|[上这本下])个?月)?(?P<only_day>{_MONTH_OR_DAY_REGEX})[日号])"
    rf"|第(?P<ordinal>{NUMBER_PATTERN})天"
    rf"|(?P<count>{NUMBER_PATTERN}|半) ?个?(?P<unit>{'|'.join(_DAYS_PER_UNIT)})s?"
    r"(?:(?P<ahead>[以之]?后)|[以之]?前| ago|了|(?=[,。!?;]|$))"
    # Consuming any other number whole keeps the search linear, and stops a match from starting inside a number.
    rf"|{NUMBER_PATTERN}",
    re.IGNORECASE,
)


def find_dates(text: str, today: date) -> Iterator[tuple[int, int, date]]:
    """Yield (start, end, date) for each date in the half-width `text`."""
    for match in _DATE_PATTERN.finditer(text):
        with suppress(ValueError, OverflowError):
            if match.lastgroup:
                yield match.start(), match.end(), _resolve_date(match, today)


def _parse_integer(text: str) -> int:
    number = parse_numeral(text)
    if number is None or not number.is_integer():
        raise ValueError(f'"{text}" is not a valid integer.')
    return int(number)


def _resolve_date(match: re.Match[str], today: date) -> date:
    if match["named"]:
        return today + timedelta(_NAMED_DAY_OFFSETS.get(match["named"].lower(), 0))
    if match["weekday"]:
        offset = _WEEKDAY_INDEXES[match["weekday"]] - today.weekday()
        return today + timedelta(offset + 7 * _PERIOD_OFFSETS[match["weeks"]] if match["weeks"] else -(-offset % 7))
    if match["ordinal"]:
        return today - timedelta(_parse_integer(match["ordinal"]))
    if match["count"]:
        days_per_unit = _DAYS_PER_UNIT.get(match["unit"].lower(), 1)
        days = days_per_unit // 2 if match["count"] == "半" else days_per_unit * _parse_integer(match["count"])
        return today + timedelta(days if match["ahead"] else -days)
    if match["only_day"]:
        day = _parse_integer(match["only_day"])
        month_offset = _PERIOD_OFFSETS[match["months"]] if match["months"] else -(day > today.day)
        year, month = divmod(today.year * 12 + today.month - 1 + month_offset, 12)
        return date(year, month + 1, day)
    month, day = _parse_integer(match["month"]), _parse_integer(match["day"])
    if match["year"] or match["years"]:
        return date(int(match["year"] or today.year + _PERIOD_OFFSETS[match["years"]]), month, day)
    latest = today + _MAX_FUTURE_OFFSET
    return date(latest.year - ((month, day) > (latest.month, latest.day)), month, day)
