"""The one batch scheduler, for POST /api/judge/batch, `panguan batch` and console uploads."""

import threading
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

from panguan.concurrency import iterate_cooperatively
from panguan.errors import PanguanError
from panguan.models import Decision
from panguan.pipeline.task import JudgeTask
from panguan.store.sessions import StaleSessionError, retry_on_stale_session

_MAX_COMMIT_SIZE = 1000
# An interrupted run repeats the model calls of an uncommitted batch.
_MAX_COMMIT_SIZE_WITH_MODEL_CALLS = 100


@dataclass(slots=True)
class SerialTask[ResultT]:
    """Work that calls a model and commits by itself. Tasks with the same `serial_key` run in order."""

    serial_key: Hashable
    execute: Callable[[], ResultT]
    future: Future[ResultT | PanguanError] = field(default_factory=Future)


def to_serial_task(task: JudgeTask, payloads: Sequence[object] = ()) -> SerialTask[Any]:
    """Schedule a `task` that generates its text. Those of one trace run in order if the policy stores trace state."""
    has_trace_state = task.request.trace_id and task.get_conflict_keys() is None
    return SerialTask(task.request.trace_id if has_trace_state else task, partial(task.execute, payloads))


def run_batch[ResultT](
    items: Sequence[JudgeTask | SerialTask[ResultT] | ResultT], concurrency: int
) -> Generator[ResultT | Decision | PanguanError]:
    """Yield the recorded result of each task in `items`, in order. An item that is not a task is its own result.

    Consecutive JudgeTasks that share no stored state share a commit. Up to `concurrency` model calls run at once.
    The PanguanError of a task is its result, but a ledger failure is raised. Closing the generator stops the batch.
    """
    serial_queues: dict[Hashable, list[SerialTask[ResultT]]] = {}
    for item in items:
        if isinstance(item, SerialTask):
            serial_queues.setdefault(item.serial_key, []).append(item)
    cancelled = threading.Event()
    with ThreadPoolExecutor(concurrency) as executor:
        commit_batches = _group_by_commit(item for item in items if isinstance(item, JudgeTask))
        decisions: Iterator[Decision | PanguanError]
        decisions = chain.from_iterable(_commit_tasks(tasks, executor) for tasks in commit_batches)
        if serial_queues:
            # A generated text must be judged with the trace state and the duplicates of the submitted texts.
            decisions = iter(list(decisions))
        try:
            for serial_queue in serial_queues.values():
                executor.submit(_run_serial_queue, serial_queue, cancelled)
            for item in items:
                if isinstance(item, JudgeTask):
                    yield next(decisions)
                else:
                    yield item.future.result() if isinstance(item, SerialTask) else item
        finally:
            cancelled.set()


def _run_serial_queue[ResultT](tasks: list[SerialTask[ResultT]], cancelled: threading.Event) -> None:
    for task in tasks:
        if cancelled.is_set():
            return
        try:
            task.future.set_result(_capture_item_error(task.execute))
        except Exception as error:
            # A resumed run repeats this task, so no later task of the queue may be recorded before it.
            task.future.set_exception(error)
            return


def _group_by_commit(tasks: Iterable[JudgeTask]) -> Iterator[list[JudgeTask]]:
    """Split `tasks` before each one that may read what an earlier task of the same commit writes."""
    commit_batch: list[JudgeTask] = []
    used_keys: set[Hashable] | None = set()
    for task in iterate_cooperatively(tasks):
        keys = task.get_conflict_keys()
        max_size = _MAX_COMMIT_SIZE_WITH_MODEL_CALLS if _has_model_calls(task) else _MAX_COMMIT_SIZE
        is_full = len(commit_batch) >= max_size
        if keys is None or used_keys is None or is_full or not used_keys.isdisjoint(keys):
            if commit_batch:
                yield commit_batch
            commit_batch, used_keys = [], set()
        commit_batch.append(task)
        if keys is None:
            used_keys = None
        else:
            used_keys |= keys
    if commit_batch:
        yield commit_batch


def _commit_tasks(tasks: list[JudgeTask], executor: Executor) -> Iterator[Decision | PanguanError]:
    if len(tasks) > 1 and any(map(_has_model_calls, tasks)):
        outcomes = list(executor.map(_capture_item_error, [task.evaluate for task in tasks]))
    else:
        outcomes = [_capture_item_error(task.evaluate) for task in iterate_cooperatively(tasks)]
    prepared_decisions = [
        task.pipeline.prepare_decision(outcome)
        for task, outcome in iterate_cooperatively(zip(tasks, outcomes, strict=True))
        if not isinstance(outcome, PanguanError)
    ]
    results = iter(tasks[0].pipeline.store.ledger.commit_prepared(prepared_decisions))
    for task, outcome in zip(tasks, outcomes, strict=True):
        result = outcome if isinstance(outcome, PanguanError) else next(results)
        if isinstance(result, StaleSessionError):
            yield _capture_item_error(partial(retry_on_stale_session, task.commit_decision))
        else:
            yield _require_item_error(result) if isinstance(result, Exception) else result


def _has_model_calls(task: JudgeTask) -> bool:
    return any(middleware.calls_models for middleware in task.pipeline.middleware)


def _capture_item_error[T](operation: Callable[[], T]) -> T | PanguanError:
    try:
        return operation()
    except PanguanError as error:
        return _require_item_error(error)


def _require_item_error(error: Exception) -> PanguanError:
    """Return `error` if it fails only one item, and raise it if it fails the batch."""
    if isinstance(error, PanguanError) and error.code != "ledger_unavailable":
        return error
    raise error
