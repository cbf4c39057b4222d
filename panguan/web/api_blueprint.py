"""A Flask blueprint for typed JSON routes. The annotations of a handler parse, validate and document its request."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_type_hints

from flask import Blueprint, Flask, Request, Response, current_app, request

from panguan.auth import LOCAL_CALLER, RequestContext, Role, generate_request_id
from panguan.errors import PanguanError
from panguan.service import Panguan
from panguan.validation import parse_json_body, parse_query
from panguan.web.auth import Authenticator
from panguan.web.request_parsing import read_body, read_query
from panguan.web.responses import build_error_response, build_json_response

_log = logging.getLogger(__name__)

type ErrorHandler = Callable[[PanguanError, str], Response]


@dataclass(frozen=True, slots=True)
class ApiRoute:
    method: str
    path: str
    role: Role | None
    operation_id: str
    handler: Callable[..., Any]
    body_type: type | None
    query_type: type | None
    response_type: Any
    on_error: ErrorHandler

    def dispatch_request(self, /, **arguments: Any) -> Response:
        """The Flask view: authenticate, parse, call the handler, and encode its result or its error."""
        # Each access through Flask's proxies looks up the context again.
        app: Flask = current_app._get_current_object()  # type: ignore[attr-defined]
        http_request: Request = request._get_current_object()  # type: ignore[attr-defined]
        service: Panguan = app.extensions["panguan"]
        request_id, caller, environ = generate_request_id(), LOCAL_CALLER, http_request.environ
        try:
            if self.role:
                authenticator: Authenticator = app.extensions["panguan.authenticator"]
                caller = authenticator.authenticate_request(environ)
                authenticator.count_request(caller)
                caller.require_role(self.role)
            if self.body_type:
                body = read_body(http_request, service.limits.body_bytes)
                arguments["body"] = parse_json_body(body, self.body_type, service.limits.json_depth)
            if self.query_type:
                arguments["query"] = parse_query(read_query(http_request), self.query_type)
            context = RequestContext(caller, request_id, environ.get("HTTP_IDEMPOTENCY_KEY"))
            result = self.handler(service, context, **arguments)
            response = result if isinstance(result, Response) else build_json_response(result)
        except Exception as exception:
            if isinstance(exception, PanguanError):
                error = exception
            else:
                _log.exception("Request %s failed", request_id)
                error = PanguanError("Panguan failed. Its log has the cause.")
            service.metrics.count_error(error.code)
            response = self.on_error(error, request_id)
        response.headers.add("X-Request-Id", request_id)
        response.headers.add("X-Content-Type-Options", "nosniff")
        return response


class ApiBlueprint(Blueprint):
    def __init__(self, import_name: str) -> None:
        super().__init__(f"api_{import_name.rpartition('.')[2]}", import_name)
        self.api_routes: list[ApiRoute] = []

    def add_route[Handler: Callable[..., Any]](
        self,
        method: str,
        path: str,
        role: Role | None,
        operation_id: str,
        *,
        response_type: Any = None,
        on_error: ErrorHandler = build_error_response,
    ) -> Callable[[Handler], Handler]:
        """Register `handler(service, context, [body], [query], **path_parameters)`. With no `role`, it needs no key.

        Generated clients name their methods after `operation_id`. `response_type` documents the JSON of a handler
        that returns a Response.
        """

        def register_handler(handler: Handler) -> Handler:
            hints = get_type_hints(handler, include_extras=True)
            types = hints.get("body"), hints.get("query"), response_type or hints["return"]
            route = ApiRoute(method, path, role, operation_id, handler, *types, on_error)
            self.api_routes.append(route)
            self.add_url_rule(path, handler.__name__, route.dispatch_request, methods=[method])
            return handler

        return register_handler
