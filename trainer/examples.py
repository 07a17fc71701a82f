"""The labelled photos that a run learns from, as arrays."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from packlens.encoder.features import Features, Title
from packlens.encoder.words.word_vectors import WordRule, WordVectors
from packlens.indexer.store import gallery, products, titles
from packlens.indexer.store.database import Connection, batches

MAX_VISUALS = (
    20_000  # Photos, labels and views in one run. A larger catalog is sampled, so time and memory are bounded.
)
_MAX_PHOTOS_PER_PRODUCT = 1000


@dataclass(frozen=True, eq=False)
class Example:
    """A catalog photo. A missing category is empty."""

    hash: str
    features: Features
    product: str
    category: str
    title: Title = field(default_factory=Title)

    def with_features(self, **changes: object) -> "Example":
        return dataclasses.replace(self, features=dataclasses.replace(self.features, **changes))  # type: ignore[arg-type]


def load_examples(connection: Connection, fingerprint: str, seed: int) -> list[Example]:
    """The catalog's photos, or those of a seeded sample of its products, in an order that imports do not affect."""
    ids = sorted(products.ids(connection))
    rng = np.random.default_rng(seed)
    examples: list[Example] = []
    visuals, names, taken = 0, dict[int, str](), set[tuple[str, str]]()
    for chunk in batches((ids[place] for place in rng.permutation(len(ids))), 100):
        stored = products.by_ids(connection, chunk)
        photos = gallery.photos_of(connection, [entry.key for entry in stored.values()])
        named = titles.of_products(connection, fingerprint, photos)
        for entry in map(stored.__getitem__, chunk):
            if visuals >= MAX_VISUALS:
                return examples
            hashes = sorted({photo.hash for photo in photos[entry.key]} - {gallery.BLANK})[:_MAX_PHOTOS_PER_PRODUCT]
            found, product = gallery.features_of(connection, hashes, fingerprint), entry.product
            # Variants are one product to a photo, which they often share.
            name = names.setdefault(entry.family, product.id)
            title, category = named.get(entry.key) or Title(product.name), products.folded(product.category)
            new = [digest for digest in hashes if (name, digest) not in taken]
            taken.update((name, digest) for digest in new)
            examples += [Example(digest, found[digest], name, category, title) for digest in new]
            visuals += sum(len(found[digest].visuals) for digest in new)
    return examples


def photographed(examples: Sequence[Example]) -> set[str]:
    """The products that have several photos."""
    return {product for product, count in Counter(example.product for example in examples).items() if count > 1}


def class_numbers(examples: Sequence[Example], level: str) -> np.ndarray:
    """(examples,): each one's class at a level, numbered from 0 in sorted order; -1 where it has no label."""
    names = [getattr(example, level) for example in examples]
    numbers = {name: number for number, name in enumerate(sorted(set(names) - {""}))}
    return np.array([numbers.get(name, -1) for name in names], int)


class Inputs:
    """The network's inputs, one row per visual feature: a photo itself or one of its synthetic views."""

    def __init__(self, examples: Sequence[Example], vectors: WordVectors, rule: WordRule) -> None:
        visuals = [example.features.visuals for example in examples]
        self.visual = torch.from_numpy(np.concatenate(visuals))
        self.photo = torch.from_numpy(np.repeat(np.arange(len(visuals)), [len(rows) for rows in visuals]))
        tokens = [vectors.tokens(example.features.words, rule) for example in examples]
        rows: dict[str, int] = {}
        self.most_words = max(1, *map(len, tokens))
        numbers = np.zeros((len(examples), self.most_words), np.int64)
        confidence = np.zeros(numbers.shape, np.float32)
        for photo, its_tokens in enumerate(tokens):
            for place, token in enumerate(its_tokens):
                numbers[photo, place] = rows.setdefault(token.term, len(rows) + 1)
                confidence[photo, place] = token.confidence
        self._table = torch.from_numpy(np.stack([np.zeros(vectors.width, np.float32), *(vectors[t] for t in rows)]))
        self._numbers, self._confidence = torch.from_numpy(numbers), torch.from_numpy(confidence)

    def __len__(self) -> int:
        return len(self.visual)

    def batch(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Visual features (rows, D), word vectors (rows, N, E) and confidences (rows, N), 0 for padding."""
        photos = self.photo[rows]
        return self.visual[rows], functional.embedding(self._numbers[photos], self._table), self._confidence[photos]
