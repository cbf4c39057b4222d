import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from panguan.matching.matcher import DISGUISES, Hit, Matcher, WordList
from panguan.matching.normalization import fold_text, fold_texts

CASES = [json.loads(line) for line in Path(__file__).with_name("words.jsonl").read_text(encoding="utf-8").splitlines()]
SEPARATORS = [*" *-_。，\n\u200b\ufeff\0\u3164\ud800😀", "👩🏽‍💻", "™", "\u0301"]


def extract_spans(words, text, **options):
    return [text[hit.start : hit.end] for hit in Matcher([WordList("list", words, **options)]).find_hits(text)]


@pytest.mark.parametrize("case", CASES, ids=[case["why"] for case in CASES])
def test_reported_case_gives_the_expected_hits(case):
    hits = Matcher([WordList("list", case["words"], case.get("allow", ()))]).find_hits(case["text"])
    assert {hit.is_sure for hit in hits} == {"sure": {True}, "weak": {False}, "none": set()}[case["expect"]]
    if "spans" in case:
        assert [case["text"][hit.start : hit.end] for hit in hits] == case["spans"]


def test_hit_names_its_list_its_entry_as_written_and_how_it_was_found():
    matcher = Matcher([WordList("a", ["賭博", "賭博"]), WordList("b", ["赌博"], disguises=frozenset())])
    assert matcher.find_hits("赌博，赌 博，dubo") == [
        Hit("a", "賭博", 0, 2, "folded", True),
        Hit("b", "赌博", 0, 2, "exact", True),
        Hit("a", "賭博", 3, 6, "separated", True),
        Hit("b", "赌博", 3, 6, "separated", True),
        Hit("a", "賭博", 7, 11, "pinyin", True),
    ]


@pytest.mark.parametrize(
    ("text", "folded"),
    [
        ("ＣａＳｉＮｏ", "casino"),
        ("ⓒ🅐𝐬ıñо", "casino"),
        ("這裏著 ㈱", "这里着株"),
        ("ﬁ①٣™", "fi13"),
        ("悪⼈", "恶人"),
        ("", ""),
    ],
)
def test_variants_fold_to_one_form(text, folded):
    assert fold_text(text) == folded
    assert fold_texts(["*", text, "A"]) == ["", folded, "a"]


@pytest.mark.parametrize(
    ("word", "text", "expected"),
    [
        ("c++", "I write C＋＋ and c + + but not c+ or abc++", ["C＋＋", "c + +"]),
        (".net", "a net and .NET", [".NET"]),
        ("100%有效", "100有效，100％有效", ["100％有效"]),
        ("don't pay", "Don’t pay", ["Don’t pay"]),
        ("🖕", "🖕🏽🖕", ["🖕", "🖕"]),
        ("🐶💩", "🐶 💩，🐶吃💩", ["🐶 💩"]),
        ("free money", "FREE\nmoney, freemoney, carefree money", ["FREE\nmoney", "freemoney"]),
        ("casino", "casino888", ["casino"]),
        ("hell", "He'll say hell", ["hell"]),
        ("казино", "КАЗИНО, неказино", ["КАЗИНО"]),
        ("哈哈", "哈哈哈", ["哈哈", "哈哈"]),
    ],
)
def test_match_requires_its_symbols_and_word_boundaries(word, text, expected):
    assert extract_spans([word], text, disguises=frozenset()) == expected


def test_word_that_shares_one_character_with_a_neighbor_is_weak():
    assert [hit.is_sure for hit in Matcher([WordList("list", ["天真"])]).find_hits("今天真冷")] == [False]


def test_traditional_word_in_simplified_text_matches_across_neighboring_words():
    assert extract_spans(["国家"], "这是中國家庭的问题") == ["國家"]
    assert extract_spans(["国家"], "這是中國家庭的問題") == extract_spans(["国家"], "这是中国家庭的问题") == []


def test_allowed_phrase_excuses_only_its_own_list():
    matcher = Matcher([WordList("a", ["大麻"], allow=["大麻花"]), WordList("b", ["大麻"])])
    assert [hit.list_name for hit in matcher.find_hits("天津大麻花")] == ["b"]


def test_allowed_phrase_does_not_match_across_clauses():
    assert extract_spans(["大麻"], "他卖大麻，花了一千元", allow=["大麻花"]) == ["大麻"]


def test_allowed_phrase_excuses_disguises_and_patterns():
    assert extract_spans(["赌博"], "堵搏 95588 95599", allow=["堵搏", "95588"], patterns=[r"\d{5}"]) == ["95599"]


def test_no_lists_or_empty_text_gives_no_hits():
    assert Matcher([]).find_hits("赌博") == extract_spans(["赌博", " "], "") == []


def generate_word(rng):
    alphabets = ["赌博刷单返利賭們的一是乾著𠮷", "abcXYZ", "0129", "+#.%🖕", "ßﬁİ㈱ｶ한я", " "]
    return "".join(rng.choice(rng.choice(alphabets)) for _ in range(rng.randint(1, 6))).strip() or "空"


def test_every_entry_matches_itself():
    rng = random.Random(1)
    words = [generate_word(rng) for _ in range(1500)]
    matcher = Matcher([WordList("list", words)])
    for word in words:
        assert Hit("list", word, 0, len(word), "exact", True) in matcher.find_hits(word)


def test_offsets_delimit_the_match_exactly():
    rng = random.Random(2)
    matcher = Matcher([WordList("list", ["赌博", "刷单返利", "casino"], disguises=frozenset())])
    fragments = ["赌博", "賭 博", "刷单*返利", " ＣＡＳＩＮＯ ", "㈱", "ﬃ", "𠮷", "İ", "㍿", *SEPARATORS]
    texts = ["".join(rng.choices(fragments, k=12)) for _ in range(300)]
    matches = [(text[hit.start : hit.end], hit.word) for text in texts for hit in matcher.find_hits(text)]
    assert len(matches) > 300
    assert all(fold_text(source) == word and fold_text(source[0]) and fold_text(source[-1]) for source, word in matches)


@pytest.mark.parametrize(
    "text",
    [
        "这是一个赌博网站", "今天真冷", "快来casino玩", "欢迎参加刷dan返li活动", "这里有dubozhapian", "一起来贝者博吧",
        "欢迎参加刷丹反莉活动", "一起来堵搏吧", "欢迎参加sdfl活动", "欢迎参加刷返单利活动", "快来gamblng吧",
    ],
)  # fmt: skip
def test_added_separators_never_hide_a_word(text):
    rng = random.Random(3)
    matcher = Matcher([WordList("list", ["赌博", "诈骗", "天真", "刷单返利", "casino", "gambling"])])
    expected = {hit.word: hit.is_sure for hit in matcher.find_hits(text)}
    assert expected
    for _ in range(200):
        probability = rng.random()
        separated_text = "".join(char + rng.choice(SEPARATORS) * (rng.random() < probability) for char in text)
        hits = matcher.find_hits(separated_text)
        for word, is_sure in expected.items():
            assert any(hit.word == word and hit.is_sure >= is_sure for hit in hits), separated_text


def test_every_hit_of_a_long_text_is_reported():
    assert len(extract_spans(["赌博"], "赌博，dubo，" * 3000)) == 6000


def test_threads_share_a_matcher():
    matcher = Matcher([WordList("list", ["赌博", "刷单返利"], patterns=[r"\d+"], disguises=frozenset(DISGUISES))])
    texts = [f"{'好' * count}堵搏{count}刷dan返li" for count in range(200)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(matcher.find_hits, texts)) == [matcher.find_hits(text) for text in texts]
