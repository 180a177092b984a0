"""Why parties that are near enough to be neighbours are not in one cluster."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.frames import Frames
from clustlife_nb.core.graphs import components
from clustlife_nb.core.neighbours import rules
from clustlife_nb.core.neighbours.search import Neighbours
from clustlife_nb.datamodel.schema import names_of
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.reporting.parties import Parties, frames_round, links_between, longest_link
from clustlife_nb.reporting.summary import settings
from clustlife_nb.tracking.plan import plan_of
from clustlife_nb.words import counted


def why_apart(ds: xr.Dataset, tick: int, parties: Parties) -> Iterator[str]:
    """Name each rule that leaves the parties in more pieces at a tick, or else what parts them."""
    neighbours, own = plan_of(ds).neighbours, settings_of(ds)
    assert neighbours
    frames, first = _deciding_frames(ds, tick, parties, neighbours)
    party = parties.party[parties.places.searchsorted(frames.trajectory)]
    is_now = frames.ticks == tick - first

    def linked(so_far: Neighbours) -> tuple[pd.MultiIndex, np.ndarray]:
        """Give the pairs of rows at the tick, and for each row the piece that its party is in."""
        pairs = so_far.pairs(frames, first)
        a, b = (rows[is_now[pairs.a]] for rows in (pairs.a, pairs.b))
        piece = components([(party[a], party[b])], parties.n_parties)
        return pd.MultiIndex.from_arrays([a, b]), piece[party]

    has_failed = False
    pairs, _ = linked(replace(neighbours, group_rules=(), pair_rules=()))
    for rule, so_far in _one_by_one(neighbours):
        passing, piece = linked(so_far)
        if cut := [(a, b) for a, b in pairs if piece[a] != piece[b]]:
            has_failed, rows = True, list(cut[0])
            names = [str(name) for name in names_of(ds)[frames.trajectory[rows]]]
            values = {name: list(column[rows]) for name, column in frames.values.items()}
            yield _failure(rule, names, values, settings(ds))
        pairs = passing
    if has_failed or len(set(party[is_now])) < parties.n_parties:
        return
    labels = neighbours.labels(frames, first)["cluster"]
    unsmoothed = pd.Series(party[is_now]).groupby(labels[is_now])
    is_whole = (unsmoothed.nunique() == parties.n_parties) & (unsmoothed.size() >= own.min_cluster)
    if own.windows and is_whole.loc[0:].any():  # Labels below 0 are no cluster.
        yield _moved_by_smoothing(ds, tick, parties)
    else:
        yield (
            "they are neighbours, but a link needs an end with "
            f"{counted(neighbours.min_samples - 1, 'neighbour')} (min_samples) and a cluster needs "
            f"{own.min_cluster} members (min_cluster)"
            + (", or smoothing parts them" if own.windows else "")
        )


def _deciding_frames(
    ds: xr.Dataset, tick: int, parties: Parties, neighbours: Neighbours
) -> tuple[Frames, int]:
    """Give the parties' frames as far as the rules look from a tick, and where they begin."""
    span, radius = neighbours.margin, settings_of(ds).rules.longest_link or 0
    while True:
        frames, first = frames_round(ds, tick, span, parties, neighbours.variables)
        # With two radii, the rules look as far as a contact lasts. It must not run off the frames.
        cut_ends = [0] * (first > 0) + [frames.n_ticks - 1] * (tick + span + 1 < ds.sizes["time"])
        links = (link for end in cut_ends for link in links_between(frames, end, parties))
        if not neighbours.must_meet or all(link.length > radius for link in links):
            return frames_round(ds, tick, span + neighbours.margin, parties, neighbours.variables)
        span = 4 * span + 4


def _one_by_one(neighbours: Neighbours) -> Iterator[tuple[object, Neighbours]]:
    """Give each rule, with the neighbours under it and the rules before it."""
    groups, pairs = neighbours.group_rules, neighbours.pair_rules
    for k, group_rule in enumerate(groups, 1):
        yield group_rule, replace(neighbours, group_rules=groups[:k], pair_rules=())
    for k, pair_rule in enumerate(pairs, 1):
        yield pair_rule, replace(neighbours, pair_rules=pairs[:k])


def _failure(
    rule: object, names: list[str], values: dict[str, list[object]], used: dict[str, str]
) -> str:
    both = " and ".join(names)
    match rule:
        case rules.SameValue(variables=[name]):
            one, other = ("missing" if pd.isna(each) else each for each in values[name])
            return f"by = {name} fails: it is {one} for {names[0]}, and {other} for {names[1]}"
        case rules.Where(variables=[name]):
            out = [n for n, v in zip(names, values[name], strict=True) if pd.isna(v) or not v]
            return f"where = {name} fails for {' and '.join(out)}"
        case rules.MaxRelativeSpeed():
            limit = used["max_relative_speed"]
            return f"max_relative_speed fails: {both} are not seen to keep within {limit}"
        case rules.MustMeet():
            return f"eps fails: {both} do not come within {used['eps']} at any tick of this contact"
    limit = used["min_contact"]
    return f"min_contact fails: {both} are in contact for fewer than {limit} on end"


def _moved_by_smoothing(ds: xr.Dataset, tick: int, parties: Parties) -> str:
    """Say that smoothing parts them, and when they really pass the radius."""
    own, text = settings_of(ds), "they would be in one cluster without smoothing, "
    span = plan_of(ds).longest_bridge + 1  # Smoothing removes no company that lasts longer.
    frames, first = frames_round(ds, tick, span, parties)
    for n_ticks in range(1, span + 1):
        at = tick - first + n_ticks * parties.way
        link = longest_link(frames, at, parties) if 0 <= at < frames.n_ticks else None
        if link and link.length > (own.rules.longest_link or 0):
            return (
                f"{text}so smoothing moved this event: they cross "
                f"{'outer_eps' if own.outer_eps else 'eps'} {counted(n_ticks, 'tick')} "
                f"{'later' if parties.apart else 'earlier'}"
            )
    return f"{text}which removes company that is too brief"
