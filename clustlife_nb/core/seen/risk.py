"""Steps at risk: those that could have been seen, whatever happened in them.

Lost fixes hide outcomes unequally. A trio is seen to go on only if all three have a position, but
is seen to scatter with one of them lost. So whether a step counts depends on who has a position,
and never on what they did, or every rate would be biased.
"""

from typing import NamedTuple

import numpy as np

from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.flows import BACK, FORWARD
from clustlife_nb.core.seen.doubt import Doubt
from clustlife_nb.core.seen.steps import Steps


class Risk(NamedTuple):
    """Of each snapshot's step forward. The outcomes are meant only for the steps at risk."""

    at_risk: Array
    n_seen: Array  # members with a position at both ends
    ends: Array
    divides: Array
    fuses: Array
    # For each of `Snapshots.rows`:
    member_at_risk: Array  # its cluster's step is, and it has a position at both ends
    changes: Array  # its id does
    leaves: Array


def find_risk(steps: Steps) -> Risk:
    """Tell which steps are at risk, and what happened in them.

    A step is at risk if every member has a position at both ends, or so many have that they could
    form two clusters. Those members then decide the outcome. An end counts even if the lost members
    might have carried the cluster on, because leaving such steps out would remove only ends. But
    a cluster that falls apart only for the loss of a linking member has not divided.
    """
    snapshots, out = steps.snapshots, steps.flows[FORWARD]
    own, starts = snapshots.of_member, snapshots.offsets[:-1]

    def count(flags: Array) -> Array:
        return np.asarray(np.add.reduceat(flags, starts, dtype=np.int64))

    # Smoothing gives a bridged lost fix a row, but no position.
    has_position = np.append(~np.isnan(steps.given.points[:, :1]).any(axis=1), False)
    is_seen = has_position[snapshots.rows] & has_position[out.other_row]
    n_seen = count(is_seen)
    at_risk = (n_seen == snapshots.n_members) | (n_seen >= 2 * steps.rules.min_cluster)
    at_risk &= ~steps.is_edge[snapshots.tick + 1]

    changes = _changes(steps, FORWARD)
    # How many of its cluster's members each one is with afterwards, itself included.
    is_present = out.other_row >= 0
    company = np.append(np.where(out.other >= 0, out.n_members, 1), 0)[out.of_member] * is_present
    largest = np.maximum.reduceat(company, starts)
    divides = (count(is_present) > largest) & (count(changes) > 0)
    in_largest = company == largest[own]
    in_largest &= (count(in_largest) == largest)[own]  # Parties that tie are not the largest.
    is_linked = steps.doubt[FORWARD] == Doubt.LOST_LINK

    # A cluster afterwards is a fusion if it has members from elsewhere, and somebody changed.
    onward = np.flatnonzero(out.other >= 0)
    target = out.other[onward]
    n_there, n_changed = count(steps.flows[BACK].other_row >= 0), count(_changes(steps, BACK))
    fuses = np.zeros(len(starts), bool)
    is_fusion = (n_there[target] > out.n_members[onward]) & (n_changed[target] > 0)
    fuses[out.own[onward[is_fusion]]] = True

    ends = (snapshots.after < 0) & (count(is_linked) == 0)
    leaves = divides[own] & ~in_largest & ~is_linked
    return Risk(at_risk, n_seen, ends, divides, fuses, at_risk[own] & is_seen, changes, leaves)


def _changes(steps: Steps, way: int) -> Array:
    """Tell which members have another id at the other tick, and not just for a lost link."""
    flows = steps.flows[way]
    differs = np.append(flows.changes(steps.snapshots), False)[flows.of_member]
    return np.asarray(differs & (flows.other_row >= 0) & (steps.doubt[way] != Doubt.LOST_LINK))
