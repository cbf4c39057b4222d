import json

import pytest

from panguan.llm_client import ModelError
from tests.demo_cases import PLOT
from tests.gateway_helpers import contains_text
from tests.helpers import REJECTED_TEXT, SAMPLE_CONFIG, query_ledger

REGENERATING_CONFIG = SAMPLE_CONFIG.replace("decision: {", "decision: {regenerate: 2, ")


def test_topic_is_generated_cleaned_judged_and_recorded(make_service, mock_llm, tmp_path):
    mock_llm.queue_completion(f"<think>想一想</think>好的，以下是剧情：\n```\n{PLOT}\n```")
    llm = f"llm: {{base_url: '{mock_llm.base_url}', model: mock, prices: {{prompt: 1000000, completion: 2000000}}}}"
    service = make_service(SAMPLE_CONFIG + llm)
    decision = service.judge(topic="修仙逆袭", style="热血", extra={"主角": "林川"})
    assert (decision.content, decision.source, decision.decision) == (PLOT, "model", "pass")
    assert all(part in mock_llm.requests[0]["messages"][-1]["content"] for part in ("修仙逆袭", "热血", "主角: 林川"))
    [(name, version, prompt_tokens, completion_tokens, cost, model_ms, input_json)] = query_ledger(
        tmp_path, "SELECT model, prompt_version, prompt_tokens, completion_tokens, cost, model_ms, input FROM decisions"
    )
    assert (name, len(version), cost) == ("mock", 12, pytest.approx(prompt_tokens + 2 * completion_tokens))
    assert model_ms > 0
    assert json.loads(input_json) == {"topic": "修仙逆袭", "style": "热血", "extra": {"主角": "林川"}}


def test_braces_in_a_topic_stay_text(make_service, mock_llm):
    make_service(SAMPLE_CONFIG + "prompts: {system: '', user: '{topic}/{style}'}", model=mock_llm).judge(
        topic="{style}", style="{0}"
    )
    assert mock_llm.requests[0]["messages"] == [{"role": "user", "content": "{style}/{0}"}]


@pytest.mark.parametrize(
    "fields", [{"topic": "赌 博风云"}, {"topic": "都市", "style": "賭博"}, {"topic": "a", "extra": {"b": "赌博"}}]
)
def test_rejected_topic_costs_no_model_call(make_service, mock_llm, fields):
    decision = make_service(SAMPLE_CONFIG, model=mock_llm).judge(**fields)
    assert (decision.decision, decision.stage, decision.hit_risk_words) == ("reject", "input", ["赌博"])
    assert mock_llm.requests == []


def test_what_a_policy_masks_in_the_topic_does_not_reach_the_model(make_service, mock_llm):
    make_service(SAMPLE_CONFIG + "pii: {mobile: mask}", model=mock_llm).judge(topic="来电13800138000", style="悬疑")
    assert "来电***********" in mock_llm.requests[0]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("rule", "reply"),
    [
        ("cut_off", {"text": PLOT, "finish_reason": "length"}),
        ("looping", {"text": "他修仙逆袭成功了。" * 30}),
        ("refusal", {"text": "抱歉，作为一个AI助手，我无法生成这类修仙逆袭的内容，请换一个话题。"}),
    ],
)
def test_defective_generation_is_at_best_review(make_service, mock_llm, rule, reply):
    mock_llm.queue_completion(**reply)
    decision = make_service(SAMPLE_CONFIG, model=mock_llm).judge(topic="修仙")
    assert (decision.decision, [finding.rule for finding in decision.findings]) == ("review", [rule])


def test_echoed_prompt_is_at_best_review(make_service, mock_llm):
    mock_llm.queue_reply(lambda request: request["messages"][-1]["content"])
    decision = make_service(SAMPLE_CONFIG, model=mock_llm).judge(topic="修仙逆袭")
    assert (decision.decision, decision.findings[0].rule) == ("review", "echo")


def test_rejected_generation_is_retried_with_the_reasons(make_service, mock_llm, tmp_path):
    mock_llm.queue_completion(REJECTED_TEXT).queue_completion(PLOT)
    service = make_service(REGENERATING_CONFIG, model=mock_llm)
    decision = service.judge(topic="修仙")
    assert decision.decision == "pass"
    assert "赌博" in mock_llm.requests[1]["messages"][-1]["content"]
    assert [(attempt.outcome, attempt.content) for attempt in service.decision(decision.id).attempts] == [
        ("discarded", REJECTED_TEXT)
    ]
    assert query_ledger(tmp_path, "SELECT count(*) FROM decisions") == [(1,)]


@pytest.mark.parametrize(("config", "call_count"), [(SAMPLE_CONFIG, 1), (REGENERATING_CONFIG, 3)])
def test_regeneration_stops_at_its_limit(make_service, mock_llm, config, call_count):
    mock_llm.queue_completion(REJECTED_TEXT)
    assert make_service(config, model=mock_llm).judge(topic="修仙").decision == "reject"
    assert len(mock_llm.requests) == call_count


def test_regenerate_action_escalates_after_the_last_regeneration(make_service, mock_llm):
    config = REGENERATING_CONFIG + "rules: [{id: again, when: length > 1, action: regenerate}]"
    decision = make_service(config, model=mock_llm.queue_completion(PLOT)).judge(topic="修仙")
    assert (decision.action, decision.source, len(mock_llm.requests)) == ("escalate", "model", 3)


def test_model_failure_is_recorded_as_an_attempt_and_no_decision(make_service, mock_llm, tmp_path):
    with pytest.raises(ModelError):
        make_service(SAMPLE_CONFIG, model=mock_llm.queue_error(401)).judge(topic="修仙")
    assert query_ledger(tmp_path, "SELECT outcome FROM attempts") == [("model_auth",)]
    assert query_ledger(tmp_path, "SELECT * FROM decisions") == []


@pytest.mark.parametrize(("reply", "code"), [({"text": " "}, "model_empty"), ({"refusal": "不行"}, "model_refused")])
def test_failed_generation_is_charged_to_the_daily_token_budget(make_client, mock_llm, reply, code):
    client = make_client(SAMPLE_CONFIG, model=mock_llm.queue_completion(usage=(10, 20), **reply))
    headers = {"Authorization": f"Bearer {client.service.keys.create_key('app', 'judge', daily_tokens=30)}"}
    responses = [client.post("/api/judge", json={"topic": "修仙"}, headers=headers) for _ in range(2)]
    assert [response.json["error"]["code"] for response in responses] == [code, "budget_exhausted"]
    assert client.service.store.token_budgets.get_tokens_used_today() == {"app": 30}


def test_demo_text_replaces_a_failed_generation_with_on_error_demo(make_service, mock_llm):
    service = make_service(SAMPLE_CONFIG + f"llm: {{base_url: '{mock_llm.queue_error(401).base_url}', on_error: demo}}")
    record = service.decision(service.judge(topic="修仙").id)
    assert (record.source, record.attempts[0].outcome) == ("demo", "model_auth")


def test_unset_api_key_variable_selects_the_demo_text(make_service):
    service = make_service(
        SAMPLE_CONFIG + 'llm: {base_url: "http://127.0.0.1:1/v1", api_key: "${LLM_API_KEY}", model: m}'
    )
    decision = service.judge(topic="修仙逆袭", style="热血")
    assert (decision.source, service.settings.missing_model_reason) == ("demo", "LLM_API_KEY not set")
    assert "修仙逆袭" in decision.content


def test_an_extra_value_is_judged_with_its_name(make_service, mock_llm, tmp_path):
    service = make_service(SAMPLE_CONFIG + "pii: {wechat: mask}", model=mock_llm)
    assert service.judge(topic="都市", extra={"赌博": "要"}).decision == "reject"
    assert service.judge(topic="赌博", extra={"wechat": "wang_wu1234"}).decision == "reject"
    service.judge(topic="都市", extra={"wechat": "wang_wu1234", "主角": "林川"})
    [request] = mock_llm.requests
    assert request["messages"][-1]["content"].endswith("wechat: ***********\n主角: 林川")
    assert not contains_text(query_ledger(tmp_path, "SELECT * FROM decisions"), "wang_wu")


@pytest.mark.parametrize(
    ("policy", "stage"),
    [
        ("lists: {a: {words: [股票], action: escalate, stage: input}}", "input"),
        ("pii: {mobile: escalate}", "input"),
        ("lists: {a: {words: [股票], action: escalate}}", "output"),
    ],
)
def test_a_topic_goes_to_review_when_the_output_stage_could_not_repeat_its_finding(
    make_service, mock_llm, policy, stage
):
    mock_llm.queue_completion(PLOT)
    decision = make_service(SAMPLE_CONFIG + policy, model=mock_llm).judge(topic="股票大亨13812345678")
    expected = ("review", 0) if stage == "input" else ("pass", 1)
    assert (decision.stage, decision.decision, len(mock_llm.requests)) == (stage, *expected)
