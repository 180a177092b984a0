"""The witnesses of a rate: the ways in which steps at risk belong together.

A pair that parts and rejoins thirty times has thirty lives, but it is one pair. If some pairs are
restless and others calm, its thirty lives say little more about pairs than one of them does.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.graphs import components
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.runs import offsets_of, owners, select_runs
from clustlife_nb.datamodel.blocks import Columns
from clustlife_nb.datamodel.settings import by_names
from clustlife_nb.datamodel.time_axis import has_datetimes, local_time
from clustlife_nb.inference.intervals import Witnesses
from clustlife_nb.inference.levels import Comparison, attribute_named, decides, numbered
from clustlife_nb.tables.columns import snapshot_rows
from clustlife_nb.tables.memberships import members_by_snapshot

# The kinds of witness, in the singular and the plural.
DAY, LIFE, INDIVIDUAL = ("day", "days"), ("life", "lives"), ("individual", "individuals")
SET, UNIT = ("set of members", "sets of members"), ("unit", "units")
LIFE_OR_FREE = "life or free step", "lives or free steps"
CIRCLE = "circle of usual companions", "circles of usual companions"
HERD = "separate herd", "separate herds"
Kind = tuple[str, str]


class Company(NamedTuple):
    """Who was in a cluster with whom."""

    snapshots: Columns  # Their "tick" and "cluster", sorted, and the number of their "set".
    offsets: Array  # Set s has the members from offsets[s] up to offsets[s + 1].
    members: Array
    circle: Array  # For each trajectory. The set in which anyone most often is lies in one circle.
    herd: Array  # For each trajectory. Every set lies in one herd.


def witnesses_of(ds: xr.Dataset, compared: Comparison) -> dict[Kind, Witnesses]:
    """Choose the kinds of witness for a comparison, and tell which of them a level needs."""
    found, factors = _every_kind(ds, compared.steps, compared.joined), compared.levels.names
    if compared.replicates:
        found[UNIT] = numbered(compared.steps, compared.replicates)[1]
    optional = {CIRCLE, HERD, LIFE_OR_FREE}
    if "trajectory" in factors:
        # The question is about each individual itself, with the companions that it has.
        kinds = DAY, LIFE, LIFE_OR_FREE, UNIT
        return {kind: Witnesses(found[kind]) for kind in kinds if kind in found}
    # If each herd is wholly in one level, the comparison is between herds. That is not so for
    # the routes in `detect(by="route")`, which only the rule keeps apart.
    is_between_herds = len(compared.levels) > 1 and decides(found[HERD], compared.level)
    if is_between_herds and not {attribute_named(ds, name) for name in factors} & {*by_names(ds)}:
        optional.remove(HERD)
    return {kind: Witnesses(numbers, kind not in optional) for kind, numbers in found.items()}


def _every_kind(ds: xr.Dataset, steps: pd.DataFrame, joined: Array | None) -> dict[Kind, Array]:
    """Number each step's witness of every kind that there is."""
    company, times = _company(ds), ds.indexes["time"]
    ticks, clusters = times.get_indexer(pd.Index(steps["time"])), steps["cluster"].to_numpy()
    found = {}
    if has_datetimes(ds) and times[-1] - times[0] > pd.Timedelta("1D"):
        found[DAY] = pd.factorize(local_time(ds, times).normalize())[0][ticks]
    if joined is None:
        found[LIFE] = clusters
    if "trajectory" in steps:
        found[INDIVIDUAL] = ds.indexes["trajectory"].get_indexer(pd.Index(steps["trajectory"]))
    if joined is not None:
        # Those in one cluster share an outcome. A free step shares nothing, and is its own witness.
        life, who = np.maximum(clusters, joined), found[INDIVIDUAL]
        alone = life.max(initial=0) + 1 + np.arange(len(life))
        found[LIFE_OR_FREE] = np.where(life >= 0, life, alone)
        return found | {CIRCLE: company.circle[who], HERD: company.herd[who]}
    rows = snapshot_rows(company.snapshots, {"tick": ticks, "cluster": clusters})
    sets = company.snapshots["set"][rows]
    herds = company.herd[company.members[company.offsets[:-1]]]
    return found | {SET: sets, CIRCLE: _circles_of_sets(company)[sets], HERD: herds[sets]}


def _company(ds: xr.Dataset) -> Company:
    snapshots, offsets, members = members_by_snapshot(ds)
    of_snapshot = _number_sets(members, offsets)
    _, example, n_ticks = np.unique(of_snapshot, return_index=True, return_counts=True)
    listed, offsets = select_runs(offsets, example)
    members, of_member = members[listed], owners(offsets)

    n, first_member = ds.sizes["trajectory"], members[offsets[:-1]][of_member]
    most_ticks = np.zeros(n, np.int64)
    np.maximum.at(most_ticks, members, n_ticks[of_member])
    is_usual = np.isin(of_member, of_member[n_ticks[of_member] == most_ticks[members]])
    circle = components([(members[is_usual], first_member[is_usual])], n)
    herd = components([(members, first_member)], n)
    return Company(snapshots | {"set": of_snapshot}, offsets, members, circle, herd)


def _circles_of_sets(company: Company) -> Array:
    """Number the sets, so that those whose members come from the same circles are alike."""
    parts = pd.DataFrame({"set": owners(company.offsets), "of": company.circle[company.members]})
    parts = parts.drop_duplicates()
    return _number_sets(parts["of"].to_numpy(), offsets_of(np.bincount(parts["set"])))


def _number_sets(elements: Array, offsets: Array) -> Array:
    """Number some runs from 0, so that runs with the same elements, in any order, are alike.

    >>> _number_sets(np.array([0, 1, 0, 1, 2, 1, 0]), np.array([0, 2, 5, 7])).tolist()
    [0, 1, 0]
    """
    marks = pd.util.hash_array(elements + 1)  # The hash of 0 is 0, which no sum would show.
    return pd.factorize(np.add.reduceat(marks, offsets[:-1]))[0]
