"""Streamed responses (server-sent events)."""

import contextlib
import re
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from typing import cast

import urllib3

from panguan.http_client import NETWORK_ERRORS, DeadlineConnection, DeadlineReader, close_response
from panguan.llm.errors import ModelError, classify_network_error
from panguan.llm.responses import build_chunk, iter_body_blocks, parse_body, read_complete_chunk
from panguan.llm.results import Chunk, Usage
from panguan.llm.settings import ModelSettings


class Stream(Iterator[Chunk], contextlib.AbstractContextManager["Stream", None]):
    """Yields chunks as they arrive. It raises ModelError if the response ends before each choice has a finish_reason.

    `model` and `usage` are the latest values that the server has reported.
    """

    def __init__(self, response: urllib3.HTTPResponse, settings: ModelSettings, model: str, start_time: float) -> None:
        self.model = model
        self.usage = Usage()
        self._response, self._settings, self._prices = response, settings, settings.get_prices(model)
        self._stream_deadline = start_time + settings.stream_timeout
        self._is_closed = False
        self._read_lock = threading.Lock()
        self._chunks: Generator[Chunk]
        self._reader: DeadlineReader | None = None
        if re.search("/json|html", response.headers.get("content-type", "")):
            # The body is an error with HTTP 200, or the server ignores `stream` and sends a complete response.
            complete_chunk = read_complete_chunk(response, settings, model)
            for choice in complete_chunk.choices:
                choice.finish_reason = choice.finish_reason or "stop"
            self._chunks = (chunk for chunk in [complete_chunk])
        else:
            self._reader = cast(DeadlineConnection, response.connection).reader
            self._chunks = self._receive_chunks(self._reader)

    @property
    def has_buffered_event(self) -> bool:
        """Whether part of the next event is in the buffer, so that a slow consumer can take several chunks at once."""
        return self._reader is not None and b"data:" in self._reader.peek_buffer()

    def __next__(self) -> Chunk:
        try:
            with self._read_lock:
                if self._is_closed:
                    raise StopIteration
                chunk = next(self._chunks)
        except BaseException as error:
            was_closed = self._is_closed
            self.close()
            if was_closed and isinstance(error, (ModelError, *NETWORK_ERRORS)):
                raise StopIteration from None
            if isinstance(error, NETWORK_ERRORS):
                name = "stream_timeout" if time.monotonic() >= self._stream_deadline else "timeout"
                raise classify_network_error(error, f"llm.{name} is {getattr(self._settings, name):g} s") from None
            raise
        self.model, self.usage = chunk.model, chunk.usage or self.usage
        return chunk

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection, which stops the generation. A thread that is blocked in `next` gets StopIteration."""
        self._is_closed = True
        if self._response.connection is not None:
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                self._response.shutdown()
        with self._read_lock:
            self._chunks.close()
            close_response(self._response)

    def _receive_chunks(self, reader: DeadlineReader) -> Generator[Chunk]:
        settings = self._settings
        reader.deadline = min(reader.deadline, self._stream_deadline)
        blocks = iter_body_blocks(self._response, settings.max_stream_bytes, "max_stream_bytes")
        is_finished: dict[int, bool] = {}
        for data in _iter_sse_data(blocks):
            if data == b"[DONE]":
                break
            if not data:
                continue
            chunk = build_chunk(parse_body(data, settings), self.model, self._prices)
            # A chunk with only empty choices is a keep-alive, and does not extend the deadline.
            chunk.choices = [
                c for c in chunk.choices if c.content or c.reasoning or c.refusal or c.tool_calls or c.finish_reason
            ]
            for choice in chunk.choices:
                is_finished[choice.index] = is_finished.get(choice.index) or bool(choice.finish_reason)
            if chunk.choices or chunk.usage:
                yield chunk
            if chunk.choices:
                reader.deadline = min(time.monotonic() + settings.timeout, self._stream_deadline)
        if not is_finished or not all(is_finished.values()):
            raise ModelError("model_bad_reply", "the stream ended with no finish_reason", upstream_status=200)
        # Reading the end of the body returns the connection to the pool. That justifies only a short timeout.
        reader.deadline = time.monotonic() + 0.05
        with contextlib.suppress(*NETWORK_ERRORS):
            next(blocks, None)


def _iter_sse_data(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each event's data. Lines are split as bytes, because decoded text also splits at U+0085 and U+2028."""
    line_parts: list[bytes] = []
    data_lines: list[bytes] = []
    is_after_cr = False
    for block in blocks:
        lines = (block.removeprefix(b"\n") if is_after_cr else block).splitlines(keepends=True)
        is_after_cr = block.endswith(b"\r")
        for line in lines:
            line_parts.append(line)
            if not line.endswith((b"\n", b"\r")):
                continue
            line = b"".join(line_parts).removeprefix(b"\xef\xbb\xbf").strip()
            line_parts.clear()
            if line.startswith(b"data:"):
                data_lines.append(line[5:].lstrip())
            elif line.startswith(b"error:"):  # llama.cpp
                data_lines.append(b'{"error":%b}' % line[6:])
            elif not line and data_lines:
                yield b"\n".join(data_lines)
                data_lines.clear()
    if (line := b"".join(line_parts)).startswith(b"data:"):
        data_lines.append(line[5:].strip())
    if data_lines:
        yield b"\n".join(data_lines)
