"""Draw the report in a second process, since that takes as long as all the rest of a run.

The process imports the plotting libraries while the command reads and clusters, and draws while
the command writes its tables. On Linux it forks two workers, which share the pictures.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, cast

if TYPE_CHECKING:
    from clustlife_nb.viz.report import Drawn
    from clustlife_nb.viz.report_findings import Section

_ENVIRONMENT = {
    "BOKEH_VALIDATE_DOC": "no",
    "BOKEH_SIMPLE_IDS": "no",  # Each worker would count its plots' parts from the same number.
    # NumPy and Arrow would start threads on import, and a process with threads must not fork.
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}

# Takes the report's sections as they come, and gives the function that waits for their plots.
Drawer = Callable[[Iterable["Section"]], Callable[[], "Drawn"]]


@contextmanager
def drawer() -> Iterator[Drawer]:
    """Start the process, unless this one has done the imports already."""
    if "holoviews" in sys.modules:
        from clustlife_nb.viz.report_plots import draw

        yield lambda sections: partial(draw, list(sections))
        return
    # The plots come back in a file: a pipe would stay open while a killed process's workers live.
    # A thread sends the sections, so that the command need not wait until they are read.
    with TemporaryFile() as drawn, ThreadPoolExecutor(1) as sender:
        process = subprocess.Popen(
            # With -P, it imports nothing from the user's folder.
            [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.draw_and_exit()"],
            stdin=subprocess.PIPE,
            stdout=drawn,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | _ENVIRONMENT,
            start_new_session=True,  # Ctrl-C is for the command, which then ends the process.
        )

        def wait() -> "Drawn":
            if status := process.wait():
                raise ChildProcessError(f"Drawing the report ended with the status {status}.")
            drawn.seek(0)
            return cast("Drawn", pickle.load(drawn))

        def write(pickled: bytes) -> None:
            assert process.stdin
            with suppress(OSError):  # If the process is gone, `wait` will tell.
                process.stdin.write(pickled)
                process.stdin.flush()

        def send(sections: Iterable["Section"]) -> Callable[[], "Drawn"]:
            for section in chain(sections, [None]):
                sender.submit(write, pickle.dumps(section))
            return wait

        try:
            yield send
        finally:
            if sys.platform == "linux" and process.returncode != 0:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # With its workers.
            process.kill()
            sender.shutdown()
            process.communicate()  # Closes the pipe.


def draw_and_exit() -> None:
    """Be the second process: read pickled sections up to a None, and write their plots."""
    gc.disable()  # All that it makes lasts until it ends.
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    import psutil

    from clustlife_nb.viz.report_plots import draw

    sections = iter(partial(pickle.load, sys.stdin.buffer), None)
    try:
        # Without a fork, each worker would have to do the imports again.
        if sys.platform == "linux" and psutil.Process().num_threads() == 1:
            with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
                pool.submit(int)  # It forks now, before the sections' data can start a thread.
                drawn = draw(sections, pool.map)
        else:
            drawn = draw(sections)
        pickle.dump(drawn, sys.stdout.buffer)
        sys.stdout.flush()
    except (EOFError, pickle.UnpicklingError, BrokenExecutor):  # The command or a worker is gone.
        os._exit(1)
    os._exit(0)  # Taking the libraries apart would keep the command waiting.
