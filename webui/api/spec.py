"""The OpenAPI document. Answers are described from the dataclasses that they are made of, so the two agree."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, TypeVar

from apiflask import APIBlueprint, APIFlask, Schema
from flask import Response, abort, g, jsonify, request
from pydantic import TypeAdapter

from packlens.records import as_json

View = TypeVar("View", bound=Callable[..., Any])

_REFERENCE = "#/components/schemas/{model}"
_ERRORS = {
    400: "The request does not fit this document.",
    401: "The token is missing or not valid.",
    403: "The token is limited, and may not do this.",
    404: "There is no such product, photo or job.",
    409: "Other work holds the catalog, or the job's state does not allow this.",
    413: "The upload is too large.",
    422: "The request is well formed, but cannot be used: an unreadable photo, say.",
    429: "The client has searched too often, and is sent Retry-After.",
    503: "The catalog is empty or cannot be used, or the server is at capacity and sends Retry-After.",
}


@dataclass(frozen=True)
class Error:
    """Every failure. `error` is a sentence for a person; `photo` is there when a search sent one."""

    error: str
    photo: str | None = None


class Api(APIBlueprint):
    """A blueprint whose routes name their answers."""

    def __init__(self, name: str, import_name: str) -> None:
        super().__init__(f"api_{name}", import_name, tag=name.title())
        self.kinds: set[type] = {Error}

    def answers(self, kind: type | str | None, *errors: int, status: int = 200) -> Callable[[View], View]:
        """`kind` is a dataclass, or the media type of a body that is no JSON."""
        responses: dict[Any, Any] = {status: {"description": HTTPStatus(status).phrase}}
        if isinstance(kind, type):
            self.kinds.add(kind)
        if kind:
            responses[status]["content"] = _json_of(kind) if isinstance(kind, type) else {kind: {}}
        for code in sorted({400, *errors, *([403] if 401 in errors else []), 503}):
            responses[code] = {"description": _ERRORS[code], "content": _json_of(Error)}
        return lambda view: self.doc(responses=responses)(_strict(view))

    def takes(self, schema: type[Schema], location: str, name: str) -> Callable[[View], View]:
        """Loads a route's input as its argument `name`. `location` is "query", "json", or "files" for a form."""

        def decorated(view: Any) -> Any:
            keys = {field.data_key or key for key, field in schema().fields.items()}

            @functools.wraps(view)
            def knowing(**arguments: Any) -> Any:
                g.known = {location: keys}
                return view(**arguments)

            return self.input(schema, location=location, arg_name=name)(knowing)

        return decorated


def _strict(view: Any) -> Any:
    """Refuses the fields that a route does not take, since a misspelt filter would otherwise do nothing."""

    @functools.wraps(view)
    def checked(**arguments: Any) -> Any:
        known = g.get("known", {})
        if request.path.startswith("/api/"):
            if request.args and "files" in known:
                abort(400, "A POST takes its options as form fields, not in the URL.")
            for location, given in (("query", [*request.args]), ("files", [*request.form, *request.files])):
                if unknown := [key[:60] for key in given if key not in known.get(location, ())]:
                    taken = ", ".join(sorted(known.get(location, ()))) or "none"
                    abort(400, f"There is no field called {unknown[0]!r} here. The fields are: {taken}.")
        return view(**arguments)

    return checked


def _json_of(kind: type) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": _REFERENCE.format(model=kind.__name__)}}}


def answer(value: Any, status: int = 200) -> tuple[Response, int]:
    return jsonify(as_json(value)), status


def describe(app: APIFlask, apis: list[Api]) -> None:
    app.config.update(
        OPENAPI_VERSION="3.1.0",
        DESCRIPTION="Product search by photo and by words. Reading is open; writing needs a bearer token.",
        VALIDATION_ERROR_STATUS_CODE=400,
        AUTO_200_RESPONSE=False,
        AUTO_404_RESPONSE=False,
        AUTO_AUTH_ERROR_RESPONSE=False,
        AUTO_VALIDATION_ERROR_RESPONSE=False,
        AUTO_SERVERS=False,
    )

    @app.spec_processor
    def complete(document: Any) -> dict[str, Any]:
        kinds = sorted({kind for api in apis for kind in api.kinds}, key=lambda kind: kind.__name__)
        _, schemas = TypeAdapter.json_schemas(
            [(kind, "serialization", TypeAdapter(kind)) for kind in kinds], ref_template=_REFERENCE
        )
        document.setdefault("components", {}).setdefault("schemas", {}).update(schemas["$defs"])
        for path in document["paths"].values():
            for operation in path.values():
                operation.get("requestBody", {})["required"] = True
        return document | {"servers": [{"url": request.script_root or "/"}]}
