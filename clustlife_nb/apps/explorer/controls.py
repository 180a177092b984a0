"""The sliders and fields for the settings."""

import panel as pn

from clustlife_nb.apps.explorer.look import WIDE, Text, about, small, unlabelled
from clustlife_nb.apps.explorer.state import RULES, State
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.apps.explorer.upload import typed
from clustlife_nb.datamodel.schema import axes_of, length_units
from clustlife_nb.datamodel.time_axis import has_datetimes
from clustlife_nb.viz.shapes.scales import length_label, round_below, with_units

_LENGTHS = "eps", "error_radius"  # Each has a slider and a field.
_SLIDERS = "eps", "min_cluster", "min_shared", "count_strays", "smooth", "error_radius"


class Controls:
    """Widgets for the settings that users change most. The others stay as they are."""

    def __init__(self, store: Store) -> None:
        look = {"width": 100, "margin": (2, 9, 2, 11)}
        self.eps = pn.widgets.FloatSlider(show_value=False, **look)
        self.min_cluster = pn.widgets.IntSlider(label="min_cluster", start=1, **look)
        self.min_shared = pn.widgets.FloatSlider(label="min_shared", step=0.05, **look)
        self.count_strays = pn.widgets.Checkbox(label="count_strays", margin=(12, 4))
        self.smooth = pn.widgets.IntSlider(label="smooth (ticks)", **look)
        self.error_radius = pn.widgets.FloatSlider(show_value=False, **look)
        self.by = pn.widgets.CheckBoxGroup(inline=True, margin=(0, 8))
        self.where = small(pn.widgets.Select(label="where (true)", width=130))
        self.fields = {
            name: unlabelled(pn.widgets.TextInput(label=name, width=56, align="center"))
            for name in _LENGTHS
        } | {
            "outer_eps": small(pn.widgets.TextInput(placeholder="as eps", width=100)),
            "min_contact": small(pn.widgets.TextInput(label="min_contact (ticks)", width=120)),
            "max_relative_speed": small(pn.widgets.TextInput(placeholder="no limit", width=170)),
        }
        names = *_SLIDERS, "by", "where"
        self._widgets = {name: getattr(self, name) for name in names}
        for name, widget in *self._widgets.items(), *self.fields.items():
            store.watch(widget, State.set_setting, name)

        parts = self._widgets | self.fields
        parts |= {name: pn.Row(self._widgets[name], self.fields[name]) for name in _LENGTHS}
        parts["by"] = pn.Column(Text(value="by (same value)", width=120, sizing_mode=None), self.by)
        self._parts = {name: about(name, part) for name, part in parts.items()}
        self._rules = pn.FlexBox(*map(parts.get, RULES), margin=(0, 6), **WIDE)
        self.toggle = small(pn.widgets.Toggle(label="Neighbour rules", align="center"))
        store.watch(self.toggle, State.set, "shows_rules")
        sliders = pn.FlexBox(*map(parts.get, _SLIDERS), self.toggle, align_items="center", **WIDE)
        self.layout = pn.Column(sliders, self._rules, **WIDE)

    def show(self, state: State, before: State | None) -> None:
        """Show the settings as they were given, on scales that suit the data."""
        data, values = state.data, state.data.values(state.settings)
        ds, first = data.ds, data.first
        # Clusters that DBSCAN did not make cannot be made again here.
        can_detect = first.eps is not None
        self.toggle.param.update(value=state.shows_rules, visible=can_detect)
        self._rules.visible = state.shows_rules and can_detect
        if not state.differs(before, "data", "settings"):
            return
        for name, field in self.fields.items():
            value = values[name]
            field.value = f"{value:.12g}" if isinstance(value, float) else str(value)
        reach = first.eps or first.error_radius or 50
        step = round_below(reach / 20)
        for name, low, high in ("eps", step, 4 * reach), ("error_radius", 0, 2 * reach):
            length = typed(str(values[name]))
            _slide(self._widgets[name], low if isinstance(length, str) else length, low, high)
            self._widgets[name].param.update(label=length_label(ds, name), step=step)
        _slide(self.min_cluster, values["min_cluster"], 1, max(20, first.min_cluster))
        _slide(self.min_shared, values["min_shared"], 0.05, 1)
        _slide(self.smooth, values["smooth"], 0, 20)
        self.count_strays.value = values["count_strays"]
        self.by.param.update(options=data.attributes, value=values["by"])
        self.where.param.update(options=["", *data.conditions], value=values["where"])
        unit = f"{length_units(ds)}/s" if has_datetimes(ds) and length_units(ds) else ""
        self.fields["max_relative_speed"].label = with_units("max_relative_speed", unit)
        self.fields["outer_eps"].label = length_label(ds, "outer_eps")
        self._parts["eps"].visible = can_detect
        self._parts["error_radius"].visible = bool(axes_of(ds))
        self.min_cluster.disabled = not can_detect
        self.smooth.disabled = not can_detect and bool(first.windows)


def _slide(slider: pn.widgets.FloatSlider, value: float, low: float, high: float) -> None:
    # The value must never be outside the ends, or the browser would clamp it and send that back.
    start, end = min(low, value), max(high, value)
    slider.param.update(start=min(start, slider.start), end=max(end, slider.end))
    slider.value = value
    slider.param.update(start=start, end=end)
