"""An OpenAI-compatible server on loopback, with scripted responses and failures.

    with MockLLMServer() as server:
        server.queue_completion("第一次。").queue_completion("以后每次。")  # the last response in the queue repeats
        server.queue_completion(chunks=["赌", "博"], chunk_interval=0.1)  # streamed if the request sets `stream`
        server.queue_completion(tool_calls=[{"name": "pay", "arguments": {"amount": 5}}])
        server.queue_error(429, "rate_limit_exceeded", headers={"Retry-After": "1"})
        server.queue_raw_response("<html>", status=502, body_byte_interval=0.1)  # any status, body and headers
        server.queue_reply(lambda body: body["messages"][-1]["content"])

`python -m tests.mock_llm PORT` serves until it is stopped.
"""

import argparse
import asyncio
import contextlib
import json
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

SAMPLE_PLOT = (
    "外门弟子林川被师兄夺走灵根，扔下断魂崖。崖底的残剑认他为主，他从头修仙，三年不问寒暑。"
    "宗门大比那天，他戴着面具连胜九场，完成逆袭，剑尖直指师兄的咽喉。就在复仇将成之际，师兄却笑着扯开衣襟，"
    "胸口爬满黑色的咒纹。原来那条灵根早被掌门种下夺舍之咒，师兄抢走它，是替他赴死。高台上的掌门缓缓起身，"
    "满山钟声齐鸣。林川收回长剑，把师兄护在身后，转身望向那个养育了自己十八年的人，轻声说这一回换我来挡。"
)


@dataclass
class MockCompletion:
    """A valid chat completion. It is streamed if the request sets `stream`."""

    text: str | None = None
    finish_reason: str | None = "auto"  # "stop", or "tool_calls" when there are some; None ends a stream without one
    tool_calls: list | None = None  # each {"name", "arguments"} or in OpenAI's own shape
    chunks: list | None = None  # a str is content, a dict is an event, bytes are sent raw. Default: 4 characters each
    reasoning: str | None = None
    refusal: str | None = None
    usage: tuple | None = (10, 20)
    delay: float = 0  # seconds before the first byte
    chunk_interval: float = 0  # seconds between chunks


@dataclass
class RawResponse:
    """An arbitrary HTTP response."""

    body: object = b""  # bytes, str, a dict for JSON, or a list of bytes or str that are written separately
    status: int | None = 200  # None closes the connection without a response
    headers: dict = field(default_factory=dict)
    delay: float = 0
    chunk_interval: float = 0  # seconds between the items of a list body
    body_byte_interval: float = 0  # seconds between the bytes of the body
    header_byte_interval: float = 0  # seconds between the bytes of the status line and headers
    chunked: bool = True  # if False, a list body ends by closing the connection
    truncated: bool = False  # close the connection before the end of the body


def _to_bytes(value):
    if isinstance(value, dict):
        value = json.dumps(value, ensure_ascii=False)
    return value.encode("utf-8", "backslashreplace") if isinstance(value, str) else value


def encode_sse_event(data):
    return b"data: %b\n\n" % _to_bytes(data)


def _split_text(text, size=4):
    return [text[start : start + size] for start in range(0, len(text or ""), size)]


def _build_tool_call(index, call):
    function = call.get("function", call)
    arguments = function.get("arguments", {})
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    function = {"name": function["name"], "arguments": arguments}
    return {"id": call.get("id", f"call_{index}"), "type": "function", "function": function}


def _render_completion(completion, request):
    calls = [_build_tool_call(index, call) for index, call in enumerate(completion.tool_calls or ())]
    finish_reason = (
        ("tool_calls" if calls else "stop") if completion.finish_reason == "auto" else completion.finish_reason
    )
    common_fields = {"id": "chatcmpl-mock", "created": 1700000000, "model": request.get("model", "mock")}
    usage = completion.usage and {
        "prompt_tokens": completion.usage[0],
        "completion_tokens": completion.usage[1],
        "total_tokens": sum(completion.usage),
    }
    indexes = range(request.get("n") or 1)
    if not request.get("stream"):
        text = completion.text
        if text is None and completion.chunks:
            text = "".join(chunk for chunk in completion.chunks if isinstance(chunk, str))
        extras = {"reasoning_content": completion.reasoning, "refusal": completion.refusal, "tool_calls": calls}
        message = {"role": "assistant", "content": text} | {name: value for name, value in extras.items() if value}
        choices = [{"index": index, "message": message, "finish_reason": finish_reason} for index in indexes]
        return RawResponse(
            common_fields | {"object": "chat.completion", "choices": choices, "usage": usage}, delay=completion.delay
        )

    common_fields["object"] = "chat.completion.chunk"
    events = []

    def add_delta(delta, finish_reason=None):
        events.extend(
            encode_sse_event(
                common_fields | {"choices": [{"index": index, "delta": delta, "finish_reason": finish_reason}]}
            )
            for index in indexes
        )

    add_delta({"role": "assistant", "content": ""})
    for name, text in (("reasoning_content", completion.reasoning), ("refusal", completion.refusal)):
        for piece in _split_text(text):
            add_delta({name: piece})
    for piece in _split_text(completion.text) if completion.chunks is None else completion.chunks:
        if isinstance(piece, str):
            add_delta({"content": piece})
        else:
            events.append(encode_sse_event(piece) if isinstance(piece, dict) else piece)
    for index, call in enumerate(calls):
        add_delta({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        for piece in _split_text(call["function"]["arguments"]):
            add_delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    if finish_reason:
        add_delta({}, finish_reason)
        if usage and (request.get("stream_options") or {}).get("include_usage"):
            events.append(encode_sse_event(common_fields | {"choices": [], "usage": usage}))
        events.append(encode_sse_event("[DONE]"))
    return RawResponse(
        events,
        headers={"Content-Type": "text/event-stream"},
        delay=completion.delay,
        chunk_interval=completion.chunk_interval,
    )


def _embed_character_counts(text):
    """Texts that share characters get similar vectors."""
    vector = [0.0] * 64
    for character in text:
        vector[zlib.crc32(_to_bytes(character)) % 64] += 1
    return vector


class MockLLMServer:
    def __init__(self, port=0, *, record=True, tls=None):
        self.requests = []  # the JSON bodies received
        self.headers = []  # of every request, names in lower case
        self.paths = []
        self.connection_count = 0  # accepted so far
        self.client_disconnected = threading.Event()  # set when a client disconnects before its response is complete
        self.embedding_function = _embed_character_counts  # text -> vector
        self.models = ["mock"]
        self._port, self._records_requests, self._tls_context = port, record, tls
        self._reply_queue = []
        self._last_reply = MockCompletion(SAMPLE_PLOT)

    def queue_completion(self, text=None, **options):
        return self.queue_reply(MockCompletion(text, **options))

    def queue_raw_response(self, body=b"", **options):
        """When a RawResponse is next in the queue, it is also the response to /embeddings and /models."""
        return self.queue_reply(RawResponse(body, **options))

    def queue_error(self, status, code=None, message="The mock model failed.", **options):
        return self.queue_raw_response({"error": {"code": code, "message": message}}, status=status, **options)

    def queue_reply(self, reply):
        """Queue a str, MockCompletion or RawResponse, or a function of the request body that returns one of them."""
        self._reply_queue.append(reply)
        return self

    def __enter__(self):
        ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._run_server(ready)), daemon=True)
        self._thread.start()
        if not ready.wait(10):
            raise RuntimeError(f"The mock model could not listen on port {self._port}.")
        return self

    def __exit__(self, *_):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._stop_event.set)
            self._thread.join(10)

    async def _run_server(self, ready):
        self._loop, self._stop_event = asyncio.get_running_loop(), asyncio.Event()
        self._loop.set_default_executor(ThreadPoolExecutor(1024))
        # asyncio sets TCP_NODELAY itself.
        server = await asyncio.start_server(
            self._handle_connection, "127.0.0.1", self._port, backlog=4096, ssl=self._tls_context
        )
        self.port = server.sockets[0].getsockname()[1]
        self.base_url = f"{'https' if self._tls_context else 'http'}://127.0.0.1:{self.port}/v1"
        ready.set()
        await self._stop_event.wait()
        server.close()

    async def _handle_connection(self, reader, writer):
        self.connection_count += 1
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError, asyncio.CancelledError):
            while True:
                request_line, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").strip().split("\r\n")
                headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
                data = await reader.readexactly(int(headers.get("content-length", 0)))
                body, path = json.loads(data or "{}"), request_line.split()[1]
                if self._records_requests:
                    self.headers.append(headers)
                    self.paths.append(path)
                    self.requests += [body] if data else []
                reply = await self._select_response(path.partition("?")[0], body)
                try:
                    keep_alive = await self._write_response(reply, reader, writer)
                except OSError:
                    self.client_disconnected.set()
                    return
                if not keep_alive or headers.get("connection") == "close":
                    return

    async def _select_response(self, path, body):
        if not isinstance(self._reply_queue[0] if self._reply_queue else self._last_reply, RawResponse):
            if path.endswith("/models"):
                models = [{"id": name, "object": "model", "created": 0, "owned_by": "mock"} for name in self.models]
                return RawResponse({"object": "list", "data": models})
            if path.endswith("/embeddings"):
                texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
                data = [
                    {"object": "embedding", "index": index, "embedding": self.embedding_function(text)}
                    for index, text in enumerate(texts)
                ]
                return RawResponse({"object": "list", "model": body.get("model"), "data": data})
            if not path.endswith("/chat/completions"):
                return RawResponse({"error": {"message": "No such route."}}, status=404)
        if self._reply_queue:
            self._last_reply = self._reply_queue.pop(0)
        reply = self._last_reply
        if callable(reply):
            reply = await asyncio.to_thread(reply, body)  # The function may block.
        if isinstance(reply, RawResponse):
            return reply
        return _render_completion(reply if isinstance(reply, MockCompletion) else MockCompletion(reply), body)

    async def _write_response(self, response, reader, writer):
        """Return whether the connection can serve another request."""

        async def sleep_while_connected(seconds):
            # A waiting client sends nothing, so a readable socket means that it has disconnected.
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await reader.read(1)
                raise ConnectionResetError

        if response.delay:
            await sleep_while_connected(response.delay)
        if response.status is None:
            return False
        headers = {"Content-Type": "application/json"}
        keep_alive = not response.truncated
        if not isinstance(response.body, list):
            pieces = [_to_bytes(response.body)]
            headers["Content-Length"] = len(pieces[0]) + response.truncated
        elif response.chunked:
            pieces = [b"%x\r\n%b\r\n" % (len(piece), piece) for piece in map(_to_bytes, response.body) if piece]
            pieces[-1:] = [b"".join(pieces[-1:]) + (b"" if response.truncated else b"0\r\n\r\n")]
            headers["Transfer-Encoding"] = "chunked"
        else:
            pieces, keep_alive = [_to_bytes(piece) for piece in response.body], False
            headers["Connection"] = "close"
        lines = "".join(f"{name}: {value}\r\n" for name, value in (headers | response.headers).items())
        head = f"HTTP/1.1 {response.status} Mock\r\n{lines}\r\n".encode("latin-1")

        def schedule_writes(parts, part_interval, byte_interval):
            return (
                [(byte_interval, bytes([byte])) for byte in b"".join(parts)]
                if byte_interval
                else [(part_interval, part) for part in parts]
            )

        if response.chunk_interval or response.body_byte_interval or response.header_byte_interval:
            steps = schedule_writes([head], 0, response.header_byte_interval)
            steps += schedule_writes(pieces, response.chunk_interval, response.body_byte_interval)
        else:
            steps = [(0, head + b"".join(pieces))]
        for seconds, data in steps:
            if seconds:
                await sleep_while_connected(seconds)
            writer.write(data)
            await writer.drain()
        return keep_alive


def main():
    parser = argparse.ArgumentParser(description="Serve one reply to every request, and print the base URL.")
    parser.add_argument("port", type=int, help="0 selects a free port")
    parser.add_argument("--text", default=SAMPLE_PLOT)
    parser.add_argument("--delay", type=float, default=0, help="seconds before each reply")
    parser.add_argument("--gap", type=float, default=0, help="seconds between streamed chunks")
    options = parser.parse_args()
    with MockLLMServer(options.port, record=False) as server, contextlib.suppress(KeyboardInterrupt):
        server.queue_completion(options.text, delay=options.delay, chunk_interval=options.gap)
        print(server.base_url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
