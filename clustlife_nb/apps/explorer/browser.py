"""The parts of the explorer that need a script of their own in the page."""

from base64 import b64decode
from collections.abc import Callable
from typing import ClassVar

import param
from panel.reactive import ReactiveHTML

MOST_MEGABYTES = 200

_SEND = """
const files = [...picker.files]
picker.value = ""
const total = files.reduce((sum, file) => sum + file.size, 0)
if (total > data.limit) {
  said.textContent = `That is ${Math.ceil(total / 1e6)} MB; the limit is ${data.limit / 1e6} MB.`
    + " Open it with: clustlife explore FILE"
  return
}
const encoded = blob => new Promise(resolve => {
  const reader = new FileReader()
  reader.onload = () => resolve(reader.result.split("base64,").at(-1))
  reader.readAsDataURL(blob)
})
picker.disabled = true
try {
  let sent = 0
  for (const [number, file] of files.entries()) {
    for (let start = 0; start == 0 || start < file.size; start += data.piece_size) {
      const blob = file.slice(start, start + data.piece_size)
      const text = blob.size ? await encoded(blob) : ""
      const is_last = number == files.length - 1 && start + blob.size >= file.size
      said.textContent = is_last ? "Reading…" : `Sending… ${Math.floor(100 * sent / (total || 1))}%`
      await new Promise(resolve => {
        state.go_on = resolve
        data.piece = [data.received + 1, file.name, text, number == 0 && start == 0, is_last]
      })
      sent += blob.size
    }
  }
  said.textContent = files[0].name + (files.length > 1 ? ` and ${files.length - 1} more` : "")
} finally {
  picker.disabled = false
}
"""

_WATCH = """
state.tell = text => { notice.textContent = text; notice.hidden = !text }
state.ask = () => {
  data.asked += 1
  state.waiting ??= setInterval(() => {
    if (!state.lost) { state.tell(data.silent); data.asked += 1 }
  }, 3000)
}
const page = data.document
page.on_change(event => {
  if (event.sync && ["value", "selection", "clicks", "active"].includes(event.attr)) {
    clearTimeout(state.resting)
    state.resting = setTimeout(state.ask, 1500)
  }
}, false)
page.on_event("connection_lost", () => { state.lost = true; state.tell(data.lost) })
"""


class FilePicker(ReactiveHTML):  # type: ignore[misc]
    """Sends files a piece at a time, and waits until each has arrived.

    Panel's own pickers do not wait. In a notebook their pieces pile up into one message, and at
    10 MiB Jupyter closes the connection.
    """

    limit = param.Integer(MOST_MEGABYTES * 10**6)
    piece_size = param.Integer(2 * 10**6)
    piece = param.List(doc="Its number, its file's name, its bytes in base64, is first, is last.")
    received = param.Integer()

    _template = """
    <input id="picker" type="file" multiple aria-label="Files" onchange="${script('send')}"
      style="width: 100%; box-sizing: border-box; padding: 3px; color: transparent;
      border: 1px dashed #888; border-radius: 4px"></input>
    <div id="said" role="status" style="overflow-wrap: anywhere">Choose files, or drop them.</div>
    """
    _scripts: ClassVar = {"send": f"(async () => {{{_SEND}}})()", "received": "state.go_on?.()"}

    def __init__(self, arrived: Callable[[dict[str, bytes]], None], **look: object) -> None:
        super().__init__(**look)
        self._arrived = arrived
        self._files: dict[str, bytearray] = {}
        self.param.watch(self._take, "piece")

    def _take(self, _event: object) -> None:
        number, name, text, is_first, is_last = self.piece
        if is_first:
            self._files = {}
        self._files.setdefault(name, bytearray()).extend(b64decode(text))
        if is_last:
            files, self._files = self._files, {}
            self._arrived({name: bytes(content) for name, content in files.items()})
        self.received = number


class IdField(ReactiveHTML):  # type: ignore[misc]
    """A field that offers ids. Bokeh's own would turn a typed 12 into the first match, 112."""

    value = param.String()
    options = param.List()

    _template = """
    <input id="field" list="ids" type="search" placeholder="Trajectory to follow"
      onchange="${script('enter')}" onsearch="${script('enter')}" style="width: 100%; height: 24px;
      box-sizing: border-box; border: 1px solid #ccc; border-radius: 4px; font-size: 12px"></input>
    <datalist id="ids"></datalist>
    """
    _scripts: ClassVar = {
        "render": "field.setAttribute('list', ids.id); self.options(); self.value()",
        "options": "ids.innerHTML = ''; data.options.forEach(id => ids.append(new Option(id)))",
        "value": "field.value = data.value",
        "enter": "data.value = field.value",
    }


class Watchdog(ReactiveHTML):  # type: ignore[misc]
    """Says so when Python no longer answers, so that old results do not pass for new ones.

    A notebook's page is not told when its kernel stops, so after each change it asks.
    """

    asked = param.Integer()
    answered = param.Integer()
    lost = param.String(
        "The connection is lost, so the results below no longer follow the settings. "
        "Start the explorer again, and reload this page."
    )
    silent = param.String(
        "Python is busy, or the connection is lost. The results below are from before your last "
        "change. If this notice stays, run the cell again."
    )

    _template = """
    <div id="notice" role="alert" hidden
      style="background: #FFF3CD; border-left: 4px solid #997404; padding: 6px 12px"></div>
    """
    _scripts: ClassVar = {
        "render": _WATCH,
        "answered": "state.waiting = state.lost = clearInterval(state.waiting); state.tell('')",
    }

    @param.depends("asked", watch=True)  # type: ignore[untyped-decorator]
    def _answer(self) -> None:
        self.answered = self.asked
