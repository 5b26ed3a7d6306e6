"""Grains and pills, at a cost that does not depend on their number.

The centre of mass of a heap can only lie in a convex region, set by the cavity and the heap's volume. A few
parcels, each a share of the heap with its own angle of repose, slide and fall within that region. Their slip
and their landings give the rate and the speed of the grains' impacts, which are then drawn at random.
"""

import math
from typing import NamedTuple

import numpy as np

from ...assets.contents import Grains
from ...kernels import fast_kernel, helper
from .base import GRAVITY, TICK, TICK_SECONDS, ContentsModel, Segment, acceleration, disturbs
from .impacts import add_patter, contact_modulus, hertz_time, nearest_patch
from .vectors import Vector, across, dot, norm, plus, put, row, times
from .vessel import TILTS, Vessel

_PARCELS = 6
_MOST_DRAWN = 3  # impacts a parcel in a tick
_FRICTION_SPREAD = 0.25
_SLOWEST_SLIP = 1e-3  # m/s
_SLOWEST_LANDING = 0.04  # m/s
_LONGEST_CONTACT = 0.01  # s
_CALM_TICKS = 35

# These four were set against rigid-body runs of soybeans, peanuts and tablets.
_INTERLOCKING = 0.38  # the friction of a heap of smooth grains, which repose at about 21 degrees
_AGITATION = 0.3  # of the shear speed across one layer
_TOPPLING = 0.23  # of the speed of a fall by one diameter
_HITS_A_DIAMETER = 3.0  # that a grain makes as it tumbles along the wall
_COUPLED_SHARE = 0.1  # estimate: of a heap's mass that follows the wall's vibration
_HEAP_LOSS_FACTOR = 0.5  # estimate


class _Parcels(NamedTuple):
    centres: np.ndarray  # (p, 3) m, from the cavity's axis
    velocities: np.ndarray  # (p, 3) m/s
    frictions: np.ndarray  # (p,)
    landing: np.ndarray  # (p, 3) grains still to land, their speed, and their patch
    calm_ticks: np.ndarray  # (1,)


class _Heap(NamedTuple):
    bounds: np.ndarray  # (tilts, 4) outward normal (r, z) and offset of each bounding plane, and the depth there
    middle: float  # m, height of the cavity's middle
    count: float  # grains in a parcel
    mass: float  # of one grain
    diameter: float
    restitution: float
    modulus: float
    tail: float


class GrainFlow(ContentsModel):
    def __init__(self, contents: Grains, vessel: Vessel, rng: np.random.Generator) -> None:
        super().__init__(contents, vessel, rng, on_wall=6, on_each_end=1)
        grain = self._grain = contents.particle
        parcels = min(_PARCELS, contents.count)
        bounds = _bounds(vessel, contents.volume, grain.diameter)
        self._heap = _Heap(
            bounds,
            vessel.middle[2],
            contents.count / max(parcels, 1),
            grain.mass,
            grain.diameter,
            grain.restitution,
            contact_modulus(grain.youngs_modulus, vessel.material.youngs_modulus),
            grain.mass / vessel.impedance,
        )
        spread = 2 * (np.arange(parcels) + rng.random(parcels)) / max(parcels, 1) - 1
        self._parcels = _Parcels(
            np.tile([0.0, 0.0, -bounds[0, 2]], (parcels, 1)),
            np.zeros((parcels, 3)),
            math.hypot(grain.friction, _INTERLOCKING) * (1 + _FRICTION_SPREAD * spread),
            np.zeros((parcels, 3)),
            np.array([_CALM_TICKS]),
        )

    def _load(self) -> tuple[float, float]:
        return _COUPLED_SHARE * self._grain.density * self._grain.packing, _HEAP_LOSS_FACTOR

    def _step(self, segment: Segment) -> bool:
        return _flow(self._parcels, self._heap, segment, self._rng)


def _bounds(vessel: Vessel, volume: float, diameter: float) -> np.ndarray:
    """For each direction of gravity: how far that way the heap's centre can go, and how deep it then lies."""
    normals = np.column_stack([np.sin(TILTS), -np.cos(TILTS)])
    walls = (normals @ np.stack([vessel.radii, vessel.heights])).max(axis=1)
    lowest = max(1, round(len(vessel.cloud) * volume / vessel.capacity))
    heap = -np.partition(-normals @ vessel.cloud.T, lowest - 1, axis=1)[:, :lowest]
    depths = 2 * np.maximum(heap.mean(axis=1) - heap.min(axis=1), diameter / 2)
    # A grain's centre keeps its radius from both faces of a corner, but the region must not vanish.
    clear = np.maximum(walls - diameter / 2 * np.abs(normals).sum(axis=1), normals @ vessel.cloud.mean(axis=0))
    return np.column_stack([normals, np.minimum(heap.mean(axis=1), clear), depths])


@fast_kernel
def _flow(
    parcels: _Parcels,
    heap: _Heap,
    segment: Segment,
    rng: np.random.Generator,
) -> bool:
    motion, resting_motion, points, directions, forces = segment
    centres, velocities, frictions, landing, calm_ticks = parcels
    bounds, diameter, bounce = heap.bounds, heap.diameter, 1 + heap.restitution
    slow_contact = hertz_time(heap.mass, diameter / 2, heap.modulus, 1.0)
    for tick in range(len(motion)):
        felt = motion[tick]
        if disturbs(felt, resting_motion):
            calm_ticks[0] = 0
        if calm_ticks[0] >= _CALM_TICKS:
            continue
        calm_ticks[0] += 1
        for parcel in range(len(centres)):
            centre, velocity = row(centres, parcel), row(velocities, parcel)
            pull = acceleration(felt, plus(centre, (0.0, 0.0, heap.middle), -1.0), velocity)
            velocity = plus(velocity, pull, TICK_SECONDS)
            centre = plus(centre, velocity, TICK_SECONDS)
            overlap, outward, depth = _deepest(bounds, centre)
            hits, speed, patch = 0.0, 0.0, int(landing[parcel, 2])
            if overlap > 0:
                layers, approach = depth / diameter, max(dot(velocity, outward), 0.0)
                sliding = across(velocity, outward)
                sliding = times(sliding, max(0.0, 1 - frictions[parcel] * approach / (norm(sliding) + 1e-30)))
                # Friction holds back this tick's travel too, or a heap at rest would creep.
                centre = plus(
                    plus(centre, outward, -overlap),
                    plus(sliding, across(velocity, outward), -1.0),
                    TICK_SECONDS,
                )
                velocity, slip = sliding, norm(sliding)
                if slip > _SLOWEST_SLIP or approach > _SLOWEST_LANDING:
                    patch = nearest_patch(points, directions, plus(centre, outward, depth / 2), outward)
                if approach > _SLOWEST_LANDING + 2 * max(dot(pull, outward), 0.0) * TICK_SECONDS:
                    # Only the layer on the wall strikes it; those behind are stopped by their neighbours.
                    waiting, arriving = landing[parcel, 0], heap.count / layers
                    energy = waiting * landing[parcel, 1] ** 2 + arriving * approach**2
                    put(
                        landing,
                        parcel,
                        (waiting + arriving, math.sqrt(energy / (waiting + arriving)), float(patch)),
                    )
                    velocity = plus(velocity, outward, -approach * heap.restitution / layers)
                elif slip > _SLOWEST_SLIP:
                    speed = math.sqrt((_AGITATION * slip / layers) ** 2 + _TOPPLING**2 * 2 * GRAVITY * diameter)
                    tumbles = _HITS_A_DIAMETER * slip * TICK_SECONDS / (diameter * layers)
                    # Impacts cannot hand the wall more momentum than the parcel's weight does.
                    hits = heap.count * min(tumbles, approach / (bounce * speed))
            put(centres, parcel, centre)
            put(velocities, parcel, velocity)

            if landing[parcel, 0] > 0:
                share = min(1.0, TICK_SECONDS * (landing[parcel, 1] + 0.1) / (depth / 2))
                landed = landing[parcel, 0] * (
                    share if landing[parcel, 0] > 0.01 * heap.count * diameter / depth else 1.0
                )
                landing[parcel, 0] -= landed
                speed = math.sqrt((hits * speed**2 + landed * landing[parcel, 1] ** 2) / (hits + landed))
                hits += landed
            if hits > 0 or norm(velocity) > _SLOWEST_SLIP:
                calm_ticks[0] = 0
            if hits > 0:
                seconds = min(slow_contact / speed**0.2, _LONGEST_CONTACT)
                impulse = bounce * heap.mass * speed
                add_patter(forces, patch, tick * TICK, TICK, hits, _MOST_DRAWN, impulse, seconds, heap.tail, rng)
    return calm_ticks[0] >= _CALM_TICKS


@helper
def _deepest(bounds: np.ndarray, centre: Vector) -> tuple[float, Vector, float]:
    """The plane that `centre` oversteps most: by how much, its outward normal, and the heap's depth on it."""
    radius = math.sqrt(centre[0] ** 2 + centre[1] ** 2) + 1e-12
    most, plane = -1e9, 0
    for index in range(len(bounds)):
        overlap = bounds[index, 0] * radius + bounds[index, 1] * centre[2] - bounds[index, 2]
        if overlap > most:
            most, plane = overlap, index
    sideways = bounds[plane, 0] / radius
    return most, (sideways * centre[0], sideways * centre[1], bounds[plane, 1]), bounds[plane, 3]
