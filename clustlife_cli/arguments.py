"""The command's options. Each is the Python parameter of the same name."""

import argparse
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

Options = dict[str, dict[str, Any]]


def _ticks_or_time(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _length(text: str) -> float:
    """Refuse here what Python would refuse only after the files were read."""
    with suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number above 0, such as 50, but is {text!r}")


READ: Options = {
    "trajectory": {
        "metavar": "COLUMN",
        "nargs": "+",
        "help": "the ids, from one column or several; 'filename' is a file's name, and "
        "'columns' a wide table's individuals",
    },
    "time": {"metavar": "COLUMN", "nargs": "+", "help": "the times; or the date, then the time"},
    "lon": {"metavar": "COLUMN", "help": "longitude"},
    "lat": {"metavar": "COLUMN", "help": "latitude"},
    "x": {"metavar": "COLUMN", "help": "planar x"},
    "y": {"metavar": "COLUMN", "help": "planar y"},
    "z": {
        "metavar": "COLUMN",
        "help": "height, for three dimensions; in metres beside lon and lat",
    },
    "keypoint": {"help": "the point of the body that stands for an individual"},
    "keep": {"metavar": "COLUMN", "nargs": "+", "help": "further columns to keep"},
    "format": {"help": "a layout without a header: tdrive, cabspotting, geolife, eth or ucy"},
    "crs": {"help": "what the coordinates are in, such as EPSG:32633"},
    "tz": {"help": "the zone of times without an offset, such as Europe/Berlin"},
    "local_tz": {"help": "the zone of the study's place, for local hours (default: --tz)"},
    "time_format": {"help": "a strptime pattern, or s, ms, us, ns, excel, duration or number"},
    "drop_ambiguous": {"action": "store_true", "help": "drop times that a clock change repeats"},
    "start": {"metavar": "TIME", "help": "the first time to keep"},
    "end": {"metavar": "TIME", "help": "the last time to keep"},
    "deployments": {
        "metavar": "FILE",
        "help": "keep only the fixes within these periods: trajectory, start, end; or Movebank's "
        "reference data",
    },
    "bbox": {
        "metavar": ("W", "S", "E", "N"),
        "nargs": 4,
        "type": float,
        "help": "the area to keep",
    },
    "max_speed": {"type": float, "help": "remove spikes faster than this, in m/s (default: sound)"},
    "sheet": {"nargs": "+", "help": "of a workbook"},
    "delimiter": {"help": "between the columns, if it is not found"},
    "decimal": {"help": "the decimal mark, if it is ambiguous"},
    "encoding": {"help": "of a file that is not UTF-8"},
    "check": {
        "action": "store_false",
        "help": "accept tracks that leap, most rows lost, or a clock years out",
    },
}
RESAMPLE: Options = {
    "step": {"help": "between ticks, such as 1min; needed unless the fixes share a clock"},
    "method": {
        "choices": ("guided", "linear", "next", "previous", "nearest"),
        "help": "for positions between fixes (default: guided)",
    },
    "max_gap": {"help": "the longest gap to bridge (default: 3 usual intervals)"},
    "parked": {"type": float, "help": "also bridge any gap whose ends are within this distance"},
    "origin": {"metavar": "TIME", "help": "a time that is a tick"},
}
DETECT: Options = {
    "eps": {"type": _length, "help": "the most that neighbours are apart; metres for lon/lat"},
    "outer_eps": {"type": _length, "help": "two that come within --eps are neighbours this far"},
    "by": {"metavar": "COLUMN", "nargs": "+", "help": "neighbours have the same value of these"},
    "where": {
        "metavar": "COLUMN",
        "help": "is true for neighbours; or 'moving', with --error-radius",
    },
    "min_contact": {
        "type": _ticks_or_time,
        "help": "neighbours stay so for these ticks, or as 5min",
    },
    "max_relative_speed": {"type": float, "help": "of two neighbours, per second"},
    "min_cluster": {"type": int, "help": "the fewest members of a cluster (default: 3)"},
    "min_shared": {"type": float, "help": "the share that keeps a cluster's id (default: 0.8)"},
    "min_samples": {"type": int, "help": "a core point's neighbours (default: --min-cluster)"},
    "count_strays": {"action": "store_true", "help": "strays count against identity"},
    "max_dist_centroid": {"type": float, "help": "the most that a cluster's centre moves a tick"},
    "tile": {"type": _length, "help": "cluster in tiles of this side, with the same result"},
}
SMOOTH: Options = {
    "smooth": {"type": int, "metavar": "TICKS", "help": "remove changes undone within this window"},
}
MOTION: Options = {
    "error_radius": {"type": _length, "help": "say what is stopped: within this of where it was"},
    "cluster_radius": {"type": _length, "help": "the same for clusters (default: --error-radius)"},
    "min_stop": {"help": "shorter stops, such as 3min, count as moving"},
}
WORKERS: Options = {
    "workers": {"type": int, "metavar": "N", "help": "start a local Dask cluster of N processes"},
    "scheduler": {"metavar": "ADDRESS", "help": "join a running Dask cluster"},
}
DASK = WORKERS | {"chunks": {"type": int, "metavar": "TICKS", "help": "in each Dask chunk"}}
CLUSTERS = DETECT | SMOOTH | MOTION
_SOURCES = "files, folders or patterns of fixes"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See {self.prog} --help.\n")


def parse(arguments: list[str] | None) -> argparse.Namespace:
    """The options that were given; the others are left to Python's defaults."""
    parser = _Parser(
        prog="clustlife", description="Find how groups of moving things form, merge and split."
    )
    parser.add_argument("--version", action="version", version=version("clustlife_nb"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, **groups: Options) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=does, description=does, allow_abbrev=False)
        for title, options in groups.items():
            group = sub.add_argument_group(title)
            for option, settings in options.items():
                group.add_argument(
                    _flag(option), dest=option, default=argparse.SUPPRESS, **settings
                )
        return sub

    run = command(
        "run",
        "from files of fixes to events, lifetimes, clusters and a report",
        ticks=RESAMPLE,
        clusters=CLUSTERS,
        reading=READ,
        dask=DASK,
    )
    run.usage = "%(prog)s FILE... --eps EPS [--step STEP] [--out DIR] [options]"
    run.add_argument("files", nargs="*", metavar="FILE", help=_SOURCES)
    demo = command("demo", "the same on a bundled scene", clusters=CLUSTERS)
    demo.add_argument("scene", nargs="?", default="city", help="its name (default: city)")
    explore = command(
        "explore", "open the explorer in a browser", ticks=RESAMPLE, clusters=CLUSTERS, reading=READ
    )
    explore.add_argument("files", nargs="*", metavar="FILE", help=f"{_SOURCES}; or clusters.nc")
    explore.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    explore.add_argument("--no-browser", action="store_true", help="only print the address")
    figures = command("figures", "write the paper's figures as SVG, PDF and PNG")
    for sub in (run, demo, figures):
        sub.add_argument("--out", type=Path, default="out", metavar="DIR", help="(default: out)")
    lessons = command("lessons", "write the classroom as one page that needs no Python")
    lessons.add_argument(
        "--out", type=Path, default="lessons.html", metavar="FILE", help="(default: lessons.html)"
    )
    lessons.add_argument("--seed", type=int, default=argparse.SUPPRESS, help="for other questions")

    parsed = parser.parse_args(arguments)
    if "trajectory" in parsed:
        if not parsed.files:  # As in `--trajectory id fixes.csv`.
            parsed.trajectory, parsed.files = parsed.trajectory[:1], parsed.trajectory[1:]
        if len(parsed.trajectory) == 1:
            [parsed.trajectory] = parsed.trajectory
    if parsed.command == "run" and not parsed.files:
        run.error("name a FILE of fixes, before the options")
    return parsed


def given(arguments: argparse.Namespace, options: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in options if name in arguments}


def in_command_words(message: str) -> str:
    """An error on one line, with Python's keywords as the command spells them.

    >>> in_command_words("Give a step. Try step='1min', or pass tz=.")
    "Give a step. Try --step '1min', or pass --tz."
    >>> in_command_words("Pass time=['day', 'hour'], x='a', y='b', or check=False.")
    "Pass --time 'day' 'hour' --x 'a' --y 'b', or --no-check."
    """
    names = "|".join(READ | RESAMPLE | DETECT | MOTION | DASK)
    keyword = rf"(?<![\w'\"/.(-])({names})="
    message = re.sub(rf"{keyword}\[(.*?)\]", lambda m: f"{m[1]}={m[2].replace(', ', ' ')}", message)
    message = re.sub(rf"(?<='), (?={keyword}')", " ", message)
    with_value = rf"{keyword}(True\b|False\b)?(?=([\w'\"(-])?)"
    message = re.sub(with_value, lambda m: _flag(m[1]) + (" " if m[3] else ""), message)
    return " ".join(message.splitlines())


def _flag(name: str) -> str:
    return "--no-check" if name == "check" else "--" + name.replace("_", "-")
