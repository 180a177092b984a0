"""The slider and buttons that move through time."""

from collections.abc import Callable
from typing import ClassVar

import param
from panel.reactive import ReactiveHTML

_START = """
Object.assign(state, {interval: 400, n_sent: 0, wanted: null, is_waiting: false})
state.send = () => {
  if (state.is_waiting || state.wanted == null) return
  data.request = [++state.n_sent, data.stamp, state.wanted]
  Object.assign(state, {is_waiting: true, wanted: null, sent_at: performance.now()})
}
state.go = tick => {
  slider.value = tick  // Which keeps it within the ends.
  state.wanted = +slider.value
  state.send()
}
state.play = is_on => {
  clearTimeout(state.next)
  state.is_playing = is_on && +slider.value < data.last
  play.textContent = state.is_playing ? "Pause" : "Play"
  if (state.is_playing) state.go(+slider.value + 1)
}
slider.oninput = () => state.go(slider.value)
play.onclick = () => state.play(!state.is_playing)
back.onclick = () => state.go(+slider.value - 1)
ahead.onclick = () => state.go(+slider.value + 1)
pace.onchange = () => state.interval = 400 / pace.value
self.stamp()
"""
_ANSWERED = """
state.is_waiting = false
state.send()
clearTimeout(state.next)
const rest = state.interval - (performance.now() - state.sent_at)
if (state.is_playing) state.next = setTimeout(() => state.play(true), rest)
"""
_RESTART = """
state.wanted = null
state.play(false)
setTimeout(() => Object.assign(slider, {max: data.last, value: data.tick}))
"""
_LOOK = """
div { display: flex; gap: 4px; align-items: center; }
input { flex: 1; min-width: 0; }
button, select { height: 24px; font: inherit; }
"""


class Player(ReactiveHTML):  # type: ignore[misc]
    """Asks for one tick at a time, and for the next only when that has been drawn.

    A request carries the `stamp` under which it was made. The stamp changes when the time is set
    from elsewhere, so a tick that was on its way by then, perhaps of other data, is ignored.
    """

    last = param.Integer()
    tick = param.Integer()
    stamp = param.Integer()
    request = param.List(doc="Its number, its stamp and its tick.")
    answered = param.Integer()

    _stylesheets: ClassVar = [_LOOK]
    _template = """
    <div id="bar">
      <button id="back" aria-label="Previous tick">◂</button>
      <button id="play" style="width: 52px">Play</button>
      <button id="ahead" aria-label="Next tick">▸</button>
      <select id="pace" aria-label="Speed">
        <option value="0.4">slow</option><option value="1" selected>steady</option>
        <option value="4">fast</option>
      </select>
      <input id="slider" type="range" aria-label="Time"></input>
    </div>
    """
    _scripts: ClassVar = {"render": _START, "answered": _ANSWERED, "stamp": _RESTART}

    def __init__(self, go: Callable[[int], None], **look: object) -> None:
        super().__init__(**look)
        self._go = go
        self.param.watch(self._take, "request")

    def show(self, tick: int, last: int, is_new: bool) -> None:
        """Stop at a tick, if it is not the one that was asked for, or if the data is new."""
        if is_new or tick != self.tick:
            self.param.update(tick=tick, last=last, stamp=self.stamp + 1)

    def stop(self) -> None:
        """Stop playing."""
        self.show(self.tick, self.last, is_new=True)

    def _take(self, _event: object) -> None:
        number, stamp, tick = self.request
        if stamp == self.stamp and 0 <= tick <= self.last:
            self.tick = tick
            self._go(tick)
        self.answered = number
