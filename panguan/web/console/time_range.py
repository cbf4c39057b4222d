"""The time range that a page's query parameters select."""

from datetime import datetime

from panguan.errors import InvalidInput
from panguan.web.console.i18n import t
from panguan.web.console.request_context import get_query_args, get_timezone

ALL_TIME = "all"


def list_window_options() -> list[tuple[str, str]]:
    return [
        ("1h", t("近 1 小时", "Last hour")),
        ("24h", t("近 24 小时", "Last 24 hours")),
        ("7d", t("近 7 天", "Last 7 days")),
        ("30d", t("近 30 天", "Last 30 days")),
        ("90d", t("近 90 天", "Last 90 days")),
    ]


def parse_time_range(default_window: str) -> dict[str, str]:
    """Return `since` and `until` for a ledger filter. Either query parameter takes precedence over `window`."""
    if bounds := get_query_args("since", "until"):
        return {name: _parse_local_time(text) for name, text in bounds.items()}
    window = get_query_args("window").get("window", default_window)
    return {} if window == ALL_TIME else {"since": window}


def _parse_local_time(text: str) -> str:
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidInput(t("“{text}”不是有效的时间。", '"{text}" is not a valid time.', text=text[:40])) from None
    return parsed.replace(tzinfo=parsed.tzinfo or get_timezone()).isoformat()
