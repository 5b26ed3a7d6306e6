"""Dice as rigid bodies, stepped once a tick in the object's frame by sequential impulses."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...assets.contents import Dice, Grains
from ...errors import InputError
from ...kernels import fast_kernel, helper
from .base import SPIN, SPIN_UP, TICK, TICK_SECONDS, ContentsModel, Segment, acceleration, disturbs
from .impacts import add_impact, add_patter, contact_modulus, hertz_time, nearest_patch
from .impulses import solve
from .polyhedra import CONTACT, WALL, Polyhedron, find_contacts, polyhedron
from .vectors import across, cross, norm, plus, put, row, times, unit, vector
from .vessel import Vessel

_CORNER_RADIUS = 1e-3  # m
_SLOWEST_SLIDE = 0.01  # m/s
_CALM_TICKS = 70
_MOST_STILL_TICKS = 2100  # a deep pile may never stop trembling by itself

_CALM, _STILL, _CONTACTS = range(3)


class _Bodies(NamedTuple):
    """The last row of each array stands for the wall. Centres are measured from the cavity's axis."""

    centres: np.ndarray  # (n + 1, 3) m
    axes: np.ndarray  # (n + 1, 3, 3)
    velocities: np.ndarray  # (n + 1, 3) m/s
    spins: np.ndarray  # (n + 1, 3) rad/s
    contacts: np.ndarray  # (most,) those of the last tick
    counters: np.ndarray  # ticks without movement, ticks without a disturbance, and contacts


class _Constants(NamedTuple):
    mass: float
    restitution: float
    friction: float
    modulus: float
    tail: float
    roughness_slope: float
    roughness_length: float


class RigidBodies(ContentsModel):
    """Dice; or grains as icosahedra, to check the statistical model against."""

    def __init__(self, contents: Dice | Grains, vessel: Vessel, rng: np.random.Generator) -> None:
        super().__init__(contents, vessel, rng, on_wall=18, on_each_end=5)
        particle, wall = contents.particle, vessel.material
        self._shape = polyhedron(contents.edges if isinstance(contents, Dice) else 30, particle.volume)
        self._outline = np.column_stack([vessel.radii, vessel.heights])
        self._constants = _Constants(
            particle.mass,
            particle.restitution,
            particle.friction,
            contact_modulus(particle.youngs_modulus, wall.youngs_modulus),
            particle.mass / vessel.impedance,
            wall.roughness / wall.roughness_length,
            wall.roughness_length,
        )
        self._drop_in(contents.count)

    @property
    def centres(self) -> np.ndarray:
        """(count, 3) m, in the object's frame."""
        return self._bodies.centres[:-1] + self._vessel.axis

    def _step(self, segment: Segment) -> bool:
        return self._tumble(self._shape, segment)

    def _tumble(self, shape: Polyhedron, segment: Segment) -> bool:
        return _tumble(self._bodies, shape, self._constants, self._outline, segment, self._rng)

    def _drop_in(self, count: int) -> None:
        """Start small enough to fit on a lattice, then grow and settle, unheard."""
        for scale in np.arange(1, 0.25, -0.05):
            sites = self._lattice(scale * self._shape.circumradius)
            if len(sites) >= count:
                break
        else:
            raise InputError(f"{self.contents} does not fit in {self._vessel.name}; use a wider container")
        centres = np.vstack([sites[:count], np.zeros(3)])
        axes = Rotation.from_quat(self._rng.normal(size=(count + 1, 4))).as_matrix()
        velocities, spins = np.zeros_like(centres), np.zeros_like(centres)
        self._bodies = _Bodies(centres, axes, velocities, spins, np.zeros(40 * count + 200, CONTACT), np.zeros(3, int))
        still = np.tile(self._resting_motion, (_MOST_STILL_TICKS, 1, 1))
        unheard = np.zeros((0, len(self._points)), np.float32)
        for size in np.arange(scale, 1, 0.01):
            self._tumble(self._shape.scaled(size), self._segment(still[:10], unheard))
            self._bodies.counters[:_CONTACTS] = 0
        self._tumble(self._shape, self._segment(still, unheard))

    def _lattice(self, radius: float) -> np.ndarray:
        """(n, 3) centres of spheres that lie clear inside the cavity, from the floor up."""
        vessel, sites = self._vessel, [np.empty((0, 3))]
        for height in np.arange(vessel.floor + radius, vessel.top - radius, 2 * radius):
            room = vessel.radius_at(height + radius * np.linspace(-1, 1, 5)).min() - radius
            steps = np.arange(-(room // (2 * radius)), room // (2 * radius) + 1) * 2 * radius
            layer = np.stack(np.meshgrid(steps, steps, [height]), axis=-1).reshape(-1, 3)
            sites.append(self._rng.permutation(layer[np.hypot(layer[:, 0], layer[:, 1]) <= room]))
        return np.concatenate(sites)


@fast_kernel
def _tumble(
    bodies: _Bodies,
    shape: Polyhedron,
    constants: _Constants,
    outline: np.ndarray,
    segment: Segment,
    rng: np.random.Generator,
) -> bool:
    motion, resting_motion, points, directions, forces = segment
    centres, axes, velocities, spins, earlier, counters = bodies
    contacts, reaches, blows = np.empty_like(earlier), np.empty(len(centres) - 1), np.empty((len(centres), 2))
    middle = (0.0, 0.0, (outline[0, 1] + outline[-1, 1]) / 2)
    for tick in range(len(motion)):
        felt = motion[tick]
        if disturbs(felt, resting_motion):
            counters[_CALM] = counters[_STILL] = 0
        if counters[_CALM] >= _CALM_TICKS:
            continue
        for body in range(len(reaches)):
            velocity, spin = row(velocities, body), row(spins, body)
            pull = acceleration(felt, plus(row(centres, body), middle, -1.0), velocity)
            put(velocities, body, plus(velocity, pull, TICK_SECONDS))
            put(
                spins,
                body,
                plus(spin, plus(row(felt, SPIN_UP), cross(row(felt, SPIN), spin), 1.0), -TICK_SECONDS),
            )
            reaches[body] = TICK_SECONDS * (norm(row(velocities, body)) + shape.circumradius * norm(spin))
        found = contacts[: find_contacts(shape, outline, centres, axes, reaches, contacts)]
        lasting = earlier[: counters[_CONTACTS]]
        solve(velocities, spins, found, lasting, shape.gyration, constants.restitution, constants.friction)
        for index in range(len(found)):
            earlier[index] = found[index]
        if len(forces):
            _find_blows(found, blows)
            _sound(bodies, constants, found, blows, points, directions, forces, tick * TICK, rng)
        moving = _move(centres, axes, velocities, spins, shape.circumradius) > _SLOWEST_SLIDE
        counters[_CALM] = 0 if moving else counters[_CALM] + 1
        counters[_STILL] += 1
        counters[_CONTACTS] = len(found)
        if counters[_CALM] >= _CALM_TICKS or counters[_STILL] >= _MOST_STILL_TICKS:
            counters[_CALM], velocities[:], spins[:] = _CALM_TICKS, 0.0, 0.0
    return counters[_CALM] >= _CALM_TICKS


@helper
def _find_blows(contacts: np.ndarray, blows: np.ndarray) -> None:
    """Fill `blows` (n + 1, 2) with each body's fastest bounce, and the share of the tick before it."""
    blows[:] = 0.0
    for contact in contacts:
        for body in (contact.first, contact.second):
            if contact.impulse > 0 and contact.approach > blows[body, 0]:
                blows[body, 0] = contact.approach
                blows[body, 1] = max(contact.gap, 0.0) / (contact.approach * TICK_SECONDS)


@helper
def _sound(
    bodies: _Bodies,
    constants: _Constants,
    contacts: np.ndarray,
    blows: np.ndarray,
    points: np.ndarray,
    directions: np.ndarray,
    forces: np.ndarray,
    start: int,
    rng: np.random.Generator,
) -> None:
    """A struck body passes the blow to the wall wherever it touches it; a sliding one rides the roughness."""
    centres, velocities, spins = bodies.centres, bodies.velocities, bodies.spins
    for contact in contacts:
        if contact.second != WALL or contact.impulse == 0:
            continue
        body, normal, arm = contact.first, vector(contact.normal), vector(contact.arm)
        approach, slip = (
            blows[body, 0],
            norm(across(plus(row(velocities, body), cross(row(spins, body), arm), 1.0), normal)),
        )
        if approach == 0 and slip < _SLOWEST_SLIDE:
            continue
        point = plus(row(centres, body), arm, 1.0)
        patch = nearest_patch(points, directions, point, times(normal, -1.0))
        mass, impulse, tail = (
            contact.mass * constants.mass,
            contact.impulse * constants.mass,
            contact.mass * constants.tail,
        )
        seconds = hertz_time(mass, _CORNER_RADIUS, constants.modulus, max(approach, slip))
        if approach > 0:
            add_impact(forces, patch, start + TICK * blows[body, 1], impulse, seconds, tail)
        else:
            bumps = slip * TICK_SECONDS / constants.roughness_length
            bump = min(impulse, mass * slip * constants.roughness_slope)
            add_patter(forces, patch, start, TICK, bumps, 1, bump, seconds, tail, rng)


@helper
def _move(centres: np.ndarray, axes: np.ndarray, velocities: np.ndarray, spins: np.ndarray, radius: float) -> float:
    """Move every body by one tick, and return the highest speed of a corner."""
    fastest = 0.0
    for body in range(len(centres) - 1):
        velocity, spin, own = row(velocities, body), row(spins, body), axes[body]
        put(centres, body, plus(row(centres, body), velocity, TICK_SECONDS))
        pivot, angle = unit(spin), norm(spin) * TICK_SECONDS
        sine, versine = math.sin(angle), 1 - math.cos(angle)
        for axis in range(3):
            sideways = cross(pivot, row(own, axis))
            put(own, axis, plus(plus(row(own, axis), sideways, sine), cross(pivot, sideways), versine))
        fastest = max(fastest, norm(velocity) + radius * norm(spin))
    return fastest
