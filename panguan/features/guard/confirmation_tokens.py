"""Confirm tokens. Only an HMAC of the token and of everything that it confirms is stored."""

from secrets import token_urlsafe

import msgspec

from panguan.models import Subject
from panguan.pipeline.pipeline import DecisionPipeline
from panguan.store.ledger_writer import PendingDecision
from panguan.store.sessions import Session


class ConfirmationTokens:
    """The tokens of one caller, user, policy and subject. If any of these differs, a token is not found."""

    def __init__(self, pipeline: DecisionPipeline, subject: Subject, ttl_seconds: float) -> None:
        self._pipeline = pipeline
        self._sessions = pipeline.store.sessions
        self._scope = [pipeline.policy.name, pipeline.request.user_id, subject.stage, subject.content, subject.facts]
        self._ttl_seconds = ttl_seconds

    def _open_session(self, token: str) -> Session:
        request = self._pipeline.request
        name = self._pipeline.store.redactor.compute_hmac(token, msgspec.json.encode(self._scope, order="sorted"))
        return self._sessions.open_session("confirmation", request.caller.name, name, request.user_id)

    def issue_token(self, pending: PendingDecision) -> None:
        token = derive_idempotent_token(self._pipeline, self._pipeline.request.request_id) or token_urlsafe(24)
        session = self._open_session(token)
        pending.writes.append(self._sessions.build_session_update(session, {"unused": True}, self._ttl_seconds))
        pending.decision.confirm_token = token

    def find_unused_token(self, token: str) -> Session | None:
        session = self._open_session(token)
        return session if session.state else None

    def consume_token(self, session: Session, pending: PendingDecision) -> None:
        """If two decisions consume one token, the second write is stale, and its subject is evaluated without it."""
        pending.writes.append(self._sessions.build_session_update(session, {}, self._ttl_seconds))


def derive_idempotent_token(pipeline: DecisionPipeline, request_id: str) -> str | None:
    """Return the token for a request with an Idempotency-Key. A retry with the same key derives the same token."""
    key, caller = pipeline.request.idempotency_key, pipeline.request.caller
    return key and pipeline.store.redactor.compute_hmac("token", caller.name, key, request_id)
