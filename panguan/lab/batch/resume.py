"""Judges a chunk of rows, and restores the results of those that an interrupted run has recorded."""

from collections.abc import Generator
from dataclasses import dataclass
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from panguan.auth import Caller, RequestContext
from panguan.concurrency import iterate_cooperatively
from panguan.errors import InvalidInput, NotFound
from panguan.features.support.replies import restore_original_reply
from panguan.features.support.schemas import ChatRequest
from panguan.features.support.service import handle_chat_message
from panguan.lab.batch.result_formatter import ChatResult, RowResult
from panguan.lab.tables import Row
from panguan.models import Decision
from panguan.pipeline.batch import SerialTask, run_batch, to_serial_task
from panguan.pipeline.judge import JudgeService
from panguan.pipeline.schemas import JudgeRequest
from panguan.pipeline.task import JudgeTask
from panguan.store.ledger_rows import DecisionRecord
from panguan.store.records import load_records_by_request_id

# The request of a row, or the error that makes the row invalid.
ParsedRow = JudgeRequest | ChatRequest | InvalidInput


class Chunk(Struct):
    first_row_index: int
    rows: list[Row] = []
    requests: list[ParsedRow] = []
    # The fraction of the file that is read at the start and at the end of the chunk.
    progress_range: tuple[float, float] = (0, 0)


@dataclass
class ChunkProcessor:
    """Row `n` of a run is recorded under the request id `RUN-n`, by which a resumed run finds it."""

    judge_service: JudgeService
    caller: Caller
    run_id: str
    is_resuming: bool
    concurrency: int | None
    resumed_count: int = 0

    def judge_chunk(self, chunk: Chunk) -> Generator[RowResult]:
        """Yield the result of each row once it is recorded."""
        request_ids = [f"{self.run_id}-{chunk.first_row_index + index}" for index in range(len(chunk.rows))]
        pipelines = self.judge_service.pipelines
        records = load_records_by_request_id(pipelines.store.database, request_ids) if self.is_resuming else {}
        self.resumed_count += len(records)
        items: list[JudgeTask | SerialTask[RowResult] | RowResult] = []
        for index, request_id in iterate_cooperatively(enumerate(request_ids)):
            context = RequestContext(self.caller, request_id)
            try:
                items.append(self._create_item(chunk, index, context, records.get(request_id)))
            except (InvalidInput, NotFound) as error:
                items.append(error)
        return run_batch(items, self.concurrency or pipelines.settings.llm.concurrency)

    def _create_item(
        self, chunk: Chunk, index: int, context: RequestContext, record: DecisionRecord | None
    ) -> JudgeTask | SerialTask[RowResult] | RowResult:
        request = chunk.requests[index]
        if isinstance(request, InvalidInput):
            return request
        if isinstance(request, ChatRequest):
            if record:
                return ChatResult(record, restore_original_reply(record))
            return SerialTask(request.session_id or index, partial(self._process_chat_request, context, request))
        task = self.judge_service.create_task(context, request)
        if record:
            return self._restore_decision(record, task)
        return task if request.topic is None else to_serial_task(task)

    def _process_chat_request(self, context: RequestContext, request: ChatRequest) -> ChatResult:
        # Facts persist within a session, so each run has its own sessions.
        session_id = f"{request.session_id[:190]}@{self.run_id[-8:]}" if request.session_id else context.request_id
        reply = handle_chat_message(self.judge_service.pipelines, context, replace(request, session_id=session_id))
        return ChatResult(self.judge_service.pipelines.store.records.get_record(reply.id), reply)

    def _restore_decision(self, record: DecisionRecord, task: JudgeTask) -> Decision:
        """The ledger has personal data masked but the row does not, so a masked subject is evaluated again."""
        decision, request = task.rebuild_response(record), task.request
        decision.external_id, decision.trace_id = request.external_id, request.trace_id
        if not record.masked or request.topic is not None:
            return decision
        subject = task.pipeline.store.records.get_subject(record.id or 0)
        subject = replace(subject, content=request.content, facts=subject.facts | (request.facts or {}), recall=None)
        engine = self.judge_service.pipelines.policies.get_engine_for_version(record.policy.name, record.policy.version)
        unmasked = engine.evaluate(subject)
        if unmasked.action != decision.action:
            return decision
        recorded_fields = ("id", "request_id", "created_at", "external_id", "trace_id", "confirm_token", "ticket")
        return replace(unmasked, **{name: getattr(decision, name) for name in recorded_fields})
