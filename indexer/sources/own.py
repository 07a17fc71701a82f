"""The packlens table: a row per photo, under our headers or their usual synonyms."""

import re
from collections.abc import Iterator
from pathlib import Path

from packlens.errors import PhotoError, SourceError
from packlens.indexer.sources.coverage import Coverage
from packlens.indexer.sources.escaping import restore
from packlens.indexer.sources.locations import locate, split_urls, without_login
from packlens.indexer.sources.offers import Offer, spoiled
from packlens.indexer.sources.prices import currency_of
from packlens.indexer.sources.table import Row, Table, key
from packlens.records import LabelledPhoto, PhotoLink

_IMAGES = (
    "image imageurl imagelink imagesrc imageuri imagepath imagefile imagefilename mainimage productimage "
    "productimageurl images imageurls photo photourl photopath photos picture pictureurl img imgurl"
)
NAMES = {
    "id": "id sku productid itemid productsku productcode itemcode itemnumber articlenumber",
    "title": "title name productname producttitle itemname product",
    "brand": "brand brandname manufacturer vendor",
    "category": "category categoryname productcategory categories producttype",
    "price": "price unitprice retailprice regularprice sellingprice priceeur priceusd pricegbp",
    "currency": "currency currencycode",
    "barcode": "barcode gtin ean upc ean13 gtin13 eancode upccode",
    "url": "url link producturl productlink",
    "description": "description productdescription desc",
    "image": f"{_IMAGES} image1 imageurl1 image1url photo1 picture1 filename filepath file path",
}
_MORE_IMAGES = re.compile(r"(additional|extra)?(image|photo|picture|img)s?[0-9]*(url|link|path)?s?[0-9]*")
_ATTRIBUTE = "attribute:"
_RESERVED = frozenset(" ".join(NAMES.values()).split())


def attribute_header(name: str) -> str:
    """The header under which an attribute is read back as itself, and not as a field."""
    clashes = key(name) in _RESERVED or _MORE_IMAGES.fullmatch(key(name))
    return _ATTRIBUTE + name if clashes or not name or name.startswith(_ATTRIBUTE) else name


def offers(table: Table) -> Iterator[Offer]:
    """An offer per row."""
    image_places = _image_places(table)
    others = {at: name.removeprefix(_ATTRIBUTE) for at, name in table.others().items() if at not in image_places}
    currency = _header_currency(table)
    for row in table:
        images = _images(row, image_places)
        product_id = row.trusted("id") or ("" if row.fault or not images else without_login(images[0]))
        offer = Offer.of(row, product_id, images, row.attributes(others))
        if currency and offer.price.strip():
            offer.texts.setdefault("currency", currency)
        yield offer


def coverage(table: Table) -> Coverage:
    """A column that now holds a field counts too, so that an earlier import's attribute of that name goes."""
    headers = {name.removeprefix(_ATTRIBUTE) for name in table.others().values()}
    return Coverage(frozenset(table.places), frozenset(headers | {table.header[table.places[f]] for f in table.chosen}))


def queries(table: Table, confine: Path | None) -> Iterator[LabelledPhoto]:
    """A labelled photo per image. The first bad row raises."""
    if not table.places.keys() & {"id", "category"}:
        raise SourceError(f"{table.path}: has no id or category column. Use --column id=HEADER or category=HEADER.")
    image_places = _image_places(table)
    folder = str(table.path.absolute().parent.resolve())
    for row in table:
        images = _images(row, image_places)
        try:
            if cause := _query_fault(row, images):
                raise PhotoError(cause)
            for image in images:
                link = PhotoLink(locate(image, folder, confine), row.number)
                yield LabelledPhoto(link, row["id"], row["category"])
        except PhotoError as error:
            raise SourceError(f"{table.path}, row {row.number}: {error}.") from None


def _query_fault(row: Row, images: list[str]) -> str:
    if not row.fault and not images:
        return "has no image"
    if not row["id"] and not row["category"]:
        return "has no id and no category"
    return row.fault or spoiled("id", row["id"]) or spoiled("category", row["category"])


def _image_places(table: Table) -> list[int]:
    """The image column, then those like `image_2`. A column that the user chose stands alone."""
    more = [] if "image" in table.chosen else table.others()
    return [table.places["image"], *(at for at in more if _MORE_IMAGES.fullmatch(table.keys[at]))]


def _images(row: Row, places: list[int]) -> list[str]:
    return [image for place in places for image in split_urls(restore(row.cells[place], compose=False))]


def _header_currency(table: Table) -> str:
    """The currency of a header like `Price (EUR)`."""
    header = table.header[table.places["price"]] if "price" in table.places else ""
    unit = re.search(r"(?<=[\s_(\[（])([A-Z]{3}|eur|usd|gbp|[^\w\s()\[\]（）])[)\]）]?$", header)
    return currency_of(unit[1]) if unit else ""
