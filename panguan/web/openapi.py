"""The OpenAPI document, generated from the request and response types of the routes."""

import inspect
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec
from flask import Response

from panguan import __version__
from panguan.auth import RequestContext
from panguan.models import ErrorResponse
from panguan.service import Panguan
from panguan.web.api_blueprint import ApiBlueprint, ApiRoute
from panguan.web.schema_names import SCHEMA_NAMES

_REF_PREFIX = "#/components/schemas/"
_REFERENCED_NAME = re.compile(f'(?<="{_REF_PREFIX})[^"]+')
_PATH_PARAMETER = re.compile(r"<(?:(\w+):)?(\w+)>")


def create_openapi_blueprint(blueprints: Sequence[ApiBlueprint]) -> ApiBlueprint:
    openapi_blueprint = ApiBlueprint(__name__)
    documented = (*blueprints, openapi_blueprint)

    @cache
    def get_document() -> dict[str, Any]:
        return _build_document([route for blueprint in documented for route in blueprint.api_routes])

    @openapi_blueprint.add_route("GET", "/openapi.json", "judge", "app_openapi")
    def get_openapi(service: Panguan, context: RequestContext) -> dict[str, Any]:
        """This description."""
        return get_document()

    return openapi_blueprint


def _build_document(routes: Sequence[ApiRoute]) -> dict[str, Any]:
    annotations = (hint for route in routes for hint in (route.body_type, route.query_type, route.response_type))
    types = [hint for hint in dict.fromkeys([ErrorResponse, *annotations]) if hint not in (None, Response)]
    schemas, components = msgspec.json.schema_components(types, ref_template=_REF_PREFIX + "{name}")
    schemas_by_type = dict(zip(types, schemas, strict=True))
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        operation = _build_operation(route, schemas_by_type, components)
        paths.setdefault(_PATH_PARAMETER.sub(r"{\2}", route.path), {})[route.method.lower()] = operation
    document = {
        "openapi": "3.1.0",
        "info": {"title": "Panguan", "version": __version__},
        "paths": paths,
        "components": {"schemas": components, "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}}},
    }
    return _apply_schema_names(document)


def _apply_schema_names(document: dict[str, Any]) -> dict[str, Any]:
    """Rename components by `SCHEMA_NAMES`. msgspec uses the class name, qualified by its module when two are equal."""
    components, published_names = document["components"]["schemas"], {}
    for schema_type, published_name in SCHEMA_NAMES.items():
        qualified_name = f"{schema_type.__module__}.{schema_type.__name__}"
        generated_name = qualified_name if qualified_name in components else schema_type.__name__
        published_names[generated_name] = published_name
        components[generated_name]["title"] = published_name.rpartition(".")[2]
    document["components"]["schemas"] = {published_names.get(name, name): schema for name, schema in components.items()}
    text = msgspec.json.encode(document).decode()
    text = _REFERENCED_NAME.sub(lambda match: published_names.get(match[0], match[0]), text)
    return msgspec.json.decode(text, type=dict[str, Any])


def _build_operation(route: ApiRoute, schemas_by_type: dict[Any, Any], components: dict[str, Any]) -> dict[str, Any]:
    def describe_content(json_type: Any) -> dict[str, Any]:
        schema = schemas_by_type.get(json_type)
        return {} if schema is None else {"content": {"application/json": {"schema": schema}}}

    summary, _, description = (inspect.getdoc(route.handler) or "").partition("\n\n")
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "integer" if kind == "int" else "string"}}
        for kind, name in _PATH_PARAMETER.findall(route.path)
    ]
    if route.query_type:
        query = components[schemas_by_type[route.query_type]["$ref"].rpartition("/")[2]]
        parameters += [
            {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            for name, schema in query["properties"].items()
        ]
    request_body = {"requestBody": {"required": True, **describe_content(route.body_type)}} if route.body_type else {}
    return {
        "operationId": route.operation_id,
        "summary": summary,
        "description": f"{description}\n\nNeeds the role {route.role}.".strip() if route.role else description,
        "parameters": parameters,
        "security": [{"key": []}] if route.role else [],
        "responses": {
            "200": {"description": "Done", **describe_content(route.response_type)},
            "default": {"description": "An error, with a code that names its cause", **describe_content(ErrorResponse)},
        },
        **request_body,
    }
