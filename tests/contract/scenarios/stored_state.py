"""Reads back what the release stored, and continues from it."""

import csv
import io
import json

from tests.contract.comparison import erase_values, erase_variable_values
from tests.contract.history import (
    EARLIEST_TIME,
    HARMLESS_COMMENT,
    PHONE_USER_ID,
    REFUND_REQUEST,
    SHORT_PLOT,
    TRANSFER_REQUEST,
)
from tests.contract.installation import ApiClient, wait_until
from tests.contract.upstream import PLOT


def read_stored_state(installation, upstream, state):
    """Every value must be equal, ids and times too. Nothing here changes a stored row."""
    decision_ids = [row["id"] for row in installation.execute_sql("SELECT id FROM decisions ORDER BY id")]
    policy_names = [row["name"] for row in installation.execute_sql("SELECT name FROM policies ORDER BY name")]
    versions = installation.execute_sql("SELECT name, version FROM policy_versions")
    paths = [
        *(f"/api/decisions/{decision_id}" for decision_id in decision_ids),
        *(f"/api/chat/{decision_id}" for decision_id in state["chat_ids"]),
        *(f"/api/policies/{name}/versions" for name in policy_names),
        *(f"/api/policies/{row['name']}/source?version={row['version']}" for row in versions),
        f"/api/sessions/{state['world_id']}",
        "/api/policies/default/diff",
        "/api/policies/default/canary",
    ]
    filters = [
        *("decision=reject", "action=escalate", "policy=agent", "stage=input", "caller=hooked", "rule=risk_words"),
        *("external_id=episode-1", "trace_id=forgery", "session_id=s1", f"user_id={PHONE_USER_ID}", "q=dubo"),
    ]
    with installation.run_server() as base_url:
        admin, shop = (ApiClient(base_url, state["keys"][name]) for name in ("admin", "shop"))
        for path in paths:
            yield path, admin.get(path)
        for query in filters:
            yield (
                query,
                [item["id"] for item in admin.get(f"/api/decisions?{query}&since={EARLIEST_TIME}&limit=100")["items"]],
            )
        yield "preferences", shop.get("/api/users/u1/preferences")
        for item in admin.get("/api/queue")["items"]:
            variable_fields = erase_values({name: item[name] for name in ("claimed_until", "cursor")})
            yield f"queue item {item['decision_id']}", item | variable_fields
        yield "webhooks", erase_variable_values(admin.get("/api/webhooks"))
        yield "policies", {item["name"]: item for item in admin.get("/api/policies")["items"]}
        yield "health", admin.get("/healthz")["status"]
        export_path = f"/api/decisions/export?since={EARLIEST_TIME}&format="
        export = admin.send_request("GET", f"{export_path}csv").content.decode("utf-8-sig")
        yield "csv export", list(csv.DictReader(io.StringIO(export, newline="")))
        yield (
            "jsonl export",
            list(map(json.loads, admin.send_request("GET", f"{export_path}jsonl").content.splitlines())),
        )
        yield "console", admin.get_console_statuses(f"/decisions/{decision_id}" for decision_id in decision_ids)
        for name in policy_names:
            replay = admin.post(f"/api/policies/{name}/check", {})["replay"]
            assert replay["total"] > 0 and replay["changed"] == 0, f"{name}: {replay}"
            yield f"replay {name}", replay
    yield "recorded cases", installation.run_json_command("test", "recorded-cases.yaml")["ok"]


def resume_stored_state(installation, upstream, state):
    """Each request's result depends on a stored row."""
    with installation.run_server() as base_url:
        clients = {name: ApiClient(base_url, key) for name, key in state["keys"].items()}
        for request in state["idempotent_requests"]:
            yield f"retry {request['idempotency_key']}", clients["shop"].post(**request)
        # `throttled` is left out, since its result depends on when the rate limit's window starts.
        for name in sorted(clients.keys() - {"throttled"}):
            requests = [("POST", "/api/judge", {"content": PLOT}), ("GET", "/api/queue"), ("GET", "/api/policies")]
            yield f"key {name}", [clients[name].send_request(*request).status_code for request in requests]
        copy = clients["shop"].judge(policy="comments", content=HARMLESS_COMMENT.replace("很妙", "真妙"))
        assert copy["signals"]["duplicate"]["detail"]["decision_id"] == state["original_id"]
        for name, response in _resume_features(clients, state):
            yield name, erase_variable_values(response)

        # Events that the release could not deliver.
        event_count = clients["admin"].post("/api/webhooks/ops/retry")["events"]
        wait_until(lambda: len(upstream.webhooks) >= event_count)
        yield "stored webhooks", {json.loads(body)["id"]: json.loads(body) for _, body in upstream.webhooks}
        yield "erasure by a hashed id", clients["admin"].post("/api/ledger/erase", {"user_id": PHONE_USER_ID})
    yield "board history", installation.run_json_command("board", "runs", "--series", "copywriting")["history"]


def _resume_features(clients, state):
    shop, admin = clients["shop"], clients["admin"]
    yield "published word", shop.judge(content=f"{SHORT_PLOT}他借了高利贷。", user_id="u1")
    for index in range(8):
        yield f"canary {index}", shop.judge(content="他陷入了套路贷。", user_id=f"canary-{index}")
    for text in ("没用的东西，闭上你的臭嘴。", "配乐很好听，期待下一集。", "廢物一個，脑子进水了"):
        yield f"trained model {text}", shop.judge(policy="comments", content=text)

    yield "unused token", shop.judge(**TRANSFER_REQUEST, confirm_token=state["confirm_token"])
    yield "used token", shop.judge(**TRANSFER_REQUEST, confirm_token=state["used_confirm_token"])
    yield "trace", shop.judge(policy="agent", stage="action", trace_id="role-play", facts={"tool_name": "send_email"})
    yield "preferences", shop.judge(policy="agent", content="今晚去赌场试试手气吧。", facts={"user_id": "u1"})

    yield "second refund", shop.post("/api/chat", REFUND_REQUEST)
    yield (
        "answered question",
        shop.post("/api/chat", {"user_message": "昨天签收的", "session_id": "unfinished"})["decision"],
    )
    clients["reviewer"].post(f"/api/decisions/{state['held_id']}/review", {"decision": "pass", "reason": "同意"})
    yield "approved reply", shop.get(f"/api/chat/{state['held_id']}")

    move = {"actor": "燕迟", "action_type": "give", "target": "师姐", "parameters": {"item": "铜铃"}}
    yield "world move", shop.post(f"/api/sessions/{state['world_id']}/actions", move)

    review_path, review = f"/api/decisions/{state['appealed_id']}/review", {"decision": "pass", "reason": "申诉成立"}
    yield "claimed appeal", admin.send_request("POST", review_path, review).json()
    yield "reviewed appeal", clients["reviewer"].post(review_path, review)
    yield "promoted canary", admin.post("/api/policies/default/canary/promote", {})
    yield "rollback", admin.post("/api/policies/default/rollback", {})
