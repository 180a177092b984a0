"""The shapes of a storyline: a line for each individual, side by side while in one cluster."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import ABSENT, NOISE
from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.arguments import duration_text
from clustlife_nb.datamodel.time_axis import has_datetimes, step_of
from clustlife_nb.viz.shapes.labels import LETTER_WIDTH, LINE_HEIGHT
from clustlife_nb.viz.shapes.palette import CLUSTER_COLOURS, FAINT_INK, INK, NOISE_COLOUR
from clustlife_nb.viz.shapes.scales import Clock
from clustlife_nb.viz.shapes.storyline_layout import order_lines, place_lines
from clustlife_nb.viz.shapes.storyline_lines import Kinds, by_tick
from clustlife_nb.words import counted

TITLE = "Who is with whom"
HALO_COLOUR = "#E2E6EA"
_STRONG = "#CC4444", "#1155AA", "#117733", "#AA4499", "#886600", "#222222"  # To stand out of grey.
_HALO = 0.75  # How far a cluster's shading reaches past a line, in the spacing of its lines.
_MOMENT_WIDTH, _BEND_WIDTH = 11, 22  # In pixels: the least for a moment, and the most for a bend.
_LEADER, _LONGEST_NAME = 14, 18  # In pixels, and in letters.
_TICKS_TRIED = 25
_BEND = np.linspace(0, 1, 11)


class Storyline(NamedTuple):
    """Across, the unit is the tick; up, it is the spacing of the lines in a cluster.

    `xs` and `ys` hold an array in each row. A halo's go along its lower edge and back on top.
    """

    lines: pd.DataFrame  # xs, ys, trajectory, cluster, from, to, kind, colour, thickness, dotted
    halos: pd.DataFrame  # xs, ys
    names: pd.DataFrame  # x, y, text, ink, align
    moments: "Moments"
    xlim: tuple[float, float]
    ylim: tuple[float, float]
    height: int  # in pixels
    margin: float  # for the names at each end, in pixels
    note: str


class Moments(NamedTuple):
    """Runs of ticks that are each drawn as one state. The tables are (moment, line)."""

    edges: Array  # moment m has the ticks from edges[m] up to edges[m + 1]
    cluster: Array
    kind: Array
    y: Array
    first: Array  # the tick at which the line truly came into that state,
    last: Array  # and its last in it. They differ from the edges where ticks are taken as one.
    every: int  # so many ticks are taken as one


def storyline_shapes(
    ds: xr.Dataset,
    places: Array,
    width: int,
    height: int | None = None,
    *,
    every: int | None = None,
    kinds: Kinds | None = None,
    highlighted: Array | None = None,
    clock: Clock | None = None,
) -> Storyline:
    """Lay out the trajectories at some sorted places on their axis, in a frame of so many pixels.

    Without a height, the frame is as high as its lines need. See `plot.storyline` for the rest.
    """
    clock = clock or Clock(ds)
    moments, note = _moments(ds, places, clock.shown, width, every, kinds)
    n_ticks, top = len(clock.shown), moments.y.max()
    height = height or int(np.clip(10.5 * top + 30, max(90, 13 * len(places)), 600))
    names = ds.indexes["trajectory"][places].astype(str)
    short = [name if len(name) <= _LONGEST_NAME else f"{name[:8]}…{name[-9:]}" for name in names]
    margin = _LEADER + 6 + LETTER_WIDTH * max(map(len, short))
    across, up = n_ticks / (width - 2 * margin), (top + 3) / height  # What a pixel is worth.
    xs, ys = _curves(moments, across)

    # Where lines lie closer than their names can, each fans out to its name.
    spacing = min(LINE_HEIGHT * up, (top + 1) / len(places))
    left, right = (_name_heights(y, spacing, top) for y in moments.y[[0, -1]])
    ends = np.array([-0.5 - _LEADER * across, n_ticks - 0.5 + _LEADER * across])
    lines = _pieces(moments, np.hstack([ends[0], xs, ends[1]]), np.vstack([left, ys, right]))

    is_faint = np.zeros(len(places), bool)
    if highlighted is not None and len(highlighted):
        is_faint = ~np.isin(places, highlighted)
    line, cluster, times = lines["line"], lines["cluster"], ds["time"].values[clock.shown]
    # Colours go by the order at the start, so that neighbours differ.
    colours = np.resize(CLUSTER_COLOURS, len(places))[(-left).argsort().argsort()][line]
    if is_faint.any():
        colours = np.resize(_STRONG, len(places))[(~is_faint).cumsum() - 1][line]
    colours = colours if kinds is None else np.array(kinds.colours)[lines["kind"]]
    texts = {tick: clock.text(times[tick]) for tick in {*lines["first"], *lines["last"]}}
    thickness = min(2.2, 0.5 / up) * np.select([cluster >= 0, cluster == NOISE], [1, 0.6], 0.5)
    lines = lines.assign(
        trajectory=names[line],
        cluster=cluster.astype(str).replace({str(NOISE): "none", str(ABSENT): "no position"}),
        colour=np.where(is_faint[line], NOISE_COLOUR, colours),
        thickness=thickness * np.where(is_faint.any() & ~is_faint[line], 1.6, 1),
        dotted=cluster == ABSENT,
        **{"from": lines["first"].map(texts), "to": lines["last"].map(texts)},
    ).iloc[np.argsort(~is_faint[line], kind="stable")]
    labels = {
        "x": (ends + np.array([-3, 3]) * across).repeat(len(places)),
        "y": np.append(left, right),
        "text": short * 2,
        "ink": np.tile(np.where(is_faint, FAINT_INK, INK), 2),
        "align": np.repeat(["right", "left"], len(places)),
    }
    key = (
        "Shaded: a cluster. Dotted: no position." if lines["dotted"].any() else "Shaded: a cluster."
    )
    xlim = -0.5 - margin * across, n_ticks - 0.5 + margin * across
    shapes = lines, _halos(moments, xs, ys), pd.DataFrame(labels)
    ylim = -1.5, top + 1.5
    return Storyline(*shapes, moments, xlim, ylim, height, margin, f"{key} {note}".strip())


def _moments(
    ds: xr.Dataset, places: Array, ticks: Array, width: int, every: int | None, kinds: Kinds | None
) -> tuple[Moments, str]:
    ids, n_ticks = by_tick(ds, places, "cluster", ABSENT)[ticks], len(ticks)
    codes = np.zeros_like(ids) if kinds is None else kinds.codes[ticks]
    if every is None:
        most = max(width // _MOMENT_WIDTH, 2)
        every = 1 if _is_new(ids, codes).sum() <= most else _round_ticks(ds, n_ticks / most)
    starts = np.arange(0, max(n_ticks - every // 2, 1), every)  # No sliver is left at the end.
    shown, note = starts, ""
    if every > 1:
        shown = np.array([*map(_most_typical, np.split(ids, starts[1:]))]) + starts
        span = counted(every, "tick")
        if has_datetimes(ds):
            days, rest = divmod(every * step_of(ds), pd.Timedelta(days=1))
            span = duration_text(every * step_of(ds)) if rest else counted(days, "day")
        note = f"Each span of {span} is drawn as its most typical tick, without briefer changes."
    is_new = _is_new(ids[shown], codes[shown])
    first, last = _runs(ids, codes)
    first, last = first[shown[is_new]], last[shown[np.append(is_new[1:], True)]]
    ids, codes = ids[shown[is_new]], codes[shown[is_new]]
    # A group is named after its first line.
    leader = (ids[:, :, None] == ids[:, None]).argmax(axis=2)
    groups = np.where(ids >= 0, leader, np.arange(len(places)))
    y = place_lines(groups, order_lines(groups))
    return Moments(np.append(starts[is_new], n_ticks), ids, codes, y, first, last, every), note


def _runs(ids: Array, kinds: Array) -> tuple[Array, Array]:
    """For each tick and line, the first and last tick of its run in one cluster and of one kind."""
    changes = (ids[1:] != ids[:-1]) | (kinds[1:] != kinds[:-1])
    ticks = np.arange(len(ids), dtype=np.int32)[:, None]
    begins = np.where(np.insert(changes, 0, True, axis=0), ticks, 0)
    ends = np.where(np.insert(changes, len(changes), True, axis=0), ticks, len(ids))
    return np.maximum.accumulate(begins), np.minimum.accumulate(ends[::-1])[::-1]


def _pieces(moments: Moments, xs: Array, ys: Array) -> pd.DataFrame:
    """The lines, cut in the middle of the bends at which their cluster or their kind changes."""
    n_moments, n_lines = moments.y.shape
    cuts = [0, *(2 + len(_BEND) // 2 + len(_BEND) * np.arange(n_moments - 1)), len(xs) - 1]
    rows = []
    for line in range(n_lines):
        begins = np.flatnonzero(_is_new(moments.cluster[:, [line]], moments.kind[:, [line]]))
        for begin, end in zip(begins, [*begins[1:], n_moments], strict=True):
            points = slice(cuts[begin], cuts[end] + 1)
            what = line, moments.cluster[begin, line], moments.kind[begin, line]
            ticks = moments.first[begin, line], moments.last[end - 1, line]
            rows.append((*what, *ticks, *_corners(xs[points], ys[points, line])))
    return pd.DataFrame(rows, columns=["line", "cluster", "kind", "first", "last", "xs", "ys"])


def _halos(moments: Moments, xs: Array, ys: Array) -> pd.DataFrame:
    """A strip round each line while it is in a cluster. Together they shade the clusters."""
    ids = moments.cluster
    before, after = ids[:-1], ids[1:]
    companions = (before[:, :, None] == before[:, None]) & (after[:, :, None] == after[:, None])
    carries_on = (before >= 0) & (after >= 0) & ((before == after) | (companions.sum(axis=2) > 1))
    # The shading stops in the middle of a bend that a line takes alone.
    in_bends = np.where(_BEND[:, None] < 0.5, before[:, None] >= 0, after[:, None] >= 0)
    in_bends &= carries_on[:, None] | (abs(_BEND[:, None] - 0.5) > 0.25)
    shaded = np.vstack([ids[0] >= 0, in_bends.reshape(-1, ids.shape[1]), ids[-1] >= 0])
    rows = []
    for line, is_shaded in enumerate(shaded.T):
        ends = np.flatnonzero(np.diff(is_shaded, prepend=False, append=False))
        for start, stop in ends.reshape(-1, 2):
            x, y = _corners(xs[start:stop], ys[start:stop, line])
            rows.append((np.append(x, x[::-1]), np.append(y - _HALO, y[::-1] + _HALO)))
    return pd.DataFrame(rows, columns=["xs", "ys"])


def _name_heights(y: Array, spacing: float, top: float) -> Array:
    """As near to their lines as names can be while `spacing` apart, and within the frame."""
    from scipy.optimize import isotonic_regression

    order, stack = y.argsort(), spacing * np.arange(len(y))
    lifts = isotonic_regression(y[order] - stack).x.clip(-0.5, top + 0.5 - stack[-1])
    return np.asarray(lifts + stack)[order.argsort()]


def _is_new(ids: Array, kinds: Array) -> Array:
    return np.append(True, ((ids[1:] != ids[:-1]) | (kinds[1:] != kinds[:-1])).any(axis=1))


def _round_ticks(ds: xr.Dataset, least: float) -> int:
    """At least so many ticks, and if it costs little, a number that makes a round time."""
    counts = np.arange(np.ceil(least), 1.5 * least + 1, dtype=int)
    if has_datetimes(ds):
        for unit in ("1D", "6h", "1h", "10min", "5min", "1min", "10s"):
            if (is_round := counts * step_of(ds) % pd.Timedelta(unit) == pd.Timedelta(0)).any():
                return int(counts[is_round][0])
    return int(counts[0])


def _most_typical(ids: Array) -> int:
    """The tick that agrees best with the others on who is with whom, and on who is absent."""
    tried = np.linspace(0, len(ids) - 1, min(len(ids), _TICKS_TRIED)).astype(int)
    some = ids[tried]
    together = (some[:, :, None] == some[:, None]) & (some[:, None] >= 0)
    facts = np.hstack([together.reshape(len(some), -1), some == ABSENT])
    return int(tried[abs(facts - facts.mean(axis=0)).sum(axis=1).argmin()])


def _curves(story: Moments, pixel: float) -> tuple[Array, Array]:
    """Points along all the lines: one at each end, and an S-shaped bend between two moments."""
    lengths, n_ticks = np.diff(story.edges), story.edges[-1]
    across = np.minimum(np.minimum(lengths[:-1], lengths[1:]), max(_BEND_WIDTH * pixel, 1))
    xs = story.edges[1:-1, None] - 0.5 + across[:, None] * (_BEND - 0.5)
    ease = (3 * _BEND**2 - 2 * _BEND**3)[:, None]
    ys = story.y[:-1, None] + np.diff(story.y, axis=0)[:, None] * ease
    return (
        np.concatenate([[-0.5], xs.ravel(), [n_ticks - 0.5]]),
        np.vstack([story.y[0], ys.reshape(-1, story.y.shape[1]), story.y[-1]]),
    )


def _corners(x: Array, y: Array) -> tuple[Array, Array]:
    """A line without the points inside its level stretches."""
    turns = np.ones(len(y), bool)
    turns[1:-1] = (abs(np.diff(y[:-1])) > 1e-9) | (abs(np.diff(y[1:])) > 1e-9)
    return x[turns], y[turns]
