"""Where a table's header is, among titles, comments and rows of data."""

import re
from collections.abc import Iterable

from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import count_known, has_position, listing, matching
from clustlife_nb.io.sources.layouts import layout_of

HEAD_LINES = 200  # the header must lie within these
Rows = list[list[str]]


def find_header(rows: Rows, width: int, options: Options) -> tuple[int, list[str]]:
    """Find the first row of data and the columns' names."""
    if options.format:
        layout = layout_of(options.format)
        return layout.skip, layout.header(width)
    # Most files start with their header. Rows of data are mostly numbers, and hold no names.
    is_first = len(rows[0]) >= width and has_position(rows[0]) and matching(rows[0], "time")
    known = {
        at: count_known(row, options)
        for at, row in enumerate(rows[:1] if is_first and rows[0][0] != "#" else rows)
        if sum(bool(re.match(r"(?!\d).*[^\W\d_]", cell)) for cell in row) > 1
    }
    at = max(known, key=known.__getitem__, default=-1)
    if known.get(at, 0) < 2:
        at = next((at for at, row in enumerate(rows) if len(row) >= width and any(row[1:])), 0)
        if any(re.match(r"\W*\d", cell) for cell in rows[at]):
            return at, [f"column {position}" for position in range(width)]
    names = rows[at][1:] if rows[at][:1] == ["#"] and len(rows[at]) > width else rows[at]
    names = [name.strip(' "') for name in names]
    if len(matching(names, "x") + matching(names, "lon")) > 2 or names.count("x") > 1:
        above = [row for row in rows[:at] if any(map(str.strip, row))][-2:]
        above = [row for row in above if any(row[1:]) and row[0] != "scorer"]
        names = stacked_names([*above, names]) if above else names
    elif names[:1] == ["coords"] and at:  # DeepLabCut's, with one animal and one keypoint
        names[0] = "frame"
    return at + 1, names


def refuse_headings(rows: Rows, first: int, names: list[str], options: Options) -> None:
    """Refuse a file that names each track in a heading, above a header that it repeats."""
    above = [rows[at - 1] for at in range(1, len(rows)) if first and rows[at] == rows[first - 1]]
    headings = list(dict.fromkeys(" ".join(row).strip() for row in above))
    has_ids = options.trajectory is not None or matching(names, "trajectory")
    if first > 1 and headings[1:] and headings[0] and not has_ids:
        raise ValueError(
            f"Each track has a heading of its own: {listing(headings[:3])}. Put those in a column "
            "called 'id' under one header, or save each track as a file and read the folder."
        )


def stacked_names(rows: Rows) -> list[str]:
    """Join a header of several rows, such as DeepLabCut's, into names like `rat0/nose/x`."""
    *above, names = rows
    if [row[0] for row in above] == ["bodyparts"]:  # of a single animal
        above.insert(0, [])
    labels, stacked = [""] * len(above), []
    for at, name in enumerate(names):
        cells = [row[at].strip() if at < len(row) else "" for row in above]
        labels = [cell or last for cell, last in zip(cells, labels, strict=True)]  # merged cells
        is_axis = any(matching([name], axis) for axis in ("x", "y", "z", "lon", "lat"))
        stacked.append("/".join([*labels, name]) if is_axis else name or " ".join(cells).strip())
    return ["frame" if name == "coords" else name for name in stacked]


def first_cell(cells: Iterable[str]) -> str:
    """Give a column's first cell that holds a digit, or else any that is filled."""
    filled = ""
    for cell in map(str.strip, cells):
        if re.search(r"\d", cell):
            return cell
        filled = max(filled, cell)
    return filled


def first_cells(rows: Rows, width: int) -> list[str]:
    return [first_cell(row[at] for row in rows if row[at:]) for at in range(width)]
