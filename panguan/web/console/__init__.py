"""The server-rendered console: one blueprint per page, behind a shared access check. See docs/console.md."""

import logging
import math
from collections.abc import Callable
from datetime import timedelta
from typing import Any, NamedTuple

from flask import Blueprint, Flask, Response, g, make_response, redirect, render_template, request
from flask.typing import ResponseReturnValue
from jinja2 import StrictUndefined, pass_context
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from panguan.auth import Role, generate_request_id
from panguan.errors import Forbidden, InvalidInput, PanguanError
from panguan.service import Panguan
from panguan.web.auth import get_authenticator
from panguan.web.console import auth, charts, highlight, time_range
from panguan.web.console.i18n import get_id_labels, get_language, t, translate_term
from panguan.web.console.pages import account, board, dashboard, ledger, playground, policies, queue, tuning, upload
from panguan.web.console.request_context import console_url_for, get_current_url, get_timezone, list_allowed_policies
from panguan.web.console.template_filters import FILTERS, build_too_large_error


class Page(NamedTuple):
    blueprint: Blueprint
    # Required by every route of the blueprint. None requires no sign-in.
    role: Role | None
    # Chinese and English. A page with a title has a navigation link to its view `show_page`.
    title: tuple[str, str] | None = None
    accepts_upload: bool = False


# In navigation order.
PAGES = (
    Page(playground.blueprint, "judge", ("试判", "Try it")),
    Page(queue.blueprint, "reviewer", ("待复核", "Queue")),
    Page(ledger.blueprint, "judge", ("生死簿", "Ledger")),
    Page(dashboard.blueprint, "reviewer", ("看板", "Dashboard")),
    Page(board.blueprint, "reviewer", ("记分板", "Board")),
    Page(upload.blueprint, "judge", ("批量", "Upload"), accepts_upload=True),
    Page(policies.blueprint, "admin", ("策略", "Policies")),
    Page(tuning.blueprint, "admin", ("调阈值", "Tune")),
    Page(account.blueprint, role=None),
)
_PAGES_BY_BLUEPRINT = {f"console.{page.blueprint.name}": page for page in PAGES}
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_TEMPLATE_FUNCTIONS = (
    *(t, get_id_labels, get_language, auth.generate_csrf_token, time_range.list_window_options),
    *(console_url_for, get_current_url, get_timezone, list_allowed_policies),
)
_log = logging.getLogger(__name__)


def install(app: Flask, service: Panguan) -> None:
    """Add the console's routes, session cookie and template functions to `app`."""
    console = Blueprint("console", __name__, "static", static_url_path="/static", template_folder="templates")
    for page in PAGES:
        console.register_blueprint(page.blueprint)
    console.before_request(lambda: _authorize_request(service))
    console.after_request(_add_security_headers)
    console.register_error_handler(Exception, _render_error_page)
    # Flask prefers the application's JSON handler of HTTPException to a blueprint's handler of Exception.
    console.register_error_handler(HTTPException, _render_error_page)
    app.register_blueprint(console)

    app.session_interface = auth.ProxyAwareSessionInterface()
    compute_hmac = service.store.redactor.compute_hmac
    app.config.update(
        SECRET_KEY=compute_hmac("console cookies"),
        # Cookies ignore ports, so two servers on one machine need different cookie names.
        SESSION_COOKIE_NAME=f"panguan_{compute_hmac('console cookie name')[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        PERMANENT_SESSION_LIFETIME=timedelta(hours=12),
        WTF_CSRF_TIME_LIMIT=None,
    )
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "undefined": StrictUndefined}
    app.jinja_env.filters.update({name: _disable_constant_folding(function) for name, function in FILTERS.items()})
    app.jinja_env.globals.update(PAGES=PAGES, charts=charts, highlight=highlight)
    app.jinja_env.globals.update({function.__name__: function for function in _TEMPLATE_FUNCTIONS})


def _disable_constant_folding(function: Callable[..., Any]) -> Callable[..., Any]:
    """Jinja evaluates a plain filter on a constant at compile time, in the language of the first request."""
    return pass_context(lambda _, *values: function(*values))


def _authorize_request(service: Panguan) -> ResponseReturnValue | None:
    """Check the page's role and, for a POST, the rate limit, the body size and the CSRF token."""
    if request.endpoint == "console.static":
        return None
    # A route outside PAGES raises KeyError, so it is never served without a role check.
    page = g.page = _PAGES_BY_BLUEPRINT[request.blueprint or ""]
    g.caller = auth.get_signed_in_caller()
    if page.role and g.caller is None:
        next_url = get_current_url() if request.method == "GET" else None
        return redirect(console_url_for("account.sign_in", next=next_url), 303)
    if page.role and not g.caller.has_role(page.role):
        role = translate_term(page.role).lower()
        raise Forbidden(t("此页需要{role}密钥。", "This page needs a key with the role {role}.", role=role))
    if request.method == "POST":
        if page.role:
            get_authenticator().count_request(g.caller)
        limits = service.limits
        # Between the steps of an upload, the form contains the file as Base64.
        max_bytes = limits.upload_bytes * 4 // 3 + 65_536 if page.accepts_upload else limits.body_bytes
        request.max_content_length = request.max_form_memory_size = max_bytes
        try:
            auth.check_csrf()
        except RequestEntityTooLarge:
            raise build_too_large_error(limits.upload_bytes if page.accepts_upload else max_bytes) from None
    return None


def _add_security_headers(response: Response) -> Response:
    response.headers.update(_SECURITY_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def render_routing_error() -> Response | None:
    """Render a 404 or 405 as HTML if the client accepts it. Other clients, and all API paths, get JSON."""
    error = request.routing_exception
    is_api = f"{request.path}/".startswith(auth.API_PATH_PREFIXES)
    if error is None or is_api or (error.code or 0) < 400 or "text/html" not in request.headers.get("Accept", ""):
        return None
    return _add_security_headers(_render_error_page(error))


def _render_error_page(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        error = InvalidInput(t("这个地址无法这样打开。", "This address cannot be opened this way."), status=error.code)
    if not isinstance(error, PanguanError):
        request_id = generate_request_id()
        _log.error("Request %s failed", request_id, exc_info=error)
        messages = "判官出错了，原因见服务日志（{id}）。", "Panguan failed. Its log has the cause ({id})."
        error = PanguanError(t(*messages, id=request_id))
    response = make_response(render_template("error.html", error=error), error.status)
    if error.retry_after:
        response.headers["Retry-After"] = str(math.ceil(error.retry_after))
    return response
