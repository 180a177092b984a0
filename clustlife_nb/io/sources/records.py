"""Files that list their fixes as records: JSON, JSON Lines, GPX and SUMO's XML."""

import json
from dataclasses import replace
from typing import IO
from xml.etree import ElementTree

import pandas as pd

from clustlife_nb.io.sources.tables import Table, frame_table


def json_tables(content: str) -> list[Table]:
    """Read records or columns. Nested names are joined with dots, as in `position.latitude`."""
    # Numbers stay text, as in any text file, so that a long id keeps its digits.
    try:
        data = json.loads(content, parse_int=str, parse_float=str)
    except json.JSONDecodeError:
        lines = ",".join(filter(str.strip, content.split("\n")))
        data = json.loads(f"[{lines}]", parse_int=str, parse_float=str)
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


def xml_tables(stream: IO[bytes]) -> list[Table]:
    """Read each track of a GPX file, or the vehicles and persons of SUMO's floating-car data."""
    tracks: list[tuple[str, pd.DataFrame]] = []
    rows: list[dict[str, str | None]] = []
    for _, element in ElementTree.iterparse(stream):
        tag = _tag(element)
        if tag == "timestep":
            rows += [{"time": element.get("time"), **mover.attrib} for mover in element]
        elif tag == "trkpt":
            rows.append({_tag(child): child.text for child in element.iter()} | element.attrib)
            rows[-1].pop("name", None)  # of the point, which is no id
        elif tag == "trk" and rows:
            tracks.append((element.findtext("{*}name") or str(len(tracks) + 1), pd.DataFrame(rows)))
            rows = []
        else:
            continue
        element.clear()
    if tag == "fcd-export":
        table = replace(frame_table(pd.DataFrame(rows)), attrs={"length_units": "m"})
        return [table] if rows else []
    if tag != "gpx":
        raise ValueError(f"XML of the kind <{tag}> is not read. Convert it to GPX or CSV.")
    if not tracks or any("time" not in track for _, track in tracks):
        raise ValueError("GPX is read only as tracks with times. Export the recorded track.")
    return [replace(frame_table(track), name=name if tracks[1:] else "") for name, track in tracks]


def _tag(element: ElementTree.Element) -> str:
    return element.tag.rpartition("}")[2]
