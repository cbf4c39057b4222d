import json
import random

import pytest

from panguan.errors import PolicyError
from panguan.store.duplicate_index import remove_from_duplicate_index
from tests.gateway_helpers import contains_text, parse_sse_events
from tests.helpers import query_ledger, run_cli

POLICY = """\
evaluation: {risk_words: [赌博]}
lists:
  doubt: {words: [存疑], action: escalate}
signals:
  duplicate: OPTIONS
rules:
  - {id: copy, stage: output, when: signals.duplicate >= 0.8, action: block}
"""
DEFAULT_POLICY = POLICY.replace("OPTIONS", "true")
ALPHABET = "山川草木日月星辰风雨雷电春夏秋冬东西南北江河湖海花鸟鱼虫琴棋书画笔墨纸砚亭台楼阁松竹梅兰"


def generate_story(seed, length=60):
    return "".join(random.Random(seed).choices(ALPHABET, k=length))


def edit_text(text):
    return f"{text[:10]}改{text[11:30]}动{text[31:]}"


def get_similarity(decision):
    signal = decision.signals["duplicate"]
    return signal.value, signal.detail.get("decision_id")


def test_copy_is_found_after_a_restart(make_service):
    service = make_service(DEFAULT_POLICY)
    first = service.judge(generate_story(1))
    assert (first.decision, get_similarity(first)) == ("pass", (0, None))
    assert service.judge(generate_story(2)).decision == "pass"
    service.close()
    copy = make_service().judge(edit_text(generate_story(1)))
    assert (copy.decision, get_similarity(copy)) == ("reject", (round(58 / 60, 4), first.id))


def test_only_accepted_texts_count_and_reviews_change_that(make_service):
    service = make_service(DEFAULT_POLICY)
    escalated, passed = service.judge(generate_story(1) + "存疑"), service.judge(generate_story(2))
    service.judge(generate_story(3) + "赌博")
    assert get_similarity(service.judge(generate_story(3))) == (0, None)
    assert get_similarity(service.judge(generate_story(1) + "存疑")) == (0, None)
    review = service.review(escalated.id, "pass", "可以").reviews[-1]
    service.review(passed.id, "reject", "不行")
    assert get_similarity(service.judge(generate_story(1) + "存疑")) == (1, escalated.id)
    assert get_similarity(service.judge(generate_story(2))) == (0, None)
    service.review(escalated.id, "reject", "看错了", replaces=review.id)
    assert get_similarity(service.judge(generate_story(1) + "存疑")) == (0, None)


def test_copies_inside_one_batch_find_each_other(make_service, tmp_path):
    service = make_service(DEFAULT_POLICY)
    first, copy = service.judge_batch(
        [{"content": generate_story(1)}, {"content": edit_text(generate_story(1))}]
    ).results
    assert (first.decision, copy.decision, get_similarity(copy)[1]) == ("pass", "reject", first.id)
    (tmp_path / "in.txt").write_text(f"{generate_story(2)}\n{generate_story(2)}\n", encoding="utf-8")
    assert run_cli(tmp_path, "batch", tmp_path / "in.txt", "-o", tmp_path / "out.jsonl").exit_code == 0
    rows = map(json.loads, (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines())
    assert [row["signals"]["duplicate"]["value"] for row in rows] == [0, 1]


def test_only_the_latest_texts_are_kept(make_service, tmp_path):
    service = make_service(POLICY.replace("OPTIONS", "{latest: 3}"))
    service.judge("赌博")
    ids = [service.judge(generate_story(seed)).id for seed in range(6)]
    assert query_ledger(tmp_path, "SELECT count(*) FROM sketched") == [(3,)]
    assert query_ledger(tmp_path, "SELECT DISTINCT decision_id FROM sketches ORDER BY 1") == [
        (decision_id,) for decision_id in ids[3:]
    ]
    assert get_similarity(service.judge(generate_story(3))) == (1, ids[3])
    assert get_similarity(service.judge(generate_story(2))) == (0, None)


def test_removal_from_the_index_deletes_every_band_key(make_service, tmp_path):
    service = make_service(DEFAULT_POLICY)
    first = service.judge(generate_story(1))
    service.database.write(lambda connection: remove_from_duplicate_index(connection, [first.id]))
    assert query_ledger(tmp_path, "SELECT * FROM sketches") == query_ledger(tmp_path, "SELECT * FROM sketched") == []


def test_policies_do_not_share_an_index(make_service):
    service = make_service(DEFAULT_POLICY, {"policies/other.yaml": DEFAULT_POLICY})
    service.judge(generate_story(1))
    assert service.judge(generate_story(1), policy="other").decision == "pass"


def test_original_is_found_among_many_texts_of_one_template(make_service):
    service = make_service(DEFAULT_POLICY.replace("0.8", "0.97"))
    texts = [generate_story("template", 80) + generate_story(seed, 40) for seed in range(150)]
    ids = [result.id for result in service.judge_batch([{"content": text} for text in texts]).results]
    assert [get_similarity(service.judge(edit_text(text)))[1] for text in texts[:20]] == ids[:20]


def test_texts_that_differ_in_personal_data_alone_are_copies(make_service):
    service = make_service(DEFAULT_POLICY)
    service.judge(generate_story(1, 20) + "电话13812345678")
    assert get_similarity(service.judge(generate_story(1, 20) + "电话13987654321"))[0] == 1


@pytest.mark.parametrize(("options", "value"), [("true", 58 / 60), ("{own_only: true}", 0)])
def test_judge_key_never_gets_another_callers_text(make_client, tmp_path, options, value):
    client = make_client(POLICY.replace("OPTIONS", options))
    keys = [
        json.loads(run_cli(tmp_path, "keys", "add", name, "--role", "judge", "--json").stdout)["key"] for name in "ab"
    ]
    headers, other_headers = ({"Authorization": f"Bearer {key}"} for key in keys)
    first = client.post("/api/judge", json={"content": generate_story(1)}, headers=headers).json
    copy = client.post("/api/judge", json={"content": edit_text(generate_story(1))}, headers=other_headers).json
    assert copy["signals"]["duplicate"]["value"] == round(value, 4)
    record = client.get(f"/api/decisions/{copy['id']}", headers=other_headers).json
    assert not contains_text([copy, record], generate_story(1)[5:15])
    assert client.get(f"/api/decisions/{first['id']}", headers=other_headers).status_code == 404


def test_replay_uses_the_recorded_similarity(make_service, tmp_path):
    service = make_service(DEFAULT_POLICY)
    service.judge_batch(
        [{"content": generate_story(1)}, {"content": edit_text(generate_story(1))}, {"content": generate_story(1)}]
    )
    for threshold, changed_count in (("0.8", 0), ("0.99", 1)):
        (tmp_path / "next.yaml").write_text(DEFAULT_POLICY.replace("0.8", threshold), encoding="utf-8")
        assert (
            json.loads(run_cli(tmp_path, "replay", tmp_path / "next.yaml", "--json").stdout)["changed"] == changed_count
        )


def test_cases_can_set_signal_values(make_service, make_engine, tmp_path):
    cases = """cases:
  - {content: 甲, signals: {duplicate: 0.9}, expect: reject}
  - {content: 甲, signals: {duplicate: 0.1}, expect: pass}
  - {content: 甲, signals: {duplicate: null}, expect: review}
"""
    make_service(DEFAULT_POLICY + cases)
    assert "3 passed, 0 failed" in run_cli(tmp_path, "test", "--policy", "default").stdout
    with pytest.raises(PolicyError, match=r'unknown signal "duplicat"\. Did you mean "duplicate"'):
        make_engine(DEFAULT_POLICY + cases.replace("{duplicate: 0.9", "{duplicat: 0.9"))


@pytest.mark.parametrize("text", ["", " \n", "!!!", "a\0b", "长" * 50_000], ids=len)
def test_blank_and_very_long_texts_are_judged(make_service, text):
    service = make_service(DEFAULT_POLICY)
    assert service.judge(text).decision == "pass"
    assert get_similarity(service.judge(text))[0] == bool(text.strip())


@pytest.mark.parametrize("stream", [False, True])
def test_gateway_stops_a_repeated_answer_and_not_a_repeated_question(make_client, mock_llm, tmp_path, stream):
    client = make_client(
        DEFAULT_POLICY + "gateway: {policy: default}", model=mock_llm.queue_completion(generate_story(1))
    )
    body = {"model": "mock", "messages": [{"role": "user", "content": generate_story(2)}], "stream": stream}
    responses = [client.post("/v1/chat/completions", json=body, buffered=True) for _ in range(2)]
    last_events = [parse_sse_events(response.data)[-2] if stream else response.json for response in responses]
    assert [event["choices"][0]["finish_reason"] for event in last_events] == ["stop", "content_filter"]
    assert query_ledger(tmp_path, "SELECT decision FROM decisions WHERE stage = 'output'") == [("pass",), ("reject",)]
    assert ("reject",) not in query_ledger(tmp_path, "SELECT decision FROM decisions WHERE stage = 'input'")


def test_replay_does_not_guess_a_signal_that_was_never_measured(make_service, tmp_path):
    make_service("description: no signals yet").judge(generate_story(1))
    (tmp_path / "next.yaml").write_text(DEFAULT_POLICY, encoding="utf-8")
    report = json.loads(run_cli(tmp_path, "replay", tmp_path / "next.yaml", "--json").stdout)
    assert (report["changed"], report["unknown"]) == (0, 1)


def test_a_batch_shares_commits_and_decides_as_single_requests_do(make_service):
    texts = [edit_text(generate_story(seed % 40)) if seed % 7 == 6 else generate_story(seed % 40) for seed in range(60)]
    service = make_service(DEFAULT_POLICY, {"policies/twin.yaml": DEFAULT_POLICY})
    single_decisions = [service.judge(text, policy="twin") for text in texts]
    commits = []
    service.database.on_commit = commits.append
    batch = service.judge_batch([{"content": text} for text in texts]).results
    shifted = [
        (value, original_id and original_id + len(texts))
        for value, original_id in map(get_similarity, single_decisions)
    ]
    assert list(map(get_similarity, batch)) == shifted
    assert [decision.decision for decision in batch] == ["pass"] * 40 + ["reject"] * 20
    assert len(commits) < 10
