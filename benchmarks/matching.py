"""The word matcher's speed relative to a `word in text` loop, its load time and memory, and its hold-back in a stream.

    python -m benchmarks.matching [PROSE]

PROSE is a text file, or a JSON Lines file with a `content` field, of 230,000 characters or more. Without it, the
Chinese phrases that come with pypinyin are joined into a text. The targets apply to a whole `evaluate` call, which adds
a few microseconds to the times measured here.
"""

import gc
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from panguan.matching.matcher import DISGUISES, Matcher, WordList

ALL_DISGUISES, NO_DISGUISES = frozenset(DISGUISES), frozenset()


def read_prose(path):
    if path:
        lines = Path(path).read_text(encoding="utf-8").splitlines()
        if not path.endswith(".jsonl"):
            return "\n".join(lines)
        return "\n".join(json.loads(line)["content"] for line in lines if line)
    import rjieba
    from pypinyin.phrases_dict import phrases_dict

    words = [*phrases_dict, *(char for char in map(chr, range(0x4E00, 0x9FA6)) if rjieba.has_word(char))]
    sample = random.Random(1).choices(words, [rjieba.suggest_freq(word) for word in words], k=160_000)
    return "，".join("".join(sample[start : start + 7]) for start in range(0, len(sample), 7))


def generate_words(prose, count, bigram_ratio):
    """Distinct words of the characters in `prose`, weighted by frequency so that near misses occur."""
    rng = random.Random(2)
    han_chars = [char for char in prose if "\u4e00" <= char <= "\u9fff"]
    chars = sorted(set(han_chars)) * 40 + han_chars[: len(han_chars) // 4]
    words = set()
    while len(words) < count:
        words.add("".join(rng.choices(chars, k=2 if rng.random() < bigram_ratio else rng.randint(3, 6))))
    return sorted(words)


def measure_cpu_seconds(function, texts):
    """The mean CPU time of `function` per text."""
    start_time = time.process_time()
    for text in texts:
        function(text)
    return (time.process_time() - start_time) / len(texts)


def compare_with_loop(prose):
    print(f"{'10,000 words':44}{'find':>10}{'loop':>12}{'ratio':>8}{'target':>8}")
    for name, disguises, bigram_ratio, targets in (
        ("no disguises", NO_DISGUISES, 0, {200: 50}),
        ("no disguises, 60% of 2 characters", NO_DISGUISES, 0.6, {200: 50}),
        ("all disguises", ALL_DISGUISES, 0, {200: 15, 5000: 20}),
        ("all disguises, 60% of 2 characters", ALL_DISGUISES, 0.6, {200: 10, 5000: 10}),
    ):
        words = generate_words(prose, 10_000, bigram_ratio)
        matcher = Matcher([WordList("words", words, disguises=disguises)])
        matcher.find_hits(prose[-30_000:])
        gc.collect()
        for size, target in targets.items():
            # Each size uses a part of the prose that is not yet in the matcher's caches.
            base = 0 if size == 200 else 100_000
            texts = [prose[start : start + size] for start in range(base, base + 100_000, size)]
            matcher_seconds = measure_cpu_seconds(matcher.find_hits, texts)
            loop_seconds = measure_cpu_seconds(
                lambda text, words=words: [word for word in words if word in text], texts[::8]
            )
            timings = f"{matcher_seconds * 1e6:7.0f} µs{loop_seconds * 1e6:9.0f} µs"
            print(f"{name:37}{size:7}{timings}{loop_seconds / matcher_seconds:7.1f}×{target:7}×")


def measure_short_list(prose):
    texts = [prose[start : start + 200] for start in range(0, 100_000, 200)]
    print("\n10 words, 200 characters")
    for name, disguises in (("no disguises", NO_DISGUISES), ("all disguises", ALL_DISGUISES)):
        matcher = Matcher([WordList("words", generate_words(prose, 10, 0.3), disguises=disguises)])
        matcher.find_hits(prose[-30_000:])
        print(f"{name:44}{measure_cpu_seconds(matcher.find_hits, texts) * 1e6:7.0f} µs")


def measure_scaling(prose):
    words = [*generate_words(prose, 10_000, 0.6), "赌博", "哈哈", "刷单返利", "gambling"]
    matcher = Matcher([WordList("words", words, allow=["反赌博"], patterns=[r"\d{9}"])])
    print("\nµs per character at 200, 20,000 and 200,000 characters (about constant if the time is linear)")
    units = {"prose": prose, "hits": "赌博", "one character": "哈", "pinyin": "dubo", "homophones": "刷丹反莉"}
    for name, unit in (units | {"splits": "贝者博", "one letter": "a", "separators": " "}).items():
        text = (unit * (200_000 // len(unit) + 1))[:200_000]
        matcher.find_hits(text[-200:])
        times = [
            measure_cpu_seconds(matcher.find_hits, [text[:size]] * run_count) / size
            for size, run_count in ((200, 20), (20_000, 1), (200_000, 1))
        ]
        print(f"{name:20}" + "".join(f"{seconds * 1e6:8.2f}" for seconds in times))


def measure_hold_back(prose):
    matcher = Matcher([WordList("words", generate_words(prose, 2500, 0.6))])
    texts = [prose[start : start + 100] for start in range(0, 200_000, 101)]
    hold_back = statistics.median(len(text) - matcher.find_stable_offset(text) for text in texts)
    print(f"\nMedian hold-back in a stream: {hold_back} characters (target 8)")


def measure_loading(prose):
    print("\nA new process: import, build and first text")
    with tempfile.TemporaryDirectory() as cache_directory:
        for name, count, disguises, target in (
            ("100 words, all disguises, cold cache", 100, ALL_DISGUISES, "server ready in 2 s, 200 MB"),
            ("100 words, all disguises", 100, ALL_DISGUISES, "server ready in 2 s, 200 MB"),
            ("100,000 words, no disguises", 100_000, NO_DISGUISES, "2 s"),
            ("100,000 words, all disguises", 100_000, ALL_DISGUISES, "10 s, 600 MB"),
        ):
            output = subprocess.run(
                [sys.executable, "-c", "from benchmarks.matching import load_matcher; load_matcher()"],
                input=json.dumps([generate_words(prose, count, 0.3), sorted(disguises), prose[:200]]).encode(),
                env=os.environ | {"PANGUAN_CACHE_DIR": cache_directory},
                capture_output=True,
                check=True,
            )
            print(f"{name:40}{output.stdout.decode().strip():>18}   (target: {target})")


def load_matcher():
    words, disguises, text = json.load(sys.stdin)
    Matcher([WordList("words", words, disguises=frozenset(disguises))]).find_hits(text)
    print(f"{time.process_time():.2f} s, {psutil.Process().memory_info().rss / 1e6:.0f} MB")


def main():
    prose = read_prose(sys.argv[1] if len(sys.argv) > 1 else None)
    for measure in (compare_with_loop, measure_short_list, measure_scaling, measure_hold_back, measure_loading):
        measure(prose)


if __name__ == "__main__":
    main()
