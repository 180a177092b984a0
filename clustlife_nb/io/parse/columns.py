"""Which column holds what, by the names that trackers, portals and feeds use."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from clustlife_nb.io.options import AXES, FIX_TIME, FROM_FILE_NAME, Column, Options, several

_TRACKED = (
    "(individual|animal|bird|fish|cow|sheep|goat|ant|bee|vehicle|vessel|ship|taxi|cab|bus|car|truck"
    "|bike|aircraft|drone|robot|drifter|user|person|participant|pedestrian|ped|agent|player|object"
    "|driver|particle|track|traj|trajectory)"
)
_DEVICE = "(tag|device|collar|unit|tracker)"
_NO_WEARER = (  # a part of a track, a period or a record
    "(trip|route|study|sensor|event|fix|file|burst|bout|segment|session)"
    r"|(day|date|night|week|month|season|year)\b"
)
_FRAME = "frames?( (id|idx|index|no|nr|num|number))?|tick|time step|step"
_PLACE = "(pos|position|centroid|center|centre|coord|utm|location|local|world)"
NO_PLACE = "vel|velocity|speed|acc|accel|acceleration|gyro|mag|error|err|sd|std|accuracy"
_DIRECTION = "(?i)head|wind|cours|bear|bound|dest|sex"
_HEMISPHERES = {"lon": ("e", "w", "east", "west"), "lat": ("n", "s", "north", "south")}

# Patterns for whole names, best first. Names are in lower case with one space between words, and
# a space in a pattern is optional. Two columns that match the same pattern fit equally.
_PATTERNS = {
    "trajectory": [
        "trajectory",
        "individual local identifier",
        f"(vehicle )?{_TRACKED} (id|no|nr|number)|mmsi|icao24",
        "individuals?|identity|(vehicle )+label",  # In GTFS, a bare `id` is the message's.
        f"{_TRACKED}s?|id|uid|tid|tag local identifier|{_DEVICE} id",
        f"tag|device|collar|ind|deploy id|id {_DEVICE}|{_DEVICE} serial( number)?",
        "label|(vessel |ship )?name|imo|call sign|trip id",
    ],
    "time": [
        "(time stamp|time)( utc)?",
        "(base |utc )?date time( utc)?",
        ".*(time stamp|date time).*",
        "t|ts|position t|epoch|utc|utc time|unix|seconds",
        "(tracked|recorded|observed|measured|logged) at|acquisition time",
        _FRAME,
        r".*\btime\b.*|unix time|elapsed.*",
        r".*\bdate\b.*",
    ],
    **{
        axis: [f"({_PLACE} |gps )?({word}{more})( e7)?", rf"(?!.*\b({NO_PLACE})\b).*\b({word})\b.*"]
        for axis, word, more in [("lon", "lon|lng|longitude", "|long"), ("lat", "lat|latitude", "")]
    },
    **{
        axis: [axis, f"(utm )?{compass}", f"{_PLACE} {axis}|{axis} ({_PLACE}|m|cm|mm|px)"]
        for axis, compass in [("x", "easting"), ("y", "northing"), ("z", "z")]
    },
    FIX_TIME: ["vehicle (position )?time stamp|last pos update|time position"],  # GTFS, OpenSky
    "date": ["date", r".*\bdate\b(?! time).*|day"],
    "side": [r".*\b(n s|e w|north south|east west|hemi?|hemisphere)\b.*|.*(lat|lon).* (dir|ref).*"],
    "minutes": ["(lat|latitude|lon|long|longitude) (minutes?|mins?)"],
    "visible": ["visible"],
    "sensor": ["sensor type( id)?|datatype"],
    "frame": [_FRAME],
    "study": ["study name", "study id"],
    "zone": ["utm zone"],
    "device": [f"{_DEVICE}( (id|no|nr|number|local identifier|serial( number)?))?"],
    # What may name the animal that wears a device, whatever its species is called.
    "wearer": [rf"(?!.*\b({_DEVICE}|{_NO_WEARER}))(.*\b(id|name)|{_TRACKED})"],
    "start": ["start( date| time)?( utc)?|deploy on (date|time stamp)"],
    "end": ["end( date| time)?( utc)?|deploy off (date|time stamp)"],
}
_AXIS_IN_NAME = re.compile(
    r"(?<![^\W\d_])(?i:longitude|latitude|long?|lng|lat|x|y|z)(?![^\W\d_])"
    r"|(?<=[a-z])(?:[XYZ]|Lon|Lat)$"
)
_UNIT = re.compile(r"(?<=\w)\s*([(\[].*[)\]]|/(m|cm|mm|km|px|s|ms|deg))\s*$")
# The variables, coordinates and dimensions that a Dataset may get.
_OUR_NAMES = {
    *("trajectory", "time", *AXES, "cluster", "moving", "tick", "position", "n_positions"),
    *("trajectory_index", "trajectory_number", "tracking_run", "id_checksum", "error_radius"),
    *("contact_group", "near_loss", "time_to_fix", "first_position"),
}


def find_columns(
    names: Sequence[str], options: Options, sample: Sequence[str] = (), needs_ids: bool = False
) -> dict[str, int]:
    """Give the position of each role's column: by its name, unless `options` has it.

    There are "time" and the axes. There may be "trajectory", further parts of both ("time 1"...),
    hemispheres ("lon side"), kept columns ("keep 0"...), and the other roles in `_PATTERNS`.

    >>> find_columns(["MMSI", "BaseDateTime", "LAT", "LON"], Options())
    {'time': 1, 'lon': 3, 'lat': 2, 'trajectory': 0}
    """
    roles = {}
    for keyword in ("trajectory", "time", *AXES):
        for part, column in enumerate(several(getattr(options, keyword))):
            if column != FROM_FILE_NAME or column in names or needs_ids:
                roles[f"{keyword} {part}" if part else keyword] = _locate(names, column, keyword)
    if len(set(roles.values())) < len(roles):
        raise ValueError(f"Two of {', '.join(roles)} name the same column; give each its own.")
    axes = _axes(names, options)
    kept = [_locate(names, column, "keep") for column in several(options.keep)]
    for axis in set(axes) & _HEMISPHERES.keys():
        degrees = roles.get(axis), *matching(names, axis)
        for at, cell in enumerate(sample):
            # As in NMEA, a hemisphere may follow its degrees under any name but a direction's.
            is_direction = at in kept or re.search(_DIRECTION, names[at])
            is_side = at - 1 in degrees and not is_direction
            if is_hemisphere(cell, axis) and (is_side or matching([names[at]], "side")):
                roles[f"{axis} side"] = at
    headings = [at for at, name in enumerate(names) if words(name) == "track"]
    headings = headings if options.track_is_heading else []
    missing, problems = [], []
    for role in ("time", *axes, *(["trajectory"] if options.trajectory is None else [])):
        taken = [*roles.values(), *headings]
        found = [roles[role]] if role in roles else _candidates(names, role, taken, sample)
        if len(found) > 1:
            labels = (at if names.count(names[at]) > 1 else names[at] for at in found)
            choices = " or ".join(f"{role}={label!r}" for label in labels)
            problems.append(f"Several columns could be the {role}. Pass {choices}.")
        elif found:
            roles[role] = found[0]
        elif role != "trajectory" or needs_ids:
            missing.append(f"{role}=")
    if missing:
        keywords = ", ".join(missing).replace("lon=, lat=", "lon= and lat= (if planar, x= and y=)")
        problems.append(
            f"Found no column for {keywords} among {listing(names)}. Pass each with a name or a "
            f"position from 0{', or format= for a known layout' if 'column 0' in names else ''}."
        )
    if problems:
        raise ValueError(" ".join(problems))
    if clash := {names[at] for at in kept} & _OUR_NAMES:
        raise ValueError(
            f"Cannot keep {listing(sorted(clash))}: the Dataset needs that name. Leave it out of "
            "keep=, or rename the column in the source."
        )
    return roles | _optional(names, roles, options) | {f"keep {n}": at for n, at in enumerate(kept)}


def matching(names: Sequence[str], role: str, taken: Collection[int] = ()) -> list[int]:
    """Find the columns whose names fit a role best."""
    ranks = {at: rank(name, role) for at, name in enumerate(names) if at not in taken}
    best = max(ranks.values(), default=0)
    return [at for at in ranks if ranks[at] == best > 0]


@lru_cache(maxsize=2**16)  # A folder may hold thousands of files with one header.
def rank(name: str, role: str) -> int:
    """Tell how well a name fits a role: 0 if not at all."""
    fits = [re.fullmatch(pattern.replace(" ", " ?"), words(name)) for pattern in _PATTERNS[role]]
    return next((len(fits) - at for at, fit in enumerate(fits) if fit), 0)


def is_hemisphere(cell: str, *axes: str) -> bool:
    """Tell whether a cell is `N`, `west` or the like: of these axes, or of either."""
    return any(cell.lower() in _HEMISPHERES[axis] for axis in axes or _HEMISPHERES)


def is_movebank_animal(name: str) -> bool:
    """Tell whether this is the column that Movebank leaves blank while a tag is on no animal."""
    return words(name) == "individual local identifier"


def is_movebank_column(name: str) -> bool:
    """Tell whether only Movebank gives a column this name."""
    return words(name).endswith("local identifier") or words(name) == "location long"


def has_position(names: Sequence[str]) -> bool:
    """Tell whether one pair of columns is plainly the position."""
    pairs = ([matching(names, axis) for axis in axes] for axes in (("lon", "lat"), "xy"))
    return any(len(one) == len(other) == 1 and one != other for one, other in pairs)


@lru_cache(maxsize=2**16)
def split_axis(name: str) -> tuple[str, str] | None:
    """Split a name into a label and an axis, if it holds one.

    >>> split_axis("X_Arena0_Ind2"), split_axis("AdaLat"), split_axis("vx")
    (('Arena0_Ind2', 'x'), ('Ada', 'lat'), None)
    """
    name = _UNIT.sub("", name)
    if not (found := list(_AXIS_IN_NAME.finditer(name))):
        return None
    before, axis, after = name[: found[-1].start()], found[-1][0].lower(), name[found[-1].end() :]
    return (before.rstrip(" _.-/:") + after).strip(" _.-:"), "lon" if axis == "lng" else axis[:3]


def count_known(cells: Sequence[str], options: Options) -> int:
    """Count the roles for which a row has a name. The row with most is the header."""
    given = [*several(options.trajectory), *several(options.time), options.x, options.lon]
    named = {words(name) for name in [*given, options.y, options.lat] if isinstance(name, str)}
    known = {role for role in _PATTERNS if matching(cells, role)}
    known |= {split[1] for cell in cells if len(cell) < 40 and (split := split_axis(cell))}
    return len(known) + len(named & {words(cell) for cell in cells})


def listing(names: Sequence[object]) -> str:
    """List names for an error message, cut short if they are many or long."""
    shown = ", ".join(repr(str(name)[:40]) for name in names[:30])
    return shown + (", ..." if len(names) > 30 else "")


def _axes(names: Sequence[str], options: Options) -> tuple[str, str]:
    if options.gives_position:
        return ("x", "y") if options.lon is None and options.lat is None else ("lon", "lat")
    has_degrees = matching(names, "lon") and matching(names, "lat")
    has_plane = matching(names, "x") or matching(names, "y")
    prefers_plane = options.crs or options.z is not None or not has_degrees
    return ("x", "y") if has_plane and prefers_plane else ("lon", "lat")


def _candidates(
    names: Sequence[str], role: str, taken: list[int], sample: Sequence[str]
) -> list[int]:
    point_types = [1] if list(names[:2]) == ["INDEX", "TAG"] else []  # of Columbus loggers
    found = matching(names, role, [*taken, *point_types])
    if role != "time":
        return found
    found = found or [at for at, cell in enumerate(sample) if re.match(r"\d{4}-\d\d-\d\d", cell)]
    if len({(names[at], *sample[at : at + 1]) for at in found}) == 1:  # saved twice, as by trackpy
        return found[:1]
    found = [at for at in found if rank(names[at], FIX_TIME)] or found
    # Collars give one moment on two clocks.
    in_utc = [at for at in found if re.search("UTC|GMT", names[at])]
    return in_utc if len({words(names[at]) for at in found}) == len(in_utc) == 1 else found


def _optional(names: Sequence[str], roles: dict[str, int], options: Options) -> dict[str, int]:
    is_wanted = {
        "visible": True,
        "sensor": True,
        "date": "time 1" not in roles,
        "z": "x" in roles and "z" not in roles and not (options.gives_position or options.crs),
        "zone": "x" in roles,
        "frame": options.time is None and options.time_format is None,
        FIX_TIME: options.time is None,
        "study": options.trajectory is None and "trajectory" in roles,
    }
    found = {role: matching(names, role, roles.values()) for role in is_wanted if is_wanted[role]}
    if len(found.get("date", ())) > 1:  # as in UTC DATE, UTC TIME, LOCAL DATE, LOCAL TIME
        partner = words(names[roles["time"]]).replace("time", "date")
        found["date"] = [at for at in found["date"] if words(names[at]) == partner]
    if "trajectory" in roles and rank(names[roles["trajectory"]], "device"):
        # The word before a capital ID is set apart, as in ElkID.
        spaced = [re.sub("(?<=[a-z])(?=I[Dd]$|Name$)", " ", name) for name in names]
        found |= {f"wearer {names[at]}": [at] for at in matching(spaced, "wearer", roles.values())}
    return {role: places[0] for role, places in found.items() if len(places) == 1}


def words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", _UNIT.sub("", name).lower()))


def camel_words(name: str) -> set[str]:
    """Give the words of a name with its unit, also where only a capital parts them."""
    return set(re.findall("[a-z]+[0-9]*", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()))


def _locate(names: Sequence[str], column: Column, keyword: str) -> int:
    found = [at for at, name in enumerate(names) if name == column]
    found = found or [at for at, name in enumerate(names) if words(name) == words(str(column))]
    if not isinstance(column, str) or (not found and column.isdecimal()):
        found = [int(column)] if 0 <= int(column) < len(names) else []
    if len(found) != 1:
        raise ValueError(
            f"{keyword}={column!r} matches {len(found) or 'none'} of the columns {listing(names)}. "
            "Give one name, or a position from 0."
        )
    return found[0]
