import contextlib
import email.utils
import gzip
import json
import random
import shutil
import ssl
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from panguan.config_model import ConfigModel
from panguan.errors import InvalidInput
from panguan.llm_client import LLMClient, ModelError, ModelSettings, ToolCall, Usage, join_tool_calls
from tests.mock_llm import SAMPLE_PLOT, MockCompletion, MockLLMServer, RawResponse, encode_sse_event

KEY = "sk-secret-123"
HELLO = [{"role": "user", "content": "你好"}]
BODY = {"messages": HELLO}
SSE = {"Content-Type": "text/event-stream"}


@pytest.fixture
def make_llm(mock_llm):
    with contextlib.ExitStack() as stack:

        def make_client(**settings):
            defaults = {"base_url": mock_llm.base_url, "api_key": KEY, "model": "m", "backoff": 0.001}
            return stack.enter_context(contextlib.closing(LLMClient(ModelSettings(**defaults | settings))))

        yield make_client


def capture_error(function, *args):
    with pytest.raises(ModelError) as exc_info:
        function(*args)
    assert KEY not in "".join(traceback.format_exception(exc_info.value))
    return exc_info.value


def build_body(finish_reason="stop", **message):
    return {"choices": [{"message": message, "finish_reason": finish_reason}]}


def build_delta(finish_reason=None, **fields):
    return {"choices": [{"delta": fields, "finish_reason": finish_reason}]}


def join_content(stream):
    return "".join(choice.content or "" for chunk in stream for choice in chunk.choices)


class Config(ConfigModel):
    llm: ModelSettings


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ({"api_key": "sk-secret\n123"}, "character 10"),
        ({"api_key": "sk-secret１"}, "not ASCII"),
        ({"base_url": "localhost:11434/v1"}, "full URL"),
        ({"base_url": "http://localhost:port/v1"}, "full URL"),
        ({"base_url": "http://me:sk-secret@localhost/v1"}, "api_key"),
        ({"base_url": "http://localhost/v1/chat/completions/"}, "must not end in"),
    ],
)
def test_invalid_setting_is_explained_without_its_secret(settings, hint):
    with pytest.raises(ValidationError, match=hint) as exc_info:
        Config(llm=settings)
    assert "sk-secret" not in f"{exc_info.value} {exc_info.value.errors()}"


def test_api_key_and_base_url_are_normalized(mock_llm, make_llm):
    make_llm(api_key=f" {KEY}\n", base_url=f"{mock_llm.base_url}/?api-version=1").complete(HELLO)
    assert mock_llm.headers[0]["authorization"] == f"Bearer {KEY}"
    assert mock_llm.paths == ["/v1/chat/completions?api-version=1"]


def test_empty_base_url_raises_not_configured():
    assert capture_error(LLMClient(ModelSettings()).complete, HELLO).code == "model_not_configured"


def test_only_configured_parameters_are_sent(mock_llm, make_llm):
    make_llm().complete(HELLO)
    configured_client = make_llm(
        temperature=0, max_tokens=9, max_tokens_field="max_completion_tokens", extra_body={"top_k": 1}
    )
    configured_client.complete(HELLO, seed=3)
    configured_client.chat(BODY | {"model": "other", "unheard_of": [1]})
    assert mock_llm.requests == [
        BODY | {"model": "m"},
        BODY | {"model": "m", "temperature": 0, "max_completion_tokens": 9, "top_k": 1, "seed": 3},
        BODY | {"model": "other", "top_k": 1, "unheard_of": [1]},
    ]


def test_cost_is_known_only_with_counts_and_that_models_prices(mock_llm, make_llm):
    priced_client = make_llm(prices={"prompt": 2, "completion": 8})
    assert priced_client.complete(HELLO).usage == Usage(10, 20, 0.00018)
    assert priced_client.complete(HELLO, model="other").usage == make_llm().complete(HELLO).usage == Usage(10, 20, None)
    mock_llm.queue_completion("好", usage=None).queue_completion("好", usage=(0, 0))
    assert priced_client.complete(HELLO).usage == priced_client.complete(HELLO).usage == Usage(None, None, None)


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (build_body(content=[{"type": "thinking", "text": "嗯"}, {"type": "text", "text": "甲"}, "乙"]), "甲乙"),
        (build_body(content="<think>嗯</think>甲"), "<think>嗯</think>甲"),
        (json.dumps(build_body(content="😀甲\ud83d")), "😀甲\ufffd"),
        (json.dumps(build_body(content="甲@"), ensure_ascii=False).encode().replace(b"@", b"\xe4\xb8"), "甲\ufffd"),
        ("\n\n\n" + json.dumps(build_body(content="甲") | {"usage": "none"}), "甲"),
    ],
)
def test_nonstandard_response_is_parsed(mock_llm, make_llm, body, text):
    mock_llm.queue_raw_response(body)
    assert make_llm().complete(HELLO).text == text


def test_unencodable_request_raises_invalid_input(make_llm):
    with pytest.raises(InvalidInput):
        make_llm().complete([{"role": "user", "content": "\ud800"}])


def build_error(status, **fields):
    return RawResponse({"error": {"message": f"account org-42 with key {KEY}"} | fields}, status)


@pytest.mark.parametrize(
    ("response", "code", "request_count"),
    [
        (build_error(401, code=KEY), "model_auth", 1),
        (build_error(404, code=None), "model_not_found", 1),
        (build_error(429, code="rate_limit_exceeded"), "model_rate_limited", 3),
        (build_error(429, code="insufficient_quota"), "model_quota", 1),
        (build_error(400, code="Arrearage"), "model_quota", 1),
        (build_error(402), "model_quota", 1),
        (build_error(429, code=1113), "model_quota", 1),
        (build_error(429, code="1302"), "model_rate_limited", 3),
        (build_error(429, type="exceeded_current_quota_error"), "model_quota", 1),
        (build_error(429, type="engine_overloaded_error"), "model_rate_limited", 3),
        (build_error(400, code="data_inspection_failed"), "model_refused", 1),
        (build_error(400, message="Content Exists Risk"), "model_refused", 1),
        (build_error(400, code="1301"), "model_refused", 1),
        (build_error(400, type="content_filter"), "model_refused", 1),
        (build_error(200, code=429), "model_rate_limited", 3),
        (build_error(500, code=[]), "model_error", 3),
        (RawResponse("", 500, {"x-should-retry": "false"}), "model_error", 1),
        (RawResponse({"object": "error", "message": "org-42", "code": 400}, 400), "model_bad_request", 1),
        (RawResponse(encode_sse_event({"error": {"code": "data_inspection_failed"}}), 400), "model_refused", 1),
        (RawResponse("<html>org-42</html>", 502), "model_error", 3),
        (RawResponse("<html>org-42</html>", headers={"Content-Type": "text/html"}), "model_bad_reply", 1),
        (RawResponse("", 307, {"Location": "/v1/chat/completions"}), "model_bad_request", 1),
        (RawResponse({"choices": []}), "model_bad_reply", 1),
        (RawResponse('{"usage":' + "[" * 100_000), "model_bad_reply", 1),
        (RawResponse(build_body(content=7)), "model_bad_reply", 1),
        (RawResponse("x", headers={"Content-Encoding": "gzip"}, status=400), "model_bad_request", 1),
        (RawResponse(build_body("insufficient_system_resource", content="半")), "model_error", 3),
        (RawResponse(build_body(content="甲"), truncated=True), "model_unreachable", 3),
        (RawResponse(status=None), "model_unreachable", 3),
    ],
)
@pytest.mark.parametrize("method", ["chat", "stream"])
def test_error_is_classified_and_retried_only_if_transient(mock_llm, make_llm, method, response, code, request_count):
    mock_llm.queue_reply(response)
    error = capture_error(getattr(make_llm(), method), BODY)
    assert (error.code, len(mock_llm.requests)) == (code, request_count)
    assert error.status in (502, 503, 504)
    assert error.upstream_status == (None if code == "model_unreachable" else response.status)
    assert "org-42" not in error.message


def test_dashscope_quota_code_is_its_rate_limit(mock_llm, make_llm):
    mock_llm.queue_error(429, "insufficient_quota").queue_completion("好")
    assert make_llm(base_url=f"{mock_llm.base_url}/dashscope").complete(HELLO).text == "好"


@pytest.mark.parametrize("message", ["Unknown field stream_options", {"detail": [{"loc": ["body", "stream_options"]}]}])
def test_bad_request_names_the_setting_to_change(mock_llm, make_llm, message):
    mock_llm.queue_raw_response({"message": message}, status=422)
    assert "llm.stream_usage" in capture_error(make_llm().stream, BODY).message


@pytest.mark.parametrize(
    ("response", "code", "hint"),
    [
        (MockCompletion(None), "model_empty", "null or empty"),
        (MockCompletion(" \n"), "model_empty", "null or empty"),
        (MockCompletion("", "length", reasoning="嗯"), "model_empty", "reasoning used up max_tokens"),
        (MockCompletion("半", "sensitive"), "model_refused", "refused"),
        (MockCompletion(None, refusal="No."), "model_refused", "refused"),
    ],
)
def test_reply_without_usable_text_fails_but_keeps_its_usage(mock_llm, make_llm, response, code, hint):
    mock_llm.queue_reply(response)
    error = capture_error(make_llm().complete, HELLO)
    assert (error.code, error.usage.completion_tokens) == (code, 20)
    assert hint in error.message


def test_stopped_server_is_unreachable(mock_llm, make_llm):
    client = make_llm()
    client.complete(HELLO)
    mock_llm.__exit__()
    assert capture_error(client.complete, HELLO).code == "model_unreachable"


@pytest.mark.parametrize("headers", [{"Retry-After": "0.2"}, {"retry-after-ms": "200", "Retry-After": "99"}])
def test_retry_follows_the_retry_after_header(mock_llm, make_llm, headers):
    mock_llm.queue_error(429, headers=headers).queue_completion("好")
    assert make_llm().complete(HELLO).elapsed_ms >= 200


def test_retry_after_beyond_the_deadline_is_raised_without_a_retry(mock_llm, make_llm):
    mock_llm.queue_error(429, headers={"Retry-After": email.utils.formatdate(time.time() + 100, usegmt=True)})
    assert 80 < capture_error(make_llm().complete, HELLO).retry_after <= 100
    assert len(mock_llm.requests) == 1


@pytest.mark.parametrize(
    "response",
    [
        MockCompletion("好", delay=30),
        RawResponse(" " * 500, body_byte_interval=0.02),
        RawResponse("", headers={"X-Padding": "x" * 500}, header_byte_interval=0.02),
        RawResponse(["\n"] * 500, headers=SSE, chunk_interval=0.02),
        RawResponse(
            [": ping\n\n", encode_sse_event({"choices": []}), encode_sse_event(build_delta(content=""))] * 200,
            headers=SSE,
            chunk_interval=0.02,
        ),
    ],
)
@pytest.mark.parametrize("is_streamed", [False, True])
def test_slow_bytes_and_keep_alives_do_not_extend_the_deadline(mock_llm, make_llm, response, is_streamed):
    mock_llm.queue_reply(response)
    client = make_llm(timeout=0.2)
    error = capture_error(lambda: list(client.stream(BODY)) if is_streamed else client.chat(BODY))
    assert (error.code, error.status) == ("model_timeout", 504)
    assert mock_llm.client_disconnected.wait(5)


def test_deadline_includes_retries(mock_llm, make_llm):
    mock_llm.queue_error(500, delay=0.2)
    capture_error(make_llm(timeout=0.5, retries=10).complete, HELLO)
    assert len(mock_llm.requests) <= 3


def test_stream_may_exceed_timeout_but_not_stream_timeout(mock_llm, make_llm):
    mock_llm.queue_completion(chunks=["字"] * 40, chunk_interval=0.02)
    assert join_content(make_llm(timeout=0.5).stream(BODY)) == "字" * 40
    assert "stream_timeout" in capture_error(list, make_llm(stream_timeout=0.2).stream(BODY)).message


def test_size_is_capped_also_after_decompression(mock_llm, make_llm):
    client = make_llm(max_reply_bytes=5000, max_stream_bytes=5000)
    mock_llm.queue_completion("字" * 5000)
    assert "max_stream_bytes" in capture_error(list, client.stream(BODY)).message
    mock_llm.queue_raw_response(gzip.compress(b" " * 1_000_000), headers={"Content-Encoding": "gzip"})
    assert "max_reply_bytes" in capture_error(client.chat, BODY).message


@pytest.mark.parametrize(
    "text",
    [
        '{"a": "</think>"}',
        '```json\n{"a": "</think>"}\n```'.replace("</", "<\\/"),
        '想想 {"a": 0}</think>结果：{"a": "<\\/think>"}。',
    ],
)
def test_json_is_extracted_after_reasoning_and_from_code_fences(mock_llm, make_llm, text):
    mock_llm.queue_completion(text)
    assert make_llm().complete_json(HELLO)[0] == {"a": "</think>"}
    assert mock_llm.requests[0]["response_format"] == {"type": "json_object"}
    assert "JSON" in mock_llm.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    ("part", "expected_roles"),
    [
        ({"type": "text", "text": "Reply in JSON."}, ["user"]),
        ({"type": "image_url", "image_url": {"url": "data:image/png;base64,jSoN"}}, ["system", "user"]),
    ],
)
def test_json_instruction_is_added_unless_a_text_part_mentions_json(mock_llm, make_llm, part, expected_roles):
    mock_llm.queue_completion("{}")
    make_llm().complete_json([{"role": "user", "content": [part]}])
    assert [message["role"] for message in mock_llm.requests[0]["messages"]] == expected_roles


@pytest.mark.parametrize("text", ["好", '```json\n[{"a": 1}]\n```', '{"a": 1} {"a": 2}', '<think>{"a": 1}', '{"a": {}'])
def test_reply_that_is_not_one_json_object_fails(mock_llm, make_llm, text):
    mock_llm.queue_completion(text)
    assert capture_error(make_llm().complete_json, HELLO).code == "model_bad_reply"


def test_streamed_and_complete_replies_are_equal(mock_llm, make_llm):
    mock_llm.queue_completion(
        "好", reasoning="想一想", tool_calls=[{"name": "pay", "arguments": {"to": "张三"}}, {"name": "log"}]
    )
    client = make_llm()
    reply = client.chat(BODY | {"n": 2})
    stream = client.stream(BODY | {"n": 2})
    deltas = [choice for chunk in stream for choice in chunk.choices if choice.index == 1]
    assert "".join(delta.reasoning or "" for delta in deltas) == reply.choices[1].reasoning == "想一想"
    assert join_tool_calls(call for delta in deltas for call in delta.tool_calls) == reply.choices[1].tool_calls
    assert json.loads(reply.choices[1].tool_calls[0].arguments) == {"to": "张三"}
    assert stream.usage == reply.usage == Usage(10, 20)


def test_tool_calls_with_the_same_index_are_separated_by_id():
    deltas = [ToolCall(0, "a", "f", "{"), ToolCall(0, "", "f", "}"), ToolCall(0, "b", "g", "{}")]
    assert join_tool_calls(deltas) == [ToolCall(0, "a", "f", "{}"), ToolCall(1, "b", "g", "{}")]


@pytest.mark.parametrize("newline", [b"\n", b"\r\n", b"\r"])
def test_stream_content_does_not_depend_on_block_boundaries(mock_llm, make_llm, newline):
    last_event = {"choices": [{"finish_reason": "stop", "usage": {"prompt_tokens": 1, "completion_tokens": 2}}]}
    events = [{}, {"choices": None}, build_delta(content="充公\u2028"), build_delta(content="\x85😀"), last_event]
    data = (b"\xef\xbb\xbf: hello\n\n" + b"".join(map(encode_sse_event, events))).replace(b"\n", newline)
    rng, client = random.Random(3), make_llm()
    for _ in range(30):
        offsets = [0, *sorted(rng.sample(range(1, len(data)), 40)), len(data)]
        mock_llm.queue_raw_response([data[offsets[n] : offsets[n + 1]] for n in range(41)], headers=SSE)
        stream = client.stream(BODY)
        assert (join_content(stream), stream.usage) == ("充公\u2028\x85😀", Usage(1, 2))


@pytest.mark.parametrize("chunked", [True, False])
def test_chunk_is_not_buffered_and_close_disconnects(mock_llm, make_llm, chunked):
    mock_llm.queue_raw_response(
        [encode_sse_event(build_delta(content="字"))] * 50, headers=SSE, chunk_interval=0.1, chunked=chunked
    )
    with make_llm(stream_timeout=3).stream(BODY) as stream:
        assert next(stream).choices[0].content == "字"
    assert mock_llm.client_disconnected.wait(5)
    assert list(stream) == []


def test_close_unblocks_a_reader_on_another_thread(mock_llm, make_llm):
    mock_llm.queue_completion("好", chunk_interval=60)
    stream = make_llm().stream(BODY)
    threading.Timer(0.1, stream.close).start()
    assert list(stream) == []
    assert mock_llm.client_disconnected.wait(5)


@pytest.mark.parametrize(
    ("final_events", "code"),
    [
        ([], "model_bad_reply"),
        ([encode_sse_event("[DONE]")], "model_bad_reply"),
        ([encode_sse_event("{broken")], "model_bad_reply"),
        ([encode_sse_event({"choices": [{"index": 1, "finish_reason": "stop"}]})], "model_bad_reply"),
        ([encode_sse_event({"error": {"code": "data_inspection_failed"}})], "model_refused"),
        (['error: {"message": "busy"}\n\n'], "model_error"),
    ],
)
def test_stream_that_does_not_finish_fails(mock_llm, make_llm, final_events, code):
    mock_llm.queue_raw_response([encode_sse_event(build_delta(content="半")), *final_events], headers=SSE)
    stream = make_llm().stream(BODY)
    assert next(stream).choices[0].content == "半"
    assert capture_error(list, stream).code == code


def test_server_that_cannot_stream_yields_one_chunk(mock_llm, make_llm):
    mock_llm.queue_raw_response(build_body(content="整段"))
    assert join_content(make_llm().stream(BODY)) == "整段"


def test_vectors_are_in_the_order_of_their_texts(mock_llm, make_llm):
    mock_llm.embedding_function = lambda text: [float(text)]
    client = make_llm(embedding_batch=2)
    assert client.embed(["1", "2", "3"]) == [[1], [2], [3]]
    mock_llm.queue_raw_response({"data": [{"index": 1, "embedding": [2]}, {"index": 0, "embedding": [1]}]})
    assert client.embed(["a", "b"]) == [[1], [2]]
    assert capture_error(client.embed, ["a"]).code == "model_bad_reply"


def test_embedding_usage_includes_the_batches_before_an_error(mock_llm, make_llm):
    client = make_llm(embedding_batch=1, prices={"prompt": 1e6, "completion": 0})
    body = {"data": [{"embedding": [1]}], "usage": {"prompt_tokens": 3}}
    mock_llm.queue_raw_response(body).queue_raw_response(body)
    assert client.create_embeddings(["a", "b"]).usage == Usage(6, 0, 6)
    mock_llm.queue_raw_response(body).queue_error(401)
    assert capture_error(client.create_embeddings, ["a", "b"]).usage == Usage(3, 0, 3)
    mock_llm.queue_raw_response(body).queue_raw_response(body | {"data": [{"embedding": [1, 2]}]})
    error = capture_error(client.create_embeddings, ["a", "b"])
    assert (error.code, error.usage) == ("model_bad_reply", Usage(6, 0, 6))


def test_all_methods_reuse_one_connection(mock_llm, make_llm):
    client = make_llm()
    mock_llm.queue_error(500).queue_completion(SAMPLE_PLOT)
    assert client.complete(HELLO).text == join_content(client.stream(BODY)) == SAMPLE_PLOT
    assert client.list_models() == ["mock"]
    assert mock_llm.connection_count == 1


def test_concurrent_threads_each_get_the_matching_reply(mock_llm, make_llm):
    barrier = threading.Barrier(50, timeout=20)
    mock_llm.queue_reply(lambda body: (barrier.wait(), body["user"])[1])
    client, users = make_llm(), [str(n) for n in range(100)]
    with ThreadPoolExecutor(50) as pool:
        assert list(pool.map(lambda user: client.complete(HELLO, user=user).text, users)) == users
    assert mock_llm.connection_count == 50


GREENLET_SCRIPT = """
from gevent import monkey; monkey.patch_all()
import sys, gevent
from panguan.llm_client import LLMClient, ModelSettings
client = LLMClient(ModelSettings(base_url=sys.argv[1], retries=0))
streams = [job.get() for job in [gevent.spawn(client.stream, {}) for _ in range(200)]]
readers = [gevent.spawn(list, stream) for stream in streams]
gevent.sleep(0.1)
for stream in streams:
    stream.close()
print(sum(reader.get(timeout=5) == [] for reader in readers))
"""


def test_greenlets_open_and_close_hundreds_of_streams(mock_llm):
    mock_llm.queue_completion("好", chunk_interval=60)
    process = subprocess.run(
        [sys.executable, "-c", GREENLET_SCRIPT, mock_llm.base_url], capture_output=True, timeout=60
    )
    assert process.stdout.strip() == b"200", process.stderr


def test_proxy_is_used_except_for_loopback(mock_llm, make_llm, monkeypatch):
    with MockLLMServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.base_url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "none")
        make_llm().complete(HELLO)
        # The client does not recognize this form of the loopback address, so it uses the proxy.
        proxied_url = f"http://127.1:{mock_llm.port}/v1"
        make_llm(base_url=proxied_url).complete(HELLO)
    assert (len(mock_llm.paths), proxy.paths) == (1, [f"{proxied_url}/chat/completions"])


@pytest.mark.skipif(not shutil.which("openssl"), reason="makes its certificate with the openssl command")
def test_tls_checks_the_certificate_and_its_name_and_keeps_the_deadline(make_llm, tmp_path, monkeypatch):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=mock -addext"
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    with MockLLMServer(tls=context) as model:
        assert "not trusted" in capture_error(make_llm(base_url=model.base_url).chat, BODY).message
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "cert"))
        wrong_host_client = make_llm(base_url=model.base_url.replace("127.0.0.1", "localhost"))
        assert "not trusted" in capture_error(wrong_host_client.chat, BODY).message
        assert join_content(make_llm(base_url=model.base_url).stream(BODY)) == SAMPLE_PLOT
        model.queue_raw_response(" " * 500, body_byte_interval=0.02)
        assert capture_error(make_llm(base_url=model.base_url, timeout=0.3).chat, BODY).code == "model_timeout"


def test_has_buffered_event_reports_received_events(mock_llm):
    client = LLMClient(ModelSettings(base_url=mock_llm.base_url))
    for chunk_interval, expected in ((0, True), (0.2, False)):
        mock_llm.queue_completion(chunks=["一", "二"], chunk_interval=chunk_interval)
        with client.stream({"messages": []}) as stream:
            next(stream)
            assert stream.has_buffered_event is expected
            assert next(stream).choices[0].content == "二"
        assert not stream.has_buffered_event
    client.close()
