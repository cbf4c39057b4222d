"""JSON responses, and the response to an error."""

import math
from typing import Any
from wsgiref.types import WSGIEnvironment

import msgspec
from flask import Response
from werkzeug.datastructures import Headers

from panguan.errors import PanguanError
from panguan.models import ErrorResponse

_encode_json = msgspec.json.Encoder().encode


class _JsonResponse(Response):
    def get_wsgi_headers(self, environ: WSGIEnvironment) -> Headers:
        # Werkzeug copies and scans the headers, which only a redirect or a response without a body needs.
        return self.headers if self.status_code == 200 else super().get_wsgi_headers(environ)


def build_json_response(value: Any, status: int = 200) -> Response:
    return _JsonResponse(_encode_json(value) + b"\n", status, content_type="application/json; charset=utf-8")


def build_error_response(error: PanguanError, request_id: str, body: Any = None) -> Response:
    """`body` replaces the ErrorResponse, for a route that follows the error format of another API."""
    response = build_json_response(body or ErrorResponse.from_error(error, request_id), error.status)
    if error.retry_after:
        response.headers["Retry-After"] = str(math.ceil(error.retry_after))
    if error.status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response
