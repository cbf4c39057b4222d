import dataclasses
import json
import random
import sys
from statistics import fmean

import pytest

from panguan.errors import InvalidInput
from panguan.lab.train.trainer import Example, train
from panguan.matching.scorer.model import Scorer

FILLER_CHARACTERS = "天地山水风云花草春夏秋冬东西南北江河湖海日月星光城乡街巷书画琴棋米面茶酒车船桥路"
RUDE_WORDS = ("废物", "蠢货", "滚开")
POLITE_WORDS = ("谢谢", "辛苦", "欢迎")


def generate_filler(rng, length=20):
    return "".join(rng.choices(FILLER_CHARACTERS, k=length))


def generate_examples(count, seed=0, length=8):
    rng = random.Random(seed)
    examples = []
    for index in range(count):
        prefix, word = generate_filler(rng, length), rng.choice(RUDE_WORDS if index % 2 else POLITE_WORDS)
        examples.append(Example(prefix + word + generate_filler(rng, length), bool(index % 2)))
    return examples


def compute_accuracy(scorer, examples):
    return fmean((scorer.score(example.text, example.features)[0] >= 0.5) == example.label for example in examples)


def test_sixty_examples_give_a_model_that_classifies_new_text_and_returns_spans():
    scorer, report = train(generate_examples(60))
    scorer = Scorer.loads(scorer.dumps())
    assert compute_accuracy(scorer, generate_examples(200, seed=1)) > 0.95
    assert (report.examples, report.positives, report.benign_flagged) == (60, 30, None)
    assert min(report.accuracy, report.precision, report.recall, report.auc) > 0.9
    assert "With 60 examples" in report.warnings[0]
    assert scorer.score("他说你是蠢货吧")[1] == [(4, 6)]
    assert json.loads(json.dumps(dataclasses.asdict(report), allow_nan=False))["examples"] == 60


def test_the_order_of_the_input_does_not_change_the_model():
    examples, benign = generate_examples(80), [generate_filler(random.Random(seed), 90) for seed in range(10)]
    (first, report), (second, second_report) = train(examples, benign), train(examples[::-1], benign[::-1])
    assert (first.dumps(), report) == (second.dumps(), second_report)


def test_copies_and_near_copies_do_not_make_random_labels_look_learnable():
    rng = random.Random(1)
    originals = [Example(generate_filler(rng, 40), rng.random() < 0.5) for _ in range(150)]
    copies = [Example(example.text + ending, example.label) for example in originals for ending in ("！", "啊", "呀呀")]
    scorer, report = train(originals + copies)
    assert report.duplicates == 150
    assert report.auc < 0.62
    assert any("chance" in warning for warning in report.warnings)
    assert all(0.15 < scorer.score(generate_filler(rng, 40))[0] < 0.7 for _ in range(50))


def test_examples_from_one_template_are_learnt_with_a_warning():
    texts = {
        True: "加我的微信就能领取免费的大红包，名额有限先到先得",
        False: "今天的会议改到下午三点，请大家准时到二楼参加",
    }
    scorer, report = train([Example(f"{text}{index}", label) for label, text in texts.items() for index in range(30)])
    assert scorer.score("加我的微信领取红包")[0] > 0.5 > scorer.score("会议改到下午")[0]
    assert "near copies" in report.warnings[0]


def test_probabilities_match_how_often_noisy_labels_agree():
    rng = random.Random(2)
    noisy = [Example(example.text, example.label != (rng.random() < 0.2)) for example in generate_examples(2000)]
    scorer, report = train(noisy, prevalence=0.5)
    scores = [scorer.score(example.text)[0] for example in generate_examples(400, seed=3) if example.label]
    assert sum(scores) / len(scores) == pytest.approx(0.8, abs=0.07)
    assert report.accuracy == pytest.approx(0.8, abs=0.04)
    assert report.calibration_error < 0.1
    assert sum(bucket.examples for bucket in report.calibration) == 2000


@pytest.mark.parametrize(("positives", "prevalence", "expected"), [(160, None, 0.4), (40, None, 0.2), (100, 0.1, 0.1)])
def test_random_text_scores_the_prevalence(positives, prevalence, expected):
    rng = random.Random(3)
    examples = [Example(generate_filler(rng), index < positives) for index in range(200)]
    scorer, report = train(examples, prevalence=prevalence)
    assert report.prevalence == pytest.approx(expected)
    assert fmean(scorer.score(generate_filler(rng))[0] for _ in range(100)) == pytest.approx(expected, abs=0.07)


def test_benign_text_prevents_false_positives_on_similar_text():
    rng = random.Random(4)
    manuals = [f"{generate_filler(rng, 8)}工业废物回收处理{generate_filler(rng, 8)}" for _ in range(100)]
    unseen = [Example(text, False) for text in manuals[50:]]
    scorer, report = train(generate_examples(300), manuals[:50])
    assert compute_accuracy(train(generate_examples(300))[0], unseen) < 0.5
    assert compute_accuracy(scorer, unseen) > 0.9
    assert compute_accuracy(scorer, generate_examples(200, seed=5)) > 0.95
    assert report.benign == 50
    assert report.benign_flagged < 0.1


def test_rule_results_are_learnt_as_features():
    rng = random.Random(5)
    labels = [False, True] * 30
    scorer, report = train([Example(generate_filler(rng), label, ["ads"] if label else []) for label in labels])
    assert report.accuracy > 0.9
    assert scorer.score("山水", ["ads"])[0] > 0.5 > scorer.score("山水", ["unheard-of"])[0]


def test_long_texts_are_learnt_from_a_phrase_inside_them():
    scorer, report = train(generate_examples(300, length=250))
    assert report.accuracy > 0.85
    assert compute_accuracy(scorer, generate_examples(100, seed=6, length=250)) > 0.85


def test_duplicates_with_conflicting_labels_keep_the_majority_label():
    votes = [Example("香蕉菠萝", True), Example("香蕉菠蘿！", True), Example("香蕉菠萝", False)]
    _, report = train(generate_examples(40) + votes)
    assert (report.examples, report.positives, report.duplicates) == (41, 21, 2)


def test_too_much_text_is_sampled_without_losing_the_rarer_label(monkeypatch):
    monkeypatch.setattr("panguan.lab.train.trainer.MAX_CHARACTERS", 18 * 100)
    scorer, report = train(generate_examples(60)[1::2] + generate_examples(540, seed=8)[::2])
    assert (report.examples, report.positives, report.prevalence) == (100, 30, 0.1)
    assert "100 of 300 examples" in report.warnings[0]
    assert compute_accuracy(scorer, generate_examples(100, seed=9)) > 0.9


def test_blank_and_invalid_unicode_texts_do_not_reduce_accuracy():
    scorer, report = train([*generate_examples(60), Example("", False), Example("\ud800\0", True)], ["", " "])
    assert compute_accuracy(scorer, generate_examples(100, seed=7)) > 0.95
    assert report.benign_flagged is None


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "Too few examples.* 0 positive and 0 negative"),
        (generate_examples(19), "Too few examples.* 9 positive and 10 negative"),
        (generate_examples(4) * 50, "Too few examples.* 2 positive and 2 negative"),
        (generate_examples(100)[1::2], "All the labels are the same.* 50 positive and 0 negative"),
    ],
)
def test_too_few_or_one_sided_labels_are_refused(examples, message):
    with pytest.raises(InvalidInput, match=message):
        train(examples, benign=[FILLER_CHARACTERS])


@pytest.mark.parametrize("prevalence", [0, 1, float("nan")])
def test_an_impossible_prevalence_is_refused(prevalence):
    with pytest.raises(InvalidInput, match="prevalence"):
        train(generate_examples(60), prevalence=prevalence)


def test_missing_scikit_learn_error_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.metrics", None)
    with pytest.raises(InvalidInput, match='pip install "scikit-learn'):
        train(generate_examples(60))
