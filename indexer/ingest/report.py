"""What an import did, or would do."""

from collections import Counter, defaultdict
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import TextIO, get_args

from packlens.indexer.export import write_rows
from packlens.indexer.ingest.merge import Plan, Status
from packlens.indexer.store import gallery, products
from packlens.indexer.store.database import Connection
from packlens.records import Listing, Problem


@dataclass(frozen=True)
class RowReport:
    row: int | None
    product: str
    status: Status
    cause: str = ""


@dataclass(frozen=True)
class IndexReport:
    """`failed` counts rows and photos; the other counts are of products, but for `extracted` photos.

    `unlisted` products are no longer in the source and stayed. Each of `shared_images` is the ids of products
    that have the same image. `other_sources` first brought some of the products that this one lists.
    """

    source: str
    kind: str
    dry_run: bool
    added: int
    changed: int
    unchanged: int
    removed: int
    failed: int
    unlisted: int
    extracted: int
    problems: tuple[Problem, ...]
    shared_images: tuple[tuple[str, ...], ...]
    rows: tuple[RowReport, ...] = field(repr=False)
    other_sources: tuple[str, ...] = ()

    def write_csv(self, target: Path | TextIO) -> None:
        write_rows(target, ("row", "id", "status", "cause"), map(astuple, self.rows))


class Ledger:
    """Gathers the report while an import runs."""

    def __init__(self, source: str, file: str, listing: Listing, dry_run: bool) -> None:
        self._source, self._file, self._kind, self._dry_run = source, file, listing.kind, dry_run
        self._problems = list(listing.problems)
        self._troubled = {problem.product for problem in listing.problems}
        self._rows: list[RowReport] = []
        self._users: dict[str, list[str]] = defaultdict(list)  # Product ids by image hash.
        self._other_sources: set[str] = set()

    def fail(self, row: int | None, product_id: str, cause: str) -> None:
        self._problems.append(Problem(self._file, row, products.escaped(product_id), products.escaped(cause)))
        self._troubled.add(product_id)

    def may_have_failed(self, product_id: str) -> bool:
        """Whether a row of this product failed, or a row with no readable id, which could be any product's."""
        return not self._troubled.isdisjoint((product_id, ""))

    def settle(self, row: int | None, plan: Plan, *, exported: bool) -> None:
        self._note(row, plan, "")
        if not exported and plan.source not in (self._source, products.BY_HAND):
            self._other_sources.add(plan.source)

    def prune(self, plan: Plan) -> None:
        kept = f"; stays with its other photos ({plan.links[0].source})" if plan.links else ""
        self._note(None, plan, f"no longer in the source{kept}")

    def find_shared_images(self, connection: Connection) -> None:
        """Add the products outside this run. For those inside it a dry run's database is out of date."""
        inside = {row.product for row in self._rows}
        for digest, product_id in gallery.users(connection, list(self._users)):
            if product_id not in inside:
                self._users[digest].append(product_id)

    def report(self, unlisted: int, extracted: int) -> IndexReport:
        problems = sorted(self._problems, key=lambda problem: problem.row or 0)
        rows = self._rows + [RowReport(problem.row, problem.product, "failed", problem.cause) for problem in problems]
        counts = Counter(row.status for row in rows)
        return IndexReport(
            source=self._source,
            kind=self._kind,
            dry_run=self._dry_run,
            **{status: counts[status] for status in get_args(Status)},
            unlisted=unlisted,
            extracted=extracted,
            problems=tuple(problems),
            shared_images=tuple(sorted({tuple(sorted(ids)) for ids in self._users.values() if len(ids) > 1})),
            rows=tuple(sorted(rows, key=lambda row: (row.row is None, row.row or 0))),
            other_sources=tuple(sorted(self._other_sources)),
        )

    def _note(self, row: int | None, plan: Plan, cause: str) -> None:
        self._rows.append(RowReport(row, plan.product.id, plan.status, cause))
        for digest in {link.hash for link in plan.links}:
            self._users[digest].append(plan.product.id)
