import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from panguan.matching.minhash import BAND_COUNT, compute_band_keys, compute_similarity
from panguan.matching.normalization import fold_text

ALPHABET = fold_text("".join(map(chr, range(0x4E00, 0x5A00))))
ZIPF_WEIGHTS = [1 / rank for rank in range(1, len(ALPHABET) + 1)]
SENTENCE = "清晨的集市很热闹，两位老人一边挑菜，一边说起那年的大雪。"


def generate_text(rng, length):
    return "".join(rng.choices(ALPHABET, ZIPF_WEIGHTS, k=length))


def mutate_text(rng, text):
    characters = list(text)
    for index in rng.sample(range(len(text)), len(text) // 10):
        random_char = rng.choice(ALPHABET)
        characters[index] = rng.choice((random_char, random_char + characters[index], ""))
    return "".join(characters)


def has_common_key(a, b):
    return not set(compute_band_keys(a)).isdisjoint(compute_band_keys(b))


@pytest.mark.parametrize("length", [30, 200, 2000])
def test_copies_with_a_tenth_changed_share_a_key(length):
    rng = random.Random(length)
    texts = [generate_text(rng, length) for _ in range(200)]
    assert sum(has_common_key(text, mutate_text(rng, text)) for text in texts) >= 194


def test_evenly_spread_changes_which_break_the_most_shingles_are_still_found():
    rng = random.Random(1)
    texts = [generate_text(rng, 30) for _ in range(500)]
    copies = ["".join("龘" if index % 10 == 5 else char for index, char in enumerate(text)) for text in texts]
    assert sum(map(has_common_key, texts, copies, strict=True)) >= 480


def test_unrelated_texts_rarely_share_a_key():
    rng = random.Random(2)
    keys = [key for _ in range(1000) for key in compute_band_keys(generate_text(rng, 60))]
    assert len(keys) - len(set(keys)) < 20


def test_keys_and_similarity_ignore_folding_and_separators():
    assert compute_band_keys("這裡是 ＡＢＣ，歡迎光臨！") == compute_band_keys("这里是abc欢迎光临")
    assert compute_similarity("這裡是 ＡＢＣ，歡迎光臨！", "这里是abc欢迎光临") == 1


def test_keys_never_change_because_indexes_store_them():
    assert compute_band_keys(SENTENCE + "hello world")[::12] == [4700289134079962748, 5263872479722179640]


def test_keys_are_the_same_in_another_process():
    code = f"from panguan.matching.minhash import compute_band_keys; print(compute_band_keys({SENTENCE!a}))"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="ascii", check=True).stdout
    assert output.strip() == str(compute_band_keys(SENTENCE))


def test_blank_text_has_no_keys():
    assert compute_band_keys("") == compute_band_keys(" \n") == []


def test_different_symbol_only_texts_are_not_duplicates():
    assert not has_common_key("😀😀😀", "？？？")
    assert compute_similarity("😀😀😀", "？？？") == 0
    assert has_common_key("😀😀😀", "😀😀😀")


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(), min_size=1).filter(str.strip), st.text())
def test_any_text_has_signed_64_bit_keys_and_a_symmetric_similarity(a, b):
    keys = compute_band_keys(a)
    assert len(keys) == BAND_COUNT
    assert all(type(key) is int and -(2**63) <= key < 2**63 for key in keys)
    assert 0 <= compute_similarity(a, b) == compute_similarity(b, a) <= compute_similarity(a, a) == 1


def test_similarity_is_the_fraction_of_unchanged_characters():
    assert compute_similarity("一二三四五六七八九十", "一二三四五六七八九百") == pytest.approx(0.9)


def test_long_texts_get_nearly_the_exact_similarity_even_when_shifted():
    rng = random.Random(3)
    text = generate_text(rng, 12_000)
    copy = generate_text(rng, 1500) + mutate_text(rng, text)
    exact_similarity = Levenshtein.normalized_similarity(text, copy)
    assert exact_similarity - 0.01 <= compute_similarity(text, copy) <= exact_similarity


def test_maximum_length_texts_are_hashed_and_compared_in_full():
    rng = random.Random(4)
    text = generate_text(rng, 200_000)
    copy, same_prefix = mutate_text(rng, text), text[:10_000] + generate_text(rng, 190_000)
    assert has_common_key(text, copy)
    assert compute_similarity(text, copy) > 0.89
    assert compute_similarity(text, same_prefix) < 0.2
    assert compute_similarity("哈" * 200_000, "哈" * 180_000) == pytest.approx(0.9)
