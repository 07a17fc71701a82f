"""Measures a catalog on labelled query photos."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from packlens.errors import InvalidError
from packlens.indexer.sources.queries import LabelledPhoto
from packlens.records import Progress, as_json
from packlens.search.evaluation import labels, metrics
from packlens.search.evaluation.answers import Answers, Band, Threshold, by_kind, confidence_bands, thresholds
from packlens.search.evaluation.comparison import Comparison
from packlens.search.evaluation.intervals import percent
from packlens.search.evaluation.measured_model import MeasuredModel
from packlens.search.evaluation.outcomes import Outcome, categories_by_id, search_all
from packlens.search.evaluation.query_photos import MIN_BOX_WIDTH, QuerySet, is_too_small
from packlens.search.snapshot import Snapshot


@dataclass(frozen=True)
class Scores:
    """Percentages. `map` ranks every catalog photo by descriptor cosine; the others describe what search returns."""

    top1: float
    top5: float
    mrr: float
    map: float


@dataclass(frozen=True)
class Evaluation:
    """A level without labels is None. `verdicts` gives each verdict's share of the queries, and `match_precision`
    the share of matches that are right. `absent` counts the queries with ids that the catalog lacks: they are misses,
    unlike those marked as absent.

    `answers` has counts and intervals, and `kinds` the same for each kind of query.
    """

    queries: int
    product: Scores | None
    category: Scores | None
    verdicts: dict[str, float]
    match_precision: float | None
    absent: int
    answers: Answers
    kinds: dict[str, Answers]
    confidence: tuple[Band, ...]
    thresholds: tuple[Threshold, ...]
    model: MeasuredModel | None
    warnings: tuple[str, ...]
    outcomes: tuple[Outcome, ...] = field(repr=False)
    comparison: Comparison | None = None

    def to_json(self) -> dict[str, Any]:
        return as_json({name: value for name, value in vars(self).items() if name != "outcomes"})


def evaluate(snapshot: Snapshot, given: QuerySet, progress: Progress) -> Evaluation:
    stock = categories_by_id(snapshot)
    read = judged_labels(given.queries, stock)
    outcomes = search_all(snapshot, dataclasses.replace(given, queries=read.queries), stock, progress)
    copies = len(read.queries) - len(outcomes)
    skipped = (f"Left out as copies of catalog photos: {copies:,}.",) * bool(copies)
    return summarise(outcomes, MeasuredModel.of(snapshot.model.record), read.warnings + skipped)


def judged_labels(queries: Sequence[LabelledPhoto], stock: dict[str, str]) -> labels.Labels:
    wide = [query for query in queries if not is_too_small(query)]
    small = f"Left out as boxes under {MIN_BOX_WIDTH} pixels wide: {len(queries) - len(wide):,}."
    if not wide:
        raise InvalidError("There are no query photos to evaluate." + f" {small}" * bool(queries))
    read = labels.check(wide, stock)
    return labels.Labels(read.queries, read.warnings + (small,) * (len(wide) < len(queries)))


def summarise(
    outcomes: Sequence[Outcome], model: MeasuredModel | None = None, warnings: tuple[str, ...] = ()
) -> Evaluation:
    """The figures of any outcomes, such as those of several sets pooled."""
    said, answers = [outcome.result.verdict for outcome in outcomes], Answers.of(outcomes)
    return Evaluation(
        queries=len(outcomes),
        product=_scores(outcomes, "product"),
        category=_scores(outcomes, "category"),
        verdicts={verdict: percent(said.count(verdict) / len(said)) for verdict in ("match", "choose", "none")},
        match_precision=answers.match_precision.value if answers.match_precision else None,
        absent=sum("product" in outcome.lacking for outcome in outcomes),
        answers=answers,
        kinds=by_kind(outcomes),
        confidence=confidence_bands(outcomes),
        thresholds=thresholds(outcomes),
        model=model,
        warnings=warnings,
        outcomes=tuple(outcomes),
    )


def _scores(outcomes: Sequence[Outcome], level: str) -> Scores | None:
    if not (labelled := [outcome for outcome in outcomes if level in outcome.ranks]):
        return None
    ranks = np.array([outcome.ranks[level] for outcome in labelled])
    precision = np.mean([outcome.rankings[level].precision for outcome in labelled])
    shares = metrics.top_k(ranks, 1), metrics.top_k(ranks, 5), metrics.mean_reciprocal_rank(ranks), float(precision)
    return Scores(*map(percent, shares))
