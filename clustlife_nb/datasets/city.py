"""An afternoon and evening in an invented city. Metres, and minutes from 15:00 local time."""

import json
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.core.geometry import EARTH_RADIUS
from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.datasets.layout import disc
from clustlife_nb.datasets.streets import (
    SPEED,
    Floats,
    Vehicle,
    along,
    interpolate,
    junction,
    random_junction,
    visit,
)

SOUTH_WEST = (-0.81, 52.01)
TIMEZONE = "Europe/London"
FIRST_TICK = "2024-05-17 14:00"  # UTC
MINUTES = np.arange(361.0)
RUSH_HOUR, KICK_OFF, FINAL_WHISTLE = 135, 180, 290
N_CARS, N_FANS = 160, 60
GPS_ERROR, DROPOUT = 3.0, 0.001
QUEUE_SPACING = 16.0


class Bottleneck(NamedTuple):
    """A junction where jams recur, and what they are like there."""

    junction: tuple[int, int]
    upstream: tuple[int, int]  # The next junction, towards which the queue grows.
    minutes: float  # How long a typical jam builds.
    fates: tuple[str, ...]  # Drawn with equal chances.


BOTTLENECKS = {
    "Bridge": Bottleneck((6, 4), (5, 4), 22, ("drain", "drain", "spill back", "split")),
    "Roadworks": Bottleneck((9, 2), (9, 1), 16, ("drain", "split", "split")),
    "Level crossing": Bottleneck((3, 6), (2, 6), 7, ("release",)),
    "Market": Bottleneck((6, 7), (6, 8), 10, ("drain", "release", "spill back")),
    "Ring road": Bottleneck((11, 4), (11, 3), 13, ("drain", "spill back")),
    "School": Bottleneck((4, 1), (5, 1), 6, ("drain", "drain", "release")),
}
# The convoy is held up in these jams, as (minute at which the jam begins, minutes that it builds).
CONVOY_JAMS = {"Bridge": (78, 30), "Ring road": (128, 24)}
STADIUM, STADIUM_GATE = (9.5, 6.4), (9.5, 6)
DEPOT, WAREHOUSE = (1, 1.5), (11, 0.5)

# A convoy's route is a list of corners (column, row), and stops (column, row, minute of leaving).
# fmt: off
_OUTWARD = [
    (1, 1), (*DEPOT, 40), (1, 4), (3.5, 4, 92), (5.85, 4, 103), (8, 4), (8, 0), (11, 0),
    (*WAREHOUSE, 140), (11, 3.85, 150), (11, 6), (10.4, 6, 205),
]
_TO_STADIUM = [STADIUM_GATE, (*STADIUM, 235), STADIUM_GATE, (8, 6), (8, 8), (7.5, 8, 262), (7, 8)]
_HOME_BY_WEST = [(1, 8), (1, 5.5, 305), (1, 1.5, 361)]
_HOME_BY_SOUTH = [(7, 3), (4.5, 3, 322), (1, 3), (1, 1.5, 361)]
CONVOY_ROUTES = (
    4 * [_OUTWARD + _TO_STADIUM + _HOME_BY_WEST]
    + 3 * [_OUTWARD + _TO_STADIUM + _HOME_BY_SOUTH]
    + [[*_OUTWARD[:-1], (10.4, 6, 280), (1, 6), (1, 1.5, 361)]]  # It breaks down.
)
# fmt: on


def city() -> xr.Dataset:
    """Simulate the city: jams, a stadium crowd, a convoy, and ordinary traffic."""
    rng = np.random.default_rng(0)
    fleets = {
        "car": ("traffic", _traffic(rng)),
        "fan": ("fan", _fans(rng)),
        "lorry": ("convoy", [_lorry(i, route) for i, route in enumerate(CONVOY_ROUTES)]),
    }
    names, roles, tracks = [], [], []
    for prefix, (role, fleet) in fleets.items():
        names += [f"{prefix}{i + 1:0{len(str(len(fleet)))}}" for i in range(len(fleet))]
        roles += [role] * len(fleet)
        tracks += fleet
    points = np.array(tracks)
    points += rng.normal(0, GPS_ERROR, points.shape)
    points[rng.random(points.shape[:2]) < DROPOUT] = np.nan
    lonlat = _to_degrees(points)
    places = {name: place.junction for name, place in BOTTLENECKS.items()}
    landmarks = places | {"Stadium": STADIUM, "Depot": DEPOT, "Warehouse": WAREHOUSE}
    ds = make_dataset(
        np.array(names),
        pd.date_range(FIRST_TICK, periods=len(MINUTES), freq="1min", unit="ns").to_numpy(),
        {"lon": lonlat[..., 0], "lat": lonlat[..., 1]},
        title="A simulated city: jams, a stadium crowd and a convoy",
        timezone=TIMEZONE,
        suggested_eps=50.0,
        suggested_min_cluster=3,
        places=json.dumps(
            {name: _to_degrees(junction(*at)).round(5).tolist() for name, at in landmarks.items()}
        ),
    )
    return ds.assign_coords(role=("trajectory", np.array(roles, object)))


def _to_degrees(points: Floats) -> Floats:
    metres_a_radian = EARTH_RADIUS * np.array([np.cos(np.radians(SOUTH_WEST[1])), 1])
    return np.asarray(SOUTH_WEST + np.degrees(points / metres_a_radian))


def _traffic(rng: np.random.Generator) -> list[Floats]:
    """Cars cruise all day, and each place in a jam goes to one that can get there in time."""
    cars = [Vehicle([[rng.uniform(-90, -60), *random_junction(rng)]]) for _ in range(N_CARS)]
    appointments = [
        appointment
        for name, place in BOTTLENECKS.items()
        for start, minutes in _jam_times(name, rng)
        for appointment in _jam(place, start, minutes, rng)
    ]
    for appointment in sorted(appointments, key=lambda rows: rows[0, 0]):
        due = appointment[0].tolist()
        car = next(cars[i] for i in rng.permutation(N_CARS) if cars[i].can_reach(*due))
        car.keep(appointment, rng)
    for car in cars:
        end = max(MINUTES[-1], car.track[-1][0]) + rng.uniform(30, 60)
        car.keep(np.array([[end, *random_junction(rng)]]), rng)
    return [car.positions(MINUTES) for car in cars]


def _jam_times(name: str, rng: np.random.Generator) -> list[tuple[int, int]]:
    """Draw when jams begin and how long they build. The rush hour has more, and longer ones."""
    jams = []
    fixed = CONVOY_JAMS.get(name)
    start = int(rng.integers(-10, 15))
    while start < MINUTES[-1]:
        rush = np.exp(-(((start - RUSH_HOUR) / 70) ** 2))
        minutes = 3 + int(BOTTLENECKS[name].minutes * (0.6 + 0.7 * rush) * rng.lognormal(0, 0.4))
        if fixed and start + 1.6 * minutes > fixed[0]:
            (start, minutes), fixed = fixed, None
        jams.append((start, minutes))
        start += int(1.6 * minutes + 4 + rng.exponential(16 - 12 * rush))
    return jams


def _jam(place: Bottleneck, start: int, minutes: int, rng: np.random.Generator) -> list[Floats]:
    """Make the appointments of one jam. Cars join its tail, and creep forward as others leave."""
    fate = rng.choice(place.fates)
    fewest = {"split": 8, "spill back": 16}.get(fate, 5)  # Enough for two clusters.
    n_cars = int(np.clip(minutes * rng.uniform(0.8, 1.3), fewest, 24))
    arrive = start + ((np.arange(n_cars) + rng.random(n_cars)) * minutes / n_cars).astype(int)
    arrive[:3] = start
    end = start + minutes
    if fate == "release":
        leave = np.full(n_cars, end + 2)
    else:
        leave = np.ceil(np.linspace(end - 0.2 * minutes, end + 0.6 * minutes, n_cars)).astype(int)
    if fate == "split":
        leave = np.maximum(leave, end + 4)
    leave = np.maximum(leave, arrive + 2)

    ticks = np.arange(start, leave.max())
    waiting = (arrive[:, None] <= ticks) & (ticks < leave[:, None])
    back = QUEUE_SPACING * waiting.cumsum(axis=0)
    if fate == "split":  # The front half gets through, only to be stopped again.
        front = np.arange(n_cars) < n_cars // 2
        leave[front] = np.maximum(leave[n_cars // 2 :][: front.sum()] - 1, end + 3)
        waiting = (arrive[:, None] <= ticks) & (ticks < leave[:, None])
        back[front] = QUEUE_SPACING * waiting[front].cumsum(axis=0) - 300.0 * (ticks >= end)
        back[~front] = QUEUE_SPACING * (
            waiting[~front].cumsum(axis=0) + waiting[front].sum(axis=0) * (ticks < end)
        )
    if fate == "spill back":  # Two queues, of which the first grows until it reaches the second.
        second = np.arange(n_cars) % 2 == 1
        gap = QUEUE_SPACING * (0.35 * n_cars + 2)
        back[~second] = QUEUE_SPACING * waiting[~second].cumsum(axis=0)
        back[second] = QUEUE_SPACING * waiting[second].cumsum(axis=0) + gap

    head, upstream = junction(*place.junction), junction(*place.upstream)
    backwards = (upstream - head) / np.hypot(*(upstream - head))
    appointments = []
    for is_waiting, metres in zip(waiting, back, strict=True):
        points = head + metres[is_waiting, None] * backwards
        # A car that was stopped again beyond the junction drives on to the next one.
        way_out = head if metres[is_waiting][-1] > 0 else 2 * head - upstream
        appointments.append(visit(ticks[is_waiting], points, upstream, way_out))
    return appointments


def _fans(rng: np.random.Generator) -> list[Floats]:
    """Two car parks fill until they touch. After the match, the last in are the first out."""
    order = np.arange(N_FANS)
    car_parks = junction(*STADIUM) + np.where(order % 2, 1, -1)[:, None] * [80.0, 0.0]
    bays = car_parks + 20 * disc(order // 2)
    arrive = np.sort(rng.triangular(KICK_OFF - 75, KICK_OFF - 15, KICK_OFF, N_FANS))
    leave = np.sort(rng.triangular(FINAL_WHISTLE, FINAL_WHISTLE + 5, FINAL_WHISTLE + 35, N_FANS))
    gate = junction(*STADIUM_GATE)
    tracks = []
    for i, bay, came, left in zip(order, bays, arrive, leave[::-1], strict=True):
        street = junction(9 + int(i) % 2, 6)
        minutes = [came - 0.5, came, left, left + 0.5]
        fan = Vehicle([[came - rng.uniform(18, 28), *random_junction(rng)]])
        fan.keep(visit(minutes, np.array([gate, bay, bay, gate]), street, street), rng)
        fan.keep(np.array([[left + rng.uniform(18, 28), *random_junction(rng)]]), rng)
        tracks.append(fan.positions(MINUTES))
    return tracks


def _lorry(place_in_line: int, route: list[tuple[float, ...]]) -> Floats:
    """Follow a route at a fixed distance behind the leading lorry."""
    corners = np.array([junction(*corner[:2]) for corner in route])
    distances = along(corners)
    timetable = [(-2.0, 0.0)]
    for corner, distance in zip(route[1:], distances[1:], strict=True):
        minute, driven = timetable[-1]
        timetable.append((minute + (distance - driven) / (0.8 * SPEED), distance))
        timetable += [(leaves, distance) for leaves in corner[2:]]
    driven_by = np.interp(MINUTES, *np.transpose(timetable))
    return interpolate(driven_by - 22.0 * place_in_line, distances, corners)
