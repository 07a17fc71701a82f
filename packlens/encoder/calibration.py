"""What turns evidence into a verdict for one model. `trainer/calibrate.py` fits it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, Literal

Weights = Mapping[str, Mapping[str, float]]
"""Of each regression, by the names of its inputs."""

Kind = Literal["untrained", "pooled", "drawn", "photographed"]
"""How a model knows its products: not at all; by what varies between pictures of any; or each as a class, from
synthetic views or from several photos. The same cosine means something else under each."""

SHIPPED: dict[Kind, Weights] = json.loads(resources.files(__package__).joinpath("calibration.json").read_bytes())


@dataclass(frozen=True)
class Trust:
    """What `train` measures of a catalog. The defaults, those of a typical one, serve an untrained model.

    `unrelated` and `same` are a descriptor's usual cosines to other products and to its own.

    The rest are from 0 to 1: how often a photo's meaning picks its own title among its neighbours', how often its
    words do, and how seldom a neighbour's label can be laid over it.
    """

    kind: Kind = "untrained"
    unrelated: float = 0.6
    same: float = 0.88
    titles: float = 0.5
    words: float = 0.5
    geometry: float = 0.5


@dataclass(frozen=True)
class Calibration:
    """`own` weights were fitted to a manager's labelled photos."""

    trust: Trust = field(default_factory=Trust)
    own: Weights | None = None

    @property
    def weights(self) -> Weights:
        return self.own or SHIPPED[self.trust.kind]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Calibration":
        return cls(Trust(**stored["trust"]), stored.get("own"))
