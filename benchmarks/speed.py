"""Times every feature through Python, HTTP and the command line, each beside its peer in the same run.

`python benchmarks/speed.py [PART...]`. The photos are test photos, on which no setting was chosen.
"""

import functools
import io
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss
import inputs
import numpy as np
import peers
import scale
from common import WORK, data, each_ms, indexed, mean_ms, report, run_parts, seconds, trained
from interfaces import command_line, served, timed_process

from packlens import Catalog, Product, photos
from packlens.encoder.extractor import Extractor
from packlens.encoder.features import Extraction
from packlens.indexer.sources import read_queries, read_source


def catalog_photos(table: str) -> list[Path]:
    return [Path(link.location) for entry in read_source(data(f"{table}.csv")).entries for link in entry.photos]


@functools.cache
def image_only() -> peers.ImageOnly:
    peer = peers.ImageOnly(faiss.IndexFlatIP(768))
    peer.index.add(peer.embed(catalog_photos("cartons/train")[:16]).repeat(54, axis=0))  # As many as cartons has.
    return peer


def query() -> None:
    """Beside the peer, and the peer's strongest form: our own int8 backbone and nothing else."""
    extractor, index = Extractor(Extraction()), image_only().index
    bottles = [Path(query.link.location) for query in read_queries(data("spirits/photos.csv"))]
    cartons, warm_up = inputs.test_photos("cartons", 80), inputs.test_photos("cartons", 30, 1)
    for table, asked in (("spirits/catalog", bottles), ("cartons/train", cartons), ("cartons/packshots", cartons)):
        with served(trained(indexed(table))) as site:
            sides = {
                "image_only": image_only().search,
                "image_only_int8": lambda path: index.search(extractor.visual([photos.decode(path).pixels]), 10),
                "http": site.search,
            }
            times = each_ms(sides, asked, warm_up[: 8 if asked is bottles else None])
        ms = {name: float(np.mean(each)) for name, each in times.items()}
        slowest = float(np.mean(sorted(times["http"])[-(len(asked) // 20) :]))
        report(f"query on {table}, ms", **ms, times=ms["image_only"] / ms["http"], slowest_by_mean=slowest / ms["http"])


def shelf() -> None:
    folder, photo = trained(indexed("snacks/catalog")), read_queries(data("snacks/shelves.csv"))[0].link.location
    with Catalog.open(folder) as catalog, served(folder) as site:
        sides = {
            "thirty_image_only": lambda path: [image_only().search(path) for path in inputs.test_photos("cartons", 30)],
            "python": lambda path: catalog.search(path, all=True),
            "http": lambda path: site.search(path, all="true"),
        }
        ms = mean_ms(sides, [Path(photo)], [Path(photo)])
    report("a shelf of 32 packs, ms", **ms, command_line=1000 * command_line(folder, "search", photo, "--all").seconds)


def stock() -> None:
    with served(trained(indexed("cartons/train"))) as site:
        for photo in inputs.test_photos("cartons", 30, 1):
            site.search(photo)
        sides = {"stock": peers.StockStack(image_only()).search, "http": site.search}
        ms = mean_ms(sides, inputs.test_photos("cartons", 30, 2), inputs.test_photos("cartons", 2, 1))
    report("query beside the stock stack, ms", **ms, times=ms["stock"] / ms["http"])


def floor() -> None:
    extractor = Extractor(Extraction())
    sides = {
        "backbone": lambda path: extractor.visual([photos.decode(path).pixels]),
        "reader": lambda path: extractor.reader.read(photos.decode(path).pixels),
        "both": lambda path: extractor.glance(photos.decode(path).pixels),
    }
    report("floor, ms", **mean_ms(sides, inputs.test_photos("cartons", 60), inputs.test_photos("cartons", 15, 1)))


def large_photo() -> None:
    pairs = [(path.read_bytes(), inputs.twelve_megapixels(path)) for path in inputs.test_photos("cartons", 70, 3)]
    with served(trained(indexed("cartons/train"))) as site:
        sides = {"small": lambda pair: site.search(pair[0]), "large": lambda pair: site.search(pair[1])}
        ms = mean_ms(sides, pairs[10:], pairs[:10])
    megabytes = float(np.mean([len(large) for _, large in pairs]) / 1e6)
    report("12-megapixel query over HTTP, ms", **ms, ratio=ms["large"] / ms["small"], megabytes=megabytes)


def cold() -> None:
    folder = trained(indexed("cartons/train"))
    with tempfile.NamedTemporaryFile() as index:
        faiss.write_index(image_only().index, index.name)
        sides = {
            "image_only": lambda photo: timed_process(sys.executable, peers.__file__, index.name, photo),
            "packlens": lambda photo: command_line(folder, "search", photo),
        }
        ms = mean_ms(sides, inputs.test_photos("cartons", 5), inputs.test_photos("cartons", 1, 1))
    report("one search from a cold process, ms", **ms, times=ms["image_only"] / ms["packlens"])


def _peer_rate(table: str) -> float:
    """Photos a second, in batches of 16."""
    sample = catalog_photos(table)[:48]
    image_only().add(sample[:16])
    return len(sample) / seconds(lambda: image_only().add(sample))


def adding() -> None:
    """Packshots with titles, added to `spirits`."""
    spirits = trained(indexed("spirits/catalog"))
    with (
        tempfile.TemporaryDirectory() as scratch,
        Catalog.open(shutil.copytree(spirits, Path(scratch, "c"))) as catalog,
    ):
        catalog.add(Product("first", "Loads the networks"), catalog_photos("cartons/packshots")[:1])
        rate = len(catalog_photos("snacks/catalog")) / seconds(lambda: catalog.index(data("snacks/catalog.csv")))
    peer = _peer_rate("snacks/catalog")
    report("packshots added, a second", packlens=rate, image_only=peer, times=rate / peer)


def indexing() -> None:
    """From the command line. The catalog is kept for `accuracy.py crowd`."""
    table = "supermarket/catalog"
    shutil.rmtree(folder := WORK / "supermarket-catalog", ignore_errors=True)
    index, peer = command_line(folder, "index", data(f"{table}.csv")), _peer_rate(table)
    with tempfile.TemporaryDirectory() as scratch:
        train = command_line(shutil.copytree(folder, Path(scratch, "catalog")), "train")
    rate = len(catalog_photos(table)) / (index.seconds + train.seconds)
    figures = {"photos_per_s": rate, "image_only_per_s": peer, "times": rate / peer, "peak_mb": index.peak_mb}
    report(f"index and train {table}", index_s=index.seconds, train_s=train.seconds, **figures)


def features() -> None:
    """Each kind of search and upkeep, on a small catalog and on 100,000 products."""
    photo = inputs.test_photos("cartons", 1, 40)[0]
    searches: dict[str, dict[str, Any]] = {
        "photo": {"photo": photo},
        "crop": {"photo": photo, "crop": (0.1, 0.0, 0.9, 1.0)},
        "filter": {"photo": photo, "category": "Juice"},
        "words": {"text": "oat milk"},
        "photo and words": {"photo": photo, "text": "apple"},
        "like": {"like": "Oatly-Oat-Milk"},
    }
    for size, base in (("small", trained(indexed("cartons/train"))), ("100,000 products", scale.many_products())):
        with Catalog.open(base) as catalog, served(base) as site:
            for name, asked in searches.items():
                typed = {k: ",".join(map(str, v)) if k == "crop" else v for k, v in asked.items()}
                arguments = [part for k, v in typed.items() for part in ([v] if k == "photo" else [f"--{k}", v])]
                sides = {
                    "python": lambda _, asked=asked: catalog.search(**asked),
                    "http": lambda _, t=typed: site.search(**t),
                }
                ms = mean_ms(sides, range(10), range(2))
                report(
                    f"{name}, {size}, ms", **ms, command_line=1000 * command_line(base, "search", *arguments).seconds
                )
        with (
            tempfile.TemporaryDirectory() as scratch,
            Catalog.open(shutil.copytree(base, Path(scratch, "c"))) as catalog,
        ):
            catalog.search(photo)
            upkeep: dict[str, Callable[[], object]] = {
                "status": catalog.status,
                "add": lambda: catalog.add(Product("new"), [photo]),
                "edit": lambda: catalog.edit("new", title="New"),
                "search after edit": lambda: catalog.search(like="new"),
                "remove": lambda: catalog.remove("new"),
                "export": lambda: catalog.export(Path(scratch, "table.csv")),
                "backup": lambda: catalog.backup(Path(scratch, "backup")),
                "restore": lambda: catalog.restore(Path(scratch, "backup"), confirmed=True),
                "check": catalog.check,
            }
            report(f"upkeep, {size}, s", **{name: seconds(action) for name, action in upkeep.items()})


def reimport() -> None:
    for count in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder:
            first, again = (command_line(Path(folder), "index", inputs.photo_table(count)) for _ in range(2))
        figures = {"first_s": first.seconds, "peak_mb": first.peak_mb, "again_s": again.seconds}
        report(f"import {count} photos", **figures, again_percent=100 * again.seconds / first.seconds)


def memory() -> None:
    paths, marks = inputs.test_photos("cartons", 200) + inputs.test_photos("beer", 62), {}
    with served(trained(indexed("cartons/train"))) as site:
        for number in range(1, 5001):
            inputs.varied(paths, number).save(buffer := io.BytesIO(), "JPEG")
            site.search(buffer.getvalue())
            if number in (100, 1000, 2500, 5000):
                marks[f"after_{number}"] = site.memory_mb()
        site.search(text="oat milk")
        report("serving memory, MB", **marks, with_text_tower=site.memory_mb())


if __name__ == "__main__":
    small = [query, shelf, stock, floor, large_photo, cold, adding, indexing, features]
    run_parts([*small, reimport, memory, scale.pages, scale.training, scale.lookup, scale.million])
