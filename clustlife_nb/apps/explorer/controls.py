"""The sliders for the settings."""

from dataclasses import replace
from typing import Any

import numpy as np
import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.look import WIDE, small
from clustlife_nb.datamodel.schema import axes_of, kept_names, length_units
from clustlife_nb.datamodel.settings import MOTION, NEIGHBOUR_RULES, Settings, settings_of
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.inference.tuning import suggest_eps
from clustlife_nb.viz.shapes.scales import length_label, round_below, with_units

_SLIDERS = "eps", "min_cluster", "min_shared", "count_strays", "window", "error_radius"
_FIELD = ".bk-input { background: none; min-height: 0; height: 18px; padding: 0 0 0 4px; }"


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
        look = {"width": 100, "margin": (2, 9, 2, 11)}
        length = look | {"fixed_start": 0, "format": "0[.][000000]", "width": 160}
        self.eps = pn.widgets.EditableFloatSlider(**length)
        self.min_cluster = pn.widgets.IntSlider(label="min_cluster", start=1, **look)
        self.min_shared = pn.widgets.FloatSlider(label="min_shared", step=0.05, **look)
        self.count_strays = pn.widgets.Checkbox(label="count_strays", margin=(12, 4))
        self.window = pn.widgets.IntSlider(label="smooth (ticks)", **look)
        self.error_radius = pn.widgets.EditableFloatSlider(**length)
        for slider in self.eps, self.error_radius:
            (field,) = slider.select(pn.widgets.FloatInput)
            field.param.update(width=65, stylesheets=[*field.stylesheets, _FIELD])
        self.by = small(pn.widgets.MultiChoice(label="by (same value)", width=240))
        self.where = small(pn.widgets.Select(label="where (true)", width=130))
        self.min_contact = small(
            pn.widgets.IntInput(label="min_contact (ticks)", start=1, width=120)
        )
        self.max_relative_speed = small(pn.widgets.FloatInput(placeholder="no limit", width=170))
        self.widgets = {name: getattr(self, name) for name in (*_SLIDERS, *NEIGHBOUR_RULES)}
        for name, widget in self.widgets.items():
            widget.css_classes = [name]  # To find it by in a page.
        rules = pn.FlexBox(
            *map(self.widgets.get, NEIGHBOUR_RULES), margin=(0, 6), visible=False, **WIDE
        )
        self.toggle = small(pn.widgets.Toggle(label="Neighbour rules"))
        self.toggle.link(rules, value="visible")
        self.layout = pn.Column(pn.FlexBox(*map(self.widgets.get, _SLIDERS), **WIDE), rules, **WIDE)

    def start_from(self, ds: xr.Dataset, first: Settings, now: Settings) -> None:
        """Show the settings `now`, on scales that suit those that the data came with."""
        reach = first.eps or first.error_radius or 50
        step = round_below(reach / 20)
        for name, low, high in ("eps", step, 4 * reach), ("error_radius", 0, 2 * reach):
            value = getattr(now, name) or low
            # The value goes first, or the browser would clamp the old one and send that back.
            self.widgets[name].value = value
            self.widgets[name].param.update(
                label=length_label(ds, name), start=min(low, value), end=max(high, value), step=step
            )
        self.min_cluster.param.update(end=max(20, now.min_cluster), value=now.min_cluster)
        self.min_shared.param.update(start=min(0.05, now.min_shared), value=now.min_shared)
        window = max((each for each in now.windows if isinstance(each, int)), default=0)
        self.window.param.update(end=max(20, window), value=window)
        self.count_strays.value = now.count_strays
        # Clusters that DBSCAN did not make cannot be made again here.
        self.eps.visible = first.eps is not None
        self.min_cluster.disabled = first.eps is None
        self.window.disabled = first.eps is None and bool(first.windows)
        self.error_radius.visible = bool(axes_of(ds))
        self._show_rules(ds, first, now)
        self._start = now, {name: widget.value for name, widget in self.widgets.items()}

    def settings(self) -> Settings:
        """Give the settings that were shown at the start, but for the widgets that were moved."""
        settings, values = self._start
        moved: dict[str, Any] = {}
        for name, widget in self.widgets.items():
            if (value := widget.value) != values[name]:
                # A slider's 0.8 may be 0.8000000000000002, which 32 of 40 would not reach.
                moved[name] = float(f"{value:.12g}") if isinstance(value, float) else value
        if (window := moved.pop("window", None)) is not None:
            moved["windows"] = (window,) if window else ()
        if moved.get("error_radius") == 0:
            moved |= dict.fromkeys(MOTION)
        moved |= {
            name: moved[name] or getattr(Settings, name) for name in moved.keys() & NEIGHBOUR_RULES
        }
        return replace(settings, **moved)

    def _show_rules(self, ds: xr.Dataset, first: Settings, now: Settings) -> None:
        by = np.atleast_1d(now.by or []).tolist()
        own = [*np.atleast_1d(first.by or []).tolist(), *filter(None, [first.where])]
        names = list(dict.fromkeys([*kept_names(ds), *own, "moving"]))
        conditions = [name for name in names if name == "moving" or ds[name].dtype.kind in "biuf"]
        self.by.param.update(options=names, value=by)
        self.where.param.update(options=["", *conditions], value=now.where or "")
        self.min_contact.value = now.min_contact
        unit = f"{length_units(ds)}/s" if has_datetimes(ds) and length_units(ds) else ""
        self.max_relative_speed.param.update(
            label=with_units("max_relative_speed", unit), value=now.max_relative_speed
        )
        is_used = any(getattr(now, name) != getattr(Settings, name) for name in NEIGHBOUR_RULES)
        self.toggle.param.update(value=is_used, visible=first.eps is not None)
