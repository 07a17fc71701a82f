"""Puts pages behind the login."""

from apiflask import APIBlueprint
from flask import Response, abort, current_app, flash, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf.csrf import CSRFError

from packlens.webui.auth.security import MANAGE
from packlens.webui.errors import failure


def managers_pages(name: str, import_name: str) -> APIBlueprint:
    """A blueprint under /manage. Every page but the login needs a manager, and every form its CSRF token."""
    pages = APIBlueprint(name, import_name, enable_openapi=False, url_prefix=MANAGE)
    pages.before_request(_guard)
    pages.after_request(_finish)
    return pages


def complain(error: Exception) -> int:
    """Show a mistake on the next page that is rendered. Returns its status."""
    failed = failure(error)
    flash(failed.message, "problem")
    return failed.status


def _guard() -> ResponseReturnValue | None:
    if request.endpoint != "account.log_in" and not current_user.is_authenticated:
        wanted = request.full_path.removeprefix(MANAGE + "/").rstrip("?") if request.method == "GET" else ""
        return redirect(url_for("account.log_in", next=wanted or None), 303)
    if earlier := current_app.extensions["packlens.repeats"].earlier_answer():
        return earlier
    try:
        current_app.extensions["csrf"].protect()
    except CSRFError:
        abort(400, "This form has expired, or did not come from this site. Load its page again.")
    return None


def _finish(response: Response) -> Response:
    current_app.extensions["packlens.repeats"].remember(response)
    response.headers["Cache-Control"] = "no-store"
    return response
