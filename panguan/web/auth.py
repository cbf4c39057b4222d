"""Authentication of API requests. Until a key exists, only the local user is served; after that, only a valid key."""

from wsgiref.types import WSGIEnvironment

from flask import current_app
from msgspec.structs import replace

from panguan.auth import LOCAL_CALLER, Caller
from panguan.errors import Forbidden, Unauthorized
from panguan.service import Panguan
from panguan.store.api_keys import hash_api_key
from panguan.validation import is_loopback
from panguan.web.rate_limit import RateLimiter

_FORWARDING_NAMES = ("FORWARDED", "X_FORWARDED_FOR", "X_FORWARDED_HOST", "X_FORWARDED_PROTO", "X_REAL_IP", "VIA")
_FORWARDING_HEADERS = frozenset(f"HTTP_{name}" for name in _FORWARDING_NAMES)
_LOCAL_ONLY_MESSAGE = "With no key, {}. Create a key with `panguan keys add NAME --role judge`."


class Authenticator:
    def __init__(self, service: Panguan) -> None:
        self._keys = service.keys
        self._origins = frozenset(service.settings.server.cors_origins)
        rate = service.settings.server.rate
        self._local_caller = replace(
            LOCAL_CALLER, requests_per_minute=rate.requests_per_minute, daily_tokens=rate.daily_tokens
        )
        self._failures_per_minute = rate.failed_sign_ins_per_minute
        redis_url = rate.redis_url.get_secret_value() if rate.redis_url else None
        self._rate_limiter = RateLimiter(redis_url, f"panguan-{service.store.redactor.compute_hmac('rates')[:8]}")

    def authenticate_request(self, environ: WSGIEnvironment) -> Caller:
        if callers := self._keys.get_callers_by_digest():
            scheme, _, key = environ.get("HTTP_AUTHORIZATION", "").partition(" ")
            key = environ.get("HTTP_X_API_KEY") or (key.strip() if scheme.lower() == "bearer" else "")
            if not key:
                raise Unauthorized("This server needs a key: send `Authorization: Bearer KEY`.")
            caller = callers.get(hash_api_key(key))
            if caller is None:
                self.count_failure(environ)
                raise Unauthorized("The key is wrong or was revoked.")
        else:
            caller = self.authenticate_local_user(environ)
        # The user of a browser can change any request that its page sends.
        return replace(caller, trusted=False) if caller.trusted and "HTTP_ORIGIN" in environ else caller

    def count_request(self, caller: Caller) -> None:
        if caller.requests_per_minute:
            self._rate_limiter.count_event("requests", caller.name, caller.requests_per_minute)

    def count_failure(self, environ: WSGIEnvironment) -> None:
        """This limit refuses only wrong keys, because behind a proxy every client has the same address."""
        self._rate_limiter.count_event("failed sign-ins", environ.get("REMOTE_ADDR", ""), self._failures_per_minute)

    def authenticate_local_user(self, environ: WSGIEnvironment) -> Caller:
        """For a server with no keys. Other origins, rebound host names and proxies can reach loopback too."""
        if not is_loopback(environ.get("REMOTE_ADDR", "")):
            raise Forbidden(_LOCAL_ONLY_MESSAGE.format("this server serves only its own machine"), code="local_only")
        if not _FORWARDING_HEADERS.isdisjoint(environ):
            raise Forbidden(_LOCAL_ONLY_MESSAGE.format("this server refuses forwarded requests"), code="local_only")
        host = environ.get("HTTP_HOST", "localhost")
        if not is_loopback(host):
            raise Forbidden(_LOCAL_ONLY_MESSAGE.format("the Host must be localhost or 127.0.0.1"), code="local_only")
        origin = environ.get("HTTP_ORIGIN")
        if origin is not None and origin not in self._origins and origin != f"http://{host}":
            raise Forbidden("This origin is not in server.cors_origins. Add it there.", code="origin_not_allowed")
        return self._local_caller


def get_authenticator() -> Authenticator:
    authenticator: Authenticator = current_app.extensions["panguan.authenticator"]
    return authenticator
