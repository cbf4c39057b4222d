"""Server-rendered SVG charts, each with a table of its values.

x coordinates are percentages and y coordinates are pixels, so a chart fits any width without scaling its text.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from flask import get_template_attribute
from markupsafe import Markup

from panguan.web.console.template_filters import format_number

TOP, BOTTOM = 22, 182
_MAX_AXIS_LABELS = 6


class Series(NamedTuple):
    """`color` is a CSS class: pass, review, reject, neutral or indigo. A value of None leaves a gap."""

    name: str
    values: Sequence[float | None]
    color: str = "neutral"


class Marker(NamedTuple):
    """A vertical line. `position` is a fraction of the chart's width, from 0 to 1."""

    position: float
    label: str
    color: str = "reject"


class Chart(NamedTuple):
    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    markers: Sequence[Marker] = ()
    format_value: Callable[[float], str] = format_number

    def render_columns(self, edges: Sequence[str] = ()) -> Markup:
        """Render a stacked column for each label. For a histogram, the bins' `edges` label the x axis."""
        stacks = [[dataset.values[index] or 0 for dataset in self.series] for index in range(len(self.labels))]
        axis_max, width = _compute_axis_max(max(map(sum, stacks), default=0)), 100 / max(len(self.labels), 1)
        rectangles = []
        for index, stack in enumerate(stacks):
            subtotal = 0.0
            for dataset, value in zip(self.series, stack, strict=True):
                if value:
                    y = _compute_y(subtotal + value, axis_max)
                    height = max(_compute_y(subtotal, axis_max) - y, 1)
                    tooltip = f"{self.labels[index]} · {dataset.name} {self.format_value(value)}"
                    rectangles.append(((index + 0.12) * width, y, width * 0.76, height, dataset.color, tooltip))
                    subtotal += value
        ticks = [(index * width, edge) for index, edge in enumerate(edges)]
        ticks = ticks or [((index + 0.5) * width, label) for index, label in enumerate(self.labels)]
        return self._render_shapes(ticks, axis_max, rectangles=rectangles)

    def render_lines(self, positions: Sequence[float]) -> Markup:
        """Render a line for each series. `positions` has the x of each label, as a fraction of the width."""
        xs = [position * 100 for position in positions]
        values = (value or 0 for dataset in self.series for value in dataset.values)
        axis_max = _compute_axis_max(max(values, default=0))
        segments, circles = [], []
        for dataset in self.series:
            ys = [None if value is None else _compute_y(value, axis_max) for value in dataset.values]
            points = [None if y is None else (x, y) for x, y in zip(xs, ys, strict=True)]
            segments += [(*start, *end, dataset.color) for start, end in pairwise(points) if start and end]
            for point, label, value in zip(points, self.labels, dataset.values, strict=True):
                if point:
                    circles.append((*point, dataset.color, f"{label} · {dataset.name} {self.format_value(value or 0)}"))
        return self._render_shapes(list(zip(xs, self.labels, strict=True)), axis_max, lines=segments, circles=circles)

    def _render_shapes(self, ticks: list[tuple[float, str]], axis_max: float, **shapes: Any) -> Markup:
        grid = [(_compute_y(value, axis_max), self.format_value(value)) for value in (0, axis_max / 2, axis_max)]
        ticks = ticks[:: max(1, math.ceil((len(ticks) - 1) / _MAX_AXIS_LABELS))]
        macro = get_template_attribute("_charts.html", "chart")
        return Markup(macro(**self._asdict(), ticks=ticks, grid=grid, **shapes))


def render_bar(value: float | None, max_value: float, color: str = "neutral") -> Markup:
    """Render one horizontal bar for a table cell."""
    fraction = min(max((value or 0) / max_value, 0), 1) if max_value else 0
    return Markup(get_template_attribute("_charts.html", "bar")(fraction * 100, color))


def _compute_y(value: float, axis_max: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * value / axis_max


def _compute_axis_max(max_value: float) -> float:
    """Round `max_value` up to a round number whose half is also round."""
    if max_value <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(max_value))
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= max_value * (1 - 1e-9))
