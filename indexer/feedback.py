"""What shoppers say of an answer, and what a manager does with it. A photo is learnt from or tested on, never both."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from packlens import photos
from packlens.errors import ConfirmationError, InvalidError, LimitError
from packlens.indexer.ingest.editor import Editor
from packlens.indexer.store import notes, products
from packlens.indexer.store.database import Connection, Store, batches
from packlens.indexer.store.notes import Note, State
from packlens.records import Box, timestamp

MAX_WAITING = 1000
MAX_AN_HOUR = 120
KEPT_DAYS = 30


@dataclass(frozen=True)
class KeptPhoto:
    """A test photo. Without a `product`, it shows something that the shop lacks."""

    note: int
    product: str
    category: str
    jpeg: bytes


class Feedback:
    """Whether shoppers may send any is for the site to decide.

    `doubt` takes a photo, its product and the state that it is to have, and says what speaks against that.
    """

    def __init__(self, store: Store, editor: Editor, doubt: Callable[[bytes, str, State], str]) -> None:
        self._store, self._editor, self._doubt = store, editor, doubt

    def send(
        self,
        product: str,
        *,
        shown: str = "",
        verdict: str = "",
        photo: photos.PhotoSource | None = None,
        crop: Box | None = None,
    ) -> Note:
        """`product` is an id, or "" for "none of these". Of a photo only its reduced pixels within `crop` are kept."""
        if verdict not in ("", "match", "choose", "none"):
            raise InvalidError("A verdict is match, choose or none.")
        self.expire()
        with self._store.read() as connection:
            _require_room(connection)
            product = product and products.by_id(connection, product).product.id
            shown = shown if products.by_ids(connection, [shown]) else ""
        jpeg = None
        if photo is not None:
            with photos.named_in_errors(photo):
                jpeg = photos.to_jpeg(photos.decode(photo, crop).pixels)
        with self._store.write() as connection:
            _require_room(connection)
            digest = photos.content_hash(jpeg) if jpeg else ""
            return notes.add(
                connection, created=timestamp(), product=product, shown=shown, verdict=verdict, hash=digest, jpeg=jpeg
            )

    def notes(self, state: State = "waiting", after: int = 0, limit: int = 50) -> list[Note]:
        """Oldest first. Give the last one's id as `after` for the next page."""
        if not self.expire():
            return []
        with self._store.read() as connection:
            return notes.page(connection, state, after, limit)

    def counts(self) -> dict[str, int]:
        """By state."""
        if not self.expire():
            return {}
        with self._store.read() as connection:
            return notes.counts(connection)

    def note(self, note_id: int) -> Note:
        with self._store.read() as connection:
            return notes.by_id(connection, note_id)

    def photo(self, note_id: int) -> bytes:
        self.expire()
        with self._store.read() as connection:
            return notes.photo(connection, note_id)[1]

    def accept(
        self,
        note_id: int,
        use: Literal["learn", "test"] = "learn",
        product: str | None = None,
        *,
        confirmed: bool = False,
    ) -> None:
        """To "learn" adds its photo to the product, as a private one. `product` corrects the shopper's choice.

        A photo that looks like another product, or like one with another use, is accepted only if `confirmed`.
        """
        if use not in ("learn", "test"):
            raise InvalidError("Accept a photo to 'learn' from it, or to 'test' on it.")
        self.expire()
        with self._store.read() as connection:
            note = notes.by_id(connection, note_id)
            named = note.product if product is None else product.strip()
            chosen = named and products.by_id(connection, named).product.id
            digest, jpeg = notes.photo(connection, note_id) if note.has_photo else ("", b"")
            state: State = "accepted" if not jpeg else "learnt" if use == "learn" else "test"
            _require_unused(connection, note.state == "waiting", digest, state)
        if state == "learnt" and not chosen:
            raise InvalidError(
                "Say which product the photo shows, or keep it as a test photo of one that the shop lacks."
            )
        if jpeg and not confirmed and (doubt := self._doubt(jpeg, chosen, state)):
            raise ConfirmationError(doubt)

        def settle(connection: Connection) -> None:
            was_waiting = notes.settle(connection, note_id, state, chosen)
            _require_unused(connection, was_waiting, digest, state)

        if state == "learnt":
            self._editor.add_private_photo(chosen, jpeg, settle)
        else:
            with self._store.write(erasing=True) as connection:
                settle(connection)

    def delete(self, note_id: int) -> None:
        """Reject a note, or take back an accepted one. A photo that was learnt from leaves its product."""
        self.expire()
        with self._store.read() as connection:
            note = notes.by_id(connection, note_id)
            digest = notes.photo(connection, note_id)[0] if note.state == "learnt" else ""
        if digest:
            self._editor.erase_photo(note.product, digest)
        with self._store.write(erasing=True) as connection:
            notes.delete(connection, [note_id])

    def expire(self) -> bool:
        """Delete what has waited too long. Returns whether there is a catalog."""
        if not self._store.exists():
            return False
        with self._store.read() as connection:
            expired = notes.expired(connection, timestamp(days=-KEPT_DAYS))
        for note_ids in batches(expired):
            with self._store.write(erasing=True) as connection:
                notes.delete(connection, note_ids)
        return True

    def tests(self) -> list[KeptPhoto]:
        with self._store.read() as connection:
            kept = notes.page(connection, "test", 0, None)
            stored = products.by_ids(connection, {note.product for note in kept})
            categories = {name: each.product.category for name, each in stored.items()}
            return [
                KeptPhoto(note.id, note.product, categories.get(note.product, ""), notes.photo(connection, note.id)[1])
                for note in kept
            ]


def _require_unused(connection: Connection, waiting: bool, digest: str, state: State) -> None:
    if not waiting:
        raise InvalidError("This feedback was already accepted. It can only be deleted.")
    if digest and notes.uses(connection, digest) - {state}:
        raise InvalidError("The same photo was accepted for the other use. None is both learnt and tested on.")


def _require_room(connection: Connection) -> None:
    waiting, recent = (
        notes.counts(connection).get("waiting", 0),
        sum(notes.counts(connection, timestamp(hours=-1)).values()),
    )
    if waiting >= MAX_WAITING or recent >= MAX_AN_HOUR:
        raise LimitError("The shop cannot take more feedback now. Try again later.")
