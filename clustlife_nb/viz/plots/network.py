"""The social network, with companions close together."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import kept_names
from clustlife_nb.society.association import association
from clustlife_nb.society.network import checked_weight
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import SERIES_COLOURS, dots, segments, table_with
from clustlife_nb.viz.plots.parts import hover, labels, tooltips

_DIMS = ["network_x", "network_y"]
_MOST_NODES, _MOST_EDGES, _MOST_NAMES, _SIDE = 100, 400, 40, 440
# For each quarter of the strongest weight: a line's colour and width.
_STROKES = ("#C9CED5", 0.8), ("#A3ABB5", 2), ("#707A87", 3.5), ("#3D4652", 5)


def network_plot(
    ds: xr.Dataset,
    pairs: pd.DataFrame | None = None,
    *,
    weight: str = "share",
    by: str | None = None,
) -> hv.Overlay:
    """Draw the social network: a dot for each trajectory, and a line for each pair that met.

    Of more than 100 trajectories, it shows those in the pairs that were together longest, and of
    more than 400 pairs the strongest, with each trajectory's own strongest.

    Parameters
    ----------
    pairs
        Some rows of `association`, such as those that beat chance. Default: all.
    weight
        The column that sets a line's width: "share", "sri", "hwi" or "together".
    by
        An attribute of the trajectories that sets their colours, such as "sex".

    Returns
    -------
    holoviews.Overlay
        The picture. Its layout is the same each time.

    See Also
    --------
    association : The same as a matrix.

    Examples
    --------
    >>> ds = cl.datasets.load("herd").clusters.detect(50, min_cluster=2)
    >>> [layer.label for layer in ds.clusters.plot.network(by="sex")][-3:-1]
    ['sex: female', 'sex: male']
    """
    ds, needed = tracked(ds), ("a", "b", "together", checked_weight(weight))
    constant = [name for name in kept_names(ds) if ds[name].dims == ("trajectory",)]
    if by is not None and by not in constant:
        known = f"one of {', '.join(constant)}" if constant else "kept with cl.read(..., keep=)"
        raise ValueError(f"by must be an attribute of the trajectories, {known}, but is {by!r}.")
    pairs = association(ds) if pairs is None else table_with(pairs, "association", *needed)
    kinds = None if by is None else ds[by].to_series()
    return draw_network(ds.indexes["trajectory"], pairs, weight, kinds)


def draw_network(
    everyone: pd.Index, pairs: pd.DataFrame, weight: str = "share", kinds: pd.Series | None = None
) -> hv.Overlay:
    """Draw some rows of `association`, among these trajectories."""
    pairs = pairs[pairs["together"] > 0].sort_values("together", ascending=False, kind="stable")
    met = pd.Index(pd.unique(pairs[["a", "b"]].to_numpy().ravel()))
    names = pd.Index([*met, *everyone.difference(met)][:_MOST_NODES]).sort_values()
    among = pairs[pairs["a"].isin(names) & pairs["b"].isin(names)]
    among = among.sort_values(weight, ascending=False, kind="stable")
    a, b = (names.get_indexer(pd.Index(among[end])) for end in ("a", "b"))
    top = float(among[weight].max()) if len(among) else 1.0
    strength = among[weight].to_numpy() / top
    x, y = _layout(len(names), a, b, strength).T
    # Each keeps its own strongest tie, or it would pass for a loner.
    firsts = np.unique(np.column_stack([a, b]), return_index=True)[1] // 2
    kept = np.union1d(firsts, np.arange(min(len(a), _MOST_EDGES)))
    shown, a, b, strength = among.iloc[kept], a[kept], b[kept], strength[kept]

    layers, thinning = [], min(1, np.sqrt(60 / max(len(shown), 1)))
    for quarter, (colour, width) in enumerate(_STROKES):
        rows = np.ceil(4 * strength) == quarter + 1
        if rows.any():
            ends = (x[a[rows]], x[b[rows]]), (y[a[rows]], y[b[rows]])
            label = (
                f"{weight} up to {top * (quarter + 1) / 4:,.{0 if weight == 'together' else 3}f}"
            )
            layers.append(segments(*ends, _DIMS, colour, max(width * thinning, 0.7)).relabel(label))
    if len(shown):
        told = {"a": shown["a"].astype(str), "b": shown["b"].astype(str), weight: shown[weight]}
        layers.append(tooltips((x[a] + x[b]) / 2, (y[a] + y[b]) / 2, _DIMS, dict(told), 8))
    nodes = pd.DataFrame({_DIMS[0]: x, _DIMS[1]: y, "trajectory": names.astype(str)})
    layers += _nodes(nodes, None if kinds is None else kinds.reindex(names))
    if len(names) <= _MOST_NAMES:
        # A name goes above or below its dot, away from the strong ties.
        pull = strength**2 * (y[b] - y[a])
        side = np.where(np.bincount(a, pull, len(y)) > np.bincount(b, pull, len(y)), -1, 1)
        texts = names.astype(str)
        written = labels(pd.DataFrame({"x": x, "y": y + 0.075 * side, "text": texts}), _DIMS)
        box = {"background_fill_color": "white", "background_fill_alpha": 0.85, "padding": 2}
        layers.append(theme.styled(written, box))

    note = []
    if len(names) < len(everyone):
        note.append(f"The {len(names)} of {len(everyone):,} that were together longest.")
    if len(shown) < len(pairs):
        note.append(f"{len(shown):,} of {len(pairs):,} pairs: the strongest, and each one's own.")
    return theme.framed(
        hv.Overlay(layers),
        "Who associates with whom",
        note=" ".join(note),
        width=_SIDE,
        height=_SIDE,
        xlim=(-1.2, 1.2),
        ylim=(-1.2, 1.2),
        xaxis=None,
        yaxis=None,
        legend_position="right",
        matplotlib={"hooks": [_legible_names]},
    )


def _legible_names(plot: GenericElementPlot, _element: object) -> None:
    """Keep the users' names and attributes as they are written, and clear of the lines."""
    from matplotlib.text import Text

    for text in plot.handles["axis"].findobj(Text):
        text.set_parse_math(False)
    for text in plot.handles["axis"].texts:
        text.set_bbox({"facecolor": "white", "alpha": 0.85, "linewidth": 0, "pad": 0.5})


def _layout(n_nodes: int, a: Array, b: Array, strength: Array) -> Array:
    """Place the nodes within 1 of the origin, the closer the stronger their tie."""
    import networkx as nx
    from scipy.cluster.hierarchy import leaves_list, linkage

    # Every pair gets a length, so those who never met stay in the picture and none overlap.
    lengths = np.ones((n_nodes, n_nodes))
    # A herd needs room for each member, so its ties are longer than a lone pair's.
    n_ties = np.bincount(a, strength, n_nodes) + np.bincount(b, strength, n_nodes)
    shortest = (0.25 * np.sqrt(np.minimum(n_ties[a], n_ties[b]))).clip(0.25, 0.6)
    lengths[a, b] = lengths[b, a] = 1 - (1 - shortest) * np.sqrt(strength)
    wanted = {node: dict(enumerate(row)) for node, row in enumerate(lengths.tolist())}
    # Companions start side by side, or the search would leave some on opposite sides.
    apart = lengths[np.triu_indices(n_nodes, 1)]
    start = nx.circular_layout(leaves_list(linkage(apart, "average")) if len(apart) else [0])
    places = nx.kamada_kawai_layout(nx.empty_graph(n_nodes), dist=wanted, pos=start)
    return np.array(list(places.values()))


def _nodes(nodes: pd.DataFrame, kinds: pd.Series | None) -> list[hv.Element]:
    """Make a layer for each of the commonest kinds, and one for the rest."""
    if kinds is None:
        named = pd.Series("", nodes.index)
    else:
        texts = pd.Series(kinds.to_numpy(), dtype=str).fillna("").replace("", "none")
        common = texts.value_counts().index
        if len(common) > len(SERIES_COLOURS):
            texts = texts.where(texts.isin(common[: len(SERIES_COLOURS) - 1]), "others")
        named = f"{kinds.name}: " + texts
    size = 14 if len(nodes) <= _MOST_NAMES else 8
    return [
        dots(
            hv.Points(rows, _DIMS, ["trajectory"], label=theme.plain(name, "bokeh")),
            colour,
            size,
            1,
            **hover("trajectory"),
        )
        for (name, rows), colour in zip(nodes.groupby(named), SERIES_COLOURS, strict=False)
    ]
