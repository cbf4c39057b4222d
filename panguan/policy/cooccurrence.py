"""Matches `together`: a list is hit when words of other lists occur near each other, such as a verb and its object."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter

from panguan.matching.matcher import Hit
from panguan.models import Span
from panguan.policy.diagnostics import Diagnostics
from panguan.policy.schema import CombinationSpec, ExcuseSpec, ListSpec
from panguan.validation import format_suggestion

# A hit, and the fact that it is in (None for the content).
LocatedHit = tuple[Hit, str | None]
# (field, text) for each string in the facts.
FactTexts = Sequence[tuple[str, str]]
# start, end, is_sure, is_exact
_TermMatch = tuple[int, int, bool, bool]

# Words further apart than this are never related, which keeps the running time linear.
_MAX_DISTANCE_CHARS = 300
# How many hits on each side are tried for the next term.
_MAX_CANDIDATES_PER_SIDE = 3
# The maximum distance from an `excuse.after` word to the combination that it excuses.
_MAX_EXCUSE_DISTANCE_WORDS = 8
# A comma, a colon or a line break counts as this many words.
_PAUSE_COST_WORDS = 3
# In `only_with`: the combination starts its sentence, as in a command or a search query.
_SENTENCE_START_MARKER = "^"
_WORD = re.compile(r"[A-Za-z0-9'’]+|[^\W_]")
_PAUSE = re.compile(r"[，,：:\n]")
_SENTENCE_END = re.compile(r"[。！？；!?;]|\.\s")
_get_start, _get_end = itemgetter(0), itemgetter(1)


class _Combination:
    def __init__(self, name: str, spec: CombinationSpec, excuse: ExcuseSpec) -> None:
        self.list_name = name
        self.spec = spec
        self.excuse = excuse
        self.terms = [tuple(list_name.strip() for list_name in term.split("|")) for term in spec.all]


class CooccurrenceMatcher:
    def __init__(self, specs: Mapping[str, ListSpec], diagnostics: Diagnostics) -> None:
        self._combinations_by_first_list: defaultdict[str, list[_Combination]] = defaultdict(list)
        plain_lists = [name for name, spec in specs.items() if not spec.together]
        for name, spec in specs.items():
            with diagnostics.capture_errors(("lists", name), f'list "{name}"'):
                if spec.together and spec.action:
                    raise ValueError("a list with `together` needs the whole text, so a rule must give its action.")
                if spec.excuse and not spec.together:
                    raise ValueError("`excuse` applies to `together`. For words, use `allow`.")
            for index, combination_spec in enumerate(spec.together):
                combination = _Combination(name, combination_spec, spec.excuse or ExcuseSpec())
                with diagnostics.capture_errors(("lists", name, "together", index), f'list "{name}"'):
                    _validate_list_names(combination, plain_lists)
                for first_list in combination.terms[0]:
                    self._combinations_by_first_list[first_list].append(combination)
        # Repeated calls of a tool hit the same few lists.
        self._get_candidate_combinations = lru_cache(maxsize=1024)(self._find_candidate_combinations)

    def _find_candidate_combinations(self, names: tuple[str, ...]) -> list[_Combination]:
        present = set(names)
        candidates = dict.fromkeys(item for name in names for item in self._combinations_by_first_list.get(name, ()))
        return [candidate for candidate in candidates if not any(map(present.isdisjoint, candidate.terms))]

    def find_hits(self, hits: Sequence[LocatedHit], content: str | None, texts: FactTexts) -> list[LocatedHit]:
        """Return the combination hits that `hits` form within the content, or across the texts of the facts."""
        if not self._combinations_by_first_list:
            return []
        # Keyed, because several combinations of one list can match the same words.
        unique_hits: dict[tuple[str, int, int, bool, str | None], LocatedHit] = {}
        for in_facts in (False, True):
            group = [located_hit for located_hit in hits if (located_hit[1] is not None) is in_facts]
            if not group:
                continue
            if combinations := self._get_candidate_combinations(tuple({hit.list_name: None for hit, _ in group})):
                hit_index = _HitIndex(texts if in_facts else [(None, content or "")], group)
                for combination in combinations:
                    for hit, field in hit_index.iter_combination_hits(combination):
                        unique_hits[hit.list_name, hit.start, hit.end, hit.is_sure, field] = hit, field
        return list(unique_hits.values())


def _validate_list_names(combination: _Combination, plain_lists: Collection[str]) -> None:
    required_lists = [name for name in combination.spec.only_with if name != _SENTENCE_START_MARKER]
    for names in (*combination.terms, combination.spec.unless, required_lists, *dict(combination.excuse).values()):
        for name in names:
            if name not in plain_lists:
                raise ValueError(f'"{name}" is not a list of words or patterns.{format_suggestion(name, plain_lists)}')


class _HitIndex:
    """Concatenated texts, with their hits indexed by list name."""

    def __init__(self, texts: Sequence[tuple[str | None, str]], hits: Sequence[LocatedHit]) -> None:
        self._fields = [field for field, _ in texts]
        self._text = " ".join([text for _, text in texts])
        self._field_offsets = list(accumulate([len(text) + 1 for _, text in texts], initial=0))
        offsets = dict(zip(self._fields, self._field_offsets, strict=False))
        self._matches_by_list: defaultdict[str, list[_TermMatch]] = defaultdict(list)
        for hit, field in hits:
            offset = offsets.get(field, 0)
            match = hit.start + offset, hit.end + offset, hit.is_sure, hit.via == "exact"
            self._matches_by_list[hit.list_name].append(match)
        self._merged_matches_cache: dict[tuple[str, ...], list[_TermMatch]] = {}

    def iter_combination_hits(self, combination: _Combination) -> Iterator[LocatedHit]:
        covered_until, offsets, required_fields = 0, self._field_offsets, combination.spec.fields
        for first_match in self._get_matches(combination.terms[0]):
            index = bisect_right(offsets, first_match[0]) - 1
            field, field_start, field_end = self._fields[index], offsets[index], offsets[index + 1] - 1
            if first_match[1] <= covered_until or (required_fields and (field or "content") not in required_fields):
                continue
            parts = self._match_remaining_terms([first_match], combination)
            if parts is None:
                continue
            start, end = max(parts[0][0], field_start), min(parts[-1][1], field_end)
            if self._is_valid_in_context(combination, first_match[0], (start, end), (field_start, field_end)):
                # An exact but weak hit may be accidental on its own, but the other terms confirm it.
                is_sure = all(part[2] or part[3] for part in parts)
                covered_until = end if is_sure else covered_until
                word = "…".join([self._text[part[0] : part[1]].strip() for part in parts])
                hit = Hit(combination.list_name, word, start - field_start, end - field_start, "together", is_sure)
                yield hit, field

    def _get_matches(self, names: Sequence[str]) -> list[_TermMatch]:
        key = tuple(names)
        if key not in self._merged_matches_cache:
            matches = [match for name in key for match in self._matches_by_list.get(name, ())]
            self._merged_matches_cache[key] = sorted(matches)
        return self._merged_matches_cache[key]

    def _match_remaining_terms(self, parts: list[_TermMatch], combination: _Combination) -> list[_TermMatch] | None:
        """Extend `parts` with a match for each remaining term, in text order. A weak match alone is not enough."""
        if len(parts) == len(combination.terms):
            all_exact = len(parts) > 1 and all(part[3] for part in parts)
            return parts if all_exact or any(part[2] for part in parts) else None
        spec, limit = combination.spec, _MAX_CANDIDATES_PER_SIDE
        matches = self._get_matches(combination.terms[len(parts)])
        start, end = parts[0][0], parts[-1][1]
        end_index = bisect_left(matches, end, key=_get_start)
        # match, start of the gap, end of the gap
        candidates = [(match, end, match[0]) for match in matches[end_index : end_index + limit]]
        if spec.any_order:
            start_index = bisect_left(matches, start, key=_get_start)
            before, between = matches[max(start_index - limit, 0) : start_index], matches[start_index:end_index]
            candidates += [(match, match[1], start) for match in before if match[1] <= start]
            candidates += [(match, start, start) for match in between[:limit] if _is_disjoint(match, parts)]
        for match, gap_start, gap_end in sorted(candidates, key=lambda candidate: not candidate[0][2]):
            if self._is_within_distance(gap_start, gap_end, spec.within, spec.across_sentences) and (
                all_parts := self._match_remaining_terms(sorted([*parts, match]), combination)
            ):
                return all_parts
        return None

    def _is_within_distance(self, start: int, end: int, max_words: int, across_sentences: bool = False) -> bool:
        if end - start > _MAX_DISTANCE_CHARS:
            return False
        gap = self._text[start:end]
        if not across_sentences and _SENTENCE_END.search(gap):
            return False
        return len(_WORD.findall(gap)) + _PAUSE_COST_WORDS * len(_PAUSE.findall(gap)) <= max_words

    def _get_matches_in_range(self, names: Sequence[str], start: int, end: int) -> list[_TermMatch]:
        parts = self._get_matches(names)
        return parts[bisect_left(parts, start, key=_get_start) : bisect_left(parts, end, key=_get_start)]

    def _is_valid_in_context(self, combination: _Combination, term_start: int, span: Span, field_span: Span) -> bool:
        """Apply `only_with`, `unless` and `excuse` to the match at `span`, whose first term is at `term_start`."""
        spec, excuse, text, find = combination.spec, combination.excuse, self._text, self._get_matches_in_range
        start, end = span
        # An excuse in one field does not apply to another field.
        low, high = max(field_span[0], start - _MAX_DISTANCE_CHARS), min(field_span[1], end + _MAX_DISTANCE_CHARS)
        sentence_start = max((match.end() for match in _SENTENCE_END.finditer(text, low, start)), default=low)
        sentence_end = match.start() if (match := _SENTENCE_END.search(text, end, high)) else high
        starts_sentence = _SENTENCE_START_MARKER in spec.only_with and not _WORD.search(text, sentence_start, start)
        if spec.only_with and not (starts_sentence or find(spec.only_with, sentence_start, sentence_end)):
            return False
        if find(excuse.not_near, low, high):
            return True
        if find(spec.unless, sentence_start, sentence_end):
            return False
        # The later of a request and an excuse applies: compare "help me spot a fake" with "to spot fakes, make me one".
        request_end = max(map(_get_end, find(excuse.not_after, sentence_start, end)), default=-1)
        excuse_end = max((part[1] for part in find(excuse.after, sentence_start, term_start) if part[2]), default=-1)
        if request_end > excuse_end:
            return True
        in_same_clause = excuse_end >= 0 and not _PAUSE.search(text, excuse_end, term_start)
        if in_same_clause and self._is_within_distance(excuse_end, term_start, _MAX_EXCUSE_DISTANCE_WORDS):
            return False
        return not any(is_sure for _, _, is_sure, _ in find(excuse.near, low, high))


def _is_disjoint(part: _TermMatch, others: list[_TermMatch]) -> bool:
    return all(part[1] <= other[0] or other[1] <= part[0] for other in others)
