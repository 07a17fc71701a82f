"""The shopper's pages."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apiflask import APIBlueprint, fields, validators
from flask import Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue

from packlens.errors import PhotoError
from packlens.records import Filters
from packlens.search.answer import Hit, SearchResult
from packlens.webui.errors import MISTAKES, failure
from packlens.webui.pages.carried import brought_back, carry
from packlens.webui.schemas.shopper import MAX_TOP, Browsing, PhotoQuery, from_form
from packlens.webui.site import site
from packlens.webui.visibility import shown

pages = APIBlueprint("shop", __name__, enable_openapi=False)

PAGE = 12


class _Search(PhotoQuery):
    page = fields.Integer(load_default=1, validate=validators.Range(1, MAX_TOP // PAGE))
    sample = fields.Integer()
    carried = fields.String()


@dataclass(frozen=True)
class Shelf:
    """One page of the ranked list under the verdict. `category` is empty where the list spans the catalog."""

    category: str
    hits: Sequence[Hit]
    page: int
    more: bool


def _shelf(result: SearchResult, page: int) -> Shelf:
    by_category = bool(result.same_category) and result.verdict is not None
    by_category = by_category and (result.category_sure or result.verdict != "none")
    hits = result.same_category if by_category else result.results
    if result.verdict == "match":
        hits = tuple(hit for hit in hits if hit.id != result.results[0].id)
    more = len(hits) > page * PAGE and page < MAX_TOP // PAGE
    return Shelf((result.category or "") if by_category else "", hits[(page - 1) * PAGE : page * PAGE], page, more)


def _sample(number: int) -> Path:
    samples = site().options.samples
    if not 0 <= number < len(samples):
        abort(404, "There is no such sample.")
    return samples[number].absolute()


def _take_photo(query: dict[str, Any]) -> bytes | None:
    upload, carried, sample = (query.pop(name, None) for name in ("photo", "carried", "sample"))
    if upload:
        return upload.read()
    if carried:
        return brought_back(carried)
    return None if sample is None else _sample(sample).read_bytes()


def _attribute_filters() -> dict[str, str]:
    """The form has a control named attribute.NAME for each published attribute."""
    controls = ((*key.partition("."), value) for key, value in request.values.items())
    return {name: value for kind, _, name, value in controls if kind == "attribute" and name and value.strip()}


def _home(problem: str = "") -> str:
    catalog = site().catalog
    return render_template(
        "home.html",
        problem=problem,
        samples=range(len(site().options.samples)),
        categories=catalog.categories(),
        listed=catalog.products(limit=PAGE),
    )


@pages.get("/")
def home() -> str:
    return _home()


@pages.get("/samples/<int:number>")
def sample(number: int) -> Response:
    return send_file(_sample(number))


@pages.route("/search", methods=["GET", "POST"])
def search() -> ResponseReturnValue:
    photo = carried = result = None
    problem, status, narrowed = "", 200, False
    try:
        photo = _take_photo(from_form(_Search(only=("photo", "carried", "sample"))))
        query = from_form(_Search(exclude=("photo", "carried", "sample")))
        if photo is None and not query.keys() & {"text", "like"}:
            return redirect(url_for(".browse", category=query.get("category")), 303)
        page = query.pop("page")
        if typed := _attribute_filters():
            query["attributes"] = query.get("attributes", {}) | typed
        narrowed = bool(query.keys() & {field.name for field in dataclasses.fields(Filters)})
        # One more for the match that leads the page, and one to see whether another page follows.
        result = site().search(photo, query | {"top": page * PAGE + 2})
    except MISTAKES as error:
        problem, status = failure(error).message, failure(error).status
        if "refined" not in request.values or status == 503 or isinstance(error, PhotoError):
            return _home(problem), status
    if photo is not None:
        carried = site().photo_lane.run(lambda: carry(photo))
    like = site().catalog.product(request.values["like"]) if result and request.values.get("like") else None
    return render_template(
        "results.html",
        result=result,
        shelf=result and _shelf(result, page),
        like=like and like.product,
        carried=carried,
        problem=problem,
        narrowed=narrowed,
        categories=site().catalog.categories(),
    ), status


@pages.get("/browse")
def browse() -> str:
    catalog, query = site().catalog, from_form(Browsing(only=("category", "after")))
    listed = catalog.products(limit=2 * PAGE, **query)
    return render_template("browse.html", listed=listed, categories=catalog.categories(), query=query)


@pages.get("/product")
def product() -> str:
    detail = site().catalog.product(request.args.get("id", ""))
    images = [photo.image for photo in detail.photos]
    similar = site().search(None, {"like": detail.product.id, "top": PAGE + 1})
    shelf = _shelf(similar, 1)
    return render_template(
        "product.html", product=shown(detail.product, images, site().settings.shopfront()), shelf=shelf
    )
