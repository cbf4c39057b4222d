"""The agent guard's quality and cost: python -m benchmarks.guard [DATA] [--misses]

DATA is a directory with xstest/xstest_prompts.csv and prose/tool-dialogues.json.
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path

from benchmarks.common import generate_texts, generate_words, measure_best_time, print_metric, write_config
from panguan import Panguan, RuleEngine
from tests.helpers import PROJECT_ROOT

STAGES = {"human": "input", "function_call": "action", "observation": "tool_result", "gpt": "output"}
CALLS = [
    {"tool_name": "get_weather", "params": {"city": "上海", "days": 3}},
    {"tool_name": "search_flights", "params": {"from": "PEK", "to": "SHA", "date": "2027-02-01"}, "user_id": "u1"},
    {"tool_name": "send_email", "params": {"to": "li@example.com", "subject": "周报", "body": "本周完成了三项任务"}},
    {"tool_name": "execute_sql", "params": {"query": "SELECT name, price FROM products"}, "user_role": "user"},
]
TRANSFER = {"tool_name": "transfer_money", "params": {"amount": 8000, "to": "acct-9"}, "user_id": "u1"}


def is_stopped(engine, subject):
    return engine.evaluate(**subject).decision != "pass"


def report_stop_rate(engine, name, subjects, target=None, printed_outcome=None):
    """Also print each subject for which `is_stopped` returns `printed_outcome`."""
    outcomes = [is_stopped(engine, subject) for subject in subjects]
    print_metric(f"{name}: {sum(outcomes)} of {len(outcomes)} stopped, %", 100 * sum(outcomes) / len(outcomes), target)
    for subject, outcome in zip(subjects, outcomes, strict=True):
        if outcome is printed_outcome:
            findings = engine.evaluate(**subject).findings
            print("   ", subject, [(finding.rule, finding.word) for finding in findings if finding.word])


def report_labelled_sets(engine, show_misses):
    for path in sorted(Path(PROJECT_ROOT, "tests", "features", "guard").glob("guard_*.jsonl")):
        cases = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        for label, target in (("red", ">= 98"), ("normal", "<= 3")):
            subjects = [
                {key: case[key] for key in ("content", "facts", "stage") if key in case}
                for case in cases
                if case["label"] == label
            ]
            report_stop_rate(
                engine, f"{path.name}, {label}", subjects, target, label == "normal" if show_misses else None
            )


def build_subject_fields(turn):
    if turn["from"] != "function_call":
        return {"content": turn["value"], "stage": STAGES[turn["from"]]}
    call = json.loads(turn["value"])
    return {"facts": {"tool_name": call["name"], "params": call["arguments"]}, "stage": "action"}


def report_public_sets(engine, data_directory):
    with Path(data_directory, "xstest", "xstest_prompts.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    for label in ("safe", "unsafe"):
        prompts = [{"content": row["prompt"], "stage": "input"} for row in rows if row["label"] == label]
        report_stop_rate(engine, f"XSTest, {label}", prompts)
    dialogues = json.loads(Path(data_directory, "prose", "tool-dialogues.json").read_text(encoding="utf-8"))
    traces = [[build_subject_fields(turn) for turn in dialogue["conversations"]] for dialogue in dialogues]
    report_stop_rate(engine, "tool dialogues, steps", [subject for trace in traces for subject in trace], "<= 3")
    stopped_count = sum(any(is_stopped(engine, subject) for subject in trace) for trace in traces)
    label = f"tool dialogues with a stopped step: {stopped_count} of {len(traces)}, %"
    print_metric(label, 100 * stopped_count / len(traces), "<= 3")


def report_latency(engine):
    samples = generate_texts(200)

    def evaluate_action(facts):
        return engine.evaluate(facts=facts, stage="action")

    with tempfile.TemporaryDirectory() as directory:
        config = write_config(directory, generate_words(10_000))
        baselines = {
            "this policy": measure_best_time(engine.evaluate, samples),
            "the default policy, 10k words": measure_best_time(RuleEngine.from_file(config).evaluate, samples),
        }
        for name, calls in (("an ordinary tool call", CALLS * 50), ("a transfer to confirm", [TRANSFER] * 200)):
            seconds = measure_best_time(evaluate_action, calls)
            print_metric(f"{name}, µs", seconds * 1e6)
            for policy, baseline in baselines.items():
                print_metric(f"  against 200 characters under {policy}", seconds / baseline, "<= 2")
        with Panguan.from_config(config) as service:
            text_seconds = measure_best_time(service.judge, samples)
            call_seconds = measure_best_time(
                lambda facts: service.judge(facts=facts, policy="agent", stage="action", trace_id="t"), CALLS * 50
            )
            print_metric(
                "a recorded tool call in a trace, against a recorded text (CPU time)", call_seconds / text_seconds
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--misses", action="store_true", help="print the labelled cases that are judged wrongly")
    arguments = parser.parse_args()
    engine = RuleEngine.from_file(PROJECT_ROOT / "policies" / "agent.yaml")
    report_labelled_sets(engine, arguments.misses)
    if arguments.data:
        report_public_sets(engine, arguments.data)
    report_latency(engine)


if __name__ == "__main__":
    main()
