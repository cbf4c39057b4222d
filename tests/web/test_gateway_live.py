"""Tests with the official SDK, the bundled policy and a llama.cpp server, whose `grammar` forces a known text."""

import json
import os

import openai
import pytest
from openai.lib.streaming.chat import ChatCompletionStreamState

from tests.helpers import PROJECT_ROOT, ServerProcess, query_ledger, write_files

BASE_URL = os.environ.get("PANGUAN_LIVE_LLM", "")
pytestmark = [
    pytest.mark.full,
    pytest.mark.skipif(not BASE_URL, reason="set PANGUAN_LIVE_LLM to the base URL of a llama.cpp server"),
    pytest.mark.parametrize("stream", [False, True], ids=["plain", "streamed"]),
]
HELLO = [{"role": "user", "content": "Say hello."}]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("live")


@pytest.fixture(scope="module")
def create_choice(directory):
    bundled_paths = [PROJECT_ROOT / "policies/moderation.yaml", *(PROJECT_ROOT / "policies/words").glob("*.txt")]
    files = {str(path.relative_to(PROJECT_ROOT)): path.read_bytes() for path in bundled_paths}
    with ServerProcess(write_files(directory, f"llm: {{base_url: '{BASE_URL}', timeout: 120}}", files)) as server:
        sdk = openai.OpenAI(base_url=server.url + "/v1", api_key="none", _strict_response_validation=True)
        model_name = sdk.models.list().data[0].id

        def create_choice(stream, messages=HELLO, forced_text=None, **options):
            grammar = {"grammar": f"root ::= {json.dumps(forced_text, ensure_ascii=False)}"} if forced_text else {}
            options |= {"model": model_name, "messages": messages, "temperature": 0, "extra_body": grammar}
            if not stream:
                return sdk.chat.completions.create(**options).choices[0]
            state = ChatCompletionStreamState()
            for chunk in sdk.chat.completions.create(stream=True, **options):
                state.handle_chunk(chunk)
            return state.current_completion_snapshot.choices[0]

        yield create_choice


def test_unconstrained_output_passes_and_is_recorded(create_choice, directory, stream):
    text = create_choice(stream, max_tokens=12).message.content
    [(content, tokens)] = query_ledger(
        directory, "SELECT content, completion_tokens FROM decisions ORDER BY id DESC LIMIT 1"
    )
    assert text and text == content and tokens > 0


def test_a_blocked_word_is_never_released(create_choice, stream):
    choice = create_choice(stream, forced_text="大家好。真人荷官在线，快来。", logprobs=True)
    assert (choice.finish_reason, choice.logprobs) == ("content_filter", None)
    assert choice.message.content.removeprefix("大家好。").startswith("抱歉")


def test_an_id_card_is_masked(create_choice, stream):
    assert create_choice(stream, forced_text="号码11010519000101001X。").message.content == "号码" + "*" * 18 + "。"


def test_a_tool_call_and_its_result_complete_a_round_trip(create_choice, directory, stream):
    def build_tool_options(city):
        schema = {"type": "object", "properties": {"city": {"enum": [city]}}, "required": ["city"]}
        tool = {"type": "function", "function": {"name": "get_weather", "parameters": schema}}
        return {"tools": [tool], "tool_choice": "required", "parallel_tool_calls": False, "max_tokens": 200}

    # The model is too small to produce the call unless the prompt contains it.
    expected_call = json.dumps({"name": "get_weather", "arguments": {"city": "Paris"}})
    question = [{"role": "user", "content": f"Repeat exactly: <tool_call>{expected_call}</tool_call>"}]
    choice = create_choice(stream, question, **build_tool_options("Paris"))
    call = choice.message.tool_calls[0]
    assert (call.function.name, json.loads(call.function.arguments)) == ("get_weather", {"city": "Paris"})
    function = {"name": call.function.name, "arguments": call.function.arguments}
    turns = [
        {"role": "assistant", "tool_calls": [{"id": call.id, "type": "function", "function": function}]},
        {"role": "tool", "tool_call_id": call.id, "content": "Sunny"},
    ]
    assert create_choice(stream, question + turns, forced_text="Sunny.").message.content == "Sunny."
    stages = [stage for (stage,) in query_ledger(directory, "SELECT stage FROM decisions ORDER BY id DESC LIMIT 4")]
    assert stages == ["output", "tool_result", "input", "action"]
