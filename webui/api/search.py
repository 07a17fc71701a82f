"""Search, and the server's health."""

from dataclasses import dataclass
from typing import Any, Literal

from flask import Response, g, jsonify
from flask.typing import ResponseReturnValue

from packlens.errors import InvalidError
from packlens.search.answer import SearchResult
from packlens.webui.api.spec import Api, answer
from packlens.webui.auth.tokens import READ, tokens
from packlens.webui.schemas.shopper import PhotoQuery, Query
from packlens.webui.site import site

api = Api("search", __name__)


@dataclass(frozen=True)
class SearchAnswer(SearchResult):
    """What `packlens search --json` prints. Without a photo `verdict` is null, or "none". Boxes lie within `size`."""

    photo: str | None = None


@dataclass(frozen=True)
class Health:
    """`searchable` is false for an empty catalog."""

    status: Literal["ok"]
    searchable: bool


@api.post("/api/search")
@api.takes(PhotoQuery, "files", "query")
@api.answers(SearchAnswer, 401, 404, 413, 422, 429)
def search_photo(query: dict[str, Any]) -> Response:
    """Search by a photo, by words, by both, or for products like one product."""
    if (upload := query.pop("photo", None)) is not None:
        g.photo = upload.filename
    elif "crop" in query or query.get("all"):
        raise InvalidError("`crop` and `all` need a photo.")

    def search() -> Response:
        return jsonify(site().search(None if upload is None else upload.read(), query).to_json(g.get("photo")))

    # The evidence may hold words of private photos.
    return tokens.login_required(role=READ)(search)() if query.get("explain") else search()


@api.get("/api/search")
@api.takes(Query, "query", "query")
@api.answers(SearchAnswer, 404, 422, 429)
def search_words(query: dict[str, Any]) -> Response:
    """Search by words, or for products like one product."""
    return jsonify(site().search(None, query).to_json(None))


@api.get("/healthz")
@api.answers(Health)
def health() -> ResponseReturnValue:
    """Whether the server runs and can read its catalog."""
    return answer(Health("ok", not site().is_empty()))
