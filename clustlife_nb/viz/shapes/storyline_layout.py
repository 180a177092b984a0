"""Where the lines of a storyline lie: first their order at each moment, then their heights.

Both take `groups`, a (moment, line) array of labels. Lines with one label at a moment are in one
cluster, and a line on its own has a label of its own.

References
----------
Liu, Wu, Wei, Liu and Liu (2013). StoryFlow: tracking the evolution of stories. IEEE Transactions
on Visualization and Computer Graphics 19(12), 2436-2445.
"""

import numpy as np

from clustlife_nb.core.kernel import Array

_GROUP_GAP = 3  # The lines of a group are 1 apart, and two lone lines 1 less than groups.
_STARTS, _SWEEPS = 6, 2
_LARGEST_BUNDLE, _TRIES_A_LINE = 8, 6
_EFFORT = 300_000  # Long stories get fewer tries, so that time grows no faster than they do.


def order_lines(groups: Array) -> Array:
    """Rank the lines at each moment, so that each group is unbroken and few lines cross.

    The fewest crossings are NP-hard to find. Sweeps from several starts find a good order, and
    then single lines and small groups are taken out and put back along their best routes.

    Examples
    --------
    >>> crossings(order_lines(np.array([[0, 1, 0, 1], [0, 0, 0, 0], [0, 1, 1, 2]])))
    0
    """
    n_moments, n_lines = groups.shape
    random = np.random.default_rng(0)
    # In a tie the first start wins, which lists the lines from the top down.
    starts = [np.arange(n_lines)[::-1], *(random.permutation(n_lines) for _ in range(_STARTS))]
    ranks = min((_swept(groups, start) for start in starts), key=crossings)
    fewest, singly = crossings(ranks), np.eye(n_lines, dtype=bool)
    bundles = np.unique((groups[:, :, None] == groups[:, None]).reshape(-1, n_lines), axis=0)
    bundles = bundles[bundles.sum(axis=1) <= _LARGEST_BUNDLE]
    choices = np.vstack([singly, bundles])
    n_tries = min(_TRIES_A_LINE * n_lines, _EFFORT // (n_moments * (n_lines + 20)))
    for is_moved in [*singly, *random.choice(choices, n_tries), *singly]:
        if not fewest:
            break
        tried = _rerouted(groups, ranks, random.permutation(np.flatnonzero(is_moved)))
        if (found := crossings(tried)) <= fewest:
            ranks, fewest = tried, found
    return ranks


def crossings(ranks: Array) -> int:
    """Count how often two lines change places."""
    is_above = ranks[:, :, None] < ranks[:, None]
    return int((is_above[1:] & ~is_above[:-1]).sum())


def place_lines(groups: Array, ranks: Array) -> Array:
    """Give the lines heights that keep their order and move them as little as can be.

    This is a linear program. Its unknowns are the height of each group at each moment, and how
    far each bundle of lines rises and falls on its way from one group to the next.

    Examples
    --------
    >>> place_lines(np.array([[0, 0, 0], [0, 0, 1]]), np.array([[0, 1, 2], [0, 1, 2]])).round(1)
    array([[0., 1., 2.],
           [0., 1., 4.]])
    """
    from scipy.optimize import linprog
    from scipy.sparse import eye_array, hstack

    begins = np.ones(groups.shape, bool)
    begins[:, 1:] = np.diff(np.take_along_axis(groups, ranks.argsort(axis=1), axis=1)) != 0
    is_alone = begins & np.roll(begins, -1, axis=1)
    gaps = np.where(begins, _GROUP_GAP, 1) - (is_alone & np.roll(is_alone, 1, axis=1))
    packed = np.take_along_axis(gaps.cumsum(axis=1) - gaps[:, :1], ranks, axis=1)
    # A line lies at its packed height plus the lift of its group, which never falls with the rank.
    group = np.take_along_axis(begins.cumsum().reshape(groups.shape) - 1, ranks, axis=1)
    moment = np.nonzero(begins)[0]
    room = np.ceil(1.1 * packed.max()) - packed.max(axis=1)[moment]
    moves = np.column_stack(
        [group[:-1].ravel(), group[1:].ravel(), np.diff(packed, axis=0).ravel()]
    )
    bundles, n_lines = np.unique(moves, axis=0, return_counts=True)
    source, target = bundles[:, :2].T.astype(int)
    lower = np.flatnonzero(np.diff(moment) == 0)

    lift, slack = eye_array(len(moment), format="csr"), eye_array(len(bundles))
    solution = linprog(
        np.concatenate([np.full(len(moment), 1e-6), n_lines, n_lines]),
        A_ub=hstack([lift[lower] - lift[lower + 1], 0 * eye_array(len(lower), 2 * len(bundles))]),
        b_ub=np.zeros(len(lower)),
        A_eq=hstack([lift[source] - lift[target], slack, -slack]),
        b_eq=bundles[:, 2],
        bounds=[(0, most) for most in room] + [(0, None)] * (2 * len(bundles)),
    )
    heights = (packed + solution.x[group]).round(6)
    return np.asarray(heights - heights.min())


def _swept(groups: Array, rank: Array) -> Array:
    """Go back and forth in time, putting each group where its members were on average."""
    ranks = np.empty_like(groups)
    forward = list(range(len(groups)))
    for moment in (forward + forward[::-1]) * _SWEEPS:
        group = groups[moment]
        middle = np.bincount(group, rank)[group] / np.bincount(group)[group]
        rank = ranks[moment] = np.lexsort((rank, group, middle)).argsort()
    return ranks


def _rerouted(groups: Array, ranks: Array, lines: Array) -> Array:
    """Take some lines out, and put them back one by one."""
    order = np.append(np.delete(np.arange(groups.shape[1]), lines), lines)
    groups, ranks = groups[:, order], ranks[:, order[: -len(lines)]].argsort(axis=1).argsort(axis=1)
    for line in range(ranks.shape[1], len(order)):
        slot = _best_route(groups[:, :line], ranks, groups[:, [line]])[:, None]
        ranks = np.hstack([ranks + (ranks >= slot), slot])
    return ranks[:, order.argsort()]


def _best_route(groups: Array, others: Array, own: Array) -> Array:
    """The ranks at which a further line, in the groups `own`, crosses the fewest others."""
    n_moments, n_lines = len(groups), groups.shape[1] + 1
    in_order = np.take_along_axis(groups, others.argsort(axis=1), axis=1)
    # Slot k is the place after k of the others. It must adjoin the line's group, or split none.
    padded = np.pad(in_order, ((0, 0), (1, 1)), constant_values=(-1, -2))
    is_own = padded == own
    is_open = np.where(
        is_own.any(axis=1, keepdims=True), is_own[:, 1:] | is_own[:, :-1], np.diff(padded) != 0
    )
    # From slot i to slot j, it crosses those that are before it at just one of the two moments.
    before_both = np.zeros((n_moments - 1, n_lines, n_lines), np.int16)
    before_both[np.arange(n_moments - 1)[:, None], others[:-1] + 1, others[1:] + 1] = 1
    slots = np.arange(n_lines, dtype=np.int16)
    crossed = slots[:, None] + slots - 2 * before_both.cumsum(1, np.int16).cumsum(2, np.int16)

    barred = np.where(is_open, 0, np.inf)
    cost, came_from = barred[0], []
    for moment in range(1, n_moments):
        routes = cost[:, None] + crossed[moment - 1]
        came_from.append(routes.argmin(axis=0))
        cost = routes.min(axis=0) + barred[moment]
    route = [cost.argmin()]
    for earlier in reversed(came_from):
        route.append(earlier[route[-1]])
    return np.array(route[::-1])
