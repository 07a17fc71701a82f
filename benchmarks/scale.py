"""The parts of speed.py that need 100,000 products or a million photos."""

import dataclasses
import json
import shutil
import tempfile
from pathlib import Path

import faiss
import inputs
import numpy as np
from common import mean_ms, report, seconds, snapshot_of
from interfaces import command_line, served
from padding import padded

from packlens import Catalog, photos
from packlens.indexer.store import descriptors, products
from packlens.records import Filters
from packlens.search.photo.looks import glance
from packlens.search.snapshot import Snapshot


def many_products() -> Path:
    return padded(100_864, 1)


def few_products() -> Path:
    return padded(1864, 1)


def pages() -> None:
    paths = {
        "home": "",
        "browse": "browse?category=juice",
        "product": "product?id=p10001",
        "manage": "manage/",
        "manage search": "manage/?text=alpro",
        "manage product": "manage/product?id=p10001",
    }
    with served(few_products()) as few, served(many_products()) as many:
        few.log_in()
        many.log_in()
        for name, path in paths.items():
            ms = mean_ms({"at_1000": few.get, "at_100000": many.get}, [path] * 40, [path] * 3)
            report(f"page {name}, ms", **ms, ratio=ms["at_100000"] / ms["at_1000"])


def training() -> None:
    for name, base in (("10,000", padded(10_864, 1)), ("100,000", many_products())):
        with tempfile.TemporaryDirectory() as scratch:
            done = command_line(shutil.copytree(base, Path(scratch, "catalog")), "train")
        report(f"train at {name} products", seconds=done.seconds, peak_mb=done.peak_mb)


def _exact_index(now: Snapshot) -> faiss.Index:
    index = faiss.IndexIDMap(faiss.IndexFlatIP(now.model.index.refresh(now.connection).width))
    for block in descriptors.blocks(now.connection, now.model.record.key):
        index.add_with_ids(block.vectors, np.array(block.columns["key"]))
    return index


def _compare(name: str, now: Snapshot, exact: faiss.Index, vectors: list[np.ndarray]) -> None:
    columns = now.model.index.refresh(now.connection).columns["product"]
    allowed = now.model.index.passing(now.connection, np.arange(len(columns)), now.filters) & (columns > 0)
    bitmap = np.packbits(allowed, bitorder="little")
    only = faiss.SearchParameters(sel=faiss.IDSelectorBitmap(len(bitmap), faiss.swig_ptr(bitmap)))
    truth: list[set[int]] = []

    def ours(vector: np.ndarray) -> object:
        return products.by_keys(now.connection, [candidate.product for candidate in now.nearest(vector, 10)])

    def theirs(vector: np.ndarray) -> None:
        truth.append(set(exact.search(vector[None], 10, params=None if name == "all" else only)[1][0]))

    ms = mean_ms({"exact": theirs, "packlens": ours}, vectors, vectors[-1:])
    found = [now.model.index.nearest(now.connection, vector, 10, now.filters).photos[:10] for vector in vectors]
    recall = float(np.mean([len(right & set(keys)) / 10 for right, keys in zip(truth[1:], found, strict=True)]))
    report(f"lookup among a million, {name}, ms", **ms, times=ms["exact"] / ms["packlens"], recall_at_10=recall)


def lookup() -> None:
    """Exact search applies the same filter, by a FAISS selector that it is handed ready-made."""
    with Catalog.open(padded(1_000_000, 4)) as catalog, snapshot_of(catalog) as now:
        asked = inputs.test_photos("cartons", 40) + inputs.test_photos("bottles", 20)
        vectors = [glance(now.model, photos.decode(path)).descriptor for path in asked]
        exact = _exact_index(now)
        for name, filters in (("all", Filters()), ("1%", Filters(brand="brand7")), ("50%", Filters(max_price=50))):
            _compare(name, dataclasses.replace(now, filters=filters), exact, vectors)
        # From the index in memory alone, as a server does when it replays removals: the stored catalog is kept.
        removal = seconds(lambda: now.model.index.refresh(now.connection).remove_products(list(range(3, 300_000, 10))))
        _compare("after removing a tenth", now, exact, vectors)
        report("removing a tenth from the index", seconds=removal)


def million() -> None:
    large = padded(1_000_000, 4)
    with served(padded(1000, 4)) as few, served(large) as many:
        sides = {"at_1000": few.search, "at_million": many.search}
        ms = mean_ms(sides, inputs.test_photos("cartons", 100), inputs.test_photos("cartons", 30, 1))
        report("whole query, ms", **ms, ratio=ms["at_million"] / ms["at_1000"], serving_mb=many.memory_mb())
    sizes = {file.name: file.stat().st_size / 1e6 for file in large.iterdir() if file.suffix in (".faiss", ".sqlite")}
    once = command_line(large, "search", inputs.test_photos("cartons", 1)[0], "--json")
    report("a million photos", megabytes=sizes, cold_search_s=once.seconds, verdict=json.loads(once.output)["verdict"])
