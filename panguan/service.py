"""The Panguan class: it wires the components together, runs their background jobs, and is the Python API."""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, overload

from panguan.auth import LOCAL_CALLER, RequestContext
from panguan.database import Database, WriteUnit
from panguan.deployment.publisher import PolicyPublisher
from panguan.deployment.registry import PolicyRegistry
from panguan.errors import Unavailable
from panguan.features.board.log_reader import LogSources
from panguan.features.board.report import BoardReport
from panguan.features.board.service import score_batch
from panguan.features.generation.generator import generate_decision
from panguan.features.guard.decorator import guard_tool
from panguan.features.support.schemas import ChatReply, ChatRequest
from panguan.features.support.service import get_chat_reply, handle_chat_message
from panguan.features.world.schemas import MoveDecision, MoveRequest, SessionView, StartSessionRequest
from panguan.features.world.service import WorldService
from panguan.lab.tables import open_table
from panguan.models import Decision
from panguan.observability.decision_log import DecisionLog
from panguan.observability.prometheus import Metrics
from panguan.pipeline.factory import PipelineFactory
from panguan.pipeline.judge import JudgeService
from panguan.pipeline.model_calls import LLMClients
from panguan.pipeline.schemas import BatchReply, BatchRequest, JudgeRequest
from panguan.settings import Settings, load_settings
from panguan.store.api_keys import ApiKeyStore
from panguan.store.erasure import ErasureRequest, ErasureResult, erase_ledger_text
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.policy_versions import PolicyVersionStore
from panguan.store.repositories import Repositories
from panguan.store.review_queue import ReviewRequest
from panguan.store.statistics import Stats, StatsQuery, compute_stats
from panguan.validation import validate_arguments
from panguan.webhooks import WebhookSender

# A chat session keeps the actions done for each order digest, so that an erasure allows no second refund.
_SESSION_FIELDS_RETAINED_ON_ERASURE = {"chat": ["done"]}
_log = logging.getLogger(__name__)


class Panguan:
    """Judges subjects and records the decisions. It is thread-safe; create one instance per process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        database_url, busy_seconds = settings.database.url.get_secret_value(), settings.database.busy_seconds
        self.limits = settings.server.limits
        self.log = DecisionLog(settings.log, settings.base_directory)
        self.metrics = Metrics()
        self.database = Database(database_url, settings.base_directory, busy_seconds, on_commit=self._observe_commit)
        self.store = Repositories(self.database, settings)
        self.webhook_sender = WebhookSender(self.store.review_queue.webhooks, settings.review.webhooks)
        self.records = self.store.records
        self.keys = ApiKeyStore(self.database, settings.server.rate)
        policy_versions = PolicyVersionStore(self.database)
        self.policies = PolicyRegistry(settings, policy_versions, publishes_file_changes=self.database.is_sqlite)
        self.publisher = PolicyPublisher(self.policies)
        self.llm_clients = LLMClients(settings)
        self.pipelines = PipelineFactory(settings, self.store, self.llm_clients, self.policies)
        self.judge_service = JudgeService(self.pipelines, generate_decision)
        self.world_service = WorldService(self.pipelines)
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    @classmethod
    def from_config(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """`path` defaults to ./config.yaml, else to the built-in config with its data in the working directory."""
        return cls.start(load_settings(path))

    @classmethod
    def start(cls, settings: Settings) -> Self:
        """Load the default policy, and start policy reloading, webhook delivery and the deletion of expired rows."""
        service = cls(settings)
        try:
            service.policies.get_engine("default")
        except BaseException:
            service.close()
            raise
        reloader, store, start_jobs = service.policies.reloader, service.store, service._start_periodic_jobs
        start_jobs(0.2, reloader.poll_changes, lambda: service.metrics.update_reload_failures(reloader.failure_count))
        start_jobs(0.5, service.webhook_sender.start_due_deliveries)
        start_jobs(3600, store.idempotency_keys.delete_expired_keys, store.sessions.delete_expired_sessions)
        return service

    def _observe_commit(self, units: list[WriteUnit]) -> None:
        try:
            self.log.write_decisions(units)
        finally:
            self.metrics.count_commit(units)

    def _start_periodic_jobs(self, interval_seconds: float, *jobs: Callable[[], None]) -> None:
        def run_jobs() -> None:
            delay_seconds = interval_seconds
            while not self._stopping.wait(delay_seconds):
                delay_seconds = interval_seconds
                for job in jobs:
                    try:
                        job()
                    except Exception as error:
                        # The database logs its own failures.
                        if not isinstance(error, Unavailable):
                            _log.exception("The background job %s failed and will be retried", job.__name__)
                        delay_seconds = max(interval_seconds, 1)

        self._threads.append(threading.Thread(target=run_jobs, name=f"panguan-{jobs[0].__name__}", daemon=True))
        self._threads[-1].start()

    def close(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=10)
        self.webhook_sender.close()
        self.llm_clients.close()
        self.database.close()
        self.log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def parse_request[T](self, request_type: type[T], fields: dict[str, Any]) -> T:
        """Validate a Python caller's arguments like the body of an HTTP request."""
        return validate_arguments(fields, request_type, self.limits.json_depth)

    def judge(self, content: str | None = None, *, idempotency_key: str | None = None, **fields: Any) -> Decision:
        """Takes the fields of POST /api/judge. Returns once the decision is recorded."""
        request = self.parse_request(JudgeRequest, {"content": content, **fields})
        return self.judge_service.judge(RequestContext(idempotency_key=idempotency_key), request)

    def judge_batch(self, items: Iterable[Mapping[str, Any]], *, idempotency_key: str | None = None) -> BatchReply:
        request = self.parse_request(BatchRequest, {"items": [dict(item) for item in items]})
        return self.judge_service.judge_batch(RequestContext(idempotency_key=idempotency_key), request)

    def decision(self, decision_id: int) -> DecisionRecord:
        return self.records.get_record(decision_id)

    def review(
        self,
        decision_id: int,
        decision: str,
        reason: str,
        *,
        reviewer: str = LOCAL_CALLER.name,
        replaces: int | None = None,
    ) -> DecisionRecord:
        request = self.parse_request(ReviewRequest, {"decision": decision, "reason": reason, "replaces": replaces})
        return self.store.review_queue.review_decision(reviewer, decision_id, request)

    def erase(self, *, user_id: str | None = None, decision_id: int | None = None) -> ErasureResult:
        """Remove the text of one user's decisions, or of one decision, from the ledger."""
        return self.erase_text(self.parse_request(ErasureRequest, {"user_id": user_id, "decision_id": decision_id}))

    def erase_text(self, request: ErasureRequest) -> ErasureResult:
        return erase_ledger_text(self.database, self.store.redactor, request, _SESSION_FIELDS_RETAINED_ON_ERASURE)

    def stats(self, **fields: Any) -> Stats:
        """Takes the parameters of GET /api/stats."""
        return self.compute_stats(self.parse_request(StatsQuery, fields))

    def compute_stats(self, query: StatsQuery) -> Stats:
        return compute_stats(self.database, lambda name: self.policies.get_engine(name).policy.spec.decision, query)

    def chat(
        self, user_message: str, session_id: str, *, idempotency_key: str | None = None, **fields: Any
    ) -> ChatReply:
        """Takes the fields of POST /api/chat. Returns once the turn is recorded."""
        request = self.parse_request(ChatRequest, {"user_message": user_message, "session_id": session_id, **fields})
        return handle_chat_message(self.pipelines, RequestContext(idempotency_key=idempotency_key), request)

    def chat_reply(self, decision_id: int) -> ChatReply:
        """Return a turn's current reply. A reply that was withheld for review is returned once it is approved."""
        return get_chat_reply(self.records, RequestContext(), decision_id)

    @overload
    def guard[Tool: Callable[..., Any]](self, tool: Tool, /) -> Tool: ...

    @overload
    def guard[Tool: Callable[..., Any]](
        self, /, *, policy: str = ..., name: str | None = ..., ignore: Iterable[str] = ..., **facts: Any
    ) -> Callable[[Tool], Tool]: ...

    def guard(
        self,
        tool: Any = None,
        /,
        *,
        policy: str = "agent",
        name: str | None = None,
        ignore: Iterable[str] = (),
        **facts: Any,
    ) -> Any:
        """A decorator: the tool's call is judged before it runs, and its result before it is returned."""

        def wrap_tool(tool: Callable[..., Any]) -> Callable[..., Any]:
            return guard_tool(self.judge, tool, policy, name, ignore, facts)

        return wrap_tool if tool is None else wrap_tool(tool)

    def start_session(self, world: str) -> SessionView:
        request = self.parse_request(StartSessionRequest, {"world": world})
        return self.world_service.start_session(RequestContext(), request)

    def session(self, session_id: str) -> SessionView:
        return self.world_service.get_session_view(RequestContext(), session_id)

    def act(self, session_id: str, actor: str, *, idempotency_key: str | None = None, **fields: Any) -> MoveDecision:
        """Takes the fields of POST /api/sessions/<id>/actions."""
        request = self.parse_request(MoveRequest, {"actor": actor, **fields})
        return self.world_service.submit_move(RequestContext(idempotency_key=idempotency_key), session_id, request)

    def board(self, logs: LogSources, **options: Any) -> BoardReport:
        """Score agent runs, given as paths or as rounds in memory. Takes the options of `panguan board`."""
        return score_batch(self.pipelines, open_table, logs, **options)
