"""Turns every error into a status and one sentence: as JSON for the API, and as a page for people."""

from dataclasses import dataclass
from typing import Any

from apiflask import APIFlask, HTTPError
from flask import Response, current_app, g, jsonify, make_response, render_template, request
from marshmallow import ValidationError
from werkzeug.exceptions import HTTPException, InternalServerError, NotFound, RequestEntityTooLarge

from packlens.errors import BusyError, CatalogError, ConfirmationError, ModelError, NotFoundError, PacklensError
from packlens.webui.options import MEGABYTE
from packlens.webui.schemas.shopper import complaints
from packlens.webui.site import site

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
            return Failure(413, f"The upload is too large. The limit is {_megabytes()} MB.")
        case NotFound(description=NotFound.description):
            return Failure(404, "There is nothing at this address.")
        case HTTPException():
            headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
            return Failure(error.code or 500, error.description or error.name, headers)
        case ValidationError():
            return Failure(400, complaints(error))
        case NotFoundError():
            return Failure(404, str(error))
        case BusyError() | ConfirmationError():
            return Failure(409, str(error).replace(f" {site().catalog.name}.", " the catalog."))
        case CatalogError() | ModelError():
            return _unavailable(error)
    return Failure(422, str(error))


def _megabytes() -> str:
    return f"{(request.max_content_length or 0) / MEGABYTE:g}"


def _unavailable(error: Exception) -> Failure:
    """These errors name folders and databases, which are not for visitors to know."""
    try:
        if site().is_empty():
            return Failure(503, "The catalog is empty. Its manager has yet to add products.")
    except CatalogError:
        pass
    current_app.logger.error("%s", error)
    return Failure(503, "The catalog cannot be used just now. The server's log has the cause.")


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
