"""A notice of what is odd in the data, such as tracks that lie still, with the remedies."""

from html import escape

import panel as pn

from clustlife_nb.apps.explorer.code import Named
from clustlife_nb.apps.explorer.downloads import Downloads, as_bytes
from clustlife_nb.apps.explorer.look import CAUTION, Text, small
from clustlife_nb.apps.explorer.state import State
from clustlife_nb.apps.explorer.store import Store
from clustlife_nb.reporting.suspects import suspects_of_dataset

_FILE = "deployments.csv"
_IF_REAL = (
    "Still tracks can be real, as ships at anchor are, and then you should keep them. A twin, or a "
    "tag that is off its animal, looks like company and is better left out."
)
_OF_UPLOAD = "To keep some, or to correct the times, edit the periods and give them under More."
_HAS_PERIODS = "To leave them out, add these periods to your file of deployments."
_OF_GIVEN = (
    "To leave them out, save the periods. Then upload your files here, or start again with "
    f"--deployments {_FILE}, or in Python with cl.read(deployments=)."
)
# It lies over the page, and so takes no room from the map.
_OVER = {"position": "absolute", "top": "34px", "left": "8px", "right": "8px", "z-index": "40"}
_YELLOW = ".bk-btn { background: #FFE08A !important; }"


class Cautions:
    """A button beside the data's name, which unfolds the notice."""

    def __init__(self, store: Store, downloads: Downloads) -> None:
        self.unfold = small(pn.widgets.Toggle(stylesheets=[_YELLOW]))
        self.text = Text(margin=(0, 0, 4, 0))
        self.leave_out = small(pn.widgets.Button(label="Leave those tracks out"))
        self.close = small(pn.widgets.Button(label="Close"))
        self.park = small(pn.widgets.Button())
        self.periods = downloads.button("Save the periods", _FILE, _periods)
        self.layout = pn.Column(
            self.text,
            pn.Row(self.close, self.park, self.leave_out, self.periods),
            styles=CAUTION | _OVER | {"box-shadow": "0 2px 8px #0005", "width": "auto"},
            css_classes=["cautions"],
        )
        store.watch(self.unfold, State.set, "shows_cautions")
        store.on_click(self.close, State.set, "shows_cautions", False)
        store.on_click(self.park, _with_parked)
        store.on_click(self.leave_out, _without_suspects)

    def show(self, state: State, before: State | None) -> None:
        """Name what was found in the data on show."""
        if state.differs(before, "run", "upload", "waiting"):
            data = state.run.data
            lines = dict(data.cautions)
            has_suspects = bool(lines.pop("Remedy", None))  # The toolkit's own remedy is in Python.
            self.unfold.param.update(label=f"⚠ {', '.join(lines)}", visible=bool(lines))
            has_periods = state.upload is not None and "deployments" in state.upload.fields
            remedy = _HAS_PERIODS if has_periods else _OF_UPLOAD if state.upload else _OF_GIVEN
            can_reread = state.upload is not None and not state.waiting
            self.periods.visible = has_suspects
            self.leave_out.visible = has_suspects and can_reread and not has_periods
            self.park.visible = data.parked is not None and can_reread
            self.park.label = f"Read again with parked={data.parked or 0:g}"
            texts = [f"<b>{label}.</b> {escape(text)}" for label, text in lines.items()]
            texts += [f"{_IF_REAL} {remedy}"] if has_suspects else []
            self.text.say("".join(f"<p style='margin:0 0 .4em'>{text}</p>" for text in texts))
        self.layout.visible = self.unfold.value = state.shows_cautions and self.unfold.visible


def _with_parked(state: State) -> State:
    return state.fold().set_field("parked", f"{state.run.data.parked:g}")


def _periods(state: State) -> Named:
    return Named("deployments", (), suspects_of_dataset(state.run.data.ds).deployments)


def _without_suspects(state: State) -> State:
    periods = _FILE, as_bytes(_periods(state).value, _FILE)
    return state.fold().set_field("deployments", periods)
