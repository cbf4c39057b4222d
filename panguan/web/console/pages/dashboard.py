"""The dashboard: the statistics of a time window, as charts and tables."""

from datetime import datetime, timedelta

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue
from markupsafe import Markup

from panguan.store.statistics import Stats, StatsQuery
from panguan.validation import parse_query
from panguan.web.console.charts import Chart, Marker, Series
from panguan.web.console.i18n import t, translate_term
from panguan.web.console.request_context import get_query_args, get_service, get_timezone
from panguan.web.console.template_filters import format_timestamp
from panguan.web.console.time_range import parse_time_range

blueprint = Blueprint("dashboard", __name__)
_DEFAULT_WINDOW = "24h"


@blueprint.get("/dashboard")
def show_page() -> ResponseReturnValue:
    offset_minutes = (datetime.now(get_timezone()).utcoffset() or timedelta()) // timedelta(minutes=1)
    params = get_query_args("policy") | parse_time_range(_DEFAULT_WINDOW) | {"utc_offset": str(offset_minutes)}
    stats = get_service().compute_stats(parse_query(params, StatsQuery))
    filters = {"window": _DEFAULT_WINDOW} | get_query_args("policy", "window")
    timeline, histogram = _render_timeline(stats), _render_histogram(stats)
    return render_template("dashboard.html", stats=stats, filters=filters, timeline=timeline, histogram=histogram)


def _render_timeline(stats: Stats) -> Markup:
    seconds, buckets = stats.bucket_seconds, stats.timeline
    time_format = "%H:%M" if seconds < 3600 else "%m-%d %H:%M" if seconds < 86_400 else "%m-%d"
    labels = [format_timestamp(bucket.start, time_format) for bucket in buckets]
    counts = {verdict: [bucket.verdicts[verdict] for bucket in buckets] for verdict in stats.verdicts}
    series = [Series(translate_term(verdict), values, verdict) for verdict, values in counts.items()]
    return Chart(t("判定走势", "Verdicts over time"), labels, series).render_columns()


def _render_histogram(stats: Stats) -> Markup:
    thresholds = {(row.review_threshold, t("复核线", "Review"), "review") for row in stats.thresholds}
    thresholds |= {(row.pass_threshold, t("通过线", "Pass"), "pass") for row in stats.thresholds}
    labels = [f"{bucket.low}–{bucket.high}" for bucket in stats.scores]
    series = [Series(t("判定数", "Decisions"), [bucket.count for bucket in stats.scores], "indigo")]
    markers = [Marker(score / 100, f"{name} {score:g}", color) for score, name, color in sorted(thresholds)]
    edges = [*(str(bucket.low) for bucket in stats.scores), "100"]
    return Chart(t("总分", "Score"), labels, series, markers).render_columns(edges)
