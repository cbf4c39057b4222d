"""Read time by ledger size, and the effect of reads on judging: python -m benchmarks.ledger [--rows 1000000]"""

import argparse
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import requests

from benchmarks.common import generate_text, generate_texts, measure_best_time, print_metric, run_load_test
from panguan import Panguan
from panguan.auth import Caller, RequestContext
from panguan.database import decisions
from panguan.pipeline.schemas import JudgeRequest
from panguan.store.records import PageQuery
from panguan.store.review_queue import QueueQuery
from panguan.timestamps import format_timestamp
from tests.helpers import REVIEW_TEXT, SAMPLE_CONFIG, ServerProcess, write_files

SMALL_ROW_COUNT, SEED_COUNT, START, SPAN_SECONDS = 10_000, 200, 1_700_000_000, 30 * 86_400
OTHER_POLICY = "lists:\n  ads: {words: [刷单返利], action: escalate}\n"


def build_ledger(directory, row_count):
    """Record real decisions, and copy them in SQL across 30 days. Only the oldest 60 have the caller `rare`."""
    config = write_files(directory, SAMPLE_CONFIG, {"policies/other.yaml": OTHER_POLICY})
    with Panguan.from_config(config) as service:
        for index in range(SEED_COUNT):
            text = generate_text(200, index)
            content = [text + "修仙。", text + "赌博。", REVIEW_TEXT, "刷单返利"][index % 4]
            request = JudgeRequest(content, policy="other" if index % 8 > 5 else None)
            caller = Caller("rare" if index < 60 else f"app{index % 5}", "judge")
            service.judge_service.judge(RequestContext(caller), request)
    created_at = f"strftime('%Y-%m-%dT%H:%M:%SZ', {START} + n * {SPAN_SECONDS} / {row_count}, 'unixepoch')"
    overrides = {"id": "n", "created_at": created_at, "request_id": "printf('%024d', n)"}
    overrides |= {"external_id": "printf('e%08d', n)", "trace_id": "printf('t%08d', n / 4)"}
    overrides["user_id"] = f"printf('u%08d', n * 100 / {row_count})"
    values = ", ".join(overrides.get(column.name, f'd."{column.name}"') for column in decisions.columns)
    with closing(sqlite3.connect(Path(directory, "decisions.db"))) as connection:
        connection.executescript(f"""
            PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-100000;
            CREATE TEMP TABLE copies AS
                WITH RECURSIVE c(n) AS (SELECT {SEED_COUNT + 1} UNION ALL SELECT n + 1 FROM c WHERE n < {row_count})
                SELECT n, 61 + n % {SEED_COUNT - 60} AS seed FROM c;
            CREATE TEMP TABLE seeds AS SELECT * FROM decisions; CREATE INDEX temp.a ON seeds(id);
            CREATE TEMP TABLE rules AS SELECT * FROM decision_rules; CREATE INDEX temp.b ON rules(decision_id);
            UPDATE decisions SET created_at = {created_at.replace("n *", "id *")};
            INSERT INTO decisions SELECT {values} FROM copies CROSS JOIN seeds d ON d.id = seed;
            INSERT INTO decision_rules SELECT rule, shelf, n FROM copies CROSS JOIN rules ON decision_id = seed;
            DELETE FROM queue;
            INSERT INTO queue (decision_id, created_at, kind, policy)
                SELECT id, created_at, 'escalation', policy FROM decisions WHERE action = 'escalate';
            INSERT INTO reviews (decision_id, created_at, reviewer, decision, reason)
                SELECT decision_id, created_at, 'ann', 'pass', 'fine' FROM queue WHERE decision_id % 9 = 0;
            DELETE FROM queue WHERE decision_id % 9 = 0;
            PRAGMA journal_mode=WAL;
        """)
    return config


def build_queries(row_count):
    since, until = (format_timestamp(START + SPAN_SECONDS // divisor) for divisor in (4, 2))
    window, user = {"since": since, "until": until}, {"user_id": "u00000050"}
    ledger_filters = {
        "no filter": {},
        "deep cursor": {"cursor": row_count // 10},
        "verdict": {"decision": "reject"},
        "verdict, deep cursor": {"decision": "reject", "cursor": row_count // 10},
        "policy": {"policy": "other"},
        "rule": {"rule": "risk_words"},
        "rare caller": {"caller": "rare"},
        "absent action": {"action": "confirm"},
        "absent stage": {"stage": "input"},
        "absent version": {"version": "none"},
        "absent rule": {"rule": "none"},
        "absent session": {"session_id": "none"},
        "request id": {"request_id": f"{500:024}"},
        "external id and verdict": {"external_id": "e00000501", "decision": "reject"},
        "trace id": {"trace_id": "t00000500"},
        "user with 1% of the rows": user,
        "user with 1% of the rows, and a verdict": user | {"decision": "reject"},
        "user with 1% of the rows, and an absent action": user | {"action": "confirm"},
        "user with 1% of the rows, and a disjoint policy and verdict": user | {"policy": "other", "decision": "reject"},
        "user with 1% of the rows, and an absent rule": user | {"rule": "none"},
        "common but disjoint policy and verdict": {"policy": "other", "decision": "reject"},
        "common but disjoint rule and verdict": {"rule": "risk_words", "decision": "pass"},
        "rule and rare caller": {"rule": "risk_words", "caller": "rare"},
        "time window": window,
        "time window, verdict and caller": window | {"decision": "review", "caller": "app1"},
        "time window and rule": window | {"rule": "ads"},
    }
    deep_cursor = f"{format_timestamp(START + SPAN_SECONDS * 3 // 4)}_1"
    queue_filters = {
        "first page": {},
        "deep cursor": {"cursor": deep_cursor},
        "policy, deep cursor": {"policy": "other", "cursor": deep_cursor},
        "absent kind": {"kind": "appeal"},
        "policy and absent kind": {"policy": "other", "kind": "appeal"},
        "a reviewer's claims": {"claimed_by": "ann"},
        "a reviewer's claims in a policy": {"claimed_by": "ann", "policy": "other"},
    }
    queries = {f"ledger, {name}": PageQuery(**fields) for name, fields in ledger_filters.items()}
    return queries | {f"queue, {name}": QueueQuery(**fields) for name, fields in queue_filters.items()}


def measure_page_seconds(service, query):
    repository = service.store.review_queue if isinstance(query, QueueQuery) else service.records
    return measure_best_time(repository.get_page, [query] * 3)


def measure_judging_during_reads(config):
    bodies = [{"content": content} for content in generate_texts(50)]
    since, until = f"since={format_timestamp(START)}", f"until={format_timestamp(START + 86_400 // 2)}"
    read_paths = {
        "dashboard of the whole ledger": f"stats?{since}",
        "search of the whole ledger for an absent text": f"decisions?q=absent&{since}",
        "CSV export of 12 hours": f"decisions/export?{since}&{until}",
        "XLSX export of 12 hours": f"decisions/export?{since}&{until}&format=xlsx",
    }
    with ServerProcess(config) as server, ThreadPoolExecutor(3) as pool:

        def measure_p95():
            result = run_load_test(server.port, "/api/judge", bodies, 100_000, client_count=4, timeout_seconds=2)
            assert result.requests_per_second
            return result.get_latency_quantile(0.95)

        def measure_read_seconds(path, deadline=0):
            started_at = time.perf_counter()
            requests.get(f"{server.url}/api/{path}", timeout=600).raise_for_status()
            while time.perf_counter() < deadline:
                measure_read_seconds(path)
            return time.perf_counter() - started_at

        measure_p95()
        for name, path in read_paths.items():
            print_metric(f"{name}: seconds", measure_read_seconds(path))
            baseline_p95 = measure_p95()
            futures = [pool.submit(measure_read_seconds, path, time.perf_counter() + 2) for _ in range(2)]
            loaded_p95 = measure_p95()
            for future in futures:
                future.result()
            label = f"  judge P95 with two readers / with none ({loaded_p95 * 1e3:.1f} / {baseline_p95 * 1e3:.1f} ms)"
            print_metric(label, loaded_p95 / baseline_p95)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    row_count = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as directory:
        small_config = build_ledger(Path(directory, "small"), SMALL_ROW_COUNT)
        large_config = build_ledger(Path(directory, "large"), row_count)
        small_queries = build_queries(SMALL_ROW_COUNT)
        print(f"CPU time of a page with {row_count:,} decisions / with {SMALL_ROW_COUNT:,}")
        with Panguan.from_config(small_config) as small, Panguan.from_config(large_config) as large:
            for name, query in build_queries(row_count).items():
                small_seconds = measure_page_seconds(small, small_queries[name])
                large_seconds = measure_page_seconds(large, query)
                print_metric(f"{name} ({large_seconds * 1e3:.1f} ms)", large_seconds / small_seconds, "<= 3")
        measure_judging_during_reads(large_config)


if __name__ == "__main__":
    main()
