"""Extracts the value of a declared fact from a message, a model response or an order field."""

import re
from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any, NamedTuple

from panguan.features.support.relative_dates import find_dates
from panguan.features.support.spec import FactExtractionConfig
from panguan.matching.chinese.numerals import NUMBER_PATTERN, parse_numeral
from panguan.matching.normalization import to_halfwidth
from panguan.matching.regex_set import RegexSet
from panguan.policy.compiler import Policy
from panguan.policy.dates import parse_date

_NUMBER_PATTERN = re.compile(NUMBER_PATTERN)
_MAX_VALUE_LENGTH = 200


class ExtractedValue(NamedTuple):
    value: Any
    is_confident: bool


def select_leftmost_longest[T](matches: Iterable[tuple[T, int, int]]) -> Iterator[tuple[T, int, int]]:
    """Of overlapping (key, start, end) matches, yield the one that starts first and then the longest."""
    previous_end = 0
    for key, start, end in sorted(matches, key=lambda match: (match[1], -match[2])):
        if start >= previous_end:
            previous_end = end
            yield key, start, end


def normalize_text(text: str) -> str:
    return to_halfwidth(text).strip().lower()


def compile_word_pattern(words: Iterable[str]) -> re.Pattern[str]:
    """The pattern matches the longest of `words` at each offset, and an ASCII word only as a whole word."""
    escaped_words = map(re.escape, sorted(words, key=len, reverse=True))
    alternatives = (rf"(?<![a-z]){word}(?![a-z])" if word.isascii() else word for word in escaped_words)
    return re.compile("|".join(alternatives) or "(?!)")


class FactExtractor:
    def __init__(self, policy: Policy, name: str, spec: FactExtractionConfig) -> None:
        self.name = name
        self.short_name = name.rpartition(".")[2]
        self.spec = spec
        self.fact_spec = policy.facts.specs[name]
        self._declared_facts = policy.facts
        self._timezone = policy.spec.timezone
        if self.fact_spec.type in ("list", "map") or self.fact_spec.derive or self.fact_spec.internal:
            raise ValueError("a list, map, derived or internal fact cannot be extracted from a message.")
        self.default = policy.facts.defaults.get(name)
        self.choices = [choice for choice in policy.facts.allowed_values.get(name, ()) if choice != self.default]
        alias_pairs = [(word, value) for value, words in spec.aliases.items() for word in (value, *words)]
        aliases = {normalize_text(word): self._validate_value(value) for word, value in alias_pairs}
        string_choices = [choice for choice in self.choices if isinstance(choice, str)]
        self._values_by_alias = {normalize_text(choice): choice for choice in string_choices} | aliases
        self._alias_pattern = compile_word_pattern(aliases) if aliases else None
        clues = [(pattern, clue) for clue in spec.clues for pattern in clue.match]
        self._clue_values = [ExtractedValue(self._validate_value(clue.value), clue.sure) for _, clue in clues]
        self._clue_patterns = RegexSet([pattern for pattern, _ in clues]) if clues else None
        self._near_pattern = RegexSet([spec.near]) if spec.near else None
        self._shape_pattern = RegexSet([spec.shape]) if spec.shape else None
        self._is_number = self.fact_spec.type in ("number", "integer")

    def _validate_value(self, value: Any) -> Any:
        if self._declared_facts.coerce_value(self.name, value) is None:
            raise ValueError(f'"{value}" is not a valid {self._declared_facts.describe_expected_type(self.name)}.')
        return value

    def coerce_value(self, value: Any) -> Any:
        """Return `value` coerced to the type of the fact, or None. An alias must match the whole value."""
        if self.fact_spec.type == "date":
            parsed_date = parse_date(value, self._timezone)
            return parsed_date and parsed_date.isoformat()
        if self.fact_spec.type == "string" and type(value) is int and value.bit_length() < _MAX_VALUE_LENGTH:
            value = str(value)
        if isinstance(value, str):
            if len(value) > _MAX_VALUE_LENGTH:
                return None
            text = normalize_text(value)
            if self._is_number:
                digits = re.sub(r",(?=[0-9]{3}(?![0-9]))", "", text.strip("¥￥元 "))
                value = parse_numeral(digits) if _NUMBER_PATTERN.fullmatch(digits) else None
            elif self.fact_spec.type == "boolean":
                value = {"true": True, "false": False}.get(text)
            else:
                value = self._values_by_alias.get(text, value.strip())
        return None if self._declared_facts.coerce_value(self.name, value) is None else value

    def parse_model_value(self, value: Any, today: date) -> Any:
        coerced = None if value in (None, "") else self.coerce_value(value)
        if coerced is None and self.fact_spec.type == "date" and isinstance(value, str):
            dates = find_dates(to_halfwidth(value[:_MAX_VALUE_LENGTH]), today)
            return next((day.isoformat() for *_, day in dates), None)
        return None if coerced == self.default else coerced

    def extract_value(self, text: str, today: date, awaited_fact: str | None) -> ExtractedValue | None:
        """Extract the fact from the half-width `text`. Of different values, return the first as not confident."""
        if self._clue_patterns and (matches := self._clue_patterns.find_matches(text)):
            clue = self._clue_values[matches[0][0]]
            return None if clue.value == self.default and self.fact_spec.type == "string" else clue
        if self._alias_pattern:
            values = [self._values_by_alias[word] for word in self._alias_pattern.findall(text.lower())]
            if len(set(values)) > 1:
                values.sort(key=list(self.spec.aliases).index)
        else:
            values = self._find_values_near_cues(text, today, self.name == awaited_fact)
        return ExtractedValue(values[0], len(set(values)) == 1) if values else None

    def _find_values_near_cues(self, text: str, today: date, is_awaited: bool) -> list[Any]:
        cues = self._near_pattern.find_matches(text) if self._near_pattern else []
        if self._near_pattern and not (cues or is_awaited):
            return []
        candidates = [candidate for candidate in self._find_candidates(text, today) if candidate[2] is not None]
        values_by_end = {len(text) - len(text[end:].lstrip()): value for _, end, value in candidates}
        values_by_start = {len(text[:start].rstrip(" :#")): value for start, _, value in candidates}
        neighbors = (values_by_end.get(start, values_by_start.get(end)) for _, start, end in cues)
        adjacent_values = [value for value in neighbors if value is not None]
        return adjacent_values or ([value for *_, value in candidates] if is_awaited or not self._near_pattern else [])

    def _find_candidates(self, text: str, today: date) -> list[tuple[int, int, Any]]:
        if self.fact_spec.type == "date":
            return [(start, end, day.isoformat()) for start, end, day in find_dates(text, today)]
        if self._shape_pattern:
            spans = [(start, end) for _, start, end in self._shape_pattern.find_matches(text)]
        else:
            spans = [match.span() for match in _NUMBER_PATTERN.finditer(text)] if self._is_number else []
        return [(start, end, self.coerce_value(text[start:end])) for start, end in spans]
