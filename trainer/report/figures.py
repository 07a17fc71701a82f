"""The report's numbers, in percent, from the probes of all queries."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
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
    """Search put `found` first for this many `queries` of `truth`. Only products have titles."""

    truth: str
    found: str
    queries: int
    truth_title: str
    found_title: str


@dataclass(frozen=True)
class LevelFigures:
    """`groups` are all queries, those with words and those without. `classes` and `confusions` come worst first.

    Labels that the catalog lacks are in neither, but in `unknown` with their numbers of queries.
    """

    groups: list[Group]
    classes: list[Group]
    confusions: list[Confusion]
    unknown: dict[str, int]


def first_label(outcome: Outcome, level: str) -> str:
    """The product or category that search put first; empty where it found nothing."""
    return next((hit.id if level == "product" else hit.category for hit in outcome.result.results), "")


def figures(probes: Sequence[Probe], title_of: Callable[[Sequence[str]], str]) -> dict[str, LevelFigures]:
    """By level, for those that have labelled queries. `title_of` gives the title for some equally right ids."""
    labelled = {level: [probe for probe in probes if level in probe.outcome.ranks] for level in LEVELS}
    return {level: _level(level, members, title_of) for level, members in labelled.items() if members}


def mistakes(outcomes: Iterable[Outcome], level: str) -> list[list[Outcome]]:
    """The queries that were wrong in the same way, commonest first."""
    by_pair = defaultdict(list)
    for outcome in outcomes:
        if outcome.ranks.get(level, 1) > 1 and level not in outcome.lacking:
            by_pair[right_labels(outcome.query)[level], first_label(outcome, level)].append(outcome)
    return sorted(by_pair.values(), key=len, reverse=True)


def _level(level: str, probes: Sequence[Probe], title_of: Callable[[Sequence[str]], str]) -> LevelFigures:
    by_class = defaultdict(list)
    for probe in probes:
        if level not in probe.outcome.lacking:
            by_class[right_labels(probe.outcome.query)[level]].append(probe)
    classes = [_group(getattr(members[0].outcome.query, level), level, members) for members in by_class.values()]
    parts = {
        "All photos": probes,
        "With words": [probe for probe in probes if probe.outcome.result.words],
        "Without words": [probe for probe in probes if not probe.outcome.result.words],
    }
    confusions = []
    for alike in mistakes((probe.outcome for probe in probes), level):
        query, found = alike[0].query, first_label(alike[0], level)
        titles = (title_of(query.products), title_of([found])) if level == "product" else ("", "")
        confusions.append(Confusion(getattr(query, level), found, len(alike), *titles))
    unknown = Counter(getattr(probe.outcome.query, level) for probe in probes if level in probe.outcome.lacking)
    return LevelFigures(
        [_group(name, level, members) for name, members in parts.items() if members],
        sorted(classes, key=lambda group: group.map.value),
        confusions,
        dict(unknown.most_common()),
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
