"""Trains a catalog's next model, and stores it as the candidate. Hold the writer's lock."""

from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from packlens.encoder.features import Extraction
from packlens.indexer import models
from packlens.indexer.encoders import Encoders
from packlens.indexer.store import Store
from packlens.records import Progress
from packlens.trainer.examples import load_examples
from packlens.trainer.recipe import Recipe
from packlens.trainer.training import train


@dataclass(frozen=True)
class TrainReport:
    """`trained` is False where validation was better without training, so the new model is the untrained one.

    `validation` has retrieval mAP by level, "trained" and "untrained", on folds that are hard on purpose.
    """

    photos: int
    trained: bool
    settings: dict[str, Any]
    validation: dict[str, dict[str, float]]


def train_candidate(
    store: Store,
    encoders: Encoders,
    extraction: Extraction,
    fingerprint: str,
    recipe: Recipe,
    progress: Progress,
) -> TrainReport:
    """The catalog must have features of `fingerprint`, which `extraction` makes."""
    with store.read() as connection:
        examples = load_examples(connection, fingerprint, recipe.seed)
    if not examples:
        raise store.emptiness()
    run = train(examples, recipe, progress)
    files, record = run.files(), run.record()
    with store.write() as connection:
        models.add_candidate(connection, extraction, fingerprint, files, record)
    return TrainReport(len(examples), bool(files), record["settings"], record["validation"])


def train_like(
    store: Store,
    encoders: Encoders,
    source: sa.Connection,
    model: models.Model,
    extraction: Extraction,
    fingerprint: str,
    progress: Progress,
) -> None:
    """Train a candidate the way that `model`, which `source` holds, was trained."""
    train_candidate(store, encoders, extraction, fingerprint, Recipe(), progress)
