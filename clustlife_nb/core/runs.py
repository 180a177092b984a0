"""Ragged arrays: one flat array, cut into runs by offsets."""

import numpy as np

from clustlife_nb.core.kernel import Array


def offsets_of(lengths: Array) -> Array:
    """Where each run starts, and where the last one ends.

    >>> offsets_of(np.array([2, 0, 1]))
    array([0, 2, 2, 3])
    """
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def owners(offsets: Array) -> Array:
    """The run that each element is in.

    >>> owners(np.array([0, 2, 2, 3]))
    array([0, 0, 2])
    """
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def select_runs(offsets: Array, runs: Array) -> tuple[Array, Array]:
    """The elements of some runs, and the offsets of those runs among them.

    >>> select_runs(np.array([0, 2, 3, 5]), np.array([0, 2]))
    (array([0, 1, 3, 4]), array([0, 2, 4]))
    """
    starts = offsets[runs]
    lengths = offsets[runs + 1] - starts
    selected = offsets_of(lengths)
    return np.arange(selected[-1]) + np.repeat(starts - selected[:-1], lengths), selected


def ranges(start: Array, stop: Array) -> tuple[Array, Array]:
    """List the elements of some ranges of whole numbers: the range of each, and its value.

    >>> ranges(np.array([5, 0]), np.array([7, 1]))
    (array([0, 0, 1]), array([5, 6, 0]))
    """
    offsets = offsets_of(stop - start)
    which = owners(offsets)
    return which, np.arange(len(which)) + (start - offsets[:-1])[which]
