"""`ds.clusters.plot`: no state and no logic. Each method is a function of the Dataset."""

from clustlife_nb.methods import OfDataset, method
from clustlife_nb.viz.plots.alluvial import alluvial
from clustlife_nb.viz.plots.association import association_matrix
from clustlife_nb.viz.plots.charts import of_table
from clustlife_nb.viz.plots.congestion import congestion_map, congestion_timeline
from clustlife_nb.viz.plots.event import event
from clustlife_nb.viz.plots.events import events_map, events_over_time
from clustlife_nb.viz.plots.follow import followed
from clustlife_nb.viz.plots.hotspots import hotspot_hours, hotspot_map
from clustlife_nb.viz.plots.life import life, path
from clustlife_nb.viz.plots.lineage import family_tree
from clustlife_nb.viz.plots.maps import cluster_map
from clustlife_nb.viz.plots.membership import membership
from clustlife_nb.viz.plots.network import network_plot
from clustlife_nb.viz.plots.null_test import null_test_plot
from clustlife_nb.viz.plots.parameters import neighbour_histogram, sweep_panels
from clustlife_nb.viz.plots.rates import forecast_plot, rates_plot
from clustlife_nb.viz.plots.storyline import storyline
from clustlife_nb.viz.plots.survival import survival_curves
from clustlife_nb.viz.plots.transition import transition


class Plots(OfDataset):
    """Plots of the clusters. Each is a HoloViews object, for Bokeh or matplotlib."""

    map = method(cluster_map)
    alluvial = method(alluvial)
    storyline = method(storyline)
    life = method(life)
    path = method(path)
    membership = method(membership)
    events_over_time = method(events_over_time)
    events_map = method(events_map)
    event = method(event)
    transition = method(transition)

    neighbour_distances = method(neighbour_histogram)
    sweep = method(of_table("sweep", sweep_panels))
    survival = method(survival_curves)
    congestion = method(of_table("congestion", congestion_timeline))
    congestion_map = method(of_table("congestion", congestion_map))
    hotspots = method(of_table("hotspots", hotspot_map))
    hours = method(of_table("hotspots", hotspot_hours))
    follow = method(followed)
    association = method(association_matrix)
    lineage = method(family_tree)
    network = method(network_plot)
    null_test = method(of_table("null_test", null_test_plot))
    rates = method(of_table("rates", rates_plot))
    forecast = method(of_table("forecast", forecast_plot))

    def __repr__(self) -> str:
        """List the plots, each with the first line of its docstring."""
        plots = {name: plot for name, plot in vars(Plots).items() if not name.startswith("_")}
        lines = (f"  {name}: {plot.__doc__.splitlines()[0]}" for name, plot in plots.items())
        return "\n".join(["Call one of these, as in ds.clusters.plot.alluvial().", *lines])
