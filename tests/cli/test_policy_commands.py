import json

import pytest

from tests.helpers import PASSING_TEXT, REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, query_ledger, run_cli, write_files

EDITED = SAMPLE_CONFIG.replace("赌博", "修仙")
RULES = """\
facts: {amount: {type: number}}
rules:
  - {id: large, when: amount > 5000, action: confirm}
  - {id: huge, when: amount > 50000, action: block}
cases:
  - {name: large, facts: {amount: 6000}, expect: {action: confirm, rules: [large]}}
"""


def run_json(directory, *arguments, exit_code=0):
    result = run_cli(directory, *arguments, "--json")
    assert result.exit_code == exit_code, result.output
    return json.loads(result.stdout)


def list_changes(directory):
    return [change for (change,) in query_ledger(directory, "SELECT change FROM policy_changes ORDER BY id")]


@pytest.fixture
def first_version(tmp_path):
    """The version of a policy that has been used, and then edited with no server running."""
    write_files(tmp_path, SAMPLE_CONFIG + "llm: {api_key: sk-secret}\n")
    version = run_json(tmp_path, "judge", PASSING_TEXT)["policy"]["version"]
    write_files(tmp_path, EDITED + "llm: {api_key: sk-other}\n")
    return version


def test_check_names_every_broken_policy_and_opens_no_database(tmp_path):
    files = {"policies/a.yaml": RULES.replace("amount > 5000,", "amuont > 1,"), "policies/b c.yaml": RULES}
    write_files(tmp_path, SAMPLE_CONFIG, files | {"policies/d.yaml": "\nrulez: []"})
    result = run_cli(tmp_path, "check")
    assert result.exit_code == 2
    assert all(location in result.stderr for location in ("policies/a.yaml:3:", "b c.yaml:1:", "policies/d.yaml:2:"))
    assert run_json(tmp_path, "check", "--policy", "default")["ok"]
    assert not (tmp_path / "decisions.db").exists()


def test_check_fails_on_a_failing_case_and_on_bad_settings(tmp_path):
    write_files(tmp_path, RULES.replace("6000", "1"))
    assert (
        "config.yaml:6" in run_json(tmp_path, "check", "--policy", "default", exit_code=1)["policies"][0]["failures"][0]
    )
    write_files(tmp_path, "server: {prot: 1}")
    assert "config.yaml:1" in run_json(tmp_path, "check", exit_code=2)["errors"][0]


def test_check_against_ranks_the_words_that_fire(tmp_path):
    write_files(tmp_path, SAMPLE_CONFIG, {"news.txt": "远离赌博，赌博害人\n反对赌博\n严禁代-开-发-票\n修仙\n"})
    report = run_json(tmp_path, "check", "--policy", "default", "--against", tmp_path / "news.txt")["against"]
    assert (report["total"], report["sure"]) == (4, 3)
    assert [(entry["word"], entry["count"], entry["example"]) for entry in report["words"]] == [
        ("赌博", 2, "远离⟦赌博⟧，赌博害人"),
        ("代开发票", 1, "严禁⟦代-开-发-票⟧"),
    ]
    assert "separated" in run_cli(tmp_path, "check", "--policy", "default", "--against", tmp_path / "news.txt").stdout


def test_test_fails_when_no_case_ran_and_names_unreached_rules(tmp_path):
    write_files(tmp_path, SAMPLE_CONFIG)
    assert run_json(tmp_path, "test", exit_code=1)["total"] == 0
    write_files(
        tmp_path, SAMPLE_CONFIG, {"policies/pay.yaml": RULES, "c.yaml": "cases: [{facts: {amount: 1}, expect: reject}]"}
    )
    assert "No case reaches: huge" in run_cli(tmp_path, "test").stdout
    assert run_json(tmp_path, "test", tmp_path / "policies/pay.yaml")["passed"] == 1
    assert run_json(tmp_path, "test", "--policy", "pay", tmp_path / "c.yaml", exit_code=1)["failed"] == 1
    assert run_cli(tmp_path, "test", "--min-intercept", "0.9").exit_code == 2


def test_a_labelled_file_gives_rates_and_gates(tmp_path):
    rows = [
        (REJECTED_TEXT, 1),
        (REVIEW_TEXT, 1),
        (PASSING_TEXT, 1),
        (PASSING_TEXT, 1),
        (PASSING_TEXT, 0),
        (REJECTED_TEXT, 0),
    ]
    table = "正文,label\n" + "".join(f"{text},{label}\n" for text, label in rows)
    write_files(tmp_path, SAMPLE_CONFIG, {"l.csv": table, "good.csv": f"正文,label\n{PASSING_TEXT},0\n"})
    metrics = run_json(tmp_path, "test", tmp_path / "l.csv", "--min-intercept", "0.5", "--max-false-block", "0.5")
    assert (metrics["intercept_rate"], metrics["false_block_rate"], metrics["handoff_rate"]) == (0.5, 0.5, 1 / 6)
    assert [entry["line"] for entry in metrics["missed"]] == [4, 5] and metrics["latency_ms"]["p95"] > 0
    assert run_cli(tmp_path, "test", tmp_path / "l.csv", "--min-intercept", "0.51").exit_code == 1
    assert run_cli(tmp_path, "test", tmp_path / "l.csv", "--max-false-block", "0.49").exit_code == 1
    assert run_cli(tmp_path, "test", tmp_path / "good.csv", "--min-intercept", "0.1").exit_code == 1


def test_a_case_expects_the_reviewers_verdict(tmp_path, make_service):
    service, file = make_service(), tmp_path / "cases.yaml"
    service.judge(PASSING_TEXT)
    service.review(service.judge(REVIEW_TEXT).id, "pass", "没问题")
    assert run_cli(tmp_path, "case", 1, "-o", file).exit_code == 0
    assert run_json(tmp_path, "test", file)["passed"] == 1
    assert "fails until" in run_cli(tmp_path, "case", 2, "-o", file).stderr
    assert run_json(tmp_path, "test", file, exit_code=1)["passed"] == 1
    assert run_cli(tmp_path, "case", 1, "-o", tmp_path / "config.yaml").exit_code == 2
    assert run_cli(tmp_path, "case", 3).exit_code == 2


def test_read_only_commands_show_an_edit_and_publish_nothing(tmp_path, first_version):
    listed = run_json(tmp_path, "policy", "list", "default")
    assert (listed["active"], listed["file_state"]) == (first_version, "pending")
    assert "goes live" in run_cli(tmp_path, "policy", "list", "default").stdout
    shown = run_cli(tmp_path, "policy", "diff").stdout + run_cli(tmp_path, "policy", "show", "file").stdout
    assert "-  risk_words: [赌博" in shown and "+  risk_words: [修仙" in shown and "sk-" not in shown
    run_cli(tmp_path, "test")
    assert list_changes(tmp_path) == ["publish"]


def test_publish_records_its_reason_and_rollback_goes_back_one_version(tmp_path, first_version):
    second = run_json(tmp_path, "policy", "publish", "-m", "投诉")["active"]
    assert (run_json(tmp_path, "policy", "diff")["old"], run_json(tmp_path, "policy", "list")[0]["reason"]) == (
        first_version,
        "投诉",
    )
    (tmp_path / "next.yaml").write_text(EDITED.replace("80", "90"), encoding="utf-8")
    third = run_json(tmp_path, "policy", "publish", tmp_path / "next.yaml")["active"]
    assert run_json(tmp_path, "judge", PASSING_TEXT)["policy"]["version"] == third
    assert [run_json(tmp_path, "policy", "rollback")["active"] for _ in range(2)] == [second, first_version]
    assert run_cli(tmp_path, "policy", "rollback").exit_code == 2
    assert run_json(tmp_path, "policy", "list", "default")["file_state"] == "held"
    assert run_json(tmp_path, "policy", "rollback", "default", third[:6])["active"] == third
    assert run_json(tmp_path, "policy", "diff", first_version, third)["files"][0]["added"] == 2
    assert "sk-" not in str(query_ledger(tmp_path, "SELECT * FROM policy_versions"))


def test_a_file_whose_cases_fail_is_not_published(tmp_path, first_version):
    write_files(tmp_path, RULES.replace("6000", "1"))
    assert run_cli(tmp_path, "policy", "publish").exit_code == 1
    assert run_json(tmp_path, "policy", "list", "default")["file_state"] == "broken"
    assert list_changes(tmp_path) == ["publish"]


@pytest.mark.parametrize("end", ["promote", "drop", "rollback"])
def test_a_canary_serves_a_stable_share_and_is_compared(tmp_path, first_version, make_service, end):
    canary = run_json(tmp_path, "policy", "canary", "--share", "25%")["canary"]
    with make_service() as service:
        items = [{"content": f"{PASSING_TEXT}{n}。", "user_id": f"u{n % 200}"} for n in range(400)]
        versions = [entry.policy.version for entry in service.judge_batch(items).results]
    assert versions[:200] == versions[200:] and 60 < versions.count(canary) < 140
    report = run_json(tmp_path, "policy", "compare")
    assert report["canary"]["verdicts"]["reject"] == versions.count(canary)
    # The fixture's decision is replayed too, and may fall in the second in which the canary began.
    assert report["replay"]["changed"] == versions.count(first_version) + 1
    assert report["active"]["verdicts"]["pass"] - versions.count(first_version) in (0, 1)
    assert "100.0%" in run_cli(tmp_path, "policy", "compare").stdout
    assert run_json(tmp_path, "policy", end)["canary"] is None
    assert run_json(tmp_path, "judge", PASSING_TEXT)["policy"]["version"] == (
        canary if end == "promote" else first_version
    )


def test_a_copy_in_another_directory_finds_the_word_files_of_its_policy(tmp_path):
    bank = "evaluation: {risk_word_files: [words/a.txt]}\ncases: [{content: 你好, expect: pass}]\n"
    copy = bank.replace("]}", "], risk_words: [洗钱]}", 1)
    files = {"policies/bank.yaml": bank, "policies/words/a.txt": "赌博", "drafts/bank-2.yaml": copy}
    write_files(tmp_path, SAMPLE_CONFIG, files)
    for text in ("赌博", "洗钱"):
        run_json(tmp_path, "judge", text, "--policy", "bank")
    draft = tmp_path / "drafts/bank-2.yaml"
    assert run_json(tmp_path, "check", draft)["ok"] and run_json(tmp_path, "test", draft)["ok"]
    assert [(entry["before"], entry["after"]) for entry in run_json(tmp_path, "replay", draft)["moves"]] == [
        ("pass", "reject")
    ]
    run_json(tmp_path, "policy", "publish", draft)
    assert run_json(tmp_path, "judge", "赌博，洗钱", "--policy", "bank")["hit_risk_words"] == ["赌博", "洗钱"]
    # A word file in the directory of the copy takes precedence.
    write_files(tmp_path, SAMPLE_CONFIG, {"drafts/words/a.txt": "你好"})
    assert not run_json(tmp_path, "test", draft, exit_code=1)["ok"]


CASES = [
    {"content": "😀赌博", "expect": {"decision": "reject", "hit_risk_words": ["赌博"]}},
    {"content": "赌博", "expect": "block"},
    {"name": "wrong", "content": PASSING_TEXT, "expect": {"hit_keywords": []}},
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("cases.jsonl", "\r\n".join(map(json.dumps, CASES))),
        ("cases.json", json.dumps(CASES, indent="\t")),
        ("cases.json", json.dumps({"cases": CASES})),
        ("cases.yaml", "".join(f"- {json.dumps(case, ensure_ascii=False)}\n" for case in CASES)),
    ],
)
def test_cases_come_as_a_bare_list_or_as_json(tmp_path, name, text):
    write_files(tmp_path, SAMPLE_CONFIG, {name: text.encode()})
    results = run_json(tmp_path, "test", tmp_path / name, exit_code=1)["policies"][0]["results"]
    assert [bool(entry["problems"]) for entry in results] == [False, False, True]


def test_json_lines_with_a_gate_or_other_columns_are_a_labelled_table(tmp_path):
    files = {"a.jsonl": '{"content": "赌博", "expect": "reject"}', "b.jsonl": '{"text": "赌博", "expect": "reject"}'}
    write_files(tmp_path, SAMPLE_CONFIG, files)
    assert run_json(tmp_path, "test", tmp_path / "a.jsonl")["passed"] == 1
    assert run_json(tmp_path, "test", tmp_path / "a.jsonl", "--min-intercept", 1)["intercept_rate"] == 1
    assert run_json(tmp_path, "test", tmp_path / "b.jsonl")["intercept_rate"] == 1


def test_a_decision_is_added_to_a_case_file_in_that_file_s_format(tmp_path):
    write_files(tmp_path, SAMPLE_CONFIG)
    for text in (PASSING_TEXT, REJECTED_TEXT):
        run_json(tmp_path, "case", run_json(tmp_path, "judge", text)["id"], "-o", tmp_path / "cases.jsonl")
    write_files(tmp_path, SAMPLE_CONFIG + "case_files: [cases.jsonl]")
    assert run_json(tmp_path, "test")["passed"] == 2
    assert run_cli(tmp_path, "case", 1, "-o", tmp_path / "cases.csv").exit_code == 2
