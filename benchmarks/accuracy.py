"""Accuracy with the defaults on each photo set, beside the image-only peers. Every figure of ours is `evaluate`'s."""

import contextlib
import functools
import json
import shutil
from pathlib import Path
from typing import Any
from unittest import mock

import inputs
import numpy as np
from common import (
    DEVELOPMENT,
    WORK,
    data,
    indexed,
    keeping,
    kept,
    product_ids,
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
from packlens.encoder.network import Architecture
from packlens.search.assessment import Assessment
from packlens.search.evaluation import answers, intervals
from packlens.search.evaluation.intervals import Estimate
from packlens.search.evaluation.outcomes import Outcome
from packlens.search.evaluation.scores import Evaluation
from packlens.search.photo import looks
from packlens.trainer.examples import load_examples
from packlens.trainer.recipe import Recipe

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


@functools.cache
def developed(name: str) -> Evaluation:
    return evaluated(trained(indexed(f"{name}/catalog")), f"{name}/{DEVELOPMENT[name]}")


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
    """With the shipped weights, and with those that `calibrate.py` fitted without the set."""
    unseen: list[Outcome] = []
    for name in DEVELOPMENT:
        evaluation = developed(name)
        report(name, **shown(evaluation.answers), **image_only(indexed(f"{name}/catalog"), evaluation.outcomes))
        for kind, figures in evaluation.kinds.items():
            report(f"{name}, {kind}", **shown(figures))
        with mock.patch.dict(calibration.SHIPPED, json.loads((WORK / f"without-{name}.json").read_bytes())):
            evaluation = developed.__wrapped__(name)
        absent = {"other brands none": shown(evaluation.kinds["absent"])["absent_none"]} if evaluation.kinds else {}
        report(f"{name}, fitted without it", **shown(evaluation.answers), **absent)
        unseen += evaluation.outcomes
    for band in answers.confidence_bands(unseen):
        report(f"confidence {band.low} to {band.high}, fitted without the set", stated=band.stated, **shown(band))


def sets() -> None:
    for tables in SETS:
        evaluation = evaluated(trained(indexed(*tables)), tables[0].partition("/")[0] + "/test")
        figures = {name: evaluation.to_json()[name] for name in ("product", "category", "verdicts", "match_precision")}
        report(" + ".join(tables), **figures, **image_only(indexed(*tables), evaluation.outcomes))


def crowd() -> None:
    folder = trained(indexed("supermarket/catalog", "spirits/catalog", "cartons/packshots"))
    for queries in ("cartons/test", "spirits/photos"):
        report(f"{queries} in a crowd", **shown(evaluated(folder, queries).answers))


def absent() -> None:
    for third in range(3):
        drop = keeping(lambda place, _, third=third: place % 3 != third)
        folder = trained(indexed("cartons/packshots"), f"third{third}", drop)
        with Catalog.open(folder) as catalog:
            figures = evaluated(folder, inputs.relabelled("cartons", product_ids(catalog))).kinds
        report(f"packshots less third {third}", **{kind: shown(each) for kind, each in figures.items()})
    for table in ("cartons/packshots", "cartons/train"):
        for name in ("apples", "beer"):
            report(
                f"{name} against {table}", **evaluated(trained(indexed(table)), inputs.relabelled(name, [])).verdicts
            )


def descriptor() -> None:
    """The nearest descriptor, against that of the same recipe without words and titles."""

    def wordless(base: Path, folder: Path) -> None:
        with Catalog.open(shutil.copytree(base, folder, dirs_exist_ok=True)) as catalog:
            catalog.train(Recipe(Architecture(branches="visual", fusion="sum")))

    ours, theirs = [], []
    for name in ("spirits", "drinks"):
        visual = kept(f"{name}.visual", functools.partial(wordless, trained(indexed(f"{name}/catalog"))))
        ours += answers.QUESTIONS["nearest"].ask(developed(name).outcomes)
        theirs += answers.QUESTIONS["nearest"].ask(evaluated(visual, f"{name}/{DEVELOPMENT[name]}").outcomes)
    report(
        "descriptor alone",
        fused=100 * np.mean(ours),
        visual=100 * np.mean(theirs),
        **vars(intervals.gain(ours, theirs)),
    )


def ingredients() -> None:
    """Each row does without one kind of evidence, and the other weights stay as they are."""

    def without(*parts: str) -> contextlib.AbstractContextManager:
        rankings = {
            kind: {name: weight for name, weight in weights["ranking"].items() if not any(p in name for p in parts)}
            for kind, weights in calibration.SHIPPED.items()
        }
        return mock.patch.dict(
            calibration.SHIPPED, {k: {**calibration.SHIPPED[k], "ranking": r} for k, r in rankings.items()}
        )

    patches = {
        "the look at the label": mock.patch.object(looks, "at_label", lambda model, look: None),
        "the titles' meaning": without("title"),
        "the words": without("found", "named", "share", "expected", "missing", "stray", "renumbered"),
        "geometry": mock.patch.object(Assessment, "with_geometry", lambda seen, snapshot: seen),
    }
    for ingredient, patch in patches.items():
        with patch:
            figures = {name: developed.__wrapped__(name).answers for name in ("spirits", "drinks", "snacks")}
        top1 = {name: each.top1.value for name, each in figures.items()}
        report(f"without {ingredient}", **top1, spirits_verdicts=shown(figures["spirits"]))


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
    run_parts([development, sets, crowd, absent, descriptor, ingredients, shelves, awkward])
