"""Validates a reply by allowlist: it may only quote approved sentences or paraphrase their claims."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from panguan.features.support.claim_matcher import CLAUSE_PUNCTUATION, ClaimMatch, ClaimMatcher
from panguan.features.support.fact_extraction import normalize_text, select_leftmost_longest
from panguan.features.support.spec import WordingConfig
from panguan.matching.chinese.numerals import NUMBER_PATTERN, parse_numeral
from panguan.matching.regex_set import RegexSet
from panguan.models import Action, Finding

_SENTENCE_PATTERN = re.compile(r".+?(?:[。！？!?]+[”’」』）)]*|\.(?<![0-9]\.)(?=\s)|$)", re.MULTILINE)
_TOKEN_PATTERN = re.compile(rf"(?P<number>{NUMBER_PATTERN})|(?P<separator>[{CLAUSE_PUNCTUATION}])|[a-z]+|\S")
_CLAUSE_SEPARATOR = ","
_VIOLATION_MESSAGES = {
    "too_long": ("回复有 {} 字，超过了上限，请删减。", "The reply has {} characters, which is over the limit."),
    "unapproved": (
        "从“{}”起的内容不在已批准的说法之内，请删去或照原句写。",
        'What begins at "{}" is not among the approved sentences. Remove it, or keep to their wording.',
    ),
    "cut_off": ("回复在“{}”处被截断了，请写短一些。", 'The reply is cut off at "{}". Write a shorter one.'),
    "omitted": ("回复漏掉了“{}”，请补上。", 'The reply leaves out "{}". Add it.'),
}


class ReplyConstraints(NamedTuple):
    """What a reply must and may contain. `approved_text` is the reply that is sent without a model."""

    approved_text: str
    required_sentences: Sequence[str]
    optional_sentences: Sequence[str]
    # The sentences whose claims may be paraphrased. A sentence with any other content can only be quoted.
    paraphrasable_sentences: Sequence[str] = ()


class _Token(NamedTuple):
    value: str
    start: int


def split_sentences(text: str) -> list[str]:
    return [sentence for match in _SENTENCE_PATTERN.findall(text) if (sentence := match.strip())]


class ReplyValidator:
    def __init__(self, wording: WordingConfig, language: str) -> None:
        self._max_length = wording.max_length
        self._messages = {key: texts[language == "en"] for key, texts in _VIOLATION_MESSAGES.items()}
        self._claim_matcher = ClaimMatcher(wording)
        self._courtesy_patterns = RegexSet(wording.courtesy) if wording.courtesy else None
        self._forbidden_patterns = RegexSet(wording.never) if wording.never else None
        self._tokenize_cached = lru_cache(maxsize=4096)(self._tokenize_text)
        self._extract_claims_cached = lru_cache(maxsize=4096)(self._extract_claims)

    def get_verbatim_sentences(self, constraints: ReplyConstraints) -> list[str]:
        """Return the sentences that a reply can quote but not paraphrase."""
        approved_matches, approved_claims = self._get_approved_claims(constraints)

        def can_paraphrase(sentence: str) -> bool:
            matches = self._extract_claims_cached(sentence)
            return bool(matches) and all(_is_approved(match, approved_claims, approved_matches) for match in matches)

        sentences = dict.fromkeys([*constraints.required_sentences, *constraints.optional_sentences])
        return [sentence for sentence in sentences if not can_paraphrase(sentence)]

    def find_violations(self, draft: str, constraints: ReplyConstraints, is_truncated: bool = False) -> list[Finding]:
        """Return an empty list if `draft` may be sent."""
        if len(draft) > self._max_length:
            return [self._build_finding("too_long", len(draft))]
        if is_truncated:
            return [self._build_finding("cut_off", draft[-10:])]
        draft, verbatim_sentences = draft.strip(), self.get_verbatim_sentences(constraints)
        text, quoted_sentences = self._mask_quoted_sentences(draft, verbatim_sentences)
        approved_matches, approved_claims = self._get_approved_claims(constraints)
        matches = self._claim_matcher.find_claims(text)
        offsets = [match.start for match in matches if not _is_approved(match, approved_claims, approved_matches)]
        if self._forbidden_patterns:
            offsets += [start for _, start, _ in self._forbidden_patterns.find_matches(text)]
        if (offset := self._claim_matcher.find_unapproved_offset(text, matches, approved_claims)) is not None:
            offsets.append(offset)
        if offsets:
            return [self._build_finding("unapproved", draft[min(offsets) :][:30])]
        draft_claims = self._claim_matcher.expand_implied_claims(match.claim for match in matches)

        def is_omitted(sentence: str) -> bool:
            if sentence in verbatim_sentences:
                return sentence not in quoted_sentences and bool(self._tokenize_cached(sentence))
            return any(match.claim not in draft_claims for match in self._extract_claims_cached(sentence))

        omitted_sentences = filter(is_omitted, constraints.required_sentences)
        return [self._build_finding("omitted", sentence) for sentence in omitted_sentences]

    def _get_approved_claims(self, constraints: ReplyConstraints) -> tuple[list[ClaimMatch], set[str]]:
        sentences = constraints.paraphrasable_sentences
        matches = [match for sentence in sentences for match in self._extract_claims_cached(sentence)]
        return matches, self._claim_matcher.expand_implied_claims(match.claim for match in matches)

    def _extract_claims(self, sentence: str) -> list[ClaimMatch]:
        """Return no claims if `sentence` has other content, such as a condition, that a paraphrase could drop."""
        text = normalize_text(sentence)
        matches = self._claim_matcher.find_claims(text)
        claims = self._claim_matcher.expand_implied_claims(match.claim for match in matches)
        is_covered = self._claim_matcher.find_unapproved_offset(text, matches, claims) is None
        return [match for match in matches if match.claim and is_covered]

    def _mask_quoted_sentences(self, draft: str, sentences: list[str]) -> tuple[str, set[str]]:
        """Return the normalized `draft` with each quoted sentence replaced by separators, and the quoted sentences."""
        text, tokens, index = normalize_text(draft), self._tokenize_text(draft), 0
        quoted: set[str] = set()
        while index < len(tokens):
            unquoted = [sentence for sentence in sentences if sentence not in quoted]
            ends = {sentence: _find_quote_end(self._tokenize_cached(sentence), tokens, index) for sentence in unquoted}
            end = max(ends.values(), default=index)
            if end > index:
                quoted.update(sentence for sentence in ends if ends[sentence] == end)
                start, stop = tokens[index].start, tokens[end].start if end < len(tokens) else len(text)
                text = text[:start] + _CLAUSE_SEPARATOR * (stop - start) + text[stop:]
            else:
                # A quotation must start a clause, because preceding words could change its meaning.
                end = 1 + next(later for later in range(index, len(tokens)) if tokens[later].value == _CLAUSE_SEPARATOR)
            index = end
        return text, quoted

    def _build_finding(self, violation_type: str, detail: object) -> Finding:
        return Finding(f"reply.{violation_type}", Action.REGENERATE, self._messages[violation_type].format(detail))

    def _tokenize_text(self, text: str) -> list[_Token]:
        """Skip `courtesy` phrases, and give all spellings of a number the same token."""
        text, offset = normalize_text(text), 0
        courtesy_matches = self._courtesy_patterns.find_matches(text) if self._courtesy_patterns else ()
        tokens: list[_Token] = []
        for _, start, end in [*select_leftmost_longest(courtesy_matches), (0, len(text), 0)]:
            for match in _TOKEN_PATTERN.finditer(text, offset, start):
                if match["number"] and (number := parse_numeral(match[0])) is not None:
                    tokens.append(_Token(f"#{number!r}", match.start()))
                elif not match["separator"]:
                    tokens.append(_Token(match[0], match.start()))
                elif tokens and tokens[-1].value != _CLAUSE_SEPARATOR:
                    tokens.append(_Token(_CLAUSE_SEPARATOR, match.start()))
            offset = end
        if tokens and tokens[-1].value != _CLAUSE_SEPARATOR:
            tokens.append(_Token(_CLAUSE_SEPARATOR, len(text)))
        return tokens


def _is_approved(match: ClaimMatch, approved_claims: set[str], approved_matches: list[ClaimMatch]) -> bool:
    """A courtesy phrase is always approved. A number is approved only for the claim whose template contains it."""
    numbers = {number for approved in approved_matches if approved.claim == match.claim for number in approved.numbers}
    return not match.claim or (match.claim in approved_claims and match.numbers <= numbers - {None})


def _find_quote_end(sentence: list[_Token], draft: list[_Token], start: int) -> int:
    """Return the index in `draft` after `sentence`, or `start` if `sentence` does not begin there.

    The draft may omit a separator but not add one: 不，支持 differs from 不支持.
    """
    index = start
    for token in sentence:
        if index < len(draft) and draft[index].value == token.value:
            index += 1
        elif token.value != _CLAUSE_SEPARATOR:
            return start
    return index
