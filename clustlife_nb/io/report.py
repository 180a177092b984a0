"""The report of what reading left out, and the one check that its result can be meant."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import NotRequired, TypedDict, cast

import pandas as pd

from clustlife_nb.io.options import AXES, FROM_FILE_NAME, Options
from clustlife_nb.io.parse.columns import listing, matching
from clustlife_nb.io.signs import YEAR, Period, Signs

CONFLICT = "other position at the same time"
# The reasons for leaving out rows that nobody asked for, and the role that each casts doubt on.
FAULTS = {
    "no time": "time",
    "no id": "trajectory",
    **dict.fromkeys(["no position", "placeholder position", "impossible position"], "position"),
}
ENOUGH_ROWS = 10  # fewer prove nothing
_LEAPING_SHARE = 0.005  # of trajectories; any large fleet has a few broken devices
_GPS_CYCLE = 1024 * 7 * 86_400 * 10**9
_OVERRULE = "If the data is right as it is, pass check=False."
_log = logging.getLogger("clustlife_nb")
NameOf = Callable[[object], object]  # gives the id that a trajectory's label stands for


class Report(TypedDict):
    """What `attrs["quality"]` holds. The signs are there only until it is reviewed."""

    rows: int
    dropped: dict[str, int]
    columns: dict[str, str]
    intervals: dict[str, float]
    signs: NotRequired[Signs]


def by_count(counts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    """Add up counts of dropped rows, the commonest reason first."""
    total = sum(map(Counter, counts), Counter[str]())
    return dict(sorted(total.items(), key=lambda item: (-item[1], item[0])))


def joined_report(reports: Sequence[Report]) -> Report:
    """Add up the reports of a table's parts, but for their intervals."""
    parts = [cast("dict[str, int]", report["signs"]) for report in reports]
    return reports[0] | {
        "rows": sum(report["rows"] for report in reports),
        "dropped": by_count(report["dropped"] for report in reports),
        "signs": cast("Signs", {key: reduce(add, (p[key] for p in parts)) for key in parts[0]}),
    }


def review(report: Report, options: Options, name_of: NameOf = str) -> None:
    """Refuse a reading that cannot be what was meant, and tell of any rows left out."""
    signs, n_rows = report.pop("signs"), report["rows"]
    n_fixes = n_rows - sum(report["dropped"].values())
    reasons = ", ".join(f"{reason}: {count:,}" for reason, count in report["dropped"].items())
    if not n_fixes:
        raise ValueError(
            f"No fix is left of {n_rows:,} rows ({reasons or 'no data'}). Check the columns "
            f"({as_keywords(report['columns'])}) and any start=, end= or bbox=."
        )
    if options.check and (
        problem := _merged(report, signs, options, name_of)
        or _mostly_lost(report, signs, options, n_fixes)
        or _stray_period(signs["periods"], name_of)
    ):
        raise ValueError(f"{problem} {_OVERRULE}")
    if reasons:  # It is a warning, so that it shows by default.
        _log.warning(f"Kept {n_fixes:,} of {n_rows:,} rows ({reasons}).")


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
    return text + (f"; times in {names['clock']}" if "clock" in names else "")


def _parts(names: dict[str, str], role: str) -> list[str]:
    pattern = r"date|time( \d+)?" if role == "time" else role + r"( \d+)?"
    return [names[key] for key in sorted(names) if re.fullmatch(pattern, key)]


def _some(ids: Sequence[object], name_of: NameOf) -> str:
    return listing([name_of(id) for id in ids[:3]]) + (" and others" if ids[3:] else "")


def _merged(report: Report, signs: Signs, options: Options, name_of: NameOf) -> str:
    """Describe several movers that were taken for one, if they were."""
    names, unused = report["columns"], signs["unused"]
    leaping = signs["doubled"] or signs["leaping"]
    ids = _parts(names, "trajectory")
    is_a_guess = ids == [FROM_FILE_NAME] and options.trajectory is None and not options.format
    conflicts = report["dropped"].get(CONFLICT, 0)
    if signs["doubled"] or len(leaping) > _LEAPING_SHARE * signs["n_probed"]:
        whose = _some(leaping, name_of)
        found = f"{whose} would keep leaping between distant places, or be in two at once"
    elif conflicts >= max(ENOUGH_ROWS, report["rows"] * (0.1 if is_a_guess else 0.4)):
        found = f"{conflicts:,} rows would put a trajectory in two places at once"
    else:
        return ""
    choices = f" The other columns are {listing(unused)}." if unused else ""
    groups = [name for name in unused if re.search("(?i)team|study|species|arena|site", name)]
    groups += [unused[at] for at in matching(unused, "trajectory") if "tag" in unused[at].lower()]
    parts = [name for name in unused if re.search("(?i)period|half|session|trial|video|^run", name)]
    if ids == [FROM_FILE_NAME] and not parts:
        cause = "A file may hold several movers: name the column of their ids with trajectory=."
    elif signs["n_across_files"] > len(leaping) / 2:
        cause = f"The ids start anew in each file: pass trajectory={[FROM_FILE_NAME, *ids]}."
    elif parts:
        cause = (
            f"The clock may start anew with each {parts[0]!r}: read the rows of each on their own, "
            "or pass time= with a column that runs on."
        )
    elif groups:
        cause = f"Ids may be used again in each {groups[0]!r}: pass trajectory={[groups[0], *ids]}."
    else:
        cause = (
            "If movers share an id, pass trajectory= with all the columns that tell them apart. If "
            "a track divides, as cells do, give each branch an id of its own. If the clock is "
            "coarse or starts anew, pass time= with a better column."
        )
    return f"With {as_keywords(names)}, {found}. {cause}{choices}"


def _mostly_lost(report: Report, signs: Signs, options: Options, n_fixes: int) -> str:
    """Describe a reading that leaves out most rows or trajectories, or joins no two rows."""
    faults = {reason: n for reason, n in report["dropped"].items() if reason in FAULTS}
    n_faulty, n_ids, periods = sum(faults.values()), signs["n_ids"], signs["periods"]
    role = FAULTS[max(faults, key=faults.__getitem__)] if faults else "trajectory"
    if n_faulty > report["rows"] / 2 and n_faulty >= ENOUGH_ROWS:
        found = f"{n_faulty:,} of {report['rows']:,} rows would be left out ({', '.join(faults)})"
    elif signs["n_lost"] > n_ids / 2 and n_faulty >= ENOUGH_ROWS:
        found = f"{signs['n_lost']:,} of {n_ids:,} trajectories would be lost ({', '.join(faults)})"
    elif n_ids - signs["n_lost"] == n_fixes >= ENOUGH_ROWS and options.trajectory is None:
        if len({period[end] for period in periods for end in ("first", "last")}) == 1:
            return ""
        found = "each row has an id of its own"
    else:
        return ""
    axes = " and ".join(f"{axis}=" for axis in AXES[:4] if axis in report["columns"])
    choices = f", among {listing(signs['unused'])}" if signs["unused"] else ""
    if role != "position":
        remedy = f"Name a better column with {role}={choices}"
    elif options.z is None:
        remedy = f"Name better columns with {axes}{choices}"
    else:
        remedy = "If heights are missing, leave out z="
    return f"With {as_keywords(report['columns'])}, {found}. {remedy}."


def _stray_period(periods: list[Period], name_of: NameOf) -> str:
    """Describe fixes that lie so far from the rest in time that their clock must be wrong."""
    periods = sorted(periods, key=lambda period: period["first"])
    for at in range(1, len(periods)):
        before, after = periods[:at], periods[at:]
        end, start = max(period["last"] for period in before), after[0]["first"]
        whole = max(period["last"] for period in after) - before[0]["first"]
        if start - end < 15 * YEAR and start - end < max(YEAR, 0.9999 * whole):
            continue
        n_before, n_after = (sum(period["n_fixes"] for period in side) for side in (before, after))
        strays, far, keyword = (
            (before, end, "start") if n_before <= n_after else (after, start, "end")
        )
        ids = list(dict.fromkeys(id for period in strays for id in period["ids"]))
        middle = pd.Timestamp((start + end) // 2).date()
        is_rollover = start - end <= _GPS_CYCLE <= whole
        return (
            f"The clock of {_some(ids, name_of)} seems wrong: "
            f"{min(n_before, n_after):,} fixes are from about {pd.Timestamp(far).date()}, "
            f"{(start - end) / YEAR:.1f} years from all the others"
            f"{', as after a GPS rollover of 1,024 weeks' if is_rollover else ''}. Correct "
            f"those times, or leave them out with {keyword}='{middle}'."
        )
    return ""
