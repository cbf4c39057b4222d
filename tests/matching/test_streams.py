import random
import statistics

import pytest

from panguan.matching.matcher import Matcher, WordList

WORDS = "赌博 诈骗 天真 日 滚 嫖 妈的 大麻 刷单返利 代开发票 神经病 哈哈 傻b tm的 国家 110".split()
FRAGMENTS = (
    "dubo/du/bo/zhapian/shua/dan/fan3/li/made/gun/is/the/sdfl/刷d/返l/贝者/十甫寸/博/讠乍/马扁/女票/堵搏/刷丹/反莉/"
    "刷返单利/代开/发票/开代/绳金饼/今/正/生/花/的/我们/活动/哈/casino/c4s1n0/ca/sino/gambling/gamblng/mbling/a$$/"
    "hole/tmde/之曰/吾乃/国加/天针/中國/家庭/这/c/+/++/./net/🖕/🐶/💩/vx/12/345/a/b/x/ﬁ/ / /，/\n/!/'"
)
TOKENS = [*WORDS, *FRAGMENTS.split("/")]
WORD_LISTS = {
    "plain": WordList("list", [*WORDS, "casino"], ["大麻花", "生日的我们"], disguises=frozenset()),
    "disguises": WordList("list", WORDS, ["大麻花", "dubo is"]),
    "long list": WordList("list", [*WORDS, *(first + second for first in "我活家正生" for second in "佳洞挺闷")]),
    "english": WordList("list", ["casino", "gambling", "asshole", "the casino gambling"]),
    "symbols": WordList("list", ["c++", ".net", "🖕", "🐶💩", "赌博!", "刷单+返利"], ["c++ is", "🖕🐶"]),
    "patterns": WordList("list", [], ["vx12345"], [r"vx\W?\d+", r"\d{2}", r"\bca\b", "^a", "b$", "代开.{0,6}发票"]),
}


def check_stream(matcher, text, rng):
    """Feed `text` in chunks as the gateway does, discarding the text before `find_restart_offset`."""
    expected_hits = matcher.find_hits(text)
    emitted_hits, base, emitted_end, received_length = [], 0, 0, 0
    while received_length < len(text):
        received_length += rng.choice((1, 1, 2, 3, 8))
        window = text[base:received_length]
        stable_offset = len(window) if received_length >= len(text) else matcher.find_stable_offset(window)
        for hit in matcher.find_hits(window):
            if emitted_end <= base + hit.start < base + stable_offset:
                emitted_hits.append((hit.word, base + hit.start, base + hit.end, hit.via, hit.is_sure))
        emitted_end = max(emitted_end, base + stable_offset)
        base += matcher.find_restart_offset(window, emitted_end - base)
    assert emitted_hits == [(hit.word, hit.start, hit.end, hit.via, hit.is_sure) for hit in expected_hits], text
    return len(expected_hits), base


@pytest.mark.parametrize("list_name", WORD_LISTS)
@pytest.mark.parametrize("text_count", [40, pytest.param(400, marks=pytest.mark.full)])
def test_streamed_hits_equal_whole_text_hits(list_name, text_count):
    rng = random.Random(text_count)
    matcher = Matcher([WORD_LISTS[list_name]])
    # A small sample of tokens makes them adjacent in every order.
    texts = ["".join(rng.choices(rng.sample(TOKENS, rng.choice((3, 8, 60))), k=90)) for _ in range(text_count)]
    hit_counts, discarded_lengths = zip(*(check_stream(matcher, text, rng) for text in texts), strict=True)
    assert sum(hit_counts) > text_count / 4
    assert statistics.median(discarded_lengths) > 0


def test_harmless_prose_has_a_short_unstable_suffix():
    matcher = Matcher(list(WORD_LISTS.values()))
    prose = "清晨的山村还笼罩在薄雾里，老人挑着水桶走过石桥，孩子们背着书包跑向学校。午后下了一场小雨。"
    assert statistics.median(end - matcher.find_stable_offset(prose[:end]) for end in range(10, len(prose))) <= 8


def test_unbounded_pattern_makes_only_a_partial_match_unstable():
    matcher = Matcher([WordList("list", [], patterns=[r"vx\d+"])])
    texts = ("请加我", "请加我v", "请加我vx123", "请加我vx123。")
    assert [matcher.find_stable_offset(text) for text in texts] == [3, 3, 3, 9]
