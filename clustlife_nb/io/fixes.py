"""The table of fixes that the rest of the package works on."""

import pandas as pd


def as_fixes(table: pd.DataFrame) -> pd.DataFrame:
    """Give clean fixes from any DataFrame."""
    names = {"id": "trajectory", "vehicle_id": "trajectory", "timestamp": "time"}
    names |= {
        "ais_pos_timestamp": "time",
        "datetime": "time",
        "longitude": "lon",
        "latitude": "lat",
    }
    names |= {"location.long": "lon", "location.lat": "lat"}
    names |= {"individual.local.identifier": "trajectory", "datetime": "datetime"}
    attrs = dict(table.attrs)
    table = table.rename(columns=lambda name: names.get(name.lower(), name.lower()))
    if "time" not in table:
        table = table.rename(columns={"datetime": "time"})
    axes = ["lon", "lat"] if "lon" in table else [axis for axis in "xyz" if axis in table]
    fixes = table[["trajectory", "time", *axes]].dropna().astype(dict.fromkeys(axes, float))
    if fixes["time"].dtype.kind not in "if":
        times = pd.to_datetime(fixes["time"])
        if times.dt.tz is not None:
            attrs["timezone"] = str(times.dt.tz).removeprefix("UTC") or "UTC"
            times = times.dt.tz_convert(None)
        fixes["time"] = times.dt.as_unit("ns")
    if "lon" in fixes:
        lon, lat = fixes["lon"], fixes["lat"]
        fixes = fixes[lon.between(-180, 180) & lat.between(-90, 90) & ((lon != 0) | (lat != 0))]
    fixes = fixes.sort_values(list(fixes)).drop_duplicates(["trajectory", "time"])
    fixes["trajectory"] = pd.Categorical(fixes["trajectory"].to_numpy())
    fixes.attrs = {"kept": [], "quality": {"rows": len(table), "dropped": {}}} | attrs
    return fixes.reset_index(drop=True)
