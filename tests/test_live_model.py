"""Tests against a real llama.cpp server, whose `grammar` parameter forces even a tiny model to output a known text."""

import json
import os

import pytest

from panguan.features.generation.defects import has_repetition_loop
from panguan.llm_client import LLMClient, ModelError, ModelSettings, join_tool_calls

BASE_URL = os.environ.get("PANGUAN_LIVE_LLM", "")
pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not BASE_URL, reason="set PANGUAN_LIVE_LLM to the base URL of a llama.cpp server"),
]
HELLO = [{"role": "user", "content": "Say hello."}]


def build_grammar(text):
    return f"root ::= {json.dumps(text, ensure_ascii=False)}"


@pytest.fixture
def client():
    client = LLMClient(ModelSettings(base_url=BASE_URL, timeout=120, prices={"prompt": 1, "completion": 2}))
    yield client
    client.close()


def test_completion_has_text_usage_and_cost(client):
    completion = client.complete(HELLO, grammar=build_grammar("公司充值。"))
    assert (completion.text, completion.finish_reason) == ("公司充值。", "stop")
    assert completion.model in client.list_models()
    assert completion.usage.cost > 0


def test_stream_preserves_chinese_characters(client):
    with client.stream({"messages": HELLO, "grammar": build_grammar("公司充值。")}) as stream:
        choices = [choice for chunk in stream for choice in chunk.choices]
    assert "".join(choice.content or "" for choice in choices) == "公司充值。"
    assert choices[-1].finish_reason == "stop"
    assert stream.usage.completion_tokens > 0


def test_truncated_reply_finishes_with_length_and_its_loop_is_detected(client):
    # A token can be a single character, and 120 of those still make more words than the shortest loop has.
    completion = client.complete(HELLO, grammar='root ::= "go on " root', max_tokens=120)
    assert completion.finish_reason == "length"
    assert has_repetition_loop(completion.text)


def test_json_object_is_parsed(client):
    schema = {"type": "object", "properties": {"ok": {"const": True}}, "required": ["ok"]}
    value, _ = client.complete_json(HELLO, response_format={"type": "json_object", "schema": schema}, temperature=0)
    assert value == {"ok": True}


def test_joined_tool_call_deltas_equal_the_complete_call(client):
    parameters = {"type": "object", "properties": {"city": {"type": "string", "enum": ["Paris"]}}, "required": ["city"]}
    call = {"id": "1", "type": "function", "function": {"name": "weather", "arguments": '{"city": "Paris"}'}}
    question = {"role": "user", "content": "What is the weather in Paris?"}
    # A tiny model calls a tool only if the prompt contains examples of the call.
    example = [question, {"role": "assistant", "content": "", "tool_calls": [call]}]
    body = {
        "messages": [*example, *example, question],
        "tools": [{"type": "function", "function": {"name": "weather", "parameters": parameters}}],
        "tool_choice": "required",
        "temperature": 0,
        "max_tokens": 100,
    }
    complete_call = client.chat(body).choices[0].tool_calls[0]
    choices = [choice for chunk in client.stream(body) for choice in chunk.choices]
    joined_call = join_tool_calls(delta for choice in choices for delta in choice.tool_calls)[0]
    assert complete_call.name == joined_call.name == "weather"
    assert json.loads(complete_call.arguments) == json.loads(joined_call.arguments) == {"city": "Paris"}


def test_overlong_prompt_is_a_bad_request(client):
    with pytest.raises(ModelError, match="too long") as exc_info:
        client.complete([{"role": "user", "content": "word " * 150_000}])
    assert exc_info.value.code == "model_bad_request"
