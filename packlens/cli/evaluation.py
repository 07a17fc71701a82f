"""`evaluate`, `descriptors` and `experiment`."""

import itertools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common
from packlens.cli.model import reader_option, recipe_options

if TYPE_CHECKING:
    from packlens.catalog import Catalog
    from packlens.search.evaluation.comparison import Difference
    from packlens.search.evaluation.scores import Evaluation
    from packlens.trainer.experiment.runs import Results


_MODELS = click.Choice(["live", "candidate", "previous"])


def summary(evaluation: "Evaluation") -> list[str]:
    lines = [f"{f'{evaluation.queries:,} queries':<16}{'top-1':>8}{'top-5':>8}{'MRR':>8}{'mAP':>8}"]
    for level in ("product", "category"):
        if scores := getattr(evaluation, level):
            lines.append(f"{'By ' + level:<16}" + "".join(f"{value:8.1f}" for value in vars(scores).values()))
    verdicts = ", ".join(f"{share:.1f}% {verdict}" for verdict, share in evaluation.verdicts.items())
    lines += [f"Verdicts: {verdicts}.", "", "With 95% intervals:", *_figures(evaluation.answers.titled())]
    for kind, answers in evaluation.kinds.items():
        lines += [f"Of the kind '{kind}':", *_figures(answers.titled())]
    if bands := {f"{b.low} to {b.high}%, {b.stated:.1f}% on average": b.right for b in evaluation.confidence}:
        lines += ["First result right, by the confidence that was stated:", *_figures(bands)]
    if rows := {f"From {t.match_from}": f"{t.right} right; {t.wrong} wrong" for t in evaluation.thresholds}:
        lines += ["Matches at other settings of --match-from, of the stocked photos and of all:", *_figures(rows)]
    lines += ["", f"Measured the {evaluation.model}.", *evaluation.warnings]
    if evaluation.absent:
        lines.append(f"Queries with an id that the catalog lacks, which count as misses: {evaluation.absent:,}.")
    if comparison := evaluation.comparison:
        lines += ["", f"Against the {comparison.model}, with 95% intervals:"]
        lines += _figures({each.title: _change(each) for each in comparison.differences})
    if split := getattr(evaluation, "split", None):
        lines.append(str(split))
    return lines


def _change(each: "Difference") -> str:
    gain = f"{each.gain.value:+.1f} ({each.gain.low:+.1f} to {each.gain.high:+.1f})"
    return f"{each.ours:5.1f} against {each.theirs:5.1f}: {gain}, {each.verdict}"


def _figures(by_title: Mapping[str, object]) -> list[str]:
    return [f"  {title:<36}{figure}" for title, figure in by_title.items()]


@common.command("evaluate")
@click.argument("queries", type=click.Path(path_type=Path), required=False)
@click.option("--holdout", is_flag=True, help="In place of QUERIES, hold out some of the catalog's own photos.")
@click.option("--kept", is_flag=True, help="In place of QUERIES, use the shoppers' photos kept as test photos.")
@click.option("--all", "whole", is_flag=True, help="Find every product in each photo, and score that by the boxes.")
@click.option("--report", type=click.Path(path_type=Path), metavar="DIR", help="Write an HTML report, CSV and JSON.")
@common.columns_option
@common.folders_option
@click.option("--model", type=_MODELS, help="The live one, unless a candidate waits for a holdout or a comparison.")
@click.option("--against", type=_MODELS, help="Compare with this model on the same queries.")
@click.option("--skip-copies", is_flag=True, help="Leave out queries that are catalog photos, and do not refuse them.")
def evaluate(catalog: "Catalog", as_json: bool, queries: Path | None, report: Path | None, **options: Any) -> None:
    """Measure retrieval mAP, top-1, top-5 and MRR on labelled photos that are not in the catalog."""
    if options["holdout"] + options["kept"] + (queries is not None) != 1:
        raise click.UsageError("Give either QUERIES, --holdout or --kept.")
    if options.pop("whole"):
        _evaluate_shelves(catalog, as_json, queries, report=report, **options)
        return
    with common.progress_bar() as progress:
        evaluation = catalog.evaluate(queries, report=report, progress=progress, **options)
    written = [f"The report is {report / 'index.html'}"] if report else []
    common.present(as_json, evaluation.to_json(), *summary(evaluation), *written)


def _evaluate_shelves(catalog: "Catalog", as_json: bool, queries: Path | None, **options: Any) -> None:
    chosen: dict[str, Any] = {name: value for name in ("columns", "model") if (value := options.pop(name))}
    if queries is None or any(options.values()):
        raise click.UsageError("--all takes a table of boxes as QUERIES, and no options but --column and --model.")
    with common.progress_bar() as progress:
        scores = catalog.evaluate_shelves(queries, progress=progress, **chosen)
    found = f"{scores.regions:,} regions in {scores.photos:,} photos. With 95% intervals:"
    notes = f"Measured the {scores.model}.", *scores.warnings
    common.present(as_json, scores.to_json(), found, *_figures(scores.titled()), *notes)


@common.command("descriptors")
@click.argument("archive", metavar="FILE.npz", type=click.Path(path_type=Path, dir_okay=False))
@click.option("--model", type=_MODELS, default="live", show_default=True)
def descriptors(catalog: "Catalog", as_json: bool, archive: Path, **options: Any) -> None:
    """Export each public photo's descriptor with its product's id, for other tools."""
    with common.progress_bar() as progress:
        count = catalog.export_descriptors(archive, progress=progress, **options)
    common.present(as_json, {"descriptors": count}, f"Wrote {count:,} descriptors to {archive}.")


def tables(results: "Results") -> list[str]:
    headers = ("classif. mAP", "accuracy", "retrieval mAP", "retrieval top-1")
    lines = [f"{results.backbone}; splits: {results.splits}; seeds: {results.seeds}. * is photos with words alone."]
    for level, rows in itertools.groupby(results.rows, lambda row: row.level):
        lines += ["", f"{'By ' + level:<22}" + "".join(f"{header:>17}" for header in headers)]
        for row in rows:
            cells = (f"{figure.mean:.1f} ± {figure.spread:.1f}" for figure in row.figures.values())
            lines.append(f"{row.variant + '*' * row.with_words:<22}" + "".join(f"{cell:>17}" for cell in cells))
    if results.left_out:
        lines += ["", f"{results.left_out:,} test photos are also training photos, and were left out."]
    return lines


@common.command("experiment")
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option("--queries", type=click.Path(path_type=Path), help="Test on these, and train on all of DATASET.")
@click.option("--variant", "names", multiple=True, metavar="NAME", help="Run only this one, such as visual or full.")
@click.option("--photos", type=click.Choice(["all", "with-words"]), help="Run on only one of the two sets of photos.")
@click.option("--seeds", default=3, type=click.IntRange(1), show_default=True, help="Runs of each variant.")
@recipe_options
@reader_option
@common.columns_option
@common.folders_option
def experiment(catalog: "Catalog", as_json: bool, dataset: Path, photos: str | None, **options: Any) -> None:
    """Run the paper's baselines and ablations on a labelled data set. No catalog is read or changed."""
    from packlens.trainer.experiment.datasets import read_dataset

    labelled = read_dataset(dataset, *(options.pop(name) for name in ("queries", "columns", "folders")))
    from packlens.trainer.experiment.runs import run_experiment
    from packlens.trainer.recipe import preset

    plan = {name: options.pop(name) for name in ("names", "seeds", "reader")}
    subsets = (photos == "with-words",) if photos else (False, True)
    with common.progress_bar() as progress:
        results = run_experiment(labelled, preset(**options), subsets=subsets, progress=progress, **plan)
    common.present(as_json, results, *tables(results))
