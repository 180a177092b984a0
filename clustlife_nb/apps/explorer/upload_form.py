"""A place to drop files, and a field for each keyword of `read` and `resample`."""

from collections.abc import Mapping
from typing import Any

import panel as pn

from clustlife_nb.apps.explorer.browser import MOST_MEGABYTES, Courier, FilePicker
from clustlife_nb.apps.explorer.look import WIDE, Text, about, small
from clustlife_nb.apps.explorer.sentences import FIELDS
from clustlife_nb.apps.explorer.state import UPLOAD, State
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.apps.explorer.upload import SWITCHES, fields_named
from clustlife_nb.io.sources.layouts import LAYOUTS

# The others appear when an error names them or they are filled in, and under More.
_USUAL = ("step", "trajectory", "time", "lon", "lat", "x", "y", "keep")
_CHOICES = {"format": LAYOUTS, "method": ("guided", "linear", "next", "previous", "nearest")}
_ADVISED = {"outline": "2px solid #A32000", "outline-offset": "1px", "border-radius": "3px"}
_ADVICE = (
    f"Up to {MOST_MEGABYTES} MB of CSV (also compressed), Parquet, Excel, GPX or JSON, in one file "
    "or many, or a saved clusters.nc. A message will say if a field must be filled in."
)


class UploadForm:
    """Shows the files that wait for a field to be filled in, or else those on show."""

    def __init__(self, store: Store, courier: Courier) -> None:
        self.picker = FilePicker(
            lambda files: store.change(State.take_files, files), width=190, margin=(4, 8)
        )
        self.fields = {name: about(name, _field(name)) for name in FIELDS if name != "deployments"}
        self.deployments = FilePicker(
            lambda files: store.change(State.set_field, "deployments", files[0]),
            purpose="Deployments",
            css_classes=["deployments"],
            width=190,
            margin=(4, 8),
        )
        self.undeploy = small(pn.widgets.Button(label="Remove", align="end"))
        # The Python tab names this file, which the explorer itself may have written.
        self.periods = small(pn.widgets.Button(label="Save", align="end"))
        self.periods.on_click(lambda _: courier.deliver(*self._filled["deployments"]))
        self.more = small(pn.widgets.Toggle(label="More", align="end"))
        self.back = small(pn.widgets.Button(align="end"))
        self._filled: Mapping[str, Any] = {}
        self.advice = Text(value=_ADVICE)
        deployments = self.deployments, self.periods, self.undeploy
        parts = *self.fields.values(), *deployments, self.more, self.back
        fields = pn.FlexBox(*parts, align_items="end", **WIDE)
        self.layout = pn.Column(pn.Row(self.picker, fields, **WIDE), self.advice, **WIDE)
        for name, field in self.fields.items():
            store.watch(field, State.set_field, name)
        store.watch(self.more, State.set, "shows_more")
        store.on_click(self.undeploy, State.set_field, "deployments", "")
        store.on_click(self.back, State.choose_scene, UPLOAD)

    def show(self, state: State) -> None:
        """Show the fields as they were filled in, and mark those that an error advises."""
        upload = state.waiting or state.upload
        self.layout.visible, self.advice.visible = state.choice == UPLOAD, upload is None
        self.picker.names = [upload.name] if upload else self.picker.param.names.default
        self._filled = filled = upload.fields if upload else {}
        advised = fields_named(state.errors.get("new files" if state.waiting else "fields", ""))
        shown = (FIELDS if state.shows_more else (*_USUAL, *advised, *filled)) if upload else ()
        for name, field in self.fields.items():
            field.param.update(
                value=filled.get(name, SWITCHES.get(name, "")),
                visible=name in shown,
                styles=_ADVISED if name in advised else {"outline": "none"},
            )
        periods = filled.get("deployments", ["a file of periods"])[0]
        self.deployments.param.update(
            names=[f"deployments: {periods}"], visible="deployments" in shown
        )
        self.periods.visible = self.undeploy.visible = "deployments" in filled
        self.more.param.update(value=state.shows_more, visible=upload is not None)
        self.back.visible = bool(state.waiting and state.upload)
        if state.upload:
            self.back.label = f"Back to {state.upload.name}"


def _field(name: str) -> pn.widgets.Widget:
    if name in SWITCHES:
        return pn.widgets.Checkbox(label=name, value=SWITCHES[name], align="end")
    if name in _CHOICES:
        return small(pn.widgets.Select(label=name, options=["", *_CHOICES[name]], width=80))
    width = 62 if name in _USUAL and name != "keep" else 100
    hint = "as 1min" if name == "step" else ""
    return small(pn.widgets.TextInput(label=name, width=width, placeholder=hint))
