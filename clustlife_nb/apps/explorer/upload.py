"""A user's own file, and the keywords that it may need."""

import re
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import panel as pn
import xarray as xr

from clustlife_nb.apps.explorer.code import reading_code
from clustlife_nb.io.read import read
from clustlife_nb.resampling.resample import resample

MOST_MEGABYTES = 200
_USUAL = ("step", "trajectory", "time", "lon", "lat", "x", "y")
# These appear once an error names them.
_RARE = (
    *("z", "tz", "time_format", "format", "crs", "start", "end"),
    *("sheet", "delimiter", "decimal", "encoding"),
)
_SWITCHES = ("drop_ambiguous", "ragged")


class Upload:
    """A place to drop a file, and a field for each keyword of `read` and `resample`."""

    def __init__(self) -> None:
        # The chunks are small because Jupyter drops a connection at a message of 10 MB.
        self.file = pn.widgets.FileDropper(
            max_file_size=f"{MOST_MEGABYTES}MB", chunk_size=2_000_000, previews=[], width=300
        )
        self.fields = {
            name: pn.widgets.TextInput(label=name, width=90, margin=5, visible=name in _USUAL)
            for name in _USUAL + _RARE
        }
        self.fields["step"].placeholder = "1min"
        for name in _SWITCHES:
            self.fields[name] = pn.widgets.Checkbox(label=name, margin=(32, 5, 5, 5), visible=False)
        advice = (
            f"One file of up to {MOST_MEGABYTES} MB, such as CSV (also compressed), Parquet or "
            "Excel. Leave the fields empty unless a message asks for one."
        )
        fields = pn.FlexBox(*self.fields.values(), sizing_mode="stretch_width")
        right = pn.Column(pn.pane.HTML(advice, margin=(0, 5)), fields, sizing_mode="stretch_width")
        self.layout = pn.Row(self.file, right, visible=False, sizing_mode="stretch_width")

    def read(self) -> tuple[xr.Dataset, str]:
        """Read the file as a Dataset, and write the Python that reads it so."""
        name, content = list(self.file.value.items())[-1]
        name = PurePath(name).name
        content = content.encode() if isinstance(content, str) else content
        if len(content) > MOST_MEGABYTES * 10**6:
            raise ValueError(f"{name} is over {MOST_MEGABYTES} MB. Use: clustlife explore FILE")
        reading = {key: field.value for key, field in self.fields.items() if field.value}
        if "," in reading.get("time", ""):
            reading["time"] = [column.strip() for column in reading["time"].split(",")]
        gridding: dict[str, Any] = {
            key: reading.pop(key) for key in ("step", "ragged") if key in reading
        }
        with TemporaryDirectory() as folder:
            path = Path(folder, name)
            path.write_bytes(content)
            try:
                ds = resample(read(path, **reading), **gridding)
            except ValueError as error:
                for key in self.fields.keys() & set(re.findall(r"(\w+)=", str(error))):
                    self.fields[key].visible = True
                raise ValueError(str(error).replace(str(path), name)) from error
        return ds, reading_code(name, reading, gridding)
