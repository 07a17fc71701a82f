"""Runs the application on Waitress."""

import logging
import signal
import socket
import sys
import threading
import time
from typing import Any, Self

from waitress import create_server, wasyncore

from packlens.catalog import Catalog
from packlens.errors import InvalidError
from packlens.webui.app import create_app
from packlens.webui.auth.allowances import SMALL_BODY, Allowance, allowance
from packlens.webui.gate import Gate
from packlens.webui.options import Options
from packlens.webui.site import Site

_FORWARDED = "x-forwarded-for x-forwarded-host x-forwarded-proto"
_SPARE_THREADS = 12  # For pages, health checks and refusals while every place in the search lanes is taken.
_PUBLIC_PHOTOS = 8  # Of the largest size: what visitors together may have on the disk.
_LAST_ANSWERS = 30  # Seconds that a stopping server gives the requests in flight.


class Server:
    """Listens from the moment it is made. `run` serves until Ctrl-C or SIGTERM; a `with` block serves in a thread."""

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
            threads=sum(lane.places for lane in self.site.lanes) + _SPARE_THREADS,
            connection_limit=500,
            recv_bytes=1 << 18,
            inbuf_overflow=SMALL_BODY,
            max_request_body_size=sys.maxsize,  # The gate decides.
            **forwarded,
        )
        self._gate = Gate(self._allowed, _PUBLIC_PHOTOS * options.max_photo, self._channels)
        self._server.channel_class = self._gate.channel
        self._deadline: float | None = None
        self._thread = threading.Thread(target=self.run, name="server", daemon=True)

    def run(self) -> None:
        signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        handlers = {number: signal.signal(number, lambda *_: self.stop()) for number in signals}
        try:
            while self._deadline is None:
                self._turn(0.2)
            self._turn(0)  # Accepts a connection that is already waiting.
            wasyncore.dispatcher.close(self._server)  # The listener alone.
            self._turn(0)
            while not self._gate.is_idle() and time.monotonic() < self._deadline:
                self._turn(0.05)
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)
            self._server.task_dispatcher.shutdown()
            wasyncore.close_all(self._channels)
            self.site.close()

    def stop(self) -> None:
        """Take no more connections, and end once the requests in flight are answered. A second call ends at once."""
        self._deadline = time.monotonic() + (_LAST_ANSWERS if self._deadline is None else 0)

    def __enter__(self) -> Self:
        self.site.catalog.warm_up()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._thread.join()

    def _turn(self, seconds: float) -> None:
        wasyncore.loop(seconds, use_poll=True, map=self._channels, count=1)

    def _allowed(self, environ: dict[str, Any]) -> Allowance:
        with self.app.request_context(environ):
            return allowance()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise InvalidError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from error
