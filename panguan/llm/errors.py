"""ModelError, and the classification of provider, network and JSON errors by cause."""

import contextlib
import email.utils
import json
import math
import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
import requests
import urllib3

from panguan.errors import PanguanError
from panguan.http_client import TIMEOUT_ERRORS
from panguan.llm.results import Usage
from panguan.llm.settings import ModelSettings

_STATUS_AND_MESSAGE_BY_CODE = {
    "model_not_configured": (503, "No model is configured. Set llm.base_url"),
    "model_unreachable": (502, "The connection to the model failed. Check llm.base_url and that its server runs"),
    "model_timeout": (504, "The model did not answer in time"),
    "model_auth": (502, "The model's provider refused the key. Check llm.api_key"),
    "model_not_found": (502, "The model was not found. Check llm.model, and llm.base_url, which often ends in /v1"),
    "model_rate_limited": (503, "The model's provider is limiting the rate of calls"),
    "model_quota": (503, "The account with the model's provider is out of money or quota"),
    "model_refused": (502, "The model or its provider refused the content"),
    "model_bad_request": (502, "The model's provider did not accept the request"),
    "model_error": (502, "The model's server failed"),
    "model_bad_reply": (502, "The model's reply cannot be used"),
    "model_empty": (502, "The model answered with no text"),
}


class ModelError(PanguanError):
    """A failed model call. The message omits the API key and the provider's message, which can identify the account."""

    def __init__(
        self,
        code: str,
        detail: str = "",
        *,
        upstream_status: int | None = None,
        retry_after: float | None = None,
        retryable: bool = False,
        usage: Usage | None = None,
    ) -> None:
        status, text = _STATUS_AND_MESSAGE_BY_CODE[code]
        message = f"{text} ({detail})." if detail else f"{text}."
        super().__init__(message, code=code, status=status, retry_after=retry_after)
        self.upstream_status = upstream_status
        self.retryable = retryable
        self.usage = usage or Usage()


# Lowercase provider codes. They override the HTTP status, because several providers report a zero balance as 429.
_ERROR_CODE_BY_PROVIDER_CODE = {
    code: cause
    for cause, codes in {
        "model_quota": "insufficient_quota arrearage 1113 exceeded_current_quota_error",
        "model_refused": "content_filter content_policy_violation data_inspection_failed datainspectionfailed 1301",
        "model_rate_limited": "rate_limit_exceeded rate_limit_error engine_overloaded_error 1302 1303 1305 1312",
        "model_auth": "invalid_api_key",
        "model_not_found": "model_not_found",
    }.items()
    for code in codes.split()
}
_ERROR_CODE_BY_HTTP_STATUS = {
    401: "model_auth",
    402: "model_quota",
    403: "model_auth",
    404: "model_not_found",
    407: "model_unreachable",
    408: "model_timeout",
    409: "model_error",
    429: "model_rate_limited",
    504: "model_timeout",
}
_HINT_BY_KEYWORD = {
    "max_completion_tokens": "see llm.max_tokens_field",
    "temperature": "see llm.temperature",
    "stream_options": "see llm.stream_usage",
    "response_format": "see llm.json_mode",
    "context": "the prompt may be too long for the model",
}
# A code of this form cannot contain an API key or an account id.
_SAFE_PROVIDER_CODE = re.compile(r"[a-z_.]{1,40}|[0-9]{1,5}")
OBJECT_DECODER = msgspec.json.Decoder(dict[str, Any])
_SURROGATE = re.compile("[\ud800-\udfff]")


def decode_json[T](data: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    try:
        try:
            return decoder.decode(data)
        except msgspec.DecodeError, UnicodeError:
            # A response truncated at max_tokens can end in a partial character, which later encoders would reject.
            value = json.loads(data.decode("utf-8-sig", "replace"), parse_constant=lambda _: None, strict=False)
            return decoder.decode(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    except ValueError, msgspec.DecodeError, RecursionError:
        is_html = data.lstrip().startswith(b"<")
        detail = "it is a web page; check llm.base_url" if is_html else "it is not the JSON that was expected"
    raise ModelError("model_bad_reply", detail, upstream_status=200)


def _parse_retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with contextlib.suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(0.0, seconds)
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        if date := email.utils.parsedate_tz(headers["retry-after"]):
            return max(0.0, email.utils.mktime_tz(date) - time.time())
    return None


def _iter_strings(value: object) -> Iterator[str]:
    """Yield each string in the decoded JSON `value`, including object keys."""
    stack = [value]
    while stack:
        match stack.pop():
            case str(text):
                yield text
            case dict(fields):
                stack += [*fields, *fields.values()]
            case list(items):
                stack += items


def classify_api_error(body: bytes, status: int, headers: Mapping[str, str], settings: ModelSettings) -> ModelError:
    """`body` may be nested or flat JSON, a server-sent event or HTML, and `status` may be 200."""
    try:
        fields = decode_json(body[body.find(b"{") : body.rfind(b"}") + 1], OBJECT_DECODER)
    except ModelError:
        fields = {}
    if isinstance(fields.get("error"), dict):
        fields = fields["error"]
    codes = [str(fields[name]).lower() for name in ("code", "type") if isinstance(fields.get(name), str | int)]
    message = "\n".join(_iter_strings(fields.get("message") or fields.get("error"))).lower()
    error_status = int(codes[0]) if status == 200 and codes and re.fullmatch(r"[45][0-9][0-9]", codes[0]) else status

    if "content exists risk" in message:
        cause = "model_refused"
    elif "insufficient_quota" in codes and "dashscope" in settings.base_url:
        cause = "model_rate_limited"  # DashScope uses this code for its limit of tokens per minute.
    else:
        default_cause = "model_bad_request" if 300 <= error_status < 500 else "model_error"
        provider_causes = filter(None, map(_ERROR_CODE_BY_PROVIDER_CODE.get, codes))
        cause = next(provider_causes, _ERROR_CODE_BY_HTTP_STATUS.get(error_status, default_cause))

    key = settings.api_key.get_secret_value().lower()
    details = [f"HTTP {status}"]
    details += [code for code in codes if _SAFE_PROVIDER_CODE.fullmatch(code) and not (key and key in code)][:1]
    if 300 <= status < 400:
        details.append("redirects are not followed; set llm.base_url to the final URL")
    elif cause == "model_bad_request":
        details += [hint for keyword, hint in _HINT_BY_KEYWORD.items() if keyword in message][:1]
    is_transient = cause in ("model_rate_limited", "model_timeout", "model_error") and error_status not in (501, 505)
    retryable = is_transient and headers.get("x-should-retry") != "false"
    retry_after = _parse_retry_after(headers)
    return ModelError(cause, ", ".join(details), upstream_status=status, retry_after=retry_after, retryable=retryable)


def classify_network_error(error: BaseException, timeout_detail: str) -> ModelError:
    """The message of `error` is never copied, because it can quote URLs and received bytes."""
    chain: list[BaseException] = [error]
    while len(chain) < 10 and (cause := chain[-1].__cause__ or chain[-1].__context__):
        chain.append(cause)

    def is_caused_by(*error_types: type[BaseException]) -> bool:
        return any(isinstance(exception, error_types) for exception in chain)

    if is_caused_by(requests.ConnectTimeout):
        return ModelError("model_timeout", "no connection was made; check llm.base_url", retryable=True)
    if is_caused_by(requests.exceptions.ProxyError, requests.exceptions.InvalidSchema):
        return ModelError("model_unreachable", "the proxy failed; see HTTPS_PROXY and NO_PROXY", retryable=True)
    if is_caused_by(*TIMEOUT_ERRORS):
        return ModelError("model_timeout", timeout_detail)
    if is_caused_by(ssl.SSLCertVerificationError, FileNotFoundError):
        return ModelError("model_unreachable", "its certificate is not trusted; see REQUESTS_CA_BUNDLE")
    if is_caused_by(ssl.SSLError) and not is_caused_by(ssl.SSLEOFError):
        return ModelError("model_unreachable", "TLS failed; is it an http:// server?")
    if is_caused_by(socket.gaierror):
        return ModelError("model_unreachable", "its host name is unknown", retryable=True)
    if is_caused_by(urllib3.exceptions.DecodeError):
        return ModelError("model_bad_reply", "it cannot be decompressed")
    detail = "connection refused" if is_caused_by(ConnectionRefusedError) else "connection lost"
    return ModelError("model_unreachable", detail, retryable=True)
