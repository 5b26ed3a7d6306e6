"""A person's touches on an object: each is a set of impacts and slides of pads, nails and the palm.

The four gestures are those of "Detecting and Classifying Human Touches in a Social Robot Through Acoustic
Sensing and Machine Learning". The masses, speeds and skin constants are our estimates.
"""

from dataclasses import dataclass

import numpy as np
import trimesh

from ..assets.objects import ObjectModel
from ..errors import unknown_name
from ..kernels import fast_kernel
from ..rig.streams import SAMPLE_RATE
from .contents.impacts import add_impact, add_patter, contact_modulus, hertz_time
from .contents.vessel import main_wall
from .drive import Drive

GESTURES = ("stroke", "tickle", "tap", "slap")

_PLACES = 5  # along the hand's path
_FIRST_CONTACT = 0.01  # s
_SURFACE_SAMPLES = 1500
_STEP = 64  # samples over which a slide's load and speed are taken as steady
_LONGEST_SLIP = 0.01  # s
_RIDGE_PITCH = 0.45e-3  # m, of a fingerprint
_SKIN_MODULUS = 2e6  # Pa, of the outer skin under a sudden load
_FLESH_MODULUS = 0.2e6
_NAIL_MODULUS = 2e9


@dataclass(frozen=True)
class Person:
    """One person's habits. The factors are 1 for a typical person; every gesture also varies by itself."""

    strength: float = 1.0  # factor on forces and impact speeds
    tempo: float = 1.0  # factor on sliding speeds and rates of repetition
    patience: float = 1.0  # factor on the length of strokes and tickles
    hand_size: float = 1.0  # factor on lengths
    nail_use: float = 0.2  # the chance that a tap or a tickle is made with the nails
    repetition: float = 0.3  # the chance of each further tap or stroke
    skin_friction: float = 0.6
    stickiness: float = 0.07  # the share of the friction that comes in stick and slip; dry skin has more

    @classmethod
    def draw(cls, seed: int) -> "Person":
        rng = np.random.default_rng(seed)
        strength, tempo, patience, size, friction, stickiness = rng.lognormal(0, (0.35, 0.22, 0.3, 0.08, 0.3, 0.4))
        nail_use, repetition = rng.beta(0.7, 2), 0.7 * rng.beta(1.2, 2)
        return cls(strength, tempo, patience, size, nail_use, repetition, 0.6 * friction, 0.07 * stickiness)


def touch(gesture: str, person: Person, model: ObjectModel, rng: np.random.Generator) -> Drive:
    """The forces of one whole gesture, at a random place on the outside of `model`. It starts 10 ms in."""
    if gesture not in GESTURES:
        raise unknown_name("gesture", gesture, GESTURES)
    length = {"stroke": 0.09, "tickle": 0.05, "tap": 0.01, "slap": 0.07}[gesture] * person.hand_size
    hand = _Hand(person, model, length, rng)
    {"stroke": _stroke, "tickle": _tickle, "tap": _tap, "slap": _slap}[gesture](hand, person, rng)
    return hand.drive()


class _Hand:
    """Collects the forces at places along a path: into the surface, then along it."""

    def __init__(self, person: Person, model: ObjectModel, length: float, rng: np.random.Generator) -> None:
        self._person, self._rng = person, rng
        points, normals, along, face = _path(model, length, rng)
        self._points, self._directions = np.vstack([points, points]), np.vstack([-normals, along])
        cover = model.surface.face_covers[face]
        self._material = (model.covers[cover] if cover >= 0 else model.parts[model.surface.face_parts[face]]).material
        _, self._impedance = main_wall(model)
        self._impacts: list[tuple] = []
        self._slides: list[tuple] = []
        self._end = 0.0

    def strike(self, time: float, place: int, speed: float, mass: float, radius: float, modulus: float) -> None:
        """A body of flesh, skin or nail lands at `speed`, and stays.

        It does not spring back, so its force rises in a quarter of Hertz's time and then dies away.
        """
        seconds = hertz_time(mass, radius, contact_modulus(modulus, self._material.youngs_modulus), speed)
        tail = seconds / 4 + mass / self._impedance
        self._impacts.append((place, (_FIRST_CONTACT + time) * SAMPLE_RATE, mass * speed, seconds / 4, tail))
        self._end = max(self._end, time + seconds)

    def land_finger(self, time: float, place: int, speed: float, nail: bool) -> None:
        """The nail or the skin stops first, and then the finger behind it."""
        size = self._person.hand_size
        if nail:
            self.strike(time, place, speed, 0.2e-3 * size**3, 1e-3, _NAIL_MODULUS)
        else:
            self.strike(time, place, speed, 0.6e-3 * size**3, 8e-3 * size, _SKIN_MODULUS)
        self.strike(time, place, speed, 0.012 * size**3, 8e-3 * size, _FLESH_MODULUS)

    def slide(
        self,
        time: float,
        seconds: float,
        places: tuple[float, float],
        speed: float,
        load: float,
        area: float,
        nail: bool,
    ) -> None:
        """Slide between two places, at a mean `speed` and a peak `load` in N, on `area` m2 of skin or on a nail."""
        person, surface = self._person, self._material
        slope = surface.roughness / surface.roughness_length
        if nail:
            friction, pitch, catches, unsteady = (
                surface.friction,
                surface.roughness_length,
                1.0,
                min(0.03 + slope, 1.0),
            )
            slip = hertz_time(1e-4, 1e-3, contact_modulus(_NAIL_MODULUS, surface.youngs_modulus), speed)
        else:
            # Each square millimetre of ridged skin sticks and slips by itself.
            friction, pitch, catches = person.skin_friction, _RIDGE_PITCH, area / 1e-6
            unsteady = min(person.stickiness + slope, 1.0)
            slip = hertz_time(1e-6, _RIDGE_PITCH / 2, contact_modulus(_SKIN_MODULUS, surface.youngs_modulus), speed)
        start, samples = round((_FIRST_CONTACT + time) * SAMPLE_RATE), round(seconds * SAMPLE_RATE)
        rate = catches * speed / pitch
        self._slides.append((start, samples, *places, load, friction, unsteady, rate, min(slip, _LONGEST_SLIP)))
        self._end = max(self._end, time + seconds + _LONGEST_SLIP)

    def drive(self) -> Drive:
        forces = np.zeros((round((2 * _FIRST_CONTACT + self._end) * SAMPLE_RATE), 2 * _PLACES), np.float32)
        for impact in self._impacts:
            add_impact(forces, *impact)
        for slide in self._slides:
            _add_slide(forces, *slide, rng=self._rng)
        return Drive(self._points, self._directions, forces)


def _repeats(person: Person, rng: np.random.Generator, most: int) -> int:
    return min(int(rng.geometric(1 - person.repetition)), most)


def _tap(hand: _Hand, person: Person, rng: np.random.Generator) -> None:
    nail, time = rng.random() < person.nail_use, 0.0
    fingers = rng.choice([1, 1, 2, 3])
    for _ in range(_repeats(person, rng, 3)):
        speed = 0.6 * person.strength * rng.lognormal(0, 0.3)
        for place in range(fingers):
            hand.land_finger(time + place * rng.exponential(0.003), 2 * place, speed, nail)
        time += 0.19 / person.tempo * rng.lognormal(0, 0.1)


def _slap(hand: _Hand, person: Person, rng: np.random.Generator) -> None:
    speed, size = 1.7 * person.strength * rng.lognormal(0, 0.3), person.hand_size
    # The hand is not flat, so its parts land one after another.
    times = rng.uniform(0, 0.004, _PLACES) / speed
    for place, time in enumerate(times - times.min()):
        hand.strike(time, place, speed, 2e-3 * size**3, 0.02 * size, _SKIN_MODULUS)
        hand.strike(time, place, speed, 0.025 * size**3, 0.02 * size, _FLESH_MODULUS)
    if rng.random() < 0.5:  # a glancing slap
        hand.slide(0.0, rng.uniform(0.02, 0.06), (0.0, _PLACES - 1.0), speed / 3, 3 * speed, 8e-4 * size**2, False)


def _stroke(hand: _Hand, person: Person, rng: np.random.Generator) -> None:
    time = 0.0
    for _ in range(_repeats(person, rng, 3)):
        seconds = 0.8 * person.patience * rng.lognormal(0, 0.25)
        speed, load = (
            0.1 * person.tempo * rng.lognormal(0, 0.2),
            1.2 * person.strength * rng.lognormal(0, 0.3),
        )
        fingers = int(rng.integers(2, 6))
        for _ in range(fingers):
            hand.land_finger(time + rng.exponential(0.02), 0, 0.05 * person.strength * rng.lognormal(0, 0.4), False)
        hand.slide(time, seconds, (0.0, _PLACES - 1.0), speed, load, fingers * 2e-4 * person.hand_size**2, False)
        time += seconds + 0.25 / person.tempo * rng.lognormal(0, 0.2)


def _tickle(hand: _Hand, person: Person, rng: np.random.Generator) -> None:
    seconds, nail = 1.2 * person.patience * rng.lognormal(0, 0.25), rng.random() < 0.3 + 0.7 * person.nail_use
    period, strength = 0.23 / person.tempo * rng.lognormal(0, 0.12), person.strength * rng.lognormal(0, 0.25)
    fingers = int(rng.integers(2, 5))
    for place in range(fingers):
        time = period * place / fingers
        while time < seconds:
            effort = strength * rng.lognormal(0, 0.3)
            hand.land_finger(time, place, 0.15 * effort, nail)
            scrape = period * rng.uniform(0.3, 0.55)
            hand.slide(time, scrape, (float(place), place + 1.0), 0.012 / scrape, 0.5 * effort, 0.8e-4, nail)
            time += period * rng.lognormal(0, 0.12)


def _path(
    model: ObjectModel, length: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Points, outward normals and headings, (places, 3) each, along the outside; and the face at the middle."""
    mesh = trimesh.Trimesh(model.surface.vertices, model.surface.faces, process=False)
    points, faces = trimesh.sample.sample_surface(mesh, _SURFACE_SAMPLES, seed=rng)[:2]
    normals = mesh.face_normals[faces]
    # Seen from the middle, the outside faces away and the inside of a vessel does not.
    outside = (np.sum((points - mesh.bounds.mean(axis=0)) * normals, axis=1) > 0) & (
        points[:, 2] > 0.2 * mesh.bounds[1, 2]
    )
    if outside.any():
        points, normals, faces = points[outside], normals[outside], faces[outside]
    heading = np.cross(normals[0], rng.normal(size=3))
    aims = points[0] + np.linspace(-0.5, 0.5, _PLACES)[:, None] * length * heading / np.linalg.norm(heading)
    chosen = np.linalg.norm(points - aims[:, None], axis=2).argmin(axis=1)
    # The first normal's share keeps the heading defined where the path turns a corner.
    along = np.cross(np.cross(normals[chosen], heading + 0.01 * normals[0]), normals[chosen])
    return (
        points[chosen],
        normals[chosen],
        along / np.linalg.norm(along, axis=1, keepdims=True),
        int(faces[0]),
    )


@fast_kernel
def _add_slide(
    forces: np.ndarray,
    start: int,
    samples: int,
    first_place: float,
    last_place: float,
    load: float,
    friction: float,
    unsteady: float,
    rate: float,
    slip_seconds: float,
    rng: np.random.Generator,
) -> None:
    """The load swells and fades. The `unsteady` share of its friction comes as slips, `rate` a second."""
    for sample in range(samples):
        phase = sample / samples
        place = first_place + (last_place - first_place) * phase * phase * (3 - 2 * phase)
        behind = min(int(place), _PLACES - 2)
        swell = 4 * phase * (1 - phase)
        for patch, share in ((behind, behind + 1 - place), (behind + 1, place - behind)):
            pressed = share * load * swell * swell
            forces[start + sample, patch] += pressed
            forces[start + sample, _PLACES + patch] += friction * pressed
            if sample % _STEP == 0 and share > 0:
                slips = 1.5 * swell * share * rate * _STEP / SAMPLE_RATE
                impulse = unsteady * friction * load * swell / (1.5 * rate)
                # A slip jerks the surface both along and across itself.
                for pushed in (patch, _PLACES + patch):
                    add_patter(forces, pushed, start + sample, _STEP, slips, 4, impulse, slip_seconds, 0.0, rng)
