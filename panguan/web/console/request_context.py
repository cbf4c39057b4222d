"""Accessors for the current console request."""

from typing import Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from flask import current_app, g, request, url_for

from panguan.auth import Caller
from panguan.service import Panguan


def get_service() -> Panguan:
    service: Panguan = current_app.extensions["panguan"]
    return service


def get_caller() -> Caller:
    caller: Caller = g.caller
    return caller


def get_timezone() -> ZoneInfo:
    """The console displays times in the time zone of the default policy."""
    return get_service().policies.get_engine("default").policy.spec.timezone


def list_allowed_policies() -> list[str]:
    allowed = get_caller().policies
    return [name for name in get_service().policies.list_names() if allowed is None or name in allowed]


def get_form_field(name: str) -> str:
    """Browsers submit every line break as CRLF, which this converts to LF."""
    return request.form.get(name, "").replace("\r\n", "\n")


def get_query_args(*names: str) -> dict[str, str]:
    """Return the query parameters in `names` that are not blank."""
    return {name: value for name in names if (value := request.args.get(name, "").strip())}


def get_current_url() -> str:
    query = quote(request.query_string, safe="%&=+")
    return quote(request.script_root + request.path) + (f"?{query}" if query else "")


def console_url_for(endpoint: str, /, **values: Any) -> str:
    return url_for(f"console.{endpoint}", **values)
