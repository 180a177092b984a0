"""Which column holds what, by the names that trackers, portals and feeds use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from clustlife_nb.io.options import FROM_FILE_NAME, Column, Options, several

_MOVER = (
    "(individual|animal|bird|fish|vehicle|vessel|ship|taxi|cab|bus|car|truck|driver|user|person"
    "|pedestrian|ped|agent|player|object|particle|track|traj|trajectory)"
)

# Patterns for whole names, best first. Names are in lower case with one space between words, and
# a space in a pattern is optional. Two columns that match the same pattern fit equally.
_PATTERNS = {
    "trajectory": [
        "trajectory",
        "individual local identifier",
        f"(vehicle )?{_MOVER} (id|no|nr|number)|mmsi|icao24",
        "individuals?|identity",
        f"{_MOVER}s?|id|uid|tid|tag local identifier|(tag|device|collar|unit) id",
        "tag|device|collar",
        "(vehicle )?label|(vessel |ship )?name|imo|call sign|trip id",
    ],
    "time": [
        "(time stamp|time)( utc)?",
        "(base )?date time( utc)?",
        ".*(time stamp|date time).*",
        "t|ts|position t|epoch|utc|unix|seconds",
        "frames?( (id|idx|index|no|nr|number))?|tick|time step|step",
        r".*\btime\b.*|unix time",
        r".*\bdate\b.*",
    ],
    "lon": ["(location )?(lon|long|lng|longitude)", r".*\b(lon|lng|longitude)\b.*"],
    "lat": ["(location )?(lat|latitude)", r".*\b(lat|latitude)\b.*"],
    **{
        axis: [axis, f"(utm )?{compass}", f"{place} {axis}|{axis} ({place}|m|cm|mm|px)"]
        for place in ["(pos|position|centroid|center|centre|coord|utm|location|local|world)"]
        for axis, compass in [("x", "easting"), ("y", "northing"), ("z", "z")]
    },
    "date": ["date", r".*\bdate\b(?! time).*|day"],
    "visible": ["visible"],
}
# The variables, coordinates and dimensions that a Dataset may get.
_OUR_NAMES = {
    *("trajectory", "time", "lon", "lat", "x", "y", "z", "cluster", "moving", "tick"),
    *("position", "n_positions", "trajectory_index", "trajectory_number"),
    *("tracking_run", "id_checksum"),
}


@dataclass(frozen=True)
class Columns:
    """Positions of the columns to read.

    `roles` has "time" and the axes, and may have "trajectory", "date", "visible" and further
    parts of the time ("time 1"...). `others` are the columns that no role or `kept` took.
    """

    roles: dict[str, int]
    kept: dict[str, int]
    others: dict[str, int]


def find_columns(names: Sequence[str], options: Options) -> Columns:
    """Find the columns by name, apart from those that `options` gives.

    >>> find_columns(["MMSI", "BaseDateTime", "LAT", "LON", "SOG"], Options()).roles
    {'time': 1, 'lon': 3, 'lat': 2, 'trajectory': 0}
    """
    given = {role: getattr(options, role) for role in ("trajectory", "lon", "lat", "x", "y", "z")}
    for part, column in enumerate(several(options.time)):
        given[f"time {part}" if part else "time"] = column
    from_file_name = options.trajectory == FROM_FILE_NAME and FROM_FILE_NAME not in names
    if from_file_name:
        del given["trajectory"]
    roles = {
        role: _locate(names, column, role.split()[0])
        for role, column in given.items()
        if column is not None
    }
    if len(set(roles.values())) < len(roles):
        raise ValueError(f"One column is given twice among {', '.join(roles)}; give each its own.")

    needed = ["time", *_axes(names, options)]
    optional = ["visible"] if from_file_name else ["trajectory", "visible"]
    if "x" in needed and options.x is None and options.y is None and options.crs is None:
        optional.append("z")
    for role in needed + optional:
        if role not in roles:
            roles |= _best(names, role, roles)
    if missing := [role for role in needed if role not in roles]:
        hint = "" if missing == ["time"] else " (lon= and lat= are degrees, x= and y= planar)"
        raise ValueError(
            f"Found no column for {', '.join(missing)} among {listing(names)}. "
            f"Pass {', '.join(f'{role}=' for role in missing)} with a name or a position "
            f"from 0{hint}, or format= for a known layout."
        )
    if "time 1" not in roles and len(dates := _matches(names, "date", roles)) == 1:
        roles["date"] = dates[0]

    kept = {names[at]: at for at in (_locate(names, c, "keep") for c in several(options.keep))}
    if clash := kept.keys() & _OUR_NAMES:
        raise ValueError(
            f"Cannot keep {listing(sorted(clash))}: the Dataset needs that name. Leave it out of "
            "keep=, or rename the column in the source."
        )
    taken = {*roles.values(), *kept.values()}
    return Columns(roles, kept, {name: at for at, name in enumerate(names) if at not in taken})


def count_known(cells: Sequence[str], options: Options) -> int:
    """For how many roles a row has a name: the row with most is the header."""
    given = [options.trajectory, options.lon, options.lat, options.x, options.y]
    named = {_words(name) for name in given + several(options.time) if isinstance(name, str)}
    known = sum(bool(_matches(cells, role, {})) for role in _PATTERNS)
    return known + len(named & {_words(cell) for cell in cells})


def listing(names: Sequence[object]) -> str:
    """Names for an error message, cut short if they are many or long."""
    shown = ", ".join(repr(str(name)[:40]) for name in names[:30])
    return shown + (", ..." if len(names) > 30 else "")


def _axes(names: Sequence[str], options: Options) -> tuple[str, str]:
    if options.lon is not None or options.lat is not None:
        return "lon", "lat"
    if options.x is not None or options.y is not None or options.z is not None:
        return "x", "y"
    has_degrees = _matches(names, "lon", {}) and _matches(names, "lat", {})
    has_plane = _matches(names, "x", {}) or _matches(names, "y", {})
    return ("x", "y") if has_plane and (options.crs or not has_degrees) else ("lon", "lat")


def _words(name: str) -> str:
    without_unit = re.sub(r"(?<=\w)\s*[(\[].*[)\]]\s*$", "", name)
    return " ".join(re.findall(r"[^\W_]+", without_unit.lower()))


def _matches(names: Sequence[str], role: str, taken: dict[str, int]) -> list[int]:
    free = {at: _words(name) for at, name in enumerate(names) if at not in taken.values()}
    for pattern in _PATTERNS[role]:
        fits = re.compile(pattern.replace(" ", " ?")).fullmatch
        if found := [at for at, name in free.items() if fits(name)]:
            return found
    return []


def _best(names: Sequence[str], role: str, taken: dict[str, int]) -> dict[str, int]:
    found = _matches(names, role, taken)
    if len(found) > 1:
        raise ValueError(
            f"The columns {listing([names[at] for at in found])} fit {role} equally. "
            f"Choose one with {role}=."
        )
    return {role: found[0]} if found else {}


def _locate(names: Sequence[str], column: Column, keyword: str) -> int:
    found = [at for at, name in enumerate(names) if name == column] or [
        at for at, name in enumerate(names) if _words(name) == _words(str(column))
    ]
    if not isinstance(column, str) or (not found and column.isdecimal()):
        found = [int(column)] if 0 <= int(column) < len(names) else []
    if len(found) != 1:
        raise ValueError(
            f"{keyword}={column!r} names {len(found) or 'none'} of the columns {listing(names)}. "
            "Give one name, or a position from 0."
        )
    return found[0]
