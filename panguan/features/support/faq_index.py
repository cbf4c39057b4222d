"""Finds the FAQ passage that answers a question.

Passages are indexed by character unigrams and bigrams, so a match does not depend on how a document is segmented.
"""

import math
import re
from collections import defaultdict
from itertools import chain
from operator import add
from typing import NamedTuple

import numpy as np

from panguan.features.support.fact_extraction import compile_word_pattern, normalize_text
from panguan.features.support.faq_parser import parse_passages
from panguan.features.support.reply_validator import ReplyConstraints
from panguan.features.support.schemas import Citation
from panguan.features.support.spec import FaqConfig
from panguan.matching.chinese.language_model import get_segmenter

_CHARACTER_RUN_PATTERN = re.compile(r"[a-z0-9]+|[\u3400-\u9fff]+")
# Question words and polite phrases, which do not indicate the topic.
_STOP_WORDS_TEXT = """
的 了 吗 呢 吧 啊 呀 哦 嘛 么 是 有 在 和 与 或 也 都 还 就 才 要 想 能 会 可 得 给 把 被 让 请
问 说 下 个 这 那 我 你 您 亲 不 没 用 到 去 来 做 咋 啥 哪 几 谁 家 里 多 算 你们 我们 咱们 你家
你好 您好 请问 一下 问下 问问 想问 知道 了解 咨询 麻烦 谢谢 可以 能够 能否 是否 能不能 可不可以 是不是 有没有
要不要 会不会 什么 怎么 怎样 怎么样 怎么办 如何 为什么 哪些 哪个 哪里 哪儿 哪家 哪种 多少 时候 这个 那个 这里
这边 需要 支持 一般 大概 到底 还是 应该 如果 的话 东西
a an the is are do does can could i you we my your to of for in on it how what when where which there please
"""
_STOP_WORDS = frozenset(_STOP_WORDS_TEXT.split())
# The weight of a one-character term, and of a term that occurs in the body of a passage but not in its title.
_UNIGRAM_WEIGHT = 0.3
_BODY_WEIGHT = 0.7


class FaqMatch(NamedTuple):
    citation: Citation
    constraints: ReplyConstraints


class FaqIndex:
    def __init__(self, faq: FaqConfig, max_length: int) -> None:
        self._max_length = max_length
        self._min_match = faq.min_match
        pairs = [(word, canonical) for canonical, words in faq.synonyms.items() for word in (canonical, *words)]
        self._synonyms = {normalize_text(word): normalize_text(canonical) for word, canonical in pairs}
        self._synonym_pattern = compile_word_pattern(self._synonyms)
        self.passages = [passage for file in faq.directory for passage in parse_passages(file.name, file.text)]
        title_postings, passage_postings = defaultdict(list), defaultdict(list)
        sizes = []
        for index, passage in enumerate(self.passages):
            title_terms = self._extract_terms(passage.title)
            for term in title_terms:
                title_postings[term].append(index)
            for term in (terms := title_terms | self._extract_terms(" ".join(passage.sentences))):
                passage_postings[term].append(index)
            sizes.append(10 * len(title_terms) + len(terms))
        self._title_postings, self._passage_postings = _Postings(title_postings), _Postings(passage_postings)
        # Breaks a tie in favor of the passage with the fewest terms.
        self._brevity_scores = 1e-3 / (1 + np.array(sizes))

    def find_best_match(self, question: str) -> FaqMatch | None:
        """Return None unless a passage contains `min_match` of the question, weighted by the rarity of each term."""
        weights = self._compute_term_weights(question) if self.passages else {}
        if not any(len(term) > 1 and len(self._passage_postings[term]) for term in weights):
            return None
        scores = self._brevity_scores.copy()
        for term, weight in weights.items():
            scores[self._passage_postings[term]] += weight * _BODY_WEIGHT
            scores[self._title_postings[term]] += weight * (1 - _BODY_WEIGHT)
        best_index = int(scores.argmax())
        if scores[best_index] < self._min_match * sum(weights.values()):
            return None
        passage = self.passages[best_index]
        excerpt = self._select_excerpt(passage.title, passage.sentences, weights)
        constraints = ReplyConstraints(_join_sentences(excerpt), excerpt, passage.sentences[:50])
        return FaqMatch(Citation(passage.file_name, passage.title), constraints) if excerpt else None

    def _select_excerpt(self, title: str, sentences: list[str], weights: dict[str, float]) -> list[str]:
        """Return all `sentences` if they fit in `max_length`, else as many as fit from the best-scoring one."""
        if len(_join_sentences(sentences)) <= self._max_length:
            return sentences
        body_terms = weights.keys() - self._extract_terms(title)
        scores = [sum(weights[term] for term in body_terms & self._extract_terms(sentence)) for sentence in sentences]
        start = end = scores.index(max(scores))
        while end < len(sentences) and len(_join_sentences(sentences[start : end + 1])) <= self._max_length:
            end += 1
        # A sentence that introduces a list is meaningless without the list.
        return [] if end > start and sentences[end - 1].endswith((":", "：")) else sentences[start:end]

    def _split_character_runs(self, text: str) -> list[str]:
        canonical_text = self._synonym_pattern.sub(lambda match: self._synonyms[match[0]], normalize_text(text))
        return _CHARACTER_RUN_PATTERN.findall(canonical_text)

    def _extract_terms(self, text: str) -> set[str]:
        terms: set[str] = set()
        for run in self._split_character_runs(text):
            terms.update([run] if run.isascii() else [*run, *map(add, run, run[1:], strict=False)])
        return terms

    def _split_words(self, run: str) -> list[str]:
        """Join two single characters that are adjacent in a passage: they are a word unknown to the segmenter."""
        words: list[str] = []
        for word in get_segmenter().cut(run, False):
            pair = words[-1] + word if words else ""
            if len(pair) == 2 and _STOP_WORDS.isdisjoint(pair) and len(self._passage_postings[pair]):
                words[-1] = pair
            else:
                words.append(word)
        return words

    def _compute_term_weights(self, question: str) -> dict[str, float]:
        weights = {}
        for run in self._split_character_runs(question):
            for word in [run] if run.isascii() else self._split_words(run):
                if word not in _STOP_WORDS:
                    terms = [word] if word.isascii() or len(word) == 1 else list(map(add, word, word[1:], strict=False))
                    # If no passage contains all of a long word such as 开发票, only its indexed bigrams are scored.
                    terms = [term for term in terms if len(self._passage_postings[term])] or terms[:1]
                    for term in terms:
                        idf = math.log(1 + len(self.passages) / max(len(self._passage_postings[term]), 1))
                        weights[term] = idf * (_UNIGRAM_WEIGHT if len(term) == 1 else 1) / len(terms)
        return weights


class _Postings:
    """Term -> indexes of the passages that contain it. One array takes a fraction of the memory of a list per term."""

    def __init__(self, indexes_by_term: dict[str, list[int]]) -> None:
        self._term_ids = {term: term_id for term_id, term in enumerate(indexes_by_term)}
        self._offsets = np.cumsum([0, *map(len, indexes_by_term.values())]).data
        self._passage_indexes = np.fromiter(chain.from_iterable(indexes_by_term.values()), np.int32)

    def __getitem__(self, term: str) -> np.typing.NDArray[np.int32]:
        if (term_id := self._term_ids.get(term)) is None:
            return self._passage_indexes[:0]
        return self._passage_indexes[self._offsets[term_id] : self._offsets[term_id + 1]]


def _join_sentences(sentences: list[str]) -> str:
    return "".join(sentence + " " * sentence[-1].isascii() for sentence in sentences).strip()
