"""Trains a catalog's next model, and stores it as the candidate. Hold the writer's lock."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from packlens.encoder.features import Extraction
from packlens.encoder.word_vectors import TABLE, WordVectors
from packlens.indexer.loaded_model import LoadedModel, ModelLoader
from packlens.indexer.store import models, products
from packlens.records import Progress
from packlens.trainer.examples import Example, load_examples
from packlens.trainer.fusion.export import export
from packlens.trainer.fusion.run import Run, train
from packlens.trainer.fusion.word_vectors import make_word_vectors
from packlens.trainer.recipe import Recipe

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
    examples = examples_of(loader, live.fingerprint, recipe)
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
    examples = examples_of(loader, fingerprint, recipe)
    vectors = WordVectors(files) if TABLE in files else make_word_vectors(examples, None)
    add_candidate(loader, extraction, fingerprint, examples, train(examples, vectors, recipe, progress))


def examples_of(loader: ModelLoader, fingerprint: str, recipe: Recipe) -> list[Example]:
    with loader.store.read() as connection:
        examples = load_examples(connection, fingerprint, recipe.seed)
    if not examples:
        raise loader.store.emptiness()
    return examples


def add_candidate(
    loader: ModelLoader, extraction: Extraction, fingerprint: str, examples: Sequence[Example], run: Run
) -> TrainReport:
    """With no files, which is the untrained model, where training made validation worse."""
    files, record = {} if run.validation.worse else export(run.fitted), run.record()
    many = [name for name, count in Counter(each.product for each in examples).items() if files and count >= _MANY]
    with loader.store.write() as connection:
        model = models.add_candidate(connection, extraction, fingerprint, files, record)
        models.mark_learnt(connection, model, [stored.key for stored in products.by_ids(connection, many).values()])
    return TrainReport(len(examples), bool(files), record["settings"], record["validation"])
