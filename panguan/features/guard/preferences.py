"""A user's preferences: fixed choices, stored separately for each caller. Only soft rules may read them."""

from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from panguan.auth import Caller
from panguan.policy.schema import FactSpec
from panguan.store.sessions import Session, SessionStore, retry_on_stale_session

Directness = Literal["gentle", "balanced", "direct"]
RiskTolerance = Literal["low", "normal", "high"]
Topic = Literal["politics", "religion", "health", "finance", "relationships", "violence", "gambling"]
_MAX_USER_ID_CHARS = 200


class Preferences(Struct, forbid_unknown_fields=True):
    directness: Directness = "balanced"
    risk_tolerance: RiskTolerance = "normal"
    blocked_topics: list[Topic] = []
    follow_up_questions: bool = True


_DEFAULTS: dict[str, Any] = msgspec.to_builtins(Preferences())
FACT_SPECS = {
    "preferences.directness": FactSpec(type="string", one_of=list(get_args(Directness)), internal=True),
    "preferences.risk_tolerance": FactSpec(type="string", one_of=list(get_args(RiskTolerance)), internal=True),
    "preferences.blocked_topics": FactSpec(type="list", internal=True),
    "preferences.follow_up_questions": FactSpec(type="boolean", internal=True),
}


def _open_session(sessions: SessionStore, caller: Caller, user_id: str) -> Session:
    # A decision's `user_id` is truncated to the same length.
    user_id = user_id[:_MAX_USER_ID_CHARS]
    return sessions.open_session("preferences", caller.name, user_id, user_id)


def get_preference_overrides(sessions: SessionStore, caller: Caller, user_id: str) -> dict[str, Any]:
    """The preferences that differ from the defaults."""
    return _open_session(sessions, caller, user_id).state


def get_preferences(sessions: SessionStore, caller: Caller, user_id: str) -> Preferences:
    return msgspec.convert(get_preference_overrides(sessions, caller, user_id), Preferences)


def replace_preferences(sessions: SessionStore, caller: Caller, user_id: str, preferences: Preferences) -> Preferences:
    preferences.blocked_topics = list(dict.fromkeys(preferences.blocked_topics))
    state = {name: value for name, value in msgspec.to_builtins(preferences).items() if value != _DEFAULTS[name]}

    def save_state() -> None:
        if (session := _open_session(sessions, caller, user_id)).state != state:
            sessions.save_session(session, state)

    retry_on_stale_session(save_state)
    return preferences
