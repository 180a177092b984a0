"""What `ds.clusters` shows in a cell: where a Dataset stands, and what can be done next."""

from html import escape
from typing import NamedTuple

import xarray as xr

from clustlife_nb.datamodel.checks import checked, clustered, tracked
from clustlife_nb.datamodel.schema import axes_of
from clustlife_nb.datamodel.settings import settings_of
from clustlife_nb.reporting.summary import extent, settings
from clustlife_nb.reporting.tasks import EVERYDAY, SPECIALIST, Method

_HELP = "For a method's parameters and an example, type ds.clusters.detect? or help(...)."


class _Standing(NamedTuple):
    lines: list[str]
    has: set[str]  # of what methods need


def as_text(ds: xr.Dataset) -> str:
    lines, has = _standing(ds)
    tasks = EVERYDAY | {"Specialist": [m for methods in SPECIALIST.values() for m in methods]}
    ready = {task: [m.name for m in methods if m.needs in has] for task, methods in tasks.items()}
    listed = [f"{task}\n    {', '.join(names)}" for task, names in ready.items() if names]
    return "\n".join([*lines, "", *listed, "", _HELP] if has else lines)


def as_html(ds: xr.Dataset) -> str:
    lines, has = _standing(ds)
    html = "".join(f"<div>{escape(line)}</div>" for line in lines)
    if has:
        html += _tasks(EVERYDAY, has) + "<details><summary>Specialist methods</summary>"
        html += f"{_tasks(SPECIALIST, has)}</details><p>{_HELP}</p>"
    return html


def _standing(ds: xr.Dataset) -> _Standing:
    try:
        ds = checked(ds)
    except ValueError as error:
        return _Standing([str(error)], set())
    lines = [extent(ds), ", ".join(f"{name} = {value}" for name, value in settings(ds).items())]
    has = {"fixes", "positions"} if axes_of(ds) else {"fixes"}
    has |= {"ids"} if "cluster" in ds else set()  # They may be stale.
    try:
        clustered(ds) if ds.chunks else tracked(ds)  # Showing a Dataset must not set Dask to work.
    except ValueError as error:
        return _Standing([*lines, str(error)], has)  # It says what to call next.
    has |= {"clusters", "stops"} if "moving" in ds else {"clusters"}
    windows = " and then ".join(map(str, settings_of(ds).windows))
    state = f"smoothed with a window of {windows} ticks" if windows else "not smoothed"
    return _Standing([*lines, f"The clusters are found, and {state}. Next, try summary()."], has)


def _tasks(tasks: dict[str, list[Method]], has: set[str]) -> str:
    """A block for each task, in as many columns as fit. What cannot be called yet is pale."""
    first = {"positions": "needs positions", "stops": "after motion"}

    def item(method: Method) -> str:
        if method.needs in has:
            return f"<div><code>{method.name}</code> {method.gives}</div>"
        note = f" ({first[method.needs]})" if method.needs in first else ""
        return f'<div style="opacity: .55"><code>{method.name}</code> {method.gives}{note}</div>'

    blocks = (
        f'<div style="break-inside: avoid; padding-bottom: .6em"><b>{task}</b>'
        f"{''.join(map(item, methods))}</div>"
        for task, methods in tasks.items()
    )
    return f'<div style="columns: 30em; margin-top: .8em">{"".join(blocks)}</div>'
