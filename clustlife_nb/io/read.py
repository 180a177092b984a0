"""From files and tables to clean fixes."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING

import pandas as pd
import xarray as xr

from clustlife_nb.io.fixes import read_fixes
from clustlife_nb.io.options import Column, Moment, Options

if TYPE_CHECKING:
    from pyproj import CRS


def read(
    source: str | PathLike[str] | Sequence[str | PathLike[str]] | pd.DataFrame | xr.Dataset,
    *,
    trajectory: Column | Sequence[Column] | None = None,
    time: Column | Sequence[Column] | None = None,
    lon: Column | None = None,
    lat: Column | None = None,
    x: Column | None = None,
    y: Column | None = None,
    z: Column | None = None,
    keep: Column | Sequence[Column] = (),
    keypoint: str | None = None,
    format: str | None = None,
    crs: "str | int | CRS | None" = None,
    tz: str | None = None,
    local_tz: str | None = None,
    time_format: str | None = None,
    drop_ambiguous: bool = False,
    start: Moment | None = None,
    end: Moment | None = None,
    deployments: pd.DataFrame | str | PathLike[str] | None = None,
    bbox: Sequence[float] | None = None,
    max_speed: float | None = None,
    sheet: str | Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    check: bool = True,
) -> pd.DataFrame:
    """Read clean fixes: a row for each trajectory and time, with `lon, lat` or `x, y`.

    Most sources need no keyword, and an error names the one that is needed. Rows without a usable
    id, time or position are dropped and repeats are merged; `cl.quality(fixes)` gives the counts.

    Parameters
    ----------
    source
        A CSV, JSON, GPX, SUMO, Parquet, Excel, GIS or netCDF file; a folder, pattern or list of
        files; a DataFrame, GeoDataFrame, MovingPandas collection or xarray Dataset. A table may
        be wide, with a pair of columns for each individual.
    trajectory, time, lon, lat, x, y, z
        Columns by name or by position from 0, where their names are not known ones. `x` and `y`
        say that the data are planar. With longitude and latitude, `z` is a height, and is read only
        if you name it. It is in metres, or in the unit that its name states, as in "alt_ft". `time`
        may list several columns, the date first. `trajectory` may list several too, which are
        joined. Among them, "filename" stands for each file's name, and "columns" for the
        individuals of a wide table. Animals from several Movebank studies get their study's name in
        their id.
    keep
        Further columns to keep, which become attributes of each trajectory. In a wide table, a
        column that each individual has, such as "likelihood", gives each fix its own value.
    keypoint
        The point of the body to use as an individual's position, if the file has several.
    format
        A layout without a header: "tdrive", "cabspotting", "geolife", "eth" or "ucy".
    crs
        What the coordinates are in, such as "EPSG:32633". They become lon and lat.
    tz
        The zone of times that have no offset, such as "Europe/Berlin". Times become UTC.
        For sources that are in UTC by definition, it only gives the local zone.
    local_tz
        The zone of the place where the study is, for local hours. By default it is `tz`, or the
        offset that the times have. For times in UTC, `resample` takes it from the longitude.
    time_format
        A `strptime` pattern for the time or for its date alone; or for numbers "s", "ms", "us",
        "ns" (Unix time), "excel" or "number"; or "duration" for times such as `1:30:00.5`, which
        become seconds.
    drop_ambiguous
        Leave out local times that a change of the clocks repeats or skips, instead of refusing.
    start, end
        The first and last time to keep, on the file's own clock unless they have an offset.
        An end that is only a date includes that whole day.
    deployments
        A table or file with `trajectory, start, end`, or Movebank's reference data. Only the fixes
        within a trajectory's periods are kept. A blank start or end is open, times are read as
        for `start` and `end`, and a trajectory that is not listed is kept whole.
    bbox
        The area to keep, as (west, south, east, north).
    max_speed
        Remove spikes, which are runs of up to five fixes that are reached and left faster than
        this. It is in metres a second, but planar data and numbered times keep their own units. By
        default, dated fixes in degrees lose the spikes that are faster than sound; `math.inf` keeps
        even those.
    sheet
        The sheet or sheets of a workbook, where several hold fixes.
    delimiter, decimal, encoding
        Give these if they cannot be detected from a text file.
    check
        Refuse a result that suggests a misreading: trajectories keep leaping between distant
        places, most rows or trajectories are lost, each id has only one fix, or a clock is wrong by
        years.

    Returns
    -------
    pandas.DataFrame
        Sorted rows of `trajectory` (a category), `time` (UTC without a zone, or a number), then
        `lon, lat` or `x, y` and perhaps `z`, then the kept columns.

    See Also
    --------
    quality : Which column was taken for what, and which rows were left out.
    resample : The next step, from fixes to positions on one clock.

    Examples
    --------
    >>> from pathlib import Path
    >>> path = Path("herd.csv")
    >>> _ = path.write_text('''Animal;Date;Time;Latitude;Longitude
    ... Ada;20.03.2021;13:00;52,52;13,41
    ... Bo;20.03.2021;13:00;0;0''')
    >>> cl.read(path, tz="Europe/Berlin")
      trajectory                time    lon    lat
    0        Ada 2021-03-20 12:00:00  13.41  52.52
    """
    options = Options(**{name: value for name, value in locals().items() if name != "source"})
    return read_fixes(source, options)
