"""`train` and `reindex`."""

from typing import TYPE_CHECKING, Any

import click

from packlens.cli import common

if TYPE_CHECKING:
    from packlens.catalog import Catalog
    from packlens.trainer.retraining import TrainReport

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
    return [*lines, outcome]


@common.command("train")
@click.option("--seed", default=0, type=click.IntRange(0, 2**31 - 1), show_default=True)
@_candidate_option
def train(catalog: "Catalog", as_json: bool, seed: int, candidate: bool) -> None:
    """Train the fusion network on the stored features, and search with it."""
    catalog.require_products()
    from packlens.trainer.recipe import Recipe

    with common.progress_bar() as progress:
        report = catalog.train(Recipe(seed=seed), keep=not candidate, progress=progress)
    common.present(as_json, report, *summary(report))


@common.command("reindex")
@click.option("--backbone", metavar="NAME", help="A SigLIP, DINOv2, timm or torchvision model, by name or folder.")
@click.option("--reader", metavar="NAME", help="ppocr, easyocr, or easyocr:ru,en.")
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
