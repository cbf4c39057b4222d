"""The support chat."""

from panguan.auth import RequestContext
from panguan.features.support import service as support_service
from panguan.features.support.schemas import ChatReply, ChatRequest
from panguan.service import Panguan
from panguan.web.api_blueprint import ApiBlueprint

blueprint = ApiBlueprint(__name__)


@blueprint.add_route("POST", "/api/chat", "judge", "support_chat")
def send_chat_message(service: Panguan, context: RequestContext, body: ChatRequest) -> ChatReply:
    """Answer a customer's message by the policy's rules, and record the turn.

    A failing model is not an error: patterns and templates answer. A retry with the same `Idempotency-Key` header gets
    the first reply.
    """
    return support_service.handle_chat_message(service.pipelines, context, body)


@blueprint.add_route("GET", "/api/chat/<int:decision_id>", "judge", "support_get_chat_reply")
def get_chat_reply(service: Panguan, context: RequestContext, decision_id: int) -> ChatReply:
    """The current reply of a turn. A reply that was held for review is returned once it is approved."""
    return support_service.get_chat_reply(service.records, context, decision_id)
