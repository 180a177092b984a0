"""Scenes as the panels of a diagram: alone, in a row as in Figures 7 and 8, or in a grid."""

import textwrap

import numpy as np

from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.viz.shapes.diagram import Area, Diagram
from clustlife_nb.viz.shapes.outlines import outlines
from clustlife_nb.viz.shapes.palette import FAINT_INK, cluster_colours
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
_NARROWEST = 22.0  # In the placement's unit. A smaller scene is not enlarged to fill its cell.


def row(
    scenes: list[Transition], width: float, font: float, *, answer: bool = True, title: str = ""
) -> Diagram:
    """Put scenes side by side, each under a title that says what happened."""
    diagram, cell = Diagram(width, font), width / len(scenes)
    titles = _add_titles(diagram, scenes, answer, title)
    diagram.height = _add_scenes(
        diagram, scenes, cell, _scale(diagram, scenes, cell), titles, answer
    )
    for column in range(1, len(scenes)):
        diagram.rule(cell * column - 2, 0.4 * diagram.line, cell * column - 2, diagram.height)
    return diagram


def fitted(
    scene: Transition,
    width: float,
    height: float,
    font: float,
    *,
    answer: bool = True,
    title: str = "",
) -> Diagram:
    """Fit one scene into a diagram of a fixed size, so that a lesson keeps still."""
    diagram = Diagram(width, font, height)
    top = _add_titles(diagram, [scene], answer, title) - 0.4 * diagram.line
    room = height - top - (2 + max(len(scene.captions()), 3)) * diagram.line
    scale = min(_scale(diagram, [scene], width), room / scene.height)
    scene.add_to(diagram, np.array([width / 2, top + diagram.line + room / 2]), scale, top)
    if answer:
        scene.add_captions(diagram, _EDGE, top + room + 2.2 * diagram.line)
    return diagram


def grid(scenes: dict[str, Transition], width: float, font: float) -> Diagram:
    """Put a scene for each relation in four columns, with a key."""
    diagram, cell, names = Diagram(width, font), width / 4, list(scenes)
    scale = _scale(diagram, list(scenes.values()), cell)
    for first in range(0, len(names), 4):
        y = diagram.height + 1.2 * diagram.line
        for column, name in enumerate(names[first : first + 4]):
            left = cell * column + _EDGE
            holds = any(event.relation.name == name for event in scenes[name].events)
            diagram.marks(np.array([[left + 4, y]]), name, 8.4)
            diagram.write(left + 13, y, name if holds else f"not {name}", 1.25, style="bold")
            for n, text in enumerate(textwrap.wrap(DEFINITIONS[name].meaning, 33)):
                diagram.write(left, y + (1.05 + 0.85 * n) * diagram.line, text)
        shown = [scenes[name] for name in names[first : first + 4]]
        diagram.height = (
            _add_scenes(diagram, shown, cell, scale, y + 3.2 * diagram.line) + 0.4 * diagram.line
        )
        diagram.rule(_EDGE, diagram.height, width - _EDGE, diagram.height)
    _add_key(diagram, 2.25 * cell, y, scale)
    diagram.height += 0.3 * diagram.line
    return diagram


def thresholds(rules: Rules) -> str:
    """State the settings that a picture depends on."""
    strays = ", strays counted" if rules.count_strays else ""
    return f"min_cluster = {rules.min_cluster}, min_shared = {rules.min_shared:g}{strays}"


def with_thresholds(diagram: Diagram, rules: Rules) -> Diagram:
    """State the thresholds at the foot of a diagram."""
    y = diagram.height + 0.6 * diagram.line
    diagram.write(diagram.width - _EDGE, y, thresholds(rules), align="right", colour=FAINT_INK)
    diagram.height += 1.4 * diagram.line
    return diagram


def _scale(diagram: Diagram, scenes: list[Transition], cell: float) -> float:
    """Find the one scale that fits each scene and its labels into a cell."""
    return (cell - 5.6 * diagram.font) / max(_NARROWEST, *(scene.width for scene in scenes))


def _add_titles(diagram: Diagram, scenes: list[Transition], answer: bool, given: str) -> float:
    titles = [given or (headline(scene.events) if answer else "") for scene in scenes]
    if len(scenes) > 1:
        titles = [f"({part})  {title}" for part, title in zip("abc", titles, strict=False)]
    # Long titles shrink to stay in their cells.
    cell = diagram.width / len(scenes)
    size = min(1.15, 0.9 * cell / diagram.font / (0.7 * max(map(len, titles)) + 1))
    for column, title in enumerate(titles):
        diagram.write(cell * column + _EDGE, diagram.line, title, size, style="bold")
    return 2.6 * diagram.line


def _add_scenes(
    diagram: Diagram,
    scenes: list[Transition],
    cell: float,
    scale: float,
    top: float,
    answer: bool = True,
) -> float:
    """Add scenes side by side, with their captions below, and give the height where they end."""
    height = scale * max(scene.height for scene in scenes) + 2 * diagram.line
    for column, scene in enumerate(scenes):
        scene.add_to(diagram, np.array([cell * (column + 0.5), top + height / 2]), scale, top)
        if answer:
            scene.add_captions(diagram, cell * column + _EDGE, top + height + 0.3 * diagram.line)
    n_lines = max(len(scene.captions()) for scene in scenes) if answer else 0
    return float(top + height + n_lines * diagram.line)


def _add_key(diagram: Diagram, left: float, top: float, scale: float) -> None:
    diagram.write(left, top, "Key", 1.25, style="bold")
    meanings = [
        "a cluster and its members, beside its id and size",
        "a free trajectory, which is in no cluster",
        "a cluster's flow to itself: it is the same cluster",
        "a large flow to another cluster, and its size",
        "one trajectory on its own",
    ]
    places = np.array([[left + 16, top + (2 + 2 * row) * diagram.line] for row in range(5)])
    for (x, y), meaning in zip(places, meanings, strict=True):
        diagram.write(x + 26, y, meaning)
    colour = cluster_colours(0)
    trio = places[0] + scale * np.array([[-0.5, 0.3], [0.5, 0.3], [0, -0.55]])
    add_outline(diagram, outlines(trio, np.array([0, 3]), MARGIN * scale)[0], colour, scale)
    add_members(diagram, trio, colour, scale)
    add_members(diagram, places[1:2], HOLLOW, scale)
    arrows = (14, colour), (5, FAINT_INK), (1, FAINT_INK)
    for place, (n_members, colour) in zip(places[2:], arrows, strict=True):
        corners = arrow(place - [16, 0], np.add(place, [16, 0]), n_members, scale)
        diagram.areas.append(Area(corners, colour, colour))
