"""The local clock, as the `timezone` attribute names it.

That is a zone's name, a fixed offset such as "-05:00", or the offsets that a file showed in turn:
"+01:00, +02:00 from 2021-03-28T01:00:00".
"""

import re
from collections.abc import Sequence
from datetime import timezone, tzinfo

import numpy as np
import pandas as pd

from clustlife_nb.core.kernel import Array
from clustlife_nb.io.parse.columns import camel_words

_OFFSET = r"(?:UTC|GMT)? ?([+-])(\d\d?)(?::?([0-5]\d))?"
# Movebank's and the AIS archives' own names, where the standard says UTC and the cells do not.
_ALWAYS_UTC = r"location.long|individual.local.identifier|mmsi|base.?date.?time"


def zone_name(zone: str | tzinfo) -> str:
    """Give a zone's IANA name, or its fixed offset in one spelling.

    >>> zone_name("+0530"), zone_name("UTC-5"), zone_name("Europe/Berlin")
    ('+05:30', '-05:00', 'Europe/Berlin')
    """
    name = str(zone).strip()
    if " from " in name:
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
            f"Unknown time zone {name!r}. Pass tz= as 'Europe/Berlin' or '-05:00'."
        ) from error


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
        return utc.tz_localize("UTC").tz_convert(zone_name(zone)).tz_localize(None)
    starts, offsets = _changes(zone, pd.Timestamp.min)
    return utc + offsets[np.searchsorted(starts[1:], utc.to_numpy(), "right")]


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
