"""Turn a list of flows into positions at two ticks."""

from collections.abc import Iterable
from numbers import Integral

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from clustlife_nb.datamodel.schema import make_dataset

Flow = tuple[str | None, str | None, int]

EPS = 2.5
MEMBER_SPACING = 1.0  # Far below EPS, so that a group is one cluster for any min_cluster up to 10.
FREE_SPACING = 1.3 * EPS
GROUP_GAP = 1.4 * EPS
LEAST_TRAVEL = 14.0  # Scenes of up to about 60 trajectories then share one frame.


def disc(ranks: NDArray[np.integer]) -> NDArray[np.float64]:
    """Place points on a sunflower spiral, at least 1 apart: the first n always form a disc.

    >>> disc(np.arange(2)).round(1)
    array([[ 0.5,  0. ],
           [-0.6,  0.5]])
    """
    radius = 0.65 * np.sqrt(ranks + 0.5)
    angle = ranks * np.pi * (3 - np.sqrt(5))
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=-1)


def transition(flows: Iterable[Flow]) -> xr.Dataset:
    """Lay out a scene of two ticks in which the given flows take place.

    Parameters
    ----------
    flows
        Each is ``(group before, group after, count)``, with None for trajectories in no group. A
        name only says who stands together at one tick: `detect` decides what is a cluster and
        which lives on.

    Returns
    -------
    xarray.Dataset
        Trajectories numbered from 1 in the order of the flows, which move from left to right.

    See Also
    --------
    load : The paper's own scenes.

    Examples
    --------
    >>> ds = cl.datasets.transition([("A", "A", 32), ("A", "B", 4), ("A", "C", 4)])
    >>> events = ds.clusters.detect(ds.suggested_eps).clusters.relate()
    >>> events["relation"].tolist()
    ['C_LEAVE', 'C_LEAVE', 'START', 'DETACH', 'START', 'DETACH']
    """
    flows = _checked(flows)
    counts = np.array([count for *_, count in flows])
    sides = [flow[0] for flow in flows], [flow[1] for flow in flows]
    rows = _untangled(_groups(sides[0]), _groups(sides[1]), counts)
    before, after = (_column(sides[tick], rows[tick], rows[1 - tick], counts) for tick in (0, 1))
    travel = max(LEAST_TRAVEL, before[:, 0].max() - after[:, 0].min() + GROUP_GAP)
    points = np.stack([before, after], axis=1)
    points[:, 1, 0] += travel
    points = points.round(2)
    return two_ticks(np.where(points == 0, 0, points), title="A transition")  # No -0.


def two_ticks(points: NDArray[np.float64], title: str) -> xr.Dataset:
    """Wrap positions on (trajectory, tick, axis) that were laid out for `EPS`."""
    return make_dataset(
        np.arange(1, len(points) + 1),
        np.arange(2),
        {"x": points[..., 0], "y": points[..., 1]},
        title=title,
        suggested_eps=EPS,
        suggested_min_cluster=3,
    )


def _checked(flows: Iterable[Flow]) -> list[Flow]:
    flows = list(flows)
    for flow in flows:
        shaped = isinstance(flow, tuple | list) and len(flow) == 3
        if not (shaped and isinstance(flow[2], Integral) and flow[2] >= 0):
            raise ValueError(
                f"A flow is (group before, group after, count of 0 or more), such as "
                f"('A', None, 3); got {flow!r}."
            )
    flows = [flow for flow in flows if flow[2] > 0]
    if not flows:
        raise ValueError("The scene has no trajectories. Give a flow whose count is above 0.")
    return flows


def _groups(names: list[str | None]) -> NDArray[np.intp]:
    """Give each flow's group a number. A flow's free trajectories are a group of their own."""
    return np.array([i if name is None else names.index(name) for i, name in enumerate(names)])


def _untangled(
    before: NDArray[np.intp], after: NDArray[np.intp], counts: NDArray[np.integer]
) -> list[NDArray[np.intp]]:
    """Give each flow's row at both ticks, with every group facing its partners' mean row."""
    rows = [before, after]
    for tick in (1, 0, 1, 0):
        groups, group_of_flow = np.unique(rows[tick], return_inverse=True)
        sizes = np.bincount(group_of_flow, counts)
        facing = np.bincount(group_of_flow, counts * rows[1 - tick]) / sizes
        rows[tick] = np.lexsort((groups, facing)).argsort()[group_of_flow]
    return rows


def _column(
    names: list[str | None],
    rows: NDArray[np.intp],
    partner_rows: NDArray[np.intp],
    counts: NDArray[np.integer],
) -> NDArray[np.float64]:
    """Stack one tick's groups from top to bottom, and give every trajectory its place."""
    places = []
    top = 0.0
    for row in range(rows.max() + 1):
        is_free = names[int(np.argmax(rows == row))] is None
        group = disc(np.arange(counts[rows == row].sum()))
        group = (group - group.mean(axis=0)) * (FREE_SPACING if is_free else MEMBER_SPACING)
        group[:, 1] += top - group[:, 1].max()
        top = group[:, 1].min() - GROUP_GAP
        places.append(group[np.argsort(-group[:, 1])])
    column = np.concatenate(places)
    column[:, 1] -= column[-1, 1] / 2
    # Those bound for a higher group stand higher in their own, so their arrows do not cross.
    from_top = np.lexsort((partner_rows.repeat(counts), rows.repeat(counts)))
    return column[from_top.argsort()]
