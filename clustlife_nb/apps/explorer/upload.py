"""A user's own files, and the keywords that they may need."""

import re
from collections.abc import Callable
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.browser import FilePicker
from clustlife_nb.apps.explorer.code import call, reading_code
from clustlife_nb.apps.explorer.look import small, typed
from clustlife_nb.datamodel.netcdf import open_dataset
from clustlife_nb.io.read import read
from clustlife_nb.io.sources.layouts import LAYOUTS
from clustlife_nb.resampling.resample import resample

_USUAL = ("step", "format", "trajectory", "time", "lon", "lat", "x", "y", "keep")
# These appear when an error names them, or on request.
_RARE = (
    *("z", "tz", "time_format", "crs", "start", "end", "max_speed", "max_gap", "parked"),
    *("sheet", "delimiter", "decimal", "encoding", "keypoint", "drop_ambiguous", "check", "ragged"),
)
_SWITCHES = {"drop_ambiguous": False, "check": True, "ragged": False}  # With their defaults.
_GRIDDING = ("step", "max_gap", "parked", "ragged")
_LISTS = ("trajectory", "time", "keep")
_TEXTS = ("tz", "time_format", "sheet", "delimiter", "decimal", "encoding")


class Upload:
    """A place to drop files, and a field for each keyword of `read` and `resample`."""

    def __init__(self, arrived: Callable[[dict[str, bytes]], None]) -> None:
        self.files: dict[str, bytes] = {}
        self.picker = FilePicker(arrived, width=190, margin=(4, 8))
        self.fields = {name: _field(name) for name in _USUAL + _RARE}
        self.more = small(pn.widgets.Button(label="More", align="end"))
        self.more.on_click(lambda _: self._reveal(_RARE))
        fields = pn.FlexBox(*self.fields.values(), self.more, sizing_mode="stretch_width")
        self.layout = pn.Row(self.picker, fields, visible=False, sizing_mode="stretch_width")

    @property
    def name(self) -> str:
        """What to call the files."""
        first, *others = self.files
        return f"{first} and {len(others)} more" if others else first

    def take(self, files: dict[str, bytes]) -> None:
        """Begin afresh with other files."""
        self.files = {PurePath(name).name: content for name, content in sorted(files.items())}
        for name, field in self.fields.items():
            field.param.update(value=_SWITCHES.get(name, ""), visible=name in _USUAL)

    def read(self) -> tuple[xr.Dataset, str]:
        """Read the files as a Dataset, and write the Python that reads them so."""
        with TemporaryDirectory() as folder:
            for name, content in self.files.items():
                Path(folder, name).write_bytes(content)
            try:
                return self._read_from(Path(folder))
            except (ValueError, OSError) as error:
                message = re.sub(re.escape(folder) + r"[/\\]?", "", str(error))
                self._reveal(tuple(re.findall(r"(\w+)=", message)))
                if "format=" in message:
                    message += f" The field format offers {', '.join(LAYOUTS)}."
                if not any(name in message for name in self.files):
                    message = f"{self.name}: {message}"
                raise ValueError(message) from error

    def _read_from(self, folder: Path) -> tuple[xr.Dataset, str]:
        reading = self._keywords()
        names = list(self.files)
        if len(names) == 1 and not reading and _is_saved_run(folder / names[0]):
            return open_dataset(folder / names[0]), f"ds = {call('cl.open_dataset', names[0])}"
        gridding = {key: reading.pop(key) for key in _GRIDDING if key in reading}
        fixes = read([folder / name for name in names], **reading)
        if fixes["trajectory"].nunique() < 2:
            raise ValueError(
                "There is only one trajectory, and a cluster needs more. If each has a file of "
                "its own, choose all the files at once."
            )
        code = reading_code(names if names[1:] else names[0], reading, gridding)
        return resample(fixes, **gridding), code

    def _keywords(self) -> dict[str, Any]:
        given = {
            name: field.value
            for name, field in self.fields.items()
            if field.value != _SWITCHES.get(name, "")
        }
        for name in given.keys() - {*_TEXTS, *_SWITCHES}:
            parts = [*map(typed, given[name].split(",") if name in _LISTS else [given[name]])]
            given[name] = parts if parts[1:] else parts[0]
        return given

    def _reveal(self, names: tuple[str, ...]) -> None:
        for name in self.fields.keys() & names:
            self.fields[name].visible = True


def _field(name: str) -> pn.widgets.Widget:
    look = {"label": name, "visible": name in _USUAL}
    if name in _SWITCHES:
        return pn.widgets.Checkbox(value=_SWITCHES[name], **look, align="end")
    if name == "format":
        return small(pn.widgets.Select(options=["", *LAYOUTS], width=80, **look))
    hint = {"step": "as 1min"}.get(name, "")
    return small(pn.widgets.TextInput(width=62 if name in _USUAL else 80, placeholder=hint, **look))


def _is_saved_run(path: Path) -> bool:
    try:
        with xr.open_dataset(path, engine="h5netcdf") as ds:
            return "format_version" in ds.attrs
    except (OSError, ValueError):
        return False
