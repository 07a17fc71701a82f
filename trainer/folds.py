"""Validation folds that do not flatter: photos that look alike stay on one side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy

from packlens.encoder.arrays import unit
from packlens.trainer.examples import Example

FOLDS = 3
_NEAR_DUPLICATE = 0.9  # Centred cosine. Frames of one burst lie above it; two visits to a shop, below.
_HELD_VIEWS = 3
_ONE_FOLD_FROM = 6000  # Photos and views. From here a single fold has queries enough.


@dataclass(frozen=True)
class Fold:
    """`queries` are held-out photos. `views` are held-out synthetic views of the packshots in `catalog`."""

    catalog: list[Example]
    queries: list[Example]
    views: list[Example]


def near_duplicate_groups(examples: Sequence[Example]) -> np.ndarray:
    """(examples,): one number for all photos that a chain of near-duplicates joins."""
    features = unit(np.stack([example.features.visual for example in examples]))
    features = unit(features - features.mean(0) * np.float32(0.98))
    blocks = np.array_split(features, 1 + len(features) // 1024)
    close = sparse.vstack([sparse.csr_array(block @ features.T >= _NEAR_DUPLICATE) for block in blocks])
    return sparse.csgraph.connected_components(close, directed=False)[1]


def fold_numbers(examples: Sequence[Example], folds: int = FOLDS) -> np.ndarray:
    """(examples,): the fold in which each photo is held out, or -1 for never.

    A product's photos are clustered, because photos of one visit look alike and a random cut would put some on
    each side. A product with one photo is held out whole, within its category.
    """
    groups = near_duplicate_groups(examples)
    groups_of_product = defaultdict(set)
    for example, group in zip(examples, groups, strict=True):
        groups_of_product[example.product].add(group)
    strata: dict[tuple[str, str], dict[int, np.ndarray]] = defaultdict(dict)
    for example, group in zip(examples, groups, strict=True):
        several = len(groups_of_product[example.product]) > 1
        if several or example.category:
            stratum = ("product", example.product) if several else ("category", example.category)
            strata[stratum].setdefault(group, unit(example.features.visual))
    fold_of_group = np.full(groups.max() + 1, -1)
    for turn, ((level, _), members) in enumerate(sorted(strata.items())):
        if len(members) < 2:
            continue
        parts = np.arange(len(members)) * folds // len(members)
        if level == "product":
            parts = hierarchy.fcluster(hierarchy.ward(np.stack(list(members.values()))), folds, "maxclust")
        fold_of_group[list(members)] = (parts + turn) % folds
    return fold_of_group[groups]


def validation_folds(examples: Sequence[Example]) -> list[Fold]:
    numbers = fold_numbers(examples)
    # The views of a few stray packshots say nothing of the catalog.
    held_views = _HELD_VIEWS if 2 * sum(len(example.features.views) > 0 for example in examples) >= len(examples) else 0
    folds = []
    for held in range(FOLDS):
        catalog, queries, views = [], [], []
        for example, number in zip(examples, numbers, strict=True):
            own = example.features.views
            if number == held:
                queries.append(example.with_features(views=own[:0], label=None))  # As at a first glance.
                continue
            spare = np.isin(np.arange(len(own)), range(held, FOLDS * held_views, FOLDS))
            catalog.append(example.with_features(views=own[~spare]))
            # A view has its packshot's words to the letter, which no shopper's photo does: it goes without.
            views += [example.with_features(visual=view, views=own[:0], words=(), label=None) for view in own[spare]]
        if catalog and (queries or views):
            folds.append(Fold(catalog, queries, views))
    return folds[:1] if sum(len(example.features.visuals) for example in examples) >= _ONE_FOLD_FROM else folds
