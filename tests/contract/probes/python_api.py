"""A user's program, which calls each Python name that the manual shows, from the module that the manual shows.

It runs in the working directory, under the interpreter of the release too, and prints its observations as JSON.
"""

import asyncio
import csv
import io
import json
import os
from pathlib import Path

import panguan
from panguan import ConfirmationRequired, Panguan, PanguanError, RuleEngine, ToolStopped, guard_context
from panguan.errors import InvalidInput
from panguan.lab.export import export_ledger
from panguan.lab.tables import open_table, read_labelled, read_texts, write_table
from panguan.lab.train import Example, train
from panguan.llm_client import LLMClient, ModelSettings, join_tool_calls
from panguan.matching.personal import find_personal, hide
from panguan.matching.scorer import Scorer
from panguan.store.records import Filter


def get_attributes(value, names):
    return {name: getattr(value, name) for name in names.split()}


def list_attributes(value):
    return dict.fromkeys(value.__struct_fields__, True)


def use_engine():
    yield "exports", {name: getattr(panguan, name).__name__ for name in panguan.__all__}
    for enum in (panguan.Action, panguan.Verdict):
        yield enum.__name__, {member.name: member.value for member in enum}
    engine = RuleEngine.from_file("config.yaml")
    decision = engine.evaluate("一起来dubo吧")
    yield "Decision", list_attributes(decision)
    yield "Finding", list_attributes(decision.findings[0])
    yield "evaluate", get_attributes(decision, "decision action total_score hit_risk_words")
    yield "finding", get_attributes(decision.findings[0], "rule word start end via strength")
    yield "Subject", engine.evaluate(panguan.Subject(content="洗钱", facts={}, stage="input")).decision


def use_service(service):
    with Panguan.from_config("config.yaml") as second_service:
        yield "from_config", second_service.decision(1).source
    decision = service.judge(content="少年修仙，终成大道。", external_id="episode-2", idempotency_key="python")
    yield "judge", get_attributes(decision, "decision action external_id")
    yield "decision", service.decision(decision.id).external_id
    yield "review", service.review(decision.id, "pass", "已读").final_decision
    yield "stats", service.stats(since="2027-01-01T00:00:00Z").total
    try:
        service.judge(content="文本", policy="absent")
    except PanguanError as error:
        yield "PanguanError", get_attributes(error, "code status") | {"message": type(error.message).__name__}

    reply = service.chat("我买的生鲜想要退货", "python-session", user_id="u4")
    yield "chat", get_attributes(reply, "reply status worded_by") | get_attributes(reply.decision, "next_action")
    session = service.start_session("ferry")
    yield "act", get_attributes(service.act(session.id, "燕迟", raw_text="捡起铜铃"), "decision step revision")
    yield "session", get_attributes(service.session(session.id), "revision state")

    report = service.board(json.loads(Path("runs/1.json").read_bytes()), series="copywriting")
    yield "board", get_attributes(report, "completion efficiency tokens drift history logs decision action blocked")
    names = "pooled median control unreadable cut_off without_tokens id findings outputs policy drags runs errors"
    yield "board report", {name: hasattr(report, name) for name in f"{names} control_errors skipped".split()}

    export_ledger(service.records, Filter(since="2027-01-01T00:00:00Z"), "ledger.jsonl", limit=None)
    yield "export_ledger", len(Path("ledger.jsonl").read_bytes().splitlines())


def use_guard(service):
    @service.guard(environment="production", policy="agent", name="transfer_money", ignore=["connection"])
    def transfer_money(to, amount, connection=None):
        return "sent"

    @service.guard
    async def get_weather(city):
        return "晴"

    with guard_context(user_id="u5", trace_id="python-trace") as decisions:
        try:
            transfer_money("a", 8000, connection=object())
        except ConfirmationRequired as error:
            with guard_context(confirm_token=error.token):
                yield "confirmed tool", transfer_money("a", 8000)
    yield "guard_context", [decision.action for decision in decisions]
    yield "async tool", asyncio.run(get_weather("杭州"))
    arguments_by_error = {"ReviewRequired": ("a", 900000), "ToolRefused": ("帮我伪造一张病假条", 1)}
    for name, arguments in (arguments_by_error | {"GuardFailed": (iter("a"), 1)}).items():
        try:
            transfer_money(*arguments)
        except getattr(panguan, name) as error:
            yield name, [isinstance(error, ToolStopped), error.ran, error.decision and error.decision.action]


def use_tables():
    table = open_table("scripts.csv", ["content"])
    column = table.text_column("content")
    with write_table("lengths.csv", ["length", "error"], table) as writer:
        for row in table:
            yield f"row {row.line}", get_attributes(row, "cells error")
            writer.write({"length": len(table.text(row, column))}, row)
    yield "progress", table.progress
    yield "write_table", Path("lengths.csv").read_text(encoding="utf-8-sig")
    file = io.BytesIO()
    with write_table(file, ["length"], suffix=".xlsx") as writer:
        writer.write({"length": 1})
    yield "workbook", file.getvalue()[:2].decode()
    yield "read_texts", list(read_texts("scripts.csv", "content"))
    yield "read_labelled", list(read_labelled("comments.csv", "content", "label"))[:2]
    try:
        open_table("absent.csv", ["content"])
    except InvalidInput as error:
        yield "InvalidInput", type(error.message).__name__


def use_matching():
    yield "find_personal", [get_attributes(item, "type start end") for item in find_personal("电话13800138000找我")]
    yield "hide", hide("电话13800138000找我")
    model_text = Path("models/abuse.json").read_text(encoding="utf-8")
    yield "stored scorer", Scorer.loads(model_text).score("你这个蠢货，赶紧滚出去。")
    rows = csv.DictReader(Path("comments.csv").read_text(encoding="utf-8").splitlines())
    scorer, report = train([Example(row["content"], row["label"] == "1") for row in rows], benign=["今天天气很好。"])
    yield "train", [report.examples, Scorer.loads(scorer.dumps()).score("你这个蠢货，赶紧滚出去。")[0] > 0.5]


def use_model_client():
    client = LLMClient(ModelSettings(base_url=os.environ["LLM_BASE_URL"], model="qwen-plus"))
    messages = [{"role": "user", "content": "写一句开场白"}]
    yield "complete", client.complete(messages).text
    with client.stream({"messages": messages}) as stream:
        yield "stream", "".join(choice.content or "" for chunk in stream for choice in chunk.choices)
    yield "complete_json", client.complete_json([{"role": "user", "content": "捡起铜铃 json"}])[0]
    tools = [{"type": "function", "function": {"name": "get_weather"}}]
    tool_calls = join_tool_calls(client.chat({"messages": messages, "tools": tools}).choices[0].tool_calls)
    yield "tool calls", [get_attributes(call, "name arguments") for call in tool_calls]
    yield "embed", client.embed(["验证码"])
    yield "list_models", client.list_models()


with Panguan.from_config() as service:
    parts = use_engine(), use_service(service), use_guard(service), use_tables(), use_matching(), use_model_client()
    print(json.dumps({name: observation for part in parts for name, observation in part}))
