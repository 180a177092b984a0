"""Start a server for a test, and stop it afterwards."""

import re
import subprocess
import time
from contextlib import contextmanager

PATIENCE_S = 120


@contextmanager
def running(command, folder, address, env=None):
    """Run the command in a folder, and give the first match of `address` in what it prints."""
    log = folder / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + PATIENCE_S
        while not (found := re.search(address, log.read_text())):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield found.group()
    finally:
        server.terminate()
        server.wait()
