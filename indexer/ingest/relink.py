"""What becomes of a product's photos when a source lists others. No photo loses what a manager decided of it."""

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packlens.indexer.sources.locations import without_version
from packlens.indexer.store.gallery import BLANK, StoredLink

PAST_PHOTOS = 5
"""Of a product's replaced photos, and of its dropped ones. A pack's design seldom changes more than once a year."""


@dataclass(frozen=True)
class Relinker:
    """Paths below `folder` are kept relative to it, so that the `source` can move."""

    source: str
    folder: str = ""

    def relative(self, location: str) -> str:
        return location.removeprefix(self.folder)

    def relinked(
        self, held: Sequence[StoredLink], arrived: Sequence[StoredLink], *, whole: bool, prune: bool
    ) -> list[StoredLink]:
        """A product's links once the source lists those that `arrived`. `whole` says that none of them failed."""
        own = [link for link in held if link.source == self.source and link.hash != BLANK]
        listed = [link for link in own if not link.fate]
        places, hashes = set(map(self._place, arrived)), {link.hash for link in arrived}
        lost = [link for link in listed if link.hash not in hashes]
        unlisted = [link for link in lost if self._place(link) not in places]
        # Where none of its old photos is listed any more, the new ones replace them. Otherwise it takes a prune.
        staying = [] if whole and (prune or len(unlisted) == len(listed)) else unlisted
        has_new = bool(hashes - {link.hash for link in listed})
        leaving = [
            dataclasses.replace(link, fate="replaced" if has_new else "dropped") for link in lost if link not in staying
        ]
        current = [*staying, *self.decided(arrived, held)]
        past = self._bounded([link for link in own if link.fate and link.hash not in hashes], leaving, current)
        return [*in_order([*(link for link in held if link.source != self.source), *current], held), *past, *leaving]

    def decided(self, links: Sequence[StoredLink], held: Sequence[StoredLink]) -> list[StoredLink]:
        """Each is private or removed if the product had it so, or if it takes the place of a photo that was."""
        hashes = {link.hash for link in links}
        gone = sorted(
            (link for link in held if link.hash not in hashes and link.location), key=lambda link: not link.fate
        )
        private, removed = set[str](), set[str]()
        for link in links:
            earlier = [each for each in held if each.hash == link.hash]
            if all(each.fate == "replaced" for each in earlier):
                earlier += self._predecessors(link, gone)
            private.update(link.hash for each in earlier if each.private)
            removed.update(link.hash for each in earlier if each.removed)
        return [dataclasses.replace(link, private=link.hash in private, removed=link.hash in removed) for link in links]

    def _predecessors(self, link: StoredLink, gone: Sequence[StoredLink]) -> list[StoredLink]:
        """The last photo in its place, or else those whose URLs differ only in the query, as by a new token."""
        exact = [each for each in gone if self._place(each) == self._place(link)]
        return exact[-1:] or [each for each in gone if self._path(each) == self._path(link) and each.fate != "replaced"]

    def _bounded(
        self, past: Sequence[StoredLink], leaving: Sequence[StoredLink], current: Sequence[StoredLink]
    ) -> list[StoredLink]:
        """Without the oldest, to make room for those `leaving`. The last to carry a decision for its place stays."""
        decisive = {self._path(link): link for link in (*past, *leaving, *current) if link.private or link.removed}
        kept = list(decisive.values())
        for fate in ("replaced", "dropped"):
            kept += [link for link in (*past, *leaving) if link.fate == fate][-PAST_PHOTOS:]
        return [link for link in past if link in kept or not leaving]

    def _place(self, link: StoredLink) -> object:
        """What stays the same when a photo is corrected."""
        return without_version(self.relative(link.location)), link.crop

    def _path(self, link: StoredLink) -> str:
        return self.relative(link.location).partition("?")[0]


def in_order(links: Iterable[StoredLink], held: Sequence[StoredLink]) -> list[StoredLink]:
    """As the product had them, and new ones last, so that it keeps its main picture after a withdrawal."""
    places = {link.hash: place for place, link in enumerate(held)}
    return sorted(links, key=lambda link: places.get(link.hash, len(held)))


def dropped(links: Iterable[StoredLink]) -> list[StoredLink]:
    return [dataclasses.replace(link, fate="dropped") for link in links]
