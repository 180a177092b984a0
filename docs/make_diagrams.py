"""Draw the manual's diagrams into docs/images, each from what the toolkit really computes.

python docs/make_diagrams.py
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import clustlife_nb as cl

IMAGES = Path(__file__).parent / "images"
BLUE, ORANGE, GREY = "#0072B2", "#D55E00", "#8a8a8a"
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


if __name__ == "__main__":
    bridging()
