"""The wanted columns of one or many tables, joined end to end and not yet interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import Columns, find_columns, listing
from clustlife_nb.io.sources.files import file_ids, naming, open_tables
from clustlife_nb.io.sources.tables import Table
from clustlife_nb.io.sources.text import Header
from clustlife_nb.io.write import unguarded
from clustlife_nb.io.zones import stated_clock

BYTES_A_ROW = 100  # memory at the peak of reading
_FILES_TO_DOUBT = 3  # only in these are the other columns searched for ids


@dataclass
class Raw:
    """Columns by role, which cleaning takes out one by one so that their memory is freed."""

    roles: dict[str, pa.ChunkedArray]
    names: dict[str, str]  # each role's column, as the source calls it; and any stated "clock"
    kept: dict[str, pa.ChunkedArray]
    # The other columns, where ids were taken from file names: one may hold the real ids.
    others: dict[str, pa.ChunkedArray] = field(default_factory=dict)
    misshapen: int = 0


def gather_files(paths: list[Path], options: Options) -> Raw:
    """Join the files, so that date order and id type are settled once for them all."""
    found = []
    seen: dict[str, Header] = {}
    for path, file_id in zip(paths, file_ids(paths), strict=True):
        with naming(path):
            for table in open_tables(path, options, seen):
                name = (
                    f"{file_id}/{table.sheet}"
                    if table.sheet and paths[1:]
                    else table.sheet or file_id
                )
                found.append((path, name, table, find_columns(table.names, options)))
    if not found:
        raise ValueError(
            f"There are no rows in {listing([p.name for p in paths])}. Check the export."
        )
    _check_size(sum(table.n_rows for _, _, table, _ in found))

    raws: list[Raw] = []
    for path, name, table, columns in found:
        with naming(path):
            if len(raws) >= _FILES_TO_DOUBT:
                columns = replace(columns, others={})
            raws.append(gather(table, columns, options, name))
            if _shape(raws[-1]) != _shape(raws[0]):
                raise ValueError(
                    f"Has {listing(list(raws[-1].names.values()))} where {found[0][0].name} has "
                    f"{listing(list(raws[0].names.values()))}. Name the columns, or read apart."
                )
    sizes = [len(raw.roles["time"]) for raw in raws]
    return Raw(
        _join([raw.roles for raw in raws], sizes),
        raws[0].names,
        _join([raw.kept for raw in raws], sizes),
        _join([raw.others for raw in raws], sizes),
        sum(raw.misshapen for raw in raws),
    )


def _shape(raw: Raw) -> tuple[set[str], str | None]:
    """What files must share to be read as one."""
    return raw.roles.keys() - {"visible"}, raw.names.get("clock")


def gather(table: Table, columns: Columns, options: Options, name: str | None = None) -> Raw:
    """Load a table's columns. Its `name` is the id if no column holds one."""
    lacks_ids = "trajectory" not in columns.roles
    if lacks_ids and name is None:
        raise ValueError(
            f"Found no column of ids among {listing(table.names)}. Name it with trajectory=."
        )
    in_doubt = lacks_ids and options.trajectory is None and options.format is None
    groups = columns.roles, columns.kept, columns.others if in_doubt else {}
    positions = sorted({at for group in groups for at in group.values()})
    arrays, misshapen = table.load(positions)
    loaded = dict(zip(positions, arrays, strict=True))
    if table.is_text:
        texts = {columns.roles.get("trajectory"), *columns.kept.values()}
        loaded |= {at: unguarded(loaded[at]) for at in loaded.keys() & texts}
    roles, kept, others = ({key: loaded[at] for key, at in group.items()} for group in groups)
    n_rows = len(roles["time"])
    if misshapen > max(1, n_rows / 100):
        raise ValueError(
            f"{misshapen:,} rows do not fit the {len(table.names)} columns. Name every column, put "
            "quotes round text that holds the delimiter, or pass delimiter=."
        )
    if lacks_ids:
        ids = pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int32), [name])
        roles["trajectory"] = pa.chunked_array([ids])
    names = {role: table.names[at] for role, at in columns.roles.items()}
    times = [name for role, name in names.items() if role.startswith("time")]
    if clock := stated_clock(times, table.names):
        names["clock"] = clock
    return Raw(roles, names, kept, others, misshapen)


def _join(
    tables: Sequence[dict[str, pa.ChunkedArray]], sizes: list[int]
) -> dict[str, pa.ChunkedArray]:
    joined = {}
    for key in dict.fromkeys(key for table in tables for key in table):
        kinds = {table[key].type for table in tables if key in table}
        kind = kinds.pop() if len(kinds) == 1 else pa.string()
        chunks: list[pa.Array] = []
        for table, size in zip(tables, sizes, strict=True):
            chunks += table[key].cast(kind).chunks if key in table else [pa.nulls(size, kind)]
        joined[key] = pa.chunked_array(chunks, kind)
    return joined


def _check_size(n_rows: int) -> None:
    import psutil

    memory = psutil.virtual_memory().total
    if n_rows * BYTES_A_ROW > memory:
        raise ValueError(
            f"About {n_rows:,} rows need {n_rows * BYTES_A_ROW / 1e9:,.0f} GB to read, and this "
            f"machine has {memory / 1e9:,.0f} GB. Read fewer files at once, or give resample a "
            "Dask DataFrame."
        )
