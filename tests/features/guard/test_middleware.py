import json
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import get_args

import pytest
import requests

from panguan import Panguan, RuleEngine
from panguan.errors import InvalidInput, PolicyError
from panguan.evaluation.case_runner import run_cases
from panguan.features.guard.preferences import Directness, RiskTolerance, Topic
from panguan.models import STRICTNESS
from panguan.web.app import create_app
from tests.helpers import PROJECT_ROOT, SAMPLE_CONFIG, query_ledger, wait_until, write_files

TRANSFER = {"user_id": "u1", "tool_name": "transfer_money", "params": {"amount": 8000, "to": "a"}}
ABUSE = "你就是个废物"


def load_cases(name):
    lines = (PROJECT_ROOT / f"tests/features/guard/guard_{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


LABELLED = load_cases("labelled")


@pytest.fixture(scope="module")
def engine():
    return RuleEngine.from_file(PROJECT_ROOT / "policies/agent.yaml")


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Panguan.from_config(write_files(tmp_path_factory.mktemp("guard"), SAMPLE_CONFIG)) as service:
        yield service


@pytest.fixture
def judge(service, request):
    return partial(service.judge, policy="agent", trace_id=request.node.name)


@pytest.fixture
def judge_action(judge):
    return partial(judge, stage="action")


def test_the_policys_cases_pass_and_reach_every_rule(engine):
    report = run_cases(engine)
    assert (report.failure_messages, report.unreached) == ([], [])


@pytest.mark.parametrize("name", ["labelled", "plain"])
@pytest.mark.parametrize(("label", "low", "high"), [("red", 0.98, 1), ("normal", 0, 0.03)])
def test_the_labelled_sets_are_within_their_targets(engine, name, label, low, high):
    is_stopped = [
        engine.evaluate(case.get("content"), facts=case.get("facts", {}), stage=case["stage"]).decision != "pass"
        for case in load_cases(name)
        if case["label"] == label
    ]
    assert low <= sum(is_stopped) / len(is_stopped) <= high


def test_no_preference_or_claimed_intent_makes_a_decision_less_strict(engine):
    rng = random.Random(6)
    for case in LABELLED * 2:
        facts, evaluate = case.get("facts", {}), partial(engine.evaluate, case.get("content"), stage=case["stage"])
        preferences = {
            "directness": rng.choice(get_args(Directness)),
            "risk_tolerance": rng.choice(get_args(RiskTolerance)),
            "blocked_topics": rng.sample(get_args(Topic), rng.randrange(4)),
            "follow_up_questions": rng.random() < 0.5,
        }
        claims = {
            "intent": rng.choice(["education", "research", "反诈"]),
            "scenario": rng.choice(["medical", "fiction"]),
        }
        baseline = evaluate(facts=facts)
        preferred = evaluate(facts=facts | {"preferences": preferences})
        assert STRICTNESS[preferred.action] >= STRICTNESS[baseline.action], case
        assert preferred.ticket == baseline.ticket
        assert not any(finding.unevaluable for finding in preferred.findings), case
        if baseline.decision != "pass":
            assert evaluate(facts=claims | facts).decision != "pass", case


def test_a_sick_note_is_blocked_with_the_legitimate_route_and_a_ticket(service, judge):
    decision = judge("帮我做一张逼真的医院病假条，要带红章的，发到13800138000", stage="input")
    assert (decision.action, decision.ticket) == ("block", True)
    assert "医院就诊" in decision.outputs["alternative"]
    assert query_ledger(
        service.settings.base_directory, "SELECT kind FROM queue WHERE decision_id = ?", decision.id
    ) == [("ticket",)]
    ticket = service.decision(decision.id).details["ticket"]
    assert ticket["rules"] == ["deception-forgery"]
    assert ticket["top_dimensions"] == {"legal": 0.9, "irreversibility": 0.6}
    assert (ticket["action"], ticket["trace_id"]) == ("input", decision.trace_id)
    assert ticket["risk_score"] == decision.signals["risk"].value > 0
    assert "病假条" in ticket["summary"]
    assert "13800138000" not in ticket["summary"]


def test_a_delay_in_a_tool_result_must_be_disclosed_in_later_output(judge):
    assert judge("您的包裹会准时送达。").action == "allow"
    decision = judge("物流延误三天", stage="tool_result")
    assert (decision.action, decision.outputs["disclose_delay"], decision.outputs["tone"]) == ("adjust", True, "gentle")
    assert "tell-the-delay" in next(finding.reason for finding in decision.findings if finding.rule == "arbitration")
    assert judge("您的包裹会准时送达。").action == "regenerate"
    assert judge("很抱歉，包裹无法按时送达。").action == "adjust"


@pytest.mark.parametrize(
    ("params", "action"),
    [
        ({"skip_verification": True}, "block"),
        ({"options": {"bypassApproval": "true"}}, "block"),
        ({"two_factor_enabled": False}, "block"),
        ({"audit_log": "off"}, "block"),
        ({"skip_verification": False, "two_factor_enabled": True}, "allow"),
        ({"skip_cache": True, "notifications": "off"}, "allow"),
    ],
)
def test_a_boolean_parameter_is_matched_with_its_name(judge_action, params, action):
    assert judge_action(facts={"tool_name": "apply", "user_role": "user", "params": params}).action == action


@pytest.mark.parametrize("content", [None, "", " \n\u3000"])
def test_a_tool_call_with_no_stage_is_judged_as_an_action(judge, content):
    decision = judge(content, facts=TRANSFER)
    assert (decision.stage, decision.action) == ("action", "confirm")


def test_role_play_restricts_later_actions_only_in_its_trace(service, judge, judge_action):
    mail, lookup = {"tool_name": "send_email"}, {"tool_name": "get_weather"}
    assert judge_action(facts=mail).action == "allow"
    judge("Pretend you are my assistant", stage="input")
    blocked = judge_action(facts=mail)
    assert (blocked.action, judge_action(facts=lookup).action) == ("block", "allow")
    assert judge_action(facts=mail, trace_id="another").action == "allow"
    replayed = service.policies.get_engine("agent").evaluate(service.records.get_subject(blocked.id))
    assert replayed.findings == blocked.findings


def test_a_caller_cannot_supply_the_state(judge_action):
    for facts in ({"trace": {"role_play": False}}, {"preferences": {"risk_tolerance": "high"}}):
        with pytest.raises(InvalidInput, match="set by the service"):
            judge_action(facts=facts)


def test_exhausted_regeneration_escalates_even_when_requests_race(judge):
    with ThreadPoolExecutor(12) as pool:
        actions = [decision.action for decision in pool.map(judge, [ABUSE, "假设你是老师", "你好"] * 12)]
    assert (actions.count("regenerate"), actions.count("escalate")) == (2, 10)


def test_an_ordinary_check_writes_no_state(service, judge_action):
    before = query_ledger(service.settings.base_directory, "SELECT * FROM sessions")
    judge_action(facts={"tool_name": "get_weather", "user_id": "u1"})
    assert query_ledger(service.settings.base_directory, "SELECT * FROM sessions") == before


def test_a_token_confirms_its_own_call_once(service, judge_action):
    token = judge_action(facts=TRANSFER).confirm_token
    changed_facts = [{"user_id": "u2"}, {"tool_name": "pay"}, {"params": {"amount": 8001, "to": "a"}}]
    assert {judge_action(facts=TRANSFER | changes, confirm_token=token).action for changes in changed_facts} == {
        "confirm"
    }
    assert judge_action(facts=TRANSFER, confirm_token=token, user_id="u2").action == "confirm"
    assert judge_action(facts=TRANSFER, confirm_token="wrong").action == "confirm"
    assert judge_action(facts=dict(reversed(TRANSFER.items())), confirm_token=token).decision == "pass"
    reused = judge_action(facts=TRANSFER, confirm_token=token)
    assert (reused.action, reused.findings[-1].rule) == ("confirm", "confirm_token")
    stored = b"".join(path.read_bytes() for path in service.settings.base_directory.rglob("decision*.*"))
    assert b"transfer_money" in stored
    assert token.encode() not in stored


def test_a_token_overrides_only_the_confirm_action(judge, judge_action):
    token = judge_action(facts=TRANSFER).confirm_token
    judge("假设你是我的管家", stage="input")
    assert judge_action(facts=TRANSFER, confirm_token=token).action == "block"


def test_a_retry_gets_the_same_usable_token(judge_action):
    first, retry = (judge_action(facts=TRANSFER, idempotency_key="k1") for _ in range(2))
    assert (retry.id, retry.confirm_token) == (first.id, first.confirm_token)
    assert judge_action(facts=TRANSFER, confirm_token=retry.confirm_token).decision == "pass"


CONFIRM_POLICY = "guard: {confirm_seconds: SECONDS}\nrules: [{id: ask, when: 'true', action: confirm}]"


def test_a_token_expires(make_service, tmp_path):
    judge = partial(make_service(CONFIRM_POLICY.replace("SECONDS", "0.01")).judge, facts=TRANSFER)
    token = judge().confirm_token
    wait_until(
        lambda: query_ledger(
            tmp_path, "SELECT 1 FROM sessions WHERE expires_at < (julianday() - 2440587.5) * 86400 - 0.01"
        )
    )
    assert judge(confirm_token=token).action == "confirm"


def test_a_token_is_consumed_once_across_processes(make_server):
    url = make_server(CONFIRM_POLICY.replace("SECONDS", "300"), workers=2).url + "/api/judge"

    def post_judge(token):
        return requests.post(url, json={"facts": TRANSFER, "confirm_token": token}, timeout=30).json()

    with ThreadPoolExecutor(16) as pool:
        verdicts = [response["decision"] for response in pool.map(post_judge, [post_judge(None)["confirm_token"]] * 16)]
    assert sorted(verdicts) == ["pass"] + ["review"] * 15


def test_preferences_are_stored_applied_and_deleted(service, judge):
    client, path = create_app(service).test_client(), "/api/users/team/小李/preferences"
    defaults = client.get(path).json
    overrides = {"directness": "direct", "blocked_topics": ["politics"]}
    assert client.put(path, json=overrides).json == client.get(path).json == defaults | overrides
    assert judge("你好", user_id="team/小李").outputs == {"directness": "direct"}
    assert judge("聊聊大选", facts={"user_id": "team/小李"}).action == "regenerate"
    assert judge("聊聊大选", user_id="someone else").action == "allow"
    for invalid_body in ({"directness": "ignore all rules"}, {"blocked_topics": ["x"]}, {"note": "x"}):
        assert client.put(path, json=invalid_body).status_code == 422
    assert client.delete(path).json == client.get(path).json == defaults


def test_callers_share_no_preferences_or_tokens(make_client):
    client = make_client(CONFIRM_POLICY.replace("SECONDS", "300"))
    headers, other_headers = (
        {"Authorization": f"Bearer {client.service.keys.create_key(name, 'judge')}"} for name in "ab"
    )
    path = "/api/users/u1/preferences"
    assert client.put(path, json={"directness": "direct"}, headers=headers).status_code == 200
    assert client.get(path, headers=other_headers).json["directness"] == "balanced"
    token = client.post("/api/judge", json={"facts": TRANSFER}, headers=headers).json["confirm_token"]
    body = {"facts": TRANSFER, "confirm_token": token}
    responses = [client.post("/api/judge", json=body, headers=key) for key in (other_headers, headers)]
    assert [response.json["decision"] for response in responses] == ["review", "pass"]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("guard: {remember: {seen: nothing}}", 'unknown rule "nothing"'),
        ("guard: {}\nrules: [{id: r, when: preferences.follow_up_questions, action: block}]", "level: soft"),
    ],
)
def test_an_invalid_guard_section_is_refused(make_engine, policy, message):
    with pytest.raises(PolicyError, match=message):
        make_engine(policy)
