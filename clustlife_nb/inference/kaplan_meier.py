"""The Kaplan-Meier estimate, with weights that make up for the steps that lost positions hid."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.runs import offsets_of

# A step that stands in for hidden ones carries at most this share of the curve, or twice its own.
# Without a limit, the last few of a size would add more noise than they take away bias.
_HEAVIEST = 1 / 200
_LIGHTEST = 0.05  # Of a step. Among few lives, a size may be in view that no seen step led to.
_LEEWAY = 0.3  # Found by trial. benchmarks/survival.py checks it on other data.
N_SIZES = 8  # From the least that a life needs. Larger ones are hidden alike.


def kaplan_meier(
    lives: pd.DataFrame, steps: pd.DataFrame | None, confidence: float
) -> pd.DataFrame:
    """Estimate the curve of some rows of an `Exposure`, at each age where one ends."""
    ages, first, of_life = np.unique(lives["age"], return_index=True, return_inverse=True)
    deaths = np.bincount(of_life[lives["died"]], minlength=len(ages))
    censored = np.bincount(of_life) - deaths
    if steps is None or lives.empty:
        # A life seen for three ticks and then censored has survived two steps.
        at_risk = len(lives) - np.cumsum(deaths + censored) + deaths
        total, squares, dead = at_risk, at_risk, deaths
        joint, missing = np.zeros(len(ages)), 0.0
    else:
        steps = steps.sort_values("age", kind="stable")
        offsets = offsets_of(np.bincount(steps["age"] - 1, minlength=ages[-1]))
        life = lives.index.get_indexer(pd.Index(steps["life"]))
        unit = np.unique(lives["unit"], return_inverse=True)[1]
        counts, died = np.array(steps["counts"]), np.array(steps["died"])
        # With nothing hidden, sizes are not told apart, and the estimate is the plain one.
        before, after = (np.array(steps[end]) * (~counts).any() for end in ("before", "after"))
        weight = np.array(lives["weight"])
        sums = _weighted_sums(offsets, unit, weight, life, before, after, counts, died)[:, ages - 1]
        at_risk, total, squares, dead, joint = sums[0].astype(np.int64), *sums[1:]
        missing = steps["missing"].sum() / max(steps["missing"].count(), 1)

    total = np.where(total > 0, total, 1)
    hazard = (dead / total).round(12)
    # Rounded, so that a survival of exactly a half compares as one.
    survival = np.cumprod(1 - hazard).round(12)
    inside = np.where((survival > 0) & (survival < 1), survival, np.nan)
    # Greenwood's variance, for the number of equal lives that the weighted ones are worth.
    odds = hazard / np.where(hazard < 1, 1 - hazard, np.nan)
    variance = np.maximum(np.cumsum(odds * squares / total**2), joint)
    error = np.sqrt(variance) / -np.log(inside)
    power = np.exp(NormalDist().inv_cdf((1 + confidence) / 2) * error)
    columns = {"at_risk": at_risk, "deaths": deaths, "censored": censored, "survival": survival}
    # No number of lives makes up for what a lost member may have done, such as to complete a party
    # that split off. The allowance for that is an angle, so that it narrows towards 0 and 1.
    leeway = _LEEWAY * np.sqrt(missing) * np.array([[-1], [1]])
    angles = np.arcsin(np.sqrt([inside**power, inside ** (1 / power)])) + leeway
    lower, upper = np.sin(angles.clip(0, np.pi / 2)) ** 2
    band = {"lower": lower, "upper": upper}
    return pd.DataFrame(columns | band, pd.Index(lives["duration"].iloc[first]))


@kernel
def _weighted_sums(
    offsets: Array,
    unit: Array,
    weight: Array,
    life: Array,
    before: Array,
    after: Array,
    counts: Array,
    died: Array,
) -> Array:
    """For each age: lives at risk, their weight, its squares, the weight that died, and a variance.

    That is the variance of log survival if the lives of one `unit` may end together, by the
    infinitesimal jackknife. Where each is a unit of its own, it equals Greenwood's.

    Lost positions hide small clusters sooner than large ones, which may live longer. So, as in
    Aalen and Johansen's estimate, the steps that count carry each size's share of the living on to
    the next age.
    """
    sums, alive = np.zeros((5, len(offsets) - 1)), np.zeros(N_SIZES)
    for row in range(offsets[1]):
        alive[before[row]] += weight[life[row]]
    now, influence, variance = np.zeros(len(unit)), np.zeros(len(unit)), 0.0
    for age in range(len(offsets) - 1):
        in_view, n_in_view = np.zeros(N_SIZES), 0
        for row in range(offsets[age], offsets[age + 1]):
            in_view[before[row]] += counts[row] * weight[life[row]]
            n_in_view += counts[row]
        stands_for = alive / alive.sum() * in_view.sum() / np.maximum(in_view, 1)
        stands_for = stands_for.clip(_LIGHTEST, max(_HEAVIEST * n_in_view, 2))
        if n_in_view:
            alive[:] = 1e-12  # If all in view die, those hidden may still be seen again.
        for row in range(offsets[age], offsets[age + 1]):
            now[life[row]] = share = stands_for[before[row]] * counts[row] * weight[life[row]]
            sums[0, age] += counts[row]
            sums[1, age] += share
            sums[2, age] += share * share
            sums[3, age] += share * died[row]
            alive[after[row]] += share * (not died[row])
        total, dead = sums[1, age], sums[3, age]
        for row in range(offsets[age], offsets[age + 1] if dead < total else 0):
            change = now[life[row]] * (died[row] - dead / total) / (total - dead)
            variance += change * (2 * influence[unit[life[row]]] + change)
            influence[unit[life[row]]] += change
        sums[4, age] = variance
    return sums
