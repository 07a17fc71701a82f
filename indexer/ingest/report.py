"""What an import did, or would do."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from packlens.indexer import edits
from packlens.indexer.export import write_rows
from packlens.indexer.ingest.merge import Plan, Status
from packlens.indexer.store import gallery, products
from packlens.indexer.store.database import Connection
from packlens.indexer.store.holdings import Holding
from packlens.records import Entry, Listing, Problem


@dataclass(frozen=True)
class Change:
    """`field` is a name of `edits`, or "photos", whose values are counts."""

    field: str
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.field}: {self.old or '(none)'} → {self.new or '(none)'}"


@dataclass(frozen=True)
class RowReport:
    row: int | None
    product: str
    status: Status
    cause: str = ""
    title: str = ""
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True)
class IndexReport:
    """`failed` counts rows and photos; the other counts are of products, but for `extracted` photos.

    `unlisted` products are no longer in the source and stayed. Each of `shared_images` is the ids of products
    that have the same image, and are not variants.
    `other_sources` first brought some of the products that this one lists.

    `left_out` counts the source's drafts and hidden products. `columns`, `attributes`, `encoding` and `notes` say how
    it was read. `revision` is the state of the catalog that the run began from.
    """

    source: str
    kind: str
    dry_run: bool
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: int = 0
    unlisted: int = 0
    extracted: int = 0
    problems: tuple[Problem, ...] = ()
    shared_images: tuple[tuple[str, ...], ...] = ()
    rows: tuple[RowReport, ...] = field(default=(), repr=False)
    other_sources: tuple[str, ...] = ()
    left_out: int = 0
    columns: Mapping[str, str] = field(default_factory=dict)
    attributes: tuple[str, ...] = ()
    encoding: str = ""
    notes: tuple[str, ...] = ()
    revision: str = ""

    def write_csv(self, target: Path | TextIO) -> None:
        rows = ((row.row, row.product, row.status, row.cause or "; ".join(map(str, row.changes))) for row in self.rows)
        write_rows(target, ("row", "id", "status", "cause"), rows)


class Ledger:
    """Gathers the report while an import runs."""

    def __init__(self, source: str, file: str, listing: Listing, dry_run: bool, revision: str) -> None:
        self._source, self._file, self._listing = source, file, listing
        self._dry_run, self._revision = dry_run, revision
        self._problems, self._notes = list(listing.problems), listing.notes
        self._troubled = {problem.product for problem in listing.problems}
        self._rows: list[RowReport] = []
        self._users: dict[str, dict[str, str]] = defaultdict(dict)  # By image hash, product ids with their groups.
        self._other_sources: set[str] = set()

    def fail(self, row: int | None, product_id: str, cause: str) -> None:
        self._problems.append(Problem(self._file, row, products.escaped(product_id), products.escaped(cause)))
        self._troubled.add(product_id)

    def may_have_failed(self, product_id: str) -> bool:
        """Whether a row of this product failed, or a row with no readable id, which could be any product's."""
        return not self._troubled.isdisjoint((product_id, ""))

    def settle(self, row: int | None, plan: Plan, *, exported: bool) -> None:
        after = plan.after
        self.note(
            row, plan, f"stays out of the shop, since {out.source} withdrew it" if (out := after.withdrawal) else ""
        )
        if not exported and self._listing.coverage.lists and after.source not in (self._source, products.BY_HAND):
            self._other_sources.add(after.source)

    def keep_out(self, entries: Sequence[Entry]) -> None:
        cause = "stays out of the shop, since it was removed by hand"
        self._rows += [
            RowReport(entry.row, entry.product.id, "unchanged", cause, entry.product.title) for entry in entries
        ]
        if entries:
            self._notes += (
                f"Products that were removed by hand, and stay out: {len(entries):,}. See: packlens withdrawn",
            )

    def prune(self, plan: Plan) -> None:
        if plan.before and plan.before.live:
            kept = f"; stays with its other photos ({plan.after.source})" if plan.after.live else ""
            self.note(None, plan, f"no longer in the source{kept}")

    def note(self, row: int | None, plan: Plan, cause: str) -> None:
        product, status = plan.after.product, plan.status
        changes = _changes(plan.before, plan.after) if plan.before and status == "changed" else ()
        self._rows.append(RowReport(row, product.id, status, cause, product.title, changes))
        for digest in plan.after.photos if plan.after.live else ():
            self._users[digest][product.id] = product.group or product.id

    def find_shared_images(self, connection: Connection) -> None:
        """Add the products outside this run. For those inside it a dry run's database is out of date."""
        inside = {row.product for row in self._rows}
        for digest, product_id, group in gallery.users(connection, list(self._users)):
            if product_id not in inside:
                self._users[digest][product_id] = group or product_id

    def report(self, unlisted: int, extracted: int) -> IndexReport:
        listing = self._listing
        problems = sorted(self._problems, key=lambda problem: problem.row or 0)
        rows = self._rows + [RowReport(problem.row, problem.product, "failed", problem.cause) for problem in problems]
        shared = {tuple(sorted(ids)) for ids in self._users.values() if len(ids) > 1 and len(set(ids.values())) > 1}
        counts: dict[str, Any] = Counter(row.status for row in rows)
        return IndexReport(
            source=self._source,
            kind=listing.kind,
            dry_run=self._dry_run,
            **counts,
            unlisted=unlisted,
            extracted=extracted,
            problems=tuple(problems),
            shared_images=tuple(sorted(shared)),
            rows=tuple(sorted(rows, key=lambda row: (row.row is None, row.row or 0))),
            other_sources=tuple(sorted(self._other_sources)),
            left_out=sum(entry.row is not None for entry in listing.withdrawn),
            **{name: getattr(listing, name) for name in ("columns", "attributes", "encoding")},
            notes=self._notes,
            revision=self._revision,
        )


def _changes(before: Holding, after: Holding) -> tuple[Change, ...]:
    old, new = before.product, after.product
    found = [Change(name, edits.as_text(old, name), edits.as_text(new, name)) for name in edits.differing(old, new)]
    if before.photos != after.photos:
        added = len(after.photos - before.photos)
        found.append(Change("photos", str(len(before.photos)), f"{len(after.photos)} ({added} new)"))
    return tuple(found)
