"""Temporary files for what Dask would hold in memory when it has no cluster.

A cluster's workers move to disk what does not fit. Dask's threads do not: `persist` holds every
partition, and the shuffle on disk first fills a buffer of 2 GB. So there the data waits in files,
and Dask keeps and shuffles only its addresses.
"""

import shutil
import tempfile
import weakref
from pathlib import Path
from uuid import uuid4


class SpillFolder:
    """A private temporary folder that lasts as long as this object. A pickled copy owns nothing."""

    def __init__(self) -> None:
        import dask

        if parent := dask.config.get("temporary-directory", None):
            Path(parent).mkdir(parents=True, exist_ok=True)
        self.path = Path(tempfile.mkdtemp(prefix="clustlife-", dir=parent))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def write(self, pieces: list[bytes]) -> list[bytes]:
        """Write the pieces to one new file, and return their addresses."""
        name = uuid4().hex
        with (self.path / name).open("wb") as file:
            return [f"{name} {file.tell()} {file.write(piece)}".encode() for piece in pieces]

    def read(self, address: bytes) -> bytes:
        """The piece at an address."""
        name, start, length = address.decode().split()
        with (self.path / name).open("rb") as file:
            file.seek(int(start))
            return file.read(int(length))
