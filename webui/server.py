"""Runs the application on Waitress."""

import logging
import socket
import threading
from typing import Any, Self

from waitress import create_server, wasyncore

from packlens.catalog import Catalog
from packlens.errors import InvalidError
from packlens.webui.app import create_app
from packlens.webui.options import MEGABYTE, Options
from packlens.webui.site import Site

_FORWARDED = "x-forwarded-for x-forwarded-host x-forwarded-proto"
_SPARE_THREADS = 12  # For pages, health checks and refusals while every place in the search lanes is taken.


class Server:
    """Listens from the moment it is made. `run` serves until interrupted; a `with` block serves in a thread."""

    def __init__(self, catalog: Catalog, options: Options | None = None) -> None:
        options = options or Options()
        listener = _listen(options.host, options.port)
        self.app = create_app(catalog, options)
        self.site: Site = self.app.extensions["packlens"]
        prefix = f"/{options.prefix.strip('/')}".rstrip("/")
        host = f"[{options.host}]" if ":" in options.host else options.host
        self.url = f"http://{host}:{listener.getsockname()[1]}{prefix}"
        forwarded = {"trusted_proxy": options.proxy, "trusted_proxy_headers": _FORWARDED} if options.proxy else {}
        self._channels: dict[int, Any] = {}
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = create_server(
            self.app,
            self._channels,
            sockets=[listener],
            url_prefix=prefix,
            ident="packlens",
            threads=self.site.photo_lane.places + self.site.word_lane.places + _SPARE_THREADS,
            connection_limit=500,
            asyncore_use_poll=True,
            recv_bytes=1 << 18,
            # A little more, so that the application's own refusal is the one that is seen.
            max_request_body_size=max(options.max_upload, options.max_photo) + 10 * MEGABYTE,
            **forwarded,
        )
        self._thread = threading.Thread(target=self.run, name="server", daemon=True)

    def run(self) -> None:
        try:
            self._server.run()
        finally:
            self.site.close()

    def __enter__(self) -> Self:
        self.site.catalog.warm_up()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.task_dispatcher.shutdown()
        # The loop ends once it has no channels, and only its own thread may close them.
        self._server.trigger.pull_trigger(lambda: wasyncore.close_all(self._channels))
        self._thread.join()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InvalidError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from error
