"""Measures, without a labelled photo, how far a catalog's titles and words tell its look-alikes apart."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from packlens.encoder.arrays import unit
from packlens.encoder.blend import Blend
from packlens.encoder.words.lexicon import Lexicon
from packlens.encoder.words.terms import terms
from packlens.trainer.examples import Example
from packlens.trainer.fusion.discriminant import nearest_others

_RIVALS = 4
_TRIED = 500  # Products.
# The most that a catalog's titles and its print get, and the least for print. Chosen on development photos.
_TITLE, _WORDS, _LEAST_WORDS = 0.3, 0.35, 0.05


class Rivalry:
    """A photo of each product, and the products that look most like it.

    `titles` and `words` are from 0 to 1: how often a photo's meaning, and its print, pick its own title among those.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = list({example.product: example for example in examples}.values())
        self.lexicon = _lexicon(examples)
        visuals = unit(np.stack([unit(example.features.real).mean(0) for example in self.examples]))
        others = nearest_others(visuals - visuals.mean(0), _RIVALS)[:_TRIED]
        self.rivals = np.column_stack([np.arange(len(others)), others])
        """(tried, 1 + rivals): places in `examples`. Each row starts with the product itself."""
        meanings = [np.zeros_like(visuals[0]) if e.title.meaning is None else e.title.meaning for e in self.examples]
        self._meanings = unit(np.stack(meanings))
        self.titles = self._picks_own(visuals, self._meanings)
        printed = [self.lexicon.vector(dict.fromkeys(_printed(example), 1)) for example in self.examples[:_TRIED]]
        named = [self.lexicon.vector(dict.fromkeys(terms(example.title.text), 1)) for example in self.examples]
        self.words = self._picks_own(np.stack(printed), np.stack(named))

    def blend(self) -> Blend:
        return Blend(
            title=_TITLE * self.titles**2,
            words=max(_LEAST_WORDS, _WORDS * self.words**2),
            title_centre=self._meanings.sum(0) / max(1, self._meanings.any(1).sum()),
            lexicon=self.lexicon,
        )

    def _picks_own(self, photos: np.ndarray, titles: np.ndarray) -> float:
        """How often a photo's own title beats its rivals', beyond chance. Products without a title are left out."""
        scores = np.einsum("pw,prw->pr", photos[: len(self.rivals)], titles[self.rivals])
        titled = titles[: len(scores)].any(1)
        won = (scores[:, :1] > scores[:, 1:]).all(1)[titled]
        chance = 1 / (1 + _RIVALS)
        # One won and one lost in advance, so that a handful of products prove little.
        return round(max(0.0, ((won.sum() + 1) / (len(won) + 2) - chance) / (1 - chance)), 3) if len(won) else 0.0


def _printed(example: Example) -> list[str]:
    return [term for word in example.features.words for term in terms(word.text)]


def _lexicon(examples: Sequence[Example]) -> Lexicon:
    products = defaultdict[str, set[str]](set)
    for example in examples:
        products[example.product].update(terms(example.title.text), _printed(example))
    return Lexicon.of(products.values())
