"""Two nodes on PostgreSQL: requests per second, and the time until both serve a published version.

It starts its own cluster, which does not sync commits and shares the cores with both nodes and the load generator.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import requests

from benchmarks.common import generate_texts, generate_words, print_metric, run_load_test, write_config
from panguan import Panguan
from panguan.settings import load_settings
from tests.helpers import ServerProcess, wait_until
from tests.servers import Postgres


def is_serving(server, version):
    return requests.get(f"{server.url}/healthz", timeout=10).json()["policies"]["default"] == version


def main():
    bodies = [{"content": text} for text in generate_texts(500)]
    with tempfile.TemporaryDirectory() as directory, closing(Postgres()) as postgres:
        database = f"database: {{url: '{postgres.create_schema()}'}}\n"
        config = write_config(directory, generate_words(10_000), extra_yaml=database)
        with (
            ServerProcess(config) as node_a,
            ServerProcess(config) as node_b,
            Panguan(load_settings(config)) as service,
        ):
            rate = max(run_load_test(node_a.port, "/api/judge", bodies, 4000).requests_per_second for _ in range(3))
            print_metric("durable requests a second, one node, 10k words", rate)
            delays = []
            for seed in range(2, 7):
                candidate = write_config(Path(directory, str(seed)), generate_words(10_000, seed=seed))
                source = service.policies.open_source(candidate)
                engine = service.publisher.publish_version("default", source, "benchmark", "timing")
                started_at, version = time.perf_counter(), engine.policy.ref.version
                wait_until(lambda version=version: is_serving(node_a, version) and is_serving(node_b, version))
                delays.append(time.perf_counter() - started_at)
            print_metric("seconds until a publish of 10k words serves on both nodes, worst of 5", max(delays), "<= 2")


if __name__ == "__main__":
    main()
