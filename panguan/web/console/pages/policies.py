"""Policies: status, version history, diffs, editing, rollback and canaries."""

import io
import zipfile
from pathlib import PurePosixPath

from flask import Blueprint, flash, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from panguan.deployment.diff import diff_sources
from panguan.deployment.status import build_canary_report, diff_versions, get_policy_status, resolve_version
from panguan.errors import InvalidInput
from panguan.policy.source_bundle import PolicySource
from panguan.validation import check_length
from panguan.web.console.i18n import t
from panguan.web.console.policy_form import PolicyForm, require_policy
from panguan.web.console.request_context import get_caller, get_form_field, get_service, list_allowed_policies

blueprint = Blueprint("policies", __name__)
_MAX_REASON_LENGTH = 2000


@blueprint.get("/policies")
def show_page() -> ResponseReturnValue:
    statuses = [get_policy_status(get_service().policies, name) for name in list_allowed_policies()]
    return render_template("policies.html", statuses=statuses)


@blueprint.get("/policies/<name>")
def show_policy(name: str) -> ResponseReturnValue:
    policies = require_policy(name)
    status = get_policy_status(policies, name)
    differs_from_file = status.active and status.file_state in ("held", "pending")
    return render_template(
        "policy.html",
        status=status,
        history=policies.versions.list_changes(name),
        file_diff=diff_versions(policies, name, "file", "active") if differs_from_file else None,
        canary_report=build_canary_report(get_service().records, policies, name) if status.canary else None,
    )


@blueprint.get("/policies/<name>/versions/<version>")
def show_version(name: str, version: str) -> ResponseReturnValue:
    policies = require_policy(name)
    version, source = resolve_version(policies, name, version)
    versions = list(dict.fromkeys(change.version for change in reversed(policies.versions.list_changes(name))))
    earlier = versions[: versions.index(version)] if version in versions else []
    against = request.args.get("against") or (earlier[-1] if earlier else None)
    deployment = policies.versions.load_deployments().get(name)
    return render_template(
        "policy_version.html",
        name=name,
        version=version,
        source=source,
        other_versions=[other for other in reversed(versions) if other != version],
        against=against,
        file_diffs=diff_sources(resolve_version(policies, name, against)[1], source) if against else None,
        can_restore=version in versions and deployment and version not in (deployment.active, deployment.canary),
    )


@blueprint.get("/policies/<name>/versions/<version>/download")
def download_version(name: str, version: str) -> ResponseReturnValue:
    version, source = resolve_version(require_policy(name), name, version)
    # The download is never named config.yaml: a version contains no settings, so overwriting that file would lose them.
    suffix = "yaml" if len(source.files) == 1 else "zip"
    data = source.files[source.entry].encode() if suffix == "yaml" else _build_zip(source)
    return send_file(io.BytesIO(data), as_attachment=True, download_name=f"{name}-{version}.{suffix}")


def _build_zip(source: PolicySource) -> bytes:
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in source.files.items():
            # A file from outside the policy's directory must not be extracted outside the target directory.
            parts = ["_" if part == ".." else part for part in PurePosixPath(name.lstrip("/")).parts]
            archive.writestr("/".join(parts).replace("config.yaml", "config.policy-only.yaml"), text)
    return data.getvalue()


@blueprint.route("/policies/<name>/edit/<any(words, yaml):mode>", methods=["GET", "POST"])
def edit_policy(name: str, mode: str) -> ResponseReturnValue:
    form = PolicyForm(name, mode)
    if request.method == "POST":
        form.check_draft()
        step = get_form_field("step")
        if step in ("publish", "canary") and form.publish_draft(_get_reason(), as_canary=step == "canary"):
            return _redirect_to_policy(name, t("已发布。", "Published."))
    return render_template("policy_edit.html", form=form), form.error.status if form.error else 200


@blueprint.post("/policies/<name>/rollback")
def roll_back_policy(name: str) -> ResponseReturnValue:
    require_policy(name)
    deployment = get_service().publisher.roll_back(name, get_caller().name, _get_reason(), get_form_field("to") or None)
    return _redirect_to_policy(name, t("已回滚到 {version}。", "Rolled back to {version}.", version=deployment.active))


@blueprint.post("/policies/<name>/canary")
def end_canary(name: str) -> ResponseReturnValue:
    if require_policy(name).get_deployment(name).canary != get_form_field("canary"):
        raise InvalidInput(t("灰度版本已变，请重新查看。", "The canary has changed. Reload the page."), status=409)
    promote = get_form_field("step") == "promote"
    deployment = get_service().publisher.end_canary(name, promote, get_caller().name, _get_reason())
    messages = "灰度已结束，{version} 全量生效。", "The canary has ended; {version} serves all traffic."
    return _redirect_to_policy(name, t(*messages, version=deployment.active))


def _get_reason() -> str:
    check_length("reason", get_form_field("reason"), _MAX_REASON_LENGTH)
    return get_form_field("reason").strip()


def _redirect_to_policy(name: str, message: str) -> ResponseReturnValue:
    flash(message, "pass")
    return redirect(url_for(".show_policy", name=name), 303)
