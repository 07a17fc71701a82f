"""Waitress receives a whole body before the application sees its request. This lets the application refuse first."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.task import WSGITask

from packlens.webui.auth.allowances import SMALL_BODY, UNREAD, Allowance


class Gate:
    """Makes a server's channels. `allowed` takes the WSGI environment of a request whose body is yet to come.

    `room` bounds the bytes that all public requests together may have on the disk.
    """

    def __init__(self, allowed: Callable[[dict[str, Any]], Allowance], room: int, channels: Mapping[int, Any]) -> None:
        self.allowed, self.room, self._channels = allowed, room, channels

    def channel(self, *arguments: Any, **options: Any) -> HTTPChannel:
        channel = HTTPChannel(*arguments, **options)
        channel.parser_class = lambda _: _Request(channel, self)
        return channel

    def requests(self) -> Iterator["_Request"]:
        """Those that are arriving, waiting or being answered."""
        for channel in self._open():
            yield from filter(None, [channel.request, *channel.requests])

    def is_idle(self) -> bool:
        return not any(self.requests()) and not any(channel.total_outbufs_len for channel in self._open())

    def _open(self) -> list[HTTPChannel]:
        return [channel for channel in self._channels.values() if isinstance(channel, HTTPChannel)]


class _Request(HTTPRequestParser):
    completed: bool

    def __init__(self, channel: HTTPChannel, gate: Gate) -> None:
        super().__init__(channel.adj)
        self._channel, self._gate = channel, gate
        self._allowance: Allowance | None = None

    def received(self, data: bytes) -> int:
        consumed = super().received(data)
        size = max(self.content_length, self.body_bytes_received)  # A chunked body declares none.
        if self.completed or size <= SMALL_BODY:
            return consumed
        self._allowance = self._allowance or self._gate.allowed(WSGITask(self._channel, self).get_environment())
        crowded = self._allowance.public and sum(r.public_bytes() for r in self._gate.requests()) > self._gate.room
        if size <= self._allowance.size and not crowded:
            return consumed
        # The application gets the request without its body, and words the refusal.
        self.close()
        self.body_rcv, self.completed, self.expect_continue, self._allowance = None, True, False, None
        self.headers.update({"CONTENT_LENGTH": str(size), "CONNECTION": "close", UNREAD: "1"})
        return len(data)

    def public_bytes(self) -> int:
        return self.body_bytes_received if self._allowance and self._allowance.public else 0
