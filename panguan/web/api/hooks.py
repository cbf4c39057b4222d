"""The routes that Dify and LiteLLM call."""

import logging

from flask import Response
from msgspec import Struct
from msgspec.structs import replace

from panguan.auth import RequestContext
from panguan.errors import InvalidInput, PanguanError
from panguan.features.gateway import dify, litellm
from panguan.features.gateway.dify import DifyReply, DifyRequest
from panguan.features.gateway.enforcement import DEFAULT_WITHHELD_MESSAGES, Enforcement
from panguan.features.gateway.litellm import GuardrailReply, GuardrailRequest
from panguan.service import Panguan
from panguan.web.api.openai import read_gateway_headers
from panguan.web.api_blueprint import ApiBlueprint
from panguan.web.responses import build_error_response, build_json_response

blueprint = ApiBlueprint(__name__)
_log = logging.getLogger(__name__)
_DIFY_POINTS = {"app.moderation.input": dify.moderate_input, "app.moderation.output": dify.moderate_output}


class HookQuery(Struct, forbid_unknown_fields=True):
    policy: str | None = None


def _build_flagged_response(error: PanguanError, request_id: str, message: str | None = None) -> Response:
    """Dify passes a text when its hook returns an error, so a failure is reported as a flagged text."""
    _log.warning("Request %s from Dify failed with %s, and is answered as flagged", request_id, error.code)
    response = build_json_response(dify.build_blocked_reply(message or "".join(DEFAULT_WITHHELD_MESSAGES.values())))
    response.headers["Panguan-Error"] = error.code
    return response


def _build_dify_error(error: PanguanError, request_id: str) -> Response:
    build_response = build_error_response if error.status in (401, 403) else _build_flagged_response
    return build_response(error, request_id)


@blueprint.add_route(
    "POST", "/api/hooks/dify", "judge", "hooks_dify_hook", response_type=DifyReply, on_error=_build_dify_error
)
def handle_dify_hook(service: Panguan, context: RequestContext, body: DifyRequest, query: HookQuery) -> Response:
    """Dify's moderation extension. A text that cannot be judged or recorded is answered as flagged."""
    enforcement = None
    try:
        context, policy_name = read_gateway_headers(context)
        enforcement = Enforcement(service.pipelines, context, policy_name or query.policy)
        if body.point == "ping":
            return build_json_response({"result": "pong"})
        if body.point not in _DIFY_POINTS:
            raise InvalidInput(f"`point` is {body.point[:40]!r}; it must be one of ping, {', '.join(_DIFY_POINTS)}.")
        return build_json_response(_DIFY_POINTS[body.point](enforcement, body.params))
    except PanguanError as error:
        if body.point not in _DIFY_POINTS:
            return build_error_response(error, context.request_id)
        return _build_flagged_response(error, context.request_id, enforcement.withheld_message if enforcement else None)


@blueprint.add_route("POST", "/beta/litellm_basic_guardrail_api", "judge", "hooks_litellm_hook")
def handle_litellm_hook(service: Panguan, context: RequestContext, body: GuardrailRequest) -> GuardrailReply:
    """LiteLLM's generic guardrail."""
    trace_id = body.litellm_trace_id or body.litellm_call_id
    user_id = body.request_data and body.request_data.user_api_key_end_user_id
    context = replace(context, trace_id=trace_id and trace_id[:200], user_id=str(user_id)[:200] if user_id else None)
    return litellm.apply_guardrail(Enforcement(service.pipelines, *read_gateway_headers(context)), body)
