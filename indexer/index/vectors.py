"""The FAISS cosine index over photos, with the columns that filters need. Its kind follows its size."""

import contextlib
import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import faiss
import numpy as np

from packlens.encoder.cache import replacing
from packlens.indexer.index.columns import COLUMNS
from packlens.indexer.store.changes import Revision

EXACT_LIMIT = 20_000  # Photos. Up to here a full scan takes a few milliseconds.
_PROBED_PHOTOS = 36_000  # How many an approximate search visits: about the least for a recall@10 of 0.98.
_FEW = 2000  # A filter that leaves no more photos than this has them all compared.
_TRAINING_PER_LIST = 40
_RANGE_MARGIN = 0.25  # Widens each 8-bit scale beyond the sample, so that later descriptors are not clipped.


@dataclass(frozen=True)
class Neighbours:
    """Photo keys (n,), their products' keys (n,), their cosines (n,) and their families (n,), nearest first."""

    photos: np.ndarray
    products: np.ndarray
    cosines: np.ndarray
    families: np.ndarray


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """FAISS works on this thread alone. After a small job its other threads would spin, and slow the networks."""
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


@dataclass(frozen=True, eq=False)
class Allowed:
    """The photos that pass a filter: a bit for each photo key, and how many are set."""

    bitmap: np.ndarray
    count: int

    @classmethod
    def of(cls, mask: np.ndarray) -> "Allowed":
        return cls(np.packbits(mask, bitorder="little"), int(np.count_nonzero(mask)))

    def has(self, photos: np.ndarray) -> np.ndarray:
        inside = photos < 8 * len(self.bitmap)
        return inside & (self.bitmap[inside * photos // 8] >> photos % 8 & 1 > 0)


def lists_for(photos: int) -> int:
    """The number of inverted lists for so many photos; 0 means an exact index."""
    return (
        0
        if photos <= max(EXACT_LIMIT, _TRAINING_PER_LIST)
        else min(round(2 * math.sqrt(photos)), photos // _TRAINING_PER_LIST)
    )


def training_size(photos: int) -> int:
    return lists_for(photos) * _TRAINING_PER_LIST


class VectorIndex:
    """Not safe to change during a search. Each column is an array indexed by photo key; product 0 is no photo."""

    def __init__(self, index: Any, columns: dict[str, np.ndarray], revision: Revision) -> None:
        self._index, self.columns, self.revision = index, columns, revision

    @classmethod
    def empty(cls, width: int, sample: np.ndarray | None, revision: Revision) -> "VectorIndex":
        """An exact index or, given a `sample` of `training_size` descriptors, an approximate one."""
        index: Any = faiss.IndexIDMap(faiss.IndexFlatIP(width))
        if sample is not None:
            lists = len(sample) // _TRAINING_PER_LIST
            means = faiss.Kmeans(width, lists, niter=6, spherical=True, seed=0, gpu=faiss.get_num_gpus() > 0)
            means.train(sample)
            centres = faiss.IndexFlatIP(width)
            centres.add(np.asarray(means.centroids))
            # An IVF index keeps ids itself; inside an IndexIDMap they go wrong after a removal.
            kind = faiss.ScalarQuantizer.QT_8bit
            index = faiss.IndexIVFScalarQuantizer(centres, width, lists, kind, faiss.METRIC_INNER_PRODUCT)
            index.sq.rangestat_arg = _RANGE_MARGIN
            index.train(sample)
        return cls(index, {name: np.zeros(0, kind) for name, kind in COLUMNS.items()}, revision)

    def __len__(self) -> int:
        return self._index.ntotal

    @property
    def width(self) -> int:
        return self._index.d

    @property
    def lists(self) -> int:
        return getattr(self._index, "nlist", 0)

    @property
    def outgrown(self) -> bool:
        return lists_for(len(self)) > 2 * self.lists

    def add(self, photos: np.ndarray, vectors: np.ndarray, values: dict[str, list[Any]]) -> None:
        room = int(photos.max()) + 1
        for name, column in self.columns.items():
            if room > len(column):
                column = self.columns[name] = np.pad(column, (0, room + room // 8 - len(column)))
            column[photos] = values[name]
        self._index.add_with_ids(vectors, photos)

    def remove_products(self, products: list[int]) -> None:
        photos = np.flatnonzero(np.isin(self.columns["product"], products))
        if len(photos):
            self.columns["product"][photos] = 0
            self._index.remove_ids(photos)

    def nearest(self, vector: np.ndarray, products: int, allowed: Allowed | None = None) -> Neighbours:
        """The nearest allowed photos, enough to show so many products. Variants count as one."""
        available = allowed.count if allowed else len(self)
        options: dict[str, Any] = {}
        if allowed:
            options["sel"] = faiss.IDSelectorBitmap(len(allowed.bitmap), faiss.swig_ptr(allowed.bitmap))
        # A narrow filter leaves few photos in each list, so more lists are searched.
        widening = max(1, len(self) / max(available, 1) / 2) ** 0.4
        count, probed = 8 * products, len(self) if available <= _FEW else _PROBED_PHOTOS * widening
        while True:
            count = max(1, min(count, available))
            if self.lists:
                options["nprobe"] = min(self.lists, math.ceil(self.lists * probed / max(len(self), 1)) or 1)
            parameters = (faiss.SearchParametersIVF if self.lists else faiss.SearchParameters)(**options)
            with one_thread():
                cosines, photos = self._index.search(vector[None], count, params=parameters)
            filled = photos[0] >= 0
            keys = photos[0, filled]
            found = Neighbours(keys, self.columns["product"][keys], cosines[0, filled], self.columns["family"][keys])
            exhausted = count >= available and options.get("nprobe", 0) == self.lists
            if exhausted or len(keys) >= available or len(np.unique(found.families)) >= products:
                return found
            count, probed = 4 * count, 4 * probed

    def save(self, path: Path, model: str) -> None:
        """Write the index and, beside it, the columns with a checksum that ties the two files together."""
        with replacing(path) as draft, draft.open("w+b") as file:
            faiss.write_index(self._index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]
            facts = [model, self.revision.token, str(self.revision.number), str(_checksum(file))]
        with replacing(path.with_suffix(".npz")) as draft, draft.open("wb") as sidecar:
            np.savez(sidecar, facts=facts, allow_pickle=False, **self.columns)

    @classmethod
    def load(cls, path: Path, model: str) -> "VectorIndex | None":
        """None where the files are missing, damaged or another model's."""
        try:
            with np.load(path.with_suffix(".npz")) as sidecar, path.open("rb") as file:
                saved_model, token, number, checksum = sidecar["facts"].tolist()
                if saved_model != model or int(checksum) != _checksum(file):
                    return None
                file.seek(0)
                index = faiss.read_index(faiss.PyCallbackIOReader(file.read))  # type: ignore[attr-defined]
                return cls(index, {name: sidecar[name] for name in COLUMNS}, Revision(int(number), token))
        except (OSError, ValueError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile):
            return None


def _checksum(file: BinaryIO) -> int:
    file.seek(0)
    checksum = 0
    while chunk := file.read(1 << 22):
        checksum = zlib.crc32(chunk, checksum)
    return checksum
