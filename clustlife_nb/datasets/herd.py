"""An invented herd with a daily rhythm, in which some animals are friends. Metres and hours."""

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.schema import make_dataset

SEXES = {
    "female": ["ada", "bea", "cleo", "dora", "elsa", "fay", "gia"],
    "male": ["hal", "ivo", "jon", "kit", "leo"],
}
FRIENDS = ("ada", "bea"), ("cleo", "dora"), ("elsa", "hal")  # The second seeks out the first.
DAY = range(6, 18)
RANGE, GPS_ERROR, DROPOUT = 400.0, 4.0, 0.01
WATERHOLE = np.array([250.0, -150.0])
PARTING_BY_DAY, PARTING_BY_NIGHT = 0.3, 0.1  # The chances in an hour.


def herd(
    n_days: int = 90, *, seed: int = 0, meeting: float = 0.1, waterhole: bool = True
) -> xr.Dataset:
    """Simulate twelve animals that roam one range, each by itself but for the friends.

    Friends that are apart meet with the chance `meeting` in an hour, so with 0 all the animals
    are independent. With `waterhole`, they all drink there at noon.
    """
    rng = np.random.default_rng(seed)
    names = [name for animals in SEXES.values() for name in animals]
    times = pd.date_range("2024-03-01", periods=24 * n_days, freq="h", unit="ns")
    leaders, followers = np.array([[names.index(name) for name in pair] for pair in FRIENDS]).T
    points = np.empty((len(names), len(times), 2))
    here, together = rng.normal(0, RANGE, (len(names), 2)), np.zeros(len(FRIENDS), bool)
    for tick, hour in enumerate(times.hour):
        # A walk that is drawn back to the middle of the range, and is slow at night.
        memory, parting = (0.9, PARTING_BY_DAY) if hour in DAY else (0.99, PARTING_BY_NIGHT)
        here = memory * here + rng.normal(0, RANGE * np.sqrt(1 - memory**2), here.shape)
        together = rng.random(len(FRIENDS)) < np.where(together, 1 - parting, meeting)
        points[:, tick] = WATERHOLE + here / 25 if waterhole and hour == 12 else here
        beside = points[leaders, tick] + rng.normal(0, 8, (len(FRIENDS), 2))
        points[followers[together], tick] = beside[together]
    points += rng.normal(0, GPS_ERROR, points.shape)
    points[rng.random(points.shape[:2]) < DROPOUT] = np.nan
    ds = make_dataset(
        np.array(names),
        times.to_numpy(),
        {"x": points[..., 0], "y": points[..., 1]},
        title="A simulated herd: three friendships and a waterhole",
        length_units="m",
        suggested_eps=50.0,
        suggested_min_cluster=2,
    )
    friend = dict(FRIENDS) | {b: a for a, b in FRIENDS} if meeting else {}
    return ds.assign_coords(
        sex=("trajectory", np.array([sex for sex in SEXES for _ in SEXES[sex]], object)),
        friend=("trajectory", np.array([friend.get(name, "") for name in names], object)),
    )
