"""What passes between the report and the process that draws its plots."""

from typing import NamedTuple


class Section(NamedTuple):
    """A plot of the report, before it is drawn."""

    name: str
    heading: str
    shapes: object
    html: str = ""  # What stands between the heading and the plot.


class Drawn(NamedTuple):
    """The HTML of each plot by its name, and the scripts that they need."""

    plots: dict[str, str]
    scripts: str
