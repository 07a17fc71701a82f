"""A form that is sent twice, as by a double click, is acted on once, and both requests get that answer."""

import hashlib
import threading
import time
from dataclasses import dataclass, field
from typing import Any

from flask import Response, current_app, g, request, session

_REMEMBERED = 20  # Seconds.


@dataclass
class _Sent:
    answered: threading.Event = field(default_factory=threading.Event)
    forgotten_at: float = float("inf")
    answer: tuple[bytes, int, list[tuple[str, str]]] | None = None
    session: dict[str, Any] = field(default_factory=dict)


class Repeats:
    """Each showing of a form has its own `once` field, so the same action from a fresh page is no repeat."""

    def __init__(self) -> None:
        self._sent: dict[bytes, _Sent] = {}
        self._lock = threading.Lock()

    def earlier_answer(self) -> Response | None:
        """Waits for it. Where there is none, this request is the first, and must end with `remember`."""
        if not request.form.get("once"):
            return None
        files = [file.filename for _, file in request.files.items(multi=True)]
        key = hashlib.sha256(repr((request.full_path, [*request.form.lists()], files)).encode()).digest()
        with self._lock:
            self._sent = {key: sent for key, sent in self._sent.items() if sent.forgotten_at > time.monotonic()}
            if (first := self._sent.get(key)) is None:
                g.sent = self._sent[key] = _Sent()
                return None
        first.answered.wait()
        if first.answer is None:
            return None
        # The browser dropped the first answer, and with it the cookie that held its message or its login.
        session.clear()
        session.update(first.session)
        return current_app.response_class(*first.answer)

    def remember(self, response: Response) -> None:
        """A refusal is not remembered, because nothing was done."""
        if sent := g.pop("sent", None):
            if response.status_code < 400:
                sent.answer, sent.session = (
                    (response.get_data(), response.status_code, [*response.headers]),
                    {**session},
                )
            sent.forgotten_at = time.monotonic() + (_REMEMBERED if sent.answer else 0)
            sent.answered.set()
