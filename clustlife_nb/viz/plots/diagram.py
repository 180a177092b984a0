"""Draw a diagram of shapes with HoloViews."""

from functools import partial
from typing import Any

import holoviews as hv
import pandas as pd
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.parts import fill, hover
from clustlife_nb.viz.shapes.diagram import NO_TIP, Diagram, Dots, Text, Tip
from clustlife_nb.viz.shapes.palette import MARKS

_POINTS = 0.72  # In a pixel.
_DIMS = ["across", "up"]
_LOOK = ["fill", "edge", "line_width"]


def layers(diagram: Diagram) -> hv.Overlay:
    """Give a diagram's shapes as an Overlay, whose y runs from `-diagram.height` up to 0."""
    kinds = dict.fromkeys(dots.relation for dots in diagram.dots)
    dots = [_dots([each for each in diagram.dots if each.relation == kind], kind) for kind in kinds]
    return hv.Overlay([_areas(diagram), *dots, _texts(diagram.texts)])


def limits(diagram: Diagram) -> dict[str, Any]:
    """Give the options that make a diagram fill its frame."""
    return {"xlim": (0, diagram.width), "ylim": (-diagram.height, 0), "xaxis": None, "yaxis": None}


def _areas(diagram: Diagram) -> hv.Element:
    polygons = [
        {"across": corners[:, 0], "up": -corners[:, 1], **tip._asdict()}
        | {"fill": face, "edge": edge, "line_width": float(line_width)}
        for corners, face, edge, line_width, tip in diagram.areas
    ]
    faces, edges = ([str(polygon[part]) for polygon in polygons] for part in ("fill", "edge"))
    width = hv.dim("line_width")
    return theme.styled(
        hv.Polygons(polygons, _DIMS, [*_LOOK, *Tip._fields]),
        {"color": "fill", "line_color": "edge", "line_width": width, **hover(*Tip._fields)},
        {"linewidth": width * _POINTS, "hooks": [partial(fill, faces, edges)]},
    )


def _dots(alike: list[Dots], relation: str) -> hv.Element:
    rows = [
        (x, -y, dots.size, dots.fill, dots.edge, float(dots.line_width), *tip)
        for dots in alike
        for (x, y), tip in zip(dots.places, dots.tips or [NO_TIP] * len(dots.places), strict=True)
    ]
    table = pd.DataFrame(rows, columns=[*_DIMS, "diameter", *_LOOK, *Tip._fields])
    mark = MARKS[relation or "GROUP"]
    size, width = hv.dim("diameter"), hv.dim("line_width")
    return theme.styled(
        hv.Points(table, _DIMS),
        {"marker": mark.bokeh, "size": size, "line_color": "edge", "line_width": width}
        | hover(*Tip._fields),
        {"marker": mark.matplotlib, "s": (size * _POINTS) ** 2, "edgecolors": "edge"}
        | {"linewidth": width * _POINTS},
        color="fill",
    )


def _texts(texts: list[Text]) -> hv.Element:
    table = pd.DataFrame(texts).rename(columns={"x": "across", "y": "up", "size": "height"})
    table = table.assign(up=-table["up"], css=[f"{size:.1f}px" for size in table["height"]])
    return theme.styled(
        hv.Labels(table, _DIMS),
        {"text_font_size": "css", "text_align": "align", "text_font_style": "style"}
        | {"text_color": "colour"},
        {"size": hv.dim("height") * _POINTS, "horizontalalignment": "align", "color": "colour"}
        | {"verticalalignment": "center_baseline", "hooks": [partial(_set_styles, texts)]},
    )


def _set_styles(texts: list[Text], plot: GenericElementPlot, _element: hv.Labels) -> None:
    """HoloViews has no option for italics in matplotlib, nor for taking `$` as it is."""
    for text, artist in zip(texts, plot.handles["artist"], strict=True):
        weight = "bold" if text.style == "bold" else "normal"
        style = "italic" if text.style == "italic" else "normal"
        artist.set(weight=weight, style=style, parse_math=False)
