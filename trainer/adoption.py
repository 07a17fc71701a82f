"""What happens to a freshly trained candidate: it is calibrated, measured, and goes live unless it is worse."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from packlens.indexer import swap
from packlens.indexer.feedback import KeptPhoto
from packlens.indexer.loaded_model import ModelLoader
from packlens.indexer.store import models
from packlens.records import Progress
from packlens.search.evaluation.answers import QUESTIONS
from packlens.search.evaluation.outcomes import categories_by_id, search_all
from packlens.search.evaluation.query_photos import QuerySet
from packlens.search.snapshot import opened
from packlens.trainer.own_calibration import calibrate_candidate


@dataclass(frozen=True)
class Tally:
    """Of a model on the kept test photos: how many it puts `first`, matches rightly, and matches wrongly."""

    photos: int
    first: int
    matched: int
    mismatched: int

    @property
    def merit(self) -> int:
        return self.first - self.mismatched

    def __str__(self) -> str:
        matches = f"{self.matched:,} right and {self.mismatched:,} wrong matches"
        return f"has the right product first for {self.first:,} of {self.photos:,} test photos, with {matches}"


@dataclass(frozen=True)
class TrainReport:
    """`trained` is False where validation was better without training, so the new model is the untrained one.

    `validation` has retrieval mAP by level, "trained" and "untrained", on folds that are hard on purpose.
    `calibrated` counts the manager's labelled photos that the verdict was fitted to again. `tests` has the tallies of
    the "live" model and the "new" one, where test photos are kept. A new one that did `worse` waits as the candidate.
    """

    photos: int
    trained: bool
    settings: dict[str, object]
    validation: dict[str, dict[str, float]]
    calibrated: int = 0
    tests: dict[str, Tally] = dataclasses.field(default_factory=dict)
    worse: bool = False


def adopt(
    loader: ModelLoader, report: TrainReport, tests: Sequence[KeptPhoto], keep: bool, progress: Progress
) -> TrainReport:
    """Hold the writer's lock. Without `keep`, the candidate waits in any case."""
    swap.catch_up(loader, "candidate", progress)
    report = dataclasses.replace(report, calibrated=calibrate_candidate(loader, progress))
    if tests:
        live, new = (_tally(loader, state, tests, progress) for state in ("live", "candidate"))
        report = dataclasses.replace(report, tests={"live": live, "new": new}, worse=new.merit < live.merit)
    if keep and not report.worse:
        swap.swap_in(loader, "candidate", progress)
    return report


def _tally(loader: ModelLoader, state: models.State, tests: Sequence[KeptPhoto], progress: Progress) -> Tally:
    with opened(loader, state) as snapshot:
        outcomes = search_all(snapshot, QuerySet.kept(tests), categories_by_id(snapshot), progress)
    return Tally(
        len(outcomes), *(sum(QUESTIONS[name].ask(outcomes)) for name in ("top1", "right_match", "wrong_match"))
    )
