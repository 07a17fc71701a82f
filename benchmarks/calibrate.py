"""Fits the shipped calibration on training, validation and development photos, and again without each set.

The catalogs are of every kind that the verdict must hold for: packshots and scenes, one photo each and many, trained
and untrained. Each photo is also searched as if its product were not stocked, and some against other kinds of goods.
No test split of `cartons`, `apples`, `bottles` or `beer` is opened.
"""

import dataclasses
import functools
import io
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
from common import DEVELOPMENT, WORK, data, indexed, keeping, kept, product_ids, snapshot_of, trained
from PIL import Image

from packlens import Catalog, demo, photos
from packlens.encoder import calibration
from packlens.encoder.calibration import Kind, Weights
from packlens.encoder.words.terms import terms
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.sources import read_queries
from packlens.indexer.store import products
from packlens.search.evaluation import query_photos
from packlens.search.photo.looks import glance
from packlens.trainer.calibrate import Sample, fit, samples
from packlens.trainer.examples import load_examples
from packlens.trainer.folds import fold_numbers

_PULL = 0.5
_CASE_WEIGHT = 300  # Searches. A case counts for the geometric mean of this and its own number.


@dataclass(frozen=True, eq=False)
class Query:
    """`sibling` is for a photo whose product the catalog lacks."""

    photo: photos.Photo
    ids: Sequence[str] = ()
    sibling: bool = False


@dataclass(frozen=True)
class Case:
    """Every `unstock`th photo is also searched without its product, which leaves `siblings` or not."""

    name: str
    folder: Path
    queries: Sequence[Query]
    unstock: int = 0
    siblings: bool = True
    weight: float = 1


@functools.cache
def asked(table: str) -> list[Query]:
    listed = [query for query in read_queries(data(f"{table}.csv")) if not query_photos.is_too_small(query)]
    labelled = query_photos.decoded([query for query in listed if query.products or query.absent], Fetcher())
    return [Query(photo, query.products, query.kind == "sibling") for query, photo in labelled]


def foreign(*tables: str) -> list[Query]:
    return [Query(query.photo) for table in tables for query in asked(table)[:: len(asked(table)) // 20]] + nothing()[
        ::2
    ]


@functools.cache
def nothing() -> list[Query]:
    """Photos of no goods: blurs, walls and thumbs on the lens."""
    rng = np.random.default_rng(7)
    blotches = (rng.normal(rng.uniform(0, 255, 3), rng.uniform(0, 70), (side, side, 3)) for side in range(1, 25))
    return [Query(photos.decode(Image.fromarray(b.clip(0, 255).astype(np.uint8)).resize((400, 300)))) for b in blotches]


def folded(table: str, number: int, drop: Callable[[int], bool]) -> tuple[Path, list[Query]]:
    """A trained catalog without one fold of its photos and without some products, and that fold."""
    with Catalog.open(indexed(table)) as catalog, snapshot_of(catalog) as now:
        examples = load_examples(now.connection, now.model.record.fingerprint, 0)
        held = [example for example, its in zip(examples, fold_numbers(examples), strict=True) if its == number]
        queries = [Query(photos.decode(catalog.image(each.hash)), [each.product], True) for each in held]

    def change(catalog: Catalog) -> None:
        for product_id in product_ids(catalog):
            catalog.edit(product_id, remove_photos=[each.hash for each in held if each.product == product_id])
        keeping(lambda place, _: not drop(place))(catalog)

    return trained(indexed(table), f"fold{number}", change), queries


def drawings() -> Case:
    """The sample shop, whose siblings differ in one legible word."""

    def build(folder: Path) -> None:
        with Catalog.open(folder) as shop:
            shop.index(demo.draw_shop(folder / "drawings").products)

    folder, queries = trained(kept("drawn", build)), []
    with Catalog.open(folder) as shop:
        for number, name in enumerate(product_ids(shop)):
            packshot = Image.open(io.BytesIO(shop.image(shop.product(name).photos[0].image)))
            queries += [
                Query(photos.decode(demo.photograph(packshot, 1000 + 3 * number + n)), [name]) for n in range(3)
            ]
    return Case(
        "drawings", folder, queries + foreign("apples/train", "market/test") + nothing()[1::2], unstock=1, weight=0.4
    )


def cases() -> Iterator[Case]:
    cartons, others = (
        asked("cartons/train")[::2] + asked("cartons/val"),
        foreign("apples/train", "drinks/test", "market/test"),
    )
    for name, table in DEVELOPMENT.items():
        queries, folder = asked(f"{name}/{table}"), indexed(f"{name}/catalog")
        unstock, weight = 1 if len(queries) < 100 else 2, 4 if name == "spirits" else 1
        queries = queries + foreign("cartons/val")
        yield Case(name, trained(folder), queries, unstock, name not in ("drinks", "market"), weight)
        yield Case(f"{name} untrained", folder, queries[:: 1 + len(queries) // 110], weight=0.3)
    bottles = asked("spirits/photos")
    few = {name for query in bottles for name in query.ids[:1]}
    small = trained(indexed("spirits/catalog"), "few", keeping(lambda place, name: name in few or place % 11 == 0))
    yield Case("spirits few", small, bottles, unstock=1)
    crowd = trained(indexed("cartons/packshots", *(f"{name}/catalog" for name in DEVELOPMENT)))
    yield Case("spirits in a crowd", crowd, bottles, weight=2)
    yield Case("cartons in a crowd", crowd, cartons[::2], unstock=2)
    for name in ("drinks", "snacks"):
        yield Case(f"{name} in a crowd", crowd, asked(f"{name}/{DEVELOPMENT[name]}")[::2], 2, name == "snacks", 0.5)
    packshots = indexed("cartons/packshots")
    yield Case("cartons packshots", trained(packshots), cartons + others + foreign("spirits/photos"), unstock=2)
    yield Case("cartons packshots untrained", packshots, (cartons + others)[::4], weight=0.3)
    yield Case("cartons photos untrained", indexed("cartons/train"), asked("cartons/val") + others, weight=0.3)
    for number in range(2):
        folder, held = folded("cartons/train", number, lambda place, number=number: place % 6 == 3 * number)
        yield Case(f"cartons photos {number}", folder, held + others, weight=0.7)
    folder, held = folded("apples/train", 0, lambda _: False)
    yield Case("apples", folder, held + foreign("cartons/val"), weight=0.7)
    yield drawings()


def gather(case: Case) -> Iterator[tuple[str, list[Sample]]]:
    """The stages of each search, and its kind."""
    with Catalog.open(case.folder) as catalog, snapshot_of(catalog) as now:
        stored = products.by_ids(now.connection, products.ids(now.connection))
        brands = {entry.key: (terms(entry.product.title) or [""])[0] for entry in stored.values()}
        for number, query in enumerate(case.queries):
            look, right = glance(now.model, query.photo), {stored[name].key for name in query.ids if name in stored}
            kind = "stocked" if right else "sibling" if query.sibling else "absent"
            yield kind, list(samples(now, look, right, sibling=kind == "sibling"))
            if right and case.unstock and number % case.unstock == 0:
                yield "removed", list(samples(now, look, set(), right, case.siblings))
            if right and case.name in ("spirits", "spirits few"):  # Its titles start with the brand.
                brand = {key for key, name in brands.items() if name in map(brands.get, right)}
                yield "brand removed", list(samples(now, look, set(), brand))


def weighted(case: Case, searches: Sequence[tuple[str, list[Sample]]]) -> list[Sample]:
    """A made-up absence counts for less, and for little in a set that has real ones."""
    weight = case.weight * np.sqrt(_CASE_WEIGHT / len(searches))
    shares = (
        {"removed": 0.1, "brand removed": 0.3} if case.name.startswith("spirits") else {"removed": 0.6, "absent": 3}
    )
    return [dataclasses.replace(s, weight=weight * shares.get(kind, 1)) for kind, stages in searches for s in stages]


def fit_kinds(gathered: Sequence[Sample]) -> dict[Kind, Weights]:
    """Each kind of model starts from the weights that suit all."""
    shared = fit(gathered)
    return {kind: fit([s for s in gathered if s.trust.kind == kind], shared, _PULL) for kind in get_args(Kind)}


def main() -> None:
    gathered = {case.name: weighted(case, list(gather(case))) for case in cases()}
    for left_out in ("", *DEVELOPMENT):
        weights = fit_kinds([s for name, found in gathered.items() if name.split()[0] != left_out for s in found])
        save(
            weights, WORK / f"without-{left_out}.json" if left_out else Path(calibration.__file__).with_suffix(".json")
        )


def save(weights: dict[Kind, Weights], file: Path) -> None:
    """A line for each regression."""
    file.write_text(json.dumps(weights).replace("}, ", "},\n  ").replace(': {"ranking', ': {\n  "ranking') + "\n")


if __name__ == "__main__":
    main()
