"""The same data under many settings, to see whether a finding survives."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.datamodel.arguments import Duration, as_list, positive
from clustlife_nb.datamodel.checks import positioned
from clustlife_nb.datamodel.settings import Settings, settings_of
from clustlife_nb.datamodel.time_axis import has_datetimes, whole_ticks
from clustlife_nb.inference.jitter import with_error
from clustlife_nb.lives.survival import survival
from clustlife_nb.progress import progress
from clustlife_nb.tables.events import relate
from clustlife_nb.tables.snapshots import snapshots
from clustlife_nb.tracking.neighbours import By, Where, ready
from clustlife_nb.tracking.replay import replay

SETTINGS = ("eps", "min_cluster", "min_shared", "window", "min_contact", "max_relative_speed")


def sweep(
    ds: xr.Dataset,
    eps: float | Iterable[float] | None = None,
    min_cluster: int | Iterable[int] | None = None,
    min_shared: float | Iterable[float] | None = None,
    *,
    outer_eps: float | Iterable[float] | None = None,
    error: float | Iterable[float] | None = None,
    count_strays: bool | None = None,
    by: By = None,
    where: Where = None,
    min_contact: Duration | Iterable[Duration] | None = None,
    max_relative_speed: float | Iterable[float] | None = None,
    window: Duration | Iterable[Duration] | None = None,
    measure: Callable[[xr.Dataset], object] | None = None,
) -> pd.DataFrame:
    """Find the clusters again with each combination of some settings, to see if a finding holds.

    Every setting that is not given stays as the Dataset has it, smoothing included.

    Parameters
    ----------
    eps, min_cluster, min_shared, min_contact, max_relative_speed
        A value or a list of values for each, as in `detect`.
    outer_eps
        The same. A value equal to `eps` is one radius, and combinations in which it is less than
        `eps` are left out.
    error
        A size or a list of sizes of GPS error to add, in the units of `eps`; 0 adds none. Each fix
        is moved by a normal error with this standard deviation on each axis, and the positions
        between fixes move with it. The result is always the same, and a size that is listed again
        gets other random numbers. All the positions are held in memory.
    count_strays, by, where
        As in `detect`.
    window
        A window or a list of windows, as in `smooth`. 0 is no smoothing.
    measure
        Your own finding: a function from a tracked Dataset to a number, which becomes the
        column `measure`, or to a dict of further columns.

    Returns
    -------
    pandas.DataFrame
        A row for each combination. First come `eps`, `min_cluster`, `min_shared`, `window` (in
        ticks; the widest, after several smoothings), `min_contact`, `max_relative_speed`,
        `count_strays`, any other setting that is not the default, and `error` if it is given.
        `clustered` is the share of positions that are in a cluster, and `in_largest`
        the share in their tick's largest: near 1, `eps` has joined everything. `n_clusters`
        counts lifetimes. `median_duration` is from `survival`, and missing if over half outlive
        the data. Then each relation's events are counted, without the censored ones.

    See Also
    --------
    suggest_eps : A value to start from.
    plot.sweep : The table as lines.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.sweep(2.5, min_shared=[0.8, 0.9])[["min_shared", "C_LEAVE", "SPLIT"]]
       min_shared  C_LEAVE  SPLIT
    0         0.8        2      0
    1         0.9        0      1
    """
    own = settings_of(positioned(ds))
    ds, names = ready(ds, own.by if by is None else by, own.where if where is None else where)
    own = replace(own, **names)
    if "moving" not in ds:
        own = replace(own, error_radius=None, cluster_radius=None, min_stop=None)
    given = {
        "eps": eps,
        "outer_eps": outer_eps,
        "min_cluster": min_cluster,
        "min_shared": min_shared,
        "count_strays": count_strays,
        "min_contact": min_contact,
        "max_relative_speed": max_relative_speed,
    }
    choices = {name: _listed(name, values) for name, values in given.items() if values is not None}
    if min_contact is not None:
        choices["min_contact"] = [whole_ticks(ds, "min_contact", n) for n in choices["min_contact"]]
    if window is not None:
        choices["windows"] = [
            () if length in (0, None) else (whole_ticks(ds, "window", length),)
            for length in _listed("window", window)
        ]
    if eps is None and (not own.can_detect or (own.eps is None and outer_eps is not None)):
        raise ValueError("sweep needs eps=, a value or a list, since the Dataset has none yet.")
    start = own if eps is None else replace(own, estimator=None)
    runs = [
        replace(start, **dict(zip(choices, values, strict=True)))
        for values in product(*choices.values())
    ]
    runs = _possible(runs)
    for run in runs:  # A bad value must not wait for its turn.
        run.checked(ds)
    errors = _listed("error", 0 if error is None else error)
    errors = [0.0 if size == 0 else positive("error", size) for size in errors]
    # Stops do not depend on the clusters, so they are found again only where positions change.
    unclustered = replace(own, eps=None, estimator=None)
    rows, moved = [], ds
    cases = list(product(enumerate(errors), enumerate(runs)))
    for (k, size), (number, settings) in progress(cases, "Sweeping", len(cases)):
        if number == 0:
            moved = with_error(ds, size, seed=errors[:k].count(size)) if size else ds
        found = replay(moved, settings, None if size else unclustered)
        extra = {} if measure is None else measure(found)
        extra = extra if isinstance(extra, Mapping) else {"measure": extra}
        added = {} if error is None else {"error": size}
        rows.append(_columns(settings) | added | _findings(found) | dict(extra))
    table = pd.DataFrame(rows)
    # Missing values alone would not tell pandas that they are lengths of time.
    lengths = "timedelta64[ns]" if has_datetimes(ds) else float
    return table.assign(
        median_duration=pd.Series([row["median_duration"] for row in rows], dtype=lengths)
    )


def _possible(runs: list[Settings]) -> list[Settings]:
    """Leave out the runs whose outer radius is less than `eps`, unless that loses an `eps`."""

    def fits(run: Settings) -> bool:
        if run.eps is None or run.outer_eps is None:
            return True
        return positive("outer_eps", run.outer_eps) >= positive("eps", run.eps)

    possible = [run for run in runs if fits(run)]
    for eps in {run.eps or 0 for run in runs} - {run.eps or 0 for run in possible}:
        raise ValueError(
            f"outer_eps must be at least eps, and no outer_eps is as large as eps={eps:g}. "
            f"Give sweep a larger one too, such as outer_eps={2 * eps:g}."
        )
    return possible


def _columns(settings: Settings) -> dict[str, object]:
    return {
        "eps": settings.eps or np.nan,
        "min_cluster": settings.min_cluster,
        "min_shared": settings.min_shared,
        "window": max(settings.windows, default=0),
        "min_contact": settings.min_contact,
        "max_relative_speed": np.inf,
        "count_strays": settings.count_strays,
    } | dict(settings.calls())["detect"]


def _listed(name: str, values: object) -> list[Any]:
    if not (listed := as_list(values)):
        raise ValueError(f"{name} is empty. Give a value, or a list of values.")
    return listed


def _findings(ds: xr.Dataset) -> dict[str, object]:
    sizes, events, curve = snapshots(ds), relate(ds), survival(ds)
    n_positions = np.float64((ds["cluster"] != ABSENT).sum()) or np.nan
    return {
        "clustered": sizes["n_members"].sum() / n_positions,
        "in_largest": sizes.groupby("time")["n_members"].max().sum() / n_positions,
        "n_clusters": sizes["cluster"].nunique(),
        "median_duration": curve.index[curve["survival"] <= 0.5].min(),
        **events.loc[~events["censored"], "relation"].value_counts(sort=False),
    }
