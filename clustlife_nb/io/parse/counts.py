"""Times that are written as numbers or lengths of time: what they count, and from when."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.parse.cells import check_readable, distinct, tidy
from clustlife_nb.io.parse.dates import TIME_OF_DAY, parse_durations

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_UNIX_SECONDS = (6.3e8, 4.2e9)  # 1990 to 2103
_EXCEL_DAYS = (29_000, 73_000)  # 1979 to 2099
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}


def unit_of(numbers: Array, name: str) -> str:
    """What numbers of this size must be: dates without marks, Unix time, or plain numbers."""
    sample = numbers[:: len(numbers) // 1000 + 1]
    typical = np.median(sample)
    if pattern := _COMPACT.get(len(str(int(typical)))):
        dates = pd.to_datetime(sample.astype("int64").astype(str), format=pattern, errors="coerce")
        if np.mean((dates.year >= 1950) & (dates.year < 2100)) > 0.99 and not (sample % 1).any():
            return pattern
    for unit, nanoseconds in NANOSECONDS.items():
        if _UNIX_SECONDS[0] <= typical * nanoseconds / 1e9 <= _UNIX_SECONDS[1]:
            return unit
    is_like_days = "date" in name.lower() or np.abs(sample - sample.round(3)).max() > 1e-7
    if is_like_days and _EXCEL_DAYS[0] < sample.min() and sample.max() < _EXCEL_DAYS[1]:
        raise ValueError(
            f"The column {name!r} holds numbers such as {sample[0]}, which may be a spreadsheet's "
            "dates. Pass time_format='excel' if so, or else time_format='number'."
        )
    return "number"


def refuse_clock_digits(numbers: Array, name: str, date: str, days: list[str]) -> None:
    """Ask about numbers such as 105930 that may be hhmmss. `days` are cells of column `date`."""
    values = np.unique(numbers[:: len(numbers) // 100_000 + 1])
    values = values[np.isfinite(values)]
    fits = (values % 100 < 60) & (values % 10_000 < 6000) & (values >= 0) & (values < 240_000)
    # Few or small numbers fit by chance, and so do those that count in round steps.
    is_like_clock = fits.all() and len(values) > 1 and values[-1] >= (100 if days else 10_000)
    if days[1:] or (days and is_like_clock):
        advice = f"time={[date, name]}"
        if len(days[0]) < 7:
            advice += ", time_format='%y%m%d' if the year is first, or '%d%m%y' if the day is"
    elif is_like_clock and len(values) > 3 and np.median(np.diff(values)) < 60 <= np.ptp(values):
        advice = f"time_format='%H%M%S{'.%f' if (values % 1).any() else ''}'"
    else:
        return
    raise ValueError(
        f"The column {name!r} holds numbers that may be times of day, such as 105930. If they are, "
        f"pass {advice}. If they run on from day to day, pass time_format='number'."
    )


def with_leading_zeros(part: pa.ChunkedArray, pattern: str) -> pa.ChunkedArray:
    """Pad a date or time such as 10530, which was saved as a number, to fit its pattern."""
    if not re.fullmatch(r"(%[YymdHMS]){2,}(\.%f)?", pattern) or pa.types.is_temporal(part.type):
        return part
    width = len(pd.Timestamp(0).strftime(pattern.removesuffix(".%f")))
    text = pc.replace_substring_regex(part.cast(pa.string()), r"^\s*(\d+(\.\d*)?)$", r"00000\1")
    return pc.replace_substring_regex(text, rf"^0+(\d{{{width}}}(\.\d*)?)$", r"\1")


def since_1970(numbers: Array, unit: str) -> Array:
    """Give the datetimes of Unix times, or NaT for those out of range."""
    scale = NANOSECONDS[unit]
    fits = np.abs(numbers) < 9e18 / scale
    numbers = np.where(fits, numbers, 0)
    nanoseconds = numbers.astype("int64") * scale
    if numbers.dtype.kind == "f":
        # Beyond microseconds, a float of this size holds only rounding error.
        nanoseconds += np.round(np.modf(numbers)[0] * scale, -3).astype("int64")
    return np.where(fits, nanoseconds.view("M8[ns]"), np.datetime64("NaT", "ns"))


def parse_seconds(column: pa.ChunkedArray, name: str, is_known: bool) -> Array:
    """Give lengths of time in seconds. Unless known to be such, they may be times of day."""
    codes, values = distinct(column)
    cells = tidy(values)
    seconds = parse_durations(cells).dt.total_seconds()
    example = cells[cells.str.contains(r"\d")].max()
    has_seconds = cells.str.contains(r"\d:\d\d:\d").any()
    is_elapsed = (seconds.min() < 3600 and seconds.max() < 43_200) or seconds.max() > 86_400
    if not is_known and re.fullmatch(TIME_OF_DAY, example) and not (has_seconds and is_elapsed):
        pattern = re.sub(r"^[\d:]+", "%H:%M:%S" if has_seconds else "%H:%M", example)
        pattern = re.sub(r"[Z+-].*", "%z", re.sub(r"(?i)%H(.*)[ap]m", r"%I\1%p", pattern))
        raise ValueError(
            f"The column {name!r} holds a time of day but no date. If it is all one day, pass "
            f"time_format={'duration' if cells.str.contains('[.,]').any() else pattern!r}; if "
            "another column has the dates, pass time= with both."
        )
    check_readable(cells, codes, seconds.isna(), name, "Write times such as 1:30:00.5.")
    return np.asarray(np.append(seconds, np.nan)[codes])
