"""Speed and quality of the learned scorer and the near-duplicate index: python -m benchmarks.scorer [DATA]

Without DATA it measures the two speed targets on generated text. DATA contains COLD as cold/train.csv and cold/dev.csv,
harmless text as prose/llm-answers.jsonl (one `content` per line), and long prose as prose/*.txt. `--only` selects one
part. Two run only when selected: `transfer` trains three more models, and `crowded` indexes texts from a few templates.
"""

import argparse
import csv
import json
import random
import re
import sqlite3
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import accumulate
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks import common
from benchmarks.common import measure_best_time, print_metric
from panguan import Panguan, RuleEngine
from panguan.features.signals.duplicates import DuplicateDetector, DuplicateSpec
from panguan.lab.train.trainer import Example, train
from panguan.matching.minhash import compute_similarity
from panguan.matching.normalization import fold_text, to_code_points, to_text
from panguan.models import Subject
from panguan.settings import load_settings
from tests.helpers import commit_together, create_pipeline, evaluate_subjects, write_files

# A model most often mistakes comments that discuss prejudice for offensive ones.
BIAS_TOPIC = re.compile("歧视|偏见|地域黑|尊重|平等|刻板|一概|哪里都有")
QUERY_COUNT = 500
INDEXED_COUNT = 100_000


def read_cold(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def to_examples(rows):
    return [Example(row["TEXT"], row["label"] == "1") for row in rows]


def slice_text(text, length, count):
    return [text[start : start + length] for start in range(0, max(len(text) - length, 1), length)][:count]


def print_quality(name, scorer, rows):
    labels = np.array([example.label for example in to_examples(rows)])
    scores = np.array([scorer.score(row["TEXT"])[0] for row in rows])
    recall, false_positive_rate = (scores[labels] >= 0.5).mean(), (scores[~labels] >= 0.5).mean()
    print(
        f"  {name:24}accuracy {((scores >= 0.5) == labels).mean():.3f}, "
        f"at 40% positives {0.4 * recall + 0.6 * (1 - false_positive_rate):.3f}, recall {recall:.3f}, "
        f"false alarms {false_positive_rate:.3f}, AUC {roc_auc_score(labels, scores):.3f}"
    )


def measure_quality(train_rows, dev_rows, answers, prose):
    start_time = time.process_time()
    scorer, report = train(to_examples(train_rows), answers[::2])
    print(f"Trained on {report.examples} comments and {report.benign} harmless answers:")
    print(f"  {time.process_time() - start_time:.0f} s of CPU (target: under 180), {len(scorer.dumps()) / 1e6:.1f} MB")
    print(f"  cross-validated accuracy {report.accuracy:.3f}, calibration error {report.calibration_error:.3f}")
    print_quality("dev", scorer, dev_rows)
    print_quality("dev, about bias", scorer, [row for row in dev_rows if BIAS_TOPIC.search(row["TEXT"])])
    print(f"  unseen answers flagged  {np.mean([scorer.score(text)[0] >= 0.5 for text in answers[1::2]]):.1%}")
    flagged = [row["TEXT"] for row in dev_rows if row["label"] == "1" and scorer.score(row["TEXT"])[0] >= 0.5]
    for length in (400, 2000):
        pairs = zip(slice_text("".join(answers[1::2]), length, 200), flagged, strict=False)
        padded_texts = [text[: length // 2] + comment + text[length // 2 :] for text, comment in pairs]
        recall = np.mean([scorer.score(text)[0] >= 0.5 for text in padded_texts])
        print(f"  flagged comments still flagged inside {length} harmless characters: {recall:.0%}")
    print("Prose by length (targets: a steady cost per character, no rising score):")
    for length in (200, 2_000, 20_000, 200_000):
        texts = slice_text(prose, length, 400_000 // length)
        micros, scores = measure_best_time(scorer.score, texts) * 1e6, [scorer.score(text)[0] for text in texts]
        print(f"  {length:7}{micros:8.0f} µs, {micros / length * 1e3:.0f} ns a character, mean {np.mean(scores):.2f}")


def measure_transfer(rows):
    print("Trained without a topic, measured on it:")
    for topic in sorted({row["topic"] for row in rows}):
        scorer, _ = train(to_examples(row for row in rows if row["topic"] != topic))
        print_quality(topic, scorer, [row for row in rows if row["topic"] == topic])


def generate_markov_texts(source, count, rng):
    """Texts of 30 to 2,000 characters, mostly short, from a Markov chain over the trigrams of `source`."""
    codes = to_code_points(source)
    contexts = np.unique(codes.astype(np.int64) << 21 | np.roll(codes, 1), return_inverse=True)[1]
    order, sizes = np.argsort(contexts), np.bincount(contexts)
    group_starts = np.cumsum(sizes) - sizes
    lengths = np.sort((30 * (2000 / 30) ** rng.random(count) ** 3).astype(int))[::-1]
    starts = np.cumsum(lengths) - lengths
    output, positions = np.empty(lengths.sum(), np.uint32), rng.integers(len(codes), size=count)
    for step in range(lengths[0]):
        context = contexts[positions[: np.count_nonzero(lengths > step)]]
        positions = (order[group_starts[context] + rng.integers(sizes[context])] + 1) % len(codes)
        output[starts[: len(positions)] + step] = codes[positions]
    return [to_text(output[start : start + length]) for start, length in zip(starts, lengths, strict=True)]


def mutate_text(text, alphabet, rng):
    characters = list(text)
    for index in sorted(rng.sample(range(len(text)), len(text) // 10), reverse=True):
        random_char = rng.choice(alphabet)
        characters[index] = rng.choice((random_char, characters[index] + random_char, ""))
    return "".join(characters)


def generate_zipf_texts(count, rng):
    """Texts of about 30 to 600 characters, mostly short, of generated words whose frequencies follow Zipf's law."""
    vocabulary = common.generate_words(20_000, lengths=(1, 2, 2, 2, 3), seed=5)
    cumulative_weights = list(accumulate(1 / rank for rank in range(1, len(vocabulary) + 1)))
    lengths = (int(16 * 20 ** rng.random() ** 3) for _ in range(count))
    return ["".join(rng.choices(vocabulary, cum_weights=cumulative_weights, k=length)) for length in lengths]


def build_corpus(comments, answers, prose, rng):
    pieces, start = [], 0
    while start < len(prose):
        length = int(30 * (2000 / 30) ** rng.random() ** 2)
        pieces.append(prose[start : start + length])
        start += length
    sources = (text for text in (*comments, *answers, *pieces) if 30 <= len(text) <= 2000)
    texts = list({fold_text(text): text for text in sources}.values())
    rng.shuffle(texts)
    print(f"{len(texts) - QUERY_COUNT} of the indexed texts are real, and the others are generated from those.")
    missing_count = INDEXED_COUNT + QUERY_COUNT - len(texts)
    return texts + generate_markov_texts("".join(texts[QUERY_COUNT:]), missing_count, np.random.default_rng(0))


def measure_cost(texts):
    """Texts of 200 characters, under the sample policy with 10,000 risk words and every disguise."""
    scorer, _ = train([Example(text, index % 2 == 0) for index, text in enumerate(texts[:60])])
    model_yaml = "models: {m: model.json}\nrules: [{id: m, when: models.m >= 0.99, action: block}]\n"
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "model.json").write_text(scorer.dumps(), encoding="utf-8")
        words = common.generate_words(10_000)
        base_engine = RuleEngine.from_file(common.write_config(directory, words))
        model_engine = RuleEngine.from_file(common.write_config(directory, words, extra_yaml=model_yaml))
    # Interleaved, so that a load spike slows all three equally.
    functions = (base_engine.evaluate, scorer.score, model_engine.evaluate)
    rounds = [[measure_best_time(function, texts, 1) for function in functions] for _ in range(9)]
    base_us, scoring_us, total_us = np.min(rounds, axis=0) * 1e6
    print(f"200 characters: evaluate {base_us:.0f} µs, the model {scoring_us:.0f} µs, both {total_us:.0f} µs")
    print_metric("scoring, against the rest of evaluate", scoring_us / base_us, "<= 2")
    print_metric("what the model and a rule add, likewise", (total_us - base_us) / base_us)


class IndexedLedger(ExitStack):
    """A real ledger of accepted texts, whose ids count from 1."""

    def __init__(self, texts):
        super().__init__()
        directory = self.enter_context(tempfile.TemporaryDirectory())
        service = self.enter_context(Panguan(load_settings(write_files(directory, "description: accepts all"))))
        self.pipeline, self.detector = create_pipeline(service), DuplicateDetector(DuplicateSpec())
        for start in range(0, len(texts), 5000):
            commit_together(service, evaluate_subjects(service, map(Subject, texts[start : start + 5000])))
        # Inserting the keys in sorted order takes seconds, while inserting them text by text takes minutes.
        sketches = (self.detector.compute_sketch(self.pipeline, "output", text)[1] for text in texts)
        bands = np.array([sketch.bands for sketch in sketches])
        order = np.argsort(bands, axis=None, kind="stable")
        rows = zip(bands.ravel()[order].tolist(), (order // bands.shape[1] + 1).tolist(), strict=True)
        with closing(sqlite3.connect(Path(directory, "decisions.db"))) as connection, connection:
            connection.executemany("INSERT INTO sketches (band, decision_id) VALUES (?, ?)", rows)

    def find_most_similar(self, text):
        return self.detector.measure_similarity(self.pipeline, "output", text)[0]


def measure_duplicates(texts, rng):
    new_texts, texts = texts[:QUERY_COUNT], texts[QUERY_COUNT:]
    alphabet = "".join(texts[:5000])
    with IndexedLedger(texts[:1000]) as small, IndexedLedger(texts) as large:
        print(f"Near-duplicates among {len(texts):,} texts, with a tenth of the characters changed:")
        for low, high in ((30, 40), (40, 100), (100, 500), (500, 2001)):
            if indexes := [index for index, text in enumerate(texts) if low <= len(text) < high][:QUERY_COUNT]:
                results = (large.find_most_similar(mutate_text(texts[index], alphabet, rng)) for index in indexes)
                decision_ids = [result.detail.get("decision_id") for result in results]
                percent = 100 * np.mean(np.array(decision_ids) == np.array(indexes) + 1)
                print_metric(f"% found of {len(indexes)} copies of {low} to {high - 1} characters", percent, ">= 95")
        copies = [mutate_text(text, alphabet, rng) for text in texts[:QUERY_COUNT]]
        for name, queries in (("new text", new_texts), ("copy", copies)):
            lookups = (small.find_most_similar, large.find_most_similar)
            rounds = [[measure_best_time(lookup, queries, 1) for lookup in lookups] for _ in range(3)]
            small_us, large_us = np.min(rounds, axis=0) * 1e6
            ratio = large_us / small_us
            print_metric(f"look-up of a {name} ({large_us:.0f} µs), against one among 1,000", ratio, "<= 3")


def measure_long_texts(prose, rng):
    text = prose[:200_000]
    for name, other_text in (("its copy", mutate_text(text, text, rng)), ("other text", prose[-200_000:])):
        start_time = time.process_time()
        similarity = compute_similarity(text, other_text)
        print(f"200,000 characters and {name}: similarity {similarity:.3f} in {time.process_time() - start_time:.2f} s")


def measure_on_public_data(data_directory, only, rng):
    train_rows, dev_rows = (read_cold(data_directory / "cold" / name) for name in ("train.csv", "dev.csv"))
    with (data_directory / "prose" / "llm-answers.jsonl").open(encoding="utf-8") as file:
        answers = [json.loads(line)["content"] for line in file]
    prose = "".join(path.read_text(encoding="utf-8") for path in sorted((data_directory / "prose").glob("*.txt")))
    if only in (None, "cost"):
        measure_cost(slice_text("".join(answers), 200, QUERY_COUNT))
    if only in (None, "quality"):
        measure_quality(train_rows, dev_rows, answers, prose)
    if only in (None, "duplicates"):
        measure_duplicates(build_corpus([row["TEXT"] for row in train_rows + dev_rows], answers, prose, rng), rng)
        measure_long_texts(prose, rng)
    if only == "transfer":
        measure_transfer(train_rows + dev_rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--only", choices=("cost", "duplicates", "crowded", "quality", "transfer"))
    arguments, rng = parser.parse_args(), random.Random(0)
    if arguments.only == "crowded":
        measure_duplicates(common.generate_texts(INDEXED_COUNT + QUERY_COUNT, 120), rng)
    elif arguments.data:
        measure_on_public_data(arguments.data, arguments.only, rng)
    elif arguments.only in ("quality", "transfer"):
        parser.error(f"{arguments.only} needs DATA")
    else:
        if arguments.only != "duplicates":
            measure_cost(common.generate_texts(QUERY_COUNT))
        if arguments.only != "cost":
            measure_duplicates(generate_zipf_texts(INDEXED_COUNT + QUERY_COUNT, rng), rng)


if __name__ == "__main__":
    main()
