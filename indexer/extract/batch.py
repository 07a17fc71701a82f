"""One unit of the slow work: a photo's bytes in, its features and bounded copy out."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from packlens import photos
from packlens.encoder.features import Features
from packlens.errors import PacklensError, PhotoError
from packlens.records import Box

if TYPE_CHECKING:
    from packlens.encoder.extractor import Extractor

GPU_BATCH = 32


@dataclass(frozen=True)
class Original:
    """A photo as it came, and the part of it that shows the product."""

    data: bytes
    crop: Box | None = None


@dataclass(frozen=True)
class Extracted:
    features: Features
    jpeg: bytes


Attempt = Extracted | PhotoError


@dataclass(frozen=True)
class Workers:
    """`submit` takes up to `batch` originals at once; `window` batches keep every worker busy."""

    submit: Callable[[Sequence[Original]], "Future[list[Attempt]]"]
    batch: int
    window: int


def extract_batch(extractor: "Extractor", originals: Sequence[Original]) -> list[Attempt]:
    from packlens.encoder.towers.backbone import device

    decoded: list[Any] = []
    for original in originals:
        try:
            decoded.append(photos.decode(original.data, original.crop).pixels)
        except PacklensError as error:
            decoded.append(PhotoError(str(error)))
    good = [pixels for pixels in decoded if not isinstance(pixels, PhotoError)]
    found = iter(extractor.catalog_features(good, device()) if good else ())
    return [p if isinstance(p, PhotoError) else Extracted(next(found), photos.to_jpeg(p)) for p in decoded]
