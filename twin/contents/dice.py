"""Dice as rigid bodies, stepped once a tick in the object's frame by sequential impulses."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...assets.contents import Dice, Grains
from ...errors import InputError
from .base import SPIN, SPIN_UP, TICK, TICK_SECONDS, ContentsModel, acceleration, disturbs
from .impacts import add_impact, add_patter, contact_modulus, hertz_time, nearest_patch
from .polyhedra import NORMAL, PAIR, POINT, WALL, Polyhedron, find_contacts, polyhedron
from .vectors import Vector, across, cross, dot, inlined, kernel, norm, plus, put, row, times, unit
from .vessel import Vessel

_SWEEPS = 8
_CORNER_RADIUS = 1e-3  # m
_SLOWEST_BOUNCE = 0.04  # m/s; gravity alone adds 0.014 a tick
_SLOWEST_SLIDE = 0.01  # m/s
_FASTEST_PUSH_OUT = 0.02  # m/s, of bodies that overlap
_ALLOWED_OVERLAP = 2e-4  # m
_CALM_TICKS = 70
_MOST_STILL_TICKS = 2100  # a deep pile never stops trembling by itself

# What the solver keeps of each contact.
_APPROACH, _TARGET, _MASS, _IMPULSE, _FRICTION = range(5)


class _Bodies(NamedTuple):
    """The last row of each array stands for the wall. Centres are measured from the cavity's axis."""

    centres: np.ndarray  # (n + 1, 3) m
    axes: np.ndarray  # (n + 1, 3, 3)
    velocities: np.ndarray  # (n + 1, 3) m/s
    spins: np.ndarray  # (n + 1, 3) rad/s
    counters: np.ndarray  # ticks without movement, and ticks without a disturbance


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
        super().__init__(contents, vessel, rng, on_wall=24, on_each_end=8)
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

    def _step(self, motion: np.ndarray, forces: np.ndarray) -> bool:
        return self._tumble(self._shape, motion, forces)

    def _tumble(self, shape: Polyhedron, motion: np.ndarray, forces: np.ndarray) -> bool:
        points = self._points - self._vessel.axis
        return _tumble(
            self._bodies, shape, self._constants, self._outline, motion, self._resting_motion,
            points, self._directions, forces, self._rng,
        )  # fmt: skip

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
        self._bodies = _Bodies(
            centres, axes, np.zeros_like(centres), np.zeros_like(centres), np.zeros(2, int)
        )
        still = np.tile(self._resting_motion, (_MOST_STILL_TICKS, 1, 1))
        unheard = np.zeros((0, len(self._points)), np.float32)
        for size in np.arange(scale, 1, 0.01):
            self._tumble(self._shape.scaled(size), still[:10], unheard)
            self._bodies.counters[:] = 0
        self._tumble(self._shape, still, unheard)

    def _lattice(self, radius: float) -> np.ndarray:
        """(n, 3) centres of spheres that lie clear inside the cavity, from the floor up."""
        vessel, sites = self._vessel, [np.empty((0, 3))]
        for height in np.arange(vessel.floor + radius, vessel.top - radius, 2 * radius):
            room = vessel.radius_at(height + radius * np.linspace(-1, 1, 5)).min() - radius
            steps = np.arange(-(room // (2 * radius)), room // (2 * radius) + 1) * 2 * radius
            layer = np.stack(np.meshgrid(steps, steps, [height]), axis=-1).reshape(-1, 3)
            sites.append(self._rng.permutation(layer[np.hypot(layer[:, 0], layer[:, 1]) <= room]))
        return np.concatenate(sites)


@kernel
def _tumble(
    bodies: _Bodies,
    shape: Polyhedron,
    constants: _Constants,
    outline: np.ndarray,
    motion: np.ndarray,
    resting_motion: np.ndarray,
    points: np.ndarray,
    directions: np.ndarray,
    forces: np.ndarray,
    rng: np.random.Generator,
) -> bool:
    centres, axes, velocities, spins, counters = bodies
    count = len(centres) - 1
    contacts = np.empty((40 * count + 200, 3, 3))
    solved = np.empty((len(contacts), _FRICTION + 3))
    reaches = np.empty(count)
    middle = (0.0, 0.0, (outline[0, 1] + outline[-1, 1]) / 2)
    for tick in range(len(motion)):
        felt = motion[tick]
        if disturbs(felt, resting_motion):
            counters[:] = 0
            resting_motion[:] = felt
        if counters[0] >= _CALM_TICKS:
            continue
        for body in range(count):
            velocity, spin = row(velocities, body), row(spins, body)
            pull = acceleration(felt, plus(row(centres, body), middle, -1.0), velocity)
            put(velocities, body, plus(velocity, pull, TICK_SECONDS))
            put(
                spins,
                body,
                plus(spin, plus(row(felt, SPIN_UP), cross(row(felt, SPIN), spin), 1.0), -TICK_SECONDS),
            )
            reaches[body] = TICK_SECONDS * (norm(row(velocities, body)) + shape.circumradius * norm(spin))
        found = find_contacts(shape, outline, centres[:count], axes, reaches, contacts)
        _solve(centres, velocities, spins, shape.gyration, constants, contacts[:found], solved)
        if tick * TICK < len(forces):
            _sound(bodies, constants, contacts[:found], solved, points, directions, forces, tick * TICK, rng)
        fastest = _move(centres, axes, velocities, spins, shape.circumradius)
        counters[1] += 1
        counters[0] = counters[0] + 1 if fastest < _SLOWEST_SLIDE else 0
        if counters[0] >= _CALM_TICKS or counters[1] >= _MOST_STILL_TICKS:
            counters[0], velocities[:], spins[:] = _CALM_TICKS, 0.0, 0.0
    return counters[0] >= _CALM_TICKS


@inlined
def _read(contacts: np.ndarray, index: int, field: int) -> Vector:
    return contacts[index, field, 0], contacts[index, field, 1], contacts[index, field, 2]


@inlined
def _arms(centres: np.ndarray, contacts: np.ndarray, index: int) -> tuple[int, int, Vector, Vector]:
    """The two bodies of a contact, and the lever arm of each."""
    point, first, second = (
        _read(contacts, index, POINT),
        int(contacts[index, PAIR, 1]),
        int(contacts[index, PAIR, 2]),
    )
    return first, second, plus(point, row(centres, first), -1.0), plus(point, row(centres, second), -1.0)


@inlined
def _speed_at(velocities: np.ndarray, spins: np.ndarray, body: int, arm: Vector) -> Vector:
    return plus(row(velocities, body), cross(row(spins, body), arm), 1.0)


@kernel
def _solve(
    centres: np.ndarray,
    velocities: np.ndarray,
    spins: np.ndarray,
    gyration: float,
    constants: _Constants,
    contacts: np.ndarray,
    solved: np.ndarray,
) -> None:
    """Impulses, for each kg of a body, that stop gaps from closing. Gaps that close fast are bounced."""
    for index in range(len(contacts)):
        first, second, arm, other_arm = _arms(centres, contacts, index)
        normal, gap = _read(contacts, index, NORMAL), contacts[index, PAIR, 0]
        relative = plus(
            _speed_at(velocities, spins, first, arm), _speed_at(velocities, spins, second, other_arm), -1.0
        )
        approach = -dot(relative, normal)
        mobility = 1 + norm(cross(arm, normal)) ** 2 / gyration
        if second != WALL:
            mobility += 1 + norm(cross(other_arm, normal)) ** 2 / gyration
        solved[index] = 0.0
        solved[index, _MASS] = 1 / mobility
        if approach > _SLOWEST_BOUNCE and gap < approach * TICK_SECONDS:
            solved[index, _APPROACH], solved[index, _TARGET] = approach, constants.restitution * approach
        elif gap > 0:
            solved[index, _TARGET] = -gap / TICK_SECONDS
        else:
            solved[index, _TARGET] = min(
                0.1 * max(-gap - _ALLOWED_OVERLAP, 0.0) / TICK_SECONDS, _FASTEST_PUSH_OUT
            )

    for _ in range(_SWEEPS):
        for index in range(len(contacts)):
            first, second, arm, other_arm = _arms(centres, contacts, index)
            normal, free = _read(contacts, index, NORMAL), 0.0 if second == WALL else 1.0
            relative = plus(
                _speed_at(velocities, spins, first, arm),
                _speed_at(velocities, spins, second, other_arm),
                -1.0,
            )
            before = solved[index, _IMPULSE]
            impulse = max(
                before + (solved[index, _TARGET] - dot(relative, normal)) * solved[index, _MASS], 0.0
            )
            if impulse == 0 and before == 0:
                continue
            held = solved[index, _FRICTION], solved[index, _FRICTION + 1], solved[index, _FRICTION + 2]
            # The least mass that the point shows in any direction, so that friction never overshoots.
            mass = 1 / (1 + dot(arm, arm) / gyration + free * (1 + dot(other_arm, other_arm) / gyration))
            friction = plus(held, across(relative, normal), -mass)
            friction = times(friction, min(1.0, constants.friction * impulse / (norm(friction) + 1e-30)))
            solved[index, _IMPULSE] = impulse
            solved[index, _FRICTION], solved[index, _FRICTION + 1], solved[index, _FRICTION + 2] = friction
            kick = plus(plus(friction, held, -1.0), normal, impulse - before)
            for body, lever, share in ((first, arm, 1.0), (second, other_arm, -free)):
                put(velocities, body, plus(row(velocities, body), kick, share))
                put(spins, body, plus(row(spins, body), cross(lever, kick), share / gyration))


@inlined
def _sound(
    bodies: _Bodies,
    constants: _Constants,
    contacts: np.ndarray,
    solved: np.ndarray,
    points: np.ndarray,
    directions: np.ndarray,
    forces: np.ndarray,
    start: int,
    rng: np.random.Generator,
) -> None:
    """A struck body passes the blow to the wall wherever it touches it; a sliding one rides the roughness."""
    blows = np.zeros((len(bodies.centres), 2))  # each body's fastest approach, and when in the tick it lands
    for index in range(len(contacts)):
        approach = solved[index, _APPROACH]
        for body in (int(contacts[index, PAIR, 1]), int(contacts[index, PAIR, 2])):
            if solved[index, _IMPULSE] > 0 and approach > blows[body, 0]:
                blows[body, 0] = approach
                blows[body, 1] = max(contacts[index, PAIR, 0], 0.0) / (approach * TICK_SECONDS)
    for index in range(len(contacts)):
        body, other, arm, _ = _arms(bodies.centres, contacts, index)
        impulse = constants.mass * solved[index, _IMPULSE]
        if other != WALL or impulse == 0:
            continue
        normal, approach = _read(contacts, index, NORMAL), blows[body, 0]
        slip = norm(across(_speed_at(bodies.velocities, bodies.spins, body, arm), normal))
        if approach == 0 and slip < _SLOWEST_SLIDE:
            continue
        patch = nearest_patch(points, directions, _read(contacts, index, POINT), times(normal, -1.0))
        share = solved[index, _MASS]
        seconds = hertz_time(share * constants.mass, _CORNER_RADIUS, constants.modulus, max(approach, slip))
        if approach > 0:
            add_impact(forces, patch, start + TICK * blows[body, 1], impulse, seconds, share * constants.tail)
        else:
            bumps = slip * TICK_SECONDS / constants.roughness_length
            bump = min(impulse, share * constants.mass * slip * constants.roughness_slope)
            add_patter(forces, patch, start, TICK, bumps, 1, bump, seconds, share * constants.tail, rng)


@kernel
def _move(
    centres: np.ndarray, axes: np.ndarray, velocities: np.ndarray, spins: np.ndarray, radius: float
) -> float:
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
