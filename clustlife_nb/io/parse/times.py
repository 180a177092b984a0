"""The time column: dates in UTC with the file's own clock remembered, or plain numbers."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.options import Moment, Options
from clustlife_nb.io.parse.cells import (
    check_readable,
    distinct,
    is_text,
    parse_numbers,
    tidy,
    try_cast,
)
from clustlife_nb.io.parse.dates import parse_dates, within_range
from clustlife_nb.io.parse.durations import (
    DURATION,
    counts_frames,
    mostly_match,
    parse_seconds,
    with_leading_zeros,
)
from clustlife_nb.io.zones import to_local, zone_name, zone_of_offsets

_NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_NUMERIC_FORMATS = (*_NANOSECONDS, "excel", "number", "duration")
_UNIX_SECONDS = (6.3e8, 4.2e9)  # 1990 to 2103
_EXCEL_DAYS = (29_000, 73_000)  # 1979 to 2099
_EXCEL_DAYS_TO_1970 = 25_569
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SAMPLE = 1000


@dataclass(frozen=True)
class Times:
    """Naive datetime64[ns] in UTC, or numbers; NaT or NaN where a row has none."""

    values: Array
    zone: str | None = None

    def beside(self, value: Moment, keyword: str) -> tuple[Array, float | np.datetime64]:
        """The times, and `start=` or `end=`, on the local clock unless it has an offset."""
        is_dated = self.values.dtype.kind == "M"
        try:
            if not is_dated:
                return self.values, float(str(value))
            time = pd.to_datetime(str(value), format="ISO8601")
            values = self.values
            if self.zone and time.tz is None:
                values = to_local(values, self.zone).to_numpy()
            return values, time.as_unit("ns").to_datetime64()
        except (ValueError, TypeError) as error:
            like = "a time such as '2021-03-20 13:00'" if is_dated else "a number, as the times are"
            raise ValueError(f"{keyword}={value!r} must be {like}.") from error


def parse_times(
    parts: list[pa.ChunkedArray], name: str, options: Options, clock: str | None = None
) -> Times:
    """Read the time from one column or several.

    If the source states the `clock` that its times are on, `tz=` only gives the local zone.
    """
    if clock is None:
        return _parse(parts, name, options)
    times = _parse(parts, name, replace(options, tz=None, clock=clock))
    return Times(times.values, zone_name(options.tz)) if options.tz and times.zone else times


def _parse(parts: list[pa.ChunkedArray], name: str, options: Options) -> Times:
    time_format = options.time_format
    if time_format and time_format not in _NUMERIC_FORMATS and "%" not in time_format:
        raise ValueError(
            f"time_format={time_format!r} must be a pattern such as '%d/%m/%Y %H:%M', "
            f"or one of {', '.join(_NUMERIC_FORMATS)}."
        )
    parts = [p.cast(p.type.value_type) if pa.types.is_dictionary(p.type) else p for p in parts]
    if time_format == "duration" or (not time_format and mostly_match(parts[0], DURATION)):
        return Times(parse_seconds(parts[0], name, time_format))
    parts = with_leading_zeros(parts, time_format or "")
    column = parts[0] if len(parts) == 1 else _joined(parts)

    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    if pa.types.is_timestamp(column.type):
        return _from_timestamps(column, options)
    if pa.types.is_duration(column.type):
        return Times(column.to_pandas().dt.total_seconds().to_numpy())
    if time_format and "%" in time_format:
        return _from_text(column, name, options, time_format)
    if time_format or mostly_match(column, r"[+-]?[\d ]*[.,]?\d*([eE][+-]?\d+)?"):
        return _from_numbers(column, name, options)
    if is_text(column):
        if (stamps := try_cast(column, pa.timestamp("ns"))) is not None:
            return _from_timestamps(stamps, options)
        zone = _shared_offset(column)
        if zone and (stamps := try_cast(column, pa.timestamp("ns", zone))) is not None:
            return _from_timestamps(stamps, options)
    return _from_text(column, name, options, None)


def _shared_offset(column: pa.ChunkedArray) -> str | None:
    """The offset from UTC, if every cell ends in the same one."""
    offset = re.search(r"(Z|[+-]\d\d:\d\d)$", column[0].as_py() or "")
    if offset and pc.all(pc.ends_with(column, offset[0])).as_py():
        return offset[0].replace("Z", "UTC")
    return None


def _joined(parts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    texts = [pc.utf8_trim_whitespace(part.cast(pa.string())) for part in parts]
    # Spreadsheets and DataFrames hold a date as its midnight.
    texts[0] = pc.replace_substring_regex(texts[0], r"[ T]00:00:00(\.0*)?$", "")
    blank = pa.scalar(None, pa.string())
    texts = [pc.if_else(pc.match_substring_regex(t, r"\d|^\pL{3,}$"), t, blank) for t in texts]
    return pc.binary_join_element_wise(*texts, " ")


def _from_timestamps(column: pa.ChunkedArray, options: Options) -> Times:
    zone = column.type.tz
    naive = column.cast(pa.timestamp(column.type.unit))
    nanoseconds = try_cast(naive, pa.timestamp("ns"))
    values = (within_range(naive.to_pandas()) if nanoseconds is None else nanoseconds).to_numpy()
    if zone:
        return Times(values, zone_name(options.tz or zone))
    if zone := options.tz or options.clock:
        return Times(_to_utc(values, zone_name(zone), options), zone_name(zone))
    return Times(values)


def _to_utc(local: Array, zone: str, options: Options) -> Array:
    if zone == "UTC":
        return local
    zoned = pd.DatetimeIndex(local).tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    unclear = local[zoned.isna() & ~np.isnat(local)]
    if len(unclear) and not options.drop_ambiguous:
        raise ValueError(
            f"{pd.Timestamp(unclear.min())} occurs twice or never in {zone}, where the clocks "
            f"changed. Pass drop_ambiguous=True to leave such times out, or an offset such as "
            "tz='+01:00' if the devices' clocks did not change."
        )
    return np.asarray(zoned.tz_convert(None).to_numpy())


def _from_text(
    column: pa.ChunkedArray, name: str, options: Options, time_format: str | None
) -> Times:
    codes, values = distinct(column)
    cells = tidy(values)
    local, offsets = parse_dates(cells, name, time_format, options.date_order)
    is_placeholder = cells.str.match(r"0000|0001|9999")
    remedy = "Pass a time_format= that fits, such as '%d/%m/%Y %H:%M', or name a column with time=."
    check_readable(cells, codes, local.isna() & ~is_placeholder, name, remedy)

    utc = local - offsets
    is_naive = local.notna() & offsets.isna()
    zone = None
    if given := options.tz or (options.clock if is_naive.any() else None):
        zone = zone_name(given)
        utc[is_naive] = _to_utc(local[is_naive].to_numpy(), zone, options)
    elif utc.isna().all():
        utc = local
    elif is_naive.any():
        raise ValueError(
            f"In the column {name!r}, {cells[is_naive].iloc[0]!r} has no offset from UTC but "
            f"{cells[utc.notna()].iloc[0]!r} has. Pass tz= for the times without one."
        )
    else:
        zone = zone_of_offsets(utc.dropna().to_numpy(), offsets[utc.notna()].to_numpy())
    return Times(np.append(utc.to_numpy("M8[ns]"), np.datetime64("NaT"))[codes], zone)


def _from_numbers(column: pa.ChunkedArray, name: str, options: Options) -> Times:
    is_exact = not pa.types.is_floating(column.type) and options.decimal != ","
    whole = try_cast(column, pa.int64()) if is_exact else None
    numbers = parse_numbers(column, name, options.decimal) if whole is None else whole.to_numpy()
    known = np.isfinite(numbers)
    if not known.any():
        return Times(np.full(len(numbers), np.nan))
    sample = numbers[known][:: known.sum() // _SAMPLE + 1]
    unit = options.time_format or _unit_of(sample, name)
    if unit == "number":
        if options.tz:
            raise ValueError(
                f"tz= needs dates, but the column {name!r} holds plain numbers. Leave tz= out, or "
                "pass time_format='s' or 'ms' for Unix time."
            )
        return Times(numbers if known.all() else np.where(known, numbers, np.nan))
    if "%" in unit:
        digits = pa.array(np.where(known, numbers, 0).astype("int64"), mask=~known)
        return _from_text(pa.chunked_array([digits]), name, options, unit)
    if unit == "excel":
        # A day as a float is good to about a millisecond, and spreadsheets often save less.
        local = _since_1970(np.round((numbers - _EXCEL_DAYS_TO_1970) * 86_400, 2), "s")
        return _from_timestamps(pa.chunked_array([pa.array(local, from_pandas=True)]), options)
    return Times(_since_1970(numbers, unit), zone_name(options.tz or "UTC"))


def _unit_of(sample: Array, name: str) -> str:
    """What numbers of this size must be: dates without marks, Unix time, or plain numbers."""
    if counts_frames(name):
        return "number"
    typical = np.median(sample)
    if pattern := _COMPACT.get(len(str(int(typical)))):
        dates = pd.to_datetime(sample.astype("int64").astype(str), format=pattern, errors="coerce")
        if np.mean((dates.year >= 1950) & (dates.year < 2100)) > 0.99 and not (sample % 1).any():
            return pattern
    for unit, nanoseconds in _NANOSECONDS.items():
        if _UNIX_SECONDS[0] <= typical * nanoseconds / 1e9 <= _UNIX_SECONDS[1]:
            return unit
    has_long_fractions = not np.allclose(sample, sample.round(3), rtol=0, atol=1e-7)
    could_be_days = _EXCEL_DAYS[0] < sample.min() and sample.max() < _EXCEL_DAYS[1]
    if could_be_days and (has_long_fractions or "date" in name.lower()):
        raise ValueError(
            f"The column {name!r} holds numbers such as {sample[0]}, which may be a spreadsheet's "
            "dates. Pass time_format='excel' if so, or else time_format='number'."
        )
    return "number"


def _since_1970(numbers: Array, unit: str) -> Array:
    scale = _NANOSECONDS[unit]
    fits = np.abs(numbers) < 9e18 / scale
    numbers = np.where(fits, numbers, 0)
    nanoseconds = numbers.astype("int64") * scale
    if numbers.dtype.kind == "f":
        # Beyond microseconds, a float of this size holds only rounding error.
        nanoseconds += np.round(np.modf(numbers)[0] * scale, -3).astype("int64")
    return np.where(fits, nanoseconds.view("M8[ns]"), np.datetime64("NaT"))
