"""A diagram made of areas, dots and texts. Lengths are pixels, and y runs downwards."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from clustlife_nb.core.kernel import Array
from clustlife_nb.viz.shapes.palette import FAINT_INK, INK, MARKS, NOISE_COLOUR

LINE = 1.45  # The height of a line of text, and
LETTER = 0.64  # the width of a digit, in units of the type's size.


class Tip(NamedTuple):
    """What a shape says under the pointer."""

    what: str = ""
    who: str = ""


NO_TIP = Tip()


class Area(NamedTuple):
    """A polygon."""

    corners: Array
    fill: str
    edge: str
    line_width: float = 0
    tip: Tip = NO_TIP


class Dots(NamedTuple):
    """Discs that look alike, or with `relation` that relation's mark."""

    places: Array
    size: float
    fill: str
    edge: str
    line_width: float = 0
    tips: Sequence[Tip] = ()
    relation: str = ""


class Text(NamedTuple):
    """One line of text, whose middle is at the height `y`."""

    x: float
    y: float
    text: str
    size: float
    align: str = "left"
    style: str = "normal"  # or "bold", or "italic"
    colour: str = INK


@dataclass
class Diagram:
    """Areas lie at the bottom, in their order, then dots, then texts."""

    width: float
    font: float
    height: float = 0
    areas: list[Area] = field(default_factory=list)
    dots: list[Dots] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)

    @property
    def line(self) -> float:
        """The height of a line of ordinary text."""
        return LINE * self.font

    def write(self, x: float, y: float, text: str, size: float = 1, **look: str) -> None:
        """Add a text, `size` times as large as the ordinary."""
        self.texts.append(Text(float(x), float(y), text, size * self.font, **look))

    def note(self, x: float, y: float, text: str, align: str = "center") -> None:
        """Add a text that stands back."""
        self.write(x, y, text, align=align, style="italic", colour=FAINT_INK)

    def box(self, left: float, top: float, right: float, bottom: float, colour: str) -> None:
        """Add a filled rectangle."""
        corners = np.array([[left, top], [right, top], [right, bottom], [left, bottom]])
        self.areas.append(Area(corners, colour, colour))

    def rule(self, left: float, top: float, right: float, bottom: float) -> None:
        """Add a thin line, level or upright."""
        self.box(left - 0.35, top - 0.35, right + 0.35, bottom + 0.35, NOISE_COLOUR)

    def marks(self, places: Array, relation: str, size: float) -> None:
        """Add a relation's mark at some places."""
        colour = MARKS[relation].colour
        self.dots.append(Dots(places, size, colour, colour, relation=relation))


def tint(colour: str, strength: float) -> str:
    """Mix a colour with white.

    >>> tint("#000000", 0.2)
    '#cccccc'
    """
    red, green, blue = (1 - strength * (1 - part) for part in to_rgb(colour))
    return to_hex((red, green, blue))
