"""Whether a finding beats chance: a measure of the data, against the same of many draws."""

import math
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Real
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array, n_threads
from clustlife_nb.core.memory import most_rows
from clustlife_nb.datamodel.arguments import Duration, whole_number
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.inference.measures import Measure, as_numbers, ties
from clustlife_nb.inference.nulls import Fill, Null, of_movements, of_pairs, of_traits
from clustlife_nb.inference.shifts import Period, shifts_of
from clustlife_nb.inference.shuffles import shuffles_of
from clustlife_nb.progress import progress
from clustlife_nb.society.association import INDICES
from clustlife_nb.words import counted

_FEW_DRAWS = 20  # With fewer distinct draws than this, p cannot reach 0.05.


def null_test(
    ds: xr.Dataset,
    measure: Measure | str,
    n: int = 999,
    *,
    shuffle: str | Sequence[str] | Literal[False] | None = None,
    period: Period = None,
    max_shift: Duration | None = None,
    fill: Fill = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Test pairs, a finding or a trait against chance.

    There are three questions, and each has its own kind of draw.

    - `null_test("share")` asks whether each pair keeps company. A draw shifts the tracks in time,
      and counts the ticks at which the two are neighbours, as if they were alone.
    - `null_test(function)` asks whether a finding is more than independent trajectories would
      give. A draw shifts the tracks in time, and finds the clusters again.
    - `null_test(function, shuffle="sex")` asks whether a trait matters. A draw shuffles the trait
      among the trajectories, and leaves the clusters as they are.

    A shift moves a trajectory's recorded days round within each week. So the trajectory keeps its
    path, its daily habits and its season, and only the timing between trajectories is broken.

    Parameters
    ----------
    measure
        "share", "sri" or "hwi", for that index of every pair's time as neighbours. Or a function
        from a tracked Dataset to a number, a dict or a Series, whose items are those that it gives
        for the data. The function may be called from several threads at once.
    n
        The number of draws.
    shuffle
        A kept attribute to shuffle among the trajectories, or a list to shuffle together. False
        shifts the tracks in time. You must choose if the function depends on a kept attribute.
    period
        Shifts are whole periods, so that a waterhole which all visit at noon is no friendship.
        Default: a day, on dated data of two days or more. False allows any shift. On dated data
        of more than twelve hours and under two days, it must be given.
    max_shift
        The longest block of time within which a track is shifted. Ranges and habits are assumed not
        to change within one block. Default: a week, and at least seven periods; where times are
        numbers and there is no period, all the data.
    fill
        The value of an item that a draw lacks; NaN leaves that draw out for the item. Default: 0
        if the measure gives integers, and else NaN.
    seed
        One seed gives one result, on any number of cores.

    Returns
    -------
    pandas.DataFrame
        A row for each item, under the measure's index, with these columns.

        - `observed`: the measure of all the data.
        - `matched`: the mean measure of the data when it has the same gaps as a shifted draw. A
          count is then smaller, so compare this number with the draws.
        - `null_mean`, `lower`, `upper`: the mean of the draws, and their middle 95%.
        - `p_greater`, `p_less`: (1 + the draws at least as large, or as small, as the data) / (1 +
          `n_draws`). Neither is less than one over the number of distinct draws.
        - `q_greater`, `q_less`: the same, adjusted over the items for false discoveries.
        - `n_draws`: the draws in which both gave a number.

        The heading says what was measured and drawn. `attrs["note"]` says so in sentences, and
        `attrs["methods"]` has those for a paper. `attrs` also has the median item's `smallest_p`
        and, after shifts, the `period`, `max_shift` and the median trajectory's `n_shifts`.

    See Also
    --------
    association : The indices, of the time in one cluster.
    sweep : Whether a finding survives other settings.

    References
    ----------
    Benjamini and Hochberg (1995), Controlling the false discovery rate.

    Examples
    --------
    >>> ds = cl.datasets.load("herd").clusters.detect(50, min_cluster=2)
    >>> test = ds.clusters.null_test("share", 19)
    >>> test.loc[("ada", "bea"), ["null_mean", "p_greater"]].round(2).to_dict()
    {'null_mean': 0.09, 'p_greater': 0.05}
    """
    ds, n, seed = tracked(ds), whole_number("n", n, 1), whole_number("seed", seed, 0)
    if not callable(measure) and not (isinstance(measure, str) and measure in INDICES):
        raise ValueError(
            f"measure must be one of {', '.join(INDICES)}, or a function of a Dataset such as "
            f"lambda ds: len(ds.clusters.lifetimes()), but is {measure!r}."
        )
    if not isinstance(fill, Real | pd.Timedelta | None):
        raise ValueError(f"fill must be a number or a pd.Timedelta, but is {fill!r}.")
    if shuffle is None or shuffle is False:
        null = _by_shifts(positioned(ds), measure, n, period, max_shift, fill, ask=shuffle is None)
    elif isinstance(measure, str) or period is not None or max_shift is not None:
        raise ValueError(
            "shuffle= needs a function that reads the attribute from the Dataset that it is given, "
            "and takes no period= or max_shift=. To test pairs, or to shift the tracks in time, "
            "leave out shuffle=."
        )
    else:
        null = of_traits(ds, measure, fill, shuffles_of(ds, shuffle))
    _refuse_too_many(len(null.observed), n)
    table = pd.DataFrame(_compared(null, _draws(null, n, seed), n), null.observed.index)
    if null.observed.dtype.kind == "m":
        for name in "observed", "matched", "null_mean", "lower", "upper":
            table[name] = pd.to_timedelta(table[name], unit="s")
    return _described(table, null, n)


def _by_shifts(
    ds: xr.Dataset,
    measure: Measure | str,
    n: int,
    period: Period,
    max_shift: Duration | None,
    fill: Fill,
    ask: bool,
) -> Null:
    settings = settings_of(ds)
    if isinstance(measure, str):
        if settings.eps is None:
            raise ValueError(
                "A pair is tested by the time for which the two are within eps, but these clusters "
                "were not found with eps. First call ds = ds.clusters.detect(eps=...)."
            )
        _refuse_too_many(math.comb(ds.sizes["trajectory"], 2), n)
        return of_pairs(ds, measure, shifts_of(ds, period, max_shift))
    if not settings.can_detect:
        raise ValueError(
            "The clusters were found elsewhere, so they cannot be found again in shifted data. "
            "First call ds = ds.clusters.detect(eps=...)."
        )
    return of_movements(ds, measure, fill, shifts_of(ds, period, max_shift), ask)


def _refuse_too_many(n_items: int, n: int) -> None:
    # Each item has a number for each draw, a copy of those for its quantiles, and its own row.
    if n_items > most_rows(16 * n + 300):
        raise ValueError(
            f"{counted(n, 'draw')} of {n_items:,} items are too many for this machine's memory. "
            "Select some trajectories and call ds.clusters.detect(...) again, or test one pooled "
            "number, such as lambda ds: ds.clusters.association()['together'].sum()."
        )


def _draws(null: Null, n: int, seed: int) -> Iterator[tuple[Array, Array]]:
    def draw(number: int) -> tuple[Array, Array]:
        return null.draw(np.random.default_rng([seed, number]))

    with ThreadPoolExecutor(n_threads()) as pool:
        try:
            results = pool.map(draw, range(n)) if null.in_threads else map(draw, range(n))
            yield from progress(results, "Testing against chance", n)
        finally:
            pool.shutdown(cancel_futures=True)


def _compared(null: Null, pairs: Iterator[tuple[Array, Array]], n: int) -> dict[str, Array]:
    from scipy.stats import false_discovery_control

    observed = as_numbers(null.observed)
    draws = np.empty((n, len(observed)))
    total, n_greater, n_less = np.zeros((3, len(observed)))
    for number, (data, drawn) in enumerate(pairs):
        draws[number] = drawn = np.where(np.isnan(data), np.nan, drawn)
        total += np.where(np.isnan(drawn), 0, data)
        is_tie = ties(drawn, data)
        n_greater += (drawn > data) | is_tie
        n_less += (drawn < data) | is_tie
    by_item = pd.DataFrame(draws, copy=False)
    n_draws = by_item.count().to_numpy(np.int64)
    lower, upper = by_item.quantile([0.025, 0.975]).to_numpy().reshape(2, -1)
    columns = {
        "observed": observed,
        "matched": total / np.where(n_draws, n_draws, np.nan),
        "null_mean": by_item.mean().to_numpy(),
        "lower": lower,
        "upper": upper,
    }
    adjusted, known = {}, ~np.isnan(observed) & (n_draws > 0)
    for side, n_beyond in ("greater", n_greater), ("less", n_less):
        # The data is itself one of the distinct draws, however seldom chance came upon it.
        p = np.maximum((1 + n_beyond) / (1 + n_draws), 1 / np.maximum(null.n_distinct, 1))
        columns[f"p_{side}"], q = np.where(known, p, np.nan), np.full(len(p), np.nan)
        q[known] = false_discovery_control(p[known]) if known.any() else []
        adjusted[f"q_{side}"] = q
    return columns | adjusted | {"n_draws": n_draws}


def _described(table: pd.DataFrame, null: Null, n: int) -> pd.DataFrame:
    """Say with the table what was tested and how, and how small that lets p be."""
    test = f"a permutation test of {counted(n, 'draw')}"
    methods = f"We used {test} to test {null.question}. {null.method}"
    note, heading = methods, null.heading
    n_distinct = np.broadcast_to(null.n_distinct, len(table))[table["n_draws"] > 0]
    typical = int(np.quantile(n_distinct, 0.5, method="lower")) if len(n_distinct) else n + 1
    if typical < max(n + 1, _FEW_DRAWS) and len(n_distinct):
        heading += f", {counted(typical, 'distinct draw')}"
        note += (
            f" The median row has only {counted(typical, 'distinct draw')}, so its p cannot be "
            f"less than {1 / typical:.2g}."
        )
    needs_draws = (table["p_greater"] == 1 / (n + 1)) & (table["q_greater"] > 0.05)
    if needs_draws.any():
        note += (
            f" No draw reached the data in {counted(int(needs_draws.sum()), 'row')}, but more "
            "draws are needed for q to fall below 0.05."
        )
    if len(n_distinct) and typical < _FEW_DRAWS:
        warnings.warn(
            f"There are too few {'shuffles' if 'shuffle' in null.attrs else 'shifts'} for "
            f"{(n_distinct < _FEW_DRAWS).sum():,} of the {counted(len(table), 'row')} to reach "
            f"p = 0.05. {note}",
            stacklevel=4,
        )
    methods += " The p-values were one-sided"
    if len(table) > 1:
        methods += (
            f", and were adjusted over the {len(n_distinct):,} comparisons by the method of "
            "Benjamini and Hochberg (1995)"
        )
    table.attrs = null.attrs | {
        "smallest_p": 1 / min(typical, n + 1),
        "note": note,
        "methods": f"{methods}.",
    }
    return table.rename_axis(columns=heading)
