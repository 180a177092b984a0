"""Files that list their fixes as records: JSON, JSON Lines, GPX and SUMO's XML."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import has_position, matching, split_axis
from clustlife_nb.io.sources.tables import Table, frame_table

Record = dict[str, Any]
LIST_NAME = "list"  # the column that says which of several lists a record is from


def json_tables(content: str, options: Options) -> list[Table]:
    """Read records or columns. Nested names are joined with dots, as in `position.latitude`."""
    # Numbers stay text, as in any text file, so that a long id keeps its digits.
    parse = partial(json.loads, parse_int=str, parse_float=str)
    try:
        data = parse(content)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":  # which is what JSON Lines have
            raise
        data = [parse(line) for line in re.split("[\r\n]", content) if line.strip()]
    lists, n_others = {"": data}, 0
    if isinstance(data, dict):
        flat = _flat(data)
        every = {key: value for key, value in flat.items() if _are_records(value)}
        if not every and data and all(map(_are_columns, data.values())):  # of each trajectory
            tracks = {key: pd.DataFrame(columns) for key, columns in data.items()}
            return [_with_list_names(pd.concat(tracks, names=[LIST_NAME]).reset_index(0))]
        if not every and all(isinstance(value, list | dict) for value in data.values()):
            return [frame_table(pd.DataFrame(data))]
        lists = {key: items for key, items in every.items() if _has_places(items)} or every
        others = (
            value for key, value in flat.items() if isinstance(value, list) and key not in lists
        )
        n_others = sum(isinstance(item, list | dict) for items in others for item in items)
        if not lists or has_position(list(data)):  # It is a record itself.
            lists, n_others = {"": [data]}, 0
    elif data and not _are_records(data):
        raise ValueError("This JSON holds no records. Give an object for each fix.")
    rows = pd.DataFrame(_rows({}, lists, options), dtype=object)
    return [_with_list_names(rows, n_others)] if len(rows) else []


def _with_list_names(rows: pd.DataFrame, n_others: int = 0) -> Table:
    """Let several lists' names be the ids if nothing else is, less the parts that all share."""
    names = rows[LIST_NAME].dropna().unique() if LIST_NAME in rows else []
    if len(names) < 2:
        rows = rows.drop(columns=LIST_NAME, errors="ignore")
    elif not matching(list(rows.columns), "trajectory"):
        parts = {name: name.split(".") for name in names}  # as in animals.Ada.fixes
        shared = set.intersection(*map(set, parts.values()))
        ids = {name: ".".join(p for p in parts[name] if p not in shared) for name in names}
        is_clear = len({*ids.values()} - {""}) == len(ids)
        rows["trajectory"] = rows.pop(LIST_NAME).replace(ids if is_clear else {})
    return frame_table(rows, Counter({"no position": n_others}))


def _rows(outer: Record, lists: dict[str, list[Any]], options: Options) -> Iterator[Record]:
    """Give a row to each innermost record with a position, with the values of those around it."""
    for key, items in lists.items():
        prefix = f"{key}." if outer and has_position(list(outer)) else ""
        for item in items:
            own = _flat(item if isinstance(item, dict) else {}, prefix)
            row = {f"outer.{name}" if name in own else name: v for name, v in outer.items()} | own
            if key and (len(lists) > 1 or LIST_NAME not in row):
                row[LIST_NAME] = key
            inner = {name: value for name, value in own.items() if _has_places(value)}
            if not inner or options.x in own or options.lon in own:
                yield row
                continue
            if has_position(list(row)) and not options.gives_position:
                raise ValueError(
                    f"Each record has a position, and lists more in {(name := min(inner))!r}. To "
                    "read the record's own position, name it with lon= and lat=, or x= and y=. "
                    f"To read the positions in the list, put '{name}.' before their names, and "
                    "name their ids with trajectory=."
                )
            yield from _rows({k: v for k, v in row.items() if k not in inner}, inner, options)


def _flat(record: Record, prefix: str = "") -> Record:
    flat: Record = {}
    for key, value in record.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def _are_records(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(item, dict) for item in value)


def _are_columns(value: Any) -> bool:
    is_table = isinstance(value, dict) and has_position(list(value))
    return is_table and any(isinstance(column, list) for column in value.values())


def _has_places(value: Any) -> bool:
    """Tell whether this is a list of records, some of which have an axis at any depth."""
    return isinstance(value, list) and any(
        split_axis(name) or _has_places(inner)
        for item in value
        if isinstance(item, dict)
        for name, inner in _flat(item).items()
    )


def xml_tables(content: bytes) -> list[Table]:
    """Read each track of a GPX file, or the vehicles and persons of SUMO's floating-car data."""
    root = ElementTree.fromstring(content)
    if _tag(root) == "fcd-export":
        # SUMO lists its options in a comment above the data.
        options = content[: content.find(b"<timestep")]
        return _sumo(root, bool(re.search(rb'(?i)fcd-output\.geo\s+value="(true|1)"', options)))
    if _tag(root) != "gpx":
        raise ValueError(f"XML of the kind <{_tag(root)}> is not read. Convert it to GPX or CSV.")
    if not (tracks := [t for t in root.findall("{*}trk") if t.findtext("*/*/{*}time")]):
        raise ValueError("GPX is read only as tracks with times. Export the recorded track.")
    names = [track.findtext("{*}name", "") for track in tracks]
    if "" in names or len(set(names)) < len(names):  # Devices may call them all "ACTIVE LOG".
        names = [f"{name} {number}".strip() for number, name in enumerate(names, 1)]
    frames = [pd.DataFrame(map(_row, track.findall("*/{*}trkpt"))) for track in tracks]
    left_out = Counter[str]()
    left_out["no time"] = len(root.findall("*/*/{*}trkpt")) - sum(map(len, frames))
    left_out["waypoint or route"] = len(root.findall("{*}wpt") + root.findall("*/{*}rtept"))
    tables = [frame_table(frames[0], left_out), *map(frame_table, frames[1:])]
    return [replace(t, name=n if tracks[1:] else "") for n, t in zip(names, tables, strict=True)]


def _sumo(root: ElementTree.Element, is_in_degrees: bool) -> list[Table]:
    records = [(moment, record) for moment in root for record in moment.iterfind(".//*[@id]")]
    if not records:
        return []
    rows = pd.DataFrame(moment.attrib | record.attrib for moment, record in records)
    kinds = pd.Series([_tag(record) for _, record in records])
    if (kinds.groupby(rows["id"]).nunique() > 1).any():  # Each kind has its own numbering.
        rows["id"] = kinds + "/" + rows["id"]
    implied = {"lon": "x", "lat": "y"} if is_in_degrees else {}
    return [replace(frame_table(rows), implied=implied, attrs={"length_units": "m"})]


def _row(point: ElementTree.Element) -> dict[str, str | None]:
    values = {_tag(child): child.text for child in point.iterfind(".//*")}
    values.pop("name", None)  # of the point, and so no id
    if re.search(r"[T ][\d:.]+$", time := (values.get("time") or "").strip()):
        values["time"] = f"{time}Z"  # The schema says that times are UTC.
    return values | point.attrib


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
