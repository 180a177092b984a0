"""When a Dataset's frames leave out the positions of members that were bridged from afar."""

import xarray as xr

from clustlife_nb.core.smoothing.afar import REACH
from clustlife_nb.dataset.schema import axes_of


def reach_of(ds: xr.Dataset) -> float | None:
    """How far from its fellows a member can be and still count, if smoothing can have put it so."""
    if "smooth_window" not in ds.attrs or "cluster" not in ds or not axes_of(ds):
        return None
    reach = REACH * ds.attrs["eps"] if "eps" in ds.attrs else ds.attrs.get("smooth_reach")
    return None if reach is None else float(reach)


def with_all_positions(ds: xr.Dataset) -> xr.Dataset:
    """The Dataset, such that its frames also hold the positions of members bridged from afar."""
    attrs = {name: value for name, value in ds.attrs.items() if name != "smooth_window"}
    return ds.drop_attrs(deep=False).assign_attrs(attrs)
