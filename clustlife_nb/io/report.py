"""Signs that the columns found by name were the wrong ones. Naming them turns each check off."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from clustlife_nb.io.clean import AXES, CONFLICT
from clustlife_nb.io.options import FROM_FILE_NAME, Options
from clustlife_nb.io.parse.cells import parse_ids

_ENOUGH_ROWS = 10  # fewer prove nothing
_REMEDY = "Name the column of ids with trajectory=, or pass trajectory='filename'"


def check_fixes(fixes: pd.DataFrame, others: dict[str, pa.ChunkedArray], options: Options) -> None:
    """Refuse fixes that are surely not what the user meant. `others` starts at the first fix."""
    for name, column in others.items():
        if _holds_ids(fixes, column):
            raise ValueError(f"No known column holds ids, but {name!r} seems to. {_REMEDY}.")


def check_counts(
    report: dict[str, Any], n_fixes: int, n_trajectories: int, times_vary: bool, options: Options
) -> None:
    """The checks that need only counts. `report` is the fixes' `attrs["quality"]`."""
    names = report["columns"]
    report.pop("trajectories", None)
    report.pop("times_vary", None)
    if not n_fixes:
        raise ValueError(
            f"No fix is left of {report['rows']:,} rows ({reasons(report) or 'no data'}). Check "
            f"the columns ({as_keywords(names)}) and any start=, end= or bbox=."
        )
    if options.trajectory is not None or options.format is not None:
        return
    ids = repr(names["trajectory"]) if "trajectory" in names else "the file name"
    conflicts = report["dropped"].get(CONFLICT, 0)
    usual_share = 2 / 3 if "trajectory" in names else 1 / 10  # a file name is the weaker guess
    if conflicts >= max(_ENOUGH_ROWS, n_fixes * usual_share):
        raise ValueError(
            f"With ids from {ids} and times from {names['time']!r}, {conflicts:,} rows put a "
            f"trajectory in two places at once. {_REMEDY}; if the times are too coarse, pass time=."
        )
    if "trajectory" in names and times_vary and n_trajectories == n_fixes >= _ENOUGH_ROWS:
        raise ValueError(f"Each row has an id of its own in {ids}. {_REMEDY}.")


def reasons(report: dict[str, Any]) -> str:
    """Why rows were left out, in one line."""
    return ", ".join(f"{reason}: {count:,}" for reason, count in report["dropped"].items())


def as_keywords(names: dict[str, str]) -> str:
    """Which column had which role, as the keywords of `read` would say it.

    >>> print(as_keywords({"time": "Time", "lon": "E", "lat": "N", "date": "Day"}))
    trajectory='filename', time=['Day', 'Time'], lon='E', lat='N'
    """
    times = [names[role] for role in sorted(names) if role.startswith(("date", "time"))]
    keywords = {
        "trajectory": names.get("trajectory", FROM_FILE_NAME),
        "time": times if times[1:] else times[0],
        **{axis: names[axis] for axis in AXES if axis in names},
    }
    return ", ".join(f"{keyword}={name!r}" for keyword, name in keywords.items())


def _holds_ids(fixes: pd.DataFrame, column: pa.ChunkedArray) -> bool:
    """Whether a column has few values, and splits a supposed trajectory as ids would."""
    if pa.types.is_nested(column.type):
        return False
    codes, values = parse_ids(column)
    head = fixes.head(np.flatnonzero(codes >= 0).max(initial=0) + 1)
    codes = codes[: len(head)]
    if len(head) < _ENOUGH_ROWS or not 1 < len(values) <= len(head) / 2:
        return False

    # The members of a herd take turns. So may a logger's readings, but those are numbers; and a
    # single trajectory has no clusters, so there even whole numbers are worth a question.
    is_alone = len(fixes["trajectory"].cat.categories) == 1
    reading = r"[-+\d]*[.,]\d*|" if is_alone else r"[-+\d.,]*"
    are_names = pd.Series(values).str.fullmatch(reading).mean() < 0.5
    if are_names and np.mean(codes[1:] != codes[:-1]) > 0.4:
        return True

    # The paths of a scattered fleet get much shorter when they are told apart.
    points = head[[axis for axis in AXES if axis in head]]
    whole, split = (
        points.groupby(keys).diff().abs().sum(axis=1, min_count=1).mean()
        for keys in ([head["trajectory"]], [head["trajectory"], codes])
    )
    return bool(split < whole / 5)
