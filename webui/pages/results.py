"""A shopper's search, on our own page or lifted from it into the shop's."""

from urllib.parse import urlencode

from apiflask import APIBlueprint, Schema, fields, validators
from flask import Response, make_response, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_babel import _

from packlens.errors import PhotoError
from packlens.search.answer import MAX_CHOICES
from packlens.webui.errors import MISTAKES, failure
from packlens.webui.pages import filters, shop
from packlens.webui.pages.answer import LAST_PAGE, PAGE, Answer, of_list, of_photo, of_region
from packlens.webui.pages.carried import brought_back, carry
from packlens.webui.schemas.shopper import PhotoQuery, from_form
from packlens.webui.site import site

pages = APIBlueprint("results", __name__, enable_openapi=False)

_SCRIPT_SECONDS = 3600


class _Photo(Schema):
    photo = fields.File()
    carried = fields.String()
    sample = fields.Integer()


class _Search(PhotoQuery):
    page = fields.Integer(load_default=1, validate=validators.Range(1, LAST_PAGE))


def _photo() -> bytes | None:
    given = from_form(_Photo())
    if "photo" in given:
        return given["photo"].read()
    if "carried" in given:
        return brought_back(given["carried"])
    return shop.sample_file(given["sample"]).read_bytes() if "sample" in given else None


@pages.route("/search", methods=["GET", "POST"])
def search() -> ResponseReturnValue:
    photo, problem, status, refined = None, "", 200, "refined" in request.values
    try:
        photo, query = _photo(), from_form(_Search(only=("text", "like", "crop", "page")))
        if photo is None and not query.keys() & {"text", "like"}:
            return redirect(f"{url_for('shop.browse')}?{urlencode(filters.controls())}".rstrip("?"), 303)
        page = query.pop("page")
        # One more for the match that leads the page, and one to see whether another page follows.
        result = site().search(photo, query | filters.chosen() | {"top": page * PAGE + 2}, counted=not refined)
        if photo is None:
            like = site().catalog.product(query["like"]).product if "like" in query else None
            answer = of_list(result, page, query.get("text", ""), (like.title or like.id) if like else "")
        else:
            answer = of_photo(result, page)
    except MISTAKES as error:
        failed = failure(error)
        if not refined or failed.status == 503 or isinstance(error, PhotoError):
            return shop.home(failed.message), failed.status
        answer, problem, status = Answer("list", _("That search did not work")), failed.message, failed.status
    carried = None if photo is None else site().photo_lane.run(lambda: carry(photo))
    form = filters.form(answer.result)
    return render_template("shop/results.html", answer=answer, filters=form, carried=carried, problem=problem), status


@pages.post("/search/regions")
def regions() -> str:
    """Every product in the photo, which the page asks for once it shows its first answer. The surest is first."""
    result = site().search(_photo(), {"all": True, "top": MAX_CHOICES + 1}, counted=False)
    size = result.size or (1, 1)
    surest = sorted(result.regions or (), key=lambda region: (region.verdict != "match", -(region.confidence or 0)))
    found = [
        (
            ",".join(f"{min(1, max(0, at / size[side % 2])):.3f}" for side, at in enumerate(region.box)),
            of_region(region),
        )
        for region in surest
    ]
    return render_template("shop/regions.html", regions=found)


@pages.get("/packlens.js")
def script() -> Response:
    """What the script tag in a shop's own page loads."""
    response = make_response(render_template("shop/widget.js"))
    response.mimetype, response.cache_control.max_age = "text/javascript", _SCRIPT_SECONDS
    return response
