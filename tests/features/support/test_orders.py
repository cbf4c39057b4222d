import gzip
import time

import pytest

from panguan.errors import Unavailable
from panguan.features.support.orders import look_up_order
from panguan.settings import ExternalServiceSettings
from tests.mock_llm import RawResponse

OTHER_USERS_ORDER = {"id": "A100", "user_id": "u2"}


def request_order(server, **settings):
    """Look up an order that is never verified, so that no compiled config is needed."""
    service = ExternalServiceSettings(url=f"{server.base_url}/orders?key=secret", **settings)
    return look_up_order(None, service, "A100", "u1")


@pytest.mark.parametrize(
    "response",
    [
        RawResponse(OTHER_USERS_ORDER, delay=5),
        RawResponse(OTHER_USERS_ORDER, headers={"X-Padding": "x" * 150}, header_byte_interval=0.02),
        RawResponse(" " * 250, body_byte_interval=0.02),
        RawResponse(gzip.compress(b"{}"), headers={"Content-Encoding": "gzip"}, body_byte_interval=0.25),
    ],
    ids=["no response", "slow headers", "slow body", "slow compressed body"],
)
def test_timeout_is_a_deadline_for_the_whole_call(mock_llm, response):
    mock_llm.queue_reply(response)
    start_time = time.monotonic()
    with pytest.raises(Unavailable) as exc_info:
        request_order(mock_llm, timeout=0.4)
    assert time.monotonic() - start_time < 2
    assert exc_info.value.message == "The order service did not respond within its timeout of 0.4 s."
    assert mock_llm.client_disconnected.wait(5)


@pytest.mark.parametrize(
    "response",
    [
        RawResponse(OTHER_USERS_ORDER),
        RawResponse(gzip.compress(b'{"id": "A100"}'), headers={"Content-Encoding": "gzip"}),
        RawResponse(status=404),
    ],
)
def test_request_has_the_token_and_ids_and_a_mismatch_is_unconfirmed(mock_llm, response):
    mock_llm.queue_reply(response)
    assert request_order(mock_llm, token="abc").verification_status == "unconfirmed"
    assert mock_llm.paths == ["/v1/orders?key=secret&id=A100&user_id=u1"]
    assert mock_llm.headers[0]["authorization"] == "Bearer abc"


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        (RawResponse(status=307, headers={"Location": "/v1/orders"}), "HTTP 307"),
        (RawResponse("[]"), "JSON object"),
        (RawResponse(gzip.compress(b" " * (2 << 20)), headers={"Content-Encoding": "gzip"}), "more than 1048576 bytes"),
        (RawResponse(OTHER_USERS_ORDER, truncated=True), "could not be reached"),
        (RawResponse(status=None), "could not be reached"),
    ],
)
def test_failure_names_its_cause_and_omits_the_url(mock_llm, response, expected_message):
    mock_llm.queue_reply(response)
    with pytest.raises(Unavailable, match=expected_message) as exc_info:
        request_order(mock_llm)
    assert exc_info.value.code == "order_service_failed"
    assert "secret" not in exc_info.value.message
    assert len(mock_llm.paths) == 1
