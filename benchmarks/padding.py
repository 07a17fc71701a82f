"""Pads the trained cartons catalog to any size, writing straight to its store.

A made-up product is a real photo's descriptor, moved part of the way to another real one, with noise; its photos
scatter around that. Its label has real words and made-up ones. No figure here rests on uniform noise.
"""

import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
from common import indexed, kept, snapshot_of, trained

from packlens import Catalog, photos
from packlens.encoder.arrays import unit
from packlens.encoder.words.terms import terms
from packlens.indexer.store import changes
from packlens.indexer.store.database import DATABASE, batches
from packlens.indexer.store.gallery import to_blob
from packlens.trainer.examples import load_examples

REAL_PHOTOS = 864
BRANDS = 100  # So a brand is a 1% filter. Prices are even from 0 to 100, so a maximum of 50 is a 50% filter.


def perturbed(vectors: np.ndarray, distance: float, rng: np.random.Generator) -> np.ndarray:
    return unit(unit(vectors) + distance * unit(rng.standard_normal(vectors.shape, np.float32)))


def padded(total_photos: int, photos_per_product: int) -> Path:
    def build(folder: Path) -> None:
        shutil.copytree(trained(indexed("cartons/train")), folder, dirs_exist_ok=True)
        with Catalog.open(folder) as catalog:
            _pad(catalog, (total_photos - REAL_PHOTOS) // photos_per_product, photos_per_product)
            catalog.warm_up()

    return kept(f"padded-{total_photos}-by-{photos_per_product}", build)


def _pad(catalog: Catalog, count: int, each: int) -> None:
    examples, jpegs = [], []
    for table in ("cartons/train", "bottles/train", "apples/train"):
        with Catalog.open(indexed(table)) as source, snapshot_of(source) as now:
            examples += load_examples(now.connection, now.model.record.fingerprint, 0)
            jpegs += [photos.to_jpeg(photos.decode(source.image(e.hash)).pixels, 48) for e in examples[len(jpegs) :]]
    with snapshot_of(catalog) as now:
        model, real = now.model.record, np.stack([now.model.network.describe(e.features).descriptor for e in examples])
    visual = unit(np.stack([example.features.visual for example in examples]))
    labels = [list(dict.fromkeys(t for word in e.features.words for t in terms(word.text)))[:4] for e in examples]
    rng = np.random.default_rng(0)
    made_up = ["".join(word) for word in rng.choice(list("aeioubdgklmnprst"), (200_000, 7))]
    database = sqlite3.connect(catalog.folder / DATABASE)
    database.execute("PRAGMA cache_size = -1000000")

    def insert(table: str, columns: str, rows: list) -> None:
        database.executemany(f"INSERT INTO {table} ({columns}) VALUES ({','.join('?' * len(rows[0]))})", rows)

    for keys in batches(range(10_000, 10_000 + count), 5000):
        first, second = rng.integers(len(real), size=(2, len(keys)))
        descriptors, visuals = (
            perturbed(perturbed(0.7 * of[first] + 0.3 * of[second], far, rng).repeat(each, 0), far / 2, rng)
            for of, far in ((real, 0.8), (visual, 0.4))
        )
        names = [[made_up[word] for word in row] for row in rng.integers(len(made_up), size=(len(keys), 3))]
        described = zip(keys, names, first, rng.uniform(0, 100, len(keys)), strict=True)
        insert(
            "products",
            "key, id, title, brand, category, price, currency, barcode, url, description, attributes, source",
            [
                (
                    k,
                    f"p{k}",
                    " ".join(n),
                    f"brand{k % BRANDS}",
                    examples[s].category,
                    f"{p:.2f}",
                    *[""] * 4,
                    "{}",
                    "pad",
                )
                for k, n, s, p in described
            ],
        )
        titled = zip(keys, names, visuals[::each], strict=True)
        insert(
            "titles",
            "product, fingerprint, text, meaning",
            [(k, model.fingerprint, f"brand{k % BRANDS} {' '.join(n)}", to_blob(v)) for k, n, v in titled],
        )
        words = zip(keys, names, first, strict=True)
        insert(
            "terms",
            "model, product, term, weight",
            [(model.key, k, t, 1) for k, n, s in words for t in {*n, *labels[s]}],
        )
        shots = [(key * each + n, key, f"{key * each + n:064x}") for key in keys for n in range(each)]
        insert("photos", "key, product, hash", shots)
        insert("images", "hash, jpeg", [(shot[2], jpegs[s]) for shot, s in zip(shots, first.repeat(each), strict=True)])
        read = [json.dumps([[term, [8, 8, 40, 20], 0.9] for term in labels[s]]) for s in first.repeat(each)]
        insert(
            "features",
            "hash, fingerprint, visual, views, words, size",
            [
                (s[2], model.fingerprint, to_blob(v), b"", w, "[48,48]")
                for s, v, w in zip(shots, visuals, read, strict=True)
            ],
        )
        rows = [(model.key, shot[0], to_blob(vector)) for shot, vector in zip(shots, descriptors, strict=True)]
        insert("descriptors", "model, photo, vector", rows)
        database.commit()
    # A new history, so that the index is built afresh.
    database.execute("DELETE FROM changes")
    database.commit()
    database.close()
    with catalog._store.write() as connection:
        changes.log(connection, [1])
