"""Checks on what users pass, with errors that say what was expected and what came."""

import math
import re
from collections.abc import Iterable
from datetime import timedelta
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from clustlife_nb.core.relations.identity import Rules

Duration = str | float | timedelta | np.timedelta64


def positive(name: str, value: object) -> float:
    """A finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a number above 0, such as 50, but is {value!r}.")
    return float(value)


def whole_number(name: str, value: object, least: int) -> int:
    """An integer that is at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more, but is {value!r}.")
    return int(value)


def as_list(given: object) -> list[Any]:
    """One value or several, as a list."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def checked_rules(
    min_cluster: int,
    min_shared: float,
    count_strays: bool,
    max_dist_centroid: float | None = None,
    eps: float | None = None,
) -> Rules:
    """The settings of identity, checked."""
    if not isinstance(min_shared, Real) or not 0 < min_shared <= 1:
        raise ValueError(
            f"min_shared must be a share above 0 and at most 1, such as 0.8, but is {min_shared!r}."
        )
    if count_strays not in (True, False):
        raise ValueError(f"count_strays must be True or False, but is {count_strays!r}.")
    unlimited = max_dist_centroid in (None, math.inf)
    return Rules(
        whole_number("min_cluster", min_cluster, 1),
        float(min_shared),
        bool(count_strays),
        None if unlimited else positive("max_dist_centroid", max_dist_centroid),
        None if eps is None else positive("eps", eps),
    )


def duration(name: str, value: Duration, datetimes: bool) -> Any:
    """A length of time: a Timedelta where times are datetimes, else a float.

    >>> duration("step", "90s", datetimes=True), duration("step", "10", datetimes=False)
    (Timedelta('0 days 00:01:30'), 10.0)
    """
    plain = isinstance(value, Real) and not isinstance(value, np.timedelta64)
    plain |= isinstance(value, str) and bool(re.fullmatch(r"[-+.\de ]+", value))
    if plain and datetimes:
        raise ValueError(
            f"The times are dates, so {name}={value!r} needs a unit, as in '{value}s'."
        )
    if not plain and not datetimes:
        raise ValueError(
            f"The times are plain numbers, so {name} must be one too, but is {value!r}."
        )
    try:
        # A unit alone is pandas' way to say one of it.
        spelt = f"1{value}" if isinstance(value, str) and value.isalpha() else value
        length: Any = pd.Timedelta(spelt) if datetimes else float(str(value))
    except (ValueError, TypeError):
        raise ValueError(
            f"{name}={value!r} is not a length of time. Write it like '30s', '5min', '2h' or '1D'."
        ) from None
    if not 0 < (length.value if datetimes else length) < math.inf:
        raise ValueError(f"{name} must be longer than 0, but is {value!r}.")
    return length


def duration_text(length: pd.Timedelta | float) -> str:
    """A length of time as users would type it.

    >>> duration_text(pd.Timedelta(minutes=5)), duration_text(0.5)
    ('5min', '0.5')
    """
    if not isinstance(length, pd.Timedelta):
        return f"{length:.12g}"
    units = ("D", "h", "min", "s", "ms", "us", "ns")
    unit = next(unit for unit in units if not length % pd.Timedelta(f"1{unit}"))
    return f"{length // pd.Timedelta(f'1{unit}')}{unit}"


def moment(name: str, value: Any, datetimes: bool) -> Any:
    """A time on the Dataset's clock: a naive Timestamp in UTC, or a float."""
    try:
        if not datetimes:
            number = float(value)
            if math.isfinite(number):
                return number
        elif not isinstance(value, Real) and (time := pd.Timestamp(value)) is not pd.NaT:
            return time.tz_convert(None) if time.tz else time
    except (ValueError, TypeError):
        pass
    expected = "a date and time, such as '2024-05-01 08:30'" if datetimes else "a number"
    raise ValueError(f"{name} must be {expected}, but is {value!r}.")
