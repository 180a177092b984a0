"""Serve the explorer to this machine alone."""

import gc
import os
import socket
import webbrowser

import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.app import Explorer, first_state
from clustlife_nb.viz.notebook import load_extensions

_HOST = "127.0.0.1"


def serve(
    ds: xr.Dataset | None = None, *, port: int = 0, open_browser: bool = True, source: str = ""
) -> None:
    """Serve the explorer on 127.0.0.1 until Ctrl-C. Each browser tab has its own settings.

    Parameters
    ----------
    ds
        The data to start with.
    port
        0 is any free one.
    open_browser
        Whether to open a tab.
    source
        The Python that made `ds`, for the code that users copy.

    See Also
    --------
    explore : The same in a notebook cell.

    Examples
    --------
    >>> serve(port=70000)
    Traceback (most recent call last):
    ValueError: Cannot serve on port 70000: ... Choose another, or 0 for any free one.
    """
    # The server must know its port beforehand, to accept connections from its own pages alone.
    try:
        with socket.socket() as trial:
            # As the server does, so that the port of one that has just stopped is free.
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
            trial.bind((_HOST, port))
            port = trial.getsockname()[1]
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0].rstrip(".")
        raise ValueError(
            f"Cannot serve on port {port}: {cause}. Choose another, or 0 for any free one."
        ) from error

    first = first_state(ds, source)  # Once for all tabs, so that a new one holds up no other.

    def page() -> pn.Column:
        explorer = Explorer(first)
        pn.state.on_session_destroyed(lambda _: explorer.store.drop_tasks())
        return explorer.__panel__()

    load_extensions()  # Or they would be loaded for the first tab alone.
    server = pn.serve(
        page,
        port=port,
        address=_HOST,
        websocket_origin=[f"{_HOST}:{port}", f"localhost:{port}"],
        title="clustlife explorer",
        start=False,
        show=False,
        verbose=False,
    )
    server.start()
    gc.freeze()  # Or now and then a redraw waits while all the libraries' objects are searched.
    address = f"http://{_HOST}:{port}/"
    print(f"The explorer is at {address} (Ctrl-C stops it)", flush=True)
    if open_browser:
        webbrowser.open(address)
    server.io_loop.start()
    server.stop()
