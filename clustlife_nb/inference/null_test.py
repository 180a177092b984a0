"""Whether a finding beats chance: a measure of the data, against the same of shifted data."""

import gc
import math
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr
from tqdm import tqdm

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array, n_threads
from clustlife_nb.core.memory import most_rows
from clustlife_nb.datamodel.arguments import Duration, duration_text, whole_number
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.datamodel.settings import Settings, settings_of
from clustlife_nb.datamodel.storage import storage_of
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.inference.shifts import MANY_SHIFTS, Period, Shifts, shifts_of
from clustlife_nb.progress import PROGRESS
from clustlife_nb.society.association import INDICES, association, pair_columns
from clustlife_nb.tracking.replay import replay
from clustlife_nb.words import counted

Measure = Callable[[xr.Dataset], float | pd.Timedelta | Mapping[Hashable, float] | pd.Series]

_MANY_POSITIONS = 100_000  # With fewer, a draw is mostly Python, which threads cannot share.
_FEW_SHIFTS = 20  # Too few for p = 0.05.


def null_test(
    ds: xr.Dataset,
    measure: Measure | str,
    n: int = 999,
    *,
    period: Period = None,
    max_shift: Duration | None = None,
    fill: float | pd.Timedelta | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Test a finding against chance, by shifting each trajectory in time.

    Time is cut into blocks of a week. In each, a draw rolls every trajectory's recorded days by
    its own random amount. So each keeps its path, its daily habits and its season, and only the
    timing between them is broken. The draw is compared with the data seen through the same gaps,
    and in both the clusters are found again with all the Dataset's own settings.

    Parameters
    ----------
    measure
        "share", "sri" or "hwi", for that index of every pair. Or a function from a tracked Dataset
        to a number, a dict or a Series, whose items are those that it gives for the data. It may
        be called from several threads at once.
    n
        The number of draws.
    period
        Shifts are whole periods, so that a waterhole which all visit at noon is no friendship.
        Default: a day, on dated data of two days or more. False allows any shift. On dated data
        of more than twelve hours and under two days, it must be given.
    max_shift
        The longest block. Ranges and habits are assumed not to change within one. Default: a week,
        and at least seven periods; where times are numbers and there is no period, all the data.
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
        - `matched`: its mean when the data is seen through the draws' gaps. A count is then
          smaller, so this is the number to set beside the draws.
        - `null_mean`, `lower`, `upper`: the mean of the draws, and their middle 95%.
        - `p_greater`, `p_less`: (1 + the draws at least as large, or as small, as the data through
          the same gaps) / (1 + `n_draws`).
        - `q_greater`, `q_less`: the same, adjusted over the items for false discoveries.
        - `n_draws`: the draws in which both gave a number.

        Its `attrs` have the `period`, `max_shift`, the median trajectory's distinct shifts as
        `n_shifts` (up to a million), a pair's `smallest_p`, and all that as a `note` in words.

    See Also
    --------
    association : The indices.
    sweep : Whether a finding survives other settings.

    References
    ----------
    Benjamini and Hochberg (1995), Controlling the false discovery rate.

    Examples
    --------
    >>> ds = cl.datasets.load("herd").clusters.detect(50, min_cluster=2)
    >>> test = ds.clusters.null_test("share", 19)
    >>> test.loc[("ada", "bea"), ["null_mean", "p_greater"]].round(2).to_dict()
    {'null_mean': 0.1, 'p_greater': 0.05}
    """
    ds = tracked(positioned(ds))
    n, seed, settings = whole_number("n", n, 1), whole_number("seed", seed, 0), settings_of(ds)
    if not callable(measure) and not (isinstance(measure, str) and measure in INDICES):
        raise ValueError(
            f"measure must be one of {', '.join(INDICES)}, or a function of a Dataset such as "
            f"lambda ds: len(ds.clusters.lifetimes()), but is {measure!r}."
        )
    if not isinstance(fill, Real | pd.Timedelta | None):
        raise ValueError(f"fill must be a number or a pd.Timedelta, but is {fill!r}.")
    if not settings.can_detect:
        raise ValueError(
            "The clusters were found elsewhere, so they cannot be found again in shifted data. "
            "First call ds = ds.clusters.detect(eps=...)."
        )
    if isinstance(measure, str):
        _refuse_too_many(math.comb(ds.sizes["trajectory"], 2), n)
    shifts = shifts_of(ds, period, max_shift)
    # Found again as in a draw, since a selection may have left clusters that would not be.
    items, numbers_of = _items(replay(shifts.whole(), settings), measure, fill)
    _refuse_too_many(len(items), n)
    pairs = _draws(shifts, settings, numbers_of, n, seed)
    table = pd.DataFrame(_compared(_as_numbers(items), pairs, n), items.index)
    if items.dtype.kind == "m":
        for name in "observed", "matched", "null_mean", "lower", "upper":
            table[name] = pd.to_timedelta(table[name], unit="s")
    if isinstance(measure, str):
        table.attrs["measure"] = measure
    return _described(table, shifts, n)


def _refuse_too_many(n_items: int, n: int) -> None:
    # Each item has a number for each draw, a copy of those for its quantiles, and its own row.
    if n_items > most_rows(16 * n + 300):
        raise ValueError(
            f"{counted(n, 'draw')} of {n_items:,} items are too many for this machine's memory. "
            "Select some trajectories and call ds.clusters.detect(...) again, or test one pooled "
            "number, such as lambda ds: ds.clusters.association()['together'].sum()."
        )


def _items(
    ds: xr.Dataset, measure: Measure | str, fill: float | pd.Timedelta | None
) -> tuple[pd.Series, Callable[[xr.Dataset], Array]]:
    """Measure the data, and give the function that measures the same items of a draw."""
    if isinstance(measure, str):
        items = association(ds, all_pairs=True).set_index(["a", "b"])[measure]
        return items, lambda draw: pair_columns(draw, all_pairs=True)[measure]
    items = _as_series(measure(ds))
    if fill is None:
        fill = 0 if items.dtype.kind in "biu" else np.nan
    lacking = fill.total_seconds() if isinstance(fill, pd.Timedelta) else fill

    def numbers_of(draw: xr.Dataset) -> Array:
        found = _as_series(measure(draw))
        if found.index.equals(items.index):
            return _as_numbers(found)
        places = found.index.get_indexer(items.index) if len(found) else np.full(len(items), -1)
        return np.append(_as_numbers(found), lacking)[places]

    return items, numbers_of


def _as_series(result: object) -> pd.Series:
    if isinstance(result, xr.DataArray):
        result = result.to_series() if result.ndim else result.values[()]
    if isinstance(result, Mapping | pd.Series):
        items = pd.Series(result).infer_objects()
    else:
        items = pd.Series({"measure": result}, dtype=object).infer_objects()
    if len(items) and items.dtype.kind not in "biufm" and result is not pd.NaT:
        raise ValueError(
            "measure must give a number, or a dict or Series of numbers, such as one column of a "
            f"table, but gave a {type(result).__name__} of {items.dtype}."
        )
    if not items.index.is_unique:
        raise ValueError(
            f"measure gave the item {items.index[items.index.duplicated()][0]!r} twice. Index its "
            "result by all that tells the items apart, as with .set_index(['a', 'b'])."
        )
    return items


def _as_numbers(items: pd.Series) -> Array:
    if items.dtype.kind == "M":  # pandas takes a lone NaT for a date.
        return np.full(len(items), np.nan)
    numbers = items.dt.total_seconds() if items.dtype.kind == "m" else items
    return numbers.to_numpy(float, na_value=np.nan)


def _draws(
    shifts: Shifts, settings: Settings, numbers_of: Callable[[xr.Dataset], Array], n: int, seed: int
) -> Iterator[tuple[Array, Array]]:
    """Yield, for each draw, the measure of the data through its gaps, and its own."""
    storage, is_large = storage_of(shifts.template), len(shifts.rows) > _MANY_POSITIONS
    seam = 1 + sum(map(int, settings.windows))  # type: ignore[arg-type]  # Too long to be bridged.

    def measured(frames: Frames) -> Array:
        run = replay(storage.holding(frames), settings, report=False)
        numbers, remains = numbers_of(run), weakref.ref(run)
        del run
        # A Dataset and its accessor refer to each other, so only the collector frees them.
        if is_large and remains() is not None:
            gc.collect()
        return numbers

    def draw(number: int) -> tuple[Array, Array]:
        data, shifted = shifts.draw(np.random.default_rng([seed, number]), seam)
        return measured(data), measured(shifted)

    with ThreadPoolExecutor(n_threads()) as pool:
        try:
            results = pool.map(draw, range(n)) if is_large else map(draw, range(n))
            yield from tqdm(results, "Drawing", n, **PROGRESS)
        finally:
            pool.shutdown(cancel_futures=True)


def _compared(observed: Array, pairs: Iterator[tuple[Array, Array]], n: int) -> dict[str, Array]:
    from scipy.stats import false_discovery_control

    draws = np.empty((n, len(observed)))
    total, n_greater, n_less = np.zeros((3, len(observed)))
    for number, (data, drawn) in enumerate(pairs):
        draws[number] = drawn = np.where(np.isnan(data), np.nan, drawn)
        total += np.where(np.isnan(drawn), 0, data)
        # The same terms summed in another order must still tie.
        ties = np.isclose(drawn, data, rtol=1e-12, atol=0)
        n_greater += (drawn > data) | ties
        n_less += (drawn < data) | ties
    null = pd.DataFrame(draws, copy=False)
    n_draws = null.count().to_numpy(np.int64)
    lower, upper = null.quantile([0.025, 0.975]).to_numpy().reshape(2, -1)
    columns = {
        "observed": observed,
        "matched": total / np.where(n_draws, n_draws, np.nan),
        "null_mean": null.mean().to_numpy(),
        "lower": lower,
        "upper": upper,
    }
    adjusted, known = {}, ~np.isnan(observed) & (n_draws > 0)
    for side, n_beyond in ("greater", n_greater), ("less", n_less):
        p = (1 + n_beyond) / (1 + n_draws)
        columns[f"p_{side}"], q = np.where(known, p, np.nan), np.full(len(p), np.nan)
        q[known] = false_discovery_control(p[known]) if known.any() else []
        adjusted[f"q_{side}"] = q
    return columns | adjusted | {"n_draws": n_draws}


def _described(table: pd.DataFrame, shifts: Shifts, n: int) -> pd.DataFrame:
    """Say with the table how the data was shifted, and how small that lets p be."""
    n_shifts, ds = shifts.n_shifts(), shifts.template
    typical, n_fixed = int(np.quantile(n_shifts, 0.5, method="higher")), int((n_shifts < 2).sum())
    period = duration_text(shifts.period * step_of(ds)) if shifts.period > 1 else None
    block = duration_text(min(shifts.block * shifts.period, ds.sizes["time"]) * step_of(ds))
    smallest = 1 / min(typical, n + 1)
    how = f"whole periods of {period}" if period else "any number of ticks"
    note = f"{counted(n, 'draw')}, shifted by {how} within blocks of up to {block}."
    heading = f"period {period or 'none'}, within {block}"
    if typical < min(n + 1, MANY_SHIFTS) or typical < _FEW_SHIFTS:
        heading += f", {counted(typical, 'shift')}"
        note += (
            f" The median trajectory has {counted(typical, 'distinct shift')}, which bounds a "
            f"pair's own p at about {smallest:.2g}."
        )
    if n_fixed:
        note += f" Too short to be shifted: {n_fixed:,} of {len(n_shifts):,} trajectories."
    if typical < _FEW_SHIFTS:
        warnings.warn(
            f"There are too few shifts for a pair to reach p = 0.05. {note}", stacklevel=4
        )
    table.attrs |= {
        "period": period,
        "max_shift": block,
        "n_shifts": typical,
        "smallest_p": smallest,
        "note": note,
    }
    return table.rename_axis(columns=heading)
