"""The shapes of an alluvial diagram, as plain tables."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import ARRIVING, BIRTHS, DEATHS
from clustlife_nb.dataset.checks import tracked
from clustlife_nb.tables.events import relate
from clustlife_nb.tables.flows import flows
from clustlife_nb.tables.snapshots import snapshots
from clustlife_nb.viz.shapes.choice import choose
from clustlife_nb.viz.shapes.labels import LETTER_WIDTH, LINE_HEIGHT, NO_ROOM, text_boxes, uncrowded
from clustlife_nb.viz.shapes.lanes import Links, place_bands
from clustlife_nb.viz.shapes.palette import INK, cluster_colours, ink_on
from clustlife_nb.viz.shapes.scales import WIDTH, Clock

HEIGHT = 380
# START and END only repeat a birth or death, and single trajectories come and go all the time.
REPEATS, SINGLES = ("START", "END"), ("T_ENTER", "T_LEAVE")
_HALF_TICK = 0.15  # A snapshot keeps its thickness for this many steps on either side.
_MARK = 11  # The room that a mark needs, in pixels.
_ALONG = np.linspace(0, 1, 13)
_EASE = _ALONG**2 * (3 - 2 * _ALONG)


class Alluvial(NamedTuple):
    """`xs` (times) and `ys` are polygons: along the lower edge, then back along the upper."""

    bands: pd.DataFrame  # xs, ys, colour, cluster, start, end, max_members, y
    ribbons: pd.DataFrame  # xs, ys, colour, source, target, n_members
    marks: pd.DataFrame  # x, y, and time, relation, cluster, n_members, censored
    labels: pd.DataFrame  # x, y, text, ink
    steps: tuple[float, float]  # the ends of the time axis, for `Clock.axis` or `Clock.times`
    ylim: tuple[float, float]
    note: str


class _Band(NamedTuple):
    first: int
    last: int
    sizes: Array


def alluvial_shapes(
    ds: xr.Dataset,
    clusters: int | Iterable[int] | None = None,
    *,
    include: Iterable[int] = (),
    events: pd.DataFrame | None = None,
    width: int = WIDTH,
    height: int = HEIGHT,
) -> Alluvial | None:
    """Give the shapes for a frame of this many pixels, or None if there are no clusters to show.

    `clusters` is a list of ids, or how many of the largest to take. Those in `include` are added.
    """
    ds = tracked(ds)
    sizes, between = snapshots(ds), flows(ds).query("0 <= source != target >= 0")
    for each in sizes, between:
        each["tick"] = ds.indexes["time"].get_indexer(pd.Index(each["time"]))
    ids, note = choose(sizes, between, clusters, include)
    if not len(ids):
        return None
    ticks, counts = sizes["tick"].to_numpy(), sizes["n_members"].to_numpy()
    shown = np.flatnonzero(sizes["cluster"].isin(ids))
    rows = sizes.iloc[shown].groupby("cluster").indices
    own = [shown[rows[id]] for id in ids]
    bands = [_Band(ticks[each[0]], ticks[each[-1]], counts[each]) for each in own]
    first, last = _ends(bands)
    thickness = np.array([band.sizes.max() for band in bands])

    clock = Clock(ds)
    start, stop = clock.ticks[[first.min(), last.max()]]
    edge = _HALF_TICK + 0.02 * max(stop - start, 5)
    steps = start - edge, stop + edge
    step_width = width / (steps[1] - steps[0])

    links = _links(between, ids)
    y = place_bands(first, last, _clearance(bands, links, step_width), thickness, links)
    y -= (y - thickness / 2).min()
    top = (y + thickness / 2).max()
    member_height = min((height - 36) / top, 24)
    ylim = top / 2 - height / 2 / member_height, top / 2 + height / 2 / member_height

    table = pd.DataFrame([_band(*each, clock) for each in zip(bands, y, strict=True)])
    table = table.assign(colour=cluster_colours(ids), cluster=ids, max_members=thickness, y=y)
    table = table.assign(start=ds["time"].values[first], end=ds["time"].values[last])
    length = (clock.ticks[last] - clock.ticks[first] + 2 * _HALF_TICK) * step_width
    roomy = ids[length >= 1.6 * _MARK]
    events = relate(ds) if events is None else events
    marks = _marks(ds, events[events["cluster"].isin(roomy)], ids, bands, y, clock, step_width)
    pixels = np.column_stack([clock.steps(marks["x"]) * step_width, marks["y"] * member_height])
    kept = uncrowded(pixels, np.full((len(marks), 2), 0.7 * _MARK))
    if len(roomy) < len(ids) or len(kept) < len(marks):
        note += NO_ROOM
    marks = marks.iloc[kept]
    ribbons = _ribbons(links, ids, bands, y, clock)
    labels = _labels(ids, bands, y, clock, step_width, member_height)
    return Alluvial(table, ribbons, marks, labels, steps, ylim, note.strip())


def _ends(bands: list[_Band]) -> Array:
    return np.array([(band.first, band.last) for band in bands]).T


def _links(between: pd.DataFrame, ids: pd.Index) -> Links:
    source, target = (
        ids.get_indexer(pd.Index(between["source"])),
        ids.get_indexer(pd.Index(between["target"])),
    )
    links = source, target, between["tick"].to_numpy(), between["n_members"].to_numpy()
    return Links(*(column[(source >= 0) & (target >= 0)] for column in links))


def _clearance(bands: list[_Band], links: Links, step_width: float) -> Array:
    """How far apart two bands' middles must be; 0 if they are never near each other in time."""
    first, last = _ends(bands)
    thickness = np.array([band.sizes.max() for band in bands])
    gap = max(0.4 * np.median(thickness), 0.15 * thickness.max())
    pause = np.maximum(first[:, None] - last, first - last[:, None])
    clearance = np.zeros(pause.shape)
    # Strangers keep their distance, or one would seem to carry on from the other.
    feeds = np.eye(len(bands))
    feeds[links.source, links.target] = 1
    descends = np.linalg.matrix_power(feeds, 4)
    strangers = descends + descends.T == 0
    close = (pause <= 0) | strangers & (pause <= max(1, _MARK / step_width))
    for i, j in zip(*np.nonzero(np.triu(close, 1)), strict=True):
        ticks = np.arange(max(first[i], first[j]) - 1, min(last[i], last[j]) + 2)
        ticks = ticks if len(ticks) else np.array([(last[i] + first[j] + first[i] + last[j]) // 4])
        both = sum(bands[k].sizes.take(ticks - first[k], mode="clip") for k in (i, j))
        clearance[i, j] = clearance[j, i] = np.max(both) / 2 + gap
    return clearance


def _polygon(steps: Array, lower: Array, upper: Array, clock: Clock) -> dict[str, Array]:
    return {"xs": clock.times(np.append(steps, steps[::-1])), "ys": np.append(lower, upper[::-1])}


def _across(clock: Clock, tick: Array) -> Array:
    """Give the steps along the way from the tick before to each of these."""
    start, stop = clock.ticks[tick - 1] + _HALF_TICK, clock.ticks[tick] - _HALF_TICK
    return np.asarray(start[..., None] + (stop - start)[..., None] * _ALONG)


def _band(band: _Band, y: float, clock: Clock) -> dict[str, Array]:
    changes = np.flatnonzero(np.diff(band.sizes))
    # Where changes are many, each is too narrow for its curve to be seen.
    along = slice(None, None, 1 if len(changes) < 40 else len(_ALONG) - 1)
    steps = _across(clock, band.first + changes + 1)[:, along]
    sizes = band.sizes[changes, None] + np.diff(band.sizes)[changes, None] * _EASE[along]
    ends = clock.ticks[band.first] - _HALF_TICK, clock.ticks[band.last] + _HALF_TICK
    steps = np.concatenate([ends[:1], steps.ravel(), ends[1:]])
    half = np.concatenate([band.sizes[:1], sizes.ravel(), band.sizes[-1:]]) / 2
    return _polygon(steps, y - half, y + half, clock)


def _ports(band: Array, other: Array, links: Links, sizes: Array, y: Array) -> Array:
    """Where each ribbon's lower edge meets its band: on the side that it is heading for."""
    ports = np.empty(len(band))
    order = np.lexsort((y[other], links.tick, band))
    breaks = np.flatnonzero((np.diff(band[order]) != 0) | (np.diff(links.tick[order]) != 0)) + 1
    for group in np.split(order, breaks):
        n = links.n_members[group]
        side = (np.sign(y[other[group]] - y[band[group]]) + 1) / 2
        ports[group] = y[band[group]] - sizes[group] / 2 + n.cumsum() - n
        ports[group] += (sizes[group] - n.sum()) * side
    return ports


def _sizes_at(bands: list[_Band], band: Array, tick: Array) -> Array:
    pairs = zip(band, tick, strict=True)
    return np.array([bands[k].sizes[at - bands[k].first] for k, at in pairs], float)


def _ribbons(
    links: Links, ids: pd.Index, bands: list[_Band], y: Array, clock: Clock
) -> pd.DataFrame:
    before = _sizes_at(bands, links.source, links.tick - 1)
    after = _sizes_at(bands, links.target, links.tick)
    leaves = _ports(links.source, links.target, links, before, y)
    arrives = _ports(links.target, links.source, links, after, y)
    lower = leaves[:, None] + (arrives - leaves)[:, None] * _EASE
    edges = zip(_across(clock, links.tick), lower, lower + links.n_members[:, None], strict=True)
    table = pd.DataFrame([_polygon(*each, clock) for each in edges], columns=["xs", "ys"])
    return table.assign(
        colour=cluster_colours(ids[np.where(before <= after, links.source, links.target)]),
        source=ids[links.source],
        target=ids[links.target],
        n_members=links.n_members,
    )


def _marks(
    ds: xr.Dataset,
    events: pd.DataFrame,
    ids: pd.Index,
    bands: list[_Band],
    y: Array,
    clock: Clock,
    step_width: float,
) -> pd.DataFrame:
    """Births and deaths at a band's ends. The rest on its edge, facing the other cluster."""
    left_out = REPEATS + (SINGLES if step_width < 1.5 * _MARK else ())
    keys = ["time", "cluster", "relation", "censored"]
    marks = events[~events["relation"].isin(left_out)]
    partner = ids.get_indexer(pd.Index([others[0] if others else -1 for others in marks["others"]]))
    towards = y[partner] - y[ids.get_indexer(pd.Index(marks["cluster"]))]
    usual = np.where(marks["relation"].isin(ARRIVING), 1, -1)
    marks = marks.assign(edge=np.where((partner >= 0) & (towards != 0), np.sign(towards), usual))
    marks = marks.groupby([*keys, "edge"])["n_members"].sum().reset_index()
    band, edge = ids.get_indexer(pd.Index(marks["cluster"])), marks.pop("edge").to_numpy()
    arriving = marks["relation"].isin(ARRIVING).to_numpy()
    fate = marks["relation"].isin(BIRTHS + DEATHS).to_numpy()
    tick = ds.indexes["time"].get_indexer(pd.Index(marks["time"])) - ~arriving
    side = np.where(arriving, -1, 1)
    # Several on one edge stand in a row.
    place = marks.groupby([tick, band, arriving, fate, edge]).cumcount().to_numpy()
    steps = clock.ticks[tick] + side * (_HALF_TICK - place * _MARK / step_width)
    height = y[band] + np.where(fate, 0, edge * _sizes_at(bands, band, tick) / 2)
    marks = marks.assign(x=clock.times(steps), y=height)
    return marks.iloc[np.lexsort([band, ~fate])]  # By importance.


def _labels(
    ids: pd.Index,
    bands: list[_Band],
    y: Array,
    clock: Clock,
    step_width: float,
    member_height: float,
) -> pd.DataFrame:
    """Each id inside its band if it fits, else above a long band if nothing is there."""
    start, stop = clock.ticks[_ends(bands)]
    half = np.array([band.sizes.max() for band in bands]) / 2
    line = LINE_HEIGHT / member_height
    rows = []
    for k, band in enumerate(bands):
        text, steps = str(ids[k]), clock.ticks[band.first : band.last + 1]
        reach = (len(text) * LETTER_WIDTH + 1.2 * _MARK) / 2 / step_width
        ends = start[k] - _HALF_TICK + reach, stop[k] + _HALF_TICK - reach
        if ends[0] > ends[1]:
            continue
        x = np.clip(np.average(steps, weights=band.sizes**2.0), *ends)
        sizes = np.interp(x + np.linspace(-0.6, 0.6, 9) * reach, steps, band.sizes)
        inside = np.median(sizes) >= line
        ink = ink_on(cluster_colours(ids[k])) if inside else INK
        rows.append((k, x, y[k] + (0 if inside else sizes.max() / 2 + 0.55 * line), text, ink))
    table = pd.DataFrame(rows, columns=["band", "x", "y", "text", "ink"])
    named = table.pop("band").to_numpy(int)
    order = np.append(named, np.setdiff1d(np.arange(len(bands)), named))
    scale = np.array([step_width, member_height])
    middles = np.column_stack([(start + stop) / 2, y])[order] * scale
    extents = np.column_stack([stop - start, 2 * half])[order] * scale
    pixels = table[["x", "y"]].to_numpy(float) * scale
    outside = table["y"].to_numpy() != y[named]
    clear = uncrowded(pixels, text_boxes(table["text"]), (middles, extents))
    table = table.iloc[np.union1d(np.flatnonzero(~outside), clear)]
    return table.assign(x=clock.times(table["x"]))
