"""Two mornings in an invented town, whose cars cannot drive through each other. Metres, seconds."""

import heapq
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from clustlife_nb.datamodel.schema import make_dataset
from clustlife_nb.datasets.streets import Floats, along, interpolate

FIRST_TICK, TIMEZONE = "2024-05-03 05:00", "Europe/London"  # In UTC: a Friday at 06:00.
STEP, MORNING, DAY = 30, 4 * 3600, 24 * 3600
GPS_ERROR = 4.0
# One car in three is tracked, so a tracked car keeps the room and the time of three.
SPEED, SPACING, REACTION = 13.0, 22.0, 4.0
# Tracked cars an hour on each road, at 06:00, 07:00 and so on, on Friday and on Saturday.
DEMAND = (90, 200, 320, 200, 120), (40, 70, 110, 150, 150)
BOTTLENECK_HEADWAY = 14.0  # So a bottleneck lets 257 through in an hour.


class Hold(NamedTuple):
    """No car passes a distance along a road from one time until another."""

    at: float
    start: float
    end: float


def _ring(radius: float) -> Floats:
    angles = np.linspace(0, 2 * np.pi, 49)
    return np.column_stack([1.25 * radius * np.cos(angles), radius * np.sin(angles)])


# Each is two roads, one for each way. They cross on bridges.
MAIN_ROADS = [
    _ring(1500),
    np.array([[-3000, -300], [0, 100], [3000, 0]]),
    np.array([[-300, -2300], [200, 0], [0, 2300]]),
]
# By the road, with those that run backwards last: the share of the way at which it narrows.
BOTTLENECKS = {0: 0.35, 1: 0.55, 5: 0.75}
# A side street with a place to pull over, the stops an hour on each day, and their minutes.
STOPS = {
    "Airport": (np.array([[1300, 1100], [2500, 1900], [3000, 2300]]), (60, 12), (10, 25)),
    "Station": (np.array([[-1500, -700], [-800, -600], [-100, -800]]), (55, 35), (4, 12)),
    "Park": (np.array([[-1300, 1100], [-2200, 1700], [-3000, 1900]]), (3, 18), (40, 80)),
}


def town() -> xr.Dataset:
    """Simulate the town: rush-hour queues, breakdowns, two ranks and a car park."""
    rng = np.random.default_rng(0)
    trips = [
        trip + np.array([day * DAY, 0, 0])
        for day in range(2)
        for trip in (*_traffic(day, rng), *_side_streets(day, rng))
    ]
    seconds = np.arange(0, DAY + MORNING, STEP)
    vehicles = _deal_out(trips)
    points = np.full((max(vehicles) + 1, len(seconds), 2), np.nan)
    for vehicle, trip in zip(vehicles, trips, strict=True):
        ticks = slice(*seconds.searchsorted(trip[[0, -1], 0]))
        exact = interpolate(seconds[ticks], trip[:, 0], trip[:, 1:])
        points[vehicle, ticks] = exact + rng.normal(0, GPS_ERROR, exact.shape)
    points[:, seconds % DAY >= MORNING] = np.nan
    return make_dataset(
        np.array([f"car{number + 1:03}" for number in range(len(points))]),
        pd.date_range(FIRST_TICK, periods=len(seconds), freq=f"{STEP}s", unit="ns").to_numpy(),
        {"x": points[..., 0], "y": points[..., 1]},
        title="A simulated town: road jams, ranks and a car park, on a Friday and a Saturday",
        timezone=TIMEZONE,
        length_units="m",
        suggested_eps=50.0,
        suggested_min_cluster=3,
        places=json.dumps({name: street[1].tolist() for name, (street, *_) in STOPS.items()}),
    )


def drive(
    road: Floats, departures: Iterable[float], holds: Sequence[Hold], narrows: float | None = None
) -> Iterator[Floats]:
    """Give each car's trip along a road, as rows of time, x and y, by Newell's rule.

    A car goes at full speed, but reaches a spot no sooner than `REACTION` after the car ahead has
    reached the next spot. Queues, and the waves in which they clear, follow from that alone.
    """
    distances = along(road)
    spots = np.arange(0, distances[-1], SPACING)
    points, free = interpolate(spots, distances, road), spots / SPEED
    ahead = np.full(len(spots), -np.inf)
    for departure in departures:
        earliest = np.append(ahead[1:], ahead[-1]) + REACTION
        earliest[0] = max(earliest[0], departure)
        if narrows is not None:
            earliest[int(narrows / SPACING)] += BOTTLENECK_HEADWAY - REACTION - SPACING / SPEED
        times = np.maximum.accumulate(earliest - free) + free
        for at, start, end in sorted(holds):
            spot = int(at / SPACING)
            if start <= times[spot] < end:
                times[spot:] = np.maximum(times[spot:], end + free[: len(free) - spot])
        ahead = times
        yield np.column_stack([times, points])


def pull_over(street: Floats, departure: float, stay: float, bay: Floats) -> Floats:
    """Give the trip of a car that stops in a bay beside the middle corner of a street."""
    corners = np.array([street[0], street[1] + bay, street[1] + bay, street[2]])
    return np.column_stack([departure + along(corners) / SPEED + [0, 0, stay, stay], corners])


def _departures(hourly: Sequence[float], rng: np.random.Generator) -> Floats:
    """Draw times at random, at a rate that changes evenly between the hours."""
    times = np.sort(rng.uniform(-900, MORNING, int(max(hourly) * (MORNING + 900) / 3600)))
    rate = np.interp(times, np.linspace(0, MORNING, len(hourly)), hourly)
    return times[rng.uniform(0, max(hourly), len(times)) < rate]


def _traffic(day: int, rng: np.random.Generator) -> Iterator[Floats]:
    """Each main road has a few breakdowns, which are more likely on the busier day."""
    for number, road in enumerate(MAIN_ROADS + [road[::-1] for road in MAIN_ROADS]):
        length = along(road)[-1]
        starts = rng.uniform(0, MORNING, rng.poisson(length * sum(DEMAND[day]) / 2e6))
        holds = [
            Hold(rng.uniform(0.3, 0.9) * length, start, start + rng.uniform(240, 840))
            for start in starts
        ]
        narrows = BOTTLENECKS[number] * length if number in BOTTLENECKS else None
        yield from drive(road, _departures(DEMAND[day], rng), holds, narrows)


def _side_streets(day: int, rng: np.random.Generator) -> Iterator[Floats]:
    for street, hourly, minutes in STOPS.values():
        yield from drive(street, _departures([60], rng), [])
        for departure in _departures([hourly[day] / 3, *[hourly[day]] * 2], rng):
            yield pull_over(street, departure, 60 * rng.uniform(*minutes), rng.uniform(-25, 25, 2))


def _deal_out(trips: Sequence[Floats]) -> list[int]:
    """Give each trip a vehicle that has rested for ten minutes, to keep the fleet small."""
    vehicles, resting = [0] * len(trips), [(-np.inf, 0)]
    for number in np.argsort([trip[0, 0] for trip in trips]).tolist():
        is_rested = resting[0][0] + 600 <= trips[number][0, 0]
        vehicles[number] = heapq.heappop(resting)[1] if is_rested else len(resting)
        heapq.heappush(resting, (trips[number][-1, 0], vehicles[number]))
    return vehicles
