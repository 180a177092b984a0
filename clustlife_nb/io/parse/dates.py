"""Dates, times of day and lengths of time that are written as text."""

import re
from collections.abc import Callable

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_OFFSET = r"(?i:Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?)"
_HALF = r"(?i:[ap]\.?m\.?)"
TIME_OF_DAY = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?{_HALF}? ?{_OFFSET}?"
DURATION = r"(\d+ days?,? )?\d+:\d\d:[\d.,]+|\d+:\d\d[.,]\d+|[\d.]+ ?(ms|s|min|h)|P[\d.DTHMS]+"
DATE_IN_DIGITS = r"\d\d?[-./] ?\d\d?[-./] ?(?:\d{4}|\d\d)\.?"
HAS_TIME_OF_DAY = r":|\dT\d|\d{9}|\de\+|\d[-/.]\d+[-/.]\d+ \d|\d{8} \d"  # for a cell with a date
_PARTS = (
    r"^(?P<date>[^:]+?)"
    r"(?:[T_ ,:-]+(?P<clock>(?:[01]?\d|2[0-4]):[0-5]\d(?::(?:[0-5]\d|60)(?:[.,]\d+)?)?)"
    rf" ?(?P<half>{_HALF})? ?(?P<offset>{_OFFSET})?(?P<year> \d{{4}})?)?$"
)
# dateutil would fill in what a date lacks, so only those with a day, month and year reach it.
_WHOLE_DATE = r"\d{8}|\d{4}\D+\d+\D+\d+\D?|(?=.*[A-Za-z]{3})\D*\d+\D+\d+\D*"


def parse_dates(
    cells: pd.Series, time_format: str | None = None, order: str | None = None
) -> tuple[pd.Series, pd.Series]:
    """Each cell's time on its own clock, and that clock's offset from UTC. NaT where unknown.

    The date is split from the time of day because a file has few dates: pandas can then afford
    to try each in every spelling, and day and month get one order for the whole column.

    >>> parse_dates(pd.Series(["20/03/2021 1:30 PM", "04/03/2021"]))[0].tolist()
    [Timestamp('2021-03-20 13:30:00'), Timestamp('2021-03-04 00:00:00')]
    """
    if time_format and re.search("%[HIMSTXcR]", time_format):
        has_offsets = "%z" in time_format.lower()
        ends = cells.str.extract(rf"({_OFFSET})$")[0] if has_offsets else cells.str[:0]
        offsets = _each_distinct(ends, _offsets)
        return _by_pandas(cells, time_format) + offsets.fillna(pd.Timedelta(0)), offsets
    # A time of day gets its colons, and its place after the date.
    day = r"^(\d{8}|\d{6} |\d+[-/.]\w+[-/.]\d+ )[T ]?"
    cells = cells.str.replace(day + r"(\d\d)(\d\d)(\d\d)", r"\1T\2:\3:\4", regex=True)
    cells = cells.str.replace(day + r"(\d\d)(\d\d)", r"\1T\2:\3", regex=True)
    cells = cells.str.replace(r"^(\d\d?:[\d:.]+) (\d\S+)$", r"\2 \1", regex=True)
    found = pc.extract_regex(
        pa.array(cells, pa.large_string()), _PARTS
    )  # pandas would loop in Python
    parts = pa.table(found.flatten(), names=found.type.names).to_pandas().fillna("")
    days = _each_distinct(parts["date"] + parts["year"], lambda d: _days(d, time_format, order))
    clocks = _each_distinct(parts["clock"], parse_durations).fillna(pd.Timedelta(0))
    half, noon = parts["half"].str[:1].str.lower(), pd.Timedelta(hours=12)
    on_the_dial = clocks.mask(clocks >= noon, clocks - noon)
    clocks = clocks.mask(half != "", on_the_dial).mask(half == "p", on_the_dial + noon)
    return days + clocks, _each_distinct(parts["offset"], _offsets)


def parse_durations(cells: pd.Series) -> pd.Series:
    """Read lengths of time: `1:30` in hours, `1:30.5` in minutes, and all that pandas reads."""
    cells = cells.str.replace("days?,", "days", regex=True).str.replace(",", ".")
    cells = cells.str.replace(r"^(\d+:\d\d)$", r"\1:00", regex=True)
    cells = cells.str.replace(r"^(\d+:\d\d\.\d+)$", r"0:\1", regex=True)
    return pd.to_timedelta(cells.astype(object), errors="coerce").astype("m8[ns]")


def within_range(times: pd.Series) -> pd.Series:
    """Times as nanoseconds, with NaT for placeholders that these cannot hold, such as year 1."""
    return times.where(times.dt.year.between(1678, 2261)).astype("M8[ns]")


def date_order(dates: pd.Series) -> str:
    """The one order of day, month and year that fits most of these dates in digits."""
    orders = {"day": "%d/%m/%Y", "month": "%m/%d/%Y"}
    if dates.str.fullmatch(r"\d\d\D+\d\d\D+\d\d\.?").all():
        orders["year"] = "%Y/%m/%d"
    readings = {order: _in_order(dates, order) for order in orders.values()}
    best = max(readings, key=lambda order: readings[order].count())
    for rival in readings.values():
        if rival.count() == readings[best].count() and not rival.equals(readings[best]):
            example = dates[(rival != readings[best]) & rival.notna()].min()
            choices = (f"time_format={o!r} if the {part} is first" for part, o in orders.items())
            advice = ", or ".join(choices).replace("/", re.findall(r"\D+", example)[0])
            raise ValueError(
                f"It is not clear which is the day and which is the month in {example!r}. Pass "
                f"{advice if re.search('[0-9]{4}', example) else advice.replace('Y', 'y')}."
            )
    return best


def order_in(time_format: str | None) -> str | None:
    """The order of day, month and year in a pattern, as `date_order` gives it.

    >>> order_in("%d.%m.%y %H:%M"), order_in("ms")
    ('%d/%m/%Y', None)
    """
    parts = re.findall("%[dmY]", (time_format or "").replace("%y", "%Y"))
    return "/".join(parts) if len(parts) == 3 else None


def _by_pandas(cells: pd.Series, time_format: str) -> pd.Series:
    times = pd.to_datetime(cells, format=time_format, errors="coerce", utc=True)
    return within_range(times.dt.tz_localize(None))


def _each_distinct(cells: pd.Series, parse: Callable[[pd.Series], pd.Series]) -> pd.Series:
    codes, values = pd.factorize(cells.fillna(""))
    return parse(pd.Series(values)).take(codes).reset_index(drop=True)


def _offsets(cells: pd.Series) -> pd.Series:
    parts = cells.str.extract(r"([+-])(\d\d?):?(\d\d)?$").fillna({0: "+", 1: "0", 2: "00"})
    offsets = parse_durations(parts[0] + parts[1] + ":" + parts[2] + ":00")
    return offsets.where((cells != "") & (offsets.abs() < pd.Timedelta(days=1)))


def _days(dates: pd.Series, date_format: str | None, order: str | None) -> pd.Series:
    if date_format:
        return _by_pandas(dates, date_format)
    digits = dates[dates.str.fullmatch(DATE_IN_DIGITS)]
    spelt = dates.where(dates.astype(object).str.fullmatch(_WHOLE_DATE))
    return _by_pandas(spelt, "mixed").fillna(_in_order(digits, order or date_order(digits)))


def _in_order(dates: pd.Series, order: str) -> pd.Series:
    slashed = dates.str.replace(r"[-./] ?", "/", regex=True).str.rstrip("/")
    return _by_pandas(slashed, order).fillna(_by_pandas(slashed, order.lower()))
