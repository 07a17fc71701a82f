"""The paper's baselines and ablations, each a change to one recipe."""

import dataclasses
from typing import Any

from packlens.errors import InvalidError
from packlens.trainer.recipe import Recipe

# Changes to the architecture, then to the rest of the recipe.
_CHANGES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "visual": ({"branches": "visual"}, {}),
    "textual": ({"branches": "textual", "pooling": "average"}, {"tuned_blocks": 0}),
    "average-pooling": ({"pooling": "average"}, {}),
    "single-supervision": ({}, {"branch_weight": 0.0}),
    "concatenation": ({"fusion": "concat"}, {}),
    "sum": ({"fusion": "sum"}, {}),
    "gated-unit": ({"fusion": "gated"}, {}),
    "confidence-weighted": ({"pooling": "confidence"}, {}),
    "full": ({}, {}),
}


def variants(recipe: Recipe, names: tuple[str, ...] = ()) -> dict[str, Recipe]:
    """The named variants, or all but the fusion that the full method already has."""
    if unknown := [name for name in names if name not in _CHANGES]:
        raise InvalidError(f"There is no variant '{unknown[0]}'. Use {', '.join(_CHANGES)}.")
    made = {
        name: dataclasses.replace(recipe, architecture=dataclasses.replace(recipe.architecture, **shape), **rest)
        for name, (shape, rest) in _CHANGES.items()
    }
    if names:
        return {name: made[name] for name in names}
    return {name: variant for name, variant in made.items() if name == "full" or variant != recipe}
