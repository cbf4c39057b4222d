"""Sessions of role-play worlds."""

from panguan.auth import RequestContext
from panguan.features.world.schemas import MoveDecision, MoveRequest, SessionView, StartSessionRequest
from panguan.service import Panguan
from panguan.web.api_blueprint import ApiBlueprint

blueprint = ApiBlueprint(__name__)


@blueprint.add_route("POST", "/api/sessions", "judge", "world_start_session")
def start_session(service: Panguan, context: RequestContext, body: StartSessionRequest) -> SessionView:
    """Start a session of a world."""
    return service.world_service.start_session(context, body)


@blueprint.add_route("GET", "/api/sessions/<session_id>", "judge", "world_get_session")
def get_session(service: Panguan, context: RequestContext, session_id: str) -> SessionView:
    """A session's state. Its history is at /api/decisions?session_id=ID."""
    return service.world_service.get_session_view(context, session_id)


@blueprint.add_route("POST", "/api/sessions/<session_id>/actions", "judge", "world_act")
def submit_move(service: Panguan, context: RequestContext, session_id: str, body: MoveRequest) -> MoveDecision:
    """Judge a move, and apply its effects if it passes.

    Every verdict is a 200. A retry with the same `Idempotency-Key` header gets the first decision.
    """
    return service.world_service.submit_move(context, session_id, body)
