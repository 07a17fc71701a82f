"""Where converted models live on this machine. Everything there can be made again."""

import contextlib
import os
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    folder = Path(os.environ.get("PACKLENS_CACHE") or platformdirs.user_cache_dir("packlens"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached_file(digest: str, content: Callable[[], bytes]) -> Path:
    """Stored bytes as a file, for the libraries that load only from a path."""
    path = cache_folder() / digest
    if not path.exists():
        with replacing(path) as draft:
            draft.write_bytes(content())
    return path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which then becomes `path` in one step."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
