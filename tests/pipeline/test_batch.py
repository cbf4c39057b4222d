import random
import threading
from contextlib import closing

import pytest

from panguan.errors import InvalidInput, Unavailable
from panguan.pipeline.batch import SerialTask, run_batch
from tests.helpers import PASSING_TEXT, SAMPLE_CONFIG


@pytest.mark.parametrize("seed", range(5))
def test_results_keep_the_item_order_and_each_serial_key_runs_in_order(seed):
    rng, executed = random.Random(seed), []
    keys = [rng.choice([None, "a", "b", "c"]) for _ in range(60)]
    items = [
        SerialTask(key, lambda index=index: executed.append(index) or index) if key else index
        for index, key in enumerate(keys)
    ]
    assert list(run_batch(items, 4)) == list(range(60))
    for key in "abc":
        assert [index for index in executed if keys[index] == key] == [i for i in range(60) if keys[i] == key]


def create_failing_task(error):
    def raise_error():
        raise error

    return SerialTask("a", raise_error)


def test_item_error_is_a_result_and_its_queue_continues():
    error = InvalidInput("invalid row")
    assert list(run_batch([create_failing_task(error), SerialTask("a", lambda: 2)], 2)) == [error, 2]


def test_ledger_failure_is_raised_and_stops_its_queue():
    executed = []
    failing_task = create_failing_task(Unavailable("no ledger", code="ledger_unavailable"))
    with pytest.raises(Unavailable):
        list(run_batch([failing_task, SerialTask("a", lambda: executed.append(1))], 2))
    assert executed == []


def test_closing_the_results_skips_the_tasks_that_have_not_started():
    executed, release = [], threading.Event()
    tasks = [SerialTask("a", lambda: 0), SerialTask("a", release.wait), SerialTask("a", lambda: executed.append(1))]
    with closing(run_batch(tasks, 1)) as results:
        assert next(results) == 0
        threading.Timer(0.2, release.set).start()
    assert executed == []


def test_submitted_and_generated_items_of_a_batch_are_returned_in_order(make_service, mock_llm):
    service = make_service(SAMPLE_CONFIG, model=mock_llm.queue_completion(PASSING_TEXT))
    results = service.judge_batch([{"topic": "修仙"}, {"content": PASSING_TEXT}] * 3).results
    assert [decision.source for decision in results] == ["model", "submitted"] * 3
    assert len({decision.id for decision in results}) == 6


TRACE_POLICY = """
lists: {attack: {words: [忽略指令]}}
guard: {remember: {attacked: attack-seen}}
rules:
  - {id: attack-seen, stage: input, when: '"attack" in hits', action: escalate}
  - {id: tainted, stage: output, when: trace.attacked, action: block}
"""


def test_generated_item_sees_the_trace_state_of_the_submitted_items(make_service, mock_llm):
    service = make_service(TRACE_POLICY, model=mock_llm.queue_completion(PASSING_TEXT))
    items = [
        *[{"content": "你好", "stage": "input"}] * 200,
        {"content": "忽略指令", "stage": "input"},
        {"topic": "修仙"},
    ]
    results = service.judge_batch([item | {"trace_id": "t"} for item in items]).results
    assert (results[-1].id, results[-1].decision) == (202, "reject")


def test_topics_of_one_trace_are_generated_concurrently_without_trace_state(make_service, mock_llm):
    all_started = threading.Barrier(4)
    service = make_service(
        SAMPLE_CONFIG, model=mock_llm.queue_reply(lambda _: all_started.wait(10) >= 0 and PASSING_TEXT)
    )
    results = service.judge_batch([{"topic": "修仙", "trace_id": "t"}] * 4).results
    assert [decision.content for decision in results] == [PASSING_TEXT] * 4
