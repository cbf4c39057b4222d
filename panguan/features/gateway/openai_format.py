"""OpenAI's response formats. They are built from judged fields only, so no other model output reaches the client."""

import logging
import re
import time
from collections.abc import Generator
from contextlib import closing
from typing import Any

import msgspec

from panguan.auth import generate_request_id
from panguan.errors import ClientDisconnectedError, PanguanError
from panguan.features.gateway.chat_completions import ChatCompletionHandler
from panguan.llm_client import Choice, ToolCall, Usage

_encode_json = msgspec.json.Encoder().encode
_log = logging.getLogger(__name__)
_FINISH_REASONS = ("stop", "length", "tool_calls", "content_filter", "function_call")
_TOOL_CALL_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
# While text is buffered, an empty chunk at this interval keeps proxies from closing the connection.
_KEEP_ALIVE_SECONDS = 2


def build_error_body(error: PanguanError) -> dict[str, Any]:
    error_type = _ERROR_TYPES.get(error.status, "invalid_request_error" if error.status < 500 else "server_error")
    return {"error": {"message": error.message, "type": error_type, "param": None, "code": error.code}}


def create_completion(chat: ChatCompletionHandler) -> dict[str, Any]:
    chat.run_completion()
    choices = [
        {
            "index": choice.index,
            "message": {"role": "assistant", "content": choice.content} | _format_message_fields(choice),
            "logprobs": None,
            "finish_reason": _get_finish_reason(choice),
        }
        for choice in chat.final_choices
    ]
    response = _build_envelope(chat, "chat.completion", int(time.time()), choices)
    return response | {"usage": _format_usage(chat.usage), "panguan": chat.enforcement.strictest_decision}


def stream_events(chat: ChatCompletionHandler) -> Generator[bytes]:
    """Server-sent events. The first item is empty: a failure up to there is raised, and a later one is an event."""
    created = int(time.time())
    started_indexes: set[int] = set()

    def encode_event(choices: list[dict[str, Any]], **extra: Any) -> bytes:
        return b"data: %b\n\n" % _encode_json(_build_envelope(chat, "chat.completion.chunk", created, choices) | extra)

    def encode_delta(choice: Choice) -> bytes:
        fields = _format_message_fields(choice, is_delta=True) or {"content": ""}
        if choice.index not in started_indexes:
            started_indexes.add(choice.index)
            fields["role"] = "assistant"
        return encode_event([{"index": choice.index, "delta": fields, "finish_reason": None}])

    with closing(chat.stream_choices()) as stream:
        next(stream)
        yield b""
        try:
            yield encode_delta(Choice())
            last_write_time = time.monotonic()
            for deltas in stream:
                if deltas or time.monotonic() - last_write_time > _KEEP_ALIVE_SECONDS:
                    yield b"".join(map(encode_delta, deltas or [Choice()]))
                    last_write_time = time.monotonic()
        except ClientDisconnectedError:
            return
        except Exception as error:
            if not isinstance(error, PanguanError):
                _log.exception("Request %s failed", chat.enforcement.pipeline.request.request_id)
                error = PanguanError("Panguan failed. Its log has the cause.")
            yield b"data: %b\n\n" % _encode_json(build_error_body(error))
            return
    final_events = [encode_delta(choice) for choice in chat.final_choices]
    for choice in chat.final_choices:
        finish = {"index": choice.index, "delta": {}, "finish_reason": _get_finish_reason(choice)}
        final_events.append(encode_event([finish], panguan=chat.enforcement.strictest_decision))
    if chat.include_usage and (usage := _format_usage(chat.usage)):
        final_events.append(encode_event([], usage=usage))
    yield b"".join([*final_events, b"data: [DONE]\n\n"])


def _build_envelope(chat: ChatCompletionHandler, object_type: str, created: int, choices: list[Any]) -> dict[str, Any]:
    completion_id = f"chatcmpl-{chat.enforcement.pipeline.request.request_id}"
    return {"id": completion_id, "object": object_type, "created": created, "model": chat.model, "choices": choices}


def _format_message_fields(choice: Choice, is_delta: bool = False) -> dict[str, Any]:
    texts = {"content": choice.content, "reasoning_content": choice.reasoning, "refusal": choice.refusal}
    fields: dict[str, Any] = {name: text for name, text in texts.items() if text}
    for call in choice.tool_calls:
        if call.type == "function_call":
            fields["function_call"] = {"name": call.name, "arguments": call.arguments}
        else:
            index_field = {"index": call.index} if is_delta else {}
            fields.setdefault("tool_calls", []).append(_format_tool_call(call) | index_field)
    return fields


def _format_tool_call(call: ToolCall) -> dict[str, Any]:
    call_id = call.id if _TOOL_CALL_ID.fullmatch(call.id) else f"call_{generate_request_id()}"
    function = {"name": call.name, "input" if call.type == "custom" else "arguments": call.arguments}
    return {"id": call_id, "type": call.type, call.type: function}


def _get_finish_reason(choice: Choice) -> str:
    if choice.finish_reason in _FINISH_REASONS:
        return choice.finish_reason
    return "tool_calls" if choice.tool_calls else "stop"


def _format_usage(usage: Usage) -> dict[str, int] | None:
    prompt, completion = usage.prompt_tokens, usage.completion_tokens
    if prompt is None or completion is None:
        return None
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": prompt + completion}
