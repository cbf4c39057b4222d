import pytest

from tests.console_helpers import XSS_PAYLOAD, ConsoleClient, extract_decision_ids, extract_page_text
from tests.helpers import SAMPLE_CONFIG

CONFIRM_MODE_POLICY = "extends: support\nsupport: {mode: confirm}\n"
ORDER = {"id": "A1", "category": "服饰", "status": "pending"}
DRAFT = "您的订单还没有发货，可以全额退款。"


@pytest.fixture
def client(make_client):
    return make_client(SAMPLE_CONFIG, {"policies/held.yaml": CONFIRM_MODE_POLICY})


def post_chat(client, message, key=None, **fields):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return client.post("/api/chat", json={"user_message": message, "session_id": "001", **fields}, headers=headers).json


def test_reviewer_sees_the_message_and_the_held_reply_and_passing_releases_it(client):
    key = client.service.keys.create_key("shop", "judge", trusted=True)
    turn = post_chat(client, "还没发货，我要退款", key, policy="held", order=ORDER)
    reviewer = ConsoleClient(client, client.service.keys.create_key("ann", "reviewer"))
    path = f"/decisions/{turn['id']}"
    assert f"Held reply {DRAFT}" in extract_page_text(reviewer.get("/queue"))
    summary = extract_page_text(reviewer.get(path)).partition("Rules that fired")[0]
    assert "message 还没发货，我要退款" in summary and f"Reply sent to the customer {turn['reply']}" in summary
    assert f"passing releases it {DRAFT}" in summary and "next_action: fulfill" in summary
    assert DRAFT not in ConsoleClient(client, key).get(path).text
    assert f"now released {DRAFT}" in extract_page_text(reviewer.post(f"{path}/review", decision="pass"))


def test_a_conversation_shows_its_replies_and_no_other_callers_turns(client):
    shop, other = (client.service.keys.create_key(name, "judge") for name in ("shop", "other"))
    first = post_chat(client, "你好", shop)
    post_chat(client, "别家的客人", other)
    last = post_chat(client, XSS_PAYLOAD, shop)
    page = ConsoleClient(client, client.service.keys.create_key("ann", "reviewer")).get(f"/decisions/{last['id']}")
    assert extract_decision_ids(page) == [first["id"], last["id"]] and first["reply"] in extract_page_text(page)
    assert XSS_PAYLOAD not in page.text


def test_a_move_shows_what_it_changed_or_what_stopped_it(client):
    session, console_client = client.service.start_session("ferry").id, ConsoleClient(client)
    applied, stopped = (client.service.act(session, "燕迟", raw_text=text) for text in ("捡起铜铃", "捡起月亮"))
    change = next(change for change in applied.diff if change.attribute == "holder")
    assert f"{change.entity}.holder — → {change.after}" in extract_page_text(
        console_client.get(f"/decisions/{applied.id}")
    )
    assert f"Stopped at binding {stopped.reason}" in extract_page_text(console_client.get(f"/decisions/{stopped.id}"))
