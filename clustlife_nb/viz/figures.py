"""The paper's figures, drawn from what `detect` finds in the scenes."""

import os
from base64 import b64encode
from pathlib import Path

import holoviews as hv
import xarray as xr
from matplotlib.figure import Figure

from clustlife_nb import datasets
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.reporting.explain import working_at
from clustlife_nb.tracking.detect import detect
from clustlife_nb.viz.composing import PIXELS_PER_INCH
from clustlife_nb.viz.plots.diagram import layers, limits
from clustlife_nb.viz.saving import FORMATS, as_svg, save
from clustlife_nb.viz.shapes import panels
from clustlife_nb.viz.shapes.diagram import Diagram
from clustlife_nb.viz.shapes.placement import as_placed
from clustlife_nb.viz.shapes.transition import Transition

__all__ = ["figure7", "figure8", "relations", "save", "scene", "write_figures"]

_PAGE_WIDTH = 700  # Pixels: two columns of a journal.


class Page(Figure):
    """A matplotlib Figure that shows itself in a notebook, whether or not pyplot is in use."""

    cut_to_size = True

    def _repr_mimebundle_(self, **_options: object) -> dict[str, str]:
        svg = as_svg(self)
        # The HTML shrinks to fit a narrow cell, where JupyterLab would cut the SVG off.
        source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
        html = f'<img src="{source}" alt="A figure" style="max-width:100%;height:auto">'
        return {"image/svg+xml": svg.decode(), "text/html": html}


def figure7(**parameters: object) -> Figure:
    """Draw Figure 7: a cluster of 40 parts in three, (a) living on and (b) not.

    Parameters
    ----------
    **parameters
        Those of `detect`. The picture follows them.

    Returns
    -------
    matplotlib.figure.Figure
        Seven inches wide.

    See Also
    --------
    clustlife_nb.classroom.figure7 : The same with sliders.

    References
    ----------
    Portugal, Alencar and Cowan, "Spatial-Temporal Cluster Relations", arXiv:1911.02105, Figure 7.

    Examples
    --------
    >>> figure = cl.figures.figure7(min_shared=0.9)
    >>> [text.get_text() for text in figure.axes[0].texts if text.get_text().startswith("(")]
    ['(a)  SPLIT', '(b)  SPLIT']
    """
    scenes = [_detected(f"figure7{part}", parameters) for part in "ab"]
    return _figure(panels.row(scenes, _PAGE_WIDTH, 12.5), scenes[0])


def figure8(**parameters: object) -> Figure:
    """Draw Figure 8: some of a cluster of 20 meet three free trajectories, in three ways.

    Parameters
    ----------
    **parameters
        Those of `detect`. The picture follows them.

    Returns
    -------
    matplotlib.figure.Figure
        Seven inches wide.

    See Also
    --------
    clustlife_nb.classroom.figure8 : The same with sliders.

    References
    ----------
    Portugal, Alencar and Cowan, "Spatial-Temporal Cluster Relations", arXiv:1911.02105, Figure 8.

    Examples
    --------
    >>> cl.figures.figure8().axes[0].texts[2].get_text()
    '(c)  T_LEAVE, GROUP'
    """
    scenes = [_detected(f"figure8{part}", parameters) for part in "abc"]
    return _figure(panels.row(scenes, _PAGE_WIDTH, 10.4), scenes[0])


def scene(
    which: str | xr.Dataset, *, title: str = "", answer: bool = True, **parameters: object
) -> Figure:
    """Draw one scene by itself.

    Parameters
    ----------
    which : str or xarray.Dataset
        The name of a bundled scene, or a scene from `cl.datasets.transition`.
    title : str, optional
        By default, the title says what happened.
    answer : bool, default True
        False leaves out the relations, for an exercise.
    **parameters
        Those of `detect`.

    Returns
    -------
    matplotlib.figure.Figure

    See Also
    --------
    Dataset.clusters.plot.transition : The same picture for a tick of any data, with hover.

    Examples
    --------
    >>> figure = cl.figures.scene(cl.datasets.transition([("A", "A", 9), ("A", None, 2)]))
    >>> figure.axes[0].texts[0].get_text()
    '2 × T_LEAVE'
    """
    found = _detected(which, parameters)
    return _figure(panels.row([found], 420, 13.9, answer=answer, title=title), found)


def relations(**parameters: object) -> Figure:
    """Draw all 14 relations in one figure.

    Parameters
    ----------
    **parameters
        Those of `detect`. Where they undo a scene's relation, its title says so.

    Returns
    -------
    matplotlib.figure.Figure
        Seven inches wide.

    See Also
    --------
    clustlife_nb.classroom.tour : The relations one by one, with their conditions.

    References
    ----------
    Portugal, Alencar and Cowan, "Spatial-Temporal Cluster Relations", arXiv:1911.02105,
    Figures 5 and 6.

    Examples
    --------
    >>> figure = cl.figures.relations(min_shared=0.95)
    >>> "not C_LEAVE" in [text.get_text() for text in figure.axes[0].texts]
    True
    """
    scenes = {name: _detected(name.lower(), parameters) for name in DEFINITIONS}
    return _figure(panels.grid(scenes, _PAGE_WIDTH, 9), scenes["START"])


def write_figures(folder: str | os.PathLike[str]) -> list[Path]:
    """Write `figure7`, `figure8` and `relations`, each as SVG, PDF and PNG.

    Parameters
    ----------
    folder : path
        It is made if need be.

    Returns
    -------
    list of pathlib.Path
        The nine files.

    See Also
    --------
    save : Write one figure or plot.

    Examples
    --------
    >>> cl.figures.write_figures("figures")[0].name  # doctest: +SKIP
    'figure7.svg'
    """
    paths = []
    for make in figure7, figure8, relations:
        figure = make()
        for kind in FORMATS:
            paths.append(Path(folder, f"{make.__name__}.{kind}"))
            save(figure, paths[-1])
    return paths


def as_figure(diagram: Diagram) -> Figure:
    """Have HoloViews draw a diagram on a Figure of just its size."""
    figure = Page(facecolor="white")
    axes = figure.add_axes((0, 0, 1, 1))
    options = {"aspect": "auto", "show_legend": False, "show_title": False, **limits(diagram)}
    plot = layers(diagram).opts(backend="matplotlib", **options)
    hv.renderer("matplotlib").get_plot(plot, fig=figure, axis=axes)
    axes.set_axis_off()
    figure.set_size_inches(diagram.width / PIXELS_PER_INCH, diagram.height / PIXELS_PER_INCH)
    return figure


def _figure(diagram: Diagram, scene: Transition) -> Figure:
    return as_figure(panels.with_thresholds(diagram, scene.placement.working.rules))


def _detected(which: str | xr.Dataset, parameters: dict[str, object]) -> Transition:
    ds = datasets.load(which) if isinstance(which, str) else which
    whole = axes_of(ds) == ("x", "y") and ds["x"].count() == 2 * ds.sizes["trajectory"]
    if not whole or ds.sizes["time"] != 2 or "suggested_eps" not in ds.attrs:
        raise ValueError(
            "This draws scenes of two ticks, such as cl.datasets.transition makes. "
            "For a tick of other data, use ds.clusters.plot.transition(time)."
        )
    if "estimator" not in parameters:
        parameters = {"eps": ds.attrs["suggested_eps"]} | parameters
    ds = detect(ds, **parameters)  # type: ignore[arg-type]
    return Transition(as_placed(working_at(ds, ds["time"].values[1])[1]))
