"""Pieces that several plots are made of."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.colors import to_rgb

from clustlife_nb.core.kernel import Array
from clustlife_nb.dataset.time_axis import clock_name, has_datetimes, step_of
from clustlife_nb.viz import theme

LETTER_WIDTH, LINE_HEIGHT = 6.5, 11  # Of labels, in pixels.
# START and END only repeat a birth or death, and single trajectories come and go all the time.
REPEATS, SINGLES = ("START", "END"), ("T_ENTER", "T_LEAVE")
NO_ROOM = " Marks are left out where there is no room."
_PALETTE = [theme.NOISE_COLOUR, *theme.CLUSTER_COLOURS]
BY_SHADE = {"color": "shade", "cmap": _PALETTE, "clim": (-0.5, len(_PALETTE) - 0.5)}
_CENSORED = {True: " (censored)", False: ""}


class Clock:
    """Times as steps since the first tick, so that one piece of code serves dates and numbers."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds
        self._first = ds["time"].values[0]
        self._step = step_of(ds).to_timedelta64() if has_datetimes(ds) else step_of(ds)
        self.ticks = self.steps(ds["time"].values)

    def steps(self, times: Any) -> Array:
        return np.asarray((np.asarray(times) - self._first) / self._step)

    def times(self, steps: Any) -> Array:
        step = np.timedelta64(self._step, "ns") if has_datetimes(self._ds) else self._step
        return np.asarray(self._first + np.asarray(steps, float) * step)

    def axis(self, start: float, stop: float) -> dict[str, Any]:
        """Options for a time axis between two numbers of steps."""
        options = {"xlabel": theme.time_label(self._ds), "xlim": tuple(self.times([start, stop]))}
        if stop - start < 12 and not has_datetimes(self._ds):
            times = self._ds["time"].values[(start <= self.ticks) & (self.ticks <= stop)]
            options["xticks"] = [(time, time_text(self._ds, time)) for time in times.tolist()]
        return options


def time_text(ds: xr.Dataset, time: Any) -> str:
    """A time for a title."""
    if not has_datetimes(ds):
        return f"{time:.12g}"
    in_minutes = not step_of(ds) % pd.Timedelta(minutes=1) and not pd.Timestamp(time).second
    return str(pd.Timestamp(time))[: 16 if in_minutes else None] + clock_name(ds)


def event_text(event: Any, towards: str) -> str:
    """An event in a few words, such as "SPLIT into 1, 2 (censored)"."""
    others = ", ".join(map(str, event.others[:6])) + ", …" * (len(event.others) > 6)
    return f"{event.relation}{f' {towards} {others}' * bool(others)}{_CENSORED[event.censored]}"


def round_below(number: float) -> float:
    """The largest of ..., 0.5, 1, 2, 5, 10, ... that is at most `number`."""
    power = 10.0 ** math.floor(math.log10(number))
    return max((digit * power for digit in (2, 5) if digit * power <= number), default=power)


def text_boxes(texts: Iterable[str]) -> Array:
    """The width and height that each label needs, in pixels."""
    boxes = [[len(text) * LETTER_WIDTH + 4, LINE_HEIGHT + 1] for text in texts]
    return np.array(boxes).reshape(-1, 2)


def uncrowded(middles: Array, boxes: Array) -> list[int]:
    """Which boxes to keep, first come first served, so that none overlaps another."""
    kept: list[int] = []
    for k in range(len(boxes)):
        if (2 * abs(middles[kept] - middles[k]) >= boxes[kept] + boxes[k]).any(axis=1).all():
            kept.append(k)
    return kept


def ink_on(colour: str) -> str:
    """Black or white, whichever reads better on the colour."""
    return theme.INK if np.dot(to_rgb(colour), [0.3, 0.59, 0.11]) > 0.5 else "white"


def labels(table: pd.DataFrame, dims: Sequence[str], align: str = "center") -> Any:
    """The table's `text` at its `x` and `y`, in its `ink` if it has one."""
    ink = "ink" if "ink" in table and len(table) else theme.INK
    columns = [table[name].to_numpy() for name in ("x", "y", "text", "ink") if name in table]
    return theme.styled(
        hv.Labels(tuple(columns), list(dims), ["text", "ink"][: len(columns) - 2]),
        {"text_font_size": "8pt", "text_color": ink, "text_align": align},
        {"size": 7.5, "color": ink, "horizontalalignment": align},
    )


def shades(colours: Any) -> Array:
    """Cluster colours as numbers for `BY_SHADE`. Unlike names, these work in empty layers too."""
    # Floats, because Bokeh would take a lone integer for a colour in itself.
    return np.asarray(pd.Index(_PALETTE).get_indexer(colours), float)


def areas(pieces: Iterable[tuple[Array, Array, Array]], dims: Sequence[str], colour: str) -> Any:
    """Shapes of one colour, each as x, lower edge and upper edge.

    Areas stand in for polygons and rectangles, to which HoloViews cannot give dates for corners.
    """
    apart = [(np.append(x, x[-1]), *(np.append(y, np.nan) for y in edges)) for x, *edges in pieces]
    columns = tuple(np.concatenate(column)[:-1] for column in zip(*apart, strict=True))
    return theme.styled(
        hv.Area(columns, dims[0], [dims[1], f"{dims[1]}_top"]),
        {"line_color": colour, "line_width": 0.8},
        {"facecolor": colour, "edgecolor": colour, "linewidth": 0.6},
        color=colour,
    )


def tooltips(x: Any, y: Any, dims: Sequence[str], told: dict[str, Any], size: float) -> Any:
    """Unseen squares that show `told` under the pointer."""
    points = hv.Points((x, y, *map(np.asarray, told.values())), list(dims), list(told))
    return theme.styled(points, {"marker": "square", "size": size, **hover(*told)}, alpha=0)


def hover(*columns: str) -> dict[str, Any]:
    """Bokeh's options for a tooltip that shows these columns."""
    return {"hover_tooltips": [(name, f"@{{{name}}}") for name in columns]}


def event_marks(events: pd.DataFrame, dims: Sequence[str], size: float = 9) -> list[Any]:
    """A layer for each relation, with a legend. The events have gained an `x` and a `y`."""
    table = pd.DataFrame(
        {
            dims[0]: events["x"],
            dims[1]: events["y"],
            "event": events["relation"].astype(str) + events["censored"].map(_CENSORED).astype(str),
            "when": events["time"].astype(str),
            "cluster": events["cluster"],
            "n_members": events["n_members"],
        }
    )
    told = list(table.columns[2:])
    # A point that is nowhere gives the legend its entry.
    nowhere = table[:1].assign(**{dims[1]: np.nan})
    layers = []
    for relation, rows in events.groupby("relation").indices.items():
        censored = events["censored"].to_numpy()[rows]
        small = size * (0.75 if relation in SINGLES else 1)
        seen = table.iloc[rows[~censored]] if not censored.all() else nowhere
        points = hv.Points(seen, list(dims), told, label=relation)
        layers.append(theme.marked(points, relation, False, small, **hover(*told)))
        if censored.any():
            points = hv.Points(table.iloc[rows[censored]], list(dims), told)
            layers.append(theme.marked(points, relation, True, small - 1, **hover(*told)))
    if events["censored"].any():
        hollow = hv.Points(nowhere, list(dims), [], label="censored")
        for_bokeh = {"size": 7, "fill_color": "white", "line_color": theme.FAINT_INK}
        for_matplotlib = {"s": 25, "color": "white", "edgecolors": theme.FAINT_INK, "linewidth": 1}
        layers.append(theme.styled(hollow, for_bokeh, for_matplotlib))
    return layers
