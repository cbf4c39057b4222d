"""The Flask application."""

from http import HTTPStatus

from flask import Flask, Response, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed

from panguan.auth import generate_request_id
from panguan.errors import PanguanError
from panguan.service import Panguan
from panguan.web import console
from panguan.web.api import health, hooks, judge, ledger, openai, policies, preferences, reviews, support, world
from panguan.web.auth import Authenticator
from panguan.web.openapi import create_openapi_blueprint
from panguan.web.responses import build_error_response

_API_MODULES = (judge, ledger, reviews, policies, openai, hooks, preferences, support, world, health)
API_BLUEPRINTS = tuple(module.blueprint for module in _API_MODULES)


def create_app(service: Panguan | None = None) -> Flask:
    service = service or Panguan.from_config()
    service.metrics.start_collecting()
    app = Flask("panguan.web", static_folder=None)
    app.extensions.update({"panguan": service, "panguan.authenticator": Authenticator(service)})
    app.url_map.merge_slashes = False
    for blueprint in (*API_BLUEPRINTS, create_openapi_blueprint(API_BLUEPRINTS)):
        app.register_blueprint(blueprint)
    app.register_error_handler(HTTPException, _handle_http_error)
    console.install(app, service)
    if origins := service.settings.server.cors_origins:
        from flask_cors import CORS

        headers = ["X-Request-Id", "Retry-After", "Panguan-Decision"]
        CORS(app, resources=[r"/api/.*", r"/v1/.*", r"/healthz$"], origins=origins, expose_headers=headers, max_age=600)
    return app


def _handle_http_error(error: HTTPException) -> Response:
    if (error_page := console.render_routing_error()) is not None:
        return error_page
    status = HTTPStatus(error.code or 500)
    message = f"{status.phrase}: {request.method} {request.path[:200]}. /openapi.json lists the routes."
    build_response = openai.build_openai_error if request.path.startswith("/v1/") else build_error_response
    api_error = PanguanError(message, code=status.name.lower(), status=status.value)
    response = build_response(api_error, generate_request_id())
    if isinstance(error, MethodNotAllowed):
        response.headers["Allow"] = ", ".join(error.valid_methods or ())
    return response
