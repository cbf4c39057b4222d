"""The routes that an OpenAI client expects."""

from typing import Any

from flask import Response, request
from msgspec.structs import replace

from panguan.auth import RequestContext
from panguan.errors import InvalidInput, PanguanError
from panguan.features.gateway import openai_format
from panguan.features.gateway.chat_completions import ChatCompletionHandler, list_models
from panguan.features.gateway.enforcement import Enforcement
from panguan.features.gateway.moderations import ModerationReply, ModerationRequest, moderate_texts
from panguan.service import Panguan
from panguan.web.api_blueprint import ApiBlueprint
from panguan.web.client_disconnect import create_disconnect_watcher
from panguan.web.request_parsing import read_header
from panguan.web.responses import build_error_response, build_json_response

blueprint = ApiBlueprint(__name__)

# OpenAI's SDKs repeat a request after any 5xx unless they are told not to.
_PERMANENT_ERROR_CODES = {
    *("model_auth", "model_bad_request", "model_not_configured", "model_not_found", "model_quota", "model_refused"),
    *("invalid_policy", "reply_too_long"),
}
_MAX_TRACE_ID_CHARS = 200


def build_openai_error(error: PanguanError, request_id: str) -> Response:
    response = build_error_response(error, request_id, openai_format.build_error_body(error))
    if error.code in _PERMANENT_ERROR_CODES or (error.status < 500 and not error.retry_after and error.status != 429):
        response.headers["x-should-retry"] = "false"
    return response


def read_gateway_headers(context: RequestContext) -> tuple[RequestContext, str | None]:
    """Return `context` with the trace id of the header Panguan-Trace, and the policy name of Panguan-Policy."""
    trace_id = read_header(request, "Panguan-Trace")
    if trace_id and len(trace_id) > _MAX_TRACE_ID_CHARS:
        raise InvalidInput(f"Panguan-Trace has {len(trace_id):,} characters; the limit is {_MAX_TRACE_ID_CHARS}.")
    return replace(context, trace_id=trace_id or context.trace_id), read_header(request, "Panguan-Policy")


def _add_decision_header(response: Response, enforcement: Enforcement) -> Response:
    response.headers["Panguan-Decision"] = str(enforcement.strictest_decision.decision_id)
    return response


@blueprint.add_route(
    "POST",
    "/v1/chat/completions",
    "judge",
    "openai_chat_completions",
    response_type=dict[str, Any],
    on_error=build_openai_error,
)
def create_chat_completion(service: Panguan, context: RequestContext, body: dict[str, Any]) -> Response:
    """OpenAI's chat completions, in front of the configured model.

    The request, the answers and their tool calls are judged and recorded. The header `Panguan-Policy` picks the policy.
    """
    disconnect_watcher = create_disconnect_watcher(request.environ)
    chat = ChatCompletionHandler(service.pipelines, *read_gateway_headers(context), body, disconnect_watcher)
    if not chat.is_streaming:
        return _add_decision_header(build_json_response(openai_format.create_completion(chat)), chat.enforcement)
    events = openai_format.stream_events(chat)
    # A failure before the first event is an HTTP error. After it, closing the body stops the model and records.
    next(events)
    headers = [("Cache-Control", "no-cache"), ("X-Accel-Buffering", "no")]
    response = Response(events, content_type="text/event-stream; charset=utf-8", headers=headers)
    return _add_decision_header(response, chat.enforcement) if chat.final_choices else response


@blueprint.add_route(
    "POST", "/v1/moderations", "judge", "openai_moderations", response_type=ModerationReply, on_error=build_openai_error
)
def create_moderation(service: Panguan, context: RequestContext, body: ModerationRequest) -> Response:
    """OpenAI's moderations, answered by a policy."""
    enforcement = Enforcement(service.pipelines, *read_gateway_headers(context))
    return _add_decision_header(build_json_response(moderate_texts(enforcement, body)), enforcement)


@blueprint.add_route("GET", "/v1/models", "judge", "openai_models", on_error=build_openai_error)
def get_models(service: Panguan, context: RequestContext) -> dict[str, Any]:
    """The models that the configured provider offers."""
    names = list_models(service.llm_clients.get_client())
    models = [{"id": name, "object": "model", "created": 0, "owned_by": "panguan"} for name in names]
    return {"object": "list", "data": models}
