"""What ten times the trajectories, and ten times the ticks, cost at each stage.

python benchmarks/growth.py
"""

import tempfile
from pathlib import Path

import pandas as pd
from measure import peak_bytes, seconds

import clustlife_nb as cl


def costs(n_trajectories, n_ticks):
    """Seconds and bytes of each stage, on simulated fixes at a constant density."""
    scene = cl.datasets.simulate(n_trajectories, n_ticks, noise=5, dropout=0.01)
    table = scene[["x", "y"]].reset_coords(drop=True).to_dataframe().dropna().reset_index()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "fixes.parquet")
        table.to_parquet(file)
        fixes = cl.read(file)
        ds = cl.resample(fixes, 1)
        found = ds.clusters.detect(50)
        stages = {
            "read": lambda: cl.read(file),
            "resample": lambda: cl.resample(fixes, 1),
            "detect": lambda: ds.clusters.detect(50),
            "relate": found.clusters.relate,
            "lifetimes": found.clusters.lifetimes,
            "motion": lambda: ds.clusters.motion(10),
            "smooth": lambda: found.clusters.smooth(3),
        }
        measured = {name: (seconds(work, 3), peak_bytes(work)) for name, work in stages.items()}
    return pd.DataFrame(measured, index=["time", "memory"]).T


if __name__ == "__main__":
    base = costs(4_000, 500)
    ratios = {"trajectories": costs(40_000, 500) / base, "ticks": costs(4_000, 5_000) / base}
    print("Ten times as many, against 4,000 trajectories over 500 ticks:")
    print(pd.concat(ratios, axis=1).round(1))
