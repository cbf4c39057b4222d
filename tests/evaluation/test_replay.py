import json
import random

import pytest

from panguan import RuleEngine
from panguan.evaluation.case_export import build_case, format_case_yaml
from panguan.evaluation.case_runner import parse_cases, run_cases
from panguan.evaluation.replay import replay_decisions
from panguan.extensions import EXTENSIONS
from panguan.models import Subject
from panguan.policy.source_bundle import PolicySource
from tests.helpers import (
    PASSING_TEXT,
    REJECTED_TEXT,
    REVIEW_TEXT,
    SAMPLE_CONFIG,
    commit_together,
    evaluate_subjects,
    query_ledger,
    run_cli,
    write_files,
)

EDGE_CASE_CONFIG = """\
lists:
  numbers: {words: ["13812345678", 加微信], action: escalate}
pii: {email: mask}
facts:
  phone: {type: string, default: ""}
  amount: {type: number, default: 0}
  signed: {type: date, default: "2020-01-01"}
  params: {type: map}
rules:
  - {id: prefix, when: 'phone.startsWith("139")', action: block, reason: "{phone}"}
  - {id: mail, when: 'content.contains("@corp.")', action: confirm}
  - {id: night, when: 'now.getHours("Asia/Shanghai") < 6', action: escalate}
  - {id: late, when: today - signed > 7 && amount > 0.00001, action: regenerate}
  - {id: card, when: '"mobile" in pii && amount > 100', action: block}
"""
TEXT_FRAGMENTS = [
    *("13812345678", "13912345678", "li@corp.com", "li@example.com", "加微信", "你好", " ", "，", "\n", "\r\n", "110"),
    *("${HOME}", "$${A:-b}", '"', "'", ": ", "#", "\x85", "\u2028", "\t", "\x1b", "\x00", "😀", "null", "- ", "\\"),
]


def build_engine(text, name="default"):
    return RuleEngine.from_source(name, PolicySource("config.yaml", {"config.yaml": text}), EXTENSIONS)


def record_random_decisions(service, seed, count):
    rng, subjects = random.Random(seed), []
    for _ in range(count):
        facts = {
            "phone": rng.choice(TEXT_FRAGMENTS),
            "amount": rng.choice([0, 1e-7, 5, 500.5, 1e22]),
            "signed": f"2024-03-{rng.randint(1, 28):02}",
            "params": {rng.choice(TEXT_FRAGMENTS): rng.choice(TEXT_FRAGMENTS)},
        }
        content = rng.choice([None, *["".join(rng.choices(TEXT_FRAGMENTS, k=rng.randint(0, 4)))] * 9])
        provided_facts = {name: value for name, value in facts.items() if rng.random() < 0.6}
        subjects.append(Subject(content, provided_facts, now=1709251200 + rng.uniform(0, 2.5e6)))
    return commit_together(service, evaluate_subjects(service, subjects))


def run_replay(directory, *arguments):
    result = run_cli(directory, "replay", *arguments, "--json")
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


@pytest.mark.parametrize("seed", range(3))
def test_the_unchanged_policy_changes_nothing_with_masked_data_and_past_times(tmp_path, make_service, seed):
    service = make_service(EDGE_CASE_CONFIG)
    decisions = record_random_decisions(service, seed, 600)
    fired_rules = {finding.rule for decision in decisions for finding in decision.findings}
    assert fired_rules >= {"prefix", "mail", "night", "late", "card"}
    assert query_ledger(tmp_path, "SELECT sum(masked) FROM decisions")[0][0] > 100
    report = replay_decisions(service.records, build_engine(EDGE_CASE_CONFIG))
    assert (report.total, report.changed, report.unknown, report.actions_changed) == (600, 0, 0, 0)


def test_every_exported_case_passes_in_a_case_file_and_in_the_policy(make_service):
    service, text = make_service(EDGE_CASE_CONFIG), ""
    for decision in record_random_decisions(service, 7, 200):
        case = build_case(service.records, service.policies, service.decision(decision.id))
        text = format_case_yaml(case, "default", text)
    cases = parse_cases(text, "cases.yaml")
    assert [case.content for case, _ in cases] == [
        service.records.get_subject(decision_id).content for decision_id in range(1, 201)
    ]
    for report in (run_cases(build_engine(EDGE_CASE_CONFIG), cases), run_cases(build_engine(EDGE_CASE_CONFIG + text))):
        assert (report.failure_messages, report.passed) == ([], 200)


def test_a_changed_rule_over_masked_data_is_unknown(make_service):
    config = EDGE_CASE_CONFIG.replace("< 6", "< 0")
    service = make_service(config)
    service.judge("你好", facts={"phone": "13912345678"})
    service.judge("你好", facts={"phone": "139"})
    report = replay_decisions(service.records, build_engine(config.replace('"139"', '"137"')))
    assert (report.total, report.changed, report.unknown) == (2, 1, 1)


def test_a_subject_that_the_candidate_would_refuse_is_unknown(make_service):
    service = make_service(EDGE_CASE_CONFIG)
    service.judge("你好", facts={"amount": 1})
    report = replay_decisions(service.records, build_engine(SAMPLE_CONFIG))
    assert (report.changed, report.unknown) == (0, 1) and "amount" in next(iter(report.refused))


def test_replay_reports_transitions_rules_examples_and_agreement_and_writes_nothing(tmp_path, make_service):
    service = make_service(files={"next.yaml": SAMPLE_CONFIG.replace("赌博", "小镇")})
    for text in (PASSING_TEXT, REVIEW_TEXT, REJECTED_TEXT):
        service.judge(text)
    service.review(2, "reject", "不宜")
    service.close()
    tables = ("decisions", "policies", "policy_versions", "policy_changes", "queue")
    before = [query_ledger(tmp_path, f"SELECT * FROM {table}") for table in tables]
    write_files(tmp_path, SAMPLE_CONFIG.replace("赌博", "山门"))
    report = run_replay(tmp_path, tmp_path / "next.yaml", "--since", "7d")
    assert (report["total"], report["changed"], report["unknown"]) == (3, 2, 0)
    assert {(transition["before"], transition["after"]) for transition in report["moves"]} == {
        ("review", "reject"),
        ("reject", "pass"),
    }
    assert {"rule": "risk_words", "gained": 1, "lost": 1} in report["rules"]
    assert [example["id"] for example in report["examples"]] == [3, 2]
    assert report["reviewers"] == {"reviewed": 1, "before": 1, "after": 1}
    assert "risk_words" in run_cli(tmp_path, "replay", tmp_path / "next.yaml").stdout
    newest = run_replay(tmp_path, tmp_path / "next.yaml", "--limit", "1")
    assert (newest["truncated"], [example["id"] for example in newest["examples"]]) == (True, [3])
    assert run_replay(tmp_path, tmp_path / "next.yaml", "--until", "1d")["total"] == 0
    assert [query_ledger(tmp_path, f"SELECT * FROM {table}") for table in tables] == before


@pytest.mark.parametrize(
    ("file", "text", "policy"),
    [
        ("pay.yaml", SAMPLE_CONFIG.replace("80", "70"), "default"),
        ("pay-2.yaml", "server: {port: 1}\nevaluation: {risk_words: [a]}", "default"),
        ("candidate.yaml", EDGE_CASE_CONFIG.replace("139", "137"), "pay"),
        ("policies/next.yaml", EDGE_CASE_CONFIG.replace("139", "137"), "pay"),
        ("policies/pay.yaml", EDGE_CASE_CONFIG, "pay"),
        ("pay-new.yaml", "language: en", "pay"),
        ("stricter.yaml", "extends: pay", "pay"),
        ("tuned.yaml", "# policy: pay\nlanguage: en", "pay"),
        ("other.yaml", "language: en", "default"),
    ],
)
def test_the_policy_name_is_inferred_from_the_file(tmp_path, make_service, file, text, policy):
    make_service(files={"policies/pay.yaml": EDGE_CASE_CONFIG, file: text}).judge("你好", policy="pay")
    assert run_replay(tmp_path, tmp_path / file)["policy"] == policy


def test_a_new_rule_over_a_masked_path_of_a_map_is_unknown(tmp_path, make_service):
    service = make_service("facts:\n  params: {type: map}\n")
    for recipient in ("bob@evil.com", "not at evil.com"):
        service.judge(facts={"params": {"to": recipient}})
    rule = "rules: [{id: r, when: 'params.to.endsWith(\"evil.com\")', action: block}]"
    (tmp_path / "next.yaml").write_text("facts: {params: {type: map}, params.to: {type: string}}\n" + rule)
    report = run_replay(tmp_path, tmp_path / "next.yaml")
    assert (report["total"], report["changed"], report["unknown"]) == (2, 1, 1)


def test_a_review_that_the_reviewer_upheld_is_agreement(tmp_path, make_client):
    client = make_client()
    for verdict in ("reject", "reject", "pass"):
        decision = client.post("/api/judge", json={"content": REVIEW_TEXT}).json
        client.post(f"/api/decisions/{decision['id']}/review", json={"decision": verdict, "reason": "看过了"})
    (tmp_path / "next.yaml").write_text(SAMPLE_CONFIG.replace("80", "60"), encoding="utf-8")
    report = run_replay(tmp_path, tmp_path / "next.yaml")
    assert report["reviewers"] == {"reviewed": 3, "before": 2, "after": 1}


def test_a_risk_table_over_a_masked_fact_replays_unchanged(tmp_path, make_service):
    service = make_service("""\
        facts: {phone: {type: string}}
        risk: {tables: {phone: {"13711112222": {harm: 1}}}, weights: {default: {harm: 1}}}
        rules: [{id: r, when: risk.score > 0.5, action: block}]
    """)
    assert [service.judge(facts={"phone": phone}).action for phone in ("13711112222", "13711113333")] == [
        "block",
        "allow",
    ]
    report = run_replay(tmp_path, tmp_path / "config.yaml")
    assert (report["total"], report["changed"], report["unknown"]) == (2, 0, 0)
