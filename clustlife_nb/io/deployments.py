"""The periods in which each tag was on its animal, and the rows that lie outside them."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse import cells
from clustlife_nb.io.parse.columns import is_movebank_column, listing, matching
from clustlife_nb.io.parse.dates import HAS_TIME_OF_DAY, order_in
from clustlife_nb.io.parse.times import Times, take_times
from clustlife_nb.io.sources.files import EXCEL, NoRows, list_files, naming, open_source
from clustlife_nb.io.sources.tables import Table, joined
from clustlife_nb.io.write import unguarded
from clustlife_nb.io.zones import stated_clock, to_local

# What may stand for a period that has no start or end. Other words may be a date that was lost.
_OPEN = (
    r"|-+|\?|#?n/?a|nan|nat|none|null|unknown|open|ongoing|active|present|current|now"
    r"|9999-12-31.*"  # as in databases
)
_ALMOST_A_DAY = np.timedelta64(86_400 * 10**9 - 1, "ns")


class Periods(NamedTuple):
    """Deployments, whose times are parsed once it is known what kind the fixes' times are."""

    ids: list[str]  # of each period's trajectory
    edges: pa.ChunkedArray  # all the starts, then all the ends
    clock: str | None  # of times without an offset, if the table states it
    date_order: str | None  # of the fixes, for dates that do not show their own
    ends_on_a_date: Array  # for each period, whether its end has no time of day


def periods_of(options: Options, ids: Sequence[str], columns: dict[str, str]) -> Periods | None:
    """Read what `deployments=` names, for fixes that have these ids and columns by role."""
    if (source := options.deployments) is None:
        return None
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise ValueError("deployments= must be a DataFrame or a file with trajectory, start, end.")
    try:
        table, *others = open_source(source, Options())
    except NoRows:
        # A header alone lists no periods, but an empty file is a failed export.
        if all(path.read_bytes().strip() for path in list_files(source, None)):
            return None
        raise
    with naming(table.path):
        if others:
            raise ValueError("deployments= must be one table. Join its parts into one file.")
        present = {cells.spelt(id) for id in cells.known_ids(ids)}
        return _periods(table, present, columns, order_in(options.time_format))


def _periods(
    table: Table, present: set[str], columns: dict[str, str], date_order: str | None
) -> Periods | None:
    names = table.names
    starts, ends = matching(names, "start"), matching(names, "end")
    edges = starts + ends
    owners = matching(names, "trajectory", edges)
    owners += [at for at in matching(names, "device", owners) if owners]
    says_deploy = any(names[at].lower().startswith("deploy") for at in edges)
    # Movebank parts its words with hyphens, which R turns into dots.
    is_download = any(re.match("deploy[-.]o", names[at]) for at in edges)
    is_reference_data = is_download or (says_deploy and len(owners) > 1)
    # Movebank leaves out a column that is empty. In other tables, it may have an unknown name.
    if not owners or starts[1:] or ends[1:] or not (is_reference_data or (starts and ends)):
        raise ValueError(
            f"deployments= needs the columns trajectory, start and end, or those of Movebank's "
            f"reference data, but has {listing(names)}. Rename them."
        )
    loaded, left_out = table.load(sorted({*owners, *edges}))
    if left_out.total():
        raise ValueError("A row of deployments= has too many cells. Give each row one period.")
    listed = {at: _ids(unguarded(loaded[at]) if table.is_text else loaded[at]) for at in owners}
    # Animals and tags may be numbered alike, so the kind of id that the fixes have comes first.
    by_kind = owners[::-1] if matching([columns["trajectory"]], "device") else owners
    chosen = max(by_kind, key=lambda at: len(present.intersection(listed[at])))
    ids = listed[chosen]
    blank = pa.chunked_array([pa.nulls(len(ids))])
    given = [loaded[found[0]] if found else blank for found in (starts, ends)]
    times = joined([column if column.null_count < len(column) else blank for column in given])
    written = _written(times)
    has_times = np.logical_or(*np.split(written.ne("").to_numpy(), 2))
    if not any(ids) and not has_times.any():
        return None
    if not (is_download and owners[1:]):  # There, a blank says that a tag was on no animal.
        _refuse_blank_ids(ids, has_times)
    _check_ids(ids, present)
    if chosen != owners[0]:
        _refuse_reused_tags(ids, listed[owners[0]], present)

    # Movebank's times are UTC, and so are those in this package's own tables if they have a zone.
    fixes_are_movebanks = any(map(is_movebank_column, columns.values()))
    is_movebank = (is_download and len(owners) > 1) or (says_deploy and fixes_are_movebanks)
    is_utc = is_movebank or "timezone" in table.attrs
    clock = stated_clock([names[at] for at in edges], []) or ("UTC" if is_utc else None)
    is_date = _are_dates(written, table, pa.types.is_timestamp(given[1].type))
    return Periods(ids, times, clock, date_order, is_date[len(ids) :])


def _are_dates(written: pd.Series, table: Table, is_typed: bool) -> Array:
    """Mark the starts and ends that are a date alone, though some sources store its midnight."""
    is_date = ~written.str.contains(HAS_TIME_OF_DAY).to_numpy(bool)
    is_midnight = written.str.contains(r" 00:00:00(?:\.0*)?$").to_numpy(bool)
    is_workbook = table.path is not None and table.path.suffix.lower() in EXCEL
    # pandas itself shows datetimes as dates if all are midnights.
    are_all_dates = is_typed and (is_date | is_midnight).all() and "timezone" not in table.attrs
    return np.asarray(is_date | is_midnight if is_workbook or are_all_dates else is_date)


def _written(edges: pa.ChunkedArray) -> pd.Series:
    """Give the starts and ends as text, which is empty where they are open."""
    texts = cells.tidy(edges.cast(pa.string()))
    return texts.mask(texts.str.lower().astype(object).str.fullmatch(_OPEN).astype(bool), "")


def _refuse_blank_ids(ids: list[str], has_times: Array) -> None:
    for number, (id, is_period) in enumerate(zip(ids, has_times, strict=True), 1):
        if is_period and not id:
            raise ValueError(
                f"Period {number} of deployments= has no id, as happens with merged cells. Write "
                "the id in every row."
            )


def _check_ids(ids: list[str], present: set[str]) -> None:
    if present.isdisjoint(ids):
        raise ValueError(
            f"deployments= lists {listing(sorted(set(ids))[:3])}, but the fixes have ids such as "
            f"{listing(sorted(present)[:3])}. Spell them alike, or pass trajectory=."
        )
    if (unknown := set(ids) - present - {""}) and (unlisted := present - set(ids)):
        logging.getLogger("clustlife_nb").warning(
            f"deployments= lists {listing(sorted(unknown)[:3])}, but there are no fixes with such "
            f"an id. It does not list {listing(sorted(unlisted)[:3])}, whose fixes are therefore "
            "all kept. Are they spelt alike?"
        )


def _ids(column: pa.ChunkedArray) -> list[str]:
    codes, ids = cells.parse_ids(column)
    return [cells.spelt(ids[code]) if code >= 0 else "" for code in codes]


def _refuse_reused_tags(tags: list[str], animals: list[str], present: set[str]) -> None:
    wearers = pd.Series(animals).groupby(np.array(tags)).unique()
    for tag, wore_it in wearers.items():
        if tag in present and len(wore_it := sorted(set(wore_it) - {""})) > 1:
            raise ValueError(
                f"The tag {tag!r} was on {listing(wore_it)}, so these animals would become one "
                "trajectory. Add a column that names the animal of each fix, and pass it as "
                "trajectory=."
            )


def undeployed(periods: Periods, codes: Array, ids: Sequence[str], times: Times) -> Array:
    """Mark the rows outside all their trajectory's periods. One that has none is not marked."""
    values, starts, ends = _on_one_clock(periods, times)
    if (backwards := np.flatnonzero(starts > ends)).size:
        raise ValueError(f"Period {backwards[0] + 1} of deployments= ends before it starts.")
    owners = pd.Index(periods.ids).unique()
    owner = np.append(owners.get_indexer(pd.Index([cells.spelt(id) for id in ids])), -1)[codes]
    rows_of, is_out = pd.Series(owner).groupby(owner).indices, owner >= 0
    for code, start, end in zip(
        owners.get_indexer(pd.Index(periods.ids)), starts, ends, strict=True
    ):
        rows = rows_of.get(code, codes[:0])
        is_out[rows] &= (values[rows] < start) | (values[rows] > end)  # False for a blank
    return np.asarray(is_out)


def _on_one_clock(periods: Periods, times: Times) -> tuple[Array, Array, Array]:
    """Give the fixes' times, the starts and the ends, as `start=` and `end=` are understood."""
    values, is_dated = times.values, times.values.dtype.kind == "M"
    written = _written(periods.edges)
    is_given = written.ne("").to_numpy()
    edges = np.full(len(written), np.datetime64("NaT", "ns") if is_dated else np.nan)
    if is_given.any():
        parsed = _parse(periods, written[is_given], is_dated)
        edges[is_given] = parsed.values
        if times.zone and not parsed.zone:
            values = to_local(values, times.zone).to_numpy()
    starts, ends = np.split(edges, 2)
    if is_dated:  # A date alone, as an end, takes in that whole day.
        ends = np.where(periods.ends_on_a_date, ends + _ALMOST_A_DAY, ends)
    return values, starts, ends


def _parse(periods: Periods, written: pd.Series, is_dated: bool) -> Times:
    """Read the starts and ends that are not open. `written` has their text, by their places."""
    names = {"time": "start and end"} | ({"clock": periods.clock} if periods.clock else {})
    column, culprit = periods.edges.take(written.index.to_numpy()), written.iloc[0]
    for order in dict.fromkeys([None, periods.date_order]):
        options = Options(time_format=None if is_dated else "number", date_order=order)
        with suppress(ValueError):
            parsed = take_times({"time": column}, dict(names), options)
            if (is_unread := pd.isna(parsed.values)).any():
                culprit = written[is_unread].iloc[0]
            elif (parsed.values.dtype.kind == "M") == is_dated:
                return parsed
    like = "times such as '2021-03-20 13:00'" if is_dated else "numbers, as the fixes' times are"
    raise ValueError(
        f"It is not clear what {culprit[:60]!r} means. In deployments=, write all the starts and "
        f"ends as {like}, or leave them blank."
    )
