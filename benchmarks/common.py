"""What the benchmarks share: the photo sets, catalogs that are kept between runs, and timing."""

import functools
import hashlib
import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import packlens
from packlens import Catalog
from packlens.encoder.cache import cache_folder
from packlens.encoder.features import DEFAULT_READER
from packlens.search import snapshot

WORK = Path(os.environ.get("PACKLENS_BENCH") or cache_folder() / "benchmarks")
"""Catalogs and generated inputs. Delete it after a change to extraction."""
DEVELOPMENT = {
    "spirits": "photos",
    "wine": "queries",
    "drinks": "test",
    "market": "test",
    "snacks": "shelves",
    "milk": "shelves",
}
"""The sets whose misses were studied, each with its table of queries."""
_ROUND = 10  # Items that one side takes before the next has its turn, so that drift in the machine hits all alike.


def data(*parts: str) -> Path:
    folder = os.environ.get("PACKLENS_DATA")
    if not folder:
        sys.exit("Set PACKLENS_DATA to the folder of photo sets; docs/results.md says what it holds.")
    return Path(folder, *parts).resolve()


def kept(name: str, build: Callable[[Path], object]) -> Path:
    """A folder under WORK, built if an earlier run has not finished it."""
    folder, draft = WORK / name, WORK / f"{name}.draft"
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        print(f"Building {name}", file=sys.stderr)
        build(draft)
        draft.rename(folder)
    return folder


def indexed(*tables: str) -> Path:
    """An untrained catalog of tables such as "cartons/train"."""

    def build(folder: Path) -> None:
        if earlier := tables[:-1]:
            shutil.copytree(indexed(*earlier), folder, dirs_exist_ok=True)
        whisky = {"category": "spirit_type", "price": "shelf_price"} if "whisky" in tables[-1] else None
        with Catalog.open(folder) as catalog:
            catalog.index(data(f"{tables[-1]}.csv"), columns=whisky, reader=DEFAULT_READER)

    return kept("+".join(tables).replace("/", "-"), build)


def changed(base: Path, variant: str, change: Callable[[Catalog], object]) -> Path:
    """A changed copy of a catalog. It is made again after any change to the code that learns."""

    def build(folder: Path) -> None:
        shutil.copytree(base, folder, dirs_exist_ok=True)
        with Catalog.open(folder) as catalog:
            change(catalog)

    return kept(f"{_learning_digest()}/{base.name}.{variant}", build)


def trained(base: Path, variant: str = "trained", change: Callable[[Catalog], object] = lambda _: None) -> Path:
    """A copy of a catalog, changed and then trained with the defaults."""
    return changed(base, variant, lambda catalog: (change(catalog), catalog.train()))


@functools.cache
def _learning_digest() -> str:
    root = Path(packlens.__file__).parent
    parts = (
        "trainer/fusion/*",
        "trainer/[ef]*",
        "trainer/recipe",
        "trainer/views",
        "encoder/[bnv]*",
        "indexer/descriptions",
    )
    files = sorted(file for part in parts for file in root.glob(f"{part}.py"))
    return "learnt-" + hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


def snapshot_of(catalog: Catalog) -> AbstractContextManager[snapshot.Snapshot]:
    return snapshot.opened(catalog._loader)


def product_ids(catalog: Catalog) -> list[str]:
    return [listed.product.id for listed in catalog.products(limit=10_000).products]


def keeping(keep: Callable[[int, str], bool]) -> Callable[[Catalog], None]:
    """A change that removes products by their place in the source and their id."""

    def change(catalog: Catalog) -> None:
        for place, product_id in enumerate(product_ids(catalog)):
            if not keep(place, product_id):
                catalog.remove(product_id)

    return change


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def each_ms(
    sides: Mapping[str, Callable[[Any], object]], items: Sequence[Any], warm_up: Sequence[Any]
) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in sides}
    for action in sides.values():
        for item in warm_up:
            action(item)
    for start in range(0, len(items), _ROUND):
        for name, action in sides.items():
            times[name] += [1000 * seconds(functools.partial(action, item)) for item in items[start : start + _ROUND]]
    return times


def mean_ms(
    sides: Mapping[str, Callable[[Any], object]], items: Sequence[Any], warm_up: Sequence[Any]
) -> dict[str, float]:
    return {name: sum(times) / len(times) for name, times in each_ms(sides, items, warm_up).items()}


def report(measure: str, **figures: Any) -> None:
    """One JSON line on standard output."""
    rounded = {name: float(f"{value:.4g}") if isinstance(value, float) else value for name, value in figures.items()}
    print(json.dumps({"measure": measure} | rounded), flush=True)


def run_parts(parts: Iterable[Callable[[], None]]) -> None:
    """Run the functions that the command line names, or all."""
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"There is no part {', '.join(unknown)}. The parts are: {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
