"""Logs of two-agent runs."""

import json

TASK_DONE_MARKER = "<CAMEL_TASK_DONE>"


def build_run_log(round_count=10, delivery_count=8, drift_count=0, tokens_per_round=100, is_done=True):
    return [
        {
            "user": TASK_DONE_MARKER
            if is_done and index == round_count - 1
            else "请写下一节。" + "非常好！" * (index < drift_count),
            "assistant": "本轮交付：一节正文。" if index < delivery_count else "收到，我先想一想。",
            "usage": None if tokens_per_round is None else {"total_tokens": tokens_per_round},
        }
        for index in range(round_count)
    ]


def write_log(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content, ensure_ascii=False)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def get_fired_rules(report):
    return {finding.rule for finding in report.findings}
