"""Trains a catalog's next model with the paper's options: another backbone, ten crops, fine-tuning, checkpoints."""

import dataclasses
import hashlib
from collections.abc import Sequence

import numpy as np

from packlens.encoder.features import Extraction
from packlens.encoder.towers.pretrained import image_tower
from packlens.encoder.words.word_vectors import WordVectors
from packlens.indexer.extract.additions import stored_pixels
from packlens.indexer.extract.missing import extract_missing
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import models
from packlens.records import Progress
from packlens.trainer.adoption import TrainReport
from packlens.trainer.examples import Example
from packlens.trainer.experiment.checkpoint import Checkpoint
from packlens.trainer.experiment.finetune import Tuning
from packlens.trainer.fusion.run import train
from packlens.trainer.recipe import Recipe
from packlens.trainer.train import add_candidate, examples_of, word_vectors

CHECKPOINT = "checkpoint.safetensors"


def train_candidate(
    loader: ModelLoader, recipe: Recipe, resume: bool, progress: Progress, *, reset: bool = False
) -> TrainReport:
    """From the live model's backbone, fine-tuned or not, unless the recipe names one."""
    store = loader.store
    with store.read() as connection:
        earlier = loader.load(connection)
    live = earlier.record
    extraction, fingerprint = live.extraction, live.fingerprint
    seen = extraction
    if recipe.backbone or recipe.ten_crop:
        pretrained = Extraction(reader=extraction.reader).changed(recipe.backbone, None)
        extraction = dataclasses.replace(pretrained if recipe.backbone else extraction, ten_crop=recipe.ten_crop)
    # A network that starts at random and sees the photos themselves needs only their words from the store.
    if extraction != live.extraction and (recipe.closed_form or not recipe.tuned_blocks):
        seen, fingerprint = extraction, _extract(loader, extraction, progress)
    examples = examples_of(loader, seen, recipe, progress)
    vectors = word_vectors(examples, recipe, None if reset else earlier)
    tuning = _tuning(loader, extraction, examples, recipe) if recipe.tuned_blocks else None
    identity = recipe.to_json() | _digests(examples, vectors, tuning.tower.fingerprint() if tuning else fingerprint)
    path = store.folder / CHECKPOINT
    # A run of seconds writes none, and leaves that of an unfinished long run alone.
    checkpoint = Checkpoint(path, identity, resume) if tuning or resume or not recipe.closed_form else None
    run = train(examples, vectors, recipe, progress, tuning, checkpoint)
    if tuning:
        with store.write() as connection:
            extraction = dataclasses.replace(extraction, tuned=models.save_file(connection, tuning.weights()))
        fingerprint = _extract(loader, extraction, progress)
    report = add_candidate(loader, extraction, fingerprint, examples, run)
    if checkpoint:
        path.unlink(missing_ok=True)
    return report


def _extract(loader: ModelLoader, extraction: Extraction, progress: Progress) -> str:
    extractor = loader.extractor(extraction)
    extract_missing(loader.store, extractor.fingerprint, lambda: extractor, progress)
    return extractor.fingerprint


def _tuning(loader: ModelLoader, extraction: Extraction, examples: Sequence[Example], recipe: Recipe) -> Tuning:
    def photo(number: int) -> np.ndarray:
        return stored_pixels(loader.store, examples[number].hash)

    return Tuning(image_tower(extraction.backbone, loader.tuned_weights(extraction)), photo, recipe)


def _digests(examples: Sequence[Example], vectors: WordVectors, backbone: str) -> dict[str, str]:
    """What a run rests on besides its recipe."""
    labels = repr([(example.hash, example.product, example.category, example.features.words) for example in examples])
    contents = {"the photos' digest": labels.encode(), "the word vectors' digest": b"".join(vectors.files.values())}
    digests = {name: hashlib.sha256(content).hexdigest()[:8] for name, content in contents.items()}
    return digests | {"the backbone's fingerprint": backbone}
