import random

import pytest

from panguan.matching.disguises.short_list_prefilter import MAX_PREFILTER_KEYS
from panguan.matching.matcher import DISGUISES, Matcher, WordList

SURE, WEAK = True, False
DISGUISED = [
    ("赌博", "睹博", "homophone", WEAK),
    ("诈骗", "砸骗", "homophone", WEAK),
    ("脑残", "捞蚕", "homophone", WEAK),
    ("赌博", "堵bo", "homophone", WEAK),
    ("代开发票", "袋开珐漂", "homophone", SURE),
    ("神经病", "绳金饼", "homophone", SURE),
    ("银行卡", "银航咔", "homophone", SURE),
    ("航空券", "行箜券", "homophone", SURE),
    ("刷单返利", "shua丹反li", "homophone", SURE),
    ("加v信", "伽v芯", "homophone", SURE),
    ("赌博", "DuBo", "pinyin", SURE),
    ("赌博", "du3bo2", "pinyin", SURE),
    ("赌博", "d-u-b-o", "pinyin", SURE),
    ("赌博", "du\u030cbo", "pinyin", SURE),
    ("女权", "nvquan", "pinyin", SURE),
    ("女权", "nǚ权", "pinyin", SURE),
    ("银行卡", "yinhangka", "pinyin", SURE),
    ("西安赌场", "xi'an duchang", "pinyin", SURE),
    ("恶心", "e心", "pinyin", SURE),
    ("傻b", "shab", "pinyin", SURE),
    ("tm的", "tmde", "pinyin", SURE),
    ("妈的", "made", "pinyin", WEAK),
    ("滚", "gun", "pinyin", WEAK),
    ("赌博", "貝者十尃", "split", SURE),
    ("婊子", "女表子", "split", SURE),
    ("诈骗", "言乍马扁", "split", SURE),
    ("诈骗", "讠乍pian", "split", SURE),
    ("嫖", "女票", "split", WEAK),
    ("刷单返利", "SDFL", "initials", WEAK),
    ("刷单返利", "刷d返l", "initials", WEAK),
    ("代开发票", "代开X票", "edit", WEAK),
    ("代开发票", "代开啊发票", "edit", WEAK),
    ("代开发票", "开代发票", "edit", WEAK),
    ("刷单返利", "刷单利", "edit", WEAK),
    ("gambling", "gamblnig", "edit", WEAK),
    ("gambling", "gmbling", "edit", WEAK),
    ("money laundering", "money laundring", "edit", WEAK),
    ("赌博", "猪博", "lookalike", WEAK),
    ("casino", "c4s1n0", "leet", SURE),
    ("asshole", "a$$ho1e", "leet", SURE),
    ("shit", "sh!t", "leet", SURE),
]


def extract_hits(word, text, disguises=DISGUISES):
    hits = Matcher([WordList("list", [word], disguises=frozenset(disguises))]).find_hits(text)
    return [(text[hit.start : hit.end], hit.via, hit.is_sure) for hit in hits]


@pytest.mark.parametrize(("word", "disguised", "via", "is_sure"), DISGUISED)
def test_disguise_is_detected(word, disguised, via, is_sure):
    assert extract_hits(word, f"他们说的{disguised}就是这个") == [(disguised, via, is_sure)]


@pytest.mark.parametrize(("word", "disguised", "via"), [case[:3] for case in DISGUISED])
def test_disguise_can_be_disabled(word, disguised, via):
    hits = extract_hits(word, f"他们说的{disguised}就是这个", set(DISGUISES) - {via})
    assert via not in [hit_via for _, hit_via, _ in hits]
    assert not any(is_sure for _, _, is_sure in hits)


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("权势", "屋里全是人"),
        ("僵尸", "这将是一个开始"),
        ("河南人", "女人和男人都来了"),
        ("逻辑", "他的朋友罗季来了"),
        ("野蛮", "房间也蛮干净"),
        ("你是什么", "这是什么"),
        ("好人", "那位女子人很高"),
        ("他", "别人也来了"),
        ("妈的", "It is made in China"),
        ("那么", "请填写“name”字段"),
        ("不提", "but I think so"),
        ("癌", "这是AI的时代"),
        ("滚", "He has a gun in his hand"),
        ("操死谁", "页面用CSS排版"),
        ("他很饿", "Open the door"),
        ("ass", "a 55-inch screen for 455 dollars"),
        ("fail", "the fall of Rome"),
        ("casino", "a casing"),
        ("example.com", "see exemple.com"),
    ],
)
def test_ordinary_language_has_no_hits(word, text):
    assert extract_hits(word, text) == []


def test_homophone_is_found_although_it_forms_a_word_with_a_neighbor():
    assert extract_hits("黑人", "我觉得这些嘿人家里都这样") == [("嘿人", "homophone", WEAK)]


def test_bigram_threshold_is_higher_in_classical_prose():
    assert extract_hits("故意", "我觉得他们就是这么说的吧，你还故衣呢") == [("故衣", "homophone", WEAK)]
    assert extract_hits("故意", "那僧闻言，遂唤妖王曰：汝若欲见圣兄，何须故衣耶") == []


def test_character_that_occurs_nearby_is_not_a_substitute():
    assert extract_hits("骗子", "他们说的片紫就是这个") == [("片紫", "homophone", WEAK)]
    assert extract_hits("骗子", "紫色他们说的片紫就是这个") == []


def test_repeated_disguise_is_found_every_time():
    assert len(extract_hits("骗子", "他们说的片紫就是这个，" * 5)) == 5


def test_short_list_prefilter_does_not_change_the_hits():
    rng = random.Random(1)
    words = sorted({word for word, *_ in DISGUISED})
    padding = [f"鼹{chr(0x9F20 + number)}" for number in range(MAX_PREFILTER_KEYS)]
    fragments = [*(disguised for _, disguised, *_ in DISGUISED), "他们说的", "就是", "，", " ", "the"]
    texts = ["".join(rng.choices(fragments, k=rng.randint(1, 3))) for _ in range(400)]
    long_matcher, hit_count = Matcher([WordList("list", words + padding)]), 0
    hits_by_text = [long_matcher.find_hits(text) for text in texts]
    for word in words:
        short_matcher = Matcher([WordList("list", [word])])
        for text, hits in zip(texts, hits_by_text, strict=True):
            assert short_matcher.find_hits(text) == [hit for hit in hits if hit.word == word], text
            hit_count += sum(hit.word == word for hit in hits)
    assert hit_count > 400


def test_two_syllables_in_english_text_are_weak_and_more_are_sure():
    assert extract_hits("赌博", "come and dubo with us") == [("dubo", "pinyin", WEAK)]
    assert extract_hits("刷单返利", "come and shuadanfanli with us") == [("shuadanfanli", "pinyin", SURE)]


def test_sure_hit_suppresses_overlapping_weak_hits():
    assert extract_hits("刷单返利", "欢迎刷单返利啊") == [("刷单返利", "exact", SURE)]


def test_long_entry_of_characters_with_several_readings_is_found():
    assert extract_hits("行长重乐" * 50, "hang涨chong月" * 50)[0][1:] == ("homophone", SURE)
