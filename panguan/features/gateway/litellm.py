"""LiteLLM's generic guardrail."""

from collections import defaultdict
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from panguan.features.gateway.enforcement import Enforcement
from panguan.features.gateway.partial_outputs import record_deduplicated_decision
from panguan.features.gateway.request_filter import Message, evaluate_request_messages, iter_text_fields
from panguan.features.gateway.tool_calls import build_tool_call_subject
from panguan.llm_client import ToolCall
from panguan.models import Subject
from panguan.validation import check_length


class GuardrailFunction(Struct):
    name: str | None = None
    arguments: str | None = None
    # A custom tool's arguments.
    input: str | None = None


class GuardrailToolCall(Struct):
    function: GuardrailFunction | None = None
    custom: GuardrailFunction | None = None


class GuardrailRequestData(Struct):
    user_api_key_end_user_id: str | int | None = None


class GuardrailRequest(Struct):
    input_type: Literal["request", "response"]
    texts: Annotated[list[str], Meta(max_length=4096)] | None = None
    tool_calls: Annotated[list[GuardrailToolCall], Meta(max_length=4096)] | None = None
    tools: list[Any] | None = None
    structured_messages: list[dict[str, Any]] | None = None
    litellm_call_id: str | None = None
    litellm_trace_id: str | None = None
    request_data: GuardrailRequestData | None = None


class GuardrailReply(Struct, omit_defaults=True):
    action: Literal["NONE", "BLOCKED", "GUARDRAIL_INTERVENED"]
    blocked_reason: str | None = None
    texts: list[str] | None = None


def apply_guardrail(enforcement: Enforcement, request: GuardrailRequest) -> GuardrailReply:
    tool_calls = [
        ToolCall(name=function.name or "", arguments=function.arguments or function.input or "")
        for tool_call in request.tool_calls or ()
        for function in (tool_call.function, tool_call.custom)
        if function
    ]
    filter_texts = _filter_request if request.input_type == "request" else _filter_response
    texts = filter_texts(enforcement, request, tool_calls)
    enforcement.pipeline.commit_decisions()
    if texts is None:
        return GuardrailReply("BLOCKED", enforcement.withheld_message)
    if texts == (request.texts or []):
        return GuardrailReply("NONE")
    return GuardrailReply("GUARDRAIL_INTERVENED", texts=texts)


def _filter_request(enforcement: Enforcement, request: GuardrailRequest, calls: list[ToolCall]) -> list[str] | None:
    """Return the masked texts, or None to block. LiteLLM can rewrite only `texts`, so a mask elsewhere blocks."""
    roles: defaultdict[str, list[object]] = defaultdict(list)
    for message in reversed(request.structured_messages or ()):
        for field in iter_text_fields(message, message.keys() & {"content"}):
            roles[field.text].append(message.get("role"))
    messages = [{"role": roles[text].pop() if roles[text] else "user", "content": text} for text in request.texts or ()]
    functions = [{"name": call.name, "arguments": call.arguments} for call in calls]
    history: Message = {"role": "assistant", "tool_calls": [dict(function) for function in functions]}
    parameters = {"tools": request.tools}
    is_allowed = evaluate_request_messages(enforcement, [history, *messages], parameters)
    if is_allowed and history["tool_calls"] == functions and parameters["tools"] == request.tools:
        return [str(message["content"]) for message in messages]
    return None


def _filter_response(enforcement: Enforcement, request: GuardrailRequest, calls: list[ToolCall]) -> list[str] | None:
    texts = request.texts or []
    subjects = [build_tool_call_subject(enforcement, call) for call in calls]
    for text in (*texts, *(subject.content for subject in subjects)):
        check_length("A text", text, enforcement.limits.content_chars)
    is_blocked = False
    masked_texts = list(texts)
    for index, text in enumerate(texts):
        if not text and calls:
            continue
        pending = enforcement.pipeline.evaluate_subject(Subject(text))
        if request.litellm_call_id:
            decision = record_deduplicated_decision(enforcement, pending, f"{request.litellm_call_id}:{index}")
        else:
            decision = enforcement.add_decision(pending, "model")
        is_blocked |= enforcement.should_withhold(decision.action)
        masked_texts[index] = decision.content or ""
    for subject in subjects:
        decision = enforcement.judge_subject(subject, "model")
        is_blocked |= enforcement.should_withhold(decision.action) or bool(decision.mask_spans or decision.facts)
    return None if is_blocked else masked_texts
