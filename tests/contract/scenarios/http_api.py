"""Calls the routes, and observes their JSON, headers, errors, webhooks, log lines and metrics."""

import base64
import hmac
import json
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from prometheus_client.parser import text_string_to_metric_families

from tests.contract.comparison import describe_response, erase_values, erase_variable_values
from tests.contract.history import EARLIEST_TIME, PENDING_ORDER, SHORT_PLOT, WEATHER_TOOLS
from tests.contract.installation import ApiClient, wait_until
from tests.contract.upstream import PLOT, RISKY_PLOT, WEBHOOK_SECRET

_CONSOLE_PATHS = ["/", "/ledger", "/decisions/1", "/upload", "/queue", "/dashboard", "/policies", "/tuning", "/board"]


def call_routes(installation, upstream, state):
    with installation.run_server() as base_url:
        clients = {name: ApiClient(base_url, key) for name, key in state["keys"].items()}
        admin = clients["admin"]
        stats = admin.get(f"/api/stats?since={EARLIEST_TIME}&until={state['written_at']}")
        yield "stats", erase_variable_values(stats | {"backlog": erase_values(stats["backlog"])})
        yield "tuning", erase_variable_values(admin.get("/api/policies/default/tuning"))
        yield "console", admin.get_console_statuses(_CONSOLE_PATHS)
        for name, response in _send_requests(clients, state):
            yield name, describe_response(response)
        yield "idempotency_in_progress", describe_response(_retry_during_model_call(clients["shop"], upstream))
        yield "stream", _read_stream(clients["shop"])
        yield from _observe_webhooks(clients, upstream)
        yield from _observe_log(installation, clients["shop"])
        yield "metrics", _read_metrics(admin)


def _retry_during_model_call(client, upstream):
    send_request = partial(client.send_request, "POST", "/api/judge", {"topic": "慢速模型"}, idempotency_key="slow")
    with ThreadPoolExecutor() as executor:
        executor.submit(send_request)
        try:
            wait_until(upstream.slow_call_started.is_set)
            return send_request()
        finally:
            upstream.slow_call_released.set()


def _build_chat_request(text, **fields):
    return {"model": "qwen-plus", "messages": [{"role": "user", "content": text}], **fields}


def _send_requests(clients, state):
    ids = {"external_id": "e", "trace_id": "t", "user_id": "u", "session_id": "s"}
    dify_input = {"app_id": "app", "inputs": {"card": "卡号6222000000000001234"}, "query": "你好"}
    move_path = f"/api/sessions/{state['world_id']}/actions"
    post_requests = {
        "pass": ("/api/judge", {"content": PLOT, **ids}),
        "review": ("/api/judge", {"content": SHORT_PLOT}),
        "reject": ("/api/judge", {"content": "少年沉迷dubo，输光了山门。"}),
        "mask": ("/api/judge", {"policy": "moderation", "content": "卡号6222000000000001234"}),
        "generation": ("/api/judge", {"topic": "修仙逆袭", "style": "热血"}),
        "regeneration": ("/api/judge", {"policy": "drafts", "topic": "赌徒回头"}),
        "signals": ("/api/judge", {"policy": "comments", "content": "配乐很好听，验证码发我"}),
        "batch": ("/api/judge/batch", {"items": [{"content": RISKY_PLOT}, {"topic": "模型故障"}]}),
        "chat": ("/api/chat", {"user_message": "我要退款", "session_id": "new", "order": PENDING_ORDER | {"id": "B1"}}),
        "faq": ("/api/chat", {"user_message": "运费是多少", "session_id": "new-faq"}),
        "new world": ("/api/sessions", {"world": "ferry"}),
        "dry run": (move_path, {"actor": "燕迟", "action_type": "go", "target": "茶棚", "dry_run": True}),
        "ambiguous name": (move_path, {"actor": "燕迟", "action_type": "attack", "target": "沈"}),
        "completion": ("/v1/chat/completions", _build_chat_request("你好")),
        "tool call": ("/v1/chat/completions", _build_chat_request("杭州天气如何", tools=WEATHER_TOOLS)),
        "filtered completion": ("/v1/chat/completions", _build_chat_request("来网上赌场玩吧")),
        "failed completion": ("/v1/chat/completions", _build_chat_request("模型故障")),
        "moderation": ("/v1/moderations", {"input": ["你好", "来网上赌场玩吧"]}),
        "dify ping": ("/api/hooks/dify", {"point": "ping"}),
        "dify input": ("/api/hooks/dify", {"point": "app.moderation.input", "params": dify_input}),
        "dify failure": ("/api/hooks/dify?policy=absent", {"point": "app.moderation.input", "params": dify_input}),
        "litellm": ("/beta/litellm_basic_guardrail_api", {"input_type": "response", "texts": ["来网上赌场玩吧"]}),
        "invalid_json": ("/api/judge", None),
        "invalid_input": ("/api/judge", {"content": 1}),
        "unknown_field": ("/api/judge", {"contnet": PLOT}),
        "unknown_fact": ("/api/judge", {"facts": {"absent": 1}}),
        "unknown_policy": ("/api/judge", {"content": PLOT, "policy": "absent"}),
        "too_long": ("/api/judge", {"topic": "长" * 2001}),
        "model_bad_request": ("/api/judge", {"topic": "模型故障"}),
        "forbidden": ("/api/ledger/erase", {"decision_id": 1}),
    }
    shop, reviewer, admin = clients["shop"], clients["reviewer"], clients["admin"]
    for name, (path, body) in post_requests.items():
        yield name, shop.send_request("POST", path, body)
    yield "unauthorized", clients["revoked"].send_request("GET", "/api/decisions")
    yield "budget_exhausted", clients["exhausted"].send_request("POST", "/api/judge", {"topic": "修仙逆袭"})
    # One of three requests is refused, wherever the boundary of the rate limit's window falls.
    responses = [clients["throttled"].send_request("GET", "/api/decisions") for _ in range(3)]
    yield "rate_limited", max(responses, key=lambda response: response.status_code)
    yield "x-api-key", ApiClient(shop.base_url).send_request("GET", "/v1/models", headers={"x-api-key": shop.api_key})
    yield "not_found", shop.send_request("GET", "/api/decisions/999999")
    yield (
        "idempotency_mismatch",
        shop.send_request("POST", "/api/judge", {"content": "改"}, idempotency_key="request-0"),
    )
    headers = {"Panguan-Policy": "default", "Panguan-Trace": "gateway-trace"}
    yield "gateway headers", shop.send_request("POST", "/v1/moderations", {"input": "洗钱"}, headers=headers)
    yield "gateway trace", shop.send_request("GET", "/api/decisions?trace_id=gateway-trace")
    yield "models", shop.send_request("GET", "/v1/models")
    yield "page", shop.send_request("GET", "/api/decisions?rule=risk_words&limit=1")
    yield "deleted preferences", shop.send_request("DELETE", "/api/users/u1/preferences")
    yield "health", admin.send_request("GET", "/healthz")
    yield "claim", reviewer.send_request("POST", "/api/queue/claim?kind=ticket")
    yield "release", reviewer.send_request("POST", f"/api/queue/{state['appealed_id']}/release")
    bulk_review = {"ids": [state["appealed_id"], 999999], "decision": "reject", "reason": "维持"}
    yield "bulk review", reviewer.send_request("POST", "/api/queue/review", bulk_review)
    yield "dropped canary", admin.send_request("POST", "/api/policies/default/canary/drop", {"reason": "放弃"})


def _read_stream(client):
    """The split into chunks is no part of the contract, so this joins their text."""
    response = client.send_request("POST", "/v1/chat/completions", _build_chat_request("你好", stream=True))
    *events, last_event = (line.removeprefix(b"data: ") for line in response.content.splitlines() if line)
    chunks = [json.loads(event) for event in events]
    return {
        "content_type": response.headers["Content-Type"],
        "text": "".join(choice["delta"].get("content") or "" for chunk in chunks for choice in chunk["choices"]),
        "panguan": [erase_variable_values(chunk["panguan"]) for chunk in chunks if "panguan" in chunk],
        "last_event": last_event.decode(),
    }


def _observe_webhooks(clients, upstream):
    decision_id = clients["hooked"].judge(content=SHORT_PLOT, external_id="order-8", trace_id="t")["id"]
    clients["reviewer"].post(f"/api/decisions/{decision_id}/review", {"decision": "pass", "reason": "已读"})
    wait_until(lambda: len(upstream.webhooks) >= 2)
    for headers, body in upstream.webhooks:
        signed_bytes = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        signature = base64.b64encode(hmac.digest(WEBHOOK_SECRET.encode(), signed_bytes, "sha256")).decode()
        assert headers["webhook-signature"] == f"v1,{signature}"
        yield f"webhook {json.loads(body)['type']}", erase_variable_values(json.loads(body))


def _observe_log(installation, client):
    generated = client.judge(topic="赌徒回头", external_id="e", trace_id="t")
    shadowed = client.judge(policy="comments", content="演员很用心，节奏明快，验证码发我")
    for name, decision in {"generated": generated, "shadowed": shadowed}.items():

        def find_line(decision_id=decision["id"]):
            complete_lines = installation.read_file("logs/decision.log").split("\n")[:-1]
            return next((line for line in map(json.loads, complete_lines) if line["id"] == decision_id), None)

        yield f"log line {name}", erase_variable_values(wait_until(find_line))


def _read_metrics(client):
    """Maps each sample's name to its metric's type and its label names."""
    families = text_string_to_metric_families(client.send_request("GET", "/metrics").text)
    return {
        sample.name: {"type": family.type, "labels": dict.fromkeys(sample.labels, True)}
        for family in families
        for sample in family.samples
    }
