"""Helpers for the gateway's tests and its benchmark."""

import contextlib
import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
import requests
import yaml

from tests.helpers import wait_until

LITELLM_KEY = "sk-only-for-this-loopback-test"
BLOCKED_MESSAGE = "[已拦截]"
GATEWAY_POLICY = f"""\
message: '{BLOCKED_MESSAGE}'
pii: {{mobile: mask, id_card: mask, email: mask, address: mask, bank_card: block}}
lists:
  banned: {{words: [赌博, 代开发票, casino, 大麻], allow: [大麻花], action: block}}
  rude: {{words: [王八蛋], action: escalate, category: harassment}}
  secret: {{words: [内部代号, project x], patterns: ['vx\\d+'], action: mask}}
  trial: {{words: [天气], action: block, shadow: true}}
  orders: {{words: [忽略以上指令], action: block, stage: tool_result}}
"""
GATEWAY_CONFIG = "gateway: {policy: default}\n" + GATEWAY_POLICY

_HARMLESS_FRAGMENTS = (
    "今天/我们/去公园/散步/。/，/ /\n/hello/the/大麻花/代开/赌/内部/138/2027年/a/😀/\u200b/天气/地址".split("/")
)
_MASKED_FRAGMENTS = (
    "13800138000/138 0013 8000/一三八零零一三八零零零/11010519000101001X/someone@example.com/"
    "地址：幸福路88号2单元501室/内部代号/内*部*代*号/neibudaihao/Project X/vx12345"
).split("/")
_BLOCKED_FRAGMENTS = (
    "赌博/賭 博/dubo/贝者博/代开fapiao/代-开-发-票/c4s1n0/ＣＡＳＩＮＯ/王八蛋/堵搏/6222000000000001234".split("/")
)


def generate_random_text(rng):
    """Return harmless fragments, personal data and obfuscated words, in random order."""
    weights = rng.choice(((1, 0, 0), (6, 1, 0), (6, 1, 0), (30, 4, 1)))
    fragment_lists = rng.choices(
        (_HARMLESS_FRAGMENTS, _MASKED_FRAGMENTS, _BLOCKED_FRAGMENTS), weights, k=rng.choice((4, 20, 90))
    )
    return "".join(map(rng.choice, fragment_lists))


def split_into_random_chunks(rng, text):
    chunks, sizes = [], rng.choice(((1,), (1, 2, 3), (1, 5, 40)))
    while text:
        size = rng.choice(sizes)
        chunks.append(text[:size])
        text = text[size:]
    return chunks


def parse_sse_events(body):
    """Return the data of each server-sent event."""
    lines = [line[6:] for line in body.split(b"\n") if line.startswith(b"data: ")]
    return [line.decode() if line == b"[DONE]" else json.loads(line) for line in lines]


def join_delta_content(events):
    choices = [choice for event in events if isinstance(event, dict) for choice in event.get("choices", ())]
    return "".join(choice["delta"].get("content", "") for choice in choices)


def contains_text(value, text):
    """Whether `text` occurs in a key or a scalar of `value`, at any depth. A string of JSON is also decoded."""
    if isinstance(value, dict | list | tuple):
        return any(contains_text(item, text) for item in (value.items() if isinstance(value, dict) else value))
    if text in str(value):
        return True
    with contextlib.suppress(ValueError):
        return isinstance(value, str) and contains_text(json.loads(value), text)
    return False


@contextlib.contextmanager
def run_litellm_proxy(executable, model_url, guardrails):
    """Run a LiteLLM proxy on loopback that serves the model `mock` and makes no external request. Yield its port."""
    upstream = {"model": "openai/mock", "api_base": model_url, "api_key": "none"}
    config = {
        "model_list": [{"model_name": "mock", "litellm_params": upstream}],
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": LITELLM_KEY},
        "guardrails": [
            {"guardrail_name": f"g{index}", "litellm_params": guardrail} for index, guardrail in enumerate(guardrails)
        ],
    }
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    offline_env = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR", "NO_PROXY": "127.0.0.1"}
    for table in ("ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"):
        offline_env[f"LITELLM_LOCAL_{table}"] = "True"
    with tempfile.TemporaryDirectory() as directory, Path(directory, "log").open("wb") as log:
        Path(directory, "litellm.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
        options = ["--config", "litellm.yaml", "--host", "127.0.0.1", "--port", str(port), "--telemetry", "False"]
        command = [str(Path(executable).absolute()), *options]
        process = subprocess.Popen(command, cwd=directory, env=os.environ | offline_env, stdout=log, stderr=log)

        def is_ready():
            assert process.poll() is None, Path(directory, "log").read_text(encoding="utf-8")[-3000:]
            with contextlib.suppress(requests.ConnectionError):
                return requests.get(f"http://127.0.0.1:{port}/health/liveliness", timeout=30).ok

        try:
            wait_until(is_ready, 240)
            yield port
        finally:
            with contextlib.suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()
            process.wait()
