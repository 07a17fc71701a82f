"""`status`, `export`, `backup`, `restore` and `check`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from packlens.cli import common

if TYPE_CHECKING:
    from packlens.catalog import Catalog


@common.command("status")
def status(catalog: "Catalog", as_json: bool) -> None:
    """Say what the catalog holds."""
    now = catalog.status()
    lines = [f"{now.products:,} products, {now.photos:,} photos, {now.categories:,} categories."]
    for state, model in now.models.items():
        trained = "fine-tuned" if model.fine_tuned else "trained" if model.trained else "untrained"
        lines.append(f"{state.capitalize()} model: {trained}, {model.backbone}, {model.reader}, made {model.created}.")
    lines += [f"{count:,} products from {source}" for source, count in now.sources.items()]
    if now.withdrawn:
        lines.append(f"{now.withdrawn:,} more are withdrawn. To list them, run: packlens withdrawn")
    for source, run in now.imports.items():
        lines.append(f"Last successful import of {source}: {run.succeeded or 'none'}")
        if run.failed:
            lines.append(f"  It failed at {run.failed}: {run.error}")
    if last := now.last_import:
        lines.append(f"packlens undo would take back {last.source} at {last.time}: {last.products:,} products.")
    common.present(as_json, now, *lines)


@common.command("export")
@click.argument("table", type=click.Path(path_type=Path, dir_okay=False))
def export(catalog: "Catalog", as_json: bool, table: Path) -> None:
    """Write the products to a CSV that imports again, with their photos in a folder beside it."""
    count = catalog.export(table)
    common.present(as_json, {"products": count}, f"Wrote {count:,} products to {table}.")


@common.command("backup")
@click.argument("destination")
def backup(catalog: "Catalog", as_json: bool, destination: str) -> None:
    """Back up the catalog, or move it to or from PostgreSQL.

    DESTINATION is a new folder or the URL of an empty PostgreSQL database. The catalog may be in use meanwhile.
    """
    catalog.backup(destination)
    common.present(as_json, {"copied": True}, "Copied. The copy is a catalog: open it with --catalog, or restore it.")


@common.command("restore")
@click.argument("origin", metavar="BACKUP")
@common.yes_option
def restore(catalog: "Catalog", as_json: bool, origin: str, yes: bool) -> None:
    """Replace the catalog by a backup."""
    common.confirming(lambda sure: catalog.restore(origin, confirmed=sure), yes)
    now = catalog.status()
    common.present(as_json, now, f"Restored {now.products:,} products.")


@common.command("check")
def check(catalog: "Catalog", as_json: bool) -> None:
    """Verify the database, and repair the index from it."""
    with common.progress_bar() as progress:
        report = catalog.check(progress=progress)
    common.present(as_json, report, *report.repairs, "The catalog is sound.")
