"""The backbone at work: visual features of photos, and of words where it has a text tower."""

import functools
import json
import os
import shutil
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from packlens.encoder.arrays import resized
from packlens.encoder.runtime import DYNAMIC_INT8, TWO_AT_ONCE, Network
from packlens.encoder.towers.converted import converted

_KEPT_TEXTS = 2048
TEXT_TOKENS = 64  # SigLIP was trained on texts padded to this length, and pools the last position.


@functools.cache
def has_cuda() -> bool:
    """Whether to use a GPU. Where there is no driver, torch is not imported to find out."""
    if os.environ.get("PACKLENS_DEVICE") == "cpu" or not shutil.which("nvidia-smi"):
        return False
    import torch

    if not torch.cuda.is_available():
        return False
    try:
        # A card that is too old for this build of torch counts as available, and fails at its first kernel.
        return bool(torch.ones(1, device="cuda").add(1).item())
    except (RuntimeError, AssertionError) as error:
        print(f"Using the CPU, because the GPU fails: {str(error).splitlines()[0]}", file=sys.stderr)
        return False


def device() -> str | None:
    """The torch device for catalog photos; None for OpenVINO on the CPU."""
    return "cuda" if has_cuda() else None


class Backbone:
    """A backbone by name or folder, converted on first use. `tuned` is a file of fine-tuned weights."""

    def __init__(self, name: str, tuned: Path | None = None) -> None:
        self.name, self._tuned = name, tuned
        folder = converted("image", name, tuned)
        facts = json.loads((folder / "facts.json").read_bytes())
        self.fingerprint: str = facts["fingerprint"]
        self.side: int = facts["side"]
        self.width: int = facts["width"]
        self.reads_text: bool = facts["reads_text"]
        self._network = Network(folder / "model.xml", DYNAMIC_INT8 | TWO_AT_ONCE)
        self._loading = threading.Lock()
        self.text_feature = functools.lru_cache(_KEPT_TEXTS)(self._text_feature)

    def features(self, images: Sequence[np.ndarray], device: str | None = None) -> np.ndarray:
        """(images, width) for RGB images of any size. With a torch `device` they run there as one batch."""
        batch = np.stack([resized(pixels, self.side, self.side) for pixels in images])
        if device is None:
            return np.concatenate([self._network(pixels[None])[0] for pixels in batch])
        import torch

        with self._loading:
            tower = self._torch_tower.to(device)
        with torch.inference_mode(), torch.autocast(device, enabled=device == "cuda"):
            return tower(torch.from_numpy(batch).to(device)).float().cpu().numpy()

    def _text_feature(self, text: str) -> np.ndarray:
        """(width,) in the space of the visual features. Only where `reads_text`."""
        with self._loading:
            network, tokenize = self._text_tower
        return network(np.array([tokenize(text.lower()).ids], np.int64))[0][0]

    @functools.cached_property
    def _torch_tower(self) -> Any:
        from packlens.encoder.towers.pretrained import image_tower

        return image_tower(self.name, self._tuned)

    @functools.cached_property
    def _text_tower(self) -> tuple[Network, Callable[[str], Any]]:
        from tokenizers import Tokenizer

        folder = converted("text", self.name)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.enable_truncation(TEXT_TOKENS)
        tokenizer.enable_padding(**(tokenizer.padding or {}) | {"length": TEXT_TOKENS})
        return Network(folder / "model.xml", DYNAMIC_INT8), tokenizer.encode
