"""Tables whose header is known and whose rows are yet to be loaded, from any kind of file."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
import zipfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from clustlife_nb.extras import require
from clustlife_nb.io.columns import count_known, listing
from clustlife_nb.io.layouts import header_of
from clustlife_nb.io.options import Options, several

HEAD_BYTES = 2**18  # the header and a first row must lie within these
HEAD_LINES = 200
_TYPICAL_COMPRESSION = 5


@dataclass(frozen=True)
class Table:
    """`load` gives the columns at some positions, and how many rows did not fit the header."""

    names: list[str]
    n_rows: int  # for text files, an estimate
    load: Callable[[list[int]], tuple[list[pa.ChunkedArray], int]]
    sheet: str = ""


def frame_table(frame: pd.DataFrame, sheet: str = "") -> Table:
    """A DataFrame, with the named levels of its index as further columns."""
    columns = [column for _, column in frame.items()]
    for level, name in enumerate(frame.index.names):
        if name is not None and name not in frame.columns:
            columns.append(frame.index.get_level_values(level).to_series())

    def load(positions: list[int]) -> tuple[list[pa.ChunkedArray], int]:
        return [_to_arrow(columns[at]) for at in positions], 0

    return Table([str(column.name) for column in columns], len(frame), load, sheet)


def _to_arrow(column: pd.Series) -> pa.ChunkedArray:
    # Python objects may be of mixed types or zones, so they are read as their text would be.
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("str")
    return pa.table({"values": column})["values"]


def parquet_table(path: Path) -> Table:
    """A Parquet file, of which only the wanted columns are read."""
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(path)
    names = metadata.schema.to_arrow_schema().names

    def load(positions: list[int]) -> tuple[list[pa.ChunkedArray], int]:
        with pyarrow.parquet.ParquetFile(path) as file:
            table = file.read([names[at] for at in positions])
        return [table[names[at]] for at in positions], 0

    return Table(names, metadata.num_rows, load)


def is_geoparquet(path: Path) -> bool:
    """Whether a Parquet file says that it holds geometry."""
    import pyarrow.parquet

    return b"geo" in (pyarrow.parquet.read_metadata(path).metadata or {})


def excel_tables(path: Path, options: Options) -> list[Table]:
    """The sheets that `sheet=` names, or else the one sheet that holds fixes."""
    calamine = require("python_calamine", "excel")
    try:
        book = pd.ExcelFile(path, engine="calamine")
    except calamine.CalamineError as error:
        raise ValueError(f"Not a workbook ({error}). Save it again as .xlsx or .csv.") from error
    with book:
        wanted = several(options.sheet)
        if not set(wanted) <= set(book.sheet_names):
            raise ValueError(f"sheet= must be among {listing(book.sheet_names)}.")
        sheets = pd.read_excel(book, wanted or None, header=None, dtype="str", na_filter=False)
    tables = []
    for sheet, cells in sheets.items():
        if len(cells):
            rows = cells.head(HEAD_LINES).to_numpy().tolist()
            first, names = _find_header(rows, cells.shape[1], options)
            body = cells[first:].set_axis(names, axis="columns")
            tables.append(frame_table(body, sheet if len(wanted) > 1 else ""))
    if wanted:
        return tables
    filled = [sheet for sheet, cells in sheets.items() if len(cells)]
    fitting = {
        s: t for s, t in zip(filled, tables, strict=True) if count_known(t.names, options) > 2
    }
    if len(fitting or tables) > 1:
        raise ValueError(
            f"The sheets {listing(list(fitting or filled))} fit equally. "
            "Choose one or several with sheet=."
        )
    return list(fitting.values()) or tables


def _unzip(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not re.search("^__MACOSX|/$", name)]
        if len(members) != 1:
            raise ValueError(f"The archive holds {len(members)} files. Unpack it and read those.")
        return archive.open(members[0])


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _unzip,
    ".zst": lambda path: pa.input_stream(path, compression="zstd"),
}


def _open(path: Path) -> Any:
    return DECOMPRESSORS.get(path.suffix.lower(), pa.input_stream)(path)


def text_tables(path: Path, options: Options) -> list[Table]:
    """A file of delimited text, as one table of strings, or as none if it is blank."""
    with _open(path) as stream:
        head = stream.read(HEAD_BYTES)
    # UTF-8, unless a byte-order mark or the zero bytes of UTF-16 say otherwise. Guessing among
    # code pages would garble ids in silence.
    encoding = options.encoding or json.detect_encoding(head)
    lines = io.StringIO(head.decode(encoding, "replace").replace("\0", ""), None).readlines()
    if len(head) == HEAD_BYTES:
        del lines[-1]
        if len(lines) < 2:
            raise ValueError(f"Its lines are longer than {HEAD_BYTES // 2:,} bytes. Is it a table?")
    if not any(line.strip() for line in lines):
        return []
    size = path.stat().st_size * (_TYPICAL_COMPRESSION if path.suffix in DECOMPRESSORS else 1)
    n_rows = len(lines) * max(size, len(head)) // len(head)

    lines = lines[:HEAD_LINES]
    # The last lines of the head are the least likely to be a title.
    sample = [line for line in lines if line.strip() and line[0] != "#"][-20:] or lines
    delimiter = options.delimiter or _sniff("".join(sample))
    rows = [_cells(line, delimiter) for line in lines]
    lengths = (len(_cells(line, delimiter)) for line in reversed(sample))
    widths = Counter(length for length in lengths if length > 1).most_common(1)
    first, names = _find_header(rows, widths[0][0] if widths else 1, options)
    if len(head) < HEAD_BYTES and len(lines) < HEAD_LINES and not any(map(any, rows[first:])):
        return []

    def load(positions: list[int]) -> tuple[list[pa.ChunkedArray], int]:
        return _load_text(path, encoding, delimiter, first, len(names), positions)

    return [Table(names, n_rows, load)]


def _cells(line: str, delimiter: str) -> list[str]:
    line = " ".join(line.split()) if delimiter == " " else line
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _sniff(sample: str) -> str:
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample, delimiters=list(",;\t| "))
    if dialect is None or not dialect.delimiter:
        raise ValueError(f"Cannot tell the columns apart in {sample[:60]!r}. Pass delimiter=.")
    return str(dialect.delimiter)


def _find_header(rows: list[list[str]], width: int, options: Options) -> tuple[int, list[str]]:
    """The first row of data and the columns' names."""
    if options.format:
        return 0, header_of(options.format, width)
    # Rows of data are mostly numbers, and need not be searched for names.
    wordy = [
        at
        for at, row in enumerate(rows)
        if sum(bool(re.search(r"[^\W\d_]", cell)) and not cell[0].isdigit() for cell in row) > 1
    ]
    known = {at: count_known(rows[at], options) for at in wordy}
    at = max(known, key=known.__getitem__, default=-1)
    if known.get(at, 0) < 2:
        at = next((at for at, row in enumerate(rows) if len(row) >= width and any(row[1:])), 0)
        if any(re.match(r"\W*\d", cell) for cell in rows[at]):
            return at, [f"column {position}" for position in range(width)]
    names = [cell.strip(' "') for cell in rows[at]]
    return at + 1, names + [""] * (width - len(names))


def _load_text(
    path: Path, encoding: str, delimiter: str, skip: int, width: int, positions: list[int]
) -> tuple[list[pa.ChunkedArray], int]:
    ragged: list[str] = []

    def set_aside(row: Any) -> str:
        ragged.append(row.text)
        return "skip"

    wanted = [str(at) for at in positions]
    # The last column shows whether a stray quote has swallowed the rest of the file.
    kinds = {str(width - 1): pa.binary()} | dict.fromkeys(wanted, pa.string())
    with _open(path) as stream:
        source = stream
        if delimiter == " ":
            # Arrow would take each space of a run for an empty cell.
            source = io.BytesIO()
            text = io.TextIOWrapper(stream, encoding)
            source.writelines(f"{' '.join(line.split())}\n".encode() for line in text)
            source, encoding = pa.BufferReader(source.getbuffer()), "utf-8"
        table = pyarrow.csv.read_csv(
            source,
            pyarrow.csv.ReadOptions(
                skip_rows=skip,
                column_names=[str(at) for at in range(width)],
                encoding=encoding.removesuffix("-sig"),  # Arrow skips this mark itself
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=set_aside
            ),
            pyarrow.csv.ConvertOptions(column_types=kinds, include_columns=list(kinds)),
        )
    ends = [
        *table[str(width - 1)][-1:].cast(pa.binary()).to_pylist(),
        *map(str.encode, ragged[-1:]),
    ]
    if any(end.partition(b"\n")[2].count(delimiter.encode()) >= width - 1 > 0 for end in ends):
        raise ValueError("A quote is never closed, and takes in the rows after it. Remove it.")
    # Some programs leave out the empty cells at the end of a row, or add more. Any other
    # surplus may have shifted the cells, so that row is not used.
    rows = csv.reader(filter(str.strip, ragged), delimiter=delimiter, skipinitialspace=True)
    padded = [row + [""] * (width - len(row)) for row in rows]
    usable = [row for row in padded if not any(row[width:])]
    columns = [
        pa.chunked_array([*column.chunks, pa.array([row[at] for row in usable], pa.string())])
        for at, column in zip(positions, table.select(wanted).columns, strict=True)
    ]
    return columns, len(padded) - len(usable)
