"""The backbone at work: visual features of photos, and of words where it has a text tower."""

import functools
import hashlib
import json
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from packlens.encoder.arrays import resized
from packlens.encoder.cache import cache_folder
from packlens.encoder.hub import local_folder, model_folder
from packlens.encoder.runtime import DYNAMIC_INT8, Network
from packlens.errors import ModelError

_CONVERSION = 1  # Raise it when convert.py changes what it writes, so that old conversions are not used.
TEXT_TOKENS = 64  # SigLIP was trained on texts padded to this length, and pools the last position.


@functools.cache
def has_cuda() -> bool:
    """Whether torch can use a GPU. Where there is no driver, torch is not imported to find out."""
    if not shutil.which("nvidia-smi"):
        return False
    import torch

    return torch.cuda.is_available()


class Backbone:
    """A backbone by name or folder, converted on first use. `tuned` is a file of fine-tuned weights."""

    def __init__(self, name: str, tuned: Path | None = None) -> None:
        self.name, self._tuned = name, tuned
        folder = _converted("image", name, tuned)
        facts = json.loads((folder / "facts.json").read_bytes())
        self.fingerprint: str = facts["fingerprint"]
        self.side: int = facts["side"]
        self.width: int = facts["width"]
        self.reads_text: bool = facts["reads_text"]
        self._network = Network(folder / "model.xml", DYNAMIC_INT8)
        self._loading = threading.Lock()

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

    def text_feature(self, text: str) -> np.ndarray:
        """(width,) in the space of the visual features. Only where `reads_text`."""
        with self._loading:
            network, tokenize = self._text_tower
        return network(np.array([tokenize(text.lower()).ids], np.int64))[0][0]

    @functools.cached_property
    def _torch_tower(self) -> Any:
        from packlens.encoder.pretrained import image_tower

        return image_tower(self.name, self._tuned)

    @functools.cached_property
    def _text_tower(self) -> tuple[Network, Callable[[str], Any]]:
        from tokenizers import Tokenizer

        folder = _converted("text", self.name, None)
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        tokenizer.enable_truncation(TEXT_TOKENS)
        tokenizer.enable_padding(**(tokenizer.padding or {}) | {"length": TEXT_TOKENS})
        return Network(folder / "model.xml", DYNAMIC_INT8), tokenizer.encode


def _converted(tower: str, name: str, tuned: Path | None) -> Path:
    """The cache folder of a converted tower. It appears whole or not at all."""
    local = local_folder(name)
    stamps = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in sorted(local.glob("*.*"))] if local else []
    key = hashlib.sha256(repr((_CONVERSION, name, stamps, tuned and tuned.name)).encode()).hexdigest()[:16]
    folder = cache_folder() / f"{tower}-{key}"
    if folder.exists():
        return folder
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            return folder
        if not name.startswith("torchvision/"):
            model_folder(name)  # Here, so that the user sees the download.
        print(f"Converting the {tower} tower of {name} for this machine, once.", file=sys.stderr)
        draft = folder.with_suffix(".draft")
        draft.mkdir(exist_ok=True)
        command = [sys.executable, "-P", "-m", "packlens.encoder.convert", tower, name, str(draft)]
        done = subprocess.run([*command, str(tuned or "")], capture_output=True, text=True)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise ModelError(f"The backbone {name} cannot be used. {cause}")
        draft.rename(folder)
    return folder
