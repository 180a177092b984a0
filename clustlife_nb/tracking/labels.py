"""Follow clusters that were found elsewhere."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT, NOISE
from clustlife_nb.datamodel.checks import checked
from clustlife_nb.datamodel.holes import with_every_tick
from clustlife_nb.datamodel.schema import GRID, make_dataset
from clustlife_nb.datamodel.settings import Settings, with_settings
from clustlife_nb.tracking.blocks import Stored
from clustlife_nb.tracking.ids import as_tracked
from clustlife_nb.tracking.plan import plan_of


def from_labels(
    labels: pd.DataFrame | xr.DataArray,
    *,
    min_cluster: int = 3,
    min_shared: float = 0.8,
    count_strays: bool = False,
) -> xr.Dataset:
    """Follow clusters that were found elsewhere, from a clustering at each time.

    Parameters
    ----------
    labels
        A row for each trajectory and a column for each time. Labels are numbers or text, and need
        not agree from one time to the next. -1 is noise; NaN or -2 is absent.
    min_cluster, min_shared, count_strays
        As in `detect`.

    Returns
    -------
    xarray.Dataset
        With `cluster(trajectory, time)`, and no positions.

    See Also
    --------
    resample : A Dataset with positions, for `detect`.

    Examples
    --------
    >>> import pandas as pd
    >>> labels = pd.DataFrame({0: ["a"] * 3 + ["b"] * 3, 1: ["c"] * 6})
    >>> cl.from_labels(labels).clusters.relate()["relation"].tolist()
    ['JOIN', 'END', 'JOIN', 'END', 'START', 'MERGE']
    """
    if isinstance(labels, xr.DataArray) and labels.ndim == 2:
        time_first = labels.dims[0] == "time" or labels.dims[1] == "trajectory"
        labels = pd.DataFrame((labels.T if time_first else labels).to_pandas())
    if not isinstance(labels, pd.DataFrame) or labels.empty:
        raise ValueError(
            "labels must be a DataFrame or a two-dimensional DataArray, with a row for each "
            "trajectory and a column for each time."
        )
    times, zone = _times(labels.columns)
    names = labels.index.infer_objects()
    names = names if names.dtype.kind in "iu" else names.astype(str)
    labels = labels.set_axis(names).set_axis(times, axis=1).sort_index().sort_index(axis=1)

    codes, found = pd.factorize(labels.to_numpy().ravel(), use_na_sentinel=True)
    as_numbers = pd.to_numeric(pd.Series(found, dtype=object), errors="coerce")
    table = np.select([as_numbers == ABSENT, as_numbers < 0], [ABSENT, NOISE], range(len(found)))
    ids = np.append(table, ABSENT)[codes].reshape(labels.shape).astype(np.int32)
    ds = make_dataset(labels.index, labels.columns, {}, timezone=zone).assign(cluster=(GRID, ids))
    ds = with_every_tick(checked(ds))
    settings = Settings(min_cluster=min_cluster, min_shared=min_shared, count_strays=count_strays)
    settings = settings.checked(ds)
    return as_tracked(with_settings(plan_of(ds, settings).tracked(Stored(ds)).ds, settings))


def _times(columns: pd.Index) -> tuple[pd.Index, str | None]:
    """The columns as numbers or as naive UTC, and their zone."""
    times = columns.infer_objects()
    if times.dtype.kind == "O":  # As a CSV header gives them.
        times = pd.Index(pd.to_numeric(columns.to_numpy(), errors="coerce"))
        if times.hasnans:
            times = pd.to_datetime(columns, format="ISO8601", errors="coerce")
    if times.hasnans or times.has_duplicates or times.dtype.kind not in "Miuf":
        raise ValueError(
            "The columns of labels must be distinct times, as numbers or datetimes, "
            f"but they begin {list(columns[:3])}. Rename them, as with labels.columns = range(...)."
        )
    if not isinstance(times, pd.DatetimeIndex) or times.tz is None:
        return times, None
    return times.tz_convert(None), str(times.tz)
