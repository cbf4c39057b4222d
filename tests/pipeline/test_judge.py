import inspect
from pathlib import Path

import pytest

import panguan
from panguan.matching.matcher import Matcher
from tests.helpers import PASSING_TEXT, SAMPLE_CONFIG, query_ledger

PACKAGE_DIRECTORY = Path(panguan.__file__).parent
FACTS_CONFIG = SAMPLE_CONFIG + "facts: {params: {type: map}}\n"


def post_batch(client, params):
    # `json=` would sort the keys.
    body = f'{{"items": [{{"content": "{PASSING_TEXT}", "facts": {{"params": {params}}}}}]}}'
    return client.post("/api/judge/batch", data=body, headers={"Idempotency-Key": "k"})


def test_batch_retry_with_reordered_json_keys_gets_the_first_decisions(make_client, tmp_path):
    client = make_client(FACTS_CONFIG)
    first = post_batch(client, '{"a": 1, "b": {"c": 2, "d": 3}}')
    retry = post_batch(client, '{"b": {"d": 3, "c": 2}, "a": 1}')
    assert (retry.status_code, retry.json) == (200, first.json)
    assert query_ledger(tmp_path, "SELECT count(*) FROM decisions") == [(1,)]


def test_batch_retry_with_another_value_is_refused(make_client):
    client = make_client(FACTS_CONFIG)
    post_batch(client, '{"a": 1}')
    assert post_batch(client, '{"a": 2}').json["error"]["code"] == "idempotency_mismatch"


@pytest.mark.parametrize("headers", [{}, {"Idempotency-Key": "k"}])
def test_at_most_nine_frames_lie_between_the_route_and_the_matcher(make_client, monkeypatch, headers):
    client, stacks = make_client(), []
    find_hits = Matcher.find_hits

    def record_stack(*arguments, **options):
        frames = [frame for frame in inspect.stack(0) if Path(frame.filename).is_relative_to(PACKAGE_DIRECTORY)]
        stacks.append([frame.function for frame in frames])
        return find_hits(*arguments, **options)

    monkeypatch.setattr(Matcher, "find_hits", record_stack)
    assert client.post("/api/judge", json={"content": PASSING_TEXT}, headers=headers).status_code == 200
    assert stacks[0].index("judge_subject") <= 9, stacks[0]
