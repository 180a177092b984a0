"""Positions: from any CRS to degrees, and which of them are of no use."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.core.kernel import Array
from clustlife_nb.extras import require
from clustlife_nb.io.parse.cells import parse_ids, rows_with
from clustlife_nb.io.parse.columns import camel_words, is_hemisphere, rank

Axes = dict[str, Array]  # lon and lat or x and y, and perhaps z
_FEWEST_COPIES = 6  # of a placeholder that is no usual one. A shorter run goes as a spike.
# Each unit's length in metres, and its spellings.
_LENGTHS = {
    "ft": (0.3048, {"ft", "feet"}),
    "yd": (0.9144, {"yd", "yds", "yards"}),
    "km": (1000, {"km", "kilometres", "kilometers"}),
    "cm": (0.01, {"cm"}),
    "mm": (0.001, {"mm"}),
    "m": (1, {"m", "metres", "meters"}),
}


def to_degrees(axes: Axes, crs: object) -> Axes:
    """Lon and lat on WGS 84, so that distances are metres on the ground whatever the CRS."""
    pyproj = require("pyproj", "geo")
    try:
        source = pyproj.CRS.from_user_input(crs)
        transformer = pyproj.Transformer.from_crs(source, "EPSG:4326", always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise ValueError(
            f"crs={str(crs)[:60]!r} is not a known CRS. Give a code such as 'EPSG:32633'."
        ) from error
    first, second, *_ = axes.values()
    if "lon" in axes and source.is_projected and not (np.abs(first) > 360).any():
        raise ValueError(
            f"crs= says which system the file's coordinates are in. {source.name} is not in "
            "degrees, but the columns lon and lat are. Leave crs= out: eps is in metres anyway."
        )
    lon, lat = transformer.transform(first, second)
    return {"lon": lon, "lat": lat} | ({"z": axes["z"]} if "z" in axes else {})


def length_unit(name: str) -> str | None:
    """Find the unit of length that a column's name ends in.

    >>> length_unit("z (ft)"), length_unit("altitudeFeet"), length_unit("cm_x")
    ('ft', 'ft', None)
    """
    # The columns of a wide table are called "first to last", and may end in an individual's name.
    parts = (part.rstrip(")] ") for part in name.split(" to "))
    last_words = {re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", part)[-1].lower() for part in parts}
    return next((unit for unit, (_, words) in _LENGTHS.items() if last_words <= words), None)


def in_one_unit(axes: Axes, names: dict[str, str]) -> Axes:
    """Convert lengths whose names state another unit: to that of x, or beside degrees to metres."""
    wanted = "m" if "lon" in axes else length_unit(names["x"])
    units = {axis: length_unit(names[axis]) for axis in ("y", "z") if axis in axes}
    return axes | {
        axis: axes[axis] * (_LENGTHS[unit][0] / _LENGTHS[wanted][0])
        for axis, unit in units.items()
        if wanted and unit and unit != wanted
    }


def as_stated(
    degrees: Array, axis: str, sides: pa.ChunkedArray | None, names: dict[str, str]
) -> Array:
    """Apply a column of hemispheres, and what a name such as `Longitude (°W)` or `lat_rad` says.

    `names` is left with the column that gave the hemisphere, if one did.
    """
    words = camel_words(names[axis])
    if words & {"rad", "radians", "e7"}:
        degrees = degrees / 1e7 if "e7" in words else np.degrees(degrees)
    if sides is not None:
        codes, cells = parse_ids(sides)
        letters = [cell[0].upper() if is_hemisphere(cell, axis) else "" for cell in cells]
        is_negative = rows_with(codes, letters, set("SW"))
        is_filled = rows_with(codes, letters, set("NSEW")).sum() > (codes >= 0).sum() * 0.9
        is_named = rank(names[f"{axis} side"], "side")
        if is_filled and (is_named or not _would_mirror(degrees, is_negative)):
            return np.where(is_negative, -np.abs(degrees), degrees)
        del names[f"{axis} side"]
    is_one_side = words & {"w", "west", "s", "south"} and not words & {"e", "east", "n", "north"}
    if is_one_side and (degrees > 0).any():  # Those that are all negative have their sign.
        degrees, names[f"{axis} side"] = -degrees, names[axis]
    return degrees


def _would_mirror(degrees: Array, is_negative: Array) -> bool:
    """Tell whether both sides are at one place, far from 0 and 180, as a bus's directions are."""
    one, other = (pd.Series(np.abs(degrees[rows])).median() for rows in (is_negative, ~is_negative))
    return bool(abs(one - other) < 1 < min(one, 180 - one))


def at_origin(trajectory: Array, rows: Array, x: Array, y: Array) -> tuple[Array, Array]:
    """Mark the sorted planar fixes at (0, 0) or the like, which a tracker may write for "not seen".

    First come those that a trajectory jumps to, from off both axes; one that walks there keeps
    them. Second come those of trajectories that are never anywhere else.
    """
    is_at = ((x == y) & np.isin(x, (0, -1, -999, -9999, 9999)))[rows]
    if not is_at.any():
        return is_at, is_at
    x, y = x[rows], y[rows]
    legs = pd.DataFrame({"id": trajectory[1:], "length": np.hypot(np.diff(x), np.diff(y))})
    continues = trajectory[1:] == trajectory[:-1]
    usual = legs[continues & ~is_at[1:] & ~is_at[:-1]].groupby("id")["length"].mean()
    usual = usual[usual > 0].reindex(legs["id"]).to_numpy()
    is_jump = (legs["length"] > 10 * usual) & (np.diff(x) != 0) & (np.diff(y) != 0)
    jumps = is_jump[continues & (is_at[1:] != is_at[:-1])].groupby(legs["id"]).mean() > 0.5
    return is_at & np.isin(trajectory, jumps.index[jumps]), ~np.isin(trajectory, trajectory[~is_at])


def unusable(axes: Axes, names: dict[str, str]) -> Iterator[tuple[str, Array]]:
    """Each reason for which a position is no use, with the rows that it applies to."""
    for values in axes.values():
        yield "no position", ~np.isfinite(values)
    if "lon" not in axes:
        return
    lon, lat = axes["lon"], axes["lat"]
    # AIS sends lat 91 and lon 181 for "not available". Among longitudes from 0 to 360, 181 is a
    # place, which its neighbours show.
    placeholder = ((lon == 0) & (lat == 0)) | (lat == 91)
    placeholder |= (lon == lat) & ((lon >= 999) | (lon <= -999))  # -999, 9999 and their kin
    at_181 = lon == 181
    if at_181.any() and not ((np.abs(lon - 181) < 10) & ~at_181).any():
        placeholder |= at_181
    placeholder |= _are_half_blank(lon, lat)
    yield "placeholder position", placeholder

    beyond_pole = (lat > 90) | (lat < -90)
    impossible = (beyond_pole | (lon < -180) | (lon > 360)) & ~placeholder
    if impossible.sum() > (np.isfinite(lat) & ~placeholder).sum() / 2:
        row = impossible.argmax()
        found = f"Most positions are impossible, such as lon {lon[row]}, lat {lat[row]}"
        if abs(lon[row]) <= 90 and abs(lat[row]) <= 360:
            one, other = names.get("lat", names.get("y")), names.get("lon", names.get("x"))
            raise ValueError(f"{found}: they seem swapped. Pass lon={one!r}, lat={other!r}.")
        is_huge = max(abs(lon[row]), abs(lat[row])) > 2e7  # too large for metres
        raise ValueError(
            f"{found}. They are not degrees, and may need scaling first, as by 180 / 2**31 for "
            f"semicircles, by 1e-7, or from ddmm.mm."
            f"{'' if is_huge else ' If they are planar, pass x= and y=, and crs= if known.'}"
        )
    yield "impossible position", impossible


def _are_half_blank(lon: Array, lat: Array) -> Array:
    """Mark the likes of (7, 0), which some receivers repeat while they have no fix.

    That is a whole degree beside a 0, far from most of the data. A real place would have more
    fixes around it than exactly on it.
    """
    is_blank = np.zeros(len(lon), bool)
    on_a_line = np.flatnonzero((lon == 0) != (lat == 0))
    on_a_line = on_a_line[np.isfinite(lon[on_a_line] + lat[on_a_line])]
    places, copies = np.unique(lon[on_a_line] + 1j * lat[on_a_line], return_counts=True)
    for place in places[(copies >= _FEWEST_COPIES) & (places == places.round())]:
        is_at = (lon == place.real) & (lat == place.imag)
        n_near = np.count_nonzero((np.abs(lon - place.real) < 1) & (np.abs(lat - place.imag) < 1))
        if n_near < 2 * is_at.sum() and n_near < np.isfinite(lat).sum() / 2:
            is_blank |= is_at
    return is_blank


def wrapped(axes: Axes) -> Axes:
    """The same places with longitudes from -180 to 180."""
    if "lon" in axes and (beyond := axes["lon"] > 180).any():
        return axes | {"lon": np.where(beyond, axes["lon"] - 360, axes["lon"])}
    return axes


def outside(axes: Axes, bbox: Sequence[float]) -> Array:
    """The rows outside a box. In degrees, one whose west is past its east spans lon 180."""
    west, south, east, north = bbox
    across, up, *_ = axes.values()
    if "lon" in axes:
        width = east - west if east >= west else east - west + 360
        beside = (across - west) % 360 > width
    else:
        beside = (across < west) | (across > east)
    return np.asarray(beside | (up < south) | (up > north))
