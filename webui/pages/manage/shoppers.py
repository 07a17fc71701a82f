"""The manager's page about shoppers: the counts of their searches, and their feedback to review."""

import contextlib

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from packlens.errors import NotFoundError
from packlens.webui.errors import MISTAKES
from packlens.webui.pages.manage.guard import complain, managers_pages
from packlens.webui.schemas.manager import NoteQuery
from packlens.webui.schemas.shopper import from_form
from packlens.webui.site import site
from packlens.webui.visibility import shown_product

pages = managers_pages("shoppers", __name__)

_PAGE = 20
_NOTE = "/feedback/<int(max=2147483647):id>"


def _back() -> ResponseReturnValue:
    return redirect(url_for(".review", state=request.form.get("state")), 303)


@pages.get("/shoppers")
def review() -> str:
    catalog, query, named = site().catalog, from_form(NoteQuery()), {}
    site().upkeep.store_counts()
    notes = catalog.feedback.notes(limit=_PAGE + 1, **query)
    for product_id in {product_id for note in notes for product_id in (note.product, note.shown) if product_id}:
        with contextlib.suppress(NotFoundError):
            named[product_id] = shown_product(site(), product_id)
    return render_template(
        "manage/shoppers.html",
        days=catalog.tallies.by_day(),
        counts=catalog.feedback.counts(),
        state=query["state"],
        listed={"notes": notes[:_PAGE], "next": notes[_PAGE:] and notes[_PAGE - 1].id},
        named=named,
    )


@pages.get(f"{_NOTE}.jpg")
def photo(id: int) -> Response:
    return Response(site().catalog.feedback.photo(id), mimetype="image/jpeg")


@pages.post(f"{_NOTE}/accept")
def accept(id: int) -> ResponseReturnValue:
    try:
        site().catalog.feedback.accept(
            id, "test" if request.form.get("use") == "test" else "learn", request.form.get("product")
        )
        flash("Accepted.")
    except MISTAKES as error:
        complain(error)
    return _back()


@pages.post(f"{_NOTE}/delete")
def delete(id: int) -> ResponseReturnValue:
    site().catalog.feedback.delete(id)
    flash("It is deleted, with any photo.")
    return _back()
