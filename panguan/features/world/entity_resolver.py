"""Resolves a name to an entity id: exactly, by alias, or by similarity with a bonus for entities in the scene."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Literal

from msgspec import Struct

MatchMethod = Literal["exact", "alias", "fuzzy"]
_CONFIDENCE_BY_METHOD = {"exact": 1.0, "alias": 0.95}
_MIN_CANDIDATE_SIMILARITY = 0.5
# The best candidate is bound without confirmation if it has this score, and this margin over the second best.
_MIN_CONFIDENT_SCORE, _MIN_SCORE_MARGIN = 0.75, 0.1
_IN_SCENE_BONUS = 0.15
_MAX_COMPARED_NAMES = 64
_MAX_CANDIDATES = 5
_find_numbers = re.compile(r"\d+").findall


class Binding(Struct, frozen=True):
    """An entity that a name may refer to."""

    id: str
    name: str
    via: MatchMethod
    confidence: float


def normalize_name(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _extract_ngrams(text: str) -> set[str]:
    return {text[start : start + size] for size in (1, 2, 3) for start in range(len(text) - size + 1)}


class EntityResolver:
    def __init__(self) -> None:
        self.bindings_by_name: dict[str, Binding] = {}
        # (entity type, n-gram of 1 to 3 characters) -> the normalized names that contain the n-gram
        self._names_by_ngram: dict[tuple[str, str], list[str]] = {}

    def add_entity(self, entity_type: str, entity_id: str, name: str, aliases: Iterable[str]) -> None:
        names: list[tuple[str, MatchMethod]] = [(name, "exact"), (entity_id, "exact")]
        names += [(alias, "alias") for alias in aliases]
        for text, method in names:
            if not (normalized := normalize_name(text)):
                raise ValueError("a name cannot be empty.")
            if existing := self.bindings_by_name.get(normalized):
                if existing.id != entity_id:
                    raise ValueError(f'"{text}" already names "{existing.id}". Each name must be unique.')
                continue
            self.bindings_by_name[normalized] = Binding(entity_id, name, method, _CONFIDENCE_BY_METHOD[method])
            for ngram in _extract_ngrams(normalized):
                self._names_by_ngram.setdefault((entity_type, ngram), []).append(normalized)

    def find_similar_entities(
        self, text: str, entity_type: str, is_in_scene: Callable[[str], bool]
    ) -> tuple[list[Binding], bool]:
        """Return the entities similar to `text`, best first, and whether the first needs no confirmation."""
        from rapidfuzz.fuzz import ratio

        text = normalize_name(text)
        postings = [self._names_by_ngram.get((entity_type, ngram), []) for ngram in sorted(_extract_ngrams(text))]
        # The rarest n-grams come first, so that the work does not grow with the number of entities.
        postings.sort(key=len)
        compared_names: dict[str, None] = {}
        for names in postings:
            if len(compared_names) < _MAX_COMPARED_NAMES:
                compared_names.update(dict.fromkeys(islice(names, _MAX_COMPARED_NAMES)))
        # If even the rarest n-gram has more names than were compared, a better candidate may have been missed.
        is_exhaustive = len(next(filter(None, postings), ())) <= _MAX_COMPARED_NAMES
        scores: dict[str, float] = {}
        near_match_ids = set()
        for name in compared_names:
            entity_id, similarity = self.bindings_by_name[name].id, ratio(text, name) / 100
            is_substring = text in name and not (text.isascii() and len(text) < 3)
            # "guard 11" is not a typo of "guard 1", and "the king's horse" is not a typo of "the king".
            is_typo = similarity >= _MIN_CONFIDENT_SCORE and name not in text
            if (is_substring or is_typo) and _find_numbers(text) in ([], _find_numbers(name)):
                near_match_ids.add(entity_id)
            if is_substring or similarity >= _MIN_CANDIDATE_SIMILARITY:
                score = 0.65 + 0.15 * len(text) / len(name) if is_substring else 0.8 * similarity
                scores[entity_id] = max(score, scores.get(entity_id, 0))
        scores = {key: round(score + _IN_SCENE_BONUS * is_in_scene(key), 2) for key, score in scores.items()}
        best_ids = sorted(scores, key=lambda key: -scores[key])[:_MAX_CANDIDATES]
        bindings = (self.bindings_by_name[normalize_name(entity_id)] for entity_id in best_ids)
        candidates = [Binding(binding.id, binding.name, "fuzzy", scores[binding.id]) for binding in bindings]
        if not (candidates and is_exhaustive and candidates[0].id in near_match_ids):
            return candidates, False
        best, second_best = [*(candidate.confidence for candidate in candidates), 0.0][:2]
        return candidates, best >= _MIN_CONFIDENT_SCORE and best - second_best >= _MIN_SCORE_MARGIN
