"""A simulator of any size, whose events are known because they were planted.

Trajectories come in troupes, each on its own plot of ground, so density does not change with size.
A troupe has up to four parts: two main ones (a, b), a trio (c) and a loner (d). Its formation says
which parts stand together: in "ab c", a and b are one cluster, c is another, and d is free. Now
and then it changes formation by one of the `MOVES`, whose events are written out there.
"""

from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from clustlife_nb.core.relations.definitions import DEFINITIONS, RELATIONS
from clustlife_nb.datamodel.arguments import whole_number
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.datasets.layout import disc

Integers = NDArray[np.int64]


class Move(NamedTuple):
    """A change of formation, and its events as (relation, the parts that are its members)."""

    before: str
    after: str
    events: list[tuple[str, str]]


_TRIO_ENTERS = [("C_ENTER", "c"), ("JOIN", "c"), ("END", "c")]
_TWO_END = [("JOIN", "a"), ("END", "a"), ("JOIN", "b"), ("END", "b")]
_FORWARDS = [
    Move("", "a", [("START", "a"), ("GROUP", "a")]),
    Move("", "ab", [("START", "ab"), ("GROUP", "ab")]),
    Move("a", "a b", [("START", "b"), ("GROUP", "b")]),
    Move("a b", "ab", [*_TWO_END, ("START", "ab"), ("MERGE", "ab")]),
    Move("a b", "ad b", [("T_ENTER", "d")]),
    Move("ab", "abd", [("T_ENTER", "d")]),
    Move("a b", "a b c", [("START", "c"), ("GROUP", "c")]),
    Move("a b c", "ac b", _TRIO_ENTERS),
    Move("a b c", "a bc", _TRIO_ENTERS),
    Move("ac b", "a bc", [("C_OUT", "c"), ("C_IN", "c")]),
]
MOVES = _FORWARDS + [
    Move(after, before, [(DEFINITIONS[relation].mirror, parts) for relation, parts in events])
    for before, after, events in _FORWARDS
]
FORMATIONS = sorted({move.before for move in MOVES})
PARTS = "abcd"

EPS = 50.0
SHORTEST_HOLD, LONGEST_HOLD = 10, 30  # Ticks between one troupe's moves.
# Lengths in units of EPS. Clusters are loose and free trajectories close, so that noise matters.
MEMBER_SPACING, FREE_SPACING = 0.55, 1.7
HOMES = np.array([[-6.5, 0.0], [6.5, 0.0], [0.0, 6.0], [0.0, -6.0]])
PLOT = np.array([28.0, 20.0])
ORBIT = 2.0


class _Plan(NamedTuple):
    part_sizes: Integers  # (troupe, part)
    first_formation: Integers  # (troupe,)
    troupe: Integers  # This and the next two: one entry for each move made.
    tick: Integers
    move: Integers


def simulate(
    n_trajectories: int = 200,
    n_ticks: int = 200,
    *,
    seed: int = 0,
    noise: float = 0.0,
    dropout: float = 0.0,
) -> xr.Dataset:
    """Simulate groups that form, merge, split and scatter, in metres on a plane.

    Parameters
    ----------
    n_trajectories, n_ticks
        The size. Events need 7 trajectories, and all 14 relations need 36.
    seed
        Decides the events and the noise.
    noise
        The standard deviation of the GPS error on each axis, in metres.
    dropout
        The share of positions that are lost. Like `noise`, it changes no planted event.

    Returns
    -------
    xarray.Dataset
        Ready for `detect`, with a `suggested_eps` of 50.

    See Also
    --------
    planted_events : What truly happens in it.

    Examples
    --------
    >>> ds = cl.datasets.simulate(1000, 50, seed=1, noise=5, dropout=0.01)
    >>> dict(ds.sizes), round(float(ds["x"].isnull().mean()), 2)
    ({'trajectory': 1000, 'time': 50}, 0.01)
    """
    n_trajectories = whole_number("n_trajectories", n_trajectories, 1)
    n_ticks, seed = whole_number("n_ticks", n_ticks, 1), whole_number("seed", seed, 0)
    if not (isinstance(noise, Real) and 0 <= noise < np.inf):
        raise ValueError(f"noise must be a distance in metres, 0 or more; got {noise!r}.")
    if not (isinstance(dropout, Real) and 0 <= dropout <= 1):
        raise ValueError(f"dropout must be a share from 0 to 1, such as 0.02; got {dropout!r}.")

    rng = np.random.default_rng(seed)
    plan = _plan(n_trajectories, n_ticks, rng)
    positions = _positions(plan, n_ticks, rng)
    if noise:
        for values in positions.values():
            values += rng.normal(0, noise, values.shape)
    if dropout:
        lost = rng.random((n_trajectories, n_ticks)) < dropout
        for values in positions.values():
            values[lost] = np.nan
    return make_dataset(
        np.arange(n_trajectories),
        np.arange(n_ticks),
        positions,
        title="Simulated groups",
        length_units="m",
        suggested_eps=EPS,
        suggested_min_cluster=3,
        simulation=f"{n_trajectories} {n_ticks} {seed}",
    )


def planted_events(ds: xr.Dataset) -> pd.DataFrame:
    """List the events that `simulate` planted, from its script and not from the positions.

    Without noise and dropouts, `relate` finds exactly these, given the suggested settings and the
    default identity rule.

    Parameters
    ----------
    ds
        A result of `simulate`, or some of its ticks.

    Returns
    -------
    pandas.DataFrame
        A row for each event: `time`, `relation`, `members` and `n_members`.

    See Also
    --------
    simulate : Make the data.

    Examples
    --------
    >>> ds = cl.datasets.simulate(100, 100)
    >>> found = ds.clusters.detect(ds.suggested_eps).clusters.relate()
    >>> len(cl.datasets.planted_events(ds)), len(found)
    (68, 68)
    """
    if "simulation" not in ds.attrs:
        raise ValueError("Nothing was planted in this Dataset. Make one with datasets.simulate().")
    n_trajectories, n_ticks, seed = map(int, ds.attrs["simulation"].split())
    if ds.sizes["trajectory"] != n_trajectories:
        raise ValueError(
            f"The events were planted among all {n_trajectories} trajectories, so do not select "
            "only some of them."
        )
    plan = _plan(n_trajectories, n_ticks, np.random.default_rng(seed))
    stops = plan.part_sizes.cumsum().reshape(plan.part_sizes.shape)
    starts = stops - plan.part_sizes
    script = pd.DataFrame(
        [
            (i, relation, PARTS.index(parts[0]), PARTS.index(parts[-1]))
            for i, move in enumerate(MOVES)
            for relation, parts in move.events
        ],
        columns=["move", "relation", "first_part", "last_part"],
    )
    made = pd.DataFrame({"time": plan.tick, "troupe": plan.troupe, "move": plan.move})
    made = made[made["time"].isin(ds["time"].values[1:])].sort_values(["time", "troupe"])
    events = made.merge(script, on="move")
    start = starts[events["troupe"], events["first_part"]]
    stop = stops[events["troupe"], events["last_part"]]
    return pd.DataFrame(
        {
            "time": events["time"],
            "relation": pd.Categorical(events["relation"], categories=RELATIONS),
            "members": pd.Series(map(tuple, map(range, start, stop)), dtype=object),
            "n_members": stop - start,
        }
    )


def _part_sizes(n_trajectories: int, rng: np.random.Generator) -> Integers:
    """Deal the trajectories out to troupes. Every third is large enough to absorb a trio."""
    is_large = np.arange(n_trajectories // 7 + 1) % 3 == 0
    sizes = np.ones((len(is_large), len(PARTS)), np.int64)
    sizes[:, :2] = rng.integers(3, 8, (len(is_large), 2)) + 9 * is_large[:, None]
    sizes[:, 2] = 3 * is_large
    sizes = sizes[sizes.sum(axis=1).cumsum() <= n_trajectories]
    rest = n_trajectories - sizes.sum()
    return np.vstack([sizes, [rest // 2, (rest - 1) // 2, 0, 1]]) if rest else sizes


def _plan(n_trajectories: int, n_ticks: int, rng: np.random.Generator) -> _Plan:
    """Walk every troupe at random through the formations that its parts can make."""
    sizes = _part_sizes(n_trajectories, rng)
    before = np.array([FORMATIONS.index(move.before) for move in MOVES])
    after = np.array([FORMATIONS.index(move.after) for move in MOVES])
    needs_trio = np.array(["c" in move.after for move in MOVES])
    able = (sizes[:, 2:3] > 0) | ~needs_trio
    is_active = sizes[:, :2].min(axis=1) >= 3
    first = np.where(is_active, FORMATIONS.index("a b"), FORMATIONS.index(""))

    n_rounds = n_ticks // SHORTEST_HOLD + 1
    ticks = rng.integers(SHORTEST_HOLD, LONGEST_HOLD + 1, (n_rounds, len(sizes))).cumsum(axis=0)
    moves = np.empty_like(ticks)
    formation = first
    for i in range(n_rounds):
        is_open = able & (before == formation[:, None])
        moves[i] = np.argmax(is_open + rng.random(is_open.shape), axis=1)
        formation = after[moves[i]]
    made = (ticks < n_ticks) & is_active
    return _Plan(sizes, first, np.nonzero(made)[1], ticks[made], moves[made])


def _positions(
    plan: _Plan, n_ticks: int, rng: np.random.Generator
) -> dict[str, NDArray[np.float64]]:
    """Put everyone in their place in the formation of the moment, as their troupe circles."""
    n_troupes = len(plan.part_sizes)
    changes = np.zeros((n_troupes, n_ticks), np.int8)
    changes[:, 0] = plan.first_formation
    shifts = np.array([FORMATIONS.index(m.after) - FORMATIONS.index(m.before) for m in MOVES])
    changes[plan.troupe, plan.tick] = shifts[plan.move]
    troupe = np.arange(n_troupes).repeat(plan.part_sizes.sum(axis=1))
    formation = changes.cumsum(axis=1, dtype=np.int8)[troupe]

    places = np.stack([_places(plan.part_sizes, name) for name in FORMATIONS], axis=1)
    plots = np.divmod(np.arange(n_troupes), int(np.ceil(np.sqrt(n_troupes))))[::-1]
    turn = rng.uniform(-0.2, 0.2, (n_troupes, 1))
    angle = rng.uniform(0, 2 * np.pi, (n_troupes, 1)) + turn * np.arange(n_ticks)
    positions = {}
    for axis, (name, wave) in enumerate([("x", np.cos), ("y", np.sin)]):
        centre = PLOT[axis] * plots[axis][:, None] + ORBIT * wave(angle)
        positions[name] = np.take_along_axis(EPS * places[..., axis], formation, axis=1)
        positions[name] += (EPS * centre)[troupe]
    return positions


def _places(part_sizes: Integers, formation: str) -> NDArray[np.float64]:
    """Where each trajectory stands in a formation, seen from the centre of its troupe."""
    homes = HOMES.copy()
    spacings = np.full(len(PARTS), FREE_SPACING)
    places_taken = np.zeros_like(part_sizes)
    for cluster in formation.split():
        parts = [PARTS.index(part) for part in cluster]
        homes[parts] = 0 if "ab" in cluster else HOMES[parts[0]]
        spacings[parts] = MEMBER_SPACING
        places_taken[:, parts] = part_sizes[:, parts].cumsum(axis=1) - part_sizes[:, parts]
    sizes = part_sizes.ravel()
    part = np.resize(np.arange(len(PARTS)), len(sizes)).repeat(sizes)
    rank = np.arange(len(part)) + (places_taken.ravel() + sizes - sizes.cumsum()).repeat(sizes)
    return np.asarray(homes[part] + spacings[part, None] * disc(rank))
