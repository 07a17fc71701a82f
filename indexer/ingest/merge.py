"""Decides what one entry of a source does to the product that the catalog has under its id. Nothing is written."""

import dataclasses
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from packlens.errors import InvalidError
from packlens.indexer import edits
from packlens.indexer.store.gallery import BLANK, StoredLink
from packlens.indexer.store.holdings import Holding
from packlens.records import PRICING, Coverage, Entry, Product

Status = Literal["added", "changed", "unchanged", "removed", "failed"]
_VERSION = re.compile(r"\?v(?:er)?=[\w.]+$")


@dataclass(frozen=True)
class Plan:
    """What the catalog holds under an id, and what it is to hold."""

    before: Holding | None
    after: Holding

    @property
    def status(self) -> Status:
        before, after = self.before, self.after
        if not before or not before.live:
            return "added" if after.live else "unchanged"
        if not after.live:
            return "removed"
        return "unchanged" if before.product == after.product and before.photos == after.photos else "changed"

    @property
    def writes(self) -> bool:
        if not self.before or set(self.before.links) != set(self.after.links):
            return True
        return vars(self.before) | {"links": ()} != vars(self.after) | {"links": ()}

    @property
    def only_stamps(self) -> bool:
        """Whether no search and no preview could tell it from what was before."""
        if not self.before or self.status != "unchanged":
            return False
        return {link.source for link in self.before.links} == {link.source for link in self.after.links}


@dataclass(frozen=True)
class Merger:
    """The rules of one import. Paths below `folder` are kept relative to it, so that the source can move."""

    source: str
    coverage: Coverage
    prune: bool
    folder: str

    def relative(self, location: str) -> str:
        return location.removeprefix(self.folder) if self.folder else location

    def place(self, link: StoredLink) -> object:
        """What stays the same when a photo is corrected. Shops' image hosts add a version to its URL."""
        return _VERSION.sub("", self.relative(link.location)), link.crop

    def plan(
        self,
        entry: Entry,
        arrived: Sequence[StoredLink],
        held: Holding | None,
        exported: Collection[str] | None,
        whole: bool,
    ) -> Plan:
        """`arrived` are the entry's photos that could be read; `whole` says that none of its rows failed.

        Where the source is this catalog's own export, `exported` are the hashes of the photos that came back.
        """
        new, listed = entry.product, [] if entry.photos else [StoredLink(self.source, "", None, "", BLANK)]
        if held is None:
            if listed and not (new.title or new.barcode):
                raise InvalidError("the catalog has no such product, and the row has no image or title to make one")
            return Plan(None, Holding(new, self.source, [*arrived, *listed]))
        if exported is not None:  # The manager edited it in a spreadsheet.
            product = self._merged(new, held.product, may_blank=True)
            original = held.original or held.product
            after = dataclasses.replace(held, product=product, original=None if original == product else original)
        else:
            if not self._knows(held) and {link.hash for link in held.links}.isdisjoint(each.hash for each in arrived):
                _refuse_another_product(entry, held)
            after = self._told(held, new)
        revives = (self.coverage.lists and held.withdrawn_by == self.source) or "published" in self.coverage.fields
        links = self._links(held, arrived, exported or (), whole)
        withdrawn_by = "" if revives else held.withdrawn_by
        return Plan(held, Holding(after.product, held.source, links, after.original, held.key, withdrawn_by))

    def withdrawal(self, entry: Entry, held: Holding) -> Plan | None:
        """None where the draft is another shop's product with the same id."""
        same_title = entry.product.title == (held.original or held.product).title != ""
        ours = same_title or self._knows(held) or not self.coverage.lists
        return Plan(held, dataclasses.replace(held, withdrawn_by=self.source)) if ours and held.live else None

    def removal(self, held: Holding) -> Plan:
        """A product with public photos from elsewhere keeps those, and passes to the source of the first."""
        kept = [link for link in held.links if link.source != self.source]
        keepers = [link.source for link in kept if not link.private and not link.removed]
        if not keepers:
            return Plan(held, dataclasses.replace(held, links=[]))
        return Plan(
            held,
            dataclasses.replace(held, links=kept, source=keepers[0] if held.source == self.source else held.source),
        )

    def _knows(self, held: Holding) -> bool:
        return self.source == held.source or any(link.source == self.source for link in held.links)

    def _links(
        self, held: Holding, arrived: Sequence[StoredLink], exported: Collection[str], whole: bool
    ) -> Sequence[StoredLink]:
        if not arrived or arrived == held.links:
            return held.links
        own = [link for link in held.links if link.source == self.source and link.hash != BLANK]
        others = [link for link in held.links if link.source != self.source]
        places, hashes = set(map(self.place, arrived)), {link.hash for link in arrived}
        unlisted = [link for link in own if self.place(link) not in places and link.hash not in hashes]
        # Where none of its old photos is listed any more, the new ones replace them. Otherwise it is a removal.
        kept = [] if whole and (self.prune or len(unlisted) == len(own)) else unlisted
        # An export that comes back does not become a source of the photos, or the shop could never prune them.
        returned = {link.hash for link in others}.intersection(exported)
        private, removed = (
            {link.hash for link in held.links if getattr(link, flag)} for flag in ("private", "removed")
        )
        marked = (dataclasses.replace(a, private=a.hash in private, removed=a.hash in removed) for a in arrived)
        return [*others, *kept, *(link for link in marked if link.hash not in returned)]

    def _told(self, held: Holding, new: Product) -> Holding:
        """The source's new values, under the changes by hand that last."""
        said, owns = held.original or held.product, self.source == held.source
        if new == said:
            return held
        now = self._merged(new, said, may_blank=owns and self.coverage.lists)
        edited = edits.differing(held.product, said)
        if not owns:  # A second source that repeats a change by hand does not speak for the first.
            now = edits.taking(now, said, set(edited) - set(edits.differing(now, held.product)))
        lapsed = set(edits.PASSING).intersection(edits.differing(said, now)) if edited else set()
        product = edits.taking(now, held.product, set(edited) - lapsed) if edited else now
        return dataclasses.replace(held, product=product, original=None if product == now else now)

    def _merged(self, new: Product, old: Product, may_blank: bool) -> Product:
        """A blank clears a value only in a column that the source has and, but for a sale, not for a second source."""
        if self.coverage.guessed:
            return dataclasses.replace(old, url=new.url or old.url)
        fields, names = (self.coverage.fields, self.coverage.attributes) if may_blank else (frozenset[str](), ())
        if "sale_price" in self.coverage.fields and (new.price is not None or "price" not in self.coverage.fields):
            fields = fields.union(PRICING[1:] if new.sale_price is None else self.coverage.fields & set(PRICING[1:]))
        given = {name: value for name, value in vars(new).items() if value not in ("", None) or name in fields}
        attributes = {name: text for name, text in old.attributes.items() if names is not None and name not in names}
        given["attributes"] = attributes | dict(new.attributes)
        return dataclasses.replace(old, **given)


def _refuse_another_product(entry: Entry, held: Holding) -> None:
    """Two shops both have a product "1", and two folders both have a "front.jpg"."""
    new, old = entry.product, held.product
    no_title = {"", new.id.rpartition("/")[2]}  # A product's folder gives it its id for a title.
    titles = {old.title, (held.original or old).title} - no_title
    named_after_photo = any(link.location.replace("\\", "/").endswith(new.id) for link in entry.photos)
    if named_after_photo or (titles and new.title not in titles | no_title):
        raise InvalidError(
            f"the id {new.id!r} belongs to another product, {old.title!r}, from {held.source}. "
            "Change the id or, if this is the same source under a new name, give that name with --source"
        )
