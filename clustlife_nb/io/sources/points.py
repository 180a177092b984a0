"""Positions that fill one column: a GeoDataFrame's geometry, WKT points, or "47.0, 8.5"."""

import re
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clustlife_nb.extras import require
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import has_position
from clustlife_nb.io.sources.tables import Loaded, Table, frame_table

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_POINT = (
    r"^\s*(?:SRID=(?P<srid>\d+);)?(?P<wkt>(?i:POINT ?Z?M?))?[ (\['\"]*"
    rf"(?P<n1>{_NUMBER})[ ,;'\"]+(?P<n2>{_NUMBER})(?:[ ,;'\"]+(?P<n3>{_NUMBER}))?"
    rf"(?: +{_NUMBER})?[ )\]'\"\x00]*$"
)
_DATE = (
    r"(?i)\d+[-/.]\d+[-/.]\d+|^\d{10}|\b(jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\W+\d"
)
_MANY_POINTS = r"(?i)(SRID=\d+;)?(LINESTRING|MULTI|POLYGON)|[\[(]\s*[\[({]"


def geometry_table(frame: pd.DataFrame, options: Options) -> Table:
    """Unpack a GeoDataFrame. With a CRS, distances are along the ground, and z is a kept column."""
    points = require("geopandas", "geo").GeoDataFrame(frame).geometry
    if kinds := set(points[~points.is_empty].geom_type.dropna()) - {"Point"}:
        if options.gives_position:
            return frame_table(pd.DataFrame(frame))
        raise ValueError(
            f"The geometry holds {', '.join(sorted(kinds))}. Each row must hold one Point."
        )
    is_placed = options.crs is None and points.crs is not None
    if is_placed:
        points = points.to_crs("EPSG:4326")
    values = dict(zip(("lon", "lat") if is_placed else "xy", (points.x, points.y), strict=True))
    implied = {axis: f"{points.name} {axis}" for axis in values}
    columns = {implied[axis]: column.to_numpy() for axis, column in values.items()}
    if points.has_z.any():
        implied["keep" if is_placed or options.crs else "z"] = "point_z"
        columns["point_z"] = points.z.to_numpy()
    plain = pd.DataFrame(frame.drop(columns=points.name)).assign(**columns)
    return replace(frame_table(plain), implied=implied)


def with_points_split(table: Table, options: Options) -> Table:
    """Give each number of a column of points a column of its own, called "name 1", "name 2"."""
    found = {at: point for at, cell in enumerate(table.sample) if (point := _as_point(cell))}
    others = ["" if at in found else name for at, name in enumerate(table.names)]
    is_open = not options.gives_position and not table.implied and not has_position(others)
    if is_open and not found:
        _refuse_lists(table)
    given = options.lon, options.x
    named = [at for at, name in enumerate(table.names) if {f"{name} 1", f"{name} 2"} & {*given}]
    named = [at for at in named if not {*given} & {*table.names}]
    if not (sources := list(found) if is_open else named):
        return table

    if sources[1:]:
        choices = (f"lon='{table.names[at]} 1', lat='{table.names[at]} 2'" for at in sources)
        raise ValueError(
            f"Each row has several positions. Pass {'; or '.join(choices)}. Swap the two if the "
            "latitude is first, and use x= and y= if they are planar."
        )
    source, width = sources[0], len(table.names)

    def load(positions: list[int]) -> Loaded:
        loaded, left_out = table.load(sorted({source, *(at for at in positions if at < width)}))
        text = loaded[source]
        if pa.types.is_nested(text.type):
            text = pc.binary_join(text.cast(pa.list_(pa.string())), " ")
        parts = pc.extract_regex(
            pc.replace_substring(text.cast(pa.string()), "\xa0", " "), _POINT
        ).flatten()[2:]
        return loaded | dict(enumerate(parts, width)), left_out

    parts = [f"{table.names[source]} {number}" for number in (1, 2, 3)]
    implied = _axes(table, parts, found[source], options) if is_open else {}
    names = ["" if at == source else name for at, name in enumerate(table.names)]
    return replace(table, names=names + parts, load=load, implied=implied)


def _as_point(cell: str) -> re.Match[str] | None:
    """Match a point, but not one number with a decimal comma or with marks for thousands."""
    point = re.match(_POINT, cell.replace("\xa0", " "))
    is_marked = re.match(r"[\[(PpS]", cell)
    return point if point and (is_marked or ("." in point["n1"] and "." in point["n2"])) else None


def _axes(table: Table, parts: list[str], point: re.Match[str], options: Options) -> dict[str, str]:
    """Tell which number is which. Only WKT fixes their order."""
    first, second, _ = parts
    if not point["wkt"]:
        raise ValueError(
            f"The column {first[:-2]!r} holds two numbers, as in {point[0]!r}. Pass lat={first!r}, "
            f"lon={second!r} if the latitude is first; lon={first!r}, lat={second!r} if it is "
            f"second; or x={first!r}, y={second!r} if they are planar."
        )
    is_dated = any(re.search(_DATE, cell) for cell in table.sample)
    fits_globe = abs(float(point["n1"])) <= 180 and abs(float(point["n2"])) <= 90
    if options.crs is None and (point["srid"] == "4326" or (is_dated and fits_globe)):
        return {"lon": first, "lat": second}
    if point["srid"] and options.crs is None:
        raise ValueError(f"The points have a CRS. Pass crs='EPSG:{point['srid']}'.")
    has_z = point["n3"] and point["wkt"].upper().replace(" ", "") != "POINTM"  # a measure
    return dict(zip("xyz" if has_z and not options.crs else "xy", parts, strict=False))


def _refuse_lists(table: Table) -> None:
    for name, cell in zip(table.names, table.sample, strict=True):
        if re.match(_MANY_POINTS, cell):
            raise ValueError(
                f"The column {name!r} holds lists of points, as in {cell[:40]!r}. Give each point "
                "a row and a time of its own, with DataFrame.explode as docs/reading.md shows."
            )
