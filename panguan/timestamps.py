"""Timestamps in the ledger's format: ISO 8601 in UTC, which sorts correctly as text."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

from panguan.errors import InvalidInput

# `mo` is the longest month, so that pruning by it keeps at least that many calendar months.
_SECONDS_PER_UNIT = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800, "mo": 31 * 86_400}


@lru_cache(maxsize=4)
def _format_unix_seconds(unix_seconds: int) -> str:
    return datetime.fromtimestamp(unix_seconds, UTC).isoformat().removesuffix("+00:00") + "Z"


def format_timestamp(unix_time: float | None = None) -> str:
    return _format_unix_seconds(int(time.time() if unix_time is None else unix_time))


def parse_time(text: str) -> str:
    """Return the timestamp for an age such as `7d`, or for an ISO 8601 date or time (UTC if it has no offset)."""
    try:
        if age := re.fullmatch(r"([0-9]{1,6})(min|mo|[smhdw])", text):
            return format_timestamp(max(0, time.time() - int(age[1]) * _SECONDS_PER_UNIT[age[2]]))
        parsed = datetime.fromisoformat(text)
        return format_timestamp((parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp())
    except ValueError, OverflowError, OSError:
        message = f'"{text[:40]}" is not a valid time. Write an age (30min, 12h, 7d, 6mo) or 2027-01-02T10:20:30Z.'
        raise InvalidInput(message) from None
