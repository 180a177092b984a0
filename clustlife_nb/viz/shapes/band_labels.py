"""The ids and names on an alluvial diagram."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.kernel import Array
from clustlife_nb.tables.memberships import memberships
from clustlife_nb.viz.shapes.labels import LINE_HEIGHT, place, text_boxes
from clustlife_nb.viz.shapes.palette import INK, as_ink, ink_on

_MOST_NAMED = 40  # Trajectories. Among more, a few names say little.
_LONGEST_LABEL, _LONGEST_TOOLTIP = 26, 160  # Letters.
_MARK = 10  # Pixels.
_ALONG = np.array([0.5, 0.25, 0.75, 0, 1])  # Where along its band a label may go, best first.


def regulars(ds: xr.Dataset, ids: pd.Index) -> tuple[list[str], list[str]]:
    """Name those who are in each cluster for at least half of its time, at length and briefly."""
    if ds.sizes["trajectory"] > _MOST_NAMED:
        return [""] * len(ids), [""] * len(ids)
    members = memberships(ds)
    band = ids.get_indexer(pd.Index(members["cluster"]))
    who, names = pd.factorize(members["trajectory"], sort=True)
    ticks = np.zeros((len(ids), len(names) + 1))
    np.add.at(ticks, (band[band >= 0], who[band >= 0]), 1)
    ticks[:, -1] = members.groupby("cluster")["time"].nunique().loc[ids]

    def listed(letters: int) -> list[str]:
        return [_listed(names[2 * row[:-1] >= row[-1]].astype(str), letters) for row in ticks]

    return listed(_LONGEST_TOOLTIP), listed(_LONGEST_LABEL)


def _listed(names: pd.Index, letters: int) -> str:
    if len(", ".join(names)) <= letters:
        return ", ".join(names)
    n_shown = max(int((np.cumsum(names.str.len() + 2) <= letters - 6).sum()), 1)
    more = f", +{len(names) - n_shown}" if len(names) > n_shown else ""
    return ", ".join(names[:n_shown])[:letters] + more


def band_labels(
    bands: pd.DataFrame,
    sizes: list[tuple[Array, Array]],
    names: list[str],
    scale: Array,
    limits: tuple[float, float],
    marks: Array,
) -> pd.DataFrame:
    """Put each id in its band or over it, and next to each herd's longest band its names.

    `sizes` has each band's steps and members, and `scale` the pixels of a step and a member.
    `marks` are the pixels of the events' marks, and the result's `x` is in steps.
    """
    y = bands["y"].to_numpy() * scale[1]
    ends = np.array([steps[[0, -1]] for steps, _ in sizes]) * scale[0]
    thickness = bands["max_members"].to_numpy() * scale[1]
    length = ends[:, 1] - ends[:, 0] + 0.3 * scale[0]
    ids = bands["cluster"].astype(str).tolist()

    inside, outside = [], []
    for k, (wide, _) in enumerate(text_boxes(ids)):
        if (slack := (length[k] - wide - _MARK) / 2) < 0:
            continue
        along, across = sizes[k][0] * scale[0], sizes[k][1] * scale[1]
        x = np.clip(
            np.average(along, weights=across**2.0), *(ends[k].mean() + np.array([-slack, slack]))
        )
        if np.median(np.interp(x + np.linspace(-wide, wide, 9) / 2, along, across)) >= LINE_HEIGHT:
            inside.append((x, y[k], ids[k], ink_on(bands["colour"].iloc[k])))
        else:
            outside.append((ids[k], INK, k))
    longest = np.argsort(-length, kind="stable")
    longest = longest[~bands["herd"].iloc[longest].duplicated()]
    named = [(names[k], as_ink(bands["colour"].iloc[k]), k) for k in longest if names[k]]

    wanted = named + outside
    boxes = text_boxes(text for text, *_ in wanted)
    choices = np.full((len(wanted), len(_ALONG), 2, 2), np.nan)  # Over the band, and under it.
    for row, (_, _, k) in enumerate(wanted):
        half, (start, stop) = boxes[row, 0] / 2, ends[k]
        # A label stays within its band's length if it can, or it would seem to be the next one's.
        spare = max(stop - start - 2 * half, 0)
        x = (start + stop) / 2 + (_ALONG - 0.5) * spare
        x = x.clip(limits[0] * scale[0] + half, limits[1] * scale[0] - half)
        choices[row, ..., 0] = x[:, None]
        choices[row, ..., 1] = y[k] + (thickness[k] + LINE_HEIGHT + 2) * np.array([0.5, -0.5])
    # The labels have no subjects of their own to lie on: all bands and marks are in their way.
    middles = np.vstack([np.full((len(wanted), 2), np.nan), np.c_[ends.mean(axis=1), y], marks])
    extents = np.vstack([boxes, np.c_[length, thickness], np.full(marks.shape, _MARK / 2)])
    at = place(choices.reshape(len(wanted), 2 * len(_ALONG), 2), boxes, (middles, extents))
    placed = [(*xy, text, ink) for xy, (text, ink, _) in zip(at, wanted, strict=True)]
    table = pd.DataFrame(inside + placed, columns=["x", "y", "text", "ink"]).dropna()
    return table.assign(x=table["x"] / scale[0], y=table["y"] / scale[1])
