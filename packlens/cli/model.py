"""`train` and `reindex`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common

if TYPE_CHECKING:
    from packlens.catalog import Catalog
    from packlens.trainer.adoption import TrainReport

backbone_option = click.option(
    "--backbone", metavar="NAME", help="A SigLIP, DINOv2, timm or torchvision model, by name or folder."
)
reader_option = click.option("--reader", metavar="NAME", help="ppocr, ppocr:cyrillic, easyocr, or easyocr:ru,en.")
_candidate_option = click.option(
    "--candidate", is_flag=True, help="Leave the new model beside the live one, to evaluate it first."
)


def summary(report: "TrainReport") -> list[str]:
    before, after = report.validation["untrained"], report.validation["trained"]
    lines = [
        f"Validation mAP by {level}: {before[level]:.1f} untrained, {after[level]:.1f} trained." for level in after
    ]
    outcome = (
        f"Trained on {report.photos:,} photos."
        if report.trained
        else "Training did not help, so the model is untrained."
    )
    lines.append(outcome)
    if report.calibrated:
        lines.append(f"Calibrated again on {report.calibrated:,} labelled photos.")
    for name, tally in report.tests.items():
        lines.append(f"The {name} model {tally}.")
    if report.worse:
        lines.append("The new model did worse, and waits. To use it all the same: packlens reindex --model candidate")
    return lines


def _blocks(text: str) -> int:
    from packlens.trainer.recipe import WHOLE

    if text != "all" and not text.isdecimal():
        raise ValueError('give a number of blocks, or "all"')
    return WHOLE if text == "all" else int(text)


def recipe_options(function: Callable[..., None]) -> Callable[..., None]:
    """The options that `recipe.preset` takes."""
    for option in reversed(
        [
            click.option(
                "--preset", "name", type=click.Choice(["default", "paper"]), default="default", show_default=True
            ),
            backbone_option,
            click.option(
                "--vectors", type=click.Path(path_type=Path), metavar="FILE", help="GloVe or fastText vectors."
            ),
            click.option(
                "--fine-tune", "tuned_blocks", type=_blocks, metavar="N|all", help="The backbone's last N blocks."
            ),
            click.option("--ten-crop/--one-crop", default=None, help="In place of the preset's."),
            click.option("--steps", type=click.IntRange(1), help="In place of the preset's."),
            click.option("--batch", type=click.IntRange(2), help="In place of the preset's."),
            click.option("--rate", type=click.FloatRange(0, min_open=True), help="In place of the preset's."),
            click.option("--seed", default=0, type=click.IntRange(0, 2**31 - 1), show_default=True),
        ]
    ):
        function = option(function)
    return function


@common.command("train")
@recipe_options
@click.option("--resume", is_flag=True, help="Continue an interrupted run with the same options from its checkpoint.")
@click.option("--reset", is_flag=True, help="Forget the word vectors from a file, and the calibration's photos.")
@_candidate_option
def train(catalog: "Catalog", as_json: bool, resume: bool, reset: bool, candidate: bool, **options: Any) -> None:
    """Train the fusion network on the stored features, or fine-tune the backbone too, and search with it."""
    catalog.require_products()
    from packlens.trainer.recipe import preset

    with common.progress_bar() as progress:
        report = catalog.train(preset(**options), resume=resume, keep=not candidate, reset=reset, progress=progress)
    common.present(as_json, report, *summary(report))


@common.command("calibrate")
@click.argument("queries", type=click.Path(path_type=Path))
@common.columns_option
@common.folders_option
def calibrate(catalog: "Catalog", as_json: bool, queries: Path, **options: Any) -> None:
    """Fit the live model's ranking and verdict to labelled photos that are not in the catalog."""
    with common.progress_bar() as progress:
        report = catalog.calibrate(queries, progress=progress, **options)
    common.present(as_json, report, f"Calibrated on {report.photos:,} photos. Evaluate on other photos than these.")


@common.command("reindex")
@backbone_option
@reader_option
@click.option("--model", type=click.Choice(["candidate", "previous"]), help="Swap in a stored model.")
@click.option("--rollback", is_flag=True, help="The same as --model previous.")
@click.option("--ray", metavar="ADDRESS", help="Extract on a Ray cluster.")
@_candidate_option
def reindex(catalog: "Catalog", as_json: bool, model: Any, rollback: bool, candidate: bool, **options: Any) -> None:
    """Rebuild with another model, backbone or reader beside the live index, then swap."""
    if sum([bool(model), rollback, candidate or any(options.values())]) > 1:
        raise click.UsageError("--model and --rollback swap in a stored model, and take no other option.")
    with common.progress_bar() as progress:
        if model or rollback:
            catalog.use_model(model or "previous", progress=progress)
        else:
            catalog.reindex(keep=not candidate, progress=progress, **options)
    state = "candidate" if candidate else "live"
    now = catalog.status().models[state]
    common.present(
        as_json,
        now,
        f"The {state} model is {'trained' if now.trained else 'untrained'}, on {now.backbone} and {now.reader}.",
    )
