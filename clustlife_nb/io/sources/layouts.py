"""The layouts of well-known data sets whose files have no header."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    """The files to take from a folder, and their columns: one line for each width in use."""

    files: str
    delimiter: str
    headers: tuple[str, ...]
    length_units: str = ""


_ETH_UCY = Layout(
    "obsmat*.txt",
    " ",
    ("frame id x height y vx vz vy", "frame id x y"),
    length_units="m",
)
LAYOUTS = {
    "tdrive": Layout("*.txt", ",", ("id time lon lat",)),
    "cabspotting": Layout("new_*.txt", " ", ("lat lon occupied time",)),
    "eth": _ETH_UCY,
    "ucy": _ETH_UCY,
}


def layout_of(format: str) -> Layout:
    """The layout that `format=` names, however it is capitalised or hyphenated."""
    name = format.lower().replace("-", "").split("/")[0]
    if name not in LAYOUTS:
        raise ValueError(f"Unknown format {format!r}. Use one of {', '.join(LAYOUTS)}, or none.")
    return LAYOUTS[name]


def header_of(format: str, width: int) -> list[str]:
    """The names of the columns of a file in this format."""
    headers = [header.split() for header in layout_of(format).headers]
    for header in headers:
        if len(header) == width:
            return header
    raise ValueError(
        f"format={format!r} has the columns {', '.join(headers[0])}, but the file has {width}. "
        "Leave format= out and give the columns by position."
    )
