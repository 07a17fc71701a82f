"""The report's numbers, in percent, from the probes of all queries."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from packlens.records import LEVELS
from packlens.search.evaluation.intervals import Estimate, mean, share
from packlens.search.evaluation.labels import right_labels
from packlens.search.evaluation.outcomes import Outcome
from packlens.search.evaluation.ranking import Ranking

KINDS = ("fused", "visual")


@dataclass(frozen=True, eq=False)
class Probe:
    """A query's outcome, and its rankings by level with all words withheld."""

    outcome: Outcome
    visual: dict[str, Ranking]


@dataclass(frozen=True)
class Group:
    """The figures of some queries. The first four are those of `evaluate`.

    By kind, `nearest` is the share whose nearest catalog photo is right, and `curves` the precision at each recall.
    `gain` is `map` less `visual_map`.
    """

    name: str
    queries: int
    top1: Estimate
    top5: Estimate
    mrr: Estimate
    map: Estimate
    visual_map: Estimate
    gain: Estimate
    nearest: dict[str, Estimate]
    curves: dict[str, list[float]]


@dataclass(frozen=True)
class Confusion:
    """Search put `found` first for this many `queries` of `truth`."""

    truth: str
    found: str
    queries: int


@dataclass(frozen=True)
class LevelFigures:
    """`groups` are all queries, those with words and those without. `classes` and `confusions` come worst first."""

    groups: list[Group]
    classes: list[Group]
    confusions: list[Confusion]


def first_label(outcome: Outcome, level: str) -> str:
    """The product or category that search put first; empty where it found nothing."""
    return next((hit.id if level == "product" else hit.category for hit in outcome.result.results), "")


def figures(probes: Sequence[Probe]) -> dict[str, LevelFigures]:
    """By level, for those that have labelled queries."""
    labelled = {level: [probe for probe in probes if level in probe.outcome.ranks] for level in LEVELS}
    return {level: _level(level, members) for level, members in labelled.items() if members}


def _level(level: str, probes: Sequence[Probe]) -> LevelFigures:
    by_class = defaultdict(list)
    for probe in probes:
        by_class[right_labels(probe.outcome.query)[level]].append(probe)
    named = {getattr(members[0].outcome.query, level): members for members in by_class.values()}
    parts = {
        "All photos": probes,
        "With words": [probe for probe in probes if probe.outcome.result.words],
        "Without words": [probe for probe in probes if not probe.outcome.result.words],
    }
    mistakes = Counter(
        (name, first_label(probe.outcome, level))
        for name, members in named.items()
        for probe in members
        if probe.outcome.ranks[level] > 1
    )
    return LevelFigures(
        [_group(name, level, members) for name, members in parts.items() if members],
        sorted((_group(name, level, members) for name, members in named.items()), key=lambda group: group.map.value),
        [Confusion(*pair, count) for pair, count in mistakes.most_common()],
    )


def _group(name: str, level: str, probes: Sequence[Probe]) -> Group:
    ranks = np.array([probe.outcome.ranks[level] for probe in probes])
    rankings = {"fused": [p.outcome.rankings[level] for p in probes], "visual": [p.visual[level] for p in probes]}
    fused, visual = (np.array([ranking.precision for ranking in rankings[kind]]) for kind in KINDS)
    return Group(
        name=name,
        queries=len(probes),
        top1=share(ranks <= 1),
        top5=share(ranks <= 5),
        mrr=mean(1 / ranks),
        map=mean(fused),
        visual_map=mean(visual),
        gain=mean(fused - visual),
        nearest={kind: share([ranking.first_right for ranking in rankings[kind]]) for kind in KINDS},
        curves={kind: (100 * np.mean([r.curve for r in rankings[kind]], 0)).round(2).tolist() for kind in KINDS},
    )
