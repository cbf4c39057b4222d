import base64
import json
import math
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from panguan.matching.normalization import FoldedText
from panguan.matching.scorer.model import MAX_SPANS, Scorer
from panguan.matching.scorer.ngram_features import BUCKET_COUNT, encode_tokens, hash_ngrams

PROSE = "清晨的集市很热闹，两位老人一边挑菜，一边说起那年的大雪。"
BIGRAM_ROW, PHONETIC_ROW = 1, 3


def compute_buckets(text):
    return hash_ngrams(encode_tokens(FoldedText(text)))


def build_scorer(weights_by_word, row=BIGRAM_ROW, bias=-2.0):
    weights = np.zeros(BUCKET_COUNT)
    for word, weight in weights_by_word.items():
        weights[compute_buckets(word)[row, 1]] = weight
    return Scorer.from_weights(weights, bias, {"ads": 3.0, "广告": -1.0})


SCORER = build_scorer({"废物": 100.0, "蠢货": 80.0, "谢谢": -50.0})
MODEL_JSON = json.loads(SCORER.dumps())


def extract_spans(text):
    return [text[start:end] for start, end in SCORER.score(text)[1]]


def test_text_without_evidence_scores_the_bias_and_has_no_spans():
    for text in ("", "。。。", PROSE):
        assert SCORER.score(text) == (pytest.approx(1 / (1 + math.exp(2))), [])


def test_spans_point_into_the_original_text_in_reading_order():
    assert extract_spans("😀ﬁ，谢谢你这个蠢 貨，真是廢物啊") == ["蠢 貨", "廢物"]


def test_separators_and_traditional_forms_do_not_change_the_score():
    assert SCORER.score("你这个廢，物")[0] == SCORER.score("你这个废物")[0] > 0.99


def test_homophone_gets_the_phonetic_bigram_weight():
    assert build_scorer({"废物": 20.0}, PHONETIC_ROW).score("你这个费误")[0] > 0.9


def test_known_features_count_once_and_unknown_ones_not_at_all():
    assert SCORER.score(PROSE, ["ads", "ads", "other"])[0] == pytest.approx(1 / (1 + math.exp(-1)))


def test_length_alone_does_not_raise_the_score():
    scorer = build_scorer({"集市": 3.0})
    assert scorer.score(PROSE * 7000)[0] == pytest.approx(scorer.score(PROSE * 8)[0], abs=0.03)


@pytest.mark.parametrize("offset", [0, 61, 62, 63, 64, 65, 5000, 9998])
def test_strong_evidence_is_found_anywhere_in_a_long_text(offset):
    text = "好" * offset + "废物" + "好" * (9998 - offset)
    probability, spans = SCORER.score(text)
    assert probability > 0.5
    assert spans == [(offset, offset + 2)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(st.characters()) | st.sampled_from(["废物", "蠢货", "ﷺ", "\ud800", PROSE * 5])).map("".join))
def test_any_text_gets_a_probability_and_ordered_spans(text):
    probability, spans = SCORER.score(text)
    offsets = [offset for span in spans for offset in span]
    assert 0 <= probability <= 1
    assert len(spans) <= MAX_SPANS
    assert offsets == sorted(set(offsets))
    assert all(type(offset) is int and 0 <= offset <= len(text) for offset in offsets)


def test_model_file_round_trips_with_bom_and_crlf():
    text = SCORER.dumps()
    assert text.isascii()
    for saved_text in (text, "\ufeff" + text.replace("\n", "\r\n")):
        assert Scorer.loads(saved_text).dumps() == text
        assert Scorer.loads(saved_text).score("谢谢，蠢货", ["广告"]) == SCORER.score("谢谢，蠢货", ["广告"])


def test_buckets_never_change_within_a_format_because_model_files_rely_on_them():
    assert MODEL_JSON["format"] == 1
    assert compute_buckets("好！天气")[:, 1].tolist() == [1133726, 2019570, 1163121, 1194056, 1844224, 978611]


@pytest.mark.parametrize(
    "text", ["", "words", "[]", "null", "{}", "[" * 100_000, SCORER.dumps()[:-40]], ids=lambda text: text[:5]
)
def test_non_model_file_is_rejected(text):
    with pytest.raises(ValueError, match="not a model file"):
        Scorer.loads(text)


def encode_zero_weights(size):
    return base64.b64encode(zlib.compress(bytes(size))).decode()


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"format": 2}, "not in format 1"),
        ({"bias": math.nan}, "'bias' is nan, not a finite"),
        ({"bias": 10**400}, "finite"),
        ({"scale": "1"}, "finite"),
        ({"features": {"ads": math.inf}}, "finite"),
        ({"features": []}, "damaged"),
        ({"weights": None}, "damaged"),
        ({"weights": "权重"}, "damaged"),
        ({"weights": "AAAA"}, "damaged"),
        ({"weights": MODEL_JSON["weights"][:-4]}, "damaged"),
        ({"weights": encode_zero_weights(10)}, "wrong size"),
        ({"weights": encode_zero_weights(BUCKET_COUNT * 4)}, "wrong size"),
    ],
)
def test_corrupt_model_is_rejected(overrides, message):
    with pytest.raises(ValueError, match=message):
        Scorer.loads(json.dumps(MODEL_JSON | overrides))


def test_error_names_the_missing_key():
    with pytest.raises(ValueError, match="'bias' is missing"):
        Scorer.loads(json.dumps({key: value for key, value in MODEL_JSON.items() if key != "bias"}))


def test_serving_loads_no_training_library():
    code = (
        "import sys, panguan.lab.train; from panguan.matching.scorer import Scorer;"
        "Scorer.loads(sys.stdin.read()).score('text'); print({'sklearn', 'scipy'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", code], input=SCORER.dumps(), capture_output=True, encoding="utf-8")
    assert result.stdout.strip() == "set()", result.stderr
