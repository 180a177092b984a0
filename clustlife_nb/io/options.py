"""What the user told `read`, as one object that the reading steps share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from pandas import DataFrame
    from pyproj import CRS

Column = str | int  # a name, or a position counted from 0
Moment = str | float | datetime
FROM_FILE_NAME, FROM_COLUMN_NAMES = "filename", "columns"
FIX_TIME = "fix time"  # the role of a fix's own time, beside the time at which a feed listed it
AXES = ("lon", "lat", "x", "y", "z")


@dataclass(frozen=True)
class Options:
    """The keywords of `read`, which describes them."""

    trajectory: Column | Sequence[Column] | None = None
    time: Column | Sequence[Column] | None = None
    lon: Column | None = None
    lat: Column | None = None
    x: Column | None = None
    y: Column | None = None
    z: Column | None = None
    keep: Column | Sequence[Column] = ()
    keypoint: str | None = None
    format: str | None = None
    crs: "str | int | CRS | None" = None
    tz: str | None = None
    local_tz: str | None = None
    time_format: str | None = None
    drop_ambiguous: bool = False
    start: Moment | None = None
    end: Moment | None = None
    deployments: "DataFrame | str | PathLike[str] | None" = None
    bbox: Sequence[float] | None = None
    max_speed: float | None = None
    sheet: str | Sequence[str] | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    check: bool = True
    # These are found out while reading, and are no keywords.
    track_is_heading: bool = False  # whether a column `track` has proved to be no id
    gps_only: bool = False  # whether coarser sensors have proved to be among the GPS fixes
    drops_unseen: bool = False  # whether (0, 0) on the plane has proved to mean "not seen"
    date_order: str | None = None  # of day, month and year, if settled for a larger table

    def __post_init__(self) -> None:
        """Refuse keywords that no source could fit."""
        planar = any(column is not None for column in (self.x, self.y))
        if planar and (self.lon is not None or self.lat is not None):
            raise ValueError(
                "Pass lon= and lat= for degrees, or x= and y= for a plane, but not both."
            )
        if self.max_speed is not None and not self.max_speed > 0:
            raise ValueError(f"max_speed must be above 0, not {self.max_speed}.")
        if self.bbox is not None and (len(self.bbox) != 4 or not self.bbox[1] <= self.bbox[3]):
            raise ValueError(f"bbox must be (west, south, east, north), not {self.bbox}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.delimiter is not None and len(self.delimiter.encode()) != 1:
            raise ValueError(f"delimiter must be one plain character, not {self.delimiter!r}.")

    @property
    def gives_position(self) -> bool:
        """Whether a column of positions is named."""
        return any(column is not None for column in (self.lon, self.lat, self.x, self.y))

    def or_else(self, implied: Mapping[str, Column]) -> "Options":
        """Add the columns that a source implies, for the roles that are not given."""
        taken = {*(AXES if self.gives_position else ()), "keep"}
        taken |= {role for role in implied if getattr(self, role) is not None}
        added = {role: column for role, column in implied.items() if role not in taken}
        keep = [*several(self.keep), *several(implied.get("keep"))]
        return replace(self, keep=keep, **added)  # type: ignore[arg-type]


def several(value: Column | Sequence[Column] | None) -> list[Column]:
    """Make a list of a keyword that takes none, one or several values."""
    if value is None:
        return []
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]
