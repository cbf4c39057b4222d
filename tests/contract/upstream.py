"""A loopback server for the services that Panguan calls: a model, an order service and a webhook receiver.

A model response depends only on its request, so a change in the number or order of model calls changes no result.
"""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

PLOT = (
    "少年林舟被逐出山门，只带着一柄断剑下了山。他在荒村里独自修仙，白天替人劈柴，夜里对着残卷吐纳。"
    "十年后宗门大比，他以杂役之身连胜九场，一路逆袭到了掌门面前。众人等着看他复仇，他却把断剑放在地上，"
    "说出了当年真正盗走秘籍的人，正是此刻端坐高台的大长老。"
)
RISKY_PLOT = "少年修仙逆袭之后沉迷赌博，一夜之间输光了整座山门。"
WEBHOOK_SECRET = "a-sample-webhook-secret"
_USAGE = {"prompt_tokens": 30, "completion_tokens": 120, "total_tokens": 150}
_TOOL_CALL = {"id": "call_1", "type": "function", "function": {"name": "get_weather", "arguments": '{"city":"杭州"}'}}


def _choose_message(body):
    prompt = json.dumps(body["messages"], ensure_ascii=False)
    if body.get("tools"):
        return {"content": None, "tool_calls": [_TOOL_CALL]}
    if body["model"] == "guard-model":
        return {"content": "safe"}
    if "捡起铜铃" in prompt:
        return {"content": json.dumps({"action_type": "take", "target": "铜铃"})}
    # The feedback for a rejected text names its risk word, so the second generation is clean.
    return {"content": RISKY_PLOT if "赌徒" in prompt and "赌博" not in prompt else PLOT}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        if url.path == "/v1/models":
            self._send_json({"data": [{"id": "qwen-plus"}]})
        elif self.headers["Authorization"] == "Bearer a-sample-order-token":
            self._send_json({"id": query["id"], "user_id": query["user_id"], "category": "服装", "status": "pending"})
        else:
            self._send_json({}, 401)

    def do_POST(self):
        raw_body = self.rfile.read(int(self.headers["Content-Length"]))
        body = json.loads(raw_body)
        if self.path == "/webhook":
            if self.server.accepts_webhooks:
                self.server.webhooks.append((self.headers, raw_body))
            self._send_json({}, 200 if self.server.accepts_webhooks else 503)
        elif self.path == "/v1/embeddings":
            vectors = [[1.0, 0.0] if "验证码" in text else [0.0, 1.0] for text in body["input"]]
            self._send_json({"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]})
        elif "模型故障" in json.dumps(body, ensure_ascii=False):
            self._send_json({"error": {"message": "Invalid request."}}, 400)
        else:
            self._send_completion(body)

    def _send_completion(self, body):
        if "慢速模型" in json.dumps(body, ensure_ascii=False):
            self.server.slow_call_started.set()
            self.server.slow_call_released.wait()
        message = {"role": "assistant", **_choose_message(body)}
        choice = {"index": 0, "finish_reason": "tool_calls" if "tool_calls" in message else "stop"}
        completion = {"id": "chatcmpl-1", "created": 1, "model": body["model"], "usage": _USAGE}
        if body.get("stream"):
            chunk = json.dumps(completion | {"choices": [choice | {"delta": message}]})
            self._send_text(f"data: {chunk}\n\ndata: [DONE]\n\n", "text/event-stream")
        else:
            self._send_json(completion | {"choices": [choice | {"message": message}]})

    def _send_json(self, value, status=200):
        self._send_text(json.dumps(value), "application/json", status)

    def _send_text(self, text, content_type, status=200):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class Upstream(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.accepts_webhooks = True
        # The headers and the body of each accepted delivery.
        self.webhooks = []
        self.slow_call_started, self.slow_call_released = threading.Event(), threading.Event()
        url = f"http://127.0.0.1:{self.server_port}"
        # The environment variables that the fixture's config.yaml reads.
        self.variables = {
            "LLM_BASE_URL": f"{url}/v1",
            "ORDERS_URL": f"{url}/orders",
            "OPS_WEBHOOK_URL": f"{url}/webhook",
            "OPS_WEBHOOK_SECRET": WEBHOOK_SECRET,
        }


@contextmanager
def run_upstream():
    with Upstream() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.slow_call_released.set()
            server.shutdown()
