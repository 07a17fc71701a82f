"""Trains a catalog's next model, and stores it as the candidate. Hold the writer's lock."""

import dataclasses
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import sqlalchemy as sa

from packlens import photos
from packlens.encoder.cache import cached_file
from packlens.encoder.features import Extraction
from packlens.encoder.pretrained import image_tower
from packlens.encoder.word_vectors import TABLE, VOCABULARY, WordVectors
from packlens.indexer import gallery, models, rebuilding
from packlens.indexer.encoders import Encoders
from packlens.indexer.models import Model
from packlens.indexer.store import Store
from packlens.records import Progress
from packlens.trainer.checkpoint import Checkpoint
from packlens.trainer.examples import Example, load_examples
from packlens.trainer.export import export
from packlens.trainer.recipe import Recipe
from packlens.trainer.training import Run, train
from packlens.trainer.tuning import Tuning
from packlens.trainer.vectors import make_word_vectors

CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True)
class TrainReport:
    """`trained` is False where validation was better without training, so the new model is the untrained one.

    `validation` has retrieval mAP by level, "trained" and "untrained", on folds that are hard on purpose.
    """

    photos: int
    trained: bool
    settings: dict[str, Any]
    validation: dict[str, dict[str, float]]


def train_candidate(store: Store, encoders: Encoders, recipe: Recipe, resume: bool, progress: Progress) -> TrainReport:
    """From the live model's backbone, fine-tuned or not, unless the recipe names one."""
    with store.read() as connection:
        live = models.require(connection, "live")
    extraction, fingerprint = live.extraction, live.fingerprint
    if recipe.backbone or recipe.ten_crop:
        pretrained = Extraction(reader=extraction.reader).changed(recipe.backbone, None)
        extraction = dataclasses.replace(pretrained if recipe.backbone else extraction, ten_crop=recipe.ten_crop)
    # A network that starts at random and sees the photos themselves needs only their words from the store.
    if extraction != live.extraction and (recipe.closed_form or not recipe.tuned_blocks):
        fingerprint = _extract(store, encoders, extraction, progress)
    examples = _examples(store, fingerprint, recipe)
    vectors = make_word_vectors(examples, recipe.vectors)
    tuning = _tuning(store, extraction, examples, recipe) if recipe.tuned_blocks else None
    identity = recipe.to_json() | _digests(examples, vectors, tuning.tower.fingerprint() if tuning else fingerprint)
    path = Path(store.folder, CHECKPOINT)
    # A run of seconds writes none, and leaves that of an unfinished long run alone.
    checkpoint = Checkpoint(path, identity, resume) if tuning or resume or not recipe.closed_form else None
    run = train(examples, vectors, recipe, progress, tuning, checkpoint)
    if tuning:
        with store.write() as connection:
            extraction = dataclasses.replace(extraction, tuned=models.save_file(connection, tuning.weights()))
        fingerprint = _extract(store, encoders, extraction, progress)
    trained = _add_candidate(store, extraction, fingerprint, run)
    if checkpoint:
        path.unlink(missing_ok=True)
    record = run.record()
    return TrainReport(len(examples), trained, record["settings"], record["validation"])


def train_like(
    store: Store, source: sa.Connection, model: Model, extraction: Extraction, fingerprint: str, progress: Progress
) -> None:
    """Train a candidate with the recipe and the vector file of `model`, which `source` holds.

    Fine-tuning is not repeated: the default recipe takes its place.
    """
    stored = models.training_record(source, model).get("recipe")
    recipe = Recipe.from_json(stored) if stored and not stored["tuned_blocks"] else Recipe()
    examples = _examples(store, fingerprint, recipe)
    table = {name: models.file(source, model.files[name]) for name in (TABLE, VOCABULARY) if name in model.files}
    vectors = WordVectors(table) if table else make_word_vectors(examples, None)
    _add_candidate(store, extraction, fingerprint, train(examples, vectors, recipe, progress))


def _examples(store: Store, fingerprint: str, recipe: Recipe) -> list[Example]:
    with store.read() as connection:
        examples = load_examples(connection, fingerprint, recipe.seed)
    if not examples:
        raise store.emptiness()
    return examples


def _extract(store: Store, encoders: Encoders, extraction: Extraction, progress: Progress) -> str:
    with store.read() as connection:
        extractor = encoders.extractor_for(connection, extraction)
    rebuilding.extract_missing(store, lambda: extractor, extractor.fingerprint, progress)
    return extractor.fingerprint


def _tuning(store: Store, extraction: Extraction, examples: Sequence[Example], recipe: Recipe) -> Tuning:
    def photo(number: int) -> np.ndarray:
        with store.read() as connection:
            return photos.decode(gallery.image(connection, examples[number].hash)).pixels

    with store.read() as connection:
        tuned = extraction.tuned
        weights = cached_file(tuned, lambda: models.file(connection, tuned)) if tuned else None
    return Tuning(image_tower(extraction.backbone, weights), photo, recipe)


def _digests(examples: Sequence[Example], vectors: WordVectors, backbone: str) -> dict[str, str]:
    """What a run rests on besides its recipe."""
    labels = repr([(example.hash, example.product, example.category, example.features.words) for example in examples])
    contents = {"the photos' digest": labels.encode(), "the word vectors' digest": b"".join(vectors.files.values())}
    digests = {name: hashlib.sha256(content).hexdigest()[:8] for name, content in contents.items()}
    return digests | {"the backbone's fingerprint": backbone}


def _add_candidate(store: Store, extraction: Extraction, fingerprint: str, run: Run) -> bool:
    """With no files, which is the untrained model, where training made validation worse. Says if it has any."""
    files = {} if run.validation.worse else export(run.fitted)
    with store.write() as connection:
        models.add_candidate(connection, extraction, fingerprint, files, run.record())
    return bool(files)
