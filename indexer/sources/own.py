"""The packlens table: a row per photo, under our headers or their usual synonyms."""

import re
from collections.abc import Iterator

from packlens.indexer.sources.coverage import Coverage
from packlens.indexer.sources.escaping import restore
from packlens.indexer.sources.locations import split_urls, without_login
from packlens.indexer.sources.offers import Offer
from packlens.indexer.sources.prices import currency_of
from packlens.indexer.sources.table import Row, Table, key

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
    image_places = image_columns(table)
    others = {at: name.removeprefix(_ATTRIBUTE) for at, name in table.others().items() if at not in image_places}
    currency = _header_currency(table)
    for row in table:
        images = images_of(row, image_places)
        product_id = row.trusted("id") or ("" if row.fault or not images else without_login(images[0]))
        offer = Offer.of(row, product_id, images, row.attributes(others))
        if currency and offer.price.strip():
            offer.texts.setdefault("currency", currency)
        yield offer


def coverage(table: Table) -> Coverage:
    """A column that now holds a field counts too, so that an earlier import's attribute of that name goes."""
    headers = {name.removeprefix(_ATTRIBUTE) for name in table.others().values()}
    return Coverage(frozenset(table.places), frozenset(headers | {table.header[table.places[f]] for f in table.chosen}))


def image_columns(table: Table) -> list[int]:
    """The image column, then those like `image_2`. A column that the user chose stands alone."""
    more = [] if "image" in table.chosen else table.others()
    return [table.places["image"], *(at for at in more if _MORE_IMAGES.fullmatch(table.keys[at]))]


def images_of(row: Row, places: list[int]) -> list[str]:
    return [image for place in places for image in split_urls(restore(row.cells[place], compose=False))]


def _header_currency(table: Table) -> str:
    """The currency of a header like `Price (EUR)`."""
    header = table.header[table.places["price"]] if "price" in table.places else ""
    unit = re.search(r"(?<=[\s_(\[（])([A-Z]{3}|eur|usd|gbp|[^\w\s()\[\]（）])[)\]）]?$", header)
    return currency_of(unit[1]) if unit else ""
