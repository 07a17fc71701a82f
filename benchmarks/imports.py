"""A feed's daily re-import, from a server on this machine. Each product has its own URL for one of 100 photos."""

import contextlib
import functools
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import inputs
from common import report, run_parts, seconds
from interfaces import command_line

from packlens import Catalog

_PHOTOS = 100


class _Quiet(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def _host(folder: Path) -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def _publish(feed: Path, host: str, count: int, day: int) -> None:
    """One product in a hundred has another price each day."""
    rows = (f"p{n},{host}/{n % _PHOTOS}.jpg?p={n},{1 + day * (n % 100 == 0)}.50 EUR,in_stock\n" for n in range(count))
    feed.write_text("id,image_link,price,availability\n" + "".join(rows))
    os.utime(feed, (time.time() + day,) * 2)  # Last-Modified has whole seconds.


def feed() -> None:
    for count in (100, 100_000):
        with tempfile.TemporaryDirectory() as scratch:
            folder, location = Path(scratch, "host"), Path(scratch, "catalog")
            shutil.copytree(inputs.photo_table(_PHOTOS).parent, folder)
            with _host(folder) as host, Catalog.open(location) as catalog:
                url, figures = f"{host}/feed.csv", {}
                in_python = functools.partial(catalog.index, url, prune=True)
                command = functools.partial(command_line, location, "index", url, "--prune")
                _publish(folder / "feed.csv", host, count, 0)
                in_python()
                for day, (name, action) in enumerate({"python": in_python, "command": command}.items(), 1):
                    figures[f"{name}, not modified"] = seconds(action)
                    _publish(folder / "feed.csv", host, count, day)
                    figures[f"{name}, 1% of prices changed"] = seconds(action)
        report(f"feed of {count:,} products again, s", **figures)


if __name__ == "__main__":
    run_parts([feed])
