"""The parts of the explorer that need a script of their own in the page."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from typing import ClassVar

import param
from panel.reactive import ReactiveHTML

from clustlife_nb.apps.explorer.upload import File

MOST_MEGABYTES = 200

_SEND = """
const files = [...picker.files]
picker.value = ""
if (state.is_sending) return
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
state.is_sending = true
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
        data.piece = [data.received + 1, file.name, text, number, start, is_last]
      })
      sent += blob.size
    }
  }
} finally {
  state.is_sending = false
  self.names()
}
"""

_HAND_OVER = """
if (!data.file.length) return
const [name, text] = data.file
const bytes = Uint8Array.from(atob(text), letter => letter.charCodeAt(0))
URL.revokeObjectURL(link.href)
Object.assign(link, {href: URL.createObjectURL(new Blob([bytes])), download: name}).click()
setTimeout(() => data.file = [])  // So that the same file can be had again.
"""

_HINT = """
const tell = event => {
  const classes = event.composedPath().flatMap(part => [...part.classList ?? []])
  const sentences = classes.includes("findings") ? data.of_findings : data.sentences
  const name = classes.find(name => Object.hasOwn(sentences, name))
  if (!name) return
  const height = line.offsetHeight
  line.textContent = `${name}: ${sentences[name]}`
  if (line.offsetHeight != height) view.invalidate_layout()
}
// A move of the focus is not told outside the part that holds both widgets, but a key's release is.
for (const kind of ["pointermove", "focusin", "keyup"]) {
  view.parent.parent.el.addEventListener(kind, tell)
}
"""

_WATCH = """
const page = data.document
state.tell = text => {
  if (text == notice.textContent) return
  notice.textContent = text
  notice.hidden = !text
  for (const part of view.parent.child_views) part.el.inert = part != view && text == data.still
  view.invalidate_layout()
  if (text == data.still) setTimeout(state.rescale, 500)
}
// No Python has fitted the map to its frame. Widen one axis, so that it is to scale even so.
state.rescale = () => {
  const map = page.get_model_by_name("map"), [width, height] = data.planned
  const stretch = (map.inner_width / width) / (map.inner_height / height)
  const axis = stretch > 1 ? map.x_range : map.y_range
  const more = (axis.end - axis.start) * (Math.max(stretch, 1 / stretch) - 1) / 2
  axis.setv({start: axis.start - more, end: axis.end + more})
}
state.ask = () => {
  data.asked += 1
  state.waiting ??= setInterval(() => {
    if (!state.lost) { state.tell(state.is_live ? data.silent : data.still); data.asked += 1 }
  }, 3000)
}
const due = new Map()  // The values that widgets get once the message in hand is applied.
page.on_change(event => {
  // Python confirms each value that arrives. If its own earlier one crossed it, put that right.
  const widget = event.model
  if (["value", "active"].includes(event.attr)) due.delete(widget)
  if (event.attr == "tags" && event.value.length == 3) {
    const [, old, now] = event.value, name = "active" in widget ? "active" : "value"
    // A change and its undoing may be confirmed together, and the second must then win.
    const shown = due.has(widget) ? due.get(widget) : widget[name]
    if (JSON.stringify(shown) == JSON.stringify(old)) {
      due.set(widget, now)
      setTimeout(() => {
        if (due.has(widget)) widget.setv({[name]: due.get(widget)}, {sync: false})
        due.delete(widget)
      })
    }
  }
  if (event.sync && ["value", "active", "request"].includes(event.attr)) {
    clearTimeout(state.resting)
    state.resting = setTimeout(state.ask, 1500)
  }
}, false)
page.on_event("connection_lost", () => { state.lost = true; state.tell(data.lost) })
window.addEventListener("beforeunload", event => {
  if (data.has_work && !state.lost) event.preventDefault()
})
view.parent.el.addEventListener("keydown", event => {
  if (event.key == "Escape") data.escapes += 1
})
setTimeout(state.ask)
"""

_SHOW_PROGRESS = """
clearTimeout(state.next)
const [, text, share] = data.work
box.style.display = text ? "flex" : "none"
if (!text) return
line.textContent = line.title = text
if (share == null) bar.removeAttribute("value")
else bar.value = share
state.next = setTimeout(() => data.asked += 1, 100)
"""


class FilePicker(ReactiveHTML):  # type: ignore[misc]
    """Sends files a piece at a time, and waits until each has arrived.

    Panel's own pickers do not wait. In a notebook their pieces pile up into one message, and at
    10 MiB Jupyter closes the connection.
    """

    limit = param.Integer(MOST_MEGABYTES * 10**6)
    piece_size = param.Integer(2 * 10**6)
    piece = param.List(doc="Its number, file name, bytes in base64, file number, offset, is last.")
    purpose = param.String("Files", constant=True)
    names = param.List(["Choose files, or drop them."], doc="What the files in hand are called.")
    received = param.Integer()

    _template = """
    <input id="picker" type="file" multiple  onchange="${script('send')}"
      style="width: 100%; box-sizing: border-box; padding: 3px; color: transparent;
      border: 1px dashed #888; border-radius: 4px"></input>
    <div id="said" role="status" style="overflow-wrap: anywhere"></div>
    """
    _scripts: ClassVar = {
        "render": "picker.ariaLabel = data.purpose; self.names()",
        "names": "said.textContent = data.names[0]",
        "send": f"(async () => {{{_SEND}}})()",
        "received": "state.go_on?.()",
    }

    def __init__(self, arrived: Callable[[list[File]], None], **look: object) -> None:
        super().__init__(**look)
        self._arrived = arrived
        self._files: list[tuple[str, bytearray]] = []
        self.param.watch(self._take, "piece")

    def _take(self, _event: object) -> None:
        number, name, text, file, offset, is_last = self.piece
        if not offset:
            self._files[file:] = [(name, bytearray())]
        self._files[file][1].extend(b64decode(text))
        if is_last:
            files, self._files = self._files, []
            self._arrived([(name, bytes(content)) for name, content in files])
        self.received = number


class Courier(ReactiveHTML):  # type: ignore[misc]
    """Hands a file to the browser. Panel's own button for that does not answer to the keyboard."""

    file = param.List(doc="Its name, and its bytes in base64.")

    _template = """<a id="link" hidden></a>"""
    _scripts: ClassVar = {"file": _HAND_OVER}

    def deliver(self, name: str, content: bytes) -> None:
        """Make the browser download a file."""
        self.file = [name, b64encode(content).decode()]


class Progress(ReactiveHTML):  # type: ignore[misc]
    """A bar with a button to stop. While it shows, the page asks for news ten times a second.

    So a result reaches the page in answer to the page, which works alike on a server and in every
    kind of notebook, and no thread need touch a widget.
    """

    work = param.List([0], doc="A number, and while there is work a line and the share done.")
    asked = param.Integer(doc="Above 0 once there is a page.")
    stops = param.Integer()

    _template = """
    <div id="box" style="display: none; position: absolute; right: 0; top: 0; z-index: 5; gap: 8px;
      align-items: center; padding: 3px 8px; background: #D3E3FD; white-space: nowrap">
      <span id="line" style="max-width: 40vw; overflow: hidden; text-overflow: ellipsis"></span>
      <progress id="bar" aria-label="Progress"></progress>
      <button id="halt" style="height: 24px; font: inherit">Stop</button>
    </div>
    """
    _scripts: ClassVar = {
        "render": "halt.onclick = () => data.stops += 1; setTimeout(() => data.asked += 1)",
        "work": _SHOW_PROGRESS,
    }

    def __init__(self, report: Callable[[], None], stop: Callable[[], None]) -> None:
        super().__init__(width=0, height=30, margin=0, css_classes=["progress"])
        self.param.watch(lambda _: report(), "asked")
        self.param.watch(lambda _: stop(), "stops")

    def show(self, progress: tuple[str, float | None] | None) -> None:
        """Show how far the work has come, or that there is none."""
        if progress or self.work[1:]:
            self.work = [self.work[0] + 1, *(progress or ())]


class Hint(ReactiveHTML):  # type: ignore[misc]
    """A line with the sentence on the widget that has the pointer or the keyboard."""

    sentences = param.Dict(doc="By a widget's CSS class.")
    of_findings = param.Dict(doc="The same among the findings, where max_speed means another.")

    _template = """
    <div id="line" aria-live="polite" style="color: #444; min-height: 15px">
      Point at a setting, or go to it with Tab, to read what it does.</div>
    """
    _scripts: ClassVar = {"render": _HINT}


class IdField(ReactiveHTML):  # type: ignore[misc]
    """A field that offers ids. Bokeh's own would turn a typed 12 into the first match, 112."""

    value = param.String()
    options = param.List()

    _template = """
    <input id="field" list="ids" type="search" placeholder="Trajectory to follow"
      aria-label="Trajectory to follow"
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

    A notebook's page is not told when its kernel stops, and an exported page has none. So it asks
    at the start, and after each change. It also has the scripts that concern the whole page.
    """

    planned = param.List(doc="The size of the frame for which the map was first laid out.")
    has_work = param.Boolean(doc="Whether to ask before the page is closed or reloaded.")
    escapes = param.Integer(doc="How often the key Escape was pressed.")
    asked = param.Integer()
    answered = param.Integer()
    lost = param.String(
        "The connection is lost, so the results below no longer follow the settings. "
        "Start the explorer again, and reload this page."
    )
    still = param.String(
        "This is a still picture of the explorer, as no Python has answered. To use it, run this "
        "cell in a notebook, or the command clustlife explore."
    )
    silent = param.String(
        "Python is busy, or the connection is lost. The results below are from before your last "
        "change."
    )

    _template = """
    <div id="notice" role="alert" hidden
      style="background: #FFF3CD; border-left: 4px solid #997404; padding: 6px 12px"></div>
    """
    _scripts: ClassVar = {
        "render": _WATCH,
        "answered": "state.waiting = state.lost = clearInterval(state.waiting)\n"
        "state.is_live = true; state.tell('')",
    }

    @param.depends("asked", watch=True)  # type: ignore[untyped-decorator]
    def _answer(self) -> None:
        self.answered = self.asked
