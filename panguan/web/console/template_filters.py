"""Value formatting for the console's templates."""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from panguan.errors import InvalidInput
from panguan.models import VERDICT_BY_ACTION, Decision, Finding
from panguan.web.console.i18n import t, translate_term
from panguan.web.console.request_context import get_timezone

MISSING_VALUE = "—"


def format_number(value: float | None, decimals: int = 2) -> str:
    if value is None:
        return MISSING_VALUE
    if 0 < abs(value) < 10**-decimals and decimals:
        return f"{value:.2g}"
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def format_percent(ratio: float | None) -> str:
    return MISSING_VALUE if ratio is None else f"{format_number(ratio * 100, 1)}%"


def format_milliseconds(value: float | None) -> str:
    if value is None:
        return MISSING_VALUE
    return f"{format_number(value / 1000)} s" if value >= 1000 else f"{format_number(value, 2 if value < 10 else 0)} ms"


def format_byte_size(byte_count: int) -> str:
    unit_bytes, unit = (2**20, "MB") if byte_count >= 2**20 else (2**10, "KB")
    return f"{format_number(byte_count / unit_bytes, 1)} {unit}"


def build_too_large_error(max_bytes: int) -> InvalidInput:
    messages = "提交的内容超过 {size} 的上限，请拆分后重试。", "This is over the limit of {size}. Split it and retry."
    return InvalidInput(t(*messages, size=format_byte_size(max_bytes)), code="too_large", status=413)


def format_duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING_VALUE
    for unit, chinese, english in ((86_400, "天", "d"), (3600, "小时", "h"), (60, "分钟", "min")):
        if seconds >= unit:
            return f"{int(seconds // unit)} {t(chinese, english)}"
    return f"{max(0, int(seconds))} {t('秒', 's')}"


def format_age(timestamp: str) -> str:
    return format_duration((datetime.now(UTC) - datetime.fromisoformat(timestamp)).total_seconds())


def format_timestamp(timestamp: str, time_format: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromisoformat(timestamp).astimezone(get_timezone()).strftime(time_format)


def format_json_value(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def iter_leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the path and value of each leaf. Paths have the format of `Finding.field`."""
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from iter_leaves(item, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list) and any(isinstance(item, str | dict | list) for item in value):
        for index, item in enumerate(value):
            yield from iter_leaves(item, f"{path}[{index}]")
    else:
        yield path, value


def list_effective_findings(decision: Decision) -> list[Finding]:
    return [finding for finding in decision.findings if finding.action and finding.is_effective]


def group_findings(findings: list[Finding]) -> list[tuple[Finding, int]]:
    """Merge the findings that would be displayed identically, and return each with its count."""
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        key = finding.rule, finding.reason, finding.field, finding.via, finding.overruled
        groups.setdefault(key, []).append(finding)
    return [(group[0], len(group)) for group in groups.values()]


FILTERS: dict[str, Callable[..., Any]] = {
    "age": format_age,
    "byte_size": format_byte_size,
    "duration": format_duration,
    "effective_findings": list_effective_findings,
    "group_findings": group_findings,
    "json_value": format_json_value,
    "leaves": iter_leaves,
    "milliseconds": format_milliseconds,
    "number": format_number,
    "percent": format_percent,
    "term": translate_term,
    "timestamp": format_timestamp,
    "verdict": VERDICT_BY_ACTION.__getitem__,
}
