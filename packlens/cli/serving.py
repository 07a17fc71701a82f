"""`serve` and `demo`."""

from typing import TYPE_CHECKING

import click

from packlens.cli import common, evaluating, importing, training
from packlens.errors import InvalidError

if TYPE_CHECKING:
    from packlens.catalog import Catalog


@common.command("demo", default_catalog="packlens-demo")
@click.option("--no-serve", is_flag=True, help="Stop after the evaluation.")
def demo(catalog: "Catalog", as_json: bool, no_serve: bool) -> None:
    """Draw a sample shop, then index, train, evaluate and serve it."""
    from packlens.demo import SOURCE, draw_shop

    if set(catalog.status().sources) - {SOURCE}:
        raise InvalidError(f"{catalog.store.name} holds other products. Give the demo a folder of its own.")
    shop = draw_shop(catalog.store.folder / "sample-shop")
    with common.progress_bar() as progress:
        imported = catalog.index(shop.products, name=SOURCE, progress=progress)
        common.say(*importing.summary(imported), err=True)
        common.say(*training.summary(catalog.train(progress=progress)), err=True)
        evaluation = catalog.evaluate(shop.queries, progress=progress)
    common.present(
        as_json,
        evaluation.to_json(),
        "On drawings, which are easier than photos:",
        *evaluating.summary(evaluation),
    )
