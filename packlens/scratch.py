"""A temporary folder that goes with its owner, even when that process is killed."""

import subprocess
import sys
import tempfile
import weakref
from pathlib import Path

# Its input ends when the owner does, however that ends.
_SWEEPER = "import shutil, sys; sys.stdin.buffer.read(1); shutil.rmtree(sys.argv[1], ignore_errors=True)"


class Scratch:
    """A process of its own deletes the folder, at the end of a `with` block or when this object or its process ends."""

    def __init__(self, parent: Path | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix=".", suffix="-packlens", dir=parent))
        command = [sys.executable, "-I", "-S", "-c", _SWEEPER, str(self.path)]
        silent = subprocess.DEVNULL
        sweeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True)
        self._sweep = weakref.finalize(self, sweeper.communicate, b".")

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self._sweep()
