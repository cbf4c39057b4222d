"""How many characters a stream buffers, and the gateway compared with the LiteLLM proxy and its content filter.

    python -m benchmarks.gateway [--litellm EXECUTABLE] [--prose FILE.txt]

Both proxies run as one worker in front of the same mock model, and check request and reply for the same 1,000 words.
The gateway also matches obfuscated words, and syncs its ledger before each reply.
"""

import argparse
import contextlib
import http.client
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.common import (
    generate_text,
    generate_texts,
    generate_words,
    measure_best_time,
    print_metric,
    run_load_test,
)
from panguan import RuleEngine
from panguan.encoding import read_text
from panguan.features.gateway.stream_filter import StreamFilter
from tests.gateway_helpers import LITELLM_KEY, contains_text, join_delta_content, parse_sse_events, run_litellm_proxy
from tests.helpers import PROJECT_ROOT, ServerProcess, query_ledger, write_files

PATH = "/v1/chat/completions"
HEADERS = {"Authorization": f"Bearer {LITELLM_KEY}"}
WORDS = generate_words(1000)
REPLY = generate_text(200)
BODIES = [{"model": "mock", "messages": [{"role": "user", "content": text}]} for text in generate_texts(50, 100)]
CONFIG = "gateway: {policy: default}\nevaluation: {risk_word_files: [words.txt]}\n"


def count_buffered_chars(policy, prose, chunk_chars=1):
    """Return the number of unreleased characters after each chunk."""
    stream_filter, buffered_counts = StreamFilter(policy, should_withhold=lambda action: False), []
    for start in range(0, len(prose), chunk_chars):
        stream_filter.feed_chunk(prose[start : start + chunk_chars])
        stream_filter.release_text()
        buffered_counts.append(min(start + chunk_chars, len(prose)) - stream_filter.released_offset)
    return buffered_counts


def report_stream_filter(directory, prose):
    bundled_policy = RuleEngine.from_file(PROJECT_ROOT / "policies/moderation.yaml").policy
    large_policy = RuleEngine.from_file(write_files(directory, CONFIG, {"words.txt": "\n".join(WORDS)})).policy
    for name, policy in (("moderation", bundled_policy), ("1,000 words", large_policy)):
        buffered_counts = count_buffered_chars(policy, prose)
        print_metric(f"{name}: median hold-back, characters", statistics.median(buffered_counts), "<= 8")
        print_metric(f"{name}: 99th percentile", statistics.quantiles(buffered_counts, n=100)[-1])

    def measure_seconds(content):
        return measure_best_time(lambda text: count_buffered_chars(bundled_policy, text, 2), [content], rounds=2)

    print_metric("moderation: µs for a chunk of 2 characters", measure_seconds(generate_text(1000)) / 500 * 1e6)
    for name, generate_content in (("prose", generate_text), ("digits", lambda length: "1" * length)):
        growth = measure_seconds(generate_content(8000)) / measure_seconds(generate_content(2000)) / 4
        print_metric(f"{name}: time for a character at 8,000 over that at 2,000", growth, "<= 1.5")


@contextlib.contextmanager
def run_mock_model():
    command = [sys.executable, "-m", "tests.mock_llm", "0", "--text", REPLY]
    with subprocess.Popen(command, cwd=PROJECT_ROOT, stdout=subprocess.PIPE, encoding="utf-8") as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def post_completion(connection, body):
    connection.request("POST", PATH, json.dumps(body), HEADERS | {"Content-Type": "application/json"})
    return connection.getresponse().read()


def measure_latency(port, stream, request_count):
    """Return the median seconds for a whole reply, one request at a time."""
    durations = []
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        for body in BODIES[:request_count]:
            start_time = time.perf_counter()
            data = post_completion(connection, body | {"stream": stream})
            durations.append(time.perf_counter() - start_time)
            if stream:
                content = join_delta_content(parse_sse_events(data))
            else:
                content = json.loads(data)["choices"][0]["message"]["content"]
            assert content == REPLY, data
    return statistics.median(durations)


def report_proxy(name, port, direct_latencies, request_count):
    """Return requests per second, and the seconds added to a plain and to a streamed reply."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        messages = [{"role": "user", "content": f"这是 {WORDS[-1]} 。"}]
        response = json.loads(post_completion(connection, {"model": "mock", "messages": messages}))
        assert not contains_text(response, REPLY[:10]), f"{name} does not filter"
    added_latencies = [
        measure_latency(port, False, 30) - direct_latencies[0],
        measure_latency(port, True, 5) - direct_latencies[1],
    ]
    rate = run_load_test(port, PATH, BODIES, request_count, client_count=16, headers=HEADERS).requests_per_second
    print_metric(f"{name}: requests a second, 16 clients", rate)
    print_metric(f"{name}: added ms, plain", added_latencies[0] * 1000)
    print_metric(f"{name}: added ms, streamed in 50 chunks that arrive at once", added_latencies[1] * 1000)
    return rate, *added_latencies


def compare_proxies(directory, litellm):
    with run_mock_model() as url:
        direct_latencies = [measure_latency(urlsplit(url).port, stream, 50) for stream in (False, True)]
        with ServerProcess(write_files(directory, CONFIG + f"llm: {{base_url: '{url}'}}\n")) as server:
            panguan_results = report_proxy("Panguan", server.port, direct_latencies, 2000)
        assert query_ledger(directory, "SELECT COUNT(*) FROM decisions WHERE stage = 'output'")[0][0] >= 2000
        if not litellm:
            print("To compare with LiteLLM, give --litellm or set PANGUAN_LITELLM.")
            return
        blocked = [{"keyword": word, "action": "BLOCK"} for word in WORDS]
        guardrail = {"guardrail": "litellm_content_filter", "mode": ["pre_call", "post_call"], "default_on": True}
        with run_litellm_proxy(litellm, url, [guardrail | {"blocked_words": blocked}]) as port:
            litellm_results = report_proxy("LiteLLM", port, direct_latencies, 48)
    print_metric("requests a second, Panguan over LiteLLM", panguan_results[0] / litellm_results[0], ">= 3")
    print_metric("added latency, plain, Panguan over LiteLLM", panguan_results[1] / litellm_results[1], "<= 0.333")
    print_metric("added latency, streamed, Panguan over LiteLLM", panguan_results[2] / litellm_results[2], "<= 0.333")


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--litellm", default=os.environ.get("PANGUAN_LITELLM"), help="the `litellm` executable")
    parser.add_argument("--prose", type=Path, help="harmless text, of which the first 10,000 characters are streamed")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        report_stream_filter(directory, read_text(options.prose)[:10_000] if options.prose else generate_text(3000))
        compare_proxies(directory, options.litellm)


if __name__ == "__main__":
    main()
