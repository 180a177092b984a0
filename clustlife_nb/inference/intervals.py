"""Intervals for rates and their ratios, where the steps of one day or one life go together.

The variance is the cluster-robust one, with the leverage correction of Bell and McCaffrey (2002),
over several groupings at once as in Cameron, Gelbach and Miller (2011).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array

FEWEST_UNITS = 4  # days or lives


class _Variance(NamedTuple):
    """For each level, from how much the units of one grouping differ."""

    of_rate: Array
    of_log_ratio: Array
    n_units: Array
    freedom: Array  # Fewer degrees than units, where a few of them hold most of the steps.


def rate_columns(
    happened: Array, level: Array, groupings: Mapping[str, Array], confidence: float
) -> dict[str, Array]:
    """Estimate each level's rate, and its ratio to that of level 0, with their intervals.

    Each grouping numbers the steps' units, such as their days. A level with too few days or lives
    gets no interval.
    """
    from scipy.special import ndtri, stdtrit  # The quantiles; scipy.stats is slow to import.

    steps = np.bincount(level)
    events = np.bincount(level, happened).astype(np.int64)
    rate, tail = events / steps, (1 + confidence) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        first, *others = groupings.values()
        parts = [_variance(happened, level, first, rate)]
        for units in others:
            # Another grouping adds only what it has beyond the units of the first.
            crossed = pd.factorize(first * (units.max(initial=0) + 1) + units)[0]
            own, shared = (_variance(happened, level, each, rate) for each in (units, crossed))
            of_rate, of_log_ratio = np.fmax(np.subtract(own[:2], shared[:2]), 0)
            parts.append(own._replace(of_rate=of_rate, of_log_ratio=of_log_ratio))
        independent = rate * (1 - rate) / steps
        n_units = [p.n_units for p, k in zip(parts, groupings, strict=True) if k in ("day", "life")]
        enough = np.min(n_units, axis=0) >= FEWEST_UNITS

        variance, freedom = _summed([p.of_rate for p in parts], [p.freedom for p in parts])
        inflation = np.fmax(variance * stdtrit(freedom, tail) ** 2 / ndtri(tail) ** 2, independent)
        inflation /= independent
        # A rate of 0 or 1 shows no spread, so it takes the inflation of the other levels.
        inflation[independent == 0] = np.max(inflation[enough & (independent > 0)], initial=1)
        lower, upper = _wilson(rate, steps / inflation, ndtri(tail))

        freedoms = [np.minimum(p.freedom, p.freedom[:1]) for p in parts]
        variance, freedom = _summed([p.of_log_ratio for p in parts], freedoms)
        # A few units may agree by luck, which does not make the ratio certain.
        relative = independent / rate**2
        variance = np.where(np.isclose(variance, 0), relative + relative[:1], variance)
        factor = np.exp(stdtrit(freedom, tail) * np.sqrt(variance))
        factor[~(enough & enough[:1])], ratio = np.nan, rate / rate[:1]
        ratio[np.isinf(ratio)] = np.nan
        factor[:1] = np.where(enough[:1], 1, np.nan)
        return {
            "events": events,
            "steps": steps,
            "rate": rate,
            "lower": np.where(enough, lower, np.nan),
            "upper": np.where(enough, upper, np.nan),
            "ratio": ratio,
            "ratio_lower": ratio / factor,
            "ratio_upper": ratio * factor,
        }


def _variance(happened: Array, level: Array, units: Array, rate: Array) -> _Variance:
    n_levels, n_units = len(rate), units.max(initial=0) + 1
    cell, keys = pd.factorize(level * n_units + units)
    of_level, of_unit = np.divmod(keys, n_units)
    steps, total = np.bincount(cell), np.bincount(level)[of_level]
    share = steps / total
    excess = (np.bincount(cell, happened) - steps * rate[of_level]) / total
    excess = np.where(share < 1, excess / np.sqrt(1 - share), 0)
    relative, in_first = excess / rate[of_level], np.zeros(n_units)
    in_first[of_unit[of_level == 0]] = relative[of_level == 0]

    def summed(values: Array) -> Array:
        return np.bincount(of_level, values, n_levels)

    # A storm raises both rates of a ratio, so what they share cancels.
    of_log_ratio = summed(relative**2 - 2 * relative * in_first[of_unit]) + (in_first**2).sum()
    freedom = np.maximum(1 / summed(share**2) - 1, 1)
    return _Variance(summed(excess**2), of_log_ratio.clip(min=0), np.bincount(of_level), freedom)


def _summed(variances: list[Array], freedoms: list[Array]) -> tuple[Array, Array]:
    """Add the variances, and find the sum's degrees of freedom by Satterthwaite's rule."""
    total = np.sum(variances, axis=0)
    freedom = total**2 / np.sum(np.square(variances) / freedoms, axis=0)
    return total, np.where(total > 0, freedom, freedoms[0])


def _wilson(rate: Array, n: Array, z: float) -> tuple[Array, Array]:
    middle, half = rate + z**2 / (2 * n), z * np.sqrt(rate * (1 - rate) / n + (z / (2 * n)) ** 2)
    lower, upper = (np.array([middle - half, middle + half]) / (1 + z**2 / n)).clip(0, 1)
    return np.minimum(lower, rate), np.maximum(upper, rate)
