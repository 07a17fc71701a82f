"""Takes back the last import. What a manager has changed since then stays."""

import dataclasses

from packlens.errors import NotFoundError, StaleError
from packlens.indexer import edits
from packlens.indexer.ingest.commit import commit
from packlens.indexer.ingest.relink import Relinker, dropped, in_order
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import gallery, holdings, imports, journal, overview
from packlens.indexer.store.gallery import BLANK, StoredLink
from packlens.indexer.store.holdings import NO_PHOTO, Holding, Withdrawal
from packlens.indexer.store.journal import Step
from packlens.indexer.store.overview import Undoable
from packlens.indexer.store.products import BY_HAND
from packlens.records import Progress

_BATCH = 200  # Steps in a transaction. An undo that is cut off goes on from the last.


def undo(loader: ModelLoader, seen: str | None, progress: Progress) -> Undoable:
    """Hold the writer's lock."""
    with loader.store.read() as connection:
        model, last, undoable = loader.load(connection), journal.last(connection), overview.undoable(connection)
    if not (last and undoable):
        raise NotFoundError("There is no import to undo. Only the last one can be undone, and only once.")
    if seen not in (None, undoable.id):
        raise StaleError("The last import has changed since it was shown, so nothing was undone. Look again.")
    done = set[str]()
    while True:
        with loader.store.write() as connection:
            if not (steps := journal.take_latest(connection, _BATCH)):
                break
            held = holdings.by_ids(connection, {step.id for step in steps})
            for step in steps:
                if step.id in held:
                    held[step.id] = _undone(step, held[step.id], last.source)
            commit(connection, model, list(held.values()))
        done.update(step.id for step in steps)
        progress("Undoing", len(done), undoable.products)
    with loader.store.write(erasing=True) as connection:
        if status := imports.find(connection, last.source):
            imports.save(connection, last.source, dataclasses.replace(status, link=last.link, currency=last.currency))
        journal.set_last(connection, None)
        gallery.sweep(connection)
    return undoable


def _undone(step: Step, now: Holding, source: str) -> Holding:
    before = step.before
    if not (before and step.after):  # The import added it.
        worked_on = (
            now.original or now.kept_from or any(link.source == BY_HAND or _is_decided(link) for link in now.links)
        )
        return dataclasses.replace(now, withdrawal=Withdrawal(source, "unlisted")) if worked_on else now.deleted()
    changed_since = edits.differing(step.after, now.product)
    handed_back = set(changed_since) - set(edits.differing(now.product, now.said))
    product = edits.taking(edits.taking(before.product, now.product, changed_since), before.said, handed_back)
    restored = dataclasses.replace(before.showing(product, before.said), key=now.key, links=_links(before, now, source))
    if now.kept_from:  # It was brought back by hand.
        return dataclasses.replace(restored, withdrawal=None, kept_from=now.kept_from)
    return restored


def _links(before: Holding, now: Holding, source: str) -> list[StoredLink]:
    """The sources' links as they were, and the manager's photos and decisions as they are."""
    stored = {link.hash: link for link in now.links}
    earlier = [link for link in before.links if link.source != BY_HAND and (link.hash in stored or link.hash == BLANK)]
    listed = Relinker(source).decided([link for link in earlier if not link.fate], now.links)
    past = [
        dataclasses.replace(link, private=known.private, removed=known.removed)
        for link in earlier
        if link.fate and (known := stored.get(link.hash))
    ]
    by_hand = [link for link in now.links if link.source == BY_HAND]
    hashes = {link.hash for link in (*earlier, *by_hand)}
    decided = dropped(link for link in now.links if link.hash not in hashes and _is_decided(link))
    return [*in_order([*listed, *by_hand], before.links), *past, *decided] or [NO_PHOTO]


def _is_decided(link: StoredLink) -> bool:
    return link.private or link.removed
