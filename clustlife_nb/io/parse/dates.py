"""Dates and times written as text, in the usual spellings."""

import re
from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_OFFSET = r"(?i:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)"
TIME_OF_DAY = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?i:[ap]\.?m\.?)?"
_PARTS = (
    r"^(?P<date>[^:]+?)"
    r"(?:[T_ ,:-]+(?P<clock>(?:[01]?\d|2[0-4]):[0-5]\d(?::(?:[0-5]\d|60)(?:[.,]\d+)?)?)"
    r" ?(?P<half>(?i:[ap]\.?m\.?))?"
    rf" ?(?P<offset>{_OFFSET})?(?P<year> \d{{4}})?)?$"
)
_ALL_DIGITS = r"\d\d?[-./] ?\d\d?[-./] ?(?:\d{4}|\d\d)\.?"
# dateutil would fill in what a date lacks, so only those with a day, month and year reach it.
_WHOLE_DATE = r"\d{8}|\d{4}\D+\d+\D+\d+\D?|(?=.*[A-Za-z]{3})\D*\d+\D+\d+\D*"


def parse_dates(
    cells: pd.Series, name: str, time_format: str | None = None, order: str | None = None
) -> tuple[pd.Series, pd.Series]:
    """Each cell's time on its own clock, and that clock's offset from UTC. NaT where unknown.

    The date is split from the time of day because a file has few dates: pandas can then afford
    to try each in every spelling, and day and month get one order for the whole column.

    >>> parse_dates(pd.Series(["20/03/2021 1:30 PM", "04/03/2021"]), "time")[0].tolist()
    [Timestamp('2021-03-20 13:30:00'), Timestamp('2021-03-04 00:00:00')]
    """
    if time_format and re.search("%[HIMSTXcR]", time_format):
        return _by_format(cells, time_format)
    # A time of day without colons gets them.
    day = r"^(\d{8}|\d{6} |\d+[-/.]\w+[-/.]\d+ )[T ]?"
    cells = cells.str.replace(day + r"(\d\d)(\d\d)(\d\d)", r"\1T\2:\3:\4", regex=True)
    cells = cells.str.replace(day + r"(\d\d)(\d\d)", r"\1T\2:\3", regex=True)
    found = pc.extract_regex(pa.array(cells), _PARTS)  # pandas would loop in Python
    parts = pa.table(found.flatten(), names=found.type.names).to_pandas().fillna("")
    days = _each_distinct(
        parts["date"] + parts["year"], lambda dates: _days(dates, name, time_format, order)
    )
    clocks = _each_distinct(parts["clock"], parse_durations).fillna(pd.Timedelta(0))
    half, noon = parts["half"].str[:1].str.lower(), pd.Timedelta(hours=12)
    clocks = clocks.mask((half != "") & (clocks >= noon), clocks - noon)
    clocks = clocks.mask(half == "p", clocks + noon)
    return days + clocks, _each_distinct(parts["offset"], _offsets)


def parse_durations(cells: pd.Series) -> pd.Series:
    """Read lengths of time, such as `1:30`, `1:30:00.5` or `2 days 01:30:00`."""
    cells = cells.str.replace(",", ".").str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    return pd.Series(
        pd.to_timedelta(cells.to_numpy(object), errors="coerce").as_unit("ns"), cells.index
    )


def within_range(times: pd.Series) -> pd.Series:
    """Times as nanoseconds, with NaT for placeholders that these cannot hold, such as year 1."""
    return times.where(times.dt.year.between(1678, 2261)).astype("M8[ns]")


def _by_pandas(cells: pd.Series, time_format: str) -> pd.Series:
    times = pd.to_datetime(cells, format=time_format, errors="coerce", utc=True)
    return within_range(times.dt.tz_localize(None))


def _by_format(cells: pd.Series, time_format: str) -> tuple[pd.Series, pd.Series]:
    times = _by_pandas(cells, time_format)
    if "%z" not in time_format.lower():
        return times, pd.Series(pd.NaT, cells.index, "timedelta64[ns]")
    offsets = _each_distinct(cells.str.extract(rf"({_OFFSET})$")[0], _offsets)
    offsets = offsets.fillna(pd.Timedelta(0))
    return times + offsets, offsets


def _each_distinct(cells: pd.Series, parse: Callable[[pd.Series], pd.Series]) -> pd.Series:
    codes, values = pd.factorize(cells.fillna(""))
    return parse(pd.Series(values)).take(codes).reset_index(drop=True)


def _offsets(cells: pd.Series) -> pd.Series:
    parts = cells.str.extract(r"([+-])(\d\d?):?(\d\d)?$").fillna({0: "+", 1: "0", 2: "00"})
    offsets = parse_durations(parts[0] + parts[1] + ":" + parts[2] + ":00")
    return offsets.where((cells != "") & (offsets.abs() < pd.Timedelta(days=1)))


def _days(dates: pd.Series, name: str, date_format: str | None, order: str | None) -> pd.Series:
    if date_format:
        return _by_pandas(dates, date_format)
    in_digits = dates.str.fullmatch(_ALL_DIGITS)
    spelt = dates.where(dates.astype(object).str.fullmatch(_WHOLE_DATE) & ~in_digits)
    days = _by_pandas(spelt, "mixed")
    if not in_digits.any():
        return days
    digits = dates.where(in_digits)
    return days.fillna(_in_order(digits, order or date_order(digits.dropna(), name)))


def dates_in_digits(column: pa.ChunkedArray) -> list[str]:
    """The distinct dates in a column of text whose order of day and month is open."""
    found = pc.extract_regex(column.unique(), rf'^[\s"]*(?P<date>{_ALL_DIGITS})(?:\D|$)')
    return list(found.flatten()[0].drop_null().unique().to_pylist())


def date_order(dates: pd.Series, name: str) -> str:
    """The one order of day, month and year that fits most of these dates in digits."""
    orders = ["%d/%m/%Y", "%m/%d/%Y"]
    if dates.str.fullmatch(r"\d\d\D+\d\d\D+\d\d\.?").all():
        orders.append("%Y/%m/%d")
    readings = {order: _in_order(dates, order) for order in orders}
    best = max(orders, key=lambda order: readings[order].count())
    for rival in readings.values():
        if rival.count() == readings[best].count() and not rival.equals(readings[best]):
            example = dates[(rival != readings[best]) & rival.notna()].min()
            mark = re.findall(r"\D+", example)[0]
            year = "%Y" if re.search(r"\d{4}", example) else "%y"
            patterns = [order.replace("/", mark).replace("%Y", year) for order in orders]
            firsts = zip(patterns, ("day", "month", "year"), strict=False)
            choices = (
                f"time_format={pattern!r} if the {part} is first" for pattern, part in firsts
            )
            raise ValueError(
                f"In the column {name!r}, nothing shows the order of day and month in {example!r}. "
                f"Pass {', or '.join(choices)}."
            )
    return best


def _in_order(dates: pd.Series, order: str) -> pd.Series:
    slashed = dates.str.replace(r"[-./] ?", "/", regex=True).str.rstrip("/")
    return _by_pandas(slashed, order).fillna(_by_pandas(slashed, order.lower()))
