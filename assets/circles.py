"""The smallest circle around points, whose centre is the z axis of every object."""

import itertools

import numpy as np


def _circles_through(newest: complex, others: tuple[complex, ...]) -> list[tuple[complex, tuple[complex, ...]]]:
    """The centre and the points of each least circle through `newest` and one or two of the others."""
    circles: list[tuple[complex, tuple[complex, ...]]] = [((newest + other) / 2, (newest, other)) for other in others]
    for first, second in itertools.combinations(others, 2):
        a, b = first - newest, second - newest
        if cross := (a.conjugate() * b).imag:
            circles.append((newest + (abs(a) ** 2 * b - abs(b) ** 2 * a) / (2j * cross), (newest, first, second)))
    return circles


def enclosing_circle(points: np.ndarray) -> tuple[np.ndarray, float]:
    """The centre (2,) and radius of the smallest circle that holds these (n, 2) points."""
    places = points[:, 0] + 1j * points[:, 1]
    centre, radius = complex(places[0]), 0.0
    rim: tuple[complex, ...] = (centre,)
    # Take in the farthest point, and keep only those that hold the circle open, until none is outside.
    while True:
        farthest = complex(places[np.abs(places - centre).argmax()])
        if abs(farthest - centre) <= radius * (1 + 1e-9):
            break
        circles = _circles_through(farthest, rim)
        radii = [max(abs(point - middle) for point in (*rim, farthest)) for middle, _ in circles]
        if min(radii) <= radius:
            break
        radius = min(radii)
        centre, rim = circles[radii.index(radius)]
    return np.array([centre.real, centre.imag]), float(np.abs(places - centre).max())
