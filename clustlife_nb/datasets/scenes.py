"""The two-tick scenes: the paper's Figures 7 and 8, and one for each relation."""

from importlib import resources
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from clustlife_nb.core.relations.definitions import DEFINITIONS
from clustlife_nb.datasets.layout import Flow, transition, two_ticks


class Scene(NamedTuple):
    """What a stored scene is called, and the flows that it was laid out from."""

    title: str
    flows: list[Flow]


_RELATION_FLOWS: dict[str, list[Flow]] = {
    "START": [("A", "A", 8), (None, "B", 4)],
    "END": [("A", "A", 8), ("B", None, 4)],
    "GROUP": [(None, "A", 7)],
    "DISPERSE": [("A", None, 7)],
    "DETACH": [("A", "A", 24), ("A", "B", 5)],
    "JOIN": [("A", "A", 24), ("B", "A", 5)],
    "MERGE": [("A", "C", 10), ("B", "C", 8)],
    "SPLIT": [("A", "B", 10), ("A", "C", 8)],
    "C_ENTER": [("A", "A", 18), ("B", "A", 4)],
    "C_LEAVE": [("A", "A", 18), ("A", "B", 4)],
    "C_IN": [("A", "A", 18), ("B", "A", 4), ("B", "B", 20)],
    "C_OUT": [("A", "A", 18), ("A", "B", 4), ("B", "B", 20)],
    "T_ENTER": [("A", "A", 8), (None, "A", 1)],
    "T_LEAVE": [("A", "A", 8), ("A", None, 1)],
}
SCENES = {
    "figure7a": Scene(
        "Figure 7(a): two small groups leave a cluster that lives on",
        [("A", "B", 4), ("A", "A", 32), ("A", "C", 4)],
    ),
    "figure7b": Scene(
        "Figure 7(b): a cluster splits in three",
        [("A", "B", 14), ("A", "C", 13), ("A", "D", 13)],
    ),
    "figure8a": Scene(
        "Figure 8(a): four members leave and meet three free trajectories",
        [("A", "A", 16), ("A", "B", 4), (None, "B", 3)],
    ),
    "figure8b": Scene(
        "Figure 8(b): a cluster splits, and one half meets three free trajectories",
        [("A", "B", 10), ("A", "C", 10), (None, "C", 3)],
    ),
    "figure8c": Scene(
        "Figure 8(c): one member leaves and groups with three free trajectories",
        [("A", "A", 19), ("A", "B", 1), (None, "B", 3)],
    ),
} | {
    name.lower(): Scene(f"{name}: {DEFINITIONS[name].meaning}", flows)
    for name, flows in _RELATION_FLOWS.items()
}


def read_scene(name: str) -> xr.Dataset:
    """Read a scene's stored positions."""
    with (resources.files("clustlife_nb.data") / f"{name}.csv").open() as file:
        fixes = pd.read_csv(file)
    return two_ticks(fixes[["x", "y"]].to_numpy().reshape(-1, 2, 2), SCENES[name].title)


def write_scenes(folder: Path) -> None:
    """Lay out every scene afresh, and store it in `folder` as a file of fixes."""
    for name, scene in SCENES.items():
        fixes = transition(scene.flows).to_dataframe(["trajectory", "time"])[["x", "y"]]
        fixes.to_csv(folder / f"{name}.csv", float_format="%.2f", lineterminator="\n")
