"""A grid of streets, and vehicles that keep appointments on it. Metres and minutes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

BLOCK = 600.0
COLUMNS, ROWS = 15, 10  # Of junctions.
SPEED = 480.0  # About 29 km/h.


@dataclass
class Vehicle:
    """A track as rows of (minute, x, y), which ends at a junction between appointments."""

    track: list[list[float]]

    def can_reach(self, minute: float, x: float, y: float) -> bool:
        """Say whether there is time to drive to that junction."""
        now, here_x, here_y = self.track[-1]
        return abs(x - here_x) + abs(y - here_y) + BLOCK <= (minute - now) * SPEED

    def keep(self, appointment: Floats, rng: np.random.Generator) -> None:
        """Cruise until it is time for the appointment, a track from junction to junction."""
        due, *goal = appointment[0].tolist()
        now, x, y = self.track[-1]
        reach = (due - now) * SPEED * rng.uniform(0.85, 1.15)
        corners, driven = [(x, y)], 0.0
        for to_x, to_y in (
            BLOCK * rng.integers((COLUMNS, ROWS), size=(int(reach / BLOCK) + 1, 2))
        ).tolist():
            detour = abs(to_x - x) + abs(to_y - y)
            if driven + detour + abs(goal[0] - to_x) + abs(goal[1] - to_y) <= reach:
                corners += [(to_x, y), (to_x, to_y)]
                x, y, driven = to_x, to_y, driven + detour
        route = np.array([*corners, (goal[0], y), goal])
        distance = along(route) + np.linspace(0, 1e-6, len(route))  # The route may have no length.
        minutes = now + (due - now) * distance / distance[-1]
        self.track += np.column_stack([minutes, route])[1:-1].tolist() + appointment.tolist()

    def positions(self, minutes: Floats) -> Floats:
        """Give (x, y) at each minute, and NaN before and after the track."""
        track = np.array(self.track)
        return interpolate(minutes, track[:, 0], track[:, 1:])


def junction(column: float, row: float) -> Floats:
    """Give the position of a junction, or of a point between junctions."""
    return np.array([BLOCK * column, BLOCK * row])


def random_junction(rng: np.random.Generator) -> Floats:
    """Give the position of any junction."""
    return junction(*rng.integers((COLUMNS, ROWS)))


def along(route: Floats) -> Floats:
    """Give the distance driven at each corner of a route."""
    return np.append(0, np.hypot(*np.diff(route, axis=0).T).cumsum())


def interpolate(at: ArrayLike, known: Floats, points: Floats) -> Floats:
    """Interpolate points linearly, with NaN outside what is known."""
    at = np.asarray(at, float)
    return np.column_stack([np.interp(at, known, axis, np.nan, np.nan) for axis in points.T])


def visit(minutes: ArrayLike, points: Floats, way_in: Floats, way_out: Floats) -> Floats:
    """Make an appointment: from a junction, through points at given minutes, to a junction."""
    minutes = np.asarray(minutes, float)
    arrive = minutes[0] - np.hypot(*(points[0] - way_in)) / SPEED
    leave = minutes[-1] + np.hypot(*(points[-1] - way_out)) / SPEED
    return np.column_stack([[arrive, *minutes, leave], [way_in, *points, way_out]])
