"""Times without a date: lengths of time, times of day, and hhmmss saved as a number."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.parse.cells import check_readable, distinct, tidy
from clustlife_nb.io.parse.dates import TIME_OF_DAY, parse_durations

_TIME_OF_DAY = TIME_OF_DAY + r" ?(Z|[+-][\d:]+)?"
DURATION = _TIME_OF_DAY + (
    r"|(\d+ days?,? )?\d+:\d\d:[\d.,]+|\d+:\d\d[.,]\d+|[\d.]+ ?(ms|s|min|h)|P[\d.DTHMS]+"
)


def counts_frames(name: str) -> bool:
    """Whether a column's name says that its numbers are no clock's."""
    return bool(re.search("(?i)frame|tick|step", name))


def is_time_of_day(column: pa.ChunkedArray) -> bool:
    """Whether a column holds times such as `7:00:01`, without a date."""
    return mostly_match(column, _TIME_OF_DAY)


def mostly_match(column: pa.ChunkedArray, pattern: str) -> bool:
    """Whether most of the cells with digits match, among some spread over the column."""
    if pa.types.is_timestamp(column.type):
        return False
    rows = range(0, len(column), len(column) // 100 + 1)
    chunks = [chunk for at in rows for chunk in column[at : at + 1].chunks]
    sample = pa.chunked_array(chunks, column.type)
    if pa.types.is_nested(sample.type):
        raise ValueError(f"The time column holds {sample.type}. Name another with time=.")
    cells = tidy(sample)
    cells = cells[cells.str.contains(r"\d")]
    return bool(cells.str.fullmatch(pattern).sum() > len(cells) / 2)


def parse_seconds(column: pa.ChunkedArray, name: str, time_format: str | None) -> Array:
    """Give seconds. Unless told so, refuse what may as well be times of day."""
    codes, values = distinct(column)
    cells = tidy(values).str.replace(r"^(\d+:\d\d[.,]\d+)$", r"0:\1", regex=True)
    seconds = parse_durations(cells.str.replace("days?,", "days", regex=True)).dt.total_seconds()
    example = cells[cells.str.contains(r"\d")].max()
    has_seconds = cells.str.contains(r"\d:\d\d:\d").any()
    starts_at_zero = seconds.min() < 3600 and seconds.max() < 43_200
    is_elapsed = has_seconds and (starts_at_zero or seconds.max() > 86_400)
    if not time_format and re.fullmatch(_TIME_OF_DAY, example) and not is_elapsed:
        pattern = "%H:%M:%S" if has_seconds else "%H:%M"
        if half := re.search("( ?)[AaPp]", example):
            pattern = pattern.replace("%H", "%I") + half[1] + "%p"
        elif offset := re.search("( ?)[Z+-]", example):
            pattern += offset[1] + "%z"
        elif cells.str.contains(r"[.,]\d").any():
            pattern = "duration"
        raise ValueError(
            f"The column {name!r} holds a time of day but no date. If it is all one day, pass "
            f"time_format={pattern!r}; if another column has the dates, pass time= with both."
        )
    check_readable(cells, codes, seconds.isna(), name, "Write times such as 1:30:00.5.")
    return np.asarray(np.append(seconds, np.nan)[codes])


def with_leading_zeros(parts: list[pa.ChunkedArray], time_format: str) -> list[pa.ChunkedArray]:
    """Pad dates and times such as 10530, which were saved as numbers."""
    widths = [
        2 * (piece.count("%") - piece.count("%f") + piece.count("%Y"))
        if re.fullmatch(r"(%[YymdHMS]){2,}(\.%f)?", piece)
        else 0
        for piece in time_format.split()
    ]
    if len(widths) < 2 == len(parts) and mostly_match(parts[1], r"\d{1,6}(\.\d*)?"):
        has_seconds = pc.any(pc.match_substring_regex(parts[1].cast(pa.string()), r"\d{5}")).as_py()
        widths = [*(widths or [0]), 6 if has_seconds else 4]
    padded = list(parts)
    for at, width in enumerate(widths[: len(parts)]):
        if width and not pa.types.is_temporal(parts[at].type):
            text = pc.replace_substring_regex(
                parts[at].cast(pa.string()), r"^\s*(\d{1,8}(\.\d*)?)$", r"00000\1"
            )
            padded[at] = pc.replace_substring_regex(text, rf"^0+(\d{{{width}}}(\.\d*)?)$", r"\1")
    return padded


def refuse_clock_digits(numbers: Array, name: str, date: tuple[str, str] | None) -> None:
    """Ask about numbers such as 105930 that may be hhmmss. `date` is a column's name and a cell."""
    values = numbers[:: len(numbers) // 100_000 + 1]
    values = np.unique(values[np.isfinite(values)])
    fits = (values % 100 < 60) & (values % 10_000 < 6000) & (values >= 0) & (values < 240_000)
    if len(values) < (2 if date else 4) or not fits.all() or values[-1] < (100 if date else 10_000):
        return
    advice = f"time_format='%H%M%S{'.%f' if (values % 1).any() else ''}'"
    if date:
        advice = f"time={[date[0], name]}"
        orders = ("%y%m%d", "%d%m%y", "%m%d%y") if re.fullmatch(r"\d{5,6}", date[1]) else ()
        days = {o: pd.to_datetime(date[1].zfill(6), format=o, errors="coerce") for o in orders}
        possible = {order: day for order, day in days.items() if pd.notna(day)}
        readings = [f"time_format={o!r} if {date[1]} is {d:%Y-%m-%d}" for o, d in possible.items()]
        advice += f" with {', or '.join(readings)}" if readings else ""
    elif np.ptp(values) < 60 or np.median(np.diff(values)) >= 60 or counts_frames(name):
        return
    raise ValueError(
        f"The column {name!r} holds numbers such as {values[0]:.0f}, which look like times of day. "
        f"If they are, pass {advice}. If they are plain numbers, pass time_format='number'."
    )
