"""The paper's two examples, with sliders."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import ipywidgets as widgets
import pandas as pd

from clustlife_nb.apps.classroom.outcomes import draw_outcomes, outcomes
from clustlife_nb.apps.classroom.parts import Lesson, conditions, picture, row
from clustlife_nb.core.relations.identity import Rules
from clustlife_nb.datasets.layout import Flow, transition
from clustlife_nb.viz import figures


class Example(NamedTuple):
    """A family of scenes: a cluster of some size, and two more sizes that vary."""

    flows: Callable[[int, int, int], list[Flow]]
    labels: tuple[str, str]
    most: Callable[[int], tuple[int, int]]  # The greatest two sizes, given the cluster's.
    n_members: int
    cases: dict[str, tuple[int, int]]


_FIGURE_7 = Example(
    lambda n, x, y: [("A", "B", x), ("A", "A", n - x - y), ("A", "C", y)],
    ("upper group", "lower group"),
    lambda n: (n // 2, n // 2),
    40,
    {"Figure 7(a)": (4, 4), "Figure 7(b)": (14, 13)},
)
_FIGURE_8 = Example(
    lambda n, x, y: [("A", "A", n - x), ("A", "B", x), (None, "B", y)],
    ("members that leave", "free trajectories"),
    lambda n: (n, 6),
    20,
    {"Figure 8(a)": (4, 3), "Figure 8(b)": (10, 3), "Figure 8(c)": (1, 3)},
)


def figure7() -> "Sliders":
    """Figure 7 with sliders: two groups leave a cluster, until C_LEAVE tips into SPLIT.

    >>> lesson = cl.classroom.figure7()
    >>> lesson.x.value = 5
    >>> "SPLIT of cluster 0" in lesson.conditions.value
    True
    """
    return Sliders(_FIGURE_7)


def figure8() -> "Sliders":
    """Figure 8 with sliders: members leave a cluster and meet free trajectories.

    >>> lesson = cl.classroom.figure8()
    >>> lesson.x.value = 1
    >>> "GROUP of cluster 1" in lesson.conditions.value
    True
    """
    return Sliders(_FIGURE_8)


class Sliders(Lesson):
    """A scene, a map of the outcomes for other sizes, and the conditions, all under sliders."""

    def __init__(self, example: Example) -> None:
        self._example, self._held = example, False
        look = {"style": {"description_width": "145px"}, "layout": {"width": "440px"}}
        whole = partial(widgets.IntSlider, **look)
        self.n_members = whole(min=10, max=40, description="cluster at t − 1")
        self.x, self.y = (whole(description=label) for label in example.labels)
        # With a min_cluster of 1, the free trajectories would be clusters.
        self.min_cluster = whole(min=2, max=8, description="min_cluster")
        self.min_shared = widgets.FloatSlider(
            min=0.05, max=1, step=0.05, description="min_shared", **look
        )
        self.count_strays = widgets.Checkbox(description="count_strays", **look)
        self.cases = {name: widgets.Button(description=name) for name in example.cases}
        self.scene, self.outcomes, self.conditions = picture(), picture(), widgets.HTML()

        sizes = self.n_members, self.x, self.y
        thresholds = self.min_cluster, self.min_shared, self.count_strays
        self.view = widgets.VBox(
            [
                row(*self.cases.values()),
                row(widgets.VBox(sizes), widgets.VBox(thresholds)),
                row(self.scene, self.outcomes),
                self.conditions,
            ]
        )
        for control in sizes + thresholds:
            control.observe(self._draw, "value")
        for button in self.cases.values():
            button.on_click(lambda button: self._show_case(button.description))
        self._show_case(next(iter(example.cases)))

    def _show_case(self, name: str) -> None:
        self._held, default = True, Rules()
        self.n_members.value = self._example.n_members
        self.x.max, self.y.max = self._example.most(self.n_members.value)
        self.x.value, self.y.value = self._example.cases[name]
        self.min_cluster.value, self.min_shared.value = default.min_cluster, default.min_shared
        self.count_strays.value = default.count_strays
        self._held = False
        self._draw()

    def _draw(self, _change: Any = None) -> None:
        if self._held:
            return
        example, n_members = self._example, self.n_members.value
        self.x.max, self.y.max = most = example.most(n_members)
        here = self.x.value, self.y.value
        thresholds = {
            "min_cluster": self.min_cluster.value,
            # A slider's 0.8 may be 0.8000000000000002, which 32 of 40 would not reach.
            "min_shared": round(self.min_shared.value, 2),
            "count_strays": self.count_strays.value,
        }
        scene = transition(example.flows(n_members, *here))
        self.conditions.value = conditions(scene, **thresholds)
        self.scene.value = figures.as_svg(figures.scene(scene, **thresholds))
        found = _outcomes(example.flows, n_members, most, **thresholds)
        self.outcomes.value = figures.as_svg(draw_outcomes(found, most, example.labels, here))


@lru_cache(16)
def _outcomes(flows: Any, n_members: int, most: tuple[int, int], **thresholds: Any) -> pd.DataFrame:
    return outcomes(partial(flows, n_members), most, **thresholds)
