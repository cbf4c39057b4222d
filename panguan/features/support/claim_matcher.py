"""Finds the claims of `wording.claims` in a text, and any text outside the allowed vocabulary."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from panguan.features.support.fact_extraction import normalize_text, select_leftmost_longest
from panguan.features.support.spec import WordingConfig
from panguan.matching.chinese.numerals import NUMBER_PATTERN, parse_numeral
from panguan.matching.regex_set import RegexSet
from panguan.validation import format_suggestion

CLAUSE_PUNCTUATION = ",。!;、~:."
_NUMBER_PATTERN = re.compile(NUMBER_PATTERN)


class ClaimMatch(NamedTuple):
    """A matched phrase. `claim` is empty for a `courtesy` phrase."""

    claim: str
    start: int
    end: int
    numbers: frozenset[float | None]


class ClaimMatcher:
    """Each `text` argument must be the result of `normalize_text`."""

    def __init__(self, wording: WordingConfig) -> None:
        self._claim_configs = wording.claims
        for name, spec in self._claim_configs.items():
            for implied in spec.implies:
                if implied not in self._claim_configs:
                    suggestion = format_suggestion(implied, self._claim_configs)
                    raise ValueError(f'"{name}" implies "{implied}", which is not a declared claim.{suggestion}')
        named_patterns = [(name, pattern) for name, spec in self._claim_configs.items() for pattern in spec.match]
        named_patterns += [("", pattern) for pattern in wording.courtesy]
        self._claim_names = [name for name, _ in named_patterns]
        self._patterns = RegexSet([pattern for _, pattern in named_patterns]) if named_patterns else None
        words_by_claim = {name: spec.words for name, spec in wording.claims.items()} | {"": wording.words}
        self._allowed_words_by_claim = {name: normalize_text(words).split() for name, words in words_by_claim.items()}

    def find_claims(self, text: str) -> list[ClaimMatch]:
        """Of overlapping phrases the leftmost is selected, so a negation never matches as the claim inside it."""
        matches = []
        for index, start, end in select_leftmost_longest(self._patterns.find_matches(text) if self._patterns else ()):
            name = self._claim_names[index]
            numbers = frozenset(map(parse_numeral, _NUMBER_PATTERN.findall(text, start, end) if name else ()))
            ignored_numbers = self._claim_configs[name].numbers if name else ()
            matches.append(ClaimMatch(name, start, end, numbers.difference(ignored_numbers)))
        return matches

    def expand_implied_claims(self, names: Iterable[str]) -> set[str]:
        """Return the claims in `names` and all that they imply, transitively."""
        expanded, stack = set(), list(filter(None, names))
        while stack:
            if (name := stack.pop()) not in expanded:
                expanded.add(name)
                stack += self._claim_configs[name].implies
        return expanded

    def find_unapproved_offset(self, text: str, matches: list[ClaimMatch], claims: set[str]) -> int | None:
        """Return the first offset that is outside `matches`, `wording.words` and the `words` of `claims`."""
        covered = {offset for match in matches for offset in range(match.start, match.end)}
        for word in (word for name in ("", *claims) for word in self._allowed_words_by_claim[name] if word in text):
            covered.update(offset for match in re.finditer(re.escape(word), text) for offset in range(*match.span()))
        uncovered = (offset for offset in range(len(text)) if offset not in covered)
        return next((offset for offset in uncovered if text[offset] not in CLAUSE_PUNCTUATION + " "), None)
