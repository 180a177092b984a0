"""Places on a map as discs that do not pile up, and their labels."""

import numpy as np
import pandas as pd

from clustlife_nb.viz.shapes.labels import place, text_boxes
from clustlife_nb.viz.shapes.view import View

_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_MOST_NAMES, _LONGEST = 3, 18  # The second is in letters.
# In a narrow cell or in print the map shrinks, but its text and discs do not.
_ROOM = 1.35
_LEADS = np.array([0, 12, 26, 44, 66, 92])  # Pixels between a disc and its label.


def piled_discs(discs: pd.DataFrame, name: str, view: View, n_main: int) -> pd.DataFrame:
    """Let each disc in turn stand for the later ones on it, which it counts as `others`.

    Its `text` names those of them whose index is below `n_main`.
    """
    pixels, diameter = discs[view.dims].to_numpy() / view.pixel, discs["diameter"].to_numpy()
    names, is_main = discs[name].to_numpy(), discs.index.to_numpy() < n_main
    left, piles = np.arange(len(discs)), []
    while len(left):
        apart = np.hypot(*(pixels[left] - pixels[left[0]]).T)
        on_it = apart < diameter[left[0]] / 2 + diameter[left] / 4
        pile, left = left[on_it], left[~on_it]
        named = pd.unique(names[pile[is_main[pile]]])[:_MOST_NAMES]
        text = ", ".join(named)
        text = text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
        if text and len(pile) > len(named):
            text += f" (+{len(pile) - len(named)})"
        piles.append((pile[0], diameter[pile].max(), len(pile) - 1, text))
    first, widest, others, texts = map(list, zip(*piles, strict=True))
    return discs.iloc[first].assign(diameter=widest, others=others, text=texts)


def disc_labels(discs: pd.DataFrame, view: View) -> pd.DataFrame:
    """Put each disc's `text` at `x` and `y`, and if that is far off, a line from x0 to x1."""
    texts = discs["text"].tolist()
    middles = (discs[view.dims].to_numpy() - view.low) / view.pixel
    boxes, diameter = _ROOM * text_boxes(texts), discs["diameter"].to_numpy()
    offset = (diameter[:, None] + boxes)[:, None] / 2 + _LEADS[:, None]
    choices = middles[:, None] + (offset[:, :, None] * _DIRECTIONS).reshape(-1, _LEADS.size * 8, 2)
    half = boxes[:, None] / 2
    choices[((choices < half) | (choices > [view.width, view.height] - half)).any(axis=2)] = np.nan
    at = place(choices, boxes, (middles, np.outer(_ROOM * diameter, [1, 1])))
    end = middles.clip(at - boxes / 2, at + boxes / 2)
    length = np.hypot(*(end - middles).T)
    to_edge = np.where(length > diameter / 2 + 5, diameter / 2 / length, 1)
    start = middles + (end - middles) * to_edge[:, None]
    # A label is held by its end that faces the disc, so that in print it grows away from it.
    side = np.sign(at - middles)[:, 0] * (abs(at - middles)[:, 0] > boxes[:, 0] / 2)
    at[:, 0] -= side * (boxes[:, 0] / 2 - 2)
    align = np.select([side > 0, side < 0], ["left", "right"], "center")
    points = np.hstack([each * view.pixel + view.low for each in (at, start, end)])
    table = pd.DataFrame(points, columns=["x", "y", "x0", "y0", "x1", "y1"])
    return table.assign(text=texts, align=align).dropna()
