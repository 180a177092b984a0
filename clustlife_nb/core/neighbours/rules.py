"""The rules for who counts as a neighbour, besides being within reach.

A new rule is a class here. If it sorts trajectories into groups, it costs no list of pairs.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from clustlife_nb.core.frames import ABSENT, Frames
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.neighbours.meetings import in_run_with_meeting
from clustlife_nb.core.neighbours.pairs import Pairs, number_runs


class GroupRule(Protocol):
    """Neighbours must be in one group."""

    @property
    def variables(self) -> Sequence[str]:
        """What it reads from `Frames.values`."""

    def groups(self, frames: Frames) -> Array:
        """Each row's group, from 0; or ABSENT if it has none, and so counts as lost."""


class PairRule(Protocol):
    """Neighbours must pass a test as a pair."""

    @property
    def margin(self) -> int:
        """The ticks that it looks either way, beyond the rules before it."""

    def passing(self, pairs: Pairs) -> Pairs:
        """The pairs that pass."""


@dataclass(frozen=True)
class SameValue:
    """`by`: both have the same value, and it is not missing. Each variable is a rule."""

    variables: Sequence[str]

    def groups(self, frames: Frames) -> Array:
        values = frames.values[self.variables[0]]
        codes = values.codes if isinstance(values, pd.Categorical) else pd.factorize(values)[0]
        return np.where(codes < 0, ABSENT, codes)


@dataclass(frozen=True)
class Where:
    """`where`: it is true for both."""

    variables: Sequence[str]

    def groups(self, frames: Frames) -> Array:
        values = np.asarray(frames.values[self.variables[0]])
        return np.where((values != 0) & (values == values), 0, ABSENT)


@dataclass(frozen=True, eq=False)
class MaxRelativeSpeed:
    """`max_relative_speed`: the vector from one to the other changes at most this fast."""

    speed: float
    clock: Array  # each tick's time, in the unit that the speed is per
    margin: int = 1

    def passing(self, pairs: Pairs) -> Pairs:
        beside = pairs.earlier, pairs.later
        speeds = _relative_speeds(pairs.a, pairs.b, pairs.xyz, *beside, pairs.tick, self.clock)
        return pairs.where(speeds <= self.speed, doubted=np.isnan(speeds))


@dataclass(frozen=True, eq=False)
class MustMeet:
    """`outer_eps`: pairs are sought that far, and must come within `eps` once in their run.

    No margin is wide enough for that. It is told instead which runs at the seams have a meeting.
    """

    reach: float  # eps, as a chord
    at_seams: Mapping[int, Array] = field(default_factory=dict)
    margin: int = 0

    def passing(self, pairs: Pairs) -> Pairs:
        has_met = in_run_with_meeting(pairs, self.reach, self.at_seams)
        return pairs.where(has_met, doubted=np.zeros_like(has_met))


@dataclass(frozen=True)
class MinContact:
    """`min_contact`: they pass the other rules for at least this many ticks on end."""

    n_ticks: int

    @property
    def margin(self) -> int:
        return self.n_ticks - 1

    def passing(self, pairs: Pairs) -> Pairs:
        contact = number_runs(pairs.previous())
        is_long = np.bincount(contact) >= self.n_ticks
        is_cut_short = np.zeros_like(is_long)
        is_cut_short[contact[pairs.is_lost(pairs.earlier) | pairs.is_lost(pairs.later)]] = True
        return pairs.where(is_long[contact], doubted=(is_cut_short & ~is_long)[contact])


@kernel
def _relative_speeds(
    a: Array, b: Array, xyz: Array, earlier: Array, later: Array, tick: Array, clock: Array
) -> Array:
    """From the tick before to the tick after, or on the one side where both have a position."""
    speeds = np.empty(len(a))
    for pair in range(len(a)):
        a0 = a1 = a[pair]
        b0 = b1 = b[pair]
        if min(earlier[a0], earlier[b0]) >= 0:
            a0, b0 = earlier[a0], earlier[b0]
        if min(later[a1], later[b1]) >= 0:
            a1, b1 = later[a1], later[b1]
        change2 = 0.0
        for k in range(3):
            change2 += np.square((xyz[b1, k] - xyz[a1, k]) - (xyz[b0, k] - xyz[a0, k]))
        elapsed = clock[tick[a1]] - clock[tick[a0]]
        speeds[pair] = np.sqrt(change2) / elapsed if a0 != a1 else np.nan
    return speeds
