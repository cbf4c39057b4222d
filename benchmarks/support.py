"""Support chat without a model: a turn relative to its rules alone, over HTTP, and with a large FAQ directory."""

import tempfile
import time
from functools import partial
from itertools import count

from benchmarks.common import generate_text, generate_words, measure_best_time, print_metric, run_load_test
from panguan import Panguan, RuleEngine
from tests.helpers import SAMPLE_CONFIG, ServerProcess, write_files

ORDER = {"category": "服装", "status": "signed", "signed_at": "2026-12-30"}
TURNS = [
    {"user_message": "我买的生鲜想要退货"},
    {"user_message": "衣服是上周五签收的，尺码不合适，想退货"},
    {"user_message": "我要退货", "order": ORDER},
    {"user_message": "退货的邮费谁出？"},
]
PASSAGE_COUNT = 5000
_session_numbers = count()


def send_turn(service, turn):
    return service.chat(session_id=str(next(_session_numbers)), **turn)


def measure_turn_seconds(service, turns):
    return measure_best_time(partial(send_turn, service), turns, rounds=3)


def build_large_faq():
    topics = generate_words(PASSAGE_COUNT, lengths=(4,))
    passages = [f"## {topic}怎么办理？\n\n{generate_text(90, seed)}\n" for seed, topic in enumerate(topics)]
    files = {
        f"policies/faq/{start}.md": "\n".join(passages[start : start + 10]) for start in range(0, PASSAGE_COUNT, 10)
    }
    files["policies/large.yaml"] = "extends: support\nsupport: {faq: {folder: faq}}\n"
    return files, [{"user_message": f"请问{topic}怎么办理", "policy": "large"} for topic in topics[::50]]


def main():
    files, questions = build_large_faq()
    with tempfile.TemporaryDirectory() as directory:
        config = write_files(directory, SAMPLE_CONFIG, files)
        with Panguan.from_config(config) as service:
            turn_seconds = measure_turn_seconds(service, TURNS * 50)
            facts = {"intent": "return", "order": ORDER | {"category": "服饰"}}
            judge_facts = partial(service.judge, facts=facts, policy="support", stage="input")
            judge_seconds = measure_best_time(lambda _: judge_facts(), range(200), 3)
            print_metric("a turn, ms of CPU", turn_seconds * 1000)
            print_metric("a turn / judging and recording its facts alone", turn_seconds / judge_seconds, "<= 4")
            short_turns, long_turns = ([{"user_message": generate_text(size)}] * 20 for size in (200, 2000))
            short_seconds = measure_turn_seconds(service, short_turns)
            ratio = measure_turn_seconds(service, long_turns) / short_seconds
            print_metric("a message of 2,000 characters / one of 200", ratio, "<= 10")
            start_time = time.process_time()
            RuleEngine.from_file(config.parent / "policies/large.yaml")
            print_metric(f"loading {PASSAGE_COUNT:,} passages, s of CPU", time.process_time() - start_time)
            small_faq_seconds = measure_turn_seconds(service, TURNS[-1:] * 100)
            ratio = measure_turn_seconds(service, questions) / small_faq_seconds
            print_metric(f"a question to {PASSAGE_COUNT:,} passages / to 12", ratio, "<= 2")
            has_source = [bool(send_turn(service, question).sources) for question in questions]
            print_metric("share of those questions that get a source", sum(has_source) / len(has_source))
        with ServerProcess(write_files(f"{directory}/http", SAMPLE_CONFIG)) as server:
            bodies = [turn | {"session_id": f"http{index}"} for index, turn in enumerate(TURNS * 250)]
            run_load_test(server.port, "/api/chat", [TURNS[-1] | {"session_id": "warm"}], 1, client_count=1)
            result = run_load_test(server.port, "/api/chat", bodies, len(bodies))
            print_metric("POST /api/chat, requests a second", result.requests_per_second)


if __name__ == "__main__":
    main()
