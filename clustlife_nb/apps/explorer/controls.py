"""The sliders for the settings."""

from typing import Any

import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.recipe import Settings
from clustlife_nb.dataset.schema import axes_of
from clustlife_nb.viz import theme
from clustlife_nb.viz.plots.parts import round_below

_CLEAR = ".bk-input { background: none; }"


class Controls:
    """A widget for each of the Settings, under the same name."""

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
        self.widgets: list[Any] = [getattr(self, name) for name in Settings._fields]
        for name, widget in zip(Settings._fields, self.widgets, strict=True):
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
        self.window.param.update(end=max(20, own.window), value=own.window)
        self.count_strays.value = own.count_strays
        # Clusters that DBSCAN did not make cannot be made again here.
        self.eps.visible = own.eps is not None
        self.min_cluster.disabled = own.eps is None
        self.window.disabled = own.eps is None and own.window > 0
        self.error_radius.visible = bool(axes_of(ds))

    def settings(self) -> Settings:
        values = [widget.value for widget in self.widgets]
        # A slider's 0.8 may be 0.8000000000000002, which 32 of 40 would not reach.
        wanted = Settings._make(
            float(f"{value:.12g}") if isinstance(value, float) and value != own else value
            for value, own in zip(values, self._own, strict=True)
        )
        return wanted._replace(eps=None) if self._own.eps is None else wanted
