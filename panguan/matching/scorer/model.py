"""Scores a text with a model from `panguan.lab.train`: a probability, and the spans that contribute most to it."""

import base64
import json
import math
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from panguan.matching.normalization import FoldedText
from panguan.matching.scorer import ngram_features
from panguan.matching.scorer.ngram_features import BUCKET_COUNT

# Weights are valid only for the hashing they were trained with: any change to `ngram_features` needs a new version.
FORMAT_VERSION = 1
MAX_SPANS = 3

# A weight is stored as one byte on a quadratic scale, because most are tiny and a few are large.
_QUANTIZATION_STEPS = np.arange(256, dtype=np.uint8).view(np.int8) / 127
_DEQUANTIZATION_TABLE = _QUANTIZATION_STEPS * np.abs(_QUANTIZATION_STEPS)
# How each n-gram type (columns) distributes its weight over its first, second and third character (rows).
# No weight is attributed to punctuation.
_ATTRIBUTION_MATRIX = np.array([[1, 1 / 2, 1 / 3, 1 / 2, 0, 0], [0, 1 / 2, 1 / 3, 1 / 2, 0, 0], [0, 0, 1 / 3, 0, 0, 0]])
# A character belongs to a span if its weight exceeds this fraction of the peak weight.
_MIN_SPAN_WEIGHT_RATIO = 0.3
_MAX_SPAN_RADIUS = 5


@dataclass(frozen=True, eq=False)
class Scorer:
    """A linear model over hashed character n-grams and named features. Its sum is the calibrated log-odds."""

    quantized_weights: NDArray[np.uint8] = field(repr=False)
    scale: float
    bias: float
    feature_weights: Mapping[str, float]

    @classmethod
    def from_weights(cls, weights: NDArray[np.float64], bias: float, feature_weights: Mapping[str, float]) -> Self:
        """A model from `weights`, an array of length `BUCKET_COUNT`."""
        scale = float(np.abs(weights).max()) or 1.0
        steps = np.rint(np.sign(weights) * np.sqrt(np.abs(weights) / scale) * 127)
        return cls(steps.astype(np.int8).view(np.uint8), scale, bias, feature_weights)

    @classmethod
    def loads(cls, text: str) -> Self:
        try:
            data = json.loads(text.removeprefix("\ufeff"))
        except (ValueError, RecursionError) as error:
            raise ValueError("not a model file: it is not complete JSON. Make one with `panguan train`.") from error
        if not isinstance(data, dict) or data.get("kind") != "panguan-scorer":
            raise ValueError('not a model file: it lacks "kind": "panguan-scorer". Make one with `panguan train`.')
        if data.get("format") != FORMAT_VERSION:
            raise ValueError(f"the model file is not in format {FORMAT_VERSION}, the supported one. Train it again.")
        try:
            features = {name: _validate_weight(name, weight) for name, weight in data["features"].items()}
            weights = _decode_weights(data["weights"])
            scale, bias = (_validate_weight(name, data[name]) for name in ("scale", "bias"))
            return cls(weights, scale, bias, features)
        except KeyError as error:
            raise ValueError(f"the model file is damaged: {error} is missing. Train it again.") from error
        except (ValueError, TypeError, AttributeError, zlib.error) as error:
            raise ValueError(f"the model file is damaged: {error}. Train it again.") from error

    def dumps(self) -> str:
        data = {
            "kind": "panguan-scorer",
            "format": FORMAT_VERSION,
            "bias": self.bias,
            "scale": self.scale,
            "features": dict(sorted(self.feature_weights.items())),
            "weights": base64.b64encode(zlib.compress(self.quantized_weights.tobytes())).decode("ascii"),
        }
        return json.dumps(data, indent=1) + "\n"

    def score(self, text: str, features: Collection[str] = ()) -> tuple[float, list[tuple[int, int]]]:
        """The probability of the trained label, and up to `MAX_SPANS` spans that contribute most, in text order."""
        folded = FoldedText(text)
        codes = ngram_features.encode_tokens(folded)
        log_odds: list[float] = []
        top_log_odds = -math.inf
        for window in ngram_features.get_scoring_windows(len(codes)):
            buckets = ngram_features.hash_ngrams(codes[window])
            distinct_buckets, values = ngram_features.compute_feature_values(buckets)
            log_odds.append(self.scale * float(self._lookup_weights(distinct_buckets) @ values))
            if log_odds[-1] > top_log_odds:
                top_log_odds, top_buckets, top_start = log_odds[-1], buckets, window.start
        feature_sum = math.fsum(self.feature_weights.get(name, 0.0) for name in set(features))
        probability = 0.5 + 0.5 * math.tanh((self.bias + feature_sum + aggregate_log_odds(log_odds)) / 2)
        spans: list[tuple[int, int]] = []
        for first_index, last_index in _find_top_spans(self._lookup_weights(top_buckets)):
            start, end = folded.get_source_span(top_start + first_index, top_start + last_index + 1)
            if spans and start <= spans[-1][1]:
                start = spans.pop()[0]
            spans.append((start, end))
        return probability, spans

    def _lookup_weights(self, buckets: NDArray[np.uint32]) -> NDArray[np.float64]:
        weights: NDArray[np.float64] = _DEQUANTIZATION_TABLE.take(self.quantized_weights.take(buckets))
        return weights


def aggregate_log_odds(log_odds: Sequence[float]) -> float:
    """The log-odds of a text from those of its windows.

    The highest window counts, with its odds divided by the number of windows, because among many harmless windows
    some score high by chance. A text that scores high throughout keeps its mean.
    """
    return max(max(log_odds) - math.log(len(log_odds)), sum(log_odds) / len(log_odds))


def _find_top_spans(weights: NDArray[np.float64]) -> list[tuple[int, int]]:
    """The first and last index of the highest-weighted runs of characters, from the n-gram `weights` of a window."""
    attributions = _ATTRIBUTION_MATRIX @ weights
    scores = attributions[0, 1:] + attributions[1, :-1]
    scores[1:] += attributions[2, :-2]
    if not len(scores):
        return []
    min_peak_score = scores[scores.argmax()] * _MIN_SPAN_WEIGHT_RATIO
    runs = []
    for _ in range(MAX_SPANS):
        first = last = peak = int(scores.argmax())
        if scores[peak] <= max(min_peak_score, 0):
            break
        min_score = scores[peak] * _MIN_SPAN_WEIGHT_RATIO
        while first > max(peak - _MAX_SPAN_RADIUS, 0) and scores[first - 1] > min_score:
            first -= 1
        while last < min(peak + _MAX_SPAN_RADIUS, len(scores) - 1) and scores[last + 1] > min_score:
            last += 1
        scores[first : last + 1] = 0
        runs.append((first, last))
    return sorted(runs)


def _validate_weight(name: str, value: Any) -> float:
    if type(value) not in (int, float) or not abs(value) < 1e9:
        raise ValueError(f"{name!r} is {value!r:.40}, not a finite number with a magnitude below 1e9")
    return float(value)


def _decode_weights(encoded: str) -> NDArray[np.uint8]:
    decompressor = zlib.decompressobj()
    weight_bytes = decompressor.decompress(base64.b64decode(encoded, validate=True), BUCKET_COUNT + 1)
    if len(weight_bytes) != BUCKET_COUNT or not decompressor.eof:
        raise ValueError(f"'weights' has the wrong size, expected {BUCKET_COUNT} bytes")
    return np.frombuffer(weight_bytes, np.uint8)
