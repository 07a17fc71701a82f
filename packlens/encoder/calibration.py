"""What turns evidence into a verdict for one model. `trainer/calibrate.py` fits it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

Weights = Mapping[str, Mapping[str, float]]
"""Of each regression, by the names of its inputs."""

_LEAST_SPAN = 0.05  # Between the usual cosines to other products and to the same one.

SHIPPED: Weights = json.loads(resources.files(__package__).joinpath("calibration.json").read_bytes())


@dataclass(frozen=True)
class Trust:
    """What `train` measures of a catalog. The defaults, those of a typical one, serve an untrained model.

    The first `width` numbers of a descriptor tell products apart, or all of them if it is None. `unrelated` and
    `same` are the usual cosines of that part of a shopper's photo to other products and to its own.
    """

    unrelated: float = 0.6
    same: float = 0.88
    width: int | None = None

    def likeness(self, cosines: "np.ndarray") -> "np.ndarray":
        """0 for unrelated products, and 1 for a usual photo of the same one."""
        return (cosines - self.unrelated) / max(self.same - self.unrelated, _LEAST_SPAN)


@dataclass(frozen=True)
class Calibration:
    """`own` weights were fitted to a manager's labelled photos."""

    trust: Trust = field(default_factory=Trust)
    own: Weights | None = None

    @property
    def weights(self) -> Weights:
        return self.own or SHIPPED

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Calibration":
        return cls(Trust(**stored["trust"]), stored.get("own"))
