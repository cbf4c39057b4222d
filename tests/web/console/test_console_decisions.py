import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panguan.web.console.charts import Chart, Series
from panguan.web.console.highlight import Mark, split_text
from tests.console_helpers import (
    XSS_PAYLOAD,
    ConsoleClient,
    extract_decision_ids,
    extract_highlights,
    extract_page_text,
)
from tests.helpers import PASSING_TEXT, PROJECT_ROOT, REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, query_ledger

TOOLS_POLICY = """
facts: {tool: {type: string}, params: {type: map}, params.amount: {type: number, default: 0}}
lists: {danger: {words: [绕过风控], action: escalate}}
risk:
  tables: {tool: {transfer: {money: 0.9, undo: 0.7, privacy: 0.2}}}
  weights: {default: {money: 0.5, undo: 0.3, privacy: 0.2}}
rules:
  - {id: large, when: params.amount > 5000, action: escalate, reason: "too much: {tool}", set: {next: human}}
"""


@pytest.fixture
def client(make_client):
    return make_client(SAMPLE_CONFIG, {"policies/tools.yaml": TOOLS_POLICY})


@pytest.fixture
def console_client(client):
    return ConsoleClient(client)


def test_playground_shows_verdict_highlights_lost_points_and_feedback(console_client, tmp_path):
    page = console_client.post("/", content="👨‍👩‍👧\r\n𠮷" + REJECTED_TEXT.replace("赌博", "赌 博"))
    assert 'class="seal reject"' in page.text and extract_highlights(page) == ["赌 博"]
    assert "Length 8 / 20 −12" in extract_page_text(page) and "Risk 0 / 30 −30" in extract_page_text(page)
    assert re.search(r'id="note">1\. 命中风险词', page.text)
    console_client.get(page.request.full_path)
    [(content,)] = query_ledger(tmp_path, "SELECT content FROM decisions")
    assert "\r" not in content


def test_playground_examples_get_the_verdicts_of_their_labels(make_client):
    console_client = ConsoleClient(make_client((PROJECT_ROOT / "config.yaml").read_text(encoding="utf-8")))
    examples = map(html.unescape, re.findall(r'data-example="([^"]*)"', console_client.get("/").text))
    verdicts = [re.search(r'class="seal (\w+)"', console_client.post("/", content=text).text)[1] for text in examples]
    assert verdicts == ["pass", "reject", "review"]


def test_a_topic_with_no_model_is_marked_as_a_demo(console_client):
    assert '<span class="tag review">Demo text</span>' in console_client.post("/", mode="topic", topic="修仙").text


def test_a_discarded_generation_shows_as_an_attempt(make_client, mock_llm):
    mock_llm.queue_completion(REJECTED_TEXT).queue_completion(PASSING_TEXT)
    config = SAMPLE_CONFIG.replace("decision: {", "decision: {regenerate: 1, ")
    console_client = ConsoleClient(make_client(config, model=mock_llm))
    console_client.post("/", mode="topic", topic="修仙")
    page = console_client.get("/decisions/1")
    text = extract_page_text(page)
    assert "1. Discarded" in text and extract_highlights(page) == ["赌博"] and "Token 10 + 20" in text


@pytest.mark.parametrize(
    ("fields", "expected_message"),
    [({"facts": "{1"}, "JSON object"), ({"facts": '{"a": 1}'}, 'no fact "a"'), ({"policy": "defualt"}, "Did you mean")],
)
def test_bad_input_is_explained_and_the_text_is_kept(console_client, fields, expected_message):
    page = console_client.post("/", fields, content=PASSING_TEXT)
    assert page.status_code == 422 and expected_message in extract_page_text(page) and PASSING_TEXT in page.text


def test_a_text_with_personal_data_stays_in_the_form_as_typed(console_client):
    assert "请拨打13800138000。</textarea>" in console_client.post("/", content="请拨打13800138000。").text
    assert "13800138000" not in console_client.get("/decisions/1").text


def test_a_decision_shows_facts_their_hits_risk_outputs_and_trace(client, console_client):
    client.service.judge(policy="tools", facts={"tool": "search"}, trace_id="run")
    params = {"amount": 8000, "notes": ["好", "😀请绕过风控"], "绕过风控": 1}
    client.service.judge(policy="tools", facts={"tool": "transfer", "params": params}, trace_id="run")
    client.service.judge(policy="tools", facts={"tool": "search"}, trace_id="another")
    page = console_client.get("/decisions/2")
    assert extract_highlights(page)[:2] == ["绕过风控", "params.绕过风控"] and extract_decision_ids(page) == [1, 2]
    for expected in (
        "params.notes[1] 😀请",
        "too much: transfer",
        "next human",
        "money Top 0.9 undo Top 0.7 privacy 0.2",
    ):
        assert expected in extract_page_text(page)


def test_a_hit_among_very_many_facts_is_still_shown(client, console_client):
    client.service.judge(policy="tools", facts={"tool": "x", "params": {"rows": ["好"] * 900 + ["绕过风控"]}})
    page = console_client.get("/decisions/1")
    assert extract_highlights(page) == ["绕过风控"] and "401 more are not shown" in extract_page_text(page)


def test_markup_is_escaped_on_every_page(client, console_client):
    facts = {"tool": XSS_PAYLOAD, "params": {"amount": 9000, XSS_PAYLOAD: XSS_PAYLOAD}}
    for _ in range(2):
        client.service.judge(XSS_PAYLOAD, policy="tools", facts=facts, trace_id=XSS_PAYLOAD, external_id=XSS_PAYLOAD)
    console_client.post("/decisions/1/review", decision="reject", reason=XSS_PAYLOAD)
    console_client.post("/decisions/1/appeal", reason=XSS_PAYLOAD)
    pages = [console_client.get(path) for path in ("/?id=1", "/decisions/1", "/queue", "/ledger", "/dashboard")]
    pages += [console_client.get("/ledger", **{name: XSS_PAYLOAD}) for name in ("q", "policy", "since", "rule")]
    for page in pages:
        assert "&lt;img" in page.text and "<img src=x" not in page.text and "<script>" not in page.text


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=12), st.lists(st.tuples(st.integers(0, 14), st.integers(0, 14)), max_size=4))
def test_segments_concatenate_to_the_text_and_mark_exactly_the_spans(text, spans):
    segments = split_text(text, [Mark(start, end, "sure", "") for start, end in spans])
    assert "".join(segment.text for segment in segments) == text
    marked = [bool(segment.style) for segment in segments for _ in segment.text]
    assert marked == [any(start <= index < end for start, end in spans) for index in range(len(text))]


def test_the_ledger_filters_pages_and_exports(client, console_client):
    client.service.judge_batch([{"content": PASSING_TEXT}] * 51 + [{"content": REJECTED_TEXT, "external_id": "ep-1"}])
    assert extract_decision_ids(console_client.get("/ledger")) == list(range(52, 2, -1))
    next_page_url = re.search(r'rel="next" href="([^"]*)"', console_client.get("/ledger", decision="pass").text)[1]
    assert extract_decision_ids(console_client.get(html.unescape(next_page_url))) == [1]
    for query in ({"q": "沉迷"}, {"decision": "reject"}, {"rule": "risk_words"}, {"external_id": "ep-1", "q": " "}):
        assert extract_decision_ids(console_client.get("/ledger", **query)) == [52]
        assert len(console_client.get("/ledger/export", format="csv", **query).text.split("\r\n")) == 3
    assert console_client.get("/ledger/export", format="xlsx").data.startswith(b"PK")
    assert console_client.get("/ledger", cursor="x").status_code == 422


def test_times_are_shown_and_read_in_the_policys_zone(client, console_client, tmp_path):
    client.service.judge(PASSING_TEXT)
    query_ledger(tmp_path, "UPDATE decisions SET created_at = '2020-01-01T20:00:00Z'")
    page = console_client.get("/ledger", since="2020-01-02T03:59", until="2020-01-02T04:01")
    assert extract_decision_ids(page) == [1] and "2020-01-02 04:00:00" in extract_page_text(page)


def test_text_search_displays_its_default_window(client, console_client, tmp_path):
    client.service.judge(PASSING_TEXT)
    query_ledger(tmp_path, "UPDATE decisions SET created_at = '2020-01-01T20:00:00Z'")
    page = console_client.get("/ledger", q="少年")
    assert extract_decision_ids(page) == [] and '<option value="7d" selected>' in page.text
    assert extract_decision_ids(console_client.get("/ledger", q="少年", window="all")) == [1]


def test_the_dashboard_counts_and_draws_the_thresholds(client, console_client):
    assert "Decisions 0" in extract_page_text(console_client.get("/dashboard"))
    for text in (PASSING_TEXT, REVIEW_TEXT, REVIEW_TEXT, REJECTED_TEXT):
        client.service.judge(text)
    client.service.review(2, "pass", "fine")
    page = console_client.get("/dashboard", window="7d")
    for expected in ("Decisions 4", "Handed off 50%", "Overturned 100%", "Waiting 1", "赌博 default 1"):
        assert expected in extract_page_text(page)
    markers = re.findall(r'<text x="([\d.]+)%"[^>]*>((?:Review|Pass) \d+)<', page.text)
    assert markers == [("60.0", "Review 60"), ("80.0", "Pass 80")]


def test_a_line_chart_leaves_a_gap_for_a_missing_value(client):
    with client.application.test_request_context():
        labels, series = ["a", "b", "c", XSS_PAYLOAD], [Series("s", [0, 1, None, 0.5])]
        chart = Chart(XSS_PAYLOAD, labels, series).render_lines([0, 0.1, 0.5, 1])
    assert re.findall(r'class="stroke neutral" x1="([\d.]+)%" \S+ x2="([\d.]+)%"', chart) == [("0", "10.0")]
    assert chart.count("<circle") == 3 and "<img" not in chart
