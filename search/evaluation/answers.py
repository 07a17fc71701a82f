"""How often shoppers got the right answer, and whether the stated confidence can be believed."""

import bisect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from packlens.indexer.store.products import folded
from packlens.search.evaluation.intervals import Estimate, Share, mean, percent, share, share_if_any
from packlens.search.evaluation.outcomes import Outcome

_BANDS = (0, 20, 40, 60, 80, 90, 100)
_THRESHOLDS = (0.6, 0.7, 0.8, 0.9, 0.95)


def is_first(outcome: Outcome) -> bool:
    return outcome.ranks.get("product") == 1


def is_matched(outcome: Outcome) -> bool:
    """Where several products are right, a `choose` among only those is as good as a `match`."""
    result, right = outcome.result, set(outcome.query.products)
    if result.verdict == "choose" and len(right) > 1 and result.choices:
        return all(choice.id in right for choice in result.choices)
    return result.verdict == "match"


def _is_stocked(outcome: Outcome) -> bool:
    return "product" in outcome.ranks


def _is_judged(outcome: Outcome) -> bool:
    return _is_stocked(outcome) or outcome.query.absent


def _has_category(outcome: Outcome) -> bool:
    return bool(outcome.categories) and not outcome.query.absent


def _is_none(outcome: Outcome) -> bool:
    return outcome.result.verdict == "none"


@dataclass(frozen=True)
class Question:
    """One figure: the share of the outcomes that it `concerns` for which it `holds`."""

    title: str
    concerns: Callable[[Outcome], bool]
    holds: Callable[[Outcome], bool]

    def ask(self, outcomes: Sequence[Outcome]) -> list[bool]:
        return [self.holds(outcome) for outcome in outcomes if self.concerns(outcome)]


QUESTIONS = {
    "top1": Question("Stocked: first result right", _is_stocked, is_first),
    "nearest": Question("Stocked: nearest descriptor right", _is_stocked, lambda o: o.rankings["product"].first_right),
    "right_match": Question("Stocked: rightly match", _is_stocked, lambda o: is_matched(o) and is_first(o)),
    "stocked_none": Question("Stocked: answered none", _is_stocked, _is_none),
    "absent_none": Question("Absent: answered none", lambda o: o.query.absent, _is_none),
    "wrong_match": Question("All: wrongly match", _is_judged, lambda o: is_matched(o) and not is_first(o)),
    "match_precision": Question("Matches that are right", lambda o: _is_judged(o) and is_matched(o), is_first),
    "right_category": Question(
        "Category right", _has_category, lambda o: folded(o.result.category or "") in o.categories
    ),
}


@dataclass(frozen=True)
class Answers:
    """The shares that `QUESTIONS` defines, each None where it concerns no query.

    A query with an id is stocked. `same_category` is the mean share of the first ten results of that name that are
    in the right category.
    """

    queries: int
    top1: Share | None
    nearest: Share | None
    right_match: Share | None
    stocked_none: Share | None
    absent_none: Share | None
    wrong_match: Share | None
    match_precision: Share | None
    right_category: Share | None
    same_category: Estimate | None

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Answers":
        shares = {name: share_if_any(question.ask(outcomes)) for name, question in QUESTIONS.items()}
        pure = [_purity(outcome) for outcome in outcomes if _has_category(outcome)]
        return cls(len(outcomes), **shares, same_category=mean(np.array(pure)) if pure else None)

    def titled(self) -> dict[str, Estimate]:
        """The figures that exist, by their titles."""
        titles = {name: question.title for name, question in QUESTIONS.items()}
        titles["same_category"] = "Similar products in that category"
        return {title: figure for name, title in titles.items() if (figure := getattr(self, name))}


@dataclass(frozen=True)
class Band:
    """The queries whose confidence lay from `low` to `high`: its mean, and how often the first result was right."""

    low: int
    high: int
    stated: float
    right: Share


@dataclass(frozen=True)
class Threshold:
    """What a setting of `match_from` would give: `right` matches of the stocked photos, and `wrong` ones of all."""

    match_from: float
    right: Share
    wrong: Share


def thresholds(outcomes: Sequence[Outcome]) -> tuple[Threshold, ...]:
    judged, found = list(filter(_is_judged, outcomes)), []
    for level in _THRESHOLDS if any(map(_is_stocked, judged)) else ():
        matched = [(outcome.result.confidence or 0) >= level for outcome in judged]
        right = [is_sure and is_first(o) for o, is_sure in zip(judged, matched, strict=True) if _is_stocked(o)]
        wrong = [is_sure and not is_first(o) for o, is_sure in zip(judged, matched, strict=True)]
        found.append(Threshold(level, share(right), share(wrong)))
    return tuple(found)


def by_kind(outcomes: Sequence[Outcome]) -> dict[str, Answers]:
    kinds = defaultdict(list)
    for outcome in outcomes:
        kinds[outcome.query.kind].append(outcome)
    return {kind: Answers.of(members) for kind, members in sorted(kinds.items()) if kind}


def confidence_bands(outcomes: Sequence[Outcome]) -> tuple[Band, ...]:
    bands = defaultdict(list)
    for outcome in filter(_is_judged, outcomes):
        stated = outcome.result.confidence or 0.0
        bands[bisect.bisect(_BANDS[:-1], percent(stated))].append((stated, is_first(outcome)))
    return tuple(
        Band(_BANDS[end - 1], _BANDS[end], percent(np.mean([c for c, _ in pairs])), share([r for _, r in pairs]))
        for end, pairs in sorted(bands.items())
    )


def _purity(outcome: Outcome) -> float:
    hits = outcome.result.same_category
    return sum(folded(hit.category) in outcome.categories for hit in hits) / max(1, len(hits))
