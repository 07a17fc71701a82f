"""Products and their photos. Anyone may read what shoppers see; a token shows every attribute, and may write."""

import functools
from dataclasses import dataclass
from typing import Any

from flask import Response, abort, request
from flask.typing import ResponseReturnValue

from packlens import photos
from packlens.errors import NotFoundError
from packlens.indexer.store.products import storable
from packlens.records import Product
from packlens.webui.api.spec import Api, answer
from packlens.webui.auth.tokens import READ, STOCK, WRITE, bearer, rights, tokens
from packlens.webui.schemas.manager import NewPhotos, NewProduct, ProductPatch, contents
from packlens.webui.schemas.shopper import Browsing, ImageSize
from packlens.webui.settings import Shopfront
from packlens.webui.site import site
from packlens.webui.visibility import ShownProduct, shown

api = Api("products", __name__)

_YEAR = 365 * 24 * 3600
_PRICE_AND_STOCK = {"price", "currency", "in_stock"}


@dataclass(frozen=True)
class ProductPage:
    """Give `next` as `after` for the page that follows; it is null on the last."""

    products: tuple[ShownProduct, ...]
    next: int | None


@dataclass(frozen=True)
class Categories:
    categories: tuple[str, ...]


def _audience() -> Shopfront | None:
    """None for a token that may read everything."""
    if (token := bearer()) is None and request.authorization and request.authorization.type == "bearer":
        abort(401, "The token is not valid.")
    return None if token and READ in rights(token) else site().settings.shopfront()


def _product(product_id: str, status: int = 200) -> ResponseReturnValue:
    audience, detail = _audience(), site().catalog.product(product_id)
    return answer(shown(detail.product, [photo.image for photo in detail.photos], audience), status)


@api.get("/api/products")
@api.takes(Browsing, "query", "query")
@api.answers(ProductPage, 401)
def list_products(query: dict[str, Any]) -> ResponseReturnValue:
    """A page of products, in the order they were added."""
    audience, page = _audience(), site().catalog.products(**query)
    return answer(ProductPage(tuple(shown(p.product, [p.image], audience) for p in page.products), page.next))


@api.post("/api/products")
@api.auth_required(tokens, roles=[WRITE])
@api.takes(NewProduct, "files", "fields")
@api.answers(ShownProduct, 401, 409, 413, 422, status=201)
def add_product(fields: dict[str, Any]) -> ResponseReturnValue:
    """Add a product with its photos. It can be found at once."""
    images = contents(fields.pop("photos"))
    site().catalog.add(Product(**fields), images)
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
    """Change a product's fields, or remove some of its photos."""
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
    """Remove a product and its photos."""
    site().catalog.remove(id)
    return "", 204


@api.post("/api/photos")
@api.auth_required(tokens, roles=[WRITE])
@api.takes(NewPhotos, "files", "fields")
@api.answers(ShownProduct, 401, 404, 409, 413, 422)
def add_photos(fields: dict[str, Any]) -> ResponseReturnValue:
    """Add photos to a product."""
    site().catalog.edit(fields["product"], add_photos=contents(fields["photos"]))
    return _product(fields["product"])


@api.get("/api/categories")
@api.answers(Categories)
def list_categories() -> ResponseReturnValue:
    """Every category's name."""
    return answer(Categories(tuple(site().catalog.categories())))


@api.get("/images/<digest>.jpg")
@api.takes(ImageSize, "query", "query")
@api.answers("image/jpeg", 404)
def image(digest: str, query: dict[str, Any]) -> Response:
    """A catalog photo, by the hash that a product or a search result gives."""
    if not storable(digest):
        raise NotFoundError("The catalog has no such photo.")
    jpeg = site().catalog.image(digest)
    response = Response(_reduced(jpeg, query["side"]) if "side" in query else jpeg, mimetype="image/jpeg")
    response.cache_control.public, response.cache_control.max_age = True, _YEAR
    response.cache_control.immutable = True
    return response


@functools.lru_cache(maxsize=64)
def _reduced(jpeg: bytes, side: int) -> bytes:
    return photos.to_jpeg(photos.decode(jpeg).pixels, side)
