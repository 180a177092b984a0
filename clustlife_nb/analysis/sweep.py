"""The same data under many settings, to see whether a finding survives."""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from tqdm import tqdm

from clustlife_nb.analysis.events import relate
from clustlife_nb.analysis.survival import survival
from clustlife_nb.analysis.tables import snapshots
from clustlife_nb.core.frames import ABSENT
from clustlife_nb.model.dataset import has_datetimes
from clustlife_nb.model.detect import detect
from clustlife_nb.model.parameters import Duration, checked_rules
from clustlife_nb.model.smooth import smooth
from clustlife_nb.model.tasks import PROGRESS

SETTINGS = ("eps", "min_cluster", "min_shared")


def sweep(
    ds: xr.Dataset,
    eps: float | Iterable[float],
    min_cluster: int | Iterable[int] = 3,
    min_shared: float | Iterable[float] = 0.8,
    *,
    count_strays: bool = False,
    window: Duration | None = None,
    measure: Callable[[xr.Dataset], Any] | None = None,
) -> pd.DataFrame:
    """Run `detect` with each combination of the settings: a row for each.

    `clustered` is the share of positions that are in a cluster, and `in_largest` the share in
    their tick's largest: near 1, `eps` has joined everything. `n_clusters` counts lifetimes.
    `median_duration` is from `survival`, and missing if over half outlive the data. Then each
    relation's events are counted, without the censored ones.

    Parameters
    ----------
    window
        Smooth each run with this window.
    measure
        Your own finding: a function from a tracked Dataset to a number, which becomes the
        column `measure`, or to a dict of further columns.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7a")
    >>> ds.clusters.sweep(2.5, min_shared=[0.8, 0.9])[["min_shared", "C_LEAVE", "SPLIT"]]
       min_shared  C_LEAVE  SPLIT
    0         0.8        2      0
    1         0.9        0      1
    """
    choices = [
        _listed(*setting) for setting in zip(SETTINGS, (eps, min_cluster, min_shared), strict=True)
    ]
    runs = [dict(zip(SETTINGS, values, strict=True)) for values in product(*choices)]
    for settings in runs:  # A bad value must not wait for its turn.
        checked_rules(count_strays=count_strays, **settings)
    rows = []
    for settings in tqdm(runs, "Sweeping", **PROGRESS):
        run = detect(ds, count_strays=count_strays, **settings)
        run = run if window is None else smooth(run, window)
        own = {} if measure is None else measure(run)
        rows.append(
            settings | _findings(run) | dict(own if isinstance(own, Mapping) else {"measure": own})
        )
    table = pd.DataFrame(rows)
    # Missing values alone would not tell pandas that they are lengths of time.
    lengths = "timedelta64[ns]" if has_datetimes(ds) else float
    return table.assign(
        median_duration=pd.Series([row["median_duration"] for row in rows], dtype=lengths)
    )


def _listed(name: str, values: Any) -> list[Any]:
    listed = (
        list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    )
    if not listed:
        raise ValueError(f"{name} is empty. Give a value, or a list of values.")
    return listed


def _findings(ds: xr.Dataset) -> dict[str, Any]:
    sizes, events, curve = snapshots(ds), relate(ds), survival(ds)
    n_positions = np.float64((ds["cluster"] != ABSENT).sum()) or np.nan
    return {
        "clustered": sizes["n_members"].sum() / n_positions,
        "in_largest": sizes.groupby("time")["n_members"].max().sum() / n_positions,
        "n_clusters": sizes["cluster"].nunique(),
        "median_duration": curve.index[curve["survival"] <= 0.5].min(),
        **events.loc[~events["censored"], "relation"].value_counts(sort=False),
    }
