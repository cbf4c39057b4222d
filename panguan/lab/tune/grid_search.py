"""Computes the effect of every combination of threshold values on a set of subjects at once.

A subject's level is the maximum of its base level and the levels of the thresholds that fire on it. Each axis is
ordered from strict to lenient, so the weight that stays below a level is a cumulative sum over a histogram.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from panguan.lab.tune.samples import ActionLevel
from panguan.lab.tune.thresholds import TunableThreshold

_MAX_COMBINATIONS = 250_000
_MAX_VALUES_PER_AXIS = 200
FloatArray = NDArray[np.float64]


class Measurement(NamedTuple):
    """A subject's level if no threshold fires, and the value that each threshold compares: NaN if it cannot fire."""

    base_level: ActionLevel
    values: list[float]


class ThresholdGrid:
    def __init__(self, thresholds: Sequence[TunableThreshold], measurements: Sequence[Measurement]) -> None:
        self.thresholds = thresholds
        max_count = min(int(_MAX_COMBINATIONS ** (1 / len(thresholds))), _MAX_VALUES_PER_AXIS)
        self.axes = [
            _build_axis_values(threshold, [measurement.values[axis] for measurement in measurements], max_count)
            for axis, threshold in enumerate(thresholds)
        ]
        self.shape = tuple(map(len, self.axes))

    def broadcast_axis(self, axis: int, values: FloatArray | None = None) -> FloatArray:
        """Reshape `values`, by default the threshold values of `axis`, to broadcast over the grid."""
        shape = [-1 if index == axis else 1 for index in range(len(self.axes))]
        return (self.axes[axis] if values is None else values).reshape(shape)

    def sum_weights_at_level(
        self, measurements: Sequence[Measurement], weights: Sequence[float], level: ActionLevel
    ) -> FloatArray:
        """For each combination, sum the weights of the subjects whose level is exactly `level`."""
        cumulative_weights = self._sum_weights_below_level(measurements, weights, level + 1)
        return cumulative_weights - self._sum_weights_below_level(measurements, weights, level)

    def _sum_weights_below_level(
        self, measurements: Sequence[Measurement], weights: Sequence[float], level: int
    ) -> FloatArray:
        rows = [row for row, measurement in enumerate(measurements) if measurement.base_level < level and weights[row]]
        values = np.array([measurements[row].values for row in rows]).reshape(len(rows), len(self.thresholds))
        shape = [size + 1 if self.thresholds[axis].level >= level else 1 for axis, size in enumerate(self.shape)]
        bins = [self._count_triggered_values(axis, values[:, axis]) * (size > 1) for axis, size in enumerate(shape)]
        sums = np.zeros(shape)
        np.add.at(sums, tuple(bins), [weights[row] for row in rows])
        for axis in range(sums.ndim):
            sums = sums.cumsum(axis)
        return np.broadcast_to(sums[tuple(slice(size) for size in self.shape)], self.shape)

    def _count_triggered_values(self, axis: int, values: FloatArray) -> NDArray[np.int64]:
        """For each of `values`, count the threshold values of `axis` that fire. They are always the strictest ones."""
        threshold = self.thresholds[axis]
        excess = (values[:, None] - self.axes[axis]) * (1 if threshold.signal else -1)
        counts: NDArray[np.int64] = (excess >= 0 if threshold.is_inclusive else excess > 0).sum(axis=1)
        return counts

    def compute_distances(self) -> FloatArray:
        """Return each combination's distance from the current values: 1 per changed threshold, plus its delta / 10."""
        total = np.zeros(self.shape)
        for axis, threshold in enumerate(self.thresholds):
            delta = np.abs(self.axes[axis] - threshold.value) / (1 if threshold.signal else 100)
            total += self.broadcast_axis(axis, delta / 10 + (delta > 0))
        return total

    def get_threshold_values(self, index: int) -> dict[TunableThreshold, float]:
        indexes = np.unravel_index(index, self.shape)
        return {threshold: float(self.axes[axis][indexes[axis]]) for axis, threshold in enumerate(self.thresholds)}


def find_min_cost_index(allowed: NDArray[np.bool_], *costs: FloatArray) -> int:
    """Return the flat index of the allowed combination whose `costs` are lexicographically smallest."""
    indexes = np.flatnonzero(allowed)
    for cost in costs:
        values = cost.ravel()[indexes]
        indexes = indexes[values <= values.min() + 1e-9]
    return int(indexes[0])


def _build_axis_values(threshold: TunableThreshold, measured_values: Sequence[float], max_count: int) -> FloatArray:
    """Return the current value, and midpoints of `measured_values` so that no threshold equals one by chance."""
    measured = np.array(measured_values)
    distinct = np.unique(measured[~np.isnan(measured)])
    midpoints = (distinct[1:] + distinct[:-1]) / 2
    if len(midpoints) > max_count - 2:
        # Half are spaced by rank and half evenly, because a model's scores cluster near 0 and 1.
        by_rank = midpoints[np.linspace(0, len(midpoints) - 1, (max_count - 2) // 2).astype(int)]
        midpoints = np.append(by_rank, np.linspace(midpoints[0], midpoints[-1], max_count // 2 + 1)[1:-1])
    rounded = midpoints.round(4 if threshold.signal else 2)
    values = np.unique([*rounded, threshold.value, 1.0 if threshold.signal else 0.0])
    return values if threshold.signal else values[::-1]
