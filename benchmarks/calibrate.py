"""Fits the shipped calibration on training and validation photos. It opens no test split.

The catalogs are of every kind that the verdict must hold for: packshots, many photos, one shelf photo each, five
products, untrained, and with products missing. The queries include goods of other kinds.
"""

import functools
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import indexed, kept, product_ids, removing, snapshot_of, trained
from PIL import Image

from packlens import Catalog, Product, demo, photos
from packlens.encoder import calibration
from packlens.encoder.backbone import Backbone
from packlens.encoder.features import DEFAULT_BACKBONE
from packlens.encoder.reader import Reading
from packlens.search import verdict
from packlens.search.evidence import record
from packlens.search.looks import look_at
from packlens.search.shortlist import shortlist
from packlens.trainer.calibrate import Sample, fit
from packlens.trainer.examples import Example, load_examples
from packlens.trainer.folds import fold_numbers

BY_CATEGORY = "bottles by category"


@dataclass(frozen=True, eq=False)
class Query:
    example: Example
    photo: photos.Photo


@functools.cache
def queries(table: str | Path) -> list[Query]:
    with (
        Catalog.open(table if isinstance(table, Path) else indexed(table)) as catalog,
        snapshot_of(catalog) as now,
    ):
        examples = load_examples(now.connection, now.model.record.fingerprint, 0)
        return [Query(example, photos.decode(catalog.image(example.hash))) for example in examples]


@functools.cache
def foreigners() -> list[Query]:
    return queries("apples/train")[::7] + queries("bottles/train")[::16] + queries("whisky/bottles")[::2]


def without(held: list[Query], drop: Callable[[int], bool] = lambda place: False) -> Callable[[Catalog], None]:
    def change(catalog: Catalog) -> None:
        for product_id in product_ids(catalog):
            hashes = [query.example.hash for query in held if query.example.product == product_id]
            if len(hashes) == len(catalog.product(product_id).photos):
                catalog.remove(product_id)
            else:
                catalog.edit(product_id, remove_photos=hashes)
        removing(drop)(catalog)

    return change


def fold(table: str, number: int) -> list[Query]:
    numbers = fold_numbers([query.example for query in queries(table)])
    return [query for query, its in zip(queries(table), numbers, strict=True) if its == number]


def drawn(folder: Path) -> None:
    """The sample shop, whose siblings differ in one legible word. The real photos are too small to have many such."""
    with Catalog.open(folder / "shop") as shop, Catalog.open(folder / "queries") as asked:
        shop.index(demo.draw_shop(folder / "drawings").products)
        for number, product_id in enumerate(product_ids(shop)):
            packshot = Image.open(io.BytesIO(shop.image(shop.product(product_id).photos[0].image)))
            asked.add(Product(product_id), [demo.photograph(packshot, 1000 + 6 * number + n) for n in range(6)])


def cases() -> Iterator[tuple[str, Path, list[Query]]]:
    train, val = queries("cartons/train"), queries("cartons/val")
    others = foreigners()
    packshots, many = indexed("cartons/packshots"), indexed("cartons/train")
    yield "packshots", trained(packshots), train + val + others
    yield "untrained packshots", packshots, (train + val + others)[::3]
    yield "untrained photos", many, val + others[::3]
    for third in range(3):
        folder = trained(packshots, f"third{third}", removing(lambda place, third=third: place % 3 == third))
        yield f"packshots less third {third}", folder, train + val
        held = fold("cartons/train", third)
        change = without(held, lambda place, third=third: place % 6 == 2 * third)
        yield f"photos, fold {third}", trained(many, f"fold{third}", change), held + val + others[third::3]
    five = trained(packshots, "five", removing(lambda place: place % 7 != 1))
    yield "five packshots", five, train[::4] + others[::2]
    firsts = {query.example.product: query for query in train}.values()
    rest = [query for query in train if query not in firsts]
    single = trained(many, "single", without(rest, lambda place: place % 5 == 0))
    yield "one shelf photo each", single, rest[::4] + val + others[::3]
    yield "unrelated bottles", trained(indexed("bottles/train")), val
    drawings = kept("drawn", drawn)
    for half in range(2):
        shop = trained(drawings / "shop", f"half{half}", removing(lambda place, half=half: place % 2 == half))
        yield f"drawings less half {half}", shop, queries(drawings / "queries")
    held = fold("bottles/train", 0)
    yield BY_CATEGORY, trained(indexed("bottles/train"), "fold0", without(held)), held
    held = fold("apples/train", 0)
    yield "apples", trained(indexed("apples/train"), "fold0", without(held)), held + val[::4]


def samples() -> Iterator[tuple[str, Sample]]:
    for case, location, asked in cases():
        with Catalog.open(location) as catalog, snapshot_of(catalog) as now:
            stocked = set(product_ids(catalog))
            for query in asked:
                features, level = query.example.features, "category" if case == BY_CATEGORY else "product"
                look = look_at(now.model, query.photo, 0, query.photo.pixels, features.visual, Reading(features.words))
                candidates = shortlist(now, look, None)
                evidence = record.gather(now, look, candidates, None)
                evidence = record.with_geometry(now, look, candidates, evidence, np.argsort(-evidence.cosine)[:3])
                found = [stored.product for stored in now.products([each.product for each in candidates])]
                names = [product.category if level == "category" else product.id for product in found]
                right = [place for place, name in enumerate(names) if name == getattr(query.example, level)]
                sibling = query.example.product not in stocked and query not in foreigners()
                yield case, Sample(verdict.inputs(evidence), right, sibling)


def main() -> None:
    gathered = list(samples())
    # The catalogs less a third repeat the whole one's queries, and would outweigh the other kinds.
    ranked = [sample for case, sample in gathered if not ("untrained" in case or "third" in case)]
    fitted = fit(Backbone(DEFAULT_BACKBONE).fingerprint, ranked, [s for case, s in gathered if case != BY_CATEGORY])
    Path(calibration.__file__).with_suffix(".json").write_text(json.dumps(vars(fitted), indent=2) + "\n")


if __name__ == "__main__":
    main()
