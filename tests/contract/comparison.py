"""Compares what a release gave with what this checkout gives. An added field is compatible; any other change is not."""

import math
import re

_MIN_GENERATED_ID_LENGTH = 16
# Tokens, paths, clock readings and durations differ between two runs.
_VARIABLE_FIELD = re.compile(
    r"(next_)?cursor|confirm_token|key|file|\w+_(at|ms|until)|created|timestamp|next_try|tokens_today|latency_p95"
)
# Sentences for people, which a later version may reword.
_PROSE_FIELD = re.compile(r"message|reasons?|notes|errors?|broken_gates|zh|en")
_PUBLIC_HEADERS = [
    *("X-Request-Id", "Panguan-Decision", "Panguan-Error", "Retry-After", "x-should-retry"),
    *("WWW-Authenticate", "Access-Control-Allow-Origin"),
]


def erase_values(value):
    """Keeps the field names and the JSON types of `value`. A list keeps only its first item."""
    if isinstance(value, dict):
        return {name: erase_values(item) for name, item in value.items()}
    if isinstance(value, list):
        return [erase_values(item) for item in value[:1]]
    if value is None or isinstance(value, bool):
        return value
    return "<string>" if isinstance(value, str) else "<number>"


def erase_variable_values(value):
    """Keeps `value` whole, except that a variable or prose field keeps only its type."""
    if isinstance(value, list):
        return [erase_variable_values(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        name: erase_values(item) if _is_variable(name, item) else erase_variable_values(item)
        for name, item in value.items()
    }


def _is_variable(name, value):
    if name == "id" or name.endswith("_id"):
        # The ids that the scenarios choose are short strings, and must come back unchanged.
        return not isinstance(value, str) or value.isdigit() or len(value) >= _MIN_GENERATED_ID_LENGTH
    return _VARIABLE_FIELD.fullmatch(name) or (_PROSE_FIELD.fullmatch(name) and not isinstance(value, dict))


def describe_response(response):
    return {
        "status": response.status_code,
        "headers": {name: True for name in _PUBLIC_HEADERS if name in response.headers},
        "body": erase_variable_values(response.json()),
    }


def find_differences(expected, actual, path=""):
    """Yields a line for each part of `expected` that `actual` lacks or has changed."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for name, item in expected.items():
            if name in actual:
                yield from find_differences(item, actual[name], f"{path}/{name}")
            else:
                yield f"{path}/{name}: missing"
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, (expected_item, actual_item) in enumerate(zip(expected, actual, strict=True)):
            yield from find_differences(expected_item, actual_item, f"{path}[{index}]")
    elif not _is_equal(expected, actual):
        yield f"{path}: expected {expected!r:.300}, got {actual!r:.300}"


def _is_equal(expected, actual):
    if {type(expected), type(actual)} <= {int, float}:
        return math.isclose(expected, actual) if isinstance(expected, float) else expected == actual
    return type(expected) is type(actual) and expected == actual


def find_missing_rows(expected_tables, actual_tables):
    """Yields a line for each expected row that its table no longer contains with every column's value."""
    for table, expected_rows in expected_tables.items():
        actual_rows = actual_tables.get(table, [])
        for row in expected_rows:
            if not any(row.items() <= actual_row.items() for actual_row in actual_rows):
                yield f"{table}: {row!r:.300}"
