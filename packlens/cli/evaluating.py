"""`evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common

if TYPE_CHECKING:
    from packlens.catalog import Catalog
    from packlens.search.evaluation import Evaluation


def summary(evaluation: "Evaluation") -> list[str]:
    lines = [f"{f'{evaluation.queries:,} queries':<16}{'top-1':>8}{'top-5':>8}{'MRR':>8}{'mAP':>8}"]
    for level in ("product", "category"):
        if scores := getattr(evaluation, level):
            lines.append(f"{'By ' + level:<16}" + "".join(f"{value:8.1f}" for value in vars(scores).values()))
    verdicts = ", ".join(f"{share:.1f}% {verdict}" for verdict, share in evaluation.verdicts.items())
    right = "" if evaluation.match_precision is None else f" {evaluation.match_precision:.1f}% of matches are right."
    lines.append(f"Verdicts: {verdicts}.{right}")
    if evaluation.absent:
        lines.append(f"{evaluation.absent:,} queries show a product that the catalog lacks, and count as misses.")
    if split := getattr(evaluation, "split", None):
        lines.append(str(split))
    return lines


@common.command("evaluate")
@click.argument("queries", type=click.Path(path_type=Path), required=False)
@click.option("--holdout", is_flag=True, help="In place of QUERIES, hold out some of the catalog's own photos.")
@click.option("--report", type=click.Path(path_type=Path), metavar="DIR", help="Write an HTML report, CSV and JSON.")
@common.columns_option
@common.folders_option
@click.option("--model", type=click.Choice(["live", "candidate", "previous"]), default="live", show_default=True)
def evaluate(catalog: "Catalog", as_json: bool, queries: Path | None, report: Path | None, **options: Any) -> None:
    """Measure retrieval mAP, top-1, top-5 and MRR on labelled photos that are not in the catalog."""
    if options["holdout"] == (queries is not None):
        raise click.UsageError("Give either QUERIES or --holdout.")
    with common.progress_bar() as progress:
        evaluation = catalog.evaluate(queries, report=report, progress=progress, **options)
    written = [f"The report is {report / 'index.html'}"] if report else []
    common.present(as_json, evaluation.to_json(), *summary(evaluation), *written)
