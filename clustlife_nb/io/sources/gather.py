"""The wanted columns of one or many tables, joined end to end and not yet interpreted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from clustlife_nb.io.options import FROM_FILE_NAME, Options, several
from clustlife_nb.io.parse.cells import joined_ids, with_hemisphere
from clustlife_nb.io.parse.columns import Columns, find_columns, listing, matching
from clustlife_nb.io.sources.files import naming
from clustlife_nb.io.sources.points import with_points_split
from clustlife_nb.io.sources.tables import Table, joined
from clustlife_nb.io.sources.wide import as_long
from clustlife_nb.io.write import unguarded
from clustlife_nb.io.zones import stated_clock

BYTES_A_ROW = 100  # memory at the peak of reading
Named = dict[str, pa.ChunkedArray]


@dataclass
class Raw:
    """Columns by role, which cleaning takes out one by one so that their memory is freed."""

    roles: Named
    names: dict[str, str]  # each role's column, as the source calls it; and any stated "clock"
    kept: Named
    spare: Named = field(default_factory=dict)  # those that may fit a role better
    unused: Sequence[str] = ()  # for errors to offer
    sizes: Sequence[int] = ()  # of each file, in rows
    misshapen: int = 0
    attrs: Mapping[str, object] = field(default_factory=dict)


def with_columns(table: Table, options: Options) -> tuple[Table, Columns]:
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
    found = [with_columns(table, options) for table in tables]
    _check_size(sum(table.n_rows for table, _ in found))
    raws: list[Raw] = []
    for table, columns in found:
        with naming(table.path):
            raws.append(_load(table, columns, options))
            if _shape(raws[-1]) != _shape(raws[0]):
                first = getattr(tables[0].path, "name", "")
                raise ValueError(
                    f"Has {listing(list(raws[-1].names.values()))} where {first} has "
                    f"{listing(list(raws[0].names.values()))}. Name the columns, or read apart."
                )
    sizes = [len(raw.roles["time"]) for raw in raws]
    return Raw(
        _join([raw.roles for raw in raws], sizes),
        {role: name for raw in reversed(raws) for role, name in raw.names.items()},
        _join([raw.kept for raw in raws], sizes),
        _join([raw.spare for raw in raws], sizes),
        raws[0].unused,
        sizes if tables[0].name else (),
        sum(raw.misshapen for raw in raws),
        tables[0].attrs,
    )


def _load(table: Table, columns: Columns, options: Options) -> Raw:
    groups = columns.roles, columns.kept, columns.spare
    positions = sorted({at for group in groups for at in group.values()})
    loaded, misshapen = table.load(positions)
    n_rows = len(loaded[positions[0]])
    if misshapen > max(1, n_rows / 100):
        raise ValueError(
            f"{misshapen:,} rows do not fit the {len(table.names)} columns. Name every column, put "
            "quotes round text that holds the delimiter, or pass delimiter=."
        )
    for role, at in [*columns.roles.items(), *(("keep", at) for at in columns.kept.values())]:
        if table.is_text and role.startswith(("trajectory", "keep")):
            loaded[at] = unguarded(loaded[at])
    roles, kept, spare = ({key: loaded[at] for key, at in group.items()} for group in groups)
    names = {role: table.names[at] for role, at in columns.roles.items()}
    if "twin" in roles and not roles.pop("twin").equals(roles["time"]):
        raise ValueError(
            f"Two columns called {names['time']!r} differ. Choose one by its position, as in "
            f"time={columns.roles['time']} or time={columns.roles['twin']}."
        )
    for axis in "lon", "lat":
        if (letters := roles.pop(f"{axis} side", None)) is not None:
            roles[axis] = with_hemisphere(roles[axis], letters, axis)
            if roles[axis] is loaded[columns.roles[axis]]:
                del names[f"{axis} side"]

    parts = ["trajectory", *(f"trajectory {n}" for n in range(1, len(several(options.trajectory))))]
    repeated = pa.DictionaryArray.from_arrays(np.zeros(n_rows, np.int32), [table.name])
    file_name = pa.chunked_array([repeated])
    roles["trajectory"] = joined_ids([roles.pop(part, file_name) for part in parts])
    names = dict.fromkeys(parts, FROM_FILE_NAME) | names
    names.pop("twin", None)

    time, zone = roles["time"], table.attrs.get("timezone")
    if zone and pa.types.is_timestamp(time.type) and not time.type.tz:  # UTC, as our own are
        roles["time"] = time.cast(pa.timestamp(time.type.unit, zone))
    times = [name for role, name in names.items() if role.startswith("time")]
    if clock := stated_clock(times, table.names):
        names["clock"] = clock
    unused = [name for name in table.names if name and name not in names.values()]
    return Raw(roles, names, kept, spare, unused, misshapen=misshapen)


def _shape(raw: Raw) -> tuple[set[str], str | None]:
    """Give what files must share to be read as one."""
    return raw.roles.keys() - {"visible", "z"}, raw.names.get("clock")


def _join(tables: Sequence[Named], sizes: list[int]) -> Named:
    blanks = [pa.chunked_array([pa.nulls(size)]) for size in sizes]
    return {
        key: joined([table.get(key, blank) for table, blank in zip(tables, blanks, strict=True)])
        for key in dict.fromkeys(key for table in tables for key in table)
    }


def _check_size(n_rows: int) -> None:
    import psutil

    memory = psutil.virtual_memory().total
    if n_rows * BYTES_A_ROW > memory:
        raise ValueError(
            f"About {n_rows:,} rows need {n_rows * BYTES_A_ROW / 1e9:,.0f} GB to read, and this "
            f"machine has {memory / 1e9:,.0f} GB. Read fewer files at once, or give resample a "
            "Dask DataFrame."
        )
