"""The classroom as one page. Every picture and verdict is worked out here; its script looks up."""

import gzip
import json
import os
from base64 import b64encode
from collections.abc import Hashable
from dataclasses import replace
from importlib.resources import files
from itertools import islice, product
from string import Template

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D
from tqdm import tqdm

from clustlife_nb.apps.classroom import content
from clustlife_nb.apps.classroom.content import ANSWERS, FIGURE_7, FIGURE_8, Example
from clustlife_nb.apps.classroom.outcomes import cursor, outcome_map
from clustlife_nb.core.kernel import Array
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.io.write import whole_file
from clustlife_nb.progress import PROGRESS
from clustlife_nb.reporting.working import Working
from clustlife_nb.viz.shapes.palette import MARKS
from clustlife_nb.viz.shapes.sheet import Area, Sheet

# The page holds a state for each setting of its sliders, so they have fewer than a notebook's.
THRESHOLDS: dict[str, list[float]] = {
    "min_cluster": [2, 3, 4, 5],
    "min_shared": [percent / 100 for percent in range(50, 101, 5)],
    "count_strays": [False, True],
}
_QUIZ_ROUNDS = 5


def write_lessons(path: str | os.PathLike[str], *, seed: int = 0) -> None:
    """Write the Figure 7 and 8 sliders, the tour and the quiz as one HTML file.

    The file needs no Python and no network. It fits a phone, and works with the keyboard alone.

    Parameters
    ----------
    path : path
        The file to write.
    seed : int, default 0
        Chooses the quiz's 60 questions.

    See Also
    --------
    figure7, figure8, tour, quiz : The same lessons in a notebook.

    Examples
    --------
    >>> from pathlib import Path
    >>> cl.classroom.write_lessons("lessons.html")
    >>> Path("lessons.html").stat().st_size < 5_000_000
    True
    """
    with whole_file(path) as draft:
        pool = _Pool()
        lessons = {
            "figure7": _sliders(FIGURE_7, pool),
            "figure8": _sliders(FIGURE_8, pool),
            "tour": {name: _stop(name, pool) for name in DEFINITIONS},
            "quiz": _quiz(seed, pool),
            "size": [content.WIDTH, content.HEIGHT],
            "marks": {name: _marker(name) for name in DEFINITIONS},
            "pool": pool.values,
        }
        packed = gzip.compress(json.dumps(lessons, separators=(",", ":")).encode(), 6, mtime=0)
        html, script = (
            files(__package__).joinpath(name).read_text("utf-8")
            for name in ("page.html", "page.js")
        )
        page = Template(html).substitute(lessons=b64encode(packed).decode(), script=script)
        draft.write_text(page, "utf-8")


class _Pool:
    """Keeps each value once. A tuple is kept as the places of its parts."""

    def __init__(self) -> None:
        self.values: list[object] = []
        self._places: dict[Hashable, int] = {}

    def __call__(self, value: Hashable) -> int:
        if value not in self._places:
            self.values.append(list(map(self, value)) if isinstance(value, tuple) else value)
            self._places[value] = len(self.values) - 1
        return self._places[value]


def _sliders(example: Example, pool: _Pool) -> dict[str, object]:
    """States run through the sizes, and for each pair through the thresholds, the last fastest."""
    n, default = example.n_members, Rules()
    sizes = [list(range(most + 1)) for most in example.most(n)]
    settings = [
        Rules(int(least), share, bool(strays))
        for least, share, strays in product(*THRESHOLDS.values())
    ]
    pairs = tqdm(list(product(*sizes)), example.title, **PROGRESS)
    usual = [getattr(default, name) for name in THRESHOLDS]
    return {
        "controls": dict(zip(example.labels, sizes, strict=True)) | THRESHOLDS,
        "cases": {name: [*pair, *usual] for name, pair in example.cases.items()},
        "states": [state for pair in pairs for state in _states(example, pair, settings, pool)],
        "maps": [pool(_svg(outcome_map(example, n, rules))) for rules in settings],
        "cursors": [pool(_path(cursor(example, n, *pair))) for pair in product(*sizes)],
    }


def _states(
    example: Example, sizes: tuple[int, ...], settings: list[Rules], pool: _Pool
) -> list[int]:
    """Give a scene's state under each of the settings. Most settings differ in no verdict."""
    flows = example.flows(example.n_members, *sizes)
    tested: dict[Rules, Working] = {}
    outcomes: dict[Hashable, tuple[Working, Hashable]] = {}
    pictures: dict[Hashable, Hashable] = {}
    states = []
    for rules in settings:
        # The numbers in the identity test do not depend on min_shared.
        if (others := replace(rules, min_shared=1)) not in tested:
            tested[others] = content.worked(flows, others)
        large = tested[others].large_flows
        same = tuple(bool(flow.evidence.same(rules)) for flow in large)
        if (key := (rules.min_cluster, same)) not in outcomes:
            working = content.worked(flows, rules)
            if (look := (working.ids.tobytes(), len(large))) not in pictures:
                pictures[look] = _svg(content.picture(working))
            relations = tuple(map(working.finding, working.events))
            deciding = tuple(content.deciding(example, working))
            outcomes[key] = working, (pictures[look], deciding, relations)
        working, outcome = outcomes[key]
        identity = tuple(
            flow._replace(ids=tracked.ids).finding(rules)
            for flow, tracked in zip(large, working.large_flows, strict=True)
        )
        states.append(pool((outcome, identity)))
    return states


def _stop(name: str, pool: _Pool) -> int:
    working, heading, text, findings = content.stop(name)
    return pool((_svg(content.picture(working)), heading, text, tuple(findings)))


def _quiz(seed: int, pool: _Pool) -> dict[str, object]:
    asked = []
    for question in islice(
        content.questions(np.random.default_rng(seed)), _QUIZ_ROUNDS * len(ANSWERS)
    ):
        pictures = [
            _svg(content.picture(question.working, answer=shown)) for shown in (False, True)
        ]
        markings = tuple(
            (text, tuple(findings)) for text, findings in map(question.marking, ANSWERS)
        )
        asked.append(pool((*pictures, question.prompt, question.relation, markings)))
    return {"answers": ANSWERS, "questions": asked}


def _svg(sheet: Sheet) -> Hashable:
    """Give a sheet's areas, dots and texts, with their numbers as SVG takes them."""
    dots = [
        (_numbers(places), _numbers(np.array([size, width])), fill, edge, relation)
        for places, size, fill, edge, width, _, relation in sheet.dots
    ]
    texts = [
        (_numbers(np.array([x, y, size])), text, align, style, colour)
        for x, y, text, size, align, style, colour in sheet.texts
    ]
    return tuple(map(_path, sheet.areas)), tuple(dots), tuple(texts)


def _path(area: Area) -> Hashable:
    return _numbers(area.corners), area.fill, area.edge, f"{area.line_width:.1f}"


def _marker(relation: str) -> str:
    """Give the corners of a relation's mark, 100 pixels wide."""
    marker = MarkerStyle(MARKS[relation].matplotlib)
    large = marker.get_transform() + Affine2D().scale(100, -100)
    return _numbers(np.asarray(marker.get_path().to_polygons(large)[0]))


def _numbers(array: Array) -> str:
    return " ".join(map(str, array.round(1).ravel().tolist()))
