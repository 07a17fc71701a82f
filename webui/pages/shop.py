"""The shopper's pages for browsing."""

from pathlib import Path

from apiflask import APIBlueprint
from flask import Response, abort, render_template, request, send_file

from packlens.indexer.store.products import folded
from packlens.webui.pages import filters
from packlens.webui.pages.answer import PAGE
from packlens.webui.schemas.shopper import Browsing, from_form
from packlens.webui.site import site
from packlens.webui.visibility import shown_page, shown_product

pages = APIBlueprint("shop", __name__, enable_openapi=False)

_CATEGORIES_A_PAGE = 200


def sample_file(number: int) -> Path:
    samples = site().options.samples
    if not 0 <= number < len(samples):
        abort(404)
    return samples[number].absolute()


@pages.get("/")
def home(problem: str = "") -> str:
    return render_template(
        "shop/home.html",
        problem=problem,
        samples=range(len(site().options.samples)),
        categories=site().catalog.categories(),
        listed=shown_page(site(), {"limit": PAGE, "variants": False}),
    )


@pages.get("/samples/<int:number>")
def sample(number: int) -> Response:
    return send_file(sample_file(number))


@pages.get("/browse")
def browse() -> str:
    query = from_form(Browsing(only=("after",))) | filters.chosen() | {"limit": 2 * PAGE, "variants": False}
    listed, names = shown_page(site(), query), site().catalog.categories()
    return render_template("shop/browse.html", listed=listed, categories=names, filters=filters.form())


@pages.get("/categories")
def categories() -> str:
    query = from_form(Browsing(only=("text", "after")))
    wanted, start = folded(query.get("text", "")), query.get("after", 0)
    names, end = [name for name in site().catalog.categories() if wanted in folded(name)], start + _CATEGORIES_A_PAGE
    return render_template("shop/categories.html", listed={"names": names[start:end], "next": names[end:] and end})


@pages.get("/product")
def product() -> str:
    shown = shown_product(site(), request.args.get("id", ""))
    query = {"like": shown.id, "top": PAGE, "in_stock": True if shown.in_stock is False else None}
    return render_template("shop/product.html", product=shown, similar=site().search(None, query).results)
