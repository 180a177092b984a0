"""The periods in which each tag was on its animal, and the rows that lie outside them."""

import logging
import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse import cells
from clustlife_nb.io.parse.columns import listing, matching
from clustlife_nb.io.parse.times import Times, take_times
from clustlife_nb.io.sources.files import naming, open_source
from clustlife_nb.io.sources.tables import Table, joined
from clustlife_nb.io.write import unguarded
from clustlife_nb.io.zones import stated_clock, to_local


class Periods(NamedTuple):
    """Deployments, whose times are parsed once it is known what kind the fixes' times are."""

    ids: list[str]  # of each period's trajectory
    edges: pa.ChunkedArray  # all the starts, then all the ends
    clock: str | None  # of times without an offset, if the table states it


def periods_of(source: object, ids: Sequence[str], id_column: str) -> Periods:
    """Read what `deployments=` names, for the fixes that have these ids in this column."""
    if not isinstance(source, str | os.PathLike | pd.DataFrame):
        raise ValueError("deployments= must be a DataFrame or a file with trajectory, start, end.")
    table, *others = open_source(source, Options())
    with naming(table.path):
        if others:
            raise ValueError("deployments= must be one table. Join its parts into one file.")
        return _periods(table, {cells.spelt(id) for id in cells.known_ids(ids)}, id_column)


def _periods(table: Table, present: set[str], id_column: str) -> Periods:
    names = table.names
    edges = [at for role in ("start", "end") for at in matching(names, role)]
    is_movebank = any(names[at].lower().startswith("deploy") for at in edges)
    owners = matching(names, "trajectory", edges)
    owners += [at for at in matching(names, "device", owners) if owners]
    if len(edges) != 2 or not owners or not matching(names, "start"):
        raise ValueError(
            f"deployments= needs the columns trajectory, start and end, or those of Movebank's "
            f"reference data, but has {listing(names)}. Rename them."
        )
    loaded, left_out = table.load(sorted({*owners, *edges}))
    if left_out.total():
        raise ValueError("A row of deployments= has too many cells. Give each row one period.")
    listed = {at: _ids(unguarded(loaded[at]) if table.is_text else loaded[at]) for at in owners}
    # Animals and tags may be numbered alike, so the kind of id that the fixes have comes first.
    by_kind = owners[::-1] if matching([id_column], "device") else owners
    chosen = max(by_kind, key=lambda at: len(present.intersection(listed[at])))
    ids = listed[chosen]
    if present.isdisjoint(ids):
        raise ValueError(
            f"deployments= lists {listing(sorted(set(ids))[:3]) or 'nobody'}, but the fixes have "
            f"ids such as {listing(sorted(present)[:3])}. Spell them alike, or pass trajectory=."
        )
    if chosen != owners[0]:
        _refuse_reused_tags(ids, listed[owners[0]], present)
    if (unknown := set(ids) - present - {""}) and (unlisted := present - set(ids)):
        logging.getLogger("clustlife_nb").warning(
            f"deployments= lists {listing(sorted(unknown)[:3])}, of which there are no fixes, and "
            f"not {listing(sorted(unlisted)[:3])}, of which all are kept. Are they spelt alike?"
        )
    # The times in this package's own tables are UTC if they have a zone, as Movebank's are.
    is_utc = is_movebank or "timezone" in table.attrs
    clock = stated_clock([names[at] for at in edges], []) or ("UTC" if is_utc else None)
    given = [loaded[at] for at in edges]
    given = [c if c.null_count < len(c) else pa.chunked_array([pa.nulls(len(c))]) for c in given]
    return Periods(ids, joined(given), clock)


def _ids(column: pa.ChunkedArray) -> list[str]:
    codes, ids = cells.parse_ids(column)
    return [cells.spelt(ids[code]) if code >= 0 else "" for code in codes]


def _refuse_reused_tags(tags: list[str], animals: list[str], present: set[str]) -> None:
    wearers = pd.Series(animals).groupby(np.array(tags)).unique()
    for tag, wore_it in wearers.items():
        if tag in present and len(wore_it := sorted(set(wore_it) - {""})) > 1:
            raise ValueError(
                f"The tag {tag!r} was on {listing(wore_it)}, which would be one trajectory. Give "
                "the fixes a column of animals, and name it with trajectory=."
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
    written = cells.tidy(periods.edges.cast(pa.string()))
    is_given = written.str.contains(r"\d").to_numpy()
    like = "times such as '2021-03-20 13:00'" if is_dated else "numbers, as the fixes' times are"
    problem = ValueError(f"In deployments=, write all the starts and ends as {like}, or blank.")
    edges = np.full(len(written), np.datetime64("NaT", "ns") if is_dated else np.nan)
    if is_given.any():
        names = {"time": "start and end"} | ({"clock": periods.clock} if periods.clock else {})
        column = {"time": periods.edges.filter(pa.array(is_given))}
        try:
            parsed = take_times(column, names, Options(time_format=None if is_dated else "number"))
        except ValueError as error:
            raise problem from error
        if (parsed.values.dtype.kind == "M") != is_dated or pd.isna(parsed.values).any():
            raise problem
        edges[is_given] = parsed.values
        if times.zone and not parsed.zone:
            values = to_local(values, times.zone).to_numpy()
    starts, ends = np.split(edges, 2)
    return values, starts, ends
