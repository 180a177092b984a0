"""With two radii, whether a pair meets at any time in its run of ticks within the outer radius.

A run can outlast any margin. So a first pass lists the runs at the seams, the ticks that two
blocks have in common, and joins them from block to block. Then each block can go on alone.

    tick         0    1    2    3    4         with eps 10, outer_eps 20, and a seam at tick 2
    distance    25   15   15    9   25
    one block    -    ?    ?                   It cannot tell, until it knows that
    the next               +    +    -         at the seam this pair's run has a meeting.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.keys import key_of
from clustlife_nb.core.neighbours.pairs import Pairs, number_runs


class RunsAtEnds(NamedTuple):
    """The runs that reach a block's first tick or its last, numbered from 0."""

    at_first: Array  # the run of each pair at the first tick, in order of the pairs' keys
    at_last: Array
    has_met: Array  # for each run, within this block
    last_tick: int
    last_keys: Array


def runs_at_ends(pairs: Pairs, reach: float, first: int, last: int) -> RunsAtEnds:
    """Follow the pairs at two ticks through the ticks between those."""
    (at_first, _), (at_last, last_keys) = _pairs_at(pairs, first), _pairs_at(pairs, last)
    inside = pairs.between(first, last + 1)
    run = number_runs(pairs.previous()[inside] - np.int32(inside.start))
    has_met = _has_met(run, pairs.a[inside], pairs.b[inside], pairs.xyz, reach**2)
    at_ends = run[np.append(at_first, at_last) - inside.start]
    runs, numbers = np.unique(at_ends, return_inverse=True)
    n_first = len(at_first)
    return RunsAtEnds(numbers[:n_first], numbers[n_first:], has_met[runs], last, last_keys)


def met_at_seams(blocks: Iterable[RunsAtEnds]) -> dict[int, Array]:
    """Give for each seam the sorted keys of the pairs whose whole run has a meeting.

    Each block's last tick is the next one's first.
    """
    parts = list(blocks)
    starts = np.cumsum([0, *(len(part.has_met) for part in parts)])
    links = [
        (starts[k] + parts[k].at_last, starts[k + 1] + parts[k + 1].at_first)
        for k in range(len(parts) - 1)
    ]
    if not links:
        return {}
    whole_run = components(links, starts[-1])
    has_met = np.bincount(whole_run, np.concatenate([part.has_met for part in parts])) > 0
    return {
        part.last_tick: part.last_keys[has_met[whole_run[runs]]]
        for part, (runs, _) in zip(parts, links, strict=False)
    }


def in_run_with_meeting(pairs: Pairs, reach: float, at_seams: Mapping[int, Array]) -> Array:
    """Tell for each pair whether the two come within `reach` at some tick of its run."""
    run = number_runs(pairs.previous())
    has_met = _has_met(run, pairs.a, pairs.b, pairs.xyz, reach**2)
    # A run that crosses a seam may end in a margin, where the rules before this one can be wrong.
    # So what is known at the seam replaces what these frames show.
    first, last = pairs.tick[[0, -1]] if len(run) else (0, -1)
    crossing, met = [np.empty(0, int)], [np.empty(0, int)]
    for tick in at_seams.keys() & range(first, last + 1):
        there, keys = _pairs_at(pairs, tick)
        crossing.append(run[there])
        met.append(run[there[np.isin(keys, at_seams[tick], assume_unique=True)]])
    has_met[np.concatenate(crossing)] = False
    has_met[np.concatenate(met)] = True
    return np.asarray(has_met[run])


def _pairs_at(pairs: Pairs, tick: int) -> tuple[Array, Array]:
    """Give the places of the pairs at a tick and the keys of their trajectories, by rising key."""
    there = pairs.between(tick, tick + 1)
    keys = key_of(pairs.trajectory[pairs.a[there]], pairs.trajectory[pairs.b[there]])
    order = np.argsort(keys)
    return order + there.start, keys[order]


@kernel
def _has_met(run: Array, a: Array, b: Array, xyz: Array, reach2: float) -> Array:
    has_met = np.zeros(len(run), np.bool_)  # There are no more runs than pairs.
    for pair in range(len(run)):
        p, q = a[pair], b[pair]
        x, y, z = xyz[p, 0] - xyz[q, 0], xyz[p, 1] - xyz[q, 1], xyz[p, 2] - xyz[q, 2]
        has_met[run[pair]] |= x * x + y * y + z * z <= reach2
    return has_met
