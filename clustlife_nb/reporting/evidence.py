"""What the positions say of an event: its distances, the rule that parted it, and its fixes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.graphs import components
from clustlife_nb.core.neighbours import rules
from clustlife_nb.core.neighbours.search import Neighbours
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.schema import TIME_TO_FIX, length_units
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.reporting.findings import Condition, Finding
from clustlife_nb.reporting.parties import Link, Parties, longest_link, parties_of
from clustlife_nb.reporting.summary import settings
from clustlife_nb.reporting.working import Event, Working
from clustlife_nb.tracking.plan import plan_of
from clustlife_nb.words import counted

_TICKS = "t-1", "t"


def evidence(ds: xr.Dataset, tick: int, working: Working, events: Iterable[Event]) -> list[Finding]:
    """Give a finding for each of the events at a tick. Those with the same parties share one."""
    alike: dict[object, tuple[Parties, list[str]]] = {}
    for event in events:
        if event.relation.name not in ("START", "END"):  # Each comes with a birth or a death.
            parties = parties_of(
                working.ids, event.relation, event.cluster, event.others, event.members
            )
            groups = (parties.places[parties.party == k] for k in range(parties.n_parties))
            key = parties.apart, frozenset(group.tobytes() for group in groups)
            alike.setdefault(key, (parties, []))[1].append(event.title)
    positions = _Positions(ds, tick, working)
    return [
        Finding(" and ".join(titles), tuple(positions.distances(parties)), positions.fixes(parties))
        for parties, titles in alike.values()
    ]


def fix_variables(ds: xr.Dataset) -> list[str]:
    """Name what frames must hold to tell fixes from bridged positions. Without it all are fixes."""
    return [TIME_TO_FIX] if TIME_TO_FIX in ds else []


def _time_text(ds: xr.Dataset, time: float) -> str:
    """Write a value of `time_to_fix` in the unit that suits it."""
    if not has_datetimes(ds):
        return f"{time:.3g}"
    units = {"days": 86400, "h": 3600, "min": 60}
    unit = next((unit for unit, seconds in units.items() if time >= 2 * seconds), "s")
    return f"{time / units.get(unit, 1):.3g} {unit}"


class _Positions:
    """The frames of an event's two ticks, and of as many more as the rules for neighbours read."""

    def __init__(self, ds: xr.Dataset, tick: int, working: Working) -> None:
        self._names, self._settings, self._texts = working.names, settings_of(ds), settings(ds)
        self._neighbours = plan_of(ds).neighbours or Neighbours(0)
        self._first = max(tick - 1 - self._neighbours.margin, 0)
        stop = min(tick + 1 + self._neighbours.margin, ds.sizes["time"])
        self._ds, self._before = ds, tick - 1 - self._first
        variables = [*self._neighbours.variables, *fix_variables(ds)]
        self._frames = frames_of(between(ds, self._first, stop), variables, all_positions=True)

    def distances(self, parties: Parties) -> Iterator[Condition]:
        """Set the distance at each tick against eps. If it did not part them, say what did."""
        eps = self._settings.eps
        for at, name in enumerate(_TICKS if parties.n_parties > 1 else ()):
            if (link := longest_link(self._frames, self._before + at, parties)) is None:
                yield Condition(False, f"at {name}, no two of the parties have a position")
                continue
            how = "the nearest of the two parties" if len(parties.places) > 2 else ""
            if link.n_joined > 2:
                how = f"the longest link that it takes to join the {link.n_joined} parties"
            if link.n_joined < parties.n_parties:
                how += " that have a position"
            is_near = eps is None or link.length <= eps
            text = f"at {name}, {self._names[link.a]} and {self._names[link.b]} are "
            text += f"{self._length(link.length)} apart"
            if eps is not None:
                text += f", {'<=' if is_near else '>'} {self._texts['eps']} = eps"
            is_together = at != parties.apart
            if not is_near and is_together:
                is_smoothed = self._settings.windows and not self._are_chained(at, link)
                text += ", but "
                text += (
                    "smoothing holds them together" if is_smoothed else "other members link them"
                )
            yield Condition(is_near if eps else is_together, text + (f" ({how})" if how else ""))
            if eps is not None and is_near and not is_together:
                yield from self._failed_rules(parties)

    def _are_chained(self, at: int, link: Link) -> bool:
        """Tell whether members of their cluster link two trajectories within eps."""
        now = self._frames.window(self._before + at, self._before + at + 1)
        own = now.cluster == now.cluster[now.trajectory == link.a]
        now = now.where(own & np.isfinite(now.points).all(axis=1))
        chains = Neighbours(self._neighbours.reach).labels(now, 0)["cluster"]
        return len(set(chains[np.isin(now.trajectory, [link.a, link.b])])) == 1

    def fixes(self, parties: Parties) -> str:
        """Say how far the parties' positions are from real fixes."""
        both = self._frames.window(self._before, self._before + 2)
        both = both.where(np.isin(both.trajectory, parties.places))
        times = np.nan_to_num(np.asarray(both.values.get(TIME_TO_FIX, [0]), float))
        if not times.any():
            return "every position is a fix"
        row = times.argmax()
        name, tick = self._names[both.trajectory[row]], _TICKS[both.ticks[row]]
        return (
            f"every position is within {_time_text(self._ds, times[row])} of a fix; "
            f"the farthest from one is that of {name} at {tick}"
        )

    def _length(self, length: float) -> str:
        """Write enough digits that a length just beyond eps does not print as equal to it."""
        eps = self._settings.eps
        texts = (
            np.format_float_positional(length, digits, fractional=False, trim="-")
            for digits in range(max(3, len(f"{length:.0f}")), 18)
        )
        text = next(t for t in texts if eps is None or (float(t) > eps) == (length > eps))
        return f"{text} {length_units(self._ds)}".strip()

    def _failed_rules(self, parties: Parties) -> Iterator[Condition]:
        """Apply the rules one by one, and name each that leaves the parties in more pieces."""
        frames = self._frames.where(np.isin(self._frames.trajectory, parties.places))
        party = parties.party[parties.places.searchsorted(frames.trajectory)]
        tick, at = self._before + parties.apart, f"at {_TICKS[parties.apart]}"

        def linked(neighbours: Neighbours) -> tuple[pd.MultiIndex, np.ndarray]:
            pairs = neighbours.pairs(frames, self._first)
            a, b = (rows[frames.ticks[pairs.a] == tick] for rows in (pairs.a, pairs.b))
            piece = components([(party[a], party[b])], parties.n_parties)
            return pd.MultiIndex.from_arrays([a, b]), piece[party]

        has_failed = False
        pairs, _ = linked(replace(self._neighbours, group_rules=(), pair_rules=()))
        for rule, so_far in _one_by_one(self._neighbours):
            passing, piece = linked(so_far)
            if cut := [(a, b) for a, b in pairs if piece[a] != piece[b]]:
                has_failed, rows = True, list(cut[0])
                names = [str(name) for name in self._names[frames.trajectory[rows]]]
                values = {name: list(column[rows]) for name, column in frames.values.items()}
                yield Condition(False, f"{at}, {self._failure(rule, names, values)}")
            pairs = passing
        if not has_failed and len(set(party[frames.ticks == tick])) == parties.n_parties:
            least = self._settings.min_cluster
            needed = counted((self._settings.min_samples or least) - 1, "neighbour")
            text = f"{at}, they are neighbours, but a link needs an end with {needed} "
            text += f"(min_samples) and a cluster needs {least} members (min_cluster)"
            text += ", or smoothing parts them" if self._settings.windows else ""
            yield Condition(False, text)

    def _failure(self, rule: object, names: list[str], values: dict[str, list[object]]) -> str:
        both = " and ".join(names)
        match rule:
            case rules.SameValue(variables=[name]):
                one, other = ("missing" if pd.isna(each) else each for each in values[name])
                return f"by = {name} fails: it is {one} for {names[0]}, and {other} for {names[1]}"
            case rules.Where(variables=[name]):
                out = [n for n, v in zip(names, values[name], strict=True) if pd.isna(v) or not v]
                return f"where = {name} fails for {' and '.join(out)}"
            case rules.MaxRelativeSpeed():
                limit = self._texts["max_relative_speed"]
                return f"max_relative_speed fails: {both} are not seen to keep within {limit}"
        limit = self._texts["min_contact"]
        return f"min_contact fails: {both} are in contact for fewer than {limit} on end"


def _one_by_one(neighbours: Neighbours) -> Iterator[tuple[object, Neighbours]]:
    """Give each rule, with the neighbours under it and the rules before it."""
    groups, pairs = neighbours.group_rules, neighbours.pair_rules
    for k, group_rule in enumerate(groups, 1):
        yield group_rule, replace(neighbours, group_rules=groups[:k], pair_rules=())
    for k, pair_rule in enumerate(pairs, 1):
        yield pair_rule, replace(neighbours, pair_rules=pairs[:k])
