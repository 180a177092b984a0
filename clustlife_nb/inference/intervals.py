"""Intervals for rates and their ratios, where the steps of one witness go together.

The variance is the cluster-robust one, with the leverage correction of Bell and McCaffrey (2002).
Two kinds of witness are combined as in Cameron, Gelbach and Miller (2011).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.keys import key_of, number_pairs, parts_of

FEWEST_WITNESSES = 4


class Witnesses(NamedTuple):
    """One way to group the steps, such as by day."""

    of_step: Array
    # If they are needed, a level with too few gets no interval. If not, they are passed over in
    # such a level, and in one where a single witness has most of the steps: a study of one herd
    # cannot tell how herds differ, but it can still describe that herd.
    is_needed: bool = True


class Estimates(NamedTuple):
    """The columns of `rates`, and each level's number of witnesses of each kind."""

    columns: dict[str, Array]
    n_witnesses: list[Array]


class _Spread(NamedTuple):
    """How uncertain one estimate is in each level, from how much the witnesses differ."""

    variance: Array
    freedom: Array
    is_usable: Array
    are_replicates: bool  # Each witness is wholly in one level.


class _Spreads(NamedTuple):
    of_rate: _Spread
    of_log_ratio: _Spread
    n_witnesses: Array


def estimate_rates(
    happened: Array,
    level: Array,
    kinds: Sequence[Witnesses],
    confidence: float,
    against_rest: bool = False,
) -> Estimates:
    """Estimate each level's rate, and its ratio to that of level 0 or of all the other levels.

    The first kind of witness always counts. Of the others, the one that matters most is added.
    """
    from scipy.special import ndtri  # The quantile; scipy.stats is slow to import.

    steps = np.bincount(level)
    events = np.bincount(level, happened).astype(np.int64)
    tail = (1 + confidence) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        own = [_spreads(happened, level, kind, against_rest) for kind in kinds]
        crossed = [
            _spreads(happened, level, _crossed(kinds[0], k), against_rest) for k in kinds[1:]
        ]
        counts = [each.n_witnesses for each in own]
        needed = [n for n, kind in zip(counts, kinds, strict=True) if kind.is_needed]
        enough = np.min(needed, axis=0) >= FEWEST_WITNESSES

        rate = events / steps
        independent = rate * (1 - rate) / steps
        margin = _widest([s.of_rate for s in own], [s.of_rate for s in crossed], tail)
        inflation = np.fmax((margin / ndtri(tail)) ** 2 / independent, 1)
        # A rate of 0 or 1 shows no spread, so it takes the inflation of the other levels.
        inflation[independent == 0] = np.max(inflation[enough & (independent > 0)], initial=1)
        lower, upper = _wilson(rate, steps / inflation, ndtri(tail))

        other_events, other_steps = (_of_reference(n, against_rest) for n in (events, steps))
        ratio = rate / (other_events / other_steps)
        ratio[np.isinf(ratio)] = np.nan
        margin = _widest([s.of_log_ratio for s in own], [s.of_log_ratio for s in crossed], tail)
        # A few witnesses may agree by luck, which does not make the ratio certain.
        least = ndtri(tail) * np.sqrt(1 / events - 1 / steps + 1 / other_events - 1 / other_steps)
        factor = np.exp(np.where(np.isclose(margin, 0), least, margin))
        factor[(events == 0) | ~enough] = np.nan
        if not against_rest:
            factor[:1] = 1
            factor *= np.where(enough[:1], 1, np.nan)
        columns = {
            "events": events,
            "steps": steps,
            "rate": rate,
            "lower": np.where(enough, lower, np.nan),
            "upper": np.where(enough, upper, np.nan),
            "ratio": ratio,
            "ratio_lower": ratio / factor,
            "ratio_upper": ratio * factor,
        }
    return Estimates(columns, counts)


def _of_reference(counts: Array, against_rest: bool) -> Array:
    """For each level, the count in the steps with which it is compared."""
    return counts.sum() - counts if against_rest else np.repeat(counts[:1], len(counts))


def _crossed(one: Witnesses, other: Witnesses) -> Witnesses:
    return Witnesses(number_pairs(one.of_step, other.of_step))


def _spreads(happened: Array, level: Array, kind: Witnesses, against_rest: bool) -> _Spreads:
    """Sum the squares of what each witness adds to the error of a rate, and of a log ratio.

    A cell is the steps of one witness in one level.
    """
    n_all = kind.of_step.max(initial=0) + 1
    cell, keys = pd.factorize(key_of(level, kind.of_step))
    of_level, of_witness = parts_of(keys)
    steps, events = np.bincount(cell), np.bincount(cell, happened)

    def by_level(values: Array) -> Array:
        return np.bincount(of_level, values)

    def leverage(share: Array) -> Array:
        return np.where(share < 1, 1 / np.sqrt(1 - share), 0)

    level_steps, level_events = by_level(steps), by_level(events)
    rate, share = level_events / level_steps, steps / level_steps[of_level]
    error = leverage(share) * (events - steps * rate[of_level]) / level_steps[of_level]
    variance, n_witnesses = by_level(error**2), np.bincount(of_level)
    # There are fewer degrees of freedom than witnesses if a few of them hold most of the steps.
    concentration = by_level(share**2)
    freedom = np.maximum(1 / concentration - 1, 1)
    is_usable = kind.is_needed | (n_witnesses >= FEWEST_WITNESSES) & (by_level(share > 0.5) == 0)

    # The reference is drawn from a pool: level 0, or all the steps less the level's own.
    in_pool = (of_level == 0) | against_rest
    pool_steps, pool_events = (np.bincount(of_witness, n * in_pool, n_all) for n in (steps, events))
    pool_share = pool_steps / pool_steps.sum()
    n, y = (leverage(pool_share) * counts for counts in (pool_steps, pool_events))
    other_events = _of_reference(level_events, against_rest)
    other_rate = other_events / _of_reference(level_steps, against_rest)
    # The sum of (y - other_rate * n)² over the pool, for all the levels at once.
    squares = y @ y - 2 * other_rate * (y @ n) + other_rate**2 * (n @ n)
    excess = y[of_witness] - other_rate[of_level] * n[of_witness]
    if against_rest:
        squares -= by_level(excess**2)
        excess -= leverage(pool_share)[of_witness] * (events - other_rate[of_level] * steps)
        squares += by_level(excess**2)
    own_part, other_part = variance / rate**2, squares / other_events**2
    # A storm raises both rates of a ratio, so what they have in common cancels.
    in_common = by_level(error * excess) / (rate * other_events)
    of_log_ratio = (own_part + other_part - 2 * in_common).clip(min=0)

    # Welch's degrees of freedom, but a witness that is on both sides counts once.
    pool_concentration = pool_share @ pool_share
    welch = _freedom([own_part, other_part], [freedom, max(1 / pool_concentration - 1, 1)])
    of_both = (
        concentration + 2 * by_level(share * pool_share[of_witness]) + pool_concentration
    ) / 4
    ratio_freedom = np.fmin(welch, np.maximum(1 / of_both - 1, 1))
    both_usable = is_usable & (against_rest | is_usable[:1])
    are_replicates = len(keys) == len(pd.unique(of_witness))
    return _Spreads(
        _Spread(variance, freedom, is_usable, are_replicates),
        _Spread(of_log_ratio, ratio_freedom, both_usable, are_replicates),
        n_witnesses,
    )


def _widest(own: list[_Spread], crossed: list[_Spread], tail: float) -> Array:
    """Find half the width of the interval, with the further kind that makes it widest."""
    from scipy.special import stdtrit

    first, *others = own
    margin = stdtrit(first.freedom, tail) * np.sqrt(first.variance)
    for other, both in zip(others, crossed, strict=True):
        # Another kind adds only what it has beyond the witnesses of the first.
        added = np.fmax(other.variance - both.variance, 0) * other.is_usable
        freedom = _freedom([first.variance, added], [first.freedom, other.freedom])
        # Four pairs against four others are eight witnesses, however little they seem to differ.
        freedom = np.where(
            other.are_replicates & (added > 0), np.fmin(freedom, other.freedom), freedom
        )
        margin = np.fmax(margin, stdtrit(freedom, tail) * np.sqrt(first.variance + added))
    return np.asarray(margin)


def _freedom(variances: list[Array], freedoms: list[Array | float]) -> Array:
    """Find the degrees of freedom of a sum of variances, by Satterthwaite's rule."""
    weighted = (v**2 / freedom for v, freedom in zip(variances, freedoms, strict=True))
    return np.asarray(sum(variances) ** 2 / sum(weighted))


def _wilson(rate: Array, n: Array, z: float) -> tuple[Array, Array]:
    middle, half = rate + z**2 / (2 * n), z * np.sqrt(rate * (1 - rate) / n + (z / (2 * n)) ** 2)
    lower, upper = (np.array([middle - half, middle + half]) / (1 + z**2 / n)).clip(0, 1)
    return np.minimum(lower, rate), np.maximum(upper, rate)
