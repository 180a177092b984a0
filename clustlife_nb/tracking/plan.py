"""The plan: the stages that lead from positions to lasting clusters, and how far they look in time.

    stops -> neighbours -> identity -> smoothing

It is made from `Settings`, and its stages see only frames. `motion`, `detect`, `track` and `smooth`
each run one stage on a Dataset, and a draw runs them all on frames in memory.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import xarray as xr

from clustlife_nb.core.frames import NEAR_LOSS, Frames
from clustlife_nb.core.geometry import to_cartesian, to_chord
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.motion import StopRule, Stops
from clustlife_nb.core.neighbours.estimator import label_with
from clustlife_nb.core.neighbours.meetings import RunsAtEnds, met_at_seams, runs_at_ends
from clustlife_nb.core.neighbours.search import Neighbours
from clustlife_nb.core.relations.identity import Rules, lasting_ids
from clustlife_nb.core.smoothing.distant import as_chains, widest_span, without_distant
from clustlife_nb.core.smoothing.members import (
    join_members,
    members_of,
    near_loss,
    smooth_members,
    with_members,
)
from clustlife_nb.datamodel.settings import (
    WAS_MOVING,
    Settings,
    rebuilt_estimator,
    settings_of,
    stop_rule_of,
)
from clustlife_nb.datamodel.storage import Block, Job, Parcels, Written
from clustlife_nb.datamodel.unconfirmed import unconfirmed_steps
from clustlife_nb.tracking.blocks import Blocks
from clustlife_nb.tracking.neighbours import neighbours_of

Data = TypeVar("Data", bound=Blocks)


class Members(NamedTuple):
    """What smoothing holds in memory of some ticks."""

    frames: Frames  # the rows that are in a cluster, without their positions
    has_data: Array  # for each tick

    @classmethod
    def of(cls, frames: Frames) -> "Members":
        return cls(members_of(frames), np.diff(frames.offsets) > 0)

    @classmethod
    def joined(cls, parts: "list[Members]") -> "Members":
        has_data = np.concatenate([part.has_data for part in parts])
        return cls(join_members([part.frames for part in parts]), has_data)


class Smoothed(NamedTuple):
    """What the calls of smoothing so far leave to the next one, and to the tables."""

    n_calls: int = 0
    distant: float | None = None  # A member farther than this from its fellows counts for no place.
    unconfirmed: Array = np.empty(0, np.int64)  # The ticks to which the step could not be judged.


@dataclass(frozen=True, eq=False)
class Plan:
    """Without `neighbours` or an `estimator`, the clusters were found elsewhere."""

    rules: Rules
    neighbours: Neighbours | None = None
    estimator: Any = None  # A scikit-learn clusterer, or the text that it prints as.
    windows: tuple[int, ...] = ()  # in ticks, for each call of smoothing
    distant: float | None = None  # None if it has to be learned from the clusters.
    stop_margin: int = 0  # of the stops that the rules for neighbours read

    @property
    def margin(self) -> float:
        """The ticks either way on which a tick's clusters depend. Infinite with two radii."""
        if self.neighbours and self.neighbours.must_meet:
            return math.inf
        of_neighbours = self.neighbours.margin if self.neighbours else 0
        # Smoothing bridges gaps and then drops brief company, and each waits out the window.
        of_smoothing = sum(2 * (window + 1) for window in self.windows)
        return self.stop_margin + of_neighbours + of_smoothing

    @property
    def longest_bridge(self) -> int:
        """The most ticks without a position across which smoothing can keep a member."""
        return sum(self.windows)

    def run(self, data: Data) -> tuple[Data, Smoothed]:
        """Find the clusters, follow them, and smooth them with each window."""
        data, smoothed = self.clustered(data), Smoothed()
        for _ in self.windows:
            parts = data.map(lambda frames, _: Members.of(frames), Job("Smoothing", 0))
            data, smoothed = self.smoothed(data, Members.joined(list(parts)), smoothed)
        return data, smoothed

    def clustered(self, data: Data) -> Data:
        """Find the clusters at each tick, and give them lasting ids."""
        if self.neighbours is None:
            return self._clustered_by_estimator(data)
        job = pairs_job("Clustering", self.neighbours, 1, 0)
        if self.neighbours.tile < np.inf:
            job = job._replace(parcels=Parcels(self.neighbours.tiles, self.neighbours.in_tiles))
        neighbours = _knowing_seams(self.neighbours, data, job)

        def of_block(frames: Frames, block: Block, *of_tiles: Array) -> Written:
            return self._with_ids(frames, block, neighbours.labels(frames, block.first, *of_tiles))

        return data.write(of_block, job)

    def tracked(self, data: Data, distant: float | None = None) -> Data:
        """Give new lasting ids to the clusters that the data has."""

        def of_block(frames: Frames, block: Block) -> Written:
            return self._with_ids(frames, block, {"cluster": frames.cluster}, distant)

        return data.write(of_block, Job("Tracking"))

    def smoothed(self, data: Data, members: Members, so_far: Smoothed) -> tuple[Data, Smoothed]:
        """Smooth with the next window."""
        window, distant = self.windows[so_far.n_calls], None
        if data.has_positions:
            distant = so_far.distant or self.distant
            if distant is None:
                distant = max(data.map(lambda frames, _: widest_span(frames), Job("Smoothing")))
        kept = smooth_members(members.frames, window, self.rules, partial(_chains, data, distant))
        data = _with_members(data, kept, sum(self.windows[: so_far.n_calls + 1]))
        if self.rules.max_dist_centroid is not None:  # Only then do the ids depend on positions.
            data = self.tracked(data, distant)
        unconfirmed = np.union1d(so_far.unconfirmed, unconfirmed_steps(members.has_data, window))
        return data, Smoothed(so_far.n_calls + 1, distant, unconfirmed)

    def _clustered_by_estimator(self, data: Data) -> Data:
        is_text = isinstance(self.estimator, str)
        estimator = rebuilt_estimator(self.estimator) if is_text else self.estimator

        def of_block(frames: Frames, block: Block) -> Written:
            labels = label_with(estimator, frames, self.rules.min_cluster)
            return self._with_ids(frames, block, {"cluster": labels})

        return data.write(of_block, Job("Clustering", threads=False))  # It has threads of its own.

    def _with_ids(
        self, frames: Frames, block: Block, found: dict[str, Array], distant: float | None = None
    ) -> Written:
        """Turn the labels in `found["cluster"]`, which hold for one tick, into the block's ids."""
        frames = replace(frames, cluster=found["cluster"], values=found)
        # Identity needs only the last tick of the block before, whatever the labels needed.
        lead = min(block.start, 1)
        frames = frames.window(block.start - lead - block.first, block.stop - block.first)
        placed = without_distant(frames, distant) if self.rules.max_dist_centroid else frames
        ids, seam = lasting_ids(placed, self.rules)
        frames = replace(frames, values={**frames.values, "cluster": ids})
        return Written(frames.window(lead, frames.n_ticks), seam)


def plan_of(ds: xr.Dataset, settings: Settings | None = None) -> Plan:
    """Make the plan for a Dataset's axes, from checked settings. By default they are its own."""
    settings = settings or settings_of(ds)
    stops = {"moving": stop_rule_of(ds)}
    if WAS_MOVING in ds:
        stops[WAS_MOVING] = stop_rule_of(ds[WAS_MOVING])
    return Plan(
        settings.rules,
        None if settings.eps is None else neighbours_of(ds, settings),
        settings.estimator,
        tuple(np.array(settings.windows, int).tolist()),
        settings.distant,
        sum(rule.margin for name, rule in stops.items() if rule and name in settings.variables),
    )


def pairs_job(doing: str, neighbours: Neighbours, before: int, after: int) -> Job:
    """Describe work that needs the neighbours of a block, and of so many ticks beside it."""
    before, after = before + neighbours.margin, after + neighbours.margin
    return Job(doing, before, after, neighbours.variables, lists_pairs=bool(neighbours.pair_rules))


def with_stops(data: Data, rule: StopRule, varies: bool) -> Data:
    """Add `moving`. If the error radius `varies`, it is the data's variable of that name."""
    stops = Stops(data.n_trajectories, rule.min_ticks)

    def of_block(frames: Frames, block: Block) -> Written:
        own, xyz = block.own(frames), to_cartesian(frames.points, frames.geographic)
        radii = np.asarray(frames.values["error_radius"] if varies else rule.error_radius)
        chords = np.broadcast_to(to_chord(radii, frames.geographic), len(xyz))
        ticks = frames.ticks + block.first
        moving = stops.moving(xyz, frames.trajectory, ticks, chords, len(own.points))
        return Written(replace(own, values={"moving": moving}))

    # A stop can last any time, so each block goes on from the last.
    job = Job("Finding stops", 0, rule.margin, ["error_radius"] if varies else [], in_order=True)
    return data.write(of_block, job)


def _knowing_seams(neighbours: Neighbours, data: Blocks, job: Job) -> Neighbours:
    """With two radii, find out which pairs at the seams of this job's blocks meet at some time."""
    if (rule := neighbours.must_meet) is None:
        return neighbours
    rules, n_ticks = list(neighbours.pair_rules), data.n_ticks
    before_it = replace(neighbours, pair_rules=rules[: rules.index(rule)])

    def of_block(frames: Frames, block: Block, *of_tiles: Array) -> RunsAtEnds | None:
        if block.stop - block.start == n_ticks:  # A single block has no seams.
            return None
        pairs = before_it.pairs(frames, block.first, *of_tiles)
        return runs_at_ends(pairs, rule.reach, max(block.start - 1, 0), block.stop - 1)

    at_seams = met_at_seams(
        filter(None, data.map(of_block, job._replace(doing="Finding meetings")))
    )
    rules[rules.index(rule)] = replace(rule, at_seams=at_seams)
    return replace(neighbours, pair_rules=rules)


def _chains(data: Blocks, distant: float | None, members: Frames) -> Frames:
    """Divide the members' clusters into the chains of those that are really near each other."""
    if distant is None:
        return members

    def of_block(frames: Frames, block: Block) -> Frames:
        frames = with_members(frames, members.window(block.start, block.stop))
        return members_of(as_chains(frames, distant))

    return join_members(list(data.map(of_block, Job("Smoothing", 0))))


def _with_members(data: Data, members: Frames, bridge: int) -> Data:
    """Write these clusters, and which rows are within `bridge` ticks of a lost fix."""
    margin = min(bridge, data.n_ticks) if data.has_positions else 0

    def of_block(frames: Frames, block: Block) -> Written:
        frames = with_members(frames, members.window(block.first, block.end))
        values = {"cluster": frames.cluster}
        if margin:
            values[NEAR_LOSS] = near_loss(frames, margin)
        return Written(block.own(replace(frames, values=values)))

    return data.write(of_block, Job("Smoothing", margin, margin))
