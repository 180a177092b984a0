"""The paper's picture, for any tick of any data."""

import textwrap

import holoviews as hv
import numpy as np
import xarray as xr

from clustlife_nb.core.relations.definitions import Per
from clustlife_nb.reporting.explain import working_at
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.diagram import layers, limits
from clustlife_nb.viz.shapes.diagram import Diagram
from clustlife_nb.viz.shapes.herds import find_herds
from clustlife_nb.viz.shapes.panels import thresholds
from clustlife_nb.viz.shapes.placement import Placement, laid_out
from clustlife_nb.viz.shapes.scales import time_text
from clustlife_nb.viz.shapes.transition import Transition, headline
from clustlife_nb.words import counted

# In pixels.
_WIDTH, _FONT, _LABEL_ROOM = 500, 13, 112
_HEIGHT = 400  # That of the clusters, unless their labels would then collide.
_SCALES = 5.5, 13

_LONGEST_TITLE = 54


def transition(ds: xr.Dataset, time: object, cluster: int | None = None) -> hv.Overlay:
    """Draw the clusters at a tick and the one before, and the flows between them.

    This is the picture of the paper's Figures 7 and 8. It is a diagram, not a map, so it needs no
    positions. Each dot is a trajectory. Hover over a dot, a cluster or an arrow for the names.

    Parameters
    ----------
    time : datetime-like or number
        The later of the two ticks, as in the `time` column of `relate`.
    cluster : int, optional
        Show just this cluster, and those that flows link it to. By default all are shown,
        or on a busy tick the seven or so with the largest events.

    Returns
    -------
    holoviews.Overlay

    See Also
    --------
    event : Maps of the same two ticks.
    explain : Why the relations hold.

    References
    ----------
    Portugal, Alencar and Cowan, "Spatial-Temporal Cluster Relations", arXiv:1911.02105,
    Figures 7 and 8.

    Examples
    --------
    >>> ds = cl.datasets.load("figure7b")
    >>> plot = ds.clusters.detect(ds.attrs["suggested_eps"]).clusters.plot.transition(1)
    >>> plot.Labels.I["text"][-4:].tolist()
    ['c₀  SPLIT, END', 'c₁  START, DETACH', 'c₂  START, DETACH', 'c₃  START, DETACH']
    """
    pair, working = working_at(ds, time, cluster)
    when = f"t = {time_text(ds, pair['time'].values[1])}"
    if not working.clusters:
        return theme.nothing("There is no cluster at either tick.", when, width=_WIDTH)
    placement = laid_out(working, cluster)
    scene, diagram = Transition(placement, find_herds(ds)), Diagram(_WIDTH, _FONT)
    scale = float(np.clip(_HEIGHT / scene.height, *_SCALES))
    scale = min(scale, max((_WIDTH - 2 * _LABEL_ROOM) / scene.width, _SCALES[0]))
    diagram.width = round(max(_WIDTH, scale * scene.width + 2 * _LABEL_ROOM))
    height = scale * scene.height + 3 * diagram.line
    middle = np.array([diagram.width / 2, diagram.line / 2 + height / 2])
    scene.add_to(diagram, middle, scale, 0.8 * diagram.line)
    scene.add_captions(diagram, 4, height + 0.6 * diagram.line)
    diagram.height = round(height + (len(scene.captions()) + 0.4) * diagram.line)
    return theme.framed(
        layers(diagram),
        _title(placement, cluster),
        note=f"{when}; {thresholds(working.rules)}.{_left_out(placement, cluster)}",
        width=int(diagram.width),
        height=int(diagram.height),
        # Dots and labels keep their size, so there is nothing to zoom in on.
        bokeh={"default_tools": ["save"]},
        show_legend=False,
        show_frame=False,
        **limits(diagram),
    )


def _title(placement: Placement, cluster: int | None) -> str:
    events = [event for event in placement.events if cluster in (None, event.cluster)]
    opening = "" if cluster is None else f"Cluster {cluster}: "
    if len(opening + headline(events)) > _LONGEST_TITLE:  # The captions have the rest.
        events = [event for event in events if event.relation.per != Per.TRAJECTORY] or events
    return textwrap.shorten(opening + headline(events), _LONGEST_TITLE, placeholder=" …")


def _left_out(placement: Placement, cluster: int | None) -> str:
    note, n_clusters = "", len(placement.working.clusters)
    if (n_shown := len(np.unique(placement.ids[placement.ids >= 0]))) < n_clusters:
        which = (
            "those with the largest events"
            if cluster is None
            else f"those linked to cluster {cluster}"
        )
        note += f" Shown: {n_shown} of {counted(n_clusters, 'cluster')}, {which}."
    if (most := max(map(len, placement.members))) > 1:
        note += f" A dot stands for up to {most} trajectories."
    return note
