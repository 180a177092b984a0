"""The local clock, as the `timezone` attribute names it.

That is a zone's name, a fixed offset such as "-05:00", or the offsets that a file showed in turn:
"+01:00, +02:00 from 2021-03-28T01:00:00". "UTC" says that the times are known to be UTC, and that
nobody gave a local zone. A Dataset in degrees then gets one such as "-08:00 by longitude". A study
whose local clock really is UTC has "+00:00".
"""

import re
from collections.abc import Sequence
from datetime import timezone, tzinfo

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.parse.columns import camel_words

BY_LONGITUDE = " by longitude"
LOCAL_UTC = "+00:00"
_OFFSET = r"(?:UTC|GMT)? ?([+-])(\d\d?)(?::?([0-5]\d))?"
# Movebank's and the AIS archives' own names, where the standard says UTC and the cells do not.
_ALWAYS_UTC = r"location.long|individual.local.identifier|mmsi|base.?date.?time"


def zone_name(zone: str | tzinfo, keyword: str = "tz") -> str:
    """Give a zone's IANA name, or its fixed offset in one spelling.

    >>> zone_name("+0530"), zone_name("UTC-5"), zone_name("Europe/Berlin")
    ('+05:30', '-05:00', 'Europe/Berlin')
    """
    name = str(zone).strip()
    if " from " in name or name.endswith(BY_LONGITUDE):
        return name
    try:
        # pandas reads only the start of an offset that is not spelt as it expects.
        if offset := re.fullmatch(_OFFSET, name, re.IGNORECASE):
            zone = f"{offset[1]}{offset[2]:0>2}:{offset[3] or '00'}"
        elif re.match(_OFFSET, name) or not isinstance(zone, str | tzinfo):
            raise ValueError(name)
        return re.sub("^UTC(?=[+-])", "", str(pd.Timestamp(0, tz=zone).tz))
    except (ValueError, LookupError, TypeError, OSError) as error:
        raise ValueError(
            f"Unknown time zone {name!r}. Pass {keyword}= as 'Europe/Berlin' or '-05:00'."
        ) from error


def local_zone(zone: str | tzinfo) -> str:
    """Name the zone that `local_tz=` gives.

    >>> local_zone("Europe/Oslo"), local_zone("UTC")
    ('Europe/Oslo', '+00:00')
    """
    name = zone_name(zone, "local_tz")
    return LOCAL_UTC if name == "UTC" else name


def zone_by_longitude(zone: str | None, lon: Array | None) -> str | None:
    """Give times in "UTC" the whole-hour offset of their median longitude, as their local clock.

    Any other zone stays as it is, and so does "UTC" without longitudes. `lon` may have any shape,
    and may hold NaN.

    >>> zone_by_longitude("UTC", np.array([-120.3, -119.8, np.nan]))
    '-08:00 by longitude'
    >>> zone_by_longitude("UTC", np.array([178.0, 179.0, -179.0, -160.0]))
    '+12:00 by longitude'
    """
    if zone != "UTC" or lon is None or not (is_known := np.isfinite(lon)).any():
        return zone
    offsets = np.arange(-12, 13)
    hours = np.rint(lon[is_known] / 15).astype(np.int64)
    hours[hours > 12] -= 24  # Longitudes may run from 0 to 360.
    counts = np.bincount(hours + 12, minlength=len(offsets))
    # On a circle, the median is the point with the least total distance to all the others.
    hours_apart = np.abs((offsets[:, None] - offsets + 12) % 24 - 12)
    total_distance = hours_apart @ counts
    # -12 and +12 are equally far from everything, so the one with more positions wins a tie.
    median = offsets[np.lexsort([-counts, total_distance])[0]]
    return f"{median:+03}:00{BY_LONGITUDE}"


def zone_label(zone: str) -> str:
    """Shorten a zone for an axis or a line of text.

    >>> zone_label("+01:00, +02:00 from 2021-03-28T01:00:00")
    '+01:00, +02:00'
    """
    return ", ".join(dict.fromkeys(part.split(" from ")[0] for part in zone.split(", ")))


def to_local(times: Array | pd.Series | pd.Index, zone: str) -> pd.DatetimeIndex:
    """Give times in UTC as the local clock showed them.

    >>> zone = "+01:00, +02:00 from 2021-03-28T01:00:00"
    >>> to_local(pd.to_datetime(["2021-03-27 07:00", "2021-03-28 06:00"]), zone).hour.tolist()
    [8, 8]
    """
    utc = pd.DatetimeIndex(times)
    if " from " not in zone:
        name = zone_name(zone.removesuffix(BY_LONGITUDE))
        return utc.tz_localize("UTC").tz_convert(name).tz_localize(None)
    starts, offsets = _changes(zone, pd.Timestamp.min)
    return utc + offsets[np.searchsorted(starts[1:], utc.to_numpy(), "right")]


def zone_that_repeats(first: pd.Timestamp, last: pd.Timestamp) -> str | None:
    """Name a common zone whose clocks went back between these local times, if there is one.

    >>> zone_that_repeats(pd.Timestamp("2023-11-04 23:00"), pd.Timestamp("2023-11-05 03:00"))
    'America/New_York'
    """
    hours = pd.date_range(first.floor("h"), last, freq="h")
    for zone in "Europe/Berlin", "Europe/London", "America/New_York", "Australia/Sydney":
        if hours.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").hasnans:
            return zone
    return None


def zone_of_offsets(utc: Array, offsets: Array) -> str:
    """Name the clock that showed these offsets from UTC at these times."""
    order = np.lexsort([offsets, utc])
    utc, offsets = utc[order], offsets[order]
    starts = np.flatnonzero(np.r_[True, offsets[1:] != offsets[:-1]])
    # Devices that disagree, or are in different zones, take turns. Only a lasting change counts.
    lasts = np.r_[np.diff(utc[starts]) >= np.timedelta64(1, "D"), True]
    lasts[0] = True
    if len(starts) > 1 and not lasts[-2]:
        lasts[-1] = utc[-1] - utc[starts[-1]] >= np.timedelta64(1, "D")
    starts = starts[lasts]
    starts = starts[np.r_[True, offsets[starts][1:] != offsets[starts][:-1]]]
    names = [zone_name(timezone(pd.Timedelta(offsets[at]))) for at in starts]
    for place, at in enumerate(starts[1:], 1):
        names[place] += f" from {pd.Timestamp(utc[at]).isoformat()}"
    return ", ".join(names)


def joined_zone(zones: Sequence[str], firsts: Sequence[pd.Timestamp]) -> str:
    """Name the clock of a whole table, from the zone and first time of each of its parts."""
    if len(set(zones)) == 1:
        return zones[0]
    starts, offsets = zip(*map(_changes, zones, firsts), strict=True)
    return zone_of_offsets(np.concatenate(starts), np.concatenate(offsets))


def stated_clock(time_names: Sequence[str], header: Sequence[str]) -> str | None:
    """Find the zone that a header gives its times, by their names or by its standard.

    >>> stated_clock(["Time (GMT+2)"], []), stated_clock(["Timestamp"], ["Timestamp", "MMSI"])
    ('+02:00', 'UTC')
    """
    name = " ".join(time_names)
    if offset := re.search(r"(UTC|GMT) ?[+-]\d[\d:]*", name, re.IGNORECASE):
        return zone_name(offset[0])
    words = {word.rstrip("0123456789") for word in camel_words(name)}
    if {"local", "lmt"} & words:
        return None
    says_utc = any(re.fullmatch("(utc|gmt).*|.*(utc|gmt)|ais|zulu", word) for word in words)
    is_standard = any(re.fullmatch(_ALWAYS_UTC, column, re.IGNORECASE) for column in header)
    return "UTC" if says_utc or is_standard else None


def _changes(zone: str, first: pd.Timestamp) -> tuple[Array, Array]:
    """When each offset starts to hold, and the offsets."""
    parts = [part.partition(" from ") for part in zone.split(", ")]
    starts = pd.DatetimeIndex([start or first for _, _, start in parts]).as_unit("ns")
    offsets = pd.to_timedelta([pd.Timestamp(0, tz=name).utcoffset() for name, _, _ in parts])
    return starts.to_numpy(), offsets.to_numpy()
