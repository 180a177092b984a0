"""JupyterLab, apart from the user's own settings and with no call to the outside."""

import os
import secrets
import sys
from contextlib import contextmanager

import nbformat

from tests.browser.servers import running


@contextmanager
def jupyterlab(folder):
    """Serve a folder, and give a function that runs cells as a notebook in a page."""
    token = secrets.token_hex()
    places = "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"
    env = os.environ | {name: str(folder / f".{name}") for name in places}
    # By default JupyterLab draws only the cells that are in view.
    settings = folder / ".JUPYTER_CONFIG_DIR/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"),
        *("--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"),
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    address = r"http://127\.0\.0\.1:[1-9]\d*/lab"
    with running(command, folder, address, env | {"JUPYTER_TOKEN": token}) as url:

        def run(page, cells):
            name = f"{secrets.token_hex(4)}.ipynb"
            notebook = nbformat.v4.new_notebook(
                cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
                metadata={"kernelspec": {"name": "python3", "display_name": "Python 3"}},
            )
            nbformat.write(notebook, folder / name)
            page.goto(f"{url}/tree/{name}?reset&token={token}")
            wait_for_kernel(page)
            page.evaluate("jupyterapp.shell.collapseLeft()")
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")

        yield run


def wait_for_kernel(page):
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )
