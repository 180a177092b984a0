"""What the lessons share."""

from typing import Any

import ipywidgets as widgets

from clustlife_nb.reporting.explain import explain
from clustlife_nb.tracking.detect import detect


class Lesson:
    """Shows its `view` when it is the last thing in a cell."""

    view: Any

    def _repr_mimebundle_(self, **options: Any) -> Any:
        return self.view._repr_mimebundle_(**options)


def picture() -> Any:
    """A place for a figure, of a fixed size so that nothing jumps when the figure changes."""
    layout = {"width": "440px", "height": "400px", "object_fit": "contain", "margin": "4px 8px"}
    return widgets.Image(format="svg+xml", layout=layout | {"object_position": "top"})


def row(*children: Any) -> Any:
    """Widgets side by side, or below each other in a narrow window."""
    return widgets.HBox(children, layout={"flex_flow": "row wrap", "align_items": "flex-start"})


def conditions(scene: Any, cluster: int | None = None, **thresholds: Any) -> str:
    """The working for a scene of two ticks, as HTML."""
    ds = detect(scene, scene.attrs["suggested_eps"], **thresholds)
    return explain(ds, 1, cluster)._repr_html_()
