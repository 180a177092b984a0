"""Draw the report in a second process, so that the command need not wait for it.

The process imports the plotting libraries while the command reads and clusters, and draws while
the command writes its tables.
"""

import gc
import os
import pickle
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
    from clustlife_nb.viz.report_parts import Drawn, Section

# Takes the report's sections as they come, and gives the function that waits for their plots.
Drawer = Callable[[Iterable["Section"]], Callable[[], "Drawn"]]


@contextmanager
def drawer() -> Iterator[Drawer]:
    """Start the process, unless this one has done the imports already."""
    if "holoviews" in sys.modules:
        from clustlife_nb.viz.report_plots import draw

        yield lambda sections: partial(draw, list(sections))
        return
    # The plots come back in a file: a full pipe would keep the process from ending.
    # A thread sends the sections, so that the command need not wait until they are read.
    with TemporaryFile() as drawn, ThreadPoolExecutor(1) as sender:
        process = subprocess.Popen(
            # With -P, it imports nothing from the user's folder.
            [sys.executable, "-P", "-c", f"import {__name__}; {__name__}.draw_and_exit()"],
            stdin=subprocess.PIPE,
            stdout=drawn,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "BOKEH_VALIDATE_DOC": "no"},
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
            process.kill()
            sender.shutdown()
            process.communicate()  # Closes the pipe.


def draw_and_exit() -> None:
    """Be the second process: read pickled sections up to a None, and write their plots."""
    gc.disable()  # All that it makes lasts until it ends.
    from clustlife_nb.viz.report_plots import draw

    try:
        pickle.dump(draw(iter(partial(pickle.load, sys.stdin.buffer), None)), sys.stdout.buffer)
        sys.stdout.flush()
    except (EOFError, pickle.UnpicklingError):  # The command is gone.
        os._exit(1)
    os._exit(0)  # Taking the libraries apart would keep the command waiting.
