"""DBSCAN (Ester, Kriegel, Sander and Xu 1996) at many ticks at once, on a grid."""

import numpy as np

from clustlife_nb.core.frames import NOISE
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.neighbours.cells import TooSpreadOut, find_cells
from clustlife_nb.core.neighbours.sieve import maybe_clustered

_FEW = 63  # A point's neighbours among so few fit into the bits of one integer.


def dbscan(xyz: Array, ticks: Array, reach: float, min_samples: int) -> tuple[Array, Array]:
    """Label Cartesian points, tick by tick, and say which are core points.

    `ticks` holds the offsets of the ticks. A cluster's label is the row of one of its core
    points. A border point goes to its nearest core point, or of two as near to the one with the
    lower coordinates, so the order of the rows decides nothing. Time and memory grow linearly
    with the points, however crowded: no list of neighbours is made.

    >>> xyz = np.array([[0.0, 0, 0], [1, 0, 0], [2, 0, 0], [9, 0, 0]])
    >>> labels, core = dbscan(xyz, np.array([0, 4]), reach=1.0, min_samples=3)
    >>> labels.tolist(), core.tolist()
    ([1, 1, 1, -1], [False, True, False, False])
    """
    if min_samples == 1 or np.diff(ticks).max(initial=0) <= _FEW:
        return _search(xyz, ticks, reach, min_samples)
    rows, ticks = maybe_clustered(xyz, ticks, reach, min_samples)
    found, is_core = _search(xyz.take(rows, axis=0), ticks, reach, min_samples)
    return _among_all(len(xyz), rows, found, is_core)


@kernel
def _among_all(n_rows: int, rows: Array, found: Array, is_core: Array) -> tuple[Array, Array]:
    labels, core = np.full(n_rows, NOISE, np.int32), np.zeros(n_rows, np.bool_)
    for k, row in enumerate(rows):
        labels[row], core[row] = rows[found[k]] if found[k] >= 0 else NOISE, is_core[k]
    return labels, core


def _search(xyz: Array, ticks: Array, reach: float, min_samples: int) -> tuple[Array, Array]:
    reach2 = float(reach) ** 2
    if np.diff(ticks).max(initial=0) <= _FEW:
        return _compare_all(xyz, ticks, reach2, min_samples)
    try:
        order, points, cells, boxes, pairs = find_cells(xyz, ticks, reach)
    except TooSpreadOut:
        if len(ticks) == 2:
            raise
        return _in_two_halves(xyz, ticks, reach, min_samples)
    core, first_core = _find_core_points(points, cells, pairs, reach2, min_samples)
    roots = np.arange(len(first_core))
    _join_cells(roots, points, cells, boxes, pairs, core, first_core, reach2)
    home = _home_cells(points, cells, pairs, core, first_core, reach2)
    return _in_row_order(order, core, home, roots, first_core)


def _in_two_halves(xyz: Array, ticks: Array, reach: float, min_samples: int) -> tuple[Array, Array]:
    half = len(ticks) // 2
    cut = ticks[half]
    early, early_core = _search(xyz[:cut], ticks[: half + 1], reach, min_samples)
    late, late_core = _search(xyz[cut:], ticks[half:] - cut, reach, min_samples)
    late[late != NOISE] += cut
    return np.concatenate([early, late]), np.concatenate([early_core, late_core])


@kernel
def _distance2(xyz: Array, p: int, q: int) -> float:
    x, y, z = xyz[p, 0] - xyz[q, 0], xyz[p, 1] - xyz[q, 1], xyz[p, 2] - xyz[q, 2]
    return float(x * x + y * y + z * z)


@kernel
def _nearer(xyz: Array, p: int, q: int, best: int) -> bool:
    """Whether q has a better claim to the border point p than the best so far."""
    claim = _distance2(xyz, p, q), xyz[q, 0], xyz[q, 1], xyz[q, 2]
    return claim < (_distance2(xyz, p, best), xyz[best, 0], xyz[best, 1], xyz[best, 2])


@kernel
def _compare_all(xyz: Array, ticks: Array, reach2: float, min_samples: int) -> tuple[Array, Array]:
    """For a herd, comparing every pair is several times faster than making a grid."""
    labels = np.full(len(xyz), NOISE, np.int32)
    core = np.empty(len(xyz), np.bool_)
    near = np.empty(_FEW, np.int64)  # Sets of points, as bits.
    for tick in range(len(ticks) - 1):
        first, n = ticks[tick], ticks[tick + 1] - ticks[tick]
        points = xyz[first : first + n]
        cores = 0
        for p in range(n):
            bits = count = 0
            for q in range(n):
                within = int(_distance2(points, p, q) <= reach2)
                bits, count = bits | within << q, count + within
            near[p], core[first + p] = bits, count >= min_samples
            cores |= int(count >= min_samples) << p
        for p in range(n):
            if core[first + p] and labels[first + p] == NOISE:
                chain, before = 1 << p, 0
                while chain != before:
                    before = chain
                    for q in range(p, n):
                        chain |= near[q] & cores if chain >> q & 1 else 0
                for q in range(p, n):
                    labels[first + q] = first + p if chain >> q & 1 else labels[first + q]
        for p in range(n):
            if not core[first + p] and near[p] & cores:
                best = -1
                for q in range(n):
                    if (near[p] & cores) >> q & 1 and (best < 0 or _nearer(points, p, q, best)):
                        best = q
                labels[first + p] = labels[first + best]
    return labels, core


@kernel
def _find_core_points(
    xyz: Array, cells: Array, pairs: Array, reach2: float, min_samples: int
) -> tuple[Array, Array]:
    """Which points are core points, and the first one in each cell (-1 for none)."""
    neighbours = np.empty(len(xyz), np.int32)
    for cell in range(len(cells) - 1):
        for p in range(cells[cell], cells[cell + 1]):
            neighbours[p] = cells[cell + 1] - cells[cell]
    for pair in range(len(pairs)):
        for side in range(2):
            a, b = pairs[pair, side], pairs[pair, 1 - side]
            for p in range(cells[a], cells[a + 1]):
                q = cells[b]
                while neighbours[p] < min_samples and q < cells[b + 1]:
                    neighbours[p] += _distance2(xyz, p, q) <= reach2
                    q += 1
    core = np.empty(len(xyz), np.bool_)
    first_core = np.full(len(cells) - 1, -1, np.int32)
    for cell in range(len(cells) - 1):
        for p in range(cells[cell + 1] - 1, cells[cell] - 1, -1):
            core[p] = neighbours[p] >= min_samples
            first_core[cell] = p if core[p] else first_core[cell]
    return core, first_core


@kernel
def _root(parent: Array, cell: int) -> int:
    while parent[cell] != cell:
        parent[cell] = parent[parent[cell]]
        cell = parent[cell]
    return cell


@kernel
def dbscan_of_pairs(xyz: Array, a: Array, b: Array, min_samples: int) -> Array:
    """The same labels where the neighbours are listed, each pair of rows once."""
    neighbours = np.ones(len(xyz), np.int32)
    for pair in range(len(a)):
        neighbours[a[pair]] += 1
        neighbours[b[pair]] += 1
    parent, nearest = np.arange(len(xyz)), np.full(len(xyz), -1, np.int32)
    for pair in range(len(a)):
        p, q = (a[pair], b[pair]) if neighbours[b[pair]] >= min_samples else (b[pair], a[pair])
        if neighbours[p] >= min_samples and neighbours[q] >= min_samples:
            root_p, root_q = _root(parent, p), _root(parent, q)
            parent[max(root_p, root_q)] = min(root_p, root_q)
        elif neighbours[q] >= min_samples and (nearest[p] < 0 or _nearer(xyz, p, q, nearest[p])):
            nearest[p] = q
    labels = np.empty(len(xyz), np.int32)
    for p in range(len(xyz)):
        core = p if neighbours[p] >= min_samples else nearest[p]
        labels[p] = _root(parent, core) if core >= 0 else NOISE
    return labels


@kernel
def _join_cells(
    parent: Array,
    xyz: Array,
    cells: Array,
    boxes: Array,
    pairs: Array,
    core: Array,
    first_core: Array,
    reach2: float,
) -> None:
    """Make each cell's parent, at first itself, the lowest cell that core points chain it to."""
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        if first_core[a] < 0 or first_core[b] < 0:
            continue
        root_a, root_b = _root(parent, a), _root(parent, b)
        joined = root_a == root_b
        p = first_core[a]
        while not joined and p < cells[a + 1]:
            gap2 = 0.0
            for k in range(3):
                gap = max(boxes[b, k] - xyz[p, k], xyz[p, k] - boxes[b, k + 3], 0.0)
                gap2 += gap * gap
            if core[p] and gap2 <= reach2:
                for q in range(first_core[b], cells[b + 1]):
                    if core[q] and _distance2(xyz, p, q) <= reach2:
                        parent[max(root_a, root_b)] = min(root_a, root_b)
                        joined = True
                        break
            p += 1
    for cell in range(len(parent)):
        parent[cell] = parent[parent[cell]]


@kernel
def _home_cells(
    xyz: Array, cells: Array, pairs: Array, core: Array, first_core: Array, reach2: float
) -> Array:
    """For each point, the cell of the nearest core point within reach (-1 for none)."""
    home = np.full(len(xyz), -1, np.int32)
    nearest = np.empty(len(xyz), np.int32)
    n_cells = len(first_core)
    for visit in range(n_cells + 2 * len(pairs)):  # Each cell with itself, each pair both ways.
        if visit < n_cells:
            a = b = visit
        else:
            pair, side = divmod(visit - n_cells, 2)
            a, b = pairs[pair, side], pairs[pair, 1 - side]
        if first_core[b] < 0:
            continue
        for p in range(cells[a], cells[a + 1]):
            if core[p]:
                home[p] = a
                continue
            for q in range(first_core[b], cells[b + 1]):
                near = core[q] and _distance2(xyz, p, q) <= reach2
                if near and (home[p] < 0 or _nearer(xyz, p, q, nearest[p])):
                    home[p], nearest[p] = b, q
    return home


@kernel
def _in_row_order(
    order: Array, core: Array, home: Array, roots: Array, first_core: Array
) -> tuple[Array, Array]:
    labels = np.empty(len(order), np.int32)
    is_core = np.empty(len(order), np.bool_)
    for p in range(len(order)):
        labels[order[p]] = order[first_core[roots[home[p]]]] if home[p] >= 0 else NOISE
        is_core[order[p]] = core[p]
    return labels, is_core
