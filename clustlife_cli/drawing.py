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
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from tempfile import TemporaryFile
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clustlife_nb.viz.report import Contents

_ENVIRONMENT = {
    "BOKEH_VALIDATE_DOC": "no",
    "BOKEH_SIMPLE_IDS": "no",  # Each worker would count its plots' parts from the same number.
    # NumPy and Arrow would start threads on import, and a process with threads must not fork.
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
}

# Takes the report's contents, and gives the function that waits for its page.
Drawer = Callable[["Contents"], Callable[[], bytes]]


@contextmanager
def drawer() -> Iterator[Drawer]:
    """Start the process, unless this one has done the imports already."""
    if "holoviews" in sys.modules:
        from clustlife_nb.viz.report_page import page_of

        yield lambda contents: partial(page_of, contents)
        return
    # The page comes back in a file. A pipe would never close while a killed process's workers live.
    with TemporaryFile() as drawn:
        process = subprocess.Popen(
            # With -P, it imports nothing from the user's folder.
            [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.draw_and_exit()"],
            stdin=subprocess.PIPE,
            stdout=drawn,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | _ENVIRONMENT,
            start_new_session=True,  # Ctrl-C is for the command, which then ends the process.
        )

        def page() -> bytes:
            if status := process.wait():
                raise ChildProcessError(f"Drawing the report ended with the status {status}.")
            drawn.seek(0)
            return drawn.read()

        def send(contents: "Contents") -> Callable[[], bytes]:
            assert process.stdin
            with suppress(OSError), process.stdin:  # If the process is gone, `page` will tell.
                pickle.dump(contents, process.stdin)
            return page

        try:
            yield send
        finally:
            if sys.platform == "linux" and process.returncode != 0:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # With its workers.
            with process:  # Closes the pipe, and waits.
                process.kill()


def draw_and_exit() -> None:
    """Be the second process: read pickled contents, and write their page."""
    gc.disable()  # All that it makes lasts until it ends.
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    import psutil

    from clustlife_nb.viz.report_page import page_of

    with suppress(EOFError, pickle.UnpicklingError):  # The command was killed.
        contents = pickle.load(sys.stdin.buffer)
        # Without a fork, each worker would have to do the imports again.
        if sys.platform == "linux" and psutil.Process().num_threads() == 1:
            with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
                page = page_of(contents, pool.map)
        else:
            page = page_of(contents)
        sys.stdout.buffer.write(page)
        sys.stdout.flush()
    os._exit(0)  # Taking the libraries apart would keep the command waiting.
