"""The manager's page about shoppers: the counts of their searches, and their feedback to review."""

import contextlib
from typing import Literal

from flask import Response, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from packlens.errors import BusyError, InvalidError, NotFoundError
from packlens.webui.pages.manage.guard import complain, managers_pages
from packlens.webui.pages.manage.seen import acts_on, is_confirmed
from packlens.webui.schemas.manager import NoteQuery
from packlens.webui.schemas.shopper import from_form
from packlens.webui.site import site
from packlens.webui.visibility import shown_product

pages = managers_pages("shoppers", __name__)

_PAGE = 20
_NOTE = "/feedback/<int(max=2147483647):id>"


def _page(**_: int) -> str:
    return url_for(".review", state=request.form.get("state"))


_on_the_note = acts_on(lambda id: site().catalog.feedback.note(id), "That feedback has been accepted", _page)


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
@_on_the_note
def accept(id: int) -> ResponseReturnValue:
    use: Literal["learn", "test"] = "test" if request.form.get("use") == "test" else "learn"
    try:
        site().catalog.feedback.accept(id, use, request.form.get("product"), confirmed=is_confirmed())
        flash("Accepted.")
    except (BusyError, InvalidError, NotFoundError) as error:
        complain(error)
    return redirect(_page(), 303)


@pages.post(f"{_NOTE}/delete")
@_on_the_note
def delete(id: int) -> ResponseReturnValue:
    site().catalog.feedback.delete(id)
    flash("It is deleted, with any photo.")
    return redirect(_page(), 303)
