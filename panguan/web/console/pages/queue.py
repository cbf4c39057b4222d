"""The review queue. Items are reviewed on the decision page; these views claim, review and release them."""

from contextlib import suppress

from flask import Blueprint, flash, redirect, render_template, request
from flask.typing import ResponseReturnValue

from panguan.errors import Conflict, NotFound
from panguan.store.review_queue import QueueFilter, QueueQuery, ReviewQueue, ReviewRequest
from panguan.store.statistics import compute_backlog
from panguan.validation import parse_query
from panguan.web.console.auth import get_claim_holder
from panguan.web.console.i18n import t, translate_term
from panguan.web.console.request_context import console_url_for, get_caller, get_form_field, get_query_args, get_service

blueprint = Blueprint("queue", __name__)


def _get_queue() -> ReviewQueue:
    return get_service().store.review_queue


def _get_filters() -> dict[str, str]:
    return get_query_args("policy", "kind")


@blueprint.get("/queue")
def show_page() -> ResponseReturnValue:
    filters = _get_filters()
    page = _get_queue().get_page(parse_query(filters | get_query_args("cursor"), QueueQuery))
    backlog = compute_backlog(get_service().database, filters.get("policy"))
    return render_template("queue.html", page=page, backlog=backlog, filters=filters, claim_holder=get_claim_holder())


@blueprint.post("/queue/start")
def start_reviewing() -> ResponseReturnValue:
    """Resume this browser's existing claim, if any, so that a closed tab leaves no item locked."""
    claimed = _get_queue().get_page(parse_query(_get_filters() | {"claimed_by": get_claim_holder()}, QueueQuery)).items
    return claim_item(claimed[0].decision_id) if claimed else _claim_next_item()


@blueprint.post("/queue/<int:decision_id>/claim")
def claim_item(decision_id: int) -> ResponseReturnValue:
    try:
        _get_queue().claim_item(get_claim_holder(), decision_id)
    except Conflict, NotFound:
        flash(t("别人抢先了一步。", "Someone else got there first."), "review")
    return _redirect_to_decision(decision_id)


@blueprint.post("/queue/<int:decision_id>/release")
def release_claim(decision_id: int) -> ResponseReturnValue:
    # Conflict means that the claim expired and another reviewer has the item, so there is nothing to release.
    with suppress(Conflict):
        _get_queue().release_claim(get_claim_holder(), decision_id)
    return _claim_next_item() if get_form_field("then") == "next" else _redirect_to_queue()


@blueprint.post("/decisions/<int:decision_id>/review")
def review_decision(decision_id: int) -> ResponseReturnValue:
    review = _parse_review()
    try:
        _get_queue().review_decision(get_caller().name, decision_id, review, claim_holder=get_claim_holder())
    except Conflict:
        english = "Your review was not saved: someone else has claimed or reviewed this."
        flash(t("你的复核没有保存：别人已认领或复核了这一条。", english), "reject")
        return _redirect_to_decision(decision_id)
    verdict = translate_term(review.decision)
    flash(t("第 {id} 号已{verdict}。", "No. {id}: {verdict}.", id=decision_id, verdict=verdict), review.decision)
    return _claim_next_item(decision_id) if get_form_field("cursor") else _redirect_to_decision(decision_id)


@blueprint.post("/queue/review")
def review_selection() -> ResponseReturnValue:
    ids, review = request.form.getlist("id", type=int), _parse_review()
    if not ids:
        flash(t("请先勾选要处理的条目。", "Select some items first."), "review")
        return _redirect_to_queue()
    outcome = _get_queue().review_decisions(get_caller().name, ids, review, claim_holder=get_claim_holder())
    if outcome.reviewed:
        verdict, count = translate_term(review.decision), len(outcome.reviewed)
        flash(t("已{verdict} {count} 条。", "{verdict}: {count}.", verdict=verdict, count=count), review.decision)
    if outcome.refused:
        refused_ids = ", ".join(str(refusal.decision_id) for refusal in outcome.refused[:50])
        english = "Not changed, because others have claimed or have reviewed them: {ids}"
        flash(t("以下条目已被别人认领或复核，未作改动：{ids}", english, ids=refused_ids), "review")
    return _redirect_to_queue()


def _parse_review() -> ReviewRequest:
    verdict, reason = get_form_field("decision"), get_form_field("reason").strip()
    if verdict == "pass":
        default_reason = t("看过，没有问题", "Read it; nothing is wrong")
    else:
        default_reason = t("看过，不能使用", "Read it; not fit for use")
    fields = {"decision": verdict, "reason": reason or default_reason, "replaces": get_form_field("replaces")}
    return parse_query({name: value for name, value in fields.items() if value}, ReviewRequest)


def _claim_next_item(previous_id: int | None = None) -> ResponseReturnValue:
    """Search after the form's cursor, so that a skipped item is not claimed again at once."""
    params = _get_filters() | ({"cursor": cursor} if (cursor := get_form_field("cursor")) else {})
    if item := _get_queue().claim_next_item(get_claim_holder(), parse_query(params, QueueFilter)):
        return _redirect_to_decision(item.decision_id, previous_id)
    flash(t("后面没有可认领的条目了。", "There are no more unclaimed items."), "indigo")
    return _redirect_to_queue()


def _redirect_to_decision(decision_id: int, previous_id: int | None = None) -> ResponseReturnValue:
    url = console_url_for("ledger.show_decision", decision_id=decision_id, previous=previous_id, **_get_filters())
    return redirect(url, 303)


def _redirect_to_queue() -> ResponseReturnValue:
    return redirect(console_url_for("queue.show_page", **_get_filters()), 303)
