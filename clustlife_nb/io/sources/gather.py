"""The wanted columns of one or many tables, joined end to end and not yet interpreted."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.core.memory import most_bytes
from clustlife_nb.io.options import AXES, FIX_TIME, FROM_FILE_NAME, Options, several
from clustlife_nb.io.parse.cells import is_text, joined_ids
from clustlife_nb.io.parse.columns import find_columns, is_movebank_animal, listing, matching
from clustlife_nb.io.sources.files import naming, open_source
from clustlife_nb.io.sources.headings import track_is_heading
from clustlife_nb.io.sources.points import with_points_split
from clustlife_nb.io.sources.tables import MISSHAPEN, Table, joined
from clustlife_nb.io.sources.wide import ROW, as_long
from clustlife_nb.io.write import unguarded
from clustlife_nb.io.zones import BY_LONGITUDE, stated_clock

BYTES_A_ROW = 50  # Reading takes twice that at its peak.


class Raw(NamedTuple):
    """Columns by role, which cleaning takes out one by one so that their memory is freed."""

    roles: dict[str, pa.ChunkedArray]
    names: dict[str, str]  # each role's column, as the source calls it; and any stated "clock"
    unused: Sequence[str] = ()  # for errors to offer
    sizes: Sequence[int] = ()  # of each file, in rows
    left_out: Mapping[str, int] = {}  # what the source holds beside these rows, by reason
    attrs: Mapping[str, object] = {}


def open_tables(source: object, options: Options) -> list[Table]:
    """Open a source of fixes. A file whose columns cannot be found is refused at once."""

    def is_plain(table: Table) -> bool:
        # Whether `track` is the id is settled later, for all the files together.
        return with_columns(table, replace(options, track_is_heading=True))[0] is table

    return open_source(source, options, is_plain)


def with_columns(table: Table, options: Options) -> tuple[Table, dict[str, int]]:
    """Bring a table to a row for each fix and a column for each axis, and find its columns."""
    with naming(table.path):
        minutes = [table.names[at] for at in matching(table.names, "minutes")]
        if minutes and not any("max" in name.lower() for name in table.names):
            raise ValueError(
                f"Minutes of arc in {listing(minutes)} are not read. Add a sixtieth of them to the "
                "degrees, and drop those columns."
            )
        table = as_long(with_points_split(table, options), options)
        options = options.or_else(table.implied)
        return table, find_columns(table.names, options, table.sample, needs_ids=not table.name)


def gather(tables: Sequence[Table], options: Options) -> Raw:
    """Join the tables, so that date order and id type are settled once for them all."""
    _refuse_too_many(tables)
    if any(track_is_heading(table, options) for table in tables):
        options = replace(options, track_is_heading=True)
    found = [with_columns(table, options) for table in tables]
    _refuse_too_many([table for table, _ in found])  # A wide table has grown.
    raws: list[Raw] = []
    for table, columns in found:
        with naming(table.path):
            raws.append(_load(table, columns, options))
            if _essentials(raws[-1].names) != _essentials(raws[0].names):
                first, this = (listing(list(raw.names.values())) for raw in (raws[0], raws[-1]))
                raise ValueError(
                    f"It has the columns {this}, but the first file has {first}. Read the files "
                    "separately."
                )
    sizes = [len(raw.roles["time"]) for raw in raws]
    names = {role: name for raw in reversed(raws) for role, name in raw.names.items()}
    blanks = [pa.chunked_array([pa.nulls(size)]) for size in sizes]
    roles = {
        role: joined([raw.roles.get(role, blank) for raw, blank in zip(raws, blanks, strict=True)])
        for role in dict.fromkeys(role for raw in raws for role in raw.roles)
    }
    left_out = sum((Counter(raw.left_out) for raw in raws), Counter[str]())
    unused = list(dict.fromkeys(name for raw in raws for name in raw.unused))
    file_sizes = [size for raw in raws for size in raw.sizes]
    return Raw(roles, names, unused, file_sizes, left_out, tables[0].attrs)


def _refuse_too_many(tables: Sequence[Table]) -> None:
    n_rows = sum(table.n_rows for table in tables)
    if n_rows * BYTES_A_ROW > most_bytes():
        raise ValueError(
            f"About {n_rows:,} rows take {n_rows * BYTES_A_ROW / 1e9:,.1f} GB, and there is room "
            f"for {most_bytes() / 1e9:,.1f} GB. Read fewer files at once, or give resample a "
            "Dask DataFrame."
        )


def _essentials(names: dict[str, str]) -> tuple[set[str], str | None]:
    """Give what the parts of a source must share to be read as one: roles, and a clock."""
    roles = {role for role in names if role.startswith(("time", "date", *AXES[:4]))}
    return roles, names.get("clock")


def _load(table: Table, columns: dict[str, int], options: Options) -> Raw:
    loaded, left_out = table.load(sorted(set(columns.values())))
    n_rows = len(loaded[columns["time"]])
    if (misshapen := left_out[MISSHAPEN]) > max(1, n_rows / 100):
        raise ValueError(
            f"{misshapen:,} rows do not fit the {len(table.names)} columns. Name every column, put "
            "quotes round text that holds the delimiter, or pass delimiter=."
        )
    roles = {role: loaded[at] for role, at in columns.items()}
    for role, column in roles.items():
        if role.startswith(("trajectory", "keep", "wearer")):
            roles[role] = unguarded(column) if table.is_text else column
            if is_text(column) and is_movebank_animal(table.names[columns[role]]):  # R's blank
                roles[role] = pc.if_else(pc.equal(column, "NA"), None, roles[role])
        elif pa.types.is_dictionary(column.type):
            roles[role] = column.cast(column.type.value_type)
        elif pa.types.is_nested(column.type):
            name = table.names[columns[role]]
            raise ValueError(f"The column {name!r} holds lists. Name another with {role}=.")

    parts = ["trajectory", *(f"trajectory {n}" for n in range(1, len(several(options.trajectory))))]
    file_ids, sizes = table.file_ids or [table.name], table.sizes or [n_rows]
    file_of_row = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    file_name = pa.DictionaryArray.from_arrays(file_of_row, list(file_ids))
    roles["trajectory"] = joined_ids([roles.pop(p, pa.chunked_array([file_name])) for p in parts])
    names = dict.fromkeys(parts, FROM_FILE_NAME) | {r: table.names[at] for r, at in columns.items()}

    time, zone = roles["time"], table.attrs.get("timezone")
    if zone and pa.types.is_timestamp(time.type) and not time.type.tz:  # UTC, as our own are
        zone = "UTC" if str(zone).endswith(BY_LONGITUDE) else zone  # `resample` finds it anew.
        roles["time"] = time.cast(pa.timestamp(time.type.unit, zone))
    if clock := stated_clock([names[r] for r in names if r.startswith("time")], table.names):
        names["clock"] = clock
    in_use = "trajectory", "time", FIX_TIME, *AXES[:4]
    used = {"", ROW, *(names[role] for role in names if role.startswith(in_use))}
    return Raw(roles, names, [name for name in table.names if name not in used], sizes, left_out)
