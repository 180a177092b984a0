"""The explorer: which data, which settings, and what went wrong."""

import logging
from dataclasses import dataclass, replace
from html import escape

import panel as pn
import xarray as xr
from IPython import get_ipython

from clustlife_nb import datasets
from clustlife_nb.apps.explorer.browser import MOST_MEGABYTES, Watchdog
from clustlife_nb.apps.explorer.code import call, replay_code
from clustlife_nb.apps.explorer.controls import Controls, first_settings
from clustlife_nb.apps.explorer.linked import Callback, Linked, Place
from clustlife_nb.apps.explorer.look import ALARM, BAND, CARD, WIDE, Text, small
from clustlife_nb.apps.explorer.upload import Upload
from clustlife_nb.datamodel.checks import checked, tracked
from clustlife_nb.datamodel.settings import Settings, settings_of
from clustlife_nb.reporting.quality import quality
from clustlife_nb.tables.events import relate
from clustlife_nb.tracking.detect import track
from clustlife_nb.tracking.replay import replay
from clustlife_nb.viz.notebook import load_extensions
from clustlife_nb.words import counted

GIVEN, UPLOAD = "Your data", "Upload a file…"
EXTENSIONS = ("tabulator",)
_BUSY_CELLS = 10**6  # With a larger grid, a recomputation takes long enough for a spinner.
_ADVICE = (
    f"Up to {MOST_MEGABYTES} MB of CSV (also compressed), Parquet, Excel, GPX or JSON, in one file "
    "or many, or a saved clusters.nc. Fill in a field, with a column's name or its position from "
    "0, only if a message asks for it."
)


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


@dataclass
class _Scene:
    """Some data, and where the user left it."""

    ds: xr.Dataset
    title: str
    source: str  # The Python that made `ds`.
    first: Settings
    settings: Settings
    dropped: str
    place: Place | None = None


class Explorer(pn.viewable.Viewer):  # type: ignore[misc]
    """The page. `source` is the Python that made `ds`, if that is known."""

    def __init__(self, ds: xr.Dataset | None, source: str = "") -> None:
        super().__init__()
        load_extensions(*EXTENSIONS)
        self.found: xr.Dataset | None = None
        self._given = ds
        self._given_source = source or "# ds is the Dataset that you gave the explorer."
        self._scenes: dict[str, _Scene] = {}
        self._shown: _Scene | None = None
        self._read_before: _Scene | None = None  # The files in hand, as last read.
        self._acting = False
        self._refusals: dict[str, str] = {}  # An error stays until its cause is mended.

        others = [name for name in datasets.names() if name != "city"]
        choices = [*([] if ds is None else [GIVEN]), "city", UPLOAD, *others]
        self.data = small(pn.widgets.Select(options=choices, width=140, css_classes=["data"]))
        self.upload = Upload(self._guard(self._take_files, "data"))
        self.controls, self.views = Controls(), Linked(self._guard)
        self.status, self.error = Text(align="center"), Text(visible=False, styles=ALARM, margin=0)
        self.advice = Text(value=_ADVICE, visible=False)
        heading = pn.Row(self.data, self.status, self.controls.toggle, margin=(0, 5), **WIDE)
        rows = heading, self.upload.layout, self.advice, self.controls.layout
        # As high as the window, less a notebook's own bars.
        bars = 130 if hasattr(get_ipython(), "kernel") else 0
        self._layout = pn.Column(
            pn.Column(*rows, styles=BAND, **WIDE),
            Watchdog(margin=0, **WIDE),
            self.error,
            self.views.layout,
            styles=CARD | {"height": f"clamp(610px, 100vh - {bars}px, 1100px)"},
            css_classes=["explorer"],
            sizing_mode="stretch_both",
        )
        self.data.param.watch(self._guard(self._open, "data"), "value")
        for field in self.upload.fields.values():
            field.param.watch(self._guard(self._read_files, "data"), "value")
        for widget in self.controls.widgets.values():
            widget.param.watch(self._guard(self._recompute, "settings"), "value")
        self._guard(self._open, "data")(None)

    def __panel__(self) -> pn.Column:
        """Give the page."""
        return self._layout

    def _guard(self, action: Callback, cause: str = "") -> Callback:
        """Make a callback that shows its errors, and whose own changes set off no other.

        An error stays until the next action with the same `cause`.
        """

        def guarded(event: object) -> None:
            if self._acting:
                return
            self._acting = True
            self._layout.loading = cause == "data" or (cause == "settings" and self._is_large())
            # All changes go to the browser together, and Bokeh's own need no lock.
            with pn.io.unlocked():
                try:
                    self._refusals.pop(cause, None)
                    action(event)
                    if self.found is not None:
                        self.views.details.code.value = "\n".join(self._code + self.views.code())
                except Exception as error:
                    self._refusals[cause] = _message(error)
                finally:
                    self._complain()
                    self._acting = self._layout.loading = False
                    self.views.send()

        return guarded

    def _is_large(self) -> bool:
        sizes = {} if self.found is None else self.found.sizes
        return sizes.get("trajectory", 0) * sizes.get("time", 0) > _BUSY_CELLS

    def _complain(self) -> None:
        messages = list(self._refusals.values())
        if self._refusals.keys() & {"data", "settings"} and self.found is not None:
            messages.append("Below is the last result that worked.")
        self.error.say(escape(" ".join(messages)))
        self.error.visible = bool(messages)

    def _open(self, _event: object) -> None:
        choice = self.data.value
        self.upload.layout.visible = choice == UPLOAD
        self.advice.visible = choice == UPLOAD and UPLOAD not in self._scenes
        if choice == UPLOAD and self.upload.files and self._read_before is None:
            self._read_files(None)
        elif choice in self._scenes:
            self._show(choice, self._scenes[choice])
        elif choice == GIVEN and self._given is not None:
            self._show(choice, _scene(self._given, self._given_source))
        elif choice != UPLOAD:
            source = f"ds = {call('cl.datasets.load', choice)}"
            self._show(choice, _scene(datasets.load(choice), source))

    def _take_files(self, files: dict[str, bytes]) -> None:
        self.upload.take(files)
        self._read_before = None
        self._read_files(None)

    def _read_files(self, _event: object) -> None:
        if not self.upload.files:
            return
        scene = replace(_scene(*self.upload.read()), title=self.upload.name)
        if (before := self._read_before) and "cluster" not in scene.ds:
            place = self.views.place() if before is self._shown else before.place
            scene = replace(scene, first=before.first, settings=before.settings, place=place)
        self._show(UPLOAD, scene)
        self._read_before, self.advice.visible = scene, False

    def _show(self, choice: str, scene: _Scene) -> None:
        """Turn to other data. Nothing on the page changes until its clusters are found."""
        if scene is not self._shown:
            self._run(scene, scene.settings)
            self._scenes[choice] = scene

    def _recompute(self, _event: object) -> None:
        if self._shown is not None:
            self._run(self._shown, self.controls.settings())

    def _run(self, scene: _Scene, settings: Settings) -> None:
        since = scene.first if "cluster" in scene.ds else settings_of(scene.ds)
        found = replay(scene.ds, settings, since)
        events = relate(found)
        if scene is not self._shown:
            if self._shown is not None:
                self._shown.place = self.views.place()
            self._refusals.clear()
            self.controls.start_from(scene.ds, scene.first, settings)
            self.views.open(found, events, scene.place)
        self.found, self._shown, scene.settings = found, scene, settings
        self._code = ["import clustlife_nb as cl", "", scene.source, *replay_code(settings, since)]
        n_censored = events["censored"].sum()
        self.status.say(
            f"<b>{escape(scene.title)}</b> &nbsp; "
            f"{counted(found.sizes['trajectory'], 'trajectory')}, "
            f"{counted(found.sizes['time'], 'tick')}, {counted(len(events), 'event')}"
            + (f" ({n_censored:,} censored)." if n_censored else ".")
            + escape(scene.dropped)
        )
        self.views.show(found, events)
        self.views.layout.visible = True


def _scene(ds: xr.Dataset, source: str) -> _Scene:
    if "cluster" in ds:
        try:
            tracked(ds)
        except ValueError:
            ds, source = track(ds), f"{source}\nds = ds.clusters.track()"
    first, dropped = first_settings(ds), ""
    if "read_quality" in ds.attrs and (report := quality(ds)).dropped:
        reasons = ", ".join(f"{reason}: {n:,}" for reason, n in report.dropped.items())
        dropped = f" Left out {sum(report.dropped.values()):,} of {report.rows:,} rows ({reasons})."
    return _Scene(ds, str(ds.attrs.get("title", "")), source, first, first, dropped)


def _message(error: Exception) -> str:
    if isinstance(error, ValueError | OSError | ModuleNotFoundError):
        return str(error)
    logging.getLogger("clustlife_nb").exception("The explorer failed.")
    return f"{type(error).__name__}: {error}"
