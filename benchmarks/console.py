"""The console's pages over 20,000 decisions: python -m benchmarks.console"""

import re
import tempfile
import time

import requests

from benchmarks.common import (
    generate_text,
    generate_texts,
    generate_words,
    measure_best_time,
    print_metric,
    run_load_test,
    write_config,
)
from tests.helpers import ServerProcess


def main():
    items = [{"content": text} for text in generate_texts(1000)]
    with (
        tempfile.TemporaryDirectory() as directory,
        ServerProcess(write_config(directory, generate_words(10_000))) as server,
        requests.Session() as browser,
    ):
        assert run_load_test(server.port, "/api/judge/batch", [{"items": items}], 20, 1).requests_per_second

        def fetch_page(path):
            browser.get(server.url + path).raise_for_status()

        for path in ("/", "/queue", "/ledger", "/decisions/1", "/dashboard", "/policies"):
            print_metric(f"ms for the page {path}", measure_best_time(fetch_page, [path], 5, time.perf_counter) * 1e3)
        token = re.search(r'name="csrf_token"[^>]*value="([^"]+)"', browser.get(server.url).text)[1]

        def submit_text(content):
            response = browser.post(server.url, {"csrf_token": token, "content": content, "policy": "default"})
            assert content[:10] in response.text and response.ok

        english = "The old captain hid the letter from his crew. "
        texts = {"200": generate_text(200), "20,000": generate_text(20_000), "2,000 English": english * 44}
        for name, content in texts.items():
            seconds = measure_best_time(submit_text, [content], 5, time.perf_counter)
            print_metric(f"ms to try a text of {name} characters", seconds * 1e3)


if __name__ == "__main__":
    main()
