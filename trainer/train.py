"""Trains a catalog's next model, and stores it as the candidate. Hold the writer's lock."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from packlens.encoder.calibration import Calibration
from packlens.encoder.features import Extraction, Features
from packlens.encoder.towers.backbone import device
from packlens.encoder.words.word_vectors import TABLE, WordVectors
from packlens.indexer.extract import additions
from packlens.indexer.extract.additions import add_titles
from packlens.indexer.loaded_model import LoadedModel, ModelLoader
from packlens.indexer.store import models, products
from packlens.records import Progress, as_json
from packlens.trainer.adoption import TrainReport
from packlens.trainer.examples import Example, load_examples
from packlens.trainer.fusion.export import export
from packlens.trainer.fusion.run import Run, train
from packlens.trainer.fusion.word_vectors import make_word_vectors
from packlens.trainer.recipe import Recipe
from packlens.trainer.views import wanted_views


def train_candidate(loader: ModelLoader, recipe: Recipe, progress: Progress, *, reset: bool = False) -> TrainReport:
    """On the live model's features."""
    with loader.store.read() as connection:
        live = loader.load(connection)
    return _train(loader, live.record.extraction, recipe, None if reset else live, progress)


def train_like(
    loader: ModelLoader, model: LoadedModel, record: Mapping[str, Any], extraction: Extraction, progress: Progress
) -> None:
    """With the vector file of `model`, and the recipe in its training `record`.

    Fine-tuning is not repeated: the default recipe takes its place.
    """
    stored = record.get("recipe")
    recipe = Recipe.from_json(stored) if stored and not stored["tuned_blocks"] else Recipe()
    _train(loader, extraction, recipe, model, progress)


def _train(
    loader: ModelLoader, extraction: Extraction, recipe: Recipe, earlier: LoadedModel | None, progress: Progress
) -> TrainReport:
    examples = examples_of(loader, extraction, recipe, progress)
    run = train(examples, word_vectors(examples, recipe, earlier), recipe, progress)
    return add_candidate(loader, extraction, loader.extractor(extraction).fingerprint, examples, run)


def word_vectors(examples: Sequence[Example], recipe: Recipe, earlier: LoadedModel | None) -> WordVectors:
    """Those of the recipe's file, or else of the file that an `earlier` model was given, or else the catalog's own."""
    if not recipe.vectors and earlier and TABLE in earlier.record.files:
        return WordVectors(earlier.files())
    return make_word_vectors(examples, recipe.vectors)


def examples_of(loader: ModelLoader, extraction: Extraction, recipe: Recipe, progress: Progress) -> list[Example]:
    """With their titles' meanings, and the views that the run needs. Both are stored for the next run."""
    extractor, store = loader.extractor(extraction), loader.store

    def load() -> list[Example]:
        with store.read() as connection:
            return load_examples(connection, extractor.fingerprint, recipe.seed)

    def with_views(pixels: np.ndarray, features: Features) -> Features:
        return extractor.with_views(pixels, features, max(wanted.values()), device())

    with store.read() as connection:
        keys = products.keys(connection)
    add_titles(store, extractor.fingerprint, lambda: extractor, keys, progress)
    if not (examples := load()):
        raise store.emptiness()
    wanted = wanted_views(examples) if recipe.closed_form else {}
    additions.add(store, extractor.fingerprint, wanted, with_views, "Drawing views", progress)
    return load() if wanted else examples


def add_candidate(
    loader: ModelLoader, extraction: Extraction, fingerprint: str, examples: Sequence[Example], run: Run
) -> TrainReport:
    """With no files, which is the untrained model, where training made validation worse."""
    files, record = {} if run.validation.worse else export(run.fitted), run.record()
    with loader.store.write() as connection:
        model = models.add_candidate(connection, extraction, fingerprint, files, record)
        models.calibrate(connection, model, as_json(Calibration(run.trust)) if files else None)
    return TrainReport(len(examples), bool(files), record["settings"], record["validation"])
