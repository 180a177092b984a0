"""Whether a finding beats chance: a measure of the data, against the same of shifted data."""

import gc
import pickle
import warnings
import weakref
from collections.abc import Callable, Hashable, Mapping
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array, n_threads
from clustlife_nb.datamodel.arguments import Duration, duration_text, whole_number
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.datamodel.settings import Settings, settings_of
from clustlife_nb.datamodel.time_axis import step_of
from clustlife_nb.inference.shifts import Period, Shifts, shifts_of
from clustlife_nb.progress import PROGRESS
from clustlife_nb.tracking.replay import replay
from clustlife_nb.words import counted

Measure = Callable[[xr.Dataset], float | pd.Timedelta | Mapping[Hashable, float] | pd.Series]

# With fewer positions, a draw is mostly Python, which threads cannot share. Processes can, but
# take seconds to start, so they pay only for many draws.
_FEW_POSITIONS, _MANY_DRAWS = 1_000_000, 500


def null_test(
    ds: xr.Dataset,
    measure: Measure,
    n: int = 999,
    *,
    period: Period = None,
    max_shift: Duration | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Test a finding against chance, by shifting each trajectory in time.

    Each draw shifts every trajectory by its own random amount, circularly within its first and
    last position. So each keeps its path and its habits, and only the timing between them is
    broken. The clusters are then found again with all the Dataset's own settings.

    Parameters
    ----------
    measure
        A function from a tracked Dataset to a number, a dict or a Series. The items are those
        that it gives for the data, and one that a draw lacks counts as 0 there. It is called
        from several threads or processes at once.
    n
        The number of draws.
    period
        Shifts are whole periods, so that a waterhole which all visit at noon is no friendship.
        Default: a day, on dated data of two days or more. False allows any shift.
    max_shift
        The longest shift either way, for ranges that drift with the season.
    seed
        One seed gives one result, on any number of cores.

    Returns
    -------
    pandas.DataFrame
        A row for each item, under the measure's index, with these columns.

        - `observed`: the measure of the data, under the same settings as a draw.
        - `null_mean`, `lower`, `upper`: the mean of the draws, and their middle 95%.
        - `p_greater`, `p_less`: (1 + the draws at least as large, or as small) / (1 + `n`).
          Draws that give NaN are left out.
        - `q_greater`, `q_less`: the same, adjusted over the items for false discoveries.

        Its heading states the period and the distinct shifts of the median trajectory, whose
        number bounds how small a pair's p can be. Its `attrs` have them as `period`, `n_shifts`
        and `smallest_p`, and as a `note` in words.

    See Also
    --------
    association : A measure for each pair.
    sweep : Whether a finding survives other settings.

    References
    ----------
    Benjamini and Hochberg (1995), Controlling the false discovery rate.

    Examples
    --------
    >>> ds = cl.datasets.load("herd").clusters.detect(50, min_cluster=2)
    >>> def sri(ds):
    ...     return ds.clusters.association(all_pairs=True).set_index(["a", "b"])["sri"]
    >>> ds.clusters.null_test(sri, 19).nlargest(1, "observed")[["null_mean", "p_greater"]].round(2)
    period 1D, 90 shifts  null_mean  p_greater
    a   b
    ada bea                   0.04       0.05
    """
    ds = tracked(positioned(ds))
    n, seed, settings = whole_number("n", n, 1), whole_number("seed", seed, 0), settings_of(ds)
    if not callable(measure):
        raise ValueError(
            "measure must be a function of a Dataset, such as "
            f"lambda ds: len(ds.clusters.lifetimes()), but is {measure!r}."
        )
    if not settings.can_detect:
        raise ValueError(
            "The clusters were found elsewhere, so they cannot be found again in shifted data. "
            "First call ds = ds.clusters.detect(eps=...)."
        )
    shifts = shifts_of(ds, period, max_shift)
    # As a draw is, so that the two differ by the shifts alone, also after a selection.
    items = _measured(shifts, settings, measure, None)
    draw = partial(_draw, shifts, settings, measure, items.index, seed)
    in_processes = n >= _MANY_DRAWS and len(shifts.rows) < _FEW_POSITIONS
    try:
        draws = _run(draw, n, len(items), in_processes)
    except pickle.PicklingError:  # The measure holds something that cannot be sent, such as a lock.
        draws = _run(draw, n, len(items), False)

    table = pd.DataFrame(_compared(_as_numbers(items), draws), items.index)
    if items.dtype.kind == "m":
        for name in "observed", "null_mean", "lower", "upper":
            table[name] = pd.to_timedelta(table[name], unit="s")
    return _described(table, ds, shifts, n)


def _measured(
    shifts: Shifts, settings: Settings, measure: Measure, random: np.random.Generator | None
) -> pd.Series:
    """Measure one draw, and free it."""
    draw = replay(shifts.draw(random), settings)
    items, remains = _as_series(measure(draw)), weakref.ref(draw)
    del draw
    # A Dataset and its accessor refer to each other, so only the collector frees them. A full
    # collection would take longer than a small draw does.
    for generation in (1, 2) if len(shifts.rows) > _FEW_POSITIONS / 10 else (1,):
        if remains() is not None:
            gc.collect(generation)
    return items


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
    if items.isna().all():  # pandas takes a lone NaT for a date.
        return np.full(len(items), np.nan)
    numbers = items.dt.total_seconds() if items.dtype.kind == "m" else items
    return numbers.to_numpy(float, na_value=np.nan)


def _draw(
    shifts: Shifts, settings: Settings, measure: Measure, items: pd.Index, seed: int, number: int
) -> Array:
    found = _measured(shifts, settings, measure, np.random.default_rng([seed, number]))
    places = found.index.get_indexer(items) if len(found) else np.full(len(items), -1)
    return np.append(_as_numbers(found), 0)[places]


def _run(draw: Callable[[int], Array], n: int, n_items: int, in_processes: bool) -> Array:
    """Make the draws on every core. Each worker holds one Dataset at a time."""
    from joblib import Parallel, delayed
    from tqdm import tqdm

    prefer = "processes" if in_processes else "threads"
    pool = Parallel(n_threads(), prefer=prefer, return_as="generator")
    draws, results = np.empty((n, n_items)), pool(map(delayed(draw), range(n)))
    for number, values in enumerate(tqdm(results, "Drawing", n, **PROGRESS)):
        draws[number] = values
    return draws


def _compared(observed: Array, draws: Array) -> dict[str, Array]:
    from scipy.stats import false_discovery_control

    null = pd.DataFrame(draws, copy=False)
    lower, upper = null.quantile([0.025, 0.975]).to_numpy().reshape(2, -1)
    columns = {
        "observed": observed,
        "null_mean": null.mean().to_numpy(),
        "lower": lower,
        "upper": upper,
    }
    # The same terms summed in another order must still tie.
    ties, known = np.isclose(draws, observed, rtol=1e-12, atol=0), ~np.isnan(observed)
    adjusted = {}
    for side, beyond in ("greater", draws > observed), ("less", draws < observed):
        p = (1 + (beyond | ties).sum(axis=0)) / (1 + null.count().to_numpy())
        columns[f"p_{side}"], q = np.where(known, p, np.nan), np.full(len(p), np.nan)
        q[known] = false_discovery_control(p[known]) if known.any() else []
        adjusted[f"q_{side}"] = q
    return columns | adjusted


def _described(table: pd.DataFrame, ds: xr.Dataset, shifts: Shifts, n: int) -> pd.DataFrame:
    """Say with the table how the data was shifted, and how small that lets p be."""
    n_shifts = shifts.n_shifts[np.diff(shifts.offsets) > 0]
    typical, n_fixed = int(np.quantile(n_shifts, 0.5, method="higher")), int((n_shifts < 2).sum())
    period = duration_text(shifts.period * step_of(ds)) if shifts.period > 1 else None
    smallest = 1 / min(typical, n + 1)
    how = f"whole periods of {period}" if period else "any number of ticks, with no period kept"
    if period and period.endswith("D"):
        how += ", so the time of day is kept"
    note = (
        f"{counted(n, 'draw')}, shifted by {how}. "
        f"The median trajectory has {counted(typical, 'distinct shift')}. "
        f"That and the draws bound a pair's own p at about {smallest:.2g}."
    )
    if n_fixed:
        note += f" Too short to be shifted: {n_fixed:,} of {len(n_shifts):,} trajectories."
    if typical < 20:
        warnings.warn(
            f"There are too few shifts for a pair to reach p = 0.05. {note}", stacklevel=4
        )
    table.attrs = {"period": period, "n_shifts": typical, "smallest_p": smallest, "note": note}
    return table.rename_axis(columns=f"period {period or 'none'}, {typical:,} shifts")
