"""Decides what one entry of a source does to the product that the catalog has under its id. Nothing is written."""

import dataclasses
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from packlens.errors import InvalidError
from packlens.indexer import edits
from packlens.indexer.ingest.relink import Relinker, dropped
from packlens.indexer.store.gallery import BLANK, StoredLink
from packlens.indexer.store.holdings import Cause, Holding, Withdrawal
from packlens.indexer.store.products import BY_HAND
from packlens.records import PRICING, Coverage, Entry, Product

Status = Literal["added", "changed", "unchanged", "removed", "failed"]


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
        return not self.before or _compared(self.before) != _compared(self.after)

    @property
    def only_stamps(self) -> bool:
        """Whether all that differs is where and when the same photos were fetched."""
        blind = {"location": "", "stamp": ""}
        return self.before is not None and _compared(self.before, **blind) == _compared(self.after, **blind)


def _compared(held: Holding, **ignored: Any) -> dict[str, Any]:
    return vars(held) | {"links": {dataclasses.replace(link, **ignored) for link in held.links}}


@dataclass(frozen=True)
class Merger:
    """The rules of one import."""

    source: str
    coverage: Coverage
    prune: bool
    relinker: Relinker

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
        new, blank = entry.product, StoredLink(self.source, "", None, "", BLANK)
        if held is None:
            if not (entry.photos or new.title or new.barcode):
                raise InvalidError("the catalog has no such product, and the row has no image or title to make one")
            return Plan(None, Holding(new, self.source, arrived if entry.photos else [blank]))
        if exported is not None:  # The manager edited it in a spreadsheet.
            after = held.showing(self._merged(new, held.product, may_blank=True), held.said)
            # It does not become a source of the photos, or the shop could never prune them.
            returned = {link.hash for link in held.links if link.source != self.source}.intersection(exported)
            arrived = [link for link in arrived if link.hash not in returned]
        else:
            if not self._knows(held) and {link.hash for link in held.links}.isdisjoint(each.hash for each in arrived):
                _refuse_another_product(entry, held)
            after = self._told(self._listed(held), new)
        links = after.links
        if arrived and arrived != links:
            links = self.relinker.relinked(links, arrived, whole=whole, prune=self.prune)
            lost_none = held.photos <= {link.hash for link in links if not link.fate}
            if held.untracked and held.source == self.source and lost_none:
                # A photo that it lacks, and that replaces none, was removed by hand in format 1.
                links = [dataclasses.replace(link, removed=link.hash not in held.photos) for link in links]
        elif self.coverage.lists and after.source == self.source and self.source not in _listers(after):
            links = [*(link for link in links if (link.source, link.hash) != (self.source, BLANK)), blank]
        return Plan(held, dataclasses.replace(after, links=links))

    def withdrawal(self, entry: Entry, held: Holding) -> Plan | None:
        """None where the draft is another shop's product with the same id, or a manager has decided otherwise."""
        ours = entry.product.title == held.said.title != "" or self._knows(held) or not self.coverage.lists
        if not ours or held.kept_from or held.cause == "removed":
            return None
        return self._withdrawn(held, "draft")

    def removal(self, held: Holding) -> Plan:
        """A product that another source has photos of stays with those. Any other is withdrawn, whole."""
        if others := [source for source in _listers(held) if source != self.source]:
            return Plan(held, _passed_on(held, self.source, others[0]))
        return self._withdrawn(held, "unlisted")

    def _withdrawn(self, held: Holding, cause: Cause) -> Plan:
        """One that is out of the shop already changes only if its own source now gives another cause."""
        if held.withdrawal and (held.withdrawal.source != self.source or held.cause == cause):
            return Plan(held, held)
        return Plan(held, dataclasses.replace(held, withdrawal=Withdrawal(self.source, cause)))

    def _knows(self, held: Holding) -> bool:
        return self.source == held.source or any(link.source == self.source for link in held.links)

    def _listed(self, held: Holding) -> Holding:
        """What follows for a product from being listed as live, whatever its values."""
        lists = self.coverage.lists
        if held.withdrawal and held.cause == "unlisted":
            if not lists:
                return held
            if held.withdrawal.source != self.source:
                held = _passed_on(held, held.withdrawal.source, self.source)
            held = dataclasses.replace(held, withdrawal=None)
        # A draft is published by its own source, or by one that says what is published.
        objector = held.withdrawal.source if held.withdrawal else held.kept_from
        if (lists and objector == self.source) or "published" in self.coverage.fields:
            held = dataclasses.replace(held, withdrawal=None, kept_from="")
        if lists and held.source == BY_HAND and not self.coverage.guessed:
            held = dataclasses.replace(held, source=self.source)
        return held

    def _told(self, held: Holding, new: Product) -> Holding:
        """The source's new values, under the changes by hand that last."""
        said, owns = held.said, self.source == held.source
        if new == said and not held.untracked:
            return held
        now = self._merged(new, said, may_blank=owns and self.coverage.lists)
        edited = set(edits.differing(held.product, said))
        if not owns:  # A second source that repeats a change by hand does not speak for the first.
            now = edits.taking(now, said, edited - set(edits.differing(now, held.product)))
        lapsed = edited.intersection(edits.PASSING, edits.differing(said, now))
        if held.untracked and owns and self.coverage.lists:
            edited, held = edited | edits.from_format_1(said, now), dataclasses.replace(held, untracked=False)
        product = edits.taking(now, held.product, edited - lapsed)
        return held.showing(edits.keeping_sale_end(product, held.product, said) if "price" in lapsed else product, now)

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


def _listers(held: Holding) -> list[str]:
    return [link.source for link in held.links if not link.fate and link.source != BY_HAND]


def _passed_on(held: Holding, leaver: str, heir: str) -> Holding:
    """The photos of a source that no longer lists a product wait for it to do so again."""
    theirs = [link for link in held.links if link.source == leaver and not link.fate]
    links = [*(link for link in held.links if link not in theirs), *dropped(theirs)]
    return dataclasses.replace(held, links=links, source=heir if held.source == leaver else held.source)


def _refuse_another_product(entry: Entry, held: Holding) -> None:
    """Two shops both have a product "1", and two folders both have a "front.jpg"."""
    new, old = entry.product, held.product
    no_title = {"", new.id.rpartition("/")[2]}  # A product's folder gives it its id for a title.
    titles = {old.title, held.said.title} - no_title
    named_after_photo = any(link.location.replace("\\", "/").endswith(new.id) for link in entry.photos)
    if named_after_photo or (titles and new.title not in titles | no_title):
        state = "" if held.live else ", which is withdrawn and could be deleted"
        raise InvalidError(
            f"the id {new.id!r} belongs to another product, {old.title!r}, from {held.source}{state}. "
            "Change the id or, if this is the same source under a new name, give that name with --source"
        )
