"""Parses common date formats to a calendar date in the policy's time zone."""

import re
import unicodedata
from datetime import date, datetime
from zoneinfo import ZoneInfo

_DATE_PATTERN = re.compile(
    r"(\d{4})\s*[-/.年]\s*(\d{1,2})\s*[-/.月]\s*(\d{1,2})\s*[日号]?"
    r"(?:[ T]*(\d{1,2})(:\d{2}(?::\d{2}(?:\.\d+)?)?)\s*(Z|[+-]\d{2}(?::?\d{2})?)?"
    # A time with no offset is local, and so does not change the day.
    r"|\s*(?:[上中下]午|[早晚]上)?\s*(?:[01]?\d|2[0-3])"
    r"(?:[时点](?:\d{1,2}分?(?:\d{1,2}秒)?)?|(?::\d{2}){1,2}(?: ?[AP]M)?))?"
)
_CHINESE_TENS_PATTERN = re.compile("([二三])?十([一二三四五六七八九])?")
_CHINESE_DIGIT_TABLE = str.maketrans("〇零一二三四五六七八九", "00123456789")
# The Unix time of 2001, in seconds. A value of 1,000 times this or more is read as milliseconds.
_MIN_UNIX_SECONDS = 1e9


def convert_timestamp_to_date(unix_time: float, timezone: ZoneInfo) -> date:
    return datetime.fromtimestamp(unix_time, timezone).date()


def parse_date(value: object, timezone: ZoneInfo) -> date | None:
    """Return the date in `value`, or None. The year must come first, because 01/02/2027 is ambiguous."""
    try:
        if isinstance(value, int | float) and value >= _MIN_UNIX_SECONDS:
            return convert_timestamp_to_date(value / 1000 if value >= _MIN_UNIX_SECONDS * 1000 else value, timezone)
        text = unicodedata.normalize("NFKC", str(value)).strip()
        if not text.isascii():
            text = _CHINESE_TENS_PATTERN.sub(lambda tens: (tens[1] or "1") + (tens[2] or "0"), text)
            text = text.translate(_CHINESE_DIGIT_TABLE)
        if text.isdigit() and len(text) in (10, 13):
            return parse_date(int(text), timezone)
        if match := _DATE_PATTERN.fullmatch(text):
            year, month, day, hour, minutes_seconds, offset = match.groups("")
            text = f"{year}-{month:0>2}-{day:0>2}" + (f"T{hour:0>2}{minutes_seconds}{offset}" if hour else "")
        parsed = datetime.fromisoformat(text)
        return (parsed.astimezone(timezone) if parsed.tzinfo else parsed).date()
    except ValueError, OverflowError, OSError:
        return None
