"""A block of frames, with what was seen of each member's step forward and its step back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.frames import ABSENT, CONTACT_GROUP, NOISE, Frames
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import ARRIVING, DEFINITIONS, RELATIONS, Per
from clustlife_nb.core.relations.events import Events, find_events
from clustlife_nb.core.relations.flows import BACK, FORWARD, Flows, count_flows
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.core.seen.doubt import find_doubts, of_fates
from clustlife_nb.core.seen.picture import draw_picture
from clustlife_nb.core.smoothing.distant import without_distant
from clustlife_nb.core.snapshots import Snapshots, find_snapshots

_IS_FATE = np.array([DEFINITIONS[name].per == Per.CLUSTER for name in RELATIONS])


class Steps(NamedTuple):
    """`flows` and `doubt` are keyed by `FORWARD` and `BACK`."""

    frames: Frames  # without the rows that count as lost
    snapshots: Snapshots
    rules: Rules
    flows: dict[int, Flows]
    doubt: dict[int, Array]  # a `Doubt` for each of `snapshots.rows`
    is_edge: Array  # for each tick and one more: the step to it cannot be judged
    given: Frames  # as the Dataset has them, but for the rows that count as lost
    left_out: Frames | None  # those rows, under rules for neighbours

    def events(self) -> Events:
        return find_events(self.frames, self.snapshots, self.flows.values(), self.rules.min_cluster)

    def of_fates(self, way: int) -> Array:
        """Give each snapshot's `Doubt`, should it be its cluster's last (or its first)."""
        return of_fates(self.snapshots, self.doubt[way])

    def of_events(self, events: Events) -> Array:
        """Give each event's `Doubt`."""
        side = (events.relation >= len(ARRIVING)).astype(np.intp)
        of_fate = np.stack([self.of_fates(BACK), self.of_fates(FORWARD)])[side, events.snapshot]
        of_member = np.stack([self.doubt[BACK], self.doubt[FORWARD]])[side, events.first_member]
        return np.where(_IS_FATE[events.relation], of_fate, of_member)


def see(
    frames: Frames,
    rules: Rules,
    by: Sequence[str] = (),
    unconfirmed: Sequence[int] | Array = (),
    distant: float | None = None,
    min_samples: int = 1,
) -> Steps:
    """Judge every step of some frames.

    Of the rules for neighbours, `by` names values in the frames, and `CONTACT_GROUP` among them
    tells who was left out. Of smoothing, `unconfirmed` lists the ticks whose steps it could not
    judge, and a member that it bridged from farther than `distant` counts for no place.
    """
    left_out = None
    if CONTACT_GROUP in frames.values:
        is_out = (frames.cluster == NOISE) & (frames.values[CONTACT_GROUP] == ABSENT)
        frames, left_out = frames.where(~is_out), frames.where(is_out)
    given, frames = frames, without_distant(frames, distant)
    is_edge = np.isin(np.arange(frames.n_ticks + 1), [0, *unconfirmed, frames.n_ticks])
    snapshots = find_snapshots(frames)
    flows = {way: count_flows(frames, snapshots, way) for way in (BACK, FORWARD)}
    # Smoothing can drop a link, and from four samples on a core point can count an outsider.
    outsiders_matter = distant is not None or min_samples > 3
    picture = draw_picture(given, snapshots, flows, rules.longest_link, by, outsiders_matter)
    doubt = find_doubts(frames, snapshots, flows, picture, rules, is_edge)
    return Steps(frames, snapshots, rules, flows, doubt, is_edge, given, left_out)
