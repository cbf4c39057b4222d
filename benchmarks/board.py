"""The board: its memory and time as the logs grow, against a script that only loads and searches them."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import generate_texts, print_metric
from panguan import Panguan
from tests.helpers import SAMPLE_CONFIG, write_files

# The command, and then its own peak memory in KB. ru_maxrss would start from this process's, which it inherits.
_MEASURED = """
import sys
from panguan.cli import main
try:
    main()
finally:
    print(next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1], file=sys.stderr)
"""
_DRIFT = ("非常好", "太专业", "好问题", "需要我帮你", "那我替你")


def write_logs(directory, count, seed=0):
    rng, prompts, answers = random.Random(seed), generate_texts(50, 60), generate_texts(50, 300)
    directory.mkdir()
    for number in range(count):
        rounds = [
            {
                "user": rng.choice(prompts) + "非常好！" * (rng.random() < 0.05),
                "assistant": "本轮交付：" * (rng.random() < 0.7) + rng.choice(answers),
                "usage": f"CompletionUsage(completion_tokens=9, prompt_tokens=7, total_tokens={rng.randint(300, 900)})",
            }
            for _ in range(rng.randint(4, 12))
        ]
        rounds[-1] |= {"user": "<CAMEL_TASK_DONE>"} if rng.random() < 0.85 else {"terminated": True}
        (directory / f"run-{number:05}.json").write_text(json.dumps(rounds, ensure_ascii=False), encoding="utf-8")
    return directory


def run_plain_script(directory):
    for path in directory.iterdir():
        for round_ in json.loads(path.read_text(encoding="utf-8")):
            any(word in round_["user"] or word in round_["assistant"] for word in _DRIFT)


def measure_peak_megabytes(config, directory):
    command = [sys.executable, "-c", _MEASURED, "--config", str(config), "board", str(directory), "--json"]
    process = subprocess.run(command, capture_output=True, check=True, encoding="utf-8")
    assert len(json.loads(process.stdout)["runs"]) == len(list(directory.iterdir()))
    return int(process.stderr.split()[-1]) / 1024


def time_call(function, *arguments):
    started = time.process_time()
    return function(*arguments), time.process_time() - started


def main():
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Path(scratch)
        config = write_files(workspace, SAMPLE_CONFIG, None)
        small_batch, large_batch = write_logs(workspace / "few", 1000), write_logs(workspace / "many", 10_000)
        with Panguan.from_config(config) as service:
            service.board(small_batch / "run-00000.json", dry_run=True)
            (_, short), (result, long) = time_call(service.board, small_batch), time_call(service.board, large_batch)
            record = service.decision(result.id)
        print_metric("10,000 logs of about 8 rounds, logs a CPU second", 10_000 / long)
        print_metric("Time for a log, among 10,000 against among 1,000", long / short / 10, "<= 1.3")
        print_metric(
            "Time against a script that only loads and searches them",
            long / time_call(run_plain_script, large_batch)[1],
        )
        stored_json = json.dumps([record.input, record.details], ensure_ascii=False).encode()
        print_metric("Facts and details in the ledger for 10,000 logs, KB", len(stored_json) / 1024, "<= 16")
        if sys.platform == "linux":
            small, large = measure_peak_megabytes(config, small_batch), measure_peak_megabytes(config, large_batch)
            print_metric("Peak memory of `panguan board --json` on 10,000 logs, MB", large)
            print_metric("Peak memory, 10,000 logs against 1,000", large / small, "<= 1.05")


if __name__ == "__main__":
    main()
