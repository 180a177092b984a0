"""What the tables share."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import RELATIONS
from clustlife_nb.dataset.blocks import Columns
from clustlife_nb.dataset.schema import axes_of

RELATION = pd.CategoricalDtype(list(RELATIONS))


def position_columns(ds: xr.Dataset, points: Array) -> dict[str, Array]:
    """A column for each of the Dataset's axes."""
    return dict(zip(axes_of(ds), points.T, strict=True))


def as_table(
    ds: xr.Dataset, columns: Mapping[str, object], index: pd.Index | None = None
) -> pd.DataFrame:
    """The columns as a table that knows whether its times are UTC."""
    table = pd.DataFrame(columns, index=index, copy=False)
    if "timezone" in ds.attrs:
        table.attrs["timezone"] = ds.attrs["timezone"]
    return table


def sorted_by(columns: Columns, *keys: str) -> Columns:
    order = np.lexsort([columns[key] for key in reversed(keys)])
    return {name: column[order] for name, column in columns.items()}
