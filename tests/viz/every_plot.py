"""Every method of `ds.clusters.plot`, with arguments that suit it."""

from inspect import Parameter, signature

from sklearn.naive_bayes import GaussianNB

import clustlife_nb as cl
from clustlife_nb.viz.plots import Plots

NAMES = [name for name in vars(Plots) if not name.startswith("_")]
# By the name of the parameter, or of the plot where two give that name different meanings.
ARGUMENTS = {
    "id": lambda ds: ds.clusters.lifetimes()["max_members"].idxmax(),
    "row": lambda ds: ds.clusters.relate().query("relation == 'MERGE'").iloc[0],
    "time": lambda ds: ds.clusters.relate().query("relation == 'MERGE'")["time"].iloc[0],
    "trajectories": lambda ds: ds.clusters.memberships()["trajectory"].unique()[:4],
    "episodes": lambda ds: ds.clusters.congestion(min_members=5, max_speed=1),
    "hotspots": lambda ds: ds.clusters.hotspots(200, min_visits=1),
    "rates": lambda ds: ds.clusters.rates("ends", "n_members"),
    "forecast": lambda ds: ds.clusters.forecast(3, model=GaussianNB()),  # It learns quickly.
    "sweep": lambda ds: ds.clusters.sweep([40, 50]),
    "null_test": lambda ds: ds.clusters.null_test(lambda ds: int(ds["cluster"].max()), n=3),
}


def afternoon():
    """Two hours of the city, in which something of every kind happens."""
    ds = cl.datasets.load("city").sel(time=slice("2024-05-17 15:00", "2024-05-17 17:00"))
    return ds.clusters.detect(50).clusters.motion(20)


def plot(ds, name):
    method = getattr(ds.clusters.plot, name)
    parameters = signature(method).parameters.values()
    needed = [each.name for each in parameters if each.default is Parameter.empty]
    return method(*(ARGUMENTS[each if each in ARGUMENTS else name](ds) for each in needed))
