"""Many small text files with one header, which are parsed as one table.

Opening a file by itself costs far more than parsing its few rows. A file joins a batch only if
each of its lines is certain to be one row, so that every row's file is known.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from clustlife_nb.io.sources.tables import Dialect, Loaded, Table
from clustlife_nb.io.sources.text import HEAD_BYTES

_FILES_AT_ONCE = 256  # so that at most 64 MB of text is held at a time
_TEXT_BYTES = bytes(range(32, 256))


class SmallFile(NamedTuple):
    path: Path
    name: str
    n_rows: int


def count_rows(path: Path, like: Table) -> int:
    """Count the rows of a small file that is laid out as another is. Give 0 for any other file."""
    if like.dialect is None or like.path is None or path.suffix != like.path.suffix:
        return 0
    body, delimiter = _body(path, like.dialect), like.dialect.delimiter.encode()
    # What is left of `7,"Ada",1.5` is `,"",`. Quotes that come together hide no delimiter.
    marks = body.translate(None, _TEXT_BYTES.translate(None, delimiter + b'"')).replace(b'""', b"")
    row = delimiter * (len(like.names) - 1) + b"\n"
    n_rows = len(marks) // len(row)
    is_utf8 = body.isascii() or "\ufffd" not in body.decode(errors="replace")
    return n_rows if is_utf8 and marks == row * n_rows else 0


def batch_table(files: Sequence[SmallFile], like: Table) -> Table:
    """Make one table of files whose rows were counted."""
    assert like.dialect is not None
    dialect, names = like.dialect, [str(at) for at in range(len(like.names))]

    def load(positions: list[int]) -> Loaded:
        kinds = {str(at): pa.string() for at in positions}
        reading = pyarrow.csv.ReadOptions(column_names=names)
        parsing = pyarrow.csv.ParseOptions(delimiter=dialect.delimiter)
        convert = pyarrow.csv.ConvertOptions(column_types=kinds, include_columns=list(kinds))
        parts = []
        for first in range(0, len(files), _FILES_AT_ONCE):
            text = pa.BufferOutputStream()  # Arrow's threads must hold no memory of Python's.
            for file in files[first : first + _FILES_AT_ONCE]:
                text.write(_body(file.path, dialect))
            stream = pa.BufferReader(text.getvalue())
            parts.append(pyarrow.csv.read_csv(stream, reading, parsing, convert))
        table = pa.concat_tables(parts)
        return {at: table[str(at)] for at in positions}, Counter()

    paths, ids, sizes = zip(*files, strict=True)
    return replace(like, n_rows=sum(sizes), load=load, path=paths[0], file_ids=ids, sizes=sizes)


def _body(path: Path, dialect: Dialect) -> bytes:
    """Give the lines below the heading, or nothing if the file is large or has another heading."""
    with path.open("rb") as file:
        content = file.read(HEAD_BYTES)
    if len(content) == HEAD_BYTES or not content.startswith(dialect.heading):
        return b""
    body = content[len(dialect.heading) :].replace(b"\r\n", b"\n")
    # Where the other file has no header, a first line that starts with a word may be one.
    if not dialect.heading and not body[:1].isdigit():
        return b""
    return body if body.endswith(b"\n") else body + b"\n"
