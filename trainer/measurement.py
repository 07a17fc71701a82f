"""Evaluates one of a catalog's models on query photos or on a holdout, and writes the report."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from packlens.indexer import swap
from packlens.indexer.ingest.fetch import Fetcher
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.indexer.store import models
from packlens.records import Progress
from packlens.search.evaluation.scores import Evaluation, evaluate
from packlens.search.snapshot import opened
from packlens.trainer.report.page import make_folder, write_report

if TYPE_CHECKING:
    from packlens.trainer.holdout import Split


@dataclass(frozen=True, kw_only=True)
class HoldoutEvaluation(Evaluation):
    split: "Split"


def measure(
    loader: ModelLoader,
    state: models.State,
    queries: Sequence[LabelledPhoto] | None,
    fetcher: Fetcher,
    report: Path | None,
    progress: Progress,
) -> Evaluation:
    """Without `queries`, photos of the catalog are held out."""
    if report:
        make_folder(report)
    split = None
    with contextlib.ExitStack() as stack:
        if state != "live":
            stack.enter_context(loader.store.writer())
            swap.catch_up(loader, state, progress)
        if queries is None:
            from packlens.trainer.holdout import hold_out  # It trains, and so imports torch.

            held = stack.enter_context(hold_out(loader, state, progress))
            loader, state, queries, fetcher, split = held.loader, "live", held.queries, held.fetcher, held.split
        snapshot = stack.enter_context(opened(loader, state))
        evaluation = evaluate(snapshot, queries, fetcher, progress)
        if split:
            evaluation = HoldoutEvaluation(**vars(evaluation), split=split)
        if report:
            write_report(report, evaluation, str(split or ""), snapshot, fetcher)
        return evaluation
