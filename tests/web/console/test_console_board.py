from tests.board_helpers import build_run_log
from tests.console_helpers import XSS_PAYLOAD, ConsoleClient, extract_page_text


def test_page_shows_the_latest_batch_and_charts_its_series(make_client):
    client = make_client()
    console_client, board = ConsoleClient(client), client.service.board
    assert "No batches yet" in extract_page_text(console_client.get("/board"))
    other = board(build_run_log(tokens_per_round=None), series="other")
    first = board(build_run_log(tokens_per_round=1_381_234_567))
    board({XSS_PAYLOAD: build_run_log(drift_count=2), "broken": []}, control=build_run_log(), name=XSS_PAYLOAD)
    page = console_client.get("/board")
    assert f"#{first.id} · Mean 80%" in page.text and f"#{other.id} · Mean" not in page.text
    assert "from round 1: 非常好" in extract_page_text(page) and "broken: the log is empty" in extract_page_text(page)
    assert XSS_PAYLOAD in extract_page_text(page) and XSS_PAYLOAD not in page.text
    assert "Tokens per run —" in extract_page_text(console_client.get(f"/board/{other.id}"))
    assert console_client.get(f"/decisions/{first.id}").status_code == 200


def test_board_ignores_decisions_that_are_not_batches(make_client):
    client = make_client()
    decision = client.service.judge("正文", trace_id="board")
    assert "No batches yet" in extract_page_text(ConsoleClient(client).get("/board"))
    assert ConsoleClient(client).get(f"/board/{decision.id}").status_code == 404
