"""Batch and replay beside bare `evaluate`, and what 50 rules add to a request: python -m benchmarks.lab [--memory]"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.common import (
    generate_texts,
    generate_words,
    measure_best_time,
    print_metric,
    run_load_test,
    write_config,
)
from panguan import Panguan
from panguan.evaluation.replay import replay_decisions
from panguan.lab.batch import Options, judge_file
from panguan.lab.tables import open_table
from panguan.settings import load_settings
from tests.helpers import PROJECT_ROOT, ServerProcess

CLOCKS = time.perf_counter, time.process_time
FACTS = "facts: {amount: {type: number, default: 0}, channel: {type: string, default: web}}\n"
CONDITIONS = (
    "amount > {n}000 && channel == 'c{n}'",
    "length > 1{n}00 || channel in ['a{n}', 'b{n}']",
    "'risk_words' in hits && amount > {n}",
    "score < 10 && amount >= {n}00",
    "content.contains('第{n}号暗语')",
)
RULES = "rules:\n" + "".join(
    f'  - {{id: r{n}, when: "{CONDITIONS[n % 5].format(n=n)}", action: block}}\n' for n in range(1, 51)
)


def write_rows(path, sample, count):
    lines = [json.dumps({"content": text}, ensure_ascii=False) + "\n" for text in sample]
    with path.open("w", encoding="utf-8") as file:
        file.writelines(islice(cycle(lines), count))
    return path


def measure_files(directory, sample, rows):
    source = write_rows(directory / "in.jsonl", sample, rows)
    with Panguan(load_settings(write_config(directory, generate_words(10_000)))) as service:
        engine = service.policies.get_engine("default")

        def compare_with_evaluate(name, run_job):
            bare, bare_cpu = (measure_best_time(engine.evaluate, sample, 2, clock) for clock in CLOCKS)
            started = [clock() for clock in CLOCKS]
            assert run_job().total == rows
            seconds_per_row, cpu = ((clock() - start) / rows for clock, start in zip(CLOCKS, started, strict=True))
            print_metric(
                f"{name}: {1 / seconds_per_row:,.0f} rows/s, evaluate {1 / bare:,.0f}/s; ratio",
                bare / seconds_per_row,
                ">= 0.5",
            )
            print_metric("  the same by CPU time", bare_cpu / cpu)

        for suffix in ("jsonl", "csv"):
            output = directory / f"out.{suffix}"
            compare_with_evaluate(
                f"batch to {suffix}",
                lambda to=output: judge_file(service.judge_service, open_table(source), to, Options()),
            )
        compare_with_evaluate("replay", lambda: replay_decisions(service.records, engine, limit=rows))


def measure_rules(directory, sample):
    """The two servers are measured alternately, so that background load affects both."""
    bodies = [{"content": text, "facts": {"amount": 5}} for text in sample]
    with contextlib.ExitStack() as stack:
        configs = [
            write_config(directory / str(i), generate_words(10_000), extra_yaml=FACTS + rules_yaml)
            for i, rules_yaml in enumerate(("", RULES))
        ]
        ports = [stack.enter_context(ServerProcess(config)).port for config in configs]
        for clients, count in ((1, 500), (32, 2000)):
            rounds = [
                [run_load_test(port, "/api/judge", bodies, count, clients).requests_per_second for port in ports]
                for _ in range(15)
            ]
            added = sorted(without / with_rules - 1 for without, with_rules in rounds)[len(rounds) // 2]
            print_metric(f"50 rules add to a durable request, {clients} at a time, %", added * 100, "<= 10")


def measure_peak_megabytes(config, *arguments):
    command = [sys.executable, "-m", "panguan", "--config", config, *arguments]
    process, peak = psutil.Popen(command, cwd=PROJECT_ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.1)
    assert process.returncode == 0
    return peak / 2**20


def measure_memory(directory, sample):
    peaks = []
    for rows in (100_000, 1_000_000):
        workspace = directory / str(rows)
        config = write_config(workspace, generate_words(10_000))
        source = write_rows(workspace / "in.jsonl", sample, rows)
        batch = measure_peak_megabytes(config, "batch", source, "-o", workspace / "out.csv")
        peaks.append((batch, measure_peak_megabytes(config, "replay", config)))
    for name, small, large in zip(("batch", "replay"), *peaks, strict=True):
        print_metric(
            f"{name}: {small:.0f} MB at 100,000 rows, {large:.0f} MB at 1,000,000; ratio", large / small, "<= 1.1"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--memory", action="store_true", help="only peak memory; takes minutes and 4 GB of disk")
    options, sample = parser.parse_args(), generate_texts(3_000)
    with tempfile.TemporaryDirectory() as directory:
        if options.memory:
            measure_memory(Path(directory), sample)
        else:
            measure_files(Path(directory), sample, options.rows)
            measure_rules(Path(directory), sample)


if __name__ == "__main__":
    main()
