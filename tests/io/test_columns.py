import numpy as np
import pandas as pd
import pytest

import clustlife_nb as cl
from clustlife_nb.io.options import Options
from clustlife_nb.io.parse.columns import find_columns


# A star marks the columns that must be chosen: the id, the time and the axes.
@pytest.mark.parametrize(
    "header",
    [
        "event-id *timestamp *location-long *location-lat gps-time-to-fix tag-local-identifier "
        "*individual-local-identifier utm-easting utm-northing study-local-timestamp",
        "*timestamp *location.long *location.lat *tag.local.identifier dateTime",
        "*MMSI *BaseDateTime *LAT *LON SOG VesselName IMO CallSign",
        "*#Timestamp *MMSI *Latitude *Longitude Name ETA",
        "id vehicle.trip.trip_id *vehicle.vehicle.id vehicle.vehicle.label vehicle.trip.start_time "
        "*vehicle.position.latitude *vehicle.position.longitude *vehicle.timestamp",
        "*vehicle_id *timestamp route_id trip_id *latitude *longitude",
        "LABEL ID *TRACK_ID *POSITION_X *POSITION_Y *POSITION_Z *POSITION_T FRAME",
        "*frame *particle *x *y mass",
        "*frame_idx *track *centroid.x *centroid.y",
        "*Animal *DateTime *Easting *Northing",
        "*id *t x y *lng *lat",
        "*track_id *frame *x *y lon_velocity lat_velocity",
    ],
)
def test_the_fields_own_names(header):
    names = header.split()
    found = find_columns([name.lstrip("*") for name in names], Options())
    assert sorted(at for role, at in found.items() if role != "frame") == [
        at for at, name in enumerate(names) if name[0] == "*"
    ]


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("id time lon LON lat", {}, "lon='lon' or lon='LON'"),
        ("taxi_id driver_id time x y", {}, "='taxi_id' or trajectory='driver_id'"),
        ("id time start_lon start_lat end_lon end_lat", {}, "lon='end_lon'.*lat='end_lat'"),
        ("id animal time x y", {}, "='id' or trajectory='animal'"),
        ("id when x y", {}, "no column for time= among 'id', 'when'"),
        ("id time x y", {"time": "clock"}, "time='clock' matches none"),
        ("id time x y", {"x": 9}, "x=9 matches none"),
        ("id time x y", {"x": "y", "y": "y"}, "name the same column"),
        ("id time x y", {"x": "x", "lat": "y"}, "not both"),
        ("id time x y lon lat", {"keep": "x"}, "Cannot keep 'x'"),
        ("id time x y", {"bbox": (0, 5, 1, 1)}, "west, south, east, north"),
        ("id time x y", {"max_speed": 0}, "above 0"),
    ],
)
def test_errors_name_the_candidates_and_the_keyword(header, options, message):
    with pytest.raises(ValueError, match=message):
        find_columns(header.split(), Options(**options))


def test_passing_x_and_y_makes_the_data_planar_and_flat():
    table = pd.DataFrame({"id": [1], "t": 0, "X": 1, "Y": 2, "Z": 3})
    guessed, given = cl.read(table), cl.read(table, x="x", y="y")
    assert (list(guessed)[2:], guessed.attrs["guessed_xy"]) == (["x", "y", "z"], True)
    assert (list(given)[2:], given.attrs["guessed_xy"]) == (["x", "y"], False)
    assert "z" not in cl.read(table.assign(Z=np.nan))


def fleet(ids_name, lag):
    """Three vehicles far apart, which report at the same times unless they lag."""
    rows = [(k, 10 * t + lag * k, 1000 * k + t, 0) for t in range(20) for k in range(3)]
    return pd.DataFrame(rows, columns=[ids_name, "t", "x", "y"])


@pytest.mark.parametrize("lag", [0, 1])
def test_ids_under_an_unknown_name_do_not_become_one_trajectory(read_text, lag):
    text = fleet("Fahrzeug", lag).to_csv(index=False)
    with pytest.raises(ValueError, match="trajectory="):
        read_text(text)
    assert read_text(text, trajectory="Fahrzeug")["trajectory"].nunique() == 3
    assert set(read_text(text, check=False)["trajectory"]) == {"fixes"}


def test_nor_do_those_of_a_file_a_day(tmp_path):
    for day in range(2):
        fleet("Fahrzeug", 1).to_csv(tmp_path / f"{day}.csv", index=False)
    with pytest.raises(ValueError, match=r"trajectory=.*'Fahrzeug'"):
        cl.read(tmp_path)


def test_a_loggers_other_columns_are_not_taken_for_ids(tmp_path):
    t = np.arange(60)
    log = pd.DataFrame({"t": t, "x": t, "y": t % 2, "hdop": t % 4 / 2, "lap": t // 20})
    log.to_csv(tmp_path / "ada.csv")
    assert set(cl.read(tmp_path)["trajectory"]) == {"ada"}
    log.assign(satellites=t % 3).to_csv(tmp_path / "bo.csv")
    assert set(cl.read(tmp_path)["trajectory"]) == {"ada", "bo"}


def test_row_numbers_are_not_taken_for_ids():
    with pytest.raises(ValueError, match="only one fix for each id"):
        cl.read(fleet("id", 1).assign(id=range(60)))


def test_a_dataframe_needs_ids():
    with pytest.raises(ValueError, match="no column for trajectory"):
        cl.read(fleet("who", 0))


def test_kept_columns_become_attributes_of_trajectories(read_text):
    text = "id,t,x,y,sex,mass,ring\na,0,0,0,f,3.5,007\na,1,0,0,f,3.5,007\nb,0,0,0,,4,12\n"
    ds = cl.resample(read_text(text, keep=["sex", "mass", "ring"]))
    kept = [ds[name].values.tolist() for name in ("sex", "mass", "ring")]
    assert kept == [["f", ""], [3.5, 4], ["007", "12"]]


@pytest.mark.parametrize("ragged", [False, True])
def test_no_name_that_a_dataset_may_get_can_be_kept(ragged):
    table = fleet("id", 0)
    ds = cl.resample(cl.read(table), ragged=ragged).clusters.detect(5000)
    ds = ds.clusters.smooth(1).clusters.motion(1)
    for name in {*ds.variables, *ds.dims}:
        with pytest.raises(ValueError, match=f"Cannot keep '{name}'"):
            cl.read(table.assign(**{name: 1}), trajectory=0, time=1, x=2, y=3, keep=name)
