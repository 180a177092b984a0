"""Tables whose header is known and whose rows are yet to be loaded, and where that header is."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from clustlife_nb.extras import require
from clustlife_nb.io.options import Options, several
from clustlife_nb.io.parse.columns import count_known, listing
from clustlife_nb.io.sources.layouts import header_of

HEAD_LINES = 200  # the header must lie within these


@dataclass(frozen=True)
class Table:
    """`load` gives the columns at some positions, and how many rows did not fit the header."""

    names: list[str]
    n_rows: int  # for text files, an estimate
    load: Callable[[list[int]], tuple[list[pa.ChunkedArray], int]]
    sheet: str = ""
    is_text: bool = False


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
        wanted = [str(sheet) for sheet in several(options.sheet)]
        if not set(wanted) <= set(book.sheet_names):
            raise ValueError(f"sheet= must be among {listing(book.sheet_names)}.")
        sheets = pd.read_excel(book, wanted or None, header=None, dtype="str", na_filter=False)
    tables = []
    for sheet, cells in sheets.items():
        if len(cells):
            rows = cells.head(HEAD_LINES).to_numpy().tolist()
            first, names = find_header(rows, cells.shape[1], options)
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


def find_header(rows: list[list[str]], width: int, options: Options) -> tuple[int, list[str]]:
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
    names = rows[at][1:] if rows[at][:1] == ["#"] and len(rows[at]) > width else rows[at]
    return at + 1, [name.strip(' "') for name in names]
