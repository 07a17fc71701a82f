"""Draws the sample shop: bottles that share a brand's shape and colours, and differ in their labels' words."""

from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from packlens.barcodes import gtin
from packlens.encoder.views import VIEWS, cut_out, shelf_view
from packlens.errors import CatalogError
from packlens.indexer.export import write_rows, write_table
from packlens.records import Product

SOURCE = "sample shop"
_QUERIES_PER_PRODUCT = 2


@dataclass(frozen=True)
class Brand:
    name: str
    category: str
    bottle: str
    label: str
    ink: str
    neck: int
    kinds: tuple[str, ...]


BRANDS = (
    Brand("SUNVALE", "Juice", "#e9951c", "#fff6dc", "#a8400a", 46, ("ORANGE", "MANGO", "PEACH", "APRICOT")),
    Brand("GROVETON", "Juice", "#9c1f3d", "#fbe9ee", "#6d1028", 56, ("CHERRY", "PLUM", "GRAPE")),
    Brand("KESTREL", "Beer", "#5a3314", "#16324f", "#f4e3b2", 28, ("LAGER", "STOUT", "PORTER", "WHEAT")),
    Brand("OLD WEIR", "Beer", "#1f5130", "#efe6c8", "#1f3a25", 30, ("PILSNER", "AMBER", "BITTER")),
    Brand("FJELLA", "Water", "#9fd0ea", "#1767a8", "#ffffff", 38, ("STILL", "SPARKLING", "LEMON")),
    Brand("MEADOWS", "Milk", "#e8e4d8", "#2f7d4f", "#ffffff", 60, ("WHOLE", "SKIMMED", "OAT DRINK")),
)


@dataclass(frozen=True)
class Shop:
    """Two tables, and the query photos that the second lists."""

    products: Path
    queries: Path
    photos: tuple[Path, ...]


def draw_bottle(brand: Brand, kind: str) -> Image.Image:
    """A packshot."""
    image = Image.new("RGB", (480, 640), "white")
    draw = ImageDraw.Draw(image)
    left, right = 240 - brand.neck, 240 + brand.neck
    draw.polygon([(left, 60), (right, 60), (right, 130), (360, 240), (120, 240), (left, 130)], brand.bottle)
    draw.rounded_rectangle((120, 220, 360, 610), 26, brand.bottle)
    draw.rounded_rectangle((left - 5, 28, right + 5, 72), 7, brand.label, brand.ink, 3)
    draw.rectangle((120, 275, 360, 555), brand.label)
    draw.rectangle((130, 285, 350, 545), outline=brand.ink, width=3)
    draw.regular_polygon((240, 392, 30), 3 + len(brand.name) % 5, fill=brand.bottle, outline=brand.ink, width=4)
    for text, y, size in ((brand.name, 325, 38), (kind, 462, 34), ("500 ml", 514, 22)):
        draw.text((240, y), text, brand.ink, ImageFont.load_default(size), "mm", stroke_width=0.6)
    return image


def photograph(packshot: Image.Image, seed: int, side: int = 512) -> Image.Image:
    """A drawing of a shopper's photo of a packshot, in a scene that none of its synthetic views has."""
    product = cut_out(np.asarray(packshot))
    return Image.fromarray(shelf_view(product, VIEWS + seed, side))


def draw_shop(folder: Path, brands: tuple[Brand, ...] = BRANDS) -> Shop:
    """The same shop every time."""
    try:
        for part in ("packshots", "queries"):
            (folder / part).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CatalogError(f"The folder {folder} cannot be made: {error.strerror}.") from error
    products: list[tuple[Product, list[str]]] = []
    queries: list[tuple[str, str, str]] = []
    for number, (brand, kind) in enumerate([(each, kind) for each in brands for kind in each.kinds]):
        name = f"{brand.name} {kind}".title()
        product_id, packshot = name.lower().replace(" ", "-"), draw_bottle(brand, kind)
        packshot.save(folder / "packshots" / f"{product_id}.jpg", quality=92)
        # The prefix 200 is kept for a shop's own codes, so these name no real product.
        barcode = next(code for digit in range(10) if gtin(code := f"200{number:09}{digit}"))
        price = Decimal(149 + 20 * number) / 100
        product = Product(product_id, name, brand.name.title(), brand.category, price, "EUR", barcode)
        products.append((product, [f"packshots/{product_id}.jpg"]))
        for _ in range(_QUERIES_PER_PRODUCT):
            queries.append((f"queries/{len(queries):03}.jpg", product_id, brand.category))
            photograph(packshot, len(queries)).save(folder / queries[-1][0], quality=85)
    shop = Shop(folder / "products.csv", folder / "queries.csv", tuple(folder / row[0] for row in queries))
    write_table(shop.products, products)
    write_rows(shop.queries, ("image", "id", "category"), queries)
    return shop
