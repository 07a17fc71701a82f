"""The manager's pages for browsing, adding, editing and removing products."""

import contextlib
from typing import Any

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from packlens.errors import ConfirmationError, InvalidError, PhotoError
from packlens.indexer.sources.prices import parse_price
from packlens.indexer.store.overview import ProductDetail
from packlens.records import AMOUNTS, Product
from packlens.webui.api.products import image_response
from packlens.webui.errors import MISTAKES
from packlens.webui.pages.carried import Carried, brought_back, carry
from packlens.webui.pages.manage.edits import Edit
from packlens.webui.pages.manage.guard import complain, managers_pages
from packlens.webui.pages.manage.seen import acts_on, is_confirmed
from packlens.webui.schemas.manager import PhotoChoices, ProductForm, contents
from packlens.webui.schemas.shopper import Browsing, ImageSize, from_form
from packlens.webui.site import site
from packlens.webui.visibility import shown_page

pages = managers_pages("products", __name__)

_PAGE = 50
_BLANK = Product("")


def _edit_of(product: Product) -> Edit:
    values = {name: getattr(product, name) for name in ProductForm().fields if name != "attributes"}
    written = {name: "" if value is None else str(value) for name, value in values.items()}
    return Edit.of(written | {"attribute": "\n".join(_attribute_lines(product))})


def _attribute_lines(product: Product) -> dict[str, tuple[str, str]]:
    """Each attribute as the form shows it, on one line, with the stored name and value that it stands for."""
    pairs = product.attributes.items()
    return {"=".join(" ".join(part.split()) for part in pair): pair for pair in pairs}


def _changed_fields(product: Product, edit: Edit) -> dict[str, Any]:
    """As keywords of `Catalog.edit`. A price is read as an import reads it."""
    edit.require_fresh()
    typed = vars(_BLANK) | from_form(ProductForm(), edit.values)
    fields = {name: typed[name] for name in edit.changed if name != "attribute"}
    if "attribute" in edit.changed:
        unedited = _attribute_lines(product)
        fields["attributes"] = dict(unedited.get("=".join(pair), pair) for pair in typed["attributes"].items())
    for name in fields.keys() & AMOUNTS:
        try:
            fields[name], currency = parse_price(fields[name] or "", currency=typed["currency"])
        except InvalidError as error:
            raise InvalidError(f"Nothing is saved, because {error}.") from error
        if currency != typed["currency"]:
            fields["currency"] = currency
    if "price" in fields:  # The form shows the sale, so it goes on unless that was changed too.
        fields.setdefault("sale_price", product.sale_price)
    return fields


def _new_photos() -> list[bytes]:
    """Those that were chosen, and those that the form kept after a mistake."""
    chosen = [file for file in request.files.getlist("photos") if file.filename]
    return [*map(brought_back, request.form.getlist("kept")), *contents(chosen)]


def _form(detail: ProductDetail | None, edit: Edit, photos: list[bytes]) -> str:
    kept: list[Carried] = []
    for photo in photos:
        with contextlib.suppress(PhotoError):
            kept.append(carry(photo))
    categories = site().catalog.categories()
    return render_template("manage/product.html", detail=detail, edit=edit, kept=kept, categories=categories)


def _to_product(product_id: str, message: str) -> ResponseReturnValue:
    flash(message)
    return redirect(url_for(".edit", id=product_id), 303)


def _id() -> str:
    return request.args.get("id", "")


def _detail() -> ProductDetail:
    return site().catalog.product(_id(), private=True)


_on_the_product = acts_on(_detail, "The product has changed", lambda: url_for(".edit", id=_id()))
_on_the_withdrawn = acts_on(
    lambda: site().catalog.withdrawn([_id()]), "The product has changed", lambda: url_for(".withdrawn")
)


@pages.get("/")
def listing() -> str:
    query = from_form(Browsing(only=("text", "category", "in_stock", "after")))
    listed = shown_page(site(), query | {"limit": _PAGE}, manager=True)
    return render_template("manage/products.html", listed=listed, categories=site().catalog.categories(), query=query)


@pages.route("/new", methods=["GET", "POST"])
def add() -> ResponseReturnValue:
    edit, photos = _edit_of(_BLANK), _new_photos()
    if request.method != "POST":
        return _form(None, edit, photos)
    try:
        product = Product(request.form.get("id", "").strip(), **_changed_fields(_BLANK, edit))
        site().catalog.add(product, photos, private=from_form(PhotoChoices())["private"])
    except MISTAKES as error:
        status = complain(error)
        return _form(None, edit, photos), status
    return _to_product(product.id, "The product is added, and shoppers can find it now.")


@pages.route("/product", methods=["GET", "POST"])
def edit() -> ResponseReturnValue:
    detail = _detail()
    product, edit, photos = detail.product, _edit_of(detail.product), _new_photos()
    if request.method != "POST":
        return _form(detail, edit, photos)
    try:
        site().catalog.edit(
            product.id, add_photos=photos, **from_form(PhotoChoices()), **_changed_fields(product, edit)
        )
    except MISTAKES as error:
        status = complain(error)
        return _form(detail, edit, photos), status
    return _to_product(product.id, "The changes are saved.")


@pages.post("/product/hand-back")
@_on_the_product
def hand_back() -> ResponseReturnValue:
    names = request.form.getlist("name")
    added = sum(photo.by_hand and not photo.private for photo in _detail().photos)
    if added and {"photos", "all"}.intersection(names) and not is_confirmed():
        raise ConfirmationError(f"Handing the photos back deletes the public ones that were added by hand: {added}.")
    site().catalog.edit(_id(), hand_back=names)
    return _to_product(_id(), "That follows the source again.")


@pages.post("/product/remove")
@_on_the_product
def remove() -> ResponseReturnValue:
    site().catalog.remove(_id())
    flash("The product is removed.")
    return redirect(url_for(".listing"), 303)


@pages.get("/withdrawn")
def withdrawn() -> str:
    start = from_form(Browsing(only=("after",))).get("after", 0)
    found = site().catalog.withdrawn(after=start, limit=_PAGE + 1)
    return render_template(
        "manage/withdrawn.html", listed={"products": found[:_PAGE], "next": found[_PAGE:] and start + _PAGE}
    )


@pages.post("/withdrawn/bring-back")
@_on_the_withdrawn
def bring_back() -> ResponseReturnValue:
    live = site().catalog.bring_back(_id())
    flash("The product is back in the shop." if live else "The product returns with its source's next import.")
    return redirect(url_for(".withdrawn"), 303)


@pages.post("/withdrawn/delete")
@_on_the_withdrawn
def delete() -> ResponseReturnValue:
    site().catalog.remove(_id())
    flash("The product is deleted.")
    return redirect(url_for(".withdrawn"), 303)


@pages.get("/images/<digest>.jpg")
def image(digest: str) -> Response:
    return image_response(digest, from_form(ImageSize()).get("side"), private=True)
