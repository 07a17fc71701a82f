"""The manager's pages for browsing, adding, editing and removing products."""

from flask import flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from packlens.indexer.store.overview import ProductDetail
from packlens.records import Product
from packlens.webui.errors import MISTAKES
from packlens.webui.pages.guard import complain, managers_pages
from packlens.webui.schemas.manager import EditedProduct, NewProduct, ProductFields, contents
from packlens.webui.schemas.shopper import Browsing, from_form
from packlens.webui.site import site

pages = managers_pages("products", __name__)

_PAGE = 50


def _form(detail: ProductDetail | None) -> str:
    lines = "\n".join(_attribute_lines(detail.product)) if detail else ""
    categories = site().catalog.categories()
    return render_template("manage/product.html", detail=detail, attributes=lines, categories=categories)


def _attribute_lines(product: Product) -> dict[str, tuple[str, str]]:
    """Each attribute as the form shows it, on one line, with the stored name and value that it stands for."""
    pairs = product.attributes.items()
    return {"=".join(" ".join(part.split()) for part in pair): pair for pair in pairs}


@pages.get("/")
def listing() -> str:
    catalog, query = site().catalog, from_form(Browsing(exclude=("limit",)))
    listed = catalog.products(limit=_PAGE, **query)
    return render_template("manage/products.html", listed=listed, categories=catalog.categories(), query=query)


@pages.route("/new", methods=["GET", "POST"])
def add() -> ResponseReturnValue:
    if request.method != "POST":
        return _form(None)
    try:
        fields = from_form(NewProduct())
        photos = contents(fields.pop("photos"))
        site().catalog.add(Product(**fields), photos)
    except MISTAKES as error:
        status = complain(error)
        return _form(None), status
    flash("The product is added, and shoppers can find it now.")
    return redirect(url_for(".edit", id=fields["id"]), 303)


@pages.route("/product", methods=["GET", "POST"])
def edit() -> ResponseReturnValue:
    detail = site().catalog.product(request.args.get("id", ""))
    if request.method != "POST":
        return _form(detail)
    product, blank = detail.product, Product("")
    try:
        fields = {name: getattr(blank, name) for name in ProductFields().fields} | from_form(EditedProduct())
        photos = contents(fields.pop("photos"))
        unedited, typed = _attribute_lines(product), fields["attributes"].items()
        fields["attributes"] = dict(unedited.get("=".join(pair), pair) for pair in typed)
        site().catalog.edit(product.id, add_photos=photos, **fields)
    except MISTAKES as error:
        status = complain(error)
        return _form(detail), status
    flash("The changes are saved.")
    return redirect(url_for(".edit", id=product.id), 303)


@pages.post("/product/remove")
def remove() -> ResponseReturnValue:
    site().catalog.remove(request.args.get("id", ""))
    flash("The product is removed.")
    return redirect(url_for(".listing"), 303)
