"""This machine's conversions of pretrained networks, each made once by `convert.py`."""

import hashlib
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from packlens.encoder.cache import cache_folder
from packlens.encoder.towers.hub import local_folder, model_folder
from packlens.errors import ModelError

_CONVERSION = 1  # Raise it when convert.py changes what it writes, so that old conversions are not used.


def converted(tower: str, name: str, tuned: Path | None = None) -> Path:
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
        command = [sys.executable, "-P", "-X", "utf8", "-m", "packlens.encoder.towers.convert", tower, name, str(draft)]
        done = subprocess.run(
            [*command, str(tuned or "")],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",  # Native libraries write in the console's code page.
        )
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
            raise ModelError(f"The model {name} cannot be used. {cause}")
        draft.rename(folder)
    return folder
