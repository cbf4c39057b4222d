"""One round of a log, in the forms that CAMEL scripts write it."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from panguan.validation import format_name_list, quote_text

_TOKEN_COUNT_KEY_GROUPS = (("total_tokens",), ("prompt_tokens", "completion_tokens"), ("input_tokens", "output_tokens"))
_TOKEN_COUNT_PATTERN = re.compile(r"""\b([a-z]+_tokens)\\?["']?\s*[=:]\s*["']?(\d{1,3}(?:,\d{3})+|\d{1,15})(?!\d)""")
_BOOLEAN_LITERALS = dict.fromkeys(("true", "1", "1.0", "yes", "是"), True)
_BOOLEAN_LITERALS |= dict.fromkeys(("false", "0", "0.0", "no", "否", "none", "null", "nan", ""), False)
_MISSING = object()


class Round(Struct, gc=False):
    """None is a turn that was not taken, or usage that is unknown."""

    user: str | None
    assistant: str | None
    token_count: int | None
    terminated: bool


def parse_round(record: object) -> Round:
    """Raises ValueError with a message that says how to fix the record."""
    if not isinstance(record, dict | Mapping):
        raise ValueError('not a round. Write it as {"user": "…", "assistant": "…"}.')
    if "user" not in record and "assistant" not in record and "terminated" not in record:
        keys = format_name_list([str(key) for key in record]) or "none"
        raise ValueError(f'a round needs "user" or "assistant", and the keys here are {keys}.')
    user = _parse_turn_text(record.get("user"), "user")
    assistant = _parse_turn_text(record.get("assistant"), "assistant")
    token_count = _parse_total_tokens(record.get("usage"))
    return Round(user, assistant, token_count, _parse_terminated_flag(record.get("terminated")))


def _get_field(container: object, name: str, default: object = None) -> Any:
    return container.get(name, default) if isinstance(container, dict | Mapping) else getattr(container, name, default)


def _parse_turn_text(value: object, role: str) -> str | None:
    if not (value is None or isinstance(value, str | list)):
        value = _get_field(value, "content", _MISSING)
    if isinstance(value, list) and all(isinstance(_get_field(part, "type"), str) for part in value):
        value = "\n".join(text for part in value if isinstance(text := _get_field(part, "text"), str))
    if not (value is None or isinstance(value, str)):
        raise ValueError(f'"{role}" must be text, null, or a message with "content".')
    # The other agent does not receive a model's reasoning.
    return value.partition("</think>")[2] if value and value.lstrip().startswith("<think>") else value


def _parse_total_tokens(usage: object) -> int | None:
    if isinstance(usage, str):
        # Of two counts with the same name, the later one belongs to a nested details object.
        usage = {name: count.replace(",", "") for name, count in reversed(_TOKEN_COUNT_PATTERN.findall(usage))}
    for names in _TOKEN_COUNT_KEY_GROUPS:
        counts = [count for name in names if (count := _parse_count(_get_field(usage, name))) is not None]
        if len(counts) == len(names):
            return sum(counts)
    return None


def _parse_count(value: Any) -> int | None:
    if isinstance(value, str) and len(value) < 16 and value.strip().isdecimal():
        return int(value)
    return int(value) if type(value) in (int, float) and 0 <= value < 1e15 else None


def _parse_terminated_flag(value: object) -> bool:
    if value is None or isinstance(value, bool):
        return bool(value)
    if (word := str(value).strip().lower()) not in _BOOLEAN_LITERALS:
        raise ValueError(f'"terminated" is {quote_text(str(value))}. Write true or false.')
    return _BOOLEAN_LITERALS[word]
