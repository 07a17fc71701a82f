"""Evaluates one of a catalog's models on query photos or on a holdout, and writes the report."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from packlens.indexer import models, rebuilding
from packlens.indexer.encoders import Encoders
from packlens.indexer.fetch import Fetcher
from packlens.indexer.store import Store
from packlens.records import LabelledPhoto, Progress
from packlens.search.evaluation import Evaluation, evaluate
from packlens.search.searcher import Searcher
from packlens.trainer.report.page import make_folder, write_report
from packlens.trainer.report.probing import Remembering

if TYPE_CHECKING:
    from packlens.trainer.holdout import Split


@dataclass(frozen=True, kw_only=True)
class HoldoutEvaluation(Evaluation):
    split: "Split"


def assess(
    store: Store,
    encoders: Encoders,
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
            stack.enter_context(store.writer())
            rebuilding.catch_up(store, encoders, state, progress)
        if queries is None:
            from packlens.trainer.holdout import hold_out  # It trains, and so imports torch.

            held = stack.enter_context(hold_out(store, encoders, state, progress))
            store, state, queries, fetcher, split = held.store, "live", held.queries, held.fetcher, held.split
        view, engine = stack.enter_context(Searcher(store, encoders).opened(state))
        extractor = encoders.extractor(view.connection, view.model)
        extractor = Remembering(extractor) if report else extractor
        evaluation = evaluate(view, engine, extractor, queries, fetcher, progress)
        if split:
            evaluation = HoldoutEvaluation(**vars(evaluation), split=split)
        if report:
            write_report(report, evaluation, str(split or ""), view, extractor, fetcher, progress)
        return evaluation
