"""Large inputs made from the real photos."""

import csv
import io
from pathlib import Path

import numpy as np
from common import data, kept
from PIL import Image, ImageFilter

from packlens.indexer.sources import read_queries


def test_photos(name: str, count: int, offset: int = 0) -> list[Path]:
    """So many photos, spread evenly over a test split."""
    queries = read_queries(data(name, "test.csv"))
    return [Path(query.link.location) for query in queries[offset :: max(1, len(queries) // count)][:count]]


def as_camera_jpeg(image: Image.Image) -> bytes:
    """With sensor noise, so that the file is as large and as slow to decode as a phone's: about 3 MB."""
    noise = np.random.default_rng(0).integers(-5, 6, (image.height, image.width, 1), np.int16)
    buffer = io.BytesIO()
    Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8)).save(buffer, "JPEG", quality=92)
    return buffer.getvalue()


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
