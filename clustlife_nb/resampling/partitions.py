"""Clean a Dask DataFrame as `read` would clean it whole, though no process holds it.

Repeats, spikes and intervals can only be judged with all of a trajectory's rows at hand. So the
raw rows are first sorted into buckets of whole trajectories, and each bucket is cleaned as a
table of its own. Ids and kept values travel as numbers, so that their types are decided once for
all.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.datamodel.dask.partitioned import Partitioned
from clustlife_nb.extras import require
from clustlife_nb.io.choices import best_reading
from clustlife_nb.io.clean import clean, interval_summary
from clustlife_nb.io.deployments import Periods, periods_of
from clustlife_nb.io.options import FROM_FILE_NAME, Options, several
from clustlife_nb.io.parse.cells import (
    as_categorical,
    is_text,
    known_ids,
    parse_ids,
    parse_kept,
    spelt,
)
from clustlife_nb.io.parse.dates import DATE_IN_DIGITS, date_order
from clustlife_nb.io.read import read
from clustlife_nb.io.report import Outcome, by_count
from clustlife_nb.io.sifting import TOTALS
from clustlife_nb.io.signs import Signs
from clustlife_nb.io.sources.files import PARQUET, list_files, open_source
from clustlife_nb.io.sources.gather import Raw, gather, with_columns
from clustlife_nb.io.sources.tables import frame_table
from clustlife_nb.io.zones import joined_zone
from clustlife_nb.resampling.fleet import Fleet, Tracks, axes_in, tracks_of
from clustlife_nb.resampling.kept import Levels, encode

if TYPE_CHECKING:
    import dask.dataframe as dd

_BUCKET_ROWS = 500_000
_WITH_MARKS = r"^[^A-Za-z:]*\d(,\d[^A-Za-z:]*$|\.\d{3}\.\d{3})"


class _Survey(NamedTuple):
    """What a partition has to say in the decisions that need all the rows."""

    names: dict[str, str]
    counts: pd.Series  # of rows, by id
    last_id: str | None  # None if it has no row
    dates: list[str]  # those whose order of day and month is open
    kept: dict[str, pa.Array]  # each column's distinct values; none of floats


class _Cleaned(NamedTuple):
    """Clean buckets, in which numbers stand for the ids."""

    buckets: Partitioned[tuple[pd.DataFrame, Outcome]]
    firsts: list[pd.DataFrame]  # each one's earliest fix, if any, with its attrs and categories
    ids: list[str]
    numbers: Array
    levels: dict[str, Levels]
    outcome: Outcome


def read_lazily(source: Sequence[str | Path] | str | Path, **reading: Any) -> Fleet | pd.DataFrame:
    """As `read`, for `resample`. Parquet files with a column of ids are read by Dask's workers."""
    options = Options(**reading)
    paths = list_files(source, options.format)
    is_parquet = options.format is None and all(path.suffix.lower() in PARQUET for path in paths)
    if is_parquet and FROM_FILE_NAME not in several(options.trajectory):
        (table,) = open_source(paths[0], options)
        if not table.implied and "trajectory" in with_columns(table, options)[1]:
            return fleet_of_partitions(_read_parquet(paths), options)
    return read(paths, **reading)


def fleet_of_partitions(table: dd.DataFrame, options: Options) -> Fleet:
    """The fleet of a Dask DataFrame with raw columns, in any order of rows. It is read twice."""
    buckets, firsts, ids, numbers, levels, outcome = best_reading(partial(_clean, table), options)
    filled = [place for place, first in enumerate(firsts) if len(first)]
    buckets = Partitioned(buckets.table.partitions[filled], buckets.load)
    firsts = [firsts[place] for place in filled]

    # Only the ids that still have a fix are on the axis, and have a say in its type.
    present = np.concatenate([first["trajectory"].cat.categories for first in firsts])
    used = np.flatnonzero(np.isin(numbers, present))
    named, places = as_categorical(used, ids), np.zeros(len(ids), np.int64)
    places[numbers[used]] = named.codes
    times = [first["time"].to_numpy() for first in firsts]
    attrs: dict[Hashable, Any] = {**firsts[0].attrs, "quality": outcome.report}
    if "timezone" in attrs:
        zones = [first.attrs["timezone"] for first in firsts]
        attrs["timezone"] = joined_zone(zones, [pd.Timestamp(time[0]) for time in times])
    parts, axes = buckets.map(partial(_as_tracks, places)), axes_in(firsts[0])
    fleet = Fleet(parts, named.categories, axes, np.result_type(*times), levels, attrs)
    outcome.report["intervals"] = interval_summary(fleet.intervals, fleet.datetimes)
    return fleet


def _clean(table: dd.DataFrame, options: Options) -> tuple[_Cleaned, Outcome]:
    partitions = Partitioned(table, lambda frame: gather([frame_table(frame)], options))
    surveys = partitions.map(partial(_survey, options)).compute("Reading ids")
    surveys = [survey for survey in surveys if survey.last_id is not None] or surveys
    _refuse_differences([survey.names for survey in surveys])
    dates = pd.Series(sorted({date for survey in surveys for date in survey.dates}), dtype="str")
    cleaning = options if options.time_format else replace(options, date_order=date_order(dates))
    counts = _rows_by_id(surveys)
    ids = counts.index.tolist()
    # Two spellings of one number, such as 7 and 7.0, may be one trajectory.
    named = as_categorical(np.arange(len(ids)), ids)
    numbers = named.codes.astype(np.int64)
    rows_before = offsets_of(np.bincount(numbers, counts, 1).astype(np.int64))[:-1]
    bucket_of = np.unique(rows_before // _BUCKET_ROWS, return_inverse=True)[1]

    if (periods := periods_of(options, ids, surveys[0].names)) is not None:
        number_of = dict(zip(map(spelt, ids), map(str, numbers), strict=True))
        periods = periods._replace(ids=[number_of.get(id, "") for id in periods.ids])

    codes, levels = _kept_codes(surveys)
    split = partial(_split_by_bucket, pd.Series(numbers, counts.index), bucket_of, codes)
    raw = partitions.shuffle(split, int(bucket_of[-1]) + 1, "Sorting by trajectory")
    buckets = raw.map(partial(_clean_bucket, cleaning, periods)).persist("Cleaning")
    found = buckets.map(lambda part: (part[0].nsmallest(1, "time"), part[1]))
    firsts, outcomes = zip(*found.compute("Counting fixes"), strict=True)
    outcome = _joined_outcome(outcomes, named.categories)
    return _Cleaned(buckets, list(firsts), ids, numbers, levels, outcome), outcome


def _joined_outcome(outcomes: Sequence[Outcome], ids: pd.Index) -> Outcome:
    reports = [outcome.report for outcome in outcomes]
    # A bucket without fixes shows little of how its columns are to be read.
    telling = [outcome for outcome in outcomes if outcome.n_fixes] or outcomes[:1]
    _refuse_differences([outcome.report["columns"] for outcome in telling])
    report = telling[0].report.copy()
    report["rows"] = sum(part["rows"] for part in reports)
    report["dropped"] = by_count(part["dropped"] for part in reports)
    missed = {spelt(str(ids[int(n)])): v for part in reports for n, v in part["missed"].items()}
    report["missed"] = dict(sorted(missed.items()))
    emptied = (spelt(str(ids[int(n)])) for part in reports for n in part["undeployed"])
    report["undeployed"] = sorted(emptied)
    signs = Signs(*(reduce(add, parts) for parts in zip(*(o.signs for o in outcomes), strict=True)))
    names: dict[object, object] = dict(enumerate(ids))
    signs = signs._replace(
        leaping=[names[number] for number in signs.leaping],
        doubled=[names[number] for number in signs.doubled],
        periods=[(*period[:3], names[period[3]]) for period in signs.periods],
    )
    return Outcome(report, signs, telling[0].unused)


def _refuse_differences(readings: list[dict[str, str]]) -> None:
    """Refuse parts whose cells have led to different readings, where `read` would make one."""
    if other := next((names for names in readings if names != readings[0]), None):
        roles = ", ".join(sorted({role for role, _ in other.items() ^ readings[0].items()}))
        raise ValueError(
            f"The parts of the table would be read in different ways ({roles}). Say how to read "
            "them all: give the unit of time with time_format=, or the axes with x= and y=. "
            "Write south and west as negative numbers."
        )


def _read_parquet(paths: list[Path]) -> dd.DataFrame:
    """In partitions of about a bucket's rows. Dask goes by bytes, which compression makes few."""
    import pyarrow.parquet

    layout = pyarrow.parquet.read_metadata(max(paths, key=lambda path: path.stat().st_size))
    return require("dask.dataframe", "dask").read_parquet(
        [str(path.resolve()) for path in paths],
        index=False,
        dtype_backend="pyarrow",  # Or one missing id would turn the others into floats.
        dataset={"partitioning": None},  # Folders' names are no columns to `read`.
        split_row_groups=max(1, _BUCKET_ROWS * layout.num_row_groups // max(layout.num_rows, 1)),
    )


def _survey(options: Options, raw: Raw) -> _Survey:
    codes, ids = parse_ids(raw.roles["trajectory"])
    n_rows = np.bincount(codes + 1, minlength=len(ids) + 1)[1:]
    counts = pd.Series(n_rows, pd.Index(ids, dtype="str"))
    dates, kept = [], {}
    for role, column in raw.roles.items():
        if role.startswith("keep"):
            kept[role] = (column[:0] if pa.types.is_floating(column.type) else column).unique()
        elif role in ("date", "time", "x", "y", "z") and is_text(column):
            cells = column.unique()
            found = pc.extract_regex(cells, rf'^[\s"]*(?P<date>{DATE_IN_DIGITS})(?:\D|$)')
            dates += found.flatten()[0].drop_null().unique().to_pylist()
            unclear = cells.filter(pc.match_substring_regex(cells, _WITH_MARKS))
            if len(unclear) and options.decimal is None:
                raise ValueError(
                    f"Dask cannot tell the decimal mark of {raw.names[role]!r}, because it reads "
                    "only a part of the column at a time. The column has numbers such as "
                    f"'{unclear[0]}'. Pass decimal=',' or decimal='.'."
                )
    last_id = [*ids, ""][codes[-1]] if len(codes) else None
    return _Survey(raw.names, counts[counts > 0], last_id, dates, kept)


def _kept_codes(surveys: list[_Survey]) -> tuple[dict[str, pd.Series], dict[str, Levels]]:
    """For the kept columns, the number that stands for each raw value, and their levels."""
    codes, levels = {}, {}
    for role in surveys[0].kept:
        values = _joined([{role: survey.kept[role]} for survey in surveys])[role]
        values = pa.chunked_array([values.unique()])
        numbers, levels[surveys[0].names[role]] = encode(parse_kept(values))
        if not pa.types.is_floating(values.type):
            codes[role] = pd.Series(numbers, values.to_pandas())
    return codes, levels


def _rows_by_id(surveys: list[_Survey]) -> pd.Series:
    """How many rows each id has. A last row of totals is no trajectory's."""
    counts: pd.Series = pd.concat([survey.counts for survey in surveys]).groupby(level=0).sum()
    counts = counts[counts.index.isin(known_ids(counts.index.tolist()))]
    last = surveys[-1].last_id or ""
    return counts.drop(last) if last.lower() in TOTALS and counts[last] == 1 else counts


def _split_by_bucket(
    numbers: pd.Series, buckets: Array, kept_codes: dict[str, pd.Series], raw: Raw
) -> dict[int, Raw]:
    """A partition's rows for each bucket. Those without an id go to the last, to be counted."""
    codes, ids = parse_ids(raw.roles["trajectory"])
    number = np.append(numbers.reindex(ids, fill_value=-1).to_numpy(), -1)[codes]
    raw.roles["trajectory"] = pa.chunked_array([pa.array(number, mask=number < 0)])
    for role, code_of in kept_codes.items():
        raw.roles[role] = pa.chunked_array(
            [raw.roles[role].to_pandas().map(code_of).to_numpy(float)]
        )
    bucket = buckets[number]
    order, offsets = np.argsort(bucket, kind="stable"), offsets_of(np.bincount(bucket, None, 1))
    pieces = {}
    for target in np.union1d(np.flatnonzero(np.diff(offsets)), [0]).tolist():
        rows = order[offsets[target] : offsets[target + 1]]
        roles = {role: column.take(rows) for role, column in raw.roles.items()}
        pieces[target] = Raw(roles, raw.names, raw.unused)
    return pieces


def _clean_bucket(
    options: Options, periods: Periods | None, pieces: list[Raw]
) -> tuple[pd.DataFrame, Outcome]:
    # An empty partition may have other types.
    pieces = [piece for piece in pieces if len(piece.roles["time"])] or pieces
    roles = _joined([piece.roles for piece in pieces])
    return clean(Raw(roles, dict(pieces[0].names), pieces[0].unused), options, periods)


def _joined(parts: Sequence[dict[str, pa.ChunkedArray]]) -> dict[str, pa.ChunkedArray]:
    table = pa.concat_tables(map(pa.table, parts), promote_options="permissive")
    return dict(zip(table.column_names, table.columns, strict=True))


def _as_tracks(places: Array, bucket: tuple[pd.DataFrame, Outcome]) -> Tracks:
    tracks, _ = tracks_of(bucket[0])
    return tracks._replace(trajectory=places[bucket[0]["trajectory"].cat.categories])
