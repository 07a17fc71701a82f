"""The audit: its findings on a real shop, the share of planted faults that it finds, and how its time grows."""

import io
import itertools
import os
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from common import indexed, product_ids, report, run_parts, seconds
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageFont, ImageOps

from packlens import Catalog, Product
from packlens.barcodes import gtin

_PHOTO_FAULTS, _TEXT_FAULTS = 12, 20
_OTHER_TITLES = ("Lagavulin 16 Year", "Hendrick's Gin", "Tropicana Orange Juice", "Aperol", "Grey Goose Vodka")
_CATEGORIES = ("Bourbon", "Rye", "Scotch", "Tequila", "Canadian Whisky", "Irish Whiskey", "Vodka", "Wine")


def notice(text: str) -> Callable[[Image.Image], Image.Image]:
    def draw(photo: Image.Image) -> Image.Image:
        card = Image.new("RGB", photo.size, "#eef1f6")
        font = ImageFont.load_default(photo.width / 9)
        ImageDraw.Draw(card).text((photo.width / 2, photo.height / 2), text, "#3a5f9b", font, "mm", align="center")
        return card

    return draw


def silhouette(photo: Image.Image) -> Image.Image:
    return photo.convert("L").filter(ImageFilter.MinFilter(7)).point(lambda grey: 255 if grey > 240 else 200)


def icon(photo: Image.Image) -> Image.Image:
    card = Image.new("RGB", (400 + photo.width % 100, 400), "#e9e9e9")
    draw = ImageDraw.Draw(card)
    draw.rounded_rectangle((90, 110, 310, 290), 16, outline="#a0a0a0", width=12)
    draw.polygon([(110, 270), (180, 180), (220, 230), (250, 200), (295, 270)], "#a0a0a0")
    return card


def shaken(photo: Image.Image) -> Image.Image:
    return Image.fromarray(cv2.blur(np.asarray(photo), (max(photo.size) // 25, 1)))


def sized(side: int) -> Callable[[Image.Image], Image.Image]:
    return lambda photo: ImageOps.contain(photo, (side, side))


def lit(factor: float) -> Callable[[Image.Image], Image.Image]:
    return lambda photo: ImageEnhance.Brightness(photo).enhance(factor)


SPOILERS = {
    "placeholder": (
        *map(notice, ("No image\navailable", "PHOTO\nCOMING SOON", "Kein Bild")),
        *(silhouette, icon, lambda photo: Image.new("RGB", photo.size, "white")),
    ),
    "tiny": tuple(map(sized, (32, 64, 96, 128))),
    "unreadable": (
        lambda photo: photo.filter(ImageFilter.GaussianBlur(max(photo.size) / 120)),
        lambda photo: sized(40)(photo).resize(photo.size, Image.Resampling.NEAREST),
        *(shaken, lit(0.1)),
    ),
}
COPIERS = {
    "shared-photo": (lambda photo: photo, lambda photo: photo.reduce(2), sized(400)),
    "indistinguishable": (
        lambda photo: ImageOps.expand(photo, (photo.width // 4, 30, 10, 5), photo.getpixel((0, 0))),
        lambda photo: ImageEnhance.Color(lit(1.08)(photo)).enhance(0.9).resize((photo.width + 30, photo.height)),
        lambda photo: photo.rotate(1.5, Image.Resampling.BICUBIC, expand=True, fillcolor=photo.getpixel((0, 0))),
    ),
}


def plant(catalog: Catalog, sound: list[str]) -> Iterator[tuple[str, str, str]]:
    """Each fault's name, the kind of finding that it deserves, and its product. No product gets two."""

    def altered(product_id: str, change: Callable[[Image.Image], Image.Image]) -> bytes:
        photo, buffer = Image.open(io.BytesIO(catalog.image(catalog.product(product_id).photos[0].image))), io.BytesIO()
        change(photo).save(buffer, "JPEG", quality=80)
        return buffer.getvalue()

    def replace(product_id: str, photo: bytes) -> None:
        catalog.edit(
            product_id, add_photos=[photo], remove_photos=[p.image for p in catalog.product(product_id).photos]
        )

    def swap(one: str, other: str) -> None:
        catalog.edit(one, title=said[other].title)
        catalog.edit(other, title=said[one].title)

    said = {name: catalog.product(name).product for name in sound}
    for number in range(_PHOTO_FAULTS):
        for kind, changes in SPOILERS.items():
            replace(name := sound.pop(), altered(name, changes[number % len(changes)]))
            yield kind, kind, name
        replace(name := sound.pop(), altered(sound.pop(), COPIERS["shared-photo"][number % 3]))
        yield "shared-photo", "shared-photo", name
        twin = Product(f"twin-{number}", f"{said[sound[-1]].title} {('1.75 L', 'Magnum')[number % 2]}")
        catalog.add(twin, [altered(sound.pop(), COPIERS["indistinguishable"][number % 3])])
        yield "indistinguishable", "indistinguishable", twin.id
    for number in range(_TEXT_FAULTS):
        code = next(code for digit in range(10) if gtin(code := f"{81234560000 + number}{digit}"))
        catalog.edit(sound.pop(), barcode=code)
        catalog.edit(name := sound.pop(), barcode="0" * (number % 3) + code)
        yield "duplicate-barcode", "duplicate-barcode", name
        catalog.edit(name := sound.pop(), title=_OTHER_TITLES[number % len(_OTHER_TITLES)])
        yield "a title from elsewhere", "wrong-title", name
        others = [category for category in _CATEGORIES if category not in said[sound[-1]].category]
        catalog.edit(name := sound.pop(), category=others[number % len(others)])
        yield "wrong-category", "wrong-category", name
    for fault, is_kin in (("titles swapped across brands", False), ("titles swapped within a brand", True)):
        pairs = (pair for pair in itertools.combinations(sound[:], 2) if _are_kin(*map(said.get, pair)) == is_kin)
        for pair in itertools.islice((pair for pair in pairs if set(pair) <= set(sound)), _TEXT_FAULTS // 2):
            swap(*pair)
            for name in pair:
                sound.remove(name)
                yield fault, "wrong-title", name


def _are_kin(one: Product, other: Product) -> bool:
    return one.title.split()[0] == other.title.split()[0]


def planted() -> None:
    """In products about which the audit had nothing to say. $PACKLENS_SEED picks others."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(indexed("spirits/catalog"), folder, dirs_exist_ok=True)
        with Catalog.open(Path(folder)) as catalog:
            named = {name for finding in catalog.audit().findings for name in finding.products}
            sound = [name for name in product_ids(catalog) if name not in named]
            random.Random(int(os.environ.get("PACKLENS_SEED", "0"))).shuffle(sound)
            faults = list(plant(catalog, sound))
            found = {(finding.kind, name) for finding in catalog.audit().findings for name in finding.products}
    for fault, count in Counter(fault for fault, _, _ in faults).items():
        missed = [name for each, kind, name in faults if each == fault and (kind, name) not in found]
        report(fault, planted=count, found=count - len(missed), missed=missed)


def findings() -> None:
    """To be judged by their pictures."""
    with Catalog.open(indexed("spirits/catalog")) as catalog:
        for finding in catalog.audit().findings:
            report(finding.kind, products=finding.products, detail=finding.detail)


def growth() -> None:
    for tables in (("spirits/catalog",), ("supermarket/catalog",)):
        with Catalog.open(indexed(*tables)) as catalog:
            photos = catalog.status().photos
            report(f"audit of {tables[0]}", photos=photos, ms_a_photo=1000 * seconds(catalog.audit) / photos)


if __name__ == "__main__":
    run_parts([findings, planted, growth])
