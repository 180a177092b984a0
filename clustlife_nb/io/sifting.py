"""The rows that are left out for what they hold themselves, each under its first reason."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.deployments import Periods, undeployed
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse import cells, positions
from clustlife_nb.io.parse.columns import is_movebank_animal
from clustlife_nb.io.parse.times import Times
from clustlife_nb.io.sources.gather import Raw

TOTALS = ("total", "totals", "sum")
UNDEPLOYED = "not deployed"
_FALSE = ("false", "f", "0", "0.0", "no")
_UNKNOWN = ("na", "nan", "none", "null", "unknown", "-", "?")


class Sifted(NamedTuple):
    rows: Array  # that stay
    dropped: Counter[str]
    failed: Array  # for each row that lacks only a position, the code of its id
    counts: tuple[int, int, int, int]  # the first four `Signs`


def sift(
    raw: Raw,
    codes: Array,
    ids: list[str],
    times: Times,
    axes: positions.Axes,
    options: Options,
    periods: Periods | None,
) -> Sifted:
    dropped, is_in = Counter(raw.left_out), np.ones(len(codes), bool)

    def drop(reason: str, rows: Array) -> None:
        if rows.any():
            dropped[reason] += int(np.count_nonzero(rows & is_in))
            is_in[rows] = False

    if "visible" in raw.roles:
        flags, texts = cells.parse_ids(raw.roles["visible"])
        drop("not visible", cells.rows_with(flags, map(str.lower, texts), _FALSE))
    if "sensor" in raw.roles:
        drop("another sensor", _of_another_sensor(raw.roles["sensor"], codes, axes))
    unusable = list(positions.unusable(axes, raw.names))
    is_placed = ~np.any([rows for _, rows in unusable], axis=0)
    # Failed fixes and empty rows are common, and no sign that a wrong column was taken.
    across, up, *_ = axes.values()
    is_telling = is_in & (np.isfinite(across + up) if "z" in axes else is_placed)
    drop("no time", pd.isna(times.values))
    is_movebank = any(map(is_movebank_animal, raw.names.values()))
    drop(UNDEPLOYED if is_movebank else "no id", ~cells.rows_with(codes, ids, cells.known_ids(ids)))
    n_faulty = int((is_telling & ~(is_in & is_placed)).sum()) - dropped[UNDEPLOYED]
    n_placed, n_unnamed = int(is_telling.sum()), int((is_telling & ~is_named(codes, ids)).sum())
    if len(codes) and codes[-1] >= 0 and ids[codes[-1]].lower() in TOTALS:
        drop("row of totals", (is_total := codes == codes[-1]) & (is_total.sum() == 1))
    n_usable = int(np.count_nonzero(np.bincount(codes[is_in & is_placed])))
    if options.start is not None:
        drop("before start", np.less(*times.beside(options.start, "start")))
    if options.end is not None:
        drop("after end", np.greater(*times.beside(options.end, "end")))
    if periods is not None:
        drop(UNDEPLOYED, undeployed(periods, codes, ids, times))
    failed = codes[is_in & ~is_placed]
    for reason, rows in unusable:
        drop(reason, rows)
    if options.bbox is not None:
        drop("outside bbox", positions.outside(axes, options.bbox))
    return Sifted(np.flatnonzero(is_in), dropped, failed, (n_usable, n_placed, n_faulty, n_unnamed))


def _of_another_sensor(sensors: pa.ChunkedArray, codes: Array, axes: positions.Axes) -> Array:
    """Mark the rows of sensors that never place their trajectory. A failed fix is not one."""
    kinds, names = cells.parse_ids(sensors)
    receivers = {name for name in names if re.search("(?i)gps|gnss|^653$", name)}  # Movebank's id
    pairs = (codes + np.int64(1)) * (len(names) + 1) + kinds + 1
    placing = np.unique(pairs[np.isfinite(next(iter(axes.values())))])
    return ~np.isin(pairs, placing) & ~cells.rows_with(kinds, names, receivers)


def is_named(codes: Array, ids: list[str]) -> Array:
    named = {id for id in cells.known_ids(ids) if id.lower() not in _UNKNOWN}
    return cells.rows_with(codes, ids, named)
