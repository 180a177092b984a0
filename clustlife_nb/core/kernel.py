"""How our loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk for later processes.

    Kernels start no threads. They release the GIL, so whoever calls them, our pool or Dask's,
    is the only level of parallelism. numba's cache watches a kernel's own file alone, so a
    kernel calls no kernel from another file. Callers make the very large arrays, because NumPy
    asks the system for huge pages, which fill several times faster, and numba does not.
    """
    try:
        return cast(Function, numba.njit(function, nogil=True, cache=True))
    except RuntimeError:  # Neither the install nor the user's cache folder can be written.
        return cast(Function, numba.njit(function, nogil=True))


def read_only(array: Array) -> Array:
    """A view that cannot be written, like pandas' own, so that one compilation serves all."""
    view = array.view()
    view.flags.writeable = False
    return view
