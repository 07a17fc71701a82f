"""How many synthetic views training adds. A small catalog needs many of each photo to learn from, a large one few."""

from collections.abc import Sequence

from packlens.encoder.views import FEW_VIEWS, VIEWS
from packlens.trainer.examples import Example, photographed

_BUDGET = 768  # Views of a whole catalog. Twice as many gain nothing on development photos.


def wanted_views(examples: Sequence[Example]) -> dict[str, int]:
    """The number of views by hash, for the photos that have too few.

    They are for packshots, and for products with one photo. All get as many, since a photo with more draws queries.
    """
    several = photographed(examples)
    needy = {e.hash: len(e.features.views) for e in examples if e.features.packshot or e.product not in several}
    count = min(VIEWS, _BUDGET // max(1, len(needy)))
    return {digest: count for digest, drawn in needy.items() if drawn < count >= FEW_VIEWS}
