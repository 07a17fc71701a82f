"""Evaluates one of a catalog's models, or compares two, on query photos or on a holdout, and writes the report."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from packlens.errors import InvalidError
from packlens.indexer import swap
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import models
from packlens.indexer.store.models import State
from packlens.records import Progress
from packlens.search.evaluation.comparison import Comparison, differences
from packlens.search.evaluation.measured_model import MeasuredModel
from packlens.search.evaluation.query_photos import QuerySet
from packlens.search.evaluation.scores import Evaluation, evaluate
from packlens.search.snapshot import Snapshot, opened
from packlens.trainer.report.page import make_folder, write_report

if TYPE_CHECKING:
    from packlens.trainer.holdout import Split


@dataclass(frozen=True, kw_only=True)
class HoldoutEvaluation(Evaluation):
    split: "Split"


def measure(
    loader: ModelLoader,
    model: State | None,
    against: State | None,
    given: QuerySet | None,
    report: Path | None,
    progress: Progress,
) -> Evaluation:
    """Without `given` queries, photos of the catalog are held out."""
    if given is None and not model and not against:
        with loader.store.read() as connection:
            against = "live" if models.find(connection, "candidate") else None
    model = model or ("candidate" if against == "live" else "live")
    if model == against:
        raise InvalidError(f"Compare the {model} model with another one, not with itself.")
    if report:
        make_folder(report)
    with caught_up(loader, [model, against or "live"], progress), contextlib.ExitStack() as stack:
        evaluation, snapshot, queries = stack.enter_context(_trial(loader, model, model, given, progress))
        if against:
            with _trial(loader, against, model, given, progress) as (other, _, _):
                comparison = Comparison(other.model, tuple(differences(evaluation.outcomes, other.outcomes)))
            evaluation = dataclasses.replace(evaluation, comparison=comparison)
        if report:
            write_report(report, evaluation, str(getattr(evaluation, "split", "")), snapshot, queries.fetcher)
        return evaluation


@contextlib.contextmanager
def caught_up(loader: ModelLoader, states: Sequence[State], progress: Progress) -> Iterator[None]:
    """Inside this, the models have the same products. Only the live one follows changes by itself."""
    behind = [state for state in states if state != "live"]
    with loader.store.writer() if behind else contextlib.nullcontext():
        for state in behind:
            swap.catch_up(loader, state, progress)
        yield


@contextlib.contextmanager
def _trial(
    loader: ModelLoader, state: State, parted_by: State, given: QuerySet | None, progress: Progress
) -> Iterator[tuple[Evaluation, Snapshot, QuerySet]]:
    if given is not None:
        with opened(loader, state) as snapshot:
            yield evaluate(snapshot, given, progress), snapshot, given
        return
    from packlens.trainer.holdout import hold_out  # It trains, and so imports torch.

    with hold_out(loader, state, progress, parted_by) as held, opened(held.loader) as snapshot:
        figures = dataclasses.replace(evaluate(snapshot, held.queries, progress), model=MeasuredModel.of(held.model))
        yield HoldoutEvaluation(**vars(figures), split=held.split), snapshot, held.queries
