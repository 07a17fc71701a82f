"""Figures in percent with their 95% confidence intervals, which treat queries as independent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A mean over queries."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1f}% ({self.low:.1f} to {self.high:.1f})"


@dataclass(frozen=True)
class Share(Estimate):
    """`count` queries out `of` some."""

    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.count:,} of {self.of:,}, {super().__str__()}"


def percent(share: float | np.floating) -> float:
    return round(100 * float(share), 2)


def share(hits: Sequence[bool] | np.ndarray) -> Share:
    """With Wilson's interval, which stays open where every query is right."""
    count = int(np.sum(hits))
    low, high = stats.binomtest(count, len(hits)).proportion_ci(method="wilson")
    return Share(percent(count / len(hits)), percent(low), percent(high), count, len(hits))


def share_if_any(hits: Sequence[bool]) -> Share | None:
    return share(hits) if hits else None


def mean(values: np.ndarray) -> Estimate:
    """With the percentile bootstrap's interval."""
    rng = np.random.default_rng(0)
    draws = [rng.choice(values, (_RESAMPLES // 10, len(values))).mean(1) for _ in range(10)]
    return Estimate(percent(values.mean()), *map(percent, np.quantile(draws, [0.025, 0.975])))


def gain(ours: Sequence[bool] | np.ndarray, theirs: Sequence[bool] | np.ndarray) -> Estimate:
    """One share less another of the same queries.

    The interval is Agresti and Min's for pairs, which stays open where the two agree on every query.
    """
    changes = np.array(ours, int) - np.array(theirs, int)
    won, lost, size = (changes > 0).sum() + 0.5, (changes < 0).sum() + 0.5, len(changes) + 2
    centre = (won - lost) / size
    reach = stats.norm.ppf(0.975) * np.sqrt(won + lost - size * centre**2) / size
    return Estimate(percent(changes.mean()), percent(max(-1, centre - reach)), percent(min(1, centre + reach)))


def mean_gain(ours: np.ndarray, theirs: np.ndarray) -> Estimate:
    """One mean less another of the same queries, with Student's interval: the bootstrap's is too narrow for few."""
    changes = ours - theirs
    reach = stats.t.ppf(0.975, len(changes) - 1) * stats.sem(changes) if len(changes) > 1 else 2
    return Estimate(*(percent(np.clip(changes.mean() + side * reach, -1, 1)) for side in (0, -1, 1)))
