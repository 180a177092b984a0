"""The shapes of an alluvial diagram, as plain tables."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import ARRIVING, BIRTHS, DEATHS
from clustlife_nb.core.snapshots import find_snapshots
from clustlife_nb.datamodel.blocks import Columns, collect
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.tables.events import events_of
from clustlife_nb.tables.flows import flows
from clustlife_nb.viz.shapes.band_labels import band_labels, regulars
from clustlife_nb.viz.shapes.choice import choose
from clustlife_nb.viz.shapes.herds import Herds, find_herds
from clustlife_nb.viz.shapes.labels import NO_ROOM, uncrowded
from clustlife_nb.viz.shapes.lanes import Links, place_herds
from clustlife_nb.viz.shapes.scales import WIDTH, Clock

HEIGHT = 380
# START and END only repeat a birth or death, and single trajectories come and go all the time.
REPEATS, SINGLES = ("START", "END"), ("T_ENTER", "T_LEAVE")
_MAIN_RELATIONS = "MERGE", "SPLIT"
_HALF_TICK = 0.15  # A snapshot keeps its thickness for this many steps on either side.
_MARK = 11  # The room that a mark needs, in pixels.
_ALONG = np.linspace(0, 1, 13)
_EASE = _ALONG**2 * (3 - 2 * _ALONG)


class Alluvial(NamedTuple):
    """`xs` (times) and `ys` are polygons: along the lower edge, then back along the upper."""

    bands: pd.DataFrame  # xs, ys, colour, cluster, herd, start, end, max_members, y, members
    ribbons: pd.DataFrame  # xs, ys, colour, source, target, n_members
    marks: pd.DataFrame  # x, y, and time, relation, cluster, n_members, censored
    labels: pd.DataFrame  # x, y, text, ink
    seams: pd.DataFrame  # x, y0, y1: a stroke across a herd where its id changes
    pauses: pd.DataFrame  # x0, x1, y, colour: from a herd's death to its return
    steps: tuple[float, float]  # the ends of the time axis, for `Clock.axis` or `Clock.times`
    ylim: tuple[float, float]
    note: str
    clock: Clock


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
    herds: Herds | None = None,
    clock: Clock | None = None,
    width: int = WIDTH,
    height: int = HEIGHT,
) -> Alluvial | None:
    """Give the shapes for a frame of this many pixels, or None if there are no clusters to show.

    `clusters` is a list of ids, or how many of the largest to take. Those in `include` are added.
    A herd keeps one colour and one height. Pass `herds` if you have them, or those of a longer run.
    """
    ds = tracked(ds)
    sizes, between = cluster_sizes(ds), flows(ds).query("0 <= source != target >= 0")
    between["tick"] = ds.indexes["time"].get_indexer(pd.Index(between["time"]))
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

    clock = clock or Clock(ds)
    start, stop = clock.ticks[[first.min(), last.max()]]
    edge = _HALF_TICK + 0.02 * max(stop - start, 5)
    steps = start - edge, stop + edge
    step_width = width / (steps[1] - steps[0])

    links = _links(between, ids)
    herds = herds or find_herds(ds)
    herd, colours = pd.factorize(herds.founders(ids))[0], herds.colours(ids)
    y = place_herds(herd, first, last, _clearance(bands, links, step_width), thickness, links)
    y -= (y - thickness / 2).min()
    top = (y + thickness / 2).max()
    member_height = min((height - 44) / top, 24)
    ylim = top / 2 - height / 2 / member_height, top / 2 + height / 2 / member_height

    table = pd.DataFrame([_band(*each, clock) for each in zip(bands, y, strict=True)])
    table = table.assign(colour=colours, cluster=ids, herd=herd, max_members=thickness, y=y)
    table = table.assign(start=ds["time"].values[first], end=ds["time"].values[last])
    length = (clock.ticks[last] - clock.ticks[first] + 2 * _HALF_TICK) * step_width
    roomy = ids[length >= 1.6 * _MARK]
    events = events_of(ds, ids) if events is None else events
    main = events["cluster"].isin(ids) & events["relation"].isin(_MAIN_RELATIONS)
    marks = _marks(
        ds, events[events["cluster"].isin(roomy) | main], ids, bands, y, clock, step_width
    )
    pixels = np.column_stack([marks["x"] * step_width, marks["y"] * member_height])
    kept = uncrowded(pixels, np.full((len(marks), 2), 0.7 * _MARK))
    if len(roomy) < len(ids) or len(kept) < len(marks):
        note += NO_ROOM
    marks = marks.assign(x=clock.times(marks["x"])).iloc[kept]
    ribbons = _ribbons(links, ids, colours, bands, y, clock)
    table["members"], names = regulars(ds, ids)
    scale = np.array([step_width, member_height])
    sizes_by_step = [(clock.ticks[band.first : band.last + 1], band.sizes) for band in bands]
    texts = band_labels(table, sizes_by_step, names, scale, steps, pixels[kept])
    labels = texts.assign(x=clock.times(texts["x"]))
    seams, pauses = _joints(table, bands, clock)
    return Alluvial(table, ribbons, marks, labels, seams, pauses, steps, ylim, note.strip(), clock)


def cluster_sizes(ds: xr.Dataset) -> pd.DataFrame:
    """Give `tick`, `cluster` and `n_members` of the snapshots, without measuring their places."""

    def count(frames: Frames) -> Columns:
        found = find_snapshots(frames)
        return {"tick": found.tick, "cluster": found.cluster, "n_members": found.n_members}

    return pd.DataFrame(collect(count, ds, "Counting members"), dtype=np.int64)


def _joints(
    table: pd.DataFrame, bands: list[_Band], clock: Clock
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Give the seams and the pauses between one cluster of a herd and the next."""
    first, last = _ends(bands)
    herd, y = table["herd"].to_numpy(), table["y"].to_numpy()
    order = np.lexsort([first, herd])
    old, new = np.array([order[:-1], order[1:]])[:, np.diff(herd[order]) == 0]
    x0 = clock.times(clock.ticks[last[old]] + _HALF_TICK)
    x1 = clock.times(clock.ticks[first[new]] - _HALF_TICK)
    half, direct = _sizes_at(bands, new, first[new]) / 2, first[new] == last[old] + 1
    seams = pd.DataFrame({"x": x1, "y0": y[new] - half, "y1": y[new] + half})
    pauses = pd.DataFrame(
        {"x0": x0, "x1": x1, "y": y[new], "colour": table["colour"].to_numpy()[new]}
    )
    return seams[direct], pauses[~direct]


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
    links: Links, ids: pd.Index, colours: Array, bands: list[_Band], y: Array, clock: Clock
) -> pd.DataFrame:
    before = _sizes_at(bands, links.source, links.tick - 1)
    after = _sizes_at(bands, links.target, links.tick)
    leaves = _ports(links.source, links.target, links, before, y)
    arrives = _ports(links.target, links.source, links, after, y)
    lower = leaves[:, None] + (arrives - leaves)[:, None] * _EASE
    edges = zip(_across(clock, links.tick), lower, lower + links.n_members[:, None], strict=True)
    table = pd.DataFrame([_polygon(*each, clock) for each in edges], columns=["xs", "ys"])
    return table.assign(
        colour=colours[np.where(before <= after, links.source, links.target)],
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
    """Put births and deaths at a band's ends, and the rest on its edge, facing the other cluster.

    Their `x` is in steps.
    """
    left_out = REPEATS + (SINGLES if step_width < 1.5 * _MARK else ())
    keys = ["time", "cluster", "relation", "censored"]
    marks = events[~events["relation"].isin(left_out)]
    partner = ids.get_indexer(pd.Index([others[0] if others else -1 for others in marks["others"]]))
    towards = y[partner] - y[ids.get_indexer(pd.Index(marks["cluster"]))]
    usual = np.where(marks["relation"].isin(ARRIVING), 1, -1)
    marks = marks.assign(edge=np.where((partner >= 0) & (towards != 0), np.sign(towards), usual))
    marks = marks.groupby([*keys, "edge"], observed=True)["n_members"].sum().reset_index()
    band, edge = ids.get_indexer(pd.Index(marks["cluster"])), marks.pop("edge").to_numpy()
    arriving = marks["relation"].isin(ARRIVING).to_numpy()
    fate = marks["relation"].isin(BIRTHS + DEATHS).to_numpy()
    tick = ds.indexes["time"].get_indexer(pd.Index(marks["time"])) - ~arriving
    side = np.where(arriving, -1, 1)
    # Several on one edge stand in a row.
    place = marks.groupby([tick, band, arriving, fate, edge]).cumcount().to_numpy()
    steps = clock.ticks[tick] + side * (_HALF_TICK - place * _MARK / step_width)
    height = y[band] + np.where(fate, 0, edge * _sizes_at(bands, band, tick) / 2)
    marks = marks.assign(x=steps, y=height)
    main = marks["relation"].isin(_MAIN_RELATIONS)
    return marks.iloc[np.lexsort(np.array([band, -marks["n_members"], ~main]))]  # By importance.
