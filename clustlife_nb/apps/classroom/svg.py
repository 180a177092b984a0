"""A diagram as SVG, for a notebook's lessons and for the page.

Through HoloViews, each move of a slider would take a second.
"""

from functools import lru_cache
from html import escape

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from clustlife_nb.apps.classroom.content import HEIGHT, WIDTH
from clustlife_nb.core.kernel import Array
from clustlife_nb.viz.shapes.diagram import Area, Diagram, Dots, Text
from clustlife_nb.viz.shapes.palette import MARKS

FRAME = (
    f'viewBox="0 0 {WIDTH} {HEIGHT}" style="background:white" xml:space="preserve" '
    'font-family="DejaVu Sans, Verdana, sans-serif"'
)
_ANCHORS = {"left": "start", "center": "middle", "right": "end"}


def elements(diagram: Diagram) -> tuple[str, ...]:
    """Give an element for each shape, from the bottom up."""
    return *map(polygon, diagram.areas), *map(_dots, diagram.dots), *map(_text, diagram.texts)


def image(*elements: str) -> bytes:
    """Give elements as the bytes of a file."""
    return f'<svg xmlns="http://www.w3.org/2000/svg" {FRAME}>{"".join(elements)}</svg>'.encode()


def polygon(area: Area) -> str:
    """Give an area's element."""
    return f'<polygon points="{_pairs("%.1f,%.1f ", area.corners)}" {_paint(area)}/>'


def _dots(dots: Dots) -> str:
    each = f"M%.1f,%.1f{_outline(dots.relation, dots.size)}z"
    return f'<path d="{_pairs(each, dots.places)}" {_paint(dots)}/>'


@lru_cache
def _outline(relation: str, size: float) -> str:
    """Give the way round a disc or a relation's mark, from its middle."""
    if not relation or MARKS[relation].matplotlib == "o":
        # A radius that is too small for its arc grows to fit.
        return f"m{size / 2:.2f},0a.1,.1 0 0 0 -{size:.2f},0a.1,.1 0 0 0 {size:.2f},0"
    marker = MarkerStyle(MARKS[relation].matplotlib)
    [corners] = marker.get_path().to_polygons(marker.get_transform() + Affine2D().scale(100, -100))
    return "m" + _pairs(
        "%.2f,%.2f ", np.diff(np.asarray(corners)[:-1], axis=0, prepend=0) * size / 100
    )


def _text(text: Text) -> str:
    style = "weight" if text.style == "bold" else "style"
    return (
        f'<text x="{text.x:.1f}" y="{text.y:.1f}" dy=".35em" fill="{text.colour}" '
        f'font-size="{text.size:.1f}" font-{style}="{text.style}" '
        f'text-anchor="{_ANCHORS[text.align]}">{escape(text.text)}</text>'
    )


def _paint(shape: Area | Dots) -> str:
    return f'fill="{shape.fill}" stroke="{shape.edge}" stroke-width="{shape.line_width:.1f}"'


def _pairs(pattern: str, points: Array) -> str:
    return pattern * len(points) % tuple(points.ravel().tolist())
