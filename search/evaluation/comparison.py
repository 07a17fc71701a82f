"""Two models on the same queries. Pairing them shows a difference that their own intervals would hide."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from packlens.records import LEVELS
from packlens.search.evaluation.answers import QUESTIONS
from packlens.search.evaluation.intervals import Estimate, gain, mean_gain, percent
from packlens.search.evaluation.measured_model import MeasuredModel
from packlens.search.evaluation.outcomes import Outcome

_FAULTS = ("stocked_none", "wrong_match")


@dataclass(frozen=True)
class Difference:
    """One figure of both models, in percent. `gain` is `ours` less `theirs`, and the verdict is about ours."""

    name: str
    title: str
    ours: float
    theirs: float
    gain: Estimate
    verdict: Literal["better", "worse", "unclear"]


@dataclass(frozen=True)
class Comparison:
    """`model` is the other one."""

    model: MeasuredModel | None
    differences: tuple[Difference, ...]


def differences(ours: Sequence[Outcome], theirs: Sequence[Outcome]) -> Iterator[Difference]:
    """Over the queries that both have."""
    other = {outcome.query: outcome for outcome in theirs}
    pairs = [(outcome, other[outcome.query]) for outcome in ours if outcome.query in other]
    for name, question in QUESTIONS.items():
        held = [tuple(map(question.holds, pair)) for pair in pairs if question.concerns(pair[0])]
        if held and name != "match_precision":  # Each model matches other queries, so that share has no pairs.
            yield _difference(name, question.title, np.array(held))
    for level in LEVELS:
        if precisions := [
            [each.rankings[level].precision for each in pair] for pair in pairs if level in pair[0].ranks
        ]:
            yield _difference(f"{level}_map", f"mAP by {level}", np.array(precisions))


def _difference(name: str, title: str, values: np.ndarray) -> Difference:
    """`values` (queries, 2) are yes or no, or else numbers."""
    ours, theirs = values.T
    change = gain(ours, theirs) if values.dtype == bool else mean_gain(ours, theirs)
    is_better = (change.value > 0) != (name in _FAULTS)
    is_clear = change.low > 0 or change.high < 0
    figures = percent(ours.mean()), percent(theirs.mean()), change
    return Difference(name, title, *figures, "unclear" if not is_clear else "better" if is_better else "worse")
