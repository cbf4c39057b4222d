"""The playground ("Try it"): judges one text, or generates one from a topic and judges it."""

from typing import Any

from flask import Blueprint, redirect, render_template, request
from flask.typing import ResponseReturnValue

from panguan.auth import RequestContext
from panguan.errors import InvalidInput, PanguanError
from panguan.pipeline.schemas import JudgeRequest
from panguan.validation import parse_json_body
from panguan.web.console.decision_view import DecisionView, load_decision_view
from panguan.web.console.i18n import t
from panguan.web.console.request_context import console_url_for, get_caller, get_form_field, get_service
from panguan.web.console.template_filters import format_json_value

blueprint = Blueprint("playground", __name__)


@blueprint.route("/", methods=["GET", "POST"])
def show_page() -> ResponseReturnValue:
    if request.method == "POST":
        try:
            decision = get_service().judge_service.judge(RequestContext(get_caller()), _parse_judge_request())
        except PanguanError as error:
            return _render_playground(request.form, error=error), error.status
        view = load_decision_view(decision.id or 0)
        if view.record.masked or decision.mask_spans:
            # The ledger has only the masked text, so the form cannot be restored after a redirect.
            return _render_playground(request.form, view)
        # Redirect, so that a reload does not repeat the model calls and record a second decision.
        return redirect(console_url_for("playground.show_page", id=decision.id, _anchor="result"), 303)
    if (decision_id := request.args.get("id", type=int)) is None:
        return _render_playground(request.args)
    view = load_decision_view(decision_id)
    record = view.record
    form = record.input | {"policy": record.policy.name}
    form["facts"] = format_json_value(record.input["facts"]) if "facts" in record.input else ""
    form |= {"mode": "topic"} if "topic" in record.input else {"content": record.content or "", "stage": record.stage}
    return _render_playground(form, view)


def _render_playground(form: dict[str, Any], view: DecisionView | None = None, error: Exception | None = None) -> str:
    has_model = get_service().llm_clients.is_configured
    return render_template("playground.html", form=form, view=view, error=error, has_model=has_model)


def _parse_judge_request() -> JudgeRequest:
    fields: dict[str, Any] = {"policy": get_form_field("policy")}
    if get_form_field("mode") == "topic":
        fields |= {"topic": get_form_field("topic").strip(), "style": get_form_field("style")}
    else:
        fields |= {"content": get_form_field("content"), "stage": get_form_field("stage")}
    if facts := get_form_field("facts").strip():
        try:
            fields["facts"] = parse_json_body(facts.encode(), dict, get_service().limits.json_depth)
        except InvalidInput as error:
            summary = t("事实应是一个 JSON 对象。", "The facts must be a JSON object.")
            raise InvalidInput(f"{summary} {error.message}") from None
    fields = {name: value for name, value in fields.items() if value}
    if not fields.keys() & {"topic", "content", "facts"}:
        raise InvalidInput(t("请先填写正文或题材。", "Enter a text or a topic first."))
    return get_service().parse_request(JudgeRequest, fields)
