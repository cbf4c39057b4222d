"""JudgeService: take or generate a subject, evaluate it and record the decision."""

from contextlib import closing

import msgspec

from panguan.auth import RequestContext
from panguan.concurrency import iterate_cooperatively
from panguan.errors import InvalidInput, PanguanError
from panguan.models import Decision, ErrorResponse, Verdict, get_strictest_verdict
from panguan.pipeline.batch import SerialTask, run_batch, to_serial_task
from panguan.pipeline.factory import PipelineFactory
from panguan.pipeline.schemas import BatchReply, BatchRequest, JudgeRequest, validate_judge_request
from panguan.pipeline.task import Generator, JudgeTask
from panguan.store.sessions import retry_on_stale_session

# The batch fingerprint of release 0.1.0 contains these fields even when they are null, and any other only when set.
_RELEASED_FINGERPRINT_FIELDS = (
    *("content", "facts", "topic", "style", "extra", "policy", "stage"),
    *("external_id", "trace_id", "user_id", "session_id", "confirm_token"),
)


class JudgeService:
    def __init__(self, pipelines: PipelineFactory, generate_decision: Generator) -> None:
        self.pipelines = pipelines
        self._generate_decision = generate_decision

    def create_task(self, request_context: RequestContext, request: JudgeRequest) -> JudgeTask:
        """Validate `request` and select its policy version."""
        validate_judge_request(request, self.pipelines.settings.server.limits)
        user_id = request.user_id or (request.facts and request.facts.get("user_id"))
        request_context = msgspec.structs.replace(
            request_context,
            external_id=request.external_id,
            trace_id=request.trace_id,
            user_id=str(user_id)[:200] if user_id else None,
            session_id=request.session_id,
            confirm_token=request.confirm_token,
        )
        policy_name = request.policy or "default"
        pipeline = self.pipelines.create_pipeline(request_context, policy_name, request.content or request.topic)
        if request.facts:
            pipeline.policy.facts.reject_internal_facts(request.facts)
        return JudgeTask(pipeline, request, self._generate_decision)

    def judge(self, request_context: RequestContext, request: JudgeRequest) -> Decision:
        task = self.create_task(request_context, request)
        if request_context.idempotency_key is None:
            return retry_on_stale_session(task.commit_decision)
        return task.execute((request,))

    def judge_batch(self, request_context: RequestContext, batch: BatchRequest) -> BatchReply:
        """An invalid item refuses the whole batch before anything is judged. A model failure fails only its item."""
        settings = self.pipelines.settings
        if len(batch.items) > (max_items := settings.server.limits.batch_items):
            raise InvalidInput(f"The batch has {len(batch.items):,} items; the limit is {max_items:,}.")
        requests = iterate_cooperatively(enumerate(batch.items))
        tasks = [self._create_batch_task(request_context, index, request) for index, request in requests]
        payloads = self._hash_batch(batch) if request_context.idempotency_key else []
        items: list[JudgeTask | SerialTask[Decision] | Decision] = []
        for task in iterate_cooperatively(tasks):
            if task.max_model_calls:
                items.append(to_serial_task(task, payloads))
            elif payloads and (record := task.pipeline.find_previous_decision(payloads)):
                items.append(task.rebuild_response(record))
            else:
                items.append(task)
        with closing(run_batch(items, settings.llm.concurrency)) as results:
            return _build_batch_reply(tasks, list(results))

    def _create_batch_task(self, request_context: RequestContext, index: int, request: JudgeRequest) -> JudgeTask:
        key = request_context.idempotency_key
        if key and index:
            key = self.pipelines.store.redactor.compute_hmac(key, str(index))
        try:
            item_context = RequestContext(request_context.caller, f"{request_context.request_id}-{index}", key)
            task = self.create_task(item_context, request)
            task.pipeline.policy.facts.bind_values(request.facts or {})
        except PanguanError as error:
            raise PanguanError(f"items[{index}]: {error.message}", code=error.code, status=error.status) from None
        return task

    def _hash_batch(self, batch: BatchRequest) -> list[str]:
        """Return the idempotency payloads of every item: the whole batch with sorted keys, then as 0.1.0 stored it."""
        serialized_forms = msgspec.json.encode(batch, order="sorted"), _serialize_as_released(batch)
        return [self.pipelines.store.redactor.compute_hmac(serialized) for serialized in serialized_forms]


def _serialize_as_released(batch: BatchRequest) -> str:
    items = []
    for request in batch.items:
        names = dict.fromkeys((*_RELEASED_FINGERPRINT_FIELDS, *msgspec.to_builtins(request)))
        items.append(f"JudgeRequest({', '.join(f'{name}={getattr(request, name)!r}' for name in names)})")
    return f"BatchRequest(items=[{', '.join(items)}])"


def _build_batch_reply(tasks: list[JudgeTask], results: list[Decision | PanguanError]) -> BatchReply:
    errors = [result for result in results if isinstance(result, PanguanError)]
    if len(errors) == len(results):
        raise errors[0]
    verdicts = [result.decision if isinstance(result, Decision) else Verdict.REVIEW for result in results]
    responses = [
        result if isinstance(result, Decision) else ErrorResponse.from_error(result, task.pipeline.request.request_id)
        for task, result in zip(tasks, results, strict=True)
    ]
    return BatchReply(get_strictest_verdict(verdicts), len(errors), responses)
