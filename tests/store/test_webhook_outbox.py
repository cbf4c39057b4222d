import base64
import hmac
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import requests

from panguan.store.review_queue import ReviewRequest
from tests.helpers import REJECTED_TEXT, REVIEW_TEXT, SAMPLE_CONFIG, wait_until
from tests.store.review_helpers import judge_as_caller

SIGNING_KEY = b"a key of twenty-four b.."


class ReceiverHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        if self.path == "/drip":
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
                while not server.stop_event.wait(0.05):
                    self.wfile.write(b"x")
            return
        self.send_response(server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with ThreadingHTTPServer(("127.0.0.1", 0), ReceiverHandler, bind_and_activate=True) as server:
        server.requests, server.status, server.stop_event = [], 204, threading.Event()
        secret = "whsec_" + base64.b64encode(SIGNING_KEY).decode()
        server.format_endpoint = lambda path, options="": (
            f"{{url: 'http://127.0.0.1:{server.server_port}{path}', secret: '{secret}', {options}}}"
        )
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.stop_event.set()
        server.shutdown()


def get_status(service, name="ops"):
    return next(
        status for status in service.store.review_queue.webhooks.list_endpoint_statuses() if status.name == name
    )


def test_events_are_signed_and_contain_no_personal_data(open_ledger, receiver):
    service = open_ledger(f"review: {{webhooks: {{ops: {receiver.format_endpoint('/')}}}}}\n")
    service.judge(REVIEW_TEXT + "电话13812345678。", external_id="13812345678")
    service.store.review_queue.review_decision("ann", 1, ReviewRequest("pass", "已致电 13812345678"))
    wait_until(lambda: len(receiver.requests) == 2)
    for _, headers, body in receiver.requests:
        signed_bytes = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert (
            headers["webhook-signature"]
            == "v1," + base64.b64encode(hmac.digest(SIGNING_KEY, signed_bytes, "sha256")).decode()
        )
        assert b"13812345678" not in body
    queued, reviewed = (json.loads(body) for *_, body in receiver.requests)
    assert (queued["type"], queued["data"]["decision_id"]) == ("decision.queued", 1)
    assert (reviewed["data"]["decision"], reviewed["data"]["final_decision"]) == ("review", "pass")
    assert queued["data"]["external_id"] == reviewed["data"]["external_id"]


def test_two_workers_send_each_subscribed_event_once(open_ledger, receiver):
    config = f"review: {{webhooks: {{ops: {receiver.format_endpoint('/', 'callers: [local], events: [queued]')}}}}}\n"
    service, other_service = open_ledger(config), open_ledger(config)
    judge_as_caller(service, "rival", content=REVIEW_TEXT)
    service.judge_batch([{"content": REVIEW_TEXT}] * 80 + [{"content": REJECTED_TEXT}])
    service.store.review_queue.submit_appeal("local", 82, "不服")
    service.store.review_queue.review_decision("ann", 2, ReviewRequest("pass", "好"))

    def send_and_check_outbox_empty():
        service.webhook_sender.start_due_deliveries()
        other_service.webhook_sender.start_due_deliveries()
        return not get_status(service).waiting

    wait_until(send_and_check_outbox_empty)
    assert sorted(json.loads(body)["data"]["decision_id"] for *_, body in receiver.requests) == list(range(2, 83))


def test_a_redirect_is_a_failure_that_is_listed_and_can_be_retried(open_ledger, receiver):
    receiver.status = 307
    service = open_ledger(f"review: {{retry_hours: 0.000001, webhooks: {{ops: {receiver.format_endpoint('/')}}}}}\n")
    service.judge(REVIEW_TEXT)
    wait_until(lambda: get_status(service).given_up)
    assert [(failure.last_error, failure.next_try) for failure in get_status(service).failures] == [("HTTP 307", None)]
    receiver.status = 200
    assert service.store.review_queue.webhooks.retry_deliveries("ops") == 1
    wait_until(lambda: not get_status(service).waiting)
    assert {path for path, *_ in receiver.requests} == {"/"}


def test_an_endless_response_times_out_and_delays_no_other_endpoint(open_ledger, receiver):
    stuck, slow = (receiver.format_endpoint("/drip", f"timeout: {timeout}") for timeout in (60, 0.3))
    endpoints = f"stuck: {stuck}, slow: {slow}, ops: {receiver.format_endpoint('/')}"
    service = open_ledger(f"review: {{webhooks: {{{endpoints}}}}}\n")
    service.judge(REVIEW_TEXT)
    wait_until(lambda: get_status(service, "slow").failing and not get_status(service).waiting)
    assert get_status(service, "slow").failures[0].last_error == "no answer within 0.3 s"
    assert (get_status(service, "stuck").waiting, get_status(service, "stuck").failing) == (1, 0)
    receiver.stop_event.set()


def test_a_failed_event_is_sent_again_after_the_server_is_killed(make_server, receiver):
    receiver.status = 500
    server = make_server(SAMPLE_CONFIG + f"review: {{webhooks: {{ops: {receiver.format_endpoint('/')}}}}}\n")
    requests.post(f"{server.url}/api/judge", json={"content": REVIEW_TEXT})
    wait_until(lambda: requests.get(f"{server.url}/api/webhooks").json()["webhooks"][0]["failing"])
    server.kill()
    receiver.status, failure_count = 200, len(receiver.requests)
    make_server()
    wait_until(lambda: len(receiver.requests) > failure_count, 40)
    assert len({(headers["webhook-id"], body) for _, headers, body in receiver.requests}) == 1
