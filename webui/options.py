"""How one server is run. What its manager decides is stored with the catalog instead."""

import os
from dataclasses import dataclass, field
from pathlib import Path

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Options:
    """`workers` searches run at once and `queue` more may wait; any further one is refused.

    `search_limit` is the searches a minute of one client without a token, or 0 for any number. `translations` is a
    folder with the shop's own LANGUAGE.po files.

    `prefix` is the path under which a proxy shows the site, and `proxy` the address whose X-Forwarded headers
    are believed. `samples` are photos for shoppers to try. `one_off_password` logs a manager in for as long as
    this server runs. `location` is what jobs open, and is needed only for a catalog in PostgreSQL.
    """

    host: str = "127.0.0.1"
    port: int = 8000
    prefix: str = ""
    proxy: str | None = None
    workers: int = max(2, min(8, (os.cpu_count() or 1) // 2))
    queue: int = 30
    search_limit: int = 60
    max_photo: int = 40 * MEGABYTE
    max_upload: int = 1000 * MEGABYTE
    samples: tuple[Path, ...] = ()
    translations: Path | None = None
    one_off_password: str | None = field(default=None, repr=False)
    location: str | None = field(default=None, repr=False)
