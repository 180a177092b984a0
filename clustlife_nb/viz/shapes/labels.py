"""Where labels and marks go, so that none hides another. Lengths are pixels."""

from collections.abc import Iterable

import numpy as np

from clustlife_nb.core.kernel import Array

LETTER_WIDTH, LINE_HEIGHT = 6.5, 11
NO_ROOM = " Marks are left out where there is no room."
_SIDES = np.array([[1, 0], [-1, 0], [0, 1], [0, -1]])


def text_boxes(texts: Iterable[str]) -> Array:
    """Give the width and height that each label needs."""
    boxes = [[len(text) * LETTER_WIDTH + 4, LINE_HEIGHT + 1] for text in texts]
    return np.array(boxes).reshape(-1, 2)


def place(choices: Array, boxes: Array, subjects: tuple[Array, Array] | None = None) -> Array:
    """Give each box in turn the first of its choices at which it covers nothing.

    Parameters
    ----------
    choices : array of shape (boxes, choices, 2)
        Where each box's middle may go, best first. NaN is no choice.
    boxes : array of shape (boxes, 2)
        Their widths and heights.
    subjects : (middles, sizes), optional
        The things that the boxes name, in the same order, and then any others. A box keeps off
        all but its own, or it would seem to be theirs.

    Returns
    -------
    array of shape (boxes, 2)
        The middles. NaN where no choice was free.

    Examples
    --------
    >>> place(np.array([[[0, 0], [0, 9]]] * 3), np.full((3, 2), 5)).tolist()
    [[0.0, 0.0], [0.0, 9.0], [nan, nan]]
    """
    middles, sizes = subjects or (np.empty((0, 2)), np.empty((0, 2)))
    places = np.full((len(boxes), 2), np.nan)
    for k, (own, box) in enumerate(zip(choices, boxes, strict=True)):
        on_subject = (2 * abs(own[:, None] - middles) < sizes + box).all(axis=2)
        on_subject[:, k : k + 1] = False
        on_box = (2 * abs(own[:, None] - places[:k]) < boxes[:k] + box).all(axis=2)
        free = ~on_subject.any(axis=1) & ~on_box.any(axis=1) & np.isfinite(own).all(axis=1)
        if free.any():
            places[k] = own[free.argmax()]
    return places


def uncrowded(middles: Array, boxes: Array, subjects: tuple[Array, Array] | None = None) -> Array:
    """Give the rows that `place` keeps, where each box has only one choice."""
    return np.flatnonzero(np.isfinite(place(middles[:, None], boxes, subjects)[:, 0]))


def beside(middles: Array, sizes: Array, boxes: Array) -> Array:
    """Give `place` its choices to the right and left of things, and above and below them."""
    return np.asarray(middles[:, None] + _SIDES * (sizes + boxes)[:, None] / 2)
