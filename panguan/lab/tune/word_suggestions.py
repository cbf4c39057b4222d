"""Words to allow and words to add, from the decisions on which reviewers and the lists disagree."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate

from msgspec import Struct

from panguan.concurrency import iterate_cooperatively
from panguan.lab.tune.samples import ActionLevel, HistoricalSample
from panguan.matching.chinese.language_model import compute_word_cost, get_segmenter
from panguan.models import Finding

_QUALITY_RULE_IDS = ("score", "too_short", "too_long")
_MAX_SUGGESTIONS = 10
_MAX_EXAMPLES = 3
_CONTEXT_CHARS = 8
_MAX_TEXTS = 2000
_MAX_CANDIDATES = 200
_MAX_CHARS_PER_TEXT = 1000
_MIN_OVERTURNED = 2
_MIN_MISSED = 3
# A word does not indicate harm if it also occurs in more than this fraction of the unreviewed passes.
_MAX_PASS_FREQUENCY = 0.02
# Neither does a common word: one whose frequency in ordinary language is above about 1 in 50,000.
_MIN_WORD_COST = 10.8


class AllowlistSuggestion(Struct):
    """An entry that intercepted texts which reviewers passed. Each of `phrases` excuses some, and no harmful text."""

    list: str
    word: str
    overturned: int
    upheld: int
    phrases: tuple[str, ...]
    decisions: tuple[int, ...]


class BlocklistSuggestion(Struct):
    """A word in `missed` harmful texts that passed the rules, in no harmless text, and in `also_in` unreviewed ones."""

    word: str
    missed: int
    also_in: int
    decisions: tuple[int, ...]


def _is_intercepting(finding: Finding) -> bool:
    return finding.action is not None and ActionLevel.from_action(finding.action) != ActionLevel.PASS


def _is_missed(sample: HistoricalSample) -> bool:
    """Quality rules do not count as an interception, because a low score is unrelated to the topic of a text."""
    findings = (finding for finding in sample.decision.findings if finding.is_effective and _is_intercepting(finding))
    return sample.is_harmful and all(finding.rule in _QUALITY_RULE_IDS for finding in findings)


def suggest_allowed_phrases(reviewed: Sequence[HistoricalSample]) -> list[AllowlistSuggestion]:
    # By (list name, word, is_harmful): the phrases around the word in each intercepted decision.
    intercepted: defaultdict[tuple[str, str, bool], dict[int, set[str]]] = defaultdict(dict)
    for sample in iterate_cooperatively(reviewed):
        for hit in sample.decision.findings:
            if hit.word and not hit.shadow and hit.field is None and _is_intercepting(hit):
                phrases = intercepted[hit.rule, hit.word, sample.is_harmful].setdefault(sample.id, set())
                phrases.update(() if sample.is_harmful else _iter_context_phrases(sample.subject.content or "", hit))
    harmful_text = "\n".join(sample.subject.content or "" for sample in reviewed if sample.is_harmful)
    suggestions = []
    for (name, word, is_harmful), phrases_by_id in intercepted.items():
        overturned_count, upheld_count = len(phrases_by_id), len(intercepted.get((name, word, True), ()))
        if not is_harmful and overturned_count >= _MIN_OVERTURNED:
            ids_by_phrase = _build_inverted_index(phrases_by_id, _MIN_OVERTURNED)
            safe_index = {phrase: ids for phrase, ids in ids_by_phrase.items() if phrase not in harmful_text}
            safe_phrases = _compute_greedy_set_cover(safe_index, _MIN_OVERTURNED, prefer_longest=False)
            if safe_phrases or overturned_count > upheld_count:
                examples = tuple(safe_phrases)[:_MAX_EXAMPLES], tuple(phrases_by_id)[:_MAX_EXAMPLES]
                suggestions.append(AllowlistSuggestion(name, word, overturned_count, upheld_count, *examples))
    return sorted(suggestions, key=lambda suggestion: (-suggestion.overturned, suggestion.word))[:_MAX_SUGGESTIONS]


def _iter_context_phrases(text: str, hit: Finding) -> Iterator[str]:
    """Yield `hit` extended by up to two words on each side, without crossing punctuation."""
    assert hit.start is not None and hit.end is not None
    offset = max(hit.start - _CONTEXT_CHARS, 0)
    window, start, end = text[offset : hit.end + _CONTEXT_CHARS], hit.start - offset, hit.end - offset
    boundaries = list(accumulate(map(len, get_segmenter().cut(window, False)), initial=0))
    for left in [index for index in boundaries if index <= start][-3:]:
        for right in [index for index in boundaries if index >= end][:3]:
            phrase, added = window[left:right], window[left:start] + window[end:right]
            if phrase != hit.word and (added.isalnum() or (not added and hit.via != "folded" and phrase.isalnum())):
                yield phrase


def suggest_blocked_words(
    reviewed: Sequence[HistoricalSample], unreviewed: Sequence[HistoricalSample]
) -> list[BlocklistSuggestion]:
    # Copies of one text count once.
    missed = {sample.subject.content: sample.id for sample in reviewed if _is_missed(sample)}
    words_by_id = {
        decision_id: set(_iter_candidate_words(text[:_MAX_CHARS_PER_TEXT]))
        for text, decision_id in iterate_cooperatively(list(missed.items())[:_MAX_TEXTS])
        if text
    }
    ids_by_word = _build_inverted_index(words_by_id, _MIN_MISSED)
    harmless_text = "\n".join(sample.subject.content or "" for sample in reviewed if not sample.is_harmful)
    passed_texts = [sample.subject.content or "" for sample in unreviewed if sample.recorded_level == ActionLevel.PASS]
    frequent_words = sorted(ids_by_word, key=lambda word: (-len(ids_by_word[word]), -len(word), word))[:_MAX_TEXTS]
    distinctive_words = (word for word in iterate_cooperatively(frequent_words) if word not in harmless_text)
    candidates = [word for word in distinctive_words if compute_word_cost(word) >= _MIN_WORD_COST][:_MAX_CANDIDATES]
    pass_counts = {word: sum(word in text for text in passed_texts) for word in iterate_cooperatively(candidates)}
    limit = _MAX_PASS_FREQUENCY * len(passed_texts)
    index = {word: ids_by_word[word] for word in candidates if pass_counts[word] <= max(limit, len(ids_by_word[word]))}
    return [
        BlocklistSuggestion(word, len(index[word]), pass_counts[word], tuple(sorted(index[word])[:_MAX_EXAMPLES]))
        for word in _compute_greedy_set_cover(index, _MIN_MISSED, prefer_longest=True)
    ]


def _iter_candidate_words(text: str) -> Iterator[str]:
    tokens = get_segmenter().cut(text, False)
    for start in range(len(tokens)):
        for word in accumulate(tokens[start : start + 3]):
            min_length, max_length = (4, 20) if word.isascii() else (2, 6)
            if word.isalnum() and not word.isdigit() and min_length <= len(word) <= max_length:
                yield word


def _build_inverted_index(words_by_id: dict[int, set[str]], min_count: int) -> dict[str, set[int]]:
    counts = Counter(word for words in words_by_id.values() for word in words)
    ids_by_word = defaultdict(set)
    for decision_id, words in words_by_id.items():
        for word in words:
            if counts[word] >= min_count:
                ids_by_word[word].add(decision_id)
    return ids_by_word


def _compute_greedy_set_cover(ids_by_word: dict[str, set[int]], min_count: int, prefer_longest: bool) -> list[str]:
    """Repeatedly select the word that covers the most uncovered texts, so that no result is redundant."""
    selected_words: list[str] = []
    covered_ids: set[int] = set()
    length_sign = 1 if prefer_longest else -1
    while ids_by_word and len(selected_words) < _MAX_SUGGESTIONS:
        word = max(ids_by_word, key=lambda word: (len(ids_by_word[word] - covered_ids), len(word) * length_sign, word))
        if len(ids_by_word[word] - covered_ids) < min_count:
            break
        selected_words.append(word)
        covered_ids |= ids_by_word[word]
    return selected_words
