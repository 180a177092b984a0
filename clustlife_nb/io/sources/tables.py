"""Tables whose header is known and whose rows are yet to be loaded."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from clustlife_nb.extras import require
from clustlife_nb.io.options import Column, Options, several
from clustlife_nb.io.parse.columns import count_known, has_position, listing
from clustlife_nb.io.sources.header import (
    HEAD_LINES,
    find_header,
    first_cell,
    first_cells,
    stacked_names,
)

Loaded = tuple[dict[int, pa.ChunkedArray], Counter[str]]
MISSHAPEN = "wrong number of cells"


class Dialect(NamedTuple):
    """How a plain text file is laid out."""

    heading: bytes  # all that comes before the first row
    delimiter: str


@dataclass(frozen=True)
class Table:
    """`load` gives the wanted columns by position, and counts by reason what is not in them."""

    names: list[str]
    sample: list[str]  # each column's `first_cell`
    n_rows: int  # for text files, an estimate
    load: Callable[[list[int]], Loaded]
    path: Path | None = None
    name: str = ""  # the id, where no column holds one
    is_text: bool = False
    is_result: bool = False  # saved by this package
    implied: Mapping[str, Column] = field(default_factory=dict)  # roles that the format fixes
    attrs: Mapping[str, object] = field(default_factory=dict)  # as those of fixes
    dialect: Dialect | None = None  # if other files may be read together with this one
    # For a batch of files: each one's `name`, and its number of rows.
    file_ids: Sequence[str] = ()
    sizes: Sequence[int] = ()


def frame_table(frame: pd.DataFrame, left_out: Counter[str] | None = None) -> Table:
    """Wrap a DataFrame, with the named levels of its index as further columns."""
    names = [str(name) for name in frame.columns]
    columns = [column for _, column in frame.items()]
    index_names = list(frame.index.names)
    if isinstance(frame.columns, pd.MultiIndex):
        levels = frame.columns.to_frame().astype(str).T.drop("scorer", errors="ignore")
        rows = [[str(level), *cells] for level, *cells in levels.itertuples()]
        names, index_names = stacked_names(rows)[1:], [name or "frame" for name in index_names]
    elif isinstance(frame.index, pd.DatetimeIndex):
        index_names = [frame.index.name or "index"]
    for level, name in enumerate(index_names):
        if name is not None and name not in names:
            names.append(str(name))
            columns.append(frame.index.get_level_values(level).to_series())

    def load(positions: list[int]) -> Loaded:
        return {at: _to_arrow(columns[at]) for at in positions}, Counter(left_out)

    sample = [first_cell(map(str, column.head(HEAD_LINES).dropna())) for column in columns]
    known = ("timezone", "length_units", "guessed_xy")
    attrs = {key: frame.attrs[key] for key in known if key in frame.attrs}
    # Fixes that were read with a height keep it when they are read again.
    has_height = "quality" in frame.attrs and {"lon", "lat", "z"} <= set(names)
    implied = {"z": "z"} if has_height else {}
    return Table(names, sample, len(frame), load, implied=implied, attrs=attrs)


def _to_arrow(column: pd.Series) -> pa.ChunkedArray:
    # Python objects may be of mixed types or zones, so they are read as their text would be.
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("string")
    return pa.table({"values": column})["values"]


def joined(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Put columns end to end, as text if their types differ."""
    kinds = {column.type for column in columns} - {pa.null()} or {pa.string()}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    return pa.chunked_array([chunk for each in columns for chunk in each.cast(kind).chunks], kind)


def parquet_table(path: Path) -> Table | None:
    """Open a Parquet file, of which only the wanted columns are read; but not GeoParquet."""
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        schema, n_rows = file.schema_arrow, file.metadata.num_rows
        head = next(file.iter_batches(HEAD_LINES), schema.empty_table())

    def load(positions: list[int]) -> Loaded:
        with pyarrow.parquet.ParquetFile(path) as file:
            table = file.read([schema.names[at] for at in positions])
        return {at: table[schema.names[at]] for at in positions}, Counter()

    sample = [first_cell(map(str, column.drop_null().to_pylist())) for column in head.columns]
    return None if b"geo" in (schema.metadata or {}) else Table(schema.names, sample, n_rows, load)


def excel_tables(path: Path, options: Options) -> list[Table]:
    """Open the sheets that `sheet=` names, or else the one sheet that holds fixes."""
    calamine = require("python_calamine", "excel")
    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype="str", na_filter=False, engine="calamine"
        )
    except calamine.CalamineError as error:
        raise ValueError(f"Not a workbook ({error}). Save it again as .xlsx or .csv.") from error
    wanted = [str(sheet) for sheet in several(options.sheet)]
    if not set(wanted) <= set(sheets):
        raise ValueError(f"sheet= must be among {listing(list(sheets))}.")
    tables = {}
    for sheet in wanted or sheets:
        if rows := (cells := sheets[sheet]).head(HEAD_LINES).to_numpy().tolist():
            first, names = find_header(rows, cells.shape[1], options)
            table = frame_table(cells[first:].set_axis(names, axis="columns"))
            sample = first_cells(rows[first:], len(names))
            tables[sheet] = replace(table, sample=sample, name=sheet if wanted[1:] else "")
    likely = [
        sheet
        for sheet, table in tables.items()
        if count_known(table.names, options) > 2 or has_position(table.names)
    ]
    if not wanted and len(likely := likely or list(tables)) > 1:
        raise ValueError(
            f"Several sheets could hold the fixes. Pass sheet={likely}, or some of these."
        )
    return [table for sheet, table in tables.items() if sheet in (wanted or likely)]
