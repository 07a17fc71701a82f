"""Trains a catalog's next model, and stores it as the candidate. Hold the writer's lock."""

import dataclasses
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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
from packlens.indexer.store.database import Store
from packlens.records import Progress, as_json
from packlens.search.evidence import geometry
from packlens.trainer.examples import Example, load_examples
from packlens.trainer.fusion.export import export
from packlens.trainer.fusion.run import Run, train
from packlens.trainer.fusion.trust import Rivalry
from packlens.trainer.fusion.word_vectors import make_word_vectors
from packlens.trainer.recipe import Recipe
from packlens.trainer.views import wanted_views

_OVERLAID_PAIRS = 16
_MANY = 5  # Photos of one product, from which on it counts as learnt.


@dataclass(frozen=True)
class TrainReport:
    """`trained` is False where validation was better without training, so the new model is the untrained one.

    `validation` has retrieval mAP by level, "trained" and "untrained", on folds that are hard on purpose.
    """

    photos: int
    trained: bool
    settings: dict[str, Any]
    validation: dict[str, dict[str, float]]


def train_candidate(loader: ModelLoader, recipe: Recipe, progress: Progress) -> TrainReport:
    """On the live model's features."""
    with loader.store.read() as connection:
        live = loader.load(connection).record
    examples = examples_of(loader, live.extraction, recipe, progress)
    run = train(examples, make_word_vectors(examples, recipe.vectors), recipe, progress)
    return add_candidate(loader, live.extraction, live.fingerprint, examples, run)


def train_like(
    loader: ModelLoader, model: LoadedModel, record: Mapping[str, Any], extraction: Extraction, progress: Progress
) -> None:
    """With the vector file of `model`, and the recipe in its training `record`.

    Fine-tuning is not repeated: the default recipe takes its place.
    """
    stored, files, fingerprint = record.get("recipe"), model.files(), loader.extractor(extraction).fingerprint
    recipe = Recipe.from_json(stored) if stored and not stored["tuned_blocks"] else Recipe()
    examples = examples_of(loader, extraction, recipe, progress)
    vectors = WordVectors(files) if TABLE in files else make_word_vectors(examples, None)
    add_candidate(loader, extraction, fingerprint, examples, train(examples, vectors, recipe, progress))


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
    many = [name for name, count in Counter(each.product for each in examples).items() if files and count >= _MANY]
    trust = dataclasses.replace(run.trust, geometry=_geometry_trust(loader.store, run.rivalry))
    with loader.store.write() as connection:
        model = models.add_candidate(connection, extraction, fingerprint, files, record)
        models.calibrate(connection, model, as_json(Calibration(trust)) if files else None)
        models.mark_learnt(connection, model, [stored.key for stored in products.by_ids(connection, many).values()])
    return TrainReport(len(examples), bool(files), record["settings"], record["validation"])


def _geometry_trust(store: Store, rivalry: Rivalry) -> float:
    """How seldom the nearest other product can be laid over a product. Where it can, alignment proves little."""

    def aligns(pair: np.ndarray) -> bool:
        photos = (additions.stored_pixels(store, rivalry.examples[place].hash) for place in pair)
        return geometry.overlay(*map(geometry.landmarks, photos)).inliers > 0

    pairs = rivalry.rivals[: _OVERLAID_PAIRS * (len(rivalry.examples) > 1), :2]
    return round(1 - (sum(map(aligns, pairs)) + 1) / (len(pairs) + 2), 3)
