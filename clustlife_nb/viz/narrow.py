"""Keep a Bokeh plot whole where it gets less room than it asks for, as beside a file browser.

The browser then squeezes the frame. Whatever was laid out for its full width has to follow.
"""

from bokeh.models import CustomJS, Plot, Title

NOTE_LETTER_WIDTH = 5.5  # In pixels.
# Bokeh would leave the canvas at its full width, and the page would scroll to its blank part.
# Over a slider, Panel's margins would push it past the edge.
STYLE = """.bk-Canvas { position: absolute; grid-area: auto !important; inset: 0 }
:host { margin-inline: 0 !important }"""

_REWRAP = r"""const [text] = note.tags
const line = new RegExp(`(\\S.{0,${Math.floor(cb_obj.inner_width / letter_width)}}) `, "g")
const is_squeezed = cb_obj.inner_width < cb_obj.frame_width
note.text = is_squeezed ? `${text} `.replace(/\s+/g, " ").replace(line, "$1\n").trim() : text"""
_SHRINK = "cb_obj.frame_height = Math.round(height * cb_obj.inner_width / cb_obj.frame_width)"
_WIDEN = """const room = (stop - start) * pixels / Math.max(cb_obj.inner_width - 2 * pixels, pixels)
const [low, high] = [start - room, stop + room]
cb_obj.x_range.setv({start: low, end: high, reset_start: low, reset_end: high})"""


def rewrap(figure: Plot, note: Title) -> None:
    """Break a note's lines to fit. Its one tag holds its text as broken for the full width."""
    _on_squeezing(figure, _REWRAP, note=note, letter_width=NOTE_LETTER_WIDTH)


def keep_scale(figure: Plot) -> None:
    """Shrink a frame's height along with its width."""
    _on_squeezing(figure, _SHRINK, height=figure.frame_height)


def keep_margins(figure: Plot, start: float, stop: float, pixels: float) -> None:
    """Keep so many pixels free on either side of a stretch of the x axis."""
    _on_squeezing(figure, _WIDEN, start=start, stop=stop, pixels=pixels)


def _on_squeezing(figure: Plot, code: str, **args: object) -> None:
    # HoloViews runs a hook again for each frame of a slider.
    callbacks = figure.js_property_callbacks.get("change:inner_width", [])
    if all(getattr(callback, "code", None) != code for callback in callbacks):
        figure.js_on_change("inner_width", CustomJS(args=args, code=code))
