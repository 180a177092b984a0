"""Write plots and figures for print, as the same bytes on every run."""

import os
from io import BytesIO
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import matplotlib
from matplotlib.figure import Figure

from clustlife_nb.io.write import whole_file
from clustlife_nb.words import printable

if TYPE_CHECKING:
    import holoviews as hv

_WIDTHS = {"single": 3.4, "double": 7.0}  # Inches.
_NARROWEST, _WIDEST = 2.5, 30
# Without dates, and with fixed ids in SVG, a figure is the same bytes on every run.
FORMATS: dict[str, dict[str, None]] = {
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
    "png": {},
}


def save(
    figure: "Figure | hv.core.Dimensioned",
    path: str | os.PathLike[str],
    *,
    width: Literal["single", "double"] | float | None = None,
) -> None:
    """Write a plot, a layout of plots or a matplotlib Figure for print or slides.

    A plot is laid out afresh at the width of a journal's columns, with text of at least 7
    points. The panels of a layout are lettered. A PDF holds its fonts as TrueType, and a PNG
    has 300 dots an inch.

    Parameters
    ----------
    figure : HoloViews object or matplotlib.figure.Figure
        Any result of `ds.clusters.plot`, several joined with `+`, or one of `cl.figures`.
    path : str or path
        The file to write. Its suffix gives the format: .svg, .pdf or .png.
    width : {"double", "single"} or float, optional
        Two columns (7 inches, the default), one column (3.4 inches), or a number of inches.
        A matplotlib Figure keeps its own size.

    See Also
    --------
    write_figures : The paper's figures in all three formats.

    Examples
    --------
    >>> from PIL import Image
    >>> plot = cl.datasets.load("figure7b").clusters.detect(2.5).clusters.plot
    >>> save(plot.map(0) + plot.map(1), "split.png")
    >>> with Image.open("split.png") as picture:
    ...     picture.width / 300
    7.0
    """
    kind = Path(path).suffix.lower()[1:]
    if kind not in FORMATS:
        raise ValueError(f"Cannot tell a format from {path}; end the name in .svg, .pdf or .png.")
    if isinstance(figure, Figure):
        if width is not None:
            raise ValueError("A matplotlib Figure keeps its own size. Leave out width=.")
        crop = not getattr(figure, "cut_to_size", False)
    else:
        figure, crop = _page(figure, "double" if width is None else width), False
    with whole_file(path) as draft:
        draft.write_bytes(_drawn(figure, kind, crop))


def as_svg(figure: Figure) -> bytes:
    """Give a figure as an SVG file's bytes."""
    return _drawn(figure, "svg", False)


def _page(plot: "hv.core.Dimensioned", width: str | float) -> Figure:
    import holoviews as hv

    from clustlife_nb.viz.printing import page_of

    if not isinstance(plot, hv.core.Dimensioned):
        raise ValueError(
            f"Cannot save a {type(plot).__name__}. Give a plot of ds.clusters.plot, several "
            "joined with +, or a matplotlib Figure."
        )
    inches = _WIDTHS.get(width) if isinstance(width, str) else width
    if not isinstance(inches, Real) or not _NARROWEST <= inches <= _WIDEST:
        raise ValueError(
            f"width must be 'single', 'double', or {_NARROWEST} to {_WIDEST} inches, "
            f"but is {width!r}."
        )
    return page_of(plot, float(inches))


def _drawn(figure: Figure, kind: str, crop: bool) -> bytes:
    """Draw in memory, since matplotlib's writers do not all report a full disk as that."""
    buffer = BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "clustlife_nb", "pdf.fonttype": 42}):
        box = "tight" if crop else figure.bbox_inches
        figure.savefig(buffer, format=kind, dpi=300, metadata=FORMATS[kind], bbox_inches=box)
    return printable(buffer.getvalue().decode()).encode() if kind == "svg" else buffer.getvalue()
