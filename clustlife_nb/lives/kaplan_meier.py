"""The product-limit estimate (Kaplan and Meier 1958), with a pointwise band."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array


def kaplan_meier(
    lives: pd.DataFrame, steps: pd.DataFrame | None, confidence: float
) -> pd.DataFrame:
    """Estimate the curve of some rows of an `Exposure`, at each age where one ends."""
    ages, first, of_life = np.unique(lives["age"], return_index=True, return_inverse=True)
    deaths = np.bincount(of_life[lives["died"].to_numpy(bool)], minlength=len(ages))
    censored = np.bincount(of_life) - deaths
    if steps is None:
        # A life seen for three ticks and then censored has survived two steps.
        at_risk = len(lives) - np.cumsum(deaths + censored) + deaths
    else:
        steps = steps.assign(row=pd.Index(ages).get_indexer(pd.Index(steps["age"])))
        steps = steps[steps["row"] >= 0]  # At any other age the factor is 1.
        at_risk = np.bincount(steps["row"], minlength=len(ages))

    hazard = deaths / np.maximum(at_risk, 1)
    survival = np.cumprod(1 - hazard).round(12)  # So that exactly a half compares as that.
    survivors = np.maximum(at_risk - deaths, 1)
    variance = np.cumsum(hazard / survivors)  # Greenwood's, of the logarithm.
    if steps is not None:
        variance = np.maximum(variance, _variance_by_unit(steps, hazard, survivors))
    inside = np.where((survival > 0) & (survival < 1), survival, np.nan)
    z = NormalDist().inv_cdf((1 + confidence) / 2)
    power = np.exp(z * np.sqrt(variance) / -np.log(inside))
    columns = {"at_risk": at_risk, "deaths": deaths, "censored": censored, "survival": survival}
    band = {"lower": inside**power, "upper": inside ** (1 / power)}
    return pd.DataFrame(columns | band, pd.Index(lives["duration"].iloc[first]))


def _variance_by_unit(steps: pd.DataFrame, hazard: Array, survivors: Array) -> Array:
    """The variance of log survival if only units are independent: the infinitesimal jackknife.

    It is the sum of the squares of each unit's influence on the curve so far.
    """
    row = steps["row"].to_numpy()
    residuals = steps.assign(change=(steps["died"] - hazard[row]) / survivors[row])
    change = residuals.groupby(["unit", "row"])["change"].sum()
    influence = change.groupby(level="unit").cumsum()
    growth = influence**2 - (influence - change) ** 2
    return np.cumsum(np.bincount(change.index.get_level_values("row"), growth, len(hazard)))


def median_lengths(lengths: Array, is_censored: Array, groups: Array) -> pd.Series:
    """Give each group's median, where a censored length only says that the true one is longer.

    It is where the group's curve falls to a half, and NaN if the curve never does. Without
    censored lengths it is the ordinary median.

    >>> lengths, groups = np.array([1, 2, 6, 8, 1, 2, 3]), np.array([0, 0, 0, 0, 1, 1, 1])
    >>> median_lengths(lengths, np.array([1, 1, 0, 0, 0, 1, 1], bool), groups).tolist()
    [7.0, nan]
    """
    rows = pd.DataFrame({"group": groups, "length": lengths, "is_censored": is_censored})
    rows = rows.sort_values(["group", "length", "is_censored"])
    at_risk = rows.groupby("group").cumcount(ascending=False) + 1
    survival = (1 - ~rows["is_censored"] / at_risk).groupby(rows["group"]).cumprod().round(12)
    reaches, passes = (
        rows["length"].where(is_low).groupby(rows["group"]).min().astype(float)
        for is_low in (survival <= 0.5, survival < 0.5)
    )
    return (reaches + passes.fillna(reaches)) / 2
