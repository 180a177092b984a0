"""The report of what reading left out, and the one check that its result can be meant."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict

import pandas as pd

from clustlife_nb.core.strays import Period, holes_between, length_of
from clustlife_nb.io.options import AXES, FIX_TIME, FROM_FILE_NAME, Options
from clustlife_nb.io.parse.columns import camel_words, listing, rank
from clustlife_nb.io.signs import YEAR, Signs
from clustlife_nb.io.zones import zone_that_repeats

CONFLICT = "other position at the same time"
ENOUGH_ROWS = 10  # fewer prove nothing
_PART_OF_A_STUDY = re.compile(r"period|half|session|trial|video|runs?\d*$")
_LEAPING_SHARE = 0.005  # of trajectories; any large fleet has a few broken devices


class Report(TypedDict):
    """What `attrs["quality"]` holds."""

    rows: int
    dropped: dict[str, int]
    columns: dict[str, str]
    intervals: dict[str, float]
    # For each id that has rows without a position: the number of those, and of its fixes.
    missed: dict[str, list[int]]
    unread: list[str]  # the source's other columns
    selection: dict[str, Any]  # the keywords of `read` that chose among the fixes
    undeployed: list[str]  # the ids of which no fix lies within the deployments


class Outcome(NamedTuple):
    """All that the check needs to know of a reading."""

    report: Report
    signs: Signs
    unused: Sequence[str]  # the columns that an error can offer

    @property
    def n_fixes(self) -> int:
        """The number of rows that were kept."""
        return self.report["rows"] - sum(self.report["dropped"].values())


def by_count(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    """Add up counts of dropped rows, the commonest reason first."""
    total = sum(map(Counter, counts), Counter[str]())
    return dict(sorted(total.items(), key=lambda item: (-item[1], item[0])))


def review(outcome: Outcome, options: Options) -> None:
    """Refuse a reading that cannot be what was meant, and tell of any rows left out."""
    n_rows, columns = outcome.report["rows"], as_keywords(outcome.report["columns"])
    reasons = ", ".join(f"{reason}: {n:,}" for reason, n in outcome.report["dropped"].items())
    if not outcome.n_fixes:
        raise ValueError(
            f"No fix is left of {n_rows:,} rows ({reasons or 'no data'}). Check the columns "
            f"({columns}) and any start=, end= or bbox=."
            + (f" {undeployed_text(ids)}" if (ids := outcome.report["undeployed"]) else "")
        )
    if outcome.signs.wearers and options.trajectory is None:
        device, wearer = outcome.report["columns"]["trajectory"], outcome.signs.wearers[0]
        raise ValueError(
            f"A device in {device!r} passes from one {wearer!r} to another. Pass "
            f"trajectory={wearer!r} to follow each {wearer!r}, or trajectory={device!r} to follow "
            "the devices."
        )
    problem = merged(outcome, options) or _mostly_lost(outcome, options)
    if problem and outcome.report["unread"]:
        problem += f" The other columns are {listing(outcome.report['unread'])}."
    problem = f"With {columns}, {problem}" if problem else _stray_period(outcome.signs.periods)
    if problem and options.check:
        raise ValueError(f"{problem} If the data is right as it is, pass check=False.")
    if reasons:  # It is a warning, so that it shows by default.
        message = f"Kept {outcome.n_fixes:,} of {n_rows:,} rows ({reasons})."
        if emptied := outcome.report["undeployed"]:
            message += f" {undeployed_text(emptied)}"
        logging.getLogger("clustlife_nb").warning(message)


def undeployed_text(ids: Sequence[str]) -> str:
    """Name the trajectories that the deployments leave out whole."""
    return f"No fix of {listing(ids)} lies within its deployments. Check their dates."


def as_keywords(names: dict[str, str]) -> str:
    """Say which column had which role, as the keywords of `read` would.

    >>> print(as_keywords({"time": "Time", "lon": "E", "lat": "N", "date": "Day"}))
    trajectory='filename', time=['Day', 'Time'], lon='E', lat='N'
    """
    keywords = {role: _parts(names, role) for role in ("trajectory", "time", *AXES)}
    keywords["trajectory"] = keywords["trajectory"] or [FROM_FILE_NAME]
    text = ", ".join(f"{key}={(v if v[1:] else v[0])!r}" for key, v in keywords.items() if v)
    sides = [names[role] for role in ("lon side", "lat side") if role in names]
    text += f"; hemispheres from {listing(sides)}" if sides else ""
    text += f"; each fix's own time from {names[FIX_TIME]!r}" if FIX_TIME in names else ""
    return text + (f"; times in {names['clock']}" if "clock" in names else "")


def merged(outcome: Outcome, options: Options) -> str:
    """Describe several trajectories that were taken for one, if they were."""
    report, signs, unused = outcome
    ids, leaping = _parts(report["columns"], "trajectory"), signs.doubled or signs.leaping
    is_a_guess = ids == [FROM_FILE_NAME] and options.trajectory is None and not options.format
    conflicts = report["dropped"].get(CONFLICT, 0)
    if signs.doubled or len(leaping) > _LEAPING_SHARE * signs.n_probed:
        found = f"{_some(leaping)} would keep leaping between places, or be in two at once"
    elif conflicts >= max(ENOUGH_ROWS, report["rows"] * (0.1 if is_a_guess else 0.4)):
        found = f"{conflicts:,} rows would put a trajectory in two places at once"
    else:
        return ""
    groups = [
        name for name in unused if re.search("(?i)team|study|species|arena|site|^list$", name)
    ]
    groups += [name for name in unused if rank(name, "trajectory") and "tag" in name.lower()]
    parts = [name for name in unused if any(map(_PART_OF_A_STUDY.match, camel_words(name)))]
    restart = ""
    if parts:
        restart = (
            f"The clock may start again with each {parts[0]!r}: read the rows of each separately."
        )
    if ids == [FROM_FILE_NAME]:
        cause = "A file may hold several trajectories: name the column of ids with trajectory=."
        cause = f"{cause} {restart}".strip()
    elif signs.n_across_files > len(leaping) / 2:
        cause = f"Each file uses the same ids again: pass trajectory={[FROM_FILE_NAME, *ids]}."
    elif parts:
        cause = restart
    elif groups:
        cause = f"Ids may be used again in each {groups[0]!r}: pass trajectory={[groups[0], *ids]}."
    else:
        cause = (
            "If several animals or vehicles share an id, pass trajectory= with all the columns "
            "that tell them apart. If a track divides, as cells do, give each branch an id of its "
            "own. If the clock is coarse or starts again, pass time= with a better column."
        )
    return f"{found}. {_repeated_hour(signs)}{cause}"


def _repeated_hour(signs: Signs) -> str:
    """Describe the end of summer time, if that could be the cause of the leaps."""
    if not signs.n_unzoned:
        return ""
    times = pd.DatetimeIndex(signs.ends)
    is_brief = times.max() - times.min() < pd.Timedelta(days=2)  # Or one hour would not show.
    if not (zone := is_brief and zone_that_repeats(times.min(), times.max())):
        return ""
    return (
        "On that night the clocks went back in some countries, so an hour may occur twice. If so, "
        f"pass tz={zone!r}, drop_ambiguous=True with your own zone, to leave that hour out. "
    )


def numbers_rows(outcome: Outcome, share: float = 1) -> bool:
    """Tell whether this share of the rows have an id of their own, though their times differ."""
    signs, n_fixes = outcome.signs, outcome.n_fixes
    return signs.n_ids >= share * n_fixes >= ENOUGH_ROWS and len({*signs.ends}) > 1


def _parts(names: dict[str, str], role: str) -> list[str]:
    pattern = r"date|time( \d+)?" if role == "time" else role + r"( \d+)?"
    return [names[key] for key in sorted(names) if re.fullmatch(pattern, key)]


def _some(ids: Sequence[object]) -> str:
    return listing(ids[:3]) + (" and others" if ids[3:] else "")


def _mostly_lost(outcome: Outcome, options: Options) -> str:
    """Describe a reading that leaves out most of the positions, or joins no two rows."""
    if numbers_rows(outcome) and options.trajectory is None:
        return (
            "there is only one fix for each id, so nothing moves. If this is one snapshot of a "
            "feed, read it together with later ones. If that column numbers the rows, name the "
            "column of ids with trajectory=."
        )
    signs, lacks_z = outcome.signs, options.z is not None
    if signs.n_faulty < ENOUGH_ROWS or signs.n_faulty <= signs.n_placed / 2:
        return ""
    return (
        f"{signs.n_faulty:,} of {signs.n_placed:,} rows with a position would be lost, because "
        f"they lack a time or an id{' or a z' * lacks_z}. Name better columns with time= or "
        "trajectory="
        f"{', or leave out z=' * lacks_z}."
    )


def _stray_period(periods: list[Period]) -> str:
    """Describe fixes that lie so far from the rest in time that their clock must be wrong."""
    for hole in holes_between(periods):
        length = hole.end - hole.start
        if length >= min(15 * YEAR, max(YEAR, 0.9999 * length_of(periods))):
            far, keyword = (hole.start, "start") if hole.strays_are_early else (hole.end, "end")
            whose = _some(list(dict.fromkeys(period[3] for period in hole.strays)))
            return (
                f"The clock of {whose} seems wrong, as after a reset or a GPS rollover: its fixes "
                f"from {pd.Timestamp(far).date()} are {length / YEAR:.1f} years from all the "
                "others. Correct those times, or leave them out with "
                f"{keyword}='{pd.Timestamp(hole.start + length // 2).date()}'."
            )
    return ""
