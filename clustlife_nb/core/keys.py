"""Two whole numbers as one key, so that NumPy can sort, search and count pairs of them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from clustlife_nb.core.kernel import Array


def key_of(major: ArrayLike, minor: ArrayLike) -> Array:
    """Give keys that sort by `major`, and then by `minor`. That must be from 0 to under 2**32.

    >>> keys = key_of([0, 0, 1], [4, 7, 2])
    >>> int(keys.searchsorted(key_of(1, 2)))
    2
    """
    return np.asarray(np.asarray(major, np.int64) << 32 | np.asarray(minor))


def parts_of(keys: Array) -> tuple[Array, Array]:
    """Give the two numbers back.

    >>> parts_of(key_of([0, 1], [7, 2]))
    (array([0, 1]), array([7, 2]))
    """
    return keys >> 32, keys & 0xFFFFFFFF


def number_pairs(major: ArrayLike, minor: ArrayLike) -> Array:
    """Number the distinct pairs from 0, in the order in which they first occur.

    >>> number_pairs([5, 5, 6, 5], [1, 2, 1, 1]).tolist()
    [0, 1, 2, 0]
    """
    return np.asarray(pd.factorize(key_of(major, minor))[0])
