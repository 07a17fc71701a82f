"""How a photo's parts and its product's title enter the fusion network, and its print joins the result."""

from dataclasses import dataclass, field

import numpy as np
import safetensors.numpy

from packlens.encoder.arrays import unit
from packlens.encoder.features import Features, Title
from packlens.encoder.views import FEW_VIEWS
from packlens.encoder.words.lexicon import Lexicon
from packlens.encoder.words.terms import terms, weighted_terms

_SHARES = ("label", "views", "title", "words")


@dataclass(frozen=True, eq=False)
class Blend:
    """`label` and `views` are weights beside the whole photo's 1, `title` is one beside all of those together, and
    `words` is the print's share of a cosine beside the network's 1. The defaults are an untrained model's.
    """

    label: float = 1.5
    views: float = 2.0
    title: float = 0.0
    words: float = 0.0
    title_centre: np.ndarray = field(default_factory=lambda: np.zeros(1, np.float32))
    lexicon: Lexicon = field(default_factory=Lexicon)

    def visual(self, features: Features, title: Title | None = None) -> np.ndarray:
        """(width,), about as long as the whole photo's feature. A query has no `title`, and a catalog photo does."""
        real = unit(features.real)
        mean = (real[0] + self.label * real[-1]) / (1 + self.label)
        # Only the first views, which a product has from the day it is added, so that training gives none an edge.
        if len(views := features.views[:FEW_VIEWS]):
            mean += (unit(views).mean(0) - mean) * self.views / (1 + self.label + self.views)
        if title and title.meaning is not None:
            mean += self.title * (unit(title.meaning) - self.title_centre)
        return mean * np.linalg.norm(features.visual)

    def descriptor(self, fused: np.ndarray, features: Features, title: Title | None = None) -> np.ndarray:
        """Of unit length, from the network's output."""
        if not self.words:
            return unit(fused)
        weights = {term: weight**0.5 for term, weight in weighted_terms(features.words, (0, 0, *features.size)).items()}
        weights |= {term: weights.get(term, 0) + 1 for term in terms(title.text if title else "")}
        words = self.lexicon.vector(weights)
        # The rest of the print's share goes where no query looks, so that few words make no photo nearer to all.
        rest = np.sqrt(1 - words @ words) * np.array([title is not None, title is None])
        return unit(np.concatenate([unit(fused), self.words**0.5 * np.append(words, rest)]))

    def to_bytes(self) -> bytes:
        arrays = {name: np.atleast_1d(np.float32(getattr(self, name))) for name in (*_SHARES, "title_centre")}
        return safetensors.numpy.save(arrays | {"lexicon": self.lexicon.counts})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Blend":
        arrays = safetensors.numpy.load(data)
        label, views, title, words = (arrays[name].item() for name in _SHARES)
        return cls(label, views, title, words, arrays["title_centre"], Lexicon(arrays["lexicon"]))
