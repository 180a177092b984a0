"""The 14 relations, as section III of *Spatial-Temporal Cluster Relations* defines them.

`DEFINITIONS` has them in the paper's order, each with its conditions in the paper's order. In
the paper's symbols, "the cluster" is c_i, which undergoes the relation, and "the other" is c_j.
A comment marks each place where we depart from the letter; docs/relations.md gives the reasons.
"""

from collections.abc import Callable
from enum import IntEnum
from functools import reduce
from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import BACK, FORWARD


class Case(NamedTuple):
    """All that the conditions ask about a cluster and one of its flows, or about arrays of them.

    The flow comes into the cluster for a relation that looks `BACK`, and else goes out of it.
    """

    before: Array  # c_i exists at t-1
    after: Array  # c_i exists at t
    n_large: Array  # how many large flows c_i has with other clusters
    moved: Array  # the flow is not that of c_i to itself
    clustered: Array  # at its other end is a cluster, c_j
    large: Array  # and it has at least min_cluster members
    other_before: Array  # c_j exists at t-1
    other_after: Array  # c_j exists at t


class Condition(NamedTuple):
    """A statement, what it is about, and its test. `explain` gives the facts on the subject."""

    statement: str
    subject: str
    holds: Callable[[Case], Array]


BEFORE = Condition("the cluster exists at t-1", "before", lambda c: c.before)
NOT_BEFORE = Condition("the cluster does not exist at t-1", "before", lambda c: ~c.before)
AFTER = Condition("the cluster exists at t", "after", lambda c: c.after)
NOT_AFTER = Condition("the cluster does not exist at t", "after", lambda c: ~c.after)

NO_LARGE_FLOW = Condition("the cluster has no large flow", "large flows", lambda c: c.n_large == 0)
ONE_LARGE_FLOW = Condition(
    "the cluster has just one large flow", "large flows", lambda c: c.n_large == 1
)
LARGE_FLOWS = Condition(
    "the cluster has two or more large flows", "large flows", lambda c: c.n_large >= 2
)

LARGE = Condition(
    "the cluster has a large flow with another cluster", "flow", lambda c: c.moved & c.large
)
OTHER_BEFORE = Condition("the other exists at t-1", "other before", lambda c: c.other_before)
OTHER_NOT_BEFORE = Condition(
    "the other does not exist at t-1", "other before", lambda c: ~c.other_before
)
OTHER_AFTER = Condition("the other exists at t", "other after", lambda c: c.other_after)
OTHER_NOT_AFTER = Condition(
    "the other does not exist at t", "other after", lambda c: ~c.other_after
)

MOVED = Condition("a trajectory is a member at just one tick", "trajectory", lambda c: c.moved)
# The paper asks this of free trajectories alone, but its Figure 8(c) asks it of all.
NOT_GROUP_OR_DISPERSE = Condition(
    "the cluster continues, or has a large flow",
    "birth or death",
    lambda c: (c.before & c.after) | (c.n_large >= 1),
)
NOT_LARGE = Condition("the trajectory is in no large flow", "flow", lambda c: ~c.large)
# "Continues" is ours: such a cluster has no MERGE or SPLIT for the trajectory to be part of.
NOT_MERGE_OR_SPLIT = Condition(
    "the trajectory is free, or the cluster continues, or has at most one large flow",
    "merge or split",
    lambda c: ~c.clustered | (c.before & c.after) | (c.n_large <= 1),
)

# Which flows an event lists, beside MOVED and LARGE.
NONE = Condition("the flow is the cluster's own", "trajectory", lambda c: ~c.moved)
CLUSTERED = Condition("the flow is with a cluster", "flow", lambda c: c.clustered)


class Per(IntEnum):
    """What there is one event for."""

    CLUSTER = 0
    FLOW = 1
    TRAJECTORY = 2


class Relation(NamedTuple):
    """One of the 14. It holds where all its conditions do."""

    name: str
    section: str
    mirror: str  # the same relation with time reversed
    meaning: str
    looks: int  # BACK, at who arrives, or FORWARD, at who leaves
    per: Per
    conditions: list[Condition]
    members: Condition = MOVED  # the flows whose members the event lists
    others: Condition = LARGE  # and those whose other clusters it lists

    def holds(self, case: Case) -> Array:
        """Whether all the conditions hold, case by case."""
        return reduce(np.logical_and, (condition.holds(case) for condition in self.conditions))


# fmt: off
_TABLE = (
    # That a cluster exists is for the clusterer to say: DBSCAN's or K-Means' conditions.
    Relation("START", "III-1", "END", "a cluster exists that did not before",
             BACK, Per.CLUSTER, [NOT_BEFORE, AFTER], others=NONE),
    Relation("END", "III-2", "START", "a cluster is gone",
             FORWARD, Per.CLUSTER, [BEFORE, NOT_AFTER], others=NONE),

    Relation("GROUP", "III-3", "DISPERSE", "free trajectories form a cluster",
             BACK, Per.CLUSTER, [NOT_BEFORE, AFTER, NO_LARGE_FLOW]),
    Relation("DISPERSE", "III-4", "GROUP", "a cluster's members scatter",
             FORWARD, Per.CLUSTER, [BEFORE, NOT_AFTER, NO_LARGE_FLOW]),

    Relation("JOIN", "III-5", "DETACH", "a cluster ends by going into one other",
             FORWARD, Per.CLUSTER, [BEFORE, NOT_AFTER, ONE_LARGE_FLOW], members=LARGE),
    Relation("DETACH", "III-6", "JOIN", "a new cluster comes out of one other",
             BACK, Per.CLUSTER, [NOT_BEFORE, AFTER, ONE_LARGE_FLOW], members=LARGE),

    Relation("MERGE", "III-7", "SPLIT", "a new cluster comes out of several others",
             BACK, Per.CLUSTER, [NOT_BEFORE, AFTER, LARGE_FLOWS], members=CLUSTERED),
    Relation("SPLIT", "III-8", "MERGE", "a cluster ends by going into several others",
             FORWARD, Per.CLUSTER, [BEFORE, NOT_AFTER, LARGE_FLOWS], members=CLUSTERED),

    Relation("C_ENTER", "III-9", "C_LEAVE", "a cluster takes in a whole smaller one, and lives on",
             BACK, Per.FLOW, [BEFORE, AFTER, LARGE, OTHER_NOT_AFTER]),
    Relation("C_LEAVE", "III-10", "C_ENTER", "a cluster sheds a new smaller one, and lives on",
             FORWARD, Per.FLOW, [BEFORE, AFTER, LARGE, OTHER_NOT_BEFORE]),

    Relation("T_ENTER", "III-11", "T_LEAVE", "one trajectory enters a cluster",
             BACK, Per.TRAJECTORY, [MOVED, NOT_GROUP_OR_DISPERSE, NOT_LARGE, NOT_MERGE_OR_SPLIT],
             others=CLUSTERED),
    Relation("T_LEAVE", "III-12", "T_ENTER", "one trajectory leaves a cluster",
             FORWARD, Per.TRAJECTORY, [MOVED, NOT_GROUP_OR_DISPERSE, NOT_LARGE, NOT_MERGE_OR_SPLIT],
             others=CLUSTERED),

    # The last two conditions of each are from the text of III-9 and III-10: both clusters continue.
    Relation("C_IN", "III-13", "C_OUT", "a cluster gains a group from another, and both live on",
             BACK, Per.FLOW, [AFTER, LARGE, OTHER_BEFORE, BEFORE, OTHER_AFTER]),
    Relation("C_OUT", "III-14", "C_IN", "a cluster loses a group to another, and both live on",
             FORWARD, Per.FLOW, [BEFORE, LARGE, OTHER_AFTER, AFTER, OTHER_BEFORE]),
)
# fmt: on
DEFINITIONS = {relation.name: relation for relation in _TABLE}

ARRIVING = tuple(r.name for r in sorted(_TABLE, key=lambda r: r.per) if r.looks == BACK)
LEAVING = tuple(DEFINITIONS[name].mirror for name in ARRIVING)
# The order in which a cluster's events at one tick tell its story.
RELATIONS = ARRIVING + LEAVING[::-1]
BIRTHS = ("GROUP", "DETACH", "MERGE")
DEATHS = tuple(DEFINITIONS[name].mirror for name in BIRTHS)
