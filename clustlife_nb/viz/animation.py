"""The map as a film, with its clock and its events."""

import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image
from tqdm.auto import tqdm

from clustlife_nb.core.relations.definitions import ARRIVING
from clustlife_nb.datamodel.arguments import positive, whole_number
from clustlife_nb.datamodel.checks import positioned, tracked
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.extras import require
from clustlife_nb.io.write import whole_file
from clustlife_nb.tables.events import relate
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.maps import map_through_time
from clustlife_nb.viz.shapes.alluvial import REPEATS, SINGLES
from clustlife_nb.viz.shapes.backdrop import Backdrop
from clustlife_nb.viz.shapes.labels import text_boxes, uncrowded
from clustlife_nb.viz.shapes.life import event_text
from clustlife_nb.viz.shapes.scales import Clock, time_text
from clustlife_nb.viz.shapes.view import View, view_for

_MOST_FRAMES = 400
_DPI = 120
_LEFT, _RIGHT, _TOP, _BOTTOM = 85, 310, 50, 85  # Round the map, in hundredths of an inch.
_ROW = 30  # Of the list of events.
_MOST_NAMED = 6  # On the map.


def animate(
    ds: xr.Dataset,
    path: str | os.PathLike[str],
    fps: float,
    every: int | None,
    trail: int,
    highlight: Iterable[Hashable],
    bounds: Sequence[float] | None,
    backdrop: Backdrop,
) -> None:
    """Write the map as a film. `ds.clusters.animate` describes the parameters."""
    kind = Path(path).suffix.lower()
    if kind not in (".gif", ".mp4"):
        raise ValueError(f"Cannot tell a format from {path}; end the name in .gif or .mp4.")
    if positive("fps", fps) > 50:
        raise ValueError(f"fps can be at most 50, but is {fps}. For a faster film, raise every=.")
    ffmpeg = require("imageio_ffmpeg", "video") if kind == ".mp4" else None
    ds = tracked(positioned(ds))
    n_ticks = ds.sizes["time"]
    every = -(-n_ticks // _MOST_FRAMES) if every is None else whole_number("every", every, 1)
    ticks = sorted({*range(0, n_ticks, every), n_ticks - 1})
    view = view_for(ds, None, bounds)
    draw = map_through_time(ds, view, trail, highlight, backdrop)
    film = hv.DynamicMap(draw, kdims=hv.Dimension("tick", values=ticks))
    frames = _frames(ds, film, view, ticks, round(max(fps, 1)) * every)

    with whole_file(path) as draft:
        first = next(frames)
        if ffmpeg is None:
            first.save(draft, save_all=True, append_images=frames, duration=1000 / fps, loop=0)
            return
        writer = ffmpeg.write_frames(str(draft), first.size, fps=fps, quality=8, macro_block_size=2)
        with closing(writer):
            writer.send(None)
            writer.send(first.tobytes())
            for frame in frames:
                writer.send(frame.tobytes())
        # imageio does not say whether ffmpeg could write, so the film is read back.
        n_written = 0
        with suppress(RuntimeError):
            n_written, _ = ffmpeg.count_frames_and_secs(str(draft))
        if n_written < len(ticks):
            raise OSError(f"ffmpeg could not write all of {path}. Is the disk full?")


def _frames(
    ds: xr.Dataset, film: hv.DynamicMap, view: View, ticks: list[int], lasting: int
) -> Iterator[Image.Image]:
    size = np.array([_LEFT + view.width + _RIGHT, _TOP + view.height + _BOTTOM])
    size = np.ceil(size / 5) * 5  # An even number of pixels, as video needs.
    figure = Figure(tuple(size / 100), _DPI, facecolor="white")
    canvas = FigureCanvasAgg(figure)
    page = figure.add_axes((0, 0, 1, 1), xlim=(0, size[0]), ylim=(size[1], 0))
    page.set_axis_off()
    axes = figure.add_axes((*np.array([_LEFT, _BOTTOM]) / size, *[view.width, view.height] / size))
    plot = hv.renderer("matplotlib").get_plot(film, fig=figure, axis=axes)

    start, stop, y = _LEFT, size[0] - 20, size[1] - 28
    page.plot([start, stop], [y, y], color=theme.GRID_COLOUR, lw=4, solid_capstyle="butt")
    (progress,) = page.plot([start] * 2, [y, y], color=theme.INK, lw=4, solid_capstyle="butt")
    for x, time, side in zip(
        (start, stop), ds["time"].values[[0, -1]], ("left", "right"), strict=True
    ):
        page.text(x, y + 18, time_text(ds, time), ha=side, size=8, color=theme.FAINT_INK)
    heading = "Events" if ticks[1:2] <= [1] else f"Events (one frame in {ticks[1]} ticks)"
    page.text(_LEFT + view.width + 20, _TOP - 12, heading, size=10, color=theme.INK)

    events = _events(ds, view)
    for tick in tqdm(ticks, "Filming", leave=False, delay=0.5):
        plot.update((tick,))
        progress.set_xdata([start, start + (stop - start) * tick / max(ticks[-1], 1)])
        past = events[: events["tick"].searchsorted(tick, "right")]
        fresh = past[past["tick"] > tick - lasting].sort_values("n_members", kind="stable")[::-1]
        added = _marked(axes, view, fresh) + _listed(page, view, past, tick - lasting)
        canvas.draw()  # type: ignore[no-untyped-call]
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]
        for artist in added:
            artist.remove()


def _events(ds: xr.Dataset, view: View) -> pd.DataFrame:
    """Give the events in view in order of time, and at each tick the largest last."""
    events = relate(ds)
    events = events[~events["relation"].isin(REPEATS + SINGLES)]
    xy = view.project(events[list(axes_of(ds))].to_numpy())
    tick = ds.indexes["time"].get_indexer(pd.Index(events["time"]))
    events = events.assign(x=xy[:, 0], y=xy[:, 1], tick=tick, when=Clock(ds).texts(events["time"]))
    return events[view.holds(xy)].sort_values(["tick", "n_members"])


def _marked(axes: Axes, view: View, events: pd.DataFrame) -> list[Artist]:
    """Mark and name the first few events, to the right of where they happened."""
    events = events[:_MOST_NAMED]
    xy, boxes = events[["x", "y"]].to_numpy(), text_boxes(events["relation"]) * [1.2, 1]
    added: list[Artist] = []
    for k in uncrowded(xy / view.pixel + boxes * [0.5, 0], boxes):
        event = events.iloc[k]
        look: dict[str, Any] = {
            "size": 8,
            "va": "center",
            "zorder": 98,
            "bbox": {"fc": "white", "ec": "none", "pad": 1},
        }
        added.append(_mark(axes, event["x"], event["y"], event))
        added.append(
            axes.annotate(event["relation"], xy[k], (8, 0), "data", "offset points", **look)
        )
    return added


def _listed(page: Axes, view: View, past: pd.DataFrame, stale: int) -> list[Artist]:
    """List the latest events beside the map, the older ones paler."""
    added: list[Artist] = []
    x = _LEFT + view.width + 26
    for row, (_, event) in enumerate(past[::-1][: view.height // _ROW].iterrows()):
        y, ink = _TOP + 12 + row * _ROW, theme.INK if event["tick"] > stale else "#8A8A8A"
        text = event_text(event, "from" if event["relation"] in ARRIVING else "into")
        details = f"{event['when']}, cluster {event['cluster']}, {event['n_members']:,} members"
        added.append(_mark(page, x, y - 4, event))
        added.append(page.text(x + 12, y, text, size=8.5, color=ink))
        added.append(page.text(x + 12, y + 12, details, size=7, color=ink))
    return added


def _mark(axes: Axes, x: float, y: float, event: pd.Series) -> Artist:
    mark = theme.MARKS[event["relation"]]
    fill, edge = ("white", mark.colour) if event["censored"] else (mark.colour, "white")
    look: dict[str, Any] = {
        "marker": mark.matplotlib,
        "ms": 8,
        "mfc": fill,
        "mec": edge,
        "mew": 0.8,
        "zorder": 99,
    }
    return axes.plot(x, y, scalex=False, scaley=False, **look)[0]
