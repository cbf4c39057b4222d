"""The cost of reading and writing a row, and whether memory stays flat: python -m benchmarks.tables [ROWS]"""

import csv
import json
import random
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import psutil

from panguan.lab.tables import open_table, write_table

RESULT = {"decision": "pass", "action": "allow", "total_score": 88.5, "hit_risk_words": "", "reason": "符合要求"}


def write_input_file(path, row_count):
    rng = random.Random(0)
    texts = ["".join(chr(rng.randrange(0x4E00, 0x7000)) for _ in range(199)) + "。" for _ in range(500)]
    with path.open("w", encoding="utf-8") as file:
        if path.suffix == ".csv":
            file.write("n,content\n")
        line_format = {".csv": "{},{}\n", ".jsonl": '{{"n": {}, "content": "{}"}}\n', ".txt": "{1}\n"}[path.suffix]
        file.writelines(line_format.format(n, texts[n % 500]) for n in range(row_count))
    return path


def copy_table(path, output_path):
    table = open_table(path)
    column = table.text_column()
    with write_table(output_path, list(RESULT), table) as writer:
        for row in table:
            table.text(row, column)
            writer.write(RESULT, row)
        return psutil.Process().memory_info().rss


def copy_with_standard_library(path, output_path):
    with path.open(encoding="utf-8", newline="") as lines, output_path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".jsonl":
            file.writelines(json.dumps(json.loads(line) | RESULT, ensure_ascii=False) + "\n" for line in lines)
        else:
            csv.writer(file).writerows([*cells, *RESULT.values()] for cells in csv.reader(lines))


def measure_cpu_seconds(function, *args):
    def measure_run():
        start = time.process_time()
        function(*args)
        return time.process_time() - start

    return min(measure_run() for _ in range(3))


def measure_rss_bytes(path, output_path):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(copy_table, path, output_path).result()


def main(row_count=300_000):
    with tempfile.TemporaryDirectory() as directory:
        for suffix, output_suffix in [(".csv", ".csv"), (".jsonl", ".jsonl"), (".txt", ".csv")]:
            path, output_path = Path(directory, f"in{suffix}"), Path(directory, f"out{output_suffix}")
            seconds = measure_cpu_seconds(copy_table, write_input_file(path, row_count // 10), output_path)
            baseline_seconds = measure_cpu_seconds(copy_with_standard_library, path, output_path)
            small_rss = measure_rss_bytes(path, output_path)
            large_rss = measure_rss_bytes(write_input_file(path, row_count), output_path)
            print(
                f"{suffix:6} to {output_suffix:6} {seconds / (row_count // 10) * 1e6:4.1f} µs a row, "
                f"{seconds / baseline_seconds:.2f}x a bare csv/json copy (target 1 or less); "
                f"memory {large_rss / 2**20:.0f} MB, "
                f"{large_rss / small_rss:.2f}x that of a tenth of the rows (target 1.1 or less)"
            )
            path.unlink()
        path = write_input_file(Path(directory, "in.csv"), 5000)
        seconds = measure_cpu_seconds(copy_table, path, Path(directory, "out.xlsx"))
        print(f".csv   to .xlsx  {seconds / 5000 * 1e6:4.1f} µs a row")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
