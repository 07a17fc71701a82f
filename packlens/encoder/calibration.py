"""The weights by which evidence becomes a verdict. `trainer/calibrate.py` fits them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from typing import Any

_SHIPPED = json.loads(resources.files(__package__).joinpath("calibration.json").read_bytes())


@dataclass(frozen=True)
class Calibration:
    """`backbone` is the fingerprint of the one whose cosines the weights were fitted on."""

    backbone: str
    weights: Mapping[str, Mapping[str, float]]

    @classmethod
    def from_json(cls, stored: Mapping[str, Any] | None) -> "Calibration":
        """The shipped one, where none is stored."""
        return cls(**(stored or _SHIPPED))
