"""What the positions say of an event: its distances, the rule that parted it, and its fixes."""

from collections.abc import Iterable, Iterator

import numpy as np
import xarray as xr

from clustlife_nb.core.neighbours.search import Neighbours
from clustlife_nb.datamodel.blocks import between, frames_of
from clustlife_nb.datamodel.schema import TIME_TO_FIX, length_units, names_of
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.reporting.event_rows import EventRow
from clustlife_nb.reporting.failed_rules import why_apart
from clustlife_nb.reporting.findings import Condition, Finding
from clustlife_nb.reporting.parties import Link, Parties, longest_link, parties_of, when_widest
from clustlife_nb.reporting.phrases import interval_text, some_of
from clustlife_nb.reporting.summary import settings
from clustlife_nb.reporting.working import Event, Working
from clustlife_nb.tracking.plan import plan_of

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
    positions = _Positions(ds, tick)
    return [positions.finding(" and ".join(titles), parties) for parties, titles in alike.values()]


def evidence_of_row(ds: xr.Dataset, event: EventRow) -> list[Finding]:
    """Give the findings for one row. Those of a fission or fusion end with its own numbers."""
    positions = _Positions(ds, event.tick)
    findings = [positions.finding(event.title, parties) for parties in event.parties]
    if not np.isnan(event.separation):
        findings.append(_separation(ds, event))
    if not event.is_relation and not np.isnan(event.row.moved):
        mover = some_of([str(name) for name in event.row.mover or ["the parties that tie"]], ", ")
        said = f"how far the mover ({mover}) went on average, within the same window"
        findings.append(Finding(f"moved = {length_text(ds, event.row.moved)}", (), said))
    if not event.is_relation:
        to_fix = interval_text(np.nan_to_num(event.row.time_to_fix), has_datetimes(ds))
        said = "the longest time between one of these positions and a real fix"
        findings.append(Finding(f"time_to_fix = {to_fix}", (), said))
    return findings


def fix_variables(ds: xr.Dataset) -> list[str]:
    """Name what frames must hold to tell fixes from bridged positions. Without it all are fixes."""
    return [TIME_TO_FIX] if TIME_TO_FIX in ds else []


def length_text(ds: xr.Dataset, length: float) -> str:
    """Write enough digits that a length just beyond a radius does not print as equal to it."""
    own = settings_of(ds)
    radii = [radius for radius in (own.eps, own.outer_eps) if radius is not None]
    texts = (
        np.format_float_positional(length, digits, fractional=False, trim="-")
        for digits in range(max(3, len(f"{length:.0f}")), 18)
    )
    text = next(t for t in texts if all((float(t) > r) == (length > r) for r in radii))
    return f"{text} {length_units(ds)}".strip()


def _separation(ds: xr.Dataset, event: EventRow) -> Finding:
    said = "the farthest that the parties were apart, within the window of fission_fusion"
    if widest := when_widest(ds, event.tick, event.parties[0], event.separation):
        (tick, link), names = widest, names_of(ds)
        at = f"t{tick - event.tick:+d}".removesuffix("+0")
        said += f": at {at}, between {names[link.a]} and {names[link.b]}"
    return Finding(f"separation = {length_text(ds, event.separation)}", (), said)


class _Positions:
    """The frames of an event's two ticks."""

    def __init__(self, ds: xr.Dataset, tick: int) -> None:
        self._ds, self._tick, self._names = ds, tick, names_of(ds)
        self._settings, self._texts = settings_of(ds), settings(ds)
        both = between(ds, tick - 1, tick + 1)
        self._frames = frames_of(both, fix_variables(ds), all_positions=True)

    def finding(self, title: str, parties: Parties) -> Finding:
        """Give the distances between some parties, and how far their positions are from fixes."""
        return Finding(title, tuple(self._distances(parties)), self._fixes(parties))

    def _distances(self, parties: Parties) -> Iterator[Condition]:
        """Set each tick's distance against the radii. If it did not part them, say what did."""
        radius = None if self._settings.eps is None else self._settings.rules.longest_link
        for at, name in enumerate(_TICKS if parties.n_parties > 1 else ()):
            if (link := longest_link(self._frames, at, parties)) is None:
                yield Condition(False, f"at {name}, no two of the parties have a position")
                continue
            how = "the nearest of the two parties" if len(parties.places) > 2 else ""
            if link.n_joined > 2:
                how = f"the longest link that it takes to join the {link.n_joined} parties"
            if link.n_joined < parties.n_parties:
                how += " that have a position"
            is_together = at != parties.apart
            is_near = is_together if radius is None else link.length <= radius
            text = f"at {name}, {self._names[link.a]} and {self._names[link.b]} are "
            text += f"{length_text(self._ds, link.length)} apart{self._against_radii(link.length)}"
            if is_together and not is_near:
                is_smoothed = self._settings.windows and not self._are_chained(at, link)
                text += ", but "
                text += (
                    "smoothing holds them together" if is_smoothed else "other members link them"
                )
            yield Condition(is_near, text + (f" ({how})" if how else ""))
            if is_near and not is_together:
                for reason in why_apart(self._ds, self._tick - 1 + at, parties):
                    yield Condition(False, f"at {name}, {reason}")

    def _against_radii(self, length: float) -> str:
        eps, outer = self._settings.eps, self._settings.outer_eps
        if eps is None:
            return ""
        if outer is not None and length > outer:
            return f", > {self._texts['outer_eps']} = outer_eps"
        text = f", {'<=' if length <= eps else '>'} {self._texts['eps']} = eps"
        is_between = outer is not None and length > eps
        return text + (f" and <= {self._texts['outer_eps']} = outer_eps" if is_between else "")

    def _are_chained(self, at: int, link: Link) -> bool:
        """Tell whether members of their cluster link two trajectories, each within reach."""
        now, neighbours = self._frames.window(at, at + 1), plan_of(self._ds).neighbours
        assert neighbours
        own = now.cluster == now.cluster[now.trajectory == link.a]
        now = now.where(own & np.isfinite(now.points).all(axis=1))
        chains = Neighbours(neighbours.reach).labels(now, 0)["cluster"]
        return len(set(chains[np.isin(now.trajectory, [link.a, link.b])])) == 1

    def _fixes(self, parties: Parties) -> str:
        both = self._frames.where(np.isin(self._frames.trajectory, parties.places))
        times = np.nan_to_num(np.asarray(both.values.get(TIME_TO_FIX, [0]), float))
        if not times.any():
            return "every position is a fix"
        row = times.argmax()
        name, tick = self._names[both.trajectory[row]], _TICKS[both.ticks[row]]
        return (
            f"every position is within {interval_text(times[row], has_datetimes(self._ds))} of a "
            f"fix; the farthest from one is that of {name} at {tick}"
        )
