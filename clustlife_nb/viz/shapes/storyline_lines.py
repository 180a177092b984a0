"""Who is in a storyline, and in which colour."""

from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib import colormaps
from matplotlib.colors import to_hex

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import checked_id
from clustlife_nb.datamodel.schema import kept_names
from clustlife_nb.datamodel.storage.base import Job
from clustlife_nb.society.stays import places_of
from clustlife_nb.tables.memberships import memberships
from clustlife_nb.viz.shapes.palette import CLUSTER_COLOURS, FAINT_INK

MOST_LINES = 40
_MOST_NUMBERS, _N_RANGES = 8, 5  # More distinct numbers than that are coloured by range.

Attribute = str | Mapping[Hashable, Hashable] | pd.Series


class Selection(NamedTuple):
    """Those who get a line, the ticks that concern them, and a note if they are not everyone."""

    places: Array  # on the trajectory axis, sorted
    ticks: tuple[int, int]
    note: str


class Kinds(NamedTuple):
    """An attribute's values as codes, with a name and a colour for each code."""

    codes: Array  # (tick, line)
    names: list[str]
    colours: list[str]


def choose_lines(
    ds: xr.Dataset,
    trajectories: Iterable[Hashable] | None = None,
    cluster: int | None = None,
    highlight: Iterable[Hashable] = (),
) -> Selection:
    """Take those named, or a cluster's members, or everyone if they are few enough.

    Of too many, take those highlighted with their companions, or else the largest cluster.
    """
    n_all, ticks = ds.sizes["trajectory"], (0, ds.sizes["time"])
    highlighted = places_of(ds, highlight)
    if trajectories is not None and cluster is not None:
        raise ValueError("Give either trajectories or cluster=, not both.")
    if trajectories is not None or (cluster is None and n_all <= MOST_LINES):
        named = np.arange(n_all) if trajectories is None else places_of(ds, trajectories)
        places = np.union1d(named, highlighted)
        if not 0 < len(places) <= MOST_LINES:
            raise ValueError(
                f"A storyline has 1 to {MOST_LINES} lines, not {len(places):,}. Name that many "
                "trajectories, or use plot.alluvial() for a crowd."
            )
        note = f"{len(places)} of {n_all:,} trajectories." if len(places) < n_all else ""
        return Selection(places, ticks, note)

    members = memberships(ds)
    if cluster is None and len(highlighted):
        own = members[members["trajectory"].isin(ds.indexes["trajectory"][highlighted])]
        company = members.merge(own[["time", "cluster"]].drop_duplicates())
        who = "those highlighted and their companions"
    elif cluster is None and members.empty:
        return Selection(np.arange(MOST_LINES), ticks, f"The first {MOST_LINES} of {n_all:,}.")
    else:
        if cluster is None:
            cluster = int(members.value_counts(["cluster", "time"]).index[0][0])
            who = f"the members of the largest cluster, {cluster}"
        else:
            who = f"the members of cluster {checked_id(ds, cluster)}"
        company = members[members["cluster"] == cluster]
        first, last = np.searchsorted(ds["time"].values, company["time"].iloc[[0, -1]]).tolist()
        margin = max((last - first) // 2, 10)  # To see where they came from, and went.
        ticks = max(first - margin, 0), min(last + margin + 1, ticks[1])
    by_time_spent = places_of(ds, company["trajectory"].value_counts().index)
    places = pd.unique(np.concatenate([highlighted, by_time_spent]))
    if len(places) > MOST_LINES:
        who += f" (of {len(places):,}, those that stay longest)"
    places = np.sort(places[:MOST_LINES])
    return Selection(places, ticks, f"{len(places)} of {n_all:,} trajectories: {who}.")


def kinds_of(ds: xr.Dataset, places: Array, attribute: Attribute) -> Kinds:
    """Code an attribute: a variable's name, or a value for each trajectory's id."""
    if isinstance(attribute, str):
        values = _variable(ds, places, attribute)
    else:
        values = pd.Series(attribute).reindex(ds.indexes["trajectory"][places]).to_numpy()[None]
    flat = pd.Series(values.ravel(), dtype=object)
    flat = flat.mask(flat == "").infer_objects()
    if flat.isna().all():
        raise ValueError("colour has no value for any of these trajectories. Check its ids.")
    if flat.dtype.kind in "iuf" and flat.nunique() > _MOST_NUMBERS:
        codes, ranges = pd.factorize(pd.cut(flat, _N_RANGES, precision=2), sort=True)
        names = [f"{each.left:g} to {each.right:g}" for each in ranges]
        colours = [*map(to_hex, colormaps["viridis"](np.linspace(0, 0.85, len(names))))]
    else:
        codes, found = pd.factorize(flat, sort=True)
        names = [f"{name:g}" if isinstance(name, float) else str(name) for name in found]
        colours = np.resize(CLUSTER_COLOURS, len(names)).tolist()
    # The code of a missing value is -1, which finds the last name.
    codes = np.broadcast_to(codes.reshape(values.shape), (ds.sizes["time"], len(places)))
    return Kinds(codes, [*names, "unknown"], [*colours, FAINT_INK])


def _variable(ds: xr.Dataset, places: Array, name: str) -> Array:
    """Read a variable as (tick, line), or as one row if it never changes."""
    known = kept_names(ds) + (["moving"] if "moving" in ds else [])
    if name not in known:
        raise ValueError(
            f"There is no attribute {name!r} to colour by; the Dataset has {known or 'none'}. Keep "
            f"the column with cl.read(..., keep={name!r}), or give a dict from id to value."
        )
    if ds[name].dims == ("trajectory",):
        return np.asarray(ds[name].values[places][None])
    return by_tick(ds, places, name, None)


def by_tick(ds: xr.Dataset, places: Array, name: str, blank: int | None) -> Array:
    """Read a variable as (tick, line), with `blank` where a trajectory has no position."""

    def rows(frames: Frames) -> Columns:
        own = frames.where(np.isin(frames.trajectory, places))
        values = np.asarray(own.cluster if name == "cluster" else own.values[name])
        return {"tick": own.ticks, "line": places.searchsorted(own.trajectory), "value": values}

    found = collect(rows, ds, Job("Following", variables=[] if name == "cluster" else [name]))
    table = np.full((ds.sizes["time"], len(places)), blank)
    table[found["tick"], found["line"]] = found["value"]
    return table
