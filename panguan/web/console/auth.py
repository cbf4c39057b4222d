"""Console sign-in and CSRF checks. The session cookie contains an HMAC of the API key's hash, never the key."""

import re
from contextlib import suppress
from secrets import token_hex

from flask import Flask, Request, request, session
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from msgspec.structs import replace

from panguan.auth import Caller
from panguan.errors import Forbidden, Unauthorized
from panguan.store.api_keys import hash_api_key
from panguan.store.sessions import Session, StaleSessionError
from panguan.web.auth import get_authenticator
from panguan.web.console.i18n import t
from panguan.web.console.request_context import console_url_for, get_caller, get_service

# A sign-in expires after this time even if it is in use.
_MAX_SIGN_IN_SECONDS = 7 * 86_400
API_PATH_PREFIXES = ("/api/", "/v1/")


class ProxyAwareSessionInterface(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        # A forged X-Forwarded-Proto affects only the sender's own cookie.
        return request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        # API routes use no cookie, and setting up its signer would add a seventh to the cost of each request.
        return None if request.path.startswith(API_PATH_PREFIXES) else super().open_session(app, request)


def get_signed_in_caller() -> Caller | None:
    """The key is looked up on every request, so revoking or rotating it ends the session."""
    if callers := get_service().keys.get_callers_by_digest():
        name, proof = session.get("name"), session.get("proof")
        digests = (digest for digest, caller in callers.items() if caller and caller.name == name)
        caller = next((callers[digest] for digest in digests if _compute_key_proof(digest) == proof), None)
        caller = caller if _load_sign_in().state else None
    else:
        caller = get_authenticator().authenticate_local_user(request.environ)
    # A browser's user can change any request, so a console caller is never trusted.
    return caller and replace(caller, trusted=False)


def sign_in(key: str) -> None:
    caller = get_service().keys.get_callers_by_digest().get(hash_api_key(key))
    if caller is None:
        get_authenticator().count_failure(request.environ)
        raise Unauthorized(t("密钥不正确，或已被吊销。", "The key is wrong or was revoked."))
    sign_out()
    session.update(name=caller.name, proof=_compute_key_proof(hash_api_key(key)), visit=token_hex(16))
    get_service().store.sessions.save_session(_load_sign_in(), {"open": True}, _MAX_SIGN_IN_SECONDS)


def sign_out() -> None:
    """Also clears the sign-in stored in the ledger, which invalidates every copy of the cookie."""
    if (stored := _load_sign_in()).state:
        with suppress(StaleSessionError):
            get_service().store.sessions.save_session(stored, {}, 1)
    session.clear()


def _load_sign_in() -> Session:
    return get_service().store.sessions.open_session("console", session.get("name", ""), session.get("visit", ""))


def _compute_key_proof(digest: str) -> str:
    return get_service().store.redactor.compute_hmac("console session", digest)


def get_claim_holder() -> str:
    """Identify this browser in queue claims: reviewers may share a key, and without keys every caller is `local`."""
    browser_id = session.setdefault("seat", token_hex(3))
    return f"{get_caller().name}#{browser_id}"


def generate_csrf_token() -> str:
    from flask_wtf.csrf import generate_csrf

    return str(generate_csrf())


def check_csrf() -> None:
    from flask_wtf.csrf import validate_csrf
    from wtforms import ValidationError

    try:
        validate_csrf(request.form.get("csrf_token"))
    except ValidationError:
        english = "The form has expired, or came from another site. Go back, reload the page and try again."
        raise Forbidden(t("表单已过期，或不是从本站提交的。请返回，刷新页面后重试。", english), code="csrf") from None


def sanitize_redirect_target(target: str | None) -> str:
    """Return `target` if it is a local path, else the home page. Browsers read \\ as / and ignore white space."""
    return target if target and re.fullmatch(r"/(?!/)[!-\[\]-~]*", target) else console_url_for("playground.show_page")
