"""Signs that the columns found by name were the wrong ones. Naming them turns each check off."""

import pandas as pd
import pyarrow as pa

from clustlife_nb.io.cells import parse_ids
from clustlife_nb.io.clean import AXES, CONFLICT
from clustlife_nb.io.options import Options

_ENOUGH_ROWS = 10  # fewer prove nothing


def check_fixes(fixes: pd.DataFrame, others: dict[str, pa.ChunkedArray], options: Options) -> None:
    """Refuse fixes that are surely not what the user meant. `others` starts at the first fix."""
    report = fixes.attrs["quality"]
    names = report["columns"]
    if fixes.empty:
        raise ValueError(
            f"No fix is left of {report['rows']:,} rows ({reasons(fixes) or 'no data'}). Check the "
            f"columns ({', '.join(f'{role}={name!r}' for role, name in names.items())}) "
            "and any start=, end= or bbox=."
        )
    if options.trajectory is not None or options.format is not None:
        return
    ids = repr(names["trajectory"]) if "trajectory" in names else "the file name"
    remedy = "Name the column of ids with trajectory=, or pass trajectory='filename'"
    for name, column in others.items():
        if _untangles(fixes, column):
            raise ValueError(f"No known column holds ids, but {name!r} seems to. {remedy}.")
    conflicts = report["dropped"].get(CONFLICT, 0)
    if conflicts >= max(_ENOUGH_ROWS, len(fixes) * 2 / 3):
        raise ValueError(
            f"With ids from {ids} and times from {names['time']!r}, {conflicts:,} rows put a "
            f"trajectory in two places at once. {remedy}; if the times are too coarse, pass time=."
        )
    is_row_number = len(fixes["trajectory"].cat.categories) == len(fixes) >= _ENOUGH_ROWS
    if "trajectory" in names and is_row_number and fixes["time"].nunique() > 1:
        raise ValueError(f"Each row has an id of its own in {ids}. {remedy}.")


def reasons(fixes: pd.DataFrame) -> str:
    """Why rows were left out, in one line."""
    dropped = fixes.attrs["quality"]["dropped"]
    return ", ".join(f"{reason}: {count:,}" for reason, count in dropped.items())


def _untangles(fixes: pd.DataFrame, column: pa.ChunkedArray) -> bool:
    """Whether the paths get much shorter when split by a column, as those of a fleet would."""
    if pa.types.is_nested(column.type):
        return False
    codes, values = parse_ids(column)
    head = fixes.head(len(codes))
    points = head[[axis for axis in AXES if axis in head]]
    whole = points.groupby(head["trajectory"]).diff().abs().sum(axis=1, min_count=1).dropna()
    split = points.groupby([head["trajectory"], codes]).diff().abs().sum(axis=1, min_count=1)
    is_grouping = len(values) > 1 and split.count() >= len(head) / 2
    return bool(
        is_grouping and split.median() < whole.median() / 5 and split.mean() < whole.mean() / 5
    )
