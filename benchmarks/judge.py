"""The main job through each interface: evaluate, Python, HTTP and the command line, beside the plain way to do it."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import (
    generate_text,
    generate_texts,
    generate_words,
    make_naive_matcher,
    measure_best_time,
    print_metric,
    run_load_test,
    write_config,
)
from panguan import Panguan, RuleEngine
from tests.helpers import PROJECT_ROOT, ServerProcess

ENGLISH = "The old captain found the letter, hid it from his crew, and sailed north before the storm came in. "


def measure_evaluate(directory):
    samples = generate_texts(300)
    lists = {
        "disguises off": (generate_words(10_000), False, 50, None),
        "all disguises, words of 3+": (generate_words(10_000, (3, 4, 4, 5, 6)), True, 15, 20),
        "all disguises, 60% of 2": (generate_words(10_000, (2, 2, 2, 3, 4)), True, 10, 10),
    }
    for name, (risk_words, disguises, short_target, long_target) in lists.items():
        engine = RuleEngine.from_file(write_config(directory, risk_words, disguises))
        for length, inputs, target in ((200, samples, short_target), (5000, generate_texts(20, 5000), long_target)):
            seconds, loop = (
                measure_best_time(engine.evaluate, inputs),
                measure_best_time(make_naive_matcher(risk_words), inputs[: len(inputs) // 5], 3),
            )
            label = f"evaluate, 10k words, {name}, {length} chars ({seconds * 1e6:.0f} µs): x loop"
            print_metric(label, loop / seconds, target and f">= {target}")
    texts = {"prose": generate_text(200_000), "all hits": "，".join(risk_words * 5), "English": ENGLISH * 2100}
    for name, long in texts.items():
        pieces = [long[start : start + 200] for start in range(0, 200_000, 200)]
        small, large = (
            measure_best_time(engine.evaluate, pieces, 2),
            measure_best_time(engine.evaluate, [long[:200_000]], 3),
        )
        print_metric(
            f"cost a character at 200,000 over that at 200, {name} ({large * 1e3:.0f} ms)", large / small / 1000, "<= 2"
        )


def measure_loading(directory):
    words = generate_words(100_000)
    for disguises, target in ((False, "<= 2"), (True, "<= 10")):
        config = write_config(directory, words, disguises)
        started = time.perf_counter()
        RuleEngine.from_file(config).evaluate(generate_text(200))
        print_metric(
            f"seconds to load 100k words, disguises {'on' if disguises else 'off'}",
            time.perf_counter() - started,
            target,
        )


def measure_startup(directory):
    config = Path(directory, "config.yaml")
    config.write_bytes((PROJECT_ROOT / "config.yaml").read_bytes())
    for name in ("first start, empty cache", "later start"):
        started = time.perf_counter()
        with ServerProcess(config, env={"XDG_CACHE_HOME": str(Path(directory, "cache"))}) as server:
            assert run_load_test(server.port, "/api/judge", [{"content": generate_text(200)}], 1, 1).requests_per_second
            print_metric(f"seconds to the first decision, {name}", time.perf_counter() - started, "<= 2")
            assert run_load_test(
                server.port, "/api/judge", [{"content": generate_text(200) + "一起来堵搏吧。"}], 2000, 8
            ).requests_per_second
            # PSS counts a page that master and worker share once.
            memory = [process.memory_full_info() for process in server.list_processes()]
            print_metric(
                "  MB in use after 2,000 requests (PSS)",
                sum(getattr(info, "pss", info.rss) for info in memory) / 2**20,
                "<= 200",
            )
            print_metric("  MB resident in the worker alone", memory[-1].rss / 2**20, "<= 200")
    command = [sys.executable, "-m", "panguan", "--config", config, "judge", generate_text(200)]
    seconds = measure_best_time(
        lambda _: subprocess.run(command, check=True, capture_output=True), [0], 3, time.perf_counter
    )
    print_metric("seconds for `panguan judge TEXT`", seconds)


def measure_http(directory):
    bodies = [{"content": text} for text in generate_texts(500)]
    plain_command = [sys.executable, "-m", "benchmarks.plain_app", directory]
    for count, target in ((10, ">= 3"), (10_000, ">= 6")):
        config = write_config(directory, generate_words(count))
        with (
            ServerProcess(config) as panguan,
            ServerProcess(config, command=[*plain_command, "delete"]) as plain,
            ServerProcess(config, command=[*plain_command, "wal"]) as tuned,
        ):
            loads = ((panguan, 6000), (plain, 1000), (tuned, 1500))
            rounds = [
                [run_load_test(server.port, "/api/judge", bodies, total).requests_per_second for server, total in loads]
                for _ in range(3)
            ]
            rate, plain_rate, tuned_rate = map(max, zip(*rounds, strict=True))
            name = f"durable requests, {count} words ({rate:,.0f}/s)"
            print_metric(f"{name}: x plain Flask ({plain_rate:,.0f}/s)", rate / plain_rate, target)
            print_metric(f"  x plain Flask with SQLite in WAL ({tuned_rate:,.0f}/s)", rate / tuned_rate, target)
            print_metric(
                "  ms for one request alone",
                run_load_test(panguan.port, "/api/judge", bodies, 500, 1).get_latency_quantile() * 1e3,
            )
            batch = run_load_test(panguan.port, "/api/judge/batch", [{"items": bodies * 2}], 6, 2)
            print_metric("  decisions a second through /api/judge/batch", batch.requests_per_second * 1000)
            long = run_load_test(panguan.port, "/api/judge", [{"content": generate_text(200_000)}], 5, 1)
            print_metric("  ms for one request of 200,000 characters", long.get_latency_quantile() * 1e3)
    with Panguan.from_config(config) as service:
        seconds = measure_best_time(lambda body: service.judge(**body), bodies, 3, time.perf_counter)
        print_metric("ms for Panguan.judge, 10k words, one thread", seconds * 1e3)


def main():
    parts = {"evaluate": measure_evaluate, "loading": measure_loading, "startup": measure_startup, "http": measure_http}
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as directory:
            parts[name](directory)


if __name__ == "__main__":
    main()
