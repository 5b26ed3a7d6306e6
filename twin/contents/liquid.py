"""A liquid that sloshes, is poured, and traps the bubbles that make its sound.

The normal of the free surface swings as a spherical pendulum, tuned to the first sloshing mode of a cylinder
with the surface's area and the liquid's mean depth. Part of the power that the wave or a poured jet loses to
turbulence traps air. The bubbles, and drops that fall back, push on the wetted wall and sound the air column.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...assets.contents import Liquid
from ...errors import InputError
from ...kernels import fast_kernel, helper
from ...rig.streams import SAMPLE_RATE
from .air import AIR_DENSITY, RESONANCES, SOUND_SPEED, air_resonances
from .base import GRAVITY, PULL, SPIN, TICK, TICK_SECONDS, ContentsModel, Segment, disturbs
from .bubbles import LONGEST_RING, add_bubble, draw_radius, minnaert_frequency
from .impacts import add_patter, nearest_patch
from .vectors import Vector, across, cross, norm, plus, put, row, times, unit
from .vessel import TILTS, Vessel

LONGEST_POUR = 600.0  # s

_SLOSH = 1.8412  # the first zero of the derivative of the Bessel function J1
_FILLS = 32
_SLOWEST_SPLASH = 0.23  # m/s, the least speed of a ripple: slower flow leaves the surface whole
_SLOWEST_WAVE = 2e-3  # m/s
_SHALLOWEST = 2e-4  # m
_LIQUID_LOSS_FACTOR = 0.004

# Estimates. They set the loudness, and the balance of bubbles, drops and air column.
_TURBULENT_DRAG = 0.5
_TRAPPING_SHARE = 0.05  # of the turbulent power, spent against the buoyancy of trapped air
_SPRAY_SHARE = 0.05  # of that power, spent on drops
_DROP_RADIUS = 1.5e-3  # m
_LARGEST_BUBBLE = 7e-3  # m
_PULSATION = 1e-2  # a new bubble's amplitude over its radius
_BUBBLE_DEPTH = 4.0  # radii
_WALL_SHARE = 0.1  # of the force on a rigid wall that is felt by one that gives way
_SPOUT_HEIGHT = 0.03  # m above the mouth
_MOST_BUBBLES = 0.6  # drawn in a tick, on average

_NORMAL, _SWING = range(2)
_VOLUME, _TO_POUR, _FLOW, _AWAKE = range(4)


class _Pool(NamedTuple):
    """What depends on the fill, at volumes evenly spaced from none to the capacity."""

    radii: np.ndarray  # (fills, tilts) m, of the circle with the surface's area
    levers: np.ndarray  # (fills, tilts) m, half the surface's length
    levels: np.ndarray  # (fills,) m
    air: np.ndarray  # (fills, 2 resonances) periods in s, then loss factors; no columns when sealed
    middle: float  # m, height of the cavity's middle
    top: float
    capacity: float
    density: float
    viscosity: float


class Sloshing(ContentsModel):
    overhang = LONGEST_RING
    contents: Liquid

    def __init__(self, contents: Liquid, vessel: Vessel, rng: np.random.Generator) -> None:
        super().__init__(contents, vessel, rng, on_wall=5, on_each_end=1)
        if not vessel.sealed:
            # The air presses on a last patch of its own, high on the wall.
            point, normal = vessel.wall(vessel.level(np.array([0.85 * vessel.capacity])), np.ones(1))
            self._points, self._directions = (
                np.vstack([self._points, point]),
                np.vstack([self._directions, normal]),
            )
        self._pool = _tabulate(vessel, contents)
        self._surface = np.array([[0.0, 0.0, 1.0], [0.0, 0.0, 0.0]])
        self._state = np.array([contents.volume, 0.0, 0.0, 0.0])
        self._air_state = np.zeros((RESONANCES, 2))

    @property
    def surface_normal(self) -> np.ndarray:
        """(3,) in the object's frame."""
        return self._surface[_NORMAL].copy()

    def pour(self, volume_m3: float, seconds: float) -> None:
        vessel = self._vessel
        if vessel.sealed:
            raise InputError(f"{vessel.name} is sealed, so nothing can be poured in; use an open container")
        if not (volume_m3 > 0 and 0 < seconds <= LONGEST_POUR):
            raise InputError(
                f"a pour needs a volume above 0 and a time above 0 and up to {LONGEST_POUR:g} s, "
                f"not {volume_m3:g} m3 in {seconds:g} s"
            )
        room = vessel.capacity - self._state[_VOLUME] - self._state[_TO_POUR]
        if volume_m3 > room + 1e-3 * vessel.capacity:
            raise InputError(
                f"{volume_m3 * 1e6:g} ml would overflow {vessel.name}, which has room for {room * 1e6:.0f} ml more"
            )
        self._state[_TO_POUR] += volume_m3
        self._state[_FLOW] = self._state[_TO_POUR] / seconds
        self._state[_AWAKE], self._resting = 1.0, False

    def _load(self) -> tuple[float, float]:
        fluid = self.contents.fluid
        # The losses of the boundary layer grow as the root of the viscosity.
        return fluid.density, _LIQUID_LOSS_FACTOR * math.sqrt(fluid.viscosity / 1e-6)

    def _step(self, segment: Segment) -> bool:
        _slosh(self._surface, self._state, self._air_state, self._pool, segment, self._rng)
        if self._state[_VOLUME] != self.contents.volume:
            self.contents = replace(self.contents, volume=float(self._state[_VOLUME]))
        return not self._state[_AWAKE]


def _tabulate(vessel: Vessel, liquid: Liquid) -> _Pool:
    shares = np.linspace(0, 1, _FILLS + 1)
    levels = vessel.level(shares * vessel.capacity)
    x, z = vessel.cloud.T
    radii, levers = np.empty((2, len(shares), len(TILTS)))
    for column, tilt in enumerate(TILTS):
        heights, along = z * np.cos(tilt) + x * np.sin(tilt), x * np.cos(tilt) - z * np.sin(tilt)
        order = np.argsort(heights)
        # The slab of the cavity about each fill's surface.
        width = len(order) // 8
        slabs = order[np.linspace(0, len(order) - width, len(shares)).astype(int)[:, None] + np.arange(width)]
        radii[:, column] = np.sqrt(vessel.capacity / 8 / np.ptp(heights[slabs], axis=1) / np.pi)
        levers[:, column] = 2 * along[slabs].std(axis=1)
    # Near upright the area is known exactly, and slabs would be cut short by the floor.
    for column in np.flatnonzero(np.radians(31) > TILTS):
        radii[:, column] = levers[:, column] = vessel.radius_at(levels)
    air = np.empty((len(shares), 0))
    if not vessel.sealed:
        frequencies, losses = zip(*(air_resonances(vessel, level) for level in levels), strict=True)
        air = np.hstack([1 / np.array(frequencies), losses])
    fluid, middle = liquid.fluid, vessel.middle[2]
    return _Pool(radii, levers, levels, air, middle, vessel.top, vessel.capacity, float(fluid.density), fluid.viscosity)


@helper
def _between(table: np.ndarray, fill: float, column: int) -> float:
    below = min(int(fill), _FILLS - 1)
    return table[below, column] + (fill - below) * (table[below + 1, column] - table[below, column])


@fast_kernel
def _slosh(
    surface: np.ndarray,
    state: np.ndarray,
    air_state: np.ndarray,
    pool: _Pool,
    segment: Segment,
    rng: np.random.Generator,
) -> None:
    motion, resting_motion, points, directions, forces = segment
    radii, levers, levels, air = pool.radii, pool.levers, pool.levels, pool.air
    wall_patches = len(points) - (air.shape[1] > 0)
    points, directions = points[:wall_patches], directions[:wall_patches]
    for tick in range(len(motion)):
        felt = motion[tick]
        if disturbs(felt, resting_motion):
            state[_AWAKE] = 1.0
        if not state[_AWAKE]:
            continue
        poured = min(state[_TO_POUR], state[_FLOW] * TICK_SECONDS)
        state[_TO_POUR] -= poured
        state[_VOLUME] += poured
        volume, normal = state[_VOLUME], row(surface, _NORMAL)
        fill = _FILLS * min(volume / pool.capacity, 1.0)
        tilt = round(math.acos(min(max(normal[2], -1.0), 1.0)) / math.pi * (radii.shape[1] - 1))
        radius, lever = _between(radii, fill, tilt), _between(levers, fill, tilt)
        depth = max(volume / (math.pi * radius**2), _SHALLOWEST)
        headroom = max(pool.capacity - volume, 0.0) / (math.pi * radius**2)

        speed, drag, rising, settled = _swing(surface, felt, radius, lever, depth, pool.viscosity)
        # The share of the liquid that the first mode carries; a full vessel leaves it no room to move.
        slenderness = _SLOSH * depth / radius
        carried = 2 * math.tanh(slenderness) / (slenderness * (_SLOSH**2 - 1)) * min(1.0, headroom / radius)
        power = pool.density * volume * carried * drag * speed**2
        largest = min(_LARGEST_BUBBLE, depth / _BUBBLE_DEPTH)
        if poured > 0:
            fall = pool.top + _SPOUT_HEIGHT - levels[int(fill)]
            jet_power = pool.density * poured / TICK_SECONDS * GRAVITY * fall
            speed = max(speed, math.sqrt(2 * GRAVITY * fall))
            power += jet_power
            # A jet traps no bubble wider than itself.
            largest = min(largest, math.sqrt(state[_FLOW] / (math.pi * speed)))
        if speed > _SLOWEST_SPLASH / 4 and power > 0:
            side = unit(plus(across((rng.normal(), rng.normal(), rng.normal()), normal), rising, 2.0))
            waterline = plus((0.0, 0.0, pool.middle), normal, (depth - headroom) / 2 - min(depth, radius) / 2)
            patch = nearest_patch(points, directions, plus(waterline, side, lever), plus(side, normal, -0.5))
            _splash(
                forces,
                patch,
                tick * TICK,
                power,
                speed,
                min(depth, radius),
                largest,
                pool.density,
                pool.viscosity,
                rng,
            )
        ringing = air.shape[1] > 0 and _sound_air(forces, tick * TICK, air_state, air, fill, headroom + radius)
        if settled and not ringing and state[_TO_POUR] == 0:
            state[_AWAKE] = 0.0


@helper
def _swing(
    surface: np.ndarray, felt: np.ndarray, radius: float, lever: float, depth: float, viscosity: float
) -> tuple[float, float, Vector, bool]:
    """Move the surface by a tick.

    Returns the waterline's speed along the wall, the turbulent drag in 1/s, the side on which the waterline
    rises, and whether the surface has settled.
    """
    normal, swing, spin = row(surface, _NORMAL), row(surface, _SWING), row(felt, SPIN)
    stiffness = _SLOSH / radius * math.tanh(_SLOSH * depth / radius)  # omega^2 / g
    relative = plus(swing, cross(spin, normal), -1.0)
    speed = 2 / (_SLOSH**2 - 1) * lever * norm(relative)
    drag = _TURBULENT_DRAG * speed / min(lever, 2 * depth + lever / 4) * speed**2 / (speed**2 + _SLOWEST_SPLASH**2)
    # The boundary layers on the wall and on the floor.
    viscous = math.sqrt(viscosity * math.sqrt(GRAVITY * stiffness) / 2) * (1.84 / radius + 0.5 / depth)
    restoring = across(times(row(felt, PULL), -stiffness), normal)
    swing = plus(swing, relative, -min(1.0, (drag + viscous) * TICK_SECONDS))
    swing = plus(swing, plus(restoring, cross(spin, swing), -1.0), TICK_SECONDS)
    normal = unit(plus(normal, plus(swing, cross(spin, normal), -1.0), TICK_SECONDS))
    put(surface, _NORMAL, normal)
    put(surface, _SWING, across(swing, normal))
    crest_speed = speed + lever * norm(restoring) / math.sqrt(GRAVITY * stiffness)
    return speed, drag, times(unit(relative), -1.0), crest_speed < _SLOWEST_WAVE


@helper
def _splash(
    forces: np.ndarray,
    patch: int,
    start: int,
    power: float,
    speed: float,
    depth: float,
    largest: float,
    density: float,
    viscosity: float,
    rng: np.random.Generator,
) -> None:
    """Spend one tick of turbulent `power` on drops, and on bubbles up to `largest` carried to `depth`."""
    energy = power * TICK_SECONDS * speed**2 / (speed**2 + _SLOWEST_SPLASH**2)
    radius = draw_radius(largest, rng.random())
    volume = 4 / 3 * math.pi * radius**3
    # Each bubble costs its surface and its descent.
    bubbles = _TRAPPING_SHARE * energy / (volume * (density * GRAVITY * depth + 3 * 0.072 / radius))
    chance = min(bubbles, _MOST_BUBBLES)
    if rng.random() < chance:
        # The wall bears the momentum of the liquid that the pulsing bubble lifts above itself.
        pulsing = 3 * volume * _PULSATION * (2 * math.pi * minnaert_frequency(radius, density)) ** 2
        force = _WALL_SHARE * density * pulsing * min(depth, _BUBBLE_DEPTH * radius) * math.sqrt(bubbles / chance)
        add_bubble(forces, patch, start + int(TICK * rng.random()), radius, density, viscosity, force * rng.normal())
    drop = density * 4 / 3 * math.pi * _DROP_RADIUS**3
    drops = _SPRAY_SHARE * energy / (drop * speed**2 / 2 + 4 * math.pi * 0.072 * _DROP_RADIUS**2)
    # A drop's force peaks once it has flattened by about a fifth of its width.
    seconds = min(0.4 * _DROP_RADIUS / speed, 5e-3)
    add_patter(forces, patch, start, TICK, drops, 2, drop * speed, seconds, 0.0, rng)


@helper
def _sound_air(
    forces: np.ndarray, start: int, air_state: np.ndarray, air: np.ndarray, fill: float, length: float
) -> bool:
    """Drive the air's resonances with one tick of the splashing, and say whether they still ring.

    What pushes the wall also heaves the surface, whose volume acceleration pumps the air.
    """
    last = forces.shape[1] - 1
    # The air's push on three times the surface's area of wall, for each newton that heaves a centimetre of water.
    coupling = 3 * 2 * AIR_DENSITY * SOUND_SPEED**2 / length / (_WALL_SHARE * 1000 * 0.01)
    for resonance in range(RESONANCES):
        angle = 2 * math.pi / (_between(air, fill, resonance) * SAMPLE_RATE)
        kept = math.exp(-angle * _between(air, fill, RESONANCES + resonance) / 2)
        feedback, before, now = 2 * kept * math.cos(angle), air_state[resonance, 0], air_state[resonance, 1]
        for sample in range(start, start + TICK):
            push = 0.0
            for patch in range(last):
                push += forces[sample, patch]
            before, now = now, feedback * now - kept * kept * before + coupling / SAMPLE_RATE**2 * push
            forces[sample, last] += now
        ringing = abs(before) + abs(now) > 1e-9
        air_state[resonance, 0], air_state[resonance, 1] = before * ringing, now * ringing
    return air_state[0, 0] != 0 or air_state[1, 0] != 0
