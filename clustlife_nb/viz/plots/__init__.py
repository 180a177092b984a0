"""`ds.clusters.plot`: no state and no logic. Each method is a function of the Dataset."""

from clustlife_nb.methods import OfDataset, method
from clustlife_nb.viz.plots.alluvial import alluvial
from clustlife_nb.viz.plots.maps import cluster_map


class Plots(OfDataset):
    """Plots of the clusters. Each is a HoloViews object, for Bokeh or matplotlib."""

    map = method(cluster_map)
    alluvial = method(alluvial)
