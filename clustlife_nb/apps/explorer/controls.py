"""The sliders for the settings."""

from dataclasses import replace
from typing import Any

import panel as pn
import xarray as xr

from clustlife_nb.analysis.tuning import suggest_eps
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.dataset.settings import MOTION, Settings, settings_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.parts import round_below

_CLEAR = ".bk-input { background: none; }"


_NAMES = "eps", "min_cluster", "min_shared", "count_strays", "window", "error_radius"


def first_settings(ds: xr.Dataset) -> Settings:
    """Give what the Dataset was made with; for one without clusters, what to start from."""
    own = replace(settings_of(ds), estimator=None)  # It has no slider, so its clusters stay.
    if "cluster" in ds:
        return own if axes_of(ds) else replace(own, eps=None)
    min_cluster = int(ds.attrs.get("suggested_min_cluster", own.min_cluster))
    min_cluster = min(min_cluster, max(ds.sizes["trajectory"], 2))
    eps = float(ds.attrs.get("suggested_eps") or suggest_eps(ds, min_cluster))
    return replace(own, eps=eps, min_cluster=min_cluster)


class Controls:
    """Widgets for the settings that users change most. The others stay as they are."""

    def __init__(self) -> None:
        look = {"width": 160, "margin": (6, 12, 4, 12)}
        length = {"fixed_start": 0, "format": "0[.][000000]", **look}
        length["width"] = 190
        self.eps = pn.widgets.EditableFloatSlider(**length)
        look["margin"] = (7, 12, 4, 12)
        self.min_cluster = pn.widgets.IntSlider(label="min_cluster", start=1, end=20, **look)
        self.min_shared = pn.widgets.FloatSlider(label="min_shared", start=0.05, step=0.05, **look)
        self.count_strays = pn.widgets.Checkbox(label="count_strays", margin=(16, 12, 4, 12))
        self.window = pn.widgets.IntSlider(label="smooth (ticks)", end=20, **look)
        self.error_radius = pn.widgets.EditableFloatSlider(**length)
        for slider in self.eps, self.error_radius:
            (field,) = slider.select(pn.widgets.FloatInput)
            field.param.update(width=80, stylesheets=[*field.stylesheets, _CLEAR])
        self.widgets = [getattr(self, name) for name in _NAMES]
        for name, widget in zip(_NAMES, self.widgets, strict=True):
            widget.css_classes = [name]  # To find it by in a page.

    def start_from(self, ds: xr.Dataset, own: Settings) -> None:
        """Show a Dataset's own settings, on scales that suit it."""
        self._own = own
        reach = own.eps or own.error_radius or 50
        step = round_below(reach / 20)
        for name, low, high in ("eps", step, 4 * reach), ("error_radius", 0, 2 * reach):
            value = getattr(own, name) or low
            getattr(self, name).param.update(
                label=theme.length_label(ds, name),
                start=min(low, value),
                end=max(high, value),
                step=step,
                value=value,
            )
        self.min_cluster.param.update(end=max(20, own.min_cluster), value=own.min_cluster)
        self.min_shared.param.update(start=min(0.05, own.min_shared), value=own.min_shared)
        window = max((each for each in own.windows if isinstance(each, int)), default=0)
        self.window.param.update(end=max(20, window), value=window)
        self.count_strays.value = own.count_strays
        # Clusters that DBSCAN did not make cannot be made again here.
        self.eps.visible = own.eps is not None
        self.min_cluster.disabled = own.eps is None
        self.window.disabled = own.eps is None and window > 0
        self.error_radius.visible = bool(axes_of(ds))
        self._first = [widget.value for widget in self.widgets]

    def settings(self) -> Settings:
        """Give the Dataset's own settings, but for the widgets that were moved."""
        # A slider's 0.8 may be 0.8000000000000002, which 32 of 40 would not reach.
        moved: dict[str, Any] = {
            name: float(f"{widget.value:.12g}") if isinstance(widget.value, float) else widget.value
            for name, widget, first in zip(_NAMES, self.widgets, self._first, strict=True)
            if widget.value != first
        }
        if (window := moved.pop("window", None)) is not None:
            moved["windows"] = (window,) if window else ()
        if moved.get("error_radius") == 0:
            moved |= dict.fromkeys(MOTION)
        return replace(self._own, **moved)
