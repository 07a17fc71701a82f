"""Products and their photos. Anyone may read what shoppers see; a token shows every attribute, and may write."""

import functools
from dataclasses import dataclass
from typing import Any

from flask import Response, abort, request
from flask.typing import ResponseReturnValue

from packlens import photos
from packlens.errors import NotFoundError
from packlens.indexer.store.products import storable
from packlens.records import PRICING, Product
from packlens.webui.api.spec import Api, answer
from packlens.webui.auth.tokens import READ, STOCK, WRITE, bearer, rights, tokens
from packlens.webui.schemas.manager import NewPhotos, NewProduct, ProductPatch, contents
from packlens.webui.schemas.shopper import Browsing, ImageSize
from packlens.webui.site import site
from packlens.webui.visibility import ProductPage, ShownProduct, shown_page, shown_product

api = Api("products", __name__)

_YEAR = 365 * 24 * 3600
_PRICE_AND_STOCK = {*PRICING, "currency", "in_stock"}


@dataclass(frozen=True)
class Categories:
    categories: tuple[str, ...]


def _is_manager() -> bool:
    """Whether the request has a token that may read everything."""
    if (token := bearer()) is None and request.authorization and request.authorization.type == "bearer":
        abort(401, "The token is not valid.")
    return token is not None and READ in rights(token)


def _product(product_id: str, status: int = 200) -> ResponseReturnValue:
    return answer(shown_product(site(), product_id, manager=_is_manager()), status)


@api.get("/api/products")
@api.takes(Browsing, "query", "query")
@api.answers(ProductPage, 401, 422)
def list_products(query: dict[str, Any]) -> ResponseReturnValue:
    """A page of products: the best for `text` first, and otherwise in the order they were added."""
    return answer(shown_page(site(), query, manager=_is_manager()))


@api.post("/api/products")
@api.auth_required(tokens, roles=[WRITE])
@api.takes(NewProduct, "files", "fields")
@api.answers(ShownProduct, 401, 409, 413, 422, status=201)
def add_product(fields: dict[str, Any]) -> ResponseReturnValue:
    """Add a product with its photos. It can be found at once."""
    images, private = contents(fields.pop("photos")), fields.pop("private")
    site().catalog.add(Product(**fields), images, private=private)
    return _product(fields["id"], 201)


@api.get("/api/products/<anything:id>")
@api.answers(ShownProduct, 401, 404)
def get_product(id: str) -> ResponseReturnValue:
    """One product."""
    return _product(id)


@api.patch("/api/products/<anything:id>")
@api.auth_required(tokens, roles=[STOCK])
@api.takes(ProductPatch, "json", "fields")
@api.answers(ShownProduct, 401, 404, 409, 422)
def edit_product(id: str, fields: dict[str, Any]) -> ResponseReturnValue:
    """Change a product's fields or photos, or hand earlier changes back to its source."""
    if request.get_json(silent=True) is None:
        abort(400, "Send the changes as JSON, with Content-Type: application/json.")
    if WRITE not in rights(tokens.current_user) and (others := fields.keys() - _PRICE_AND_STOCK):
        abort(403, f"This token may change only prices and stock, and not: {', '.join(sorted(others))}.")
    site().catalog.edit(id, **fields)
    return _product(id)


@api.delete("/api/products/<anything:id>")
@api.auth_required(tokens, roles=[WRITE])
@api.answers(None, 401, 404, 409, status=204)
def remove_product(id: str) -> ResponseReturnValue:
    """Remove a product and its photos. Imports do not bring it back."""
    site().catalog.remove(id)
    return "", 204


@api.post("/api/photos")
@api.auth_required(tokens, roles=[WRITE])
@api.takes(NewPhotos, "files", "fields")
@api.answers(ShownProduct, 401, 404, 409, 413, 422)
def add_photos(fields: dict[str, Any]) -> ResponseReturnValue:
    """Add photos to a product."""
    site().catalog.edit(fields["product"], add_photos=contents(fields["photos"]), private=fields["private"])
    return _product(fields["product"])


@api.get("/api/categories")
@api.answers(Categories)
def list_categories() -> ResponseReturnValue:
    """Every category's name."""
    return answer(Categories(tuple(site().catalog.categories())))


@api.get("/images/<digest>.jpg")
@api.takes(ImageSize, "query", "query")
@api.answers("image/jpeg", 401, 404)
def image(digest: str, query: dict[str, Any]) -> Response:
    """A catalog photo, by the hash that a product or a search result gives."""
    return image_response(digest, query.get("side"), private=_is_manager())


def image_response(digest: str, side: int | None, *, private: bool) -> Response:
    """With `private`, a private photo is served too, and so no cache may keep the answer."""
    if not storable(digest):
        raise NotFoundError("The catalog has no such photo.")
    jpeg = site().catalog.image(digest, private=private)
    caching = "no-store" if private else f"public, max-age={_YEAR}, immutable"
    return Response(_reduced(jpeg, side) if side else jpeg, mimetype="image/jpeg", headers={"Cache-Control": caching})


@functools.lru_cache(maxsize=64)
def _reduced(jpeg: bytes, side: int) -> bytes:
    return photos.to_jpeg(photos.decode(jpeg).pixels, side)
