"""The Kaplan-Meier estimate, with weights that make up for the steps that lost positions hid."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import offsets_of

# A life that stands in for hidden ones carries at most this share of the curve. Without a limit,
# the last few of a size would add more noise than they take away bias.
_HEAVIEST = 1 / 200
N_SIZES = 8  # From the least that a life needs. Larger ones are hidden alike.


def kaplan_meier(
    lives: pd.DataFrame, steps: pd.DataFrame | None, confidence: float
) -> pd.DataFrame:
    """Estimate the curve of some rows of an `Exposure`, at each age where one ends."""
    ages, first, of_life = np.unique(lives["age"], return_index=True, return_inverse=True)
    deaths = np.bincount(of_life[lives["died"]], minlength=len(ages))
    censored = np.bincount(of_life) - deaths
    if steps is None:
        # A life seen for three ticks and then censored has survived two steps.
        at_risk = len(lives) - np.cumsum(deaths + censored) + deaths
        total, squares, dead, joint = at_risk, at_risk, deaths, np.zeros(len(ages))
    else:
        steps = steps.sort_values("age", kind="stable")
        offsets = offsets_of(np.bincount(steps["age"] - 1, minlength=ages[-1]))
        life = lives.index.get_indexer(pd.Index(steps["life"]))
        unit = np.unique(lives["unit"], return_inverse=True)[1]
        flags = (
            np.array(steps[name])
            for name in ("before", "after", "counts", "died", "lost", "followed")
        )
        sums = _weighted_sums(offsets, unit, life, *flags)[:, ages - 1]
        at_risk, total, squares, dead, joint = sums[0].astype(np.int64), *sums[1:]

    hazard = dead / np.maximum(total, 1)
    # Rounded, so that a survival of exactly a half compares as one.
    survival = np.cumprod(1 - hazard).round(12)
    inside = np.where((survival > 0) & (survival < 1), survival, np.nan)
    # Greenwood's variance, for the number of equal lives that the weighted ones are worth.
    odds = hazard / np.where(hazard < 1, 1 - hazard, np.nan)
    variance = np.maximum(np.cumsum(odds * squares / np.maximum(total, 1) ** 2), joint)
    error = np.sqrt(variance) / -np.log(inside)
    power = np.exp(NormalDist().inv_cdf((1 + confidence) / 2) * error)
    columns = {"at_risk": at_risk, "deaths": deaths, "censored": censored, "survival": survival}
    band = {"lower": inside**power, "upper": inside ** (1 / power)}
    return pd.DataFrame(columns | band, pd.Index(lives["duration"].iloc[first]))


@kernel
def _weighted_sums(
    offsets: Array,
    unit: Array,
    life: Array,
    before: Array,
    after: Array,
    counts: Array,
    died: Array,
    lost: Array,
    followed: Array,
) -> Array:
    """For each age: lives at risk, their weight, its squares, the weight that died, and a variance.

    That is the variance of log survival if the lives of one `unit` may end together, by the
    infinitesimal jackknife. Where each is a unit of its own, it equals Greenwood's.

    Lost positions hide small clusters sooner than large ones, which may live longer. So the steps
    that count stand for all of their age and size, and a life that is lost from view hands its
    weight to those that go on at its size. With nothing hidden, every life weighs 1.
    """
    sums, weight = np.zeros((5, len(offsets) - 1)), np.ones(len(unit))
    now, influence, variance = np.zeros(len(unit)), np.zeros(len(unit)), 0.0
    for age in range(len(offsets) - 1):
        everyone, in_view, handed, taking = np.zeros((4, N_SIZES))
        for row in range(offsets[age], offsets[age + 1]):
            own = weight[life[row]]
            everyone[before[row]] += own
            in_view[before[row]] += own * counts[row]
            handed[after[row]] += own * lost[row]
            taking[after[row]] += own * followed[row]
        heaviest = max(_HEAVIEST * everyone.sum(), 1)
        for row in range(offsets[age], offsets[age + 1]):
            own = weight[life[row]]
            now[life[row]] = 0
            if counts[row]:
                now[life[row]] = share = min(
                    own * everyone[before[row]] / in_view[before[row]], heaviest
                )
                sums[0, age] += 1
                sums[1, age] += share
                sums[2, age] += share * share
                sums[3, age] += share * died[row]
            if followed[row]:
                gain = handed[after[row]] / taking[after[row]]
                weight[life[row]] = min(own * (1 + gain), heaviest)
        total, dead = sums[1, age], sums[3, age]
        for row in range(offsets[age], offsets[age + 1] if dead < total else 0):
            change = now[life[row]] * (died[row] - dead / total) / (total - dead)
            variance += change * (2 * influence[unit[life[row]]] + change)
            influence[unit[life[row]]] += change
        sums[4, age] = variance
    return sums
