"""The paper's two examples, with sliders."""

from functools import partial

import ipywidgets as widgets

from clustlife_nb.apps.classroom.content import (
    FIGURE_7,
    FIGURE_8,
    Example,
    deciding,
    picture,
    worked,
)
from clustlife_nb.apps.classroom.outcomes import cursor, outcome_map
from clustlife_nb.apps.classroom.parts import Lesson, columns, drawn, frame, halves, row
from clustlife_nb.apps.classroom.svg import elements, image, polygon
from clustlife_nb.core.relations.identity import Rules

_SLIDER_WIDTH = 380  # The least, in pixels. Its name and its value take 230 of them.


def figure7() -> "Sliders":
    """Teach Figure 7: two groups leave a cluster, until C_LEAVE tips into SPLIT.

    Returns
    -------
    Sliders
        A lesson, which shows itself as the last line of a notebook cell.

    See Also
    --------
    clustlife_nb.figures.figure7 : The figure for print.

    Examples
    --------
    >>> lesson = cl.classroom.figure7()
    >>> lesson.x.value = 5
    >>> "SPLIT of cluster 0" in lesson.conditions.value
    True
    """
    return Sliders(FIGURE_7)


def figure8() -> "Sliders":
    """Teach Figure 8: members leave a cluster and meet free trajectories, in a DETACH or a GROUP.

    Returns
    -------
    Sliders
        A lesson, which shows itself as the last line of a notebook cell.

    See Also
    --------
    clustlife_nb.figures.figure8 : The figure for print.

    Examples
    --------
    >>> lesson = cl.classroom.figure8()
    >>> lesson.x.value = 1
    >>> "GROUP of cluster 1" in lesson.conditions.value
    True
    """
    return Sliders(FIGURE_8)


class Sliders(Lesson):
    """A scene, a map of the outcomes for other sizes, and the conditions, all under sliders."""

    def __init__(self, example: Example) -> None:
        self._example, self._held = example, False
        look = {"style": {"description_width": "135px"}, "layout": {"width": "auto"}}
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
        self.scene, self.outcomes = frame(), frame()
        self.conditions, self.rest = widgets.HTML(), widgets.HTML()
        # A widget of its own, which stays open while its text changes.
        folded = widgets.Accordion([self.rest], selected_index=None, layout={"max_width": "900px"})
        folded.set_title(0, "The rest of the working")

        sizes = self.n_members, self.x, self.y
        thresholds = self.min_cluster, self.min_shared, self.count_strays
        controls = halves(widgets.VBox(sizes), widgets.VBox(thresholds), least=_SLIDER_WIDTH)
        pictures = halves(self.scene, self.outcomes)
        self.view = widgets.VBox(
            [row(*self.cases.values()), controls, pictures, self.conditions, folded]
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

    def _draw(self, _change: object = None) -> None:
        if self._held:
            return
        example, n_members = self._example, self.n_members.value
        self.x.max, self.y.max = example.most(n_members)
        sizes = self.x.value, self.y.value
        # A slider's 0.8 may be 0.8000000000000002, which 32 of 40 would not reach.
        min_shared = round(self.min_shared.value, 2)
        rules = Rules(self.min_cluster.value, min_shared, self.count_strays.value)
        working = worked(example.flows(n_members, *sizes), rules)
        identity, others = working.identity(), list(map(working.finding, working.events))
        answer = list(map(others.pop, deciding(example, working)))
        self.conditions.value = columns(identity[:1], answer)
        self.rest.value = columns(identity[1:], others)
        self.scene.value = drawn(picture(working))
        marked = polygon(cursor(example, n_members, *sizes))
        self.outcomes.value = image(*elements(outcome_map(example, n_members, rules)), marked)
