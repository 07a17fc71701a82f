"""Chooses a catalog's reader by the script of its own text."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

from packlens.encoder.features import DEFAULT_READER
from packlens.errors import ModelError
from packlens.indexer.store.database import Store
from packlens.indexer.store.settings import Settings
from packlens.records import Product

_JUDGED = 2000  # Products.
_CHOSEN = "reader chosen"


@dataclass(frozen=True)
class ReaderChoice:
    """`reader` is None where the present one stays. `notes` say what the manager could do about that."""

    reader: str | None = None
    notes: tuple[str, ...] = ()


def remember_choice(store: Store, reader: str | None) -> None:
    """Once the user has named a reader, even the default one, only the user changes it."""
    if reader:
        Settings(store).put(_CHOSEN, True)


def is_chosen(store: Store) -> bool:
    return bool(Settings(store).get(_CHOSEN))


def choose_reader(products: Iterable[Product], present: str, *, may_change: bool) -> ReaderChoice:
    """Only the default reader is ever replaced: any other was somebody's choice."""
    from packlens.encoder.words import scripts

    wanted = (
        scripts.reader_for(product.name for product in itertools.islice(products, _JUDGED))
        if present == DEFAULT_READER
        else present
    )
    if wanted == present:
        return ReaderChoice()
    script = wanted.partition(":")[2]
    advice = f"These titles are in {script.capitalize()} script, which the catalog's reader lacks."
    then = f"To read it on the labels, run: packlens reindex --reader {wanted}"
    if not may_change:
        return ReaderChoice(notes=(f"{advice} {then}",))
    try:
        scripts.recogniser(script)
    except ModelError as error:
        return ReaderChoice(notes=(f"{advice} {error} {then}",))
    return ReaderChoice(wanted)
