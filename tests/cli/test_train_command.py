import json
from collections import Counter

import pytest

from panguan.matching.scorer.model import Scorer
from tests.helpers import run_cli, wait_until
from tests.learning_helpers import generate_comments, judge_and_review, write_comments

BASE = "lists:\n  doubt: {words: [邻居], action: escalate}\n"
LEARNED = "models: {abuse: models/abuse.json}\nrules:\n  - {id: abuse, when: models.abuse >= 0.5, action: block}\n"


def test_trained_model_serves_http_batch_and_python(make_client, tmp_path):
    files = write_comments(tmp_path / "a.csv", 40), write_comments(tmp_path / "b.csv", 40, 1)
    (tmp_path / "fine.txt").write_text("\n".join(f"第{n}号文件已经归档，请查收。" for n in range(20)), encoding="utf-8")
    options = "--column", "TEXT", "--label", "label", "--benign", tmp_path / "fine.txt"
    result = run_cli(tmp_path, "train", *files, *options, "-o", tmp_path / "models/abuse.json")
    assert "trained on 80 texts" in result.stdout and "Benign texts flagged, held out: 0.0% of 20" in result.stdout
    assert "Warning: With 80 examples" in result.stderr

    client, text = make_client(LEARNED), "楼下的人真是废物，电话13812345678"
    reply = client.post("/api/judge", json={"content": text}).json
    signal = reply["signals"]["abuse"]
    assert reply["decision"] == "reject" and any("废物" in text[start:end] for start, end in signal["spans"])
    assert client.service.judge(text).signals["abuse"].value == signal["value"]
    assert client.service.judge("楼下的人安排周到").decision == "pass"
    (tmp_path / "in.jsonl").write_text(json.dumps({"content": text}), encoding="utf-8")
    run_cli(tmp_path, "batch", tmp_path / "in.jsonl", "-o", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text(encoding="utf-8"))["signals"]["abuse"] == signal

    run_cli(tmp_path, "train", files[0], "-o", tmp_path / "models/abuse.json")
    wait_until(lambda: client.service.judge(text).policy.version != reply["policy"]["version"])
    assert client.service.policies.load_errors == {}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("甲,1\n乙,0\n", "Too few examples"),
        ("甲,1\n乙,1\n", "All the labels are the same"),
        ("甲,2\n", ":2: unknown label"),
    ],
)
def test_refusal_leaves_the_old_model(tmp_path, rows, message):
    (tmp_path / "in.csv").write_text(f"text,label\n{rows}", encoding="utf-8")
    (tmp_path / "model.json").write_text('{"kind": "panguan-scorer"}', encoding="utf-8")
    result = run_cli(tmp_path, "train", tmp_path / "in.csv", "-o", tmp_path / "model.json")
    assert result.exit_code == 2 and message in result.stderr
    assert (tmp_path / "model.json").read_text(encoding="utf-8") == '{"kind": "panguan-scorer"}'


def test_output_never_replaces_another_kind_of_file(tmp_path):
    path = write_comments(tmp_path / "in.csv", 40)
    assert "is not a model file" in run_cli(tmp_path, "train", path, "-o", path).stderr


def test_ledger_teaches_the_last_review_and_the_rules_that_fired(make_service, tmp_path):
    service = make_service(BASE, {"policies/other.yaml": BASE})
    arguments = "train", "--from-ledger", "-o", tmp_path / "model.json", "--json"
    judge_and_review(service, generate_comments(4, 9), policy="other")
    assert "has been reviewed" in run_cli(tmp_path, *arguments).stderr
    first, *_ = judge_and_review(
        service, [*((text, "邻居" in text) for text, _ in generate_comments(80)), ("没看过", None)]
    )
    record = service.decision(first.id)
    service.review(first.id, "reject", "改判", replaces=record.reviews[0].id)
    report = json.loads(run_cli(tmp_path, *arguments).stdout)
    rejected = sum("邻居" in text or text == first.content for text, _ in generate_comments(80))
    assert (report["examples"], report["positives"]) == (80, rejected)
    scorer = Scorer.loads((tmp_path / "model.json").read_text(encoding="utf-8"))
    assert scorer.feature_weights["doubt"] > 0
    learned = make_service(BASE + LEARNED.replace("models/abuse", "model")).judge("邻居来了")
    assert learned.signals["abuse"].value == scorer.score("邻居来了", ["doubt"])[0]


def test_published_model_changes_verdicts_as_its_replay_predicted(make_client, tmp_path):
    client = make_client(BASE + "review: {sample_rate: 1}\n")
    labels = dict(generate_comments(100))
    texts = [*labels, *dict(generate_comments(40, seed=1))]

    def judge_all(contents):
        return client.post("/api/judge/batch", json={"items": [{"content": text} for text in contents]}).json["results"]

    before = judge_all(texts)
    for decision in before[: len(labels)]:
        review = {"decision": "reject" if labels[decision["content"]] else "pass", "reason": "看过"}
        assert client.post(f"/api/decisions/{decision['id']}/review", json=review).status_code == 200
    assert run_cli(tmp_path, "train", "--from-ledger", "-o", tmp_path / "models/abuse.json").exit_code == 0
    candidate = tmp_path / "candidate.yaml"
    candidate.write_text(BASE + LEARNED, encoding="utf-8")
    replay = json.loads(run_cli(tmp_path, "replay", candidate, "--json").stdout)
    assert replay["reviewers"]["after"] > replay["reviewers"]["before"]
    assert run_cli(tmp_path, "policy", "publish", "default", candidate).exit_code == 0
    wait_until(lambda: client.service.policies.get_loaded_versions()["default"] == replay["version"])

    after = judge_all(texts)
    transitions = Counter((old["decision"], new["decision"]) for old, new in zip(before, after, strict=True))
    assert {move: count for move, count in transitions.items() if move[0] != move[1]} == {
        (move["before"], move["after"]): move["count"] for move in replay["moves"]
    }
    assert [decision["decision"] == "reject" for decision in after[len(labels) :]] == [
        is_harmful for _, is_harmful in generate_comments(40, seed=1)
    ]
