"""The explorer: which data, which settings, and what went wrong."""

import logging
from html import escape

import panel as pn
import xarray as xr

from clustlife_nb import datasets
from clustlife_nb.apps.explorer.code import call, replay_code
from clustlife_nb.apps.explorer.controls import Controls, first_settings
from clustlife_nb.apps.explorer.details import Text
from clustlife_nb.apps.explorer.linked import Callback, Linked
from clustlife_nb.apps.explorer.upload import Upload
from clustlife_nb.dataset.checks import checked, tracked
from clustlife_nb.dataset.settings import settings_of
from clustlife_nb.tables.events import relate
from clustlife_nb.tracking.detect import track
from clustlife_nb.tracking.replay import replay
from clustlife_nb.viz import theme
from clustlife_nb.viz.notebook import load_extensions
from clustlife_nb.words import counted

GIVEN, UPLOAD = "Your data", "Upload a file…"
EXTENSIONS = "tabulator", "filedropper"
_ALARM = {"background": "#FCE9E2", "border-left": "4px solid #A32000", "padding": "8px 12px"}
_BAND = {
    "styles": {"background": "#F2F5F7", "border-bottom": "1px solid #D5DCE1", "padding": "2px 0"},
    "margin": (0, 0, 8, 0),
    "sizing_mode": "stretch_width",
}
_BUSY_CELLS = 10**6  # With a larger grid, a recomputation takes long enough for a spinner.


def explore(ds: xr.Dataset | None = None) -> "Explorer":
    """Open the explorer, as a Panel app for a notebook cell.

    Parameters
    ----------
    ds
        The data to start with, under its own settings, or a suggested `eps` if it has no clusters
        yet. Without it, the explorer starts with the simulated city.

    Returns
    -------
    Explorer
        Its `found` is the Dataset with the clusters that are on show.

    See Also
    --------
    serve : The same in a browser tab, as `clustlife explore` gives it.

    Examples
    --------
    >>> app = cl.datasets.load("figure7a").clusters.explore()
    >>> app.controls.min_shared.value = 0.9
    >>> "SPLIT" in set(app.found.clusters.relate()["relation"])
    True
    """
    return Explorer(None if ds is None else checked(ds))


class Explorer(pn.viewable.Viewer):  # type: ignore[misc]
    """`source` is the Python that made `ds`, if that is known."""

    def __init__(self, ds: xr.Dataset | None, source: str = "") -> None:
        super().__init__()
        load_extensions(*EXTENSIONS)
        self._given = ds
        self._given_source = source or "# ds is the Dataset that you gave the explorer."
        self._acting = False
        scenes = [name for name in datasets.names() if name != "city"]
        choices = [*([] if ds is None else [GIVEN]), "city", UPLOAD, *scenes]
        self.data = pn.widgets.Select(options=choices, width=165, margin=(8, 12))
        self.upload, self.controls, self.views = Upload(), Controls(), Linked(self._guard)
        self.status, self.error = Text(align="center"), Text(visible=False, styles=_ALARM)
        self._sliders = pn.FlexBox(*self.controls.widgets)
        heading = pn.Row(self.data, self.status, sizing_mode="stretch_width")
        self._layout = pn.Column(
            pn.Column(heading, self.upload.layout, self._sliders, **_BAND),
            self.error,
            self.views.layout,
            styles={"background": "white", "color": theme.INK},
            sizing_mode="stretch_width",
        )
        for widget in self.data, self.upload.file, *self.upload.fields.values():
            widget.param.watch(self._guard(self._open), "value")
        for widget in self.controls.widgets:
            widget.param.watch(self._guard(self._recompute), "value")
        self._guard(self._open)(None)

    def __panel__(self) -> pn.Column:
        """Give the page."""
        return self._layout

    def _guard(self, action: Callback) -> Callback:
        """Make a callback that shows its errors, and whose own changes set off no other."""

        def guarded(event: object) -> None:
            if self._acting:
                return
            self._acting = True
            self._layout.loading = action == self._open or (
                action == self._recompute and self._large
            )
            # All changes go to the browser together, and Bokeh's own need no lock.
            with pn.io.unlocked():
                try:
                    action(event)
                    if self.found is not None:
                        self.views.details.code.value = "\n".join(self._code + self.views.code())
                    # A setting that was refused stays so, whatever else is done.
                    self.error.visible = self._refused
                except Exception as error:
                    self._complain(error)
                finally:
                    self._acting = self._layout.loading = False
                    self.views.send()

        return guarded

    def _complain(self, error: Exception) -> None:
        message = str(error)
        if not isinstance(error, ValueError | OSError | ModuleNotFoundError):
            logging.getLogger("clustlife_nb").exception("The explorer failed.")
            message = f"{type(error).__name__}: {error}"
        if self.found is not None:
            message += " Below is the last result that worked."
        self.error.say(escape(message))
        self.error.visible = True

    def _open(self, _event: object) -> None:
        choice = self.data.value
        self.found: xr.Dataset | None = None
        self.views.layout.visible = self._sliders.visible = self._refused = False
        self.views.player.direction = 0
        self.upload.layout.visible = choice == UPLOAD
        if choice == UPLOAD and not self.upload.file.value:
            self.status.say("Choose a file with an id, a time and a position in each row.")
            return
        self.status.say("")
        self._ds, self._source = self._load(choice)
        try:
            tracked(self._ds)
        except ValueError:
            if "cluster" in self._ds:
                self._ds = track(self._ds)
                self._source += "\nds = ds.clusters.track()"
        self._own = first_settings(self._ds)
        self._large: bool = self._ds.sizes["trajectory"] * self._ds.sizes["time"] > _BUSY_CELLS
        self.controls.start_from(self._ds, self._own)
        self._sliders.visible = True
        self._recompute(None)

    def _load(self, choice: str) -> tuple[xr.Dataset, str]:
        if choice == UPLOAD:
            return self.upload.read()
        if choice == GIVEN and self._given is not None:
            return self._given, self._given_source
        return datasets.load(choice), f"ds = {call('cl.datasets.load', choice)}"

    def _recompute(self, _event: object) -> None:
        sizes = self._ds.sizes
        self._refused = True
        wanted, since = self.controls.settings(), settings_of(self._ds)
        since = self._own if "cluster" in self._ds else since
        found = replay(self._ds, wanted, since)
        events = relate(found)
        if self.found is None:
            self.views.open(found, events)
        self.found, self._refused = found, False
        self._code = ["import clustlife_nb as cl", "", self._source, *replay_code(wanted, since)]
        title, n_censored = escape(str(found.attrs.get("title", ""))), events["censored"].sum()
        self.status.say(
            f"<b>{title}</b> &nbsp; {counted(sizes['trajectory'], 'trajectory')}, "
            f"{counted(sizes['time'], 'tick')}, {counted(len(events), 'event')}"
            + (f" ({n_censored:,} censored)" if n_censored else "")
        )
        self.views.show(found, events)
        self.views.layout.visible = True
