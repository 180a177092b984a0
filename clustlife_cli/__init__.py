"""The `clustlife` command.

It stands beside `clustlife_nb`, whose import must load xarray to register `ds.clusters`. So help
and errors in the options need not wait for that.
"""

import atexit
import gc
import signal
import sys
from contextlib import nullcontext
from io import TextIOWrapper

from clustlife_cli.arguments import in_command_words, parse
from clustlife_cli.drawing import drawer

__all__ = ["main"]

# Imports, compiling and plotting make millions of objects that last. At Python's own threshold,
# the search for garbage among them takes a tenth of a run.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def main(argv: list[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    if isinstance(sys.stdout, TextIOWrapper):  # Redirected on Windows, it lacks most letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments, thresholds = parse(argv), gc.get_threshold()
    if arguments.command != "explore":  # There, a long search would hold up a redraw.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # Spares the last searches, after which all is freed anyway.
    try:
        with drawer() if arguments.command in ("run", "demo") else nullcontext() as arguments.draw:
            from clustlife_cli.commands import COMMANDS

            COMMANDS[arguments.command](arguments)
    except (ValueError, OSError, ModuleNotFoundError) as error:
        print(f"clustlife: {in_command_words(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("clustlife: interrupted.", file=sys.stderr)
        return 128 + signal.SIGINT
    finally:
        gc.set_threshold(*thresholds)
    return 0
