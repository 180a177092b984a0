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
# The numbers are Movebank's ids of these sensors.
_GPS = re.compile("(?i)gps|gnss|^653$")
_COARSE = re.compile("(?i)^(?!.*gps).*(argos|geolocat|radio.transmitter)|^(82798|3886361|673)$")
_FALSE = ("false", "f", "0", "0.0", "no")
_UNKNOWN = ("na", "nan", "none", "null", "unknown", "-", "?")


class Sifted(NamedTuple):
    rows: Array  # that stay
    dropped: Counter[str]
    failed: Array  # for each row that lacks only a position, the code of its id
    emptied: Array  # the codes of the ids that lost all their fixes to the deployments
    sensors: list[str]  # that give positions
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
    sensors: list[str] = []
    if "sensor" in raw.roles:
        is_other, sensors = _of_another_sensor(raw.roles["sensor"], codes, axes, options.gps_only)
        drop("another sensor", is_other)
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
        drop("before start", np.less(*times.beside(options, "start")))
    if options.end is not None:
        drop("after end", np.greater(*times.beside(options, "end")))
    emptied = codes[:0]
    if periods is not None:
        had_fixes = np.unique(codes[is_in & is_placed])
        drop(UNDEPLOYED, undeployed(periods, codes, ids, times))
        emptied = np.setdiff1d(had_fixes, codes[is_in & is_placed])
    failed = codes[is_in & ~is_placed]
    for reason, rows in unusable:
        drop(reason, rows)
    if options.bbox is not None:
        drop("outside bbox", positions.outside(axes, options.bbox))
    counts = n_usable, n_placed, n_faulty, n_unnamed
    return Sifted(np.flatnonzero(is_in), dropped, failed, emptied, sensors, counts)


def mixes_sensors(sensors: list[str]) -> bool:
    """Tell whether GPS gives positions beside a sensor that errs by hundreds of metres or more."""
    return any(map(_GPS.search, sensors)) and any(map(_COARSE.search, sensors))


def _of_another_sensor(
    sensors: pa.ChunkedArray, codes: Array, axes: positions.Axes, gps_only: bool
) -> tuple[Array, list[str]]:
    """Mark the rows of sensors that never place their trajectory, and name those that place any.

    A failed GPS fix is not marked. With `gps_only`, the rows of coarse sensors are.
    """
    kinds, names = cells.parse_ids(sensors)
    is_gps = cells.rows_with(kinds, names, set(filter(_GPS.search, names)))
    is_placed = np.isfinite(next(iter(axes.values())))
    id_and_sensor = (codes + np.int64(1)) * (len(names) + 1) + kinds + 1
    is_other = ~np.isin(id_and_sensor, np.unique(id_and_sensor[is_placed])) & ~is_gps
    if gps_only:
        is_other |= cells.rows_with(kinds, names, set(filter(_COARSE.search, names)))
    return is_other, [names[kind] for kind in np.unique(kinds[is_placed]) if kind >= 0]


def is_named(codes: Array, ids: list[str]) -> Array:
    named = {id for id in cells.known_ids(ids) if id.lower() not in _UNKNOWN}
    return cells.rows_with(codes, ids, named)
