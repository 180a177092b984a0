"""Tables whose header is known and whose rows are yet to be loaded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from clustlife_nb.extras import require
from clustlife_nb.io.options import Column, Options, several
from clustlife_nb.io.parse.columns import count_known, listing
from clustlife_nb.io.sources.header import HEAD_LINES, find_header, first_cells, stacked_names

Loaded = tuple[dict[int, pa.ChunkedArray], int]


@dataclass(frozen=True)
class Table:
    """`load` gives the wanted columns by position, and how many rows did not fit the header."""

    names: list[str]
    sample: list[str]  # each column's first cell that is not blank
    n_rows: int  # for text files, an estimate
    load: Callable[[list[int]], Loaded]
    path: Path | None = None
    name: str = ""  # the id, where no column holds one
    is_text: bool = False
    implied: Mapping[str, Column] = field(default_factory=dict)  # roles that the format fixes
    attrs: Mapping[str, object] = field(default_factory=dict)  # as those of fixes


def frame_table(frame: pd.DataFrame) -> Table:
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
        return {at: _to_arrow(columns[at]) for at in positions}, 0

    sample = [str(next(iter(column.head(HEAD_LINES).dropna()), "")) for column in columns]
    known = ("timezone", "length_units", "guessed_xy")
    attrs = {key: frame.attrs[key] for key in known if key in frame.attrs}
    return Table(names, sample, len(frame), load, attrs=attrs)


def _to_arrow(column: pd.Series) -> pa.ChunkedArray:
    # Python objects may be of mixed types or zones, so they are read as their text would be.
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype("str")
    return pa.table({"values": column})["values"]


def joined(columns: Sequence[pa.ChunkedArray]) -> pa.ChunkedArray:
    """Put columns end to end, as text if their types differ."""
    kinds = {column.type for column in columns} - {pa.null()} or {pa.string()}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    return pa.chunked_array([chunk for each in columns for chunk in each.cast(kind).chunks], kind)


def parquet_table(path: Path) -> Table:
    """Open a Parquet file, of which only the wanted columns are read."""
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        names, n_rows = file.schema_arrow.names, file.metadata.num_rows
        head = next(file.iter_batches(HEAD_LINES), None)

    def load(positions: list[int]) -> Loaded:
        with pyarrow.parquet.ParquetFile(path) as file:
            table = file.read([names[at] for at in positions])
        return {at: table[names[at]] for at in positions}, 0

    sample = [
        str([*head[name].drop_null()[:1].to_pylist(), ""][0]) if head else "" for name in names
    ]
    return Table(names, sample, n_rows, load)


def excel_tables(path: Path, options: Options) -> list[Table]:
    """Open the sheets that `sheet=` names, or else the one sheet that holds fixes."""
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
    tables = {}
    for sheet, cells in sheets.items():
        if len(cells):
            rows = cells.head(HEAD_LINES).to_numpy().tolist()
            first, names = find_header(rows, cells.shape[1], options)
            table = frame_table(cells[first:].set_axis(names, axis="columns"))
            sample = first_cells(rows[first:], len(names))
            tables[sheet] = replace(table, sample=sample, name=str(sheet) if wanted[1:] else "")
    if not wanted:
        tables = {s: t for s, t in tables.items() if count_known(t.names, options) > 2} or tables
        if len(tables) > 1:
            raise ValueError(
                f"The sheets {listing(list(tables))} fit equally. Pass sheet= with one or several."
            )
    return list(tables.values())
