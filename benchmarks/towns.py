"""Simulate towns whose jams are known, for `benchmarks/jams.py`.

    python benchmarks/towns.py FOLDER [SEED]

This needs the traffic simulator SUMO, which is `eclipse-sumo` on PyPI, with its programs on the
PATH. Each town gets a folder with `probes.csv.gz`, the tracks of 40% of its cars, and `truth.csv`.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

# The options of netgenerate, and the cars that set out each second.
TOWNS = {
    "lights": ("--grid --grid.number 6 --grid.length 600 -j traffic_light -L 2", 1.3),
    "lanes": ("--rand --rand.iterations 45 --rand.min-distance 450 --rand.max-distance 900", 0.6),
    "fast": (
        "--spider --spider.arm-number 7 --spider.circle-number 3 --spider.space-radius 800 "
        "--spider.omit-center -j traffic_light --tls.cycle.time 120 -S 22",
        0.7,
    ),
}
SECONDS, INTERVAL, ERROR, PROBES = 3 * 3600, 10, 5, 0.4
FIRST = pd.Timestamp("2024-05-14 06:00")
# A road is jammed while it has so many cars that go under this many metres a second.
FEWEST, SLOW = 15, 2.5


def run(command):
    subprocess.run(command.split(), check=True, capture_output=True)


def roads_of(network):
    """Each road's lanes, length and ends."""
    rows = {}
    for edge in ElementTree.parse(network).iter("edge"):
        if edge.get("function") != "internal":
            lanes = edge.findall("lane")
            corners = lanes[0].get("shape").split()
            ends = map(float, f"{corners[0]},{corners[-1]}".split(","))
            rows[edge.get("id")] = len(lanes), float(lanes[0].get("length")), *ends
    return pd.DataFrame(rows, ["lanes", "length", "x0", "y0", "x1", "y1"]).T


def trip(name, depart, start, end, stop="", more=""):
    fields = f'id="{name}" depart="{depart:.0f}" from="{start}" to="{end}" {more}'
    return depart, f"<trip {fields}>{stop}</trip>"


def simulate(folder, trips, seconds):
    """Every car's road and position at each interval."""
    lines = "\n".join(line for _, line in sorted(trips))
    (folder / "trips.xml").write_text(f"<routes>\n{lines}\n</routes>")
    run(
        f"sumo -n {folder}/net.xml -r {folder}/trips.xml --end {seconds} --ignore-route-errors "
        f"--time-to-teleport 1500 --device.fcd.period {INTERVAL} --fcd-output {folder}/cars.csv "
        "--fcd-output.attributes x,y,speed,lane --output.column-header plain"
    )
    cars = pd.read_csv(folder / "cars.csv", sep=";").dropna(subset="id")
    return cars.assign(road=cars["lane"].str.rpartition("_")[0])


def plan(roads, busy, trips, rng):
    """Add five breakdowns on busy roads, two car parks and a rank. Give the roads of each."""
    long = roads.loc[busy].query("length > 400").index
    chosen = rng.choice(long[: len(long) // 2], 8, replace=False)
    for k, road in enumerate(chosen[:5]):
        at, duration = roads.loc[road, "length"] - 60, rng.uniform(480, 1080)
        for lane in range(int(roads.loc[road, "lanes"])):
            stop = f'<stop lane="{road}_{lane}" endPos="{at}" duration="{duration:.0f}"/>'
            where = f'departLane="{lane}" departPos="{at - 50}"'
            trips.append(trip(f"broken{k}_{lane}", 900 + 1900 * k, road, road, stop, where))
    for road, (shortest, longest) in zip(chosen[5:], [(15, 90), (15, 90), (4, 15)], strict=True):
        for k, depart in enumerate(rng.uniform(0, SECONDS, 250)):
            at, duration = rng.uniform(150, 270), 60 * rng.uniform(shortest, longest)
            stop = f'<stop edge="{road}" endPos="{at}" duration="{duration:.0f}" parking="true"/>'
            trips.append(trip(f"stops{road}_{k}", depart, *rng.choice(roads.index, 2), stop))
    return chosen


def true_jams(cars, roads, chosen):
    """The longest queue behind each breakdown is a "jam". Any other is a "queue"."""
    slow = cars[(cars["speed"] < SLOW) & cars["road"].isin(roads.index)]
    slow = slow[[not id.startswith(f"stops{road}_") for id, road in slow[["id", "road"]].values]]
    counts = slow.groupby(["road", "time"]).size().rename("n").reset_index().query("n >= @FEWEST")
    begins = ~counts.groupby("road")["time"].diff().le(60)
    queues = counts.groupby(begins.cumsum()).agg(
        road=("road", "first"), start=("time", "min"), end=("time", "max"), max_cars=("n", "max")
    )
    queues["kind"] = "queue"
    for k, road in enumerate(chosen[:5]):
        behind = queues[(queues["road"] == road) & (queues["start"] - 1900 * k).between(800, 2000)]
        queues.loc[(behind["end"] - behind["start"]).nlargest(1).index, "kind"] = "jam"
    for end in "start", "end":
        queues[end] = FIRST + pd.to_timedelta(queues[end], "s")
    others = pd.DataFrame({"kind": ["car park", "car park", "rank"], "road": chosen[5:]})
    return pd.concat([queues, others]).join(roads[["x0", "y0", "x1", "y1"]], "road")


def make(target, options, rate, seed):
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run(f"netgenerate {options} --seed {seed} -o {folder}/net.xml")
        roads = roads_of(folder / "net.xml")
        departures = np.sort(rng.uniform(0, SECONDS, int(rate * SECONDS)))
        trips = [
            trip(f"car{k}", at, *rng.choice(roads.index, 2)) for k, at in enumerate(departures)
        ]
        traffic = simulate(folder, trips, 1200).groupby("road")["id"].nunique()
        busy = traffic[traffic.index.isin(roads.index)].sort_values(ascending=False).index
        chosen = plan(roads, busy, trips, rng)
        cars = simulate(folder, trips, SECONDS)
    target.mkdir(parents=True, exist_ok=True)
    true_jams(cars, roads, chosen).to_csv(target / "truth.csv", index=False)
    ids = cars["id"].unique()
    probes = cars[cars["id"].isin(ids[rng.random(len(ids)) < PROBES])]
    xy = probes[["x", "y"]] + rng.normal(0, ERROR, (len(probes), 2))
    times = FIRST + pd.to_timedelta(probes["time"], "s")
    xy.round(1).assign(id=probes["id"], time=times).to_csv(target / "probes.csv.gz", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("seed", type=int, nargs="?", default=1)
    arguments = parser.parse_args()
    for town, (options, rate) in TOWNS.items():
        make(arguments.folder / f"{town}{arguments.seed}", options, rate, arguments.seed)
