"""Accuracy with the defaults on each test split, beside the image-only peers, and what each ingredient adds."""

import contextlib
import functools
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from unittest import mock

import numpy as np
from common import data, indexed, removing, report, run_parts, snapshot_of, trained
from inputs import far_away
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from packlens import Catalog, photos
from packlens.encoder import extractor as extraction
from packlens.encoder.arrays import unit
from packlens.encoder.calibration import Calibration
from packlens.encoder.features import Extraction
from packlens.indexer.sources import read_queries
from packlens.search import looks
from packlens.search.evaluation.scores import Evaluation
from packlens.search.evidence import geometry, record
from packlens.trainer.examples import load_examples

SETS = [
    ("cartons/train",),
    ("cartons/packshots",),
    ("apples/train",),
    ("bottles/train",),
    ("beer/catalog", "whisky/bottles"),
]


@contextlib.contextmanager
def remembering(owner: object, name: str, key: Callable[..., Hashable]) -> Iterator[None]:
    """The same photos meet in many catalogs, so what does not depend on the catalog is done once."""
    seen: dict[Hashable, object] = {}
    function = getattr(owner, name)

    def remembered(*arguments: object) -> object:
        known = key(*arguments)
        return seen[known] if known in seen else seen.setdefault(known, function(*arguments))

    with mock.patch.object(owner, name, remembered):
        yield


def digest(pixels: np.ndarray) -> str:
    return photos.content_hash(pixels.tobytes())


def evaluated(folder: Path, queries: str) -> Evaluation:
    with Catalog.open(folder) as catalog:
        return catalog.evaluate(data(queries, "test.csv"))


@functools.cache
def query_features(name: str) -> np.ndarray:
    extractor = extraction.Extractor(Extraction())
    queries = read_queries(data(name, "test.csv"))
    return unit(np.stack([extractor.glance(photos.decode(q.link.location).pixels)[0] for q in queries]))


def image_only(tables: tuple[str, ...]) -> dict[str, float]:
    """Top-1 of the nearest catalog photo, and of a logistic regression, on the same backbone's features."""
    name = tables[0].partition("/")[0]
    with Catalog.open(indexed(*tables)) as catalog, snapshot_of(catalog) as now:
        examples = load_examples(now.connection, now.model.record.fingerprint, 0)
    queries = read_queries(data(name, "test.csv"))
    level = "product" if queries[0].product else "category"
    known, labels = (
        unit(np.stack([e.features.visual for e in examples])),
        np.array([getattr(e, level) for e in examples]),
    )
    truth, asked = [getattr(query, level) for query in queries], query_features(name)
    found = {"nearest photo top1": labels[(asked @ known.T).argmax(1)]}
    if 2 * len(set(labels)) < len(labels):
        regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        found["logistic regression top1"] = regression.fit(known, labels).predict(asked)
    return {peer: 100 * float(np.mean(guesses == truth)) for peer, guesses in found.items()}


def sets() -> None:
    for tables in SETS:
        evaluation = evaluated(trained(indexed(*tables)), tables[0].partition("/")[0])
        report(" + ".join(tables), **evaluation.to_json(), **image_only(tables))


def absent() -> None:
    for third in range(3):
        drop = removing(lambda place, third=third: place % 3 == third)
        folder = trained(indexed("cartons/packshots"), f"third{third}", drop)
        with Catalog.open(folder) as catalog:
            stocked = {listed.product.id for listed in catalog.products().products}
        outcomes = evaluated(folder, "cartons").outcomes
        gone = [o.result.verdict == "match" for o in outcomes if o.query.product not in stocked]
        kept = [o.result.verdict == "match" and o.ranks["product"] == 1 for o in outcomes if o.query.product in stocked]
        report(f"packshots less third {third}", absent_matched=100 * np.mean(gone), rightly_matched=100 * np.mean(kept))
    for table in ("cartons/packshots", "cartons/train"):
        for name in ("apples", "beer"):
            report(f"{name} against {table}", **evaluated(trained(indexed(table)), name).verdicts)


def ingredients() -> None:
    """Each row adds one ingredient to the row above."""
    never = mock.patch.object(record, "with_geometry", lambda now, look, candidates, evidence, places: evidence)
    no_closer = mock.patch.object(looks, "_CLOSER_LOOKS", 0)
    no_words = mock.patch.dict(Calibration.from_json(None).weights, words={})
    for table in ("cartons/packshots", "cartons/train"):
        untrained, model = indexed(table), trained(indexed(table))
        for step, folder, patches in (
            ("views", untrained, (no_words, never, no_closer)),
            ("training", model, (no_words, never, no_closer)),
            ("words", model, (never, no_closer)),
            ("geometry", model, (no_closer,)),
            ("geometry but no words", model, (no_words, no_closer)),
        ):
            with contextlib.ExitStack() as stack:
                for patch in patches:
                    stack.enter_context(patch)
                evaluation = evaluated(folder, "cartons")
            figures = evaluation.to_json()
            report(f"{table} with {step}", top1=figures["product"]["top1"], match=figures["verdicts"]["match"])


def awkward() -> None:
    """Test photos on their side, and small within a 12-megapixel frame, with and without the closer looks."""
    queries = read_queries(data("cartons/test.csv"))[::13]
    shots = {"on its side": lambda path: Image.open(path).rotate(90, expand=True), "far away": far_away}
    with Catalog.open(trained(indexed("cartons/packshots"))) as catalog:
        for name, shoot in shots.items():
            photographed = [(shoot(query.link.location), query.product) for query in queries]

            def top1(photographed: list = photographed) -> float:
                return 100 * np.mean([catalog.search(photo).results[0].id == truth for photo, truth in photographed])

            with mock.patch.object(looks, "_CLOSER_LOOKS", 0):
                plain = top1()
            report(name, queries=len(queries), glance_top1=plain, closer_top1=top1())


if __name__ == "__main__":
    with (
        remembering(extraction.Extractor, "glance", lambda _, pixels: digest(pixels)),
        remembering(geometry, "landmarks", lambda pixels, words: (digest(pixels), words)),
        remembering(geometry, "overlay", lambda *both: both),
    ):
        run_parts([sets, absent, ingredients, awkward])
