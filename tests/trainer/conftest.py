import numpy as np
import pytest

from packlens.encoder.features import Features
from packlens.records import Word
from packlens.trainer.examples import Example

FLAVOURS = ("mango", "cherry", "vanilla", "lemon", "peach", "ginger")


@pytest.fixture(scope="session")
def invent():
    """Makes examples whose photos vary far more with the light than with the product.

    `apart` is how much products differ to the eye. With `worded`, most photos show their product's flavour.
    """

    def make(products=6, photos=20, *, apart=1.0, worded=True, categories=2, width=48, seed=0):
        fixed, rng = np.random.default_rng(99), np.random.default_rng(seed)
        light, centres = fixed.normal(size=(4, width)), fixed.normal(size=(products, width))
        examples = []
        for product in range(products):
            for photo in range(photos):
                visual = 3 + apart * centres[product] + rng.normal(size=4) @ light + rng.normal(size=width)
                texts = ["fresh", FLAVOURS[product % 6], f"lot{rng.integers(99)}"] if worded and photo % 10 else []
                words = tuple(Word(text, (0, 0, 9, 9), 0.9) for text in texts)
                features = Features(visual.astype("f4"), words, (10, 10), np.empty((0, width), "f4"))
                category = f"shelf {product % categories}" if categories else ""
                examples.append(Example(f"{seed}-{product}-{photo}", features, f"p{product:05}", category))
        return examples

    return make
