"""The explorer's page: the data and the settings on top, and under them the events or findings."""

from html import escape

import panel as pn
import xarray as xr
from IPython import get_ipython

from clustlife_nb import datasets
from clustlife_nb.apps.explorer.browser import Hint, Watchdog
from clustlife_nb.apps.explorer.cautions import Cautions
from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.controls import Controls
from clustlife_nb.apps.explorer.downloads import Downloads
from clustlife_nb.apps.explorer.events_view import EventsView
from clustlife_nb.apps.explorer.findings import CHANCE
from clustlife_nb.apps.explorer.findings_view import FindingsView
from clustlife_nb.apps.explorer.jobs import jobs_of
from clustlife_nb.apps.explorer.look import (
    ALARM,
    BAND,
    CARD,
    WIDE,
    Text,
    small,
    unlabelled,
    with_focus,
)
from clustlife_nb.apps.explorer.run import Data, Run
from clustlife_nb.apps.explorer.sentences import FIELDS, OPTIONS, SETTINGS, WORDS
from clustlife_nb.apps.explorer.state import EVENTS, FINDINGS, GIVEN, UPLOAD, State
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.apps.explorer.upload import fields_named
from clustlife_nb.apps.explorer.upload_form import UploadForm
from clustlife_nb.apps.explorer.work import Job
from clustlife_nb.datamodel.checks import checked
from clustlife_nb.viz.notebook import load_extensions
from clustlife_nb.words import counted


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
    return Explorer(first_state(None if ds is None else checked(ds)))


def first_state(ds: xr.Dataset | None, source: str = "") -> State:
    """Open the data to start with. `source` is the Python that made it, if that is known."""
    source = source or "# ds is the Dataset that you gave the explorer."
    return State.bundled("city") if ds is None else State.of(Data.of(ds, source), GIVEN)


class Explorer(pn.viewable.Viewer):  # type: ignore[misc]
    """The page."""

    def __init__(self, first: State) -> None:
        super().__init__()
        load_extensions()
        self.store = store = Store(first, self._show, self._finish, self._jobs_of)
        self.downloads = Downloads(store)
        self.upload, self.controls = UploadForm(store, self.downloads.courier), Controls(store)
        self.cautions = Cautions(store, self.downloads)
        self.events = EventsView(store, self.downloads)
        self.findings = FindingsView(store, self.downloads)
        self._drawn: dict[str, State] = {}  # What each view last showed.

        choices = list(dict.fromkeys([first.scene, "city", UPLOAD, *datasets.names()]))
        self.data = unlabelled(
            pn.widgets.Select(label="Data", options=choices, width=140, css_classes=["data"])
        )
        self.view = small(pn.widgets.RadioButtonGroup(options=[EVENTS, FINDINGS], width=150))
        store.watch(self.data, State.choose_scene)
        store.watch(self.view, State.set, "view")
        self.report = self.downloads.button("Save the report", "report.html", _report)
        self.status = Text(align="center")
        self.error = Text(styles=ALARM, margin=0, css_classes=["error"])
        band = pn.Column(
            pn.Row(
                self.data,
                self.cautions.unfold,
                self.status,
                store.progress,
                self.view,
                self.report,
                margin=(0, 5),
                **WIDE,
            ),
            self.upload.layout,
            self.controls.layout,
            Hint(sentences=SETTINGS | FIELDS | WORDS, of_findings=OPTIONS, margin=(1, 11), **WIDE),
            styles=BAND,
            **WIDE,
        )
        self.watchdog = Watchdog(planned=list(self.events.map.size), margin=0, **WIDE)
        self.watchdog.param.watch(lambda _: store.change(State.fold), "escapes")
        self._is_served = not hasattr(get_ipython(), "kernel")
        # As high as the window, less a notebook's own bars; higher if much is unfolded.
        bars = 0 if self._is_served else 130
        height = {"height": "auto", "min-height": f"clamp(610px, 100vh - {bars}px, 1100px)"}
        self._layout = with_focus(
            pn.Column(
                band,
                self.watchdog,
                self.error,
                self.cautions.layout,
                self.events.layout,
                self.findings.layout,
                self.downloads.courier,
                styles=CARD | height,
                css_classes=["explorer"],
                sizing_mode="stretch_both",
            )
        )
        store.change(lambda state: state)

    def __panel__(self) -> pn.Column:
        """Give the page."""
        return self._layout

    @property
    def found(self) -> xr.Dataset:
        """The Dataset with the clusters that are on show. It waits for work that is under way."""
        self.store.wait()
        return self.store.state.run.ds

    def _show(self, state: State, before: State | None) -> None:
        self.data.value, self.view.value = state.choice, state.view
        # A served page starts afresh at a reload. In a notebook, the kernel keeps it.
        self.watchdog.has_work = self._is_served and state.has_work
        self.upload.show(state)
        self.cautions.show(state, before)
        self.controls.show(state, before)
        if state.differs(before, "run"):
            self.status.say(_status(state.run))
        # The view that is hidden waits, and later catches up from what it last showed.
        views: dict[str, EventsView | FindingsView] = {EVENTS: self.events, FINDINGS: self.findings}
        for name, view in views.items():
            view.layout.visible = name == state.view
        if state.view != EVENTS and state.differs(before, "view"):
            self.events.player.stop()
        views[state.view].show(state, self._drawn.pop(state.view, None))
        self._drawn[state.view] = state

    def _jobs_of(self, state: State) -> list[Job]:
        return [*self.downloads.jobs_of(state), *jobs_of(state)]

    def _finish(self, fault: str) -> None:
        state = self.store.state
        messages = [*filter(None, [fault]), *_complaints(state)]
        self.error.say("".join(f"<div>{escape(message)}</div>" for message in messages))
        self.error.visible = bool(messages)
        for view in self.events, self.findings:  # Pale while they are of earlier settings.
            view.layout.styles = view.layout.styles | {"opacity": "0.4" if state.pending else "1"}
            view.send()


def _complaints(state: State) -> list[str]:
    """Give each error, and after them what to do about it."""
    errors = dict(state.errors)
    if state.waiting:  # The fields on show are those of the new files.
        errors.pop("fields", None)
    advice = []
    if fields_named(errors.get("new files" if state.waiting else "fields", "")):
        advice.append("Set the field of that name, which is ringed above.")
    if errors.keys() & {"new files", "fields", "settings"}:
        advice.append("Below is the last result that worked.")
    return [*errors.values(), *filter(None, [" ".join(advice)])]


def _report(state: State) -> Named:
    """Give the keywords of `report`. It names the data, and knows of a test that was run."""
    title, test = state.run.data.title, state.inferred(CHANCE)
    ds = state.run.ds.assign_attrs(title=title) if title else state.run.ds
    return Named("report", (), lambda: {"ds": ds, "test": test.value if test else None})


def _status(run: Run) -> str:
    events, sizes, quality = run.events.value, run.ds.sizes, run.data.quality
    n_censored = events["censored"].sum()
    text = (
        f"{counted(sizes['trajectory'], 'trajectory')}, {counted(sizes['time'], 'tick')}, "
        f"{counted(len(events), 'event')}{f' ({n_censored:,} censored)' if n_censored else ''}."
    )
    if quality and quality.dropped:
        reasons = ", ".join(f"{reason}: {n:,}" for reason, n in quality.dropped.items())
        text += f" Left out {sum(quality.dropped.values()):,} of {quality.rows:,} rows ({reasons})."
    return f"<b>{escape(run.data.title)}</b> &nbsp; {escape(text)}"
