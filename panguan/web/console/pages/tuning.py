"""Tuning: the review load at each interception rate, and the thresholds that meet a target."""

from contextlib import suppress

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from panguan.errors import InvalidInput
from panguan.lab.tune.tuner import MIN_SAMPLES_PER_LABEL, TuningReport, TuningTarget, tune_policy
from panguan.web.console import charts
from panguan.web.console.i18n import t
from panguan.web.console.policy_form import require_policy
from panguan.web.console.request_context import get_query_args, get_service, list_allowed_policies
from panguan.web.console.template_filters import format_number, format_percent
from panguan.web.console.time_range import parse_time_range

blueprint = Blueprint("tuning", __name__)
_DEFAULT_WINDOW = "90d"
_RATE_PARAMS = ("min_intercept", "max_false_block")


@blueprint.get("/tuning")
def show_page() -> ResponseReturnValue:
    params = {name: format_number(getattr(TuningTarget(), name) * 100) for name in _RATE_PARAMS}
    params |= {"policy": next(iter(list_allowed_policies()), "default"), "window": _DEFAULT_WINDOW}
    params |= get_query_args(*params)
    policies = require_policy(params["policy"])
    try:
        since = parse_time_range(_DEFAULT_WINDOW).get("since")
        target = TuningTarget(since=since, **{name: _parse_percentage(params[name]) for name in _RATE_PARAMS})
        report, _ = tune_policy(get_service().store, policies, params["policy"], target)
    except InvalidInput as error:
        page = render_template("tuning.html", params=params, error=error, min_samples=MIN_SAMPLES_PER_LABEL)
        return page, 200 if error.code == "thin_history" else error.status
    return render_template("tuning.html", params=params, error=None, report=report, curve=_render_curve(report))


def _parse_percentage(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 100:
            return float(text) / 100
    english = 'The rate "{text}" is not a number from 0 to 100.'
    raise InvalidInput(t("比率应是 0 到 100 之间的数。", english, text=text[:40]))


def _render_curve(report: TuningReport) -> Markup | None:
    points = report.curve
    if len(points) < 2:
        return None
    current_rate, target_rate = report.current.intercept_rate, report.target.min_intercept
    rates = [current_rate, target_rate, *(point.intercept_rate for point in points)]
    min_rate, rate_range = min(rates), max(rates) - min(rates) or 1

    def compute_position(rate: float) -> float:
        return 0.05 + 0.9 * (rate - min_rate) / rate_range

    series = [
        charts.Series(t("转人工率", "Review load"), [point.review_load for point in points], "review"),
        charts.Series(t("误拦率", "False blocks"), [point.false_block_rate for point in points], "reject"),
    ]
    current = charts.Marker(compute_position(current_rate), t("现行", "Now"), "neutral")
    target = charts.Marker(compute_position(target_rate), t("目标", "Target"), "indigo")
    labels = [format_percent(point.intercept_rate) for point in points]
    chart = charts.Chart(t("拦截率", "Interception"), labels, series, sorted([current, target]), format_percent)
    return chart.render_lines([compute_position(point.intercept_rate) for point in points])
