"""The state of an unfinished run, as one safetensors file."""

import json
import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import nn

from packlens.encoder.cache import replacing
from packlens.errors import ModelError

SAVE_EVERY = 60.0  # Seconds.


class Checkpoint:
    """`settings` are JSON values that say what the run is. With `resume`, the file must be of the same."""

    def __init__(self, path: Path, settings: Mapping[str, Any], resume: bool) -> None:
        self._path, self._settings, self._resume = path, json.dumps(settings), resume
        self._saved = time.monotonic()
        if resume:
            self._check()

    def restore(self, learner: nn.Module, optimiser: torch.optim.Optimizer) -> list[float]:
        """Returns the losses of the steps that were done."""
        if not self._resume:
            return []
        tensors = safetensors.torch.load_file(self._path)
        learner.load_state_dict({name: tensors[name] for name in learner.state_dict()})
        state: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for name, tensor in tensors.items():
            if name.startswith("optimiser."):
                _, number, key = name.split(".")
                state[int(number)][key] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return tensors["losses"].tolist()

    def save_if_due(
        self, learner: nn.Module, optimiser: torch.optim.Optimizer, losses: list[float], *, last: bool
    ) -> None:
        if not last and time.monotonic() - self._saved < SAVE_EVERY:
            return
        tensors = learner.state_dict() | {"losses": torch.tensor(losses)}
        for number, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{number}.{key}": tensor for key, tensor in state.items()}
        try:
            with replacing(self._path) as draft:
                packed = {name: tensor.contiguous() for name, tensor in tensors.items()}
                safetensors.torch.save_file(packed, draft, {"settings": self._settings})
        except (OSError, safetensors.SafetensorError) as error:
            raise ModelError(f"The checkpoint {self._path} cannot be written: {error}") from error
        self._saved = time.monotonic()

    def _check(self) -> None:
        try:
            with safetensors.safe_open(self._path, "pt") as file:
                stored = json.loads((file.metadata() or {})["settings"])
        except FileNotFoundError:
            raise ModelError(f"There is no checkpoint {self._path} to resume. Train without --resume.") from None
        except (OSError, KeyError, ValueError, safetensors.SafetensorError) as error:
            raise ModelError(f"{self._path} is damaged, or is no checkpoint. Train without --resume.") from error
        changes = [
            f"{name} was {stored.get(name)} and is now {value}"
            for name, value in json.loads(self._settings).items()
            if stored.get(name) != value
        ]
        if changes:
            raise ModelError(
                f"The checkpoint {self._path} is from other settings: {'; '.join(changes)}. "
                "Give the same ones, or train without --resume."
            )
