"""The colours of clusters, and the marks of relations."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

INK = "#222222"
FAINT_INK = "#666666"
NOISE_COLOUR = "#BBBBBB"
GRID_COLOUR = "#EBEBEB"
SLATE = "#5B7488"  # For a cluster that is shown by itself. No herd has it.
_LUMA = 0.3, 0.59, 0.11

# Paul Tol's "muted" nine, then the eight that lay farthest from them under simulated colour
# blindness. The order keeps the colours of clusters born together apart.
CLUSTER_COLOURS = (
    "#44AA99", "#882255", "#DDCC77", "#332288", "#CC6677", "#88CCEE", "#117733", "#AA4499",
    "#999933", "#7788EE", "#882200", "#CC4444", "#553377", "#2288BB", "#DD9977", "#886600",
    "#1155AA",
)  # fmt: skip


class Mark(NamedTuple):
    """A relation's colour, and its marker as each backend calls it."""

    colour: str
    bokeh: str
    matplotlib: str


# A relation and its mirror image share a shape. Arriving is blue, and leaving orange.
MARKS = {
    "START": Mark("#2C4A6E", "hex", "H"),
    "GROUP": Mark("#0072B2", "circle", "o"),
    "DETACH": Mark("#56B4E9", "square", "s"),
    "MERGE": Mark("#14237D", "diamond", "d"),
    "C_ENTER": Mark("#2F6FDE", "star", "*"),
    "C_IN": Mark("#0A8FA8", "plus", "P"),
    "T_ENTER": Mark("#5B9BD0", "triangle", "^"),
    "T_LEAVE": Mark("#EE8F55", "inverted_triangle", "v"),
    "C_OUT": Mark("#B87400", "plus", "P"),
    "C_LEAVE": Mark("#E8710A", "star", "*"),
    "SPLIT": Mark("#A32000", "diamond", "d"),
    "JOIN": Mark("#EDAE1C", "square", "s"),
    "DISPERSE": Mark("#D55E00", "circle", "o"),
    "END": Mark("#8A4B14", "hex", "H"),
}


def cluster_colours(ids: ArrayLike) -> Any:
    """Give the colour of a cluster, or of each in an array. Grey stands for no cluster.

    >>> cluster_colours([0, 1, -1]).tolist()
    ['#44AA99', '#882255', '#BBBBBB']
    """
    ids = np.asarray(ids, np.int64)
    colours = np.array([*CLUSTER_COLOURS, NOISE_COLOUR], object)
    return colours[np.where(ids < 0, -1, ids % len(CLUSTER_COLOURS))]


def ink_on(colour: str) -> str:
    """Black or white, whichever reads better on the colour."""
    return INK if np.dot(list(bytes.fromhex(colour[1:])), _LUMA) > 127.5 else "white"


def as_ink(colour: str) -> str:
    """Darken a colour until text in it can be read on white."""
    channels = np.array(list(bytes.fromhex(colour[1:])))
    return "#" + bytes((channels * min(105 / (channels @ _LUMA), 1)).astype(np.uint8)).hex()
