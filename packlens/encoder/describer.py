"""Turns features into descriptors with a model's exported fusion network. Without one, they are the features."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import openvino as ov

from packlens.encoder.arrays import unit
from packlens.encoder.blend import Blend
from packlens.encoder.features import Features, Title
from packlens.encoder.runtime import FULL_PRECISION, Network
from packlens.encoder.words.word_vectors import WordRule, WordVectors
from packlens.records import Word

GRAPH, WEIGHTS, RULE, TEXT_MAP, BLEND = "network.xml", "network.bin", "word-rule.json", "text-map", "blend.safetensors"


@dataclass(frozen=True, eq=False)
class Description:
    """A unit-length descriptor, and the photo's words with their attention weights."""

    descriptor: np.ndarray
    words: tuple[Word, ...]


class Describer:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._network = None
        self._text_map = files.get(TEXT_MAP)
        self.blend = Blend.from_bytes(files[BLEND]) if BLEND in files else Blend()
        if GRAPH in files:
            self._network = Network(ov.Core().read_model(files[GRAPH], files[WEIGHTS]), FULL_PRECISION)
            self._vectors = WordVectors(files)
            self._rule = WordRule(**json.loads(files[RULE]))

    def describe(self, features: Features, title: Title | None = None) -> Description:
        """Of a query or, with its product's `title`, of a catalog photo."""
        visuals = self.blend.visual(features, title)[None]
        weights = np.full(len(features.words), 1 / max(1, len(features.words)))
        if self._network:
            tokens = self._vectors.tokens(features.words, self._rule)
            vectors = np.zeros((1, self._rule.limit, self._vectors.width), np.float32)
            confidence = np.zeros(vectors.shape[:2], np.float32)
            for place, token in enumerate(tokens):
                vectors[:, place], confidence[:, place] = self._vectors[token.term], token.confidence
            visuals, attention = self._network(visuals, vectors, confidence)
            owners = np.array([token.word for token in tokens], int)
            weights = np.bincount(owners, attention[0, : len(tokens)], len(features.words))
        words = (dataclasses.replace(word, weight=float(w)) for word, w in zip(features.words, weights, strict=True))
        return Description(self.blend.descriptor(visuals[0], features, title), tuple(words))

    def of_text(self, feature: np.ndarray, width: int) -> np.ndarray | None:
        """A vector (width,) that finds the descriptors of photos near a text tower's feature, if the model can."""
        if not self._network:
            return unit(feature)
        if not self._text_map:
            return None
        unwhitening = np.frombuffer(self._text_map, "<f4").reshape(len(feature), -1)
        return unit(np.pad(unwhitening @ feature, (0, width - len(feature))))
