"""A row of `relate` or of `fission_fusion`, as the one kind of thing that can be explained."""

from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.time_axis import tick_of
from clustlife_nb.reporting.parties import Parties, parties_of
from clustlife_nb.society.stays import places_of

_TABLES = "ds.clusters.relate() or ds.clusters.fission_fusion()"


class EventRow(NamedTuple):
    """What a row is about. `row` is the row itself, whose columns are its attributes."""

    row: Any
    tick: int  # the later of its two
    title: str
    clusters: list[int]
    members: Array  # places on the trajectory axis
    parties: list[Parties]  # only a shuffle has several: one for each party that divides or forms

    @property
    def is_relation(self) -> bool:
        """Whether it is a row of `relate`."""
        return hasattr(self.row, "relation")

    @property
    def separation(self) -> float:
        """That of a fission or a fusion, or else NaN."""
        return float(getattr(self.row, "separation", np.nan))


def is_row(value: object) -> bool:
    """Tell whether something is meant as a row of a table, as `iloc` or `itertuples` gives it."""
    return isinstance(value, pd.Series | pd.DataFrame) or hasattr(value, "_fields")


def event_row(ds: xr.Dataset, row: Any) -> EventRow:
    """Find a row's event in a tracked Dataset. A table of one row counts as that row."""
    if isinstance(row, pd.DataFrame) and len(row) == 1:
        row = row.iloc[0]
    is_relation = hasattr(row, "relation") and hasattr(row, "members")
    if isinstance(row, pd.DataFrame) or not (is_relation or hasattr(row, "before")):
        raise ValueError(f"Give one row of {_TABLES}, such as events.iloc[0].")
    tick = tick_of(ds, row.time)
    frames = frames_of(between(ds, max(tick - 1, 0), tick + 1))
    clusters = [int(id) for id in ([row.cluster, *row.others] if is_relation else row.clusters)]
    if not tick or not np.isin(clusters, frames.cluster).all():
        raise ValueError(f"This event is from another Dataset. Take a row of {_TABLES}.")
    if is_relation:
        ids = frames.to_grid(frames.cluster, ds.sizes["trajectory"], ABSENT)
        members, title = places_of(ds, row.members), f"{row.relation} of cluster {row.cluster}"
        relation = DEFINITIONS[row.relation]
        parties = [parties_of(ids, relation, row.cluster, row.others, members.tolist())]
        return EventRow(row, tick, title, clusters, members, parties)
    sizes = (" + ".join(str(len(party)) for party in side) for side in (row.before, row.after))
    title = f"A {row.kind} of {' into '.join(sizes)}"
    members = places_of(ds, [name for party in row.before for name in party])
    parties = [*_divided(ds, row.before, row.after, 1), *_divided(ds, row.after, row.before, 0)]
    return EventRow(row, tick, title, clusters, members, parties)


def _divided(
    ds: xr.Dataset,
    wholes: tuple[tuple[Hashable, ...], ...],
    parts: tuple[tuple[Hashable, ...], ...],
    apart: int,
) -> Iterator[Parties]:
    """Give each of the wholes whose members are in several of the parts at the tick `apart`."""
    part_of = {name: k for k, part in enumerate(parts) for name in part}
    for whole in sorted(wholes, key=len, reverse=True):
        party = np.unique([part_of[name] for name in whole], return_inverse=True)[1]
        if party.any():
            places = places_of(ds, list(whole))
            yield Parties(np.sort(places), party[places.argsort()], apart)
