"""Signing in and out, and the choice of language."""

from datetime import timedelta

from flask import Blueprint, g, redirect, render_template, request
from flask.typing import ResponseReturnValue

from panguan.errors import Unauthorized
from panguan.web.console import auth
from panguan.web.console.i18n import LANGUAGE_COOKIE
from panguan.web.console.request_context import console_url_for, get_form_field

blueprint = Blueprint("account", __name__)


@blueprint.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if request.method == "POST":
        try:
            auth.sign_in(get_form_field("key").strip())
        except Unauthorized as error:
            return render_template("sign_in.html", error=error), error.status
    elif g.caller is None:
        return render_template("sign_in.html")
    return redirect(auth.sanitize_redirect_target(request.args.get("next")), 303)


@blueprint.post("/sign-out")
def sign_out() -> ResponseReturnValue:
    auth.sign_out()
    return redirect(console_url_for("account.sign_in"), 303)


@blueprint.get("/language/<any(zh, en):code>")
def set_language(code: str) -> ResponseReturnValue:
    response = redirect(auth.sanitize_redirect_target(request.args.get("next")), 303)
    response.set_cookie(LANGUAGE_COOKIE, code, max_age=timedelta(days=365), httponly=True, samesite="Lax")
    return response
