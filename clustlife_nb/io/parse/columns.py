"""Which column holds what, by the names that trackers, portals and feeds use."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache

from clustlife_nb.io.options import AXES, FROM_FILE_NAME, Column, Options, several

_MOVER = (
    "(individual|animal|bird|fish|cow|sheep|goat|ant|bee|vehicle|vessel|ship|taxi|cab|bus|car|truck"
    "|bike|aircraft|drone|robot|drifter|user|person|participant|pedestrian|ped|agent|player|object"
    "|driver|particle|track|traj|trajectory)"
)
_FRAME = "frames?( (id|idx|index|no|nr|num|number))?|tick|time step|step"
_PLACE = "(pos|position|centroid|center|centre|coord|utm|location|local|world)"
HEMISPHERES = {"lon": "(?i)E|W|east|west", "lat": "(?i)N|S|north|south"}

# Patterns for whole names, best first. Names are in lower case with one space between words, and
# a space in a pattern is optional. Two columns that match the same pattern fit equally.
_PATTERNS = {
    "trajectory": [
        "trajectory",
        "individual local identifier",
        f"(vehicle )?{_MOVER} (id|no|nr|number)|mmsi|icao24",
        "individuals?|identity|(vehicle )+label",  # In GTFS, a bare `id` is the message's.
        f"{_MOVER}s?|id|uid|tid|tag local identifier|(tag|device|collar|unit|tracker) id",
        "tag|device|collar",
        "label|(vessel |ship )?name|imo|call sign|trip id",
    ],
    "time": [
        "(time stamp|time)( utc)?",
        "(base )?date time( utc)?",
        ".*(time stamp|date time).*",
        "t|ts|position t|epoch|utc|utc time|unix|seconds",
        "(tracked|recorded|observed|measured|logged) at",
        _FRAME,
        r".*\btime\b.*|unix time|elapsed.*",
        r".*\bdate\b.*",
    ],
    "lon": [f"({_PLACE} |gps )?(lon|long|lng|longitude)( e7)?", r".*\b(lon|lng|longitude)\b.*"],
    "lat": [f"({_PLACE} |gps )?(lat|latitude)( e7)?", r".*\b(lat|latitude)\b.*"],
    **{
        axis: [axis, f"(utm )?{compass}", f"{_PLACE} {axis}|{axis} ({_PLACE}|m|cm|mm|px)"]
        for axis, compass in [("x", "easting"), ("y", "northing"), ("z", "z")]
    },
    "date": ["date", r".*\bdate\b(?! time).*|day"],
    "visible": ["visible"],
    "side": [r".*\b(n s|e w|north south|east west|hemi?|hemisphere)\b.*|.*(lat|lon).* (dir|ref).*"],
    "minutes": ["(lat|latitude|lon|long|longitude) (minutes?|mins?)"],
    "frame": [_FRAME],
    "study": ["study (name|id)"],
    "zone": ["utm zone"],
}
_AXIS_IN_NAME = re.compile(
    r"(?<![^\W\d_])(?i:longitude|latitude|long?|lng|lat|x|y|z)(?![^\W\d_])"
    r"|(?<=[a-z])(?:[XYZ]|Lon|Lat)$"
)
_COMPASS = "(?i)head|wind|course|bearing|sex"
_UNIT = re.compile(r"(?<=\w)\s*([(\[].*[)\]]|/(m|cm|mm|km|px|s|ms|deg))\s*$")
# The variables, coordinates and dimensions that a Dataset may get.
_OUR_NAMES = {
    *("trajectory", "time", "lon", "lat", "x", "y", "z", "cluster", "moving", "tick"),
    *("position", "n_positions", "trajectory_index", "trajectory_number"),
    *("tracking_run", "id_checksum", "error_radius", "contact_group"),
}


@dataclass(frozen=True)
class Columns:
    """Positions of the columns to read.

    `roles` has "time" and the axes. It may have "trajectory", further parts of both ("time 1"...),
    "date", "visible", the hemispheres ("lon side") and a second column of the time's name ("twin").
    The cells of the `spare` columns may show that a role was given wrongly.
    """

    roles: dict[str, int]
    kept: dict[str, int]
    spare: dict[str, int]


def find_columns(
    names: Sequence[str], options: Options, sample: Sequence[str] = (), needs_ids: bool = False
) -> Columns:
    """Find the columns by name, apart from those that `options` gives.

    >>> find_columns(["MMSI", "BaseDateTime", "LAT", "LON"], Options()).roles
    {'time': 1, 'lon': 3, 'lat': 2, 'trajectory': 0}
    """
    roles = {}
    for keyword in ("trajectory", "time", *AXES):
        for part, column in enumerate(several(getattr(options, keyword))):
            if column != FROM_FILE_NAME or column in names or needs_ids:
                roles[f"{keyword} {part}" if part else keyword] = _locate(names, column, keyword)
    if len(set(roles.values())) < len(roles):
        raise ValueError(f"One column is given twice among {', '.join(roles)}; give each its own.")
    axes = _axes(names, options)
    for axis in set(axes) & HEMISPHERES.keys():
        degrees = roles.get(axis), *matching(names, axis)
        for at, cell in enumerate(sample):
            # As in NMEA, a hemisphere may follow its degrees under any name.
            is_side = at - 1 in degrees and not re.search(_COMPASS, names[at])
            if re.fullmatch(HEMISPHERES[axis], cell) and (is_side or matching([names[at]], "side")):
                roles[f"{axis} side"] = at
    wanted = ["time", *axes, *(["trajectory"] if options.trajectory is None else [])]
    missing, problems = [], []
    for role in (role for role in wanted if role not in roles):
        found = matching(names, role, roles.values())
        if role == "time" and not found:  # then by its cells
            found = [at for at, cell in enumerate(sample) if re.match(r"\d{4}-\d\d-\d\d", cell)]
        if role == "time" and len(found) == 2 and names[found[0]] == names[found[1]]:
            roles["twin"] = found.pop()
        if len(found) > 1:
            choices = listing([names[at] for at in found])
            problems.append(f"The columns {choices} fit {role} equally. Choose one with {role}=.")
        elif found:
            roles[role] = found[0]
        elif role != "trajectory" or needs_ids:
            missing.append(role)
    if missing or problems:
        raise ValueError(" ".join([*problems, *_ask_for(missing, names)]))

    roles |= _optional(names, roles, options)

    kept = {names[at]: at for at in (_locate(names, c, "keep") for c in several(options.keep))}
    if clash := kept.keys() & _OUR_NAMES:
        raise ValueError(
            f"Cannot keep {listing(sorted(clash))}: the Dataset needs that name. Leave it out of "
            "keep=, or rename the column in the source."
        )
    return Columns(roles, kept, {names[at]: at for at in _spare(names, roles, options)})


def matching(names: Sequence[str], role: str, taken: Collection[int] = ()) -> list[int]:
    """Find the columns whose names fit a role best."""
    ranks = {at: _rank(name, role) for at, name in enumerate(names) if at not in taken}
    best = min((rank for rank in ranks.values() if rank is not None), default=-1)
    return [at for at, rank in ranks.items() if rank == best]


def has_position(names: Sequence[str]) -> bool:
    """Tell whether one pair of columns is plainly the position."""
    pairs = ([matching(names, axis) for axis in axes] for axes in (("lon", "lat"), "xy"))
    return any(len(one) == len(other) == 1 and one != other for one, other in pairs)


def split_axis(name: str) -> tuple[str, str] | None:
    """Split a name into a label and an axis, if it holds one.

    >>> split_axis("X_Arena0_Ind2"), split_axis("AdaLat"), split_axis("vx")
    (('Arena0_Ind2', 'x'), ('Ada', 'lat'), None)
    """
    name = _UNIT.sub("", name)
    if not (found := list(_AXIS_IN_NAME.finditer(name))):
        return None
    before, axis, after = name[: found[-1].start()], found[-1][0].lower(), name[found[-1].end() :]
    label = before.rstrip(" _.-/:") + after
    return label.strip(" _.-:"), "lon" if axis == "lng" else axis[:3]


def count_known(cells: Sequence[str], options: Options) -> int:
    """Count the roles for which a row has a name. The row with most is the header."""
    given = [*several(options.trajectory), *several(options.time), options.x, options.lon]
    named = {_words(name) for name in [*given, options.y, options.lat] if isinstance(name, str)}
    known = {role for role in _PATTERNS if matching(cells, role)}
    known |= {split[1] for cell in cells if len(cell) < 40 and (split := split_axis(cell))}
    return len(known) + len(named & {_words(cell) for cell in cells})


def listing(names: Sequence[object]) -> str:
    """List names for an error message, cut short if they are many or long."""
    shown = ", ".join(repr(str(name)[:40]) for name in names[:30])
    return shown + (", ..." if len(names) > 30 else "")


def _axes(names: Sequence[str], options: Options) -> tuple[str, str]:
    if options.lon is not None or options.lat is not None:
        return "lon", "lat"
    if options.gives_position or options.z is not None:
        return "x", "y"
    has_degrees = matching(names, "lon") and matching(names, "lat")
    has_plane = matching(names, "x") or matching(names, "y")
    return ("x", "y") if has_plane and (options.crs or not has_degrees) else ("lon", "lat")


def _ask_for(missing: list[str], names: Sequence[str]) -> list[str]:
    keywords = ", ".join(f"{role}=" for role in missing)
    keywords = keywords.replace("lon=, lat=", "lon= and lat= if degrees, or x= and y= if planar")
    layout = ", or format= for a known layout" if "column 0" in names else ""
    asking = (
        f"Found no column for {', '.join(missing).replace('lon, lat', 'the position')} among "
        f"{listing(names)}. Pass {keywords}, with a name or a position from 0{layout}."
    )
    return [asking] if missing else []


def _optional(names: Sequence[str], roles: dict[str, int], options: Options) -> dict[str, int]:
    found = {role: matching(names, role, roles.values()) for role in ("visible", "z", "date")}
    if len(found["date"]) > 1:  # as in UTC DATE, UTC TIME, LOCAL DATE, LOCAL TIME
        partner = _words(names[roles["time"]]).replace("time", "date")
        found["date"] = [at for at in found["date"] if _words(names[at]) == partner]
    if "time 1" in roles:
        del found["date"]
    if "x" not in roles or "z" in roles or options.gives_position or options.crs is not None:
        del found["z"]
    return {role: places[0] for role, places in found.items() if len(places) == 1}


def _spare(names: Sequence[str], roles: dict[str, int], options: Options) -> list[int]:
    spare = matching(names, "zone") if "x" in roles else []
    if options.time is None and options.time_format is None:
        spare += matching(names, "frame", roles.values())[:1]
    if options.trajectory is None and "trajectory" in roles:
        spare += matching(names, "study")[:1]
        for _ in range(2):  # the next best columns of ids
            spare += matching(names, "trajectory", [*roles.values(), *spare])
    return spare


@lru_cache(maxsize=2**16)  # A folder may hold thousands of files with one header.
def _rank(name: str, role: str) -> int | None:
    fits = (re.fullmatch(pattern.replace(" ", " ?"), _words(name)) for pattern in _PATTERNS[role])
    return next((rank for rank, fit in enumerate(fits) if fit), None)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _UNIT.sub("", name).lower()))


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
