"""Clean a Dask DataFrame as `read` would clean it whole, though no process holds it.

Repeats, spikes and intervals can only be judged with all of a trajectory's rows at hand. So the
raw rows are first sorted into buckets of whole trajectories, and each bucket is cleaned as a
table of its own. Ids and kept values travel as numbers, so that their types are decided once for
all.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.dataset.dask.partitioned import Partitioned
from clustlife_nb.extras import require
from clustlife_nb.io.choices import with_better_columns
from clustlife_nb.io.clean import TOTALS, clean, interval_summary
from clustlife_nb.io.fixes import dates_in, gather_frame, joined_attrs, with_date_order
from clustlife_nb.io.options import FROM_FILE_NAME, Options, several
from clustlife_nb.io.parse.cells import as_categorical, known_ids, parse_ids, parse_kept
from clustlife_nb.io.read import read
from clustlife_nb.io.report import Report, review
from clustlife_nb.io.sources.files import PARQUET, list_files, open_source
from clustlife_nb.io.sources.gather import Raw, with_columns
from clustlife_nb.resampling.fleet import Fleet, Tracks, axes_in, tracks_of
from clustlife_nb.resampling.kept import Levels, encode

if TYPE_CHECKING:
    import dask.dataframe as dd

_BUCKET_ROWS = 500_000


class _Survey(NamedTuple):
    """What a partition has to say in the decisions that need all the rows."""

    counts: pd.Series  # of rows, by id
    last_id: str | None  # None if it has no row
    dates: list[str]
    kept: dict[str, pa.Array]  # each column's distinct values; none of floats


class _Rows(NamedTuple):
    """The raw rows that one partition has for one bucket."""

    roles: pa.Table
    kept: pa.Table
    names: dict[str, str]


class _Summary(NamedTuple):
    """What the whole needs to know of a clean bucket."""

    first_fix: pd.DataFrame  # with the bucket's attrs; no row if it is empty
    numbers: Array  # of its trajectories


def read_lazily(source: Sequence[str | Path] | str | Path, **reading: Any) -> Fleet | pd.DataFrame:
    """As `read`, for `resample`. Parquet files with a column of ids are read by Dask's workers."""
    options = Options(**reading)
    paths = list_files(source, options.format)
    is_parquet = options.format is None and all(path.suffix.lower() in PARQUET for path in paths)
    if is_parquet and FROM_FILE_NAME not in several(options.trajectory):
        (table,) = open_source(paths[0], options)
        if not table.implied and "trajectory" in with_columns(table, options)[1].roles:
            return fleet_of_partitions(_read_parquet(paths), options)
    return read(paths, **reading)


def fleet_of_partitions(table: dd.DataFrame, options: Options) -> Fleet:
    """The fleet of a Dask DataFrame with raw columns, in any order of rows. It is read twice."""
    first = Partitioned(table.partitions[:1], partial(gather_frame, options=options))
    (better,) = first.map(partial(with_better_columns, options=options)).compute("Reading ids")
    partitions = Partitioned(table, partial(gather_frame, options=better))
    surveys = partitions.map(_survey).compute("Reading ids")
    options = with_date_order(options, chain.from_iterable(survey.dates for survey in surveys))
    counts = _rows_by_id(surveys)
    ids = counts.index.tolist()
    # Two spellings of one number, such as 7 and 7.0, may be one trajectory.
    numbers = as_categorical(np.arange(len(ids)), ids).codes.astype(np.int64)
    rows_before = offsets_of(np.bincount(numbers, counts, 1).astype(np.int64))[:-1]
    buckets = np.unique(rows_before // _BUCKET_ROWS, return_inverse=True)[1]

    codes, levels = _kept_codes(surveys)
    split = partial(_split_by_bucket, pd.Series(numbers, counts.index), buckets, codes)
    raw = partitions.shuffle(split, int(buckets[-1]) + 1, "Sorting by trajectory")
    cleaned = raw.map(partial(_clean_bucket, options)).persist("Cleaning")
    summaries = cleaned.map(_summarise).compute("Counting fixes")

    attrs = joined_attrs([summary.first_fix for summary in summaries])
    report = cast("Report", attrs["quality"])
    review(report, options, lambda number: ids[np.argmax(numbers == number)])
    filled = [place for place, summary in enumerate(summaries) if len(summary.first_fix)]
    cleaned = Partitioned(cleaned.table.partitions[filled], cleaned.load)
    fleet = _as_fleet(cleaned, [summaries[place] for place in filled], ids, numbers, levels)
    report["intervals"] = interval_summary(fleet.intervals, fleet.datetimes)
    fleet.attrs.update(attrs)
    return fleet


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


def _survey(raw: Raw) -> _Survey:
    codes, ids = parse_ids(raw.roles["trajectory"])
    n_rows = np.bincount(codes + 1, minlength=len(ids) + 1)[1:]
    counts = pd.Series(n_rows, pd.Index(ids, dtype="str"))
    last_id = [*ids, ""][codes[-1]] if len(codes) else None
    kept = {
        name: (column[:0] if pa.types.is_floating(column.type) else column).unique()
        for name, column in raw.kept.items()
    }
    return _Survey(counts[counts > 0], last_id, dates_in(raw), kept)


def _kept_codes(surveys: list[_Survey]) -> tuple[dict[str, pd.Series], dict[str, Levels]]:
    """For the kept columns, the number that stands for each raw value, and their levels."""
    surveys = [survey for survey in surveys if survey.last_id is not None] or surveys
    codes, levels = {}, {}
    for name in surveys[0].kept:
        values = _joined([pa.table({name: survey.kept[name]}) for survey in surveys])[name]
        values = pa.chunked_array([values.unique()])
        numbers, levels[name] = encode(parse_kept(values))
        if not pa.types.is_floating(values.type):
            codes[name] = pd.Series(numbers, values.to_pandas())
    return codes, levels


def _rows_by_id(surveys: list[_Survey]) -> pd.Series:
    """How many rows each id has. A last row of totals is no trajectory's."""
    counts: pd.Series = pd.concat([survey.counts for survey in surveys]).groupby(level=0).sum()
    counts = counts[counts.index.isin(known_ids(counts.index.tolist()))]
    last = next((survey.last_id for survey in surveys[::-1] if survey.last_id is not None), "")
    return counts.drop(last) if last.lower() in TOTALS and counts[last] == 1 else counts


def _split_by_bucket(
    numbers: pd.Series, buckets: Array, kept_codes: dict[str, pd.Series], raw: Raw
) -> dict[int, _Rows]:
    """A partition's rows for each bucket. Those without an id go to the last, to be counted."""
    codes, ids = parse_ids(raw.roles["trajectory"])
    number = np.append(numbers.reindex(ids, fill_value=-1).to_numpy(), -1)[codes]
    raw.roles["trajectory"] = pa.chunked_array([pa.array(number, mask=number < 0)])
    for name, code_of in kept_codes.items():
        raw.kept[name] = pa.chunked_array([raw.kept[name].to_pandas().map(code_of).to_numpy(float)])
    bucket = buckets[number]
    order, offsets = np.argsort(bucket, kind="stable"), offsets_of(np.bincount(bucket, None, 1))
    pieces = {}
    for target in np.union1d(np.flatnonzero(np.diff(offsets)), [0]).tolist():
        rows = order[offsets[target] : offsets[target + 1]]
        roles, kept = ({k: v.take(rows) for k, v in part.items()} for part in (raw.roles, raw.kept))
        pieces[target] = _Rows(pa.table(roles), pa.table(kept), raw.names)
    return pieces


def _clean_bucket(options: Options, pieces: list[_Rows]) -> pd.DataFrame:
    # An empty partition may have other types.
    roles, kept, names = zip(*([piece for piece in pieces if piece.roles] or pieces), strict=True)
    return clean(Raw(roles=_joined(roles), names=dict(names[0]), kept=_joined(kept)), options)


def _joined(tables: Sequence[pa.Table]) -> dict[str, pa.ChunkedArray]:
    table = pa.concat_tables(tables, promote_options="permissive")
    return dict(zip(table.column_names, table.columns, strict=True))


def _summarise(fixes: pd.DataFrame) -> _Summary:
    return _Summary(fixes.nsmallest(1, "time"), fixes["trajectory"].cat.categories.to_numpy())


def _as_fleet(
    cleaned: Partitioned[pd.DataFrame],
    summaries: list[_Summary],
    ids: list[str],
    numbers: Array,
    kept: dict[str, Levels],
) -> Fleet:
    firsts = [summary.first_fix for summary in summaries]
    if len({(axes_in(fix), fix["time"].dtype.kind == "M") for fix in firsts}) > 1:
        raise ValueError(
            "Some trajectories seem to have dates and others plain numbers, or only some a z. "
            "Say what holds for all with time_format=, or with x=, y= and perhaps z=."
        )

    # Only the ids that still have a fix are on the axis, and have a say in its type.
    used = np.flatnonzero(np.isin(numbers, np.concatenate([s.numbers for s in summaries])))
    named = as_categorical(used, ids)
    places = np.zeros(len(ids), np.int64)
    places[numbers[used]] = named.codes
    return Fleet(
        cleaned.map(partial(_as_tracks, places)),
        named.categories,
        axes_in(firsts[0]),
        np.result_type(*(fix["time"].to_numpy() for fix in firsts)),
        kept,
        {},
    )


def _as_tracks(places: Array, fixes: pd.DataFrame) -> Tracks:
    tracks, _ = tracks_of(fixes)
    return tracks._replace(trajectory=places[fixes["trajectory"].cat.categories])
