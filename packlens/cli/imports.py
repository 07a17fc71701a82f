"""`index` and `undo`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common

if TYPE_CHECKING:
    from packlens.catalog import Catalog
    from packlens.indexer.ingest.report import IndexReport

_SHOWN = 50


def _reading(report: "IndexReport") -> list[str]:
    guessed = report.encoding and not report.encoding.lower().startswith(("utf", "ascii"))
    lines = [f"Read {report.source} as {report.kind}" + (f", in {report.encoding}." if guessed else ".")]
    if guessed and (title := next((row.title for row in report.rows if not row.title.isascii()), "")):
        lines.append(f"  If {title!r} is misspelt, name the file's encoding with --encoding.")
    if report.columns:
        lines.append("  Columns: " + ", ".join(f"{header} → {field}" for field, header in report.columns.items()))
    if report.attributes:
        lines.append("  Attributes: " + ", ".join(report.attributes[:_SHOWN]))
    return lines


def _preview(report: "IndexReport") -> list[str]:
    lines = []
    for status, verb in (("changed", "change"), ("removed", "withdraw")):
        rows = [row for row in report.rows if row.status == status]
        for row in rows[:_SHOWN]:
            why = "; ".join(str(change)[:200] for change in row.changes) or row.cause
            lines.append(f"Would {verb} {row.product} ({row.title}): {why}")
        if len(rows) > _SHOWN:
            lines.append(f"Would {verb} {len(rows) - _SHOWN:,} more; --report lists them all.")
    return lines


def summary(report: "IndexReport") -> list[str]:
    counts = ", ".join(
        f"{getattr(report, name):,} {name}" for name in ("added", "changed", "unchanged", "removed", "failed")
    )
    lines = [*_reading(report), *report.notes[:_SHOWN]]
    if report.left_out:
        lines.append(f"{report.left_out:,} drafts and hidden products are left out.")
    if report.dry_run:
        lines += _preview(report)
    lines += [f"One image is used by {', '.join(ids[:_SHOWN])}." for ids in report.shared_images[:_SHOWN]]
    if (more := len(report.shared_images) - _SHOWN) > 0:
        lines.append(f"{more:,} more images are shared; --json lists them all.")
    lines += [
        f"Some of these products came from {source}, so --prune does not withdraw them. "
        f"If this is that source under a new name, add: --source {shlex.quote(source)}"
        for source in report.other_sources[:_SHOWN]
    ]
    if report.unlisted:
        lines.append(
            f"{report.unlisted:,} products are no longer in the source and were kept. "
            "--prune withdraws them, unless a row fails whose id cannot be read."
        )
    if report.removed and not report.dry_run:
        lines.append("What left the shop is kept, and returns when the source lists it again. See: packlens withdrawn")
    return [*lines, f"Dry run, nothing was written: {counts}." if report.dry_run else f"{counts}."]


@common.command("index")
@click.argument("source")
@common.columns_option
@common.folders_option
@click.option("--source", "name", metavar="NAME", help="Names the source, for one whose path changes between runs.")
@click.option("--encoding", metavar="NAME", help="Of a CSV that is not recognised rightly, such as cp1250.")
@click.option("--link", metavar="TEMPLATE", help="For products without a URL, as in https://shop.example/p/{id}.")
@click.option("--currency", metavar="CODE", help="For prices that name none, such as EUR.")
@click.option("--prune", is_flag=True, help="Withdraw what this source no longer lists.")
@common.yes_option
@click.option("--whole", is_flag=True, help="Import a table although it seems to be cut off.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and write nothing.")
@click.option(
    "--report",
    "report_file",
    type=click.Path(path_type=Path, dir_okay=False),
    help="Write every row's outcome to a CSV.",
)
@click.option("--backbone", metavar="NAME", help="For a new catalog: a SigLIP, DINOv2, timm or torchvision model.")
@click.option("--reader", metavar="NAME", help="For a new catalog: ppocr, easyocr, or easyocr:ru,en.")
@click.option("--ray", metavar="ADDRESS", help="Extract on a Ray cluster.")
def index(catalog: "Catalog", as_json: bool, source: str, yes: bool, report_file: Path | None, **options: Any) -> None:
    """Add and update products from a folder, a table, a shop's export or a feed's URL."""
    with common.progress_bar() as progress:
        report = common.confirming(
            lambda sure: catalog.index(source, confirmed=sure, progress=progress, **options), yes
        )
    common.say(*map(str, report.problems), err=True)
    common.present(as_json, report, *summary(report))
    if report_file:
        report.write_csv(report_file)
    sys.exit(1 if report.failed else 0)


@common.command("undo")
def undo(catalog: "Catalog", as_json: bool) -> None:
    """Take back the last import that changed anything. Later changes by hand stay."""
    with common.progress_bar() as progress:
        undone = catalog.undo(progress=progress)
    common.present(
        as_json, undone, f"Undid the import of {undone.source} at {undone.time}: {undone.products:,} products."
    )
