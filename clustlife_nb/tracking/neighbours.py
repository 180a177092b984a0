"""From the keywords of `detect` and `contacts` to the rules for neighbours."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from clustlife_nb.core.geometry import to_chord
from clustlife_nb.core.neighbours import rules
from clustlife_nb.core.neighbours.search import Neighbours
from clustlife_nb.datamodel.blocks import without_clusters
from clustlife_nb.datamodel.checks import aligned, positioned
from clustlife_nb.datamodel.holes import with_every_tick
from clustlife_nb.datamodel.schema import OWN_NAMES, is_geographic, kept_names
from clustlife_nb.datamodel.settings import WAS_MOVING, Settings, group_rules_of, recorded_settings
from clustlife_nb.datamodel.time_axis import clock_of, whole_ticks

By = str | Sequence[str] | xr.DataArray | None
Where = str | xr.DataArray | None


def ready(ds: xr.Dataset, by: By = None, where: Where = None) -> tuple[xr.Dataset, dict[str, Any]]:
    """The Dataset without clusters or holes, holding `by` and `where`; and those two as names."""
    ds = positioned(ds)
    names, arrays = {}, {}
    for keyword, value in ("by", by), ("where", where):
        if isinstance(value, xr.DataArray):
            name, variable = _as_variable(ds, keyword, value)
            names[keyword], arrays[name] = [name], variable
        elif value is not None:
            names[keyword] = _names(ds, keyword, value)
    # What an earlier call stored under a keyword's own name goes with that call.
    used = [name for some in names.values() for name in some]
    earlier = recorded_settings(ds)
    old = [k for k in ("by", "where") if getattr(earlier, k) == k and k not in used]
    old += [] if WAS_MOVING in used else [WAS_MOVING]
    ds = with_every_tick(without_clusters(ds.drop_vars(old, errors="ignore").assign(arrays)))
    if "moving" in used and "moving" not in ds:
        raise ValueError(
            "`moving` was found for other ticks. Call ds = ds.clusters.motion(error_radius) again."
        )
    if "where" in names:
        name = names["where"][0]
        if ds[name].dtype.kind not in "biuf" or len(names["where"]) > 1:
            raise ValueError(
                f"where must be true or false at each position, but {name!r} is not. "
                f"Give one condition, such as where=ds[{name!r}] == value."
            )
    return ds, {keyword: some[0] if len(some) == 1 else some for keyword, some in names.items()}


def neighbours_of(ds: xr.Dataset, settings: Settings) -> Neighbours:
    """Turn checked settings that have an `eps` into the rules, in the order that they apply."""
    radii = settings.eps, settings.rules.longest_link
    inner, reach = (float(to_chord(radius or 0, is_geographic(ds))) for radius in radii)
    pair_rules: list[rules.PairRule] = []
    if settings.max_relative_speed is not None:
        pair_rules.append(rules.MaxRelativeSpeed(settings.max_relative_speed, clock_of(ds)))
    if inner < reach:
        pair_rules.append(rules.MustMeet(inner))
    if (n_ticks := whole_ticks(ds, "min_contact", settings.min_contact)) > 1:
        pair_rules.append(rules.MinContact(n_ticks))  # Last, as it counts what the others pass.
    min_samples = settings.min_samples or settings.min_cluster
    return Neighbours(
        reach, min_samples, group_rules_of(settings), pair_rules, settings.tile or np.inf
    )


def _as_variable(ds: xr.Dataset, keyword: str, array: xr.DataArray) -> tuple[str, xr.Variable]:
    """An array as a variable, under its own name if that is free or already its own."""
    values, name = aligned(ds, keyword, array), array.name
    if keyword == "where" and values.dtype.kind == "O" and array.dtype.kind == "b":
        values = values.astype(float)  # It does not cover all the Dataset.
    if not values.ndim:
        raise ValueError(f"{keyword} must vary over trajectory, time or both.")
    if isinstance(name, str) and name in _choices(ds):
        own = ds.variables[name]
        if own.dtype == values.dtype and own.equals(values):
            return name, own
    return keyword, xr.Variable(values.dims, values.data, fastpath=True)


def _choices(ds: xr.Dataset) -> list[str]:
    over_time = [
        str(k) for k, v in ds.data_vars.items() if v.dims == ("time",) and k not in OWN_NAMES
    ]
    return kept_names(ds) + over_time + (["moving"] if "moving" in ds else [])


def _names(ds: xr.Dataset, keyword: str, value: object) -> list[str]:
    names = list(value) if isinstance(value, list | tuple) and value else [value]
    for name in names:
        if not isinstance(name, str):
            raise ValueError(
                f"{keyword} must be a name or a DataArray, but is a {type(name).__name__}."
            )
        if name not in _choices(ds) and not (name in ds.coords and ds[name].dims == ("time",)):
            remedy = (
                "Find it first, with error_radius= as in ds.clusters.motion."
                if name == "moving"
                else f"Keep that column when reading, with keep={name!r}."
            )
            has = f" It has {', '.join(_choices(ds))}." if _choices(ds) else ""
            raise ValueError(f"The Dataset has no {name!r} for {keyword}.{has} {remedy}")
    return [str(name) for name in names]


def refuse_degrees_as_metres(ds: xr.Dataset, eps: float) -> None:
    diagonal = ds.attrs.get("maybe_degrees_diagonal", 0)
    if 0 < diagonal < eps:
        columns = json.loads(ds.attrs.get("read_quality", "{}")).get("columns", {})
        x, y = columns.get("x", "x"), columns.get("y", "y")
        raise ValueError(
            f"eps={eps:g} is larger than the width of all the data ({diagonal:.3g}), and x and y "
            f"look like degrees. If they are, read them with lon={x!r}, lat={y!r}. If they are "
            f"planar, say so with x={x!r}, y={y!r}."
        )
