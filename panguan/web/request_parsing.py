"""Reading the body, query and headers of an API request."""

from urllib.parse import parse_qsl

from flask import Request
from werkzeug.exceptions import RequestEntityTooLarge

from panguan.errors import InvalidInput


def read_body(request: Request, max_bytes: int) -> bytes:
    # Werkzeug truncates a chunked body at this length without an error, so one more byte reveals the excess.
    request.max_content_length = max_bytes + 1
    try:
        body = request.get_data()
    except RequestEntityTooLarge:
        body = None
    except Exception as error:
        raise InvalidInput("The body ended early or is wrongly chunked.", code="invalid_body", status=400) from error
    if body is None or len(body) > max_bytes:
        raise InvalidInput(f"The body is over the limit of {max_bytes:,} bytes.", code="too_large", status=413)
    return body


def read_query(request: Request) -> dict[str, str]:
    """A parameter with an empty value counts as absent, and the last of repeated ones applies."""
    return dict(parse_qsl(request.query_string.decode("utf-8", "replace")))


def read_header(request: Request, name: str) -> str | None:
    """Decode a header as UTF-8. WSGI passes its bytes as Latin-1."""
    value = request.headers.get(name)
    return value and value.encode("latin-1", "replace").decode("utf-8", "replace")
