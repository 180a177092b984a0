"""The time column: dates in UTC with the file's own clock remembered, or plain numbers."""

import re
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import FIX_TIME, Options
from clustlife_nb.io.parse import cells, counts
from clustlife_nb.io.parse.dates import (
    DATE_IN_DIGITS,
    DURATION,
    HAS_TIME_OF_DAY,
    TIME_OF_DAY,
    order_in,
    parse_dates,
    within_range,
)
from clustlife_nb.io.zones import local_zone, to_local, zone_name, zone_of_offsets

_NUMERIC_FORMATS = (*counts.NANOSECONDS, "excel", "number", "duration")
_EXCEL_DAYS_TO_1970 = 25_569
Names = dict[str, str]


class Times(NamedTuple):
    """Naive datetime64[ns] in UTC, or numbers; NaT or NaN where a row has none."""

    values: Array
    zone: str | None = None  # the file's clock, which `start=`, `end=` and deployments are on

    def beside(self, options: Options, keyword: str) -> tuple[Array, float | np.datetime64]:
        """The times, and `start=` or `end=`, on the file's clock unless it has an offset."""
        value, values = getattr(options, keyword), self.values
        is_dated = values.dtype.kind == "M"
        try:
            if not is_dated:
                return values, float(str(value))
            time = _moment(str(value).strip(), options.time_format, is_end=keyword == "end")
        except ValueError as error:
            like = "a time such as '2021-03-20 13:00'" if is_dated else "a number, as the times are"
            raise ValueError(f"{keyword}={value!r} must be {like}.") from error
        if self.zone and time.tz is None:
            values = to_local(values, self.zone).to_numpy()
        return values, time.as_unit("ns").to_datetime64()


def _moment(text: str, time_format: str | None, is_end: bool) -> pd.Timestamp:
    """Read `start=` or `end=`. As in pandas' slices, an end takes in its whole day, month or year.

    >>> _moment("2021-02", None, is_end=True)
    Timestamp('2021-02-28 23:59:59.999999999')
    """
    if (order := order_in(time_format)) and re.match(rf"{DATE_IN_DIGITS}(?!\d)", text):
        local, offset = (part[0] for part in parse_dates(pd.Series([text]), None, order))
        if pd.isna(local):
            raise ValueError(text)
        time: pd.Timestamp = local if pd.isna(offset) else (local - offset).tz_localize("UTC")
    else:
        time = pd.to_datetime(text, format="ISO8601")
    if is_end and pd.notna(time) and not re.search(HAS_TIME_OF_DAY, text):
        is_month_or_year = re.fullmatch(r"\d{4}(\D\d\d?)?", text)
        period = pd.Period(text) if is_month_or_year else pd.Period(time, "D")
        time = (period + 1).start_time.as_unit("ns") - pd.Timedelta(1, "ns")
    return time


def take_times(roles: dict[str, pa.ChunkedArray], names: Names, options: Options) -> Times:
    """Take the time's columns out of `roles`, and note in `names` how they were read.

    If the source states its "clock", `tz=` only gives the local zone.
    """
    parts = [roles.pop(role) for role in sorted(roles) if role.startswith("time")]
    date = roles.pop("date", None)
    if date is not None and pa.types.is_duration(parts[0].type):  # the time since midnight
        parts[0] = parts[0].cast(pa.duration("ns")).cast(pa.int64()).cast(pa.time64("ns"))
    if date is not None and _mostly_match(parts[0], TIME_OF_DAY):
        parts, date = [date, *parts], None
    times = _parse(parts, names, options)
    if FIX_TIME in roles:
        times = _with_own_times(times, roles.pop(FIX_TIME), names, options)
    date_name = names.pop("date") if date is not None else ""
    if names.get("unit") == "number":
        days = [] if date is None else sorted(cells.known_ids(cells.parse_ids(date)[1]))
        counts.refuse_clock_digits(
            times.values, names["time"], date_name, days[: 2 if options.time is None else 1]
        )
    if options.tz and not times.zone and not pd.isna(times.values).all():
        raise ValueError(
            f"tz= needs dates, but the column {names['time']!r} holds plain numbers. Leave tz= "
            "out, or pass time_format='s' or 'ms' for Unix time."
        )
    if options.local_tz and not times.zone and not pd.isna(times.values).all():
        raise ValueError(_unknown_clock(times, names["time"], local_zone(options.local_tz)))
    return Times(times.values, zone_name(zone) if (zone := options.tz or times.zone) else None)


def _with_own_times(feed: Times, column: pa.ChunkedArray, names: Names, options: Options) -> Times:
    """Give each fix its own time where it has one, since a feed repeats an old fix as if new."""
    # The feed's pattern need not fit, but its order of day and month will.
    order = order_in(options.time_format) or options.date_order
    options = replace(options, time_format=None, date_order=order)
    try:
        own = _parse([column], names | {"time": names[FIX_TIME]}, options)
    except ValueError:
        return feed
    if feed.values.dtype.kind != "M" or own.values.dtype.kind != "M":
        return feed
    is_known = own.values > np.datetime64("1970-01-02")  # GTFS has 0 for "unknown".
    if bool(own.zone) == bool(feed.zone):
        return Times(np.where(is_known, own.values, feed.values), feed.zone)
    # Times on a known clock and on an unknown one cannot be mixed.
    return own if own.zone and is_known[~np.isnat(feed.values)].all() else feed


def _unknown_clock(times: Times, name: str, local: str) -> str:
    if times.values.dtype.kind != "M":
        return (
            f"local_tz= needs dates, but the column {name!r} holds plain numbers. Leave local_tz= "
            "out, or pass time_format='s' or 'ms' for Unix time."
        )
    return (
        f"The column {name!r} does not say which zone its times are in, so they cannot be "
        f"converted to local time. Pass tz='UTC' too if they are in UTC, or tz={local!r} if they "
        "are local times already."
    )


def _parse(parts: list[pa.ChunkedArray], names: Names, options: Options) -> Times:
    time_format = options.time_format or ""
    if time_format and time_format not in _NUMERIC_FORMATS and "%" not in time_format:
        raise ValueError(
            f"time_format={time_format!r} must be a pattern such as '%d/%m/%Y %H:%M', "
            f"or one of {', '.join(_NUMERIC_FORMATS)}."
        )
    if pa.types.is_duration(parts[0].type):
        return Times(parts[0].to_pandas().dt.total_seconds().to_numpy())
    has_no_date = not time_format and _mostly_match(parts[0], f"{TIME_OF_DAY}|{DURATION}")
    if has_no_date or time_format == "duration":
        return Times(counts.parse_seconds(parts[0], names["time"], not has_no_date))
    column = _joined(parts, time_format.split())
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _from_timestamps(column, names, options)
    if "%" in time_format:
        return _from_text(column, names, options, time_format)
    if time_format or _mostly_match(column, r"[+-]?[\d ]*[.,]?\d*([eE][+-]?\d+)?"):
        return _from_numbers(column, names, options)
    # Arrow is much the quickest, and reads ISO 8601 if all cells have one offset or none.
    offset = re.search(r"(Z|[+-]\d\d:\d\d)$", "".join(map(str, column[:1].to_pylist())))
    # Older versions wrap years that nanoseconds cannot hold, such as the placeholder 0001.
    first, last = (str(cell) for cell in pc.min_max(column).as_py().values())
    is_in_range = first >= "1678" and last < "2262"
    if is_in_range and (not offset or pc.all(pc.ends_with(column, offset[0])).as_py()):
        kind = pa.timestamp("ns", offset and offset[0].replace("Z", "UTC"))
        if (stamps := cells.try_cast(column, kind)) is not None:
            return _from_timestamps(stamps, names, options)
    return _from_text(column, names, options, None)


def _mostly_match(column: pa.ChunkedArray, pattern: str) -> bool:
    """Whether most of the cells with digits match, among some spread over the column."""
    if pa.types.is_timestamp(column.type):
        return False
    rows = range(0, len(column), len(column) // 100 + 1)
    texts = cells.tidy(pa.array([column[at] for at in rows], column.type))
    return bool(texts[texts.str.contains(r"\d")].str.fullmatch(pattern).mean() > 0.5)


def _joined(parts: list[pa.ChunkedArray], patterns: list[str]) -> pa.ChunkedArray:
    if len(patterns) < 2 == len(parts) and _mostly_match(parts[1], r"\d{1,6}(\.\d*)?"):
        has_seconds = pc.any(pc.match_substring_regex(parts[1].cast(pa.string()), r"\d{5}")).as_py()
        patterns = ["".join(patterns), "%H%M%S" if has_seconds else "%H%M"]
    pairs = zip_longest(parts, patterns[: len(parts)], fillvalue="")
    parts = [counts.with_leading_zeros(part, pattern) for part, pattern in pairs]
    if len(parts) == 1:
        return parts[0]
    texts = [pc.utf8_trim(part.cast(pa.string()), ' \t"\0') for part in parts]
    # Spreadsheets and DataFrames hold a date as its midnight.
    texts[0] = pc.replace_substring_regex(texts[0], r"[ T]00:00:00(\.0*)?$", "")
    texts = [pc.if_else(pc.match_substring_regex(t, r"\d|^\pL{3,}$"), t, None) for t in texts]
    return pc.binary_join_element_wise(*texts, " ")


def _from_timestamps(column: pa.ChunkedArray, names: Names, options: Options) -> Times:
    zone = getattr(column.type, "tz", None)
    naive = column.cast(pa.timestamp(getattr(column.type, "unit", "ms")))
    nanoseconds = cells.try_cast(naive, pa.timestamp("ns"))
    values = (within_range(naive.to_pandas()) if nanoseconds is None else nanoseconds).to_numpy()
    return Times(values, zone) if zone else _from_local(values, names, options)


def _from_local(local: Array, names: Names, options: Options) -> Times:
    """Bring times without an offset to UTC, if their zone is known."""
    if (zone := names.get("clock") or options.tz) in (None, "", "UTC"):
        return Times(local, zone)
    zoned = pd.DatetimeIndex(local).tz_localize(zone_name(zone), "NaT", "NaT")
    unclear = local[zoned.isna() & ~np.isnat(local)]
    if len(unclear) and not options.drop_ambiguous:
        raise ValueError(
            f"{pd.Timestamp(unclear.min())} occurs twice or never in {zone}, where the clocks "
            f"changed. Pass drop_ambiguous=True to leave such times out, or an offset such as "
            "tz='+01:00' if the devices' clocks did not change."
        )
    return Times(zoned.tz_convert(None).to_numpy(), zone)


def _from_text(text: pa.ChunkedArray, names: Names, options: Options, pattern: str | None) -> Times:
    codes, values = cells.distinct(text)
    texts, name = cells.tidy(values), names["time"]
    local, offsets = parse_dates(texts, pattern, options.date_order)
    remedy = "Pass a time_format= that fits, such as '%d/%m/%Y %H:%M', or name a column with time=."
    failed = local.isna() & ~texts.str.match("0000|0001|9999")  # These years stand for "none".
    cells.check_readable(texts, codes, failed, name, remedy)

    utc, zone = (local - offsets).to_numpy(copy=True), None
    is_naive, is_zoned = (local.notna() & offsets.isna()).to_numpy(), ~np.isnat(utc)
    if is_naive.any() or not is_zoned.any():
        utc[is_naive], zone = _from_local(local.to_numpy()[is_naive], names, options)
    else:
        zone = zone_of_offsets(utc[is_zoned], offsets.to_numpy()[is_zoned])
    if is_zoned.any() and not zone:
        raise ValueError(
            f"In the column {name!r}, {texts[is_naive].iloc[0]!r} has no offset from UTC but "
            f"{texts[is_zoned].iloc[0]!r} has. Pass tz= for the times without one."
        )
    return Times(np.append(utc, np.datetime64("NaT", "ns"))[codes], zone)


def _from_numbers(column: pa.ChunkedArray, names: Names, options: Options) -> Times:
    is_exact = not pa.types.is_floating(column.type) and options.decimal != ","
    whole, name = cells.try_cast(column, pa.int64()) if is_exact else None, names["time"]
    numbers = (
        cells.parse_numbers(column, name, options.decimal) if whole is None else whole.to_numpy()
    )
    known = np.isfinite(numbers)
    unit = options.time_format or "number"
    if not options.time_format and known.any() and not re.search("(?i)frame|tick|step", name):
        unit = names["unit"] = counts.unit_of(numbers[known], name)
    if unit == "number":
        return Times(numbers if known.all() else np.where(known, numbers, np.nan))
    if "%" in unit:
        digits = pa.array(np.where(known, numbers, 0).astype("int64"), mask=~known)
        return _from_text(pa.chunked_array([digits]), names, options, unit)
    if unit == "excel":
        # A day as a float is good to about a millisecond, and spreadsheets often save less.
        seconds = np.round((numbers - _EXCEL_DAYS_TO_1970) * 86_400, 2)
        return _from_local(counts.since_1970(seconds, "s"), names, options)
    return Times(counts.since_1970(numbers, unit), "UTC")
