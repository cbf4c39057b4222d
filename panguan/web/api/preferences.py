"""The preferences of a caller's users."""

from panguan.auth import RequestContext
from panguan.features.guard import preferences
from panguan.features.guard.preferences import Preferences
from panguan.service import Panguan
from panguan.web.api_blueprint import ApiBlueprint

blueprint = ApiBlueprint(__name__)
_PATH = "/api/users/<path:user_id>/preferences"


@blueprint.add_route("GET", _PATH, "judge", "guard_get_preferences")
def get_preferences(service: Panguan, context: RequestContext, user_id: str) -> Preferences:
    """A user's preferences, or the defaults. Each key has users of its own."""
    return preferences.get_preferences(service.store.sessions, context.caller, user_id)


@blueprint.add_route("PUT", _PATH, "judge", "guard_put_preferences")
def put_preferences(service: Panguan, context: RequestContext, body: Preferences, user_id: str) -> Preferences:
    """Replace a user's preferences. One that is left out takes its default."""
    return preferences.replace_preferences(service.store.sessions, context.caller, user_id, body)


@blueprint.add_route("DELETE", _PATH, "judge", "guard_delete_preferences")
def delete_preferences(service: Panguan, context: RequestContext, user_id: str) -> Preferences:
    """Go back to the defaults."""
    return preferences.replace_preferences(service.store.sessions, context.caller, user_id, Preferences())
