"""Makes the slow steps remember their results on disk, so that a search which has run once takes milliseconds.

The product's own code runs, and only calls to the networks and to the geometry are answered from the store.
"""

import functools
import hashlib
import inspect
import os
import pickle
import sqlite3
import threading
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from common import WORK

from packlens.encoder.towers.backbone import Backbone
from packlens.encoder.towers.detector import Detector
from packlens.encoder.words import reader
from packlens.search.evidence import geometry, overlays, record

_lock = threading.Lock()


def code_digest(*modules: ModuleType) -> str:
    """Changes when their code does."""
    return hashlib.sha256("".join(map(inspect.getsource, modules)).encode()).hexdigest()[:10]


def install() -> None:
    """For this process, and those that it forks."""
    reading, laying = code_digest(reader), code_digest(geometry, overlays)
    one_image = _remembered(Backbone.features, lambda tower, images: (tower.fingerprint, _digest(images[0])))
    Backbone.features = lambda tower, images, _=None: np.concatenate([one_image(tower, [each]) for each in images])
    Detector.__call__ = _remembered(Detector.__call__, lambda _, pixels: _digest(pixels))
    for name in ("read", "read_line"):
        method = _remembered(getattr(reader.PpOcrReader, name), lambda _, px, *more: (reading, _digest(px), more))
        setattr(reader.PpOcrReader, name, method)
    record.lay_over = _remembered(overlays.lay_over, lambda a, b, order, _: (laying, _of(a), _of(b), order))


def _remembered(function: Callable[..., Any], key_of: Callable[..., object]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        key = hashlib.sha256(repr((function.__name__, key_of(*arguments))).encode()).digest()
        with _lock:
            row = _store(os.getpid()).execute("SELECT result FROM calls WHERE key = ?", [key]).fetchone()
        if row:
            return pickle.loads(row[0])
        result = function(*arguments)
        with _lock:
            _store(os.getpid()).execute("REPLACE INTO calls VALUES (?, ?)", [key, pickle.dumps(result)])
        return result

    return call


@functools.cache
def _store(process: int) -> sqlite3.Connection:
    WORK.mkdir(parents=True, exist_ok=True)
    store = sqlite3.connect(WORK / "calls.sqlite", timeout=60, isolation_level=None, check_same_thread=False)
    store.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
    store.execute("CREATE TABLE IF NOT EXISTS calls (key PRIMARY KEY, result)")
    return store


def _digest(pixels: np.ndarray) -> str:
    return f"{pixels.shape} {hashlib.sha1(pixels[::3].tobytes()).hexdigest()}"


@functools.lru_cache(400)
def _of(picture: overlays.Picture) -> object:
    return _digest(picture.pixels()), picture.print
