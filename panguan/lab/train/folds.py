"""Assigns texts to cross-validation folds, so that near duplicates are always in the same fold."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from panguan.matching.minhash import compute_band_keys, compute_similarity

FOLD_COUNT = 5
_NEAR_DUPLICATE_SIMILARITY = 0.8
_MAX_COMPARISONS = 3


@dataclass(frozen=True)
class Example:
    """A labelled text, with the names of the rules and lists that fired on it."""

    text: str
    label: bool
    features: Collection[str] = ()


def group_near_duplicates(texts: Sequence[str]) -> list[str]:
    """For each text, return the representative of its group of near duplicates."""
    representatives: dict[str, str] = {}
    text_by_key: dict[int, str] = {}
    for text in dict.fromkeys(texts):
        keys = compute_band_keys(text)
        candidates = Counter(text_by_key[key] for key in keys if key in text_by_key).most_common(_MAX_COMPARISONS)
        matches = (other for other, _ in candidates if compute_similarity(text, other) >= _NEAR_DUPLICATE_SIMILARITY)
        representatives[text] = representatives.get(next(matches, text), text)
        for key in keys:
            text_by_key.setdefault(key, text)
    return [representatives[text] for text in texts]


def assign_folds(groups: Sequence[str], strata: Sequence[int]) -> list[int]:
    """Return a fold for each text. A group is never split, and each stratum is spread evenly over the folds."""
    counts_by_group: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for group, stratum in zip(groups, strata, strict=True):
        counts_by_group[group][stratum] += 1
    fold_counts: list[Counter[int]] = [Counter() for _ in range(FOLD_COUNT)]
    fold_by_group = {}
    for group in sorted(counts_by_group, key=lambda key: (-counts_by_group[key].total(), zlib.crc32(key.encode()))):
        group_counts = counts_by_group[group].items()
        costs = [sum(counts[stratum] * count for stratum, count in group_counts) for counts in fold_counts]
        fold_by_group[group] = costs.index(min(costs))
        fold_counts[fold_by_group[group]].update(counts_by_group[group])
    return [fold_by_group[group] for group in groups]
