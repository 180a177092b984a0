"""Time and memory, for comparison within one run."""

import time
import tracemalloc


def seconds(work, repeats=5):
    """The least time of several runs, which is the one that other programs disturbed least."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_bytes(work):
    """The most memory that the work held at once, as Python, NumPy and numba report it."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
