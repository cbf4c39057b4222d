"""Trains a scorer from labelled texts, and measures it by cross-validation."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, product, zip_longest

import numpy as np
from numpy.typing import NDArray

from panguan.errors import InvalidInput
from panguan.lab.train.folds import FOLD_COUNT, Example, assign_folds, group_near_duplicates
from panguan.matching.normalization import fold_text
from panguan.matching.scorer.model import Scorer

__all__ = ["CalibrationBin", "Example", "TrainingReport", "train"]

MIN_EXAMPLES_PER_LABEL = 10
# Labelled sets are balanced on purpose or come from a review queue, so they contain more positives than traffic does.
MAX_DEFAULT_PREVALENCE = 0.4
CLASSIFICATION_THRESHOLD = 0.5
# Training takes about 300 bytes of memory a character.
MAX_CHARACTERS = 4_000_000
MAX_BENIGN_CHARACTERS = 500_000

_CALIBRATION_BIN_COUNT = 5
_BENIGN_STRATUM = 2


@dataclass(frozen=True)
class CalibrationBin:
    """The held-out examples that scored from `low` to `high`: their mean score, and the share that is positive."""

    low: float
    high: float
    examples: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class TrainingReport:
    """Cross-validated quality at CLASSIFICATION_THRESHOLD. Calibration assumes a positive rate of `prevalence`."""

    examples: int
    positives: int
    duplicates: int
    accuracy: float
    precision: float
    recall: float
    auc: float
    prevalence: float
    calibration_error: float
    calibration: tuple[CalibrationBin, ...]
    benign: int
    benign_flagged: float | None
    warnings: tuple[str, ...]


def train(
    examples: Iterable[Example], benign: Sequence[str] = (), *, prevalence: float | None = None
) -> tuple[Scorer, TrainingReport]:
    """Return a scorer trained on all `examples`, and its held-out quality. The order of the input has no effect.

    `benign` is harmless text like that which the model will score. `prevalence` is the share of positives that the
    probabilities assume: by default that of the examples, up to `MAX_DEFAULT_PREVALENCE`.
    """
    if prevalence is not None and not 0 < prevalence < 1:
        raise InvalidInput(f"The prevalence must be above 0 and below 1, not {prevalence}.")
    all_examples = list(examples)
    unique_examples = _deduplicate_examples(all_examples)
    _check_label_counts(unique_examples)
    try:
        from sklearn.metrics import roc_auc_score

        from panguan.lab.train.logistic_regression import train_with_cross_validation
    except ImportError as error:
        message = 'Training needs scikit-learn. Install it with: pip install "scikit-learn>=1.10"'
        raise InvalidInput(message, code="missing_dependency") from error

    positive_rate = sum(example.label for example in unique_examples) / len(unique_examples)
    prevalence = prevalence or min(positive_rate, MAX_DEFAULT_PREVALENCE)
    all_benign = _deduplicate_benign_texts(benign, unique_examples)
    training_examples = _sample_examples(unique_examples, MAX_CHARACTERS)
    benign_sample = _sample_examples(all_benign, MAX_BENIGN_CHARACTERS)
    folds, warnings = _assign_example_folds(training_examples, benign_sample)
    if len(training_examples) < len(unique_examples) or len(benign_sample) < len(all_benign):
        warnings.append(
            f"To bound memory, training used a sample: {len(training_examples)} of {len(unique_examples)} examples "
            f"and {len(benign_sample)} of {len(all_benign)} benign texts."
        )

    labels = np.array([example.label for example in training_examples])
    sample_weights = np.where(labels, prevalence / labels.mean(), (1 - prevalence) / (1 - labels.mean()))
    scorer, scores, benign_scores = train_with_cross_validation(training_examples, benign_sample, folds, sample_weights)

    flagged = scores >= CLASSIFICATION_THRESHOLD
    auc = float(roc_auc_score(labels, scores))
    bins, calibration_error = _compute_calibration_bins(scores, labels, sample_weights)
    return scorer, TrainingReport(
        examples=len(labels),
        positives=int(labels.sum()),
        duplicates=len(all_examples) - len(unique_examples),
        accuracy=float((flagged == labels).mean()),
        precision=float(labels[flagged].mean()) if flagged.any() else 0.0,
        recall=float(flagged[labels].mean()),
        auc=auc,
        prevalence=prevalence,
        calibration_error=calibration_error,
        calibration=bins,
        benign=len(benign_sample),
        benign_flagged=float((benign_scores >= CLASSIFICATION_THRESHOLD).mean()) if benign_sample else None,
        warnings=(*warnings, *_iter_quality_warnings(len(labels), auc, bool(benign_sample))),
    )


def _deduplicate_examples(examples: Sequence[Example]) -> list[Example]:
    """Sort, and merge texts that fold to the same string. The majority label is kept, and in a tie both labels."""
    spellings = defaultdict(list)
    for example in examples:
        key = fold_text(example.text), tuple(sorted(set(example.features))), bool(example.label)
        spellings[key].append(example.text)
    return [
        Example(min(texts), label, features)
        for (folded, features, label), texts in sorted(spellings.items())
        if len(texts) >= len(spellings.get((folded, features, not label), ()))
    ]


def _deduplicate_benign_texts(texts: Sequence[str], examples: Sequence[Example]) -> list[Example]:
    excluded_texts = {"", *(fold_text(example.text) for example in examples)}
    unique_examples = _deduplicate_examples([Example(text, False) for text in texts])
    return [example for example in unique_examples if fold_text(example.text) not in excluded_texts]


def _sample_examples(examples: Sequence[Example], character_budget: int) -> list[Example]:
    """Fill `character_budget`, alternating between the labels so that the rarer label keeps its examples."""
    shuffled = sorted(examples, key=lambda example: zlib.crc32(fold_text(example.text).encode()))
    examples_by_label = ([example for example in shuffled if example.label == label] for label in (True, False))
    sample: list[Example] = []
    for example in filter(None, chain.from_iterable(zip_longest(*examples_by_label))):
        if character_budget <= 0 and len(sample) >= 2 * MIN_EXAMPLES_PER_LABEL:
            break
        character_budget -= len(example.text)
        sample.append(example)
    return sample


def _check_label_counts(examples: Sequence[Example]) -> None:
    positives = len({fold_text(example.text) for example in examples if example.label})
    negatives = len({fold_text(example.text) for example in examples if not example.label})
    if min(positives, negatives) < MIN_EXAMPLES_PER_LABEL:
        problem = "All the labels are the same" if examples and not (positives and negatives) else "Too few examples"
        raise InvalidInput(
            f"{problem}: training needs at least {MIN_EXAMPLES_PER_LABEL} different texts of each label, "
            f"and got {positives} positive and {negatives} negative."
        )


def _assign_example_folds(examples: Sequence[Example], benign: Sequence[Example]) -> tuple[list[int], list[str]]:
    """Return the fold of each text, and warnings. Every fold must contain both labels."""
    texts = [fold_text(example.text) for example in (*examples, *benign)]
    strata = [*(int(example.label) for example in examples), *[_BENIGN_STRATUM] * len(benign)]
    folds = assign_folds(group_near_duplicates(texts), strata)
    if set(zip(folds, strata, strict=True)).issuperset(product(range(FOLD_COUNT), (0, 1))):
        return folds, []
    return assign_folds(texts, strata), [
        "The examples are near copies of so few texts that the folds could not separate them: "
        "expect a much lower quality on new text than these figures show."
    ]


def _compute_calibration_bins(
    scores: NDArray[np.float64], labels: NDArray[np.bool_], sample_weights: NDArray[np.float64]
) -> tuple[tuple[CalibrationBin, ...], float]:
    """Return the bins, and the weighted mean difference between their predicted and observed rates."""
    bin_indexes = np.minimum((scores * _CALIBRATION_BIN_COUNT).astype(int), _CALIBRATION_BIN_COUNT - 1)
    bins, total_error = [], 0.0
    for index in np.unique(bin_indexes).tolist():
        mask = bin_indexes == index
        weights = sample_weights[mask]
        predicted, observed = (float(np.average(values[mask], weights=weights)) for values in (scores, labels))
        low, high = index / _CALIBRATION_BIN_COUNT, (index + 1) / _CALIBRATION_BIN_COUNT
        bins.append(CalibrationBin(low, high, int(mask.sum()), predicted, observed))
        total_error += abs(predicted - observed) * weights.sum()
    return tuple(bins), float(total_error / sample_weights.sum())


def _iter_quality_warnings(example_count: int, auc: float, has_benign: bool) -> Iterable[str]:
    if example_count < 400:
        margin = 100 / example_count**0.5
        yield f"With {example_count} examples, the accuracy may be off by {margin:.0f} points either way."
    if auc < 0.65:
        yield "The model tells the labels apart little better than chance. Add examples, or check the labels."
    if not has_benign:
        yield "No benign text was given, so false alarms on text unlike the examples are not measured and may be many."
