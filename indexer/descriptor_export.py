"""A model's descriptors with their products' ids, as a NumPy archive for other tools."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from packlens.encoder.cache import replacing
from packlens.errors import InvalidError
from packlens.indexer.store import descriptors, gallery
from packlens.indexer.store.database import Connection
from packlens.indexer.store.models import Model


def export_descriptors(connection: Connection, model: Model, path: Path) -> int:
    """Write `descriptors` (n, width), `ids` (n,), `images` (n,) and `model`. Returns n. Private photos are left out."""
    if path.suffix != ".npz":
        raise InvalidError(f"{path}: descriptors are written as a NumPy archive. Give a name that ends in .npz.")
    try:
        with replacing(path) as draft:
            return _write(connection, model, draft)
    except OSError as error:
        raise InvalidError(f"{path}: cannot be written: {error.strerror}.") from error


def _write(connection: Connection, model: Model, path: Path) -> int:
    """An array's header needs its length, so the rows wait in a file. They never fill the memory."""
    ids, images, width = [], [], 0
    with tempfile.TemporaryFile(dir=path.parent) as rows, path.open("w+b") as file:
        for product, digest, vector in _public(connection, model):
            ids.append(product)
            images.append("" if digest == gallery.BLANK else digest)
            width = len(vector)
            rows.write(vector.astype("<f4").tobytes())
        np.savez(file, ids=np.array(ids, str), images=np.array(images, str), model=model.token)
        with zipfile.ZipFile(file, "a") as archive, archive.open("descriptors.npy", "w", force_zip64=True) as array:
            npy.write_array_header_1_0(array, {"descr": "<f4", "fortran_order": False, "shape": (len(ids), width)})
            rows.seek(0)
            shutil.copyfileobj(rows, array)
    return len(ids)


def _public(connection: Connection, model: Model) -> Iterator[tuple[str, str, np.ndarray]]:
    for block in descriptors.blocks(connection, model.key):
        rows = zip(*(block.columns[name] for name in ("private", "id", "hash")), block.vectors, strict=True)
        yield from ((product, digest, vector) for private, product, digest, vector in rows if not private)
