"""The queries for near-duplicates, training and tuning, on each database."""

from panguan.lab.train.ledger_examples import iter_reviewed_examples
from panguan.lab.tune.tuner import TuningTarget, tune_policy
from tests.learning_helpers import generate_comments, judge_and_review


def test_index_follows_reviews_and_is_pruned(open_ledger):
    service = open_ledger("signals: {duplicate: {latest: 3}}\n")
    texts = [f"{text}少年修仙逆袭{number}。" for number, (text, _) in enumerate(generate_comments(5))]
    ids = [service.judge(text).id for text in texts]
    service.review(ids[3], "reject", "不行")

    def find_original_id(text):
        # The risk word keeps the query text itself out of the index.
        signal = service.judge(text + "赌博").signals["duplicate"]
        return signal.detail["decision_id"] if signal.value > 0.9 else None

    assert list(map(find_original_id, texts)) == [None, None, ids[2], None, ids[4]]
    service.review(ids[3], "pass", "改判", replaces=service.decision(ids[3]).reviews[0].id)
    assert find_original_id(texts[3]) == ids[3]


def test_history_is_the_last_review_of_each_decision(open_ledger):
    service = open_ledger()
    first_decision, *_ = judge_and_review(service, [*generate_comments(24), ("没看过", None)])
    service.review(first_decision.id, "reject", "改判", replaces=service.decision(first_decision.id).reviews[0].id)
    examples = list(iter_reviewed_examples(service.store, service.policies.get_engine("default"), "1h"))
    assert (len(examples), examples[0].text, examples[0].label) == (24, first_decision.content, True)
    tuning, _ = tune_policy(service.store, service.policies, "default", TuningTarget(since="1h"))
    assert (tuning.harmful, tuning.harmless, tuning.traffic) == (13, 11, 25)
    assert sum(stratum.decisions for stratum in tuning.strata) == 25
