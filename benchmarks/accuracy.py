"""Accuracy with the defaults on each photo set, beside the image-only peers. Every figure of ours is `evaluate`'s."""

from pathlib import Path
from typing import Any
from unittest import mock

import inputs
import numpy as np
from calibrate import fitted_without
from common import (
    DEVELOPMENT,
    data,
    indexed,
    report,
    run_parts,
    snapshot_of,
    trained,
)
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from packlens import Catalog
from packlens.encoder import calibration
from packlens.encoder.arrays import unit
from packlens.search.evaluation import answers, intervals
from packlens.search.evaluation.intervals import Estimate
from packlens.search.evaluation.outcomes import Outcome
from packlens.search.evaluation.scores import Evaluation
from packlens.trainer.examples import load_examples

SETS = [
    ("cartons/train",),
    ("cartons/packshots",),
    ("apples/train",),
    ("bottles/train",),
    ("beer/catalog", "whisky/bottles"),
]


def evaluated(folder: Path, queries: str | Path) -> Evaluation:
    with Catalog.open(folder) as catalog:
        return catalog.evaluate(queries if isinstance(queries, Path) else data(f"{queries}.csv"), skip_copies=True)


def shown(figures: Any) -> dict[str, str]:
    """Each estimate among an object's fields, as "value (low to high) count/of"."""
    estimates = {name: each for name, each in vars(figures).items() if isinstance(each, Estimate)}
    counts = {name: f" {each.count}/{each.of}" for name, each in estimates.items() if isinstance(each, intervals.Share)}
    return {name: f"{e.value:.1f} ({e.low:.0f} to {e.high:.0f}){counts.get(name, '')}" for name, e in estimates.items()}


def image_only(folder: Path, outcomes: tuple[Outcome, ...]) -> dict[str, float]:
    """Top-1 of the nearest catalog photo, and of a logistic regression, on the same backbone's features."""
    with Catalog.open(folder) as catalog, snapshot_of(catalog) as now:
        examples = load_examples(now.connection, now.model.record.fingerprint, 0)
    level = "product" if any(outcome.query.products for outcome in outcomes) else "category"
    asked = [outcome for outcome in outcomes if level in outcome.ranks]
    truths = [outcome.query.products if level == "product" else outcome.categories for outcome in asked]
    known, queries = (unit(np.stack([each.features.visual for each in side])) for side in (examples, asked))
    labels = np.array([getattr(example, level) for example in examples])
    found = {"nearest photo top1": labels[(queries @ known.T).argmax(1)]}
    if 2 * len(set(labels)) < len(labels):
        regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        found["logistic regression top1"] = regression.fit(known, labels).predict(queries)
    hits = {
        peer: [guess in truth for guess, truth in zip(guesses, truths, strict=True)] for peer, guesses in found.items()
    }
    return {peer: 100 * float(np.mean(right)) for peer, right in hits.items()}


def development() -> None:
    """With the weights that `calibrate.py` fitted without each set."""
    unseen: list[Outcome] = []
    for name, table in DEVELOPMENT.items():
        with mock.patch.dict(calibration.SHIPPED, fitted_without(name)):
            evaluation = evaluated(trained(indexed(f"{name}/catalog")), f"{name}/{table}")
        report(name, **shown(evaluation.answers), **image_only(indexed(f"{name}/catalog"), evaluation.outcomes))
        unseen += evaluation.outcomes
    for band in answers.confidence_bands(unseen):
        report(f"confidence {band.low} to {band.high}", stated=band.stated, **shown(band))


def sets() -> None:
    for tables in SETS:
        evaluation = evaluated(trained(indexed(*tables)), tables[0].partition("/")[0] + "/test")
        figures = {name: evaluation.to_json()[name] for name in ("product", "category", "verdicts", "match_precision")}
        report(" + ".join(tables), **figures, **image_only(indexed(*tables), evaluation.outcomes))


def shelves() -> None:
    for name in ("snacks", "milk"):
        with Catalog.open(trained(indexed(f"{name}/catalog"))) as catalog:
            report(f"{name} shelves", **shown(catalog.evaluate_shelves(data(name, "shelves.csv"))))
            report(f"{name} close-ups", **shown(catalog.evaluate_shelves(inputs.close_ups(name))))


def awkward() -> None:
    """Every thirteenth test photo of `cartons`, as people also send them."""
    folder = trained(indexed("cartons/packshots"))
    plain = evaluated(folder, inputs.retaken("plain")).outcomes
    matched = [
        place for place, outcome in enumerate(plain) if answers.is_matched(outcome) and answers.is_first(outcome)
    ]
    for way in inputs.WAYS:
        evaluation = evaluated(folder, inputs.retaken(way))
        again = [answers.is_matched(o) and answers.is_first(o) for o in map(evaluation.outcomes.__getitem__, matched)]
        report(way, top1=evaluation.answers.top1.value, of=len(plain), matches_kept=f"{sum(again)}/{len(again)}")


if __name__ == "__main__":
    run_parts([development, sets, shelves, awkward])
