"""Turns every error into a status and one sentence: as JSON for the API, and as a page for people."""

from dataclasses import dataclass
from typing import Any

from apiflask import APIFlask, HTTPError
from flask import Response, current_app, g, jsonify, make_response, render_template, request
from flask_babel import _, get_locale
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException, InternalServerError, NotFound, RequestEntityTooLarge

from packlens.errors import (
    BusyError,
    CatalogError,
    ConfirmationError,
    LimitError,
    ModelError,
    NotFoundError,
    PacklensError,
    PhotoError,
    StaleError,
)
from packlens.webui.options import MEGABYTE
from packlens.webui.schemas.shopper import complaints
from packlens.webui.site import site
from packlens.webui.wording import for_the_site

MISTAKES = (PacklensError, ValidationError)
"""What a form shows above itself."""


@dataclass(frozen=True)
class Failure:
    status: int
    message: str
    headers: Any = ()


def failure(error: Exception) -> Failure:
    match error:
        case HTTPError(status_code=401):
            return Failure(401, "This needs a valid token, sent as: Authorization: Bearer TOKEN", error.headers)
        case HTTPError(status_code=403):
            return Failure(403, "This token is limited, and may not do that.")
        case HTTPError():
            # Its detail is by location, then by field.
            detail = " ".join(map(complaints, error.detail.values())) if isinstance(error.detail, dict) else ""
            return Failure(error.status_code, detail or error.message or "", error.headers)
        case RequestEntityTooLarge():
            return Failure(413, _("The upload is too large. The limit is %(size)s MB.", size=_megabytes()))
        case NotFound(description=NotFound.description):
            return Failure(404, _("There is nothing at this address."))
        case HTTPException():
            headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
            return Failure(error.code or 500, error.description or error.name, headers)
        case BusyError() | ConfirmationError() | StaleError():
            return Failure(409, for_the_site(str(error).replace(f" {site().catalog.name}.", " the catalog.")))
        case CatalogError() | ModelError():
            return _unavailable(error)
        case ValidationError():
            return _mistake(400, complaints(error), _("Check what you entered."))
        case NotFoundError():
            return _mistake(404, str(error), _("There is nothing at this address."))
        case LimitError():
            return _mistake(429, str(error), _("The server is busy. Try again in a moment."))
        case PhotoError():
            return _mistake(422, str(error), _("This photo cannot be read. Try another one."))
    return _mistake(422, str(error), _("Check what you entered."))


def _mistake(status: int, cause: str, translated: str) -> Failure:
    """The library names its causes in English alone."""
    return Failure(status, for_the_site(cause) if get_locale().language == "en" else translated)


def _megabytes() -> str:
    return f"{(request.max_content_length or 0) / MEGABYTE:g}"


def _unavailable(error: Exception) -> Failure:
    """These errors name folders and databases, which are not for visitors to know."""
    try:
        if site().is_empty():
            return Failure(503, _("The catalog is empty. Its manager has yet to add products."))
    except CatalogError:
        pass
    current_app.logger.error("%s", error)
    return Failure(503, _("The catalog cannot be used just now. The server's log has the cause."))


def is_api() -> bool:
    return request.path.startswith(("/api/", "/images/")) or request.path in ("/healthz", "/metrics")


def respond(error: Exception) -> Response:
    failed = failure(error)
    if is_api():
        response = jsonify(({"photo": g.photo} if "photo" in g else {}) | {"error": failed.message})
    else:
        response = make_response(render_template("error.html", failure=failed))
    response.status_code = failed.status
    response.headers.update(failed.headers)
    return response


def handle_failures(app: APIFlask) -> None:
    app.error_processor(respond)
    for kind in (*MISTAKES, HTTPException, InternalServerError):
        app.register_error_handler(kind, respond)
