"""Changes to single products. Photos are extracted first, so that the writer's lock is held only briefly."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from PIL import Image

from packlens import photos
from packlens.errors import InvalidError, NotFoundError, PhotoError
from packlens.indexer import edits
from packlens.indexer.extract.batch import Extracted, Original, extract_batch
from packlens.indexer.ingest.commit import commit
from packlens.indexer.loaded_model import LoadedModel, ModelLoader
from packlens.indexer.sources.states import moment
from packlens.indexer.store import gallery, holdings, journal, models, notes, products
from packlens.indexer.store.database import Connection
from packlens.indexer.store.gallery import BLANK, StoredLink
from packlens.indexer.store.holdings import NO_PHOTO, Holding, Withdrawal
from packlens.indexer.store.products import BY_HAND
from packlens.records import AMOUNTS, MOMENTS, PRICING, Product


@dataclass(frozen=True)
class PhotoChange:
    """Photos to add, which may be `private`, and the hashes of others."""

    added: Sequence[photos.PhotoSource] = ()
    private: bool = False
    removed: Collection[str] = ()
    made_private: Collection[str] = ()
    made_public: Collection[str] = ()


class Editor:
    def __init__(self, loader: ModelLoader) -> None:
        self._loader, self._store = loader, loader.store

    def add(self, product: Product, images: Sequence[photos.PhotoSource], private: bool) -> None:
        """All that is typed counts as changed by hand, should a source list the product later."""
        product = _checked(product, vars(product))
        if not (images or product.title or product.barcode):
            raise InvalidError("A product needs at least one photo, a title or a barcode.")
        with self._writing(images, private, lambda _: product) as (connection, new):
            held = holdings.by_ids(connection, [product.id]).get(product.id)
            if held and held.cause != "removed":
                state = "" if held.live else ", which is withdrawn. Bring that one back, or delete it first"
                raise InvalidError(f"The catalog already has a product with the id {product.id!r}{state}.")
            _refuse_shoppers(connection, {link.hash for link in new if not link.private})
            source = products.source_of_group(connection, product.group) or BY_HAND
            self._commit(connection, None, Holding(product, source, new or [NO_PHOTO], Product(product.id)))

    def edit(self, product_id: str, fields: Mapping[str, Any], change: PhotoChange, back: Collection[str]) -> None:
        """What is handed `back` to the source goes first, and then the other changes apply."""
        if unknown := set(fields) - {field.name for field in dataclasses.fields(Product)[1:]}:
            raise InvalidError(f"A product has no field to edit called {', '.join(sorted(unknown))}.")
        named = {name: _parsed(name, text) for name, text in fields.items() if name in ("title", "brand")}

        def renamed(connection: Connection) -> Product | None:
            return (
                _checked(dataclasses.replace(holdings.by_id(connection, product_id).product, **named), ())
                if named
                else None
            )

        with self._writing(change.added, change.private, renamed) as (connection, new):
            before = holdings.by_id(connection, product_id)
            held = _handed_back(before, back) if back else before
            product = _checked(dataclasses.replace(held.product, **_with_sale(held.product, fields)), fields)
            links = _changed_links(held, change, new)
            _refuse_shoppers(connection, _public(links) - _public(before.links))
            self._commit(connection, before, dataclasses.replace(held.showing(product, held.said), links=links))

    def remove(self, product_id: str) -> None:
        """Delete a product. Of one that a source lists, the id and title stay, so that imports leave it out."""
        with self._writing([], False) as (connection, _):
            held = holdings.by_id(connection, product_id, live=False)
            if held.cause == "removed":
                raise NotFoundError(f"The product {product_id!r} has been removed already.")
            after = held.deleted()
            if held.cause != "unlisted" and any(link.source != BY_HAND for link in held.links):
                rest, removal = Product(held.product.id, held.product.title), Withdrawal(held.source, "removed")
                after = Holding(rest, held.source, [], key=held.key, withdrawal=removal)
            journal.forget(connection, held.product.id)
            self._commit(connection, held, after)

    def bring_back(self, product_id: str) -> bool:
        with self._writing([], False) as (connection, _):
            held = holdings.by_id(connection, product_id, live=False)
            if not held.withdrawal:
                raise InvalidError(f"The product {product_id!r} is not withdrawn.")
            after = dataclasses.replace(held, withdrawal=None, kept_from=held.withdrawal.source)
            self._commit(connection, held, after)
        return after.live

    def add_private_photo(self, product_id: str, image: bytes, also: Callable[[Connection], None]) -> None:
        """`also` joins the transaction."""
        with self._writing([image], True) as (connection, new):
            also(connection)
            held = holdings.by_id(connection, product_id)
            self._commit(connection, held, dataclasses.replace(held, links=_changed_links(held, PhotoChange(), new)))

    def erase_photo(self, product_id: str, digest: str) -> None:
        """Delete a photo that was added by hand, if the product has it still, live or withdrawn."""
        with self._writing([], False) as (connection, _):
            held = holdings.by_ids(connection, [product_id]).get(product_id)
            if held and digest in held.photos:
                links = _changed_links(held, PhotoChange(removed=[digest]), [])
                self._commit(connection, held, dataclasses.replace(held, links=links))

    def _commit(self, connection: Connection, before: Holding | None, after: Holding) -> None:
        commit(connection, self._loader.load(connection), [after])
        gallery.sweep(connection, [BLANK, *(link.hash for link in (before.links if before else ()))])

    @contextlib.contextmanager
    def _writing(
        self,
        images: Sequence[photos.PhotoSource],
        private: bool,
        titled: Callable[[Connection], Product | None] = lambda _: None,
    ) -> Iterator[tuple[Connection, list[StoredLink]]]:
        """A transaction under the writer's lock, in which these photos and their features are stored.

        `titled` gives a product whose title the transaction will need the meaning of.
        """
        if isinstance(images, str | bytes | os.PathLike | Image.Image):
            raise InvalidError("Give the photos as a list, even if there is only one.")
        loaded = {photos.content_hash(data): (image, data) for image in images for data in [_as_bytes(image)]}
        while True:  # Again only if another writer swapped the model, or removed one of the photos, meanwhile.
            with self._store.read() as connection:
                model = self._loader.load(connection)
                new, product = _lacking(connection, loaded), titled(connection)
            if product:
                model.extractor.title(product.name)
            extracted = {digest: _extracted(model, *loaded[digest]) for digest in new}
            with self._store.writer(), self._store.write(erasing=True) as connection:
                new, fingerprint = _lacking(connection, loaded), models.require(connection, "live").fingerprint
                if fingerprint == model.record.fingerprint and new <= extracted.keys():
                    for digest in new:
                        gallery.save_image(connection, digest, extracted[digest].jpeg)
                        gallery.save_features(connection, digest, fingerprint, extracted[digest].features)
                    yield connection, [StoredLink(BY_HAND, "", None, "", digest, private) for digest in loaded]
                    return


def _with_sale(product: Product, fields: Mapping[str, Any]) -> dict[str, Any]:
    """What new prices mean for a sale.

    A price that is given alone is what shoppers are to pay, so any but the sale's own ends the sale. A new sale price
    keeps the sale's dates, unless they are past.
    """
    if "sale_price" in fields:
        ended = fields["sale_price"] is None or (product.sale_is_over and fields["sale_price"] != product.sale_price)
        return {**dict.fromkeys(MOMENTS if ended else ()), **fields}
    if "price" not in fields or product.prices()[0] == product.price:
        return {**fields}
    if _checked(Product(product.id, price=fields["price"]), ["price"]).price == product.sale_price:
        return {**fields, "price": product.price}
    return {**dict.fromkeys(PRICING), **fields}


def _public(links: Iterable[StoredLink]) -> set[str]:
    return {link.hash for link in links if not (link.private or link.removed or link.fate)}


def _refuse_shoppers(connection: Connection, published: Collection[str]) -> None:
    if notes.sent(connection, published):
        raise InvalidError("A shopper sent this photo to improve the search, so it cannot be made public.")


def _handed_back(held: Holding, names: Collection[str]) -> Holding:
    """Private photos stay, since no source could have them."""
    names = {"price" if name in PRICING else name for name in ([names] if isinstance(names, str) else names)}
    if unknown := {name for name in names if not name.startswith(edits.ATTRIBUTE)} - {
        *vars(held.product),
        "photos",
        "all",
    }:
        raise InvalidError(f"Hand back a field, attribute:NAME, photos or all, and not {', '.join(sorted(unknown))}.")
    if all(link.source == BY_HAND for link in held.links):
        raise InvalidError(f"No source lists {held.product.id!r}, so there is nothing to hand it back to.")
    original, links = held.said, held.links
    asked = [n for n in edits.differing(held.product, original) if names & {n, "all", n.partition(":")[0] + "s"}]
    if names & {"photos", "all"}:
        links = [link for link in links if link.source != BY_HAND or link.private]
        links = [link if link.fate == "replaced" else dataclasses.replace(link, removed=False) for link in links]
    return dataclasses.replace(
        held, product=edits.taking(held.product, original, asked), original=original, links=links
    )


def _changed_links(held: Holding, change: PhotoChange, new: Sequence[StoredLink]) -> list[StoredLink]:
    """A source's photo is marked as removed, so that its next import does not bring it back."""
    if missing := {*change.removed, *change.made_private, *change.made_public} - held.photos - held.replaced:
        raise NotFoundError(f"The product {held.product.id!r} has no photo {', '.join(sorted(missing))}.")
    # A replaced photo that is made public is the manager's own from then on.
    new = [*new, *(StoredLink(BY_HAND, "", None, "", digest) for digest in held.replaced & {*change.made_public})]
    removed = {*change.removed, *(link.hash for link in held.links if link.removed)} - {link.hash for link in new}
    # Adding a photo that the product has leaves it as public or private as it is.
    private = {link.hash for link in held.links if link.private}
    private |= {link.hash for link in new if link.private} - held.photos
    private = private.union(change.made_private).difference(change.made_public)
    links = [
        dataclasses.replace(link, private=link.hash in private, removed=link.hash in removed)
        for link in [*held.links, *new]
        if link.source != BY_HAND or link.hash not in removed
    ]
    return list(dict.fromkeys(links)) or [NO_PHOTO]


def _as_bytes(image: photos.PhotoSource) -> bytes:
    with photos.named_in_errors(image):
        data = photos.load(image)
        return data if isinstance(data, bytes) else photos.to_jpeg(photos.decode(data).pixels)


def _lacking(connection: Connection, digests: Iterable[str]) -> set[str]:
    fingerprint = models.require(connection, "live").fingerprint
    return {digest for digest in digests if not gallery.has_features(connection, digest, fingerprint)}


def _extracted(model: LoadedModel, image: photos.PhotoSource, data: bytes) -> Extracted:
    [attempt] = extract_batch(model.extractor, [Original(data)])
    with photos.named_in_errors(image):
        if isinstance(attempt, PhotoError):
            raise attempt
    return attempt


def _checked(product: Product, typed: Iterable[str]) -> Product:
    """With the `typed` fields as an import would store them: prices and dates parsed, and text trimmed."""
    try:
        product = dataclasses.replace(product, **{name: _parsed(name, getattr(product, name)) for name in typed})
        products.validate(product)
    except InvalidError as error:
        raise InvalidError(f"The product cannot be stored: {error}.") from error
    return dataclasses.replace(product, attributes={name: text for name, text in product.attributes.items() if text})


def _parsed(name: str, value: Any) -> Any:
    if name in AMOUNTS and value is not None:
        try:
            return Decimal(str(value))
        except ArithmeticError:
            raise InvalidError(f"the price {value!r} is not a number") from None
    if name in MOMENTS and value is not None:
        return moment(str(value).strip(), end=name == "sale_end")
    if name == "attributes" and isinstance(value, Mapping):
        return {_parsed("", key): _parsed("", text) for key, text in value.items()}
    return products.tidy(value) if isinstance(value, str) else value
