"""What was observed, beside what chance gives."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import (
    SERIES_COLOURS,
    as_numbers,
    dots,
    padded,
    segments,
    table_with,
)
from clustlife_nb.viz.plots.parts import hover
from clustlife_nb.viz.shapes.scales import with_units

_DIMS = ["measured", "item_row"]
_VALUES, _CHANCES = (
    ["observed", "matched", "null_mean", "lower", "upper"],
    ["p_greater", "p_less", "q_greater", "q_less"],
)
_MOST, _LEVEL, _LONGEST_NAME = 30, 0.05, 30
_BOKEH_MARKERS = {"^": "triangle", "v": "inverted_triangle", "o": "circle"}


def null_test_plot(ds: xr.Dataset, table: pd.DataFrame) -> hv.Overlay:
    """Draw each item's observed value beside the middle 95% of its draws.

    The mark is at `matched`, which is the measure of the data with the same gaps as the draws. It
    points up for an item above chance and down for one below, and is pale where p is at most 0.05
    but q is not. Of more than 30 items, those with the smallest p are shown.

    Parameters
    ----------
    table
        Some rows of `null_test`.

    Returns
    -------
    holoviews.Overlay
        The picture, with the item that most exceeds its draws on top.

    See Also
    --------
    network : The pairs as a graph.

    Examples
    --------
    >>> ds = cl.datasets.load("herd").clusters.detect(50, min_cluster=2)
    >>> table = ds.clusters.null_test(lambda ds: ds.clusters.association()["together"].sum(), 19)
    >>> [layer.label for layer in ds.clusters.plot.null_test(table)]
    ['95% of the draws', 'their mean', 'observed: above chance']
    """
    table, title = table_with(table, "null_test", *_VALUES, *_CHANCES), "Against chance"
    note, table = (
        table.attrs.get("note", ""),
        table.dropna(subset=["observed", "matched", "null_mean"]),
    )
    if table.empty:
        return theme.nothing("The measure gave no numbers.", title)
    values, unit = as_numbers(pd.Series(table[_VALUES].to_numpy().ravel()))
    rows = pd.DataFrame(values.reshape(-1, len(_VALUES)), columns=_VALUES)
    rows[_CHANCES] = table[_CHANCES].to_numpy()
    rows["item"] = [", ".join(map(str, i)) if isinstance(i, tuple) else str(i) for i in table.index]
    rows["excess"] = rows["matched"] - rows["null_mean"]
    if len(rows) > _MOST:
        note += f" Shown: the {_MOST} of {len(rows):,} items with the smallest p."
        chance = rows[["p_greater", "p_less"]].min(axis=1)
        rows = rows.iloc[np.lexsort([-rows["excess"].abs(), chance])[:_MOST]]
    rows = rows.sort_values("excess", kind="stable").assign(item_row=np.arange(len(rows)))

    y, ends = rows["item_row"].to_numpy(), (rows["lower"].to_numpy(), rows["upper"].to_numpy())
    band = segments(ends, (y, y), _DIMS, theme.NOISE_COLOUR, 7)
    layers = [
        theme.styled(band, matplotlib={"linewidth": 3}).relabel("95% of the draws"),
        dots(hv.Points((rows["null_mean"], y), _DIMS, label="their mean"), theme.FAINT_INK, 5),
    ]
    above, below = rows["q_greater"] <= _LEVEL, rows["q_less"] <= _LEVEL
    high, low = (~above & ~below & (rows[p] <= _LEVEL) for p in ("p_greater", "p_less"))
    verdicts = (
        ("above chance", above, SERIES_COLOURS[1], "^"),
        ("above by p, not by q", high, SERIES_COLOURS[4], "^"),
        ("below chance", below, SERIES_COLOURS[0], "v"),
        ("below by p, not by q", low, SERIES_COLOURS[5], "v"),
        ("not beyond chance", ~(above | below | high | low), theme.INK, "o"),
    )
    told = ["item", *_VALUES, *_CHANCES]
    for verdict, which, colour, marker in verdicts:
        if which.any():
            points = rows[which].assign(measured=rows["matched"])
            element = hv.Points(points, _DIMS, told, label=f"observed: {verdict}")
            mark = dots(element, colour, 9 if marker == "o" else 13, 1, **hover(*told))
            layers.append(
                theme.styled(mark, {"marker": _BOKEH_MARKERS[marker]}, {"marker": marker})
            )
    names = [
        name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
        for name in rows["item"]
    ]
    return theme.framed(
        hv.Overlay(layers),
        title,
        note=f"{note} Beyond chance: q ≤ {_LEVEL}.".strip(),
        width=460,
        height=max(16 * len(rows), 120),
        xlabel=with_units(table.attrs.get("measure", "the measure"), unit),
        ylabel="",
        yticks=list(enumerate(names)),
        ylim=(-0.7, len(rows) - 0.3),
        xlim=padded(rows[_VALUES], 0.06),
        legend_position="right",
    )
