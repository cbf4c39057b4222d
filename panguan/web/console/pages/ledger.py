"""The ledger: search, export, and one decision."""

from flask import Blueprint, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from panguan.errors import InvalidInput
from panguan.store.records import Filter, PageQuery
from panguan.validation import parse_query
from panguan.web.api.ledger import ExportQuery, build_export_response
from panguan.web.api.reviews import ObjectionRequest
from panguan.web.console.auth import get_claim_holder
from panguan.web.console.decision_view import load_decision_view
from panguan.web.console.i18n import t
from panguan.web.console.request_context import console_url_for, get_caller, get_form_field, get_query_args, get_service
from panguan.web.console.time_range import ALL_TIME, parse_time_range

blueprint = Blueprint("ledger", __name__)
_TEXT_SEARCH_WINDOW = "7d"


def _parse_filter_params() -> dict[str, str]:
    params = get_query_args(*(name for name in Filter.__struct_fields__ if name not in ("since", "until")))
    return params | parse_time_range(_TEXT_SEARCH_WINDOW if "q" in params else ALL_TIME)


@blueprint.get("/ledger")
def show_page() -> ResponseReturnValue:
    filters = get_query_args(*Filter.__struct_fields__, "window")
    try:
        query = parse_query(_parse_filter_params() | get_query_args("cursor"), PageQuery)
        page = get_service().records.get_page(query, get_caller().caller_filter)
    except InvalidInput as error:
        return render_template("ledger.html", filters=filters, error=error), error.status
    if "q" in filters and not filters.keys() & {"window", "since", "until"}:
        filters["window"] = _TEXT_SEARCH_WINDOW
    return render_template("ledger.html", filters=filters, page=page)


@blueprint.get("/ledger/export")
def export_decisions() -> ResponseReturnValue:
    query = parse_query(_parse_filter_params() | get_query_args("format"), ExportQuery)
    return build_export_response(get_service().records, query, get_caller().caller_filter)


@blueprint.get("/decisions/<int:decision_id>")
def show_decision(decision_id: int) -> ResponseReturnValue:
    view = load_decision_view(decision_id)
    is_reviewable = view.record.queued and get_caller().has_role("reviewer")
    item = get_service().store.review_queue.find_item(decision_id) if is_reviewable else None
    return render_template(
        "decision.html",
        view=view,
        record=view.record,
        item=item,
        is_own_claim=item is not None and item.claimed_by == get_claim_holder(),
        queue_filters=get_query_args("policy", "kind"),
        previous_id=request.args.get("previous", type=int),
    )


@blueprint.post("/decisions/<int:decision_id>/<any(appeal, complaint):kind>")
def submit_objection(decision_id: int, kind: str) -> ResponseReturnValue:
    queue, caller = get_service().store.review_queue, get_caller()
    submit = queue.submit_appeal if kind == "appeal" else queue.submit_complaint
    reason = parse_query({"reason": get_form_field("reason")}, ObjectionRequest).reason
    submit(caller.name, decision_id, reason, caller.caller_filter)
    flash(t("已登记。", "Recorded."), "pass")
    return redirect(console_url_for("ledger.show_decision", decision_id=decision_id), 303)
