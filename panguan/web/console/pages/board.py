"""The board: one batch of agent runs, and the trend of its series."""

from typing import Any

from flask import Blueprint, render_template
from markupsafe import Markup

from panguan.errors import NotFound
from panguan.features.board.config import METRICS
from panguan.features.board.history import list_recent_batches
from panguan.store.ledger_rows import DecisionRecord
from panguan.web.console import charts
from panguan.web.console.i18n import t
from panguan.web.console.request_context import get_service, list_allowed_policies
from panguan.web.console.template_filters import format_number, format_percent

blueprint = Blueprint("board", __name__)
_MAX_SCANNED_BATCHES = 300
_MAX_CHARTED_BATCHES = 30


@blueprint.get("/board")
@blueprint.get("/board/<int:decision_id>", endpoint="show_batch")
def show_page(decision_id: int | None = None) -> str:
    selected = None if decision_id is None else get_service().decision(decision_id)
    if selected and "board" not in selected.details:
        raise NotFound(t("这条判定不是一批运行。", "This decision is not a batch of runs."))
    records, allowed_policies = get_service().records, list_allowed_policies()
    latest_by_series: dict[tuple[str, str | None], DecisionRecord] = {}
    for record in list_recent_batches(records, _MAX_SCANNED_BATCHES):
        if record.policy.name in allowed_policies:
            latest_by_series.setdefault((record.policy.name, record.session_id), record)
    selected = selected or next(iter(latest_by_series.values()), None)
    batches = list_recent_batches(records, _MAX_CHARTED_BATCHES, same_series_as=selected) if selected else []
    trends = {metric: _render_trend(metric, batches[::-1]) for metric in METRICS}
    return render_template(
        "board.html",
        selected=selected,
        latest_batches=latest_by_series.values(),
        batches=batches,
        trends=trends,
        titles=_get_metric_titles(),
        format_metric=_format_metric,
    )


def _get_metric_titles() -> dict[str, str]:
    return {
        "completion": t("完成率", "Completion"),
        "efficiency": t("轮次效率", "Round efficiency"),
        "tokens": t("每次运行 Token", "Tokens per run"),
        "drift": t("漂移率", "Drift"),
    }


def _get_metric(metric: str, values: dict[str, Any] | None) -> float | None:
    # A count that looks like a phone number is stored masked, as text.
    value = (values or {}).get(metric)
    return value if isinstance(value, int | float) else None


def _format_metric(metric: str, values: dict[str, Any] | None) -> str:
    value = _get_metric(metric, values)
    return format_number(value, 0) if metric == "tokens" else format_percent(value)


def _render_trend(metric: str, batches: list[DecisionRecord]) -> Markup:
    batch_facts = [record.input["facts"] for record in batches]
    medians, controls = ([_get_metric(metric, facts[key]) for facts in batch_facts] for key in ("median", "control"))
    baselines = [
        charts.Series(t("历史中位数", "Median"), medians, "review"),
        charts.Series(t("对照组", "Control"), controls, "pass"),
    ]
    mean = charts.Series(t("均值", "Mean"), [_get_metric(metric, facts) for facts in batch_facts], "indigo")
    series = [*(dataset for dataset in baselines if any(value is not None for value in dataset.values)), mean]
    title, labels = _get_metric_titles()[metric], [f"#{record.id}" for record in batches]
    chart = charts.Chart(title, labels, series, format_value=lambda value: _format_metric(metric, {metric: value}))
    return chart.render_lines([(index + 0.5) / len(batches) for index in range(len(batches))])
