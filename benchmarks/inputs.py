"""Large inputs made from the real photos."""

import csv
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from common import data, kept
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from packlens.indexer.export import write_rows
from packlens.indexer.sources import read_queries
from packlens.search.evaluation.query_photos import is_too_small


def test_photos(name: str, count: int, offset: int = 0) -> list[Path]:
    """So many photos, spread evenly over a test split."""
    queries = read_queries(data(name, "test.csv"))
    return [Path(query.link.location) for query in queries[offset :: max(1, len(queries) // count)][:count]]


def as_camera_jpeg(image: Image.Image) -> bytes:
    """With sensor noise, so that the file is as large and as slow to decode as a phone's: about 3 MB."""
    noise = np.random.default_rng(0).integers(-5, 6, (image.height, image.width, 1), np.int16)
    return _jpeg(Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8)))


def twelve_megapixels(path: Path) -> bytes:
    image = Image.open(path).convert("RGB")
    scale = (12e6 / (image.width * image.height)) ** 0.5
    return as_camera_jpeg(image.resize((round(image.width * scale), round(image.height * scale))))


def far_away(path: str) -> bytes:
    """The photo as a thirtieth of a 12-megapixel frame, whose rest is a blurred shop."""
    frame = Image.open(data("apples/train/Pink-Lady/Pink-Lady_002.jpg")).filter(ImageFilter.GaussianBlur(6))
    frame = frame.resize((4000, 3000))
    frame.paste(Image.open(path).resize((640, 640)), (1900, 1000))
    return as_camera_jpeg(frame)


def screenshot(path: str) -> bytes:
    """The photo as a quarter of a phone's page of text."""
    page = Image.new("RGB", (720, 1400), "white")
    page.paste(Image.open(path).resize((500, 500)), (60, 240))
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 80, 720, 180), "navy")
    draw.text((30, 105), "Kitchen diary      Search   Log in", "white", font_size=40)
    for line in range(9):
        draw.text((30, 790 + 60 * line), "What we had for breakfast on Sunday", "black", font_size=36)
    return _jpeg(page)


def _jpeg(image: Image.Image) -> bytes:
    image.save(buffer := io.BytesIO(), "JPEG", quality=92)
    return buffer.getvalue()


WAYS: dict[str, Callable[[str], bytes]] = {
    "plain": lambda path: Path(path).read_bytes(),
    "on its side": lambda path: _jpeg(Image.open(path).rotate(90, expand=True)),
    "mirrored": lambda path: _jpeg(ImageOps.mirror(Image.open(path))),
    "far away": far_away,
    "screenshot": screenshot,
}


def _table(name: str, header: str, rows: Callable[[Path], Iterable[Sequence[object]]]) -> Path:
    """`rows` may put files into the table's folder."""
    return kept(name, lambda folder: write_rows(folder / "table.csv", header.split(), rows(folder))) / "table.csv"


def retaken(way: str) -> Path:
    def rows(folder: Path) -> Iterator[tuple[str, str]]:
        for number, query in enumerate(read_queries(data("cartons/test.csv"))[::13]):
            (folder / f"{number}.jpg").write_bytes(WAYS[way](query.link.location))
            yield f"{number}.jpg", query.product

    return _table(f"retaken {way}", "image id", rows)


def close_ups(name: str) -> Path:
    """Each run of three to five labelled packs side by side on a shelf, cut out with a margin."""

    def rows(folder: Path) -> Iterator[tuple[object, ...]]:
        packs = [
            query for query in read_queries(data(name, "shelves.csv")) if query.products and not is_too_small(query)
        ]
        packs.sort(key=lambda pack: pack.box)
        while packs:
            run = [packs.pop(0)]
            for pack in list(packs):
                left, top, right, bottom = run[-1].box
                beside = pack.box[0] < right + (right - left) / 2 and top < (pack.box[1] + pack.box[3]) / 2 < bottom
                if len(run) < 5 and beside and pack.link.location == run[0].link.location:
                    run.append(packs.pop(packs.index(pack)))
            if len(run) >= 3:
                boxes, image = (
                    np.array([pack.box for pack in run]),
                    ImageOps.exif_transpose(Image.open(run[0].link.location)),
                )
                start, end = np.maximum(boxes[:, :2].min(0) - 20, 0), np.minimum(boxes[:, 2:].max(0) + 20, image.size)
                (folder / f"{len(packs)}.jpg").write_bytes(_jpeg(image.crop((*start, *end))))
                shifted = (boxes - np.tile(start, 2)).astype(int).tolist()
                yield from ((f"{len(packs)}.jpg", pack.product, *box) for pack, box in zip(run, shifted, strict=True))

    return _table(f"{name} close-ups", "image id x0 y0 x1 y1", rows)


def varied(paths: list[Path], number: int) -> Image.Image:
    """A different crop, size and shape of a real photo for every number."""
    rng, image = np.random.default_rng(number), Image.open(paths[number % len(paths)]).convert("RGB")
    left, top, right, bottom = rng.uniform(0, 0.15, 4) * (image.size * 2)
    image = image.crop((left, top, image.width - right, image.height - bottom))
    return image.resize(tuple((np.array(image.size) * rng.uniform(0.9, 1.6)).astype(int).tolist()))


def photo_table(count: int) -> Path:
    """A table of so many distinct photos, four to a product."""

    def build(folder: Path) -> None:
        paths = test_photos("cartons", 781) + test_photos("bottles", 253)
        with (folder / "table.csv").open("w", newline="") as file:
            table = csv.writer(file)
            table.writerow(["id", "title", "image"])
            for number in range(count):
                varied(paths, number).save(folder / f"{number}.jpg")
                table.writerow([number // 4, f"Product {number // 4}", f"{number}.jpg"])

    return kept(f"photos-{count}", build) / "table.csv"
