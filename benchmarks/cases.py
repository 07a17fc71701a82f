"""Catalogs and their queries, on which the verdict's weights are fitted and the yardstick is read.

A product that a case lacks was removed before training. No test split of `cartons`, `apples`, `bottles` or `beer` is
opened, unless the yardstick asks for it.
"""

import csv
import dataclasses
import functools
import io
import textwrap
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import stored
from common import DEVELOPMENT, changed, data, indexed, keeping, kept, product_ids, snapshot_of, trained
from PIL import Image, ImageDraw

from packlens import Catalog, demo, photos
from packlens.encoder.network import Architecture
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.sources import read_queries
from packlens.search.evaluation import query_photos
from packlens.trainer.examples import load_examples
from packlens.trainer.folds import fold_numbers
from packlens.trainer.recipe import Recipe

T = TypeVar("T")

_VINTAGES = ("RED 2016", "RED 2018", "RED 2021")
_WARNING = "WARNING: Alcohol may harm your health. Do not drink it during pregnancy, or before you drive a car."
CROWD = ("supermarket/catalog", "spirits/catalog", "cartons/packshots")
WITH_SIBLINGS = ("cartons", "spirits", "wine", "snacks", "milk", "apples")
"""The sets in which a removed product leaves others of its brand or kind behind."""


@dataclass(frozen=True, eq=False)
class Asked:
    """A query photo. Where the catalog has none of its `ids`, it is a `sibling` or else of something unrelated."""

    photo: photos.Photo
    ids: Sequence[str] = ()
    sibling: bool = False
    name: str = ""
    category: str = ""


@dataclass(frozen=True)
class Case:
    """The first word of `name` is the photo set. Catalog and queries are made by the process that needs them."""

    name: str
    catalog: Callable[[], Path]
    queries: Callable[[], Sequence[Asked]]

    @property
    def photo_set(self) -> str:
        return self.name.split()[0]


@functools.cache
def asked(table: str) -> list[Asked]:
    listed = [query for query in read_queries(data(f"{table}.csv")) if not query_photos.is_too_small(query)]
    kin = table.partition("/")[0] in WITH_SIBLINGS
    return [
        Asked(photo, q.products, q.kind == "sibling" or (kin and not q.absent), q.link.location, q.category)
        for q, photo in query_photos.decoded([q for q in listed if q.products or q.absent or q.category], Fetcher())
    ]


def foreign(*tables: str, each: int = 20) -> list[Asked]:
    """Photos of other shops' goods."""
    return [Asked(q.photo, name=q.name) for table in tables for q in asked(table)[:: len(asked(table)) // each]]


def nothing() -> list[Asked]:
    """Photos of no goods: blurs, walls and thumbs on the lens."""
    rng = np.random.default_rng(7)
    blotches = (rng.normal(rng.uniform(0, 255, 3), rng.uniform(0, 70), (side, side, 3)) for side in range(1, 13))
    return [Asked(photos.decode(Image.fromarray(b.clip(0, 255).astype(np.uint8)).resize((400, 300)))) for b in blotches]


def cartons() -> list[Asked]:
    """Training and validation photos, without those that some case adds to its catalog."""
    added = {query.name for query in (*first_photos(), *single_photos())}
    return [query for query in asked("cartons/train")[::2] + asked("cartons/val") if query.name not in added]


def first_photos() -> list[Asked]:
    """The first two shop photos of each carton."""
    queries = asked("cartons/train")
    return [query for place, query in enumerate(queries) if place < 2 or queries[place - 2].ids != query.ids]


def single_photos() -> list[Asked]:
    """Five draws of one shop photo."""
    return [asked("cartons/train")[place] for place in np.random.default_rng(0).choice(len(asked("cartons/train")), 5)]


def adding(queries: Callable[[], Sequence[Asked]]) -> Callable[[Catalog], None]:
    def change(catalog: Catalog) -> None:
        for query in queries():
            catalog.edit(query.ids[0], add_photos=[query.name], private=True)

    return change


def development(name: str) -> Case:
    return Case(name, lambda: trained(indexed(f"{name}/catalog")), lambda: asked(f"{name}/{DEVELOPMENT[name]}"))


def less_a_third(table: str, third: int) -> Path:
    return trained(indexed(table), f"third{third}", keeping(lambda place, _: place % 3 != third))


def late(table: str, third: int) -> Path:
    """The third that was removed before training is imported again."""

    def change(catalog: Catalog) -> None:
        for removed in catalog.withdrawn():
            catalog.bring_back(removed.id)
        catalog.index(data(f"{table}.csv"))

    return changed(less_a_third(table, third), "late", change)


def unstocking(name: str) -> Path:
    """Without any product that the set's photos show."""
    shown = {product for query in development(name).queries() for product in query.ids}
    return trained(indexed(f"{name}/catalog"), "unstocked", keeping(lambda _, product: product not in shown))


def wordless(name: str) -> Path:
    recipe = Recipe(Architecture(branches="visual", fusion="sum"))
    return changed(development(name).catalog(), "wordless", lambda catalog: catalog.train(recipe))


def folded(name: str, fold: int, without: Collection[int] = ()) -> Case:
    """A catalog of shop photos less one fold, which asks, and less the products at some places."""

    @functools.cache
    def held() -> list[Asked]:
        with Catalog.open(indexed(f"{name}/train")) as catalog, snapshot_of(catalog) as now:
            examples = load_examples(now.connection, now.model.record.fingerprint, 0)
            out = [example for example, its in zip(examples, fold_numbers(examples), strict=True) if its == fold]
            return [Asked(photos.decode(catalog.image(e.hash)), [e.product], True, e.hash, e.category) for e in out]

    def change(catalog: Catalog) -> None:
        for product_id in product_ids(catalog):
            catalog.edit(product_id, remove_photos=[query.name for query in held() if product_id in query.ids])
        keeping(lambda place, _: place not in without)(catalog)

    variant = f"fold{fold}" + f" less {len(without)}" * bool(without)
    return Case(f"{name} {variant}", lambda: trained(indexed(f"{name}/train"), variant, change), held)


def drawn(name: str, brands: tuple[demo.Brand, ...]) -> Case:
    """A drawn shop less a third. Its siblings differ in one legible word."""

    def build(folder: Path) -> None:
        with Catalog.open(folder) as shop:
            shop.index(demo.draw_shop(folder / "drawings", brands).products)

    def queries() -> Iterator[Asked]:
        with Catalog.open(kept(name, build)) as shop:
            for number, product in enumerate(product_ids(shop) * 3):
                packshot = Image.open(io.BytesIO(shop.image(shop.product(product).photos[0].image)))
                yield Asked(photos.decode(demo.photograph(packshot, 1000 + number)), [product], True)
        yield from foreign("apples/train") + nothing()

    drop = keeping(lambda place, _: place % 3 != 0)
    return Case(name, lambda: trained(kept(name, build), "third0", drop), lambda: list(queries()))


def back_labels() -> list[Asked]:
    """Drawn labels with only a title and a warning: of some of the spirits, and of wines, which that shop lacks."""
    drawn_labels = []
    for name, step in (("spirits", 9), ("wine", 6)):
        for number, row in enumerate(
            list(csv.DictReader(data(name, "catalog.csv").open(encoding="utf-8-sig")))[::step]
        ):
            label = Image.new("RGB", (700, 900), ("ivory", "white", "wheat")[number % 3])
            for text, letters, top, size in ((row["title"].upper(), 20, 220, 46), (_WARNING, 40, 600, 26)):
                wrapped = textwrap.fill(text, letters)
                ImageDraw.Draw(label).text((350, top), wrapped, "black", anchor="mm", align="center", font_size=size)
            drawn_labels.append(Asked(photos.decode(label), [row["id"]] if name == "spirits" else ()))
    return drawn_labels


def thirds(name: str, table: str, queries: Callable[[], Sequence[Asked]]) -> list[Case]:
    return [Case(f"{name} third{n}", functools.partial(less_a_third, table, n), queries) for n in range(3)]


def for_fitting() -> list[Case]:
    """Packshots and scenes, one photo each and many, small catalogs and large, trained and untrained."""
    packshots, sets = functools.partial(indexed, "cartons/packshots"), {n: development(n) for n in DEVELOPMENT}

    def with_others(case: Case, *tables: str) -> Case:
        return dataclasses.replace(case, queries=lambda: [*case.queries(), *foreign(*tables), *nothing()])

    cases = [
        with_others(
            Case("cartons", lambda: trained(packshots()), cartons), "apples/train", "drinks/test", "market/test"
        ),
        *thirds("cartons", "cartons/packshots", lambda: cartons()[::2]),
        Case("cartons crowd", lambda: trained(indexed(*CROWD)), lambda: cartons()[1::2]),
        Case(
            "cartons accepted", lambda: trained(packshots(), "accepted", adding(first_photos)), lambda: cartons()[::3]
        ),
        with_others(Case("cartons untrained", packshots, lambda: cartons()[::6]), "apples/train"),
        with_others(folded("cartons", 0, range(0, 31, 4)), "apples/train", "drinks/test"),
        with_others(folded("apples", 0), "cartons/val"),
        # All kinds are stocked. Nothing that is measured tells an unstocked one, which would only flatten the fit.
        folded("apples", 1),
        with_others(sets["spirits"], "wine/queries", "cartons/val"),
        with_others(sets["wine"], "spirits/photos"),
        with_others(sets["drinks"], "cartons/val"),
        with_others(sets["market"], "cartons/val"),
        with_others(sets["snacks"], "cartons/val"),
        with_others(sets["milk"], "snacks/shelves"),
        *thirds("snacks", "snacks/catalog", sets["snacks"].queries),
        *thirds("milk", "milk/catalog", lambda: sets["milk"].queries()[::2]),
        *thirds("drinks", "drinks/catalog", lambda: sets["drinks"].queries()[::2])[:2],
        *thirds("market", "market/catalog", sets["market"].queries)[:1],
        Case("backs", sets["spirits"].catalog, back_labels),
        drawn("drawings", demo.BRANDS),
        drawn("vintages", tuple(dataclasses.replace(brand, kinds=_VINTAGES) for brand in demo.BRANDS)),
    ]
    for name in ("spirits", "wine"):
        cases.append(Case(f"{name} unstocked", functools.partial(unstocking, name), sets[name].queries))
        cases.append(Case(f"{name} untrained", functools.partial(indexed, f"{name}/catalog"), sets[name].queries))
    return cases


def each_case(listing: Callable[[], Sequence[Case]], work: Callable[[Case], T]) -> dict[str, T]:
    """Catalogs are trained one after the other, and then two processes share the work. Both functions are global."""
    stored.install()
    cases = listing()
    for case in cases:
        case.catalog()
    with ProcessPoolExecutor(2, get_context("spawn"), initializer=stored.install) as pool:
        results = pool.map(functools.partial(_work_on, listing, work), range(len(cases)))
        return dict(zip((case.name for case in cases), results, strict=True))


def _work_on(listing: Callable[[], Sequence[Case]], work: Callable[[Case], Any], place: int) -> Any:
    return work(listing()[place])
