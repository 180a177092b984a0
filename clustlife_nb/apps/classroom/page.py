"""The classroom as one page. Every picture and verdict is worked out here; its script looks up."""

import gzip
import json
import os
from base64 import b64encode
from collections.abc import Hashable, Iterator
from functools import cache, lru_cache, partial
from importlib.resources import files
from itertools import islice, product
from string import Template

import numpy as np
from tqdm import tqdm

from clustlife_nb.apps.classroom import content, svg
from clustlife_nb.apps.classroom.content import ANSWERS, FIGURE_7, FIGURE_8, Example
from clustlife_nb.apps.classroom.outcomes import cursor, outcome_map
from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.core.relations.identity import Evidence, Rules
from clustlife_nb.core.seen.steps import see
from clustlife_nb.io.write import whole_file
from clustlife_nb.progress import PROGRESS
from clustlife_nb.reporting.findings import Finding, LargeFlow
from clustlife_nb.reporting.working import Working

# The page holds a state for each setting of its sliders, so they have fewer than a notebook's.
THRESHOLDS: dict[str, list[float]] = {
    "min_cluster": [2, 3, 4, 5],
    "min_shared": [percent / 100 for percent in range(50, 101, 5)],
    "count_strays": [False, True],
}
_QUIZ_ROUNDS = 5


_Counts = tuple[int, ...]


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
    >>> cl.classroom.write_lessons("lessons.html")  # doctest: +SKIP
    >>> Path("lessons.html").stat().st_size < 5_000_000  # doctest: +SKIP
    True
    """
    with whole_file(path) as draft:
        pool = _Pool()
        lessons = {
            "figure7": _sliders(FIGURE_7, pool),
            "figure8": _sliders(FIGURE_8, pool),
            "tour": {name: _stop(name, pool) for name in DEFINITIONS},
            "quiz": _quiz(seed, pool),
            "pool": pool.values,
        }
        packed = gzip.compress(json.dumps(lessons, separators=(",", ":")).encode(), 6, mtime=0)
        html, script = (
            files(__package__).joinpath(name).read_text("utf-8")
            for name in ("page.html", "page.js")
        )
        page = Template(html).substitute(
            lessons=b64encode(packed).decode(), script=script, frame=svg.FRAME
        )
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
        "maps": [pool(svg.elements(outcome_map(example, n, rules))) for rules in settings],
        "cursors": [pool(svg.polygon(cursor(example, n, *pair))) for pair in product(*sizes)],
    }


def _states(
    example: Example, sizes: tuple[int, ...], settings: list[Rules], pool: _Pool
) -> Iterator[int]:
    """Give a scene's state under each of the settings. Most settings differ in no verdict."""
    flows = example.flows(example.n_members, *sizes)
    pictures: dict[Hashable, Hashable] = {}
    outcomes: dict[Hashable, tuple[Hashable, list[_Counts]]] = {}
    worked = cache(partial(content.worked, flows))

    @cache
    def numbers(least: int, strays: bool) -> list[tuple[_Counts, _Counts]]:
        """Give those in each identity test. They depend on neither min_shared nor the ids."""
        working = worked(Rules(least, THRESHOLDS["min_shared"][0]))
        if strays:
            working = Working(see(working.frames, Rules(least, count_strays=True)), working.names)
        large = working.large_flows
        return [(tuple(map(int, seen[:4])), tuple(ends)) for seen, _, ends in large]

    for rules in settings:
        least, tests = rules.min_cluster, numbers(rules.min_cluster, rules.count_strays)
        key = least, *(_is_same(seen, least, rules.min_shared) for seen, _ in tests)
        if key not in outcomes:
            working = worked(rules)
            if (look := (working.ids.tobytes(), len(tests))) not in pictures:
                pictures[look] = svg.elements(content.picture(working))
            relations = tuple(map(working.finding, working.events))
            deciding = tuple(relations[k] for k in content.deciding(example, working))
            ids = [tuple(flow.ids) for flow in working.large_flows]
            outcomes[key] = (pictures[look], deciding, relations), ids
        outcome, ids = outcomes[key]
        identity = (
            _identity(*test, ends, least, rules.min_shared)
            for test, ends in zip(tests, ids, strict=True)
        )
        yield pool((outcome, tuple(identity)))


@lru_cache(2**16)
def _is_same(seen: _Counts, least: int, share: float) -> bool:
    return all(_evidence(seen).test(Rules(least, share)))


@lru_cache(2**16)
def _identity(seen: _Counts, sizes: _Counts, ids: _Counts, least: int, share: float) -> Finding:
    return LargeFlow(_evidence(seen), list(ids), list(sizes)).finding(Rules(least, share))


def _evidence(seen: _Counts) -> Evidence:
    return Evidence(*map(np.asarray, (*seen, np.nan)))


def _stop(name: str, pool: _Pool) -> int:
    picture, heading, text, findings = content.stop(name)
    return pool((svg.elements(picture), heading, text, tuple(findings)))


def _quiz(seed: int, pool: _Pool) -> dict[str, object]:
    asked = []
    for question in islice(
        content.questions(np.random.default_rng(seed)), _QUIZ_ROUNDS * len(ANSWERS)
    ):
        pictures = [svg.elements(question.picture(answer=shown)) for shown in (False, True)]
        markings = tuple(
            (text, tuple(findings)) for text, findings in map(question.marking, ANSWERS)
        )
        asked.append(pool((*pictures, question.prompt, question.relation, markings)))
    return {"answers": ANSWERS, "questions": asked}
