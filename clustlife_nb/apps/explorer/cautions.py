"""A notice of tracks that lie still or are twins, with the means to leave them out."""

from html import escape

import panel as pn

from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.downloads import Downloads, as_bytes
from clustlife_nb.apps.explorer.look import CAUTION, WIDE, Text, small
from clustlife_nb.apps.explorer.state import State
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.reporting.suspects import suspects_of_dataset

_FILE = "deployments.csv"
_OF_UPLOAD = "To keep some, or to correct the times, edit the periods and give them under More."
_HAS_PERIODS = "To leave them out, add these periods to your file of deployments."
_OF_GIVEN = (
    "To leave them out, save the periods. Then upload your files here, or start again with "
    f"--deployments {_FILE}, or in Python with cl.read(deployments=)."
)


class Cautions:
    """Stands above both views, since such tracks pass for company in every result."""

    def __init__(self, store: Store, downloads: Downloads) -> None:
        self.text = Text(margin=0, align="center")
        self.leave_out = small(pn.widgets.Button(label="Leave them out", align="center"))
        self.leave_out.on_click(lambda _: store.change(_without_suspects, is_slow=True))
        self.periods = downloads.button("Save the periods", _FILE, _periods)
        self.periods.align = "center"
        parts = self.text, self.leave_out, self.periods
        self.layout = pn.Row(*parts, styles=CAUTION, css_classes=["cautions"], **WIDE)

    def show(self, state: State, before: State | None) -> None:
        """Name the suspects in the data on show."""
        if state.differs(before, "run", "upload", "waiting"):
            # The toolkit's own remedy is in Python.
            lines = dict(suspects_of_dataset(state.run.data.ds).lines())
            self.layout.visible = lines.pop("Remedy", None) is not None
            has_periods = state.upload is not None and "deployments" in state.upload.fields
            remedy = _HAS_PERIODS if has_periods else _OF_UPLOAD if state.upload else _OF_GIVEN
            self.leave_out.visible = remedy == _OF_UPLOAD and not state.waiting
            found = " ".join(f"<b>{label}.</b> {escape(text)}" for label, text in lines.items())
            self.text.say(f"{found} Unless they are real, they pass for company. {remedy}")


def _periods(state: State) -> Named:
    return Named("deployments", (), suspects_of_dataset(state.run.data.ds).deployments)


def _without_suspects(state: State) -> State:
    return state.set_field("deployments", (_FILE, as_bytes(_periods(state).value, _FILE)))
