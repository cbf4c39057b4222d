"""A unigram language model of Chinese, from the word frequencies in the segmenter's dictionary.

A cost is the negative logarithm of a probability: 的 costs 5, 赌博 11, and an unknown character 18.
"""

import math
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from panguan.matching.chinese.character_tables import MAX_TABLE_CODE_POINT
from panguan.matching.normalization import UInt32Array, is_han, to_code_points
from panguan.matching.scan_context import ScanContext

# The number of characters on each side of a span that can change its classification.
CONTEXT_CHARS = 3
# The number of characters before a span that determine the text's style. Characters after it would delay a stream.
STYLE_CONTEXT_CHARS = 40

# The sum of the frequencies in the segmenter's dictionary.
_LOG_TOTAL_FREQUENCY = math.log(60_100_000)
# The dictionary has no letters or digits, although they are common.
_LETTER_COST = 8.0
# Characters that indicate colloquial modern Chinese, and characters that indicate classical or literary Chinese.
_COLLOQUIAL_CHARACTERS = "的是们这很就都吧啊呢吗还没么你为对以性会能觉实种现些说她"
_LITERARY_CHARACTERS = (
    "之乎者曰矣焉乃兮吾汝遂却厮怎甚道便莫何须皆俱亦未欲见闻云此叫"
    "只般休罢哉耶岂毋勿尔卿朕妾僧仙妖魔圣兄爷殿剑唤忽径方即将与"
)
# Any other character has weight 1, so that conversation, where one character in five is colloquial, sums to 0.
_COLLOQUIAL_WEIGHT, _LITERARY_WEIGHT = -4, 9
# A binary fraction, so that sums are exact wherever a stream restarts.
_FORMALITY_SCALE = 5 / 64
MIN_FORMALITY, _MAX_FORMALITY = -0.6, 6.0
_ADVERBS, _PARTICLES = frozenset("不没别也都就还又才会能要很太挺好真更最"), frozenset("了着过得的")
# The characters with which foreign names are customarily written.
_TRANSLITERATION_CHARACTERS = frozenset(
    "阿埃艾爱安昂奥巴拜班邦保鲍贝本比彼毕波伯勃博布查达戴丹道德登迪蒂丁顿多厄恩尔法凡范菲费芬夫弗福盖冈戈哥格根古圭"
    "哈海汉豪赫黑亨胡华霍基吉季加贾杰金卡凯坎康考柯科克肯库奎拉莱赖兰朗劳勒雷蕾里利莉丽列林琳隆卢鲁路伦罗洛马玛迈麦"
    "曼梅门蒙米密明摩莫默姆穆纳娜奈南内尼妮宁纽努诺欧帕潘佩彭皮珀普奇齐乔切琼丘瑞萨塞赛桑瑟森沙莎尚舍施史什斯丝松苏"
    "索塔泰坦汤特提图托瓦万威韦维温文沃乌伍西希锡夏肖谢辛休逊雅亚扬耶叶伊因英尤约泽扎詹芝兹佐茨"
)


@cache
def get_segmenter() -> Any:
    import rjieba

    return rjieba


@lru_cache(maxsize=1 << 15)
def compute_word_cost(word: str) -> float:
    return _LOG_TOTAL_FREQUENCY - math.log(get_segmenter().suggest_freq(word))


def compute_text_cost(text: str) -> float:
    """The cost of the most likely segmentation of `text` into words."""
    return sum(map(compute_word_cost, get_segmenter().cut(text, False)))


@cache
def get_character_costs() -> NDArray[np.float64]:
    """`compute_word_cost` by code point."""
    costs = np.full(MAX_TABLE_CODE_POINT + 1, compute_word_cost(" "))
    costs[:0x2E80] = _LETTER_COST
    frequencies = map(get_segmenter().suggest_freq, map(chr, range(0x4E00, 0xA000)))
    costs[0x4E00:0xA000] = _LOG_TOTAL_FREQUENCY - np.log(np.fromiter(frequencies, np.float64))
    return costs


@lru_cache(maxsize=1 << 14)
def compute_pmi(word: str) -> float:
    """Pointwise mutual information: how much less the two characters of `word` cost together than separately."""
    return max(sum_character_costs(word) - compute_word_cost.__wrapped__(word), 0.0)


def sum_character_costs(bigram: str) -> float:
    costs = get_character_costs()
    return costs.item(min(ord(bigram[0]), MAX_TABLE_CODE_POINT)) + costs.item(min(ord(bigram[1]), MAX_TABLE_CODE_POINT))


def compute_formality(codes: UInt32Array, starts: NDArray[np.intp]) -> NDArray[np.float64]:
    """The surprisal that the text's style adds to the bigrams at `starts`. It is high in terse or classical prose."""
    sums = np.add.accumulate(_get_formality_weights().take(codes, None, None, "clip"))
    formality = sums.take(starts + (1 + CONTEXT_CHARS), None, None, "clip")
    formality -= sums.take(starts - STYLE_CONTEXT_CHARS, None, None, "clip")
    clamped: NDArray[np.float64] = np.minimum(np.maximum(formality, MIN_FORMALITY), _MAX_FORMALITY)
    return clamped


def compute_formality_at(scan: ScanContext, start: int) -> float:
    """`compute_formality` for the single index `start`, in constant time."""
    window_start = max(start - STYLE_CONTEXT_CHARS, 0)
    window = scan.code_points[window_start : start + 2 + CONTEXT_CHARS]
    return float(compute_formality(window, np.array([start - window_start]))[0])


@cache
def _get_formality_weights() -> NDArray[np.float64]:
    weights = np.zeros(MAX_TABLE_CODE_POINT + 1)
    weights[0x3400:0xA000] = 1
    weights[to_code_points(_COLLOQUIAL_CHARACTERS)] = _COLLOQUIAL_WEIGHT
    weights[to_code_points(_LITERARY_CHARACTERS)] = _LITERARY_WEIGHT
    return weights * _FORMALITY_SCALE


def is_predicate_phrase(bigram: str) -> bool:
    """Whether two characters are a verb or an adjective with its adverb or its particle: 也蛮, 别删, 拔了."""
    has_adverb = bigram[0] in _ADVERBS
    head = bigram[1] if has_adverb else bigram[0]
    return (has_adverb or bigram[1] in _PARTICLES) and get_segmenter().tag(head, False)[0][1] in ("v", "a", "d")


def is_likely_transliteration(text: str) -> bool:
    return _TRANSLITERATION_CHARACTERS.issuperset(text)


def compute_isolated_neighbor_cost(scan: ScanContext, start: int, end: int) -> float:
    """The rarity of the single-character words next to the span. They are typical of names and classical Chinese."""
    neighbors = []
    if scan.is_adjacent_to_previous(start):
        neighbors += get_segmenter().cut(scan.chars[max(start - CONTEXT_CHARS, 0) : start], False)[-1:]
    if scan.is_adjacent_to_previous(end):
        neighbors += get_segmenter().cut(scan.chars[end : end + CONTEXT_CHARS], False)[:1]
    return sum(min(max(compute_word_cost(word) - 7.5, 0), 3.5) for word in neighbors if len(word) == 1 and is_han(word))


def compute_surprisal(chars: str, start: int, end: int) -> float:
    """The cost that the span adds to its context. It is low for common words and for parts of neighboring words."""
    before, after = chars[max(start - CONTEXT_CHARS, 0) : start], chars[end : end + CONTEXT_CHARS]
    cost_with_span = compute_text_cost(before + chars[start:end] + after)
    return cost_with_span - compute_text_cost(f"{before} {after}") + compute_word_cost(" ")


def count_chars_in_adjacent_words(scan: ScanContext, start: int, end: int) -> int:
    """How many characters of a span of length 1 or 2 belong to words that extend outside it.

    The result is the minimum over two segmentations, one that ignores separators and one that stops at them, so that
    a separator can expose a word but never hide one.
    """
    chars = scan.chars
    window_start, window_end = max(start - CONTEXT_CHARS, 0), min(end + CONTEXT_CHARS, len(chars))
    count = _count_boundary_crossing_words(chars[window_start:window_end], start - window_start, end - window_start)
    if count and scan.offsets[window_end - 1] - scan.offsets[window_start] != window_end - 1 - window_start:
        left, right = start, end
        while left > window_start and scan.is_adjacent_to_previous(left):
            left -= 1
        while right < window_end and scan.is_adjacent_to_previous(right):
            right += 1
        count = min(count, _count_boundary_crossing_words(chars[left:right], start - left, end - left))
    return count


@lru_cache(maxsize=1 << 12)
def _count_boundary_crossing_words(window: str, start: int, end: int) -> int:
    count = word_end = 0
    for word in get_segmenter().cut(window, False):
        word_start, word_end = word_end, word_end + len(word)
        # A compound that contains both characters (赌博机) still counts as an occurrence of the word.
        if len(word) > 1 and min(word_end, end) - max(word_start, start) == 1:
            count += 1
    return count
