"""The numerical part of training: builds a sparse matrix from texts, fits weights, and calibrates them.

This module imports scikit-learn, so `trainer.train` imports it on first use.
"""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from panguan.lab.train.folds import FOLD_COUNT, Example
from panguan.matching.normalization import FoldedText, UInt32Array
from panguan.matching.scorer import ngram_features
from panguan.matching.scorer.model import Scorer, aggregate_log_odds

FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

# The strength of the L2 penalty. It shrinks the weights, and calibration restores their scale.
_L2_PENALTY = 0.4
# The scale of each row of `hash_ngrams`. A larger scale is penalized less; short n-grams generalize best.
_NGRAM_SCALES = (1.3, 1.0, 1.0, 0.5, 1.3, 1.0)
_RULE_FEATURE_SCALE = 0.5
# Benign text is also learned in sentence-length segments. Otherwise the model could recognize it by its length.
_SEGMENT_LENGTH = 40
_SEGMENT_SAMPLE_WEIGHT = 0.25
# The maximum total weight of benign text relative to the examples, so that it cannot dominate a small set.
_MAX_BENIGN_WEIGHT_RATIO = 0.1


def train_with_cross_validation(
    examples: Sequence[Example], benign: Sequence[Example], folds: Sequence[int], sample_weights: FloatArray
) -> tuple[Scorer, FloatArray, FloatArray]:
    """Return the scorer trained on all data, and the out-of-fold scores of `examples` and of `benign`.

    `folds` lists the folds of `examples`, then those of `benign`. `sample_weights` applies only to the calibration.
    """
    corpus, text_folds = _build_corpus(examples, benign, folds)
    is_whole_text = np.arange(len(text_folds)) < len(folds)
    margins: dict[int, FloatArray] = {}
    for fold in range(FOLD_COUNT):
        margins |= corpus.compute_margins(corpus.fit_weights(text_folds != fold), is_whole_text & (text_folds == fold))

    def fit_calibration(excluded_fold: int | None) -> tuple[float, float]:
        indexes = [index for index in range(len(examples)) if folds[index] != excluded_fold]
        labels = np.array([examples[index].label for index in indexes])
        return _fit_platt_scaling([margins[index] for index in indexes], labels, sample_weights[indexes])

    calibrations = [fit_calibration(excluded_fold=fold) for fold in range(FOLD_COUNT)]
    scores = np.array([_compute_probability(margins[index], *calibrations[fold]) for index, fold in enumerate(folds)])
    weights = corpus.fit_weights(np.ones(len(text_folds), bool))
    scorer = corpus.build_scorer(weights, *fit_calibration(excluded_fold=None))
    return scorer, scores[: len(examples)], scores[len(examples) :]


class _Weights(NamedTuple):
    ngram_weights: FloatArray
    feature_weights: FloatArray
    bias: float


class _Corpus:
    """Labelled texts as a sparse matrix, with a row for each window and a column for each bucket that occurs."""

    def __init__(
        self, texts: Sequence[UInt32Array], features: Sequence[Sequence[str]], labels: BoolArray, weights: FloatArray
    ) -> None:
        self._column_scales, self._ngram_matrix, self._buckets, window_counts = _build_ngram_matrix(texts)
        self._row_offsets = np.cumsum([0, *window_counts])
        self._text_index_by_row = np.repeat(np.arange(len(texts)), window_counts)
        self._labels = labels[self._text_index_by_row]
        self._sample_weights = (weights / window_counts)[self._text_index_by_row]
        self._feature_names = sorted({name for names in features for name in names})
        column_by_name = {name: index for index, name in enumerate(self._feature_names)}
        columns = [column_by_name[name] for names in features for name in names]
        layout = np.ones(len(columns)), columns, np.cumsum([0, *map(len, features)])
        self._feature_matrix = sparse.csr_matrix(layout, shape=(len(texts), len(column_by_name)))

    def fit_weights(self, text_mask: BoolArray) -> _Weights:
        """Fit the texts in `text_mask`. An n-gram that separates the labels better is penalized less."""
        rows = text_mask[self._text_index_by_row]
        ngrams, labels, sample_weights = self._ngram_matrix[rows], self._labels[rows], self._sample_weights[rows]
        scales = self._column_scales * (np.abs(_compute_log_count_ratio(ngrams, labels, sample_weights)) ** 0.8 + 0.2)
        # The bias is a constant column, so the penalty covers it: unpenalized, it flags harmless text on small sets.
        bias_column = np.ones((len(labels), 1))
        features = self._feature_matrix[self._text_index_by_row[rows]] * _RULE_FEATURE_SCALE
        blocks = [ngrams @ sparse.diags(scales), features, bias_column]
        # On this wide, sparse matrix, newton-cg reaches the accuracy of the default lbfgs in half the time.
        model = LogisticRegression(alpha=_L2_PENALTY, solver="newton-cg", fit_intercept=False)
        # Cross-validation measures the result, whether or not the solver converges.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(sparse.hstack(blocks, format="csr"), labels, sample_weight=sample_weights)
        ngram_weights, feature_weights = np.split(model.coef_[0, :-1], [len(scales)])
        return _Weights(ngram_weights * scales, feature_weights * _RULE_FEATURE_SCALE, float(model.coef_[0, -1]))

    def compute_margins(self, weights: _Weights, text_mask: BoolArray) -> dict[int, FloatArray]:
        """Return the uncalibrated log-odds of the windows of each text in `text_mask`, by text index."""
        feature_sums = (self._feature_matrix @ weights.feature_weights)[self._text_index_by_row]
        sums, offsets = self._ngram_matrix @ weights.ngram_weights + feature_sums + weights.bias, self._row_offsets
        return {index: sums[offsets[index] : offsets[index + 1]] for index in np.flatnonzero(text_mask).tolist()}

    def build_scorer(self, weights: _Weights, slope: float, shift: float) -> Scorer:
        table = np.zeros(ngram_features.BUCKET_COUNT)
        table[self._buckets] = weights.ngram_weights * slope
        feature_weights = dict(zip(self._feature_names, (weights.feature_weights * slope).tolist(), strict=True))
        return Scorer.from_weights(table, weights.bias * slope + shift, feature_weights)


def _build_corpus(
    examples: Sequence[Example], benign: Sequence[Example], folds: Sequence[int]
) -> tuple[_Corpus, NDArray[np.int_]]:
    """Return the corpus of `examples`, `benign` and the segments of `benign`, and the fold of each of those texts."""
    texts = [ngram_features.encode_tokens(FoldedText(example.text)) for example in (*examples, *benign)]
    benign_weights = [float(len(ngram_features.get_scoring_windows(len(text)))) for text in texts[len(examples) :]]
    text_folds = list(folds)
    for text, fold in zip(texts[len(examples) :], folds[len(examples) :], strict=True):
        segments = ngram_features.split_into_windows(len(text), _SEGMENT_LENGTH) if len(text) > _SEGMENT_LENGTH else []
        texts += [text[segment] for segment in segments]
        benign_weights += [_SEGMENT_SAMPLE_WEIGHT] * len(segments)
        text_folds += [fold] * len(segments)
    scale = min(1, _MAX_BENIGN_WEIGHT_RATIO * len(examples) / max(sum(benign_weights), 1))
    features = [tuple(example.features) for example in examples] + [()] * len(benign_weights)
    labels = np.array([example.label for example in examples] + [False] * len(benign_weights))
    sample_weights = np.concatenate((np.ones(len(examples)), np.array(benign_weights) * scale))
    return _Corpus(texts, features, labels, sample_weights), np.array(text_folds)


def _compute_probability(margins: FloatArray, slope: float, shift: float) -> float:
    return float(expit(aggregate_log_odds((margins * slope).tolist()) + shift))


def _fit_platt_scaling(margins: Sequence[FloatArray], labels: BoolArray, weights: FloatArray) -> tuple[float, float]:
    """Return the slope and shift for held-out `margins`. Smoothed targets prevent overconfidence on a small set."""
    positives, negatives = labels.sum(), (~labels).sum()
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    maxima, means, penalties = np.array([(row.max(), row.mean(), np.log(len(row))) for row in margins]).T

    def compute_loss(parameters: FloatArray) -> float:
        # A vectorized `aggregate_log_odds`.
        log_odds = np.maximum(maxima * parameters[0] - penalties, means * parameters[0]) + parameters[1]
        return float(np.average(np.logaddexp(0, log_odds) - targets * log_odds, weights=weights))

    # A negative slope would invert the model's predictions, and can only result from noise.
    slope, shift = minimize(compute_loss, [1.0, 0.0], method="L-BFGS-B", bounds=[(0, 100), (None, None)]).x
    return float(slope), float(shift)


def _build_ngram_matrix(texts: Sequence[UInt32Array]) -> tuple[FloatArray, Any, NDArray[np.intp], list[int]]:
    scales = np.zeros(ngram_features.BUCKET_COUNT)
    columns, values, window_counts = [], [], []
    row_scales = np.array(_NGRAM_SCALES)[:, None]
    for tokens in texts:
        windows = ngram_features.get_scoring_windows(len(tokens))
        window_counts.append(len(windows))
        for window in windows:
            buckets = ngram_features.hash_ngrams(tokens[window])
            scales[buckets] = np.maximum(scales[buckets], row_scales)
            distinct_buckets, window_values = ngram_features.compute_feature_values(buckets)
            columns.append(distinct_buckets)
            values.append(window_values)
    used_buckets = np.flatnonzero(scales)
    column_by_bucket = (np.cumsum(scales > 0) - 1).astype(np.int32)
    layout = (np.concatenate(values), column_by_bucket[np.concatenate(columns)], np.cumsum([0, *map(len, columns)]))
    matrix = sparse.csr_matrix(layout, shape=(len(columns), len(used_buckets)))
    return scales[used_buckets], matrix, used_buckets, window_counts


def _compute_log_count_ratio(ngrams: Any, labels: BoolArray, sample_weights: FloatArray) -> FloatArray:
    """Return the naive Bayes log ratio of each n-gram's frequency in positive and in negative texts."""
    present = ngrams.sign().T
    positive, negative = (present @ (sample_weights * mask) + 0.5 for mask in (labels, ~labels))
    return np.asarray(np.log(positive / positive.sum()) - np.log(negative / negative.sum()))
