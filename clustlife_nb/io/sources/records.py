"""Files that list their fixes as records: JSON, JSON Lines, GPX and SUMO's XML."""

import json
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

import pandas as pd

from clustlife_nb.io.sources.tables import Table, frame_table


def json_tables(content: str) -> list[Table]:
    """Read records or columns. Nested names are joined with dots, as in `position.latitude`."""
    # Numbers stay text, as in any text file, so that a long id keeps its digits.
    parse = partial(json.loads, parse_int=str, parse_float=str)
    try:
        data = parse(content)
    except json.JSONDecodeError:
        data = [parse(line) for line in content.split("\n") if line.strip()]
    if isinstance(data, dict):
        lists = [value for value in data.values() if _are_records(value)]
        if not lists and all(isinstance(value, list | dict) for value in data.values()):
            return [frame_table(pd.DataFrame(data))]
        data = max(lists, key=len, default=[data])
    if data and not _are_records(data):
        raise ValueError("This JSON holds no records. Give an object for each fix.")
    return [frame_table(pd.json_normalize(data))] if data else []


def _are_records(value: object) -> bool:
    return isinstance(value, list) and {type(item) for item in value} == {dict}


def xml_tables(content: bytes) -> list[Table]:
    """Read each track of a GPX file, or the vehicles and persons of SUMO's floating-car data."""
    root = ElementTree.fromstring(content)
    if _tag(root) == "fcd-export":
        rows = pd.DataFrame(step.attrib | mover.attrib for step in root for mover in step)
        return [replace(frame_table(rows), attrs={"length_units": "m"})] if len(rows) else []
    if _tag(root) != "gpx":
        raise ValueError(f"XML of the kind <{_tag(root)}> is not read. Convert it to GPX or CSV.")
    if not (tracks := [t for t in root.findall("{*}trk") if t.findtext("*/*/{*}time")]):
        raise ValueError("GPX is read only as tracks with times. Export the recorded track.")
    names = [track.findtext("{*}name", "") for track in tracks]
    if "" in names or len(set(names)) < len(names):  # Devices may call them all "ACTIVE LOG".
        names = [f"{name} {number}".strip() for number, name in enumerate(names, 1)]
    tables = (frame_table(pd.DataFrame(map(_row, t.findall("*/{*}trkpt")))) for t in tracks)
    return [replace(t, name=n if tracks[1:] else "") for n, t in zip(names, tables, strict=True)]


def _row(point: ElementTree.Element) -> dict[str, str | None]:
    values = {_tag(child): child.text for child in point.iter() if _tag(child) != "name"}  # no id
    return values | point.attrib


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
