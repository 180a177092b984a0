"""Clean a Dask DataFrame as `read` would clean it whole, though no process holds it.

Repeats, spikes and intervals can only be judged with all of a trajectory's rows at hand. So the
raw rows are first sorted into buckets of whole trajectories, and each bucket is cleaned as a
table of its own. Ids travel as numbers, so that their type is decided once for all.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.clock import intervals
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of
from clustlife_nb.dataset.dask.exchange import exchange, set_aside
from clustlife_nb.dataset.dask.tasks import Tasks
from clustlife_nb.extras import require
from clustlife_nb.io.clean import MOST_INTERVALS, clean, interval_summary
from clustlife_nb.io.fixes import gather_frame, tell_dropped
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.cells import as_categorical, parse_ids
from clustlife_nb.io.parse.columns import find_columns
from clustlife_nb.io.read import read
from clustlife_nb.io.report import check_counts
from clustlife_nb.io.sources.files import list_files, naming
from clustlife_nb.io.sources.gather import Raw
from clustlife_nb.io.sources.tables import parquet_table
from clustlife_nb.resampling.fleet import Fleet, Tracks, axes_in, first_kept, tracks_of

_BUCKET_ROWS = 500_000


class _Rows(NamedTuple):
    """Some raw rows. Dask can weigh a tuple of tables, and so knows when to move them to disk."""

    roles: pa.Table
    kept: pa.Table
    names: dict[str, str]


class _Summary(NamedTuple):
    """What the whole needs to know of a clean bucket."""

    n_fixes: int
    first_fix: pd.DataFrame  # with the bucket's attrs; no row if it is empty
    kept: pd.DataFrame  # indexed by the numbers of its trajectories


def read_lazily(source: Any, **reading: Any) -> Fleet | pd.DataFrame:
    """As `read`, for `resample`. Parquet files with a column of ids are read by Dask's workers."""
    options = Options(**reading)
    paths = list_files(source, options.format)
    if options.format is None and all(path.suffix.lower() in (".parquet", ".pq") for path in paths):
        with naming(paths[0]):
            roles = find_columns(parquet_table(paths[0]).names, options).roles
        if "trajectory" in roles:
            return fleet_of_partitions(_read_parquet(paths), options)
    return read(paths, **reading)


def fleet_of_partitions(table: Any, options: Options) -> Fleet:
    """Of a Dask DataFrame with raw columns, in any order of rows. It is read twice."""
    partitions = Tasks.of_partitions(table)
    counts = pd.concat(partitions.map(partial(_count_ids, options)).compute("Reading ids"))
    counts = counts.groupby(level=0).sum()
    ids = counts.index.tolist()
    # Two spellings of one number, such as 7 and 7.0, may be one trajectory.
    numbers = as_categorical(np.arange(len(ids)), ids).codes.astype(np.int64)
    rows_before = offsets_of(np.bincount(numbers, counts, 1).astype(np.int64))[:-1]
    buckets = np.unique(rows_before // _BUCKET_ROWS, return_inverse=True)[1]

    pieces = partitions.map(partial(_deal, options, pd.Series(numbers, counts.index), buckets))
    raw = exchange(pieces, int(buckets[-1]) + 1, "Sorting by trajectory")
    cleaned = set_aside(raw.map(partial(_clean_bucket, options)), "Cleaning")
    summaries = cleaned.map(_summarise).compute("Counting fixes")

    report = _joined_report([summary.first_fix.attrs["quality"] for summary in summaries])
    filled = [place for place, summary in enumerate(summaries) if summary.n_fixes]
    if not filled:
        check_counts(report, 0, 0, False, options)
    cleaned = Tasks(cleaned.graph, [cleaned.keys[place] for place in filled])
    summaries = [summaries[place] for place in filled]
    fleet = _as_fleet(cleaned, summaries, ids, numbers, report)

    n_fixes = sum(summary.n_fixes for summary in summaries)
    check_counts(report, n_fixes, len(fleet.names), bool(np.ptp(fleet.span)), options)
    tell_dropped(report, n_fixes)
    report["intervals"] = _sampling_intervals(fleet, summaries)
    return fleet


def _read_parquet(paths: list[Path]) -> Any:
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


def _count_ids(options: Options, partition: pd.DataFrame) -> pd.Series:
    codes, ids = parse_ids(gather_frame(partition, options).roles["trajectory"])
    counts = pd.Series(np.bincount(codes + 1, minlength=len(ids) + 1)[1:], pd.Index(ids, "str"))
    return counts[counts > 0]


def _deal(
    options: Options, numbers: pd.Series, buckets: Array, partition: pd.DataFrame
) -> dict[int, _Rows]:
    """The partition's rows for each bucket. Those without an id go to the first, to be counted."""
    raw = gather_frame(partition, options)
    codes, ids = parse_ids(raw.roles["trajectory"])
    number = np.append(numbers.reindex(ids, fill_value=0).to_numpy(), 0)[codes]
    raw.roles["trajectory"] = pa.chunked_array([pa.array(number, mask=codes < 0)])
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
    return clean(Raw(_joined(roles), dict(names[0]), _joined(kept), {}, 0), options)


def _joined(tables: Sequence[pa.Table]) -> dict[str, pa.ChunkedArray]:
    table = pa.concat_tables(tables, promote_options="permissive")
    return dict(zip(table.column_names, table.columns, strict=True))


def _summarise(fixes: pd.DataFrame) -> _Summary:
    return _Summary(len(fixes), fixes.nsmallest(1, "time"), first_kept(fixes))


def _joined_report(reports: list[dict[str, Any]]) -> dict[str, Any]:
    dropped = sum((Counter(report["dropped"]) for report in reports), Counter())
    rows = sum(report["rows"] for report in reports)
    return reports[0] | {
        "rows": rows,
        "dropped": dict(sorted(dropped.items(), key=lambda item: (-item[1], item[0]))),
    }


def _as_fleet(
    cleaned: Tasks, summaries: list[_Summary], ids: list[str], numbers: Array, report: Any
) -> Fleet:
    firsts = [summary.first_fix for summary in summaries]
    if len({(axes_in(fix), fix["time"].dtype.kind == "M") for fix in firsts}) > 1:
        raise ValueError(
            "Some trajectories seem to have dates and others plain numbers, or only some a z. "
            "Say what holds for all with time_format=, or with x=, y= and perhaps z=."
        )
    earliest = min(firsts, key=lambda fix: fix["time"].iloc[0])

    # Only the ids that still have a fix are on the axis, and have a say in its type.
    kept = pd.concat(
        [summary.kept.set_axis(summary.kept.index.to_numpy()) for summary in summaries]
    )
    used = np.flatnonzero(np.isin(numbers, kept.index))
    named = as_categorical(used, ids)
    places = np.zeros(len(ids), np.int64)
    places[numbers[used]] = named.codes
    return Fleet(
        set_aside(cleaned.map(partial(_as_tracks, places)), "Numbering trajectories"),
        named.categories,
        axes_in(earliest),
        np.result_type(*(fix["time"].dtype for fix in firsts)),
        kept.groupby(places[kept.index]).first(),
        earliest.attrs | {"quality": report},
    )


def _as_tracks(places: Array, fixes: pd.DataFrame) -> Tracks:
    return tracks_of(fixes)._replace(trajectory=places[fixes["trajectory"].cat.categories])


def _sampling_intervals(fleet: Fleet, summaries: list[_Summary]) -> dict[str, float]:
    """From the very intervals that `read` would sample."""
    assert isinstance(fleet.parts, Tasks)
    before = offsets_of(np.array([summary.n_fixes - len(summary.kept) for summary in summaries]))
    if not before[-1]:
        return {}
    stride = int(before[-1]) // MOST_INTERVALS + 1

    def sample(tracks: Tracks, skip: int) -> tuple[Array, Array]:
        gaps = intervals(tracks.times, tracks.offsets)
        return gaps[skip::stride].copy(), np.array([gaps.min(), gaps.max()]) if len(gaps) else gaps

    found = fleet.parts.map(sample, (-before[:-1] % stride).tolist()).compute("Measuring fixes")
    some, extremes = map(np.concatenate, zip(*found, strict=True))
    return interval_summary(some, extremes.min(), extremes.max(), 10**9 if fleet.datetimes else 1)
