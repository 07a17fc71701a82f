"""What an import did, or would do."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from pathlib import Path
from typing import TextIO

from packlens.indexer.export import write_rows
from packlens.indexer.merging import Status
from packlens.records import Problem


@dataclass(frozen=True, slots=True)
class RowReport:
    row: int | None
    product: str
    status: Status
    cause: str = ""


@dataclass(frozen=True)
class IndexReport:
    """`failed` counts rows and photos; the other counts are of products, but for `extracted` photos.

    `unlisted` products are no longer in the source and stayed. Each of `shared_images` is the ids of products
    that have the same image.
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

    def write_csv(self, target: Path | TextIO) -> None:
        write_rows(target, ("row", "id", "status", "cause"), map(astuple, self.rows))


def tally(rows: Sequence[RowReport]) -> dict[str, int]:
    counts: Counter[str] = Counter(row.status for row in rows)
    return {status: counts[status] for status in ("added", "changed", "unchanged", "removed", "failed")}
