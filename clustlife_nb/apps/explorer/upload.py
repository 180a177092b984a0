"""A user's own files, read with the keywords that were typed into the fields."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

import xarray as xr

from clustlife_nb.apps.explorer.code import call, reading_code
from clustlife_nb.apps.explorer.sentences import FIELDS
from clustlife_nb.datamodel.netcdf import open_dataset
from clustlife_nb.io.read import read
from clustlife_nb.io.sources.layouts import LAYOUTS
from clustlife_nb.resampling.resample import resample

File = tuple[str, bytes]

SWITCHES = {"drop_ambiguous": False, "check": True, "ragged": False}  # With their defaults.
_GRIDDING = ("step", "method", "max_gap", "parked", "origin", "ragged")
_LISTS = ("trajectory", "time", "keep", "sheet")
_TEXTS = ("tz", "local_tz", "time_format", "sheet", "delimiter", "decimal", "encoding", "keypoint")
_NUMBERS = ("max_speed", "parked")


@dataclass(frozen=True, eq=False)
class Upload:
    """Files by name, and the fields that are filled in, as they were typed."""

    files: Mapping[str, bytes]
    fields: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, files: Iterable[File]) -> Upload:
        """Take files as they came. Those of one name are numbered, to keep them apart."""
        named: dict[str, bytes] = {}
        for path, content in sorted(files):
            name, number = PurePath(path).name, 1
            stem, dot, suffixes = name.partition(".")
            while name.casefold() in map(str.casefold, named):
                number += 1
                name = f"{stem} ({number}){dot}{suffixes}"
            named[name] = content
        return cls(named)

    @property
    def name(self) -> str:
        """What to call the files."""
        first, *others = self.files
        return f"{first} and {len(others)} more" if others else first

    def with_field(self, name: str, value: object) -> Upload:
        """Fill in a field, or clear it."""
        fields = {**self.fields, name: value.strip(" ") if isinstance(value, str) else value}
        return replace(self, fields={k: v for k, v in fields.items() if v != SWITCHES.get(k, "")})

    def read(self) -> tuple[xr.Dataset, str]:
        """Read the files as a Dataset, and write the Python that reads them so."""
        with TemporaryDirectory() as folder:
            for name, content in self.files.items():
                Path(folder, name).write_bytes(content)
            try:
                return self._read_from(Path(folder))
            except (ValueError, OSError) as error:
                message = re.sub(re.escape(folder) + r"[/\\]?(deployments[/\\])?", "", str(error))
                if "format" in fields_named(message):
                    message += f" The field format offers {', '.join(LAYOUTS)}."
                if "by='schedule'" in message:
                    message += " The explorer will set by for you."
                if not any(name in message for name in self.files):
                    message = f"{self.name}: {message}"
                raise ValueError(message) from error

    def _read_from(self, folder: Path) -> tuple[xr.Dataset, str]:
        reading = {name: _keyword(name, text) for name, text in self.fields.items()}
        names = list(self.files)
        if len(names) == 1 and not reading and _is_saved_run(folder / names[0]):
            return open_dataset(folder / names[0]), f"ds = {call('cl.open_dataset', names[0])}"
        gridding = {key: reading.pop(key) for key in _GRIDDING if key in reading}
        paths = {}
        if "deployments" in reading:
            (folder / "deployments").mkdir()  # It may be called as one of the other files is.
            paths["deployments"] = folder / "deployments" / reading["deployments"]
            paths["deployments"].write_bytes(self.fields["deployments"][1])
        fixes = read([folder / name for name in names], **reading | paths)
        if fixes["trajectory"].nunique() < 2:
            raise ValueError(
                "There is only one trajectory, and a cluster needs more. If each has a file of "
                "its own, choose all the files at once."
            )
        code = reading_code(names if names[1:] else names[0], reading, gridding)
        return resample(fixes, **gridding), code


def fields_named(message: str) -> list[str]:
    """Find the fields whose keywords a message advises.

    >>> fields_named("Try step='5s', or eps=3.")
    ['step']
    """
    return [name for name in FIELDS if re.search(rf"\b{name}=", message)]


def typed(text: str) -> str | int | float:
    """Take what was typed as a number, if it is one.

    >>> typed(" 2"), typed("0.5"), typed("30min")
    (2, 0.5, '30min')
    """
    text = text.strip()
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    return float(text) if re.fullmatch(r"-?\d*\.?\d+(e[-+]?\d+)?", text) else text


def field_value(name: str, text: str) -> str | int | float | None:
    """Give what a finding's field holds, also if it was pasted from a message; None if empty.

    >>> field_value("max_shift", "max_shift='10h'."), field_value("radius", "150")
    ('10h', 150)
    """
    text = text.strip().removeprefix(f"{name}=").rstrip(".,").strip("'\"")
    return typed(text) if text else None


def number(name: str, text: object) -> float:
    """Take what was typed into a field as a number, or say that the field needs one."""
    if str(text).strip().removeprefix("math.") == "inf":
        return math.inf
    if isinstance(value := typed(str(text)), str):
        cause = f"but holds {text!r}" if value else "but is empty"
        raise ValueError(f"The field {name} takes a number with no unit, such as 2.5, {cause}.")
    return value


def _keyword(name: str, text: Any) -> Any:
    """Give a field's value, whether it was typed plainly or pasted from a message as Python.

    >>> _keyword("time_format", "'%d/%m/%Y'"), _keyword("keep", "sex, 4")
    ('%d/%m/%Y', ['sex', 4])
    >>> _keyword("sheet", "sheet=['a, b', '2']")
    ['a, b', '2']
    """
    if name in SWITCHES:
        return text
    if name == "deployments":  # A file.
        return PurePath(text[0]).name
    text = text.removeprefix(f"{name}=")
    if name in _NUMBERS:
        return number(name, text)
    if text.startswith(("'", '"', "[")):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(text.rstrip(".,"))
    parts = [part.strip(" ") for part in text.split(",")] if name in _LISTS else [text]
    values = parts if name in _TEXTS else [*map(typed, parts)]
    return values if values[1:] else values[0]


def _is_saved_run(path: Path) -> bool:
    try:
        with xr.open_dataset(path, engine="h5netcdf") as ds:
            return "format_version" in ds.attrs
    except (OSError, ValueError):
        return False
