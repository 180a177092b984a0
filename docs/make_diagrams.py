"""Draw the manual's diagrams into docs/images, each from what the toolkit really computes.

python docs/make_diagrams.py
"""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

import clustlife_nb as cl

IMAGES = Path(__file__).parent / "images"
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#8a8a8a"
LIVES = ["#56B4E9", "#E69F00", "#009E73", "#CC79A7", "#F0E442"]
POINTER = {"arrowstyle": "-", "color": ORANGE, "lw": 0.6, "shrinkB": 6}
plt.rcParams.update(
    {"font.size": 10, "axes.titlesize": 10, "savefig.dpi": 130, "savefig.bbox": "tight"}
)


def bridging():
    """A herd turns while one of its members misses a fix."""
    random = np.random.default_rng(0)
    path = random.normal(0, 200, (100, 2)).cumsum(axis=0)
    path[50:55] = path[49] + [[0, 0], [230, 30], [400, 290], [610, 40], [830, 70]]
    places = path[:, None] + [[0, -38], [-6, 0], [8, 34]] + random.normal(0, 4, (100, 3, 2))
    time, animal = np.indices((100, 3)).reshape(2, -1)
    table = pd.DataFrame(places.reshape(-1, 2), columns=["x", "y"]).assign(id=animal, time=time)
    fixes = cl.read(table.query("not (id == 0 and time == 52)"))

    figure, panels = plt.subplots(1, 2, figsize=(8.4, 2.7), sharex=True, sharey=True)
    titles = {"linear": "a fission and a fusion", "guided": "the herd stays together"}
    for axes, (method, title) in zip(panels, titles.items(), strict=True):
        ds = cl.resample(fixes, 1, method=method).sel(time=slice(50, 54))
        for name, colour in (2, GREY), (1, GREY), (0, BLUE):
            track = ds.sel(trajectory=name)
            seen = (track["time_to_fix"] == 0).values
            axes.plot(track["x"], track["y"], color=colour, lw=1.3)
            axes.plot(track["x"][seen], track["y"][seen], "o", color=colour, ms=5)
        guess = float(track["x"][2]), float(track["y"][2])
        axes.plot(*guess, "o", mfc="white", mec=ORANGE, mew=1.8, ms=8)
        style = {"textcoords": "offset points", "ha": "center", "color": ORANGE}
        below = 0, -32 if method == "linear" else -58
        axes.annotate("missed\nfix", guess, below, arrowprops=POINTER, **style)
        axes.set(title=f'method="{method}"\n{title}', aspect=1)
        axes.margins(y=0.2)
        axes.axis("off")
    figure.savefig(IMAGES / "bridging.png")


def scene():
    """What the code on the page about tables makes."""
    page, names = (IMAGES.parent / "tables.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    return names["ds"], names["tables"]


def draw_scene(axes, ds):
    """Place against time, with a band for the life of each cluster."""
    for tick in ds["time"].values:
        axes.axvline(tick, color="#e6e6e6", lw=0.8, zorder=0)
    for id, members in ds.clusters.memberships().groupby("cluster"):
        edges = members.groupby("time")["x"].agg(["min", "max"])
        times = [edges.index[0] - 0.25, *edges.index, edges.index[-1] + 0.25]
        low, high = np.pad(edges.to_numpy().T, [(0, 0), (1, 1)], "edge")
        axes.fill_between(times, low - 0.45, high + 0.45, color=LIVES[id], alpha=0.45, lw=0)
    for name in ds["trajectory"].values:
        track = ds["x"].sel(trajectory=name)
        axes.plot(ds["time"], track, color="#333333", lw=1)
        axes.text(-0.55, track[0], name, va="center", ha="right", style="italic")
    axes.set(yticks=[], xticks=ds["time"].values, xlim=(-1, 12.6))
    axes.spines[["top", "right", "left"]].set_visible(False)


def ideas():
    """The scene again, with the fixes behind it and the words for its parts."""
    ds, _ = scene()
    figure, axes = plt.subplots(figsize=(8.6, 4.3))
    draw_scene(axes, ds)
    points = ds[["x", "time_to_fix"]].to_dataframe().dropna().reset_index()
    fill = np.where(points["time_to_fix"] > 0, "white", "#333333")
    axes.scatter(points["time"], points["x"], 20, fill, edgecolors="#333333", zorder=3)
    axes.plot([5, 5], [2.75, 6.25], color=BLUE, lw=11, alpha=0.35, solid_capstyle="round")

    def say(word, meaning, at, place):
        line = {"arrowstyle": "-", "color": GREY, "lw": 0.7, "shrinkA": 1, "shrinkB": 4}
        axes.annotate(f"$\\bf{{{word}}}$\n{meaning}", at, place, va="top", arrowprops=line)

    say("fix", "one report\nfrom a device", (1, 11), (1.5, 14.8))
    say("cluster", "those who are\ntogether at a tick", (5, 6.3), (3.9, 12))
    say("event", "a change, such\nas this split", (7.5, 6.9), (6.5, 14))
    say("life", "one cluster, followed\nfrom tick to tick", (6.5, 2.6), (4.3, 0.8))
    say("guess", "a position across\na missed fix", (9, 8), (9.7, 6))
    say("censored", "d was lost, so no\nparting was seen", (9.2, 1), (10, 0))
    axes.set(ylim=(-3.2, 15.2), xlabel="ticks: the moments at which everyone is compared")
    axes.set_ylabel("place")
    figure.savefig(IMAGES / "ideas.png")


def tables():
    """The scene, and under it each table's rows on the same clock."""
    ds, rows = scene()
    lanes = {"lifetimes": 2, "stays": 4, "contacts": 3, "convoys": 3, "congestion": 1}
    lanes |= {"fission_fusion": 1.6, "at_risk": 2}
    heights = [11, *(n + 0.5 for n in lanes.values())]
    figure, panels = plt.subplots(8, figsize=(8.4, 8.2), sharex=True, height_ratios=heights)
    draw_scene(panels[0], ds)
    panels[0].set_ylabel("the scene", rotation=0, ha="right", va="center")
    panel = dict(zip(lanes, panels[1:], strict=True))
    for name, axes in panel.items():
        axes.set(yticks=[], ylim=(lanes[name] - 0.25, -0.75), facecolor="#f6f6f6")
        axes.set_ylabel(name, rotation=0, ha="right", va="center", family="monospace")
        axes.spines[:].set_visible(False)
        axes.tick_params(bottom=False)

    def spell(name, row, lane, text, colour="#c4c4c4"):
        left, right = row.start - 0.25, row.end + 0.25
        panel[name].barh(lane, right - left, 0.8, left, color=colour, alpha=0.6)
        panel[name].text((left + right) / 2, lane, text, ha="center", va="center", size=8)
        for at, mark, is_open in (left, "<", row.left_censored), (right, ">", row.right_censored):
            if is_open:
                panel[name].plot(at, lane, mark, mfc="white", mec="#333333", ms=6)

    upper = {id: "a" in set(of["trajectory"]) for id, of in rows["stays"].groupby("cluster")}
    for row in rows["lifetimes"].itertuples():
        spell("lifetimes", row, 1 - upper[row.Index], f"cluster {row.Index}", LIVES[row.Index])
    for row in rows["stays"].itertuples():
        spell("stays", row, "abcd".index(row.trajectory), row.trajectory, LIVES[row.cluster])
    for row in rows["contacts"].itertuples():
        spell("contacts", row, "abcd".index(row.a), f"{row.a} and {row.b}")
    for row in rows["convoys"].itertuples():
        lane = 1 if row.n_members == 4 else 2 * ("a" not in row.members)
        spell("convoys", row, lane, ", ".join(row.members))
    for row in rows["congestion"].itertuples():
        spell("congestion", row, 0, "four stand still")
    for row in rows["fission_fusion"].itertuples():
        panel["fission_fusion"].plot(row.time - 0.5, -0.2, "D", color="#333333", ms=5)
        panel["fission_fusion"].text(
            row.time - 0.5, 0.7, row.kind, ha="center", va="center", size=8
        )
    for row in rows["at_risk"].itertuples():
        lane, outcome = 1 - upper[row.cluster], "divides" * row.divides + "fuses" * row.fuses
        panel["at_risk"].barh(lane, 0.9, 0.8, row.time + 0.05, color=LIVES[row.cluster], alpha=0.6)
        panel["at_risk"].text(row.time + 0.5, lane, outcome, ha="center", va="center", size=7)
    panels[-1].set_xlabel("tick")
    key = Line2D([], [], ls="", marker=">", mfc="white", mec="#333333", label="a censored end")
    panels[0].legend(handles=[key], loc="upper center", frameon=False, fontsize=9)
    figure.subplots_adjust(hspace=0.12)
    figure.savefig(IMAGES / "tables.png")


if __name__ == "__main__":
    bridging()
    ideas()
    tables()
