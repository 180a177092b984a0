"""The layouts of well-known data sets whose files have no header."""

from typing import NamedTuple


class Layout(NamedTuple):
    """The files to take from a folder, and their columns: one line for each width in use."""

    files: str
    delimiter: str
    headers: tuple[str, ...]
    length_units: str = ""
    skip: int = 0  # lines before the data

    def header(self, width: int) -> list[str]:
        """Name the columns of a file of this width."""
        for header in map(str.split, self.headers):
            if len(header) == width:
                return header
        raise ValueError(
            f"This format has the columns {self.headers[0]!r}, but the file has {width}. "
            "Leave format= out and give the columns by position."
        )


_ETH_UCY = Layout("obsmat*.txt", " ", ("frame id x height y vx vz vy", "frame id x y"), "m")
LAYOUTS = {
    "tdrive": Layout("*.txt", ",", ("id time lon lat",)),
    "cabspotting": Layout("new_*.txt", " ", ("lat lon occupied time",)),
    "geolife": Layout("*.plt", ",", ("lat lon zero feet days date time_utc",), skip=6),
    "eth": _ETH_UCY,
    "ucy": _ETH_UCY,
}


def layout_of(format: str) -> Layout:
    """Find the layout that `format=` names, however it is capitalised or hyphenated."""
    name = format.lower().replace("-", "").split("/")[0]
    if name not in LAYOUTS:
        raise ValueError(f"Unknown format {format!r}. Use one of {', '.join(LAYOUTS)}, or none.")
    return LAYOUTS[name]
