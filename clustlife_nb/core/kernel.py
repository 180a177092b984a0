"""How our loops are run: as plain Python while there is little to do, and else compiled."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, update_wrapper
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

SMALL = 40_000  # values in the largest array
PATIENCE = 1.0  # seconds that all kernels together may spend as Python
OWN_PATIENCE = 0.05  # and that one may, once numba is loaded and can fetch its code in less

_thread = threading.local()


def kernel(function: Function) -> Function:
    """Make a function a `Kernel`, which has the same signature."""
    return cast(Function, Kernel(function))


class Kernel:
    """A loop that numba compiles once it is worth it. The machine code is kept on disk.

    A small input is done before numba could even be imported, so it runs as plain Python. A kernel
    must give the same either way. Mind that NumPy's 32-bit scalars overflow where numba's widen,
    and that its `x ** 2` can be a bit off where `np.square(x)` is not.

    Kernels start no threads. Compiled, they release the GIL, so that the threads of whoever calls
    them can run side by side. numba's cache watches a kernel's own file alone, so a kernel calls
    no kernel from another file. Callers make the very large arrays, because NumPy asks the
    system for huge pages, which fill several times faster, and numba does not. Plain loops compile
    in a moment, but `np.diff`, `np.unique` or copying an array's row take seconds.
    """

    seconds = 0.0  # spent as Python in this process

    def __init__(self, function: Callable[..., object]) -> None:
        update_wrapper(self, function)
        self.function, self.own_seconds = function, 0.0

    def __call__(self, *arguments: object) -> object:
        if getattr(_thread, "in_python", False):  # Called by a kernel that runs as Python.
            return self.function(*arguments)
        if self.is_worth_compiling(arguments):
            return self.compiled(*arguments)
        start, _thread.in_python = time.thread_time(), True
        try:
            with np.errstate(all="ignore"):  # As in machine code.
                return self.function(*arguments)
        finally:
            _thread.in_python = False
            spent = time.thread_time() - start
            Kernel.seconds, self.own_seconds = Kernel.seconds + spent, self.own_seconds + spent

    def is_worth_compiling(self, arguments: tuple[object, ...]) -> bool:
        """Tell whether it is compiled already, Python has had its time, or the input is large."""
        is_slow = "numba" in sys.modules and self.own_seconds > OWN_PATIENCE
        has_had_time = is_slow or Kernel.seconds > PATIENCE
        return "compiled" in vars(self) or has_had_time or _size(arguments) > SMALL

    def __reduce__(self) -> str:
        """Pickle by name, as a function is."""
        return self.function.__qualname__

    @cached_property
    def compiled(self) -> Callable[..., object]:
        """The function for numba, which compiles or loads it for each type of arguments."""
        import numba
        from numba.extending import typeof_impl

        typeof_impl.register(Kernel, lambda called, _: numba.typeof(called.compiled))
        compiled = numba.njit(self.function, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        with suppress(RuntimeError):  # Neither the install nor a cache folder can be written.
            compiled.enable_caching()
        return cast(Callable[..., object], compiled)


def _size(argument: object) -> int:
    if isinstance(argument, tuple):
        return max(map(_size, argument), default=0)
    return argument.size if isinstance(argument, np.ndarray) else 0


def n_threads() -> int:
    """The cores that we may use, or the environment's NUMBA_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return int(os.environ.get("NUMBA_NUM_THREADS") or cores or 1)


def read_only(array: Array) -> Array:
    """A view that cannot be written, like pandas' own, so that one compilation serves all."""
    view = array.view()
    view.flags.writeable = False
    return view
