"""Where two columns have names that fit a role, their cells decide."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import FROM_FILE_NAME, Options
from clustlife_nb.io.parse.cells import distinct, known_ids, parse_ids, parse_numbers
from clustlife_nb.io.parse.columns import listing, matching
from clustlife_nb.io.parse.times import parse_times
from clustlife_nb.io.report import ENOUGH_ROWS
from clustlife_nb.io.sources.gather import Raw

_UNKNOWN = ("na", "nan", "none", "null", "unknown", "-", "?")
_POINT_TYPES = set("TCDGV")  # in a logger's TAG: T for the track, the others for marks on it


def with_better_columns(raw: Raw, options: Options) -> Options:
    """Name the columns that fit better than those that were gathered, if any do."""
    spare = {
        role: [name for name in raw.spare if matching([name], role)]
        for role in ("trajectory", "study", "frame", "zone")
    }
    for name in spare["zone"]:
        zones = sorted({zone.rstrip("NSns") for zone in parse_ids(raw.spare[name])[1]} - {""})
        if len(zones) > 1:
            raise ValueError(
                f"The positions are in the UTM zones {listing(zones)} of {name!r}. Read each zone "
                "apart with its crs=, and join the fixes with pandas.concat."
            )
    if options.trajectory is None and raw.names["trajectory"] != FROM_FILE_NAME:
        # Each of Movebank's studies numbers its animals anew.
        ids = [name for name in spare["study"] if len(raw.spare[name].unique()) > 1]
        ids.append(_best_ids(raw, spare["trajectory"]))
        if ids != [raw.names["trajectory"]]:
            options = replace(options, trajectory=ids)
    for name in spare["frame"]:
        with suppress(ValueError):  # Cleaning will say what is wrong with the times.
            times = parse_times([raw.roles["time"]], "", options).values
            frames = parse_numbers(raw.spare[name], name, options.decimal)
            if times.dtype.kind != "M" and _frames_are_better(times, frames):
                options = replace(options, time=name)
    return options


def _best_ids(raw: Raw, rivals: list[str]) -> str:
    """Choose the first column that tells about as many rows apart as any does."""
    first = raw.names["trajectory"]
    raw.roles["trajectory"] = raw.roles["trajectory"].dictionary_encode()  # Cleaning needs it too.
    codes = _identities(raw.roles["trajectory"], first)
    named = codes[codes >= 0]
    # In Movebank, a blank says that the tag was not on an animal.
    is_filled = len(named) > (0 if "identifier" in first else 0.9 * len(codes))
    if is_filled and not _numbers_rows(named) and (np.ptp(named) or not rivals):
        return first
    times = distinct(raw.roles["time"])[0].astype(np.int64) + 1
    if is_filled and times.min() == times.max():  # At a single time, each row has its own id.
        return first
    columns = {first: codes} | {name: _identities(raw.spare[name], name) for name in rivals}
    told = {name: _count_told_apart(ids, times) for name, ids in columns.items()}
    if raw.sizes and not any(told.values()) and (first.lower() in ("id", "name") or not len(named)):
        return FROM_FILE_NAME
    return next(name for name, n_rows in told.items() if n_rows >= 0.9 * max(told.values()))


def _identities(column: pa.ChunkedArray, name: str) -> Array:
    """Give each row's code, or -1 where its cell holds no id."""
    codes, ids = parse_ids(column)
    known = known_ids(ids)
    if name.lower() == "tag" and "T" in known and known <= _POINT_TYPES:
        return np.full(len(codes), -1)
    is_id = np.array([id in known and id.lower() not in _UNKNOWN for id in ids] + [False])
    return codes if is_id[:-1].all() else np.where(is_id[codes], codes, -1)


def _count_told_apart(codes: Array, times: Array) -> int:
    """Count the distinct pairs of id and time. Row numbers tell nothing apart."""
    pairs = (times * len(codes) + codes)[codes >= 0]
    return 0 if _numbers_rows(codes[codes >= 0]) else len(pd.unique(pairs))


def _numbers_rows(codes: Array) -> bool:
    """Tell whether nearly each row has an id of its own."""
    n_ids = int(np.count_nonzero(np.bincount(codes)))
    return len(codes) >= ENOUGH_ROWS and n_ids > 0.9 * len(codes)


def _frames_are_better(times: Array, frames: Array) -> bool:
    """Tell whether the times are those of the frames, but rounded or starting anew."""
    by_frame = pd.Series(times).dropna().groupby(pd.Series(frames)).agg(["min", "max"])
    if len(by_frame) < 3 or (by_frame["min"] != by_frame["max"]).any():
        return False
    time, frame = by_frame["min"].to_numpy(), by_frame.index.to_numpy()
    step = (time[-1] - time[0]) / (frame[-1] - frame[0])
    error = np.abs(time - time[0] - step * (frame - frame[0])).max()
    rounding = max(step, np.diff(np.unique(time)).min(initial=np.ptp(time)))
    return bool((np.diff(time) < 0).any() or step * 1e-6 < error <= rounding)
