"""WorldService: starts a session, returns its state, and submits moves to it."""

import secrets
import threading
from collections import OrderedDict
from string import ascii_lowercase

import msgspec

from panguan.auth import RequestContext
from panguan.encoding import to_json
from panguan.errors import Conflict, Forbidden, InvalidInput, NotFound
from panguan.features.world import schemas
from panguan.features.world.config import WorldConfig
from panguan.features.world.entity_resolver import normalize_name
from panguan.features.world.llm_move_parser import build_prompt_context, parse_move_with_llm
from panguan.features.world.schemas import MoveDecision, MoveRequest, SessionView, StartSessionRequest
from panguan.features.world.session import WorldSession
from panguan.pipeline.factory import PipelineFactory
from panguan.pipeline.pipeline import DecisionPipeline
from panguan.settings import RequestLimits
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.session_entities import SessionEntityStore
from panguan.store.token_budgets import ModelCallInfo
from panguan.validation import check_length

_MAX_CACHED_SESSIONS = 512
_SESSION_ID_LENGTH = 24


class WorldService:
    def __init__(self, pipelines: PipelineFactory) -> None:
        self._pipelines = pipelines
        self._store = SessionEntityStore(pipelines.store.database, "world")
        self._session_cache: OrderedDict[str, WorldSession] = OrderedDict()
        self._lock = threading.Lock()

    def start_session(self, request_context: RequestContext, request: StartSessionRequest) -> SessionView:
        # The id has no digits, so that it is never masked as personal data.
        session_id = "".join(secrets.choice(ascii_lowercase) for _ in range(_SESSION_ID_LENGTH))
        caller_name, redactor = request_context.caller.name, self._pipelines.store.redactor
        if request_context.idempotency_key:
            digest = redactor.compute_hmac("world", caller_name, request_context.idempotency_key, request.world)
            session_id = "".join(ascii_lowercase[int(digit, 16)] for digit in digest[:_SESSION_ID_LENGTH])
        version = self._create_pipeline(request_context, session_id, request.world).policy.ref.version
        self._store.create_session(session_id, caller_name, {"world": request.world, "version": version})
        return self.get_session_view(request_context, session_id)

    def get_session_view(self, request_context: RequestContext, session_id: str) -> SessionView:
        session, pipeline = self._load_session(request_context, session_id)
        state, revision = session.read_state(pipeline.policy, lambda state, revision: (state.to_dict(), revision))
        return SessionView(session.id, session.world_name, pipeline.policy.ref, revision, state)

    def submit_move(self, request_context: RequestContext, session_id: str, move: MoveRequest) -> MoveDecision:
        _validate_move_request(self._pipelines.settings.server.limits, move)
        session, pipeline = self._load_session(request_context, session_id)
        if session.owner != request_context.caller.name and not request_context.caller.has_role("admin"):
            raise Forbidden("Only the key that started the session, or an admin key, may submit moves to it.")

        def execute_move() -> MoveDecision:
            # Raw text is parsed before the session is locked, so that no move waits for the model call of another.
            return session.apply_move(pipeline, *_parse_move(pipeline, session, move))

        def rebuild_response(record: DecisionRecord) -> MoveDecision:
            return schemas.build_move_decision(record, session_id, msgspec.convert(record.details, schemas.MoveOutcome))

        if move.dry_run:
            return execute_move()
        payloads = [(session_id, move)]
        max_model_calls = int(pipeline.llm_clients.is_configured and not move.action_type)
        try:
            return pipeline.run_idempotently(payloads, execute_move, rebuild_response, max_model_calls=max_model_calls)
        except Conflict as error:
            # This retry ran concurrently with the original request, which committed first.
            if error.code == "idempotency_in_progress" and (record := pipeline.find_previous_decision(payloads)):
                return rebuild_response(record)
            raise

    def _load_session(self, request_context: RequestContext, session_id: str) -> tuple[WorldSession, DecisionPipeline]:
        with self._lock:
            if session := self._session_cache.get(session_id):
                self._session_cache.move_to_end(session_id)
        is_valid_id = session_id.isascii() and session_id.isalpha()
        if session is None and is_valid_id and (stored := self._store.load_session(session_id)):
            session = WorldSession(self._pipelines.policies, self._store, *stored)
            with self._lock:
                session = self._session_cache.setdefault(session_id, session)
                if len(self._session_cache) > _MAX_CACHED_SESSIONS:
                    self._session_cache.popitem(last=False)
        # The session of another caller is reported like one that does not exist.
        if session is None or request_context.caller.caller_filter not in (None, session.owner):
            raise NotFound("No session has this id. Start one with POST /api/sessions.")
        return session, self._create_pipeline(request_context, session_id, session.world_name)

    def _create_pipeline(self, request_context: RequestContext, session_id: str, policy_name: str) -> DecisionPipeline:
        request_context = msgspec.structs.replace(request_context, session_id=session_id)
        pipeline = self._pipelines.create_pipeline(request_context, policy_name)
        evaluator = pipeline.policy.get_extension(WorldConfig)
        if evaluator is None or not evaluator.world.spec.characters:
            message = f'The policy "{policy_name}" is not a world: it has no world.characters.'
            raise InvalidInput(message, code="not_a_world")
        return pipeline


def _parse_move(
    pipeline: DecisionPipeline, session: WorldSession, move: MoveRequest
) -> tuple[MoveRequest, ModelCallInfo | None]:
    if move.action_type:
        return move, None
    evaluator = pipeline.policy.require_extension(WorldConfig)
    actor = evaluator.world.entity_resolver.bindings_by_name.get(normalize_name(move.actor))
    if not (pipeline.llm_clients.is_configured and actor and evaluator.world.entity_types[actor.id] == "character"):
        return evaluator.keyword_parser.parse_move(move), None
    prompt_context = session.read_state(pipeline.policy, lambda state, _: build_prompt_context(state, actor.id))
    parsed_move, model_call = parse_move_with_llm(pipeline, evaluator.world, prompt_context, actor.id, move)
    if move.dry_run:
        pipeline.record_attempt("dry_run", model_call, content=move.raw_text)
    return parsed_move, model_call


def _validate_move_request(limits: RequestLimits, move: MoveRequest) -> None:
    if not move.action_type:
        if not (move.raw_text and move.raw_text.strip()):
            raise InvalidInput("Set `action_type`, or `raw_text` to have the move parsed from it.")
        if move.target or move.parameters:
            raise InvalidInput("`target` and `parameters` require `action_type`. Add it, or send only `raw_text`.")
    check_length("raw_text", move.raw_text, limits.topic_chars)
    check_length("content", move.content, limits.content_chars)
    if move.parameters:
        check_length("parameters, as JSON,", to_json(move.parameters), limits.topic_chars)
