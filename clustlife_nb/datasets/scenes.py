"""The two-tick scenes: the paper's Figures 7 and 8, and one for each relation."""

from importlib import resources
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import xarray as xr

from clustlife_nb.datasets.layout import Flow, transition, two_ticks


class Scene(NamedTuple):
    """What a stored scene is called, and the flows that it was laid out from."""

    title: str
    flows: list[Flow]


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
    "start": Scene(
        "START: a cluster exists that did not before",
        [("A", "A", 8), (None, "B", 4)],
    ),
    "end": Scene(
        "END: a cluster is gone",
        [("A", "A", 8), ("B", None, 4)],
    ),
    "group": Scene("GROUP: free trajectories form a cluster", [(None, "A", 7)]),
    "disperse": Scene("DISPERSE: a cluster's members scatter", [("A", None, 7)]),
    "detach": Scene(
        "DETACH: a new cluster comes out of one other",
        [("A", "A", 24), ("A", "B", 5)],
    ),
    "join": Scene(
        "JOIN: a cluster ends by going into one other",
        [("A", "A", 24), ("B", "A", 5)],
    ),
    "merge": Scene(
        "MERGE: two clusters become a new one",
        [("A", "C", 10), ("B", "C", 8)],
    ),
    "split": Scene(
        "SPLIT: a cluster ends as two new ones",
        [("A", "B", 10), ("A", "C", 8)],
    ),
    "c_enter": Scene(
        "C_ENTER: a cluster takes in a whole smaller one, and lives on",
        [("A", "A", 18), ("B", "A", 4)],
    ),
    "c_leave": Scene(
        "C_LEAVE: a cluster sheds a new smaller one, and lives on",
        [("A", "A", 18), ("A", "B", 4)],
    ),
    "c_in": Scene(
        "C_IN: a cluster gains a group from another, and both live on",
        [("A", "A", 18), ("B", "A", 4), ("B", "B", 20)],
    ),
    "c_out": Scene(
        "C_OUT: a cluster loses a group to another, and both live on",
        [("A", "A", 18), ("A", "B", 4), ("B", "B", 20)],
    ),
    "t_enter": Scene(
        "T_ENTER: one trajectory enters a cluster",
        [("A", "A", 8), (None, "A", 1)],
    ),
    "t_leave": Scene(
        "T_LEAVE: one trajectory leaves a cluster",
        [("A", "A", 8), ("A", None, 1)],
    ),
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
