"""Validates a request's JSON or a Python caller's arguments, and formats names for error messages."""

import difflib
import ipaddress
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

import msgspec

from panguan.errors import InvalidInput

_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")
_get_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)


def format_suggestion(name: str, known_names: Iterable[str]) -> str:
    """Return the suffix of an unknown-name error: the closest of `known_names`, or else a list of them."""
    names = sorted(known_names)
    if closest := difflib.get_close_matches(name, names, n=1):
        return f' Did you mean "{closest[0]}"?'
    return f" Known: {', '.join(names[:30])}." if names else ""


def quote_text(text: str) -> str:
    """Quote a user's `text` for an error message: truncated, and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:40] + "…")


def format_name_list(names: Sequence[str]) -> str:
    return ", ".join(map(quote_text, names[:30])) + (", …" if len(names) > 30 else "")


def check_length(name: str, text: str | None, limit: int) -> None:
    if text and len(text) > limit:
        raise InvalidInput(f"{name} has {len(text):,} characters; the limit is {limit:,}.", code="too_long")


def parse_json_body[T](body: bytes, target_type: type[T], max_depth: int) -> T:
    body = body.removeprefix(b"\xef\xbb\xbf")
    try:
        if body.count(b"{") + body.count(b"[") > max_depth:
            _check_depth(msgspec.json.decode(body), max_depth)
        return _get_decoder(target_type).decode(body)  # type: ignore[no-any-return]
    except RecursionError:
        raise _build_depth_error(max_depth) from None
    except msgspec.ValidationError as error:
        raise _build_validation_error(error, target_type) from None
    except UnicodeDecodeError:
        cause = "it is not UTF-8. Windows consoles send GBK: save the body as UTF-8 and use curl -d @FILE"
    except msgspec.DecodeError as error:
        cause = str(error) if body.strip() else "it is empty"
        if re.search(rb"\\u[dD][89a-fA-F]", body) and "surrogate" not in cause:
            cause += ", or it contains half of a surrogate pair"
    raise InvalidInput(f"The body is not valid JSON: {cause}.", code="invalid_json", status=400)


def validate_arguments[T](fields: dict[str, Any], target_type: type[T], max_depth: int) -> T:
    """Reject values that JSON cannot represent, so that the ledger stores exactly what was evaluated."""
    try:
        data = msgspec.to_builtins(fields, str_keys=True)
        _check_depth(data, max_depth)
        return msgspec.convert(_to_json_value(data), target_type)
    except RecursionError:
        raise _build_depth_error(max_depth) from None
    except (msgspec.ValidationError, TypeError) as error:
        raise _build_validation_error(error, target_type) from None


def parse_query[T](fields: dict[str, str], target_type: type[T]) -> T:
    try:
        return msgspec.convert(fields, target_type, strict=False)
    except msgspec.ValidationError as error:
        raise _build_validation_error(error, target_type) from None


def _to_json_value(value: Any) -> Any:
    if isinstance(value, str):
        if _SURROGATE_PATTERN.search(value):
            raise InvalidInput("A string contains half of a surrogate pair, so it is not valid Unicode.")
    elif isinstance(value, dict):
        return {_to_json_value(key): _to_json_value(item) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        return [_to_json_value(item) for item in value]
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidInput(f"{value} is not a finite number.")
    return value


def _check_depth(value: Any, max_depth: int) -> None:
    containers = [value] if isinstance(value, dict | list | tuple) else []
    for _ in range(max_depth):
        children = (child for node in containers for child in (node.values() if isinstance(node, dict) else node))
        containers = [child for child in children if isinstance(child, dict | list | tuple)]
        if not containers:
            return
    raise _build_depth_error(max_depth)


def _build_depth_error(max_depth: int) -> InvalidInput:
    return InvalidInput(f"The JSON is nested more than {max_depth} levels deep.", code="too_deep")


def _build_validation_error(error: Exception, target_type: type) -> InvalidInput:
    message = str(error)[:300]
    if match := re.fullmatch(r"Object contains unknown field `(.*)`", message):
        suggestion = format_suggestion(match[1], getattr(target_type, "__struct_encode_fields__", ()))
        return InvalidInput(f'Unknown field "{match[1]}".{suggestion}', code="unknown_field")
    return InvalidInput(message + ".")


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    """`host` is an address, or a Host header with or without a port."""
    name = host.partition(":")[0] if host.count(":") == 1 else host
    if host.startswith("["):
        name = host[1:].partition("]")[0]
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower().rstrip(".") == "localhost"
