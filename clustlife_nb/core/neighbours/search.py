"""Apply the rules for neighbours to a block of frames, whole or tile by tile, and run DBSCAN."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT, CONTACT_GROUP, NOISE, Frames
from clustlife_nb.core.geometry import to_cartesian
from clustlife_nb.core.kernel import Array, kernel
from clustlife_nb.core.keys import number_pairs
from clustlife_nb.core.neighbours.dbscan import dbscan, dbscan_of_pairs
from clustlife_nb.core.neighbours.pairs import Pairs, pairs_within, rows_beside, sorted_pairs
from clustlife_nb.core.neighbours.rules import GroupRule, MustMeet, PairRule
from clustlife_nb.core.neighbours.tiles import Tiles, find_links, join, split


class _Groups(NamedTuple):
    """The rows that may have neighbours, in a run for each tick and group."""

    rows: Array
    offsets: Array
    leader: Array  # for every row: the first in its run, or ABSENT if it is in none


@dataclass(frozen=True)
class Neighbours:
    """Who is whose neighbour. Without rules, that is everyone within reach, as in the paper."""

    reach: float  # as a chord; of two radii, the outer
    min_samples: int = 1
    group_rules: Sequence[GroupRule] = ()
    pair_rules: Sequence[PairRule] = ()
    tile: float = np.inf

    @property
    def margin(self) -> int:
        """The ticks either way that a tick's neighbours depend on, apart from `must_meet`."""
        return sum(rule.margin for rule in self.pair_rules)

    @property
    def must_meet(self) -> MustMeet | None:
        """The rule of two radii, which looks along a pair's whole run."""
        return next((rule for rule in self.pair_rules if isinstance(rule, MustMeet)), None)

    @property
    def variables(self) -> list[str]:
        return list(dict.fromkeys(name for rule in self.group_rules for name in rule.variables))

    def labels(self, frames: Frames, first_tick: int, *of_tiles: Array) -> dict[str, Array]:
        """Each row's label as "cluster", and with rules its contact group, for censoring."""
        if not (self.group_rules or self.pair_rules):
            return {"cluster": self._dbscan(frames.points, frames.offsets, frames, of_tiles)}
        if self.pair_rules:
            pairs = self.pairs(frames, first_tick, *of_tiles)
            labels = dbscan_of_pairs(pairs.xyz, pairs.a, pairs.b, self.min_samples)
            leader = dbscan_of_pairs(pairs.xyz, pairs.a, pairs.b, 1)
            leader[pairs.is_doubtful] = ABSENT
            if self.min_samples == 1:  # Then even one who was left out would be a cluster.
                labels[np.delete(np.arange(len(labels)), self._groups(frames).rows)] = NOISE
        else:
            rows, offsets, leader = self._groups(frames)
            labels = np.full(len(leader), NOISE, np.int32)
            labels[rows] = self._dbscan(frames.points.take(rows, axis=0), offsets, frames, of_tiles)
        # A group is named after its leader's trajectory, which does not depend on the blocks.
        named = np.where(leader == ABSENT, np.int32(ABSENT), frames.trajectory[leader.clip(min=0)])
        return {"cluster": labels, CONTACT_GROUP: named}

    def pairs(self, frames: Frames, first_tick: int, *of_tiles: Array) -> Pairs:
        """The pairs that pass every rule."""
        rows, offsets, leader = self._groups(frames)
        xyz = to_cartesian(frames.points, frames.geographic)
        if of_tiles:
            near = np.hstack(of_tiles)
        else:
            grouped = xyz.take(rows, axis=0) if self.group_rules else xyz
            near = pairs_within(grouped, offsets, self.reach)
        a, b = sorted_pairs(rows.take(near[0]), rows.take(near[1]), len(xyz))
        unknown, ticks = leader == ABSENT, frames.ticks + first_tick
        pairs = Pairs(a, b, xyz, frames.trajectory, ticks, *rows_beside(frames), unknown, unknown)
        for rule in self.pair_rules:
            pairs = rule.passing(pairs)
        return pairs

    def tiles(self, frames: Frames, n_parcels: int) -> list[Tiles]:
        rows, offsets, _ = self._groups(frames)
        xyz = to_cartesian(frames.points.take(rows, axis=0), frames.geographic)
        return split(xyz, offsets, self.reach, self.tile, n_parcels)

    def in_tiles(self, tiles: Tiles) -> Array:
        """What `labels` needs to know of some tiles."""
        if not self.pair_rules:
            return find_links(tiles, self.reach, self.min_samples)
        near = pairs_within(tiles.xyz, tiles.offsets, self.reach)
        one, other = rows = tiles.rows[near]
        # Several tiles may see a pair. The one that owns its lower row reports it.
        return np.asarray(rows[:, tiles.owned[np.where(one < other, *near)]])

    def _dbscan(
        self, points: Array, offsets: Array, frames: Frames, links: Sequence[Array]
    ) -> Array:
        if links:
            return join(len(points), *links)
        xyz = to_cartesian(points, frames.geographic)
        return dbscan(xyz, offsets, self.reach, self.min_samples)[0]

    def _groups(self, frames: Frames) -> _Groups:
        if not self.group_rules:
            rows = np.arange(len(frames.points), dtype=np.int32)
            return _Groups(rows, frames.offsets, rows)
        group, *others = (rule.groups(frames) for rule in self.group_rules)
        for other in others:
            both = group
            if other.max(initial=0):  # Else it leaves some out, but divides nobody.
                both = number_pairs(group, other)
            group = np.where(np.minimum(group, other) < 0, ABSENT, both)
        return _Groups(*_sort_by_group(group.astype(np.int32), frames.offsets))


@kernel
def _sort_by_group(group: Array, ticks: Array) -> tuple[Array, Array, Array]:
    n_groups = 1
    for each in group:
        n_groups = max(n_groups, each + 1)
    first_row = np.full(n_groups, -1, np.int32)
    leader, size = np.empty(len(group), np.int32), np.zeros(len(group), np.int32)
    for tick in range(len(ticks) - 1):
        for row in range(ticks[tick], ticks[tick + 1]):
            if group[row] < 0:
                leader[row] = ABSENT
                continue
            if first_row[group[row]] < ticks[tick]:
                first_row[group[row]] = row
            leader[row] = first_row[group[row]]
            size[leader[row]] += 1
    rows, offsets = np.empty(len(group), np.int32), np.empty(len(group) + 1, np.int64)
    offsets[0] = n_runs = 0
    for row in range(len(group)):
        if group[row] >= 0:
            if leader[row] == row:  # From here on, its size says where its run's next row goes.
                offsets[n_runs + 1], size[row] = offsets[n_runs] + size[row], offsets[n_runs]
                n_runs += 1
            rows[size[leader[row]]] = row
            size[leader[row]] += 1
    return rows[: offsets[n_runs]], offsets[: n_runs + 1], leader
