import pytest

from tests.console_helpers import ConsoleClient, extract_decision_ids, extract_hidden_fields, extract_page_text
from tests.helpers import REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, query_ledger


@pytest.fixture
def client(make_client):
    client = make_client(SAMPLE_CONFIG)
    client.service.judge_batch([{"content": REVIEW_TEXT}] * 3)
    return client


def test_review_redirects_to_the_next_item_and_keeps_the_verdict_of_the_rules(client):
    console_client = ConsoleClient(client, client.service.keys.create_key("day-shift", "reviewer"))
    page = console_client.post("/queue/start")
    page = console_client.post(
        "/decisions/1/review", extract_hidden_fields(page), decision="reject", reason="off topic"
    )
    assert page.request.path == "/decisions/2"
    record = client.service.decision(1)
    assert (record.decision, record.final_decision) == ("review", "reject")
    assert [(review.reviewer, review.reason) for review in record.reviews] == [("day-shift", "off topic")]


def test_skip_releases_the_claim_and_start_resumes_the_current_one(client):
    console_client = ConsoleClient(client)
    page = console_client.post(
        "/queue/1/release", extract_hidden_fields(console_client.post("/queue/start")), then="next"
    )
    assert page.request.path == console_client.post("/queue/start").request.path == "/decisions/2"
    assert ConsoleClient(client).post("/queue/start").request.path == "/decisions/1"


@pytest.mark.parametrize("shared_key", [False, True])
def test_two_browsers_with_the_same_caller_never_claim_the_same_item(client, shared_key):
    key = client.service.keys.create_key("team", "reviewer") if shared_key else None
    first, second = ConsoleClient(client, key), ConsoleClient(client, key)
    assert [browser.post("/queue/start").request.path for browser in (first, second)] == [
        "/decisions/1",
        "/decisions/2",
    ]
    assert "got there first" in extract_page_text(second.post("/queue/1/claim"))
    assert "was not saved" in extract_page_text(second.post("/decisions/1/review", decision="pass"))
    assert client.service.decision(1).reviews == []


def test_a_review_from_an_expired_claim_does_not_replace_anothers(client, tmp_path):
    slow, quick = ConsoleClient(client), ConsoleClient(client)
    form = extract_hidden_fields(slow.post("/queue/start"))
    query_ledger(tmp_path, "UPDATE queue SET claimed_until = 1")
    quick.post("/decisions/1/review", extract_hidden_fields(quick.post("/queue/start")), decision="reject")
    assert "was not saved" in extract_page_text(slow.post("/decisions/1/review", form, decision="pass"))
    assert client.service.decision(1).final_decision == "reject"


def test_bulk_review_skips_items_claimed_by_another_reviewer(client):
    ConsoleClient(client).post("/queue/2/claim")
    page = ConsoleClient(client).post("/queue/review", id=[1, 2, 3], decision="pass")
    assert extract_decision_ids(page) == [2] and "have reviewed them: 2" in extract_page_text(page)


def test_a_review_can_be_corrected(client):
    console_client = ConsoleClient(client)
    page = console_client.post("/decisions/1/review", decision="pass")
    console_client.post("/decisions/1/review", extract_hidden_fields(page), decision="reject", reason="slipped")
    assert [review.decision for review in client.service.decision(1).reviews] == ["pass", "reject"]


def test_an_appeal_enters_the_queue_and_a_complaint_is_shown(client):
    console_client, rejected = ConsoleClient(client), client.service.judge(REJECTED_TEXT).id
    console_client.post(f"/decisions/{rejected}/appeal", reason="it is the villain")
    assert "Complaint local" in extract_page_text(
        console_client.post(f"/decisions/{rejected}/complaint", reason="unfair")
    )
    page = console_client.get("/queue", kind="appeal")
    assert extract_decision_ids(page) == [rejected] and "it is the villain" in extract_page_text(page)
