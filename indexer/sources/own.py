"""The packlens table: a row per photo, under our headers or their usual synonyms."""

import re
from collections.abc import Iterator

from packlens.errors import SourceError
from packlens.indexer.sources import states
from packlens.indexer.sources.files.escaping import restore
from packlens.indexer.sources.locations import looks_like_image, split_urls, without_login
from packlens.indexer.sources.offers import Offer
from packlens.indexer.sources.prices import currency_of
from packlens.indexer.sources.table import Row, Table, describe, key

_IMAGES = (
    "image imageurl imagelink imagesrc imageuri imagepath imagefile imagefilename mainimage productimage "
    "productimageurl images imageurls photo photourl photopath photos picture pictureurl img imgurl"
)
NAMES = {
    "id": "id sku productid itemid productsku productcode itemcode itemnumber articlenumber",
    "title": "title name productname producttitle itemname product",
    "brand": "brand brandname manufacturer vendor",
    "category": "category categoryname productcategory categories producttype",
    "price": "price unitprice sellingprice retailprice regularprice priceeur priceusd pricegbp",
    "sale_price": "saleprice specialprice discountprice discountedprice offerprice",
    "regular_price": "regularprice compareatprice wasprice",
    "sale_start": "salestart salefrom salestartdate datesalepricestarts",
    "sale_end": "saleend saleto saleuntil saleenddate datesalepriceends",
    "sale_period": "salepriceeffectivedate",
    "in_stock": "instock availability stockstatus stock stockquantity stocklevel inventory inventoryquantity available",
    "group": "group groupid itemgroupid parentsku",
    "published": "published ispublished active isactive visible isvisible enabled live",
    "currency": "currency currencycode",
    "barcode": "barcode gtin ean upc ean13 gtin13 eancode upccode",
    "url": "url link producturl productlink",
    "description": "description productdescription desc",
    "image": f"{_IMAGES} image1 imageurl1 image1url photo1 picture1 filename filepath file path",
}
UPDATE_NAMES = NAMES | {"in_stock": f"{NAMES['in_stock']} quantity qty onhand"}
"""Beside a title, a quantity is as often the size of the pack."""
_MORE_IMAGES = re.compile(r"(additional|extra)?(image|photo|picture|img)s?[0-9]*(url|link|path)?s?[0-9]*")
_ATTRIBUTE = "attribute:"
_RESERVED = frozenset([*" ".join(NAMES.values()).split(), "status"])


def attribute_header(name: str) -> str:
    """The header under which an attribute is read back as itself, and not as a field."""
    clashes = key(name) in _RESERVED or _MORE_IMAGES.fullmatch(key(name))
    return _ATTRIBUTE + name if clashes or not name or name.startswith(_ATTRIBUTE) else name


def offers(table: Table) -> Iterator[Offer]:
    return (offer for _, offer in offers_by_row(table))


def offers_by_row(table: Table) -> Iterator[tuple[Row, Offer]]:
    """An offer per row."""
    image_places, others = image_columns(table), attribute_columns(table)
    currency = _header_currency(table)
    statuses = [at for at in others if table.keys[at] == "status"]
    for row in table:
        images = images_of(row, image_places)
        product_id = row.trusted("id") or ("" if row.fault or not images else without_login(images[0]))
        offer = Offer.of(row, product_id, images, row.attributes(others))
        if not image_places and any(map(looks_like_image, offer.attributes.values())):
            raise no_image_column(table)
        if currency and offer.prices:
            offer.texts.setdefault("currency", currency)
        if period := row["sale_period"]:
            offer.texts["sale_start"], offer.texts["sale_end"] = _ends(period)
        if not row.fault:
            offer.live = not any(states.is_withdrawn(row.cells[at]) for at in statuses)
            if "published" in table.places:
                offer.publish(row["published"], table.header[table.places["published"]])
        yield row, offer


def no_image_column(table: Table) -> SourceError:
    return SourceError(
        f"{table.path}: has no image column. Name it with --column image=HEADER. {describe(table.header)}"
    )


def attribute_columns(table: Table) -> dict[int, str]:
    """The name of each column that holds an attribute, by position."""
    images = image_columns(table)
    return {at: name.removeprefix(_ATTRIBUTE) for at, name in table.others().items() if at not in images}


def image_columns(table: Table) -> list[int]:
    """The image column, then those like `image_2`. A column that the user chose stands alone."""
    if "image" not in table.places:
        return []
    more = [] if "image" in table.chosen else table.others()
    return [table.places["image"], *(at for at in more if _MORE_IMAGES.fullmatch(table.keys[at]))]


def _ends(period: str) -> list[str]:
    """Google's START/END, in which a time without a zone is in UTC."""
    start, _, end = period.partition("/")
    return [re.sub(r"(T[0-9:.]+)$", r"\1Z", moment.strip()) for moment in (start, end)]


def images_of(row: Row, places: list[int]) -> list[str]:
    return [image for place in places for image in split_urls(restore(row.cells[place], compose=False))]


def _header_currency(table: Table) -> str:
    """The currency of a header like `Price (EUR)`."""
    header = table.header[table.places["price"]] if "price" in table.places else ""
    unit = re.search(r"(?<=[\s_(\[（])([A-Z]{3}|eur|usd|gbp|[^\w\s()\[\]（）])[)\]）]?$", header)
    return currency_of(unit[1]) if unit else ""
