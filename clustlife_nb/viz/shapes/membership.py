"""The shapes of who was where: trajectories by time."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.datamodel.blocks import map_blocks
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.storage import Block
from clustlife_nb.society.stays import places_of
from clustlife_nb.viz.shapes.herds import Herds, find_herds
from clustlife_nb.viz.shapes.labels import LINE_HEIGHT, text_boxes
from clustlife_nb.viz.shapes.palette import ink_on
from clustlife_nb.viz.shapes.scales import WIDTH, Clock

_TALLEST, _LONGEST_NAME = 560, 24  # Pixels, and letters.


class Membership(NamedTuple):
    """A row for each trajectory from the bottom up, in columns of equal width."""

    ids: Array
    shades: Array  # places in the palette, or NOISE or ABSENT
    edges: Array  # of the columns, in steps
    names: list[str]  # none if the rows are too thin for them
    labels: pd.DataFrame  # x, y, text, ink
    height: int  # in pixels
    note: str
    clock: Clock


def membership_shapes(
    ds: xr.Dataset,
    clock: Clock,
    trajectories: int | Iterable[Hashable] = 50,
    herds: Herds | None = None,
) -> Membership | None:
    """Give the shapes of `plot.membership`, or None if there are no trajectories to show."""
    n_all = ds.sizes["trajectory"]
    listed = pd.api.types.is_list_like(trajectories) or isinstance(trajectories, str)
    places = pd.unique(places_of(ds, trajectories)) if listed else _busiest(ds, trajectories)
    if not len(places):
        return None
    # Columns of equal width, each showing the nearest tick, keep the time axis true.
    start, stop = -0.5, clock.ticks[-1] + 0.5
    n_columns = int(min(round(stop - start), 2 * WIDTH))
    n_columns *= -(-WIDTH // n_columns)
    steps = start + (np.arange(n_columns) + 0.5) * (stop - start) / n_columns
    ticks = clock.shown[pd.Index(clock.ticks[clock.shown]).get_indexer(steps, method="nearest")]
    ids = _ids(ds, places, np.unique(ticks))
    order = np.arange(len(places)) if listed else _companions_together(ids)
    places, ids = places[order][::-1], ids[order][::-1][:, np.unique(ticks, return_inverse=True)[1]]

    notes = ["Grey: in no cluster.", *(["White: no position."] if (ids == ABSENT).any() else [])]
    if len(places) < n_all and not listed:
        notes.append(f"The {len(places):,} of {n_all:,} trajectories longest in clusters.")
    if len(np.unique(ticks)) < len(clock.shown):
        notes.append(f"A sample of {len(np.unique(ticks)):,} of {len(clock.shown):,} ticks.")
    row_height = min(_TALLEST / len(places), 16)
    named = places if row_height >= LINE_HEIGHT - 1 else places[:0]
    names = [_shortened(str(name)) for name in names_of(ds)[named]]
    herds, height = herds or find_herds(ds), max(round(row_height * len(places)), 60)
    edges, labels = np.linspace(start, stop, n_columns + 1), _labels(ids, herds, steps, clock)
    return Membership(ids, herds.shades(ids), edges, names, labels, height, " ".join(notes), clock)


def _busiest(ds: xr.Dataset, number: object) -> Array:
    n_all = ds.sizes["trajectory"]

    def count(frames: Frames, block: Block) -> Array:
        own = block.own(frames)
        return np.bincount(own.trajectory[own.cluster >= 0], minlength=n_all)

    number = whole_number("trajectories", number, 1)
    in_clusters = sum(map_blocks(count, ds, "Counting members"), np.zeros(n_all))
    return np.sort(np.argsort(-in_clusters, kind="stable")[:number])


def _ids(ds: xr.Dataset, places: Array, ticks: Array) -> Array:
    """Give the clusters of some trajectories at some ticks, without building the whole grid."""

    def pick(frames: Frames, block: Block) -> tuple[Array, Array, Array]:
        frames = frames.where(np.isin(frames.trajectory, places))
        column = pd.Index(ticks).get_indexer(pd.Index(frames.ticks + block.first))
        row = pd.Index(places).get_indexer(pd.Index(frames.trajectory))
        return row[column >= 0], column[column >= 0], frames.cluster[column >= 0]

    ids = np.full((len(places), len(ticks)), ABSENT, np.int32)
    for row, column, cluster in map_blocks(pick, ds, "Listing members"):
        ids[row, column] = cluster
    return ids


def _companions_together(ids: Array) -> Array:
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(ids) < 3:
        return np.arange(len(ids))
    together = np.array([((ids == row) & (row >= 0)).sum(axis=1) for row in ids])
    either = together.diagonal()[:, None] + together.diagonal() - together
    apart = 1 - together / np.maximum(either, 1)
    tree = linkage(apart[np.triu_indices(len(ids), 1)], "average", optimal_ordering=True)
    return np.asarray(leaves_list(tree))


def _labels(ids: Array, herds: Herds, steps: Array, clock: Clock) -> pd.DataFrame:
    """Each cluster's id once, on the longest stay of any of its members, if it fits there."""
    row, column = np.nonzero(np.diff(ids, prepend=ABSENT - 1))
    length = np.diff(row * ids.shape[1] + column, append=ids.size)
    stays = pd.DataFrame({"id": ids[row, column], "y": row, "at": column + length // 2})
    stays = stays.assign(text=stays["id"].astype(str), room=length * WIDTH / ids.shape[1])
    stays = stays[(stays["id"] >= 0) & (stays["room"] >= text_boxes(stays["text"])[:, 0])]
    longest = stays[stays["room"] == stays.groupby("id")["room"].transform("max")]
    place = longest.groupby("id").cumcount()
    stays = longest[place == longest.groupby("id")["id"].transform("size") // 2]
    ink = [ink_on(colour) for colour in herds.colours(stays["id"])]
    return stays.assign(x=clock.times(steps[stays["at"]]), ink=ink)


def _shortened(name: str) -> str:
    name = " ".join(name.split())
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"
