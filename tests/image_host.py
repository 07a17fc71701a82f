"""An image server on the loopback interface.

with ImageHost() as host:
    url = host.serve("/a.jpg", Reply(status=503), Reply(data, headers={"ETag": '"1"'}))
"""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Reply:
    """One answer. It becomes a 304 where the request repeats its ETag or Last-Modified."""

    body: bytes = b""
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    delay: float = 0.0
    """Seconds of silence before the answer."""
    drip: float = 0.0
    """Seconds between the body's bytes."""


class ImageHost:
    """Serves what it is given, and 404 elsewhere. `requests` has the path and status of each answer."""

    def __init__(self):
        self.requests: list[tuple[str, int]] = []
        self.connections = 0
        self.replies: dict[str, list[Reply]] = {}
        self.stopped = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"host": self}))
        self.port = self._server.server_port

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        """Go dead, on open connections too."""
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self.port}{path}"

    def serve(self, path: str, *replies: Reply | bytes) -> str:
        """Answer a path with each reply in turn, and then with the last for good. Returns its URL."""
        self.replies[path] = [Reply(reply) if isinstance(reply, bytes) else reply for reply in replies]
        return self.url(path)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    host: ImageHost

    def handle(self):
        self.host.connections += 1
        with suppress(OSError):
            super().handle()

    def do_GET(self):
        queue = self.host.replies.get(self.path, [Reply(status=404)])
        reply = queue.pop(0) if len(queue) > 1 else queue[0]
        name, ask = ("ETag", "If-None-Match")
        if name not in reply.headers:
            name, ask = ("Last-Modified", "If-Modified-Since")
        if name in reply.headers and self.headers[ask] == reply.headers[name]:
            reply = Reply(status=304)
        self.host.requests.append((self.path, reply.status))
        if self.host.stopped.wait(reply.delay):
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {"Content-Length": str(len(reply.body)), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        for part in [bytes([byte]) for byte in reply.body] if reply.drip else [reply.body]:
            self.wfile.write(part)
            self.host.stopped.wait(reply.drip)

    def log_message(self, *_):
        pass
