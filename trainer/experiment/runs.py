"""Trains and scores each variant on each split and seed, with the product's own network and loop."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from packlens import photos
from packlens.encoder.blend import Blend
from packlens.encoder.extractor import Extractor
from packlens.encoder.features import Extraction
from packlens.encoder.towers.backbone import device
from packlens.encoder.towers.pretrained import image_tower
from packlens.encoder.words.word_vectors import WordVectors
from packlens.errors import InvalidError
from packlens.indexer.ingest.fetch import Fetcher
from packlens.records import Progress, quiet
from packlens.trainer.examples import Example
from packlens.trainer.experiment.datasets import FOLDS, Dataset, Item
from packlens.trainer.experiment.features import extract
from packlens.trainer.experiment.finetune import Tuning
from packlens.trainer.experiment.scores import MEASURES, Tested
from packlens.trainer.experiment.variants import variants
from packlens.trainer.folds import near_duplicate_groups, validation_folds
from packlens.trainer.fusion.closed_form import Start
from packlens.trainer.fusion.run import fit_all
from packlens.trainer.fusion.selection import Selection, Settings
from packlens.trainer.fusion.trust import Rivalry
from packlens.trainer.fusion.word_vectors import make_word_vectors
from packlens.trainer.recipe import Recipe
from packlens.trainer.views import wanted_views

Sides = tuple[list[Example], list[Example]]


@dataclass(frozen=True)
class Figure:
    """Percent: the mean over seeds of the mean over splits, and the standard deviation over seeds."""

    mean: float
    spread: float


@dataclass(frozen=True)
class Row:
    """`with_words` marks a run trained and tested on the photos with words alone, the paper's asterisk."""

    level: str
    variant: str
    with_words: bool
    figures: dict[str, Figure]


@dataclass(frozen=True)
class Results:
    """`left_out` counts test photos that were not scored because their split also trains on them."""

    backbone: str
    splits: int
    seeds: int
    left_out: int
    rows: tuple[Row, ...]


def run_experiment(
    dataset: Dataset,
    recipe: Recipe,
    *,
    names: tuple[str, ...] = (),
    seeds: int = 3,
    subsets: Sequence[bool] = (False, True),
    reader: str | None = None,
    progress: Progress = quiet,
) -> Results:
    """Run the variants `names`, or all. `subsets` has False for all photos and True for those with words."""
    chosen = variants(recipe, names)
    runs = [(name, worded) for worded in subsets for name in chosen if worded or name != "textual"]
    ten_crop = recipe.ten_crop and not recipe.tuned_blocks  # A tuned backbone crops for itself.
    extraction = dataclasses.replace(Extraction().changed(recipe.backbone, reader), ten_crop=ten_crop)
    fetcher = Fetcher()
    extractor = Extractor(extraction)
    examples = extract(dataset.items, extractor, fetcher, progress)
    links = {example.hash: item.link for item, example in examples.items()}

    def pixels(example: Example) -> np.ndarray:
        link = links[example.hash]
        return photos.decode(fetcher.fetch(link.location).data or b"", link.crop).pixels

    @functools.cache
    def with_views(example: Example, count: int) -> Example:
        return dataclasses.replace(
            example, features=extractor.with_views(pixels(example), example.features, count, device())
        )

    splits = list(_splits(dataset, examples, recipe, with_views))
    scores: dict[tuple[str, str, bool], dict[int, list[tuple[float, ...]]]] = defaultdict(lambda: defaultdict(list))
    done, left_out = itertools.count(1), 0
    for train, test in splits:
        learnt = {example.hash for example in train}
        unseen = [example for example in test if example.hash not in learnt]
        left_out += len(test) - len(unseen)
        vectors = make_word_vectors(train, recipe.vectors)
        benches = {worded: _bench((train, unseen), worded, vectors, recipe) for worded in subsets}
        for (name, worded), seed in itertools.product(runs, range(recipe.seed, recipe.seed + seeds)):
            if bench := benches[worded]:
                tested = bench.run(dataclasses.replace(chosen[name], seed=seed), extraction.backbone, pixels, progress)
                for level, figures in tested.scores(dataset.levels).items():
                    scores[level, name, worded][seed].append(figures)
            progress("Running", next(done), len(splits) * len(runs) * seeds)
    if not scores:
        raise InvalidError("There is nothing to score: that needs two classes to learn, and other photos to test.")
    rows = [Row(*key, _figures(by_seed)) for key, by_seed in scores.items()]
    rows.sort(key=lambda row: dataset.levels.index(row.level))
    return Results(extraction.backbone, len(splits), seeds, left_out, tuple(rows))


@dataclass(frozen=True, eq=False)
class _Bench:
    """What the variants share on one split: its photos, and the settings that `train` would pick on them."""

    start: Start
    test: list[Example]
    vectors: WordVectors
    settings: Settings | None
    blend: Blend

    def run(self, recipe: Recipe, backbone: str, pixels: Callable[[Example], np.ndarray], progress: Progress) -> Tested:
        train = self.start.examples
        if not recipe.tuned_blocks:
            return Tested(
                fit_all(self.start, self.vectors, recipe, self.settings, self.blend, quiet)[0], train, self.test
            )
        tuning = Tuning(image_tower(backbone), lambda number: pixels(train[number]), recipe)
        fitted, _ = fit_all(self.start, self.vectors, recipe, self.settings, Blend(), progress, tuning)

        def anew(example: Example) -> Example:
            visual = tuning.feature(pixels(example), recipe.ten_crop)
            return example.with_features(visual=visual, views=(), label=None)

        return Tested(fitted, list(map(anew, train)), list(map(anew, self.test)))


def _bench(sides: Sides, worded: bool, vectors: WordVectors, recipe: Recipe) -> _Bench | None:
    """None where the photos leave nothing to learn or to test."""
    train, test = ([e for e in side if not worded or vectors.tokens(e.features.words, recipe.words)] for side in sides)
    if not (train and test and (start := Start(train)).learnable):
        return None
    blend = Rivalry(train).blend()
    settings = Selection(validation_folds(train), vectors, recipe, blend).settings if recipe.closed_form else None
    return _Bench(start, test, vectors, settings, blend)


def _splits(
    dataset: Dataset, examples: Mapping[Item, Example], recipe: Recipe, with_views: Callable[[Example, int], Example]
) -> Iterator[Sides]:
    splits = dataset.splits or _folds(dataset.whole, examples, dataset.levels[0])
    for train, test in splits:
        learnt = [examples[item] for item in train]
        if recipe.closed_form:
            wanted = wanted_views(learnt)
            learnt = [with_views(each, wanted[each.hash]) if each.hash in wanted else each for each in learnt]
        else:  # The paper has neither synthetic views nor a label's crop.
            learnt = list(map(_alone, learnt))
        yield learnt, [_alone(examples[item]) for item in test]


def _alone(example: Example) -> Example:
    return example.with_features(views=(), label=None)


def _folds(items: Sequence[Item], examples: Mapping[Item, Example], level: str) -> list[tuple[list[Item], list[Item]]]:
    """Each class is dealt evenly over the folds, in the order of its photos' hashes. Near-duplicates stay together."""
    groups = near_duplicate_groups([examples[item] for item in items])
    fold_of: dict[int, int] = {}
    for row in sorted(range(len(items)), key=lambda row: (getattr(items[row], level), examples[items[row]].hash)):
        fold_of.setdefault(groups[row], len(fold_of) % FOLDS)
    dealt = [(item, fold_of[group]) for item, group in zip(items, groups, strict=True)]
    return [
        ([item for item, fold in dealt if fold != held], [item for item, fold in dealt if fold == held])
        for held in range(FOLDS)
    ]


def _figures(by_seed: Mapping[int, list[tuple[float, ...]]]) -> dict[str, Figure]:
    means = np.array([np.mean(of_splits, 0) for of_splits in by_seed.values()])
    return {
        name: Figure(round(float(values.mean()), 2), round(float(values.std(ddof=min(1, len(values) - 1))), 2))
        for name, values in zip(MEASURES, means.T, strict=True)
    }
