"""The cost of a move relative to a durable judge request, in a small world and a large world."""

import json
import tempfile
import time
from functools import partial

from benchmarks.common import generate_texts, measure_best_time, print_metric, run_load_test
from panguan import Panguan
from tests.features.world.world_helpers import build_crowd_world, build_pay_move
from tests.helpers import SAMPLE_CONFIG, ServerProcess, write_files

ENTITY_COUNTS = (10, 1000)
JUDGE_REQUESTS = [{"content": text} for text in generate_texts(200)]


def build_moves(entity_count):
    """Together, these moves change every character."""
    return [build_pay_move(f"c{index % entity_count}", f"路人{(index + 1) % entity_count}号") for index in range(1000)]


def measure_http(config, workers):
    with ServerProcess(config, workers=workers) as server:
        for entity_count in ENTITY_COUNTS:
            request = {"world": f"crowd{entity_count}"}
            [(_, session_json)] = run_load_test(server.port, "/api/sessions", [request], 1, 1).responses
            path, moves = f"/api/sessions/{json.loads(session_json)['id']}/actions", build_moves(entity_count)
            warm_up = run_load_test(server.port, path, moves, 1000)
            assert all(json.loads(body)["decision"] == "pass" for _, body in warm_up.responses)
            for client_count, request_count in ((1, 150), (32, 1000)):
                run = partial(run_load_test, server.port, count=request_count, client_count=client_count)
                rounds = [(run("/api/judge", JUDGE_REQUESTS), run(path, moves)) for _ in range(3)]
                judge_results, move_results = zip(*rounds, strict=True)
                judge_rate = max(result.requests_per_second for result in judge_results)
                best = max(move_results, key=lambda result: result.requests_per_second)
                label = f"{workers} worker(s), {client_count} client(s), {entity_count} entities"
                figures = f"{best.requests_per_second:,.0f}/s, slowest {best.get_latency_quantile(1) * 1e3:.0f} ms"
                print_metric(f"{label} ({figures}): x plain", judge_rate / best.requests_per_second, "<= 2")


def measure_seconds(function, bodies):
    return measure_best_time(lambda body: function(**body), bodies, 2, time.perf_counter)


def measure_python_api(config):
    with Panguan.from_config(config) as service:
        for entity_count in ENTITY_COUNTS:
            submit_move = partial(service.act, service.start_session(f"crowd{entity_count}").id)
            indexes = [index % entity_count for index in range(200)]
            moves_by_label = {
                "a move": build_moves(entity_count),
                "raw text": [{"actor": "c0", "raw_text": f"付给路人{index}号 1"} for index in indexes],
                "a partial name": [build_pay_move("c1", f"人{index}号") for index in indexes],
            }
            for label, moves in moves_by_label.items():
                judge_seconds = measure_seconds(service.judge, JUDGE_REQUESTS)
                seconds = measure_seconds(submit_move, moves)
                title = f"Python, {label}, {entity_count} entities ({seconds * 1e6:.0f} µs): x plain"
                print_metric(title, seconds / judge_seconds, "<= 2")


def main():
    with tempfile.TemporaryDirectory() as directory:
        files = {f"policies/crowd{count}.yaml": build_crowd_world(count) for count in ENTITY_COUNTS}
        config = write_files(directory, SAMPLE_CONFIG, files)
        measure_python_api(config)
        for workers in (1, 2):
            measure_http(config, workers)


if __name__ == "__main__":
    main()
