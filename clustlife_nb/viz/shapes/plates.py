"""Scenes arranged on a sheet: in a row, as Figures 7 and 8, or as a plate of all 14 relations."""

import textwrap

import numpy as np

from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.viz.shapes.outlines import outlines
from clustlife_nb.viz.shapes.palette import FAINT_INK, cluster_colours
from clustlife_nb.viz.shapes.sheet import Area, Sheet
from clustlife_nb.viz.shapes.transition import (
    HOLLOW,
    MARGIN,
    Transition,
    add_members,
    add_outline,
    arrow,
    headline,
)

_EDGE = 8  # Pixels.
_NARROWEST = 22.0  # In the stage's unit. A smaller scene is not enlarged to fill its cell.


def row(
    scenes: list[Transition], width: float, font: float, *, answer: bool = True, title: str = ""
) -> Sheet:
    """Put scenes side by side, each under a title that says what happened."""
    sheet, cell = Sheet(width, font), width / len(scenes)
    titles = _add_titles(sheet, scenes, answer, title)
    sheet.height = _add_scenes(sheet, scenes, cell, _scale(sheet, scenes, cell), titles, answer)
    for column in range(1, len(scenes)):
        sheet.rule(cell * column - 2, 0.4 * sheet.line, cell * column - 2, sheet.height)
    return sheet


def slide(
    scene: Transition,
    width: float,
    height: float,
    font: float,
    *,
    answer: bool = True,
    title: str = "",
) -> Sheet:
    """Fit one scene into a sheet whose size does not depend on it, so that a lesson keeps still."""
    sheet = Sheet(width, font, height)
    top = _add_titles(sheet, [scene], answer, title) - 0.4 * sheet.line
    room = height - top - (2 + max(len(scene.captions()), 3)) * sheet.line
    scale = min(_scale(sheet, [scene], width), room / scene.height)
    scene.add_to(sheet, np.array([width / 2, top + sheet.line + room / 2]), scale, top)
    if answer:
        scene.add_captions(sheet, _EDGE, top + room + 2.2 * sheet.line)
    return sheet


def plate(scenes: dict[str, Transition], width: float, font: float) -> Sheet:
    """Put a scene for each relation in four columns, with a key."""
    sheet, cell, names = Sheet(width, font), width / 4, list(scenes)
    scale = _scale(sheet, list(scenes.values()), cell)
    for first in range(0, len(names), 4):
        y = sheet.height + 1.2 * sheet.line
        for column, name in enumerate(names[first : first + 4]):
            left = cell * column + _EDGE
            holds = any(event.relation.name == name for event in scenes[name].events)
            sheet.marks(np.array([[left + 4, y]]), name, 8.4)
            sheet.write(left + 13, y, name if holds else f"not {name}", 1.25, style="bold")
            for n, text in enumerate(textwrap.wrap(DEFINITIONS[name].meaning, 33)):
                sheet.write(left, y + (1.05 + 0.85 * n) * sheet.line, text)
        shown = [scenes[name] for name in names[first : first + 4]]
        sheet.height = (
            _add_scenes(sheet, shown, cell, scale, y + 3.2 * sheet.line) + 0.4 * sheet.line
        )
        sheet.rule(_EDGE, sheet.height, width - _EDGE, sheet.height)
    _add_key(sheet, 2.25 * cell, y, scale)
    sheet.height += 0.3 * sheet.line
    return sheet


def thresholds(rules: Rules) -> str:
    """State the settings that a picture depends on."""
    strays = ", strays counted" if rules.count_strays else ""
    return f"min_cluster = {rules.min_cluster}, min_shared = {rules.min_shared:g}{strays}"


def with_thresholds(sheet: Sheet, rules: Rules) -> Sheet:
    """State the thresholds at the foot of a sheet."""
    y = sheet.height + 0.6 * sheet.line
    sheet.write(sheet.width - _EDGE, y, thresholds(rules), align="right", colour=FAINT_INK)
    sheet.height += 1.4 * sheet.line
    return sheet


def _scale(sheet: Sheet, scenes: list[Transition], cell: float) -> float:
    """Find the one scale that fits each scene and its labels into a cell."""
    return (cell - 5.6 * sheet.font) / max(_NARROWEST, *(scene.width for scene in scenes))


def _add_titles(sheet: Sheet, scenes: list[Transition], answer: bool, given: str) -> float:
    titles = [given or (headline(scene.events) if answer else "") for scene in scenes]
    if len(scenes) > 1:
        titles = [f"({part})  {title}" for part, title in zip("abc", titles, strict=False)]
    # Long titles shrink to stay in their cells.
    cell = sheet.width / len(scenes)
    size = min(1.15, 0.9 * cell / sheet.font / (0.7 * max(map(len, titles)) + 1))
    for column, title in enumerate(titles):
        sheet.write(cell * column + _EDGE, sheet.line, title, size, style="bold")
    return 2.6 * sheet.line


def _add_scenes(
    sheet: Sheet,
    scenes: list[Transition],
    cell: float,
    scale: float,
    top: float,
    answer: bool = True,
) -> float:
    """Add scenes side by side, with their captions below, and give the height where they end."""
    height = scale * max(scene.height for scene in scenes) + 2 * sheet.line
    for column, scene in enumerate(scenes):
        scene.add_to(sheet, np.array([cell * (column + 0.5), top + height / 2]), scale, top)
        if answer:
            scene.add_captions(sheet, cell * column + _EDGE, top + height + 0.3 * sheet.line)
    n_lines = max(len(scene.captions()) for scene in scenes) if answer else 0
    return float(top + height + n_lines * sheet.line)


def _add_key(sheet: Sheet, left: float, top: float, scale: float) -> None:
    sheet.write(left, top, "Key", 1.25, style="bold")
    meanings = [
        "a cluster and its members, beside its id and size",
        "a free trajectory, which is in no cluster",
        "a cluster's flow to itself: it is the same cluster",
        "a large flow to another cluster, and its size",
        "one trajectory on its own",
    ]
    places = np.array([[left + 16, top + (2 + 2 * row) * sheet.line] for row in range(5)])
    for (x, y), meaning in zip(places, meanings, strict=True):
        sheet.write(x + 26, y, meaning)
    colour = cluster_colours(0)
    trio = places[0] + scale * np.array([[-0.5, 0.3], [0.5, 0.3], [0, -0.55]])
    add_outline(sheet, outlines(trio, np.array([0, 3]), MARGIN * scale)[0], colour, scale)
    add_members(sheet, trio, colour, scale)
    add_members(sheet, places[1:2], HOLLOW, scale)
    arrows = (14, colour), (5, FAINT_INK), (1, FAINT_INK)
    for place, (n_members, colour) in zip(places[2:], arrows, strict=True):
        corners = arrow(place - [16, 0], np.add(place, [16, 0]), n_members, scale)
        sheet.areas.append(Area(corners, colour, colour))
