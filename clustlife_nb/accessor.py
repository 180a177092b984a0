"""`ds.clusters`: no state and no logic. Each method is a function whose first argument is `ds`."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import xarray as xr

from clustlife_nb.datamodel.netcdf import save
from clustlife_nb.export.graph_files import to_graphml, to_neo4j
from clustlife_nb.export.shapes import outlines, paths
from clustlife_nb.inference.forecast import forecast
from clustlife_nb.inference.null_test import null_test
from clustlife_nb.inference.rates import rates
from clustlife_nb.inference.sweep import sweep
from clustlife_nb.inference.tuning import neighbour_distances, suggest_eps
from clustlife_nb.lives.compare import allen, similar
from clustlife_nb.lives.fates import fates
from clustlife_nb.lives.lifetimes import lifetimes
from clustlife_nb.lives.lineage import ancestors, descendants, lineage, links
from clustlife_nb.lives.stories import stories
from clustlife_nb.lives.survival import survival
from clustlife_nb.methods import OfDataset, method
from clustlife_nb.places.approach import approaching, near
from clustlife_nb.places.congestion import congestion
from clustlife_nb.places.hotspots import hotspots, visits
from clustlife_nb.places.jams import jams
from clustlife_nb.places.occupancy import occupancy
from clustlife_nb.reporting import overview
from clustlife_nb.reporting.explain import explain
from clustlife_nb.reporting.quality import quality
from clustlife_nb.reporting.summary import summary
from clustlife_nb.society.association import association
from clustlife_nb.society.contacts import contacts
from clustlife_nb.society.convoys import convoys
from clustlife_nb.society.fission_fusion import fission_fusion
from clustlife_nb.society.network import network
from clustlife_nb.society.stays import follow, stays
from clustlife_nb.tables.at_risk import at_risk
from clustlife_nb.tables.events import lifecycle, relate
from clustlife_nb.tables.flows import flows
from clustlife_nb.tables.memberships import memberships
from clustlife_nb.tables.snapshots import snapshots
from clustlife_nb.tracking.detect import detect, track
from clustlife_nb.tracking.motion import motion
from clustlife_nb.tracking.smooth import smooth
from clustlife_nb.viz.report import report
from clustlife_nb.viz.shapes.map import TRAIL

if TYPE_CHECKING:
    from panel.viewable import Viewable

    from clustlife_nb.viz.plots import Plots
    from clustlife_nb.viz.shapes.backdrop import Backdrop


@xr.register_dataset_accessor("clusters")
class Clusters(OfDataset):
    """Find, follow and look at the clusters in a Dataset of trajectories."""

    # Check the data
    quality = method(quality)
    suggest_eps = method(suggest_eps)
    summary = method(summary)

    # Find the clusters
    detect = method(detect)
    smooth = method(smooth)
    track = method(track)
    motion = method(motion)

    # What happened
    fission_fusion = method(fission_fusion)
    relate = method(relate)
    explain = method(explain)

    # How long it lasted
    lifetimes = method(lifetimes)
    stays = method(stays)
    contacts = method(contacts)
    convoys = method(convoys)
    jams = method(jams)
    congestion = method(congestion)

    # What was where
    snapshots = method(snapshots)
    memberships = method(memberships)
    occupancy = method(occupancy)
    at_risk = method(at_risk)

    # Who is with whom
    association = method(association)
    network = method(network)

    # How often, and is it real
    rates = method(rates)
    survival = method(survival)
    stories = method(stories)
    forecast = method(forecast)
    null_test = method(null_test)
    sweep = method(sweep)

    # Save
    report = method(report)
    save = method(save)

    # Specialist
    hotspots = method(hotspots)
    visits = method(visits)
    near = method(near)
    approaching = method(approaching)
    lifecycle = method(lifecycle)
    follow = method(follow)
    similar = method(similar)
    allen = method(allen)
    flows = method(flows)
    links = method(links)
    lineage = method(lineage)
    ancestors = method(ancestors)
    descendants = method(descendants)
    fates = method(fates)
    neighbour_distances = method(neighbour_distances)
    outlines = method(outlines)
    paths = method(paths)
    to_graphml = method(to_graphml)
    to_neo4j = method(to_neo4j)

    def __repr__(self) -> str:
        """Say where this Dataset stands, and what can be done next."""
        return overview.as_text(self._ds)

    def _repr_html_(self) -> str:
        return overview.as_html(self._ds)

    # The plotting libraries take seconds to import, so they wait until they are needed.
    @property
    def plot(self) -> Plots:
        """The plots. Each method gives a HoloViews object.

        Examples
        --------
        >>> ds = cl.datasets.load("figure7a").clusters.detect(2.5)
        >>> type(ds.clusters.plot.alluvial()).__name__
        'Overlay'
        """
        from clustlife_nb.viz.plots import Plots

        return Plots(self._ds)

    def animate(
        self,
        path: str | os.PathLike[str],
        *,
        fps: float = 8,
        every: int | None = None,
        trail: int = TRAIL,
        highlight: Iterable[Hashable] = (),
        bounds: Sequence[float] | None = None,
        backdrop: Backdrop = True,
    ) -> None:
        """Write the map as a film, at least 900 pixels wide, with the clock and the events named.

        An event is marked on the map for a second, and listed beside it. Those of single
        trajectories are left out. Select a range of time first to film only that.

        Parameters
        ----------
        path : str or path
            The file to write: .gif, or .mp4 with the extra `video`.
        fps : float, default 8
            Frames per second, up to 50.
        every : int, optional
            Show one tick in so many. The default is as few as keep the film to 400 frames. The
            events of the ticks between are still named.
        trail, highlight, bounds, backdrop
            As in `plot.map`.

        See Also
        --------
        plot.map : The same map, at one time or with a slider.

        Examples
        --------
        >>> from PIL import Image
        >>> ds = cl.datasets.load("figure7b").clusters.detect(2.5)
        >>> ds.clusters.animate("split.gif", fps=1)
        >>> with Image.open("split.gif") as film:
        ...     film.n_frames, film.width >= 900
        (2, True)
        """
        from clustlife_nb.viz.animation import animate

        animate(self._ds, path, fps, every, trail, highlight, bounds, backdrop)

    def explore(self) -> Viewable:
        """Explore the clusters, with sliders for the settings.

        Returns
        -------
        panel.viewable.Viewable
            An app to show in a notebook cell.

        See Also
        --------
        plot : Single pictures.

        Examples
        --------
        >>> import panel
        >>> app = cl.datasets.load("figure7a").clusters.explore()
        >>> isinstance(panel.panel(app), panel.viewable.Viewable)
        True
        """
        from clustlife_nb.apps.explorer import explore

        return explore(self._ds)
