"""Logging in and out, and the manager's settings."""

from urllib.parse import quote

from flask import flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue
from flask_login import login_user
from marshmallow import ValidationError

from packlens.errors import InvalidError, StaleError
from packlens.webui.auth.security import Manager
from packlens.webui.pages.manage.edits import Edit
from packlens.webui.pages.manage.guard import complain, managers_pages
from packlens.webui.pages.manage.seen import acts_on
from packlens.webui.schemas.manager import NewToken, ShopfrontForm
from packlens.webui.schemas.shopper import from_form
from packlens.webui.settings import Shopfront
from packlens.webui.site import site

pages = managers_pages("account", __name__)


@pages.route("/login", methods=["GET", "POST"])
def log_in() -> ResponseReturnValue:
    credentials, status = site().credentials, 200
    if request.method == "POST":
        if credentials.accepts_password(request.form.get("password", "")):
            session.clear()
            login_user(Manager())
            # Only ever a page below /manage/, whatever the link said.
            return redirect(url_for("products.listing") + quote(request.args.get("next", ""), "/?=&%+"), 303)
        flash("That is not the password.", "problem")
        status = 403
    return render_template("manage/login.html", has_password=credentials.has_password()), status


@pages.post("/logout")
def log_out() -> ResponseReturnValue:
    session.clear()
    return redirect(url_for("shop.home"), 303)


def _settings(new_token: str = "") -> str:
    tokens = site().credentials.tokens()
    return render_template("manage/settings.html", edit=_shopfront_edit(), tokens=tokens, new_token=new_token)


def _shopfront_edit() -> Edit:
    now = site().settings.shopfront()
    lines = {"published": "\n".join(now.published), "origins": "\n".join(now.origins)}
    choices = {"feedback": "true" if now.feedback else "", "match_from": str(now.match_from or "")}
    return Edit.of({"name": now.name} | choices | lines)


def _done(message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".settings"), 303)


@pages.get("/settings")
def settings() -> str:
    return _settings()


@pages.post("/settings")
def save_shopfront() -> ResponseReturnValue:
    edit = _shopfront_edit()
    edit.require_fresh()
    form = from_form(ShopfrontForm(), edit.values)
    origins = (origin.strip().lower().rstrip("/") for origin in form["origins"])
    form |= {"published": tuple(map(str.strip, form["published"])), "origins": tuple(origins)}
    site().settings.set_shopfront(Shopfront(**form))
    return _done("The settings are saved.")


@pages.post("/tokens")
def make_token() -> str:
    form = from_form(NewToken())
    return _settings(site().credentials.make_token(form["token"].strip(), form.get("limit")))


@pages.post("/tokens/revoke")
@acts_on(
    lambda: site().credentials.tokens().get(request.form.get("token", "")),
    "That token has changed",
    lambda: url_for(".settings"),
)
def revoke_token() -> ResponseReturnValue:
    site().credentials.revoke_token(request.form.get("token", ""))
    return _done("The token is revoked.")


@pages.post("/password")
def change_password() -> ResponseReturnValue:
    credentials = site().credentials
    if not credentials.accepts_password(request.form.get("current", "")):
        raise InvalidError("That is not the current password.")
    credentials.set_password(request.form.get("new", ""))
    session.pop("csrf_token", None)
    return _done("The password is changed, and every other login has ended.")


@pages.errorhandler(InvalidError)
@pages.errorhandler(StaleError)
@pages.errorhandler(ValidationError)
def _show_mistake(error: Exception) -> ResponseReturnValue:
    status = complain(error)
    return _settings(), status
