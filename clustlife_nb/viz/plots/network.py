"""The social network, with companions close together."""

import holoviews as hv
import numpy as np
import pandas as pd
import xarray as xr
from holoviews.plotting.plot import GenericElementPlot

from clustlife_nb.core.kernel import Array
from clustlife_nb.datamodel.checks import tracked
from clustlife_nb.datamodel.schema import kept_names
from clustlife_nb.society.network import checked_weight
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.charts import SERIES_COLOURS, dots, segments
from clustlife_nb.viz.plots.parts import hover, labels, tooltips
from clustlife_nb.viz.shapes.labels import beside, place, text_boxes
from clustlife_nb.viz.shapes.pairs import little_time, pairs_to_draw

_DIMS = ["network_x", "network_y"]
_MOST_NODES, _MOST_EDGES, _MOST_LARGE_DOTS = 100, 400, 40
_SIDE, _REACH = 440, 1.2  # Pixels across, and the distance from the middle to an edge.
_TO_THE_RIM = 1.25  # Against 1 between others who never met.
_PADDING = 2  # Pixels of white round a name.
_FAINT = "#F1E4CA", 0.8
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

    If there are more than 100 trajectories, it shows those in the pairs that were together longest.
    If there are more than 400 pairs, it shows the strongest pairs, and the strongest pair of each
    trajectory. A pair that was present at once for less than a quarter of the usual time has a
    faint line, whatever its index.

    Parameters
    ----------
    pairs
        Some rows of `association` or of `null_test("share")`, such as those that beat chance.
        Default: all pairs.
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
    ds, weight = tracked(ds), checked_weight(weight)
    constant = [name for name in kept_names(ds) if ds[name].dims == ("trajectory",)]
    if by is not None and by not in constant:
        known = f"one of {', '.join(constant)}" if constant else "kept with cl.read(..., keep=)"
        raise ValueError(f"by must be an attribute of the trajectories, {known}, but is {by!r}.")
    kinds = None if by is None else ds[by].to_series()
    return draw_network(ds.indexes["trajectory"], pairs_to_draw(ds, pairs), weight, kinds)


def draw_network(
    everyone: pd.Index, pairs: pd.DataFrame, weight: str = "share", kinds: pd.Series | None = None
) -> hv.Overlay:
    """Draw some rows of `association`, among these trajectories."""
    pairs = pairs.sort_values("together", ascending=False, kind="stable")
    met = pd.Index(pd.unique(pairs[["a", "b"]].to_numpy().ravel()))
    names = pd.Index([*met, *everyone.difference(met)][:_MOST_NODES]).sort_values()
    among = pairs[pairs["a"].isin(names) & pairs["b"].isin(names)]
    # An index may be high by luck if it rests on little time. Such a pair sets neither the scale
    # of the lines nor the places of its ends.
    least = 0 if weight == "together" else little_time(among["both_present"])
    firm = among[weight].where(among["both_present"] >= least, 0).to_numpy()
    top, order = firm.max(initial=0) or 1, np.argsort(-firm, kind="stable")
    among, strength = among.iloc[order], firm[order] / top
    a, b = (names.get_indexer(pd.Index(among[end])) for end in ("a", "b"))
    places = _layout(len(names), a, b, strength)
    pull = np.zeros_like(places)
    for one, other in (a, b), (b, a):
        np.add.at(pull, one, strength[:, None] * (places[other] - places[one]))
    # Each keeps its own strongest tie, or it would pass for a loner.
    firsts = np.unique(np.column_stack([a, b]), return_index=True)[1] // 2
    shown = np.union1d(firsts, np.arange(min(len(a), _MOST_EDGES)))

    size = 14 if len(names) <= _MOST_LARGE_DOTS else 8
    nodes = pd.DataFrame(places, columns=_DIMS).assign(trajectory=names.astype(str))
    written, n_unnamed = _names(names.astype(str), places, pull, size)
    layers = [
        *_edges(among.iloc[shown], places.T[:, [a[shown], b[shown]]], weight, top, least),
        *_nodes(nodes, None if kinds is None else kinds.reindex(names), size),
        written,
    ]

    note = []
    if len(names) < len(everyone):
        note.append(f"The {len(names)} of {len(everyone):,} that were together longest.")
    if len(shown) < len(pairs):
        note.append(f"{len(shown):,} of {len(pairs):,} pairs: the strongest, and each one's own.")
    if n_unnamed:
        note.append("Names are left out where there is no room.")
    return theme.framed(
        hv.Overlay(layers),
        "Who associates with whom",
        note=" ".join(note),
        width=_SIDE,
        height=_SIDE,
        xlim=(-_REACH, _REACH),
        ylim=(-_REACH, _REACH),
        xaxis=None,
        yaxis=None,
        legend_position="right",
        matplotlib={"hooks": [_legible_names]},
    )


def _edges(
    pairs: pd.DataFrame, ends: Array, weight: str, top: float, least: int
) -> list[hv.Element]:
    """Make a layer for each kind of line, and one of tooltips. `ends` is on (axis, end, pair)."""
    if pairs.empty:
        return []
    quarter = np.ceil(4 * pairs[weight].to_numpy() / top).clip(1)
    quarter[pairs["both_present"] < least] = 0
    digits = 0 if weight == "together" else 3
    names = [f"{weight} up to {top * k / 4:,.{digits}f}" for k in range(1, 5)]
    names.insert(0, f"rests on under {least:,} ticks")
    layers, thinning = [], min(1, np.sqrt(60 / len(pairs)))
    for k, (name, (colour, width)) in enumerate(zip(names, [_FAINT, *_STROKES], strict=True)):
        if (quarter == k).any():
            x, y = map(tuple, ends[..., quarter == k])
            layers.append(segments(x, y, _DIMS, colour, max(width * thinning, 0.7)).relabel(name))
    told = pairs.astype({"a": str, "b": str})
    columns = {name: told[name] for name in ("a", "b", weight, "together", "both_present")}
    x, y = ends.mean(axis=1)
    return [*layers, tooltips(x, y, _DIMS, columns, 8)]


def _names(names: pd.Index, places: Array, pull: Array, size: float) -> tuple[hv.Element, int]:
    """Write each name beside its dot, away from the pull of its ties. Count those without room."""
    pixel, boxes = 2 * _REACH / _SIDE, text_boxes(names)
    middles, dots = places / pixel, np.full(places.shape, size)
    choices = beside(middles, dots + 2 * _PADDING, boxes)
    towards_ties = (np.sign(choices - middles[:, None]) * pull[:, None]).sum(axis=2)
    choices = np.take_along_axis(choices, towards_ties.argsort(kind="stable")[..., None], axis=1)
    choices[(abs(choices) + boxes[:, None] / 2 > _SIDE / 2).any(axis=2)] = np.nan
    x, y = pixel * place(choices, boxes, (middles, dots)).T
    table = pd.DataFrame({"x": x, "y": y, "text": names}).dropna()
    box = {"background_fill_color": "white", "hooks": [_pad_names]}
    return theme.styled(labels(table, _DIMS), box), len(names) - len(table)


def _pad_names(plot: GenericElementPlot, _element: object) -> None:
    plot.handles["glyph"].padding = _PADDING  # As an option, HoloViews would pad the axes instead.


def _legible_names(plot: GenericElementPlot, _element: object) -> None:
    """Keep the users' names and attributes as they are written, and clear of the lines."""
    from matplotlib.text import Text

    for text in plot.handles["axis"].findobj(Text):
        text.set_parse_math(False)
    for text in plot.handles["axis"].texts:
        text.set_bbox({"facecolor": "white", "linewidth": 0, "pad": 1})
    for layer in plot.handles["axis"].collections:  # In a narrow print, a name may touch its dot.
        layer.set_zorder(100)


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
    # Those without a tie go to the rim, since in the middle they would pass for central.
    is_tied = n_ties > 0
    lengths[is_tied[:, None] != is_tied] = _TO_THE_RIM
    wanted = {node: dict(enumerate(row)) for node, row in enumerate(lengths.tolist())}
    # Companions start side by side, or the search would leave some on opposite sides.
    apart = lengths[np.triu_indices(n_nodes, 1)]
    start = nx.circular_layout(leaves_list(linkage(apart, "average")) if len(apart) else [0])
    places = nx.kamada_kawai_layout(nx.empty_graph(n_nodes), dist=wanted, pos=start)
    return np.array(list(places.values()))


def _nodes(nodes: pd.DataFrame, kinds: pd.Series | None, size: float) -> list[hv.Element]:
    """Make a layer for each of the commonest kinds, and one for the rest."""
    if kinds is None:
        named = pd.Series("", nodes.index)
    else:
        texts = pd.Series(kinds.to_numpy(), dtype=str).fillna("").replace("", "none")
        common = texts.value_counts().index
        if len(common) > len(SERIES_COLOURS):
            texts = texts.where(texts.isin(common[: len(SERIES_COLOURS) - 1]), "others")
        named = f"{kinds.name}: " + texts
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
