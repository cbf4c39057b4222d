"""Parsing of the response bodies of OpenAI-compatible providers."""

import contextlib
import re
from collections.abc import Iterator
from typing import Any

import msgspec
import urllib3

from panguan.http_client import READ_SIZE
from panguan.llm.errors import OBJECT_DECODER, ModelError, classify_api_error, decode_json
from panguan.llm.results import Choice, Chunk, ToolCall, Usage
from panguan.llm.settings import ModelSettings, TokenPrices

_ERROR_FINISH_REASONS = {"error", "abort", "network_error", "insufficient_system_resource"}
_REASONING_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>", re.IGNORECASE)


class _RawFunction(msgspec.Struct):
    name: str | None = None
    arguments: Any = None
    input: str | None = None

    def to_tool_call(self, index: int, call_id: str | None, call_type: str) -> ToolCall:
        arguments = self.input or ("" if self.arguments is None else self.arguments)
        text = arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode()
        return ToolCall(index, call_id or "", self.name or "", text, call_type)


class _RawToolCall(msgspec.Struct):
    index: int | None = None
    id: str | None = None
    function: _RawFunction | None = None
    custom: _RawFunction | None = None


class _RawContentPart(msgspec.Struct):
    type: str = "text"
    text: str | None = None
    refusal: str | None = None


class _RawMessage(msgspec.Struct):
    content: str | list[str | _RawContentPart] | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None
    refusal: str | None = None
    tool_calls: list[_RawToolCall] | None = None
    function_call: _RawFunction | None = None


class _RawChoice(msgspec.Struct):
    index: int | None = None
    message: _RawMessage | None = None
    delta: _RawMessage | None = None
    finish_reason: str | None = None
    usage: Any = None

    def to_choice(self, default_index: int) -> Choice:
        message = self.delta or self.message or _RawMessage()
        content, refusal = message.content, message.refusal
        if isinstance(content, list):
            parts = [_RawContentPart(text=part) if isinstance(part, str) else part for part in content]
            content = "".join(part.text or "" for part in parts if part.type in ("text", "output_text"))
            refusal = refusal or "".join(part.refusal or "" for part in parts)
        calls = [
            (call.custom or call.function or _RawFunction()).to_tool_call(
                index if call.index is None else call.index, call.id, "custom" if call.custom else "function"
            )
            for index, call in enumerate(message.tool_calls or ())
        ]
        if not calls and (legacy_call := message.function_call) and (legacy_call.name or legacy_call.arguments):
            calls = [legacy_call.to_tool_call(0, None, "function_call")]
        finish_reason = self.finish_reason
        if finish_reason in _ERROR_FINISH_REASONS:
            raise ModelError("model_error", f"it finished with {finish_reason}", upstream_status=200, retryable=True)
        finish_reason = {"sensitive": "content_filter", "": None, "null": None}.get(finish_reason or "", finish_reason)
        index = default_index if self.index is None else self.index
        reasoning = message.reasoning_content or message.reasoning or None
        return Choice(index, content or None, reasoning, refusal or None, calls, finish_reason)


class _RawDataItem(msgspec.Struct):
    id: str | None = None
    index: int | None = None
    embedding: list[float] | None = None


class ResponseBody(msgspec.Struct):
    id: str | int | None = None
    model: str | None = None
    choices: list[_RawChoice] | None = None
    data: list[_RawDataItem] | None = None
    usage: Any = None
    error: Any = None
    message: Any = None

    def get_vectors(self, count: int, dimension: int | None) -> list[list[float]]:
        """Return `count` embeddings in index order. Each must have the length `dimension`, or else of the first."""
        items = self.data or []
        by_index = {i if item.index is None else item.index: item.embedding for i, item in enumerate(items)}
        vectors = [by_index.get(index) or [] for index in range(count)]
        if len(items) != count or not vectors[0] or set(map(len, vectors)) != {dimension or len(vectors[0])}:
            raise ModelError("model_bad_reply", "its vectors do not match the texts", upstream_status=200)
        return vectors


_RESPONSE_DECODER = msgspec.json.Decoder(ResponseBody)


def parse_usage(raw_usage: object, prices: TokenPrices | None) -> Usage | None:
    if not isinstance(raw_usage, dict):
        return None
    counts = (raw_usage.get("prompt_tokens"), raw_usage.get("completion_tokens"))
    prompt, completion = (count if type(count) is int and 0 <= count < 1 << 31 else None for count in counts)
    if not prompt and not completion:
        return None  # A server that does not count tokens sends zeros.
    if prices is None or prompt is None or completion is None:
        return Usage(prompt, completion)
    return Usage(prompt, completion, (prompt * prices.prompt + completion * prices.completion) / 1e6)


def iter_body_blocks(response: urllib3.HTTPResponse, max_bytes: int, setting_name: str) -> Iterator[bytes]:
    """Yield the decompressed body in blocks, each as soon as it arrives."""
    size = 0
    while block := response.read1(READ_SIZE, decode_content=True):
        size += len(block)
        if size > max_bytes:
            detail = f"it exceeds llm.{setting_name}, which is {max_bytes}"
            raise ModelError("model_bad_reply", detail, upstream_status=response.status)
        yield block


def parse_body(data: bytes, settings: ModelSettings) -> ResponseBody:
    body = decode_json(data, _RESPONSE_DECODER)
    if body.error or (body.message and not body.choices and not body.data):
        raise classify_api_error(data, 200, {}, settings)
    return body


def read_body(response: urllib3.HTTPResponse, settings: ModelSettings) -> ResponseBody:
    return parse_body(b"".join(iter_body_blocks(response, settings.max_reply_bytes, "max_reply_bytes")), settings)


def build_chunk(body: ResponseBody, model: str, prices: TokenPrices | None) -> Chunk:
    raw_choices = body.choices or ()
    usage = parse_usage(body.usage or (raw_choices and raw_choices[0].usage), prices)
    choices = [choice.to_choice(index) for index, choice in enumerate(raw_choices)]
    return Chunk(str(body.id or ""), body.model or model, choices, usage)


def read_complete_chunk(response: urllib3.HTTPResponse, settings: ModelSettings, model: str) -> Chunk:
    """Read a response that is not streamed as a single Chunk."""
    body = read_body(response, settings)
    if not body.choices:
        raise ModelError("model_bad_reply", "it has no choices", upstream_status=200)
    return build_chunk(body, model, settings.get_prices(model))


def strip_reasoning(text: str) -> str:
    """Remove inline reasoning, even if the opening tag is in the chat template or the closing tag is missing."""
    parts: list[str] = []
    start, is_in_reasoning = 0, False
    for tag in _REASONING_TAG.finditer(text):
        is_closing_tag = bool(tag[1])
        if not is_in_reasoning and is_closing_tag:
            parts.clear()
        elif not is_in_reasoning:
            parts.append(text[start : tag.start()])
        start, is_in_reasoning = tag.end(), not is_closing_tag
    return "".join(parts if is_in_reasoning else [*parts, text[start:]]).strip()


def extract_json_object(text: str) -> dict[str, Any] | None:
    answer = strip_reasoning(text)
    sections = (answer, *answer.split("```")[1:2])
    non_list_sections = [part for part in sections if not part.partition("{")[0].rstrip().endswith("[")]
    candidates = [part[part.find("{") : part.rfind("}") + 1] for part in non_list_sections]
    for candidate in (text, *candidates):
        with contextlib.suppress(ModelError):
            return decode_json(candidate.encode(), OBJECT_DECODER)
    return None
