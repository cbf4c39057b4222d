import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import msgspec
import pytest
import requests

from benchmarks.common import run_load_test
from panguan.errors import Unavailable
from tests.features.world.world_helpers import MARKET_WORLD, build_crowd_world, build_pay_move, rebuild_state
from tests.helpers import SAMPLE_CONFIG, query_ledger

FILES = {"policies/market.yaml": MARKET_WORLD, "policies/crowd.yaml": build_crowd_world(10)}


def post_json(server, path, body, **headers):
    return requests.post(server.url + path, json=body, headers=headers, timeout=60)


def run_concurrently(function, inputs):
    barrier = threading.Barrier(len(inputs))
    with ThreadPoolExecutor(len(inputs)) as pool:
        return list(pool.map(lambda argument: (barrier.wait(), function(argument))[1], inputs))


def test_only_one_of_two_services_takes_the_same_item(make_service):
    services = {"ann": make_service(SAMPLE_CONFIG, FILES), "bob": make_service()}

    def take_bell(session_id, actor):
        return services[actor].act(session_id, actor, action_type="take", target="bell")

    for _ in range(10):
        session_id = services["ann"].start_session("market").id
        services["bob"].session(session_id)
        decisions = run_concurrently(partial(take_bell, session_id), list(services))
        [winner] = [decision.bindings["actor"].id for decision in decisions if decision.decision == "pass"]
        for service in services.values():
            assert service.session(session_id).state["items"]["bell"]["holder"] == winner


def test_move_rejected_on_stale_state_is_evaluated_again(make_service):
    first_service, second_service = make_service(SAMPLE_CONFIG, FILES), make_service()
    session_id = first_service.start_session("market").id
    second_service.act(session_id, "ann", raw_text="take bell")
    assert first_service.act(session_id, "ann", raw_text="drop bell").decision == "pass"


def test_concurrent_retries_apply_each_move_once(make_service, tmp_path):
    service = make_service(SAMPLE_CONFIG, FILES)
    session = msgspec.to_builtins(service.start_session("market"))
    keys = [f"key{number % 8}" for number in range(32)]
    decisions = run_concurrently(
        lambda key: service.act(session["id"], **build_pay_move("ann", "bob"), idempotency_key=key), keys
    )
    assert len({decision.id for decision in decisions}) == 8
    state = make_service().session(session["id"]).state
    assert state["characters"]["ann"]["gold"] == 92
    assert rebuild_state(tmp_path, session) == (state, 8)


def test_two_workers_keep_state_consistent_through_races_retries_and_a_kill(make_server, tmp_path):
    server = make_server(SAMPLE_CONFIG, FILES, workers=2)
    for _ in range(5):
        path = f"/api/sessions/{post_json(server, '/api/sessions', {'world': 'market'}).json()['id']}/actions"
        moves = [{"actor": actor, "raw_text": "take bell"} for actor in ("ann", "bob")]
        verdicts = run_concurrently(lambda move, path=path: post_json(server, path, move).json()["decision"], moves)
        assert sorted(verdicts) == ["pass", "reject"]
    retries = run_concurrently(
        lambda move: post_json(server, path, move, **{"Idempotency-Key": "k"}).json(),
        [build_pay_move("ann", "bob")] * 8,
    )
    assert len({decision["id"] for decision in retries}) == 1

    rng = random.Random(1)
    moves = [build_pay_move(f"c{rng.randrange(10)}", f"c{rng.randrange(10)}", rng.randint(1, 900)) for _ in range(1000)]
    session = post_json(server, "/api/sessions", {"world": "crowd"}).json()
    path = f"/api/sessions/{session['id']}"

    def kill_after_500_responses(result):
        return len(result.responses) == 500 and server.kill()

    result = run_load_test(server.port, f"{path}/actions", moves, 1000, on_response=kill_after_500_responses)
    assert 500 <= len(result.responses) < 1000
    assert {status for status, _ in result.responses} == {200}
    decisions = [json.loads(body) for _, body in result.responses]
    acknowledged = {(decision["id"], decision["decision"]) for decision in decisions}
    assert {verdict for _, verdict in acknowledged} == {"pass", "reject"}
    assert acknowledged <= set(query_ledger(tmp_path, "SELECT id, decision FROM decisions"))

    server = make_server(workers=2)
    assert run_load_test(server.port, f"{path}/actions", moves, 100).requests_per_second
    session_view = requests.get(server.url + path, timeout=60).json()
    assert (session_view["state"], session_view["revision"]) == rebuild_state(tmp_path, session)
    assert sum(character["gold"] for character in session_view["state"]["characters"].values()) == 10_000


def test_moves_that_wait_behind_a_ledger_failure_fail_with_it(make_service, monkeypatch):
    service = make_service(SAMPLE_CONFIG, FILES)
    session_id, commits = service.start_session("crowd").id, []

    def fail_commit(units):
        commits.append(units)
        time.sleep(1)
        raise Unavailable("The ledger is locked.", code="ledger_unavailable")

    def get_error_code(_):
        with pytest.raises(Unavailable) as error:
            service.act(session_id, **build_pay_move("c0", "c1"))
        return error.value.code

    with monkeypatch.context() as patch:
        patch.setattr(service.database, "commit_units", fail_commit)
        assert run_concurrently(get_error_code, range(5)) == ["ledger_unavailable"] * 5
    assert len(commits) < 5
    assert service.act(session_id, **build_pay_move("c0", "c1")).id == 1
